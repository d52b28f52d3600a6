"""Prove or refute any inequality between formulas."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

from constructive import prover
from constructive.api.adapters.named import proposition_of
from constructive.api.arguments import require_executor
from constructive.api.certificate import Certificate
from constructive.api.verdict import Verdict
from constructive.claims.inequality import Outcome
from constructive.errors import NotReached
from constructive.runtime.budget import Deadline, watching


def prove(
    claim: Any,
    domain: Mapping[Any, Any] | None = None,
    *,
    where: Any = (),
    networks: Mapping[str, Any] | None = None,
    timeout: float | None = 60,
    executor: Executor | None = None,
) -> Verdict:
    """Prove or refute an inequality, or a list of them, at every point of the domain, in exact arithmetic.

    An inequality is text such as "0 < x*y*(1 - x - y) + 1 <= 1.04", or a SymPy relation. `domain` and `where` are as
    for `approximate`. Raise NotReached if the time runs out before the claim has been read.
    """
    deadline = Deadline.after(timeout)
    require_executor(executor)
    with watching(deadline):
        proposition = proposition_of(claim, domain, where, networks)
    domain = proposition.problem.domain
    try:
        with watching(deadline):
            prover.require_defined(proposition.problem, deadline)
            attempt = prover.prove(domain, proposition.inequalities, deadline, executor=executor)
    except NotReached as error:
        return Verdict(proposition, Outcome.unknown(proposition.inequalities, str(error)))
    outcome = attempt.outcome
    if outcome.status == "undecided" and len(attempt.suspects) and not deadline.passed:
        place = ", ".join(f"{name} = {x:.6g}" for name, x in zip(domain, attempt.suspects[0], strict=True))
        advice = "If the two sides meet there, leave them some room, or cut that place out with `where`"
        outcome = replace(outcome, reason=f"{outcome.reason} near {place}. {advice}")
    return Verdict(proposition, outcome, functools.partial(Certificate, proposition, attempt.grid))
