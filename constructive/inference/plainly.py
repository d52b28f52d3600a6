"""An activation's formula in plain float64, where that is proved to be accurate enough (proofs/rounding.md)."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from constructive.formula.activation import activation_formula
from constructive.formula.derivative import derivative
from constructive.formula.program import Program
from constructive.formula.table import FORMULA_ULPS, LEAST_FORMULA_SIZE, WITH_KERNEL
from constructive.formula.tree import ARITHMETIC, Formula, fold, variable, walk
from constructive.prover.enclose import Interval, evaluate, kernels
from constructive.prover.enclose.rounding import Array, U, above, ieee, integer_power
from constructive.prover.enclose.units import KERNELS

# The ends of the pieces on which the error is bounded. They affect only where the bound succeeds.
_RADII = 2.0 ** (np.arange(-32, 64 * 8 + 1) / 8)
_ENDS = np.concatenate([-_RADII[::-1], [0.0], _RADII])
_OPERANDS = "u", "v"


class _Operation(NamedTuple):
    """The function errs by at most (relative·|result| + absolute) times the unit roundoff, underflow aside."""

    function: Callable[..., Any]
    relative: float
    absolute: float = 0.0


_OPERATIONS = {op: _Operation(function, 1) for op, function in ARITHMETIC.items()} | {
    "neg": _Operation(np.negative, 0),
    "abs": _Operation(np.abs, 0),
    "min": _Operation(np.minimum, 0),
    "max": _Operation(np.maximum, 0),
    "sqrt": _Operation(np.sqrt, 1),
    "exp": _Operation(kernels.exp, 2.5),
    **{op: _Operation(KERNELS[op], 0, WITH_KERNEL[op].ulps * WITH_KERNEL[op].size) for op in ("tanh", "atan", "erf")},
}


def _operation(node: Formula) -> _Operation | None:
    if node.op == "power" and node.value.denominator == 1 and 2 <= node.value <= 16:
        exponent = node.value.numerator
        return _Operation(functools.partial(integer_power, exponent=exponent), exponent)
    return _OPERATIONS.get(node.op)


class _Running(NamedTuple):
    """On each piece, the exact and the computed value of a node lie in `values`, and differ by at most `error`."""

    values: Interval
    error: Array | float


def _of_a_constant(node: Formula) -> _Running:
    centre, radius = evaluate(node, {}).ball()
    return _Running(Interval.around(centre, radius), radius)


def _constant(node: Formula) -> Array:
    return evaluate(node, {}).ball()[0]


def _bounded(sigma: Formula, operations: Mapping[Formula, _Operation], pieces: Interval) -> _Running:
    """A running error bound at the floats of each piece. It is NaN or infinite where none is found."""

    def rule(node: Formula, *args: _Running) -> _Running:
        if node.op == "variable":
            return _Running(pieces, 0.0)
        operation, names = operations[node], _OPERANDS[: len(args)]
        alone = Formula(node.op, tuple(map(variable, names)), node.value)
        box = {name: arg.values for name, arg in zip(names, args, strict=True)}
        image = evaluate(alone, box)
        rounding = above(U * (operation.relative * image.mag + operation.absolute))
        slopes = [evaluate(derivative(alone, name), box).mag for name in names]
        carried = sum(slope * arg.error for slope, arg in zip(slopes, args, strict=True))
        return _Running(image + Interval(-rounding, rounding), above(carried + rounding))

    with ieee():
        return fold([sigma], rule, _of_a_constant)[0]


class Plainly(NamedTuple):
    """From `low` to `high`, `program` computes σ to within the error that a certificate allows."""

    program: Program
    low: float
    high: float


@functools.lru_cache(maxsize=64)
def plainly(activation: str) -> Plainly | None:
    """The plain evaluation of the activation, unless it is not proved to be accurate even near 0."""
    sigma = activation_formula(activation)
    steps = [node for node in walk([sigma], into_constants=False) if node.variables and node.args]
    operations = {node: operation for node in steps if (operation := _operation(node))}
    if not steps or len(operations) < len(steps):
        return None
    pieces = Interval(_ENDS[:-1], _ENDS[1:])
    values, error = _bounded(sigma, operations, pieces)
    allowed = FORMULA_ULPS * U * np.maximum(values.mig, LEAST_FORMULA_SIZE)
    failed = ~(np.isfinite(error) & (error <= allowed))
    low = pieces.hi[failed & (pieces.hi <= 0)].max(initial=_ENDS[0])
    high = pieces.lo[failed & (pieces.lo >= 0)].min(initial=_ENDS[-1])
    if low == high:
        return None
    program = Program(sigma, [variable("t")], _constant, lambda node: operations[node].function)
    return Plainly(program, float(low), float(high))
