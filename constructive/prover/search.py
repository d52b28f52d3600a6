"""Branch and bound: model a batch of cells, settle what can be, and split the rest (proofs/search.md)."""

from __future__ import annotations

import copy
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from constructive.errors import OutOfTime
from constructive.prover.cells import Cells
from constructive.prover.enclose.rounding import Array, ieee
from constructive.prover.findings import Findings
from constructive.prover.goal import Goal
from constructive.prover.grid import Grid
from constructive.prover.modeller import CellModeller, Models
from constructive.prover.pieces import Pieces
from constructive.prover.steering import costs, splits
from constructive.prover.steering.suspects import suspects_in, to_enclose
from constructive.prover.subdivision import Subdivision
from constructive.runtime.budget import Deadline

_NEGLIGIBLE = 2.0**-30  # tuned: a unit that varies by less than this share of the goal's scale is set aside
# Tuned: a score seems to tie if its enclosure is narrower than this share of the scale, and reaches the threshold.
_SHARP = 2.0**-30
_TINY = 1e-300  # An enclosure that ends this near to a threshold of 0 reaches it.


@dataclass(frozen=True)
class Task:
    """A stack of batches, and the goal as it stood."""

    stack: list[Cells]
    goal: Goal


@dataclass(frozen=True)
class Search:
    modeller: CellModeller
    deadline: Deadline
    quota: float  # of work for one task

    def __call__(self, task: Task) -> tuple[Findings, Task]:
        """Work depth first for a while. Every point of the task's cells ends in a finished or a returned one."""
        stack, goal = list(task.stack), copy.copy(task.goal)
        found = Findings.none(self.modeller.inputs, self.modeller.outputs)
        with ieee():
            while stack and found.work < self.quota and not self.deadline.passed and not found.broken(goal).any():
                cells = self._pop(stack)
                try:
                    stack += self._examine(cells, goal, found, alone=not stack)
                except OutOfTime:
                    stack.append(cells)
        return found, Task(stack, goal)

    def _pop(self, stack: list[Cells]) -> Cells:
        """Take about a batch off the top of the stack."""
        batch_size = self.modeller.costs.batch_size
        taken = [stack.pop()]
        while stack and sum(map(len, taken)) + len(stack[-1]) < batch_size([*taken, stack[-1]]):
            taken.append(stack.pop())
        cells = Cells.joined(taken)
        count = batch_size([cells])
        if len(cells) > count:
            stack.append(cells[:-count])
            cells = cells[-count:]
        return cells.without_padding()

    def _examine(self, cells: Cells, goal: Goal, found: Findings, alone: bool) -> list[Cells]:
        """Bound the scores on each cell. Count the cells that are finished, and return the parts of the others."""
        modeller = self.modeller
        found.work += modeller.costs.overhead + len(cells) * modeller.costs.of_one(cells) / 2
        cells = modeller.narrowed(cells, _NEGLIGIBLE * goal.scale)
        models = modeller.models(cells, self.deadline)
        remainder = models.remainder
        subdivision = Subdivision(
            Pieces.whole(modeller.terms, models.coefficients, remainder, models.constraints), goal
        )
        subdivision.run(self.deadline, skipped=models.empty)
        found.work += len(cells) * modeller.costs.of_one(cells) / 2 + costs.ENTRY * subdivision.work

        # The bound that a cell inherited still holds, and may be the better one.
        upper = np.fmin(subdivision.upper.reshape(remainder.shape), cells.upper)
        upper[models.empty] = -np.inf
        cells = replace(cells, upper=upper, sides=models.sides)

        peaks = np.where(models.empty[:, None], -np.inf, subdivision.peaks.scores.reshape(remainder.shape))
        suspects, promising = suspects_in(cells, peaks, subdivision.peaks.places, remainder, goal, modeller.neurons)
        found.suspect(suspects)
        if len(promising):
            self.try_points(promising, goal, found)

        is_open = subdivision.given_up & ~models.empty & ~(upper < goal.thresholds).all(axis=1)
        settled = cells[~is_open]
        self._finish(settled, found)
        found.volume += settled.share_of(modeller.domain)
        if not is_open.any():
            return []
        if found.broken(goal).any():
            return [cells[is_open]]
        return self._split(cells, is_open, models, peaks, goal, found, alone)

    def _split(
        self,
        cells: Cells,
        is_open: NDArray[np.bool_],
        models: Models,
        peaks: Array,
        goal: Goal,
        found: Findings,
        alone: bool,
    ) -> list[Cells]:
        """Each open cell is either finished with the bound that it has, or halved, or split at a kink."""
        gains = splits.gains(self.modeller, cells, models, peaks, goal)
        kinks = splits.split_kinks(self.modeller, models)
        stuck = is_open & gains.stuck
        halved = is_open & ~stuck & (kinks < 0)
        at_kink = is_open & ~stuck & ~halved
        parts = []
        if stuck.any():
            found.stuck += int(stuck.sum())
            if found.stuck_at is None:
                found.stuck_at = (cells.low / 2 + cells.high / 2)[stuck.argmax()]
            self._finish(cells[stuck], found)
        if halved.any():
            room = goal.room(peaks).min(axis=1)
            parts.append(splits.smaller_cells(self.modeller, cells[halved], gains.by_axis[halved], room[halved], alone))
        if at_kink.any():
            parts += cells[at_kink].on_both_sides(kinks[at_kink])
        return parts

    def _finish(self, cells: Cells, found: Findings) -> None:
        if len(cells):
            found.upper = np.maximum(found.upper, cells.upper.max(axis=0))
            found.cells += len(cells)
            found.grids.append(Grid(cells.low, cells.high, cells.upper))

    def try_points(self, points: Array, goal: Goal, found: Findings) -> None:
        """Raise the proved lower bounds by the scores at these points, or near them."""
        modeller = self.modeller
        points, values = modeller.at(to_enclose(modeller.domain, points, modeller.outputs, modeller.neurons))
        least_scores = values.mig if goal.two_sided else values.lo
        least_scores = np.fmax(least_scores, -np.inf)  # A point that may be outside has NaN, and counts for nothing.
        found.is_tied |= _seems_tied(least_scores, values.mag if goal.two_sided else values.hi, goal)
        found.reach(least_scores.max(axis=0), points[least_scores.argmax(axis=0)])
        found.work += modeller.costs.of_points(len(points), modeller.neurons)
        goal.observe(np.arange(modeller.outputs), found.lower)


def _seems_tied(least_scores: Array, most_scores: Array, goal: Goal) -> bool:
    """A hint: whether some score is enclosed sharply, and yet is not shown to be under its threshold."""
    is_sharp = most_scores - least_scores < _SHARP * goal.scale
    return bool((is_sharp & (most_scores >= goal.thresholds - _TINY)).any())
