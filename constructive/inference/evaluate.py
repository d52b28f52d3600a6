"""Evaluate a network on its domain, within the allowance for rounding (proofs/evaluation.md)."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from constructive.claims.approximant import Approximant
from constructive.claims.arithmetic import Arithmetic
from constructive.claims.domain import Domain
from constructive.claims.network import Array
from constructive.formula import Formula, sample, vectors
from constructive.formula.program import Program
from constructive.formula.tree import ARITHMETIC, walk
from constructive.formula.vectors import Gaussians, length
from constructive.inference.activations import decay, function_for
from constructive.inference.membership import admitted
from constructive.prover.enclose.rounding import ieee

# Tuned: so many values of the widest vector are computed at a time, so that they stay in cache; and so many points.
_BLOCK, _MOST_POINTS = 12_000, 8192
_HALF_ULP, _LEAST_NORMAL = 2.0**-53, 2.0**-1022


def evaluate(network: Approximant, domain: Domain, points: Array, arithmetic: Arithmetic = "float64") -> Array:
    """The outputs, of shape (points, outputs). Raise InputError for a point that `admitted` refuses."""
    return Evaluator(network, domain, arithmetic).at_rows(points)


class Evaluator:
    """A network's graph as two lists of steps, which are made once: for blocks of points, and for a single point."""

    def __init__(self, network: Approximant, domain: Domain, arithmetic: Arithmetic) -> None:
        self._network, self._domain, self._arithmetic = network, domain, arithmetic
        (self._output,) = network.graph(domain.names)[0].args
        self._ranges = list(zip(domain.low.tolist(), domain.high.tolist(), strict=True))
        self._shape = network.output_shape
        # Then nothing need be done about NumPy's warnings, which takes as long as a small network.
        self._cannot_overflow = arithmetic != "exact" and getattr(network, "activation", "") in ("logistic", "tanh")

    @functools.cached_property
    def _for_blocks(self) -> _Program:
        return _Program(self._output, self._domain.names, is_one_point=False)

    @functools.cached_property
    def _for_one(self) -> _Program:
        return _Program(self._output, self._domain.names, is_one_point=True)

    def __call__(self, x: Any) -> Array:
        """The values at points in any form that a network takes, in the shape that it gives."""
        if type(x) is np.ndarray and x.dtype == float and x.shape == (len(self._ranges),):
            point, shape = x, (1, *self._shape) if len(x) == 1 else self._shape
        else:
            points, shape = self._network.points(x)
            if len(points) != 1:
                return self.at_rows(points).reshape(shape)[()]
            point = points[0]
        is_inside = not self._domain.constraints
        for value, (low, high) in zip(point.tolist(), self._ranges, strict=True):
            is_inside = is_inside and low <= value <= high
        if not is_inside:
            point = admitted(point[None], self._domain, self._arithmetic)[0]
        if self._cannot_overflow and _is_standard():
            return np.asarray(self._for_one(point)).reshape(shape)[()]
        with ieee():
            return np.array(self._for_one(point)).reshape(shape)[()]

    def at_rows(self, points: Array) -> Array:
        points, program = admitted(points, self._domain, self._arithmetic), self._for_blocks
        values, step = (
            np.empty((len(points), length(self._output))),
            min(_MOST_POINTS, max(32, _BLOCK // program.width)),
        )
        with ieee():
            for start in range(0, len(points), step):
                values[start : start + step] = np.transpose(program(points[start : start + step].T))
        return values


def _is_standard() -> bool:
    """The test of `ieee()` on Python's floats, which is quicker: for rounding to nearest, and for subnormal numbers."""
    is_nearest = 1.0 + 1.5 * _HALF_ULP > 1.0 and 1.0 + 0.5 * _HALF_ULP == 1.0
    return is_nearest and _LEAST_NORMAL / 2 * 2 == _LEAST_NORMAL


def _activated(activation: str, t: Array) -> Array:
    return function_for(activation)(t)


class _Program:
    """The entries of a vector run along the first axis, and the points of a block along the second.

    At one point there is no second axis, and a chain of single numbers stays in Python's floats.
    """

    def __init__(self, output: Formula, names: Sequence[str], is_one_point: bool) -> None:
        self._names, self._is_one_point = names, is_one_point
        self._inputs = vectors.inputs(names)
        self.width = max(1, *map(length, walk([output], into_constants=False)))
        self._run = Program(output, [self._inputs], self._constant, self._function, self._arguments)

    def __call__(self, x: Array) -> Any:
        return self._run(x.item() if self._is_one_point and len(x) == 1 else x)

    def _arguments(self, node: Formula) -> tuple[Formula, ...]:
        return (self._inputs,) if node.op == "variable" else node.args

    def _constant(self, node: Formula) -> Any:
        values = np.atleast_1d(sample(node, {}, _activated))
        return values.item() if len(values) == 1 else self._column(values)

    def _column(self, values: Array) -> Array:
        return values if self._is_one_point else values[:, None]

    def _function(self, node: Formula) -> Callable[..., Any]:
        if node.op == "variable" and len(self._names) == 1:
            return lambda x: x
        if node.op == "variable":
            place = self._names.index(node.value)
            return (lambda x: x.item(place)) if self._is_one_point else lambda x: x[place : place + 1].copy()
        if node.op == "entrywise":
            return ARITHMETIC[node.value]
        if node.op == "stack":
            return self._stacked if len(node.args) > 1 else lambda v: v
        function = self._of_an_array(node)
        if self._is_one_point and length(node.args[0]) == 1:
            return (
                (lambda v: function(np.array(v, ndmin=1)).item())
                if length(node) == 1
                else lambda v: function(np.array(v, ndmin=1))
            )
        return function

    def _of_an_array(self, node: Formula) -> Callable[[Array], Array]:
        if node.op == "activation":
            return function_for(node.value)
        if node.op == "gaussians":
            return functools.partial(self._gaussians, node.value)
        weights, biases = node.value.weights, self._column(node.value.biases)
        product = weights.__mul__ if weights.shape[1] == 1 and not self._is_one_point else weights.dot

        def affine(v: Array) -> Array:
            image: Array = product(v)
            image += biases
            return image

        return affine

    def _stacked(self, *parts: Any) -> Array:
        if self._is_one_point:
            return np.hstack(parts)
        rows = list(map(np.atleast_2d, parts))
        count = max(part.shape[1] for part in rows)
        return np.vstack([np.broadcast_to(part, (len(part), count)) for part in rows])

    def _gaussians(self, layer: Gaussians, v: Array) -> Array:
        axes = zip(v, layer.centres.T, layer.widths.T, strict=True)
        squares = (np.square((x - self._column(c)) / self._column(s)) for x, c, s in axes)
        return decay(0.5 * functools.reduce(np.add, squares))
