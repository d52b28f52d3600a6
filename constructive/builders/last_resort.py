"""What is left to do when every builder has failed: prove a bound for the closest network, and say what went wrong."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from concurrent.futures import Executor

import numpy as np

from constructive.builders.goal import Builder, BuildGoal, Built
from constructive.builders.samples import evaluated, spread
from constructive.builders.units import Array
from constructive.claims.approximant import Approximant
from constructive.claims.arithmetic import Arithmetic
from constructive.claims.claim import errors_of, requirements_on
from constructive.claims.rounding import NotEvaluable
from constructive.errors import NotReached, OutOfTime
from constructive.formula.decimals import text_above
from constructive.formula.derivative import has_jumps
from constructive.prover import allowance, claim_of, maximise
from constructive.runtime.budget import Deadline, report, watching

_OVERTIME = 0.1  # seconds by which a search may pass the deadline, for the sake of a bound
_SAMPLED_UNITS = 2_000_000  # values of hidden units that a look at the closest network may cost


def last_resort(
    goal: BuildGoal,
    builders: Sequence[Builder],
    failures: Sequence[NotReached],
    advice: str,
    deadline: Deadline,
    executor: Executor | None,
) -> Built:
    """A result, if one of the closest networks is within eps after all; else NotReached, which ends in the advice."""
    networks: list[Approximant] = []
    for builder in builders:
        with contextlib.suppress(OutOfTime), watching(Deadline.after(max(deadline.left, _OVERTIME))):
            if (closest := builder.closest()) is not None:
                networks.append(closest)
    # The fallback's advice is for those who asked for a staircase.
    reasons = [str(failures[0]), *(failure.reason for failure in failures[1:] if str(failure) != str(failures[0]))]
    asked = "the tolerance" if goal.rtol else "eps"
    sentences = [f"{asked} was not reached{' with the requirements' * bool(goal.require)}: "]
    sentences[0] += "; as a fallback, ".join(reasons)

    bounds = None
    if goal.rtol or goal.require:  # a bound on the error alone says little of a network that has to do more
        with contextlib.suppress(NotReached), watching(Deadline.after(max(deadline.left, _OVERTIME))):
            sentences += _shortcomings(goal, networks[0]) if networks else []
    elif isinstance(found := _best_bound(goal, networks, deadline, executor), Built):
        return found
    elif found is not None:
        bounds = tuple(found[0].tolist())
        shown = ", ".join(map(text_above, bounds[:8])) + (", …" if len(bounds) > 8 else "")
        sentences.append(f"The best bound proved is {shown}, with {found[1].extent}")
    if has_jumps(goal.problem.formulas):
        sentences.append("f holds the slope of a kink: if it jumps there, no network is nearer than half the jump")
    late = any(isinstance(failure, OutOfTime) for failure in failures)
    sentences.append(
        f"Raise {asked}{' or the timeout' * late}{', or relax a requirement' * bool(goal.require)}{advice}"
    )
    raise (OutOfTime if late else NotReached)(". ".join(sentences), bounds)


def _best_bound(
    goal: BuildGoal, networks: Sequence[Approximant], deadline: Deadline, executor: Executor | None
) -> Built | tuple[Array, Approximant] | None:
    """A claim, if a network's bound is under eps; else the least bound that is proved, and its network."""
    domain, found = goal.problem.domain, []
    for index, network in enumerate(networks):
        report("proving a bound for the closest network")
        soon = Deadline.after(min(max(deadline.left, _OVERTIME) / (len(networks) - index), 3.0))
        # The rounding is either an allowance, which is added afterwards, or part of the error.
        added: Arithmetic = goal.precision if network.has_allowance else "exact"
        within: Arithmetic = "exact" if network.has_allowance else goal.precision
        with contextlib.suppress(NotReached, NotEvaluable):
            with watching(soon):
                errors = errors_of(goal.problem, network, within)
                attempt = maximise(domain, errors, 0.1, 0.0, soon, two_sided=True, executor=executor)
            if claim := claim_of(goal.problem, network, goal.eps, attempt.outcome.upper, added):
                return Built(claim, attempt.grid)
            bound = np.nextafter(attempt.outcome.upper + allowance(domain, network, added), np.inf)
            if np.isfinite(bound).all():
                found.append((bound, network))
    return min(found, key=lambda pair: (pair[0] / goal.scale).max(), default=None)


def _shortcomings(goal: BuildGoal, network: Approximant) -> list[str]:
    """A sentence on where the network is seen to fail, if it is."""
    count = min(4000, 16 + _SAMPLED_UNITS // (1 + network.neurons))
    points, values = evaluated(goal.problem, spread(goal.problem.domain, count))
    shares = np.nan_to_num(np.abs(network.sample(points) - values) / goal.tolerance(values)).max(axis=1)
    faults = []
    if shares.max() >= 1:
        faults.append(f"errs by {shares.max():.3g} times the tolerance at {goal.place(points[shares.argmax()])}")
    if goal.require:
        sides = np.nan_to_num(requirements_on(network, goal.problem, goal.require).problem.sample(points))
        for text, excess in zip(goal.require, (sides[:, 0::2] - sides[:, 1::2]).T, strict=True):
            if excess.max() > 0:
                faults.append(f"breaks {text}" + f" at {goal.place(points[excess.argmax()])}" * bool(np.ptp(excess)))
    return [f"The closest network {' and '.join(faults[:4])}"] if faults else []
