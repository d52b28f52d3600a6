"""Hidden layers that feed one another, as the optimiser sees them. This module knows points, and nothing of formulas.

The last layer takes the place of the only one of a shallow fit, and the layers below it are part of its shape.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from constructive.builders.units import Array, Sigmoids, homogeneous

# The "values" of these units at the unit vectors are their own weights and biases.
_LINEAR = Sigmoids(lambda argument: argument, lambda argument, _: np.ones_like(argument))


@dataclass(frozen=True)
class Stack:
    """Each layer has a row (w, b) for each unit, where w weighs the units of the layer below, or the inputs."""

    layers: tuple[Array, ...]

    def __len__(self) -> int:
        return len(self.layers[-1])

    @property
    def widths(self) -> tuple[int, ...]:
        return tuple(map(len, self.layers))

    @property
    def size(self) -> int:
        """The number of weights and biases."""
        return sum(layer.size for layer in self.layers)

    @property
    def shape(self) -> tuple[int]:
        """The shape of a step, which has the entries of one layer after another."""
        return (self.size,)

    @functools.cached_property
    def squares(self) -> float:
        """The sum of the squares of all weights and biases."""
        return sum(float(np.square(layer).sum()) for layer in self.layers)

    def parts(self, flat: NDArray[Any]) -> list[NDArray[Any]]:
        """Views of an array whose first axis runs over a step, with that axis shaped like each layer."""
        ends = np.cumsum([layer.size for layer in self.layers])
        pieces = zip(np.split(flat, ends[:-1]), self.layers, strict=True)
        return [piece.reshape(layer.shape + flat.shape[1:]) for piece, layer in pieces]

    def with_units(self, depth: int, rows: Array) -> Stack:
        """The stack with more units in one layer. The layer above gives them no weight yet."""
        layers = list(self.layers)
        layers[depth] = np.vstack([layers[depth], rows])
        if depth + 1 < len(layers):
            layers[depth + 1] = np.insert(layers[depth + 1], [-1] * len(rows), 0.0, axis=1)
        return Stack(tuple(layers))

    def without_unit(self, depth: int, unit: int, inputs: list[Array]) -> Stack:
        """The stack less one unit. The layer above gets the best likeness of it that the others can make.

        `inputs` are what each layer is given at some points.
        """
        layers = list(self.layers)
        layers[depth] = np.delete(layers[depth], unit, axis=0)
        if depth + 1 < len(layers):
            values = inputs[depth + 1]
            likeness = np.linalg.lstsq(np.delete(values, unit, axis=0).T, values[unit], rcond=1e-6)[0]
            above = layers[depth + 1]
            layers[depth + 1] = np.delete(above, unit, axis=1) + np.outer(above[:, unit], likeness)
        return Stack(tuple(layers))


@dataclass(frozen=True)
class Stacked:
    """The `Units` of a `Stack`. A fit pays `decay` for the square of each weight and bias."""

    sigmoids: Sigmoids
    decay: float = 0.0

    def inputs(self, stack: Stack, points: Array) -> list[Array]:
        """What each layer is given, with a last row of ones."""
        inputs = [points]
        for layer in stack.layers[:-1]:
            inputs.append(homogeneous(self.sigmoids.values(layer, inputs[-1]).T))
        return inputs

    def values(self, stack: Stack, points: Array) -> Array:
        """Each unit of the last layer at each point."""
        return self.sigmoids.values(stack.layers[-1], self.inputs(stack, points)[-1])

    def pulls(self, stack: Stack, inputs: list[Array], values: Array, coefficients: Array) -> list[Array]:
        """The derivatives of coefficients·values by the argument of each unit of each layer: back-propagation."""
        pulls: list[Array] = []
        by_value = coefficients[:, None]
        for layer, below in zip(stack.layers[::-1], inputs[::-1], strict=True):
            pulls.insert(0, by_value * self.sigmoids.slope(layer @ below, values))
            by_value, values = layer[:, :-1].T @ pulls[0], below[:-1]
        return pulls

    def jacobians(self, stack: Stack, points: Array, values: Array, coefficients: Array) -> Array:
        """The derivatives of coefficients @ values along each coordinate of a step: (rows, coordinates, points)."""
        result = np.empty((len(coefficients), stack.size, points.shape[1]))
        inputs = self.inputs(stack, points)
        for row, jacobian in zip(coefficients, result, strict=True):
            pulls = self.pulls(stack, inputs, values, row)
            for layer, below, pull, part in zip(stack.layers, inputs, pulls, stack.parts(jacobian), strict=True):
                np.matmul(_frames(layer).reshape(layer.size, -1), below, out=part.reshape(layer.size, -1))
                part *= pull[:, None, :]
        return result

    def decay_model(self, stack: Stack) -> tuple[Array, Array]:
        """What the decay adds to the Gauss–Newton matrix and to the direction of descent."""
        matrix, descent = np.zeros((stack.size, stack.size)), np.empty(stack.size)
        for layer, places in zip(stack.layers, stack.parts(np.arange(stack.size)), strict=True):
            frames = _frames(layer)
            matrix[places[:, :, None], places[:, None, :]] = self.decay * frames @ frames.mT
            descent[places] = -self.decay * (frames @ layer[:, :, None])[:, :, 0]
        return matrix, descent

    def moved(self, stack: Stack, step: Array) -> Stack:
        return Stack(tuple(map(self.sigmoids.moved, stack.layers, stack.parts(step))))

    def steepness(self, stack: Stack) -> Array:
        """For each unit of the last layer, the most that its argument can change along each axis."""
        return functools.reduce(np.matmul, [np.abs(layer[:, :-1]) for layer in stack.layers[::-1]])


def _frames(layer: Array) -> Array:
    """The derivatives of each unit's weights and bias along each coordinate of its step."""
    return _LINEAR.slopes(layer, np.eye(layer.shape[1]), layer)
