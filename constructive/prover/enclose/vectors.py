"""Taylor models of vectors: the hidden layers of a deep network (proofs/models.md).

Each layer would multiply a plain remainder by its weights' sizes. So the remainders that enter a layer become
*symbols*, unknowns in [−1, 1] on which all later entries depend linearly, and whose terms can cancel.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from constructive.formula.vectors import Affine
from constructive.prover.enclose.basis import Support, product, union
from constructive.prover.enclose.interpolant import Interpolant
from constructive.prover.enclose.model import AXES, ROUNDING, TaylorModel, horner, multiply, shares, slope
from constructive.prover.enclose.rounding import PAD, Array, U, gamma

# This covers every underflow. Unlike FLOOR, its products with weights are not subnormal, which would be slow.
_TINY = 2.0**-600
# Tuned. These affect speed and sharpness, never the truth of a model.
_MOST_NEW_SYMBOLS = 48  # in one layer
_MOST_SYMBOLS = 192
_NEGLIGIBLE = 2.0**-10  # of the largest remainder on a cell


@dataclass(frozen=True)
class VectorModel:
    """On each cell, each entry is within `truncation + rounding` of a polynomial plus Σₖ symbolsₖ·εₖ.

    `rows` has shape (rows, cells, entries): first the polynomial's coefficients on `support`, then the symbols'.
    Each εₖ lies in [−1, 1], and at one point it is the same for all entries of all vectors. Halving a cell shrinks
    `truncation`, and not `rounding`. A model with NaN or ∞ in it says nothing.
    """

    support: Support
    rows: Array
    truncation: Array
    rounding: Array

    @classmethod
    def padded(cls, support: Support, rows: Array, truncation: Array, rounding: Array) -> VectorModel:
        """A model from freshly computed remainders, which are padded for their own rounding."""
        return cls(support, rows, truncation * PAD, rounding * PAD + _TINY)

    @classmethod
    def of_scalar(cls, model: TaylorModel, cells: int) -> VectorModel:
        """The vector with this one entry."""
        rows = np.broadcast_to(model.coefficients, (model.support.size, cells))[:, :, None]
        remainders = np.broadcast_to(model.remainder_by_axis, (len(model.remainder_by_axis), cells))[:, :, None]
        return cls.padded(model.support, rows, remainders[AXES].sum(axis=0), remainders[ROUNDING])

    @property
    def polynomial(self) -> Array:
        return self.rows[: self.support.size]

    @property
    def symbols(self) -> Array:
        return self.rows[self.support.size :]

    @functools.cached_property
    def variation(self) -> Array:
        """The sum of the sizes of all rows but the constant, as computed."""
        return np.abs(self.rows[1:]).sum(axis=0)

    @property
    def norm(self) -> Array:
        """The sum of the sizes of all rows, as computed."""
        return np.abs(self.rows[0]) + self.variation

    @property
    def radius(self) -> Array:
        """A bound on each entry's distance from its constant term. It is positive."""
        return (self.variation + self.truncation + self.rounding) * PAD + _TINY

    @property
    def mag(self) -> Array:
        """A bound on each entry's size."""
        return (np.abs(self.rows[0]) + self.radius) * PAD

    def scalar(self, index: int, axis_weights: Array) -> TaylorModel:
        """One entry, with its symbols in its remainder. `axis_weights` say which axes would shrink that."""
        truncation = self.truncation[:, index] + np.abs(self.symbols[:, :, index]).sum(axis=0)
        by_axis = truncation * shares(axis_weights)
        return TaylorModel.padded(self.support, self.polynomial[:, :, index].copy(), by_axis, self.rounding[:, index])

    def on(self, support: Support, symbols: int) -> Array:
        """The rows on a support that includes this one, with so many symbols."""
        if support is self.support and symbols == len(self.symbols):
            return self.rows
        rows = np.zeros((support.size + symbols, *self.rows.shape[1:]))
        rows[union(self.support, support).left] = self.polynomial
        rows[support.size : support.size + len(self.symbols)] = self.symbols
        return rows

    def widened(self, error: Array) -> VectorModel:
        """The model of any vector whose entries are within `error` of these."""
        return VectorModel(self.support, self.rows, self.truncation, (self.rounding + error) * PAD)

    def __neg__(self) -> VectorModel:
        return VectorModel(self.support, -self.rows, self.truncation, self.rounding)

    def __add__(self, other: VectorModel) -> VectorModel:
        support, (a, b) = _aligned([self, other])
        rounding = self.rounding + other.rounding + U * (self.norm + other.norm)
        return VectorModel.padded(support, a + b, self.truncation + other.truncation, rounding)

    def __sub__(self, other: VectorModel) -> VectorModel:
        return self + -other

    def __mul__(self, other: VectorModel) -> VectorModel:
        """With S and T the symbols' terms, (P + S)(Q + T) = PQ + Q₀S + P₀T + (Q − Q₀ + T)S + (P − P₀)T."""
        plan = product(self.support, other.support)
        count = max(len(self.symbols), len(other.symbols))
        shape = self.truncation.shape
        kept, dropped = multiply(plan, _columns(self.polynomial), _columns(other.polynomial))
        rows = np.zeros((plan.support.size + count, *shape))
        rows[: plan.support.size] = kept.reshape(plan.support.size, *shape)
        truncation = (dropped + np.zeros(kept.shape[1])).reshape(shape)
        for a, b in ((self, other), (other, self)):
            rows[plan.support.size : plan.support.size + len(a.symbols)] += a.symbols * b.rows[0]
            truncation += np.abs(a.symbols).sum(axis=0) * b.variation + a.truncation * b.mag
        inherited = self.rounding * other.mag + other.rounding * self.mag
        own = gamma(min(self.support.size, other.support.size) + 2) * self.norm * other.norm
        return VectorModel.padded(plan.support, rows, truncation, inherited + own)

    def mapped(self, layer: Affine, symbols_in_use: int | None) -> VectorModel:
        """The affine image. Unless `symbols_in_use` is None, the larger truncations become further symbols."""
        weights = layer.weights.T
        sizes = np.abs(weights)
        count, cells, length = self.rows.shape
        rows = (self.rows.reshape(count * cells, length) @ weights).reshape(count, cells, len(layer.biases))
        rows[0] += layer.biases
        truncation = self.truncation
        if symbols_in_use is not None and symbols_in_use < _MOST_SYMBOLS:
            # An entry's error is its truncation times a new symbol, which the map spreads over the outputs.
            chosen = _worth_a_symbol(truncation, min(_MOST_NEW_SYMBOLS, _MOST_SYMBOLS - symbols_in_use))
            cell, entry = np.nonzero(chosen)
            first_new_row = self.support.size + symbols_in_use
            new_rows = first_new_row + chosen.cumsum(axis=1)[chosen] - 1
            extended = np.zeros((new_rows.max(initial=first_new_row - 1) + 1, *rows.shape[1:]))
            extended[:count] = rows
            extended[new_rows, cell] = truncation[chosen][:, None] * weights[entry]
            rows = extended
            truncation = np.where(chosen, 0.0, truncation)
        # Each coefficient is a sum of `length` products and a bias, and that of a new symbol is one product.
        per_weight = self.rounding + gamma(length + 1) * self.norm + U * self.truncation
        rounding = per_weight @ sizes + gamma(length + 1) * np.abs(layer.biases)
        return VectorModel.padded(self.support, rows, truncation @ sizes, rounding)

    def rectified(self) -> Activated:
        """max(z, 0). For any λ in [0, 1] and z in [lo, hi], it exceeds λz by 0 to max((1 − λ)·hi, −λ·lo, 0)."""
        centre, radius = self.rows[0], self.radius
        # Only products of these two ends are used, so PAD below covers their rounding.
        lo, hi = centre - radius, centre + radius
        slopes = np.clip(hi / (hi - lo + _TINY), 0.0, 1.0)
        half_excess = np.maximum(np.maximum((1 - slopes) * hi, -slopes * lo), 0.0) * (PAD / 2)
        rows = self.rows * slopes
        rows[0] += half_excess
        truncation = slopes * self.truncation + half_excess
        rounding = slopes * (self.rounding + 2 * U * self.norm) + U * half_excess
        return Activated(VectorModel.padded(self.support, rows, truncation, rounding), half_excess)

    def through(self, fit: Interpolant) -> Activated:
        """A function of each entry, from its polynomial p in t = (z − constant term)/radius.

        The linear term of p acts on every row. The others, q, act on the polynomial T of t, and since both t and T
        lie in [−1, 1], q(t) is within |t − T| times the slope of q of q(T).
        """
        radius, shape = self.radius, self.truncation.shape
        degree = np.flatnonzero(fit.coefficients.any(axis=1)).max(initial=1)
        p = fit.coefficients[: degree + 1]
        t = self.rows / radius
        t[0] = 0.0
        polynomial, symbols = t[: self.support.size], t[self.support.size :]
        support, composed, dropped = horner(p, self.support, _columns(polynomial), 1.0)
        rows = np.concatenate([composed.reshape(support.size, *shape), symbols * p[1].reshape(shape)])

        p_slope = slope(p).reshape(shape)
        q_slope = (np.arange(2.0, len(p)) @ np.abs(p[2:])).reshape(shape)
        own_truncation = (dropped + fit.truncation).reshape(shape)
        truncation = own_truncation + q_slope * np.abs(symbols).sum(axis=0) + p_slope * (self.truncation / radius)
        own_rounding = gamma(self.support.size + 4) * p_slope + (fit.rounding + U * np.abs(p[0])).reshape(shape)
        rounding = own_rounding + p_slope * (self.rounding / radius)
        return Activated(VectorModel.padded(support, rows, truncation, rounding), own_truncation)

    def axis_weights(self, errors: Array) -> Array:
        """A hint: how much of these errors of the entries each axis would shrink, on each cell."""
        along_axes = self.support.powers @ _columns(np.abs(self.polynomial) * (errors / self.radius))
        return along_axes.reshape(len(along_axes), *errors.shape).sum(axis=2)


