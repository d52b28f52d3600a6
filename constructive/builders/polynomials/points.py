"""The points at which a polynomial is fitted."""

from __future__ import annotations

import numpy as np

from constructive.builders.goal import BuildGoal
from constructive.builders.samples import around, evaluated, in_box, sequence, spread
from constructive.claims.polynomial import Polynomial
from constructive.formula.sample import Array

# All tuned. They affect speed and size, never the truth of a bound.
_FIRST = 512  # points for each variable
_PER_TERM = 24
_FRESH = 8192  # points in a hunt
_SCALES = 60  # of halving distances from a place where the tolerance is least
_MOST_ZEROS = 16


class Samples:
    """Points of the domain, with f's `values` and the `tolerances` there. They only grow."""

    def __init__(self, goal: BuildGoal) -> None:
        self._goal, domain = goal, goal.problem.domain
        self.points, self.values = evaluated(goal.problem, spread(domain, _FIRST * min(len(domain), 4)))
        self.tolerances, self._dense, self._hunts = goal.tolerance(self.values), 0, 0
        # The box that the domain fills, as far as the first points show.
        self.hull = self.points.min(axis=0), self.points.max(axis=0)
        if goal.rtol:
            self.add(around(domain, self._tight_places(), _SCALES // len(domain)))

    def __len__(self) -> int:
        return len(self.points)

    def add(self, points: Array) -> None:
        points = points[self._goal.problem.domain.seems_to_hold(points)]
        self.points, self.values = evaluated(self._goal.problem, np.unique(np.vstack([self.points, points]), axis=0))
        self.tolerances = self._goal.tolerance(self.values)

    def provide_for(self, terms: int) -> None:
        """Have enough points for so many terms. They crowd towards the faces, as the peaks of the error do."""
        if self._dense < _PER_TERM * terms:
            wanted = max(_FIRST, _PER_TERM * terms * 5 // 4)
            self.add(self._crowded(wanted - self._dense, self._dense))
            self._dense = wanted

    def _crowded(self, count: int, start: int) -> Array:
        low, high = self.hull
        shares = np.sin(np.pi / 2 * sequence(count, len(low), start)) ** 2
        return np.clip(low * (1 - shares) + high * shares, low, high)

    def _tight_places(self) -> Array:
        """Where a relative tolerance may be least: at the least samples, at 0, and on a line where f changes sign."""
        problem, domain = self._goal.problem, self._goal.problem.domain
        places = [self.points[self.tolerances.argmin(axis=0)], np.clip(0 * self.points[:1], *self.hull)]
        order = np.argsort(self.points[:, 0])
        changes = np.argwhere(np.diff(self.values[order] > 0, axis=0))[: _MOST_ZEROS * (len(domain) == 1)]
        for index, output in changes.tolist():
            a, b = self.points[order[index : index + 2]]
            for _ in range(_SCALES // 5):
                between = np.linspace(a, b, 33)
                is_positive = problem.sample(between)[:, output] > 0
                at = max(1, int((is_positive != is_positive[0]).argmax()))
                a, b = between[at - 1 : at + 1]
            places.append(np.array([a, b]))
        return np.vstack(places)

    def shares(self, polynomial: Polynomial) -> Array:
        """The largest error at each point, as a share of the tolerance."""
        return np.asarray((np.abs(polynomial.sample(self.points) - self.values) / self.tolerances).max(axis=1))

    def hunt(self, polynomial: Polynomial, growth: float) -> bool:
        """Add points at which the error is larger than at any sample, if it is somewhere larger by `growth`."""
        domain, shares = self._goal.problem.domain, self.shares(polynomial)
        self._hunts += 1
        generator, count = np.random.default_rng(self._hunts), 2 * len(polynomial.powers) + 16
        near = np.resize(self.points[np.argsort(-shares)[: 4 * count]], (_FRESH, len(domain)))
        steps = generator.normal(size=near.shape) * 2.0 ** -generator.uniform(3, 10, (_FRESH, 1))
        points = np.vstack(
            [
                np.clip(near + steps * (domain.high - domain.low), domain.low, domain.high),
                self._crowded(_FRESH // 2, _FRESH * (64 + self._hunts)),
                in_box(domain, 1.2 * generator.random((_FRESH // 2, len(domain))) - 0.1),
            ]
        )
        points, values = evaluated(self._goal.problem, np.vstack([near[:1], points[domain.seems_to_hold(points)]]))
        found = (np.abs(polynomial.sample(points) - values) / self._goal.tolerance(values)).max(axis=1)
        if not found.max() > shares.max() + growth:
            return False
        worse = np.flatnonzero(found > shares.max())
        self.add(points[[found.argmax(), *generator.permutation(worse)[: 4 * count]]])
        return True
