"""A bound on a model, sharpened by halving its polynomial in Chebyshev form (Lemmas 10 and 11).

Halving a polynomial is exact but for a floor, and far cheaper than modelling the halves of a cell afresh.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from constructive.checker.kernel.chebyshev import power_of_2s
from constructive.checker.kernel.intervals import Interval, ceil_shift
from constructive.checker.kernel.models import Space, TaylorModel, exponent_of, exponents_of, keys_up_to

LARGEST_MULTIPLIER = 15
_MULTIPLIER_PLACES = 12  # bits after the point, in machine integers
_WIDE_MULTIPLIER_PLACES = 128  # and in Python's
_SAFE_BITS = 61  # twice a sum of this length still fits in int64
_GROWTH_BITS = 3  # by which the sizes may grow before Python's integers take over
_MOST_POLYGONS = 8  # tuned: with more axes, a hull is the cube and takes only linear factors
_TO_CHEBYSHEV = 0  # in place of a side, which is −1 or 1: the change from powers to the Chebyshev basis


class Pieces:
    """Pieces of the cube [−1, 1]ⁿ, with a bound on each for sign·f at the points where all constraints are >= 0.

    A strategy may call the methods in any order and with any arguments: `upper` is always true.

    `coefficients[term, polynomial, piece]` has f's polynomial first, in units of 2^scale, and then the constraints'.
    Each is within `errors[polynomial]` of what it stands for. `tops[sign, piece]` bounds sign·f's polynomial, and
    `possible[piece]` is false if a constraint is negative on the whole piece.
    """

    def __init__(self, f: TaylorModel, constraints: Sequence[TaylorModel], signs: Sequence[int], bits: int) -> None:
        self.f, self.constraints = f, constraints
        self.signs, bits = tuple(map(operator.index, signs)), operator.index(bits)  # other numbers could round or wrap
        degree = max(1, *(model.degree for model in (f, *constraints)))
        self.basis = chebyshev_basis(f.space.axes, degree)
        self.scale = f.scale + (f.norm + f.remainder).bit_length() - bits
        models = [TaylorModel(f.space, f.terms, 0, f.scale).at_scale(self.scale)]  # `upper` adds f's remainder
        models += [g.at_scale(g.scale + (g.norm + g.remainder).bit_length() - bits) for g in constraints]
        dtype = np.int64 if bits <= machine_bits(degree, constraints) else object
        self._room = 1 << (machine_bits(degree, constraints) + _GROWTH_BITS)
        self.coefficients: Any = np.zeros((len(self.basis.rows), len(models), 1), dtype)
        self.errors: Any = np.array([model.remainder for model in models], dtype)
        for i, model in enumerate(models):
            rows = [self.basis.rows[key] for key in model.terms]
            self.coefficients[rows, i, 0] = np.array(list(model.terms.values()), dtype)
        for axis in range(f.space.axes):  # this does not raise the sum of the sizes, but for rounding
            self.coefficients = self.basis.transformed(self.coefficients, axis, _TO_CHEBYSHEV)
            self.errors += len(self.coefficients)
        self._closed: list[int] = []  # bounds on the pieces that are no longer held
        self._bound()

    def _bound(self) -> None:
        """No Chebyshev polynomial exceeds 1 in size."""
        sizes = abs(self.coefficients)
        spreads = sizes[1:].sum(axis=0) + self.errors[:, None]
        if sizes.dtype != object and (sizes[0] + spreads).max(initial=0) >= self._room:  # the next step could wrap
            self.coefficients, self.errors = self.coefficients.astype(object), self.errors.astype(object)
            spreads = spreads.astype(object)
        constants = self.coefficients[0]
        self.tops: Any = np.array([sign * constants[0] + spreads[0] for sign in self.signs])
        self.possible: Any = (constants[1:] + spreads[1:] >= 0).all(axis=0)

    @property
    def multiplier_places(self) -> int:
        return _WIDE_MULTIPLIER_PLACES if self.coefficients.dtype == object else _MULTIPLIER_PLACES

    def use_constraint(self, constraint: int, sign: int, multipliers: Any) -> None:
        """Where g >= 0, p <= p + λg for every λ >= 0. Each piece has its own λ, in units of 2^−multiplier_places."""
        column, places = 1 + range(len(self.constraints)).index(constraint), self.multiplier_places
        integers = list(map(operator.index, np.ravel(multipliers).tolist()))  # Python's, which do not wrap
        multipliers = np.array(integers, self.coefficients.dtype).reshape(self.possible.shape)
        multipliers = np.clip(multipliers, 0, LARGEST_MULTIPLIER << places)
        mixed = ((sign * self.coefficients[:, 0]) << places) + multipliers * self.coefficients[:, column]
        top = mixed[0] + abs(mixed[1:]).sum(axis=0) + multipliers * self.errors[column]
        row = self.signs.index(sign)
        self.tops[row] = np.minimum(self.tops[row], ceil_shift(top, -places) + self.errors[0])

    def use_hull(self) -> None:
        """Sharpen each bound by the values of the terms of low degree at the vertices of their hull."""
        rows, places, powers = _hull_terms(self.basis)
        polynomial = self.coefficients[:, 0]
        values = np.zeros((powers**self.basis.axes, polynomial.shape[1]), polynomial.dtype)
        values[places] = polynomial[rows]
        others = abs(polynomial).sum(axis=0) - abs(values).sum(axis=0)
        for _ in range(self.basis.axes):  # the first axis that is still in terms is replaced by vertices, put last
            at_vertices = _at_vertices(*values.reshape(powers, -1, polynomial.shape[1]))
            values = np.stack(at_vertices, axis=1).reshape(-1, polynomial.shape[1])
        floors = powers**self.basis.axes
        for row, sign in enumerate(self.signs):
            top = values.max(axis=0) if sign > 0 else -values.min(axis=0)
            self.tops[row] = np.minimum(self.tops[row], top + others + floors + self.errors[0])

    def keep(self, chosen: Any) -> None:
        """Go on with the chosen pieces alone. The bounds of the others stand as they are."""
        chosen = np.asarray(chosen, bool).reshape(self.possible.shape)
        closed = self.possible & ~chosen
        if closed.any():
            self._closed.append(int(self.tops[:, closed].max()))
        self.coefficients = self.coefficients[:, :, chosen]
        self.tops, self.possible = self.tops[:, chosen], self.possible[chosen]

    def lower_degree(self) -> None:
        """Move the terms of the highest degree into the errors."""
        self.basis = chebyshev_basis(self.basis.axes, max(1, self.basis.degree - 1))
        kept, dropped = np.split(self.coefficients, [len(self.basis.rows)])
        self.coefficients = kept
        self.errors = self.errors + abs(dropped).sum(axis=0).max(axis=1, initial=0)
        self._bound()

    def halve(self, axis: int) -> None:
        """Put the lower halves of all pieces, and then the upper ones, in their place."""
        axis = range(self.basis.axes).index(axis)
        halves = [self.basis.transformed(self.coefficients, axis, side) for side in (-1, 1)]
        self.coefficients = np.concatenate(halves, axis=2)
        self.errors += len(self.coefficients)
        self._bound()

    def upper(self) -> Interval | None:
        """A number that sign·f does not exceed where the constraints hold, or None if they hold nowhere."""
        tops = self._closed + self.tops[:, self.possible].ravel().tolist()
        if not tops:
            return None
        top = ceil_shift(max(tops), self.scale - self.f.scale) + self.f.remainder
        return Interval.scaled(top, top, self.f.scale, self.f.space.prec).highest()


def _at_vertices(constant: Any, linear: Any, quadratic: Any = None) -> list[Any]:
    """c₀ + c₁T₁ + c₂T₂ at the vertices of a polygon that holds each (T₁, T₂): (∓1, 1) and (∓½, −1)."""
    if quadratic is None:
        return [constant - linear, constant + linear]
    outer, inner, half = constant + quadratic, constant - quadratic, linear >> 1
    return [outer - linear, inner - half, inner + half, outer + linear]


@functools.lru_cache(maxsize=128)
def _hull_terms(basis: ChebyshevBasis) -> tuple[Any, Any, int]:
    """The rows of the terms whose exponents are all below `powers`, their places in a dense array, and that number."""
    powers = 3 if basis.axes <= _MOST_POLYGONS else 2
    exponents = exponents_of(basis.axes, basis.degree).T
    rows = np.flatnonzero(exponents.max(axis=1) < powers)
    return rows, exponents[rows].dot(powers ** np.arange(basis.axes)), powers


def machine_bits(degree: int, constraints: Sequence[TaylorModel]) -> int:
    """Polynomials whose norms start with so many bits can be held in int64. A step multiplies by 2^headroom."""
    headroom = max(degree, _MULTIPLIER_PLACES + LARGEST_MULTIPLIER.bit_length() if constraints else 0)
    return _SAFE_BITS - headroom - _GROWTH_BITS


class ChebyshevBasis:
    """Products of Chebyshev polynomials up to a total degree, lowest degree first. `rows` finds each by its key."""

    def __init__(self, axes: int, degree: int) -> None:
        self.axes, self.degree = axes, degree
        self.rows = {key: row for row, key in enumerate(keys_up_to(axes, degree))}

    def transformed(self, coefficients: Any, axis: int, side: int) -> Any:
        """The coefficients after `_change_of_variable` has acted along one axis, each rounded down."""
        sources, factors, starts = _sparse_matrix(self, axis, side)
        return np.add.reduceat(coefficients[sources] * factors, starts) >> self.degree


chebyshev_basis = functools.lru_cache(maxsize=128)(ChebyshevBasis)


@functools.lru_cache(maxsize=1024)
def _sparse_matrix(basis: ChebyshevBasis, axis: int, side: int) -> tuple[Any, Any, Any]:
    """A term gets a share of each term that has more of this axis: their rows, the shares, and each run's start."""
    space, matrix = Space(basis.axes, basis.degree, 0), _change_of_variable(basis.degree, side)
    sources: list[int] = []
    factors, starts = [], []
    for key in basis.rows:
        starts.append(len(sources))
        exponent = exponent_of(key, axis)
        for more in range(basis.degree + 1 - space.degree_of(key)):
            sources.append(basis.rows[key + more * space.key(axis)])
            factors.append(matrix[exponent + more][exponent])
    return np.array(sources), np.array(factors)[:, None, None], np.array(starts)


@functools.cache
def _change_of_variable(degree: int, side: int) -> list[list[int]]:
    """Row k is 2^degree times the Chebyshev form of T_k((s + side)/2), or of s^k for side 0: whole numbers."""
    if side == _TO_CHEBYSHEV:
        return [[a << (degree - k) for a in power_of_2s(k)] for k in range(degree + 1)]

    def times_s(row: list[int]) -> list[int]:  # 2s·T_j = T_(j+1) + T_|j−1|
        doubled = [0] * (degree + 2)
        for j, a in enumerate(row[: degree + 1]):
            doubled[j + 1] += a
            doubled[abs(j - 1)] += a
        return [a // 2 for a in doubled]

    # With t = (s + side)/2, T_0(t) = 1, T_1(t) = t, and T_(k+1)(t) = (s + side)·T_k(t) − T_(k−1)(t).
    half, zeros = 1 << (degree - 1), [0] * degree
    rows = [[2 * half, 0, *zeros], [side * half, half, *zeros]]
    for k in range(1, degree):
        rows.append([a + side * b - c for a, b, c in zip(times_s(rows[k]), rows[k], rows[k - 1], strict=True)])
    return rows
