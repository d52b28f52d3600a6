"""The candidates for a network with few units, sigmoid or Gaussian."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from constructive.builders.goal import BuildGoal, Candidates, hurried
from constructive.builders.ladders import laddered
from constructive.builders.marquardt import Fit
from constructive.builders.overlap import overlapping
from constructive.builders.refine import Refiner
from constructive.builders.requirements import Requirements
from constructive.builders.requirements.fitting import RequiredRefiner, RequiredTarget
from constructive.builders.search import UnitSearch
from constructive.builders.sigmoid import Profile
from constructive.builders.target import Target
from constructive.builders.units import Gaussians
from constructive.claims.approximant import Approximant
from constructive.errors import NotReached
from constructive.runtime.budget import Deadline

# All tuned. They affect speed and size, never the truth of a bound.
_PRECISE = 3e7  # the range of f over eps, from which overlapping steps are the better start
_WIDE = 1e6  # the span of a relative tolerance, from which growth gets only a brief try
_GRADUAL, _STAGE = 1e4, 20  # in several variables, the span from which it is approached in stages, and that of each
_ROUGH = 8  # times the tolerance is enough in such a stage
_WAVY = 64  # wide pieces of the mesh, likewise
_SEVERAL, _CRAMPED = 12, 0.01  # turns of f, and a rough share of eps for rounding, from which growth is not tried
_GROWTH_WORK = 3.0  # in one variable, before the other start is tried
_PRUNING_WORK = 0.3, 4.0  # at least so much for each variable, else as much as the start took, up to so much


class Compact:
    """`sigmoid` is None for Gaussian units.

    If `sturdy`, a few more units are worth a bound that holds in float32 or, failing that, far smaller coefficients.
    """

    def __init__(
        self,
        goal: BuildGoal,
        sigmoid: Profile | None,
        seed: int,
        deadline: Deadline,
        sturdy: bool = False,
        requirements: Requirements | None = None,
    ) -> None:
        self.goal, self.deadline = goal, deadline
        self._sturdy, self._hardens = sturdy, sturdy and goal.precision == "float64"
        self.proof_work = 0.5 * len(goal.problem.domain) ** 1.5
        self._requirements = requirements
        self._sigmoid, self._rng = sigmoid, np.random.default_rng(seed)
        self.refiner: Refiner | None = None

    def closest(self) -> Approximant | None:
        return None if self.refiner is None else self.refiner.closest_network()

    def candidates(self) -> Candidates:
        target = Target(self.goal, self._sigmoid, self._rng, self.deadline)
        refiner = self.refiner = Refiner(target, lambda: self.deadline.enforce())
        search = UnitSearch(refiner, self._rng)
        fit = self._pruned(search, _first(search))
        if self._requirements is not None:
            shape = search.tidied(fit).shape
            target = RequiredTarget(self._requirements, target)
            refiner = self.refiner = RequiredRefiner(target, lambda: self.deadline.enforce())
            search = UnitSearch(refiner, self._rng)
            fit = self._pruned(search, search.grown(refiner.fit(shape)))
        fit = self._conditioned(search, fit)
        margin = self.goal.margin
        while (suspects := (yield target.network(fit))) is not None:
            if self.goal.margin < margin:  # the proof stayed open, and cancellation is what makes proofs dear
                margin, refiner.caution = self.goal.margin, 3 * refiner.caution
                fit = refiner.fit(fit.shape)
            fit, good = refiner.mended(fit, suspects)
            if not good:
                if self._hardens:  # growth is surer in the precision that was asked for
                    self.goal.precision, refiner.rounding = "float64", 0.0
                fit = self._conditioned(search, self._pruned(search, search.grown(search.added(fit, 1))))
        yield from ever_smaller(fit, search.smaller, refiner)

    def _pruned(self, search: UnitSearch, fit: Fit | None) -> Fit:
        """What a start found, after the cheap pruning that every build gets; NotReached if it found nothing."""
        refiner, (least, most) = search.refiner, _PRUNING_WORK
        if fit is None:
            raise refiner.failure()
        with hurried(self):
            return search.pruned(fit, refiner.work + max(least * search.target.dimensions, min(refiner.work, most)))

    def _conditioned(self, search: UnitSearch, fit: Fit) -> Fit:
        """The good fit with less cancellation."""
        with hurried(self):
            fit = search.tidied(fit)
            if self._hardens and self.goal.tries_float32 and self.goal.suits_float32():
                fit = search.hardened(fit)
            return search.calmed(fit) if self._sturdy and self.goal.precision == "float64" else fit


def ever_smaller(fit: Fit, smaller: Callable[[Fit], Fit | None], refiner: Refiner) -> Candidates:
    """The candidates that follow a fit that has been proved."""
    while (trial := smaller(fit)) is not None:
        good = True
        while good and (suspects := (yield refiner.target.network(trial))) is not None:
            trial, good = refiner.mended(trial, suspects)
        if good:
            fit = trial


def _first(search: UnitSearch) -> Fit | None:
    refiner, target = search.refiner, search.target
    refiner.notice(search.empty())
    if target.dimensions == 1 and not target.resolved:
        raise NotReached("f varies so fast, or cancels so badly in float64, that it needs thousands of neurons")
    starts = [lambda: search.grown(search.empty())]
    if target.span > _GRADUAL:
        starts = [lambda: search.grown(_eased(search))]
    if target.dimensions == 1:
        work = _GROWTH_WORK if target.span < _WIDE else _GROWTH_WORK / 30
        starts = [lambda: search.grown(search.empty(), refiner.work + work), lambda: overlapping(refiner)]
        wide = np.count_nonzero(target.radii > target.radii.max(initial=0) / 5)
        turns = max(float(wide), target.goal.travel / target.variation)
        # Growth follows many turns with units that cancel, for which there may be no room.
        if turns > _SEVERAL and turns**2 * target.variation * target.goal.roundoff > _CRAMPED:
            del starts[0]
        # Growth is slow to reach high precision, or to follow many turns of a smooth f.
        elif target.variation > _PRECISE or wide > _WAVY:
            starts.reverse()
        elif work < _GROWTH_WORK:
            starts.append(lambda: search.grown(search.empty(), refiner.work + _GROWTH_WORK))
    if target.has_steep_root and target.span < _WIDE:  # no other start gets so close to it
        starts = [lambda: laddered(refiner, refiner.work + 2 * _GROWTH_WORK)]
    elif target.singular:
        starts.insert(0 if target.span < _WIDE else 1, lambda: laddered(refiner, refiner.work + _GROWTH_WORK / 2))
    if isinstance(target.units, Gaussians) and len(own := target.own_gaussians()):
        starts.insert(0, lambda: search.grown(refiner.fit(own)))
    return next((fit for start in starts if (fit := start()) is not None), None)


def _eased(search: UnitSearch) -> Fit:
    """A rough fit under a relative tolerance, which is reached in stages from an absolute one.

    Otherwise each new unit only mends the border of the region where f is small, and the rest stays near 0.
    """
    refiner, target = search.refiner, search.target
    shape, stages = search.empty().shape, math.ceil(math.log(target.span, _STAGE))
    for stage in range(1, stages):
        with target.eased(stage / stages, _ROUGH):
            fit = search.grown(refiner.fit(shape), refiner.work + _GROWTH_WORK / 3)
        if fit is None:
            break
        shape = fit.shape
    refiner.closest, refiner.rounding = None, 0.0
    return refiner.fit(shape)
