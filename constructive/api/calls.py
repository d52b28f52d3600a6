"""The two main calls: build a certified network, and judge any network."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from fractions import Fraction
from typing import Any, cast

import numpy as np

from constructive import prover
from constructive.api.adapters import domain_of, outputs_of, problem_of
from constructive.api.certificate import Certificate, require_executor
from constructive.api.verdict import Verdict, undecided
from constructive.claims.claim import Arithmetic, Claim, Outcome, require_fit
from constructive.claims.network import AnyNetwork
from constructive.claims.problem import Problem
from constructive.errors import InputError, NotReached, OutOfTime
from constructive.formula.activation import canonical
from constructive.formula.decimals import float_above, float_below, positive, text_above
from constructive.formula.printer import brief
from constructive.formula.tree import walk
from constructive.runtime.budget import Deadline

_RTOL = 1e-3  # of the enclosure of the largest error, when no eps is given
_ROOM = 1.02  # of that enclosure's certificate above it; the less room, the longer its check

Exact = tuple[Fraction, ...]


def approximate(
    f: Any,
    eps: Any,
    domain: Mapping[Any, Any] | None = None,
    *,
    method: str = "compact",
    activation: str = "logistic",
    where: Any = (),
    precision: str = "float64",
    smallest: bool = False,
    timeout: float | None = 60,
    seed: int = 0,
    executor: Executor | None = None,
) -> Certificate:
    """Build a network G with one hidden layer, and prove |G − f| < eps at every point of the domain.

    f is a formula as text, a SymPy expression, a Python function of NumPy operations, or a list of them.
    `domain` maps each name to (low, high), and is [0, 1] for each by default; `where` adds inequalities.
    `method` is "compact", "staircase" or "rbf". The bound covers evaluation in `precision` too.

    Raise InputError for what cannot be used, and NotReached if time, size or precision runs out.
    """
    from constructive.builders import build

    deadline = Deadline.after(timeout)
    require_executor(executor)
    problem = problem_of(f, domain, where, deadline)
    try:
        proof = build(
            problem,
            _tolerances(eps, problem),
            method=method,
            activation=canonical(activation) if isinstance(activation, str) else activation,
            precision=cast(Arithmetic, precision),  # the builder refuses any other
            smallest=smallest,
            deadline=deadline,
            seed=seed,
            executor=executor,
        )
    except OutOfTime as error:
        raise OutOfTime(f"{error}{_advice(problem)}", error.bound) from None
    if proof.claim is None:
        raise NotReached(proof.outcome.reason)
    return Certificate(proof.claim, proof.grid)


def _advice(problem: Problem) -> str:
    """What to change in f, if it has a kink that takes very many cells to cover."""
    for node in walk(problem.formulas):
        if node.op in ("abs", "min", "max") and len(node.variables) > 2:
            return (
                f". The kink of {brief(node)} crosses {len(node.variables)} variables, which is slow to prove:"
                " make its argument one variable, or smooth it, as sqrt(u^2 + d^2) does abs(u)"
            )
    return ""


def verify(
    f: Any,
    network: AnyNetwork | Certificate,
    eps: Any = None,
    domain: Mapping[Any, Any] | None = None,
    *,
    where: Any = (),
    timeout: float | None = 60,
    executor: Executor | None = None,
) -> Verdict:
    """Prove or refute |network − f| < eps at every point of the domain, in exact arithmetic.

    Without eps, enclose the largest error to about 0.1% and certify a number just above it.
    A certificate stands for its network, and its domain is the default. Inputs that have names go by name.
    The verdict on an imported model covers the model as it was before its scalers were folded in.
    """
    deadline = Deadline.after(timeout)
    require_executor(executor)
    if isinstance(network, Certificate):
        domain = network.domain if domain is None else domain
        network = network.network
    if not isinstance(network, AnyNetwork):
        raise InputError(
            f"the network must be a Network, an RBFNetwork or a Certificate, not {type(network).__name__};"
            " Network.from_onnx, from_torch, from_sklearn and from_npz import one"
        )
    domain = domain_of([*outputs_of(f), network], domain, where, compared=True)
    problem, network = problem_of(f, domain, (), deadline), network.bound_to(domain.names)
    require_fit(problem, network)
    exact = None if eps is None else _tolerances(eps, problem)
    try:
        prover.require_defined(problem, deadline)
        question = _Question(problem, network, _drift(network, problem), deadline, executor)
        return question.measure() if exact is None else question.decide(exact)
    except NotReached as error:
        return Verdict(problem, network, exact, undecided(problem, error))


def _tolerances(eps: Any, problem: Problem) -> Exact:
    outputs = len(problem.formulas)
    if not isinstance(eps, list | tuple) and not getattr(eps, "ndim", 0):
        return (positive(eps, "eps"),) * outputs
    if len(eps) != outputs:
        raise InputError(f"eps must be one number, or one for each of the {outputs} formulas, not {len(eps)}")
    return tuple(positive(value, "eps") for value in eps)


def _drift(network: AnyNetwork, problem: Problem) -> Exact | None:
    """How far the user's own model may be from an imported network."""
    if not hasattr(network, "drift"):
        return None
    drift = network.drift(problem.domain)
    if not np.isfinite(drift).all():
        raise NotReached("the rounding of the imported model's folded weights cannot be bounded on this domain")
    return tuple(map(Fraction, drift.tolist()))


