"""Constants for the kernels: worked out to 50 digits on first use, then rounded to the nearest float."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from decimal import ROUND_HALF_EVEN, Context, Decimal, localcontext
from fractions import Fraction
from typing import ParamSpec

import numpy as np

from constructive.prover.enclose.rounding import Array

P = ParamSpec("P")

PI = Fraction("3.14159265358979323846264338327950288419716939937510582097494459")
LOG_2 = Fraction("0.69314718055994530941723212145817656807550013436025525412068001")
LOG_10 = Fraction("2.30258509299404568401799145468436420760110148862877297603332790")


def pieces(value: Fraction, bits: int, count: int) -> list[float]:
    """Floats that add up to nearly the value; all but the last have so few bits that small multiples are exact."""
    found = []
    for _ in range(count - 1):
        unit = Fraction(2) ** (math.frexp(value)[1] - bits)
        found.append(float(round(value / unit) * unit))
        value -= Fraction(found[-1])
    return [*found, float(value)]


def _table(work: Callable[P, list[Decimal] | list[list[Decimal]]]) -> Callable[P, Array]:
    def rounded(*args: P.args, **options: P.kwargs) -> Array:
        with localcontext(Context(50, ROUND_HALF_EVEN, -999, 999, traps=[])):
            return np.array(work(*args, **options), float)

    return functools.cache(rounded)  # type: ignore[return-value]


def _pi() -> Decimal:
    return Decimal(PI.numerator) / PI.denominator


@_table
def powers_of_two() -> list[Decimal]:
    """2^(j/256) for j below 256."""
    step = (Decimal(2).ln() / 256).exp()
    return [step**j for j in range(256)]


@_table
def arctangents() -> list[Decimal]:
    """atan(j/16) for j up to 16, by Euler's series, whose terms at least halve."""
    values = []
    for j in range(17):
        x = Decimal(j) / 16
        total = term = x / (1 + x * x)
        for k in range(1, 100):
            term *= 2 * k * x * x / ((2 * k + 1) * (1 + x * x))
            total += term
        values.append(total)
    return values


@_table
def erf_series() -> list[list[Decimal]]:
    """Row k has the k-th Taylor coefficient of erf at j/16, for j up to 96; each series starts the next."""
    columns, value = [], Decimal(0)
    for j in range(97):
        x = Decimal(j) / 16
        series = [value, 2 * (-x * x).exp() / _pi().sqrt()]
        for k in range(22):  # from erf″ = −2x erf′
            series.append(-2 * (x * (k + 1) * series[k + 1] + k * series[k]) / ((k + 1) * (k + 2)))
        value = sum((c / 16**k for k, c in enumerate(series)), Decimal(0))
        columns.append(series[:12])
    return [list(row) for row in zip(*columns, strict=True)]


@_table
def chebyshev_values(count: int) -> list[list[Decimal]]:
    """Row k has T_k at each of the `count` Chebyshev nodes cos((2j + 1)π / 2count)."""
    angle = _pi() / (2 * count)
    cosines = [
        Decimal(1),
        sum(((-angle * angle) ** k / math.factorial(2 * k) for k in range(24)), Decimal(0)),
    ]
    while len(cosines) < 4 * count:
        cosines.append(2 * cosines[1] * cosines[-1] - cosines[-2])
    return [[cosines[k * (2 * j + 1) % (4 * count)] for j in range(count)] for k in range(count)]
