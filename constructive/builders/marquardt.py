"""Weighted least squares for one hidden layer, by variable projection with Levenberg–Marquardt.

The coefficients are solved for at every step, so only the units' shapes are searched (Golub and Pereyra 1973,
with Kaufman's simplified Jacobian of 1975). This module knows points and values, and nothing of formulas.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self, cast

import numpy as np

from constructive.builders.units import Array, Units

_ROWS = 64  # projected at a time, so that the product stays in cache
_TRIES = 8  # of ever shorter steps, before a fit counts as converged


@dataclass(frozen=True)
class Data:
    """`points` is (n + 1, M), from `units.homogeneous`; `values` is (outputs, M).

    `weights` is positive and (outputs, M), or (1, M) if the outputs share them, which is cheaper.
    Least squares aims at `values + shift`: that is how a Newton step for another norm is put to it.
    An *error* is a difference from `values` times its entry of `factors`, which are like `values`, or else 1.
    """

    points: Array
    values: Array
    weights: Array
    shift: Array | float = 0.0
    factors: Array | float = 1.0

    @property
    def groups(self) -> int:
        """The number of sets of outputs that need a factorisation each."""
        return len(self.roots)

    @functools.cached_property
    def shares(self) -> Array:
        """The weights of the differences, with each row scaled to a sum of one."""
        weights = self.weights * np.square(self.factors)
        return weights / weights.sum(axis=1, keepdims=True)

    @functools.cached_property
    def roots(self) -> Array:
        return (np.sqrt(self.weights) * self.factors)[:, None, :]

    @functools.cached_property
    def means(self) -> Array:
        return ((self.values + self.shift) * self.shares).sum(axis=1)

    @functools.cached_property
    def targets(self) -> Array:
        """The centred and weighted aims, grouped by their weights: (groups, outputs in a group, M)."""
        centred = self.values + self.shift - self.means[:, None]
        return centred.reshape(self.groups, -1, self.values.shape[1]) * self.roots


class Fit:
    """The best coefficients and offsets for units of a given shape.

    They minimise `cost`: the weighted squared errors of all outputs, plus `price`: Σ (penaltyᵢ · coefficientᵢ)².
    The penalty must be positive. It is (units,), or (groups, 1, units) if each group of outputs has its own.
    """

    def __init__(self, units: Units, shape: Array, data: Data, penalty: Array, hidden: Array | None = None) -> None:
        self.units, self.shape, self.data, self.penalty = units, shape, data, penalty
        self.hidden = units.values(shape, data.points) if hidden is None else hidden
        self._means = data.shares @ self.hidden.T
        columns = self.hidden - self._means[:, :, None]
        columns *= data.roots
        # (columns, diag(penalty)) = factor · (basis, tail), and the rows of (basis, tail) are orthonormal.
        self._basis, factor, self._inverse = orthonormal(columns, penalty)
        self._tail = self._inverse * penalty
        first = np.linalg.solve(factor.mT, self._basis @ data.targets.mT).mT
        # One step of iterative refinement restores the digits that the normal equations lose.
        rest = data.targets - first @ columns
        again = rest @ self._basis.mT - (first * penalty) @ self._tail.mT
        self._rest = rest - again @ self._basis
        self._grouped = first + again @ self._inverse
        self.coefficients = self._grouped.reshape(len(data.values), len(shape))
        self.price = float(np.square(self._grouped * penalty).sum())
        self.cost = float(np.square(self._rest).sum()) + self.price

    def __len__(self) -> int:
        return len(self.shape)

    @property
    def offsets(self) -> Array:
        return self.data.means - (self.coefficients * self._means).sum(axis=1)

    @functools.cached_property
    def errors(self) -> Array:
        """The values less the fit, without weights: (outputs, M)."""
        return (self.data.values - self.coefficients @ self.hidden - self.offsets[:, None]) * self.data.factors

    def at(self, points: Array) -> Array:
        """The outputs at other points: (outputs, points)."""
        return self.coefficients @ self.units.values(self.shape, points) + self.offsets[:, None]

    def moved(self, step: Array) -> Self:
        """The fit after a step of all the units, in the coordinates of `linearised`."""
        shape = self.units.moved(self.shape, step.reshape(self.shape.shape))
        return type(self)(self.units, shape, self.data, self.penalty)

    def _beyond(self, rest: Array) -> tuple[Array, Array]:
        """What the layer cannot already fit of each weighted row, on the points and (negated) on the penalties.

        The first result overwrites the argument.
        """
        roots = self.data.roots
        span = np.concatenate([self._basis, roots / np.linalg.norm(roots, axis=2, keepdims=True)], axis=1)
        along = rest @ span.mT
        for start in range(0, rest.shape[1], _ROWS):
            rest[:, start : start + _ROWS] -= along[:, start : start + _ROWS] @ span
        return rest, along[:, :, :-1] @ self._tail

    def gains(self, hidden: Array, penalty: Array) -> Array:
        """How far the cost would fall if a unit were added, for each row of its possible values."""
        rest, tail = self._beyond(hidden * self.data.roots)
        match = rest @ self._rest.mT + tail @ (self._grouped * self.penalty).mT
        size = np.einsum("gij,gij->gi", rest, rest) + np.square(tail).sum(axis=2)
        size += np.square(penalty).reshape(-1, len(hidden))
        return (np.square(match).sum(axis=2) / size).sum(axis=0)

    def gains_of(self, shape: Array, hidden: Array, penalty: Array) -> Array:
        """`gains`, for a fit that may need the shapes of the units as well."""
        return self.gains(hidden, penalty)

    def losses(self) -> Array:
        """How far the cost would rise if each unit alone were removed."""
        return (np.square(self._grouped).sum(axis=1) / np.square(self._inverse).sum(axis=1)).sum(axis=0)

    def linearised(self) -> tuple[Array, Array]:
        """The Gauss–Newton matrix and the direction of descent, for a step of all the units' shapes."""
        slopes = self.units.slopes(self.shape, self.data.points, self.hidden)
        rows, roots = slopes.reshape(1, -1, slopes.shape[2]), self.data.roots
        rest, tail = self._beyond(np.multiply(rows, roots, out=rows if len(roots) == 1 else None))
        factors = np.repeat(self._grouped, slopes.shape[1], axis=2)
        matrix = sum((r @ r.T + t @ t.T) * (f.T @ f) for r, t, f in zip(rest, tail, factors, strict=True))
        match = self._rest @ rest.mT + (self._grouped * self.penalty) @ tail.mT
        return np.asarray(matrix), (match * factors).sum(axis=(0, 1))


