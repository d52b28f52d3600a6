"""Taylor models of vectors: the hidden layers of a deep network (Lemma 9 of proofs/checker.md).

Each layer would multiply a plain remainder by its weights' sizes. So the remainders that enter a layer become
*symbols*, unknowns in [−1, 1] on which all later entries depend linearly, and whose terms can cancel.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from constructive.checker.kernel.intervals import (
    FLOAT_PLACES,
    Unbounded,
    as_integers,
    ceil_shift,
    fixed_point,
    floor_shift,
)
from constructive.checker.kernel.models import Space, TaylorModel, keys_up_to
from constructive.formula import Formula
from constructive.formula.vectors import Affine

# Tuned. These affect speed and sharpness, never the truth of a model.
_MOST_NEW_SYMBOLS, _MOST_SYMBOLS = 48, 192
_NEGLIGIBLE_BITS = 5  # a remainder so far below the largest does not become a symbol


@dataclass(frozen=True)
class VectorModel:
    """Entry i is within remainder[i] of Σⱼ terms[j, i]·monomialⱼ + Σₖ symbols[k, i]·εₖ, in units of 2^scale.

    The arrays hold Python integers, and the monomials are the first of `keys_up_to`. Each εₖ lies in [−1, 1], and at
    one point it is the same for all entries of all vectors.
    """

    space: Space
    terms: Any
    symbols: Any
    remainder: Any
    scale: int

    @staticmethod
    def constant(space: Space, values: Any, scale: int) -> VectorModel:
        return VectorModel(space, values[None], _zeros(0, len(values)), 0 * values, scale)

    @staticmethod
    def empty(space: Space) -> VectorModel:
        return VectorModel.constant(space, np.zeros(0, object), 0)

    @staticmethod
    def of_scalar(model: TaylorModel) -> VectorModel:
        keys = keys_up_to(model.space.axes, model.space.degree_of(max(model.terms, default=0)))
        terms = np.array([[model.terms.get(key, 0)] for key in keys], object)
        return VectorModel(model.space, terms, _zeros(0, 1), np.array([model.remainder], object), model.scale)

    def scalar(self, index: int, split_axis: int | None) -> TaylorModel:
        """One entry, with its symbols in its remainder."""
        keys = keys_up_to(self.space.axes, self.space.degree)
        terms = {key: c for key, c in zip(keys, self.terms[:, index].tolist(), strict=False) if c}
        return TaylorModel(self.space, terms, self.doubt[index], self.scale, split_axis).rounded()

    @functools.cached_property
    def doubt(self) -> Any:
        """A bound on each entry's distance from its polynomial."""
        return abs(self.symbols).sum(axis=0) + self.remainder

    @functools.cached_property
    def radius(self) -> Any:
        """A bound on each entry's distance from its constant term."""
        return abs(self.terms[1:]).sum(axis=0) + self.doubt

    @functools.cached_property
    def mag(self) -> Any:
        return abs(self.terms[0]) + self.radius

    @property
    def log2_mag(self) -> int:
        return self.mag.max(initial=0).bit_length() + self.scale

    def at_scale(self, scale: int) -> VectorModel:
        """The model in units of 2^scale. If they are coarser, each coefficient moves by less than one; 0 stays."""
        shift = self.scale - scale
        if shift == 0:
            return self
        floors = 0 if shift > 0 else (len(self.terms) + len(self.symbols)) * (self.mag != 0).astype(object)
        remainder = ceil_shift(self.remainder, shift) + floors
        return VectorModel(
            self.space, floor_shift(self.terms, shift), floor_shift(self.symbols, shift), remainder, scale
        )

    def rounded(self) -> VectorModel:
        """The model with no more bits in its largest entry than its space has."""
        return self.at_scale(max(self.scale, self.log2_mag - self.space.prec))

    def widened(self, errors: Any, scale: int) -> VectorModel:
        """The model of all vectors within errors·2^scale of one of this model's."""
        return self + VectorModel(self.space, _zeros(1, len(errors)), _zeros(0, len(errors)), errors, scale)

    def __neg__(self) -> VectorModel:
        return replace(self, terms=-self.terms, symbols=-self.symbols)

    def __add__(self, other: VectorModel) -> VectorModel:
        a, b = _aligned([self, other])
        return VectorModel(self.space, a.terms + b.terms, a.symbols + b.symbols, a.remainder + b.remainder, a.scale)

    def __sub__(self, other: VectorModel) -> VectorModel:
        return self + -other

    def __mul__(self, other: VectorModel) -> VectorModel:
        """(P + α)(Q + β) = PQ + Q₀α + P₀β + (Q − Q₀ + β)α + (P − P₀)β, where α and β are the doubts."""
        left, right, starts, beyond = _product_plan(
            self.space.axes, self.space.degree, len(self.terms), len(other.terms)
        )
        terms = np.add.reduceat(self.terms[left] * other.terms[right], starts)
        tails = np.cumsum(abs(other.terms[::-1]), axis=0)[::-1]  # row j sums the sizes of the terms from j on
        lossy = beyond < len(other.terms)
        dropped = (abs(self.terms[lossy]) * tails[beyond[lossy]]).sum(axis=0)
        count = max(len(self.symbols), len(other.symbols))
        symbols = _padded(self.symbols * other.terms[0], count) + _padded(other.symbols * self.terms[0], count)
        linear = self.remainder * abs(other.terms[0]) + other.remainder * abs(self.terms[0])
        higher = other.radius * self.doubt + (self.radius - self.doubt) * other.doubt
        return VectorModel(self.space, terms, symbols, dropped + linear + higher, self.scale + other.scale).rounded()

    def mapped(self, layer: Affine, symbols_in_use: int | None) -> VectorModel:
        """The affine image. Unless that count is None, the larger remainders become further symbols."""
        (weights, weight_scale), (biases, bias_scale) = layer_integers(layer)
        live = np.flatnonzero(self.mag)  # an entry that is exactly 0 adds nothing
        weights, remainder = weights.T[live], self.remainder[live]
        terms, symbols = self.terms[:, live].dot(weights), self.symbols[:, live].dot(weights)
        if symbols_in_use is not None:
            most = max(0, min(_MOST_NEW_SYMBOLS, _MOST_SYMBOLS - symbols_in_use))
            chosen = np.flatnonzero(remainder > remainder.max(initial=0) >> _NEGLIGIBLE_BITS)[:most]
            symbols = np.vstack([_padded(symbols, symbols_in_use), remainder[chosen, None] * weights[chosen]])
            remainder[chosen] = 0
        image = VectorModel(self.space, terms, symbols, remainder.dot(abs(weights)), self.scale + weight_scale)
        return image + VectorModel.constant(self.space, biases, bias_scale)

    def standardised(self) -> VectorModel:
        """The model of τ = (entry − constant term)/radius, which lies in [−1, 1]. Where the radius is 0, τ is 0."""
        prec, divisors = self.space.prec, np.maximum(self.radius, 1)
        terms, symbols = (self.terms << prec) // divisors, (self.symbols << prec) // divisors
        terms[0] = 0
        remainder = -((-self.remainder << prec) // divisors) + len(terms) + len(symbols)
        return VectorModel(self.space, terms, symbols, remainder, -prec)


@functools.lru_cache(maxsize=256)
def layer_integers(layer: Affine) -> tuple[tuple[Any, int], tuple[Any, int]]:
    return as_integers(layer.weights), as_integers(layer.biases)


def rounding_errors(node: Formula, mags: Any, scale: int) -> tuple[Any, int]:
    """How far a `computed` node may move each entry, if those of its last argument are at most mags·2^scale in size.

    The result is again integers and a scale. Raise Unbounded if the evaluation may overflow.
    """
    vector, rounding = node.args[0], node.value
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
    parts = _aligned(vectors)
    terms, symbols = np.hstack([part.terms for part in parts]), np.hstack([part.symbols for part in parts])
    return VectorModel(parts[0].space, terms, symbols, np.hstack([part.remainder for part in parts]), parts[0].scale)


def _aligned(vectors: Sequence[VectorModel]) -> list[VectorModel]:
    """The same models, at one scale and with the same rows."""
    nonzero = [vector for vector in vectors if vector.mag.any()] or vectors
    finest_useful = max(vector.log2_mag for vector in nonzero) - vectors[0].space.prec
    scale = max(min(vector.scale for vector in nonzero), finest_useful)
    terms, symbols = max(len(vector.terms) for vector in vectors), max(len(vector.symbols) for vector in vectors)
    scaled = [vector.at_scale(scale) for vector in vectors]
    return [replace(v, terms=_padded(v.terms, terms), symbols=_padded(v.symbols, symbols)) for v in scaled]


def _zeros(rows: int, entries: int) -> Any:
    return np.zeros((rows, entries), object)


def _padded(rows: Any, count: int) -> Any:
    return rows if len(rows) == count else np.vstack([rows, _zeros(count - len(rows), rows.shape[1])])


@functools.lru_cache(maxsize=256)
def _product_plan(axes: int, degree: int, first: int, second: int) -> tuple[Any, Any, Any, Any]:
    """How polynomials with so many terms multiply, up to a degree.

    The pairs of rows that are kept, in the order of their product's row; where each product's run of pairs starts;
    and for each row of the first factor, the row of the second from which on the product passes the degree.
    """
    keys = keys_up_to(axes, degree)
    row_of = {key: row for row, key in enumerate(keys)}
    pairs = [
        (row_of[a + b], i, j)
        for i, a in enumerate(keys[:first])
        for j, b in enumerate(keys[:second])
        if a + b in row_of
    ]
    rows, left, right = np.array(sorted(pairs)).T
    return left, right, np.searchsorted(rows, range(rows[-1] + 1)), np.bincount(left, minlength=first)
