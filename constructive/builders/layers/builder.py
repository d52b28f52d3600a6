"""The candidates for a network with several hidden layers."""

from __future__ import annotations

import numbers

import numpy as np

from constructive.builders.compact import ever_smaller
from constructive.builders.goal import BuildGoal, Candidates, hurried
from constructive.builders.layers.refine import DeepRefiner
from constructive.builders.layers.search import StackSearch
from constructive.builders.layers.target import DeepTarget
from constructive.builders.marquardt import Fit
from constructive.builders.sigmoid import Profile
from constructive.claims.approximant import Approximant
from constructive.errors import InputError
from constructive.runtime.budget import Deadline

_MOST_LAYERS = 4  # the search is tuned for two, and each further layer makes the proof dearer

# All tuned. They affect speed and size, never the truth of a bound.
_MARGINS = 0.95, 0.95, 0.9, 0.8, 0.75, 0.65  # by the number of variables, and the last for any more
_PRUNING_WORK = 0.2, 0.3  # at least so much, else this share of what the growth took
_EASING_WORK = 0.15  # times the square of the number of variables, with which the gain for the proof grows


def require_layers(layers: object) -> None:
    if isinstance(layers, bool) or not isinstance(layers, numbers.Integral) or not 1 <= int(layers) <= _MOST_LAYERS:
        raise InputError(f"layers must be a whole number from 1 to {_MOST_LAYERS}, not {layers!r}")


class Layered:
    """The `Builder` of `DeepNetwork`s with so many hidden layers of one sigmoid."""

    def __init__(self, goal: BuildGoal, sigmoid: Profile, layers: int, seed: int, deadline: Deadline) -> None:
        self.goal, self.deadline = goal, deadline
        # A refit does little for the cost of a deep network's proof, so a proof is seldom worth cutting short.
        self.proof_work = 4.0 ** min(len(goal.problem.domain), 8)
        self._sigmoid, self._layers, self._rng = sigmoid, int(layers), np.random.default_rng(seed)
        self.refiner: DeepRefiner | None = None

    def closest(self) -> Approximant | None:
        return None if self.refiner is None else self.refiner.closest_network()

    def candidates(self) -> Candidates:
        target = DeepTarget(self.goal, self._sigmoid, self._rng, self.deadline)
        self.goal.margin = min(self.goal.margin, _MARGINS[min(target.dimensions, len(_MARGINS) - 1)])
        refiner = self.refiner = DeepRefiner(target, lambda: self.deadline.enforce())
        search = StackSearch(refiner, self._rng)
        fit = self._tidied(search, search.first(self._layers))
        while (suspects := (yield target.network(fit))) is not None:
            fit, good = refiner.mended(fit, suspects)
            if not good:
                fit = self._tidied(search, search.grown(fit))
        yield from ever_smaller(fit, search.smaller, refiner)

    def _tidied(self, search: StackSearch, fit: Fit | None) -> Fit:
        """What growth found, with fewer units and gentler weights if those come cheaply; or else NotReached."""
        refiner, (least, share) = search.refiner, _PRUNING_WORK
        if fit is None:
            raise refiner.failure()
        with hurried(self):
            fit = search.pruned(fit, refiner.work + max(least, share * refiner.work))
            return search.eased(fit, refiner.work + _EASING_WORK * min(search.target.dimensions, 5) ** 2)
