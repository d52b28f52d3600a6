"""The steps of one task: model a cell, look for its peak, and close it, cut it or offer a witness."""

from __future__ import annotations

import contextlib
import functools
import math
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from constructive.checker.kernel.arrays import MACHINE_PREC
from constructive.checker.kernel.cells import Cell, CellModel, Plan, cell_modeller
from constructive.checker.kernel.intervals import Interval, Unbounded, binary_exponent
from constructive.checker.kernel.ledger import Argue, Close, Halve, Step, Stop, Task, fails, holds, scores_of
from constructive.checker.strategy import geometry
from constructive.checker.strategy.hints import Guide, cuts_of
from constructive.checker.strategy.peaks import find_peak
from constructive.claims.domain import Domain
from constructive.claims.inequality import Inequality
from constructive.errors import NotReached, OutOfTime
from constructive.formula.tree import walk
from constructive.runtime.budget import NEVER, Deadline

_TASK_WORK = 400_000  # in steps of very roughly a microsecond
_FIRST_REACH = 4  # of the prover's cells, that one model is expected to settle
_ARGUMENTS, _ARGUED_BOXES = 4, 96  # that may fail in one task, and the boxes in each
_LONG_PROOF = 5  # levels of halving
_MANY_NEURONS = 64
_MACHINE_DEPTH = 20  # halvings of one axis, beyond which machine integers are too short
_SCATTERED = 17  # points, a prime number of them
_CLOSEST = 80  # a score within 2^−80 of its threshold, relatively, is not told from it
_ROUND_BITS = 20  # of a round number, beside the length of its range
_SPECK_LEVELS = 8  # of halving, from one test of the rounding to the next
_TINY = -1100  # the logarithm of a scale below all floats


class Suspect(NamedTuple):
    """A point at which the task's inequality fails, as so many bits show."""

    point: tuple[float, ...]
    prec: int


class Note(NamedTuple):
    """Why a task stopped: at a suspect, at an obstacle, or else only to let others have their turn."""

    work: int
    suspect: Suspect | None = None
    obstacle: str = ""


def suspect_at(
    domain: Domain, inequality: Inequality, point: tuple[float, ...], prec: int, deadline: Deadline
) -> Suspect | None:
    """The point, if the inequality fails there."""
    value = cell_modeller(domain, inequality.expression).value_at(point, prec, deadline)
    return Suspect(point, prec) if value and fails(inequality, scores_of(inequality, value)) else None


