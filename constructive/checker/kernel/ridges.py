"""A first hidden layer on a cell (the section of that name in proofs/checker.md).

A neuron σ(w·x + b) is a ridge: a function of one variable. So one series describes it, in any number of variables.
Integers in this module are in units of 2^−prec, but those of a series may be finer.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from constructive.checker.kernel.activations import Argument, Series, economised
from constructive.checker.kernel.arrays import dtype_for, product
from constructive.checker.kernel.formulas import Modeller
from constructive.checker.kernel.intervals import Unbounded, as_integers, floor_shift
from constructive.checker.kernel.models import Space, TaylorModel, monomials
from constructive.checker.kernel.neurons import activation_series
from constructive.checker.kernel.wide import or_wide
from constructive.formula.vectors import LayerSum

_LONGEST_SERIES = 20  # degree of a series that is to be shortened
_LEAST_SERIES_PREC = 90  # bits, since the rounding of a long series grows with its radius
_BLOCK = 256  # neurons at a time, which bounds the memory and the time between looks at the deadline


class Neuron(NamedTuple):
    """The neuron with this index is its series at τ = direction·s."""

    number: int
    series: Series
    direction: list[int]


class Ridges:
    """Σ αᵢ σ(wᵢ·x + bᵢ), where x is the vector of the domain's variables."""

    def __init__(self, layer: LayerSum) -> None:
        self.activation, affine = layer.units.value, layer.units.args[0].value
        self.rows, self.scale = as_integers(np.column_stack([affine.weights, affine.biases]))
        alphas, self.alpha_scale = as_integers(layer.coefficients)
        self.alphas: list[int] = alphas.tolist()
        self.log2_steepest = math.frexp(np.abs(affine.weights).max(initial=1))[1]

    def model(
        self, numbers: Sequence[int], modeller: Modeller, log2_negligible: int, log2_useless: int
    ) -> tuple[TaylorModel, TaylorModel, list[int]]:
        """The sum of these neurons as a sharp model plus a rough one, and the neurons that are in the rough one.

        The cell's variables must be affine in its coordinates, each in its own. The two thresholds only say
        which neurons count as sharp, and when a long series is not worth its cost.
        """
        space, prec = modeller.space, modeller.space.prec
        # Each variable is centre + radius·s ± slip, at a scale so fine that the slip hardly moves w·x.
        places = prec + self.log2_steepest
        xs = [value.model.at_scale(-places) for value in modeller.variables.values()]
        if any(x.terms.keys() - {0, space.key(j)} for j, x in enumerate(xs)):
            raise ValueError("the input of a first layer must be the cell's own coordinates")
        x_centres = np.array([*(x.terms.get(0, 0) for x in xs), 1 << places], object)  # the last takes the bias
        x_radii = np.array([x.terms.get(space.key(j), 0) for j, x in enumerate(xs)], object)
        x_slips = np.array([x.remainder for x in xs], object)
        shift = places - self.scale - prec
        error_scale = self.alpha_scale - _series_prec(space)  # that of α times the error of a series
        negligible = floor_shift(1, log2_negligible - error_scale) // max(1, len(self.alphas))
        useless = floor_shift(1, log2_useless - error_scale)
        sharp, rough, rough_numbers = TaylorModel(space, {}), TaylorModel(space, {}), []
        for start in range(0, len(numbers), _BLOCK):
            modeller.deadline.enforce()
            block = numbers[start : start + _BLOCK]
            rows = self.rows[block]
            weights = rows[:, :-1]
            centres = rows.dot(x_centres) >> shift
            slopes = (weights * x_radii) >> shift
            slips = (abs(weights).dot(x_slips) >> shift) + space.axes + 2  # one unit for each of these floors
            sharp_ones: list[Neuron] = []
            rough_ones: list[Neuron] = []
            for i, centre, slope, slip in zip(block, centres.tolist(), slopes.tolist(), slips.tolist(), strict=True):
                if alpha := abs(self.alphas[i]):
                    neuron = self._neuron(i, centre, slope, slip, modeller, negligible // alpha, useless // alpha)
                    (rough_ones if neuron.series.error * alpha > negligible else sharp_ones).append(neuron)
            sharp += self._sum(sharp_ones, space)
            rough += self._sum(rough_ones, space)
            rough_numbers += [neuron.number for neuron in rough_ones]
        if rough.log2_remainder <= log2_negligible:
            return sharp + rough, TaylorModel(space, {}), []
        return sharp, rough, rough_numbers

    def _neuron(
        self, number: int, centre: int, slopes: list[int], slip: int, modeller: Modeller, negligible: int, useless: int
    ) -> Neuron:
        """The neuron whose argument is within `slip` of centre + slopes·s."""
        axes, degree, prec = modeller.space
        radius = sum(map(abs, slopes))
        # The direction is slopes/radius, rounded toward 0 so that |τ| <= 1. The slip pays for that rounding.
        direction = [(abs(v) << prec) // radius * (1 if v > 0 else -1) if v else 0 for v in slopes]
        finer = _series_prec(modeller.space) - prec
        from_direction = axes * ((radius >> prec) + 1)
        z = Argument(centre << finer, radius << finer, (slip + from_direction) << finer)
        # In several variables a long series, shortened, pays: its error is that of a cell half as wide.
        line = Space(1, min(degree * axes, max(degree, _LONGEST_SERIES)), prec + finer)
        try:
            series, work = activation_series(self.activation, z, line, negligible, useless, modeller.deadline)
        except Unbounded:
            raise Unbounded(max(range(axes), key=lambda j: abs(slopes[j])) if radius else None) from None
        series = economised(series, degree)
        if axes > 1 and series.error > negligible:
            series = or_wide(series, self.activation, z, line._replace(degree=degree), useless)
        modeller.work += work + _work_of_summing(series, axes)
        return Neuron(number, series, direction)

    def _sum(self, neurons: list[Neuron], space: Space) -> TaylorModel:
        """Σ α·series(direction·s), multiplied out by the multinomial theorem."""
        if not neurons:
            return TaylorModel(space, {})
        prec, scale = space.prec, self.alpha_scale - _series_prec(space)
        errors = [abs(self.alphas[neuron.number]) * neuron.series.error for neuron in neurons]
        terms = {0: sum(self.alphas[neuron.number] * neuron.series.coefficients[0] for neuron in neurons)}
        remainder = sum(errors)
        if curved := [neuron for neuron in neurons if len(neuron.series.coefficients) > 1]:
            columns = itertools.zip_longest(*(neuron.series.coefficients[1:] for neuron in curved), fillvalue=0)
            alphas = np.array([self.alphas[neuron.number] for neuron in curved], object)
            directions = np.array([neuron.direction for neuron in curved], dtype_for(prec)).T
            powers = directions  # each monomial of degree k at each neuron's direction, to within k units
            for k, coefficients in enumerate(columns, 1):
                keys, parents, axes, multinomials = monomials(space.axes, k)
                if k > 1:
                    powers = product(np.multiply, powers[parents], directions[axes], prec, 1)
                weighted = alphas * np.array(coefficients, object)
                shift = max(0, int(abs(weighted).sum()).bit_length() - prec)
                cut = (weighted >> shift).astype(dtype_for(prec))
                sums = product(np.matmul, powers, cut[:, None], prec, len(curved))[:, 0]
                of_degree = (np.array(multinomials, object) * sums) << shift
                terms.update(zip(keys, of_degree.tolist(), strict=True))
                # Each sum is off by its floor, by k units from the powers, and by two for each weight that was cut.
                error_of_sum = 1 + k + 2 * len(curved)
                remainder += (space.axes**k * error_of_sum) << shift  # The multinomials add up to axes^k.
        return TaylorModel(space, terms, remainder, scale, _split_axis(neurons, errors)).rounded()


def _series_prec(space: Space) -> int:
    return max(space.prec, _LEAST_SERIES_PREC)


def _work_of_summing(series: Series, axes: int) -> int:
    terms = len(series.coefficients)
    return 3 if terms == 1 else 40 + math.comb(axes + terms, axes) // 4


def _split_axis(neurons: list[Neuron], errors: list[int]) -> int | None:
    """A hint: the axis along which the neurons with the largest errors vary."""
    directions = zip(*(neuron.direction for neuron in neurons), strict=True)
    shares = [sum(map(operator.mul, errors, map(abs, along_axis))) for along_axis in directions]
    return shares.index(max(shares)) if any(shares) else None
