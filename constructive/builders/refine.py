"""Bring the largest error of a layer of fixed size under eps, and count the work that takes."""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Callable, Iterator
from typing import ClassVar

import numpy as np

from constructive.builders.goal import Milestone
from constructive.builders.marquardt import Data, Fit, improve
from constructive.builders.minimax import measure, newton, norm, thinned, worst
from constructive.builders.target import Target
from constructive.builders.units import Array
from constructive.claims.approximant import Approximant
from constructive.errors import NotReached

# All tuned. They affect speed and size, never the truth of a bound.
_CANCELLATION = 1e-4  # units 1/this times as large as f cost as much as an error of eps
_ROUNDING = 0.7  # the price of a coefficient's rounding, against an error of the same size
_PROVER = 40 * 2.0**-53  # about the prover's own rounding, for each unit of Σ|α|
_SEPARATE_OUTPUTS = 4  # up to so many, each output has its own weights
_JACOBIAN = 20_000_000  # entries, beyond which the outputs share their weights all the same
_THINNED = 15_000  # values of units, from which it pays to take steps from a thinned model
_POWER = 64  # the highest norm that stands in for the largest error
_WINDOW = 4  # steps over which progress is measured
_MILESTONE = 2.5  # the fall of the error from one milestone to the next
_MOST_OF_IT = 0.7  # of the tolerance
_FAR_OFF = 5  # a fit that errs by so many times its rounding has yet to find the shape of f
_SLACK = 0.015  # for each variable, between the error at the samples and at the peaks near them


def _below(ceiling: float, power: float, fit: Fit) -> bool:
    return measure(fit, power) < ceiling


def _rate(history: list[float]) -> float:
    """The mean fall of the last few steps."""
    return (history[-1 - _WINDOW] - history[-1]) / _WINDOW if len(history) > _WINDOW else math.inf


