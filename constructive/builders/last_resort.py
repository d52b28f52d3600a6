"""What is left to do when every builder has failed: prove a bound for the closest network, and say what went wrong."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from constructive.builders.diagnosis import Failure, explained
from constructive.builders.goal import Builder, BuildGoal, Built
from constructive.builders.samples import evaluated, spread
from constructive.builders.units import Array
from constructive.claims.approximant import Approximant
from constructive.claims.arithmetic import Arithmetic
from constructive.claims.claim import errors_of, requirements_on
from constructive.claims.rounding import NotEvaluable
from constructive.errors import NotReached, OutOfTime
from constructive.formula.decimals import text_above
from constructive.prover import Attempt, allowance, claim_of, maximise
from constructive.runtime.budget import Deadline, report, watching

_OVERTIME = 0.1  # seconds by which a search may pass the deadline, for the sake of a bound
_LONGEST = 3.0  # seconds for all the bounds
_SAMPLED_UNITS = 2_000_000  # values of hidden units that a look at the closest network may cost


class _Sampled(NamedTuple):
    """A network's largest error that was seen: its size, its share of the tolerance, and its place."""

    share: float
    size: float
    point: Array
    network: Approximant


class _Bound(NamedTuple):
    """A proved bound for each output, rounding included, and the claim that follows if they are all under eps."""

    bounds: Array
    network: Approximant
    attempt: Attempt
    built: Built | None


def last_resort(
    goal: BuildGoal,
    builders: Sequence[Builder],
    failures: Sequence[Failure],
    alternative: str,
    deadline: Deadline,
    executor: Executor | None,
) -> Built:
    """A result, if the closest network is within eps after all; else NotReached.

    `alternative` is the option to suggest for a fit that is far off, if there is one.
    """
    seen: list[_Sampled] = []
    for builder in builders:
        with contextlib.suppress(NotReached), watching(_soon(deadline)):
            if (closest := builder.closest()) is not None:
                seen.append(_sampled(goal, closest))
    best = min(seen, key=lambda sampled: sampled.share, default=None)
    found, facts = [], []
    # A bound on the error alone says little of a network that has to do more.
    if best is not None and not (goal.rtol or goal.require):
        found = _bounds(goal, best.network, _soon(deadline), executor)
    if built := next((bound.built for bound in found if bound.built), None):
        return built

    if best is not None:
        with contextlib.suppress(NotReached), watching(_soon(deadline)):
            if found and found[0].network is best.network:  # the search may have met a peak that sampling misses
                best = _sampled(goal, best.network, found[0].attempt.suspects[:16])
        facts.append(_description(goal, best))
    bounds = None
    if least := min(found, key=lambda bound: (bound.bounds / goal.scale).max(), default=None):
        bounds = tuple(least.bounds.tolist())
        shown = ", ".join(map(text_above, bounds[:8])) + (", …" if len(bounds) > 8 else "")
        facts.append(f"The best bound proved is {shown}, with {least.network.extent}")
    message = explained(goal, failures, facts, None if best is None else best.share, alternative)
    is_late = any(isinstance(failure.error, OutOfTime) for failure in failures)
    raise (OutOfTime if is_late else NotReached)(message, bounds)


def _soon(deadline: Deadline) -> Deadline:
    return Deadline.after(min(max(deadline.left, _OVERTIME), _LONGEST))


def _bounds(goal: BuildGoal, closest: Approximant, deadline: Deadline, executor: Executor | None) -> list[_Bound]:
    """A bound for the closest network and, if there is no time to make that tight, for the fits that led up to it.

    Those are smaller and the same on every run. So a longer search, with its larger network, keeps their bounds.
    """
    report("proving a bound for the closest network")
    first = _bound(goal, closest, deadline.within(deadline.left / 2) if goal.milestones else deadline, executor)
    found = [first]
    if first is None or first.attempt.outcome.status != "proved":
        found += [_bound(goal, m.network, deadline, executor) for m in goal.milestones if not deadline.passed]
    return [bound for bound in found if bound is not None]


def _bound(goal: BuildGoal, network: Approximant, deadline: Deadline, executor: Executor | None) -> _Bound | None:
    domain = goal.problem.domain
    # The rounding is either an allowance, which is added afterwards, or part of the error.
    added: Arithmetic = goal.precision if network.has_allowance else "exact"
    within: Arithmetic = "exact" if network.has_allowance else goal.precision
    with contextlib.suppress(NotReached, NotEvaluable):
        with watching(deadline):
            errors = errors_of(goal.problem, network, within)
            attempt = maximise(domain, errors, 0.1, 0.0, deadline, two_sided=True, executor=executor)
        claim = claim_of(goal.problem, network, goal.eps, attempt.outcome.upper, added)
        bounds = np.nextafter(attempt.outcome.upper + allowance(domain, network, added), np.inf)
        if np.isfinite(bounds).all():
            return _Bound(bounds, network, attempt, None if claim is None else Built(claim, attempt.grid))
    return None


def _points(goal: BuildGoal, network: Approximant) -> Array:
    return spread(goal.problem.domain, min(20_000, 16 + _SAMPLED_UNITS // (1 + network.neurons)))


def _sampled(goal: BuildGoal, network: Approximant, suspects: Array | None = None) -> _Sampled:
    points = _points(goal, network)
    if suspects is not None:
        points = np.vstack([points, suspects[goal.problem.domain.seems_to_hold(suspects)]])
    points, values = evaluated(goal.problem, points)
    sizes = np.nan_to_num(np.abs(network.sample(points) - values))
    shares = sizes / goal.tolerance(values)
    peak = np.unravel_index(shares.argmax(), shares.shape)
    return _Sampled(float(shares[peak]), float(sizes[peak]), points[peak[0]], network)


def _description(goal: BuildGoal, best: _Sampled) -> str:
    """A sentence on the best fit's error, and on the requirements that it is seen to break."""
    asked = "the tolerance" if goal.rtol else "eps"
    faults = [f"has a sampled error of {best.size:.3g} ({best.share:.3g} times {asked}) at {goal.place(best.point)}"]
    with contextlib.suppress(NotReached), watching(Deadline.after(_OVERTIME)):
        if goal.require:
            points = _points(goal, best.network)[:4000]
            sides = np.nan_to_num(requirements_on(best.network, goal.problem, goal.require).problem.sample(points))
            for text, excess in zip(goal.require, (sides[:, 0::2] - sides[:, 1::2]).T, strict=True):
                if excess.max() > 0:
                    place = f" at {goal.place(points[excess.argmax()])}" if np.ptp(excess) else ""
                    faults.append(f"breaks {text}{place}")
    return f"The best fit, with {best.network.extent}, {' and '.join(faults[:4])}"
