"""A first hidden layer, whose input is the cell itself: ranges of its units, and a polynomial model of their weighted sum.

Cells come as centres and radii of shape (inputs, cells). `units` lists, for each cell, the units that count
there, with shape (cells, units); `heights` has their coefficients, with shape (cells, units, outputs).
"""

from __future__ import annotations

import functools
import itertools
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from constructive.formula import Formula
from constructive.formula.vectors import Affine, Gaussians
from constructive.prover.enclose.basis import Basis, Indices
from constructive.prover.enclose.formulas import Value, compose, fit_activation
from constructive.prover.enclose.functions import TABLE
from constructive.prover.enclose.interval import Interval
from constructive.prover.enclose.model import Model, shares, slope
from constructive.prover.enclose.ranges import activation_image
from constructive.prover.enclose.rounding import FLOOR, PAD, Array, U, above, gamma


class Sum(NamedTuple):
    """A model for each output: `coefficients` is (terms, cells, outputs), and `blame` (axes + 1, cells, outputs)."""

    coefficients: Array
    blame: Array


class Layer(Protocol):
    axes: NDArray[np.bool_]  # along which some unit varies

    def ranges(self, centre: Array, radius: Array, units: Indices) -> Interval:
        """Enclose each listed unit on its cell."""

    def model(self, terms: Basis, centre: Array, radius: Array, units: Indices, heights: Array) -> Sum:
        """Model Σ heights·units on each cell."""


def layer_of(units: Formula) -> Layer:
    """The layer for the `units` that `split_layer` found."""
    return _Ridges(units.args[0].value, units.value) if units.op == "activation" else _Gaussians(units.value)


def weighted(values: Array, heights: Array) -> Array:
    """Σ over units of values·heights, where `values` is (rows, cells, units); the result is (rows, cells, outputs)."""
    return np.matmul(values.transpose(1, 0, 2), heights).transpose(1, 0, 2)


class _Ridges:
    """Units σ(w·x + b). Each is a function of one variable, whose polynomial spreads by the multinomial theorem."""

    def __init__(self, affine: Affine, activation: str) -> None:
        self.weights, self.biases = np.ascontiguousarray(affine.weights.T), affine.biases
        self.activation = activation
        self.axes = np.asarray(self.weights.any(axis=1))

    def _arguments(self, centre: Array, radius: Array, units: Indices) -> tuple[Array, Array, Array, Array]:
        """w·x + b is middle + Σⱼ stepsⱼ·uⱼ to within error, and lies within reach of the middle."""
        weights, biases = self.weights.take(units, axis=1), self.biases.take(units)
        terms, steps = weights * centre[:, :, None], weights * radius[:, :, None]
        spread = np.abs(steps).sum(axis=0)
        error = above(gamma(len(terms) + 1) * (np.abs(terms).sum(axis=0) + np.abs(biases)) + U * spread)
        return terms.sum(axis=0) + biases, steps, error, above(spread + error)

    def _image(self, middle: Array, reach: Array) -> Interval:
        return activation_image(self.activation, Interval.around(middle, reach))

    def ranges(self, centre: Array, radius: Array, units: Indices) -> Interval:
        middle, _, _, reach = self._arguments(centre, radius, units)
        return self._image(middle, reach)

    def model(self, terms: Basis, centre: Array, radius: Array, units: Indices, heights: Array) -> Sum:
        middle, steps, error, reach = self._arguments(centre, radius, units)
        shape, degree = middle.shape, terms.degree
        fit = fit_activation(self.activation, middle.ravel(), reach.ravel(), degree)
        polynomials, misfit = fit.coefficients.reshape(-1, *shape), fit.shape.reshape(shape)
        # t = Σ directionsⱼ·uⱼ is off from (z − middle)/reach by the error of z and the rounding of the directions.
        directions = steps / reach
        rounding = (fit.rounding + slope(fit.coefficients) * ((error / reach).ravel() + 2 * U)).reshape(shape)
        level, spread = self._image(middle, reach).ball()
        flat = (spread <= misfit + rounding) | ~(misfit + rounding < np.inf)
        if flat.any():
            polynomials = np.where(flat, 0.0, polynomials)
            polynomials[0] += np.where(flat, level, 0.0)
            rounding = np.where(flat, np.minimum(spread, 64 * U * np.abs(level)), rounding)
            misfit = np.where(flat, spread - rounding, misfit)
        # Summing over the units rounds too, and only the constant terms' share of that never shrinks.
        sums = gamma(shape[1] + degree + 2)
        rounding += gamma(shape[1]) * np.abs(polynomials[0])
        misfit += sums * np.abs(polynomials[1:]).sum(axis=0)
        blame = misfit * shares(np.concatenate([np.abs(steps), error[None]]))
        blame[-1] += rounding + FLOOR
        coefficients = np.empty((terms.size, shape[0], heights.shape[2]))
        powers = np.ones((1, *shape))
        for k, (start, stop) in enumerate(itertools.pairwise(terms.starts)):
            if k:
                powers = powers.take(terms.parents[start:stop] - terms.starts[k - 1], axis=0)
                powers *= directions.take(terms.lasts[start:stop], axis=0)
            coefficients[start:stop] = weighted(powers, polynomials[k][:, :, None] * heights)
        coefficients *= terms.multinomials[:, None, None]
        blame = weighted(blame, np.abs(heights)) * PAD
        blame[-1] += FLOOR
        return Sum(coefficients, blame)


class _Gaussians:
    """Units that are products of a Gaussian along each axis."""

    def __init__(self, gaussians: Gaussians) -> None:
        self.centres, self.widths = (np.ascontiguousarray(array.T) for array in gaussians.arrays)
        self.axes = np.ones(len(self.centres), bool)

    def _arguments(self, centre: Array, radius: Array, units: Indices) -> tuple[Array, Array, Array]:
        """Along each axis, (x − c)/s is middle + step·u to within error."""
        widths = self.widths.take(units, axis=1)
        middle, step = (
            (centre[:, :, None] - self.centres.take(units, axis=1)) / widths,
            radius[:, :, None] / widths,
        )
        return middle, step, above(2 * U * np.abs(middle) + U * step)

    def ranges(self, centre: Array, radius: Array, units: Indices) -> Interval:
        middle, step, error = self._arguments(centre, radius, units)
        factors = TABLE["gaussian"].range(Interval.around(middle, above(step + error)))
        return functools.reduce(Interval.__mul__, map(Interval, factors.lo, factors.hi))

    def model(self, terms: Basis, centre: Array, radius: Array, units: Indices, heights: Array) -> Sum:
        factors = []
        for j, (middle, step, error) in enumerate(zip(*self._arguments(centre, radius, units), strict=True)):
            argument = Model.axis(terms, j, middle.ravel(), step.ravel())
            argument.blame[-1] = error.ravel()
            factors.append(compose(TABLE["gaussian"], Value(argument)))
        bounds = functools.reduce(Interval.__mul__, (factor.range() for factor in factors))
        models = [factor.model for factor in factors]
        unit = functools.reduce(Model.__mul__, models).or_range(bounds, *models)
        unit = Model.settled(unit.support, unit.coefficients, unit.blame, gamma(units.shape[1]) * unit.size)
        blame = weighted(unit.blame.reshape(-1, *units.shape), np.abs(heights)) * PAD
        blame[-1] += FLOOR
        return Sum(weighted(unit.on(terms.full).reshape(-1, *units.shape), heights), blame)
