"""The loop of building and proving, which is the same for every method."""

from __future__ import annotations

import contextlib
import numbers
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from constructive.builders.blas import single_thread
from constructive.builders.compact import Compact
from constructive.builders.goal import Builder, BuildGoal, require_reachable
from constructive.builders.plain import Plain
from constructive.builders.sigmoid import profile
from constructive.builders.units import Array
from constructive.claims.arithmetic import Arithmetic
from constructive.claims.claim import Approximation, errors_of
from constructive.claims.network import ShallowNetwork
from constructive.claims.problem import Problem
from constructive.errors import InputError, NotReached, OutOfTime
from constructive.formula.decimals import text_above
from constructive.prover import Grid, allowance, certify, claim_of, maximise, require_defined
from constructive.runtime.budget import NEVER, Deadline, report, watching

METHODS = ("compact", "staircase", "rbf")
PRECISIONS = ("float64", "float32")

# All tuned. They affect speed and size, never the truth of a bound.
_UNDECIDED = 5  # proofs in a row that may stay open, each with more room and work, before a builder is given up
_FAILED = 100  # proofs in a row that may fail in any way: each spike that sampling misses can take one
_MORE_ROOM = 0.85  # multiplies the margin after a proof that stays open
_KEPT_BACK = 0.1  # of the time, to prove a bound for the best network if none reaches eps
_OVERTIME = 0.1  # seconds by which a search may pass the deadline, for the sake of a bound
_FOR_STAIRCASE = 0.15  # of the time, in case the compact search does not end


class Built(NamedTuple):
    """A claim that is proved, and the cells of its proof."""

    claim: Approximation
    grid: Grid | None


def build(
    problem: Problem,
    eps: tuple[Fraction, ...],
    *,
    method: str = "compact",
    activation: str = "logistic",
    precision: Arithmetic = "float64",
    smallest: bool = False,
    deadline: Deadline,
    seed: int = 0,
    executor: Executor | None = None,
) -> Built:
    """A proved claim that holds a network within eps of f, rounding included; or NotReached.

    The same arguments give the same network, unless the deadline cuts the work short.
    """
    _validate(method, activation, precision, smallest, seed)
    sigmoid = None if method == "rbf" else profile(activation)
    require_defined(problem, deadline)
    time = deadline.left
    working = deadline.within(time - min(_KEPT_BACK * time, 3.0))
    goal = BuildGoal(problem, eps, precision, margin=_first_margin(problem))
    best: Built | None = None
    builders: list[Builder] = []
    failures: list[NotReached] = []
    with np.errstate(all="ignore"), single_thread():
        require_reachable(goal)
        if method != "staircase":
            share = 1 if sigmoid is None else 1 - _FOR_STAIRCASE
            builders.append(Compact(replace(goal), sigmoid, int(seed), working.within(share * working.left)))
        if sigmoid is not None:
            builders.append(Plain(replace(goal, margin=min(goal.margin, 0.9)), activation, working))
        for builder in builders:
            try:
                for proof in _proofs(builder, deadline, executor):
                    best = proof
                    if not smallest:
                        break
                    builder.deadline = deadline  # with a result in hand, no time need be kept back
            except NotReached as failure:
                failures.append(failure)
            except KeyboardInterrupt:
                if best is None:
                    raise
            if best is not None:
                return best
        # This runs after the deadline, so it sets limits of its own.
        with watching(NEVER):
            return _last_resort(goal, builders, failures, deadline, executor)


def _validate(method: object, activation: object, precision: object, smallest: object, seed: object) -> None:
    for name, value, choices in (("method", method, METHODS), ("precision", precision, PRECISIONS)):
        if not isinstance(value, str) or value not in choices:
            raise InputError(f"{name} must be {', '.join(choices[:-1])} or {choices[-1]}, not {value!r}")
    if not isinstance(activation, str):
        raise InputError(f"the activation must be a name or a formula in t, as text, not {activation!r}")
    if method == "rbf" and activation != "logistic":
        raise InputError(f"the method rbf has Gaussian units, so it takes no activation such as {activation}")
    if method == "staircase" and smallest:
        raise InputError("smallest needs the method compact or rbf: a staircase has a step for each move of f")
    if isinstance(seed, bool) or not isinstance(seed, numbers.Integral) or int(seed) < 0:
        raise InputError(f"seed must be a whole number, 0 or more, not {seed!r}")


