"""Run the tasks of a proof, here or on workers, and say why if it is not completed."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import NamedTuple

from constructive.checker.kernel.proof import Proof, advance
from constructive.checker.strategy.bisection import Bisection, Note, Suspect
from constructive.checker.strategy.geometry import share
from constructive.claims.claim import Proposition
from constructive.errors import NotReached
from constructive.runtime.budget import report
from constructive.runtime.pool import run
from constructive.runtime.workers import Frontier

_MOST_WORK = 2**37
_ALONE = 2  # tasks before other cores are asked to help


class _End(NamedTuple):
    """What ended a search early: an obstacle, or a suspect for the inequality with this number."""

    obstacle: str = ""
    suspect: Suspect | None = None
    number: int = 0


def pursue(proof: Proof, splits: Sequence[int], executor: Executor | None) -> str:
    """Bring the proof to its end, or give it a witness. Return the reason that goes with a verdict of no proof."""
    claim, inequalities, end = proof.claim, proof.inequalities, _End()
    try:
        if inequalities is not None:
            end = _search(proof, splits, executor)
            if end.suspect is not None and proof.try_witness(end.number, *end.suspect):
                return claim.refutation
            if not proof.open_tasks() or proof.deadline.passed:
                return end.obstacle
        if isinstance(claim, Proposition) or claim.arithmetic == "exact":
            return end.obstacle
        # Rounding may be all that is in the way. Only a point where the exact network fails refutes the claim.
        is_in_the_way = inequalities is None or end.suspect is not None
        exact = Proof(replace(claim, arithmetic="exact"), proof.deadline)
        end = _search(exact, splits, executor)
        if end.suspect is not None and proof.try_witness(end.number, *end.suspect):
            return claim.refutation
    except NotReached as error:
        return str(error)
    if end.obstacle and (proof.deadline.passed or not is_in_the_way):
        return end.obstacle
    return f"the bound leaves too little room for the allowance for rounding in {claim.arithmetic}"


def _search(proof: Proof, splits: Sequence[int], executor: Executor | None) -> _End:
    deadline, tasks = proof.deadline, proof.open_tasks()
    strategy_for = functools.partial(Bisection, tuple(splits), isinstance(proof.claim, Proposition), deadline)
    frontier, issued = Frontier(tasks[::-1]), {task.ticket: task for task in tasks}
    done, work = 0.0, 0
    results = run(frontier, functools.partial(advance, strategy_for, deadline), deadline, executor, _ALONE)
    with contextlib.closing(results):
        for progress in results:
            task, note = issued.pop(progress.ticket), progress.note or Note(0)
            if note.suspect or note.obstacle:
                return _End(note.obstacle, note.suspect, task.number)
            new_tasks = proof.record(progress)
            frontier.waiting += new_tasks
            issued |= {task.ticket: task for task in new_tasks}
            done += max(0.0, sum(map(share, task.cells)) - sum(map(share, progress.left))) / len(tasks)
            report("checking", min(done, 1.0))
            if (work := work + note.work) > _MOST_WORK:
                return _End("the claim needs too many cells")
    return _End(f"the time ran out with {done:.0%} of the domain checked" if issued else "")
