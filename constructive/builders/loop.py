"""The loop of building and proving, which is the same for every method."""

from __future__ import annotations

import contextlib
import numbers
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from constructive.builders.blas import single_thread
from constructive.builders.choice import Options, alternative_to, builders_for
from constructive.builders.diagnosis import Failure
from constructive.builders.goal import Builder, BuildGoal, Built, first_margin, require_in_range, require_reachable
from constructive.builders.jumps import require_small_jumps
from constructive.builders.last_resort import last_resort
from constructive.builders.requirements import Requirements, require_compatible
from constructive.builders.samples import spread
from constructive.builders.sigmoid import profile
from constructive.builders.zeros import require_no_zero
from constructive.claims.approximant import Approximant
from constructive.claims.arithmetic import Arithmetic
from constructive.claims.problem import Problem
from constructive.errors import InputError, NotReached
from constructive.prover import Certified, certify, require_defined
from constructive.runtime.budget import NEVER, Deadline, report, watching

METHODS = ("compact", "staircase", "rbf", "polynomial", "fastest")
PRECISIONS = ("float64", "float32")

# All tuned. They affect speed and size, never the truth of a bound.
_UNDECIDED = 5  # proofs in a row that may stay open, each with more room and work, before a builder is given up
_FAILED = 100  # proofs in a row that may fail in any way: each spike that sampling misses can take one
_MORE_ROOM = 0.85  # multiplies the margin after a proof that stays open
_KEPT_BACK = 0.1  # of the time, to prove a bound for the best network if none reaches eps
_SCREENED = 2000  # points at which f is held against the requirements
_ADVISING = 0.05  # seconds, to choose what a failure suggests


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
    sigmoid = None if method in ("rbf", "polynomial", "fastest") else profile(activation)
    require_defined(problem, deadline)
    time = deadline.left
    working = deadline.within(time - min(_KEPT_BACK * time, 3.0))
    goal = BuildGoal(problem, eps, precision, first_margin(problem), rtol)
    best: Built | None = None
    failures: list[Failure] = []
    with np.errstate(all="ignore"), single_thread():
        require_small_jumps(goal)
        require_no_zero(goal, deadline)
        require_in_range(goal)
        if method not in ("polynomial", "fastest"):
            require_reachable(goal, has_tails=activation == "logistic" and layers == 1)
        requirements = Requirements(goal, require) if require else None
        if requirements is not None:
            goal.require = requirements.texts
            require_defined(requirements.without_network, deadline)
            require_compatible(requirements, spread(problem.domain, _SCREENED))
        options = Options(method, sigmoid, layers, smallest, int(seed), requirements)
        builders = builders_for(goal, options, working)
        for builder in builders:
            if best is not None:
                if not smallest or builder is builders[-1]:  # the last is a fallback, with far more neurons
                    break
                builder.deadline = deadline
            run, rival = _Run(builder, deadline, executor), best
            try:
                for proof in run.proofs():
                    if rival is None or proof.claim.network.neurons < rival.claim.network.neurons:
                        best = proof
                    if not smallest:
                        break
                    builder.deadline = deadline  # with a result in hand, no time need be kept back
            except NotReached as error:
                failures.append(Failure(error, run.is_fitted))
            except KeyboardInterrupt:
                if best is None:
                    raise
                break
        if best is None:
            alternative = ""
            with contextlib.suppress(NotReached), watching(Deadline.after(_ADVISING)) as soon:
                alternative = alternative_to(goal, options, soon)
            with watching(NEVER):  # this runs after the deadline, so it sets limits of its own
                best = last_resort(goal, builders, failures, alternative, deadline, executor)
    # The builder may have chosen float32, and a bound that holds in that holds in float64 too.
    return best._replace(claim=replace(best.claim, arithmetic=precision))


def _validate_layers(layers: int, method: str) -> None:
    if type(layers) is int and layers == 1:
        return
    from constructive.builders.layers import require_layers

    require_layers(layers)
    if layers > 1 and method == "fastest":
        raise InputError("the method fastest chooses its layers itself: to set them, use the method compact")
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
    if method == "fastest" and (activation != "logistic" or smallest):
        raise InputError("the method fastest chooses its form and size itself, so it takes no activation or smallest")
    if method == "staircase" and smallest:
        raise InputError(
            "smallest needs the method compact, rbf or polynomial: a staircase has a step for each move of f"
        )
    if isinstance(seed, bool) or not isinstance(seed, numbers.Integral) or int(seed) < 0:
        raise InputError(f"seed must be a whole number, 0 or more, not {seed!r}")


@dataclass
class _Run:
    """One builder's turn. It `is_fitted` while its last network seems good, and only the proof is lacking."""

    builder: Builder
    deadline: Deadline
    executor: Executor | None
    is_fitted: bool = False

    def proofs(self) -> Iterator[Built]:
        """The proofs of the builder's ever smaller networks. It raises NotReached if the first does not come."""
        goal, candidates = self.builder.goal, self.builder.candidates()
        most_work, undecided, failed = self.builder.proof_work, 0, 0
        network, last = next(candidates), None
        with contextlib.suppress(StopIteration):
            while True:
                self.is_fitted = True
                attempt, claim = self._certified(network, most_work)
                if claim is not None:
                    yield Built(claim, attempt.grid)
                    undecided = failed = 0
                    network = candidates.send(None)
                    continue
                reason, self.is_fitted = attempt.outcome.reason, attempt.outcome.status != "refuted"
                self.deadline.enforce()
                if (failed := failed + 1) > _FAILED:
                    raise NotReached(f"the prover found fault with {_FAILED} networks in a row: {reason}")
                # A network that comes back unchanged has an error that its builder's samples do not show.
                if attempt.outcome.status != "refuted" or network == last:
                    if (undecided := undecided + 1) > _UNDECIDED:
                        raise NotReached(f"the proof does not close: {reason}")
                    goal.margin *= _MORE_ROOM
                    most_work *= 3
                network, last = candidates.send(attempt.suspects), network

    def _certified(self, network: Approximant, most_work: float) -> Certified:
        report(f"proving: {network.extent}")
        goal = self.builder.goal
        return certify(
            goal.problem,
            network,
            goal.eps,
            goal.precision,
            self.deadline,
            rtol=goal.rtol,
            require=goal.require,
            executor=self.executor,
            most_work=most_work,
        )
