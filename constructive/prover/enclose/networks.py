"""A first hidden layer, whose input is the cell itself: ranges of its units, and a Taylor model of their weighted sum.

Cells come as centres and radii of shape (inputs, cells). `units` lists, for each cell, the units that count
there, with shape (cells, units); `output_weights` has their weights, with shape (cells, units, outputs).
"""

from __future__ import annotations

import functools
import itertools
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from constructive.formula import Formula
from constructive.formula.vectors import Affine, Gaussians
from constructive.prover.enclose.activations import fit_activation
from constructive.prover.enclose.basis import Basis, Indices, basis
from constructive.prover.enclose.formulas import Value, compose
from constructive.prover.enclose.functions import TABLE
from constructive.prover.enclose.interpolant import Interpolant, spare_nodes
from constructive.prover.enclose.interval import Interval
from constructive.prover.enclose.model import ROUNDING, TaylorModel, shares, slope
from constructive.prover.enclose.ranges import activation_image
from constructive.prover.enclose.rounding import FLOOR, PAD, Array, U, above, gamma


class Sum(NamedTuple):
    """A Taylor model for each output. Both arrays have the cells on their second axis and the outputs on their last."""

    coefficients: Array
    remainder_by_axis: Array


class _Arguments(NamedTuple):
    """At the point u, an argument is within `error` of middle + Σ steps·u, and so within `reach` of middle."""

    middle: Array
    steps: Array
    error: Array
    reach: Array


class FirstLayer(Protocol):
    axes: NDArray[np.bool_]  # along which some unit varies

    def entries(self, terms: Basis) -> int:
        """About how many numbers the model of one unit on one cell takes while it is made."""

    def ranges(self, centre: Array, radius: Array, units: Indices) -> Interval:
        """Enclose each listed unit on its cell."""

    def model(self, terms: Basis, centre: Array, radius: Array, units: Indices, output_weights: Array) -> Sum:
        """Model Σ output_weights·units on each cell."""


def layer_of(units: Formula) -> FirstLayer:
    """The layer for the `units` that `split_layer` found."""
    return _Ridges(units.args[0].value, units.value) if units.op == "activation" else _Gaussians(units.value)


def weighted(values: Array, output_weights: Array) -> Array:
    """The weighted sums over the units, of shape (rows, cells, outputs), from values (rows, cells, units)."""
    return np.matmul(values.transpose(1, 0, 2), output_weights).transpose(1, 0, 2)


class _Ridges:
    """Units σ(w·x + b). Each is a function of one variable, whose polynomial spreads by the multinomial theorem."""

    def __init__(self, affine: Affine, activation: str) -> None:
        self.weights, self.biases = np.ascontiguousarray(affine.weights.T), affine.biases
        self.activation = activation
        self.axes = np.asarray(self.weights.any(axis=1))

    def entries(self, terms: Basis) -> int:
        return _halves(terms).second.size + 4 * terms.degree

    def _arguments(self, centre: Array, radius: Array, units: Indices) -> _Arguments:
        """w·x + b for each unit, with a step for each axis."""
        weights, biases = self.weights.take(units, axis=1), self.biases.take(units)
        products = weights * centre[:, :, None]
        steps = weights * radius[:, :, None]
        variation = np.abs(steps).sum(axis=0)
        error = above(gamma(len(products) + 1) * (np.abs(products).sum(axis=0) + np.abs(biases)) + U * variation)
        return _Arguments(products.sum(axis=0) + biases, steps, error, above(variation + error))

    def ranges(self, centre: Array, radius: Array, units: Indices) -> Interval:
        z = self._arguments(centre, radius, units)
        return activation_image(self.activation, Interval.around(z.middle, z.reach))

    def _fit(self, z: _Arguments, degree: int) -> Interpolant:
        """Each unit's polynomial in Σⱼ directionsⱼ·uⱼ, where the directions are steps/reach as computed."""
        middle, reach = z.middle.ravel(), z.reach.ravel()
        fit = fit_activation(self.activation, middle, reach, degree, spare_nodes(len(z.steps)))
        # That sum is off from (z − middle)/reach by the error of z and the rounding of the directions.
        slip = z.error.ravel() / reach + 2 * U
        fit = fit._replace(rounding=fit.rounding + slope(fit.coefficients) * slip)
        return fit.or_range(activation_image(self.activation, Interval.around(middle, reach)))

    def model(self, terms: Basis, centre: Array, radius: Array, units: Indices, output_weights: Array) -> Sum:
        z = self._arguments(centre, radius, units)
        fit = self._fit(z, terms.degree)
        polynomials = fit.coefficients.reshape(-1, *units.shape)
        # Summing over the units rounds too, and only the constant terms' share of that never shrinks.
        count = units.shape[1]
        rounding = fit.rounding.reshape(units.shape) + gamma(count) * np.abs(polynomials[0])
        truncation = fit.truncation.reshape(units.shape)
        truncation = truncation + gamma(count + terms.degree + 2) * np.abs(polynomials[1:]).sum(axis=0)
        by_axis = truncation * shares(np.concatenate([np.abs(z.steps), z.error[None]]))
        by_axis[ROUNDING] += rounding + FLOOR
        coefficients = _multiplied_out(terms, polynomials, z.steps / z.reach, output_weights)
        return Sum(coefficients, _weighted_remainders(by_axis, output_weights))


