"""The candidates for a network with few units, sigmoid or Gaussian."""

from __future__ import annotations

import math

import numpy as np

from constructive.budget import Deadline
from constructive.build.goal import Candidates, Goal
from constructive.build.marquardt import Fit
from constructive.build.overlap import overlapping
from constructive.build.refine import Refiner
from constructive.build.search import Search
from constructive.build.sigmoid import Profile
from constructive.build.target import Target
from constructive.errors import NotReached
from constructive.network import AnyNetwork


class Compact:
    """`sigmoid` is None for Gaussian units."""

    def __init__(self, goal: Goal, sigmoid: Profile | None, seed: int, deadline: Deadline) -> None:
        self.goal, self.deadline = goal, deadline
        self.proof_work = 0.5 * len(goal.problem.domain) ** 1.5
        self._sigmoid, self._rng = sigmoid, np.random.default_rng(seed)
        self.refiner: Refiner | None = None

    def closest(self) -> AnyNetwork | None:
        if self.refiner is None or self.refiner.closest is None:
            return None
        return self.refiner.target.network(self.refiner.closest)

    def candidates(self) -> Candidates:
        target = Target(self.goal, self._sigmoid, self._rng, self.deadline)
        refiner = self.refiner = Refiner(target, lambda: self.deadline.enforce())
        search = Search(refiner, self._rng)
        fit = _first(search)
        while (suspects := (yield target.network(fit))) is not None:
            fit = _required(search.grown(refiner.corrected(fit, suspects)), refiner)
        while (trial := search.smaller(fit)) is not None:
            good = True
            while good and (suspects := (yield target.network(trial))) is not None:
                trial, good = refiner.finish(refiner.corrected(trial, suspects), 60)
            if good:
                fit = trial


def _first(search: Search) -> Fit:
    refiner, target = search.refiner, search.target
    refiner.notice(search.empty())
    if target.dimensions == 1 and not target.resolved:
        raise NotReached("f varies so fast that it needs thousands of neurons")
    linear = None
    if target.dimensions == 1 and (target.variation > 3e7 or len(target.pieces[0]) > 64):
        linear = overlapping(refiner)
    fit = linear or search.grown(search.empty(), 3.0 if target.dimensions == 1 else math.inf)
    if fit is None and target.dimensions == 1:
        fit = overlapping(refiner)
    fit = _required(fit, refiner)
    return search.pruned(fit, refiner.work + max(0.25 * target.dimensions, refiner.work))


def _required(fit: Fit | None, refiner: Refiner) -> Fit:
    if fit is None:
        raise NotReached("more neurons stopped lowering the error")
    return fit
