"""Choose the widths: grow all layers until they are good enough, then remove what they can do without."""

from __future__ import annotations

import contextlib
import math

import numpy as np

from constructive.builders.layers.fit import stack_of
from constructive.builders.layers.refine import DeepRefiner
from constructive.builders.layers.starts import random_stack, starts
from constructive.builders.marquardt import Fit
from constructive.builders.minimax import norm, promise, worst
from constructive.builders.units import Array
from constructive.errors import OutOfTime
from constructive.runtime.budget import report

# All tuned. They affect speed and size, never the truth of a bound.
_GENTLENESS = 0.8, 0.04  # tried in turn at each size, so that weights are only as steep as they must be
_GROWTH = 0.4, 0.3  # of the first layer, and of the others, whose units have more weights and dearer proofs
_CANDIDATES = 12  # of each kind, for a new unit
_HANDICAP = 6  # the most by which a steep candidate must beat a gentle one
_PARAMETERS = 1500  # the most that are moved at once
_FRUITLESS = 4  # rounds of growth in a row that may gain nothing
_STEEPENING = 1.2  # what pruning may do to the squares of the weights, in three or more variables
_TRIES = 2  # units whose removal is tried before pruning stops
_GENTLE = 5  # squares of weights for each unit, under which they are left as they are
_FIRST_PRICE, _DEARER = 0.04, 4  # of the weights while they are eased: at least, and the factor from try to try
_HOPS = 60  # without progress before `smaller` gives up


