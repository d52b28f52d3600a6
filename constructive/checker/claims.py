"""Prove a claim again, cell by cell. See "The search" in proofs/checker.md."""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from fractions import Fraction

from constructive.checker.allowance import allowance
from constructive.checker.cells import Cell, Target, View
from constructive.checker.intervals import Interval, enclose_boxes, fraction, magnitude
from constructive.checker.peaks import peak
from constructive.claims.claim import Claim, Outcome
from constructive.claims.defined import require_defined
from constructive.claims.network import AnyNetwork
from constructive.claims.problem import Problem
from constructive.errors import NotReached, OutOfTime
from constructive.formula.decimals import float_above, float_below
from constructive.runtime.budget import Deadline, report
from constructive.runtime.pool import run
from constructive.runtime.workers import Frontier

# Work is counted in steps of very roughly a microsecond.
_TASK_WORK, _MOST_WORK = 400_000, 2**37
_ALONE = 2  # tasks before other cores are asked to help
_HINTED_LEVELS, _HINTS_READ = 3, 1_000_000
_LAST_TRIES = 17
_NO_ERROR = Interval.of(0, 64)
_CLOSEST = 80  # an error within 2^−80 of its limit, relatively, is not told from it


@dataclass(frozen=True)
class _Goal:
    """|G − f| <= limits, output by output."""

    problem: Problem
    network: AnyNetwork
    limits: tuple[Fraction, ...]


@dataclass
class _Progress:
    """What became of some cells: all is proved but `left`, unless there is a `witness` or a `reason`."""

    left: list[Cell]
    done: float = 0
    work: int = 0
    witness: tuple[float, ...] | None = None
    output: int = 0
    error: Interval = _NO_ERROR  # of that output, at the witness
    reason: str = ""


def check(claim: Claim, splits: Sequence[int], deadline: Deadline, executor: Executor | None = None) -> Outcome:
    """Prove that f and G are defined and |G − f| + allowance <= bound on the whole domain, or refute it.

    `splits` only suggests the first cuts. If proved, `upper` is the bound less the allowance. Raise InputError
    if f or the activation is certainly undefined somewhere, or the domain is empty. In a witness, the float
    nearest to an end of a range stands for that end.
    """
    problem, network, outputs = claim.problem, claim.network, claim.network.outputs
    bounds = tuple(map(Fraction, claim.bound))
    zeros, unknown = (0.0,) * outputs, (math.inf,) * outputs
    report("checking", 0.0)
    try:
        require_defined(problem, functools.partial(enclose_boxes, deadline=deadline), deadline)
        allowances = allowance(problem.domain, network, claim.arithmetic, deadline)
    except NotReached as error:
        return Outcome("undecided", zeros, unknown, reason=str(error))
    limits = tuple(b - a for b, a in zip(bounds, allowances or (), strict=False))
    found = _Progress([])
    if limits and min(limits) >= 0:
        found = _search(_Goal(problem, network, limits), splits, deadline, executor)
        if found.reason:
            return Outcome("undecided", zeros, unknown, reason=found.reason)
        if not found.witness:
            return Outcome("proved", zeros, tuple(map(float_above, limits)))
    if (found.error - bounds[found.output]).sign <= 0 and limits != bounds:
        found = _search(_Goal(problem, network, bounds), splits, deadline, executor)
    if found.witness:
        least = float_below(fraction(found.error.clamped(0, 2**1023).lo)) if magnitude(found.error.lo) > -1100 else 0.0
        lower = tuple(least if i == found.output else 0.0 for i in range(outputs))
        return Outcome("refuted", lower, unknown, found.witness, "the error at the witness exceeds the bound")
    reason = f"the bound leaves too little room for the allowance for rounding in {claim.arithmetic}"
    return Outcome("undecided", zeros, unknown if found.reason else claim.bound, reason=reason)


def _search(goal: _Goal, splits: Sequence[int], deadline: Deadline, executor: Executor | None) -> _Progress:
    roots = [Cell.whole(goal.problem.domain, i) for i in range(len(goal.limits))]
    frontier = Frontier([hinted(root, splits)[::-1] for root in roots[::-1]])
    done, work = 0.0, 0
    with contextlib.closing(
        run(frontier, functools.partial(_work, goal, deadline), deadline, executor, _ALONE)
    ) as results:
        for progress in results:
            if progress.witness or progress.reason:
                return progress
            frontier.waiting += filter(None, [progress.left[-2::-2][::-1], progress.left[::-2][::-1]])
            done, work = done + progress.done / len(roots), work + progress.work
            report("checking", min(done, 1.0))
            if work > _MOST_WORK:
                return _Progress([], reason="the claim needs too many cells")
    left = frontier.unfinished()
    return _Progress([], reason=f"the time ran out with {done:.0%} of the domain checked" if left else "")


