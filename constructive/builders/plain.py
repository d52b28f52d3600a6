"""The plain staircase as a builder for the loop: in the precision asked for, with room for its rounding."""

from __future__ import annotations

import math

import numpy as np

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
                raise NotReached(
                    f"the rounding of {network.neurons:,} steps in {goal.precision} "
                    f"may reach {text_above(rounding.max(), 2)} times the tolerance, which leaves no room"
                )
