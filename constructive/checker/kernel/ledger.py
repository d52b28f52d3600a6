"""The account of a proof: which cells are still open (the theorem of proofs/checker.md).

A strategy only chooses among steps that are each sound. A bad choice costs time, and never the truth.
"""

from __future__ import annotations

import functools
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Protocol

from constructive.checker.kernel.cells import Cell, CellModel, CellModeller, Plan, cell_modeller
from constructive.checker.kernel.functions import enclose_boxes
from constructive.checker.kernel.intervals import Interval, Unbounded
from constructive.checker.kernel.pieces import Pieces
from constructive.claims.defined import Boxes, is_nonnegative_on
from constructive.claims.domain import Domain
from constructive.claims.inequality import Inequality
from constructive.claims.structure import Decomposition, decomposed
from constructive.errors import OutOfTime
from constructive.formula import Formula
from constructive.runtime.budget import Deadline


@dataclass(frozen=True)
class Halve:
    axis: int
    upper_first: bool = False


@dataclass(frozen=True)
class Restart:
    """Forget what was folded, so that the cell can be modelled with more bits."""


@dataclass(frozen=True)
class Close:
    """The cell is done if these pieces are of its model, and their bound meets the inequality."""

    pieces: Pieces


@dataclass(frozen=True)
class Argue:
    """The cell is done if exact arguments about signs, on so many boxes, show an inequality that is not strict."""

    most_boxes: int


@dataclass(frozen=True)
class Stop:
    """End the task, and hand back its open cells. The note means nothing to the kernel."""

    note: Any


Step = Halve | Restart | Close | Argue | Stop


class Strategy(Protocol):
    """Chooses the steps of one task."""

    def plan(self, cell: Cell) -> Plan | Step:
        """How to model the cell, or a step that needs no model."""

    def step(self, cell: Cell, found: CellModel | Unbounded) -> Step:
        """What to do with a cell that its model's range does not settle."""

    def charge(self, work: int) -> None:
        """Hear of the work that a model took."""


@dataclass(frozen=True)
class Task:
    """Cells on which an inequality is still to be shown, the next one last. `number` says which of the claim's."""

    ticket: uuid.UUID
    domain: Domain
    inequality: Inequality
    number: int
    cells: tuple[Cell, ...]


@dataclass(frozen=True)
class Progress:
    """The inequality holds on all the cells of a task if it holds on those that are `left`. `advance` makes these."""

    ticket: uuid.UUID
    left: tuple[Cell, ...]
    note: Any = None


def holds(inequality: Inequality, scores: Interval) -> bool:
    """Whether every score in the interval meets the inequality."""
    room = inequality.threshold - scores
    return room.sign > 0 if inequality.strict else room.nonnegative


def fails(inequality: Inequality, scores: Interval) -> bool:
    """Whether every score in the interval breaks it."""
    excess = scores - inequality.threshold
    return excess.nonnegative if inequality.strict else excess.sign > 0


def scores_of(inequality: Inequality, values: Interval) -> Interval:
    return abs(values) if inequality.two_sided else values


def advance(strategy_for: Callable[[Task], Strategy], deadline: Deadline, task: Task) -> Progress:
    """Put cells that cover what is not proved in the place of each cell, until the strategy or the time stops it."""
    on_cells, strategy = cell_modeller(task.domain, task.inequality.expression), strategy_for(task)
    left = list(task.cells)
    while left:
        try:
            deadline.enforce()
            cover = _cover(left[-1], on_cells, task.inequality, strategy, deadline)
        except OutOfTime:
            break
        if isinstance(cover, Stop):
            return Progress(task.ticket, tuple(left), cover.note)
        left[-1:] = cover
    return Progress(task.ticket, tuple(left))


def _cover(
    cell: Cell, on_cells: CellModeller, inequality: Inequality, strategy: Strategy, deadline: Deadline
) -> list[Cell] | Stop:
    """Cells that cover all the points of this one at which the inequality is not yet shown."""
    plan = strategy.plan(cell)
    if not isinstance(plan, Plan):
        return _take(plan, cell)
    modeller = on_cells.modeller(cell, plan, deadline)
    try:
        found = on_cells.model(cell, plan, modeller)
    except Unbounded as fault:
        return _take(strategy.step(cell, fault), cell)
    finally:
        strategy.charge(modeller.work)
    if isinstance(found, list):
        return found
    if holds(inequality, scores_of(inequality, found.range)):
        return []
    step = strategy.step(cell, found)
    if isinstance(step, Close) and _closes(step.pieces, found, inequality):
        return []
    if isinstance(step, Argue) and _is_argued(step, cell, on_cells.domain, inequality, deadline):
        return []
    return _take(step, found.cell)


