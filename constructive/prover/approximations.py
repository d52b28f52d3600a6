"""Bounds on a network's error with the allowance for its rounding, and the claims that follow from them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from constructive.claims.approximant import Approximant
from constructive.claims.arithmetic import Arithmetic
from constructive.claims.claim import Approximation, errors_below, errors_of
from constructive.claims.inequality import Outcome
from constructive.claims.problem import Problem
from constructive.claims.rounding import NotEvaluable
from constructive.formula.decimals import float_above, float_below, text_above, text_below
from constructive.prover.allowance import allowance
from constructive.prover.driver import Attempt, prove
from constructive.prover.enclose.rounding import Array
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
    spare: Fraction | int = _FOR_THE_CHECKER,
    executor: Executor | None = None,
    most_work: float = math.inf,
) -> Certified:
    """Prove |G − f| < eps for each output, rounding included, with a share of the room to spare. f must be defined.

    Here "refuted" means that the error at the witness takes all of that room.
    """
    try:
        # An allowance is taken off eps. Without one, the rounding is part of the error, cell by cell.
        errors = errors_of(problem, network, "exact" if network.has_allowance else arithmetic)
    except NotEvaluable as error:
        return _not_attempted(problem, str(error))
    rounding = allowance(problem.domain, network, arithmetic if network.has_allowance else "exact")
    if any(extra >= e for extra, e in zip(rounding.tolist(), eps, strict=True)):
        return _not_attempted(problem, f"rounding in {arithmetic} alone may reach {text_above(rounding.max())}")
    rooms = [(e - Fraction(extra)) * (1 - spare) for e, extra in zip(eps, rounding.tolist(), strict=True)]
    inequalities = errors_below(errors, rooms)
    attempt = prove(problem.domain, inequalities, deadline, executor=executor, most_work=most_work)
    if attempt.outcome.status == "refuted":
        reason = "the error at the witness leaves no room under eps for rounding"
        attempt = replace(attempt, outcome=replace(attempt.outcome, reason=reason))
    if attempt.outcome.status != "proved":
        return Certified(attempt, None)
    return Certified(attempt, _claim(problem, network, eps, attempt.outcome.upper, arithmetic, rounding))


def _not_attempted(problem: Problem, reason: str) -> Certified:
    outputs = len(problem.formulas)
    outcome = Outcome("undecided", (0.0,) * outputs, (math.inf,) * outputs, reason=reason)
    return Certified(Attempt(outcome, np.empty((0, len(problem.domain)))), None)


def claim_of(
    problem: Problem, network: Approximant, eps: tuple[Fraction, ...], upper: Sequence[float], arithmetic: Arithmetic
) -> Approximation | None:
    """The claim that follows from proved bounds on the exact error, or None if it would not be below eps."""
    return _claim(problem, network, eps, upper, arithmetic, allowance(problem.domain, network, arithmetic))


def _claim(
    problem: Problem,
    network: Approximant,
    eps: tuple[Fraction, ...],
    upper: Sequence[float],
    arithmetic: Arithmetic,
    rounding: Array,
) -> Approximation | None:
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
