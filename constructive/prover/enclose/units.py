"""A network's units in float64, as accurately as a certificate's allowance assumes (proofs/evaluation.md)."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from constructive.claims import slopes
from constructive.claims.network import AnyNetwork, RBFNetwork
from constructive.formula.activation import activation_formula
from constructive.prover.enclose import kernels
from constructive.prover.enclose.interval import Interval
from constructive.prover.enclose.ranges import ranges
from constructive.prover.enclose.rounding import Array, U, ieee

_NAMED: dict[str, Callable[[Array], Array]] = {
    "logistic": kernels.logistic,
    "tanh": lambda z: 2 * kernels.logistic(2 * z) - 1,
    "atan": kernels.atan,
    "erf": kernels.erf,
    "ramp": lambda z: kernels.clip(z, 0.0, 1.0),
}


def hidden(network: AnyNetwork, points: Array) -> Array:
    """The value of each unit (rows) at each point (columns), resting on no maths library.

    It is NaN where an activation given as a formula could not be enclosed narrowly enough.
    """
    with ieee():
        if isinstance(network, RBFNetwork):
            return kernels.exp(network.exponents(points))
        z = network.arguments(points)
        if network.activation in _NAMED:
            return _NAMED[network.activation](z)
        image = ranges(activation_formula(network.activation), {"t": Interval(z, z)})
        value, error = image.ball()
        size = np.maximum(image.least_size, 2)  # at most the S of the allowance
        return np.where(error <= slopes.FORMULA_ULPS * U * size, value, np.nan) + np.zeros_like(z)
