"""Pieces of polynomials in Chebyshev form: their bounds and their halves (proofs/search.md)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from constructive.prover import chebyshev, hulls
from constructive.prover.enclose.basis import Basis, Indices
from constructive.prover.enclose.rounding import PAD, Array, U, above, gamma, up
from constructive.runtime.budget import tick

# This covers 2^30 underflows. It is less than FLOOR, so that a constraint that is itself tiny keeps its force.
_CONSTRAINT_FLOOR = 2.0**-1040


@dataclass(frozen=True, slots=True)
class Pieces:
    """Parts of some models' boxes, one to a column, each mapped onto [−1, 1]ⁿ.

    At each point of a piece that counts, all its constraints are >= 0, and the function is within `remainder` of
    its polynomial. `owner` numbers the model that it is a part of. `centre` and `radius` say which part, as a hint.
    """

    terms: Basis
    coefficients: Array  # (terms, 1 + constraints, pieces): the polynomial, and then the constraints
    remainder: Array
    owner: Indices
    centre: Array  # (inputs, pieces)
    radius: Array

    @classmethod
    def whole(cls, terms: Basis, coefficients: Array, remainder: Array, constraints: Array) -> Pieces:
        """A piece for each output on each cell, from the arrays of `Models`, in powers of u."""
        outputs = coefficients.shape[2]
        powers = coefficients.reshape(terms.size, 1, -1)
        if constraints.size:
            powers = np.hstack([powers, constraints.transpose(0, 2, 1).repeat(outputs, axis=2)])
        converted, errors = chebyshev.from_powers(terms, powers)
        _loosen(converted, errors)
        total = above(remainder.ravel() + errors[0])
        shape = (terms.variables, total.size)
        return cls(terms, converted, total, np.arange(total.size), np.zeros(shape), np.ones(shape))

    @classmethod
    def joined(cls, batches: Sequence[Pieces]) -> Pieces:
        """One batch from several of the same degree."""
        if len(batches) == 1:
            return batches[0]
        fields = zip(*(batch._arrays() for batch in batches), strict=True)
        return cls(batches[0].terms, *(np.concatenate(field, axis=-1) for field in fields))

    def _arrays(self) -> tuple[np.ndarray, ...]:
        return self.coefficients, self.remainder, self.owner, self.centre, self.radius

    def __len__(self) -> int:
        return len(self.owner)

    def __getitem__(self, columns: Indices) -> Pieces:
        return Pieces(self.terms, *[array.take(columns, -1) for array in self._arrays()])

    @property
    def polynomial(self) -> Array:
        return self.coefficients[:, 0]

    @property
    def constraints(self) -> Array:
        return self.coefficients[:, 1:]

    @property
    def is_constrained(self) -> bool:
        return self.coefficients.shape[1] > 1

    def upper(self, variation: Array, two_sided: bool, enough: Array | float = np.inf) -> Array:
        """A bound on the function, or on its size, at the points of each piece that count. It is −∞ if none does.

        `variation` is the computed sum of the sizes of the polynomial's terms other than the constant. A bound that is
        not below `enough` is sharpened, at some cost.
        """
        polynomial = self.polynomial
        reach = above(variation + self.remainder)
        if not self.is_constrained:
            constant = np.abs(polynomial[0]) if two_sided else polynomial[0]
            return self._sharpened(polynomial, self.remainder, up(constant + reach), enough, two_sided)
        constraints_variation = np.abs(self.constraints[1:]).sum(axis=0)
        constraints_norm = constraints_variation + np.abs(self.constraints[0])
        norm = variation + np.abs(polynomial[0])
        bounds = np.full(len(self), -np.inf)
        for sign in (1, -1) if two_sided else (1,):
            plain = up(sign * polynomial[0] + reach)
            improved = self._lagrangian_bound(sign * polynomial, norm, constraints_norm, plain, enough)
            bounds = np.maximum(bounds, improved)
        is_empty = (self.constraints[0] + above(constraints_variation) < 0).any(axis=0)
        return np.where(is_empty, -np.inf, bounds)

    def _lagrangian_bound(
        self, p: Array, norm: Array, constraints_norm: Array, best: Array, enough: Array | float
    ) -> Array:
        """Improve on a bound of p: where g >= 0, p <= p + λg for every λ >= 0."""
        linear = slice(1, 1 + self.terms.variables)
        for j, g in enumerate(self.constraints.transpose(1, 0, 2)):
            tick()
            # This λ cancels the slope of p across g = 0.
            multiplier = np.fmax(-(p[linear] * g[linear]).sum(axis=0) / (g[linear] ** 2).sum(axis=0), 0.0)
            p = p + multiplier * g
            norm = norm + multiplier * constraints_norm[j]
            # Each constraint so far has cost a product and a sum.
            error = self.remainder + gamma(2 * j + 2) * norm
            reach = np.abs(p[1:]).sum(axis=0) + error
            best = np.where(reach < np.inf, np.minimum(best, up(p[0] + above(reach))), best)
        return self._sharpened(p, above(error), best, enough, two_sided=False)

    def _sharpened(self, p: Array, error: Array, bounds: Array, enough: Array | float, two_sided: bool) -> Array:
        """These bounds on a function within `error` of p, lowered by p's hull where they are not below `enough`."""
        if not hulls.has_hull(self.terms):
            return bounds
        may_suffice = p[0] + error < enough  # No bound from the hull is below the constant term.
        chosen = np.flatnonzero((enough <= bounds) & (bounds < np.inf) & may_suffice)
        if chosen.size:
            on_hull = hulls.upper_bounds(self.terms, p.take(chosen, axis=1), two_sided)
            sharper = up(on_hull + error[chosen])
            bounds[chosen] = np.where(np.isfinite(sharper), np.minimum(bounds[chosen], sharper), bounds[chosen])
        return bounds

    def halved(self, chosen: NDArray[np.bool_], axes: Indices, terms: Basis) -> Pieces:
        """Both halves of the chosen pieces along their axes. Terms beyond the given ones join the remainder."""
        columns = np.flatnonzero(chosen)
        columns = columns[np.argsort(axes[columns], kind="stable")]
        pieces, axes = self[columns], axes[columns]
        kept, dropped = pieces.coefficients[: terms.size], pieces.coefficients[terms.size :]
        halves = _halves(terms, kept, axes)
        errors = chebyshev.halving(terms, 0).error * np.abs(kept).sum(axis=0) + np.abs(dropped).sum(axis=0)
        _loosen(halves, errors[:, None])
        remainder = above(pieces.remainder + errors[0])
        step = (axes == np.arange(terms.variables)[:, None]) * pieces.radius / 2
        radius = pieces.radius - step
        return Pieces(
            terms,
            halves.reshape(terms.size, kept.shape[1], -1),
            np.concatenate([remainder, remainder]),
            np.concatenate([pieces.owner, pieces.owner]),
            np.concatenate([pieces.centre - step, pieces.centre + step], axis=1),
            np.concatenate([radius, radius], axis=1),
        )


def _halves(terms: Basis, coefficients: Array, axes: Indices) -> Array:
    """The coefficients on the halves, of shape (terms, polynomials, 2, pieces). The pieces are sorted by axis."""
    _, polynomials, count = coefficients.shape
    halves = np.empty((terms.size, polynomials, 2, count))
    start = 0
    for axis, stop in enumerate(np.bincount(axes).cumsum().tolist()):
        if stop > start:
            group = coefficients[:, :, start:stop].reshape(terms.size, -1)
            both = (chebyshev.halving(terms, axis).matrix @ group).reshape(2, terms.size, polynomials, -1)
            halves[..., start:stop] = both.transpose(1, 2, 0, 3)
        start = stop
    return halves


def _loosen(coefficients: Array, errors: Array) -> None:
    """Raise each constraint by what was lost from it, so that it stays >= 0 at the points that count."""
    if coefficients.shape[1] > 1:
        constants = coefficients[0, 1:]
        # The term in U pays for the rounding of this very sum.
        constants += (errors[1:] + 2 * U * np.abs(constants)) * PAD + _CONSTRAINT_FLOOR
