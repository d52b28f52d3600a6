"""The candidates for a network with few units, sigmoid or Gaussian."""

from __future__ import annotations

import numpy as np

from constructive.builders.goal import BuildGoal, Candidates
from constructive.builders.marquardt import Fit
from constructive.builders.overlap import overlapping
from constructive.builders.refine import Refiner
from constructive.builders.search import UnitSearch
from constructive.builders.sigmoid import Profile
from constructive.builders.target import Target
from constructive.claims.network import ShallowNetwork
from constructive.errors import NotReached
from constructive.runtime.budget import Deadline

# All tuned. They affect speed and size, never the truth of a bound.
_PRECISE = 3e7  # the range of f over eps, from which overlapping steps are the better start
_WAVY = 64  # wide pieces of the mesh, likewise
_GROWTH_WORK = 3.0  # in one variable, before the other start is tried
_PRUNING_WORK = 0.3, 4.0  # at least so much for each variable, else as much as the start took, up to so much


class Compact:
    """`sigmoid` is None for Gaussian units."""

    def __init__(self, goal: BuildGoal, sigmoid: Profile | None, seed: int, deadline: Deadline) -> None:
        self.goal, self.deadline = goal, deadline
        self.proof_work = 0.5 * len(goal.problem.domain) ** 1.5
        self._sigmoid, self._rng = sigmoid, np.random.default_rng(seed)
        self.refiner: Refiner | None = None

    def closest(self) -> ShallowNetwork | None:
        if self.refiner is None or self.refiner.closest is None:
            return None
        return self.refiner.target.network(self.refiner.closest)

    def candidates(self) -> Candidates:
        target = Target(self.goal, self._sigmoid, self._rng, self.deadline)
        refiner = self.refiner = Refiner(target, lambda: self.deadline.enforce())
        search = UnitSearch(refiner, self._rng)
        fit = search.tidied(_first(search))
        margin = self.goal.margin
        while (suspects := (yield target.network(fit))) is not None:
            if self.goal.margin < margin:  # the proof stayed open, and cancellation is what makes proofs dear
                margin, refiner.caution = self.goal.margin, 3 * refiner.caution
                fit = refiner.fit(fit.shape)
            fit, good = refiner.mended(fit, suspects)
            if not good:
                fit = _pruned(search, search.grown(search.added(fit, 1)))
        while (trial := search.smaller(fit)) is not None:
            good = True
            while good and (suspects := (yield target.network(trial))) is not None:
                trial, good = refiner.mended(trial, suspects)
            if good:
                fit = trial


def _first(search: UnitSearch) -> Fit:
    refiner, target = search.refiner, search.target
    refiner.notice(search.empty())
    if target.dimensions == 1 and not target.resolved:
        raise NotReached("f varies so fast, or cancels so badly in float64, that it needs thousands of neurons")
    starts = [lambda: search.grown(search.empty())]
    if target.dimensions == 1:
        starts = [lambda: search.grown(search.empty(), refiner.work + _GROWTH_WORK), lambda: overlapping(refiner)]
        radii = target.radii
        # Growth is slow to reach high precision, or to follow many turns of a smooth f.
        if target.variation > _PRECISE or np.count_nonzero(radii > radii.max(initial=0) / 5) > _WAVY:
            starts.reverse()
    return _pruned(search, next((fit for start in starts if (fit := start()) is not None), None))


def _pruned(search: UnitSearch, fit: Fit | None) -> Fit:
    """What a start found, after the cheap pruning that every build gets; NotReached if it found nothing."""
    refiner, target = search.refiner, search.target
    if fit is None and (refiner.delicate or refiner.rounding > 0.5):
        raise NotReached(f"the rounding in {target.goal.precision} leaves no room for the neurons that f needs")
    if fit is None:
        raise NotReached("more neurons stopped lowering the error")
    least, most = _PRUNING_WORK
    return search.pruned(fit, refiner.work + max(least * target.dimensions, min(refiner.work, most)))
