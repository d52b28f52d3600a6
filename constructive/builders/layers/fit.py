"""Least squares for stacked layers. Only what differs from a fit with one layer is here."""

from __future__ import annotations

from typing import Any, cast

import numpy as np

from constructive.builders.layers.stack import Stack, Stacked
from constructive.builders.marquardt import Data, Fit
from constructive.builders.units import Array


class DeepFit(Fit):
    """The best coefficients for the last layer of a stack. The price includes the decay of the stack's weights."""

    def __init__(self, units: Any, shape: Any, data: Data, penalty: Array, hidden: Array | None = None) -> None:
        super().__init__(units, shape, data, penalty, hidden)
        self._stacked: Stacked = units
        decay = self._stacked.decay * stack_of(self).squares
        self.price += decay
        self.cost += decay

    def linearised(self) -> tuple[Array, Array]:
        stack, points = stack_of(self), self.data.points
        matrix, descent = self._stacked.decay_model(stack)
        # Each pass takes one output from each group of those that share their weights.
        for output in range(self._grouped.shape[1]):
            coefficients, errors = self._grouped[:, output], self._rest[:, output]
            slopes = self._stacked.jacobians(stack, points, self.hidden, coefficients)
            rests, tails = self._beyond(np.multiply(slopes, self.data.roots, out=slopes))
            penalised = (self._grouped * self.penalty)[:, output]
            for rest, tail, error, penalty in zip(rests, tails, errors, penalised, strict=True):
                matrix += rest @ rest.T + tail @ tail.T
                descent += rest @ error + tail @ penalty
        return matrix, descent


def stack_of(fit: Fit) -> Stack:
    """The shape of a `DeepFit`, which the code for one layer passes on without looking into it."""
    return cast(Stack, fit.shape)
