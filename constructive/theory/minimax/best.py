"""`best_polynomial`: the arguments, the proof of both ends of the least error, and the result."""

from __future__ import annotations

import numbers
from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np

from constructive import limits
from constructive.api.adapters import problem_of
from constructive.api.enclosure import Enclosure, exact
from constructive.api.norms import Ranges
from constructive.builders.samples import around
from constructive.checker import norms
from constructive.claims.describe import problem_facts
from constructive.claims.inputs import in_order, is_labelled
from constructive.claims.network import Array
from constructive.claims.problem import Problem
from constructive.errors import InputError, NotReached
from constructive.formula import Formula, variable
from constructive.formula.decimals import float_above
from constructive.formula.derivative import has_jumps
from constructive.formula.exact import expand
from constructive.formula.parser import as_parsed
from constructive.prover import maximise
from constructive.runtime.budget import Deadline, report, time_limit
from constructive.runtime.display import Facts
from constructive.theory.bounds import tolerances
from constructive.theory.minimax.lower import NO_BOUND, lower_bound, samples_of
from constructive.theory.minimax.polynomial import Polynomial
from constructive.theory.minimax.region import Missed, Region
from constructive.theory.minimax.remez import Remez
from constructive.theory.minimax.residual import FLOAT
from constructive.theory.minimax.space import Member, Space
from constructive.theory.minimax.upper import is_bounded, plan_for
from constructive.theory.minimax.weighting import Weighted, callable_in, weighted, with_roots
from constructive.theory.tables import Described

_MOST_BITS = 2048
_PROVERS_NOISE = 256  # tuned: times that of the exchange, which the prover needs as room
_DEEPEST = 6  # tuned: halvings of the range, after which the error of a low degree does not count as smooth


@dataclass(frozen=True, repr=False)
class BestPolynomial(Described):
    """No polynomial with these `powers` errs by less than `lower`, and this one errs by at most `upper`.

    They are the ends of `error`, and speak of the exact |weight·(p − f)|. The errors at `points` prove `lower`.
    """

    _caption = "The best polynomial"

    error: Enclosure
    points: tuple[Fraction, ...]
    problem: Problem
    powers: tuple[int, ...]
    weight: str | None
    _rest: Member = field(repr=False)  # the polynomial without the roots that the poles of the weight force on it
    _roots: tuple[Fraction, ...] = field(default=(), repr=False)

    @property
    def lower(self) -> Any:
        return self.error.lower

    @property
    def upper(self) -> Any:
        return self.error.upper

    @property
    def degree(self) -> int:
        return self.powers[-1]

    @property
    def coefficients(self) -> tuple[Fraction, ...]:
        """Of 1, x, x², …, exactly. Rounding them can add far more than their last digit to the error."""
        zero, coefficients = Fraction(0), self._rest.coefficients
        for root in self._roots:
            coefficients = [a - root * b for a, b in zip([zero, *coefficients], [*coefficients, zero], strict=True)]
        return (*coefficients, *[zero] * self.degree)[: self.degree + 1]

    @property
    def formula(self) -> Formula:
        """Exactly this polynomial, for `approximate`, the distances and the norms."""
        name = self.problem.domain.names[0]
        return with_roots(self._rest.formula(variable(name)), self._roots, name)

    def __call__(self, x: Any) -> Array:
        """Evaluate in plain floating point."""
        points = in_order(x, self.problem.domain.names)
        points = points[..., 0] if is_labelled(x, self.problem.domain.names) else points
        with np.errstate(all="ignore"):
            factor = np.prod(points[..., None] - np.array(self._roots, float), axis=-1)
            return np.asarray(factor * self._rest.sample(points))[()]

    def facts(self) -> Facts:
        has_all = len(self.powers) > self.degree
        return [
            *problem_facts(self.problem),
            *([("weight", " ".join(self.weight.split()))] if self.weight else []),
            ("degree", str(self.degree)) if has_all else ("powers", ", ".join(map(str, self.powers))),
            ("least error", str(self.error)),
        ]


