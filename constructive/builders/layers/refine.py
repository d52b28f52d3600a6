"""Lower the error of stacked layers of fixed sizes, under a price on their weights that falls with the error.

The price keeps the weights gentle, which makes the proof cheap and keeps the fit smooth between the samples.
"""

from __future__ import annotations

import math
from typing import cast

import numpy as np

from constructive.builders.layers.fit import DeepFit, stack_of
from constructive.builders.layers.stack import Stack
from constructive.builders.layers.target import DeepTarget
from constructive.builders.marquardt import Fit, improve
from constructive.builders.minimax import norm, worst
from constructive.builders.refine import Refiner
from constructive.builders.units import Array

# All tuned. They affect speed and size, never the truth of a bound.
_COARSE = 1 / 40  # of the range of f. A larger error raises the price no further, or the fit would fall flat.
_COVERED = 0.7  # of the samples that one layer gets for as many weights: the decay makes up for the rest
_ROUNDING = 0.5  # the error that the rounding counts for, in the price
_STEPS = 4  # from one price to the next
_WINDOW, _STALLED = 5, 0.06  # a descent ends once so many prices have taken less than this off the error's logarithm
_NEAR = 2.0  # the largest error, in levels, from which the p-norms take over
_WITHIN_REACH = 0.8  # the 4-norm of the errors, in levels, under which the p-norms may succeed


class DeepRefiner(Refiner):
    fit_type = DeepFit
    target: DeepTarget

    def penalty(self, shape: Array, hidden: Array, count: int) -> Array:
        """Besides their price in rounding, coefficients decay like the other weights, as shares of the size of f."""
        return np.hypot(super().penalty(shape, hidden, count), math.sqrt(self.target.stacked.decay) / self.target.size)

    def fit_of(self, stack: Stack) -> Fit:
        """The plain least-squares fit, on samples that are enough for so many weights."""
        self.target.cover(int(_COVERED * stack.size))
        return self.fit(cast(Array, stack))

    def stepped(self, fit: Fit, steps: int, damping: float = 1.0) -> tuple[Fit, float]:
        """`improve` so many times, counted."""
        for _ in range(steps):
            self.charge(fit.shape.size * len(fit.coefficients), fit.shape.size, len(self.target))
            self.work += 3e-4 + 2e-11 * fit.shape.size**3
            fit, damping = improve(fit, damping)
        return fit, damping

    def descended(self, fit: Fit, gentleness: float) -> Fit:
        """Least squares until it stalls or the level is near. The weights cost `gentleness` times the squared error."""
        fit = self.fit(fit.shape, fit.hidden)
        damping, history = 1.0, []
        while not self.spent:
            error, stack = norm(fit.errors, 2), stack_of(fit)
            history.append(math.log(error))
            # Rounding grows with the weights, so where it takes much of the room it keeps their price up.
            worth = max(error, _ROUNDING * min(self.rounding, 2))
            price = self.caution * gentleness * min(worth, _COARSE * self.target.variation + 0.3) ** 2
            # The widths stand in for the coefficients, whose own size would let them drive their price down.
            self.target.set_decay(price / (stack.squares + 2 * sum(stack.widths)))
            fit, damping = self.stepped(self.fit(fit.shape, fit.hidden), _STEPS, damping)
            if worst(fit) < _NEAR * self.level:
                break
            if len(history) > _WINDOW and history[-1 - _WINDOW] - history[-1] < _STALLED:
                break
        self.notice(fit)
        return fit

    def attempted(self, fit: Fit, gentleness: float, patience: float) -> tuple[Fit, bool]:
        """Descend, then `finish` if the level is within reach."""
        fit = self.descended(fit, gentleness)
        if self.rounding > 0.02:  # then it moves the level, and the weights have changed
            self._measure_rounding(fit)
        if norm(fit.errors, 4) > _WITHIN_REACH * self.level:
            return fit, False
        return self.finish(fit, patience, 0.01)
