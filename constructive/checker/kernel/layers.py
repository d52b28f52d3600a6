"""The nodes of a formula that are vectors, on a cell ("Vectors" in proofs/checker.md)."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from constructive.checker.kernel.intervals import Unbounded
from constructive.checker.kernel.models import Space, TaylorModel, Value, exponents_of
from constructive.checker.kernel.neurons import (
    EXTRA_BITS,
    KINKED_BALL_BITS,
    LARGEST_LOG2,
    SMOOTH_BALL_BITS,
    series_on_ball,
)
from constructive.checker.kernel.vectors import VectorModel, rounding_errors, stacked
from constructive.formula import Formula
from constructive.formula.activation import Activation, is_smooth
from constructive.formula.tree import ARITHMETIC
from constructive.formula.vectors import Gaussians, length

if TYPE_CHECKING:
    from constructive.checker.kernel.formulas import Modeller

_UNLIKE_BITS = 6  # tuned: it affects speed and sharpness, never the truth of a model


def vector_model(node: Formula, args: tuple[Any, ...], modeller: Modeller) -> VectorModel:
    """The model of a vector, from the values or the models of its arguments."""
    if not length(node):  # the hidden layer of a network without neurons
        return VectorModel.empty(modeller.space)
    if node.op == "stack" and all(arg.op == "variable" for arg in node.args):
        return _inputs([value.model for value in args], modeller.space)
    if node.op not in ("computed", "affine"):  # Those two alone can use the further bits of `_inputs`.
        args = tuple(a if isinstance(a, Value) else a.in_space(modeller.space) for a in args)
    if node.op == "stack":
        return stacked([VectorModel.of_scalar(a.model) if isinstance(a, Value) else a for a in args])
    vector = args[0]
    modeller.work += 100 + vector.rows.size // 4
    if node.op == "entrywise":
        return ARITHMETIC[node.value](*args)
    if node.op == "computed":
        errors, scale = rounding_errors(node, args[-1].mag, args[-1].scale)
        return vector.widened(errors, scale)
    if node.op == "affine":
        return _affine(node, vector, modeller)
    if node.op == "activation":
        return _activated(node.value, vector, modeller)
    return _gaussians(node.value, vector, modeller)


def entry(vector: VectorModel, index: int, modeller: Modeller) -> Value:
    """One entry as a scalar. Its split axis is the one to which the largest error of any layer was put down."""
    errors = modeller.log2_error_by_axis
    split_axis = max(errors, key=errors.__getitem__, default=None)
    return Value.of(vector.in_space(modeller.space).scalar(index, split_axis))


def _inputs(variables: Sequence[TaylorModel], space: Space) -> VectorModel:
    """A vector has one scale. So variables of unlike sizes get more bits, or the small ones would keep too few."""
    sizes = [model.log2_mag for model in variables]
    if max(sizes) > min(sizes) + _UNLIKE_BITS:
        space = space._replace(prec=2 * space.prec)
    return stacked([VectorModel.of_scalar(replace(model, space=space)) for model in variables])


def _affine(node: Formula, vector: VectorModel, modeller: Modeller) -> VectorModel:
    most_symbols = modeller.most_symbols if node in modeller.hidden else 0
    image = vector.affine_image(node.value, modeller.symbols_in_use, most_symbols)
    modeller.symbols_in_use = max(modeller.symbols_in_use, len(image.symbols))
    modeller.work += len(vector.rows) * node.value.weights.size // 100
    return image.in_space(modeller.space)


def _activated(activation: Activation, vector: VectorModel, modeller: Modeller) -> VectorModel:
    """Each entry is centre + radius·τ, and its activation is a series in τ."""
    _, degree, prec = modeller.space
    if vector.scale + prec > LARGEST_LOG2:
        largest = entry(vector, int(vector.mag.argmax()), modeller)
        raise Unbounded(largest.model.steepest_axis())
    line = Space(1, degree, prec + EXTRA_BITS)
    ball_bits = SMOOTH_BALL_BITS if is_smooth(activation) else KINKED_BALL_BITS
    balls, tau = vector.standardised(ball_bits, line.prec)
    try:
        all_series = [series_on_ball(activation, line, centre, radius) for centre, radius in balls]
    except Unbounded:
        widest = entry(vector, int(vector.radius.argmax()), modeller)
        raise Unbounded(widest.model.steepest_axis()) from None
    by_power = itertools.zip_longest(*(series.coefficients for series in all_series), fillvalue=0)
    coefficients = np.array(list(by_power), object)
    errors = np.array([series.error for series in all_series], object)
    image = tau.put_into_series(coefficients, errors, -line.prec)
    modeller.work += len(balls) * (20 + image.term_count)
    _note_errors_of_series(image, tau, modeller)
    return image


def _gaussians(layer: Gaussians, vector: VectorModel, modeller: Modeller) -> VectorModel:
    """Each unit is modelled as a scalar formula in the vector's entries."""
    entries = {name: entry(vector, j, modeller) for j, name in enumerate(layer.names)}
    units = [modeller.inner(unit, entries).model for unit in layer.formulas]
    for unit in units:
        _note_error(unit.split_axis, unit.log2_remainder, modeller)
    return stacked([VectorModel.of_scalar(unit) for unit in units])


def _note_errors_of_series(image: VectorModel, tau: VectorModel, modeller: Modeller) -> None:
    """A hint: put each entry's remainder down to the axes along which its τ varies."""
    axes, degree, prec = modeller.space
    slopes = exponents_of(axes, degree)[:, : tau.term_count].dot(abs(tau.terms))
    spare_bits = max(0, prec - 20)  # A hint can do without them.
    shares = (slopes >> spare_bits).dot(image.remainder.astype(object))
    for axis, share in enumerate(shares.tolist()):
        if share >> 34:  # A smaller one is rounding.
            _note_error(axis, math.log2(share) + spare_bits + tau.scale + image.scale, modeller)


def _note_error(axis: int | None, log2_error: float, modeller: Modeller) -> None:
    if axis is not None and log2_error > modeller.log2_error_by_axis.get(axis, -math.inf):
        modeller.log2_error_by_axis[axis] = log2_error
