"""Gaussian units on data: their values, and the output layer that fits them. Rows are taken in blocks."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from constructive.claims.network import Array, RBFNetwork

_BLOCK = 1 << 18  # hidden values held at a time
_CANCELLATION = 1e6  # the largest term in an exponent that is multiplied out; it leaves about ten digits
_RIDGES = np.logspace(-13, 2, 181)  # per point; below the least, rounding in the scatter matrix takes over


@dataclass(frozen=True)
class Units:
    """Centres and widths of shape (units, inputs), in coordinates where the data lie around the origin."""

    centres: Array
    widths: Array

    def blocks(self, count: int) -> Iterator[slice]:
        step = max(256, _BLOCK // max(self.centres.shape))
        return (slice(start, start + step) for start in range(0, count, step))

    @property
    def constants(self) -> Array:
        """The constant term of each unit's exponent, when its squares are multiplied out."""
        return np.square(self.centres / self.widths).sum(axis=1) / 2

    @property
    def cancel(self) -> bool:
        """Whether a unit is so many widths from the origin that its squares must not be multiplied out."""
        return bool(self.constants.max() > _CANCELLATION)

    def __call__(self, points: Array) -> Array:
        """A row for each point. With the squares multiplied out, the distances are one matrix product."""
        if self.cancel:
            return RBFNetwork(self.centres, self.widths, np.zeros(len(self.centres))).hidden(points).T
        points = np.clip(points, -1e100, 1e100)
        precision = self.widths**-2
        exponents = np.hstack([points, points**2]) @ np.hstack([self.centres * precision, -precision / 2]).T
        exponents -= self.constants
        # The floor keeps products of two values clear of subnormal numbers, which are slow.
        return np.exp(np.clip(exponents, -300, 0, out=exponents), out=exponents)


@dataclass(frozen=True)
class Scatter:
    """All that least squares needs from the rows [hidden values, targets]: count, mean and scatter matrix."""

    count: float
    mean: Array
    matrix: Array

    @staticmethod
    def of(units: Units, points: Array, targets: Array) -> Scatter:
        size = len(units.centres) + targets.shape[1]
        total = Scatter(0, np.zeros(size), np.zeros((size, size)))
        for block in units.blocks(len(points)):
            rows = np.hstack([units(points[block]), targets[block]])
            mean = rows.mean(axis=0)
            rows -= mean
            total += Scatter(len(rows), mean, rows.T @ rows)
        return total

    def __add__(self, other: Scatter) -> Scatter:
        count, gap = self.count + other.count, other.mean - self.mean
        between = np.outer(gap * (self.count * other.count / count), gap)
        return Scatter(count, self.mean + gap * (other.count / count), self.matrix + other.matrix + between)

    def standing_for(self, count: float) -> Scatter:
        """As if the rows were a fair sample of so many."""
        return Scatter(count, self.mean, self.matrix * (count / self.count))


class OutputLayer:
    """Ridge regression on the first `units` columns of a scatter, with an offset that is not penalised.

    `cost` is minus the log of the marginal likelihood, up to a constant, for Gaussian coefficients and
    Gaussian noise of the likeliest variance. It charges for flexibility as well as for misfit, so it can
    rank ridges and widths on the training data alone. Without a `ridge`, the one of least cost is taken.
    """

    def __init__(self, scatter: Scatter, units: int, ridge: float | None) -> None:
        values, self._vectors = np.linalg.eigh(scatter.matrix[:units, :units])
        cross = self._vectors.T @ scatter.matrix[:units, units:]
        total, outputs = np.trace(scatter.matrix[units:, units:]), cross.shape[1]
        ridges = _RIDGES * scatter.count
        if ridge is not None:
            ridges = np.array([max(ridge, ridges[0])])
        shifted = np.maximum(values, 0) + ridges[:, None]
        misfits = np.maximum(total - (1 / shifted) @ (cross**2).sum(axis=1), 0) + 1e-14 * scatter.count
        freedom = outputs * (scatter.count - 1)
        costs = (freedom * np.log(misfits) + outputs * np.log(shifted / ridges[:, None]).sum(axis=1)) / 2
        best = np.argmin(costs)
        self._shifted = shifted[best]
        self.cost, self.ridge = float(costs[best]), float(ridges[best])
        self.noise_precision = freedom / misfits[best]
        self.coefficients = self._vectors @ (cross / self._shifted[:, None])
        self.offset = scatter.mean[units:] - scatter.mean[:units] @ self.coefficients

    def inverse(self) -> Array:
        """The inverse of the units' scatter matrix with the ridge on its diagonal."""
        return (self._vectors / self._shifted) @ self._vectors.T


def fit_output(units: Units, points: Array, targets: Array, ridge: float | None) -> OutputLayer:
    return OutputLayer(Scatter.of(units, points, targets), len(units.centres), ridge)
