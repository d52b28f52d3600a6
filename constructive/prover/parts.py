"""The prover's entry: take an expression apart where that pays, and else search its whole domain."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from constructive.claims import defined
from constructive.claims.domain import Domain
from constructive.claims.inequality import Inequality, Outcome
from constructive.claims.problem import Problem
from constructive.claims.structure import Decomposition, decomposed
from constructive.claims.structure.estimates import Estimate, estimated, lifted
from constructive.formula import Formula
from constructive.formula.decimals import float_above
from constructive.prover.driver import Attempt, least_breaking_float, maximise_whole, prove_whole
from constructive.prover.enclose import enclose_boxes
from constructive.prover.enclose.rounding import SLIGHTLY_LESS, Array, ieee
from constructive.prover.grid import Grid
from constructive.prover.modeller import CellModeller
from constructive.runtime.budget import Deadline

# Tuned. These affect speed, never the truth of a verdict.
_GUARD_WORK = 10.0  # on one condition for being defined
_TRIES = 6  # at sharing out the room among the parts


def require_defined(problem: Problem, deadline: Deadline) -> None:
    """Return only if f is defined on the whole domain, which is not empty."""
    defined.require_defined(problem, enclose_boxes, deadline, functools.partial(_is_positive, deadline))


def _is_positive(deadline: Deadline, u: Formula, domain: Domain) -> bool:
    positive = Inequality(-u, Fraction(0), strict=True)
    return prove(domain, [positive], deadline, most_work=_GUARD_WORK, stops_at_a_tie=True).outcome.status == "proved"


def prove(
    domain: Domain,
    inequalities: Sequence[Inequality],
    deadline: Deadline,
    *,
    executor: Executor | None = None,
    most_work: float = math.inf,
    stops_at_a_tie: bool = False,
) -> Attempt:
    """Prove all the inequalities, or find a point where one fails. Their formulas must be known to be defined.

    A search that `stops_at_a_tie` gives up soon after it has seen a point at which two sides seem to meet.
    """
    defined.require_activations([i.expression for i in inequalities], domain, enclose_boxes, deadline)
    search = _Search(domain, deadline, executor, most_work, stops_at_a_tie)
    attempts = {k: attempt for k, i in enumerate(inequalities) if (attempt := search.by_parts(i))}
    others = [k for k in range(len(inequalities)) if k not in attempts]
    if not attempts:
        return search.whole(domain, inequalities)
    found = [([k], attempt) for k, attempt in attempts.items()]
    if others and all(attempt.outcome.status != "refuted" for attempt in attempts.values()):
        found.append((others, search.whole(domain, [inequalities[k] for k in others])))
    return _together(domain, found, Outcome.unknown(tuple(inequalities), ""))


def maximise(
    domain: Domain,
    expressions: Sequence[Formula],
    rtol: float,
    atol: Array | float,
    deadline: Deadline,
    *,
    two_sided: bool,
    executor: Executor | None = None,
) -> Attempt:
    """Enclose the supremum of each expression, or of its size, to within max(rtol·|upper|, atol).

    Their formulas must be known to be defined. The status is "proved" if the enclosures are so narrow.
    """
    defined.require_activations(expressions, domain, enclose_boxes, deadline)
    search, found = _Search(domain, deadline, executor), []
    scores = tuple(Inequality(expression, Fraction(0), two_sided) for expression in expressions)
    for k, (score, own_atol) in enumerate(zip(scores, np.broadcast_to(atol, len(scores)).tolist(), strict=True)):
        if not (attempt := search.supremum_by_parts(score, rtol, own_atol)):
            return maximise_whole(domain, expressions, rtol, atol, deadline, two_sided=two_sided, executor=executor)
        found.append(([k], attempt))
    return _together(domain, found, Outcome.unknown(scores, ""))


def _together(domain: Domain, found: Sequence[tuple[list[int], Attempt]], unknown: Outcome) -> Attempt:
    """One attempt, from those at the inequalities with these numbers. Its grid is the domain as one cell."""
    lower, upper = np.array(unknown.lower), np.array(unknown.upper)
    for numbers, attempt in found:
        lower[numbers], upper[numbers] = attempt.outcome.lower, attempt.outcome.upper
    worst_first = sorted(
        (a for _, a in found), key=lambda a: ["refuted", "undecided", "proved"].index(a.outcome.status)
    )
    outcome = replace(worst_first[0].outcome, lower=tuple(lower.tolist()), upper=tuple(upper.tolist()))
    suspects, work = np.vstack([a.suspects for a in worst_first]), sum(a.work for a in worst_first)
    return Attempt(outcome, suspects, work, Grid(domain.low[None], domain.high[None], upper[None]))


@dataclass(frozen=True)
class _Search:
    domain: Domain
    deadline: Deadline
    executor: Executor | None
    most_work: float = math.inf
    stops_at_a_tie: bool = False

    def whole(self, domain: Domain, inequalities: Sequence[Inequality]) -> Attempt:
        return prove_whole(domain, inequalities, self.deadline, self.executor, self.most_work, self.stops_at_a_tie)

    def parts_of(self, expression: Formula) -> Decomposition | None:
        is_positive = functools.partial(_is_positive, self.deadline)
        return decomposed(expression, defined.Boxes(self.domain, enclose_boxes, self.deadline, is_positive))

    def by_parts(self, inequality: Inequality) -> Attempt | None:
        """The verdict that the parts give, or None if a search of the whole domain may give a better one."""
        if not (decomposition := self.parts_of(inequality.expression)):
            return None
        return self._settled(inequality, decomposition, list(map(estimated, decomposition.parts)))

    def supremum_by_parts(self, score: Inequality, rtol: float, atol: float) -> Attempt | None:
        """Prove that the score hardly exceeds the value at the point where its parts seem to peak."""
        if not (decomposition := self.parts_of(score.expression)):
            return None
        estimates = list(map(estimated, decomposition.parts))
        for _ in range(_TRIES):
            reached, _ = self._at_the_peak(score, decomposition, estimates)
            if not math.isfinite(reached):
                break
            claim = replace(score, threshold=Fraction(reached + max(rtol * abs(reached), atol) / 2))
            attempt = self._settled(claim, decomposition, estimates)
            if attempt is None or attempt.outcome.status == "undecided":
                break
            (lower,), (upper,) = attempt.outcome.lower, attempt.outcome.upper
            if attempt.outcome.status == "proved" and upper - lower <= max(rtol * abs(upper), atol) * SLIGHTLY_LESS:
                return attempt
        return None

    def _settled(self, whole: Inequality, decomposition: Decomposition, estimates: list[Estimate]) -> Attempt | None:
        """Prove each part's share. A point that breaks one mends its estimate, and the room is shared out anew."""
        work = 0.0
        for _ in range(_TRIES):
            lower, point = self._at_the_peak(whole, decomposition, estimates)
            if lower >= least_breaking_float(whole):
                witness, reason = tuple(point.tolist()), "the claim fails at the witness"
                return Attempt(Outcome("refuted", (lower,), (math.inf,), witness, reason), point[None], work)
            shares = decomposition.shared_out(whole, [estimate.values for estimate in estimates])
            if not decomposition.has_room(whole, [estimate.values for estimate in estimates]):
                return None
            spare = Fraction(0)
            for k, (part, share) in enumerate(zip(decomposition.parts, shares, strict=True)):
                attempt = self.whole(part.domain, [share])
                work += attempt.work
                if attempt.outcome.status == "undecided":
                    outcome = replace(attempt.outcome, lower=(lower,), upper=(math.inf,))
                    return Attempt(outcome, point[None], work)
                if attempt.outcome.status == "refuted":
                    estimates[k] = estimated(part, [*attempt.suspects, *estimates[k].points])
                    break
                spare += share.threshold - Fraction(attempt.outcome.upper[0])
            else:
                # Each part stays so far inside its share, on both sides if it has two.
                upper = float_above(whole.threshold - spare)
                return Attempt(Outcome("proved", (lower,), (upper,)), point[None], work)
        return None

    def _at_the_peak(
        self, score: Inequality, decomposition: Decomposition, estimates: Sequence[Estimate]
    ) -> tuple[float, Array]:
        """A point at which the parts seem to peak together, and a proved lower bound on the score there."""
        ends = (0, 1) if score.two_sided else (1,)
        points = np.array([lifted(self.domain, decomposition, [e.points[end] for e in estimates]) for end in ends])
        with ieee():
            points, values = CellModeller(self.domain, [score.expression]).at(points)
            scores = np.fmax(values.mig if score.two_sided else values.lo, 0.0 if score.two_sided else -np.inf)[:, 0]
        return float(scores.max()), points[scores.argmax()]
