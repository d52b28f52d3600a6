"""The prover's entry: take an expression apart where that pays, and else search its whole domain."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from constructive.claims import defined
from constructive.claims.domain import Domain
from constructive.claims.inequality import Inequality, Outcome
from constructive.claims.problem import Problem
from constructive.claims.structure import Decomposition, decomposed
from constructive.claims.structure.estimates import Estimate, estimated, lifted
from constructive.formula import Formula
from constructive.formula.decimals import float_above
from constructive.prover.driver import Attempt, is_narrow, least_breaking_float, maximise_whole, prove_whole
from constructive.prover.enclose import enclose_boxes
from constructive.prover.enclose.rounding import Array, ieee
from constructive.prover.grid import Grid
from constructive.prover.modeller import CellModeller
from constructive.runtime.budget import Deadline

# Tuned. These affect speed, never the truth of a verdict.
_GUARD_WORK = 10.0  # on one condition for being defined
_TRIES = 6  # at sharing out the room among the parts

_WORST_FIRST = ("refuted", "undecided", "proved")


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
    prover = _Prover(domain, deadline, executor, most_work, stops_at_a_tie)
    found, others = [], []
    for number, inequality in enumerate(inequalities):
        if attempt := prover.by_parts(inequality):
            found.append(_Numbered([number], attempt))
        else:
            others.append(number)
    if not found:
        return prover.whole(domain, inequalities)
    if others and all(attempt.outcome.status != "refuted" for _, attempt in found):
        found.append(_Numbered(others, prover.whole(domain, [inequalities[number] for number in others])))
    return _together(domain, inequalities, found)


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
    prover = _Prover(domain, deadline, executor)
    scores = [Inequality(expression, Fraction(0), two_sided) for expression in expressions]
    atols = np.broadcast_to(atol, len(scores)).tolist()
    found = []
    for number, score in enumerate(scores):
        attempt = prover.supremum_by_parts(score, rtol, atols[number])
        if attempt is None:
            return maximise_whole(domain, expressions, rtol, atol, deadline, two_sided=two_sided, executor=executor)
        found.append(_Numbered([number], attempt))
    return _together(domain, scores, found)


class _Numbered(NamedTuple):
    """An attempt at the inequalities that have these numbers."""

    numbers: list[int]
    attempt: Attempt


def _together(domain: Domain, inequalities: Sequence[Inequality], found: Sequence[_Numbered]) -> Attempt:
    """One attempt at all the inequalities, with the worst of the verdicts. Its grid is the domain as one cell."""
    unknown = Outcome.unknown(tuple(inequalities), "")
    lower, upper = np.array(unknown.lower), np.array(unknown.upper)
    for numbers, attempt in found:
        lower[numbers] = attempt.outcome.lower
        upper[numbers] = attempt.outcome.upper
    attempts = sorted((attempt for _, attempt in found), key=lambda a: _WORST_FIRST.index(a.outcome.status))
    return replace(
        attempts[0],
        outcome=replace(attempts[0].outcome, lower=tuple(lower.tolist()), upper=tuple(upper.tolist())),
        suspects=np.vstack([attempt.suspects for attempt in attempts]),
        work=sum(attempt.work for attempt in attempts),
        grid=Grid(domain.low[None], domain.high[None], upper[None]),
    )


@dataclass(frozen=True)
class _Prover:
    """The domain and the means of one call."""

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
        return self._prove_parts(inequality, decomposition, list(map(estimated, decomposition.parts)))

    def supremum_by_parts(self, score: Inequality, rtol: float, atol: float) -> Attempt | None:
        """Prove that the score hardly exceeds the value at the point where its parts seem to peak."""
        if not (decomposition := self.parts_of(score.expression)):
            return None
        estimates = list(map(estimated, decomposition.parts))
        for _ in range(_TRIES):
            reached, _ = self._at_the_peak(score, decomposition, estimates)
            threshold = reached + max(rtol * abs(reached), atol) / 2
            if not math.isfinite(threshold):
                break
            attempt = self._prove_parts(replace(score, threshold=Fraction(threshold)), decomposition, estimates)
            if attempt is None or attempt.outcome.status == "undecided":
                break
            (lower,), (upper,) = attempt.outcome.lower, attempt.outcome.upper
            if attempt.outcome.status == "proved" and is_narrow(lower, upper, rtol, atol):
                return attempt
        return None

    def _prove_parts(
        self, whole: Inequality, decomposition: Decomposition, estimates: list[Estimate]
    ) -> Attempt | None:
        """Prove an inequality for each part, from which the whole one follows; or return None if there is no room.

        If a point breaks that of a part, the part's entry in `estimates` is mended, and the room is shared out anew.
        """
        work = 0.0
        for _ in range(_TRIES):
            lower, point = self._at_the_peak(whole, decomposition, estimates)
            if lower >= least_breaking_float(whole):
                witness, reason = tuple(point.tolist()), "the claim fails at the witness"
                return Attempt(Outcome("refuted", (lower,), (math.inf,), witness, reason), point[None], work)
            ranges = [estimate.values for estimate in estimates]
            if not decomposition.has_room(whole, ranges):
                return None
            inequalities = decomposition.shared_out(whole, ranges)
            unused_room = Fraction(0)
            for k, (part, inequality) in enumerate(zip(decomposition.parts, inequalities, strict=True)):
                attempt = self.whole(part.domain, [inequality])
                work += attempt.work
                if attempt.outcome.status == "undecided":
                    place = f", in part {k + 1} of {len(inequalities)} of the sum" if len(inequalities) > 1 else ""
                    outcome = Outcome("undecided", (lower,), (math.inf,), reason=attempt.outcome.reason + place)
                    return Attempt(outcome, point[None], work, seems_tied=attempt.seems_tied)
                if attempt.outcome.status == "refuted":
                    estimates[k] = estimated(part, [*attempt.suspects, *estimates[k].points])
                    break
                unused_room += inequality.threshold - Fraction(attempt.outcome.upper[0])
            else:
                # All the parts are proved. The room that each leaves, on both sides if it has two, is left in the sum.
                upper = float_above(whole.threshold - unused_room)
                return Attempt(Outcome("proved", (lower,), (upper,)), point[None], work)
        return None

    def _at_the_peak(
        self, score: Inequality, decomposition: Decomposition, estimates: Sequence[Estimate]
    ) -> tuple[float, Array]:
        """A proved lower bound on the score at a point where the parts seem to peak together, and that point."""
        least, largest = zip(*(estimate.points for estimate in estimates), strict=True)
        extremes = [least, largest] if score.two_sided else [largest]
        points = np.array([lifted(self.domain, decomposition, images) for images in extremes])
        with ieee():
            points, values = CellModeller(self.domain, [score.expression]).at(points)
            # A value that is NaN says nothing, and gives way to the least that a score can be.
            scores = np.fmax(values.mig, 0.0) if score.two_sided else np.fmax(values.lo, -np.inf)
        best = scores[:, 0].argmax()
        return float(scores[best, 0]), points[best]
