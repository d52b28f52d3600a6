"""Plain interval evaluation of a formula."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from constructive.claims.defined import Box
from constructive.formula import Formula
from constructive.formula.activation import Activation, activation_formula
from constructive.formula.closed import CLOSED_OPS
from constructive.formula.quotient import Quotient
from constructive.formula.rescaling import rescalings
from constructive.formula.sample import side_by_side
from constructive.formula.tree import ARITHMETIC, fold
from constructive.formula.vectors import VECTOR_OPS, Affine, is_vector
from constructive.prover.enclose import functions
from constructive.prover.enclose.interval import Interval
from constructive.prover.enclose.rounding import Array, above, gamma, ieee, up


def _sign(x: Interval) -> Interval:
    return Interval(np.where(x.lo > 0, 1.0, -1.0), np.where(x.hi < 0, -1.0, 1.0)).only_if(x.lo <= x.hi)


def _step(x: Interval) -> Interval:
    return Interval(np.where(x.lo >= 0, 1.0, -1.0), np.where(x.hi >= 0, 1.0, -1.0)).only_if(x.lo <= x.hi)


_RULES: dict[str, Callable[..., Interval]] = ARITHMETIC | {n: f.range for n, f in functions.TABLE.items()}
_RULES |= {
    "pi": lambda: Interval(np.float64(math.pi), up(math.pi)),
    "abs": abs,
    "min": Interval.min,
    "max": Interval.max,
    "sign": _sign,
    "step": _step,
    "tan": functions.tan,
    "pow": functions.general_power,
}


def operate(node: Formula, *args: Interval) -> Interval:
    """Enclose one operation, other than a variable, given enclosures of its arguments."""
    if node.op == "number":
        return Interval.of(node.value)
    if node.op in VECTOR_OPS:
        return _vector(node, *args)
    if node.op in CLOSED_OPS or node.op == "special":
        from constructive.prover.enclose.closed import range_of  # It encloses the formulas inside by this module.

        return range_of(node, *args)
    if node.op == "power" and node.value:
        return functions.power(node.value).range(args[0])
    if node.op == "power":
        return Interval(1.0, 1.0).only_if(args[0].lo <= args[0].hi)
    return _limit(node.value, args[0]) if node.op == "limit" else _RULES[node.op](*args)


def _limit(quotient: Quotient, x: Interval) -> Interval:
    """Both parts are (x − p)ᵏ times the same average of their k-th derivatives between p and x."""
    name = quotient.variable
    result = ranges(quotient.numerator / quotient.denominator, {name: x})
    for zero in quotient.zeros:
        result &= ranges(zero.numerator / zero.denominator, {name: x | Interval.of(zero.at)})
    return result


def function_of(activation: Activation) -> functions.Function | None:
    """The entry of the table that is this activation, if there is one."""
    sigma = activation_formula(activation)
    is_one_function = len(sigma.args) == 1 and sigma.args[0].op == "variable"
    return functions.TABLE.get(sigma.op if is_one_function else str(activation))


def activation_image(activation: Activation, arguments: Interval) -> Interval:
    if function := function_of(activation):
        return function.range(arguments)
    image = ranges(activation_formula(activation), {"t": arguments})
    return image.only_if(arguments.lo <= arguments.hi)  # This also gives a constant the shape of the arguments.


def affine_ball(layer: Affine, centre: Array, radius: Array) -> tuple[Array, Array]:
    """A ball that holds the image of a ball."""
    sizes = np.abs(layer.weights).T
    rounding = gamma(len(sizes) + 1) * (np.abs(centre) @ sizes + np.abs(layer.biases))
    return centre @ layer.weights.T + layer.biases, above(radius @ sizes + rounding)


def rounding_error(node: Formula, mag: Array) -> Array:
    """How far a `computed` node may move each entry, given a bound on the size of its last argument."""
    vector, rounding = node.args[0], node.value
    size = mag
    if vector.op == "affine":
        size = mag @ np.abs(vector.value.weights).T + np.abs(vector.value.biases)
    error = above(rounding.relative * np.maximum(size, rounding.least_size) + rounding.absolute)
    return np.where(above(size) < rounding.safe, error, np.inf)


def _vector(node: Formula, *args: Interval) -> Interval:
    """The entries of a vector run along the last axis."""
    if node.op == "stack":
        return _stacked(node.args, args)
    if node.op == "entrywise":
        return ARITHMETIC[node.value](*args)
    v = args[0]
    if node.op == "component":
        return Interval(v.lo[..., node.value], v.hi[..., node.value])
    if node.op == "affine":
        return Interval.around(*affine_ball(node.value, *v.ball()))
    if node.op == "activation":
        return activation_image(node.value, v)
    if node.op == "computed":
        error = rounding_error(node, args[-1].mag)
        return v + Interval(-error, error)
    entries = {name: Interval(v.lo[..., j], v.hi[..., j]) for j, name in enumerate(node.value.names)}
    units = node.value.formulas
    if not units:
        return Interval(v.lo[..., :0], v.hi[..., :0])
    return _stacked(units, [ranges(unit, entries) for unit in units])


def _stacked(nodes: Sequence[Formula], values: Sequence[Interval]) -> Interval:
    def joined(ends: list[Array]) -> Array:
        return side_by_side(
            [end if is_vector(node) else np.asarray(end)[..., None] for node, end in zip(nodes, ends, strict=True)]
        )

    return Interval(joined([value.lo for value in values]), joined([value.hi for value in values]))


def ranges(formula: Formula, values: Mapping[str, Interval]) -> Interval:
    """`evaluate`, for a caller that is within `ieee()`."""
    result = _as_written(formula, values)
    for form in rescalings(formula):
        result &= _as_written(form, values)
    return result


def _as_written(formula: Formula, values: Mapping[str, Interval]) -> Interval:
    return fold([formula], lambda node, *args: values[node.value] if node.op == "variable" else operate(node, *args))[0]


def evaluate(formula: Formula, values: Mapping[str, Interval]) -> Interval:
    """Enclose the formula wherever it is defined for these ranges of its variables.

    The result is NaN if a division by zero, the logarithm of a number <= 0 or a pole cannot be excluded.
    """
    with ieee():
        return ranges(formula, values)


@functools.lru_cache(maxsize=4096)
def constant(formula: Formula) -> Interval:
    """Enclose a formula without variables."""
    with ieee():
        return operate(formula) if formula.op == "number" else ranges(formula, {})


def enclose_boxes(formula: Formula, boxes: Sequence[Box]) -> list[tuple[float, float]]:
    """The float64 `defined.Enclose`."""
    values = {}
    for name in formula.variables:
        ends = [constant(box[name][0]) | constant(box[name][1]) for box in boxes]
        values[name] = Interval(np.array([end.lo for end in ends]), np.array([end.hi for end in ends]))
    result = evaluate(formula, values)
    if is_vector(formula):
        result = Interval(result.lo.min(axis=-1), result.hi.max(axis=-1))
    result = result.only_if(np.broadcast_to(result.lo <= result.hi, len(boxes)))
    return list(zip(result.lo.tolist(), result.hi.tolist(), strict=True))
