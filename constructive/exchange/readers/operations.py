"""Arithmetic on tensors, as vector nodes whose error bounds cover the ways in which a runtime may compute it.

proofs/evaluation.md gives those bounds. The operations keep their order, and no weight is touched.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from constructive.exchange.readers import activations
from constructive.exchange.readers.tensors import (
    Data,
    Tensor,
    as_data,
    broadcast,
    concatenate,
    feature_axis,
    in_order,
    reshape,
    stacked,
    swap_axes,
    transpose,
    unsqueeze,
)
from constructive.formula import Formula, number, vectors
from constructive.formula.tree import apply


def activate(x: Tensor, activation: str) -> Data:
    x = _data(x)
    if activation == "t" or not x.places.size:
        return x
    return x.holding(vectors.activated(x.flat(), activation))


def _data(x: Tensor) -> Data:
    if not isinstance(x, Data):
        raise ValueError("it is read only on values that the model computes from its input")
    return x


def constant(x: Any) -> NDArray[Any]:
    if isinstance(x, Data):
        raise ValueError("its parameters must be stored constants")
    return np.asarray(x)


def _paired(a: Any, b: Any) -> tuple[Tensor, Tensor]:
    """Both operands in one shape. An operand may be a plain number."""
    left, right = broadcast(*(x if isinstance(x, Data) else np.asarray(x) for x in (a, b)))
    return left, right


def _entrywise(op: str, a: Tensor, b: Tensor) -> Data:
    data = a if isinstance(a, Data) else _data(b)
    if not data.places.size:
        return data
    return data.holding(vectors.entrywise(op, *(as_data(x, data.reading).flat() for x in (a, b))))


def add(a: Any, b: Any) -> Data:
    a, b = _paired(a, b)
    if not isinstance(a, Data):
        a, b = b, a
    return _entrywise("add", a, b) if isinstance(b, Data) else _shifted(_data(a), b)


def subtract(a: Any, b: Any) -> Data:
    return _entrywise("sub", *_paired(a, b)) if isinstance(b, Data) else add(a, -np.asarray(b, np.float64))


def _shifted(x: Data, shift: NDArray[Any]) -> Data:
    if not shift.any():
        return x
    vector = x.flat()
    if vector.op == "affine" and not vector.value.biases.any():
        # The bound of an affine map covers its sum in any order, and so with the bias added last.
        x.reading.spend(vector.value.weights.size)
        return x.holding(vectors.affine(vector.args[0], vector.value.weights, shift.ravel()))
    return _entrywise("add", x.holding(vector), shift)


def multiply(a: Any, b: Any) -> Data:
    a, b = _paired(a, b)
    if not isinstance(a, Data):
        a, b = b, a
    return _data(a) if not isinstance(b, Data) and (b == 1).all() else _entrywise("mul", a, b)


def divide(a: Any, b: Any) -> Data:
    if isinstance(b, Data):
        return multiply(a, activate(b, "1/t"))
    a, b = _paired(a, b)
    x, divisors = _data(a), constant(b)
    if not divisors.all():
        raise ValueError("it divides by zero")
    if (divisors == 1).all():
        return x
    return _entrywise("mul", x, x.holding(vectors.stack(1 / c for c in x.reading.constants(divisors))))


def power(base: Any, exponent: Any) -> Data:
    if isinstance(exponent, Data):
        formula = f"{activations.exactly(_single(base, 'base'))}^t"
        return activate(_paired(base, exponent)[1], formula)
    base, _ = _paired(base, exponent)
    exponent = _single(exponent, "exponent")
    if exponent == 2:
        # A runtime may call `pow`, which errs by up to a last place. The product with 1 counts as a second rounding.
        return _entrywise("mul", *_paired(multiply(base, base), 1.0))
    return activate(base, "t" if exponent == 1 else f"t^{activations.exactly(exponent)}")


def _is_single(x: Any) -> bool:
    """Whether it is a constant whose entries are all the same."""
    return not isinstance(x, Data) and bool(np.size(x)) and bool((np.asarray(x) == np.ravel(x)[0]).all())


def _single(x: Any, what: str) -> float:
    if not _is_single(x):
        raise ValueError(f"its {what} must be one constant")
    return float(np.ravel(x)[0])


def maximum(a: Any, b: Any) -> Data:
    """The larger operand is no rounded value, so any expression that equals it covers it."""
    if not isinstance(a, Data):
        a, b = b, a
    if _is_single(b):
        return activate(_paired(a, b)[0], activations.clamp(_single(b, "end"), math.inf))
    return add(activate(subtract(a, b), "relu"), b)


def minimum(a: Any, b: Any) -> Data:
    if not isinstance(a, Data):
        a, b = b, a
    if _is_single(b):
        return activate(_paired(a, b)[0], activations.clamp(-math.inf, _single(b, "end")))
    return subtract(a, activate(subtract(a, b), "relu"))


def clip(x: Tensor, low: Any, high: Any) -> Data:
    """min(high, max(low, x)), where None is no limit."""
    low, high = -math.inf if low is None else low, math.inf if high is None else high
    if _is_single(low) and _is_single(high):
        x = _paired(_paired(x, low)[0], high)[0]
        return activate(x, activations.clamp(_single(low, "end"), _single(high, "end")))
    return minimum(maximum(x, low), high)


def leaky_relu(x: Tensor, slopes: Any) -> Data:
    if _is_single(slopes):
        return activate(_paired(x, slopes)[0], activations.leaky(_single(slopes, "slope")))
    return subtract(activate(x, "relu"), multiply(activate(multiply(x, -1), "relu"), slopes))


def mish(x: Tensor) -> Data:
    return multiply(x, activate(activate(x, activations.SOFTPLUS), "tanh"))


def softplus(x: Tensor, beta: float, threshold: float) -> Data:
    """PyTorch's: x if beta·x > threshold, and else log(1 + exp(beta·x))/beta."""
    reading = _data(x).reading
    reading.depends_on_type = True
    formula = activations.softplus_up_to(threshold, reading.arithmetic)
    return divide(activate(multiply(x, beta), formula), beta)


