"""Move points onto the set where a domain's inequalities hold, approximately. No proof rests on the result."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from constructive.claims.domain import Domain
from constructive.formula.sample import Array

# Both are relative to the sides of the domain's box.
_NUDGE = 1e-7  # the step of a difference quotient, about the square root of the unit roundoff
_DEPTH = 1e-13  # tuned: so far inside, an interval can show that an inequality holds


class Projection(NamedTuple):
    """The moved points, and how far each still had to go in the last round, relative to the box. NaN is unknown."""

    points: Array
    distances: Array


@np.errstate(all="ignore")
def projected(domain: Domain, points: Array, rounds: int) -> Projection:
    """In each round, take a Newton step to just inside each inequality that a row breaks, without leaving the box."""
    sides = domain.high - domain.low
    nudges = np.vstack([np.zeros_like(sides), np.diag(_NUDGE * sides)])
    distances = np.zeros(len(points))
    for _ in range(rounds):
        distances = np.zeros(len(points))
        for constraint in domain.constraints:
            nudged = (points + nudges[:, None]).reshape(-1, len(sides))
            values = domain.sample(constraint, nudged).reshape(len(nudges), -1)
            gradients = (values[1:] - values[0]).T / _NUDGE
            # A point on a face of the box can only slide along it.
            gradients *= np.where(gradients > 0, points < domain.high, points > domain.low)
            steepness = np.linalg.norm(gradients, axis=1)
            shortfall = np.fmax(_DEPTH * steepness - values[0], 0.0)
            distances += np.where(values[0] >= 0, 0.0, shortfall / steepness)
            steps = np.nan_to_num((shortfall / steepness**2)[:, None] * gradients, posinf=0, neginf=0)
            points = np.clip(points + steps * sides, domain.low, domain.high)
    return Projection(points, distances)