class StackSearch:
    """A fit is *good* once `Refiner.finish` has said so."""

    def __init__(self, refiner: DeepRefiner, rng: np.random.Generator) -> None:
        self.refiner, self.target, self.rng = refiner, refiner.target, rng
        self._gentleness: tuple[float, ...] = _GENTLENESS

    def _candidates(self, fit: Fit, depth: int, inputs: Array, count: int) -> Array:
        """Units for one layer, of three kinds with so many of each, centred where the error is large."""
        rng, layer = self.rng, stack_of(fit).layers[depth]
        mass = np.square(fit.errors).sum(axis=0) + 1e-300
        samples = rng.choice(len(mass), (3, count), p=mass / mass.sum())
        slopes = rng.standard_normal((3, count, len(inputs) - 1))
        slopes *= 0.7 * 6 ** rng.random((3, count, 1)) / np.linalg.norm(slopes, axis=2, keepdims=True)
        _, copies, aligned = slopes
        # A curved kink takes ever steeper copies of the unit that has found it.
        copies[:] = layer[rng.integers(len(layer), size=count), :-1] * np.exp(rng.normal(0.3, 0.7, (count, 1)))
        if depth == 0:
            aligned[:] = self.target.sharpness(fit, samples[2]) * np.exp(rng.normal(0, 0.7, (count, 1)))
        slopes *= rng.choice([-1, 1], (3, count, 1))  # not every sigmoid is symmetric
        return self.target.stacked.sigmoids.placed(inputs[:-1, samples.ravel()].T, slopes.reshape(3 * count, -1))

    def _added(self, fit: Fit, depth: int, count: int) -> Fit:
        """The fit with so many more units in one layer, each the best of many for what is left of the error."""
        fit = self.refiner.fit(fit.shape, fit.hidden)
        stack, stacked, rng = stack_of(fit), self.target.stacked, self.rng
        inputs = stacked.inputs(stack, self.target.points)
        rows = self._candidates(fit, depth, inputs[depth], _CANDIDATES * count)
        effects = stacked.sigmoids.values(rows, inputs[depth])
        if depth + 1 < len(stack.layers):  # each is judged by what it could do through one unit of the layer above
            pulls = stacked.pulls(stack, inputs, fit.hidden, rng.choice(fit.coefficients))[depth + 1]
            effects *= pulls[rng.integers(len(pulls), size=len(rows))]
        self.refiner.charge(len(rows), 2 * len(fit), len(self.target))
        penalty = 1e-3 * np.linalg.norm(effects * fit.data.roots, axis=2)[:, None] + 1e-100
        handicap = np.minimum(np.hypot(1, np.linalg.norm(rows[:, :-1], axis=1)), _HANDICAP)
        # Each new unit comes from its own share of the candidates, or they would all be alike.
        best = (fit.gains(effects, penalty) / handicap).reshape(-1, count).argmax(axis=0)
        return self.refiner.fit_of(stack.with_units(depth, rows[best * count + np.arange(count)]))

    def _round(self, fit: Fit) -> tuple[Fit, bool]:
        """Try for a good fit with these units, under ever lower prices on their weights."""
        refiner = self.refiner
        for gentleness in self._gentleness:
            fit, good = refiner.attempted(fit, gentleness, 30)
            if good:
                break
            report(f"fitting: {_neurons(fit)} neurons, about {worst(fit):.2g} times eps")
            refiner.hunt(fit, max(refiner.level, 0.7 * worst(fit)))
        return fit, good

    def first(self, layers: int) -> Fit | None:
        """A good fit from the start that does best at its own size; None if there seems to be none."""
        rivals = []
        for stack, is_steep in starts(self.refiner, layers, self.rng):
            self._gentleness = _GENTLENESS[-1:] if is_steep else _GENTLENESS
            fit, good = self._round(self.refiner.fit_of(stack))
            if good:
                return fit
            rivals.append((fit, self._gentleness))
        # They are judged on the same samples, since each has added those where it is worst.
        fit, self._gentleness = min(rivals, key=lambda rival: norm(self.target.errors_of(rival[0]), 4))
        return self.grown(fit)

    def grown(self, fit: Fit) -> Fit | None:
        """Add units until the fit seems good enough; None if that stops helping."""
        refiner, least, fruitless = self.refiner, math.inf, 0
        while fruitless <= _FRUITLESS and fit.shape.size <= _PARAMETERS:
            for depth, width in enumerate(stack_of(fit).widths):
                fit = self._added(fit, depth, 1 + int(width * _GROWTH[min(depth, 1)]))
            fit, good = self._round(fit)
            if good:
                return fit
            if refiner.rounding > max(1, worst(fit)):  # more units would only add to it
                break
            fruitless = fruitless + 1 if promise(fit) > 0.95 * least else 0
            least = min(least, promise(fit))
        return None

    def _removals(self, fit: Fit) -> list[Fit]:
        """The fit less each unit in turn, those that are missed least first. No layer loses its last unit."""
        stack, stacked = stack_of(fit), self.target.stacked
        inputs = stacked.inputs(stack, self.target.points[:, :: 1 + len(self.target) // 500])
        fits = [
            self.refiner.fit_of(stack.without_unit(depth, unit, inputs))
            for depth, width in enumerate(stack.widths)
            for unit in range(width if width > 1 else 0)
        ]
        return sorted(fits, key=promise)

    def pruned(self, fit: Fit, most_work: float) -> Fit:
        """Remove units from a good fit while that is easy. The result is good too."""
        refiner = self.refiner
        most_squares = _STEEPENING * stack_of(fit).squares if self.target.dimensions > 2 else math.inf
        with contextlib.suppress(OutOfTime), refiner.limited(most_work):
            while not refiner.spent:
                report(f"pruning: {_neurons(fit)} neurons")
                for start in self._removals(fit)[:_TRIES]:
                    trial, good = refiner.attempted(start, self._gentleness[0], 20)
                    if good and stack_of(trial).squares <= most_squares:
                        fit = trial
                        break
                else:
                    break
        return fit

    def eased(self, fit: Fit, most_work: float) -> Fit:
        """The good fit with gentler weights, where its units allow that. Its proof then needs fewer cells."""
        refiner, target, decay = self.refiner, self.target, self.target.stacked.decay
        with contextlib.suppress(OutOfTime), refiner.limited(most_work):
            while not refiner.spent and stack_of(fit).squares > _GENTLE * _neurons(fit) and fit.price < 1:
                report(f"easing the weights of {_neurons(fit)} neurons")
                target.set_decay(max(_DEARER * decay, _FIRST_PRICE / stack_of(fit).squares))
                trial, good = refiner.finish(refiner.stepped(refiner.fit(fit.shape), 10)[0], 20, 0.01)
                if not good:
                    break
                fit, decay = trial, target.stacked.decay
        target.set_decay(decay)
        return fit

    def smaller(self, fit: Fit) -> Fit | None:
        """A good fit with fewer units, by basin hopping; None once many hops have brought it no nearer."""
        removals = self._removals(fit)
        if not removals:
            return None
        current, least, idle = removals[0], math.inf, 0
        while idle < _HOPS:
            report(f"proved with {_neurons(fit)} neurons; trying {_neurons(fit) - 1}")
            trial = self._hopped(current, removals)
            for gentleness in (_GENTLENESS[-1], _GENTLENESS[-1] / 30):
                trial, good = self.refiner.attempted(trial, gentleness, 80)
                if good:
                    return self.pruned(trial, math.inf)
            found = promise(trial)
            idle = 0 if found < 0.98 * least else idle + 1
            if found < least:
                current, least = trial, found
        return None

    def _hopped(self, current: Fit, removals: list[Fit]) -> Fit:
        """A start with as many units as the current fit: near it, near the good fit, or new."""
        rng, stack = self.rng, stack_of(current)
        kind = rng.random()
        if kind < 0.3:
            return removals[(rng.geometric(0.3) - 1) % len(removals)]
        if kind < 0.6:  # this may move a unit from one layer to another
            wider = self._added(current, int(rng.integers(len(stack.layers))), 1)
            return self._removals(self.refiner.descended(wider, _GENTLENESS[-1]))[0]
        if kind < 0.8:
            step = rng.standard_normal(stack.size) * rng.uniform(0.02, 0.3)
            return self.refiner.fit_of(self.target.stacked.moved(stack, step))
        return self.refiner.fit_of(random_stack((self.target.dimensions, *stack.widths), rng))


def _neurons(fit: Fit) -> int:
    return sum(stack_of(fit).widths)
