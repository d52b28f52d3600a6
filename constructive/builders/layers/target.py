"""f as the search for stacked layers sees it, and the way back from a stack to a real network."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, cast

import numpy as np

from constructive.builders.goal import BuildGoal
from constructive.builders.kinks import switches_of
from constructive.builders.layers.fit import stack_of
from constructive.builders.layers.stack import Stacked
from constructive.builders.marquardt import Fit
from constructive.builders.samples import in_box
from constructive.builders.sigmoid import Profile
from constructive.builders.target import Target
from constructive.builders.units import Array, Sigmoids, Units
from constructive.claims.deep_network import DeepNetwork, placeholders
from constructive.formula import sample
from constructive.formula.vectors import activated, affine, stack
from constructive.runtime.budget import Deadline

_OVERHANG = 0.5  # of the box's sides, so that half of the probes' coordinates lie on a face. It is tuned.


class DeepTarget(Target):
    """Units run from −1 to 1, as tanh does, so that small weights into a layer leave it near its middle.

    `size` is about how far f moves from its mean, in the units of `values`.
    """

    def __init__(self, goal: BuildGoal, sigmoid: Profile, rng: np.random.Generator, deadline: Deadline) -> None:
        super().__init__(goal, sigmoid, rng, deadline)
        self._profile, self.has_tails, self._singular = sigmoid, False, []
        self.size = max(1.0, float(np.ptp(self._pool_values, axis=1).max())) / 4
        self.stacked = Stacked(_centred(sigmoid, cast(Sigmoids, self.units)))
        self.set_decay(0.0)

    def set_decay(self, decay: float) -> None:
        """Set what later fits pay for the square of each weight."""
        self.stacked = replace(self.stacked, decay=decay)
        self.units = cast(Units, self.stacked)

    def switches(self) -> Array:
        """At the samples, a row for each kink that they lie on both sides of: a function that is 0 along it.

        Each is scaled to a largest size of 1.
        """
        problem = self.goal.problem
        variables = dict(zip(problem.domain, self._raw.T, strict=True))
        rows = [sample(switch, variables) for switch in switches_of(problem.formulas)]
        return np.array([row / np.abs(row).max() for row in rows if -np.inf < row.min() < 0 < row.max() < np.inf])

    def swings(self, hidden: Array) -> Array:
        """Cancellation needs no price of its own, since the decay holds the coefficients down."""
        return np.zeros(len(hidden))

    def _probes(self, fit: Fit) -> Array:
        """New points, many of them on faces and edges, where a deep fit has the fewest samples to hold it."""
        domain = self.goal.problem.domain
        points = in_box(domain, self._rng.uniform(-_OVERHANG, 1 + _OVERHANG, (self.pool_size // 2, len(domain))))
        return points[domain.seems_to_hold(points)]

    def network(self, fit: Fit) -> Any:
        """The fit as a `DeepNetwork` in the user's own units, with parameters that the precision holds exactly."""
        sigmoid, rounded, inputs = self._profile, self.goal.rounded, len(self.goal.problem.domain)
        vector = stack(placeholders(inputs))
        # What the next layer of the stack is given is gain·(vector − middle).
        gain, middle = np.zeros((self.dimensions, inputs)), np.zeros(inputs)
        gain[np.arange(self.dimensions), self._axes], middle[self._axes] = 1 / self._radius, self._centre
        for layer in stack_of(fit).layers:
            weights = rounded(2 * sigmoid.width * layer[:, :-1] @ gain)
            biases = rounded(sigmoid.centre + 2 * sigmoid.width * layer[:, -1] - weights @ middle)
            vector = activated(affine(vector, weights, biases), sigmoid.activation)
            gain, middle = np.eye(len(layer)) * 2 / sigmoid.rise, np.full(len(layer), sigmoid.left + sigmoid.rise / 2)
        coefficients = rounded(self._scale[:, None] * fit.coefficients @ gain)
        offsets = rounded(self._scale * fit.offsets - coefficients @ middle)
        return DeepNetwork(affine(vector, coefficients, offsets), inputs)


def _centred(sigmoid: Profile, steps: Sigmoids) -> Sigmoids:
    """2·step(2u) − 1, which for the logistic is tanh(u)."""
    if sigmoid.activation in ("logistic", "tanh"):
        return Sigmoids(np.tanh, lambda _, value: 1 - value * value)
    return Sigmoids(lambda u: 2 * steps.function(2 * u) - 1, lambda u, value: 4 * steps.slope(2 * u, (value + 1) / 2))
