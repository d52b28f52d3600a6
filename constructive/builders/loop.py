"""The loop of building and proving, which is the same for every method."""

from __future__ import annotations

import contextlib
import numbers
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import replace
from fractions import Fraction

import numpy as np

from constructive.builders.blas import single_thread
from constructive.builders.compact import Compact
from constructive.builders.goal import Builder, BuildGoal, Built, require_in_range, require_reachable
from constructive.builders.last_resort import last_resort
from constructive.builders.plain import Plain
from constructive.builders.requirements import Adjusted, Requirements, require_compatible
from constructive.builders.samples import spread
from constructive.builders.sigmoid import Profile, profile
from constructive.builders.zeros import require_no_zero
from constructive.claims.arithmetic import Arithmetic
from constructive.claims.problem import Problem
from constructive.errors import InputError, NotReached
from constructive.prover import certify, require_defined
from constructive.runtime.budget import NEVER, Deadline, report, watching

METHODS = ("compact", "staircase", "rbf", "polynomial")
PRECISIONS = ("float64", "float32")

# All tuned. They affect speed and size, never the truth of a bound.
_UNDECIDED = 5  # proofs in a row that may stay open, each with more room and work, before a builder is given up
_FAILED = 100  # proofs in a row that may fail in any way: each spike that sampling misses can take one
_MORE_ROOM = 0.85  # multiplies the margin after a proof that stays open
_KEPT_BACK = 0.1  # of the time, to prove a bound for the best network if none reaches eps
_SCREENED = 2000  # points at which f is held against the requirements
_FOR_STAIRCASE = 0.15  # of the time, in case the compact search does not end


def build(
    problem: Problem,
    eps: tuple[Fraction, ...],
    *,
    rtol: tuple[Fraction, ...] = (),
    require: tuple[str, ...] = (),
    method: str = "compact",
    layers: int = 1,
    activation: str = "logistic",
    precision: Arithmetic = "float64",
    smallest: bool = False,
    deadline: Deadline,
    seed: int = 0,
    executor: Executor | None = None,
) -> Built:
    """A proved claim that holds a network within eps + rtol·|f| of f, rounding included; or NotReached.

    The same arguments give the same network, unless the deadline cuts the work short.
    """
    _validate(method, activation, precision, smallest, seed)
    _validate_layers(layers, method)
    sigmoid = None if method in ("rbf", "polynomial") else profile(activation)
    require_defined(problem, deadline)
    time = deadline.left
    working = deadline.within(time - min(_KEPT_BACK * time, 3.0))
    goal = BuildGoal(problem, eps, precision, _first_margin(problem), rtol)
    best: Built | None = None
    failures: list[NotReached] = []
    with np.errstate(all="ignore"), single_thread():
        require_no_zero(goal, deadline)
        require_in_range(goal)
        if method != "polynomial":
            require_reachable(goal, has_tails=activation == "logistic" and layers == 1)
        requirements = Requirements(goal, require) if require else None
        if requirements is not None:
            goal.require = requirements.texts
            require_defined(requirements.without_network, deadline)
            require_compatible(requirements, spread(problem.domain, _SCREENED))
        builders = _builders(goal, requirements, method, sigmoid, layers, smallest, int(seed), working)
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
                break
        if best is None:
            advice = ", or try layers=2" if layers == 1 and method == "compact" and len(problem.domain) > 1 else ""
            with watching(NEVER):  # this runs after the deadline, so it sets limits of its own
                best = last_resort(goal, builders, failures, advice, deadline, executor)
    # The builder may have chosen float32, and a bound that holds in that holds in float64 too.
    return best._replace(claim=replace(best.claim, arithmetic=precision))


def _builders(
    goal: BuildGoal,
    requirements: Requirements | None,
    method: str,
    sigmoid: Profile | None,
    layers: int,
    smallest: bool,
    seed: int,
    deadline: Deadline,
) -> list[Builder]:
    """Those to try, in order. Each has a copy of the goal."""

    def adjusted(builder: Builder) -> Builder:
        return builder if requirements is None else Adjusted(builder, requirements)

    if method == "polynomial":
        from constructive.builders.polynomials.builder import LeastDegree

        return [LeastDegree(replace(goal), requirements, deadline)]
    if sigmoid is None:
        return [Compact(replace(goal), None, seed, deadline, not smallest, requirements)]
    if layers > 1:
        from constructive.builders.layers import Layered

        return [adjusted(Layered(replace(goal), sigmoid, layers, seed, deadline))]
    plain = adjusted(Plain(replace(goal, margin=min(goal.margin, 0.9)), sigmoid.activation, deadline))
    if method == "staircase":
        return [plain]
    sooner = deadline.within((1 - _FOR_STAIRCASE) * deadline.left)
    return [Compact(replace(goal), sigmoid, seed, sooner, not smallest, requirements), plain]


def _validate_layers(layers: int, method: str) -> None:
    if type(layers) is int and layers == 1:
        return
    from constructive.builders.layers import require_layers

    require_layers(layers)
    if layers > 1 and method != "compact":
        count = "no" if method == "polynomial" else "one"
        raise InputError(f"the method {method} has {count} hidden layer: for more, use the method compact")


def _validate(method: object, activation: object, precision: object, smallest: object, seed: object) -> None:
    for name, value, choices in (("method", method, METHODS), ("precision", precision, PRECISIONS)):
        if not isinstance(value, str) or value not in choices:
            raise InputError(f"{name} must be {', '.join(choices[:-1])} or {choices[-1]}, not {value!r}")
    if not isinstance(activation, str):
        raise InputError(f"the activation must be a name or a formula in t, as text, not {activation!r}")
    if method == "rbf" and activation != "logistic":
        raise InputError(f"the method rbf has Gaussian units, so it takes no activation such as {activation}")
    if method == "polynomial" and activation != "logistic":
        raise InputError(f"the method polynomial has no neurons, so it takes no activation such as {activation}")
    if method == "staircase" and smallest:
        raise InputError(
            "smallest needs the method compact, rbf or polynomial: a staircase has a step for each move of f"
        )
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
            report(f"proving: {network.extent}")
            attempt, claim = certify(
                goal.problem,
                network,
                goal.eps,
                goal.precision,
                deadline,
                rtol=goal.rtol,
                require=goal.require,
                executor=executor,
                most_work=most_work,
            )
            if claim is not None:
                yield Built(claim, attempt.grid)
                undecided = failed = 0
                network = candidates.send(None)
                continue
            deadline.enforce()
            if (failed := failed + 1) > _FAILED:
                raise NotReached(f"the prover found fault with {_FAILED} networks in a row: {attempt.outcome.reason}")
            # A network that comes back unchanged has an error that its builder's samples do not show.
            if attempt.outcome.status != "refuted" or network == last:
                if (undecided := undecided + 1) > _UNDECIDED:
                    raise NotReached(f"the proof does not close: {attempt.outcome.reason}")
                goal.margin *= _MORE_ROOM
                most_work *= 3
            network, last = candidates.send(attempt.suspects), network
