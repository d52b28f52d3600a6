"""The largest value and the mean of an expression, at whatever precision it takes ("Norms" in proofs/checker.md).

These enclosures rest on this module, on the kernel's, and on `find_peak` returning pieces of the model that it is
given. No certificate rests on them.
"""

from __future__ import annotations

import functools
import heapq
import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

import mpmath

from constructive.checker.kernel.cells import Cell, CellModel, CellModeller
from constructive.checker.kernel.functions import enclose_boxes
from constructive.checker.kernel.intervals import Interval, Unbounded, binary_exponent
from constructive.checker.kernel.ledger import Halve
from constructive.checker.kernel.models import TaylorModel, exponent_of
from constructive.checker.strategy import geometry
from constructive.checker.strategy.peaks import find_peak
from constructive.claims.defined import is_nonnegative
from constructive.claims.domain import Domain
from constructive.errors import NotReached
from constructive.formula import Formula
from constructive.runtime.budget import Deadline

_PATIENCE = 3_000_000  # steps of work on a value that is not told from zero
_MOST_CELLS = 500_000
_MAY_BE_ZERO = "the value may be zero, which no relative tolerance can reach: give atol"

_number = mpmath.mp.make_mpf  # the mpmath number that has exactly the value of an interval's end


class _Cells:
    """Models an expression on cells, to so many `bits`, and counts the work."""

    def __init__(self, domain: Domain, expression: Formula, bits: int, deadline: Deadline) -> None:
        self.domain, self.bits, self.deadline = domain, bits, deadline
        self.expression, self.work = CellModeller(domain, expression), 0

    def model(self, cell: Cell, split_kinks: bool) -> CellModel | list[Cell]:
        """The model, or cells that cover this one."""
        plan = geometry.plan_for(cell, self.expression, self.bits, geometry.NEVER_NEGLIGIBLE)
        plan = plan if split_kinks else plan._replace(most_kinks=0)
        modeller = self.expression.modeller(cell, plan, self.deadline)
        try:
            return self.expression.model(cell, plan, modeller)
        except Unbounded as fault:
            return _refined(cell, geometry.axis_after(fault, self.domain, cell))
        finally:
            self.work += 300 + 100 * len(self.domain) + modeller.work


def _refined(cell: Cell, axis: int | None) -> list[Cell]:
    step = geometry.refinement(cell, axis)
    return replace(cell, parts=None).halves(step.axis) if isinstance(step, Halve) else [cell.restarted()]


def _first_bits(rtol: float, atol: float) -> int:
    """The accuracy to start with."""
    return 8 - math.frexp(rtol or min(atol, 1))[1]


class Supremum(NamedTuple):
    """mpmath numbers around a supremum, and the floats nearest to a point at which `lower` is reached."""

    lower: Any
    upper: Any
    point: tuple[float, ...]


