"""Elementary functions at floats, from + − × ÷ √ alone. proofs/rounding.md derives each error bound.

Each errs by at most its entry in ERRORS times the size of its result, plus 2^-1020 for underflow; an infinite
result means a size above 2^1022. NaN gives NaN.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from constructive.prover.enclose import tables
from constructive.prover.enclose.rounding import Array, U

ERRORS = {
    "sqrt": U,
    "exp": 2.5 * U,
    "logistic": 5 * U,
    "expm1": 8 * U,
    "log": 12 * U,
    "atan": 16 * U,
    "erf": 16 * U,
}
ERRORS |= dict.fromkeys(("log1p", "log2", "log10", "xlogx", "asin", "acos", "sinh", "cosh", "tanh"), 32 * U)

_LOG_2, _HALF_PI = float(tables.LOG_2), float(tables.PI / 2)
_STEP = tables.pieces(tables.LOG_2 / 256, 32, 2)
_QUARTER_TURN = tables.pieces(tables.PI / 2, 33, 3)
_EXP = [1 / math.factorial(k) for k in range(1, 17)]
_ATANH = [2 / (2 * k + 1) for k in range(11)]
_ATAN = [(-1) ** k / (2 * k + 1) for k in range(6)]
_SIN_COS = np.array([[(-1) ** k / math.factorial(2 * k + odd) for odd in (1, 0)] for k in range(9)])

sqrt = np.sqrt


def clip(x: Any, low: float, high: float) -> Array:
    """np.clip without its overhead on small arrays; NaN stays."""
    return np.minimum(np.maximum(x, low), high)


def _horner(coefficients: Sequence[float] | Array, x: Array) -> Array:
    total = coefficients[-1] * x
    for c in coefficients[-2:0:-1]:
        total += c
        total *= x
    total += coefficients[0]
    return total


def exp(x: Array) -> Array:
    r = clip(x, -750.0, 710.0)
    k = np.rint(r * (256 / _LOG_2))
    r -= k * _STEP[0]
    r -= k * _STEP[1]
    steps = k.astype(np.int32)
    base = tables.powers_of_two().take(steps & 255)
    value = _horner(_EXP[:4], r)
    value *= r
    value *= base
    value += base
    return np.ldexp(value, steps >> 8)


def logistic(x: Array) -> Array:
    return 1 / (1 + exp(-x))


def expm1(x: Array) -> Array:
    return np.where(np.abs(x) < 0.5, x * _horner(_EXP, x), exp(x) - 1)


def sinh(x: Array) -> Array:
    return (expm1(x) - expm1(-x)) / 2


def cosh(x: Array) -> Array:
    growth = exp(np.abs(x))
    return (growth + 1 / growth) / 2


def tanh(x: Array) -> Array:
    decay = expm1(-2 * np.abs(x))
    return np.copysign(decay / (2 + decay), x)


def log(x: Array) -> Array:
    """−∞ at 0, and NaN below."""
    mantissa, exponent = np.frexp(x)
    small = mantissa < 0.7071
    mantissa = mantissa * (1 + small)
    s = (mantissa - 1) / (mantissa + 1)
    value = (exponent - small) * _LOG_2 + s * _horner(_ATANH, s * s)
    return np.where((x > 0) & (x < np.inf), value, np.where(x == 0, -np.inf, np.sqrt(x)))


def log1p(x: Array) -> Array:
    rounded = 1 + x
    return log(rounded) + np.where((rounded > 0) & (x < np.inf), (x - (rounded - 1)) / rounded, 0)


def log2(x: Array) -> Array:
    return log(x) / _LOG_2


def log10(x: Array) -> Array:
    return log(x) / float(tables.LOG_10)


def xlogx(x: Array) -> Array:
    return x * log(np.abs(x) + (x == 0))


def atan(x: Array) -> Array:
    size = np.abs(x)
    a = np.minimum(size, 1 / size)
    k = np.rint(16 * a)
    t = (a - k / 16) / (1 + a * (k / 16))
    value = tables.arctangents().take(k.astype(np.intp), mode="clip") + t * _horner(_ATAN, t * t)
    return np.copysign(np.where(size > 1, _HALF_PI - value, value), x)


def asin(x: Array) -> Array:
    return atan(x / np.sqrt((1 - x) * (1 + x)))


def acos(x: Array) -> Array:
    return 2 * atan(np.sqrt((1 - x) / (1 + x)))


def erf(x: Array) -> Array:
    a = np.minimum(np.abs(x), 6.0)
    k = np.rint(16 * a)
    return np.copysign(_horner(tables.erf_series().take(k.astype(np.intp), axis=1, mode="clip"), a - k / 16), x)


def sine(x: Array, quarter_turns: int) -> tuple[Array, Array]:
    """sin(x + quarter_turns·π/2) and a bound on its error, underflow aside. For huge x the bound is over 2."""
    x = clip(x, -(2.0**52), 2.0**52)
    k = np.rint(x * (1 / _HALF_PI))
    r = clip(x - k * _QUARTER_TURN[0] - k * _QUARTER_TURN[1] - k * _QUARTER_TURN[2], -0.8, 0.8)
    quadrant = k.astype(np.int64) + quarter_turns
    odd = quadrant & 1
    value = _horner(_SIN_COS.take(odd, axis=1), r * r) * np.where(odd, 1.0, r) * (1 - (quadrant & 2))
    turns = np.abs(k)
    return value, 8 * U * np.abs(value) + turns * np.where(turns < 2**20, 2.0**-110, 16 * U)
