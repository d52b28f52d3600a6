"""Arrays of integers, and their products in fixed point (Lemma 9a of proofs/checker.md).

At a low precision they hold machine integers, which is many times faster. The results are the same.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from constructive.checker.kernel.intervals import floor_shift

MACHINE_PREC = 44  # bits. Up to this precision an array holds int64, and beyond it Python's integers.
_MOST_SUMMANDS = 1 << 14  # in one entry of a product in int64
_LONGEST_SHIFT = 63


def dtype_for(prec: int) -> Any:
    return np.int64 if prec <= MACHINE_PREC else object


def shifted(values: Any, places: int) -> Any:
    """The floor of values · 2^places. In int64 the caller sees to it that the result fits."""
    if values.dtype != object:
        places = max(-_LONGEST_SHIFT, min(places, _LONGEST_SHIFT))
    return floor_shift(values, places)


def product(bilinear: Callable[[Any, Any], Any], a: Any, b: Any, prec: int, summands: int) -> Any:
    """Exactly the floor of bilinear(a, b) / 2^prec, whose entries are each a sum of so many products at most.

    No entry of a or b may exceed 2^(prec + 1) in size. `bilinear` must treat a further, first axis as a batch.
    """
    if a.dtype == object or summands > _MOST_SUMMANDS:
        (exact,) = bilinear(a[None].astype(object), b[None].astype(object))
        return (exact >> prec).astype(a.dtype)
    # Karatsuba's method: with a = a₁·2^h + a₀ and b likewise, three short products give all the bits.
    half = prec // 2
    high, low, both = bilinear(_limbs(a, half), _limbs(b, half))
    middle = both - high - low
    carry = (middle + (low >> half)) >> half
    return (high + carry) >> (prec - 2 * half)


def _limbs(values: Any, half: int) -> Any:
    high, low = values >> half, values & ((1 << half) - 1)
    return np.array([high, low, high + low])
