"""Taylor models: a polynomial and a bound on its distance from a function, for a batch of cells.

The polynomials come from interpolation, not from Taylor series, but the arithmetic is that of Berz and Makino.
Each operation's remainder is derived in proofs/models.md.
"""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from constructive.prover.enclose.basis import Basis, Product, Support, product, union
from constructive.prover.enclose.interval import Interval
from constructive.prover.enclose.rounding import FLOOR, PAD, Array, U, above, gamma

ROUNDING = -1  # the row of `remainder_by_axis` that no halving shrinks
AXES = slice(ROUNDING)  # the other rows
_NARROWEST = 64 * U  # tuned: a range of this relative radius is about as narrow as floats allow
_SPARE_DEGREES = 1  # tuned: with these in the steps of Horner's rule, terms cancel before they are dropped
_MOST_PRODUCTS, _FEW_COLUMNS = 1 << 18, 16  # tuned: for one array
_LARGEST_WEIGHT = 1e300  # a column of such weights still has a finite sum


class TaylorModel:
    """|g(centre + radius·u) − Σ coefficients[i]·u^support[i]| <= remainder, for u in [−1, 1]ⁿ.

    That holds at every point of a cell that is being asked about; columns are cells. The remainder is the sum of
    the rows of `remainder_by_axis`: one for each axis whose halving would shrink it, and a last one for rounding.
    How it is shared out steers the search, and no more. A model with NaN or ∞ in it says nothing.
    """

    __slots__ = ("_norm", "coefficients", "remainder_by_axis", "support")

    def __init__(self, support: Support, coefficients: Array, remainder_by_axis: Array) -> None:
        self.support = support
        self.coefficients = coefficients
        self.remainder_by_axis = remainder_by_axis
        self._norm: Array | None = None

    @classmethod
    def padded(cls, support: Support, coefficients: Array, by_axis: Array, rounding: Array | float) -> TaylorModel:
        """The model whose remainder is `by_axis` plus `rounding`, both padded for the rounding that computed them."""
        by_axis = by_axis * PAD
        by_axis[ROUNDING] += above(rounding)
        return cls(support, coefficients, by_axis)

    @classmethod
    def constant(cls, basis: Basis, value: Interval) -> TaylorModel:
        centre, radius = value.ball()
        by_axis = np.zeros((basis.variables + 1, centre.size))
        by_axis[ROUNDING] = radius
        return cls(basis.constant, centre.reshape(1, -1), by_axis)

    @classmethod
    def axis(cls, basis: Basis, j: int, centre: Array, radius: Array) -> TaylorModel:
        """The exact model of centre + radius·uⱼ."""
        no_remainder = np.zeros((basis.variables + 1, len(centre)))
        return cls(basis.support([0, 1 + j]), np.array([centre, radius]), no_remainder)

    @property
    def norm(self) -> Array:
        """The sum of the coefficients' sizes, as computed. It bounds the polynomial, up to its own rounding."""
        if self._norm is None:
            self._norm = np.abs(self.coefficients).sum(axis=0)
        return self._norm

    @property
    def remainder(self) -> Array:
        return self.remainder_by_axis.sum(axis=0) * PAD

    def range(self) -> Interval:
        radius = np.abs(self.coefficients[1:]).sum(axis=0) + self.remainder_by_axis.sum(axis=0)
        return Interval.around(self.coefficients[0], radius * PAD).only_if(self.norm + radius < np.inf)

    def axis_weights(self) -> Array:
        """A hint: how much the function seems to move along each axis, and from rounding."""
        weights = self.remainder_by_axis.copy()
        weights[AXES] += self.support.powers @ np.abs(self.coefficients)
        return weights

    def on(self, support: Support) -> Array:
        """The coefficients on a support that includes this one."""
        if support is self.support:
            return self.coefficients
        coefficients = np.zeros((support.size, self.coefficients.shape[1]))
        coefficients[union(self.support, support).left] = self.coefficients
        return coefficients

    def where(self, chosen: NDArray[np.bool_], other: TaylorModel) -> TaylorModel:
        """This model on the chosen cells, and the other on the rest."""
        if chosen.all() and self.remainder_by_axis.shape[1] == chosen.size:
            return self
        support = union(self.support, other.support).support
        coefficients = np.where(chosen, self.on(support), other.on(support))
        return TaylorModel(support, coefficients, np.where(chosen, self.remainder_by_axis, other.remainder_by_axis))

    def or_sharper(self, other: TaylorModel) -> TaylorModel:
        """On each cell, whichever of two models of the same function has the smaller remainder."""
        return other.where((other.remainder < self.remainder) | ~(self.remainder < np.inf), self)

    def or_range(self, bounds: Interval, *arguments: TaylorModel) -> TaylorModel:
        """On each cell, this model or the constant one for `bounds`, whichever has the smaller remainder.

        The function's `arguments` suggest which axes would shrink the bounds.
        """
        centre, radius = bounds.ball()
        is_worse = (radius <= self.remainder) | ~(self.remainder + self.norm < np.inf)
        if not is_worse.any():
            return self
        rounding = put_down_to_rounding(centre, radius)
        weights = functools.reduce(np.add, (argument.axis_weights() for argument in arguments))
        by_axis = shares(weights) * (radius - rounding)
        flat = TaylorModel.padded(self.support.basis.constant, centre.reshape(1, -1), by_axis, rounding)
        return flat.where(is_worse, self)

    def __neg__(self) -> TaylorModel:
        return TaylorModel(self.support, -self.coefficients, self.remainder_by_axis)

    def __add__(self, other: TaylorModel) -> TaylorModel:
        support, left, right = union(self.support, other.support)
        by_axis = self.remainder_by_axis + other.remainder_by_axis
        if self.support is other.support:
            total = self.coefficients + other.coefficients
        else:
            total = np.zeros((support.size, by_axis.shape[1]))
            total[left] = self.coefficients
            total[right] += other.coefficients
        norm = np.abs(total).sum(axis=0)
        result = TaylorModel.padded(support, total, by_axis, U * norm)
        result._norm = norm
        return result

    def __sub__(self, other: TaylorModel) -> TaylorModel:
        return self + -other

    def scaled(self, factor: Array) -> TaylorModel:
        """The model times an exact factor for each cell."""
        size = np.abs(factor)
        by_axis = self.remainder_by_axis * size
        return TaylorModel.padded(self.support, self.coefficients * factor, by_axis, U * self.norm * size)

    def __mul__(self, other: TaylorModel) -> TaylorModel:
        a, b = self, other
        # With polynomials P and Q, gh − PQ = (g − P)h + P(h − Q).
        b_mag = b.norm + b.remainder_by_axis.sum(axis=0)
        by_axis = a.remainder_by_axis * b_mag + b.remainder_by_axis * a.norm
        summands = min(a.support.size, b.support.size)  # in one coefficient of the product, at most
        if summands == 1:
            support = a.support if b.support.size == 1 else b.support
            coefficients = a.coefficients * b.coefficients
        else:
            plan = product(a.support, b.support)
            support = plan.support
            coefficients, dropped = multiply(plan, a.coefficients, b.coefficients)
            if plan.grades.size:
                by_axis += dropped * shares(a.axis_weights() * b.norm + b.axis_weights() * a.norm)
        return TaylorModel.padded(support, coefficients, by_axis, gamma(summands) * (a.norm * b.norm))

    def through(self, polynomial: Array) -> TaylorModel:
        """The model of Σₖ polynomial[k]·tᵏ, where t is this model's function and lies in [−1, 1]."""
        reach = 1 + self.remainder  # This bounds the values of t's polynomial.
        support, coefficients, dropped = horner(polynomial, self.support, self.coefficients, reach)
        inherited = self.remainder_by_axis * slope(polynomial, reach)
        by_axis = inherited + dropped * shares(self.axis_weights())
        largest = np.maximum(reach, self.norm)
        rounding = gamma(self.support.size + 1) * largest * slope(polynomial, largest) + U * np.abs(polynomial[0])
        return TaylorModel.padded(support, coefficients, by_axis, rounding)


