"""The account of a proof: which cells are still open, and the verdict (the theorem of proofs/checker.md).

A strategy only chooses among steps that are each sound. A bad choice costs time, and never the truth.
"""

from __future__ import annotations

import functools
import math
import operator
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Protocol

import numpy as np

from constructive.checker.kernel.allowance import allowance, allowance_network
from constructive.checker.kernel.cells import LEAST_PREC, Cell, CellModel, CellModeller, Plan, cell_modeller
from constructive.checker.kernel.functions import enclose_boxes
from constructive.checker.kernel.intervals import Interval, Unbounded
from constructive.checker.kernel.pieces import Pieces
from constructive.claims.claim import Approximation, Claim, Proposition
from constructive.claims.defined import Boxes, is_nonnegative_on, require_activations, require_defined
from constructive.claims.domain import Domain
from constructive.claims.inequality import Inequality, Outcome
from constructive.claims.rounding import NotEvaluable
from constructive.claims.tolerance import computed_outputs
from constructive.errors import OutOfTime
from constructive.formula.decimals import float_above, float_below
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


class Proof:
    """One attempt to prove a claim. It is complete when every task that it has issued has come back empty."""

    def __init__(self, claim: Claim, deadline: Deadline) -> None:
        """Raise InputError if the claim is certainly undefined or its domain empty, and NotReached if it may be."""
        self.claim, self.domain, self.deadline = claim, claim.problem.domain, deadline
        enclose = functools.partial(enclose_boxes, deadline=deadline)
        require_defined(claim.problem, enclose, deadline)
        if isinstance(claim, Approximation) and claim.requirements:
            require_defined(claim.requirements.problem, enclose, deadline)
        self.inequalities = _with_rounding(claim, deadline)
        expressions = [inequality.expression for inequality in (*claim.inequalities, *(self.inequalities or ()))]
        require_activations(expressions, self.domain, enclose, deadline)
        self._open: dict[uuid.UUID, Task] = {}
        self._refutation: Outcome | None = None
        for number, inequality in enumerate(self.inequalities or ()):
            self._issue(Task(uuid.uuid4(), self.domain, inequality, number, (Cell.whole(self.domain),)))

    def _issue(self, task: Task) -> Task:
        self._open[task.ticket] = task
        return task

    def open_tasks(self) -> list[Task]:
        return list(self._open.values())

    def record(self, progress: Progress) -> list[Task]:
        """Strike off a task, and issue new ones for the cells that it left. They are dealt in two, for more workers."""
        task = self._open.pop(progress.ticket)
        last_first = progress.left[::-1]
        hands = [last_first[1::2], last_first[0::2]]
        return [self._issue(replace(task, ticket=uuid.uuid4(), cells=hand[::-1])) for hand in hands if hand]

    def try_witness(self, number: int, point: Sequence[float], prec: int) -> bool:
        """Whether the claim's inequality of this number, as stated, provably fails at the nearest point of the box."""
        stated = self.claim.inequalities[number]
        witness = tuple(np.clip(point, self.domain.low, self.domain.high).tolist())
        prec = max(operator.index(prec), LEAST_PREC)
        value = cell_modeller(self.domain, stated.expression).value_at(witness, prec, self.deadline)
        if value is None or not fails(stated, scores_of(stated, value)):
            return False
        unknown = Outcome.unknown(self.claim.inequalities, "")
        lower = list(unknown.lower)
        lower[number] = _float_below(scores_of(stated, value))
        self._refutation = Outcome("refuted", tuple(lower), unknown.upper, witness)
        return True

    def outcome(self, reason: str) -> Outcome:
        """The verdict. `reason` is given with any but "proved"."""
        if self._refutation is not None:
            return replace(self._refutation, reason=reason)
        unknown = Outcome.unknown(self.claim.inequalities, reason)
        if self.inequalities is None or self._open:
            return unknown
        upper = tuple(float_above(inequality.threshold) for inequality in self.inequalities)
        return Outcome("proved", unknown.lower, upper)


def _with_rounding(claim: Claim, deadline: Deadline) -> tuple[Inequality, ...] | None:
    """Inequalities from which the whole claim follows, or None if the rounding of its network has no bound."""
    if isinstance(claim, Proposition) or claim.arithmetic == "exact":
        return claim.inequalities
    domain, network, arithmetic = claim.problem.domain, claim.network, claim.arithmetic
    absolute = functools.partial(allowance, network.graph(domain.names), domain, arithmetic, deadline)
    relative = functools.partial(allowance_network, domain, arithmetic=arithmetic)
    try:
        return claim.inequalities_of(
            computed_outputs(network, domain.names, claim.rtol, arithmetic, absolute, relative)
        )
    except (NotEvaluable, Unbounded):
        return None


def _float_below(x: Interval) -> float:
    """A float that no member is below. An end beyond the range of floats is never written out as a fraction."""
    if (x + 2**1023).sign <= 0:
        return -math.inf
    low, _ = x.minimum(Interval.of(2**1023, x.prec)).lowest().integers(-1100)
    return float_below(Fraction(low, 1 << 1100))
