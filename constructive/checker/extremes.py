"""The largest value and the mean of a formula, at whatever precision it takes. See proofs/checker.md."""

from __future__ import annotations

import functools
import heapq
import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

from constructive.checker.cells import FINEST, Cell, Target, View
from constructive.checker.intervals import Interval, magnitude, to_mpf
from constructive.checker.peaks import peak
from constructive.claims.problem import Problem
from constructive.errors import NotReached
from constructive.runtime.budget import Deadline

_NEVER = -(1 << 62)  # a size at which nothing is folded
_PATIENCE = 3_000_000  # steps of work on a value that is not told from zero
_MOST_CELLS = 500_000
_MAY_BE_ZERO = "the value may be zero, which no relative tolerance can reach: give atol"


def maximise(
    problem: Problem, rtol: float, atol: float, deadline: Deadline, *, signed: bool = False
) -> tuple[Any, Any]:
    """mpmath numbers around the supremum of |f|, or of f if signed, for one formula that is defined.

    They differ by at most atol, or rtol times the size of either; or NotReached is raised.
    """
    search = _Search(problem, rtol, atol, deadline, signed)
    order = itertools.count()
    todo: list[tuple[Any, int, Cell]] = [(-math.inf, 0, Cell.whole(problem.domain))]  # by minus an upper bound
    while todo and not (search.seen and todo[0][0] >= to_mpf((-search.enough).hi)):
        deadline.enforce()
        cell = heapq.heappop(todo)[-1]
        if search.seems_zero() and (search.work > _PATIENCE or max(cell.depths) > FINEST // 4):
            raise NotReached(_MAY_BE_ZERO)
        if len(todo) > _MOST_CELLS:
            raise NotReached("the maximum needs too many cells: loosen rtol")
        top, parts = search.examine(cell)
        for part in parts:
            heapq.heappush(todo, (-math.inf if top is None else to_mpf((-top).lo), -next(order), part))
    if not search.seen:
        raise NotReached("no point of the domain was found")
    return to_mpf(search.best.lo), to_mpf(search.enough.hi)


class _Search:
    """Once a value is `seen`, f reaches `best`; a cell is done when f is at most `enough` on it, which never falls.

    These and `room`, half the width that is allowed, are single numbers.
    """

    def __init__(self, problem: Problem, rtol: float, atol: float, deadline: Deadline, signed: bool) -> None:
        self.rtol, self.atol, self.deadline, self.signed = min(rtol, 0.5), atol, deadline, signed
        self.wanted = _bits(rtol, atol)
        self.target, self.work, self.seen = Target(problem, None, 0, self.wanted), 0, False
        self.best = self.enough = self.room = Interval.of(0, 64)
        whole = Cell.whole(problem.domain)
        for s in (Fraction(-4, 11), Fraction(9, 13), Fraction(-1), Fraction(1)):
            self.visit(whole, [s] * len(problem.domain))
        if self.room.sign:  # a small value is most likely a difference of parts near 1
            self.target = Target(problem, None, 0, max(self.wanted, min(-magnitude(self.room.hi), 250)))

    def seems_zero(self) -> bool:
        tiny = not self.room.sign or (self.signed and magnitude(self.room.hi) < -FINEST // 5)
        return self.seen and tiny and not self.atol

    def settles(self, values: Interval) -> bool:
        return self.seen and (self.enough - values).nonnegative

    def visit(self, cell: Cell, s: Sequence[Fraction]) -> None:
        """Evaluate at a point, with more bits until the value is sharp or of no interest."""
        point = self.target.point(cell, s)
        while cell.fineness <= FINEST:
            value = self.target.at(point, cell, 0, self.deadline)
            cell = replace(cell, fineness=8 * cell.fineness)
            if value is None or not value.finite:
                continue
            value = value if self.signed else abs(value)
            self.best = (value.maximum(self.best) if self.seen else value).lowest()
            self.room = (abs(self.best) * Fraction(self.rtol)).maximum(Interval.of(self.atol, 64)).lowest() / 2
            enough = (self.best + self.room).lowest()
            self.enough, self.seen = enough.maximum(self.enough) if self.seen else enough, True
            if self.settles(value + self.room * Fraction(3, 4)):
                return

    def examine(self, cell: Cell) -> tuple[Interval | None, list[Cell]]:
        """Cells that cover what is not done of this one, and an interval whose upper end bounds f on them."""
        view, work = self.target.view(cell, _NEVER, self.deadline)
        self.work += work
        if not isinstance(view, View):
            return None, view
        f, top = view.error, view.range if self.signed else abs(view.range)
        if self.settles(top):
            return top, []
        size, (blur, axis) = f.norm + f.radius, view.blame()
        span = Interval.scaled(-size - 1, size + 1, f.scale, f.space.prec)
        enough = self.enough.within(span).integers(f.scale)[0] if self.seen else -size - 1
        room = self.room.within(span).integers(f.scale)[0] if self.room.sign else size >> self.wanted
        slack = max(f.radius // 2 + room // 4, size >> f.space.prec - 16)
        found = peak(f, view.constraints, (1,) if self.signed else (-1, 1), enough, slack, self.deadline)
        self.work += found.work
        if found.upper is None:
            return top, []
        top = top.minimum(Interval.scaled(found.upper, found.upper, f.scale, f.space.prec))
        if found.point and found.value > enough - 2 * room - f.radius:
            self.visit(cell, found.point)
            # The largest value often lies at an end, where f may be exact.
            if (ends := [Fraction(round(s)) if abs(s) > 0.99 else s for s in found.point]) != found.point:
                self.visit(cell, ends)
        if self.settles(top):
            return top, []
        if blur < (magnitude(self.room.hi) - 3 if self.room.sign else f.magnitude - self.wanted):
            axis = view.widest()
        return top, replace(view.cell, known=None).refined(axis)


def _bits(rtol: float, atol: float) -> int:
    """The accuracy to start with."""
    return 8 - math.frexp(rtol or min(atol, 1))[1]


def mean(problem: Problem, rtol: float, atol: Fraction, deadline: Deadline) -> tuple[Any, Any]:
    """mpmath numbers around the mean over the box of one formula >= 0, no wider than max(rtol·upper, atol)."""
    target, work = Target(problem, None, 0, _bits(rtol, float(atol)), most_kinks=0), 0
    todo = [Cell.whole(problem.domain)]
    parts: list[tuple[Cell, int | None, Interval]] = []  # each with its axis to blame and its share of the mean
    while len(parts) < _MOST_CELLS:
        while todo:
            deadline.enforce()
            view, steps = target.view(todo.pop(), _NEVER, deadline)
            work += steps
            if isinstance(view, View):
                share = Fraction(1, 2 ** sum(view.cell.depths))
                value = view.error.mean().within(view.range).clamped(0) * share
                parts.append((replace(view.cell, known=None), view.error.blame, value))
            else:
                todo += view
        total = functools.reduce(Interval.__add__, (value for _, _, value in parts))
        room = (total.highest() * Fraction(min(rtol, 1))).maximum(Interval.of(atol, 64))
        if (room - total.width()).nonnegative:
            return to_mpf(total.lo), to_mpf(total.hi)
        if work > _PATIENCE and not atol and not total.sign:
            raise NotReached(_MAY_BE_ZERO)
        widest = functools.reduce(Interval.maximum, (value.width() for _, _, value in parts))
        wide = [(value.width() * 64 - widest).nonnegative for _, _, value in parts]
        todo = [new for cell, axis, _ in itertools.compress(parts, wide) for new in cell.refined(axis)]
        parts = [part for part, cut in zip(parts, wide, strict=True) if not cut]
    raise NotReached("the mean needs too many cells: loosen rtol")
