"""Run the tasks of a proof, here or on workers, and say why if it is not completed."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import NamedTuple

from constructive.checker.kernel.ledger import Ledger, Task, advance
from constructive.checker.kernel.proof import Proof
from constructive.checker.strategy.bisection import Bisection, Note, Suspect, suspect_at
from constructive.checker.strategy.geometry import share
from constructive.claims.claim import Proposition
from constructive.claims.structure import Decomposition
from constructive.claims.structure.estimates import estimated, lifted
from constructive.errors import NotReached
from constructive.runtime.budget import report
from constructive.runtime.pool import run
from constructive.runtime.workers import Frontier

_MOST_WORK = 2**37
_TRIES = 6  # at sharing out the room among the parts of an expression
_WITNESS_PREC = 256
_ALONE = 2  # tasks before other cores are asked to help


class _End(NamedTuple):
    """What ended a search early: an obstacle, or a suspect for the inequality with this number."""

    obstacle: str = ""
    suspect: Suspect | None = None
    number: int = 0
    task: Task | None = None


def pursue(proof: Proof, splits: Sequence[int], executor: Executor | None) -> str:
    """Bring the proof to its end, or give it a witness. Return the reason that goes with a verdict of no proof."""
    claim, inequalities, end = proof.claim, proof.inequalities, _End()
    try:
        if inequalities is not None:
            end = search(proof.ledger, splits, executor, isinstance(claim, Proposition))
            if end.suspect is not None and proof.try_witness(end.number, *end.suspect):
                return claim.refutation
            if not proof.ledger.open_tasks() or proof.deadline.passed:
                return end.obstacle
        if isinstance(claim, Proposition) or claim.arithmetic == "exact":
            return end.obstacle
        # Rounding may be all that is in the way. Only a point where the exact network fails refutes the claim.
        is_in_the_way = inequalities is None or end.suspect is not None
        exact = Proof(replace(claim, arithmetic="exact"), proof.deadline, search)
        end = search(exact.ledger, splits, executor)
        if end.suspect is not None and proof.try_witness(end.number, *end.suspect):
            return claim.refutation
    except NotReached as error:
        return str(error)
    if end.obstacle and (proof.deadline.passed or not is_in_the_way):
        return end.obstacle
    return f"the bound leaves too little room for the allowance for rounding in {claim.arithmetic}"


def search(ledger: Ledger, splits: Sequence[int] = (), executor: Executor | None = None, may_tie: bool = False) -> _End:
    """Close the ledger's tasks, by parts where that serves, or say what is in the way."""
    for number in range(len(ledger.inequalities)):
        if decomposition := ledger.parts_of(number):
            end = _by_parts(ledger, number, decomposition, executor, may_tie)
            if end is None:
                ledger.reopen(number)
            elif end.suspect or end.obstacle:
                return end
    return _run(ledger, ledger.open_tasks(), splits, executor, may_tie)


def _by_parts(
    ledger: Ledger, number: int, decomposition: Decomposition, executor: Executor | None, may_tie: bool
) -> _End | None:
    """None if the parts do not settle the inequality. A point that breaks a part's share mends its estimate."""
    whole, estimates = ledger.inequalities[number], list(map(estimated, decomposition.parts))
    for _ in range(_TRIES):
        ranges = [estimate.values for estimate in estimates]
        if not decomposition.has_room(whole, ranges):
            break
        tasks = ledger.reopen(number, ranges)
        end = _run(ledger, tasks, (), executor, may_tie)
        if end.task is None or ledger.deadline.passed:
            return _End(end.obstacle)
        if end.suspect is None:
            break
        k = [task.inequality for task in tasks].index(end.task.inequality)
        estimates[k] = estimated(decomposition.parts[k], [end.suspect.point, *estimates[k].points])
    for end_of_range in (1, 0):
        point = lifted(ledger.domain, decomposition, [estimate.points[end_of_range] for estimate in estimates])
        if suspect := suspect_at(ledger.domain, whole, tuple(point.tolist()), _WITNESS_PREC, ledger.deadline):
            return _End("", suspect, number)
    return None


def _run(ledger: Ledger, tasks: list[Task], splits: Sequence[int], executor: Executor | None, may_tie: bool) -> _End:
    deadline = ledger.deadline
    strategy_for = functools.partial(Bisection, tuple(splits), may_tie, deadline)
    frontier, issued = Frontier(tasks[::-1]), {task.ticket: task for task in tasks}
    done, work = 0.0, 0
    results = run(frontier, functools.partial(advance, strategy_for, deadline), deadline, executor, _ALONE)
    with contextlib.closing(results):
        for progress in results:
            task, note = issued.pop(progress.ticket), progress.note or Note(0)
            if note.suspect or note.obstacle:
                return _End(note.obstacle, note.suspect, task.number, task)
            new_tasks = ledger.record(progress)
            frontier.waiting += new_tasks
            issued |= {task.ticket: task for task in new_tasks}
            done += max(0.0, sum(map(share, task.cells)) - sum(map(share, progress.left))) / len(tasks)
            report("checking", min(done, 1.0))
            if (work := work + note.work) > _MOST_WORK:
                return _End("the claim needs too many cells")
    return _End(f"the time ran out with {done:.0%} of the domain checked" if issued else "")