class Refiner:
    """`work` is a deterministic estimate of the seconds spent. `closest` is the best fit seen so far."""

    fit_type: ClassVar[type[Fit]] = Fit

    def __init__(self, target: Target, enforce: Callable[[], None]) -> None:
        self.target, self._enforce = target, enforce
        self.work, self._most_work = 0.0, math.inf
        self.rounding = 0.0  # the part of eps that rounding took in the last fit examined
        self.caution = 1.0  # multiplies the penalty on large coefficients
        self.closest: Fit | None = None

    @property
    def delicate(self) -> bool:
        """Whether rounding is sure to matter."""
        return self.target.variation * self.target.goal.roundoff > 1e-4

    @property
    def room(self) -> float:
        """The error to get under, in units of eps."""
        return self.target.goal.margin * (1 - min(self.rounding, 0.9))

    @property
    def level(self) -> float:
        """The error to get under at the samples. The peaks between them are a little higher."""
        return self.room * (1 - _SLACK * min(self.target.dimensions, 5))

    @property
    def spent(self) -> bool:
        """Whether the limit of a `limited` block has been reached."""
        return self.work > self._most_work

    @contextlib.contextmanager
    def limited(self, most_work: float) -> Iterator[None]:
        """Within this block, `settle` takes no more steps once `work` has reached the limit."""
        self._most_work = most_work
        try:
            yield
        finally:
            self._most_work = math.inf

    def charge(self, rows: int, columns: int, points: int) -> None:
        """Count a pass over so many rows of points, and their product with so many others."""
        self._enforce()
        self.work += 1e-4 + points * rows * (3e-9 + 2e-11 * columns)

    def penalty(self, shape: Array, hidden: Array, count: int) -> Array:
        """The price of each unit's coefficient in a layer of `count`: in rounding, and in cancellation."""
        target = self.target
        # After proofs/evaluation.md. The root turns a sum of squares into a sum of sizes; few units are steep.
        summing = (target.goal.roundoff * (target.goal.summands(count) + 8) + _PROVER / 2) * math.sqrt(count)
        rounding = _ROUNDING * (summing + target.goal.roundoff * target.arguments(shape))
        return self.caution * (rounding * target.heights(hidden) + _CANCELLATION * target.swings(hidden))

    def fit(self, shape: Array, hidden: Array | None = None) -> Fit:
        """The plain least-squares fit on all the samples."""
        target = self.target
        weights = np.full((1, len(target)), 1 / target.values.size)
        return self._solved(shape, Data(target.points, target.values, weights, factors=target.factors), hidden)

    def _solved(self, shape: Array, data: Data, hidden: Array | None) -> Fit:
        if hidden is None or hidden.shape[1] < len(self.target):
            hidden = self.target.units.values(shape, data.points)
        self.charge(len(shape) * data.groups, 2 * len(shape), len(self.target))
        return self.fit_type(self.target.units, shape, data, self.penalty(shape, hidden, len(shape)), hidden)

    def _newton(self, fit: Fit, power: float) -> Fit:
        points, values = self.target.points, self.target.values
        shared = len(values) > _SEPARATE_OUTPUTS or fit.shape.size * values.size > _JACOBIAN
        data = newton(points, values, self.target.errors_of(fit), power, shared, self.target.factors)
        return self._solved(fit.shape, data, fit.hidden)

    def _model(self, fit: Fit, power: float) -> Fit:
        """The fit from which the direction of a step is taken."""
        return thinned(fit) if power > 5 and fit.hidden.size > _THINNED else fit

    def settle(self, fit: Fit, patience: float, eager: float = math.inf, power: float = 2.0) -> Fit:
        """Move the units until the sampled error is under the level, or is not on its way there.

        It lowers the p-norm of the errors, and raises p from `power` once the level seems near. It goes on while
        it would get there in `patience` steps at its present rate, or while the norm falls by `eager` a step.
        """
        damping, best = 1.0, None
        history: list[float] = []
        for step in range(int(8 * patience)):
            safe: Callable[[Fit], bool] | None = None
            if power > 2:
                before, fit = fit, self._newton(fit, power)
                safe = functools.partial(_below, max(measure(before, power), measure(fit, power)), power)
            if step % _WINDOW == 0 and (self.delicate or self.rounding > 0.02):
                self._measure_rounding(fit)
                best = None  # the level has moved, and it holds for fits like this one only
            best = fit if best is None else min(best, fit, key=worst)
            if worst(best) <= self.level or self.spent:
                break
            model = self._model(fit, power)
            self.charge(fit.shape.size * fit.data.groups, 2 * fit.shape.size, model.hidden.shape[1])
            self.charge(len(fit) * fit.data.groups, 2 * len(fit), len(self.target))
            self.work += 1e-4 + 2e-11 * fit.shape.size**3
            before, (fit, damping) = fit, improve(fit, damping, safe, model)
            best = min(best, fit, key=worst)
            history.append(math.log(measure(fit, power)))
            if worst(best) <= self.level:
                break
            lower = norm(fit.errors, power)
            # The least largest error of these units lies between the norm and the largest, mostly near halfway.
            gap = math.log(math.sqrt(lower * worst(fit)) / self.level)
            stalled = (fit is before and power == 2) or _rate(history) < min(max(gap, 0.02) / patience, eager)
            if power < _POWER and lower < self.level and gap < (0.5 / power if stalled else 0):
                power, history = min(_POWER, power * 1.4), []
            elif stalled:
                break
        best = fit if best is None else best
        self.notice(best)
        return best if worst(best) <= self.level else fit

    def notice(self, fit: Fit) -> None:
        """Keep the fit if it is the closest. A rival is judged anew, since later samples may show it up."""
        rival = self.closest
        if rival is None or worst(fit) < worst(rival) or worst(fit) < np.abs(self.target.errors_of(rival)).max():
            self.closest = fit
        milestones = self.target.goal.milestones
        if worst(fit) < (milestones[-1].error / _MILESTONE if milestones else math.inf):
            milestones.append(Milestone(worst(fit), self.target.network(fit)))

    def closest_network(self) -> Approximant | None:
        return None if self.closest is None else self.target.network(self.closest)

    def failure(self) -> NotReached:
        """Why growth found no good fit."""
        may_cancel = self.target.span * self.target.variation * self.target.goal.roundoff > 1
        if self.delicate or may_cancel or self.rounding > 0.5:
            return NotReached(
                f"the rounding in {self.target.goal.precision} leaves no room for the neurons that f needs"
            )
        return NotReached("more neurons stopped lowering the error")

    def _measure_rounding(self, fit: Fit) -> None:
        allowed, drift = self.target.rounding(fit, self.target.network(fit))
        self.rounding = float((allowed + _PROVER * self.gains(fit)).max()) + drift
        self.work += 5e-4

    def is_held_back(self, fit: Fit) -> bool:
        """Whether the fit has about the shape of f, but its rounding takes most of the tolerance or more."""
        if self.rounding > _MOST_OF_IT:
            self._measure_rounding(fit)  # The last measurement may be that of another fit.
        return self.rounding > max(_MOST_OF_IT, worst(fit) / _FAR_OFF)

    def gains(self, fit: Fit) -> Array:
        """Σ|α| for each output in tolerances, where it is largest."""
        if not self.target.goal.rtol:
            return np.abs(fit.coefficients).sum(axis=1)
        units = fit.hidden if self.target.has_tails else np.ones_like(fit.hidden)
        return (np.abs(fit.coefficients) @ units * fit.data.factors).max(axis=1)

    def hunt(self, fit: Fit, level: float) -> float:
        """`Target.hunt`, counted."""
        self.work += 2e-3
        self.charge(len(fit) + 20, 0, self.target.pool_size + 120 * fit.shape.size)
        return self.target.hunt(fit, level)

    def finish(self, fit: Fit, patience: float, eager: float = math.inf, power: float = 2.0) -> tuple[Fit, bool]:
        """Settle, and say whether the fit then seems within the level on the whole domain, rounding included."""
        for _ in range(int(patience)):
            fit = self.settle(fit, patience, eager, power)
            if worst(fit) > self.level:
                break
            self._measure_rounding(fit)
            if self.rounding > 0.6 and self.caution < 4:
                self.caution *= 2
                fit, power = self.fit(fit.shape), 2.0
                continue
            if self.rounding > 0.9:
                break
            if (peak := self.hunt(fit, self.level)) <= self.room:
                return fit, True
            # A Newton step takes 1/(p − 1) off a lone peak, so this p levels it in a few.
            power = min(_POWER, 3 + 4 / math.log(peak / self.level))
        return fit, False

    def still_good(self, fit: Fit) -> bool:
        """Whether a good fit is so as it stands, now that the goal has changed."""
        self._measure_rounding(fit)
        return self.rounding < 0.6 and worst(fit) <= self.room and self.hunt(fit, self.level) <= self.room

    def mended(self, fit: Fit, suspects: Array) -> tuple[Fit, bool]:
        """`finish`, with the prover's suspects among the samples."""
        self.target.suspect(fit, suspects, self.level)
        return self.finish(fit, 40, power=6.0)
