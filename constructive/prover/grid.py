"""The cells on which a proof succeeded."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from constructive.prover.enclose.rounding import Array


@dataclass(frozen=True, eq=False)
class Grid:
    """Boxes from `low` to `high`, one to a row, and a bound on each output's score there.

    Together they cover the domain. Those outside its inequalities have the bound −∞. Boxes overlap only along
    a kink, where each bounds the score on one side.
    """

    low: Array
    high: Array
    upper: Array

    @classmethod
    def joined(cls, grids: Sequence[Grid]) -> Grid:
        fields = zip(*((grid.low, grid.high, grid.upper) for grid in grids), strict=True)
        return cls(*map(np.concatenate, fields))

    def splits(self) -> tuple[int, ...]:
        """The tree of bisections in preorder: the axis that is halved, or −1 for a leaf. It is only a hint."""
        found: list[int] = []
        todo = [(self.low.min(axis=0), self.high.max(axis=0), np.arange(len(self.low)))]
        while todo:
            low, high, rows = todo.pop()
            found.append(-1)
            if len(rows) > 1:
                middle = 0.5 * low + 0.5 * high
                below, beyond = self.high[rows] <= middle, self.low[rows] >= middle
                parted = (below != beyond).all(axis=0) & below.any(axis=0) & beyond.any(axis=0)
                if parted.any():
                    found[-1] = axis = int(parted.argmax())
                    cut = np.arange(len(low)) == axis
                    todo.append((np.where(cut, middle, low), high, rows[beyond[:, axis]]))
                    todo.append((low, np.where(cut, middle, high), rows[below[:, axis]]))
        return tuple(found)