def orthonormal(columns: Array, penalty: Array) -> tuple[Array, Array, Array]:
    """By Cholesky's method while the conditioning allows, else by the dearer reflections of Householder."""
    groups, count, points = columns.shape
    diagonal: Array = np.eye(count) * penalty
    gram: Array = columns @ columns.mT + np.square(diagonal)
    try:
        factor = cast(Array, np.linalg.cholesky(gram))
        inverse = cast(Array, np.linalg.inv(factor))
        if (np.square(inverse) * gram.diagonal(axis1=1, axis2=2)[:, None, :]).sum() < 1e12:
            return inverse @ columns, factor, inverse
    except np.linalg.LinAlgError:
        pass
    stacked = np.concatenate([columns, np.broadcast_to(diagonal, (groups, count, count))], axis=2)
    q, r = np.linalg.qr(stacked.mT)
    return q[:, :points].mT, r.mT, np.linalg.inv(r).mT


def improve(
    fit: Fit, damping: float = 1.0, safe: Callable[[Fit], bool] | None = None, model: Fit | None = None
) -> tuple[Fit, float]:
    """One `safe` step that lowers the cost, and the damping for the next; the same fit if there is no such step.

    The damping is relative to the cost, so it needs no scale and carries over when the weights change.
    `model` is a cheaper likeness of the fit, from which to take the direction.
    """
    if not len(fit) or not fit.cost > 0:
        return fit, damping
    matrix, descent = (fit if model is None else model).linearised()
    diagonal = matrix.diagonal().copy()
    for attempt in range(_TRIES):
        # The second term keeps the matrix positive definite in spite of rounding.
        np.fill_diagonal(matrix, diagonal + damping * fit.cost + 1e-14 * diagonal + 1e-300)
        step: Array = np.linalg.solve(matrix, descent).astype(float)
        trial = fit.moved(step)
        if trial.cost < fit.cost and (safe is None or safe(trial)):
            # Nielsen's rule (1999), from the ratio of the fall to the one predicted.
            ratio = (fit.cost - trial.cost) / (step @ descent + damping * fit.cost * (step @ step) + 1e-300)
            return trial, max(damping * max(1 / 3, 1 - (2 * min(abs(float(ratio)), 1) - 1) ** 3), 1e-6)
        damping *= 3 * 2**attempt
    return fit, 1.0
