"""A goal as several smaller ones, for the parts that `claims.structure` finds in f."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from constructive.builders.goal import BuildGoal, first_margin, require_in_range, require_reachable
from constructive.builders.units import Array
from constructive.builders.zeros import require_no_zero
from constructive.claims.approximant import Approximant
from constructive.claims.network import Network
from constructive.claims.problem import Problem
from constructive.claims.structure import Span, groups_of, is_worth_it
from constructive.errors import InputError, NotReached
from constructive.formula import Formula
from constructive.formula.printer import brief
from constructive.formula.table import WITH_KERNEL
from constructive.prover import require_defined
from constructive.runtime.budget import Deadline

# All tuned. They affect speed and size, never the truth of a bound.
_DEARER = 3  # each further variable makes a part so much dearer, and so is worth so much more of eps or of its box
_SHARED = Fraction(99, 100)  # of eps, among several parts
_WILDER = 4  # times the range of its output: a part that varies more cancels against others, or runs wild off the image


@dataclass(kw_only=True)
class PartGoal(BuildGoal):
    """One part, for these `outputs` of the `whole`. Its variables are the rows of `span` times those of the whole.

    Its rounding is that of its neurons in the whole network, where `others` stand beside them.
    """

    whole: BuildGoal
    span: Span
    outputs: list[int]
    others: int = 0

    @property
    def rows(self) -> Array:
        return self.span.matrix(len(self.whole.problem.domain))

    def lifted(self, network: Approximant) -> Network:
        """The part's network in the variables of the whole."""
        assert isinstance(network, Network)
        return replace(network, weights=self.rounded(network.weights @ self.rows))

    def suits_float32(self) -> bool:
        return self.whole.suits_float32()

    def summands(self, neurons: int) -> int:
        return neurons + self.others

    def rounding(self, network: Approximant, points: Array, values: Array) -> Array:
        domain, lifted = self.whole.problem.domain, self.lifted(network)
        # A point with the part's variables at the pivots, and 0 elsewhere, gives each neuron the same argument.
        preimages = np.zeros((len(points), len(domain)))
        preimages[:, self.span.pivots] = points
        own = self._rounding_on(domain, lifted, preimages)
        heights, offsets = map(np.abs, lifted.rows)
        summing = self.others * self.roundoff * (heights.sum(axis=1) + offsets)
        # The slip of proofs/structure.md, since the lifted weights are rounded.
        residuals = np.abs(lifted.weights - lifted.weights[:, self.span.pivots] @ self.rows)
        moves = residuals @ (2 * np.maximum(np.abs(domain.low), np.abs(domain.high)))
        slope = WITH_KERNEL[lifted.activation].slope if lifted.activation in WITH_KERNEL else 2.0
        return ((own + summing + slope * heights @ moves) / self.tolerance(values)).max(axis=0)


def parts_of(goal: BuildGoal, has_tails: bool, deadline: Deadline) -> list[PartGoal]:
    """Goals whose networks add up to one for this goal, the simplest first; or none, if f is better left whole."""
    problem, domain = goal.problem, goal.problem.domain
    if domain.constraints or len(domain) == 1:
        return []
    groups = [groups_of(formula, domain.names) for formula in problem.formulas]
    spans = sorted(dict.fromkeys(span for group in groups for span in group), key=len)
    # A relative tolerance cannot be shared out, since the parts do not know |f|.
    is_shared = any(rtol and len(group) > 1 for rtol, group in zip(goal.rtol, groups, strict=False))
    if is_shared or not is_worth_it(spans, goal.variables):
        return []
    if any(_filled(span, goal) < _DEARER ** (len(span) - goal.variables) for span in spans):
        return []
    try:
        parts = [_part(goal, span, {k: g[span] for k, g in enumerate(groups) if span in g}) for span in spans]
        for part in parts:
            require_defined(part.problem, deadline)
        if any(_is_wild(part) for part in parts):
            return []
        parts = _shared_out(goal, parts)
        for part in parts:
            require_no_zero(part, deadline)
            require_in_range(part)
            require_reachable(part, has_tails)
    except (InputError, NotReached):  # A part's box may reach beyond the image of the domain.
        deadline.enforce()
        return []
    return parts


def _part(goal: BuildGoal, span: Span, terms: dict[int, Formula]) -> PartGoal:
    """The goal for these terms of some outputs, with all of their tolerance."""
    domain = goal.problem.domain
    formulas = tuple(span.restricted(term, domain.names) for term in terms.values())
    problem = Problem(tuple(map(brief, terms.values())), span.domain_in(domain), formulas)
    eps, rtol = (tuple(each[k] for k in terms if each) for each in (goal.eps, goal.rtol))
    rtol = rtol if any(rtol) else ()
    return PartGoal(problem, eps, goal.precision, first_margin(problem), rtol, whole=goal, span=span, outputs=[*terms])


def _filled(span: Span, goal: BuildGoal) -> float:
    """Roughly the share of a part's box that the image of the domain fills. Rows that are nearly alike leave little."""
    domain = goal.problem.domain
    rows = span.matrix(len(domain)) * (domain.high - domain.low)
    rows = rows[rows.any(axis=1)]
    rows /= np.abs(rows).max(axis=1, keepdims=True)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    return float(np.sqrt(np.abs(np.linalg.det(rows @ rows.T))))


def _ranges(goal: BuildGoal) -> Array:
    """How far each output is seen to vary, and at least its tolerance."""
    return np.ptp(goal.overview[1], axis=0) + goal.scale


def _is_wild(part: PartGoal) -> bool:
    """In many variables the samples of the whole miss its extremes, and there is no other way to go."""
    return part.whole.is_small and bool((_ranges(part) > _WILDER * _ranges(part.whole)[part.outputs]).any())


def _shared_out(goal: BuildGoal, parts: Sequence[PartGoal]) -> list[PartGoal]:
    """Each output's eps goes to its parts, and most to those that have many variables or vary widely."""
    weights = np.zeros((len(parts), len(goal.eps)))
    for row, part in zip(weights, parts, strict=True):
        row[part.outputs] = _DEARER ** len(part.span) * np.sqrt(_ranges(part) / part.scale)
    shares, is_alone = weights / weights.sum(axis=0), np.count_nonzero(weights, axis=0) == 1
    return [
        replace(part, eps=tuple(goal.eps[k] * (1 if is_alone[k] else _SHARED * Fraction(row[k])) for k in part.outputs))
        for row, part in zip(shares, parts, strict=True)
    ]
