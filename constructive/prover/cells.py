"""Batches of cells, and their bisection. The two halves of a cell share a face, so they cover it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from constructive.claims.domain import Domain
from constructive.prover.enclose.basis import Indices
from constructive.prover.enclose.interval import Interval
from constructive.prover.enclose.rounding import Array


@dataclass(frozen=True, slots=True)
class Cells:
    """Boxes, one to a row, with what each inherits from the cell that it was cut from."""

    low: Array  # (cells, inputs)
    high: Array
    upper: Array  # (cells, outputs): a proved bound on the score
    sides: NDArray[np.int8]  # (cells, kinks): only the points on these sides of the kinks belong to the cell
    units: Indices  # (cells, some): the first layer's units that still vary, padded with −1
    offset: Array  # (cells, outputs): the constant and all other units add up to within `offset_radius` of this
    offset_radius: Array

    def __len__(self) -> int:
        return len(self.low)

    def _arrays(self) -> tuple[Any, ...]:
        return self.low, self.high, self.upper, self.sides, self.units, self.offset, self.offset_radius

    def __getitem__(self, rows: Any) -> Cells:
        return Cells(*(array[rows] for array in self._arrays()))

    @classmethod
    def joined(cls, batches: Sequence[Cells]) -> Cells:
        if len(batches) == 1:
            return batches[0]
        width = max(batch.units.shape[1] for batch in batches)
        fields = zip(*(batch._padded(width)._arrays() for batch in batches), strict=True)
        return cls(*map(np.concatenate, fields))

    def _padded(self, width: int) -> Cells:
        padding = np.full((len(self), width - self.units.shape[1]), -1)
        return replace(self, units=np.hstack([self.units, padding]))

    @property
    def box(self) -> Interval:
        """The cells' ranges, a row for each input."""
        return Interval(self.low.T.copy(), self.high.T.copy())

    @property
    def divisible(self) -> NDArray[np.bool_]:
        """Along which axes each cell has a float strictly inside it."""
        middle = _middle(self.low, self.high)
        return (self.low < middle) & (middle < self.high)

    def widths_in(self, domain: Domain) -> Array:
        """The cells' approximate widths along each axis, relative to the domain's."""
        return np.fmin((self.high - self.low) / (domain.high - domain.low), 1.0)

    def share_of(self, domain: Domain) -> float:
        """Roughly how much of the domain's box the cells cover, where one side of a kink counts as half."""
        return float((self.widths_in(domain).prod(axis=1) / 2.0 ** np.abs(self.sides).sum(axis=1)).sum())

    def without_padding(self) -> Cells:
        """The same cells, without the columns of `units` that none of them uses."""
        most = (self.units >= 0).sum(axis=1).max()
        return replace(self, units=self.units[:, : max(1, most)])

    def on_both_sides(self, kinks: Indices) -> list[Cells]:
        """Each cell twice: where the switch of its kink is >= 0, and where it is <= 0."""
        chosen = np.arange(self.sides.shape[1]) == kinks[:, None]
        return [replace(self, sides=np.where(chosen, np.int8(side), self.sides)) for side in (1, -1)]


class Bisection:
    """Halves a batch of cells again and again. Whatever is halved, the boxes cover the cells."""

    def __init__(self, cells: Cells) -> None:
        self._cells = cells
        self._low, self._high = cells.low, cells.high
        self.parents = np.arange(len(cells))  # the cell that each box is a part of

    def halve(self, rows: Indices, axes: Indices) -> None:
        """Cut these distinct boxes along their axes. The lower halves take their rows, and the upper ones come last."""
        low, high = self._low[rows, axes], self._high[rows, axes]
        middle = np.clip(_middle(low, high), low, high)  # Underflow could put it outside.
        new_rows = len(self.parents) + np.arange(len(rows))
        self._low = np.concatenate([self._low, self._low[rows]])
        self._high = np.concatenate([self._high, self._high[rows]])
        self.parents = np.concatenate([self.parents, self.parents[rows]])
        self._high[rows, axes] = middle
        self._low[new_rows, axes] = middle

    def cells(self) -> Cells:
        """The boxes, each with what it inherits from its parent."""
        order = np.argsort(self.parents, kind="stable")
        return replace(self._cells[self.parents[order]], low=self._low[order], high=self._high[order])


def _middle(low: Array, high: Array) -> Array:
    return 0.5 * low + 0.5 * high
