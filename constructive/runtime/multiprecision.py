"""What every user of mpmath shares: its numbers as exact fractions, and the lock on its constants."""

from __future__ import annotations

import threading
from fractions import Fraction
from typing import Any

# A number as mpmath's low-level functions hold it, and as `x._mpf_` gives it: (−1)^sign · mantissa · 2^exponent,
# and the length of the mantissa in bits, which is negative for an infinity or NaN.
Real = tuple[int, Any, int, int]

# Before version 1.5, mpmath's cache of π and log 2 gives wrong values to threads that ask for different precisions.
# So we hold this lock around each of its transcendental functions.
MPMATH_LOCK = threading.RLock()


def mantissa_and_exponent(x: Real) -> tuple[int, int]:
    """Integers such that x = mantissa · 2^exponent, short however large x is. Raise ValueError unless it is finite."""
    sign, mantissa, exponent, length = x
    if length < 0:
        raise ValueError("an infinity or NaN has no exact value")
    return -int(mantissa) if sign else int(mantissa), int(exponent)


def fraction(x: Real) -> Fraction:
    """The exact value. Raise ValueError unless it is finite."""
    mantissa, exponent = mantissa_and_exponent(x)
    return mantissa * Fraction(2) ** exponent
