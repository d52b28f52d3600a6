"""Choose the units: grow a layer until it is good enough, then remove what it can do without."""

from __future__ import annotations

import contextlib
import math

import numpy as np

from constructive.builders.marquardt import Fit
from constructive.builders.minimax import promise, worst
from constructive.builders.refine import Refiner
from constructive.builders.saturation import Saturation
from constructive.builders.units import Array, Sigmoids
from constructive.errors import NotReached, OutOfTime
from constructive.runtime.budget import report

# All tuned. They affect speed and size, never the truth of a bound.
_CANDIDATES = 16  # of each kind, for a new unit
_PARAMETERS = 1500  # the most that are moved at once
_HANDICAP = 6  # the most by which a steep candidate must beat a gentle one
_TRIES = 3  # units whose removal is tried before pruning stops
_HOPS = 150, 5000  # without progress before `smaller` gives up: at least, and more the nearer it has come
_STURDY = 1.5  # times the units, and two more, are worth a bound that holds in float32
_QUICK = 8.0  # the work of a search that is worth doing again from nothing, for the sake of float32
_WILD, _CALMER = 1000, 20  # terms of so many times the range of f are worth a unit, to be so much smaller
_HOPELESS = 5e9  # terms of so many tolerances cancel because they must
_MODEST = 30  # coefficients that sum to so many times the range of f are left as they are


