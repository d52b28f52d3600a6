"""What the prover assumes of floating point, and the ways in which it rounds outward (proofs/rounding.md)."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from constructive.errors import NotReached
from constructive.formula.sample import Array as Array

U = 2.0**-53  # the unit roundoff
PAD = 1 + 2.0**-30  # covers 2^22 roundings in sums and products of numbers >= 0
FLOOR = 2.0**-1010  # covers 2^60 underflows
SLIGHTLY_LESS = 1 - 2.0**-40  # A computed tolerance times this is below the exact one, by more than a width rounds.


def gamma(count: int) -> float:
    """A bound on the relative error of so many roundings in a row, for count <= 2^22."""
    return count * U * PAD


def above(bound: Any) -> Array:
    """Turn a computed sum of products of numbers >= 0 into an upper bound of the exact one."""
    return bound * PAD + FLOOR


def up(x: Any) -> Array:
    """An upper bound of the exact result of the one operation that gave x."""
    return np.nextafter(x, np.inf)


def down(x: Any) -> Array:
    """A lower bound of the exact result of the one operation that gave x."""
    return np.nextafter(x, -np.inf)


def integer_power(x: Any, exponent: int) -> Any:
    """x^exponent for exponent >= 1 by repeated squaring. For floats it is within gamma(exponent) and underflow."""
    result = x
    for digit in f"{exponent:b}"[1:]:
        result = result * result
        if digit == "1":
            result = result * x
    return result


# Four sums, and the bits of their results under rounding to nearest with gradual underflow.
_PROBE = np.array([[1.0, 1.0, 2.0**-1022, 2.0**-1074], [1.5 * U, 0.5 * U, -(2.0**-1023), 2.0**-1074]])
_EXPECTED = np.array([0x3FF0000000000001, 0x3FF0000000000000, 1 << 51, 2], np.uint64).tobytes()


@contextlib.contextmanager
def ieee() -> Iterator[None]:
    """Compute with overflow and NaN as values, or refuse if this thread's arithmetic is not the standard one."""
    with np.errstate(all="ignore"):
        if (_PROBE[0] + _PROBE[1]).tobytes() != _EXPECTED:
            raise NotReached(
                "this process flushes subnormal numbers to zero or does not round to nearest, so no proof can rest"
                " on its arithmetic. A library built with -ffast-math, or torch.set_flush_denormal, can cause that"
            )
        yield
