"""Batches of cells, and their bisection. The two halves of a cell share a face, so they cover it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from constructive.prover.enclose.basis import Indices
from constructive.prover.enclose.interval import Interval
from constructive.prover.enclose.rounding import Array


@dataclass(frozen=True, slots=True)
class Cells:
    """Boxes, one to a row, with what each inherits from the cell that it was cut from."""

    low: Array  # (cells, inputs)
    high: Array
    upper: Array  # (cells, outputs): a proved bound on the error
    sides: NDArray[np.int8]  # (cells, kinks): only the points on these sides of f's kinks belong to the cell
    units: Indices  # (cells, some): the units that still vary, padded with −1
    level: Array  # (cells, outputs): the offset and all other units add up to within `spread` of this
    spread: Array

    def __len__(self) -> int:
        return len(self.low)

    def _arrays(self) -> tuple[Any, ...]:
        return self.low, self.high, self.upper, self.sides, self.units, self.level, self.spread

    def __getitem__(self, rows: Any) -> Cells:
        return Cells(*(array[rows] for array in self._arrays()))

    @classmethod
    def joined(cls, batches: Sequence[Cells]) -> Cells:
        if len(batches) == 1:
            return batches[0]
        width = max(batch.units.shape[1] for batch in batches)
        padded = [
            replace(b, units=np.hstack([b.units, np.full((len(b), width - b.units.shape[1]), -1)])) for b in batches
        ]
        return cls(*map(np.concatenate, zip(*(batch._arrays() for batch in padded), strict=True)))

    @property
    def box(self) -> Interval:
        """The cells' ranges, a row for each input."""
        return Interval(self.low.T.copy(), self.high.T.copy())

    @property
    def divisible(self) -> NDArray[np.bool_]:
        """Along which axes each cell has a float strictly inside it."""
        middle = 0.5 * self.low + 0.5 * self.high
        return (self.low < middle) & (middle < self.high)


def bisected(cells: Cells, blame: Array, decay: int, goal: Array, least: int, most: int) -> Cells:
    """Halve each cell between `least` and `most` times, along the axes most to blame, until its `goal` seems met.

    `blame` is (cells, inputs), and is taken to scale as the power `decay` of the cell's size.
    """
    low, high, parents = cells.low, cells.high, np.arange(len(cells))
    for turn in range(most):
        total = blame.sum(axis=1)
        rows = np.arange(len(low)) if turn < least else np.flatnonzero(total > goal[parents])
        if not rows.size:
            break
        axes = blame[rows].argmax(axis=1)
        halves, kept = blame.copy(), blame[rows, axes] / 2
        halves[rows, axes] = kept
        halves[rows] *= ((1 - kept / total[rows]) ** (decay - 1))[:, None]
        blame = np.concatenate([halves, halves[rows]])
        middle = np.clip(0.5 * low[rows, axes] + 0.5 * high[rows, axes], low[rows, axes], high[rows, axes])
        count = len(low)
        low, high = (np.concatenate([ends, ends[rows]]) for ends in (low, high))
        parents = np.concatenate([parents, parents[rows]])
        high[rows, axes] = low[np.arange(count, len(low)), axes] = middle
    order = np.argsort(parents, kind="stable")
    return replace(cells[parents[order]], low=low[order], high=high[order])
