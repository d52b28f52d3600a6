"""Judge any network against a formula."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from constructive import prover
from constructive.api.adapters import domain_of, outputs_of, problem_of
from constructive.api.adapters.operands import as_network
from constructive.api.arguments import require_executor, tolerances_of
from constructive.api.certificate import Certificate
from constructive.api.verdict import Verdict
from constructive.claims.arithmetic import Arithmetic
from constructive.claims.claim import Approximation, Question, errors_below, errors_of
from constructive.claims.inequality import Outcome
from constructive.errors import InputError, NotReached
from constructive.formula.decimals import text_above
from constructive.runtime.budget import Deadline, watching

_RTOL = 1e-3  # of the enclosure of the largest error, when no eps is given
_ROOM = 1.02  # of that enclosure's certificate above it; the less room, the longer its check
_ROUNDING_FACTORS = (2, 8, 64)  # of the estimated rounding, that such a certificate tries to leave room for


def verify(
    f: Any,
    network: Any,
    eps: Any = None,
    domain: Mapping[Any, Any] | None = None,
    *,
    where: Any = (),
    precision: Arithmetic | None = None,
    timeout: float | None = 60,
    executor: Executor | None = None,
) -> Verdict:
    """Prove or refute |network − f| < eps at every point of the domain. Return a Verdict.

    >>> verify("sin(x)", "model.onnx", 0.01, {"x": (0, 2)}).status

    network: a Network, a Certificate, a PyTorch, scikit-learn or ONNX model, or the path of an .onnx, .npz or .json
        file. A certificate gives its network, and its domain if you give none. If the network knows the names of its
        inputs, they are matched with the domain's variables by name.
    eps: the tolerance. Without it, the largest error is enclosed to about 0.1%, and a number just above is certified.
    precision: "float32" or "float64", for a proof that includes the rounding of an evaluation in that type; or "exact"
        for the mathematical function alone. The default is the type that a trained model computes in.

    The other arguments are as for `approximate`. "refuted" is always about the exact function. If the time runs out,
    the verdict is "undecided"; NotReached is raised only if that happens before f has been read.
    """
    deadline = Deadline.after(timeout)
    require_executor(executor)
    if precision not in (None, "exact", "float64", "float32"):
        raise InputError(f"precision must be exact, float64 or float32, not {precision!r}")
    network = as_network(network, domain, precision)
    if isinstance(network, Certificate):
        domain = network.domain if domain is None else domain
        precision = precision or (None if network.network.has_allowance else network.arithmetic)
        network = network.network
    with watching(deadline):
        domain = domain_of([*outputs_of(f), network], domain, where, compared=True)
        problem = problem_of(f, domain, (), deadline)
    tolerances = None if eps is None else tolerances_of(eps, problem)
    question = Question(problem, network.bound_to(domain.names), tolerances, precision or network.computes_in)
    try:
        with watching(deadline):
            prover.require_defined(problem, deadline)
            judge = _Judge(question, deadline, executor)
            return judge.measure() if tolerances is None else judge.decide(tolerances)
    except NotReached as error:
        outputs = len(problem.formulas)
        return Verdict(question, Outcome("undecided", (0.0,) * outputs, (np.inf,) * outputs, reason=str(error)))


@dataclass(frozen=True)
class _Judge:
    question: Question
    deadline: Deadline
    executor: Executor | None

    def decide(self, eps: tuple[Fraction, ...]) -> Verdict:
        problem, network = self.question.problem, self.question.network
        # The exact function is one way of rounding, so a proof with rounding settles both questions at once.
        if self.question.arithmetic != "exact":
            attempt, claim = self.certify(eps)
            if claim is not None:
                return self.proved(attempt, claim)
        inequalities = errors_below(errors_of(problem, network), eps)
        exact = prover.prove(problem.domain, inequalities, self.deadline, executor=self.executor)
        if exact.outcome.status == "refuted":
            return Verdict(self.question, replace(exact.outcome, reason="the error at the witness is at least eps"))
        if exact.outcome.status == "undecided":
            return Verdict(self.question, exact.outcome)
        if self.question.arithmetic != "exact":
            return self.only_exactly(exact, attempt.outcome)
        return Verdict(self.question, exact.outcome, functools.partial(_exact_certificate, self.question, eps, exact))

    def measure(self) -> Verdict:
        problem, network, arithmetic = self.question.problem, self.question.network, self.question.arithmetic
        # An error that is lost in the rounding of the network has no relative enclosure.
        atol = np.maximum(64 * self.rounding("float64"), 1e-290)
        errors = errors_of(problem, network)
        exact = prover.maximise(
            problem.domain, errors, _RTOL, atol, self.deadline, two_sided=True, executor=self.executor
        )
        if exact.outcome.status != "proved":
            return Verdict(self.question, exact.outcome)
        least = _ROOM * np.array(exact.outcome.upper) + atol
        if arithmetic == "exact":
            eps = _short_decimals(least)
            certify = functools.partial(_exact_certificate, self.question, eps, exact)
            return Verdict(replace(self.question, eps=eps), exact.outcome, certify)
        for factor in _ROUNDING_FACTORS:
            attempt, claim = self.certify(_short_decimals(least + factor * self.rounding(arithmetic)))
            if claim is not None:
                return self.proved(replace(attempt, outcome=exact.outcome), claim)
        return self.only_exactly(exact, attempt.outcome)

    def rounding(self, arithmetic: Arithmetic) -> Any:
        estimate = prover.estimate_rounding(self.question.problem.domain, self.question.network, arithmetic)
        return np.nan_to_num(estimate, posinf=0)

    def certify(self, eps: tuple[Fraction, ...]) -> prover.Certified:
        problem, network, arithmetic = self.question.problem, self.question.network, self.question.arithmetic
        return prover.certify(problem, network, eps, arithmetic, self.deadline, spare=0, executor=self.executor)

    def proved(self, attempt: prover.Attempt, claim: Approximation) -> Verdict:
        certify = functools.partial(Certificate, claim, attempt.grid)
        return Verdict(replace(self.question, eps=claim.eps), attempt.outcome, certify)

    def only_exactly(self, exact: prover.Attempt, with_rounding: Outcome) -> Verdict:
        domain, network, arithmetic = self.question.problem.domain, self.question.network, self.question.arithmetic
        # No eps helps if the rounding has no bound at all, as when the weights are not of that type.
        eps_may_help = self.deadline.passed or np.isfinite(prover.estimate_rounding(domain, network, arithmetic)).all()
        advice = 'Raise eps, or ask with precision="exact"' if eps_may_help else 'Ask with precision="exact"'
        reason = (
            f"the claim holds for the exact function, but is not proved with rounding in {arithmetic}:"
            f" {with_rounding.reason}. {advice}"
        )
        return Verdict(self.question, replace(exact.outcome, status="undecided", reason=reason))


def _short_decimals(values: Any) -> tuple[Fraction, ...]:
    return tuple(Fraction(text_above(value, 3)) for value in values.tolist())


def _exact_certificate(question: Question, eps: tuple[Fraction, ...], exact: prover.Attempt) -> Certificate:
    """It covers evaluation in float64 too, if the network has an allowance for that which fits under eps."""
    problem, network, upper = question.problem, question.network, exact.outcome.upper
    claim = prover.claim_of(problem, network, eps, upper, "float64") if network.has_allowance else None
    claim = claim or prover.claim_of(problem, network, eps, upper, "exact")
    return Certificate(claim or Approximation(problem, network, eps, upper, "exact"), exact.grid)