def _multiplied_out(terms: Basis, polynomials: Array, directions: Array, output_weights: Array) -> Array:
    """The coefficients in u of Σᵢ output_weightsᵢ·pᵢ(Σⱼ directionsⱼᵢ·uⱼ), by the multinomial theorem.

    A term is one in the first variables times one in the others. So the sums over the units are matrix products.
    """
    cells, _, outputs = output_weights.shape
    halves = _halves(terms)
    first, second = halves.first, halves.second
    first_powers = _powers(first, directions[: first.variables]).transpose(1, 0, 2)
    second_powers = _powers(second, directions[first.variables :])
    coefficients = np.empty((terms.size, cells, outputs))
    for output in range(outputs):
        weighted_polynomials = polynomials * output_weights[:, :, output]
        for k, (degrees, rows) in enumerate(zip(halves.degrees, halves.rows, strict=True)):
            of_degree_k = first_powers[:, first.starts[k] : first.starts[k + 1]]
            partners = second_powers[: len(degrees)] * weighted_polynomials.take(degrees, axis=0)
            sums = of_degree_k @ partners.transpose(1, 2, 0)
            coefficients[rows, :, output] = sums.reshape(cells, -1).T
    coefficients *= terms.multinomials[:, None, None]
    return coefficients


class _Halves(NamedTuple):
    """A basis as the products of a term in the first variables and a term in the others.

    The terms of degree k in `first` go with the leading terms of `second`, as far as the basis's degree allows.
    `degrees[k]` has the degree of the product with each of those, and `rows[k]` the rows of all such products.
    """

    first: Basis
    second: Basis
    degrees: list[Indices]
    rows: list[Indices]


@functools.lru_cache(maxsize=64)
def _halves(terms: Basis) -> _Halves:
    count = terms.variables // 2 if terms.variables > 3 else 0  # tuned
    first = basis(count, terms.degree if count else 0)
    second = basis(terms.variables - count, terms.degree)
    degrees, rows = [], []
    for k, (start, stop) in enumerate(itertools.pairwise(first.starts)):
        partners = second.starts[terms.degree - k + 1]
        degrees.append(k + second.degrees[:partners])
        keys = first.keys[start:stop, None] + second.keys[:partners] * terms.places[count]
        rows.append(terms.rows(keys.ravel()))
    return _Halves(first, second, degrees, rows)


def _powers(terms: Basis, directions: Array) -> Array:
    """A row for each product of the directions."""
    powers = np.empty((terms.size, *directions.shape[1:]))
    powers[0] = 1.0
    for start, stop in itertools.pairwise(terms.starts[1:]):
        np.multiply(powers[terms.parents[start:stop]], directions[terms.lasts[start:stop]], out=powers[start:stop])
    return powers


def _weighted_remainders(by_axis: Array, output_weights: Array) -> Array:
    """The remainders of the outputs, from those of the units."""
    total = weighted(by_axis, np.abs(output_weights)) * PAD
    total[ROUNDING] += FLOOR
    return total


class _Gaussians:
    """Units that are products of a Gaussian along each axis."""

    def __init__(self, gaussians: Gaussians) -> None:
        self.centres, self.widths = (np.ascontiguousarray(array.T) for array in gaussians.arrays)
        self.axes = np.ones(len(self.centres), bool)

    def entries(self, terms: Basis) -> int:
        return terms.size + 4 * terms.degree

    def _arguments(self, centre: Array, radius: Array, units: Indices) -> _Arguments:
        """(x − c)/s for each axis and unit. Each has the one step along its own axis."""
        widths = self.widths.take(units, axis=1)
        middle = (centre[:, :, None] - self.centres.take(units, axis=1)) / widths
        steps = radius[:, :, None] / widths
        error = above(2 * U * np.abs(middle) + U * steps)
        return _Arguments(middle, steps, error, above(steps + error))

    def ranges(self, centre: Array, radius: Array, units: Indices) -> Interval:
        z = self._arguments(centre, radius, units)
        factors = TABLE["gaussian"].range(Interval.around(z.middle, z.reach))
        return functools.reduce(Interval.__mul__, map(Interval, factors.lo, factors.hi))

    def model(self, terms: Basis, centre: Array, radius: Array, units: Indices, output_weights: Array) -> Sum:
        z, factors = self._arguments(centre, radius, units), []
        for j in range(terms.variables):
            argument = TaylorModel.axis(terms, j, z.middle[j].ravel(), z.steps[j].ravel())
            argument.remainder_by_axis[ROUNDING] = z.error[j].ravel()
            factors.append(compose(TABLE["gaussian"], Value(argument)))
        bounds = functools.reduce(Interval.__mul__, (factor.range() for factor in factors))
        models = [factor.model for factor in factors]
        unit = functools.reduce(TaylorModel.__mul__, models).or_range(bounds, *models)
        # Summing over the units rounds too.
        rounding = gamma(units.shape[1]) * unit.norm
        unit = TaylorModel.padded(unit.support, unit.coefficients, unit.remainder_by_axis, rounding)
        coefficients = weighted(unit.on(terms.full).reshape(-1, *units.shape), output_weights)
        return Sum(coefficients, _weighted_remainders(unit.remainder_by_axis.reshape(-1, *units.shape), output_weights))
