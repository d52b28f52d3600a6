"""The textbook construction in several variables: a few ridge functions, and a staircase for each.

The steps are steep, so that a picture shows them (proofs/staircase.md). That makes proofs dear, so it is only for
coarse tolerances. Values are in tolerances, and the points lie in [−1/2, 1/2]ⁿ.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import chebyshev

from constructive.builders.sigmoid import Profile
from constructive.formula.sample import Array
from constructive.runtime.budget import Deadline

MOST_SEEN = 150  # steps that a picture can tell apart
STEEP = 8.0  # a step's argument at the nearer end of its piece, at which it looks like a step

# These are tuned, and affect only looks, size and speed.
_DEGREE = 12  # of a ridge function
_MOST_RIDGES = 12
_STEEPNESSES = (STEEP, 6.0, 5.0, 4.0)  # below 4 no step shows
_SMOOTHING = 2e-5  # the weight of a ridge function's mean squared slope, beside the mean squared error
_MOST_WORK = 40_000  # of `_proof_work`: some tens of seconds of the checker
_LINE = np.linspace(-1, 1, 201)


@dataclass(frozen=True)
class _Ridge:
    """A function of direction·x, which has a row of `values` at each of the increasing `places`."""

    direction: Array
    places: Array
    values: Array

    def staircase(self, rise: float) -> tuple[Array, Array]:
        """Rows (w, b) of steps of steepness 1, one for each `rise` of the variation, and their heights."""
        variation = np.append(0, np.cumsum(np.abs(np.diff(self.values, axis=0)).max(axis=1)))
        count = max(1, round(variation[-1] / rise))
        marks = np.interp(np.linspace(0, variation[-1], 2 * count + 1), variation, self.places)
        ends, centres = marks[::2], marks[1::2]
        slopes = 1 / np.minimum(centres - ends[:-1], ends[1:] - centres)
        levels = np.column_stack([np.interp(ends, self.places, column) for column in self.values.T])
        return np.column_stack([np.outer(slopes, self.direction), -slopes * centres]), np.diff(levels, axis=0)


def terraces(
    x: Array, y: Array, directions: Array, shape: Profile, target: float, deadline: Deadline
) -> tuple[Array, Array] | None:
    """Steps, and heights after a row for the constant, whose sum is within `target` of y; None if they are too many.

    A step is a row (w, b), and stands for shape.step(w·x + b) − 1/2.
    """
    near = (ridges for ridges, error in _ridge_sums(x, y, directions, deadline) if error < 0.75 * target)
    sums = list(itertools.islice(near, 3))
    for steepness in _STEEPNESSES:
        found = [_stepped(x, y, ridges, shape, steepness, target, deadline) for ridges in sums]
        if affordable := [pair for pair in found if pair and _proof_work(x, pair[0], shape) <= _MOST_WORK]:
            return min(affordable, key=lambda pair: len(pair[0]))
    return None


def _ridge_sums(x: Array, y: Array, directions: Array, deadline: Deadline) -> Iterator[tuple[list[_Ridge], float]]:
    """Least-squares sums of ridge polynomials, with their largest errors: of one ridge, then two, and so on."""
    along = x @ directions.T
    middle, radius = (along.max(axis=0) + along.min(axis=0)) / 2, np.ptp(along, axis=0) / 2
    directions, along, middle, radius = (part[..., radius > 1e-9] for part in (directions.T, along, middle, radius))
    basis = chebyshev.chebvander((along - middle) / radius, _DEGREE)[..., 1:].reshape(len(x), -1)
    basis, y = basis - basis.mean(axis=0), y - y.mean(axis=0)
    on_line = chebyshev.chebvander(_LINE, _DEGREE)[:, 1:]
    slopes = np.gradient(on_line, _LINE, axis=0)
    penalty = np.kron(np.eye(len(radius)), _SMOOTHING * slopes.T @ slopes / len(_LINE))
    gram, pull = basis.T @ basis / len(x) + penalty, basis.T @ y / len(x)

    def solved(chosen: list[int]) -> tuple[Array, Array]:
        columns = (_DEGREE * np.array(chosen)[:, None] + np.arange(_DEGREE)).ravel()
        return columns, np.linalg.solve(gram[np.ix_(columns, columns)], pull[columns])

    def gain(chosen: list[int]) -> float:
        deadline.enforce()
        columns, coefficients = solved(chosen)
        return float((coefficients * pull[columns]).sum())

    def summed(chosen: list[int]) -> tuple[list[_Ridge], float]:
        columns, coefficients = solved(chosen)
        parts = zip(chosen, np.split(coefficients, len(chosen)), strict=True)
        ridges = [_Ridge(directions[:, k], middle[k] + radius[k] * _LINE, on_line @ part) for k, part in parts]
        return ridges, float(np.ptp(basis[:, columns] @ coefficients - y, axis=0).max() / 2)

    def extended(chosen: list[int]) -> list[int]:
        return max(([*chosen, k] for k in range(len(radius)) if k not in chosen), key=gain)

    chosen: list[int] = []
    for _ in range(min(_MOST_RIDGES, len(radius))):
        chosen = extended(chosen)
        for _ in chosen:  # Each direction in turn gives way, if there is a better one.
            chosen = extended(chosen[1:])
        yield summed(chosen)


def _stepped(
    x: Array, y: Array, ridges: list[_Ridge], shape: Profile, steepness: float, target: float, deadline: Deadline
) -> tuple[Array, Array] | None:
    """The staircases of the ridges, with the highest steps that keep the error within the target."""
    for rise in 1.6 * 0.88 ** np.arange(16):
        deadline.enforce()
        steps, heights = map(np.vstack, zip(*(ridge.staircase(rise) for ridge in ridges), strict=True))
        if len(steps) > MOST_SEEN:
            break
        steps *= steepness
        rest = y - (shape.step(x @ steps[:, :-1].T + steps[:, -1]) - 0.5) @ heights
        if np.ptp(rest, axis=0).max() / 2 <= target:
            return steps, np.vstack([(rest.max(axis=0) + rest.min(axis=0)) / 2, heights])
    return None


def _proof_work(x: Array, steps: Array, shape: Profile) -> float:
    """Estimate the cells of a proof, times the steps that move in each, times the size of a step's polynomial.

    Along each axis, a cell is about as narrow as the steepest step that rises in it.
    """
    x, weights = x[:500], np.abs(steps[:, :-1])
    away = np.abs(x @ steps[:, :-1].T + steps[:, -1])
    rising, moving = away < STEEP, away < max(STEEP, shape.reach(1e-3))  # a long tail moves far from its step
    across = np.maximum(1, (rising[:, :, None] * weights).max(axis=1) / 10)
    return float((across.prod(axis=1) * (1 + moving.sum(axis=1))).mean()) * 3.0 ** x.shape[1]
