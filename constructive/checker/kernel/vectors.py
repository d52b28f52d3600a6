"""Taylor models of vectors: the hidden layers of a deep network (Lemma 9 of proofs/checker.md).

Each layer would multiply a plain remainder by its weights' sizes. So the remainders that enter a layer may become
*symbols*, unknowns in [−1, 1] on which all later entries depend linearly, and whose terms can cancel.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from constructive.checker.kernel.arrays import kind, product, shifted
from constructive.checker.kernel.intervals import FLOAT_PLACES, Unbounded, as_integers, ceil_shift, fixed_point
from constructive.checker.kernel.models import Space, TaylorModel, keys_up_to
from constructive.formula import Formula
from constructive.formula.vectors import Affine

# Tuned. These affect speed and sharpness, never the truth of a model.
_MOST_NEW_SYMBOLS = 48
_NEGLIGIBLE_BITS = 5  # a remainder so far below the largest does not become a symbol
_FINEST_SCALE = -(1 << 16)  # also that of a vector of zeros, so that it does not set the scale of a sum


@dataclass(frozen=True)
class VectorModel:
    """Entry i is within remainder[i] of Σⱼ terms[j, i]·monomialⱼ + Σₖ symbols[k, i]·εₖ, in units of 2^scale.

    `rows` has the terms and then the symbols. The monomials are the first `size` of `keys_up_to`. Each εₖ lies in
    [−1, 1], and at one point it is the same for all entries of all vectors. Each result is `rounded`, so no
    `mag` exceeds 2^(prec + 1).
    """

    space: Space
    rows: Any
    size: int
    remainder: Any
    scale: int

    @staticmethod
    def rounded(space: Space, rows: Any, size: int, remainder: Any, scale: int) -> VectorModel:
        """The model with as many bits in its largest entry as its space has."""
        if 2 * len(rows) >> space.prec:
            raise ValueError(f"{space.prec} bits are too few for so many terms")
        bits = int((abs(rows).sum(axis=0) + remainder).max(initial=0)).bit_length()
        new_scale = max(scale + bits - space.prec, _FINEST_SCALE) if bits else _FINEST_SCALE
        rows, remainder = _rescaled(rows, remainder, scale - new_scale) if bits else (rows, remainder)
        rows, remainder = rows.astype(kind(space.prec), copy=False), remainder.astype(kind(space.prec), copy=False)
        return VectorModel(space, rows, size, remainder, new_scale)

    @staticmethod
    def around(space: Space, centres: Any, errors: Any, scale: int) -> VectorModel:
        """The model of all vectors within errors·2^scale of centres·2^scale. Both hold Python's integers."""
        return VectorModel.rounded(space, centres[None], 1, errors, scale)

    @staticmethod
    def empty(space: Space) -> VectorModel:
        return VectorModel.around(space, np.zeros(0, object), np.zeros(0, object), 0)

    @staticmethod
    def of_scalar(model: TaylorModel) -> VectorModel:
        keys = keys_up_to(model.space.axes, model.space.degree_of(max(model.terms, default=0)))
        rows = np.array([model.terms.get(key, 0) for key in keys], object)[:, None]
        return VectorModel.rounded(model.space, rows, len(keys), np.array([model.remainder], object), model.scale)

    def scalar(self, index: int, split_axis: int | None) -> TaylorModel:
        """One entry, with its symbols in its remainder."""
        keys = keys_up_to(self.space.axes, self.space.degree)
        terms = {key: c for key, c in zip(keys, self.terms[:, index].tolist(), strict=False) if c}
        return TaylorModel(self.space, terms, int(self.doubt[index]), self.scale, split_axis)

    @property
    def terms(self) -> Any:
        return self.rows[: self.size]

    @property
    def symbols(self) -> Any:
        return self.rows[self.size :]

    @functools.cached_property
    def sizes(self) -> Any:
        return abs(self.rows)

    @functools.cached_property
    def doubt(self) -> Any:
        """A bound on each entry's distance from its polynomial."""
        return self.sizes[self.size :].sum(axis=0) + self.remainder

    @functools.cached_property
    def radius(self) -> Any:
        """A bound on each entry's distance from its constant term."""
        return self.sizes[1:].sum(axis=0) + self.remainder

    @functools.cached_property
    def mag(self) -> Any:
        return self.sizes[0] + self.radius

    def widened(self, errors: Any, scale: int) -> VectorModel:
        """The model of all vectors within errors·2^scale of one of this model's."""
        return self + VectorModel.around(self.space, 0 * errors, errors, scale)

    def __neg__(self) -> VectorModel:
        return replace(self, rows=-self.rows)

    def __add__(self, other: VectorModel) -> VectorModel:
        (a, b), (a_remainder, b_remainder), size, scale = _aligned([self, other])
        return VectorModel.rounded(self.space, a + b, size, a_remainder + b_remainder, scale)

    def __sub__(self, other: VectorModel) -> VectorModel:
        return self + -other

    def __mul__(self, other: VectorModel) -> VectorModel:
        """(P + α)(Q + β) = PQ + Q₀α + P₀β + (Q − Q₀ + β)α + (P − P₀)β, where α and β are the doubts."""
        prec, plan = self.space.prec, _product_plan(self.space.axes, self.space.degree, self.size, other.size)
        rows = product(plan.kept, self.terms, other.terms, prec, min(self.size, other.size))
        size = len(rows)
        if count := max(len(self.symbols), len(other.symbols)):
            symbols = np.array([_padded(self.symbols, count), _padded(other.symbols, count)])
            constants = np.array([other.rows[:1], self.rows[:1]])
            rows = np.vstack([rows, product(_paired, symbols, constants, prec, 2)])
        # The remainder is a sum of products too: first the terms of PQ that pass the degree, then those of the doubts.
        by_degree = np.add.reduceat(self.sizes[: self.size], plan.degree_starts)
        tails = np.cumsum(other.sizes[other.size - 1 :: -1], axis=0)[::-1]  # row j sums the sizes from term j on
        left = [self.remainder, self.sizes[0], self.doubt, self.radius - self.doubt]
        right = [other.sizes[0], other.remainder, other.radius, other.doubt]
        factors = np.vstack([by_degree[plan.lossy], left]), np.vstack([tails[plan.beyond], right])
        remainder = product(_paired, *factors, prec, len(factors[0])) + 1 + len(rows)  # a unit for each floor
        return VectorModel.rounded(self.space, rows, size, remainder, self.scale + other.scale + prec)

    def through(self, coefficients: Any, errors: Any, scale: int) -> VectorModel:
        """Any vector within `errors` of Σₖ coefficients[k]·τᵏ, by Horner's rule, where τ is this one.

        Both arrays hold Python's integers, in units of 2^scale, and have a column for each entry.
        """
        series = VectorModel.rounded(self.space, coefficients, len(coefficients), errors, scale)
        nothing = 0 * series.remainder
        total = replace(series, rows=series.rows[-1:], size=1, remainder=nothing)
        for coefficient in series.rows[-2::-1]:
            total = total * self + replace(series, rows=coefficient[None], size=1, remainder=nothing)
        # As |τ| <= 1, the remainder of `series` covers the rounding of its coefficients too.
        return total + replace(series, rows=nothing[None], size=1)

    def mapped(self, layer: Affine, symbols_in_use: int, most_symbols: int) -> VectorModel:
        """The affine image. The larger remainders become further symbols, up to so many in the whole graph."""
        prec, rows, remainder = self.space.prec, self.rows, self.remainder
        if (most := min(_MOST_NEW_SYMBOLS, most_symbols - symbols_in_use)) > 0:
            chosen = np.flatnonzero(remainder > remainder.max(initial=0) >> _NEGLIGIBLE_BITS)[:most]
            new_symbols = np.zeros((len(chosen), len(remainder)), rows.dtype)
            new_symbols[np.arange(len(chosen)), chosen] = remainder[chosen]
            rows = np.vstack([_padded(rows, self.size + symbols_in_use), new_symbols])
            remainder = remainder - new_symbols.sum(axis=0)
        weights, biases = _layer_models(layer, self.space)
        inputs = len(remainder)
        rows = product(np.matmul, rows, weights.rows, prec, inputs)
        spread = product(np.matmul, remainder[None], weights.sizes, prec, inputs)[0]
        # An entry is at most 2^(prec + 1), so each unit by which the weights were rounded costs two here.
        remainder = spread + 1 + len(rows) + 2 * weights.remainder
        return VectorModel.rounded(self.space, rows, self.size, remainder, self.scale + weights.scale + prec) + biases

    def standardised(self, bits: int, finest: int) -> Standardised:
        """For each entry a centre and a radius, of about so many bits, such that it lies in centre ± radius.

        They are in units of 2^−finest, and so round that the same ones recur.
        """
        prec, balls, places, divisors, offsets = self.space.prec, [], [], [], []
        scale = max(self.scale, -finest)
        rows, remainder = _rescaled(self.rows, self.remainder, self.scale - scale)
        for middle, reach in zip(rows[0].tolist(), (abs(rows[1:]).sum(axis=0) + remainder).tolist(), strict=True):
            centre, radius, step = round_ball(middle, reach, bits)
            balls.append((centre << (step + scale + finest), radius << (step + scale + finest)))
            places.append(prec - step)
            divisors.append(radius)
            offsets.append(middle - (centre << step))
        # τ = (entry − centre)/radius. No numerator exceeds divisor·2^prec, so with few bits it fits in int64.
        rows = np.vstack([np.array(offsets, rows.dtype), rows[1:]])
        shift, divisor = np.array([places, divisors], rows.dtype)
        remainder = -((-remainder << shift) // divisor) + len(rows)
        tau = VectorModel.rounded(self.space, (rows << shift) // divisor, self.size, remainder, -prec)
        return Standardised(balls, tau)


class Standardised(NamedTuple):
    """Entry i is centre + radius·τ, with the centre and radius of `balls[i]`, and τ in [−1, 1] and in its model."""

    balls: list[tuple[int, int]]
    tau: VectorModel


def round_ball(middle: int, reach: int, bits: int) -> tuple[int, int, int]:
    """A centre and a radius of about so many bits, and a step: in units of 2^step they hold middle ± reach."""
    step = max(0, reach.bit_length() - bits)
    centre = (2 * middle + (1 << step)) >> (step + 1)
    return centre, max(1, ceil_shift(reach + abs(middle - (centre << step)), -step)), step


def _rescaled(rows: Any, remainder: Any, places: int) -> tuple[Any, Any]:
    """A model's arrays times 2^places. If that rounds, each coefficient moves by less than one."""
    if places == 0:
        return rows, remainder
    return shifted(rows, places), -shifted(-remainder, places) + (len(rows) if places < 0 else 0)


def _paired(a: Any, b: Any) -> Any:
    return (a * b).sum(axis=1)


@functools.lru_cache(maxsize=256)
def layer_integers(layer: Affine) -> tuple[tuple[Any, int], tuple[Any, int]]:
    return as_integers(layer.weights), as_integers(layer.biases)


@functools.lru_cache(maxsize=256)
def _layer_models(layer: Affine, space: Space) -> tuple[VectorModel, VectorModel]:
    """The weights, with a row for each input and a remainder that bounds each column's rounding; and the biases."""
    (weights, weight_scale), (biases, bias_scale) = layer_integers(layer)
    rounded = VectorModel.rounded(space, weights.T, len(weights.T), 0 * biases, weight_scale)
    return rounded, VectorModel.around(space, biases, 0 * biases, bias_scale)


def rounding_errors(node: Formula, mags: Any, scale: int) -> tuple[Any, int]:
    """How far a `computed` node may move each entry, if those of its last argument are at most mags·2^scale in size.

    The result is again integers and a scale. Raise Unbounded if the evaluation may overflow.
    """
    vector, rounding = node.args[0], node.value
    mags = mags.astype(object)
    if mags.max(initial=0).bit_length() + scale > FLOAT_PLACES:
        raise Unbounded
    sizes = ceil_shift(mags, scale + FLOAT_PLACES)
    if vector.op == "affine":
        (weights, weight_scale), (biases, bias_scale) = layer_integers(vector.value)
        sizes = ceil_shift(abs(weights).dot(sizes), weight_scale) + (abs(biases) << (bias_scale + FLOAT_PLACES))
    relative, least_size, absolute, safe = fixed_point(rounding)
    if sizes.max(initial=0) >= safe:
        raise Unbounded
    return ceil_shift(relative * np.maximum(sizes, least_size, dtype=object), -FLOAT_PLACES) + absolute, -FLOAT_PLACES


def stacked(vectors: Sequence[VectorModel]) -> VectorModel:
    rows, remainders, size, scale = _aligned(vectors)
    return VectorModel.rounded(vectors[0].space, np.hstack(rows), size, np.hstack(remainders), scale)


def _aligned(vectors: Sequence[VectorModel]) -> tuple[list[Any], list[Any], int, int]:
    """The rows and remainders of the models, with the same number of terms and of symbols, at the coarsest scale."""
    size, symbols = max(vector.size for vector in vectors), max(len(vector.symbols) for vector in vectors)
    scale = max(vector.scale for vector in vectors)
    all_rows, remainders = [], []
    for vector in vectors:
        rows, remainder = _rescaled(vector.rows, vector.remainder, vector.scale - scale)
        if (vector.size, len(rows)) != (size, size + symbols):
            rows = np.vstack([_padded(rows[: vector.size], size), _padded(rows[vector.size :], symbols)])
        all_rows.append(rows)
        remainders.append(remainder)
    return all_rows, remainders, size, scale


def _padded(rows: Any, count: int) -> Any:
    return rows if len(rows) == count else np.vstack([rows, np.zeros((count - len(rows), rows.shape[1]), rows.dtype)])


class _Product(NamedTuple):
    """How two polynomials multiply, up to a degree.

    The pairs of rows `left` and `right` are kept, in the order of their product's row, whose runs begin at `starts`.
    The first factor's degrees begin at `degree_starts`. Those in `lossy` pass the degree with the rows of the second
    factor from `beyond` on.
    """

    left: Any
    right: Any
    starts: Any
    degree_starts: Any
    lossy: Any
    beyond: Any

    def kept(self, a: Any, b: Any) -> Any:
        return np.add.reduceat(a.take(self.left, axis=1) * b.take(self.right, axis=1), self.starts, axis=1)


@functools.lru_cache(maxsize=256)
def _product_plan(axes: int, degree: int, first: int, second: int) -> _Product:
    """The plan for polynomials with so many terms."""
    keys = keys_up_to(axes, degree)
    row_of = {key: row for row, key in enumerate(keys)}
    counts = [0, *(len(keys_up_to(axes, k)) for k in range(degree + 1))]  # of the terms below each degree
    degrees = [k for k in range(degree + 1) if counts[k] < first]
    pairs = [
        (row_of[keys[i] + keys[j]], i, j)
        for k in degrees
        for i in range(counts[k], counts[k + 1])
        for j in range(min(second, counts[degree - k + 1]))
    ]
    rows, left, right = np.array(sorted(pairs)).T
    lossy = [k for k in degrees if counts[degree - k + 1] < second]
    tables = [counts[k] for k in degrees], lossy, [counts[degree - k + 1] for k in lossy]
    return _Product(left, right, np.searchsorted(rows, range(rows[-1] + 1)), *(np.array(t, int) for t in tables))