class UnitSearch:
    """A fit is *good* once `Refiner.finish` has said so."""

    def __init__(self, refiner: Refiner, rng: np.random.Generator) -> None:
        self.refiner, self.target, self.rng = refiner, refiner.target, rng

    def empty(self) -> Fit:
        nothing = np.empty((0, self.target.dimensions))
        return self.refiner.fit(self.target.units.placed(nothing, nothing))

    def _candidates(self, fit: Fit) -> Array:
        """Units of five kinds, most of them centred where the error is large."""
        rng, target, n = self.rng, self.target, self.target.dimensions
        count, ridges = _CANDIDATES * min(n, 3), isinstance(target.units, Sigmoids)
        mass = np.square(fit.errors).sum(axis=0) + 1e-300
        samples = rng.choice(len(mass), (5, count), p=mass / mass.sum())
        centres = target.points[:-1].T[samples]
        present = target.units.steepness(fit.shape)

        slopes = rng.standard_normal(centres.shape)
        if ridges:  # often along few axes
            slopes *= (rng.random(slopes.shape) < rng.random((5, count, 1)) + 0.3) + 1e-9
            slopes /= np.linalg.norm(slopes, axis=2, keepdims=True)
        else:
            slopes = np.exp(0.4 * slopes)
        gentle, steep, graded, aligned, copies = slopes
        gentle *= 0.5 * 20 ** rng.random((count, 1))
        steep *= 2 * (5 + 1.5 * np.abs(present).max(initial=0)) ** rng.random((count, 1))
        if len(target.radii):
            rows, piece = np.arange(count), rng.integers(len(target.radii), size=count)
            along, radii = target.along[piece], target.radii[piece]
            graded[:] = 0
            graded[rows, along] = np.exp(rng.standard_normal(count)) / radii
            centres[2, rows, along] = target.middles[piece] + radii * rng.standard_normal(count)
        if ridges and n > 1 and target.has_kinks:
            half = count // 2
            for kind in (0, 2):
                centres[kind, :half], normals = target.on_kinks(samples[kind, :half])
                slopes[kind, :half] = normals * (3 + 3 * np.abs(present).max(initial=1)) ** rng.random((half, 1))
        # Across the error's own contours: the only way to hit the direction of a thin, slanted crest.
        aligned[:] = target.sharpness(fit, samples[3]) * np.exp(rng.normal(0.7, 0.7, (count, 1)))
        if len(fit):
            copies[:] = present[rng.integers(len(fit), size=count)] * np.exp(rng.normal(0, 0.7, (count, 1)))
        slopes *= rng.choice([-1, 1], (5, count, 1))  # not every sigmoid is symmetric
        shape = target.units.placed(centres.reshape(-1, n), slopes.reshape(-1, n))
        shaken = rng.random((len(shape), 1)) < 0.5
        return target.units.moved(shape, shaken * rng.normal(0, 0.3 if n > 1 else 1, shape.shape))

    def added(self, fit: Fit, count: int) -> Fit:
        """The layer with so many more units, each the best of many for what is left of the error."""
        refiner, target = self.refiner, self.target
        target.cover((len(fit) + count) * (fit.shape.shape[1] + 1))
        fit = refiner.fit(fit.shape, fit.hidden)
        while count:
            shape = self._candidates(fit)
            hidden = target.units.values(shape, target.points)
            penalty = refiner.penalty(shape, hidden, len(fit) + count)
            # A steep unit mends one spot and stays there; a gentle one gains more once the others move.
            handicap = np.minimum(np.hypot(1, np.linalg.norm(target.units.steepness(shape), axis=1)), _HANDICAP)
            order = np.arange(len(shape))
            for _ in range(min(count, _CANDIDATES)):
                refiner.charge(len(order), 2 * len(fit), len(target))
                order = order[
                    np.argsort(-fit.gains_of(shape[order], hidden[order], penalty[..., order]) / handicap[order])
                ]
                best, order = order[:1], order[1 : max(4 * _CANDIDATES, len(order) // 2)]
                fit = refiner.fit(np.vstack([fit.shape, shape[best]]), np.vstack([fit.hidden, hidden[best]]))
                count -= 1
        return fit

    def _scattered(self, like: Fit) -> Fit:
        """As many new units, spread over the samples at random, and about as steep as the usual one."""
        units, rng, (count, n) = self.target.units, self.rng, (len(like), self.target.dimensions)
        usual = max(1.2, float(np.median(np.linalg.norm(units.steepness(like.shape), axis=1))))
        centres = self.target.points[:-1, rng.integers(len(self.target), size=count)].T
        return self.refiner.fit(units.placed(centres, usual / math.sqrt(n) * rng.standard_normal((count, n))))

    def grown(self, fit: Fit, most_work: float = math.inf, most_units: float = math.inf) -> Fit | None:
        """Add units until the fit seems good enough; None if that stops helping, or takes too much."""
        refiner = self.refiner
        marks: list[tuple[int, float]] = []
        saturation = Saturation(refiner)
        while True:
            fit, good = refiner.finish(fit, 20, 0.02)
            # Greedy choices can lead to many units that each mend one spot. A new start then does better.
            if not good and len(marks) > 3 and promise(fit) > marks[-1][1] * (marks[-1][0] / len(fit)) ** 2:
                rival, good = refiner.finish(self._scattered(fit), 20, 0.02)
                fit = rival if good else min(fit, rival, key=promise)
            if good:
                return fit
            error = promise(fit)
            report(f"fitting: {len(fit)} neurons, about {worst(fit):.2g} times eps")
            stuck = len(fit) > len(self.target.radii) and any(
                len(fit) > 3 * size + 16 and error > 0.95 * before > 1 for size, before in marks
            )
            too_much = refiner.work > most_work or len(fit) > most_units or fit.shape.size > _PARAMETERS
            if stuck or too_much or not self.target.dimensions or saturation.is_reached(fit):
                return None
            marks.append((len(fit), error))
            if len(fit) > 3:
                refiner.hunt(fit, 1.3 * worst(fit))
            fit = self.added(fit, 1 + len(fit) // (3 if error > refiner.level else 6))

    def _without(self, fit: Fit, rank: int = 0, count: int = 1) -> Fit:
        """The layer less the unit that is missed least (or the next, by rank), so many times over."""
        fit = self.refiner.fit(fit.shape, fit.hidden)
        for _ in range(count):
            kept = np.delete(np.arange(len(fit)), np.argsort(fit.losses())[rank % len(fit)])
            fit = self.refiner.fit(fit.shape[kept], fit.hidden[kept])
        return fit

    def pruned(self, fit: Fit, most_work: float) -> Fit:
        """Remove units from a good fit while that is easy. The result is good too."""
        refiner, failures = self.refiner, 0
        count = 1 + len(fit) // 10
        with contextlib.suppress(OutOfTime), refiner.limited(most_work):
            while len(fit) > 1 and failures < _TRIES and not refiner.spent:
                report(f"pruning: {len(fit)} neurons")
                trial = self._without(fit, failures, min(count, len(fit) - 1))
                trial, good = refiner.finish(trial, 30, 0.01)
                if good:
                    fit, failures = trial, 0
                elif count > 1:
                    count //= 2
                else:
                    failures += 1
        return fit

    def tidied(self, fit: Fit) -> Fit:
        """The good fit with smaller coefficients, where its units allow that. They make the check cheaper."""
        refiner, caution = self.refiner, self.refiner.caution
        with contextlib.suppress(OutOfTime), refiner.limited(1.25 * refiner.work + 0.05):
            for _ in range(4):
                size = refiner.gains(fit).sum()
                if size <= _MODEST * self.target.variation or refiner.spent:
                    break
                refiner.caution *= max(2, 1 / math.sqrt(fit.price))
                trial, good = refiner.finish(refiner.fit(fit.shape), 20, power=6.0)
                if not good or refiner.gains(trial).sum() > size:
                    break
                fit = trial
        refiner.caution = caution
        return fit

    def calmed(self, fit: Fit) -> Fit:
        """The good fit; or one with about a unit more, if that takes most of a great cancellation away."""
        refiner, caution, size = self.refiner, self.refiner.caution, self.refiner.gains(fit).sum()
        if (np.abs(fit.coefficients) @ fit.hidden * fit.data.factors).max() <= _WILD * self.target.variation:
            return fit
        rounding, trial, effort = refiner.rounding, None, min(refiner.work, 0.4) + 0.1
        with contextlib.suppress(OutOfTime):
            # With this caution, coefficients that are so much smaller cost about a third of the tolerance.
            refiner.caution *= _CALMER / 3 / math.sqrt(refiner.fit(fit.shape).price)
            with refiner.limited(most_work := refiner.work + effort):
                trial = self.grown(refiner.fit(fit.shape), most_work, 1.5 * len(fit))
            trial = trial and self.pruned(trial, refiner.work + effort)
        refiner.caution = caution
        if trial and len(trial) <= 1.1 * len(fit) + 1 and _CALMER * refiner.gains(trial).sum() < 3 * size:
            return trial
        refiner.rounding = rounding
        return fit

    def hardened(self, fit: Fit) -> Fit:
        """A good fit whose rounding in float32 fits too, which is then the goal's precision; or else the same fit."""
        refiner, goal = self.refiner, self.target.goal
        if refiner.gains(fit).max() > _HOPELESS:
            return fit
        before = goal.precision, refiner.rounding, refiner.caution
        goal.precision, refiner.rounding, refiner.caution = "float32", 0.0, 1.0
        with contextlib.suppress(NotReached):
            report(f"making room for float32: {len(fit)} neurons")
            if refiner.still_good(fit):
                return fit
            effort, is_quick = min(refiner.work, 2.0) + 0.1, refiner.work < _QUICK
            with refiner.limited(refiner.work + effort):
                trial, good = refiner.finish(refiner.fit(fit.shape), 40, 0.005, power=4.0)
                if not good:
                    trial, good = refiner.finish(self.added(trial, 1 + len(fit) // 12), 40, 0.005)
            if good:
                return trial
            # Units that were placed to cancel may be a poor start, so the second try has none.
            for start in (trial, self.empty()) if is_quick else (trial,):
                with refiner.limited(most_work := refiner.work + 2 * effort):
                    grown = self.grown(start, most_work, 2 * len(fit) + 8)
                if grown is not None:
                    grown = self.pruned(grown, refiner.work + effort)
                    if len(grown) <= _STURDY * len(fit) + 2:
                        return grown
                refiner.rounding, refiner.caution = 0.0, 1.0
        goal.precision, refiner.rounding, refiner.caution = before
        return fit

    def smaller(self, fit: Fit) -> Fit | None:
        """A good fit with fewer units, by basin hopping; None once many hops have brought it no nearer."""
        refiner, size = self.refiner, len(fit) - 1
        if size < 1:
            return None
        current, score, least, idle = fit, math.inf, math.inf, 0
        while idle < _HOPS[0] + _HOPS[1] / max(1, least):
            report(f"proved with {len(fit)} neurons; trying {size}")
            trial, good = refiner.finish(self._hopped(current, fit, size), 80, 0.005)
            if good:
                return self.pruned(trial, math.inf)
            found = promise(trial)
            if found < score * math.exp(0.05 * self.rng.exponential()):
                current, score = trial, found
            score *= 1.01  # so that no basin holds the search for good
            idle = 0 if found < 0.98 * least else idle + 1
            least = min(least, found)
        return None

    def _hopped(self, current: Fit, good: Fit, size: int) -> Fit:
        """A start with `size` units, near the current fit, near the good one, or new."""
        rng, refiner = self.rng, self.refiner
        kind, count = rng.random(), min(size, int(rng.geometric(0.5)))
        if len(current) > size or kind < 0.1:
            return self._without(good, int(rng.geometric(0.3)) - 1)
        if kind < 0.45:
            return self._without(refiner.settle(self.added(current, count), 5, 0.02), 0, count)
        if kind < 0.65:
            step = rng.standard_normal(current.shape.shape) * rng.uniform(0.05, 0.5)
            return refiner.fit(self.target.units.moved(current.shape, step))
        if kind > 0.92:
            count = int(rng.integers(size // 2, size)) + 1
        fit = refiner.fit(current.shape[rng.permutation(size)[count:]])
        while len(fit) < size:
            fit = self.added(refiner.settle(fit, 3, 0.05), min(size - len(fit), 1 + len(fit) // 4))
        return fit
