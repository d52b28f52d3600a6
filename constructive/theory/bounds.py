"""Enclosures of constants and of what a user's code returns, and the tolerances on them."""

from __future__ import annotations

import functools
import numbers
from fractions import Fraction
from typing import Any

from constructive.api.enclosure import Enclosure, exact
from constructive.api.norms import require_tolerances
from constructive.claims.domain import Domain
from constructive.claims.problem import Problem
from constructive.formula import Formula
from constructive.prover import require_defined
from constructive.prover.enclose import evaluate
from constructive.runtime.budget import Deadline

_FLOAT_DOUBT = Fraction(1, 10**12)


def as_enclosure(value: Any) -> Enclosure:
    """From anything with `lower` and `upper`, an exact rational, or a float, which is trusted to twelve digits."""
    if isinstance(value, Enclosure):
        return value
    if hasattr(value, "lower") and hasattr(value, "upper") and not isinstance(value, str):
        return Enclosure(value.lower, value.upper)
    middle = exact(value)
    doubt = 0 if isinstance(value, numbers.Rational) else abs(middle) * _FLOAT_DOUBT
    return Enclosure(middle - doubt, middle + doubt)


@functools.lru_cache(maxsize=256)
def enclose_constant(formula: Formula) -> Enclosure:
    """Enclose a formula without variables; InputError if it is undefined."""
    if formula.op == "number":
        return Enclosure(formula.value, formula.value)
    require_defined(Problem(str(formula), Domain({"x": (0, 0)}), (formula,)), Deadline.after(10))
    value = evaluate(formula, {})
    return Enclosure(float(value.lo), float(value.hi))


def tolerances(rtol: Any, atol: Any) -> tuple[float, float]:
    """As the norms check them, with rtol at most 1/2."""
    rtol, atol = require_tolerances(rtol, atol)
    return min(rtol, 0.5), atol
