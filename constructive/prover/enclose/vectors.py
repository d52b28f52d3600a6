"""Polynomial models of vectors: the hidden layers of a deep network (proofs/models.md).

Each layer would multiply a plain remainder by its weights' sizes. So the remainders that enter a layer become
*symbols*, unknowns in [−1, 1] on which all later entries depend linearly, and whose terms can cancel.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from constructive.formula.vectors import Affine
from constructive.prover.enclose.basis import Support, product, union
from constructive.prover.enclose.interpolant import Interpolant
from constructive.prover.enclose.model import Model, multiply, shares, slope
from constructive.prover.enclose.rounding import PAD, Array, U, gamma

_TINY = 2.0**-600  # covers every underflow, and its products with weights are not subnormal, which would be slow
# Tuned. These affect speed and sharpness, never the truth of a model.
_MOST_NEW_SYMBOLS, _MOST_SYMBOLS = 48, 192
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
    def of_scalar(cls, model: Model, cells: int) -> VectorModel:
        rows = np.broadcast_to(model.coefficients, (model.support.size, cells))[:, :, None]
        remainders = np.broadcast_to(model.blame, (len(model.blame), cells))[:, :, None]
        return cls.padded(model.support, rows, remainders[:-1].sum(axis=0), remainders[-1])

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
        return np.abs(self.rows[0]) + self.variation

    @property
    def radius(self) -> Array:
        """A bound on each entry's distance from its constant term. It is positive."""
        return (self.variation + self.truncation + self.rounding) * PAD + _TINY

    @property
    def mag(self) -> Array:
        return (np.abs(self.rows[0]) + self.radius) * PAD

    def scalar(self, index: int, axis_weights: Array) -> Model:
        """One entry, with its symbols in its remainder. `axis_weights` say which axes would shrink that."""
        truncation = self.truncation[:, index] + np.abs(self.symbols[:, :, index]).sum(axis=0)
        by_axis = truncation * shares(axis_weights)
        return Model.settled(self.support, self.polynomial[:, :, index].copy(), by_axis, self.rounding[:, index])

    def on(self, support: Support, symbols: int) -> Array:
        """The rows on a support that includes this one, with so many symbols."""
        if support is self.support and symbols == len(self.symbols):
            return self.rows
        rows = np.zeros((support.size + symbols, *self.rows.shape[1:]))
        rows[union(self.support, support)[1]] = self.polynomial
        rows[support.size : support.size + len(self.symbols)] = self.symbols
        return rows

    def widened(self, error: Array) -> VectorModel:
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
        plan, count = product(self.support, other.support), max(len(self.symbols), len(other.symbols))
        shape = self.truncation.shape
        kept, dropped = multiply(plan, _columns(self.polynomial), _columns(other.polynomial))
        rows = np.zeros((plan.support.size + count, *shape))
        rows[: plan.support.size] = kept.reshape(-1, *shape)
        truncation = (dropped + np.zeros(kept.shape[1])).reshape(shape)
        for a, b in ((self, other), (other, self)):
            rows[plan.support.size : plan.support.size + len(a.symbols)] += a.symbols * b.rows[0]
            truncation += np.abs(a.symbols).sum(axis=0) * b.variation + a.truncation * b.mag
        inherited = self.rounding * other.mag + other.rounding * self.mag
        own = gamma(min(self.support.size, other.support.size) + 2) * self.norm * other.norm
        return VectorModel.padded(plan.support, rows, truncation, inherited + own)

    def mapped(self, layer: Affine, symbols_in_use: int | None) -> VectorModel:
        """The affine image. Unless that count is None, the larger truncations become further symbols."""
        weights, sizes = layer.weights.T, np.abs(layer.weights.T)
        count, cells, length = self.rows.shape
        rows = (self.rows.reshape(count * cells, length) @ weights).reshape(count, cells, len(layer.biases))
        rows[0] += layer.biases
        rounding = self.rounding + gamma(length + 1) * self.norm + U * self.truncation
        truncation = self.truncation
        if symbols_in_use is not None and (most := min(_MOST_NEW_SYMBOLS, _MOST_SYMBOLS - symbols_in_use)) > 0:
            chosen = truncation > _NEGLIGIBLE * truncation.max(axis=1, keepdims=True, initial=0)
            slots = chosen.cumsum(axis=1) - 1
            chosen &= slots < most
            cell, entry = np.nonzero(chosen)
            first = self.support.size + symbols_in_use
            extended = np.zeros((first + slots[chosen].max(initial=-1) + 1, *rows.shape[1:]))
            extended[:count] = rows
            extended[first + slots[chosen], cell] = truncation[chosen][:, None] * weights[entry]
            rows, truncation = extended, np.where(chosen, 0.0, truncation)
        rounding = rounding @ sizes + gamma(length + 1) * np.abs(layer.biases)
        return VectorModel.padded(self.support, rows, truncation @ sizes, rounding)

    def rectified(self) -> tuple[VectorModel, Array]:
        """max(z, 0), and its fresh error. For any λ in [0, 1], it exceeds λz by 0 to max((1 − λ)·hi, −λ·lo, 0)."""
        centre, radius = self.rows[0], self.radius
        lo, hi = centre - radius, centre + radius
        slopes = np.clip(hi / (hi - lo + _TINY), 0.0, 1.0)
        half_gap = np.maximum(np.maximum((1 - slopes) * hi, -slopes * lo), 0.0) * (PAD / 2)
        rows = self.rows * slopes
        rows[0] += half_gap
        rounding = slopes * (self.rounding + 2 * U * self.norm) + U * half_gap
        return VectorModel.padded(self.support, rows, slopes * self.truncation + half_gap, rounding), half_gap

    def through(self, fit: Interpolant) -> tuple[VectorModel, Array]:
        """A function of each entry, and its fresh error, from its polynomial p in t = (z − constant term)/radius.

        The linear term of p acts on every row. The others, q, act on the polynomial T of t, and since both t and T
        lie in [−1, 1], q(t) is within |t − T| times the slope of q of q(T).
        """
        radius, shape = self.radius, self.truncation.shape
        p = fit.coefficients[: 1 + np.flatnonzero(fit.coefficients.any(axis=1)).max(initial=1)]
        t = self.rows / radius
        t[0] = 0.0
        polynomial = _columns(t[: self.support.size])
        total, support, dropped = p[-1:], self.support.basis.constant, np.zeros(p.shape[1])
        for coefficient in p[-2::-1]:  # Horner's rule; what is dropped is later multiplied by T, which is at most 1
            plan = product(support, self.support)
            support, (total, lost) = plan.support, multiply(plan, total, polynomial)
            total[0] += coefficient
            dropped += lost
        linear, whole_slope = p[1].reshape(shape), slope(p).reshape(shape)
        higher_slope = (np.arange(2.0, len(p)) @ np.abs(p[2:])).reshape(shape)
        symbols = t[self.support.size :]
        fresh = (dropped + fit.shape).reshape(shape)
        truncation = fresh + higher_slope * np.abs(symbols).sum(axis=0) + whole_slope * (self.truncation / radius)
        own = gamma(self.support.size + 4) * whole_slope + (fit.rounding + U * np.abs(p[0])).reshape(shape)
        rows = np.concatenate([total.reshape(-1, *shape), symbols * linear])
        return VectorModel.padded(support, rows, truncation, own + whole_slope * (self.rounding / radius)), fresh

    def axis_weights(self, errors: Array) -> Array:
        """A hint: how much of these errors of the entries each axis would shrink, with a last row of zeros."""
        along_axes = self.support.powers @ _columns(np.abs(self.polynomial) * (errors / self.radius))
        weights = along_axes.reshape(len(along_axes), *errors.shape).sum(axis=2)
        return np.vstack([weights, np.zeros(len(errors))])


def _columns(rows: Array) -> Array:
    """A column for each entry on each cell."""
    return rows.reshape(len(rows), rows.shape[1] * rows.shape[2])


def _aligned(vectors: Sequence[VectorModel]) -> tuple[Support, list[Array]]:
    support = functools.reduce(lambda a, b: union(a, b)[0], (vector.support for vector in vectors))
    symbols = max(len(vector.symbols) for vector in vectors)
    return support, [vector.on(support, symbols) for vector in vectors]


def stacked(vectors: Sequence[VectorModel]) -> VectorModel:
    support, rows = _aligned(vectors)
    truncation = np.concatenate([vector.truncation for vector in vectors], axis=1)
    rounding = np.concatenate([vector.rounding for vector in vectors], axis=1)
    return VectorModel(support, np.concatenate(rows, axis=2), truncation, rounding)
