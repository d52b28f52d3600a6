"""Two exact ends between which a number is proved to lie."""

from __future__ import annotations

import functools
import math
import numbers
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import mpmath

from constructive.errors import InputError, NotReached
from constructive.formula.decimals import text_above, text_below
from constructive.formula.sample import nearest_float
from constructive.runtime.multiprecision import fraction, mantissa_and_exponent

_BITS = 256  # of the mpmath number that stands for an end such as 1/3
_MOST_EXPONENT = 1 << 22  # in bits; beyond it an end is too long to write as a fraction


@dataclass(frozen=True, eq=False, repr=False)
class Enclosure:
    """Two ends, `lower` and `upper`, between which a value is proved to lie.

    The ends are mpmath numbers that keep all their bits, whatever `mp.prec` is.
    Enclosures and numbers add, subtract, multiply and divide exactly; a float means its binary value. An end that
    is no binary fraction, such as 1/3, is exact in `ends` and rounded outward in `lower` and `upper`.
    A comparison is about the enclosed values, and raises NotReached if the ends cannot decide it.
    """

    lower: Any
    upper: Any
    # Each end is a Fraction, or the integers (mantissa, exponent), which stay short however large the number is.
    _exact: tuple[Any, Any] = field(init=False)

    __array_ufunc__ = None  # so that a NumPy number leaves its arithmetic with an enclosure to the enclosure

    def __post_init__(self) -> None:
        low, high = _stored(self.lower), _stored(self.upper)
        vars(self).update(lower=_rounded(low, math.floor), upper=_rounded(high, math.ceil), _exact=(low, high))
        if self.lower > self.upper or (isinstance(low, Fraction) and isinstance(high, Fraction) and low > high):
            raise InputError(f"an enclosure needs lower <= upper, not {self.lower} and {self.upper}")

    def __reduce__(self) -> tuple[Any, ...]:
        """mpmath 1.4 rounds its numbers to the working precision when it copies them, so only integers travel."""
        return _restored, self._exact

    @functools.cached_property
    def ends(self) -> tuple[Fraction, Fraction]:
        """The two ends as exact fractions."""
        low, high = self._exact
        return _fraction(low), _fraction(high)

    def __contains__(self, other: object) -> bool:
        """Whether a number, or all of another enclosure, lies between the ends."""
        if isinstance(other, float) and not math.isfinite(other):
            return False
        (low, high), (other_low, other_high) = self.ends, _enclosed(other).ends
        return low <= other_low and other_high <= high

    def __neg__(self) -> Enclosure:
        low, high = self.ends
        return Enclosure(-high, -low)

    def __abs__(self) -> Enclosure:
        low, high = self.ends
        return Enclosure(max(low, -high, 0), max(-low, high))

    def __add__(self, other: Any) -> Enclosure:
        (a, b), (c, d) = self.ends, _enclosed(other).ends
        return Enclosure(a + c, b + d)

    def __sub__(self, other: Any) -> Enclosure:
        return self + -_enclosed(other)

    def __mul__(self, other: Any) -> Enclosure:
        products = [a * b for a in self.ends for b in _enclosed(other).ends]
        return Enclosure(min(products), max(products))

    def __truediv__(self, other: Any) -> Enclosure:
        divisor = _enclosed(other)
        if 0 in divisor:
            raise ZeroDivisionError(f"the divisor is in {divisor}, so it may be zero")
        low, high = divisor.ends
        return self * Enclosure(1 / high, 1 / low)

    __radd__ = __add__
    __rmul__ = __mul__

    def __rsub__(self, other: Any) -> Enclosure:
        return _enclosed(other) - self

    def __rtruediv__(self, other: Any) -> Enclosure:
        return _enclosed(other) / self

    def __lt__(self, other: Any) -> bool:
        return self._has_sign(other, "<", {-1})

    def __le__(self, other: Any) -> bool:
        return self._has_sign(other, "<=", {-1, 0})

    def __gt__(self, other: Any) -> bool:
        return self._has_sign(other, ">", {1})

    def __ge__(self, other: Any) -> bool:
        return self._has_sign(other, ">=", {0, 1})

    def __eq__(self, other: object) -> bool:
        """Two enclosures are equal if their ends are. With a number, the enclosed value is compared."""
        if isinstance(other, Enclosure):
            return self._exact == other._exact
        return self._has_sign(other, "==", {0}) if isinstance(other, numbers.Real) else NotImplemented

    def __hash__(self) -> int:
        """An enclosure of no width equals its number, so it has the hash of that number."""
        low = self._exact[0]
        return hash(low if isinstance(low, Fraction) else self.lower)

    def _has_sign(self, other: Any, relation: str, wanted: set[int]) -> bool:
        """Whether the sign of self − other is one of `wanted`."""
        if isinstance(other, float) and math.isinf(other):
            return (-1 if other > 0 else 1) in wanted
        low, high = (self - other).ends
        possible = {sign for sign, may_be in ((-1, low < 0), (0, low <= 0 <= high), (1, high > 0)) if may_be}
        if possible <= wanted:
            return True
        if possible.isdisjoint(wanted):
            return False
        raise NotReached(
            f"the ends cannot decide {self} {relation} {other}: enclose more tightly with a smaller rtol,"
            " compare .lower and .upper, test `x in enclosure`, or use theory.at_most or theory.equal"
        )

    def __float__(self) -> float:
        """The float nearest to the value, if the enclosure is so narrow that both ends round to it."""
        low, high = map(nearest_float, self.ends)
        if low != high:
            raise TypeError(f"{self} holds more than one float: take float(.lower) or float(.upper)")
        return low

    def text(self, digits: int) -> str:
        """Both ends rounded outward to so many digits, or one number if that makes them the same."""
        low, high = self._texts(digits)
        return low if low == high else f"[{low}, {high}]"

    def _texts(self, digits: int) -> tuple[str, str]:
        low, high = (_number(end) for end in self._exact)
        return text_below(low, digits), text_above(high, digits)

    def __str__(self) -> str:
        """Both ends rounded outward, with enough digits to show where they part."""
        low, high = self._exact
        bits = 50
        if low != high:
            size = max(mpmath.mag(end) for end in (self.lower, self.upper) if end)
            bits = size - mpmath.mag(mpmath.fsub(self.upper, self.lower, prec=53))
        return "[{}, {}]".format(*self._texts(3 + max(0, int(bits * math.log10(2)))))

    def __repr__(self) -> str:
        return f"<Enclosure {self}>"


