"""Arrays of intervals. Each operation encloses its exact result for all members of its operands."""

from __future__ import annotations

from fractions import Fraction
from typing import Any

import numpy as np

from constructive.formula.decimals import float_above, float_below
from constructive.prover.enclose.kernels import clip
from constructive.prover.enclose.rounding import Array, down, up


class Interval:
    """The reals from `lo` to `hi`, where an infinite end is no bound. NaN means that the value may be undefined.

    Sums, products and quotients of intervals with `lo >= 0` have `lo >= 0` too, so that a square root can follow.
    """

    __slots__ = ("hi", "lo")

    def __init__(self, lo: Any, hi: Any) -> None:
        self.lo: Array = lo
        self.hi: Array = hi

    @classmethod
    def of(cls, value: Fraction) -> Interval:
        return cls(np.float64(float_below(value)), np.float64(float_above(value)))

    @classmethod
    def around(cls, centre: Array, radius: Array | float) -> Interval:
        return cls(down(centre - radius), up(centre + radius))

    def __repr__(self) -> str:
        return f"Interval({self.lo!r}, {self.hi!r})"

    def ball(self) -> tuple[Array, Array]:
        """A centre and a radius that cover the interval."""
        centre = 0.5 * self.lo + 0.5 * self.hi
        return centre, _sum_up(np.maximum(self.hi - centre, centre - self.lo))

    @property
    def mig(self) -> Array:
        """The mignitude: the least absolute value of a member."""
        return np.maximum(np.maximum(self.lo, -self.hi), 0.0) + 0.0  # The sum turns −0, whose reciprocal is −∞, to 0.

    @property
    def mag(self) -> Array:
        """The magnitude: the largest absolute value of a member."""
        return np.maximum(-self.lo, self.hi)

    def only_if(self, defined: Any) -> Interval:
        return Interval(np.where(defined, self.lo, np.nan), np.where(defined, self.hi, np.nan))

    def clamped(self, low: float, high: float) -> Interval:
        """The image under t → min(max(t, low), high)."""
        return Interval(clip(self.lo, low, high), clip(self.hi, low, high))

    def __and__(self, other: Interval) -> Interval:
        """What two enclosures of the same value say together; one that is NaN says nothing.

        They can be disjoint only where there is no such value. The ends stay in order, so that no radius is negative.
        """
        lo, hi = np.fmax(self.lo, other.lo), np.fmin(self.hi, other.hi)
        return Interval(lo, np.where(hi < lo, lo, hi))

    def __or__(self, other: Interval) -> Interval:
        return Interval(np.minimum(self.lo, other.lo), np.maximum(self.hi, other.hi))

    def __neg__(self) -> Interval:
        return Interval(-self.hi, -self.lo)

    def __abs__(self) -> Interval:
        return Interval(self.mig, self.mag)

    def __add__(self, other: Interval) -> Interval:
        return Interval(-_sum_up(-self.lo - other.lo), _sum_up(self.hi + other.hi))

    def __sub__(self, other: Interval) -> Interval:
        return Interval(-_sum_up(other.hi - self.lo), _sum_up(self.hi - other.lo))

    def __mul__(self, other: Interval) -> Interval:
        return self._product(other, self.lo * other.lo, self.lo * other.hi, self.hi * other.lo, self.hi * other.hi)

    def __truediv__(self, other: Interval) -> Interval:
        quotient = self._product(other, self.lo / other.lo, self.lo / other.hi, self.hi / other.lo, self.hi / other.hi)
        return quotient.only_if(other.mig > 0)

    def _product(self, other: Interval, a: Array, b: Array, c: Array, d: Array) -> Interval:
        """The hull, rounded outward, of the four products or quotients of the ends."""
        lo = np.minimum(np.minimum(a, b), np.minimum(c, d))
        hi = np.maximum(np.maximum(a, b), np.maximum(c, d))
        plus, minus = self.lo >= 0, self.hi <= 0
        other_plus, other_minus = other.lo >= 0, other.hi <= 0
        # A zero may be an underflow, so it stays only where the signs of the factors say so.
        return Interval(
            np.where((lo == 0) & ((plus & other_plus) | (minus & other_minus)), 0.0, down(lo)),
            np.where((hi == 0) & ((plus & other_minus) | (minus & other_plus)), 0.0, up(hi)),
        )

    def max(self, other: Interval) -> Interval:
        return Interval(np.maximum(self.lo, other.lo), np.maximum(self.hi, other.hi))

    def min(self, other: Interval) -> Interval:
        return Interval(np.minimum(self.lo, other.lo), np.minimum(self.hi, other.hi))


def _sum_up(total: Array) -> Array:
    """Round a sum of two floats up. One that comes out as zero is exact."""
    return up(total) * (total != 0)
