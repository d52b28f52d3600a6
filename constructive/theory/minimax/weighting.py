"""The weighted error w·(f − p) as F − W·r, in which each part is defined on the whole domain."""

from __future__ import annotations

import contextlib
import functools
import operator
import re
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from constructive.checker.kernel import functions, intervals
from constructive.claims.claim import as_function
from constructive.claims.problem import Problem
from constructive.errors import InputError, NotReached
from constructive.formula import Formula, parse, variable
from constructive.formula.named import resolved
from constructive.formula.printer import number_text
from constructive.formula.sample import Array
from constructive.formula.tree import ONE, rebuild, walk
from constructive.prover import require_defined
from constructive.runtime.budget import Deadline
from constructive.theory.minimax.region import Region

_HIGHEST_POLE = 64

Ends = tuple[Fraction, Fraction]


@dataclass(frozen=True)
class Weighted:
    """The error is `target` − `weight`·r, where r has these `powers`.

    The polynomial itself is r times x − a for each a in `roots`, which are the poles of the weight as it was given.
    `function` is target/weight, if that is defined too.
    """

    problem: Problem
    target: Formula
    weight: Formula
    powers: tuple[int, ...]
    function: Formula | None
    roots: tuple[Fraction, ...] = ()

    @property
    def name(self) -> str:
        return self.problem.domain.names[0]

    def error(self, r: Formula) -> Formula:
        """The difference comes first if it can: it is small, so that a rough model of the weight will do."""
        if self.function is None:
            return self.target - self.weight * r
        if self.weight.op == "div" and self.weight.args[0] is ONE:  # the difference may be small where the divisor is
            return (self.function - r) / self.weight.args[1]
        return self.function - r if self.weight is ONE else self.weight * (self.function - r)

    def sample(self, formula: Formula, x: Array) -> Array:
        """Approximate values of one of the parts."""
        values = np.ones(len(x)) if formula is ONE else self.problem.domain.sample(formula, x[:, None])
        if not np.isfinite(values).all():
            raise NotReached("f or the weight cannot be evaluated in float64: its formula overflows")
        return values

    def enclose(self, formula: Formula, x: Fraction, precision: int) -> Ends:
        """The ends of an enclosure of one of the parts."""
        if formula.op == "number":
            return formula.value, formula.value
        try:
            value = functions.evaluate(formula, {self.name: intervals.Interval.of(x, precision)}, precision)
            # Values that are tiny beyond all use would make fractions of enormous length.
            scale = min(max(intervals.binary_exponent(abs(value).hi), -precision - 1100) - precision, 0)
            low, high = value.integers(scale)
        except intervals.Unbounded:
            raise NotReached(f"f or the weight cannot be enclosed at {float(x)} with {precision} bits") from None
        return Fraction(low, 1 << -scale), Fraction(high, 1 << -scale)


def weighted(problem: Problem, weight: str | None, powers: tuple[int, ...], deadline: Deadline) -> Weighted:
    """The error under a weight, in whose text f names the function. Raise InputError unless it is defined."""
    if weight is None:
        require_defined(problem, deadline)
        return Weighted(problem, problem.formulas[0], ONE, powers, problem.formulas[0])
    domain, function = problem.domain, as_function(problem)
    (f,) = function.graph(domain.names)
    w = _without_abs(resolved(parse(weight, domain.names, callable_in(weight, problem)), {"f": function}, domain.names))
    is_relative = w is ONE / f
    with contextlib.suppress(InputError, NotReached):
        f_itself, w_itself = _defined(problem, [f, w], deadline)
        return Weighted(problem, ONE if is_relative else w_itself * f_itself, w_itself, powers, f_itself)
    deadline.enforce()

    # One of the two has a pole, which the other, or the polynomial, must make up for.
    roots, powers = _forced_roots(problem, w, w * f, powers, deadline)
    try:
        target, rest = _defined(problem, [w * f, with_roots(w, roots, domain.names[0])], deadline)
    except InputError as error:
        raise InputError(
            f"{error}. The weight may have a pole only at a rational point where weight*f has a limit"
        ) from None
    quotient = None
    with contextlib.suppress(InputError, NotReached):
        (quotient,) = _defined(problem, [f / with_roots(ONE, roots, domain.names[0])], deadline)
    return Weighted(problem, ONE if is_relative else target, rest, powers, quotient, roots)


def callable_in(weight: str, problem: Problem) -> tuple[str, ...]:
    """What the weight's text calls by name."""
    return ("f",) if re.search(r"(?<![A-Za-z_])f\b", weight) and "f" not in problem.domain else ()


def with_roots(formula: Formula, roots: tuple[Fraction, ...], name: str) -> Formula:
    """The formula times x − a for each of the roots."""
    x = variable(name)
    factors = ((x - a if a else x, roots.count(a)) for a in dict.fromkeys(roots))
    powers = [base**order if order > 1 else base for base, order in factors]
    # The formula comes last, so that a quotient is continued through all the roots at once.
    return functools.reduce(operator.mul, powers if powers and formula is ONE else [*powers, formula])


def _without_abs(w: Formula) -> Formula:
    """A formula of the same size. The sign of a weight does not count, and x/|sin x| has no limit at 0."""
    if w.op == "abs":
        return w.args[0]
    if w.op == "div" and w.args[1].op == "abs":
        return rebuild(w, w.args[0], w.args[1].args[0])
    return w


def _defined(problem: Problem, formulas: list[Formula], deadline: Deadline) -> tuple[Formula, ...]:
    """The formulas, continued, once they are proved to be defined."""
    continued, absorbed = problem.domain.extended(formulas)
    require_defined(replace(problem, formulas=continued, absorbed=absorbed), deadline)
    return continued


def _forced_roots(
    problem: Problem, w: Formula, product: Formula, powers: tuple[int, ...], deadline: Deadline
) -> tuple[tuple[Fraction, ...], tuple[int, ...]]:
    """The roots that a polynomial needs for its error to be finite, and the powers that are left for its rest."""
    domain, name = problem.domain, problem.domain.names[0]
    region, roots = Region(domain, np.empty(0), deadline), list[Fraction]()
    limits = (node.value for node in walk(domain.extended([product]).formulas) if node.op == "limit")
    for a in sorted({Fraction(0), *(zero.at for limit in limits for zero in limit.zeros)}):
        order, sign = _pole(problem, w, a, deadline) if domain.low[0] <= a <= domain.high[0] else (0, 0)
        is_given = not a and order <= powers[0]
        if not order or not (is_given or (sign and region.holds(a))):
            continue
        if a and powers != tuple(range(powers[0], powers[-1] + 1)):
            raise InputError(f"the weight has a pole at {name} = {number_text(a)}: for chosen powers, shift it to 0")
        powers = powers[:-order] if a else tuple(k - order for k in powers if k >= order)
        roots += [a] * order
        if not powers:
            raise InputError("the weight has poles at which only the polynomial 0 has a finite error: raise the degree")
    return tuple(roots), powers


def _pole(problem: Problem, w: Formula, a: Fraction, deadline: Deadline) -> tuple[int, int]:
    """The least k for which w·(x − a)ᵏ is seen to have a value at a, and its sign if that is known; else 0, 0."""
    name = problem.domain.names[0]
    for order in range(_HIGHEST_POLE + 1):
        deadline.enforce()
        (continued,) = problem.domain.extended([with_roots(w, (a,) * order, name)]).formulas
        with contextlib.suppress(intervals.Unbounded):
            if (value := functions.evaluate(continued, {name: intervals.Interval.of(a, 256)}, 256)).finite:
                return order, value.sign
    return 0, 0
