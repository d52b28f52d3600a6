"""Bounds on a network's error with the allowance for its rounding, and the claims that follow from them."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from constructive.claims.approximant import Approximant
from constructive.claims.arithmetic import Arithmetic
from constructive.claims.claim import Approximation, Proposition, require_fit, requirements_on
from constructive.claims.domain import Domain
from constructive.claims.inequality import Outcome
from constructive.claims.problem import Problem
from constructive.claims.rounding import NotEvaluable
from constructive.claims.tolerance import Output, computed_outputs, within_tolerance
from constructive.formula import Formula
from constructive.formula.decimals import float_above, float_below, text_above, text_below
from constructive.prover.allowance import allowance, allowance_network, running_error
from constructive.prover.driver import Attempt
from constructive.prover.parts import maximise, prove, require_defined
from constructive.runtime.budget import Deadline

_FOR_THE_CHECKER = Fraction(1, 512)  # of the room under eps, since the checker's bounds must stay under ours


class Certified(NamedTuple):
    """An attempt, and the claim that it proves, if it proves one."""

    attempt: Attempt
    claim: Approximation | None


def certify(
    problem: Problem,
    network: Approximant,
    eps: tuple[Fraction, ...],
    arithmetic: Arithmetic,
    deadline: Deadline,
    *,
    rtol: tuple[Fraction, ...] = (),
    require: tuple[str, ...] = (),
    spare: Fraction | int = _FOR_THE_CHECKER,
    executor: Executor | None = None,
    most_work: float = math.inf,
) -> Certified:
    """Prove |G − f| < eps + rtol·|f| for each output, rounding included, with a share of the room to spare.

    Then prove the requirements. f must be defined. Here "refuted" means that the error at the witness takes all of
    that room, or that a requirement fails there.
    """
    require_fit(problem, network)
    domain = problem.domain
    try:
        outputs = _outputs(domain, network, rtol, arithmetic)
    except NotEvaluable as error:
        return _not_attempted(problem, str(error))
    rtols = rtol or (Fraction(0),) * len(eps)
    # These are the outputs that have no relative tolerance, so that eps alone bounds their error.
    absolute = [k for k, r in enumerate(rtols) if not r]
    if any(outputs[k].allowance >= eps[k] for k in absolute):
        return _not_attempted(problem, _rounding_alone(max(output.allowance for output in outputs), arithmetic))

    rooms = [eps[k] - outputs[k].allowance if k in absolute else eps[k] for k in range(len(eps))]
    reduced_eps = [e - room * spare for e, room in zip(eps, rooms, strict=True)]
    reduced_rtol = [r * (1 - spare) for r in rtol]
    inequalities = within_tolerance(outputs, problem.formulas, reduced_eps, reduced_rtol)
    attempt = prove(domain, inequalities, deadline, executor=executor, most_work=most_work)
    if attempt.outcome.status == "refuted":
        allowed = "the tolerance" if rtol else "eps"
        attempt = _because(attempt, f"the error at the witness leaves no room under {allowed} for rounding")
    if attempt.outcome.status != "proved":
        return Certified(attempt, None)
    if require and (failure := _unmet(requirements_on(network, problem, require), deadline, executor, most_work)):
        return Certified(failure, None)

    bounds = []
    for k, f in enumerate(problem.formulas):
        if k in absolute:  # Inequality k bounds the exact error of such an output.
            bounds.append(_stated_bound(Fraction(attempt.outcome.upper[k]) + outputs[k].allowance, eps[k]))
        else:
            bounds.append(_largest_tolerance(domain, f, eps[k], rtols[k], deadline))
    if math.inf in bounds:
        return _not_attempted(problem, "the time ran out" if deadline.passed else "no bound was found on |f|")
    if any(bounds[k] >= eps[k] for k in absolute):
        return Certified(attempt, None)
    return Certified(attempt, Approximation(problem, network, eps, tuple(bounds), arithmetic, rtol, require))


def _rounding_alone(allowed: Fraction | float, arithmetic: Arithmetic) -> str:
    return f"rounding in {arithmetic} alone may reach {text_above(allowed)}"


def _outputs(domain: Domain, network: Approximant, rtol: Sequence[Fraction], arithmetic: Arithmetic) -> list[Output]:
    def absolute() -> list[Fraction]:
        rounding = running_error(domain, network, arithmetic)
        if not np.isfinite(rounding).all():
            raise NotEvaluable(_rounding_alone(rounding.max(), arithmetic))
        return list(map(Fraction, rounding.tolist()))

    relative = functools.partial(allowance_network, domain, arithmetic=arithmetic)
    return computed_outputs(network, domain.names, rtol, arithmetic, absolute, relative)


def _because(attempt: Attempt, reason: str) -> Attempt:
    return replace(attempt, outcome=replace(attempt.outcome, reason=reason))


def _unmet(
    requirements: Proposition, deadline: Deadline, executor: Executor | None, most_work: float
) -> Attempt | None:
    """The attempt at the first requirement that is not proved. One search has one first layer, so each has its own."""
    require_defined(requirements.problem, deadline)
    for text, inequality in zip(requirements.problem.texts, requirements.inequalities, strict=True):
        attempt = prove(requirements.problem.domain, [inequality], deadline, executor=executor, most_work=most_work)
        if attempt.outcome.status == "refuted":
            return _because(attempt, f"the requirement {text} fails at the witness")
        if attempt.outcome.status == "undecided":
            return _because(attempt, f"for the requirement {text}, {attempt.outcome.reason}")
    return None


def _largest_tolerance(domain: Domain, f: Formula, eps: Fraction, rtol: Fraction, deadline: Deadline) -> float:
    """A float above eps + rtol·|f| on the whole domain, with room for the checker; or infinity."""
    # The constants are tuned. An error of `atol` in the size of f moves the tolerance by a 64th of eps.
    atol = float(min(eps / rtol / 64, Fraction(10**300)))
    atol = max(atol, 1e-300)
    (size,) = maximise(domain, [f], 0.02, atol, deadline, two_sided=True).outcome.upper
    if not size < math.inf:
        return math.inf
    roomy_size = Fraction(size) * Fraction(33, 32) + Fraction(atol)
    roomy = eps + rtol * roomy_size
    # The float just below a short decimal prints, rounded up, as that decimal.
    return max(float_below(Fraction(text_above(roomy, 3))), float_above(roomy))


def _not_attempted(problem: Problem, reason: str) -> Certified:
    outputs = len(problem.formulas)
    outcome = Outcome("undecided", (0.0,) * outputs, (math.inf,) * outputs, reason=reason)
    return Certified(Attempt(outcome, np.empty((0, len(problem.domain)))), None)


def claim_of(
    problem: Problem, network: Approximant, eps: tuple[Fraction, ...], upper: Sequence[float], arithmetic: Arithmetic
) -> Approximation | None:
    """The claim that follows from proved bounds on the exact error, or None if it would not be below eps."""
    rounding = allowance(problem.domain, network, arithmetic)
    bounds = []
    for tolerance, error, extra in zip(eps, upper, rounding.tolist(), strict=True):
        if not error + extra < math.inf:
            return None
        bounds.append(_stated_bound(Fraction(error) + Fraction(extra), tolerance))
        if bounds[-1] >= tolerance:
            return None
    return Approximation(problem, network, eps, tuple(bounds), arithmetic)


def _stated_bound(proved: Fraction, eps: Fraction) -> float:
    """A float that is at least what was proved. If eps allows, it is a little more, which leaves the checker room."""
    # The constants are tuned: three quarters of the way to eps, but not much more than a sixteenth above the proof.
    roomy = min(proved + (eps - proved) * 3 / 4, proved * Fraction(17, 16) + eps / 1024)
    short_ones = [float_above(Fraction(text_below(roomy, digits))) for digits in (3, 6)]
    for candidate in (*short_ones, float_below(roomy)):
        if (proved + roomy) / 2 <= candidate < eps:
            # The float just below a short decimal prints, rounded up, as that decimal.
            return max(math.nextafter(candidate, 0), float_above(proved))
    return float_above(proved)
