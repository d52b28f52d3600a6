"""Activations in float64, as accurate as a certificate assumes, with no maths library (proofs/rounding.md)."""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from constructive.claims import elementary
from constructive.claims.network import Array
from constructive.claims.relative_allowance import TAILS
from constructive.claims.table import table_in
from constructive.errors import NotReached
from constructive.formula.activation import activation_formula
from constructive.formula.sample import nearest_float
from constructive.formula.table import WITH_KERNEL
from constructive.inference.plainly import Plainly, plainly
from constructive.prover import enclose
from constructive.prover.enclose import kernels

_PRECISIONS = (128, 512, 2048, 16384)  # bits
_PLACES = 64  # binary places: the allowance grants an absolute error of at least 2⁻⁴⁷

_CUT, _STEPS = float(TAILS["float64"].cut), 512  # the exponential is tabulated up to the cut, so often in each unit
_SHIFT = 1.5 * 2.0**52 / _STEPS  # a sum with this is a multiple of the step
_FIRST = int(np.array(_SHIFT - _CUT).view(np.int64))
_FEW = 24  # tuned: up to so many values, Python's floats are quicker than an array


@functools.cache
def _decays() -> Array:
    return kernels.exp(-np.arange(-_CUT * _STEPS, _CUT * _STEPS + 1) / _STEPS)


def decay(t: Array) -> Array:
    """exp(−t) to within 4.7u of its value, where t is first cut at ±279."""
    r = np.minimum(t, _CUT)
    np.maximum(r, -_CUT, out=r)
    shifted = r + _SHIFT
    near = _decays().take(shifted.view(np.int64) - _FIRST, mode="clip")
    shifted -= _SHIFT
    r -= shifted
    total = r * (1 / 24)
    for coefficient in (-1 / 6, 0.5, -1.0):
        total += coefficient
        total *= r
    total += 1.0
    total *= near
    return total


def _logistic(t: Array) -> Array:
    if t.size <= _FEW and t.ndim == 1:
        return np.array(_logistic_of_floats(t.tolist()))
    total = decay(t)
    total += 1.0
    return np.reciprocal(total, out=total)


def _logistic_of_floats(arguments: list[float]) -> list[float]:
    """The same steps, one number at a time."""
    values, decays, cut, shift, steps = [], _decays().data, _CUT, _SHIFT, float(_STEPS)
    for argument in arguments:
        if -cut < argument < cut:
            near = argument + shift - shift
            r = argument - near
        else:
            near, r = math.copysign(cut, argument), math.nan if math.isnan(argument) else 0.0
        series = (((r * (1 / 24) - 1 / 6) * r + 0.5) * r - 1.0) * r + 1.0
        values.append(1.0 / (series * decays[int((near + cut) * steps)] + 1.0))
    return values


_DIRECT: dict[str, Callable[[Array], Array]] = {
    "logistic": _logistic,
    "tanh": lambda t: 2 * _logistic(2 * t) - 1,
    "relu": lambda t: np.maximum(t, 0.0),
    elementary.RECIPROCAL: lambda t: 1 / np.maximum(t, elementary.FLOOR),
    elementary.LOGARITHM: lambda t: kernels.log(np.maximum(t, elementary.FLOOR)),
    elementary.ROOT: lambda t: np.sqrt(np.maximum(t, 0.0)),
    elementary.EXPONENTIAL: kernels.exp,
}


def function_for(activation: str) -> Callable[[Array], Array]:
    """The quickest way to compute σ of an array. It is to be called within `ieee()`."""
    if function := _DIRECT.get(activation) or table_in(activation, "float64"):
        return function
    if activation not in WITH_KERNEL and (plain := plainly(activation)):
        return functools.partial(_mostly_plainly, activation, plain)
    return functools.partial(accurately, activation)


def _mostly_plainly(activation: str, plain: Plainly, arguments: Array) -> Array:
    values: Array = plain.program(arguments)
    if not (is_proved := (plain.low <= arguments) & (arguments <= plain.high)).all():
        values[~is_proved] = accurately(activation, arguments[~is_proved])
    return values


def accurately(activation: str, arguments: Array) -> Array:
    """σ at each argument, to within the error that a certificate allows."""
    values = enclose.activation_values(activation, arguments)
    if (missing := np.isnan(values)).any():
        values[missing] = [precisely(activation, argument) for argument in arguments[missing].tolist()]
    return values


def precisely(activation: str, argument: float) -> float:
    """σ at the argument, for a formula that cancels or overflows in float64."""
    from constructive.checker.kernel import functions, intervals

    for precision in _PRECISIONS if math.isfinite(argument) else ():
        with contextlib.suppress(intervals.Unbounded):
            t = intervals.Interval.of(argument, precision)
            low, high = functions.evaluate(activation_formula(activation), {"t": t}, precision).integers(-_PLACES)
            if high - low <= 2:
                return nearest_float(Fraction(low + high, 2 << _PLACES))
    raise NotReached(f"the activation {activation} cannot be evaluated accurately at t = {argument!r}")
