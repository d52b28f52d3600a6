"""The cells of the prover's search, as a guide to where a model is worth making."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from constructive.checker.kernel.cells import Cell

_MOST_READ = 1_000_000
_DEEPEST = 400  # levels of the tree
_ALWAYS_CUT = 3  # levels

Place = tuple[tuple[int, ...], tuple[int, ...]]  # a cell's depths and indices


class Cut(NamedTuple):
    """The prover halved a cell along this axis, and in the end had so many cells in its place."""

    axis: int
    leaves: int


@functools.lru_cache(maxsize=2)
def cuts_of(splits: tuple[int, ...], axes: int) -> Mapping[Place, Cut]:
    """A bisection tree that is given in preorder, as far as it is one."""
    cuts, leaves = {}, 0
    todo: list[tuple[Place, Cut | None]] = [(((0,) * axes, (0,) * axes), None)]  # each cut comes after its halves
    for axis in itertools.islice(splits, _MOST_READ):
        if not todo:
            break
        (depths, indices), _ = todo.pop()
        if isinstance(axis, int) and 0 <= axis < axes and sum(depths) < _DEEPEST:
            todo.append(((depths, indices), Cut(axis, leaves)))
            deeper = (*depths[:axis], depths[axis] + 1, *depths[axis + 1 :])
            todo += [((deeper, (*indices[:axis], 2 * indices[axis] + k, *indices[axis + 1 :])), None) for k in (1, 0)]
            continue
        leaves += 1
        while todo and (begun := todo[-1][1]):
            cuts[todo.pop()[0]] = Cut(begun.axis, leaves - begun.leaves)
    return cuts


@dataclass
class Guide:
    """Learns how many of the prover's cells one model can take the place of. `reach` is the most that is tried."""

    cuts: Mapping[Place, Cut]
    reach: float
    _tried: Cut | None = None

    def axis_to_skip(self, cell: Cell) -> int | None:
        """The axis to halve at once, if a model of the cell is unlikely to settle it."""
        if self._tried:  # nothing was heard of a failure
            self.reach = max(self.reach, 1.1 * min(self.reach, 2 * self._tried.leaves))
        cut = self.cuts.get((cell.depths, cell.indices))
        is_skipped = cut is not None and (cut.leaves > self.reach or sum(cell.depths) < _ALWAYS_CUT)
        self._tried = None if is_skipped else cut or Cut(0, 1)
        return cut.axis if cut and is_skipped else None

    def failed(self, cell: Cell) -> int | None:
        """Take note that the last model did not settle its cell, and give the axis that the prover halved."""
        cut, self._tried = self.cuts.get((cell.depths, cell.indices)), None
        self.reach = max(1.0, self.reach / 1.15)
        return cut.axis if cut else None
