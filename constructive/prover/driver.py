"""Run a search to its end, here or on workers, and draw the conclusion."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np

from constructive.claims.domain import Domain
from constructive.claims.inequality import Inequality, Outcome, Status
from constructive.formula import Formula
from constructive.formula.decimals import float_above, float_below
from constructive.prover.cells import Cells
from constructive.prover.enclose.rounding import SLIGHTLY_LESS, Array, ieee
from constructive.prover.findings import Findings
from constructive.prover.goal import Goal, typical_room
from constructive.prover.grid import Grid
from constructive.prover.modeller import CellModeller
from constructive.prover.search import Search, Task
from constructive.prover.steering.splits import first_cells
from constructive.prover.steering.suspects import around
from constructive.runtime.budget import Deadline, report
from constructive.runtime.pool import run
from constructive.runtime.workers import Frontier

# Tuned. These affect speed and when a search gives up, never the truth of a verdict.
_QUOTA = 0.25  # of work in one task
_ALONE = 4  # tasks before other cores are asked to help
_MOST_STUCK = 200  # cells
_AFTER_A_TIE = 0.2  # work, in which a witness may yet turn up
_LAST_TRIES = 4  # suspects for each output, at the end of a search


@dataclass(frozen=True, eq=False)
class Attempt:
    """An attempt at a proof. `suspects` has points where a score is or may be largest, a witness first.

    `work` estimates the seconds spent, by counting, so it is the same on every run. The attempt `seems_tied` if it met
    a place where rounding could not tell a score from its threshold.
    """

    outcome: Outcome
    suspects: Array
    work: float = 0.0
    grid: Grid | None = None
    seems_tied: bool = False


def prove_whole(
    domain: Domain,
    inequalities: Sequence[Inequality],
    deadline: Deadline,
    executor: Executor | None = None,
    most_work: float = math.inf,
    stops_at_a_tie: bool = False,
) -> Attempt:
    """`parts.prove`, by one search of the whole domain."""
    # One search has one kind of score. Among one-sided inequalities, a two-sided one counts as its two sides.
    two_sided = all(inequality.two_sided for inequality in inequalities)
    owners, expressions, thresholds = [], [], []
    for number, inequality in enumerate(inequalities):
        for sign in (1,) if two_sided else inequality.signs:
            owners.append(number)
            expressions.append(inequality.expression if sign > 0 else -inequality.expression)
            thresholds.append(least_breaking_float(inequality))
    goal = Goal(np.array(thresholds), np.full(len(owners), 0.0 if two_sided else -np.inf), two_sided)
    goal.stops_at_a_tie = stops_at_a_tie
    goal.fixed_scale = np.abs(goal.thresholds) if two_sided else typical_room(domain, expressions, goal.thresholds)
    attempt = _conclude(domain, expressions, goal, deadline, executor, most_work)
    # An inequality's score is the larger of those of its sides, which are neighbours.
    firsts = np.searchsorted(owners, range(len(inequalities)))
    lower, upper = (np.maximum.reduceat(ends, firsts) for ends in (attempt.outcome.lower, attempt.outcome.upper))
    return replace(attempt, outcome=replace(attempt.outcome, lower=tuple(lower.tolist()), upper=tuple(upper.tolist())))


def least_breaking_float(inequality: Inequality) -> float:
    """A score that is a float meets the inequality exactly if it is below this."""
    if inequality.strict:
        return float_above(inequality.threshold)
    return math.nextafter(float_below(inequality.threshold), math.inf)


def maximise_whole(
    domain: Domain,
    expressions: Sequence[Formula],
    rtol: float,
    atol: Array | float,
    deadline: Deadline,
    *,
    two_sided: bool,
    executor: Executor | None = None,
) -> Attempt:
    """`parts.maximise`, by one search of the whole domain."""
    nothing = np.full(len(expressions), -np.inf)
    goal = Goal(nothing, nothing, two_sided, tolerance=(rtol, atol))
    return _conclude(domain, expressions, goal, deadline, executor, math.inf)


def _conclude(
    domain: Domain,
    expressions: Sequence[Formula],
    goal: Goal,
    deadline: Deadline,
    executor: Executor | None,
    most_work: float,
) -> Attempt:
    """Search until no cell is left, or a witness is found, or the means run out."""
    with ieee():
        search = Search(CellModeller(domain, expressions), deadline, min(_QUOTA, most_work))
        found = Findings.none(len(domain), len(expressions))
        frontier = Frontier([Task([first_cells(search.modeller)], goal)])
        with contextlib.closing(run(frontier, search, deadline, executor, _ALONE)) as results:
            for findings, rest in results:
                found.absorb(findings)
                goal.observe(np.arange(len(expressions)), rest.goal.highest)
                frontier.waiting += [Task([cells], replace(goal)) for cells in _dealt_in_two(rest)]
                if found.is_tied and goal.stops_at_a_tie:
                    most_work = min(most_work, found.work + _AFTER_A_TIE)
                if found.broken(goal).any() or found.stuck > _MOST_STUCK or found.work > most_work:
                    break
                report("proving", found.volume)
        if len(found.suspects.points) and not found.broken(goal).any():
            search.try_points(found.suspects.points[: _LAST_TRIES * len(expressions)], goal, found)
        if found.is_tied and goal.stops_at_a_tie and not found.broken(goal).any():
            search.try_points(around(domain, found.worst[goal.rank(found.lower).argmax()]), goal, found)

        # Each point of the domain is in a finished cell or in an unfinished one.
        unfinished = [cells.upper.max(axis=0) for task in frontier.unfinished() for cells in task.stack]
        upper = np.maximum(np.maximum.reduce([found.upper, *unfinished]), goal.floor)
        lower = np.maximum(found.lower, goal.floor)
        status, reason = _verdict(goal, found, lower, upper, deadline)
        witnesses = found.worst[found.broken(goal)]
        worst = found.worst[np.argsort(-goal.rank(found.lower), kind="stable")]
    witness = tuple(witnesses[0].tolist()) if status == "refuted" else None
    outcome = Outcome(status, tuple(lower.tolist()), tuple(upper.tolist()), witness, reason)
    stuck_at = [found.stuck_at] if found.stuck_at is not None and status == "undecided" else []
    suspects = np.vstack([witnesses, *stuck_at, worst[~np.isnan(worst[:, 0])], found.suspects.points])
    grid = Grid.joined(found.grids) if found.grids and not unfinished else None
    seems_tied = found.is_tied or found.stuck > 0
    return Attempt(outcome, np.clip(suspects, domain.low, domain.high), found.work, grid, seems_tied)


def _dealt_in_two(task: Task) -> list[Cells]:
    """Each batch in two, so that there is work for more workers."""
    return [part for cells in task.stack for part in (cells[::2], cells[1::2]) if len(part)]


def is_narrow(lower: Array | float, upper: Array | float, rtol: float, atol: Array | float) -> bool:
    """Whether each enclosure is finite, and at most max(rtol·|upper|, atol) wide in exact arithmetic."""
    widest = np.maximum(rtol * np.abs(upper), atol) * SLIGHTLY_LESS
    return bool(np.all(upper - lower <= widest) and np.all(upper < np.inf))


def _verdict(goal: Goal, found: Findings, lower: Array, upper: Array, deadline: Deadline) -> tuple[Status, str]:
    """The verdict rests only on `upper`, which covers every cell, and on the proved values at points."""
    if goal.tolerance:
        if is_narrow(lower, upper, *goal.tolerance):
            return "proved", ""
    elif found.broken(goal).any():
        return "refuted", "the claim fails at the witness"
    elif (upper < goal.thresholds).all():
        return "proved", ""
    if deadline.passed and goal.tolerance:
        return "undecided", "the time ran out"
    if deadline.passed:
        percent = min(int(100 * found.volume), 99)  # Something is left, however small it is.
        return "undecided", f"the time ran out with {percent}% of the domain proved"
    if found.stuck or goal.tolerance or (found.is_tied and goal.stops_at_a_tie):
        return "undecided", "rounding is too coarse to tell"
    return "undecided", "the proof needs more work than was allowed"
