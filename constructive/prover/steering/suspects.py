"""The points of the domain at which a score seems highest, and which of them are worth enclosing."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from constructive.claims.domain import Domain
from constructive.claims.projection import projected
from constructive.prover.cells import Cells
from constructive.prover.enclose.basis import Indices
from constructive.prover.enclose.rounding import Array
from constructive.prover.goal import Goal

_KEPT = 64  # suspects, besides one for each output
_FROM_A_BATCH = 8
_FEW_UNITS = 200
_MOST_UNIT_VALUES = 100_000  # in one evaluation at points
_NEWTON_STEPS = 3
_SCALES, _DIRECTIONS = 28, 6
_NEAR = 2.0**-40  # of the scale: a peak so near to its threshold may be a tie


class Suspects(NamedTuple):
    """Points, one to a row, each with the output that seems high there and its estimated `Goal.rank`."""

    ranks: Array
    outputs: Indices
    points: Array

    @classmethod
    def none(cls, inputs: int) -> Suspects:
        return cls(np.empty(0), np.empty(0, np.intp), np.empty((0, inputs)))

    def merged(self, other: Suspects, outputs: int) -> Suspects:
        """The worst of both. Each output's worst point comes before any output's second worst."""
        both = Suspects._make(map(np.concatenate, zip(self, other, strict=True)))
        by_output = np.lexsort((-both.ranks, both.outputs))
        sorted_outputs = both.outputs[by_output]
        place_in_output = np.arange(len(by_output)) - np.searchsorted(sorted_outputs, sorted_outputs)
        kept = by_output[np.lexsort((-both.ranks[by_output], place_in_output))[: _KEPT + outputs]]
        return Suspects(both.ranks[kept], both.outputs[kept], both.points[kept])


def suspects_in(
    cells: Cells, peaks: Array, places: Array, remainder: Array, goal: Goal, neurons: int
) -> tuple[Suspects, Array]:
    """The suspects of a batch, and the points of those that may break a threshold or raise the highest score.

    `peaks` and `remainder` have shape (cells, outputs), and `places` has a column for each of their entries.
    """
    outputs = peaks.shape[1]
    # First come the peaks that are surely high, then those that may be.
    ranks = goal.rank(peaks - remainder)
    leaders = np.argsort(-np.array([ranks, peaks]), axis=1, kind="stable")[:, : math.ceil(_FROM_A_BATCH / outputs)]
    entries = np.array(list(dict.fromkeys((leaders * outputs + np.arange(outputs)).ravel().tolist())))
    entries = entries[peaks.ravel()[entries] > -np.inf]
    rows, columns = np.divmod(entries, outputs)
    low, high, u = cells.low[rows], cells.high[rows], places.T[entries]
    points = np.where(u == 1, high, low + (high - low) * (0.5 + 0.5 * u))
    # A point costs as much as all the units, so with many of them only a trustworthy peak is tried.
    doubt = remainder if neurons > _FEW_UNITS else 0.0
    to_beat = goal.highest - goal.scale / 8 if goal.tolerance else goal.thresholds
    to_beat = to_beat - _NEAR * goal.scale * goal.stops_at_a_tie
    is_promising = (peaks - doubt >= to_beat).ravel()[entries]
    return Suspects(ranks.ravel()[entries], columns, points), points[is_promising]


def around(domain: Domain, point: Array) -> Array:
    """Points on all sides of this one, at every scale: a tie is often the edge of a small set where a claim fails."""
    steps = np.random.default_rng(0).standard_normal((_SCALES, _DIRECTIONS, len(domain))) * (domain.high - domain.low)
    steps *= 0.5 ** np.arange(3, 3 + _SCALES)[:, None, None]
    return point + np.concatenate([steps, -steps], axis=1).reshape(-1, len(domain))


def to_enclose(domain: Domain, points: Array, outputs: int, neurons: int) -> Array:
    """As many of the points as are affordable, and copies just inside the inequalities, where scores often peak."""
    points = points[: max(outputs, _MOST_UNIT_VALUES // (1 + neurons))]
    if not domain.constraints:
        return points
    return np.vstack([points, projected(domain, points, _NEWTON_STEPS).points])
