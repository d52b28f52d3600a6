"""Polynomial models: a polynomial and a bound on its distance from a function, for a batch of cells.

Each operation's remainder is derived in proofs/models.md.
"""

from __future__ import annotations

import functools

import numpy as np
from numpy.typing import NDArray

from constructive.prover.enclose.basis import Basis, Product, Support, product, union
from constructive.prover.enclose.interval import Interval
from constructive.prover.enclose.rounding import FLOOR, PAD, Array, U, above, gamma


class Model:
    """|g(centre + radius·u) − Σ coefficients[i]·u^support[i]| <= remainder, for u in [−1, 1]ⁿ.

    That holds at every point of a cell that is being asked about; columns are cells. The remainder is the
    sum of the rows of `blame`: one for each axis whose halving would shrink it, and a last one for rounding.
    How it is shared out steers the search, and no more. A model with NaN or ∞ in it says nothing.
    """

    __slots__ = ("_size", "blame", "coefficients", "support")

    def __init__(self, support: Support, coefficients: Array, blame: Array) -> None:
        self.support, self.coefficients, self.blame = support, coefficients, blame
        self._size: Array | None = None

    @classmethod
    def settled(cls, support: Support, coefficients: Array, blame: Array, rounding: Array | float) -> Model:
        """A model from a freshly computed blame, which is padded for its own rounding."""
        blame = blame * PAD
        blame[-1] += above(rounding)
        return cls(support, coefficients, blame)

    @classmethod
    def constant(cls, basis: Basis, value: Interval) -> Model:
        centre, radius = value.ball()
        blame = np.zeros((basis.variables + 1, centre.size))
        blame[-1] = radius
        return cls(basis.constant, centre.reshape(1, -1), blame)

    @classmethod
    def axis(cls, basis: Basis, j: int, centre: Array, radius: Array) -> Model:
        return cls(
            basis.support([0, 1 + j]),
            np.array([centre, radius]),
            np.zeros((basis.variables + 1, len(centre))),
        )

    @property
    def size(self) -> Array:
        """The sum of the coefficients' sizes, as computed."""
        if self._size is None:
            self._size = np.abs(self.coefficients).sum(axis=0)
        return self._size

    @property
    def remainder(self) -> Array:
        return self.blame.sum(axis=0) * PAD

    def range(self) -> Interval:
        spread = np.abs(self.coefficients[1:]).sum(axis=0) + self.blame.sum(axis=0)
        return Interval.around(self.coefficients[0], spread * PAD).only_if(self.size + spread < np.inf)

    def influence(self) -> Array:
        """How much the function seems to move along each axis, and from rounding."""
        weights = self.blame.copy()
        weights[:-1] += self.support.powers @ np.abs(self.coefficients)
        return weights

    def on(self, support: Support) -> Array:
        """The coefficients on a support that includes this one."""
        if support is self.support:
            return self.coefficients
        spread = np.zeros((support.size, self.coefficients.shape[1]))
        spread[union(self.support, support)[1]] = self.coefficients
        return spread

    def where(self, chosen: NDArray[np.bool_], other: Model) -> Model:
        """This model on the chosen cells, and the other on the rest."""
        if chosen.all() and self.blame.shape[1] == chosen.size:
            return self
        support = union(self.support, other.support)[0]
        coefficients = np.where(chosen, self.on(support), other.on(support))
        return Model(support, coefficients, np.where(chosen, self.blame, other.blame))

    def or_range(self, bounds: Interval, *causes: Model) -> Model:
        """On each cell, this model or the constant one for `bounds`, whichever has the smaller remainder."""
        centre, radius = bounds.ball()
        worse = (radius <= self.remainder) | ~(self.remainder + self.size < np.inf)
        if not worse.any():
            return self
        # A range that is as narrow as floats allow is blamed on rounding.
        rounding = np.minimum(radius, 64 * U * np.abs(centre))
        blame = shares(functools.reduce(np.add, (cause.influence() for cause in causes))) * (radius - rounding)
        flat = Model.settled(self.support.basis.constant, centre.reshape(1, -1), blame, rounding)
        return flat.where(worse, self)

    def __neg__(self) -> Model:
        return Model(self.support, -self.coefficients, self.blame)

    def __add__(self, other: Model) -> Model:
        support, left, right = union(self.support, other.support)
        blame = self.blame + other.blame
        if self.support is other.support:
            total = self.coefficients + other.coefficients
        else:
            total = np.zeros((support.size, blame.shape[1]))
            total[left] = self.coefficients
            total[right] += other.coefficients
        size = np.abs(total).sum(axis=0)
        result = Model.settled(support, total, blame, U * size)
        result._size = size
        return result

    def __sub__(self, other: Model) -> Model:
        return self + -other

    def scaled(self, factor: Array) -> Model:
        """The model times an exact factor for each cell."""
        size = np.abs(factor)
        return Model.settled(self.support, self.coefficients * factor, self.blame * size, U * self.size * size)

    def __mul__(self, other: Model) -> Model:
        a, b = self, other
        blame = a.blame * (b.size + b.blame.sum(axis=0)) + b.blame * a.size
        terms = min(a.support.size, b.support.size)
        if terms == 1:
            support, coefficients = (a if b.support.size == 1 else b).support, a.coefficients * b.coefficients
        else:
            plan = product(a.support, b.support)
            support, (coefficients, dropped) = plan.support, multiply(plan, a.coefficients, b.coefficients)
            if plan.grades.size:
                blame += dropped * shares(a.influence() * b.size + b.influence() * a.size)
        return Model.settled(support, coefficients, blame, gamma(terms) * (a.size * b.size))

    def through(self, polynomial: Array) -> Model:
        """Σₖ polynomial[k]·tᵏ by Horner's rule, where t is this model's function and lies in [−1, 1]."""
        reach = 1 + self.remainder  # bounds the values of t's polynomial
        total, support, dropped = polynomial[-1:], self.support.basis.constant, np.zeros_like(reach)
        for coefficient in polynomial[-2::-1]:
            plan = product(support, self.support)
            support, (total, lost) = plan.support, multiply(plan, total, self.coefficients)
            total[0] += coefficient
            dropped = dropped * reach + lost
        blame = self.blame * slope(polynomial, reach) + dropped * shares(self.influence())
        size = np.maximum(reach, self.size)
        rounding = gamma(self.support.size + 1) * size * slope(polynomial, size) + U * np.abs(polynomial[0])
        return Model.settled(support, total, blame, rounding)


def multiply(plan: Product, a: Array, b: Array) -> tuple[Array, Array | float]:
    """The kept terms of a product, and the summed sizes of the others."""
    kept = plan.gather @ (a.take(plan.left, axis=0) * b.take(plan.right, axis=0))
    if not plan.grades.size:
        return kept, 0.0
    return kept, ((plan.grades @ np.abs(a)) * (plan.tails @ np.abs(b))).sum(axis=0)


def slope(polynomial: Array, reach: Array | None = None) -> Array:
    """A bound, up to its own rounding, on the polynomial's derivative for |t| <= reach, or 1 by default."""
    terms = np.abs(polynomial[1:]) + FLOOR
    if reach is not None:
        terms[1:] *= np.multiply.accumulate(np.broadcast_to(reach, terms[1:].shape))
    return np.arange(1.0, len(polynomial)) @ terms


def shares(weights: Array) -> Array:
    """Columns in the proportions of the weights that add up to 1, whatever the weights are."""
    weights = np.fmin(weights, 1e300)
    weights[-1] += FLOOR
    return weights / weights.sum(axis=0)
