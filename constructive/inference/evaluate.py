"""Evaluate a network on its domain, within the allowance for rounding (proofs/evaluation.md)."""

from __future__ import annotations

import contextlib
import math
from fractions import Fraction

import numpy as np

from constructive.claims.approximant import Approximant
from constructive.claims.arithmetic import Arithmetic
from constructive.claims.domain import Domain
from constructive.claims.network import Array, Network, RBFNetwork
from constructive.errors import NotReached
from constructive.formula.activation import activation_formula
from constructive.formula.sample import nearest_float, sample_vector
from constructive.inference.membership import admitted
from constructive.prover import enclose

_PRECISIONS = (128, 512, 2048, 16384)  # bits
_PLACES = 64  # binary places: the allowance grants an absolute error of at least 2⁻⁴⁷


def evaluate(network: Approximant, domain: Domain, points: Array, arithmetic: Arithmetic = "float64") -> Array:
    """The outputs, of shape (points, outputs). Raise InputError for a point that `admitted` refuses."""
    points = admitted(points, domain, arithmetic)
    if isinstance(network, Network):
        return network.combine(points, lambda block: accurately(network.activation, network.arguments(block)))
    if isinstance(network, RBFNetwork):
        return network.combine(points, lambda block: enclose.gaussian_values(network.exponents(block)))
    (output,) = network.graph(domain.names)[0].args
    return sample_vector(output, domain.names, points, accurately)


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