class Bisection:
    """A `Strategy` for one task."""

    def __init__(self, splits: tuple[int, ...], may_tie: bool, deadline: Deadline, task: Task) -> None:
        self.deadline = deadline
        self.domain, self.inequality = task.domain, task.inequality
        self.expression = cell_modeller(task.domain, task.inequality.expression)
        self.log2_scale, self.bits = _accuracy(task.domain, task.inequality)
        self.is_rounded = any(node.op == "computed" for node in walk([task.inequality.expression]))
        # The neurons of a long first layer are folded on large cells, so each of those is worth its model.
        self.is_long = self.expression.ridges is not None and len(self.expression.ridges.alphas) > _MANY_NEURONS
        self.guide = Guide(cuts_of(splits, len(self.domain)), math.inf if self.is_long else _FIRST_REACH)
        self.arguments_left = _ARGUMENTS if may_tie and not task.inequality.strict else 0
        self.argued: Cell | None = None
        self.work = 0

    def charge(self, work: int) -> None:
        self.work += 300 + 100 * len(self.domain) + work

    def plan(self, cell: Cell) -> Plan | Step:
        if self.work >= _TASK_WORK:
            return Stop(Note(self.work))
        if (axis := self.guide.axis_to_skip(cell)) is not None:
            return Halve(axis)
        plan = geometry.plan_for(cell, self.expression, self.bits, self.log2_scale)
        if len(cell.depths) > 3 and not self.is_long:  # Halving what was folded would cost more than a new model.
            plan = plan._replace(log2_negligible=geometry.NEVER_NEGLIGIBLE)
        # Machine integers pay on deep networks, and in a long proof in many variables.
        pays = geometry.shape_of(self.expression).depth or (len(cell.depths) > 2 and sum(cell.depths) >= _LONG_PROOF)
        is_tried = pays and not cell.restarts and max(cell.depths) <= _MACHINE_DEPTH
        return plan._replace(prec=MACHINE_PREC) if is_tried and self.log2_floor < self.log2_scale - 6 else plan

    @property
    def log2_floor(self) -> float:
        return _machine_rounding(self.domain, self.inequality)

    @property
    def log2_tie(self) -> int:
        """The logarithm of a difference that is not told from 0. A threshold may be far below the usual room."""
        threshold = self.inequality.threshold
        return min(self.log2_scale, _log2(Interval.of(threshold, 64)) if threshold else self.log2_scale) - _CLOSEST

    def step(self, cell: Cell, found: CellModel | Unbounded) -> Step:
        try:
            if isinstance(found, Unbounded):
                return geometry.refinement(cell, geometry.axis_after(found, self.domain, cell))
            return self._examine(found)
        except OutOfTime:
            raise
        except NotReached as error:
            centre = geometry.point_in(self.domain, cell, [Fraction(0)] * len(self.domain))
            obstacle = f"{error} near {geometry.place(self.domain, centre)}"
            return Stop(Note(self.work, self._suspect_elsewhere(), obstacle))

    def _examine(self, found: CellModel) -> Step:
        cell, model, signs = found.cell, found.model, self.inequality.signs
        fineness = geometry.fineness(cell)
        log2_remainder, axis = geometry.worst_remainder(found)
        # Products of vectors put their remainders down to no axis. A negligible one is folded, and needs a restart.
        if axis is None and self.is_rounded and log2_remainder > self.log2_scale - fineness + 2:
            used, ranges = self.inequality.expression.variables, self.domain.ranges.items()
            axes = [j for j, (name, (low, high)) in enumerate(ranges) if name in used and low < high]
            axis = min(axes, key=cell.depths.__getitem__, default=None)
        enough, _ = Interval.of(self.inequality.threshold, model.space.prec).integers(model.scale)
        enough -= self.inequality.strict
        point = [Fraction(0)] * model.space.axes
        value = None if found.constraints else max(sign * model.terms.get(0, 0) for sign in signs)
        # The bound is at least the constant term plus the remainder, unless constraints cut off part of the cell.
        least_score = 0 if self.inequality.two_sided else model.terms.get(0, 0)
        if least_score + model.remainder <= enough or found.constraints:
            resolution, _ = Interval.scaled(1, 1, self.log2_scale - 1 - fineness, 64).integers(model.scale)
            peak = find_peak(model, found.constraints, signs, enough, model.remainder // 2 + resolution, self.deadline)
            self.work += peak.work
            upper = peak.pieces.upper()
            if upper is None or holds(self.inequality, upper):
                return Close(peak.pieces)
            point, value = (peak.point, peak.value) if peak.point else (point, None)
            if peak.crowded and log2_remainder < self.log2_scale - 4:
                axis = geometry.widest_axis(found)
            elif log2_remainder < self.log2_scale - fineness - 2:
                axis = None
        if value is not None and value - model.remainder > enough:
            for coordinates in (point, *geometry.moved_inward(point, found)):
                if suspect := self._suspect(cell, coordinates):
                    return Stop(Note(self.work, suspect))
        if value is not None and self._is_lost_to_rounding(cell, point):
            raise NotReached("the bound leaves too little room for rounding")
        if (axis is None or not any(cell.depths)) and self._may_argue(cell):
            return Argue(_ARGUED_BOXES if axis is None else 1)
        if axis is None and fineness >= _CLOSEST and log2_remainder < self.log2_tie:
            return self._stop_at_a_tie(cell, point)
        hinted_axis = self.guide.failed(cell)
        if model.space.prec == MACHINE_PREC and log2_remainder <= self.log2_floor + 3:
            axis = None
        elif axis is not None and hinted_axis is not None:
            axis = hinted_axis
        return geometry.refinement(cell, axis, upper_first=axis is not None and point[axis] > 0)

    def _may_argue(self, cell: Cell) -> bool:
        """No model settles a cell in which the two sides meet. A cell that comes back was argued in vain."""
        last, self.argued = self.argued, replace(cell, parts=None)
        self.arguments_left -= last == self.argued
        return self.arguments_left > 0 and last != self.argued

    def _is_lost_to_rounding(self, cell: Cell, coordinates: list[Fraction]) -> bool:
        """Whether even a speck of a cell, at this point, is not settled. No halving shrinks a network's rounding."""
        if not self.is_rounded or (sum(cell.depths) + 1) % _SPECK_LEVELS:
            return False
        speck = geometry.speck(cell, coordinates)
        plan = geometry.plan_for(speck, self.expression, self.bits, self.log2_scale)._replace(degree=1, most_kinks=0)
        try:
            found = self.expression.model(speck, plan, self.expression.modeller(speck, plan, self.deadline))
        except Unbounded:
            return True
        return isinstance(found, CellModel) and not holds(self.inequality, scores_of(self.inequality, found.range))

    def _stop_at_a_tie(self, cell: Cell, coordinates: list[Fraction]) -> Stop:
        """Where the two sides meet, a strict inequality fails. That is most often at an end or at a round number."""
        peak = geometry.point_in(self.domain, cell, coordinates)
        ranges = self.domain.ranges.values()
        roundest = [_roundest(x, low, high) for x, (low, high) in zip(peak, ranges, strict=True)]
        suspect = self._suspect_at(cell, roundest) or self._suspect_elsewhere()
        place = geometry.place(self.domain, roundest)
        return Stop(
            Note(self.work, suspect, f"the two sides may meet near {place}, but no witness in float64 was found")
        )

    def _suspect(self, cell: Cell, coordinates: list[Fraction]) -> Suspect | None:
        return self._suspect_at(cell, geometry.point_in(self.domain, cell, coordinates))

    def _suspect_at(self, cell: Cell, near: list[Fraction]) -> Suspect | None:
        """The floats nearest to a point, if the inequality fails there."""
        prec = geometry.precision(self.bits + 64, cell)
        return suspect_at(self.domain, self.inequality, tuple(map(float, near)), prec, self.deadline)

    def _suspect_elsewhere(self) -> Suspect | None:
        """A claim that is hard to settle in one place may be plainly false in another."""
        corners = [[Fraction(end)] * len(self.domain) for end in (-1, 1)]
        with contextlib.suppress(OutOfTime):
            for coordinates in _scattered(len(self.domain)) + corners:
                if suspect := self._suspect(Cell.whole(self.domain), coordinates):
                    return suspect
        return None


def _roundest(x: Fraction, low: Fraction, high: Fraction) -> Fraction:
    """An end of the range that is very near to x, or else x with fewer bits."""
    step = Fraction(2) ** (math.frexp(high - low)[1] - _ROUND_BITS)
    return next((end for end in (low, high) if abs(x - end) <= step), round(x / step) * step)


def _scattered(axes: int) -> list[list[Fraction]]:
    """Points spread over the cube [−1, 1]ⁿ."""
    return [[Fraction(2 * (k * 3**j % _SCATTERED), _SCATTERED) - 1 for j in range(axes)] for k in range(1, _SCATTERED)]


@functools.lru_cache(maxsize=4)
def _accuracy(domain: Domain, inequality: Inequality) -> tuple[int, int]:
    """The logarithm of a difference that matters, and the bits that cancel before the expression is so small."""
    log2_scale = _log2(Interval.of(inequality.threshold, 64))
    if not inequality.two_sided:  # the threshold may be 0, so what matters is the room under it
        expression, whole = cell_modeller(domain, inequality.expression), Cell.whole(domain)
        values = [expression.value_at(geometry.point_in(domain, whole, s), 128, NEVER) for s in _scattered(len(domain))]
        rooms = [_log2(value - inequality.threshold) for value in values if value and value.finite]
        log2_scale = min(max(min(rooms, default=0), _TINY), -_TINY)
    outputs = [node.args[0].value for node in walk([inequality.expression]) if node.op == "component"]
    largest = max((abs(array).max(initial=0) for layer in outputs for array in getattr(layer, "arrays", ())), default=0)
    return log2_scale, min(max(math.frexp(largest)[1] - log2_scale, 8), 128)


@functools.lru_cache(maxsize=4)
def _machine_rounding(domain: Domain, inequality: Inequality) -> float:
    """The logarithm of about what machine integers add to a remainder."""
    expression, whole = cell_modeller(domain, inequality.expression), Cell.whole(domain)
    log2_scale, bits = _accuracy(domain, inequality)

    def log2_remainder(speck: Cell, prec: int) -> float:
        plan = geometry.plan_for(speck, expression, bits, log2_scale)._replace(prec=prec, most_kinks=0)
        found = expression.model(speck, plan, expression.modeller(speck, plan, NEVER))
        return found.model.log2_remainder if isinstance(found, CellModel) else math.inf

    seen = []
    for coordinates in _scattered(len(domain))[:3]:
        with contextlib.suppress(Unbounded):
            speck = replace(geometry.speck(whole, coordinates), constraints=())
            usual, shorter = log2_remainder(speck, MACHINE_PREC), log2_remainder(speck, MACHINE_PREC - 6)
            # With a network's own rounding in the remainder, ours shows only if fewer bits make it worse.
            seen.append(min(usual, shorter - 6))
    return max(seen, default=math.inf)


def _log2(x: Interval) -> int:
    return binary_exponent(abs(x).hi) if abs(x).highest().sign else _TINY
