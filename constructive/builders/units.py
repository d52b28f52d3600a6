"""The two kinds of hidden unit, as the optimiser sees them: on points scaled to about [-1, 1]ⁿ.

A layer's `shape` has one row for each unit. Points are columns, with a last row of ones. Steps are taken in
coordinates in which a step of size one changes a unit by about its own height, however steep it is.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.polynomial.hermite_e import hermeval

from constructive.formula.sample import Array as Array


class Units(Protocol):
    def values(self, shape: Array, points: Array) -> Array:
        """Each unit at each point: (units, points)."""

    def slopes(self, shape: Array, points: Array, values: Array) -> Array:
        """The derivatives of `values` along each coordinate of a step: (units, coordinates, points)."""

    def moved(self, shape: Array, step: Array) -> Array:
        """The units after a step, given with one row for each."""

    def placed(self, centres: Array, slopes: Array) -> Array:
        """Units at the given centres (units, n), with the given inverse widths along each axis."""

    def steepness(self, shape: Array) -> Array:
        """The `slopes` with which `placed` makes these units."""

    def near(self, shape: Array, points: Array, rng: np.random.Generator) -> Array:
        """For each unit, a random point (a row) where it varies, close to the given one if there is a choice."""


def homogeneous(points: Array) -> Array:
    """Rows of points as columns, with a last row of ones."""
    return np.vstack([points.T, np.ones(len(points))])


def _direction(affine: Array) -> Array:
    """Affine maps (the last axis) scaled to at most unit length."""
    return affine / np.sqrt(1 + np.square(affine).sum(axis=-1, keepdims=True))


def _stretched(affine: Array, step: Array) -> Array:
    """Add the step, and let its part along each affine map scale that map: steep units sharpen in place."""
    along = (_direction(affine) * step).sum(axis=-1, keepdims=True)
    return affine * np.exp(np.clip(along, -2, 2)) + step


@dataclass(frozen=True)
class Sigmoids:
    """σ(w·x + b), with rows (w, b). `slope` gives σ′ from the argument and the value of σ there."""

    function: Callable[[Array], Array]
    slope: Callable[[Array, Array], Array]

    def values(self, shape: Array, points: Array) -> Array:
        return self.function(shape @ points)

    def slopes(self, shape: Array, points: Array, values: Array) -> Array:
        count, size = shape.shape
        frames = np.eye(size) + _direction(shape)[:, :, None] * shape[:, None, :]
        result = (frames.reshape(-1, size) @ points).reshape(count, size, -1)
        result *= self.slope(shape @ points, values)[:, None, :]
        return result

    def moved(self, shape: Array, step: Array) -> Array:
        return _stretched(shape, step)

    def placed(self, centres: Array, slopes: Array) -> Array:
        return np.column_stack([slopes, -(slopes * centres).sum(axis=1)])

    def steepness(self, shape: Array) -> Array:
        return shape[:, :-1]

    def near(self, shape: Array, points: Array, rng: np.random.Generator) -> Array:
        w = shape[:, :-1]
        gap = 3 * rng.standard_normal(len(shape)) - (w * points).sum(axis=1) - shape[:, -1]
        return points + w * (gap / (1 + np.square(w).sum(axis=1)))[:, None]


@dataclass(frozen=True)
class Gaussians:
    """exp(−½ Σⱼ (aⱼxⱼ + bⱼ)²), with rows (a₁, b₁, a₂, b₂, …): the width is 1/|a| and the centre −b/a.

    In these terms a unit can flatten along an axis, and narrow again, without passing through infinity.
    """

    def values(self, shape: Array, points: Array) -> Array:
        total = np.zeros((len(shape), points.shape[1]))
        for axis in range(len(points) - 1):
            q = shape[:, 2 * axis : 2 * axis + 2] @ points[[axis, -1]]
            total += np.square(q, out=q)
        # Subnormal numbers would slow every later product.
        return np.exp(-0.5 * np.minimum(total, 600))

    def slopes(self, shape: Array, points: Array, values: Array) -> Array:
        result = np.empty((*shape.shape, points.shape[1]))
        for axis in range(len(points) - 1):
            pair, line = shape[:, 2 * axis : 2 * axis + 2], points[[axis, -1]]
            frames = np.eye(2) + _direction(pair)[:, :, None] * pair[:, None, :]
            moves = (frames.reshape(-1, 2) @ line).reshape(len(shape), 2, -1)
            np.multiply(moves, (-pair @ line * values)[:, None, :], out=result[:, 2 * axis : 2 * axis + 2])
        return result

    def moved(self, shape: Array, step: Array) -> Array:
        return _stretched(shape.reshape(-1, 2), step.reshape(-1, 2)).reshape(shape.shape)

    def placed(self, centres: Array, slopes: Array) -> Array:
        return np.stack([slopes, -slopes * centres], axis=2).reshape(len(centres), 2 * centres.shape[1])

    def steepness(self, shape: Array) -> Array:
        return shape[:, ::2]

    def near(self, shape: Array, points: Array, rng: np.random.Generator) -> Array:
        a, b = shape[:, ::2], shape[:, 1::2]
        return points + a * (1.5 * rng.standard_normal(a.shape) - a * points - b) / (1 + a * a)

    def derivatives(self, shape: Array, points: Array, orders: Sequence[int]) -> Array:
        """Like `values`, for the partial derivative of these orders along the axes."""
        result = self.values(shape, points)
        for axis, order in enumerate(orders):
            pair = shape[:, 2 * axis : 2 * axis + 2]
            if order:
                result *= (-pair[:, :1]) ** order * hermeval(pair @ points[[axis, -1]], [0] * order + [1])
        return result

    def centres_and_widths(self, shape: Array) -> tuple[Array, Array]:
        """A unit that is flat along an axis gets a width of 10¹² there."""
        a = np.copysign(np.maximum(np.abs(shape[:, ::2]), 1e-12), shape[:, ::2])
        return -shape[:, 1::2] / a, 1 / np.abs(a)
