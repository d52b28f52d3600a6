"""Polynomials for any activation, whether it is a function of the table or a formula in t."""

from __future__ import annotations

import functools

import numpy as np

from constructive.formula.activation import Activation, activation_formula
from constructive.formula.rescaling import rescalings
from constructive.prover.enclose.basis import basis
from constructive.prover.enclose.formulas import Modeller, Value
from constructive.prover.enclose.interpolant import Interpolant, interpolate
from constructive.prover.enclose.interval import Interval
from constructive.prover.enclose.model import TaylorModel
from constructive.prover.enclose.ranges import function_of
from constructive.prover.enclose.rounding import Array


def fit_activation(activation: Activation, centre: Array, radius: Array, degree: int, spare: int = 0) -> Interpolant:
    """The activation's polynomial on each ball. It holds wherever the activation is defined there."""
    if function := function_of(activation):
        return interpolate(function, centre, radius, degree, spare)
    line = basis(1, degree)
    t = Value(TaylorModel.axis(line, 0, centre, radius), Interval.around(centre, radius))
    sigma = activation_formula(activation)
    values = Modeller(line, {"t": t})(sigma, *rescalings(sigma))
    model = functools.reduce(TaylorModel.or_sharper, (value.model for value in values))
    # A constant has one column only, and adding zeros gives it one for each ball.
    zeros = np.zeros_like(centre)
    truncation, rounding = model.remainder_by_axis + zeros
    return Interpolant(model.on(line.full) + zeros, truncation, rounding)
