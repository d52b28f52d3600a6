"""Formulas in plain floating point, for guessing and drawing. No proof rests on these values."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from constructive.formula.tree import ARITHMETIC, FUNCTIONS, Formula, fold

Array = NDArray[np.float64]


def _erf(u: Array) -> Array:
    from scipy.special import erf

    return erf(u)


# Rounding can push an argument just outside its function's domain, so these clamp it.
_RULES: dict[str, Callable[..., Any]] = {name: getattr(np, name, _erf) for name in FUNCTIONS} | ARITHMETIC
_RULES |= {
    "pi": lambda: np.float64(np.pi),
    "min": np.minimum,
    "max": np.maximum,
    "sign": np.sign,
    "sqrt": lambda u: np.sqrt(np.maximum(u, 0)),
    "pow": lambda u, v: np.maximum(u, 0) ** v,
    "asin": lambda u: np.arcsin(np.clip(u, -1, 1)),
    "acos": lambda u: np.arccos(np.clip(u, -1, 1)),
    "xlogx": lambda u: u * np.log(np.where(u == 0, 1, np.abs(u))),
}


def nearest_float(value: Fraction) -> float:
    """The float nearest to the value; infinite beyond the range of floats."""
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def sample(formula: Formula, values: Mapping[str, ArrayLike]) -> Array:
    """The formula's approximate values, in the common shape of the variables' arrays."""
    arrays = {name: np.asarray(value, float) for name, value in values.items()}

    def rule(node: Formula, *args: Array) -> Any:
        if node.op == "number":
            return np.float64(nearest_float(node.value))
        if node.op == "variable":
            return arrays[node.value]
        if node.op == "power":
            return (args[0] if node.value.denominator == 1 else np.maximum(args[0], 0)) ** float(node.value)
        return _limit(node.value, args[0]) if node.op == "limit" else _RULES[node.op](*args)

    with np.errstate(all="ignore"):
        return fold([formula], rule)[0] + np.zeros(np.broadcast_shapes(*(a.shape for a in arrays.values())))


def _limit(quotient: Any, x: Array) -> Array:
    """Near a point of 0/0 the plain quotient cancels, so average the derivatives there (proofs/limits.md)."""
    name = quotient.variable
    divisor = sample(quotient.denominator, {name: x})
    result = sample(quotient.numerator, {name: x}) / divisor
    for zero in quotient.zeros:
        at = float(zero.at)
        estimates = []
        for count in (6 + zero.order // 2, 9 + zero.order // 2):  # the weight below uses up order/2 nodes
            nodes, weights = np.polynomial.legendre.leggauss(count)
            between = {name: at + np.multiply.outer(x - at, (nodes + 1) / 2)}
            weights = weights * (1 - nodes) ** (zero.order - 1)
            top, bottom = (sample(part, between) @ weights for part in (zero.numerator, zero.denominator))
            estimates.append(top / bottom)
        converged = np.abs(estimates[0] - estimates[1]) <= 1e-12 * np.abs(estimates[1])
        # The averages miss a kink, so they only replace a quotient from which they differ by its rounding.
        noise = 1e-12 * (1 + np.abs(top) + np.abs(bottom))
        agrees = ~(np.abs((estimates[1] - result) * divisor) > noise)
        result = np.where((converged & agrees) | (x == at), estimates[1], result)
    return result
