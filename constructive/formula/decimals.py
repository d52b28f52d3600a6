"""Numbers on the way in, where they are exact, and on the way out, where they round outward."""

from __future__ import annotations

import math
import numbers
import reprlib
from decimal import MAX_EMAX, MIN_EMIN, ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from constructive import limits
from constructive.errors import InputError
from constructive.formula.parser import parse
from constructive.formula.printer import decimal_text, number_text
from constructive.formula.sample import nearest_float
from constructive.formula.tree import bits
from constructive.runtime.multiprecision import MPMATH_LOCK, fraction, mantissa_and_exponent

_MOST_BITS = limits.DIGITS * 10 // 3


def as_typed(value: Any, what: str) -> str:
    """The text of a number as its user typed it: the float 0.1 is one tenth.

    A binary number of any other precision, such as a float32 or an mpmath number, means its exact value.
    """
    if hasattr(value, "requires_grad") and not value.ndim:  # a tensor; a float32 holds every shorter float
        value = np.float32(value.item()) if value.is_floating_point() and value.element_size() < 8 else value.item()
    if isinstance(value, np.ndarray) and not value.ndim:
        value = value[()]
    from_sympy = getattr(value, "is_Float", False)
    if from_sympy and value._prec == 53 and 1e-300 < abs(value) < 1e300:
        value = float(value)
    if isinstance(value, float):
        return repr(float(value))
    if isinstance(value, np.floating) and np.isfinite(value):
        value = Fraction(*value.as_integer_ratio())
    if (from_sympy or hasattr(value, "man_exp")) and abs(value) < math.inf:
        if abs(mantissa_and_exponent(value._mpf_)[1]) > _MOST_BITS:
            raise _too_long(what)
        value = fraction(value._mpf_)
    if isinstance(value, int | Fraction) and not isinstance(value, bool):
        if bits(Fraction(value)) > _MOST_BITS:
            raise _too_long(what)
        return number_text(value) if isinstance(value, Fraction) else str(int(value))
    if isinstance(value, bool) or not (isinstance(value, str | numbers.Real | Decimal) or hasattr(value, "evalf")):
        raise InputError(f"{what} must be a number, not {reprlib.repr(value)}")
    return str(value).strip()


def _too_long(what: str) -> InputError:
    return InputError(f"{what} is too large or long: the limit is {limits.DIGITS:,} digits")


def positive(value: object, what: str) -> Fraction:
    """The exact value of a positive rational within the range of floats."""
    text = as_typed(value, what)
    try:
        formula = parse(text, ())
    except InputError as error:
        raise InputError(f"{what} must be a positive number: {error}") from None
    if formula.op != "number" or formula.value <= 0:
        raise InputError(f"{what} must be a positive number, such as 1e-3 or 1/3, not {text}")
    if not 1e-300 <= nearest_float(formula.value) <= 1e300:
        raise InputError(f"{what} is beyond float64: it must lie between 1e-300 and 1e300, not {text}")
    return formula.value


def float_above(value: Fraction) -> float:
    """The least float that is at least the value."""
    nearest = nearest_float(value)
    return nearest if nearest >= value else math.nextafter(nearest, math.inf)


def float_below(value: Fraction) -> float:
    """The greatest float that is at most the value."""
    return -float_above(-value) + 0.0


def _rounded(value: Any, digits: int, rounding: str) -> str:
    if value != value or abs(value) == math.inf:
        return str(float(value))
    if hasattr(value, "man_exp"):
        mantissa, exponent = mantissa_and_exponent(value._mpf_)
        if abs(exponent + mantissa.bit_length()) > _MOST_BITS + 4 * digits:
            return _scaled(value, digits, rounding)
        value = fraction(value._mpf_)
    top, bottom = (value.item() if isinstance(value, np.generic) else value).as_integer_ratio()
    context = Context(digits, rounding, MIN_EMIN, MAX_EMAX, traps=[])
    return decimal_text(context.divide(Decimal(top), Decimal(bottom)).normalize(context))


def _scaled(value: Any, digits: int, rounding: str) -> str:
    """For an mpmath number that is too large or small to write as a ratio: take out a power of ten first."""
    import mpmath

    mantissa, exponent = mantissa_and_exponent(value._mpf_)
    iv = type(mpmath.iv)()
    iv.prec = 4 * digits + 2 * exponent.bit_length() + 64
    with MPMATH_LOCK:
        power = int(((exponent + mantissa.bit_length()) / iv.log(10) * iv.log(2)).a)
        ends = (iv.mpf(mantissa) * iv.mpf(2) ** exponent / iv.mpf(10) ** power)._mpi_
    near_one = fraction(ends[rounding == ROUND_CEILING])
    leading, _, shift = format(Decimal(_rounded(near_one, digits, rounding)), "e").partition("e")
    return f"{leading}e{power + int(shift)}"


def text_above(value: Any, digits: int = 4) -> str:
    """A decimal of so many digits that is at least the value: how an upper bound is printed."""
    return _rounded(value, digits, ROUND_CEILING)


def text_below(value: Any, digits: int = 4) -> str:
    """A decimal of so many digits that is at most the value: how a lower bound is printed."""
    return _rounded(value, digits, ROUND_FLOOR)
