"""The proof of a claim: that it is defined, the inequalities that it comes to, and the verdict."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from constructive.checker.kernel.allowance import allowance, allowance_network
from constructive.checker.kernel.cells import LEAST_PREC, cell_modeller
from constructive.checker.kernel.intervals import Interval, Unbounded
from constructive.checker.kernel.ledger import Ledger, Pursue, boxes_of, fails, scores_of
from constructive.claims.claim import Approximation, Claim, Proposition
from constructive.claims.defined import require_activations, require_defined
from constructive.claims.inequality import Inequality, Outcome
from constructive.claims.rounding import NotEvaluable
from constructive.claims.tolerance import computed_outputs
from constructive.formula.decimals import float_above, float_below
from constructive.runtime.budget import Deadline


class Proof:
    """One attempt to prove a claim. It is complete when its `ledger` has no open task."""

    def __init__(self, claim: Claim, deadline: Deadline, pursue: Pursue = lambda _: None) -> None:
        """Raise InputError if the claim is certainly undefined or its domain empty, and NotReached if it may be."""
        self.claim, self.domain, self.deadline = claim, claim.problem.domain, deadline
        boxes = boxes_of(self.domain, deadline, pursue)
        enclose = boxes.enclose
        require_defined(claim.problem, enclose, deadline, boxes.is_positive)
        if isinstance(claim, Approximation) and claim.requirements:
            require_defined(claim.requirements.problem, enclose, deadline, boxes.is_positive)
        self.inequalities = _with_rounding(claim, deadline)
        expressions = [inequality.expression for inequality in (*claim.inequalities, *(self.inequalities or ()))]
        require_activations(expressions, self.domain, enclose, deadline)
        self.ledger = Ledger(self.domain, self.inequalities or (), deadline, pursue)
        self._refutation: Outcome | None = None

    def try_witness(self, number: int, point: Sequence[float], prec: int) -> bool:
        """Whether the claim's inequality of this number, as stated, provably fails at the nearest point of the box."""
        stated = self.claim.inequalities[number]
        witness = tuple(np.clip(point, self.domain.low, self.domain.high).tolist())
        prec = max(operator.index(prec), LEAST_PREC)
        value = cell_modeller(self.domain, stated.expression).value_at(witness, prec, self.deadline)
        if value is None or not fails(stated, scores_of(stated, value)):
            return False
        unknown = Outcome.unknown(self.claim.inequalities, "")
        lower = list(unknown.lower)
        lower[number] = _float_below(scores_of(stated, value))
        self._refutation = Outcome("refuted", tuple(lower), unknown.upper, witness)
        return True

    def outcome(self, reason: str) -> Outcome:
        """The verdict. `reason` is given with any but "proved"."""
        if self._refutation is not None:
            return replace(self._refutation, reason=reason)
        unknown = Outcome.unknown(self.claim.inequalities, reason)
        if self.inequalities is None or self.ledger.open_tasks():
            return unknown
        upper = tuple(float_above(inequality.threshold) for inequality in self.inequalities)
        return Outcome("proved", unknown.lower, upper)


def _with_rounding(claim: Claim, deadline: Deadline) -> tuple[Inequality, ...] | None:
    """Inequalities from which the whole claim follows, or None if the rounding of its network has no bound."""
    if isinstance(claim, Proposition) or claim.arithmetic == "exact":
        return claim.inequalities
    domain, network, arithmetic = claim.problem.domain, claim.network, claim.arithmetic
    absolute = functools.partial(allowance, network.graph(domain.names), domain, arithmetic, deadline)
    relative = functools.partial(allowance_network, domain, arithmetic=arithmetic)
    try:
        return claim.inequalities_of(
            computed_outputs(network, domain.names, claim.rtol, arithmetic, absolute, relative)
        )
    except (NotEvaluable, Unbounded):
        return None


def _float_below(x: Interval) -> float:
    """A float that no member is below. An end beyond the range of floats is never written out as a fraction."""
    if (x + 2**1023).sign <= 0:
        return -math.inf
    low, _ = x.minimum(Interval.of(2**1023, x.prec)).lowest().integers(-1100)
    return float_below(Fraction(low, 1 << 1100))