@dataclass(frozen=True, eq=False, repr=False)
class Extremum(Enclosure):
    """The enclosure of a largest or least value. At `point`, a dictionary by variable, the function lies within it."""

    point: dict[str, float] = field(default_factory=dict)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (*self._exact, self.point)

    def __repr__(self) -> str:
        return f"<Extremum {self} at {self.place}>"

    @property
    def place(self) -> str:
        return ", ".join(f"{name} = {x!r}" for name, x in self.point.items())


def exact(value: Any) -> Fraction:
    """The exact value of a Python, NumPy or mpmath number. Raise NotReached if it is not finite."""
    return _fraction(_stored(value))


def _enclosed(value: Any) -> Enclosure:
    return value if isinstance(value, Enclosure) else Enclosure(value, value)


def _stored(value: Any) -> Fraction | tuple[int, int]:
    """The one form of each number: an odd mantissa and an exponent if it has them, and else a Fraction."""
    if not isinstance(value, numbers.Real):
        raise InputError(f"expected a real number or an enclosure, not {value!r}")
    number: Any = value
    if isinstance(value, numbers.Rational):
        top, bottom = int(value.numerator), int(value.denominator)
    elif number != number or abs(number) == math.inf:
        raise NotReached(f"{value} is not a finite number")
    elif hasattr(number, "_mpf_"):
        return mantissa_and_exponent(number._mpf_)
    else:
        top, bottom = number.as_integer_ratio()
    if bottom.bit_count() > 1:
        return Fraction(top, bottom)
    return _stored(mpmath.ldexp(top, 1 - bottom.bit_length()))


def _fraction(end: Fraction | tuple[int, int]) -> Fraction:
    if isinstance(end, Fraction):
        return end
    _, exponent = end
    if abs(exponent) > _MOST_EXPONENT:
        raise NotReached("an end is too large or too small for exact arithmetic: work with .lower and .upper")
    return fraction(_number(end)._mpf_)


def _number(end: Fraction | tuple[int, int]) -> Any:
    """The end as a Fraction or an mpmath number. `ldexp` never rounds."""
    return end if isinstance(end, Fraction) else mpmath.ldexp(*end)


def _rounded(end: Fraction | tuple[int, int], rounding: Any) -> Any:
    """The end as an mpmath number, rounded by `math.floor` or `math.ceil` if it is no binary fraction."""
    if not isinstance(end, Fraction):
        return _number(end)
    exponent = end.numerator.bit_length() - end.denominator.bit_length() - _BITS
    return mpmath.ldexp(rounding(end / Fraction(2) ** exponent), exponent)


def _restored(low: Any, high: Any, point: dict[str, float] | None = None) -> Enclosure:
    ends = _number(low), _number(high)
    return Enclosure(*ends) if point is None else Extremum(*ends, point)