def linear(x: Tensor, weights: Any, biases: Any = 0.0) -> Data:
    """x @ weights.T + biases, as one affine map. The biases are one number, or one for each row."""
    x, weights = _data(x), constant(weights)
    feature_axis(x, -1)
    if weights.ndim != 2 or weights.shape[1] != x.shape[-1]:
        raise ValueError(f"it has weights of shape {weights.shape}, but gets {x.shape[-1]} values")
    result = replace(x, places=in_order((*x.places.shape[:-1], len(weights))))
    if not result.places.size:
        return result
    if len(set(x.places.ravel().tolist())) < x.places.size:
        x = x.holding(x.flat())
    # Each weight goes to the column of the entry that it multiplies. A weight of 0 adds nothing, and no error.
    x.reading.spend(result.places.size * x.length)
    matrix = np.zeros((result.places.size, x.length))
    matrix[result.places[..., :, None], x.places[..., None, :]] = weights
    return result.holding(vectors.affine(x.vector, matrix, np.broadcast_to(biases, result.places.shape).ravel()))


def matmul(a: Tensor, b: Tensor) -> Tensor:
    """As `numpy.matmul`."""
    if not (a.ndim and b.ndim):
        raise ValueError("it cannot multiply single numbers")
    if b.ndim == 1:
        column = matmul(a, unsqueeze(b, [1]))
        return reshape(column, column.shape[:-1])
    if a.ndim == 1:
        row = matmul(unsqueeze(a, [0]), b)
        return reshape(row, row.shape[:-2] + row.shape[-1:])
    if not isinstance(b, Data) and b.ndim == 2:
        return linear(a, b.T)
    if not isinstance(a, Data) and a.ndim == 2:
        return swap_axes(linear(swap_axes(b, -1, -2), a), -1, -2)
    if a.shape[-1] != b.shape[-2]:
        raise ValueError("the shapes of its inputs do not fit")
    return total(multiply(unsqueeze(a, [-1]), unsqueeze(b, [-3])), [-2], keep=False)


