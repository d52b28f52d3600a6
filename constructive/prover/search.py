"""Branch and bound over the domain: model a batch of cells, settle what can be, and split the rest."""

from __future__ import annotations

import copy
import math
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from constructive.claims.domain import Domain
from constructive.errors import OutOfTime
from constructive.prover.cells import Cells, bisected
from constructive.prover.enclose.rounding import PAD, Array, ieee
from constructive.prover.goal import Goal
from constructive.prover.modeller import CellModeller, Models
from constructive.prover.settle import Settlement
from constructive.runtime.budget import Deadline

# Tuned. These affect speed, never the truth of a verdict. Work is counted in rough seconds.
_ROUND = 4e-4  # the fixed cost of a batch, plus this for each operation of the formula:
_OPERATION = 4e-5
_ENTRY = 3e-9  # of one entry in an array
_BATCH = 0.04
_SUSPECTS = 64
_FEW_UNITS = 200
MOST_GRID = 100_000  # cells that are kept for the certificate


@dataclass
class Findings:
    """What is known after some of the search. `upper` covers the cells that are finished, `stuck` ones included."""

    lower: Array  # proved scores, reached at the rows of `worst`
    worst: Array
    upper: Array
    suspects: Array  # rows of an estimated score relative to its threshold, its output, and a point
    grid: list[tuple[Array, Array, Array]] = field(default_factory=list)
    cells: int = 0
    stuck: int = 0  # cells that rounding keeps from being settled
    volume: float = 0.0  # the finished share of the domain
    work: float = 0.0

    @classmethod
    def none(cls, modeller: CellModeller, goal: Goal) -> Findings:
        m, n = modeller.outputs, modeller.inputs
        return cls(np.full(m, goal.floor), np.full((m, n), np.nan), np.full(m, goal.floor), np.empty((0, n + 2)))

    def suspect(self, rows: Array) -> None:
        rows = np.concatenate([self.suspects, rows])
        rows = rows[np.lexsort((-rows[:, 0], rows[:, 1]))]
        # Each output's worst point comes before any output's second worst.
        places = np.arange(len(rows)) - np.searchsorted(rows[:, 1], rows[:, 1])
        self.suspects = rows[np.lexsort((-rows[:, 0], places))[: _SUSPECTS + len(self.lower)]]

    def reach(self, lower: Array, worst: Array) -> None:
        higher = (lower > self.lower) | (np.isnan(self.worst[:, 0]) & (lower >= self.lower))
        self.lower, self.worst = (
            np.where(higher, lower, self.lower),
            np.where(higher[:, None], worst, self.worst),
        )

    def absorb(self, other: Findings) -> None:
        self.reach(other.lower, other.worst)
        self.suspect(other.suspects)
        self.upper = np.maximum(self.upper, other.upper)
        self.cells, self.stuck = self.cells + other.cells, self.stuck + other.stuck
        self.volume, self.work = self.volume + other.volume, self.work + other.work
        self.grid = self.grid + other.grid if self.cells <= MOST_GRID else []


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
        found = Findings.none(self.modeller, goal)
        with ieee():
            while stack and found.work < self.quota and not self.deadline.passed and not is_refuted(goal, found):
                cells = self._pop(stack)
                try:
                    stack += self._round(cells, goal, found, alone=not stack)
                except OutOfTime:
                    stack.append(cells)
        return found, Task(stack, goal)

    def cost(self, cells: Cells) -> float:
        """Of modelling one of these cells."""
        modeller, units = self.modeller, cells.units.shape[1]
        terms = modeller.terms.size
        entries = units * (terms + 20 * modeller.degree) + terms * (3 * modeller.operations + 30 * modeller.outputs)
        return _ENTRY * (entries + modeller.vector_entries)

    @property
    def overhead(self) -> float:
        return _ROUND + _OPERATION * self.modeller.operations

    def start(self) -> Cells:
        """The domain, cut into as many cells as cost about the same as one."""
        whole = self.modeller.whole()
        cuts = min(int(math.log2(1 + self.overhead / self.cost(whole))), 2 + 2 * self.modeller.inputs)
        wanted = whole.divisible & self.modeller.relevant
        return bisected(whole, wanted * 1.0, 1, np.zeros(1), cuts, cuts) if wanted.any() else whole

    def _pop(self, stack: list[Cells]) -> Cells:
        taken, budget = [stack.pop()], min(16 * self.overhead, max(_BATCH, self.overhead))
        while stack and max(map(self.cost, (*taken, stack[-1]))) * sum(map(len, (*taken, stack[-1]))) <= budget:
            taken.append(stack.pop())
        cells = Cells.joined(taken)
        count = math.ceil(budget / self.cost(cells))
        if len(cells) > count:
            stack.append(cells[:-count])
            cells = cells[-count:]
        return replace(cells, units=cells.units[:, : max(1, (cells.units >= 0).sum(axis=1).max())])

    def _round(self, cells: Cells, goal: Goal, found: Findings, alone: bool) -> list[Cells]:
        modeller = self.modeller
        found.work += self.overhead + len(cells) * self.cost(cells) / 2
        cells = modeller.narrowed(cells, 2.0**-30 * goal.scale)
        models = modeller.models(cells, self.deadline)
        remainder = models.blame.sum(axis=0) * PAD
        settlement = Settlement(modeller.terms, goal, models.coefficients, remainder, models.constraints)
        settlement.run(self.deadline, models.empty)
        found.work += len(cells) * self.cost(cells) / 2 + _ENTRY * settlement.work
        upper = np.fmin(settlement.upper.reshape(remainder.shape), cells.upper)
        upper[models.empty] = -np.inf
        cells = replace(cells, upper=upper, sides=models.sides)
        peaks = np.where(models.empty[:, None], -np.inf, settlement.peak.reshape(remainder.shape))
        self._note_peaks(cells, peaks, remainder, settlement.where, goal, found)
        failed = settlement.failed & ~models.empty & ~(upper < goal.thresholds).all(axis=1)
        children: list[Cells] = []
        if failed.any() and not is_refuted(goal, found):
            blame, stuck = self._blame(cells, models, peaks, goal)
            found.stuck += int((failed & stuck).sum())
            failed &= ~stuck
            forked = failed & (models.fork >= 0)
            if (split := failed & ~forked).any():
                room = np.fmax(goal.room(peaks).min(axis=1), 0.01)
                children.append(self._split(cells[split], blame[split], room[split], alone))
            children += _both_sides(cells[forked], models.fork[forked]) if forked.any() else []
        elif failed.any():
            children.append(cells[failed])
        self._finish(cells[~failed], found)
        return children

    def _finish(self, cells: Cells, found: Findings) -> None:
        if len(cells):
            found.upper = np.maximum(found.upper, cells.upper.max(axis=0))
            found.cells += len(cells)
            found.grid.append((cells.low, cells.high, cells.upper))
            found.volume += float((self._widths(cells).prod(axis=1) / 2.0 ** np.abs(cells.sides).sum(axis=1)).sum())

    def _widths(self, cells: Cells) -> Array:
        """Relative to the domain's."""
        domain = self.modeller.domain
        return np.fmin((cells.high - cells.low) / (domain.high - domain.low), 1.0)

    def _note_peaks(
        self, cells: Cells, peaks: Array, remainder: Array, where: Array, goal: Goal, found: Findings
    ) -> None:
        """Keep the worst-looking points, and try at once those that may break a threshold."""
        # First the peaks that are surely high, then those that may be.
        surely, count = goal.rank(peaks - remainder), self.modeller.outputs
        leaders = np.argsort(-np.array([surely, peaks]), axis=1, kind="stable")[:, : -(-_SUSPECTS // 8 // count)]
        columns = np.array(list(dict.fromkeys((leaders * count + np.arange(count)).ravel().tolist())))
        columns = columns[peaks.ravel()[columns] > -np.inf]
        rows, outputs = np.divmod(columns, count)
        low, high = cells.low[rows], cells.high[rows]
        points = low + (high - low) * (0.5 + 0.5 * where.T[columns])
        points = np.where(where.T[columns] == 1, high, points)
        found.suspect(np.column_stack([surely.ravel()[columns], outputs, points]))
        # A point costs as much as all the units, so with many of them only a trustworthy peak is tried.
        doubt = remainder if self.modeller.neurons > _FEW_UNITS else 0.0
        threshold = goal.highest - goal.scale / 8 if goal.tolerance else goal.thresholds
        promising = (peaks - doubt >= threshold).ravel()[columns]
        if promising.any():
            self.try_points(points[promising], goal, found)

    def try_points(self, points: Array, goal: Goal, found: Findings) -> None:
        """Raise the proved lower bounds by the scores at these points."""
        points = points[: max(self.modeller.outputs, 100_000 // (1 + self.modeller.neurons))]
        if self.modeller.domain.constraints:
            points = np.vstack([points, _pulled_inside(self.modeller.domain, points)])
        points, values = self.modeller.at(points)
        scores = values.mig if goal.two_sided else values.lo
        scores = np.fmax(scores, -np.inf)
        found.reach(scores.max(axis=0), points[scores.argmax(axis=0)])
        found.work += self.overhead / 3 + 40 * _ENTRY * len(points) * self.modeller.neurons
        goal.observe(np.arange(len(found.lower)), found.lower)

    def _blame(self, cells: Cells, models: Models, peaks: Array, goal: Goal) -> tuple[Array, NDArray[np.bool_]]:
        """What halving each axis stands to gain, relative to the scale, and the cells where that is nothing."""
        open_ = ~(cells.upper < goal.thresholds)
        relative = np.where(open_, models.blame / goal.scale, 0.0)
        blame, rounding = relative[:-1].sum(axis=2).T + models.vagueness.T, relative[-1].sum(axis=1)
        widths, divisible = self._widths(cells), cells.divisible & self.modeller.relevant
        unknown = ~(blame.sum(axis=1) + rounding < 1e100)
        blame = np.where(unknown[:, None], widths, blame)
        rounding = np.where(unknown, 0.0, rounding + (blame * ~divisible).sum(axis=1))
        blame *= divisible
        # Rounding shrinks with the polynomial, so it is final only once that is nearly flat.
        variation = (np.abs(models.coefficients[1:]).sum(axis=0) / goal.scale * open_).sum(axis=1)
        gap = np.where(open_, (goal.thresholds - np.maximum(peaks, goal.floor)) / goal.scale, np.inf).min(axis=1)
        rounded = blame.sum(axis=1) < rounding / 4
        stuck = rounded & (gap < 4 * rounding) & ~(variation > 64 * rounding)
        if self.modeller.rounds:  # that is far larger than our own rounding, so it is worth closing in on
            stuck &= (gap < rounding) | (variation + blame.sum(axis=1) < rounding / 16)
        stuck |= ~divisible.any(axis=1)
        moving = (self.modeller.terms.full.powers @ np.abs(models.coefficients).sum(axis=2)).T
        moving = np.fmin(moving / moving.sum(axis=1, keepdims=True), 1.0)
        blame += (moving + 1e-3 * widths) * divisible * (rounding[:, None] + 1e-200)
        return blame * (1 + 1e-6 * widths), stuck

    def _split(self, cells: Cells, blame: Array, room: Array, alone: bool) -> Cells:
        # A few cells cost no more than one, so a thin feature is closed in on several halvings at a time.
        spare = int(math.log2(1 + self.overhead / (len(cells) * self.cost(cells)))) if alone else 0
        least = min(max(1, spare), 4)
        return bisected(
            cells, blame, self.modeller.decay, room / 3, least, max(least, min(self.modeller.inputs + 1, 4))
        )


def _pulled_inside(domain: Domain, points: Array) -> Array:
    """The points after a few Newton steps toward just inside the inequalities, where an error often peaks."""
    size = domain.high - domain.low
    nudges = np.vstack([np.zeros_like(size), np.diag(1e-7 * size)])
    for constraint in domain.constraints * 3:
        values = domain.sample(constraint, (points + nudges[:, None]).reshape(-1, len(size))).reshape(len(nudges), -1)
        slopes = (values[1:] - values[0]).T * 1e7
        slopes *= np.where(slopes > 0, points < domain.high, points > domain.low)
        square = (slopes * slopes).sum(axis=1)
        steps = np.fmax(1e-13 * np.sqrt(square) - values[0], 0.0) / square
        points = np.clip(
            points + np.nan_to_num(steps[:, None] * slopes, posinf=0, neginf=0) * size, domain.low, domain.high
        )
    return points


def _both_sides(cells: Cells, kinks: NDArray[np.intp]) -> list[Cells]:
    """Each cell twice, with a kink's switch >= 0 and <= 0."""
    chosen = np.arange(cells.sides.shape[1]) == kinks[:, None]
    return [replace(cells, sides=np.where(chosen, np.int8(side), cells.sides)) for side in (1, -1)]


def is_refuted(goal: Goal, found: Findings) -> bool:
    return not goal.tolerance and bool((found.lower >= goal.thresholds).any())