class Truncated(NamedTuple):
    """The terms of a polynomial up to the basis's degree, and a bound, up to rounding, on the value of the others."""

    support: Support
    coefficients: Array
    dropped: Array


def horner(polynomial: Array, support: Support, inner: Array, reach: Array | float) -> Truncated:
    """Σₖ polynomial[k]·Tᵏ by Horner's rule, where T has the coefficients `inner` on `support`, and |T| <= reach."""
    total, total_support = polynomial[-1:], support.basis.constant
    dropped = np.zeros(inner.shape[1])
    is_centred = not inner[0].any()
    for to_go in reversed(range(len(polynomial) - 1)):
        # If T has no constant term, each product to go raises a term by a degree, so the early steps need few terms.
        needless = max(0, to_go - _SPARE_DEGREES) if is_centred else 0
        degree = max(0, support.basis.degree - needless)
        plan = product(total_support, support, degree)
        total_support = plan.support
        total, newly_dropped = multiply(plan, total, inner)
        total[0] += polynomial[to_go]
        # What was dropped before is multiplied by T in this step too.
        dropped = dropped * reach + newly_dropped
    return Truncated(total_support, total, dropped)


def multiply(plan: Product, a: Array, b: Array) -> tuple[Array, Array | float]:
    """The kept terms of a product, and the summed sizes of the others."""
    kept = _kept(plan, a, b)
    if not plan.grades.size:
        return kept, 0.0
    return kept, ((plan.grades @ np.abs(a)) * (plan.tails @ np.abs(b))).sum(axis=0)


def _kept(plan: Product, a: Array, b: Array) -> Array:
    """Many columns are taken in halves, so that the products of their pairs of terms stay in the processor's cache."""
    columns = min(a.shape[1], b.shape[1])
    if columns <= _FEW_COLUMNS or columns * len(plan.left) <= _MOST_PRODUCTS:
        return plan.gather @ (a.take(plan.left, axis=0) * b.take(plan.right, axis=0))
    halves = zip(np.array_split(a, 2, axis=1), np.array_split(b, 2, axis=1), strict=True)
    return np.hstack([_kept(plan, a_half, b_half) for a_half, b_half in halves])


def slope(polynomial: Array, reach: Array | None = None) -> Array:
    """A bound, up to its own rounding, on the polynomial's derivative for |t| <= reach, or 1 by default."""
    terms = np.abs(polynomial[1:]) + FLOOR
    if reach is not None:
        terms[1:] *= np.multiply.accumulate(np.broadcast_to(reach, terms[1:].shape))
    return np.arange(1.0, len(polynomial)) @ terms


def put_down_to_rounding(centre: Array, radius: Array) -> Array:
    """A hint: the part of a range's radius that no halving would remove. It is at most the radius."""
    return np.minimum(radius, _NARROWEST * np.abs(centre))


def shares(weights: Array) -> Array:
    """Columns in the proportions of the weights that add up to 1, whatever the weights are."""
    weights = np.fmin(weights, _LARGEST_WEIGHT)
    weights[ROUNDING] += FLOOR
    return weights / weights.sum(axis=0)
