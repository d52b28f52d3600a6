"""Activations in float64, as accurately as a certificate's allowance assumes (proofs/evaluation.md)."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from constructive.formula.activation import activation_formula
from constructive.formula.table import FORMULA_ULPS, LEAST_FORMULA_SIZE, WITH_KERNEL
from constructive.prover.enclose import kernels
from constructive.prover.enclose.interval import Interval
from constructive.prover.enclose.ranges import ranges
from constructive.prover.enclose.rounding import Array, U, ieee

KERNELS: dict[str, Callable[[Array], Array]] = {
    "logistic": kernels.logistic,
    "tanh": lambda z: 2 * kernels.logistic(2 * z) - 1,
    "atan": kernels.atan,
    "erf": kernels.erf,
    "relu": lambda z: np.maximum(z, 0.0),
    "ramp": lambda z: kernels.clip(z, 0.0, 1.0),
}


def activation_values(activation: str, z: Array) -> Array:
    """σ at each argument, resting on no maths library. It is NaN where a formula is not enclosed narrowly enough."""
    with ieee():
        if activation in WITH_KERNEL:
            return KERNELS[activation](z)
        image = ranges(activation_formula(activation), {"t": Interval(z, z)})
        value, error = image.ball()
        size = np.maximum(image.mig, LEAST_FORMULA_SIZE)
        return np.where(error <= FORMULA_ULPS * U * size, value, np.nan) + np.zeros_like(z)
