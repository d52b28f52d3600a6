"""Exact bounds on a number, whatever form they came in."""

from __future__ import annotations

import functools
import math
import numbers
from fractions import Fraction
from typing import Any, NamedTuple

from constructive.budget import Deadline
from constructive.check.intervals import Interval, to_mpf
from constructive.decimals import text_above, text_below
from constructive.domain import Domain
from constructive.enclose import evaluate
from constructive.errors import InputError, NotReached
from constructive.formula import Formula
from constructive.norms import require_tolerances
from constructive.problem import Problem
from constructive.prove import require_defined

_BITS = 256
_FLOAT_DOUBT = Fraction(1, 10**12)


class Bounds(NamedTuple):
    lower: Fraction
    upper: Fraction

    @classmethod
    def of(cls, value: Any) -> Bounds:
        """From an enclosure, an exact rational, or a float, which is trusted to twelve digits."""
        if hasattr(value, "lower") and hasattr(value, "upper") and not isinstance(value, str):
            bounds = cls(exact(value.lower), exact(value.upper))
            if bounds.lower > bounds.upper:
                raise InputError(f"the enclosure {bounds} has its ends reversed")
            return bounds
        middle = exact(value)
        doubt = 0 if isinstance(value, numbers.Rational) else abs(middle) * _FLOAT_DOUBT
        return cls(middle - doubt, middle + doubt)

    @classmethod
    @functools.lru_cache(maxsize=256)
    def of_constant(cls, formula: Formula) -> Bounds:
        """Enclose a formula without variables; InputError if it is undefined."""
        if formula.op == "number":
            return cls(formula.value, formula.value)
        require_defined(Problem(str(formula), Domain({"x": (0, 0)}), (formula,)), Deadline.after(10))
        value = evaluate(formula, {})
        return cls(exact(float(value.lo)), exact(float(value.hi)))

    @property
    def least_size(self) -> Fraction:
        return max(self.lower, -self.upper, Fraction(0))

    def plus(self, other: Bounds) -> Bounds:
        return Bounds(self.lower + other.lower, self.upper + other.upper)

    def outward(self) -> tuple[Any, Any]:
        """The ends as mpmath numbers."""
        return to_mpf(Interval.of(self.lower, _BITS).lo), to_mpf(Interval.of(self.upper, _BITS).hi)

    def is_narrow(self, tolerance: float) -> bool:
        """The tolerance is absolute below 1 and relative above."""
        return self.upper - self.lower <= Fraction(tolerance) * max(Fraction(1), abs(self.upper))

    def __str__(self) -> str:
        """With enough digits to tell the ends apart, rounded outward."""
        width, size = self.upper - self.lower, max(abs(self.lower), abs(self.upper))
        digits = 2 + min(38, max(2, round(math.log10(math.ceil(size / width))))) if width else 17
        return self.text(digits)

    def text(self, digits: int) -> str:
        low, high = text_below(self.lower, digits), text_above(self.upper, digits)
        return low if low == high else f"[{low}, {high}]"


def tolerances(rtol: Any, atol: Any) -> tuple[float, float]:
    """As the norms check them, with rtol at most 1/2."""
    rtol, atol = require_tolerances(rtol, atol)
    return min(rtol, 0.5), atol


def exact(value: Any) -> Fraction:
    """The exact value of a Python, NumPy or mpmath number. NotReached if it is not finite."""
    if isinstance(value, numbers.Rational):
        return Fraction(int(value.numerator), int(value.denominator))
    if not isinstance(value, numbers.Real):
        raise InputError(f"expected a real number, or an enclosure with .lower and .upper, not {value!r}")
    if value != value or abs(value) == math.inf:
        raise NotReached(f"{value} is not a finite number")
    if hasattr(value, "_mpf_"):
        sign, mantissa, exponent, _ = value._mpf_
        return (-1) ** sign * int(mantissa) * Fraction(2) ** int(exponent)
    return Fraction(float(value))
