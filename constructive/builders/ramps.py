"""A network of straight ramps in one variable is a broken line, so its knots are placed directly, without a search."""

from __future__ import annotations

import contextlib
from dataclasses import replace

import numpy as np

from constructive import limits
from constructive.builders.goal import BuildGoal, Candidates
from constructive.builders.samples import around, resolved, spread
from constructive.builders.sigmoid import RAMP_LENGTH, Profile
from constructive.builders.tube import fewest_pieces
from constructive.claims.network import Network
from constructive.errors import NotReached
from constructive.formula.sample import Array
from constructive.runtime.budget import Deadline, report

# All tuned. They affect speed and size, never the truth of a bound.
_FEW = 6  # pieces, up to which a search is quick, and may save ramps by letting them overlap or leave gaps
_GLANCE = 2000  # samples, from which that number is guessed
_RESOLUTION = 1 / 100  # of the samples that stand for f, in tolerances
_UNRESERVED = 0.005  # of the tolerance: rounding that needs no room of its own
_MOST_RESERVED, _FOR_FLOAT32 = 0.9, 0.5  # of the tolerance, for rounding; and for float32 that was not asked for


def suits_ramps(goal: BuildGoal, sigmoid: Profile, deadline: Deadline) -> bool:
    """Whether the network is one broken line, with more than a few pieces."""
    if not (sigmoid.is_straight and len(goal.problem.domain) == len(goal.eps) == 1):
        return False
    points, values = resolved(goal.problem, goal.tolerance, deadline, most=_GLANCE)
    return len(points) > 1 and len(_broken_line(goal, points[:, 0], values, goal.margin)[0]) > _FEW + 1


def _broken_line(goal: BuildGoal, x: Array, y: Array, share: float) -> tuple[Array, Array]:
    """Its knots and its values there. It is within this share of the tolerance of the column y."""
    room = share * goal.tolerance(y)
    return fewest_pieces(x, (y - room)[:, 0], (y + room)[:, 0])


class Ramps:
    """One ramp for each piece. If `sturdy`, more pieces are worth a bound that holds in float32."""

    proof_work = 10.0  # It is large, since more room means more pieces, and a proof that is hardly cheaper.

    def __init__(self, goal: BuildGoal, sigmoid: Profile, deadline: Deadline, sturdy: bool) -> None:
        self.goal, self.deadline, self._sigmoid = goal, deadline, sigmoid
        self._asked, self._sturdy = goal.precision, sturdy
        self._last: Network | None = None

    def closest(self) -> Network | None:
        return self._last

    def candidates(self) -> Candidates:
        goal, problem = self.goal, self.goal.problem
        known = spread(problem.domain, 1025)
        while True:
            report("placing knots")
            points, values = resolved(problem, goal.tolerance.times(_RESOLUTION), self.deadline, known=known)
            self._last = self._in_lowest_precision(points[:, 0], values)
            if (suspects := (yield self._last)) is None:
                return
            known = np.vstack([known, around(problem.domain, suspects[:64], 52)])

    def _in_lowest_precision(self, x: Array, y: Array) -> Network:
        goal = self.goal
        if self._asked == "float64" and self._sturdy and goal.tries_float32 and goal.suits_float32():
            goal.precision = "float32"
            with contextlib.suppress(NotReached):
                return self._with_room(x, y, _FOR_FLOAT32)
        goal.precision = self._asked
        return self._with_room(x, y, _MOST_RESERVED)

    def _with_room(self, x: Array, y: Array, most_reserved: float) -> Network:
        """A network that leaves room for its own rounding."""
        goal, reserved = self.goal, 0.0
        while reserved < most_reserved:
            network = self._network(*_broken_line(goal, x, y, goal.margin * (1 - reserved)))
            rounding = float(goal.rounding(network, *goal.overview).max())
            if rounding <= reserved + _UNRESERVED:
                return network
            reserved = 1.15 * rounding
        raise NotReached(f"the rounding in {goal.precision} leaves no room for the neurons that f needs")

    def _network(self, knots: Array, values: Array) -> Network:
        if len(knots) > limits.NEURONS:
            raise NotReached(f"a broken line within eps of f has more pieces than the limit of {limits.NEURONS:,}")
        slopes, centres = RAMP_LENGTH / np.diff(knots), knots[:-1] / 2 + knots[1:] / 2
        if not np.isfinite(slopes * values[1:]).all():
            raise NotReached("f is too steep for ramps in float64 at this eps")
        network = self._sigmoid.network(slopes[:, None], -slopes * centres, np.diff(values)[None], values[:1])
        if isinstance(self.goal.problem.function, str):
            network = replace(network, coefficients=network.coefficients[0], offset=network.offset[0])
        return self.goal.held(network)