def gemm(a: Tensor, b: Tensor, c: Tensor | None, alpha: float = 1, beta: float = 1) -> Tensor:
    """alpha·a@b + beta·c. A runtime may add the last term at any stage of the sum, so all is one affine map."""
    if c is None or beta == 0:
        return multiply(matmul(a, b), alpha) if alpha != 1 else matmul(a, b)
    if not isinstance(a, Data):
        return transpose(gemm(transpose(_data(b)), a.T, transpose(unsqueeze(c, range(2 - c.ndim))), alpha, beta))
    weights = constant(b).T
    if alpha == beta == 1 and not isinstance(c, Data):
        is_row = c.shape in ((), weights.shape[:1], (1, len(weights)))
        return linear(a, weights, c) if is_row else add(linear(a, weights), c)
    product, term = _paired(linear(a, weights), c)
    term = term if isinstance(term, Data) else _data(product).holding(as_data(term, a.reading).vector)
    a.reading.spend(len(weights) ** 2)
    terms = concatenate([multiply(a, alpha), multiply(term, beta)], -1)
    return linear(terms, np.hstack([weights, np.eye(len(weights))]))


def total(x: Tensor, axes: Sequence[int], keep: bool) -> Tensor:
    """The sum over these axes, in any order."""
    summed = sorted({feature_axis(x, axis) for axis in axes})
    others = [axis for axis in range(x.ndim) if axis not in summed]
    shape, count = [x.shape[axis] for axis in others], math.prod(x.shape[axis] for axis in summed)
    rows = reshape(transpose(x, others + summed), [*shape, count])
    sums = reshape(rows if count == 1 else linear(rows, np.ones((1, count))), shape)
    return unsqueeze(sums, summed) if keep else sums


def mean(x: Tensor, axes: Sequence[int], keep: bool) -> Data:
    count = math.prod(x.shape[axis] for axis in {feature_axis(x, axis) for axis in axes})
    return divide(total(x, axes, keep), count)


def sum_of(terms: Sequence[Tensor]) -> Tensor:
    """The sum of several tensors, in any order."""
    if len(terms) == 2:
        return add(*terms)
    fitted = broadcast(*terms)
    model = _data(next((x for x in fitted if isinstance(x, Data)), fitted[0]))
    data = [x if isinstance(x, Data) else model.holding(as_data(x, model.reading).vector) for x in fitted]
    return total(stacked(data, -1), [-1], keep=False)


def batch_norm(x: Tensor, scale: Any, bias: Any, centre: Any, variance: Any, epsilon: float) -> Data:
    """(x − centre)·s + bias along axis 1, where s = scale/sqrt(variance + epsilon).

    Runtimes compute it so, or as x·s + (bias − centre·s). In units of roundoff, s errs by 4, and either order by at
    most 6(|x·s| + |centre·s|) + |bias − centre·s| + |result|. The second order is written here, with s and centre·s
    as square roots. Those may err by 8 units, which covers both.
    """
    x = _data(x)
    feature_axis(x, 1)

    def entries(parameter: Any) -> list[Fraction]:
        _, spread = _paired(x, constant(parameter).reshape((-1,) + (1,) * (x.ndim - 2)))
        if spread.shape != x.places.shape:
            raise ValueError("its parameters do not fit its input")
        return [entry.value for entry in x.reading.constants(constant(spread))]

    squares = [v + Fraction(epsilon) for v in entries(variance)]
    if min(squares) <= 0:
        raise ValueError("its variance is not positive")
    scales = entries(scale)
    moved = [g * m for g, m in zip(scales, entries(centre), strict=True)]
    factors, offsets = (vectors.stack(map(_over_root, tops, squares)) for tops in (scales, moved))
    shift = vectors.entrywise("sub", vectors.stack(map(number, entries(bias))), offsets)
    return x.holding(vectors.entrywise("add", vectors.entrywise("mul", x.flat(), factors), shift))


def _over_root(top: Fraction, square: Fraction) -> Formula:
    """top/sqrt(square), as plus or minus the square root of a rational."""
    root = apply("sqrt", top**2 / square)
    return -root if top < 0 else root
