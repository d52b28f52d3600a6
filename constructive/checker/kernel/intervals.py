"""Intervals of any precision, on mpmath's low-level arithmetic, which reads no global setting.

Each operation encloses its exact result for all members of its operands.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
from mpmath.libmp import libmpf, libmpi
from numpy.typing import ArrayLike

from constructive.runtime.multiprecision import Real

DOWN, UP = libmpf.round_floor, libmpf.round_ceiling
FLOAT_PLACES = 1100  # every float64 is a whole multiple of 2^−1074
_LENGTH = 3  # the place in a `Real` of its length in bits


class Unbounded(Exception):
    """The value may be undefined or infinite. `split_axis` is a hint: halving that axis may help."""

    def __init__(self, split_axis: int | None = None) -> None:
        self.split_axis = split_axis


def least(a: Real, b: Real) -> Real:
    return a if libmpf.mpf_le(a, b) else b


def most(a: Real, b: Real) -> Real:
    return b if libmpf.mpf_le(a, b) else a


def binary_exponent(x: Real) -> int:
    """The k with 2^(k−1) <= |x| < 2^k, for a finite x. It is 0 for 0."""
    _, _, exponent, length = x
    return int(exponent + length)


def floor_shift(value: Any, places: int) -> Any:
    """The floor of value · 2^places, for an integer or an array of them."""
    return value << places if places >= 0 else value >> -places


def ceil_shift(value: Any, places: int) -> Any:
    """The ceiling of value · 2^places."""
    return -floor_shift(-value, places)


def as_integers(values: ArrayLike) -> tuple[Any, int]:
    """An array of Python integers, and a scale <= 0, such that the floats are exactly integers · 2^scale."""
    bits = np.ascontiguousarray(values, np.float64).view(np.int64)  # IEEE 754: a sign, 11 of exponent, 52 of fraction
    biased_exponents = (bits >> 52) & 2047
    leading_ones = (biased_exponents > 0).astype(np.int64) << 52
    mantissas = ((bits & ((1 << 52) - 1)) | leading_ones) * np.where(bits < 0, -1, 1)
    exponents = np.where(mantissas, np.maximum(biased_exponents, 1) - 1075, 0)
    scale = int(exponents.min(initial=0))
    return mantissas.astype(object) << (exponents - scale).astype(object), scale


def fixed_point(values: ArrayLike) -> Any:
    """The floats exactly, as an array of Python integers in units of 2^−FLOAT_PLACES."""
    integers, scale = as_integers(values)
    return integers << (scale + FLOAT_PLACES)


class Interval:
    """The reals from `lo` to `hi`, which have at most `prec` bits. An end that overflows is infinite."""

    __slots__ = ("hi", "lo", "prec")

    def __init__(self, lo: Real, hi: Real, prec: int) -> None:
        # mpmath can round wrongly when an operand is longer than the precision, so none ever is.
        self.lo = lo if lo[_LENGTH] <= prec else libmpf.mpf_pos(lo, prec, DOWN)
        self.hi = hi if hi[_LENGTH] <= prec else libmpf.mpf_pos(hi, prec, UP)
        self.prec = prec

    @staticmethod
    @functools.lru_cache(maxsize=4096)
    def of(value: Fraction | int | float, prec: int) -> Interval:
        top, bottom = value.as_integer_ratio()
        lo = libmpf.from_rational(top, bottom, prec, DOWN)
        hi = libmpf.from_rational(top, bottom, prec, UP)
        return Interval(lo, hi, prec)

    @staticmethod
    def scaled(lo: int, hi: int, scale: int, prec: int) -> Interval:
        """[lo, hi] · 2^scale."""
        return Interval(libmpf.from_man_exp(lo, scale), libmpf.from_man_exp(hi, scale), prec)

    def integers(self, scale: int) -> tuple[int, int]:
        """Integers whose `scaled` interval contains this one."""
        if not self.finite:
            raise Unbounded
        return _floor(self.lo, scale), -_floor(libmpf.mpf_neg(self.hi), scale)

    def with_prec(self, prec: int) -> Interval:
        return Interval(self.lo, self.hi, prec)

    def lowest(self) -> Interval:
        """The lower end alone."""
        return Interval(self.lo, self.lo, self.prec)

    def highest(self) -> Interval:
        """The upper end alone."""
        return Interval(self.hi, self.hi, self.prec)

    def width(self) -> Interval:
        """Enclose hi − lo."""
        return self.highest() - self.lowest()

    @property
    def finite(self) -> bool:
        return self.lo[_LENGTH] >= 0 and self.hi[_LENGTH] >= 0

    @property
    def sign(self) -> int:
        """1 or −1 if all members have that sign, else 0."""
        return 1 if libmpf.mpf_sign(self.lo) > 0 else -1 if libmpf.mpf_sign(self.hi) < 0 else 0

    @property
    def nonnegative(self) -> bool:
        return libmpf.mpf_sign(self.lo) >= 0

    def _binary(self, operation: Callable[..., Any], other: Operand) -> Interval:
        other = other if isinstance(other, Interval) else Interval.of(other, self.prec)
        prec = max(self.prec, other.prec)
        lo, hi = operation((self.lo, self.hi), (other.lo, other.hi), prec)
        return Interval(lo, hi, prec)

    def __add__(self, other: Operand) -> Interval:
        return self._binary(libmpi.mpi_add, other)

    def __sub__(self, other: Operand) -> Interval:
        return self._binary(libmpi.mpi_sub, other)

    def __rsub__(self, other: Operand) -> Interval:
        return -self + other

    def __mul__(self, other: Operand) -> Interval:
        return self._binary(libmpi.mpi_mul, other)

    def __truediv__(self, other: Operand) -> Interval:
        may_be_zero = other.sign == 0 if isinstance(other, Interval) else other == 0
        if may_be_zero:
            raise Unbounded
        return self._binary(libmpi.mpi_div, other)

    def __neg__(self) -> Interval:
        return Interval(libmpf.mpf_neg(self.hi), libmpf.mpf_neg(self.lo), self.prec)

    def __abs__(self) -> Interval:
        return self.maximum(-self).clamped(0)

    def __pow__(self, exponent: int) -> Interval:
        if exponent < 0:
            return Interval.of(1, self.prec) / self**-exponent
        lo, hi = libmpi.mpi_pow_int((self.lo, self.hi), exponent, self.prec)
        return Interval(lo, hi, self.prec)

    def __or__(self, other: Interval) -> Interval:
        """The hull of both."""
        return Interval(least(self.lo, other.lo), most(self.hi, other.hi), self.prec)

    def maximum(self, other: Interval) -> Interval:
        return Interval(most(self.lo, other.lo), most(self.hi, other.hi), max(self.prec, other.prec))

    def minimum(self, other: Interval) -> Interval:
        return -(-self).maximum(-other)

    def within(self, other: Interval) -> Interval:
        """Each member moved to the nearest member of `other`. That is the intersection, unless it is empty."""
        lo = least(most(self.lo, other.lo), other.hi)
        hi = least(most(self.hi, other.lo), other.hi)
        return Interval(lo, hi, self.prec)

    def clamped(self, low: int, high: int | None = None) -> Interval:
        top = libmpf.finf if high is None else libmpf.from_int(high)
        return self.within(Interval(libmpf.from_int(low), top, 64))


Operand = Interval | Fraction | int | float


def _floor(x: Real, scale: int) -> int:
    """The floor of x / 2^scale."""
    sign, mantissa, exponent, _ = x
    return floor_shift(int(-mantissa if sign else mantissa), exponent - scale)