def maximise(
    domain: Domain, expression: Formula, rtol: float, atol: float, deadline: Deadline, *, two_sided: bool
) -> Supremum:
    """Enclose the supremum of an expression that is defined, or of its size if `two_sided`.

    The ends differ by at most atol, or rtol times the size of either; or NotReached is raised.
    """
    search = _Maximum(domain, expression, rtol, atol, deadline, two_sided)
    order = itertools.count()
    todo: list[tuple[Any, int, Cell]] = [(-math.inf, 0, Cell.whole(domain))]  # by minus an upper bound
    while todo and not (search.has_value and todo[0][0] >= _number((-search.enough).hi)):
        deadline.enforce()
        *_, cell = heapq.heappop(todo)
        if search.seems_zero() and (search.cells.work > _PATIENCE or max(cell.depths) > geometry.FINEST // 4):
            raise NotReached(_MAY_BE_ZERO)
        if len(todo) > _MOST_CELLS:
            raise NotReached("the maximum needs too many cells: loosen rtol")
        top, parts = search.examine(cell)
        for part in parts:
            heapq.heappush(todo, (-math.inf if top is None else _number((-top).lo), -next(order), part))
    if not search.has_value:
        raise NotReached("no point of the domain was found")
    return Supremum(_number(search.best.lo), _number(search.enough.hi), search.best_point)


class _Maximum:
    """Once it `has_value`, the score reaches `best`. A cell is done when the score is at most `enough` on it.

    `enough` never falls. It, `best` and `room`, which is half the width that is allowed, are single numbers.
    """

    def __init__(
        self, domain: Domain, expression: Formula, rtol: float, atol: float, deadline: Deadline, two_sided: bool
    ) -> None:
        self.domain, self.deadline, self.two_sided = domain, deadline, two_sided
        self.rtol, self.atol, self.wanted_bits = min(rtol, 0.5), atol, _first_bits(rtol, atol)
        self.cells = _Cells(domain, expression, self.wanted_bits, deadline)
        self.has_value = False
        self.best_point: tuple[float, ...] = ()
        self.best = self.enough = self.room = Interval.of(0, 64)
        for s in (Fraction(-4, 11), Fraction(9, 13), Fraction(-1), Fraction(1)):
            self.visit(Cell.whole(domain), [s] * len(domain))
        if self.room.sign:  # a small value is most likely a difference of parts near 1
            self.cells.bits = max(self.wanted_bits, min(-binary_exponent(self.room.hi), 250))

    def seems_zero(self) -> bool:
        is_tiny = not self.two_sided and binary_exponent(self.room.hi) < -geometry.FINEST // 5
        return self.has_value and not self.atol and (is_tiny or not self.room.sign)

    def settles(self, scores: Interval) -> bool:
        return self.has_value and (self.enough - scores).nonnegative

    def visit(self, cell: Cell, coordinates: Sequence[Fraction]) -> None:
        """Evaluate at a point, with more bits until the value is sharp or of no interest."""
        point = geometry.point_in(self.domain, cell, coordinates)
        while geometry.fineness(cell) <= geometry.FINEST:
            value = self.cells.expression.value_at(point, geometry.precision(self.cells.bits + 64, cell), self.deadline)
            cell = replace(cell, restarts=cell.restarts + 3)
            if value is None or not value.finite:
                continue
            score = abs(value) if self.two_sided else value
            if not self.has_value or (score - self.best).sign > 0:
                self.best_point = tuple(map(float, point))
            self.best = (score.maximum(self.best) if self.has_value else score).lowest()
            self.room = (abs(self.best) * Fraction(self.rtol)).maximum(Interval.of(self.atol, 64)).lowest() / 2
            enough = (self.best + self.room).lowest()
            self.enough = enough.maximum(self.enough) if self.has_value else enough
            self.has_value = True
            if self.settles(score + self.room * Fraction(3, 4)):
                return

    def examine(self, cell: Cell) -> tuple[Interval | None, list[Cell]]:
        """An interval whose upper end bounds the score on the cell, and cells that cover what is not done of it."""
        found = self.cells.model(cell, split_kinks=True)
        if isinstance(found, list):
            return None, found
        model, top = found.model, abs(found.range) if self.two_sided else found.range
        if self.settles(top):
            return top, []
        mag = model.norm + model.remainder
        span = Interval.scaled(-mag - 1, mag + 1, model.scale, model.space.prec)
        enough = self.enough.within(span).integers(model.scale)[0] if self.has_value else -mag - 1
        room = self.room.within(span).integers(model.scale)[0] if self.room.sign else mag >> self.wanted_bits
        slack = max(model.remainder // 2 + room // 4, mag >> (model.space.prec - 16))
        peak = find_peak(model, found.constraints, (-1, 1) if self.two_sided else (1,), enough, slack, self.deadline)
        self.cells.work += peak.work
        upper = peak.pieces.upper()
        if upper is None:
            return top, []
        top = top.minimum(upper)
        if peak.point and peak.value > enough - 2 * room - model.remainder:
            self.visit(cell, peak.point)
            # The largest value often lies at an end, where the expression may be exact.
            if (ends := [Fraction(round(s)) if abs(s) > 0.99 else s for s in peak.point]) != peak.point:
                self.visit(cell, ends)
        if self.settles(top) or self.breaks_a_strict_inequality(found.cell):
            return top, []
        log2_remainder, axis = geometry.worst_remainder(found)
        is_sharp = binary_exponent(self.room.hi) - 3 if self.room.sign else model.log2_mag - self.wanted_bits
        return top, _refined(found.cell, geometry.widest_axis(found) if log2_remainder < is_sharp else axis)

    def breaks_a_strict_inequality(self, cell: Cell) -> bool:
        """Whether g <= 0 on the whole box, for a g > 0 of the domain. No enclosure shows that where g touches 0."""
        enclose = functools.partial(enclose_boxes, deadline=self.deadline)
        strict = self.domain.strict.intersection(cell.constraints)
        return any(is_nonnegative(-g, cell.box(self.domain), enclose, self.deadline) for g in strict)


def mean(domain: Domain, expression: Formula, rtol: float, atol: Fraction, deadline: Deadline) -> tuple[Any, Any]:
    """mpmath numbers around the mean over the box of an expression >= 0, no wider than max(rtol·upper, atol)."""
    cells = _Cells(domain, expression, _first_bits(rtol, float(atol)), deadline)
    todo = [Cell.whole(domain)]
    parts: list[tuple[Cell, int | None, Interval]] = []  # each with its axis to split and its share of the mean
    while len(parts) < _MOST_CELLS:
        while todo:
            deadline.enforce()
            found = cells.model(todo.pop(), split_kinks=False)
            if isinstance(found, list):
                todo += found
                continue
            volume = Fraction(1, 2 ** sum(found.cell.depths))
            value = mean_of(found.model).within(found.range).clamped(0) * volume
            parts.append((replace(found.cell, parts=None), found.model.split_axis, value))
        total = functools.reduce(Interval.__add__, (value for _, _, value in parts))
        room = (total.highest() * Fraction(min(rtol, 1))).maximum(Interval.of(atol, 64))
        if (room - total.width()).nonnegative:
            return _number(total.lo), _number(total.hi)
        if cells.work > _PATIENCE and not atol and not total.sign:
            raise NotReached(_MAY_BE_ZERO)
        widths = [value.width().highest() for _, _, value in parts]
        widest = functools.reduce(Interval.maximum, widths)
        wide = [(width * 64 - widest).nonnegative for width in widths]
        todo = [new for cell, axis, _ in itertools.compress(parts, wide) for new in _refined(cell, axis)]
        parts = [part for part, cut in zip(parts, wide, strict=True) if not cut]
    raise NotReached("the mean needs too many cells: loosen rtol")


def mean_of(model: TaylorModel) -> Interval:
    """Enclose the mean over the cube. That of a monomial is Π 1/(eⱼ + 1) if all its exponents are even, else 0."""
    total = 0
    for key, c in model.terms.items():
        exponents = [exponent_of(key, axis) for axis in range(model.space.axes)]
        if not any(e % 2 for e in exponents):
            total += c // math.prod(e + 1 for e in exponents)
    floors = len(model.terms.keys() - {0})
    return Interval.scaled(total - model.remainder, total + floors + model.remainder, model.scale, model.space.prec)