def _first_margin(problem: Problem) -> float:
    """The cost of a proof, and far more that of the check, grows with the variables as the room shrinks."""
    used = len({name for formula in problem.formulas for name in formula.variables})
    return 0.98 if used <= 2 else 0.96 if used <= 4 else 0.9


def _proofs(builder: Builder, deadline: Deadline, executor: Executor | None) -> Iterator[Built]:
    """The proofs of a builder's ever smaller networks. It raises NotReached if the first does not come."""
    goal, candidates = builder.goal, builder.candidates()
    most_work, undecided, failed = builder.proof_work, 0, 0
    network, last = next(candidates), None
    with contextlib.suppress(StopIteration):
        while True:
            report(f"proving: {network.neurons:,} neurons")
            attempt, claim = certify(
                goal.problem, network, goal.eps, goal.precision, deadline, executor=executor, most_work=most_work
            )
            if claim is not None:
                yield Built(claim, attempt.grid)
                undecided = failed = 0
                network = candidates.send(None)
                continue
            deadline.enforce()
            if (failed := failed + 1) > _FAILED:
                raise NotReached(f"the prover found fault with {_FAILED} networks in a row")
            # A network that comes back unchanged has an error that its builder's samples do not show.
            if attempt.outcome.status != "refuted" or network == last:
                if (undecided := undecided + 1) > _UNDECIDED:
                    raise NotReached(f"the proof does not close: {attempt.outcome.reason}")
                goal.margin *= _MORE_ROOM
                most_work *= 3
            network, last = candidates.send(attempt.suspects), network


def _last_resort(
    goal: BuildGoal, builders: list[Builder], failures: list[NotReached], deadline: Deadline, executor: Executor | None
) -> Built:
    """Prove what bound the closest networks have. If it is under eps after all, that is a result."""
    found: list[tuple[Array, ShallowNetwork]] = []
    networks: list[ShallowNetwork] = []
    for builder in builders:
        with contextlib.suppress(OutOfTime), watching(Deadline.after(max(deadline.left, _OVERTIME))):
            if (closest := builder.closest()) is not None:
                networks.append(closest)
    for index, network in enumerate(networks):
        report("proving a bound for the closest network")
        soon = Deadline.after(min(max(deadline.left, _OVERTIME) / (len(networks) - index), 3.0))
        with contextlib.suppress(NotReached):
            with watching(soon):
                errors = errors_of(goal.problem, network)
                attempt = maximise(goal.problem.domain, errors, 0.1, 0.0, soon, two_sided=True, executor=executor)
            claim = claim_of(goal.problem, network, goal.eps, attempt.outcome.upper, goal.precision)
            if claim is not None:
                return Built(claim, attempt.grid)
            bound = np.nextafter(
                attempt.outcome.upper + allowance(goal.problem.domain, network, goal.precision), np.inf
            )
            if np.isfinite(bound).all():
                found.append((bound, network))
    late = any(isinstance(failure, OutOfTime) for failure in failures)
    reasons = [str(failures[0])]
    # The fallback's advice is for those who asked for a staircase.
    reasons += [failure.reason for failure in failures[1:] if str(failure) != reasons[0]]
    reason = "eps was not reached: " + "; as a fallback, ".join(reasons)
    bounds = None
    if found:
        bound, network = min(found, key=lambda pair: (pair[0] / goal.scale).max())
        bounds = tuple(bound.tolist())
        shown = ", ".join(map(text_above, bounds[:8])) + (", …" if len(bounds) > 8 else "")
        reason += f". The best bound proved is {shown}, with {network.neurons:,} neurons"
    raise (OutOfTime if late else NotReached)(f"{reason}. Raise eps{' or the timeout' if late else ''}", bounds)
