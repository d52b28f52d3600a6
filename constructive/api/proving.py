"""Prove or refute any inequality between formulas."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

import numpy as np

from constructive import prover
from constructive.api.adapters.named import proposition_of
from constructive.api.arguments import require_executor
from constructive.api.certificate import Certificate
from constructive.api.verdict import Verdict
from constructive.claims.claim import Proposition
from constructive.claims.inequality import Outcome
from constructive.claims.problem import Problem
from constructive.errors import NotReached
from constructive.formula.derivative import has_jumps
from constructive.runtime.budget import Deadline, watching

_TIE_SECONDS = 3  # for the checker, where float64 cannot tell the two sides apart


def prove(
    claim: Any,
    domain: Mapping[Any, Any] | None = None,
    *,
    where: Any = (),
    networks: Mapping[str, Any] | None = None,
    timeout: float | None = 60,
    executor: Executor | None = None,
) -> Verdict:
    """Prove or refute inequalities at every point of the domain, in exact arithmetic. Return a Verdict.

    >>> prove("diff(V, x) > 0", {"x": (-1, 1)}, networks={"V": "model.onnx"}).status

    claim: text such as "0 < x*y*(1 - x - y) + 1 <= 1.04", a SymPy relation, or a list of these.
    networks: a mapping from names to anything that `verify` takes as a network. The claim and `where` can then use
        V for the network at the domain's variables, V(x, 0) for it at other arguments, and V[1] for one output.

    The other arguments are as for `approximate`. If the time runs out, the verdict is "undecided"; NotReached is
    raised only if that happens before the claim has been read.
    """
    deadline = Deadline.after(timeout)
    require_executor(executor)
    with watching(deadline):
        proposition = proposition_of(claim, domain, where, networks)
    domain = proposition.problem.domain
    try:
        with watching(deadline):
            prover.require_defined(proposition.problem, deadline)
            attempt = prover.prove(domain, proposition.inequalities, deadline, executor=executor, stops_at_a_tie=True)
    except NotReached as error:
        return Verdict(proposition, Outcome.unknown(proposition.inequalities, str(error)))
    # If the two sides seem to meet, more bits or an exact argument may yet tell.
    may_be_tied = attempt.outcome.status == "undecided" and not deadline.passed
    if may_be_tied and (settled := _settled_exactly(proposition, attempt.outcome, deadline.within(_TIE_SECONDS))):
        return Verdict(proposition, settled, functools.partial(Certificate, proposition))
    return Verdict(
        proposition, _explained(attempt, proposition.problem), functools.partial(Certificate, proposition, attempt.grid)
    )


def _settled_exactly(proposition: Proposition, known: Outcome, deadline: Deadline) -> Outcome | None:
    """The checker's verdict, if it has one, with the better of both enclosures."""
    from constructive.checker import check

    with contextlib.suppress(NotReached), watching(deadline):
        found = check(proposition, (), deadline)
        if found.status != "undecided":
            lower, upper = map(max, found.lower, known.lower), map(min, found.upper, known.upper)
            return replace(found, lower=tuple(lower), upper=tuple(upper))
    return None


def _explained(attempt: prover.Attempt, problem: Problem) -> Outcome:
    """An undecided outcome with the place at which the claim is tightest, and what to do about it."""
    outcome, domain = attempt.outcome, problem.domain
    if outcome.status != "undecided" or not len(attempt.suspects):
        return outcome
    sides = domain.high - domain.low
    # Digits that the search cannot vouch for are left out, so that a tie at 0 is reported there.
    point = np.where(np.abs(attempt.suspects[0]) < 1e-6 * sides, 0.0, attempt.suspects[0]).tolist()
    place = ", ".join(f"{name} = {x:g}" for name, x in zip(domain, point, strict=True))
    reason = f"{outcome.reason}; the claim is tightest near {place}"
    if not attempt.seems_tied:
        return replace(outcome, reason=f"{reason}. Raise the timeout")
    distances = [f"({name} {'+-'[x > 0]} {abs(x):g})" if x else name for name, x in zip(domain, point, strict=True)]
    ball = f"{' + '.join(f'{distance}^2' for distance in distances)} >= {(sides.max() / 100) ** 2:.1g}"
    advice = f'If its sides meet there, leave them some room, or exclude that place, as with where="{ball}"'
    if has_jumps(problem.formulas, ["sign"]):
        advice += ". At a kink, a claim must hold for the slope from every side, also at the end of a range"
    return replace(outcome, reason=f"{reason}. {advice}")