def hinted(root: Cell, splits: Sequence[int]) -> list[Cell]:
    """Cells that cover the root whatever `splits` holds: the top of its bisection tree, as far as it is one."""
    cells, todo, skipped = [], [root], 0
    for axis in itertools.islice(splits, _HINTS_READ):
        if not todo:
            break
        halving = isinstance(axis, int) and 0 <= axis < len(root.depths)
        if skipped:
            skipped += 1 if halving else -1
        elif halving and sum(todo[-1].depths) < _HINTED_LEVELS:
            todo += todo.pop().halves(axis)[::-1]
        else:
            cells.append(todo.pop())
            skipped = 2 * halving
    return cells + todo


@functools.lru_cache(maxsize=4)
def _target(goal: _Goal, output: int) -> Target:
    coefficients, offsets = goal.network.rows
    size = max(abs(coefficients[output]).max(initial=0), abs(offsets[output]))
    bits = math.frexp(size)[1] - _size(goal.limits[output])
    return Target(goal.problem, goal.network, output, min(max(bits, 8), 128))


def _size(limit: Fraction) -> int:
    return magnitude(Interval.of(limit, 64).hi) if limit else -1100


def _work(goal: _Goal, deadline: Deadline, cells: list[Cell]) -> _Progress:
    """Go on with some cells of one output, the last first, for a short while."""
    progress = _Progress(list(cells))
    if not cells:
        return progress
    target, limit = _target(goal, cells[0].output), goal.limits[cells[0].output]
    while progress.left and progress.work < _TASK_WORK and not progress.witness:
        cell = progress.left[-1]
        try:
            deadline.enforce()
            view, work = target.view(cell, _size(limit), deadline)
            parts = _examine(target, view, limit, deadline, progress) if isinstance(view, View) else view
        except OutOfTime:
            break
        except NotReached as error:
            progress.reason = f"{error} near {target.place(cell)}"
            with contextlib.suppress(OutOfTime):  # the claim may be plainly false elsewhere
                for k in range(1, _LAST_TRIES):
                    s = [Fraction(k * 3**j % _LAST_TRIES * 2, _LAST_TRIES) - 1 for j in range(len(cell.depths))]
                    _try(target, Cell.whole(target.domain, cell.output), s, limit, deadline, progress)
            break
        progress.left[-1:] = parts
        progress.work += work
        progress.done += 0 if parts else cell.share
    return progress


def _try(
    target: Target, cell: Cell, s: list[Fraction], limit: Fraction, deadline: Deadline, progress: _Progress
) -> bool:
    """Record the floats nearest to a point of the cell as a witness, if they are one."""
    floats = tuple(map(float, target.point(cell, s)))
    seen = target.at(list(map(Fraction, floats)), cell, _size(limit), deadline)
    if seen is None or (abs(seen) - limit).sign <= 0:
        return False
    progress.witness, progress.output, progress.error, progress.reason = floats, cell.output, abs(seen), ""
    return True


def _examine(target: Target, view: View, limit: Fraction, deadline: Deadline, progress: _Progress) -> list[Cell]:
    """Nothing if the error is within the limit on the cell; else cells that cover it, the most suspect last."""
    cell, error, size = view.cell, view.error, _size(limit)
    if (Interval.of(limit, error.space.prec) - abs(view.range)).nonnegative:
        return []
    blur, axis = view.blame()
    point, value = [Fraction(0)] * error.space.axes, 0 if view.constraints else abs(error.terms.get(0, 0))
    enough = Interval.of(limit, error.space.prec).integers(error.scale)[0]
    if error.radius <= enough or view.constraints:
        found = peak(error, view.constraints, (-1, 1), enough, error.radius // 2 + (enough >> cell.fineness), deadline)
        progress.work += found.work
        if found.upper is None or found.upper <= enough:
            return []
        point, value = (found.point, found.value) if found.point else (point, 0)
        if found.crowded and blur < size - 4:
            axis = view.widest()
        elif blur < size - cell.fineness - 2:
            axis = None
    if value - error.radius > enough and _try(target, cell, point, limit, deadline, progress):
        return [cell]
    if axis is None and cell.fineness >= _CLOSEST and blur < size - _CLOSEST:
        raise NotReached("the error may reach the bound, but no witness in float64 was found")
    parts = cell.refined(axis)
    return parts if axis is not None and point[axis] > 0 else parts[::-1]