def best_polynomial(
    f: Any,
    degree: int | Iterable[int],
    domain: Ranges = None,
    *,
    weight: Any = None,
    where: Any = (),
    rtol: float = 1e-6,
    atol: float = 0,
    timeout: float | None = 60,
) -> BestPolynomial:
    """Find the polynomial p that makes the largest |weight·(p − f)| least, for a function f of one variable.

    `degree` is the highest power, or a list of the only powers to use. `weight` is a formula in which f names the
    function, so "1/f" gives the relative error. The result has exact `coefficients`, and its `error` encloses the least
    possible error to a width of max(rtol·upper, atol). Raise NotReached if that width is not reached in time.
    """
    powers = _powers(degree)
    rtol, atol = tolerances(rtol, atol)
    with time_limit(timeout) as deadline, np.errstate(all="ignore"):
        problem = problem_of(f, domain, where, deadline)
        box = problem.domain
        if len(box) > 1 or len(problem.formulas) > 1 or len(set(box.ranges[box.names[0]])) < 2:
            raise InputError(f"best_polynomial takes one formula in one variable, on a range of some length, not {box}")
        weight = _weight_text(weight, problem, deadline)
        error = weighted(problem, weight, powers, deadline)
        if itself := _as_polynomial(problem, powers, deadline):
            return BestPolynomial(Enclosure(0, 0), (), problem, powers, weight, itself)
        least, points, rest = _solved(error, rtol, atol, deadline)
    return BestPolynomial(least, points, problem, powers, weight, rest, error.roots)


def _powers(degree: Any) -> tuple[int, ...]:
    is_list = isinstance(degree, Iterable) and not isinstance(degree, str | bytes) and getattr(degree, "ndim", 1) > 0
    powers: set[int] = set()
    for power in degree if is_list else [degree]:
        if isinstance(power, bool) or not isinstance(power, numbers.Integral) or not 0 <= int(power) <= limits.DEGREE:
            raise InputError(
                f"degree must be a whole number from 0 to {limits.DEGREE} (the limit), or a list of such powers,"
                f" not {power!r}"
            )
        if int(power) in powers:
            raise InputError(f"the list of powers has {power} twice")
        powers.add(int(power))
    if not powers:
        raise InputError("the list of powers is empty")
    return tuple(sorted(powers) if is_list else range(max(powers) + 1))


def _weight_text(weight: Any, problem: Problem, deadline: Deadline) -> str | None:
    """The weight as it was understood. It comes in any of the ways that f does."""
    if weight is None:
        return None
    try:
        if isinstance(weight, str):
            return as_parsed(weight, problem.domain.names, callable_in(weight, problem))
        text, *others = problem_of(weight, problem.domain, (), deadline).texts
    except InputError as error:
        raise InputError(f"the weight cannot be used: {error}") from None
    if others:
        raise InputError(f"the weight must be one formula, not {1 + len(others)}")
    return text


def _as_polynomial(problem: Problem, powers: tuple[int, ...], deadline: Deadline) -> Member | None:
    """f itself, if it is seen to be a polynomial with these powers over the rationals."""
    name = problem.domain.names[0]
    monomials = [frozenset([(variable(name), k)] if k else []) for k in range(powers[-1] + 1)]
    terms = expand(problem.formulas[0])
    if not terms.keys() <= {monomials[k] for k in powers}:
        return None
    low, high = problem.domain.ranges[name]
    coefficients = [terms.get(monomial, Fraction(0)) for monomial in monomials]
    return Member(Polynomial.of_powers(coefficients, (low + high) / 2, (high - low) / 2, deadline))


class _Asymmetric(Exception):
    """The problem only seemed to be even or odd."""


Solved = tuple[Enclosure, tuple[Fraction, ...], Member]  # the least error, the points that prove it, the polynomial


def _solved(error: Weighted, rtol: float, atol: float, deadline: Deadline) -> Solved:
    """Start again whenever a guess at the intervals or at the symmetry turns out wrong."""
    seen, may_be_symmetric = np.empty(0), True
    while True:
        try:
            region = Region(error.problem.domain, seen, deadline)
            parity = _parity(error, region) if may_be_symmetric else None
            space = Space([k for k in error.powers if parity in (None, k % 2)], region.ends, deadline)
            return _least_error(Remez(error, space, region, rtol, atol, deadline), parity)
        except Missed as missed:
            seen = np.union1d(seen, missed.points)
        except _Asymmetric:
            may_be_symmetric = False
        except np.linalg.LinAlgError:
            raise NotReached(
                "the weight is 0 nearly everywhere, or float64 cannot tell these powers apart on the domain:"
                " lower the degree, or shift the variable"
            ) from None


