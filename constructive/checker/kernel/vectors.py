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

from constructive.checker.kernel.arrays import dtype_for, product, shifted
from constructive.checker.kernel.chebyshev import from_powers, product_keys, to_powers
from constructive.checker.kernel.intervals import FLOAT_PLACES, Unbounded, as_integers, ceil_shift, fixed_point
from constructive.checker.kernel.models import Space, TaylorModel, keys_up_to
from constructive.formula import Formula
from constructive.formula.vectors import Affine

# Tuned. These affect speed and sharpness, never the truth of a model.
_MOST_NEW_SYMBOLS = 48
_NEGLIGIBLE_BITS = 5  # a remainder so far below the largest does not become a symbol
_SPARE_DEGREES = 2  # with these in the steps of Horner's rule, terms cancel before they are dropped
_FINEST_SCALE = -(1 << 16)  # also that of a vector of zeros, so that it does not set the scale of a sum


@dataclass(frozen=True)
class VectorModel:
    """Entry i is within remainder[i] of Σⱼ terms[j, i]·Tⱼ + Σₖ symbols[k, i]·εₖ, in units of 2^scale.

    `rows` has the terms and then the symbols. The Tⱼ are the Chebyshev terms with the first `term_count` of
    `keys_up_to`. Each εₖ lies in [−1, 1], and at one point it is the same for all entries of all vectors. Each result
    is `rounded`, so no `mag` exceeds 2^(prec + 1).
    """

    space: Space
    rows: Any
    term_count: int
    remainder: Any
    scale: int

    @staticmethod
    def rounded(space: Space, rows: Any, term_count: int, remainder: Any, scale: int) -> VectorModel:
        """The model with as many bits in its largest entry as its space has."""
        if 2 * len(rows) >> space.prec:
            raise ValueError(f"{space.prec} bits are too few for so many terms")
        mags = abs(rows).sum(axis=0) + remainder
        bits = int(mags.max(initial=0)).bit_length()
        new_scale = _FINEST_SCALE
        if bits:
            new_scale = max(scale + bits - space.prec, _FINEST_SCALE)
            rows, remainder = _rescaled(rows, remainder, scale - new_scale)
        dtype = dtype_for(space.prec)
        rows, remainder = rows.astype(dtype, copy=False), remainder.astype(dtype, copy=False)
        return VectorModel(space, rows, term_count, remainder, new_scale)

    @staticmethod
    def around(space: Space, centres: Any, errors: Any, scale: int) -> VectorModel:
        """The model of all vectors within errors·2^scale of centres·2^scale. Both hold Python's integers."""
        return VectorModel.rounded(space, centres[None], 1, errors, scale)

    @staticmethod
    def empty(space: Space) -> VectorModel:
        return VectorModel.around(space, np.zeros(0, object), np.zeros(0, object), 0)

    @staticmethod
    def of_scalar(model: TaylorModel) -> VectorModel:
        space = model.space
        keys = keys_up_to(space.axes, model.degree)
        powers = np.array([model.terms.get(key, 0) for key in keys], object)
        rows = from_powers(space, powers)[:, None]
        remainder = np.array([model.remainder << space.degree], object)
        return VectorModel.rounded(space, rows, len(keys), remainder, model.scale - space.degree)

    def in_space(self, space: Space) -> VectorModel:
        """The model in a space that differs from its own in precision alone."""
        if space == self.space:
            return self
        return VectorModel.rounded(space, self.rows, self.term_count, self.remainder, self.scale)

    def scalar(self, index: int, split_axis: int | None) -> TaylorModel:
        """One entry, with its symbols in its remainder."""
        keys = keys_up_to(self.space.axes, self.space.degree)
        powers = to_powers(self.space, self.terms[:, index].astype(object))
        terms = {key: c for key, c in zip(keys, powers.tolist(), strict=False) if c}
        remainder = int(self.total_remainder[index])
        return TaylorModel(self.space, terms, remainder, self.scale, split_axis)

    @property
    def terms(self) -> Any:
        return self.rows[: self.term_count]

    @property
    def symbols(self) -> Any:
        return self.rows[self.term_count :]

    @functools.cached_property
    def abs_rows(self) -> Any:
        return abs(self.rows)

    @functools.cached_property
    def total_remainder(self) -> Any:
        """A bound on each entry's distance from its polynomial."""
        return self.abs_rows[self.term_count :].sum(axis=0) + self.remainder

    @functools.cached_property
    def radius(self) -> Any:
        """A bound on each entry's distance from its constant term."""
        return self.abs_rows[1:].sum(axis=0) + self.remainder

    @functools.cached_property
    def mag(self) -> Any:
        return self.abs_rows[0] + self.radius

    def widened(self, errors: Any, scale: int) -> VectorModel:
        """The model of all vectors within errors·2^scale of one of this model's."""
        return self + VectorModel.around(self.space, 0 * errors, errors, scale)

    def __neg__(self) -> VectorModel:
        return replace(self, rows=-self.rows)

    def __add__(self, other: VectorModel) -> VectorModel:
        (a, b), (a_remainder, b_remainder), term_count, scale = _aligned([self, other])
        return VectorModel.rounded(self.space, a + b, term_count, a_remainder + b_remainder, scale)

    def __sub__(self, other: VectorModel) -> VectorModel:
        return self + -other

    def __mul__(self, other: VectorModel) -> VectorModel:
        return self.times(other, self.space.degree)

    def times(self, other: VectorModel, degree: int) -> VectorModel:
        """The product, cut at a degree that is from this factor's to the space's.

        (P + α)(Q + β) = PQ + Q₀α + P₀β + (Q − Q₀ + β)α + (P − P₀)β. α and β are the symbols and remainders.
        """
        axes, _, prec = self.space
        plan = _product_plan(axes, degree, self.term_count, other.term_count)
        weighted = product(plan.kept, self.terms, other.terms, prec, plan.summands)
        rows = weighted // plan.denominator  # The two floors together are one floor of the whole.
        term_count = len(rows)
        if symbol_count := max(len(self.symbols), len(other.symbols)):  # the symbols of Q₀α + P₀β
            symbols = np.array([_padded(self.symbols, symbol_count), _padded(other.symbols, symbol_count)])
            constants = np.array([other.rows[:1], self.rows[:1]])
            rows = np.vstack([rows, product(_sum_of_products, symbols, constants, prec, 2)])
        # The remainder is a sum of products too. First come the terms of PQ that pass the degree.
        by_degree = np.add.reduceat(self.abs_rows[: self.term_count], plan.degree_starts)
        last_term_first = other.abs_rows[: other.term_count][::-1]
        tails = np.cumsum(last_term_first, axis=0)[::-1]  # row j sums the sizes from term j on
        # Then come the remainders of Q₀α and P₀β, and the last two products in whole.
        left = [self.remainder, self.abs_rows[0], self.total_remainder, self.radius - self.total_remainder]
        right = [other.abs_rows[0], other.remainder, other.radius, other.total_remainder]
        all_left, all_right = np.vstack([by_degree[plan.lossy], left]), np.vstack([tails[plan.beyond], right])
        floors = 1 + len(rows)
        remainder = product(_sum_of_products, all_left, all_right, prec, len(all_left)) + floors
        return VectorModel.rounded(self.space, rows, term_count, remainder, self.scale + other.scale + prec)

    def put_into_series(self, coefficients: Any, errors: Any, scale: int) -> VectorModel:
        """Any vector within `errors` of Σₖ coefficients[k]·τᵏ, by Horner's rule, where τ is this one.

        Both arrays hold Python's integers, in units of 2^scale, and have a column for each entry.
        """
        series = VectorModel.rounded(self.space, coefficients, len(coefficients), errors, scale)
        zeros = np.zeros_like(series.remainder)
        constants = [VectorModel(self.space, row[None], 1, zeros, series.scale) for row in series.rows]
        total = constants.pop()
        for to_go in reversed(range(len(constants))):
            # Each product to go raises most of a term by a degree, so the early steps need few terms.
            degree = max(0, self.space.degree - max(0, to_go - _SPARE_DEGREES))
            total = total.times(self, degree) + constants[to_go]
        # As |τ| <= 1, the remainder of `series` covers the rounding of its coefficients too.
        return total + VectorModel(self.space, zeros[None], 1, series.remainder, series.scale)

    def affine_image(self, layer: Affine, symbols_in_use: int, most_symbols: int) -> VectorModel:
        """The affine image. The larger remainders become further symbols, up to so many in the whole graph."""
        prec, rows, remainder = self.space.prec, self.rows, self.remainder
        most_new = min(_MOST_NEW_SYMBOLS, most_symbols - symbols_in_use)
        if most_new > 0:
            negligible = remainder.max(initial=0) >> _NEGLIGIBLE_BITS
            chosen = np.flatnonzero(remainder > negligible)[:most_new]
            new_symbols = np.zeros((len(chosen), len(remainder)), rows.dtype)
            new_symbols[np.arange(len(chosen)), chosen] = remainder[chosen]
            rows = np.vstack([_padded(rows, self.term_count + symbols_in_use), new_symbols])
            remainder = remainder - new_symbols.sum(axis=0)
        weights, biases = _layer_models(layer, self.space)
        inputs = len(remainder)
        rows = product(np.matmul, rows, weights.rows, prec, inputs)
        (from_remainder,) = product(np.matmul, remainder[None], weights.abs_rows, prec, inputs)
        # An entry is at most 2^(prec + 1), so each unit by which the weights were rounded costs two here.
        from_weights = 2 * weights.remainder
        floors = 1 + len(rows)
        remainder = from_remainder + from_weights + floors
        scale = self.scale + weights.scale + prec
        return VectorModel.rounded(self.space, rows, self.term_count, remainder, scale) + biases

    def standardised(self, bits: int, finest: int) -> Standardised:
        """For each entry a centre and a radius, of about so many bits, such that it lies in centre ± radius.

        They are in units of 2^−finest, and so round that the same ones recur.
        """
        prec, balls, places, divisors, offsets = self.space.prec, [], [], [], []
        scale = max(self.scale, -finest)
        rows, remainder = _rescaled(self.rows, self.remainder, self.scale - scale)
        reaches = abs(rows[1:]).sum(axis=0) + remainder
        for middle, reach in zip(rows[0].tolist(), reaches.tolist(), strict=True):
            centre, radius, step = round_ball(middle, reach, bits)
            to_finest = step + scale + finest
            balls.append((centre << to_finest, radius << to_finest))
            places.append(prec - step)
            divisors.append(radius)
            offsets.append(middle - (centre << step))
        # τ = (entry − centre)/radius. No numerator exceeds divisor·2^prec, so with few bits it fits in int64.
        rows = np.vstack([np.array(offsets, rows.dtype), rows[1:]])
        shift, divisor = np.array([places, divisors], rows.dtype)
        rows = (rows << shift) // divisor
        remainder = -((-remainder << shift) // divisor) + len(rows)  # rounded up, and a unit for each floor
        return Standardised(balls, VectorModel.rounded(self.space, rows, self.term_count, remainder, -prec))


class Standardised(NamedTuple):
    """Entry i is centre + radius·τ, with the centre and radius of `balls[i]`, and τ in [−1, 1] and in its model."""

    balls: list[tuple[int, int]]
    tau: VectorModel


def round_ball(middle: int, reach: int, bits: int) -> tuple[int, int, int]:
    """A centre and a radius of about so many bits, and a step: in units of 2^step they hold middle ± reach."""
    step = max(0, reach.bit_length() - bits)
    centre = (2 * middle + (1 << step)) >> (step + 1)  # the nearest
    offset = abs(middle - (centre << step))
    radius = ceil_shift(reach + offset, -step)
    return centre, max(1, radius), step


def _rescaled(rows: Any, remainder: Any, places: int) -> tuple[Any, Any]:
    """A model's arrays times 2^places. If that rounds, each coefficient moves by less than one."""
    if places == 0:
        return rows, remainder
    floors = len(rows) if places < 0 else 0
    return shifted(rows, places), -shifted(-remainder, places) + floors


def _sum_of_products(a: Any, b: Any) -> Any:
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
    sizes = np.maximum(sizes, least_size, dtype=object)
    return ceil_shift(relative * sizes, -FLOAT_PLACES) + absolute, -FLOAT_PLACES


def stacked(vectors: Sequence[VectorModel]) -> VectorModel:
    rows, remainders, term_count, scale = _aligned(vectors)
    return VectorModel.rounded(vectors[0].space, np.hstack(rows), term_count, np.hstack(remainders), scale)


def _aligned(vectors: Sequence[VectorModel]) -> tuple[list[Any], list[Any], int, int]:
    """The rows and remainders of the models, with the same number of terms and of symbols, at the coarsest scale."""
    term_count = max(vector.term_count for vector in vectors)
    symbol_count = max(len(vector.symbols) for vector in vectors)
    scale = max(vector.scale for vector in vectors)
    all_rows, remainders = [], []
    for vector in vectors:
        rows, remainder = _rescaled(vector.rows, vector.remainder, vector.scale - scale)
        if (vector.term_count, len(vector.symbols)) != (term_count, symbol_count):
            terms, symbols = rows[: vector.term_count], rows[vector.term_count :]
            rows = np.vstack([_padded(terms, term_count), _padded(symbols, symbol_count)])
        all_rows.append(rows)
        remainders.append(remainder)
    return all_rows, remainders, term_count, scale


def _padded(rows: Any, count: int) -> Any:
    return rows if len(rows) == count else np.vstack([rows, np.zeros((count - len(rows), rows.shape[1]), rows.dtype)])


class _ProductPlan(NamedTuple):
    """How two polynomials multiply, up to a degree.

    The rows `left` and `right` are multiplied in pairs. The sparse matrix `weights`, over the denominator, takes those
    products to the kept rows. The weights in one of its rows add up to at most `summands`.
    The first factor's degrees begin at `degree_starts`. Those in `lossy` pass the degree with the rows of the second
    factor from `beyond` on.
    """

    left: Any
    right: Any
    weights: Any
    denominator: int
    summands: int
    degree_starts: Any
    lossy: Any
    beyond: Any

    def kept(self, batch_a: Any, batch_b: Any) -> Any:
        pairs = zip(batch_a, batch_b, strict=True)
        return np.array([self._weighted(a.take(self.left, axis=0) * b.take(self.right, axis=0)) for a, b in pairs])

    def _weighted(self, products: Any) -> Any:
        weights = self.weights
        if products.dtype != object:
            return weights @ products
        # SciPy takes only machine integers. No row of the matrix is empty, which `reduceat` would get wrong.
        return np.add.reduceat(weights.data[:, None] * products[weights.indices], weights.indptr[:-1])


@functools.lru_cache(maxsize=256)
def _product_plan(axes: int, degree: int, first: int, second: int) -> _ProductPlan:
    """The plan for polynomials with so many terms."""
    from scipy.sparse import csr_array  # It is slow to load, and most checks multiply no vectors.

    keys = keys_up_to(axes, degree)
    if first > len(keys):
        raise ValueError(f"the first factor has terms above degree {degree}")
    row_of = {key: row for row, key in enumerate(keys)}
    counts = [0, *(len(keys_up_to(axes, k)) for k in range(degree + 1))]  # of the terms below each degree
    degrees = [k for k in range(degree + 1) if counts[k] < first]
    pairs = [
        (i, j)
        for k in degrees
        for i in range(counts[k], counts[k + 1])
        for j in range(min(second, counts[degree - k + 1]))
    ]
    means = [product_keys(Space(axes, degree, 0), keys[i], keys[j]) for i, j in pairs]
    shares = [(row_of[key], column, len(mean)) for column, mean in enumerate(means) for key in mean]
    rows, columns, divisors = np.array(shares).T
    denominator = int(divisors.max())  # They are all powers of two.
    weights = csr_array((denominator // divisors, (rows, columns)))
    left, right = np.array(pairs).T.copy()
    lossy = [k for k in degrees if counts[degree - k + 1] < second]
    return _ProductPlan(
        left,
        right,
        weights,
        denominator,
        summands=int(weights.sum(axis=1).max()),
        degree_starts=np.array([counts[k] for k in degrees], int),
        lossy=np.array(lossy, int),
        beyond=np.array([counts[degree - k + 1] for k in lossy], int),
    )
