"""The plain staircase as a builder for the loop: in the precision asked for, with room for its rounding."""

from __future__ import annotations

import math

import numpy as np

from constructive import limits
from constructive.builders.goal import BuildGoal, Candidates
from constructive.claims.network import Network
from constructive.errors import NotReached
from constructive.formula.decimals import text_above
from constructive.runtime.budget import Deadline


class Plain:
    proof_work = math.inf  # more room would mean more steps, and a proof no cheaper

    def __init__(self, goal: BuildGoal, activation: str, deadline: Deadline) -> None:
        self.goal, self.activation, self.deadline = goal, activation, deadline
        self._last: Network | None = None

    def closest(self) -> Network | None:
        return self._last

    def candidates(self) -> Candidates:
        from constructive.builders.staircase import staircases

        goal = self.goal
        _require_room(goal)
        reserved = np.zeros(len(goal.eps))  # shares of the tolerance, for rounding
        while True:
            self.deadline.enforce()
            margin = goal.margin
            tolerance = goal.tolerance.times(margin * (1 - reserved))
            networks = staircases(goal.problem, tolerance, self.activation, self.deadline, steep=not goal.require)
            network = next(networks)
            while True:
                self._last = goal.held(network)
                rounding = goal.rounding(self._last, *goal.overview)
                if (rounding > reserved + 0.03).any():
                    break
                if (suspects := (yield self._last)) is None:
                    return
                if goal.margin != margin:
                    break
                network = networks.send(suspects)
            reserved = np.maximum(reserved, 1.3 * rounding)
            if not (reserved < 0.9).all():
                raise _no_room(goal, f"{network.neurons:,}", rounding.max())


def _require_room(goal: BuildGoal) -> None:
    """Refuse before any step is placed, if the rounding of their sum alone would exceed eps (proofs/evaluation.md)."""
    steps = math.floor(goal.travel / 2)  # A step that is higher than two tolerances misses f.
    if (rounding := steps * goal.roundoff * goal.travel) > 1 and steps <= limits.NEURONS:
        raise _no_room(goal, f"{steps:,} or more", rounding)


def _no_room(goal: BuildGoal, steps: str, rounding: float) -> NotReached:
    return NotReached(
        f"the rounding of {steps} steps in {goal.precision} "
        f"may reach {text_above(rounding, 2)} times the tolerance, which leaves no room"
    )
