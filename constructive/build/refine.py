"""Bring the largest error of a layer of fixed size under eps, and count the work that takes."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from constructive.build.marquardt import Data, Fit, improve
from constructive.build.target import Target
from constructive.build.units import Array
from constructive.prove import allowance

# All tuned. They affect speed and size, never the truth of a bound.
_CANCELLATION = 1e-4  # units 1/this times as large as f cost as much as an error of eps
_SEPARATE_OUTPUTS = 4  # up to so many, each output has its own weights
_WINDOW = 4  # steps over which progress is measured


def worst(fit: Fit) -> float:
    """The largest error at the samples, in units of eps."""
    return float(np.abs(fit.errors).max())


class Refiner:
    """`work` is a deterministic estimate of the seconds spent. `closest` is the best fit seen so far."""

    def __init__(self, target: Target, enforce: Callable[[], None]) -> None:
        self.target, self._enforce = target, enforce
        self.work = 0.0
        self.rounding = 0.0  # the part of eps that rounding took in the last fit examined
        self.caution = 1.0  # multiplies the penalty on large coefficients
        self.closest: Fit | None = None

    @property
    def level(self) -> float:
        """The sampled error to get under, in units of eps."""
        return self.target.goal.margin * (1 - min(self.rounding, 0.7))

    def charge(self, rows: int, columns: int, points: int) -> None:
        """Count a pass over so many rows of points, and their product with so many others."""
        self._enforce()
        self.work += 1e-4 + points * rows * (4e-9 + 5e-11 * columns)

    def penalty(self, shape: Array, hidden: Array, count: int) -> Array:
        """The price of each unit's coefficient in a layer of `count`: in rounding, and in cancellation."""
        target = self.target
        argument = np.abs(target.units.steepness(shape)).sum(axis=1) * (1 + target.distance)
        rounding = target.goal.roundoff * (count + 8 + argument) * math.sqrt(count) * 0.3
        return self.caution * (rounding + _CANCELLATION / target.variation * np.ptp(hidden, axis=1))

    def fit(self, shape: Array, weights: Array | None = None, hidden: Array | None = None) -> Fit:
        """The linear fit on all the samples. Those that the weights do not cover yet count as important."""
        target = self.target
        outputs = len(target.values)
        if weights is None:
            weights = np.ones((outputs if outputs <= _SEPARATE_OUTPUTS else 1, len(target)))
        elif missing := len(target) - weights.shape[1]:
            weights = np.hstack([weights, np.repeat(weights.mean(axis=1, keepdims=True), missing, axis=1)])
        if hidden is None or hidden.shape[1] < len(target):
            hidden = target.units.values(shape, target.points)
        self.charge(len(shape) * len(weights), 2 * len(shape), len(target))
        data = Data(target.points, target.values, weights / weights.sum())
        return Fit(target.units, shape, data, self.penalty(shape, hidden, len(shape)), hidden)

    def _reweighted(self, fit: Fit) -> Fit:
        """Lawson's step toward the least largest error, with a floor so that no point is forgotten."""
        errors = np.abs(fit.errors)
        if len(fit.data.weights) < len(errors):
            errors = errors.max(axis=0, keepdims=True)
        weights = fit.data.weights * (errors / errors.max() + 0.05) ** 1
        return self.fit(fit.shape, weights + 0.01 * weights.mean(), fit.hidden)

    def settle(self, fit: Fit, patience: float, eager: float = math.inf) -> Fit:
        """Move the units until the sampled error is under the level, or is not on its way there.

        It goes on while the weighted error would reach the level in `patience` steps at its present rate, or
        falls by `eager` a step. That error is at most the largest, so weights shift only when it is under the level.
        """
        damping, best, idle = 1.0, fit, 0
        history: list[float] = []
        for _ in range(int(10 * patience)):
            if worst(fit) < 0.995 * worst(best):
                idle = 0
            best = min(best, fit, key=worst)
            if worst(fit) <= self.level:
                break
            gap = math.log(max(fit.cost, 1e-300) / (0.97 * self.level) ** 2) / 2
            if gap < 0:
                if (idle := idle + 1) > patience:
                    break
                fit, history = self._reweighted(fit), []
            else:
                history.append(gap)
                if (
                    len(history) > _WINDOW
                    and (history[-1 - _WINDOW] - gap) / _WINDOW < min(gap / patience, eager) + 1e-4
                ):
                    break
            self.charge(fit.shape.size * len(fit.data.weights), 2 * fit.shape.size, len(self.target))
            self.work += 2e-4 + 2e-11 * fit.shape.size**3
            before, (fit, damping) = fit, improve(fit, damping)
            if fit is before and gap >= 0:
                break
        self.notice(best)
        return fit

    def notice(self, fit: Fit) -> None:
        """Keep the fit if it is the closest. A rival is judged anew, since later samples may show it up."""
        if (
            (rival := self.closest) is None
            or worst(fit) < worst(rival)
            or np.abs(self.target.values - rival.at(self.target.points)).max() > worst(fit)
        ):
            self.closest = fit

    def measure_rounding(self, fit: Fit) -> None:
        goal, network = self.target.goal, self.target.network(fit)
        allowed = allowance(goal.problem.domain, network, goal.precision) / goal.scale
        self.rounding = float(allowed.max()) + self.target.drift(fit, network)
        self.work += 5e-4

    def hunt(self, fit: Fit, level: float) -> float:
        self.work += 2e-3
        self.charge(len(fit) + 20, 0, min(1000 * self.target.dimensions**2, 30_000) + 120 * fit.shape.size)
        return self.target.hunt(fit, level)

    def corrected(self, fit: Fit, suspects: Array) -> Fit:
        """The fit with the prover's suspects among its samples."""
        self.target.suspect(fit, suspects, self.level)
        return self.fit(fit.shape, fit.data.weights)

    def finish(self, fit: Fit, patience: float, eager: float = math.inf) -> tuple[Fit, bool]:
        """Settle, and say whether the fit then seems within the level on the whole domain, rounding included."""
        for _ in range(int(patience)):
            fit = self.settle(fit, patience, eager)
            if worst(fit) > self.level:
                break
            self.measure_rounding(fit)
            if self.rounding > 0.6:
                self.caution *= 2
                self.rounding = 0.5
            # Peaks lie a little above the samples near them: allow them a third of the room under eps.
            elif self.hunt(fit, self.level) <= self.level * (2 + 1 / self.target.goal.margin) / 3:
                return fit, True
            fit = self.fit(fit.shape, fit.data.weights)
        return fit, False