def _closes(pieces: Pieces, found: CellModel, inequality: Inequality) -> bool:
    if pieces.f is not found.model or pieces.constraints is not found.constraints or pieces.signs != inequality.signs:
        return False
    upper = pieces.upper()
    return upper is None or holds(inequality, upper)


def _is_argued(step: Argue, cell: Cell, domain: Domain, inequality: Inequality, deadline: Deadline) -> bool:
    boxes = Boxes(domain, functools.partial(enclose_boxes, deadline=deadline), deadline)
    rooms = [inequality.threshold - sign * inequality.expression for sign in inequality.signs]
    is_shown = (is_nonnegative_on(room, cell.box(domain), boxes, step.most_boxes) for room in rooms)
    return not inequality.strict and all(is_shown)


def _take(step: Step, cell: Cell) -> list[Cell] | Stop:
    if isinstance(step, Halve):
        lower, upper = cell.halves(step.axis)
        return [lower, upper] if step.upper_first else [upper, lower]
    if isinstance(step, Restart):
        return [cell.restarted()]
    return step if isinstance(step, Stop) else [cell]


class Ledger:
    """The open tasks of some inequalities, whose expressions are defined. When none is left, they all hold."""

    def __init__(self, domain: Domain, inequalities: Sequence[Inequality], deadline: Deadline, pursue: Pursue) -> None:
        self.domain, self.inequalities, self.deadline = domain, tuple(inequalities), deadline
        self._boxes = boxes_of(domain, deadline, pursue)
        self._open: dict[uuid.UUID, Task] = {}
        self._parts: dict[int, Decomposition | None] = {}
        for number in range(len(self.inequalities)):
            self.reopen(number)

    def parts_of(self, number: int) -> Decomposition | None:
        if number not in self._parts:
            self._parts[number] = decomposed(self.inequalities[number].expression, self._boxes)
        return self._parts[number]

    def reopen(self, number: int, ranges: Sequence[tuple[float, float]] | None = None) -> list[Task]:
        """Start an inequality afresh: on the whole domain or, given guesses at their ranges, on its parts."""
        number = range(len(self.inequalities)).index(number)
        goals = [(self.domain, self.inequalities[number])]
        if ranges is not None and (decomposition := self.parts_of(number)):
            shares = decomposition.shared_out(self.inequalities[number], ranges)
            goals = [(part.domain, share) for part, share in zip(decomposition.parts, shares, strict=True)]
        tasks = [Task(uuid.uuid4(), domain, goal, number, (Cell.whole(domain),)) for domain, goal in goals]
        others = {ticket: task for ticket, task in self._open.items() if task.number != number}
        self._open = others | {task.ticket: task for task in tasks}
        return tasks

    def _issue(self, task: Task) -> Task:
        self._open[task.ticket] = task
        return task

    def open_tasks(self) -> list[Task]:
        return list(self._open.values())

    def record(self, progress: Progress) -> list[Task]:
        """Strike off a task, and issue new ones for the cells that it left. They are dealt in two, for more workers."""
        task = self._open.pop(progress.ticket)
        return [self._issue(replace(task, ticket=uuid.uuid4(), cells=cells)) for cells in _dealt_in_two(progress.left)]


def _dealt_in_two(cells: tuple[Cell, ...]) -> list[tuple[Cell, ...]]:
    """Every second cell, and the others, which have the last one. Each keeps its order, and neither is empty."""
    last_first = cells[::-1]
    hands = [last_first[1::2], last_first[0::2]]
    return [hand[::-1] for hand in hands if hand]


Pursue = Callable[[Ledger], object]  # a strategy's work on all the tasks of a ledger


def boxes_of(domain: Domain, deadline: Deadline, pursue: Pursue) -> Boxes:
    """The domain as the exact arguments of `claims` see it, in the checker's arithmetic."""

    def is_positive(u: Formula, on: Domain) -> bool:
        ledger = Ledger(on, [Inequality(-u, Fraction(0), strict=True)], deadline, pursue)
        pursue(ledger)
        return not ledger.open_tasks()

    return Boxes(domain, functools.partial(enclose_boxes, deadline=deadline), deadline, is_positive)