class Activated(NamedTuple):
    """The model of an activation's values, and as a hint the part of its truncation that this step added."""

    model: VectorModel
    own_truncation: Array


def _worth_a_symbol(truncation: Array, most: int) -> NDArray[np.bool_]:
    """On each cell, up to so many entries whose truncation is not negligible. Any choice would be sound."""
    chosen = truncation > _NEGLIGIBLE * truncation.max(axis=1, keepdims=True, initial=0)
    return chosen & (chosen.cumsum(axis=1) <= most)


def _columns(rows: Array) -> Array:
    """A column for each entry on each cell."""
    return rows.reshape(len(rows), rows.shape[1] * rows.shape[2])


def _aligned(vectors: Sequence[VectorModel]) -> tuple[Support, list[Array]]:
    """A support that includes those of all the vectors, and their rows on it, each with the same symbols."""
    support = functools.reduce(lambda a, b: union(a, b).support, (vector.support for vector in vectors))
    symbols = max(len(vector.symbols) for vector in vectors)
    return support, [vector.on(support, symbols) for vector in vectors]


def stacked(vectors: Sequence[VectorModel]) -> VectorModel:
    """The vector that has all their entries."""
    support, rows = _aligned(vectors)
    truncation = np.concatenate([vector.truncation for vector in vectors], axis=1)
    rounding = np.concatenate([vector.rounding for vector in vectors], axis=1)
    return VectorModel(support, np.concatenate(rows, axis=2), truncation, rounding)
