"""Numbers on the way in, where they are exact, and on the way out, where they round outward."""

from __future__ import annotations

import math
import numbers
from decimal import MAX_EMAX, MIN_EMIN, ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from typing import Any

from constructive.errors import InputError
from constructive.formula.parser import parse
from constructive.formula.printer import decimal_text, number_text
from constructive.formula.sample import nearest_float


def as_typed(value: object, what: str) -> str:
    """The text of a number as its user typed it: the float 0.1 is one tenth."""
    if isinstance(value, Fraction):
        return number_text(value)
    if isinstance(value, bool) or not (isinstance(value, str | numbers.Real | Decimal) or hasattr(value, "evalf")):
        raise InputError(f"{what} must be a number, not {value!r}")
    return str(value).strip()


def positive(value: object, what: str) -> Fraction:
    """The exact value of a positive rational within the range of floats."""
    text = as_typed(value, what)
    try:
        formula = parse(text, ())
    except InputError as error:
        raise InputError(f"{what} must be a positive number: {error}") from None
    if formula.op != "number" or formula.value <= 0:
        raise InputError(f"{what} must be a positive number, not {text}")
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
    if hasattr(value, "man_exp"):  # an mpmath number, whose mantissa comes without its sign
        mantissa, exponent = value.man_exp
        value = abs(int(mantissa)) * Fraction(2) ** int(exponent) * (-1 if value < 0 else 1)
    top, bottom = Fraction(value).as_integer_ratio()
    context = Context(digits, rounding, MIN_EMIN, MAX_EMAX, traps=[])
    return decimal_text(context.divide(Decimal(top), Decimal(bottom)).normalize(context))


def text_above(value: Any, digits: int = 4) -> str:
    """A decimal of so many digits that is at least the value: how an upper bound is printed."""
    return _rounded(value, digits, ROUND_CEILING)


def text_below(value: Any, digits: int = 4) -> str:
    """A decimal of so many digits that is at most the value: how a lower bound is printed."""
    return _rounded(value, digits, ROUND_FLOOR)
