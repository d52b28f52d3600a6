"""Evaluate a network on its domain, within the allowance for rounding (proofs/evaluation.md)."""

from __future__ import annotations

import contextlib
import functools
import math
from fractions import Fraction

import numpy as np

from constructive.api.membership import admitted
from constructive.claims.claim import Arithmetic
from constructive.claims.domain import Domain
from constructive.claims.network import AnyNetwork, Array, Network
from constructive.errors import NotReached
from constructive.formula.activation import activation_formula
from constructive.formula.sample import nearest_float
from constructive.prover import enclose

_PRECISIONS = (128, 512, 2048, 16384)  # bits
_PLACES = 64  # binary places: the allowance grants an absolute error of at least 2⁻⁴⁷


def evaluate(network: AnyNetwork, domain: Domain, points: Array, arithmetic: Arithmetic = "float64") -> Array:
    """The outputs, of shape (points, outputs). Raise InputError for a point that `admitted` refuses."""
    return network.combine(admitted(points, domain, arithmetic), functools.partial(_units, network))


def _units(network: AnyNetwork, points: Array) -> Array:
    units = enclose.hidden(network, points)
    if isinstance(network, Network) and (missing := np.isnan(units)).any():
        arguments = network.arguments(points)[missing].tolist()
        units[missing] = [_precisely(network.activation, argument) for argument in arguments]
    return units


def _precisely(activation: str, argument: float) -> float:
    """σ at the argument, for a formula that cancels or overflows in float64."""
    from constructive.checker import intervals

    for precision in _PRECISIONS if math.isfinite(argument) else ():
        with contextlib.suppress(intervals.Unbounded):
            t = intervals.Interval.of(argument, precision)
            low, high = intervals.evaluate(activation_formula(activation), {"t": t}, precision).integers(-_PLACES)
            if high - low <= 2:
                return nearest_float(Fraction(low + high, 2 << _PLACES))
    raise NotReached(f"the activation {activation} cannot be evaluated accurately at t = {argument!r}")
