"""Formulas in plain floating point, for guessing and drawing. No proof rests on these values.

A certificate computes the constant parts of its network here too, with accurate activations.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from constructive.formula.activation import activation_formula
from constructive.formula.closed import CLOSED_OPS
from constructive.formula.program import Program
from constructive.formula.solving import gauss_rule, sampled
from constructive.formula.table import PRIMITIVES
from constructive.formula.tree import ARITHMETIC, Formula, variable, walk
from constructive.formula.vectors import VECTOR_OPS, is_vector, length

Array = NDArray[np.float64]
Activate = Callable[[str, Array], Array]  # computes an activation, given by name or as a formula

_BLOCK = 1 << 16  # values of the widest layer that are computed at a time

_RULES: dict[str, Callable[..., Any]] = {name: row.sample for name, row in PRIMITIVES.items()}
_RULES |= ARITHMETIC | {
    "pi": lambda: np.float64(np.pi),
    "step": lambda u: np.sign(u) + (u == 0),
    "min": np.minimum,
    "max": np.maximum,
    "pow": lambda u, v: np.maximum(u, 0) ** v,  # rounding can push the base just below 0
}


def nearest_float(value: Fraction) -> float:
    """The float nearest to the value; infinite beyond the range of floats."""
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def _plainly(activation: str, arguments: Array) -> Array:
    return sample(activation_formula(activation), {"t": arguments})


def sample_vector(vector: Formula, names: Sequence[str], points: Array) -> Array:
    """A row of the vector's entries for each row of `points`, in blocks so small that each layer stays in cache."""
    step = max(1, _BLOCK // max(map(length, walk([vector]))))
    blocks = [points[start : start + step] for start in range(0, len(points), step)] or [points]
    return np.vstack([sample(vector, dict(zip(names, block.T, strict=True))) for block in blocks])


@np.errstate(all="ignore")
def sample(formula: Formula, values: Mapping[str, ArrayLike], activate: Activate = _plainly) -> Array:
    """The formula's approximate values, in the common shape of the variables' arrays."""
    arrays = {name: np.asarray(value, float) for name, value in values.items()}
    shapes = {array.shape for array in arrays.values()}
    shape = shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)
    result = _program(formula, activate)(*[arrays[name] for name in sorted(formula.variables)])
    return result + np.zeros((*shape, 1) if is_vector(formula) else shape)


@functools.lru_cache(maxsize=128)
def _program(formula: Formula, activate: Activate) -> Program:
    """A search samples one formula hundreds of times, so the graph is walked, and its constants computed, only once."""
    function = functools.partial(_function, activate)
    constants: dict[Formula, Any] = {}
    for node in walk([formula]):
        if not node.variables:
            constants[node] = function(node)(*[constants[arg] for arg in node.args])
    return Program(formula, [variable(name) for name in sorted(formula.variables)], constants.__getitem__, function)


def _function(activate: Activate, node: Formula) -> Callable[..., Any]:
    """What computes the node from the values of its arguments."""
    if node.op == "number":
        return lambda: np.float64(nearest_float(node.value))
    if node.op == "power":
        exponent = float(node.value)
        return (lambda u: u**exponent) if node.value.denominator == 1 else lambda u: np.maximum(u, 0) ** exponent
    if node.op == "activation":
        return functools.partial(activate, node.value)
    if node.op in VECTOR_OPS:
        return functools.partial(_vector, node)
    if node.op in CLOSED_OPS:
        return functools.partial(sampled, node, sample)
    if node.op == "special":
        return lambda u: node.value.sample(u)
    return functools.partial(_limit, node.value) if node.op == "limit" else _RULES[node.op]


def side_by_side(vectors: Sequence[Array]) -> Array:
    """Arrays joined along their last axis, and broadcast along the others."""
    shape = np.broadcast_shapes(*(v.shape[:-1] for v in vectors))
    return np.concatenate([np.broadcast_to(v, (*shape, v.shape[-1])) for v in vectors], axis=-1)


def _vector(node: Formula, *args: Array) -> Array:
    """The entries of a vector run along the last axis."""
    if node.op == "stack":
        return side_by_side([v if is_vector(arg) else v[..., None] for arg, v in zip(node.args, args, strict=True)])
    if node.op == "entrywise":
        return ARITHMETIC[node.value](*args)
    v = args[0]
    if node.op == "computed":
        return v
    if node.op == "component":
        return v[..., node.value]
    if node.op == "affine":
        return v @ node.value.weights.T + node.value.biases
    return np.exp(-0.5 * np.square((v[..., None, :] - node.value.centres) / node.value.widths).sum(axis=-1))


def _limit(quotient: Any, x: Array) -> Array:
    """Near a point of 0/0 the plain quotient cancels, so average the derivatives there (proofs/limits.md)."""
    name = quotient.variable
    divisor = sample(quotient.denominator, {name: x})
    result = sample(quotient.numerator, {name: x}) / divisor
    for zero in quotient.zeros:
        at = float(zero.at)
        estimates = []
        for count in (6 + zero.order // 2, 9 + zero.order // 2):  # the weight below uses up order/2 nodes
            nodes, weights = gauss_rule(count)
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
