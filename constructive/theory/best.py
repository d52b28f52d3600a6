"""The best uniform polynomial, with its error enclosed (proofs/best-approximation.md)."""

from __future__ import annotations

import numbers
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

import numpy as np

from constructive import limits
from constructive.api.adapters import problem_of
from constructive.api.enclosure import Enclosure, exact
from constructive.api.norms import Ranges, enclose_norm
from constructive.builders.samples import around
from constructive.claims.describe import problem_facts
from constructive.claims.inputs import in_order, is_labelled
from constructive.claims.network import Array
from constructive.claims.problem import Problem
from constructive.errors import InputError, NotReached
from constructive.formula import Formula, variable
from constructive.formula.decimals import float_above
from constructive.formula.exact import expand
from constructive.prover import maximise, require_defined
from constructive.runtime.budget import report, time_limit
from constructive.runtime.display import Facts
from constructive.theory.bounds import tolerances
from constructive.theory.polynomial import Polynomial
from constructive.theory.remez import FLOAT, Remez
from constructive.theory.tables import Described

_MOST_BITS = 2048


@dataclass(frozen=True, repr=False)
class BestPolynomial(Described):
    """No polynomial of this degree errs by less than `lower`, and this one errs by at most `upper`.

    They are the ends of `error`, and speak of exact arithmetic. Unless `lower` is 0, the error alternates in sign
    at `points` and is at least `lower` in size there.
    """

    error: Enclosure
    points: tuple[Fraction, ...]
    problem: Problem
    _polynomial: Polynomial = field(repr=False)

    @property
    def lower(self) -> Any:
        return self.error.lower

    @property
    def upper(self) -> Any:
        return self.error.upper

    @property
    def degree(self) -> int:
        return len(self._polynomial.terms) - 1

    @property
    def coefficients(self) -> tuple[Fraction, ...]:
        """Of 1, x, x², …, exactly. Rounding them can add far more than their last digit to the error."""
        return self._polynomial.powers

    @property
    def formula(self) -> Formula:
        """Exactly this polynomial, for `approximate`, the distances and the norms."""
        return self._polynomial.formula(variable(self.problem.domain.names[0]))

    def __call__(self, x: Any) -> Array:
        """Evaluate in plain floating point."""
        points = in_order(x, self.problem.domain.names)
        with np.errstate(all="ignore"):
            return self._polynomial.sample(points[..., 0] if is_labelled(x, self.problem.domain.names) else points)[()]

    def facts(self) -> Facts:
        return [*problem_facts(self.problem), ("degree", str(self.degree)), ("least error", str(self.error))]


def best_polynomial(
    f: Any, degree: int, domain: Ranges = None, *, rtol: float = 1e-6, atol: float = 0, timeout: float = 60
) -> BestPolynomial:
    """The polynomial of at most this degree that is nearest to f, a function of one variable, in the supremum norm.

    The least possible error is enclosed to within max(rtol·upper, atol); else NotReached.
    """
    if isinstance(degree, bool) or not isinstance(degree, numbers.Integral) or not 0 <= degree <= limits.DEGREE:
        raise InputError(f"degree must be a whole number from 0 to {limits.DEGREE} (the limit), not {degree!r}")
    rtol, atol = tolerances(rtol, atol)
    with time_limit(timeout) as deadline:
        problem = problem_of(f, domain, (), deadline)
        box = problem.domain
        if len(box) > 1 or len(problem.formulas) > 1 or box.constraints or len(set(box.ranges[box.names[0]])) < 2:
            raise InputError(f"best_polynomial takes one formula in one variable, on a range of some length, not {box}")
        require_defined(problem, deadline)
        remez = Remez(problem, int(degree), rtol, atol, deadline)
        if powers := _as_polynomial(problem, int(degree)):
            polynomial = Polynomial.of_powers(powers, remez.polynomial.middle, remez.polynomial.radius, deadline)
            return BestPolynomial(Enclosure(0, 0), (), problem, polynomial)
        with np.errstate(all="ignore"):
            error = _least_error(remez)
    return BestPolynomial(error, tuple(map(remez.place, remez.reference)), problem, remez.polynomial)


def _as_polynomial(problem: Problem, degree: int) -> list[Fraction] | None:
    """f's coefficients, if it is seen to be a polynomial of this degree over the rationals."""
    x = variable(problem.domain.names[0])
    places = {frozenset([(x, k)] if k else []): k for k in range(degree + 1)}
    terms = expand(problem.formulas[0])
    return [terms.get(term, Fraction(0)) for term in places] if terms.keys() <= places.keys() else None


def _least_error(remez: Remez) -> Enclosure:
    problem, deadline = remez.problem, remez.deadline
    while remez.precision <= _MOST_BITS:
        report(f"exchanging points at {remez.precision} bits")
        if not remez.converge():
            remez.sharpen()
            continue
        lower = _alternation(remez)
        formula = problem.formulas[0] - remez.polynomial.formula(variable(problem.domain.names[0]))
        error = replace(problem, formulas=(formula,))
        rtol, atol = float(remez.rtol / 2), float(remez.atol / 2)
        # The prover also finds what the samples missed, if float64 can see it.
        floor = 0 if remez.precision == FLOAT else 2.0**-36 * np.abs(remez.polynomial.floats).sum()
        proof = maximise(error.domain, error.formulas, rtol, max(atol, floor), deadline, two_sided=True)
        deadline.enforce()
        if proof.outcome.lower[0] > remez.top + remez.tolerance / 4 and proof.suspects[0, 0] not in remez.witnesses:
            remez.witnesses = np.append(remez.witnesses, around(problem.domain, proof.suspects[:1], 52))
            continue
        if proof.outcome.upper[0] < np.inf and _is_narrow(remez, lower, upper := exact(proof.outcome.upper[0])):
            return Enclosure(lower, upper)
        if not _is_narrow(remez, lower, remez.top, share=Fraction(1, 2)):
            remez.sharpen()
            continue
        upper = exact(enclose_norm("sup", error, None, rtol * 0.9, atol * 0.9, deadline).upper)
        if _is_narrow(remez, lower, upper):
            return Enclosure(lower, upper)
        raise NotReached(
            f"the least error is in {Enclosure(lower, upper)}: f has a feature that the exchange missed",
            (float_above(upper),),
        )
    hint = "choose a larger rtol or atol" if remez.atol else "if it may be zero, give atol"
    raise NotReached(f"the least error could not be enclosed so tightly: {hint}")


def _is_narrow(remez: Remez, lower: Fraction, upper: Fraction, share: Fraction = Fraction(63, 64)) -> bool:
    return upper - lower <= share * max(remez.rtol * upper, remez.atol)


def _alternation(remez: Remez) -> Fraction:
    """De la Vallée Poussin's bound: the least size of the error, if it is proved to alternate on the reference."""
    places = [remez.place(x) for x in remez.reference]
    if places != sorted(set(places)):
        return Fraction(0)
    errors = [remez.enclose(x, remez.precision + 64) for x in remez.reference]
    sizes = (min(low if (k + first) % 2 else -high for k, (low, high) in enumerate(errors)) for first in (0, 1))
    return max(Fraction(0), *sizes)
