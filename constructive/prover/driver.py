"""Run a search to its end, here or on workers, and draw the conclusion."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from constructive.claims import defined, slopes
from constructive.claims.claim import Arithmetic, Claim, Outcome, Status, require_fit
from constructive.claims.network import AnyNetwork, Network
from constructive.claims.problem import Problem
from constructive.formula.decimals import float_above, float_below, text_above, text_below
from constructive.prover.allowance import allowance, argument_range
from constructive.prover.cells import Cells
from constructive.prover.enclose import enclose_boxes
from constructive.prover.enclose.rounding import Array, ieee
from constructive.prover.error import Error
from constructive.prover.goal import Goal
from constructive.prover.grid import Grid
from constructive.prover.search import Findings, Search, Task, is_refuted
from constructive.runtime.budget import Deadline, report
from constructive.runtime.pool import run
from constructive.runtime.workers import Frontier

_QUOTA = 0.25  # of work in one task
_ALONE = 4  # tasks before other cores are asked to help
_MOST_STUCK = 200


@dataclass(frozen=True, eq=False)
class Proof:
    """An attempt at a proof. `suspects` has points where the error is or may be largest, a witness first.

    `work` estimates the seconds spent, by counting, so it is the same on every run.
    """

    outcome: Outcome
    suspects: Array
    work: float
    grid: Grid | None = None
    claim: Claim | None = None


def require_defined(problem: Problem, deadline: Deadline) -> None:
    """Return only if f is defined on the whole domain, which is not empty."""
    defined.require_defined(problem, enclose_boxes, deadline)


def prove(
    problem: Problem,
    network: AnyNetwork,
    limits: Sequence[float] | Array,
    deadline: Deadline,
    *,
    executor: Executor | None = None,
    most_work: float = math.inf,
) -> Proof:
    """Prove |G − f| < limit for each output, or find a point where it is >= limit. f must be defined."""
    goal = Goal(np.array(limits, float), np.zeros(len(limits)))
    return _conclude(problem, network, goal, deadline, executor, most_work)


def maximise(
    problem: Problem,
    network: AnyNetwork | None,
    rtol: float,
    atol: Array | float,
    deadline: Deadline,
    *,
    signed: bool = False,
    executor: Executor | None = None,
) -> Proof:
    """Enclose the supremum of |G − f|, or of f − G if signed, to within max(rtol·|upper|, atol). f must be defined."""
    nothing = np.full(len(problem.formulas), -np.inf)
    goal = Goal(nothing, nothing, -1 if signed else 0, (rtol, atol))
    return _conclude(problem, network, goal, deadline, executor, math.inf)


def certify(
    problem: Problem,
    network: AnyNetwork,
    eps: tuple[Fraction, ...],
    arithmetic: Arithmetic,
    deadline: Deadline,
    *,
    executor: Executor | None = None,
    most_work: float = math.inf,
) -> Proof:
    """`prove` at eps less the allowance for rounding, with the claim if that succeeds."""
    require_fit(problem, network)
    rounding = allowance(problem.domain, network, arithmetic)
    # The last bit of room is for the checker, whose bounds must stay under ours.
    limits = (np.array([float_below(e) for e in eps]) - rounding) * (1 - 2.0**-9)
    if not (limits > 0).all():
        reason = f"rounding in {arithmetic} alone may reach {text_above(rounding.max())}"
        outcome = Outcome("undecided", (0.0,) * len(eps), (math.inf,) * len(eps), reason=reason)
        return Proof(outcome, np.empty((0, network.inputs)), 0.0)
    proof = prove(problem, network, limits, deadline, executor=executor, most_work=most_work)
    if proof.outcome.status == "refuted":
        reason = "the error at the witness leaves no room under eps for rounding"
        return replace(proof, outcome=replace(proof.outcome, reason=reason))
    if proof.outcome.status != "proved":
        return proof
    return replace(proof, claim=claim_of(problem, network, eps, proof.outcome.upper, arithmetic))


def claim_of(
    problem: Problem,
    network: AnyNetwork,
    eps: tuple[Fraction, ...],
    upper: Sequence[float],
    arithmetic: Arithmetic,
) -> Claim | None:
    """The claim that follows from proved bounds on the exact error, or None if it would not be below eps.

    Its bound is a little above what was proved, which leaves the checker some room.
    """
    bounds = []
    for limit, error, rounding in zip(eps, upper, allowance(problem.domain, network, arithmetic), strict=True):
        if not error + rounding < math.inf or (least := Fraction(error) + Fraction(rounding)) >= limit:
            return None
        roomy = min(least + (limit - least) * 3 / 4, least * Fraction(17, 16) + limit / 1024)
        candidates = [float_above(Fraction(text_below(roomy, digits))) for digits in (3, 6)] + [float_below(roomy)]
        fitting = [b for b in candidates if (least + roomy) / 2 <= b < limit] or [float_above(least)]
        if fitting[0] >= limit:
            return None
        # The float just below a short decimal prints, rounded up, as that decimal.
        bounds.append(max(math.nextafter(fitting[0], 0), float_above(least)))
    return Claim(problem, network, eps, tuple(bounds), arithmetic)


def require_usable(problem: Problem, network: AnyNetwork | None, deadline: Deadline) -> None:
    """Return only if the network fits the problem and is defined on its box."""
    if network:
        require_fit(problem, network)
    if isinstance(network, Network) and network.activation not in slopes.NAMED and network.neurons:
        with ieee():
            low, high = argument_range(problem.domain, network)
        slopes.require_activation(network.activation, low, high, enclose_boxes, deadline)


def _conclude(
    problem: Problem,
    network: AnyNetwork | None,
    goal: Goal,
    deadline: Deadline,
    executor: Executor | None,
    most_work: float,
) -> Proof:
    require_usable(problem, network, deadline)
    with ieee():
        search = Search(Error(problem, network), deadline, min(_QUOTA, most_work))
        found = Findings.none(search.error, goal)
        frontier = Frontier([Task([search.start()], goal)])
        with contextlib.closing(run(frontier, search, deadline, executor, _ALONE)) as results:
            for findings, rest in results:
                found.absorb(findings)
                goal.observe(np.arange(len(goal.limits)), rest.goal.highest)
                frontier.waiting += [Task([cells], replace(goal)) for cells in _shared_out(rest)]
                if is_refuted(goal, found) or found.stuck > _MOST_STUCK or found.work > most_work:
                    break
                report("proving", found.volume)
        if found.suspects.size and not is_refuted(goal, found):
            search.try_points(found.suspects[: 4 * len(goal.limits), 2:], goal, found)
        unfinished = [cells.upper.max(axis=0) for task in frontier.unfinished() for cells in task.stack]
        upper = np.maximum.reduce([found.upper, *unfinished])
        status, reason = _verdict(goal, found, upper, deadline)
        worst = found.worst[np.argsort(-goal.rank(found.lower), kind="stable")]
        if status == "refuted":
            worst = np.vstack([found.worst[found.lower >= goal.limits], worst])
    suspects = np.vstack([worst[~np.isnan(worst[:, 0])], found.suspects[:, 2:]])
    witness = tuple(suspects[0].tolist()) if status == "refuted" else None
    outcome = Outcome(status, tuple(found.lower.tolist()), tuple(upper.tolist()), witness, reason)
    complete = found.grid and not unfinished
    grid = Grid(*map(np.concatenate, zip(*found.grid, strict=True))) if complete else None
    return Proof(outcome, np.clip(suspects, problem.domain.low, problem.domain.high), found.work, grid)


def _shared_out(task: Task) -> list[Cells]:
    """Each batch in two, so that there is work for more workers."""
    return [part for cells in task.stack for part in (cells[::2], cells[1::2]) if len(part)]


def _verdict(goal: Goal, found: Findings, upper: Array, deadline: Deadline) -> tuple[Status, str]:
    """Rests only on `upper`, which covers every cell, and on the proved values at points."""
    if goal.tolerance:
        rtol, atol = goal.tolerance
        if (upper - found.lower <= np.maximum(rtol * np.abs(upper), atol) * (1 - 2.0**-40)).all() and (
            upper < np.inf
        ).all():
            return "proved", ""
    elif is_refuted(goal, found):
        return "refuted", "the error at the witness is at least eps"
    elif (upper < goal.limits).all():
        return "proved", ""
    if deadline.passed:
        return "undecided", "the time ran out"
    if found.stuck or goal.tolerance:
        return "undecided", "rounding in float64 is too coarse to tell"
    return "undecided", "the proof needs more work than was allowed"
