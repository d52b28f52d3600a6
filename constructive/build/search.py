"""Choose the units: grow a layer until it is good enough, then remove what it can do without."""

from __future__ import annotations

import math

import numpy as np

from constructive.budget import report
from constructive.build.marquardt import Fit
from constructive.build.refine import Refiner, worst
from constructive.build.units import Array, Sigmoids

# All tuned. They affect speed and size, never the truth of a bound.
_CANDIDATES = 32  # of each kind, for a new unit
_PARAMETERS = 1500  # the most that are moved at once


class Search:
    def __init__(self, refiner: Refiner, rng: np.random.Generator) -> None:
        self.refiner, self.target, self.rng = refiner, refiner.target, rng

    def empty(self) -> Fit:
        nothing = np.empty((0, self.target.dimensions))
        return self.refiner.fit(self.target.units.placed(nothing, nothing))

    def _candidates(self, fit: Fit) -> Array:
        """Units of any direction and width where the error is large, units graded by the mesh, and near copies."""
        rng, units, n = self.rng, self.target.units, self.target.dimensions
        count = _CANDIDATES * min(n, 3)
        mass = (np.square(fit.errors) * fit.data.weights).sum(axis=0) + 1e-300
        centres = fit.data.points[:-1, rng.choice(len(mass), 3 * count, p=mass / mass.sum())].T
        present = units.steepness(fit.shape)
        steepest = 10 + 3 * np.abs(present).max(initial=0)
        if isinstance(units, Sigmoids):
            slopes = rng.standard_normal((3 * count, n))
            slopes *= (rng.random(slopes.shape) < rng.random((len(slopes), 1)) + 0.3) + 1e-9
            slopes /= np.linalg.norm(slopes, axis=1, keepdims=True)
        else:
            slopes = np.exp(0.4 * rng.standard_normal((3 * count, n)))
        slopes[:count] *= 0.5 * 20 ** rng.random((count, 1))
        slopes[count:] *= 2 * (steepest / 2) ** rng.random((2 * count, 1))
        axes, middles, radii = self.target.pieces
        if len(axes):
            rows, piece = np.arange(count, count + count // 2), rng.integers(len(axes), size=count // 2)
            slopes[rows] = 0
            slopes[rows, axes[piece]] = np.exp(rng.standard_normal(len(rows))) / radii[piece]
            centres[rows, axes[piece]] = middles[piece] + radii[piece] * rng.standard_normal(len(rows))
        if len(fit):
            slopes[2 * count :] = present[rng.integers(len(fit), size=count)] * np.exp(rng.normal(0, 0.7, (count, 1)))
        if isinstance(units, Sigmoids):
            slopes *= rng.choice([-1, 1], (len(slopes), 1))
        shape = units.placed(centres, slopes)
        return units.moved(
            shape, rng.standard_normal(shape.shape) * (rng.random((len(shape), 1)) < 0.5) * (0.3 if n > 1 else 1)
        )

    def added(self, fit: Fit, count: int) -> Fit:
        """The layer with so many more units, each the best of many for what is left of the error."""
        refiner = self.refiner
        self.target.cover((len(fit) + count) * (fit.shape.shape[1] + len(self.target.values)))
        fit = refiner.fit(fit.shape, fit.data.weights**0.5, fit.hidden)
        shape = self._candidates(fit)
        for _ in range(count):
            hidden = self.target.units.values(shape, fit.data.points)
            refiner.charge(2 * len(shape) * len(fit.data.weights), len(fit), len(self.target))
            order = np.argsort(-fit.gains(hidden, refiner.penalty(shape, hidden, len(fit) + 1)))
            fit = refiner.fit(np.vstack([fit.shape, shape[order[:1]]]), fit.data.weights)
            shape = shape[order[1 : max(4 * count, len(order) // 2)]]
        return fit

    def grown(self, fit: Fit, most_work: float = math.inf) -> Fit | None:
        """Add units until the fit seems good enough; None if that stops helping, or takes too much."""
        refiner = self.refiner
        marks: list[tuple[int, float]] = []
        looked = 2
        while True:
            fit, good = refiner.finish(fit, 20, 0.02)
            if good:
                return fit
            error = math.sqrt(fit.cost)
            report(f"fitting: {len(fit)} neurons, about {worst(fit):.2g} times eps")
            stuck = any(len(fit) > 2 * size + 16 and error > 0.9 * before > 2 for size, before in marks)
            if stuck or refiner.work > most_work or fit.shape.size > _PARAMETERS or not fit.shape.shape[1] > 1:
                return None
            marks.append((len(fit), error))
            if len(fit) >= 1.3 * looked:
                looked = len(fit)
                refiner.hunt(fit, 1.3 * worst(fit))
            far = error > 2 * refiner.level
            fit = self.added(fit, 1 + len(fit) // (6 if far else 16))

    def without(self, fit: Fit, rank: int = 0, count: int = 1) -> Fit:
        """The layer less the unit that is missed least (or the next, by rank), so many times over."""
        weights = fit.data.weights**0.5
        for _ in range(count):
            kept = np.delete(np.arange(len(fit)), np.argsort(fit.losses())[rank % len(fit)])
            fit = self.refiner.fit(fit.shape[kept], weights, fit.hidden[kept])
        return fit

    def pruned(self, fit: Fit, most_work: float) -> Fit:
        """Remove units from a good fit while that is easy. The result is good too."""
        refiner, failures = self.refiner, 0
        count = 1 + len(fit) // 16
        while len(fit) > 1 and failures < 3 and refiner.work < most_work:
            report(f"pruning: {len(fit)} neurons")
            trial, good = refiner.finish(self.without(fit, failures, min(count, len(fit) - 1)), 40)
            if good:
                fit, failures = trial, 0
            elif count > 1:
                count //= 2
            else:
                failures += 1
        return fit

    def smaller(self, fit: Fit) -> Fit | None:
        """A good fit with fewer units, by basin hopping; None once many hops have brought it no nearer."""
        refiner, size = self.refiner, len(fit) - 1
        if size < 1:
            return None
        current, score, least, idle = fit, math.inf, math.inf, 0
        while idle < (1000 if least < 2 else 150):
            report(f"proved with {len(fit)} neurons; trying {size}")
            trial, good = refiner.finish(self._hopped(current, fit, size), 80, 0.005)
            if good:
                return self.pruned(trial, math.inf)
            # The weighted error is below the least largest error that these units allow, and the largest is above it.
            found = math.sqrt(trial.cost) ** 0.7 * worst(trial) ** 0.3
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
            return self.without(good, int(rng.geometric(0.3)) - 1)
        if kind < 0.45:
            return self.without(refiner.settle(self.added(current, count), 5, 0.02), 0, count)
        if kind < 0.65:
            step = rng.standard_normal(current.shape.shape) * rng.uniform(0.05, 0.5)
            return refiner.fit(self.target.units.moved(current.shape, step))
        if kind > 0.92:
            count = int(rng.integers(size // 2, size)) + 1
        fit = refiner.fit(current.shape[rng.permutation(size)[count:]])
        while len(fit) < size:
            fit = self.added(refiner.settle(fit, 3, 0.05), min(size - len(fit), 1 + len(fit) // 4))
        return fit