@dataclasses.dataclass(frozen=True)
class _Question:
    problem: Problem
    network: AnyNetwork
    drift: Exact | None
    deadline: Deadline
    executor: Executor | None

    def decide(self, eps: Exact) -> Verdict:
        # A witness against these limits has an error of at least the exact eps. A proof gives a float below
        # them, which is below eps as well unless there is drift.
        proof = self.prove_below([float_above(limit) for limit in self.shifted(eps, 1)])
        outcome = self.widened(proof.outcome)
        if outcome.status == "proved" and not _below(outcome.upper, eps):
            limits = [math.nextafter(float_below(limit), 0) for limit in self.shifted(eps, -1)]
            if min(limits) > 0 and (second := self.prove_below(limits)).outcome.status == "proved":
                proof, outcome = second, self.widened(second.outcome)
            if not _below(outcome.upper, eps):
                reason = "the error cannot be told from eps, within the time and the rounding of the weights"
                outcome = dataclasses.replace(outcome, status="undecided", reason=reason)
        return self.verdict(eps, outcome, proof)

    def measure(self) -> Verdict:
        # An error that is lost in the rounding of the network has no relative enclosure.
        noise = prover.allowance(self.problem.domain, self.network, "float64")
        atol = np.maximum(64 * np.nan_to_num(noise, posinf=0), 1e-290)
        proof = prover.maximise(self.problem, self.network, _RTOL, atol, self.deadline, executor=self.executor)
        outcome = self.widened(proof.outcome)
        if outcome.status != "proved":
            return Verdict(self.problem, self.network, None, outcome)
        eps = tuple(Fraction(text_above(upper, 3)) for upper in (_ROOM * np.array(outcome.upper) + atol).tolist())
        return self.verdict(eps, outcome, proof)

    def prove_below(self, limits: list[float]) -> prover.Proof:
        return prover.prove(self.problem, self.network, limits, self.deadline, executor=self.executor)

    def shifted(self, values: Exact, sign: int) -> Exact:
        if self.drift is None:
            return values
        return tuple(value + sign * drift for value, drift in zip(values, self.drift, strict=True))

    def widened(self, outcome: Outcome) -> Outcome:
        """The outcome with an enclosure that holds for the user's own model too."""
        if self.drift is None:
            return outcome
        lower, upper = [], []
        for low, high, drift in zip(outcome.lower, outcome.upper, self.drift, strict=True):
            lower.append(max(0.0, float_below(Fraction(low) - drift)) if math.isfinite(low) else 0.0)
            upper.append(float_above(Fraction(high) + drift) if math.isfinite(high) else math.inf)
        return dataclasses.replace(outcome, lower=tuple(lower), upper=tuple(upper))

    def verdict(self, eps: Exact, outcome: Outcome, proof: prover.Proof) -> Verdict:
        plain = getattr(self.network, "folded", self.network)
        certify = functools.partial(_certificate, self.problem, plain, eps, outcome.upper, proof.grid)
        return Verdict(self.problem, self.network, eps, outcome, certify)


def _below(upper: Sequence[float], eps: Exact) -> bool:
    return all(bound < limit for bound, limit in zip(upper, eps, strict=True))


def _certificate(
    problem: Problem, network: AnyNetwork, eps: Exact, upper: tuple[float, ...], grid: prover.Grid | None
) -> Certificate:
    """It covers evaluation in float64 if the allowance for that fits under eps."""
    claim = prover.claim_of(problem, network, eps, upper, "float64")
    claim = claim or prover.claim_of(problem, network, eps, upper, "exact")
    return Certificate(claim or Claim(problem, network, eps, upper, "exact"), grid)
