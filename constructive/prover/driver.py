"""Run a search to its end, here or on workers, and draw the conclusion."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np

from constructive.claims import defined
from constructive.claims.domain import Domain
from constructive.claims.inequality import Inequality, Outcome, Status
from constructive.claims.problem import Problem
from constructive.formula import Formula
from constructive.formula.decimals import float_above, float_below
from constructive.prover.cells import Cells
from constructive.prover.enclose import enclose_boxes
from constructive.prover.enclose.rounding import Array, ieee
from constructive.prover.goal import Goal
from constructive.prover.grid import Grid
from constructive.prover.modeller import CellModeller
from constructive.prover.search import Findings, Search, Task, is_refuted
from constructive.runtime.budget import Deadline, report
from constructive.runtime.pool import run
from constructive.runtime.workers import Frontier

_QUOTA = 0.25  # of work in one task
_ALONE = 4  # tasks before other cores are asked to help
_MOST_STUCK = 200
_SAMPLES = 64  # from which the scale of a one-sided inequality is guessed


@dataclass(frozen=True, eq=False)
class Attempt:
    """An attempt at a proof. `suspects` has points where a score is or may be largest, a witness first.

    `work` estimates the seconds spent, by counting, so it is the same on every run.
    """

    outcome: Outcome
    suspects: Array
    work: float = 0.0
    grid: Grid | None = None


def require_defined(problem: Problem, deadline: Deadline) -> None:
    """Return only if f is defined on the whole domain, which is not empty."""
    defined.require_defined(problem, enclose_boxes, deadline)


def prove(
    domain: Domain,
    inequalities: Sequence[Inequality],
    deadline: Deadline,
    *,
    executor: Executor | None = None,
    most_work: float = math.inf,
) -> Attempt:
    """Prove all the inequalities, or find a point where one fails. Their formulas must be known to be defined."""
    # One search has one kind of score. Among one-sided inequalities, a two-sided one counts as its two sides.
    two_sided = all(inequality.two_sided for inequality in inequalities)
    owners, expressions, thresholds = [], [], []
    for number, inequality in enumerate(inequalities):
        for sign in (1,) if two_sided else inequality.signs:
            owners.append(number)
            expressions.append(inequality.expression if sign > 0 else -inequality.expression)
            thresholds.append(least_breaking_float(inequality))
    goal = Goal(np.array(thresholds), np.full(len(owners), 0.0 if two_sided else -np.inf), two_sided)
    goal.fixed_scale = np.abs(goal.thresholds) if two_sided else _typical_room(domain, expressions, goal.thresholds)
    attempt = _conclude(domain, expressions, goal, deadline, executor, most_work)
    firsts = np.searchsorted(owners, range(len(inequalities)))
    lower, upper = (np.maximum.reduceat(ends, firsts) for ends in (attempt.outcome.lower, attempt.outcome.upper))
    return replace(attempt, outcome=replace(attempt.outcome, lower=tuple(lower.tolist()), upper=tuple(upper.tolist())))


def least_breaking_float(inequality: Inequality) -> float:
    """A score that is a float meets the inequality exactly if it is below this."""
    if inequality.strict:
        return float_above(inequality.threshold)
    return math.nextafter(float_below(inequality.threshold), math.inf)


@np.errstate(all="ignore")
def _typical_room(domain: Domain, expressions: Sequence[Formula], thresholds: Array) -> Array:
    """A guess at how far each expression lies from its threshold, which may itself be 0."""
    points = domain.low + (domain.high - domain.low) * np.random.default_rng(0).random((_SAMPLES, len(domain)))
    rooms = np.abs(np.array([domain.sample(expression, points) for expression in expressions]) - thresholds[:, None])
    rooms = np.median(np.where(np.isfinite(rooms) & (rooms > 0), rooms, 1.0), axis=1)
    return np.minimum(rooms, 1e300)


def maximise(
    domain: Domain,
    expressions: Sequence[Formula],
    rtol: float,
    atol: Array | float,
    deadline: Deadline,
    *,
    two_sided: bool,
    executor: Executor | None = None,
) -> Attempt:
    """Enclose the supremum of each expression, or of its size, to within max(rtol·|upper|, atol).

    Their formulas must be known to be defined. The status is "proved" if the enclosures are so narrow.
    """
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
    defined.require_activations(expressions, domain, enclose_boxes, deadline)
    with ieee():
        search = Search(CellModeller(domain, expressions), deadline, min(_QUOTA, most_work))
        found = Findings.none(search.modeller, goal)
        frontier = Frontier([Task([search.start()], goal)])
        with contextlib.closing(run(frontier, search, deadline, executor, _ALONE)) as results:
            for findings, rest in results:
                found.absorb(findings)
                goal.observe(np.arange(len(expressions)), rest.goal.highest)
                frontier.waiting += [Task([cells], replace(goal)) for cells in _dealt_in_two(rest)]
                if is_refuted(goal, found) or found.stuck > _MOST_STUCK or found.work > most_work:
                    break
                report("proving", found.volume)
        if found.suspects.size and not is_refuted(goal, found):
            search.try_points(found.suspects[: 4 * len(expressions), 2:], goal, found)
        unfinished = [cells.upper.max(axis=0) for task in frontier.unfinished() for cells in task.stack]
        upper = np.maximum.reduce([found.upper, *unfinished])
        status, reason = _verdict(goal, found, upper, deadline)
        worst = found.worst[np.argsort(-goal.rank(found.lower), kind="stable")]
        if status == "refuted":
            worst = np.vstack([found.worst[found.lower >= goal.thresholds], worst])
    suspects = np.vstack([worst[~np.isnan(worst[:, 0])], found.suspects[:, 2:]])
    witness = tuple(suspects[0].tolist()) if status == "refuted" else None
    outcome = Outcome(status, tuple(found.lower.tolist()), tuple(upper.tolist()), witness, reason)
    complete = found.grid and not unfinished
    grid = Grid(*map(np.concatenate, zip(*found.grid, strict=True))) if complete else None
    return Attempt(outcome, np.clip(suspects, domain.low, domain.high), found.work, grid)


def _dealt_in_two(task: Task) -> list[Cells]:
    """Each batch in two, so that there is work for more workers."""
    return [part for cells in task.stack for part in (cells[::2], cells[1::2]) if len(part)]


def _verdict(goal: Goal, found: Findings, upper: Array, deadline: Deadline) -> tuple[Status, str]:
    """Rests only on `upper`, which covers every cell, and on the proved values at points."""
    if goal.tolerance:
        rtol, atol = goal.tolerance
        widest = np.maximum(rtol * np.abs(upper), atol) * (1 - 2.0**-40)  # the factor covers the rounding of this test
        if (upper - found.lower <= widest).all() and (upper < np.inf).all():
            return "proved", ""
    elif is_refuted(goal, found):
        return "refuted", "the claim fails at the witness"
    elif (upper < goal.thresholds).all():
        return "proved", ""
    if deadline.passed:
        return "undecided", "the time ran out"
    if found.stuck or goal.tolerance:
        return "undecided", "rounding is too coarse to tell"
    return "undecided", "the proof needs more work than was allowed"