def _parity(error: Weighted, region: Region) -> int | None:
    """0 if the best polynomial seems to be even and 1 if odd, where that rules out some of the powers; else None."""
    if region.ends != [(-high, -low) for low, high in region.ends[::-1]]:
        return None
    x = region.nodes(64).ravel()
    x = np.append(x, -x)
    region.require_known(x)
    weight, mirrored_weight = error.sample(error.weight, x).reshape(2, -1)
    target, mirrored = (error.sample(error.target, x) * np.sign([*weight, *mirrored_weight])).reshape(2, -1)

    def agree(a: Array, b: Array) -> bool:
        return bool(np.abs(a - b).max() <= 2.0**-40 * np.abs(a).max())

    for parity in (0, 1) if agree(np.abs(weight), np.abs(mirrored_weight)) else ():
        if agree(target, (-1) ** parity * mirrored) and any(k % 2 != parity for k in error.powers):
            return parity
    return None


def _least_error(remez: Remez, parity: int | None) -> Solved:
    error, region, deadline = remez.error, remez.region, remez.deadline
    while remez.precision <= _MOST_BITS:
        report(f"exchanging points at {remez.precision} bits")
        if not remez.converge():
            remez.sharpen()
            continue
        if not remez.polynomial.has_only(error.powers):  # both ends of the least error rest on this
            raise NotReached("the exchange left the chosen powers. This is a bug in constructive: please report it")
        points = [region.place(x) for x in remez.reference.tolist()]
        points += [] if parity is None else [-x for x in points]
        samples = samples_of(error, remez.polynomial, points, region, remez.precision + 64, deadline)
        # The bound is over all the powers, so that nothing rests on the symmetry.
        lower = NO_BOUND if remez.top <= remez.atol / 2 else lower_bound(samples, error.powers, parity, deadline)
        if not _is_narrow(remez, lower, remez.top, share=Fraction(1, 2)):
            if parity is not None and remez.precision > FLOAT:
                raise _Asymmetric
            remez.sharpen()
            continue
        upper, worst = _largest_error(remez, lower)
        if upper is not None and _is_narrow(remez, lower, upper):
            return Enclosure(lower, upper), tuple(sample.x for sample in samples), remez.polynomial
        if not remez.take_note(around(region.domain, worst, 52)[:, 0]):
            if remez.precision > FLOAT and upper is not None:
                raise NotReached(
                    f"the least error is in {Enclosure(lower, upper)}: f has a feature that the exchange missed",
                    (float_above(upper),),
                )
            remez.sharpen()
    hint = "choose a larger rtol or atol" if remez.atol else "if it may be zero, give atol"
    if has_jumps([error.target, error.weight]):
        hint = "if f or the weight jumps, cut a gap around that place with where"
    raise NotReached(f"the least error could not be enclosed so tightly: {hint}")


def _largest_error(remez: Remez, lower: Fraction) -> tuple[Fraction | None, Array]:
    """A bound on the polynomial's error, and a row with the point where that is largest.

    There may be no bound if the error there is larger than the exchange has seen.
    """
    domain, deadline = remez.region.domain, remez.deadline
    formula = remez.error.error(remez.polynomial.formula(variable(remez.error.name)))
    suits_prover = remez.precision == FLOAT and remez.tolerance > _PROVERS_NOISE * remez.residual.noise
    if remez.tolerance and not domain.constraints:
        degree = remez.error.powers[-1]
        bound, plan = remez.top + remez.tolerance * 3 / 8, plan_for(degree, remez.precision)
        deepest = 0 if suits_prover else _DEEPEST + degree // 16  # the prover is quicker than several models
        if is_bounded(domain, formula, bound, remez.tolerance / 8, plan, deepest, deadline):
            return bound, np.empty((0, 1))
    rtol, atol = float(remez.rtol * 9 / 20), float(remez.atol * 9 / 20)
    if suits_prover:
        attempt = maximise(domain, [formula], rtol, atol, deadline, two_sided=True)
        deadline.enforce()
        if attempt.outcome.lower[0] > remez.top + remez.tolerance / 4:
            return None, attempt.suspects[:1]
        if attempt.outcome.upper[0] < np.inf and _is_narrow(remez, lower, exact(attempt.outcome.upper[0])):
            return exact(attempt.outcome.upper[0]), attempt.suspects[:1]
    found = norms.maximise(domain, formula, rtol, atol, deadline, two_sided=True)
    return exact(found.upper), np.array([found.point])


def _is_narrow(remez: Remez, lower: Fraction, upper: Fraction, share: Fraction = Fraction(63, 64)) -> bool:
    return upper - lower <= share * max(remez.rtol * upper, remez.atol)
