"""Taylor models in Python's integers (Lemma 2 of proofs/checker.md)."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from constructive.checker.kernel.intervals import Interval, binary_exponent, ceil_shift

# A monomial is an integer, its *key*, with a field of bits for each exponent and the total degree above them. So
# multiplying monomials adds their keys, sorting keys sorts by degree, and the constant has the key 0.
FIELD = 6
MASK = (1 << FIELD) - 1
HIGHEST_DEGREE = MASK // 2  # the exponents of a product still fit their fields
_MANY_TERMS = 60  # tuned: with more terms, a hint looks at those up to degree 2 alone
_ROUNDING_BITS = 14  # a remainder of so few of the last bits is put down to rounding


def exponent_of(key: int, axis: int) -> int:
    return (key >> (FIELD * axis)) & MASK


class Space(NamedTuple):
    """Polynomials in so many coordinates s ∈ [−1, 1], up to a total degree, with `prec` bits."""

    axes: int
    degree: int
    prec: int

    def key(self, axis: int) -> int:
        """The key of one coordinate."""
        return (1 << (FIELD * self.axes)) | (1 << (FIELD * axis))

    def degree_of(self, key: int) -> int:
        return key >> (FIELD * self.axes)

    @property
    def key_bound(self) -> int:
        """The keys below this are those of the space's monomials."""
        return (self.degree + 1) << (FIELD * self.axes)


@dataclass(slots=True)
class TaylorModel:
    """The functions within `remainder` of the polynomial Σ terms[key]·s^key, both in units of 2^scale.

    `split_axis` is a hint for the strategy, on which no proof rests: the axis whose halving should shrink the
    remainder most, or None if the remainder is rounding.
    """

    space: Space
    terms: dict[int, int]
    remainder: int = 0
    scale: int = 0
    split_axis: int | None = None
    norm: int = field(init=False)  # the sum of the sizes of the terms, which bounds the polynomial

    def __post_init__(self) -> None:
        self.norm = sum(map(abs, self.terms.values()))
        if self.remainder <= self.norm >> (self.space.prec - _ROUNDING_BITS):
            self.split_axis = None

    @staticmethod
    def constant(space: Space, value: Interval, split_axis: int | None = None) -> TaylorModel:
        """The model that holds for every function with values in the interval."""
        exponents = [binary_exponent(end) for end in (value.lo, value.hi) if end[1]]
        scale = max(exponents, default=0) - space.prec
        low, high = value.integers(scale)
        middle = (low + high) >> 1
        return TaylorModel(space, {0: middle} if middle else {}, high - middle, scale, split_axis)

    @staticmethod
    def linear(space: Space, axis: int, slope: Interval) -> TaylorModel:
        """The model of slope·s along one axis. As |s| <= 1, the remainder of the slope covers that of the product."""
        flat = TaylorModel.constant(space, slope)
        return TaylorModel(space, {space.key(axis): c for c in flat.terms.values()}, flat.remainder, flat.scale)

    @property
    def degree(self) -> int:
        """That of its highest term."""
        return self.space.degree_of(max(self.terms, default=0))

    @property
    def log2_mag(self) -> float:
        """The base-2 logarithm of a bound on the functions' size."""
        return _log2_above(self.norm + self.remainder) + self.scale

    @property
    def log2_remainder(self) -> float:
        return _log2_above(self.remainder) + self.scale

    def range(self) -> Interval:
        centre = self.terms.get(0, 0)
        radius = self.norm - abs(centre) + self.remainder
        return Interval.scaled(centre - radius, centre + radius, self.scale, self.space.prec)

    def steepest_axis(self) -> int | None:
        """A hint: the axis along which the model varies most."""
        if self.remainder >= self.norm - abs(self.terms.get(0, 0)):
            return self.split_axis
        if self.space.axes == 1:
            return 0
        terms: Any = self.terms.items()
        if len(terms) > _MANY_TERMS:
            first_keys = keys_up_to(self.space.axes, 2)[1:]
            terms = [(key, self.terms[key]) for key in first_keys if self.terms.get(key)] or terms
        slopes = [sum(abs(c) * ((key >> (FIELD * j)) & MASK) for key, c in terms) for j in range(self.space.axes)]
        return slopes.index(max(slopes))

    def at_scale(self, scale: int) -> TaylorModel:
        """The model in units of 2^scale. If they are coarser, each coefficient moves by less than one."""
        shift = scale - self.scale
        if shift == 0:
            return self
        if shift < 0:
            terms = {key: c << -shift for key, c in self.terms.items()}
            return TaylorModel(self.space, terms, self.remainder << -shift, scale, self.split_axis)
        # Shifting by one place less, adding 1 and shifting again rounds to nearest.
        terms = {key: nearest for key, c in self.terms.items() if (nearest := ((c >> (shift - 1)) + 1) >> 1)}
        all_bits = functools.reduce(operator.or_, self.terms.values(), 0)
        lowest_bit = all_bits & -all_bits
        is_exact = lowest_bit.bit_length() > shift  # no term has a 1 among the bits that are shifted out
        rounding = 0 if is_exact else len(self.terms)
        return TaylorModel(self.space, terms, ceil_shift(self.remainder, -shift) + rounding, scale, self.split_axis)

    def rounded(self) -> TaylorModel:
        """The model with no more bits than its space has."""
        excess = (self.norm + self.remainder).bit_length() - self.space.prec
        return self.at_scale(self.scale + excess) if excess > 0 else self

    def __neg__(self) -> TaylorModel:
        terms = {key: -c for key, c in self.terms.items()}
        return TaylorModel(self.space, terms, self.remainder, self.scale, self.split_axis)

    def __add__(self, other: TaylorModel) -> TaylorModel:
        if other.norm + other.remainder == 0:
            return self
        if self.norm + self.remainder == 0:
            return other
        finest_useful = int(max(self.log2_mag, other.log2_mag)) - self.space.prec
        scale = max(min(self.scale, other.scale), finest_useful)
        a, b = self.at_scale(scale), other.at_scale(scale)
        terms = a.terms | b.terms
        for key in a.terms.keys() & b.terms.keys():
            terms[key] += a.terms[key]
        rougher = a if a.remainder > b.remainder else b
        return TaylorModel(self.space, terms, a.remainder + b.remainder, scale, rougher.split_axis)

    def __sub__(self, other: TaylorModel) -> TaylorModel:
        return self + -other

    def __mul__(self, other: TaylorModel) -> TaylorModel:
        if len(self.terms) > len(other.terms):
            return other * self
        terms: dict[int, int] = {}
        if self.terms.keys() <= {0}:
            terms = {key: a * b for a in self.terms.values() for key, b in other.terms.items()}
            dropped = 0
        else:
            ordered, key_bound = sorted(other.terms.items()), self.space.key_bound
            for i, a in self.terms.items():
                for j, b in ordered:
                    if (key := i + j) >= key_bound:
                        break
                    terms[key] = terms.get(key, 0) + a * b
            dropped = self._dropped(other).norm
        # uv − PQ = (u − P)v + P(v − Q).
        from_self = self.remainder * (other.norm + other.remainder)
        from_other = other.remainder * self.norm
        axis = self.split_axis if from_self > from_other else other.split_axis
        if dropped > max(from_self, from_other):
            axis = (self._dropped(other) + other._dropped(self)).steepest_axis() if self.space.axes > 1 else 0
        remainder = from_self + from_other + dropped
        return TaylorModel(self.space, terms, remainder, self.scale + other.scale, axis).rounded()

    def _dropped(self, other: TaylorModel) -> TaylorModel:
        """For each term, a bound on its products with those terms of `other` that take it past the degree."""
        degree_place = FIELD * self.space.axes
        by_degree = [0] * (self.space.degree + 1)
        for key, b in other.terms.items():
            by_degree[key >> degree_place] += abs(b)
        tails = [0, *itertools.accumulate(reversed(by_degree))]  # entry k sums the highest k degrees
        return TaylorModel(self.space, {key: abs(a) * tails[key >> degree_place] for key, a in self.terms.items()})

    def guess_quotient(self, divisor: TaylorModel) -> TaylorModel:
        """A polynomial near the quotient, by long division of the series. It need not be right (Lemma 3)."""
        leading = divisor.terms.get(0, 0)
        if leading == 0:
            return TaylorModel(self.space, {})
        extra_bits = max(0, self.space.prec + leading.bit_length() - self.norm.bit_length())
        higher_terms, key_bound = sorted(divisor.terms.items())[1:], self.space.key_bound
        left, terms = {key: c << extra_bits for key, c in self.terms.items()}, {}
        for degree in range(self.space.degree + 1):
            for i in [key for key in left if key >> (FIELD * self.space.axes) == degree]:
                terms[i] = a = left.pop(i) // leading
                for j, b in higher_terms:
                    if (key := i + j) >= key_bound:
                        break
                    left[key] = left.get(key, 0) - a * b
        return TaylorModel(self.space, terms, 0, self.scale - extra_bits - divisor.scale)

    def on_half(self, axis: int, side: int) -> TaylorModel:
        """The model on the lower (side −1) or upper (side 1) half of an axis: s becomes (s + side)/2."""
        degree, coordinate = self.space.degree, self.space.key(axis)
        terms: dict[int, int] = {}
        for key, c in self.terms.items():
            for factor in _halved_power(exponent_of(key, axis), side, degree):
                terms[key] = terms.get(key, 0) + c * factor
                key -= coordinate
        return TaylorModel(self.space, terms, self.remainder << degree, self.scale - degree, self.split_axis).rounded()


class Value(NamedTuple):
    """Two enclosures of one function."""

    model: TaylorModel
    range: Interval

    @staticmethod
    def of(model: TaylorModel) -> Value:
        return Value(model, model.range())

    def __neg__(self) -> Value:
        return Value(-self.model, -self.range)


def _log2_above(value: int) -> float:
    return value.bit_length() or -math.inf


@functools.cache
def _halved_power(power: int, side: int, degree: int) -> list[int]:
    """2^degree times the coefficients of ((s + side)/2)^power, from the highest."""
    return [(math.comb(power, k) * side**k) << (degree - power) for k in range(power + 1)]


@functools.cache
def keys_up_to(axes: int, degree: int) -> list[int]:
    """All monomials up to a degree, the lower degrees first."""
    return [key for k in range(degree + 1) for key in monomials(axes, k).keys]


@functools.cache
def exponents_of(axes: int, degree: int) -> Any:
    """A row for each axis, with its exponent in each of `keys_up_to`."""
    return np.array([[exponent_of(key, axis) for key in keys_up_to(axes, degree)] for axis in range(axes)])


class Monomials(NamedTuple):
    """All those of one degree. Each is one of the degree below, at the index `parents`, times coordinate `axes`."""

    keys: list[int]
    parents: list[int]
    axes: list[int]
    multinomials: list[int]  # the coefficient of each in (s₁ + … + sₙ)^degree


@functools.cache
def monomials(axes: int, degree: int) -> Monomials:
    if degree == 0:
        return Monomials([0], [0], [0], [1])
    below, found = monomials(axes, degree - 1), Monomials([], [], [], [])
    for parent, (key, _, last_axis, multinomial) in enumerate(zip(*below, strict=True)):
        for axis in range(last_axis, axes):  # axes never fall, so each monomial is made once
            found.keys.append(key + Space(axes, degree, 0).key(axis))
            found.parents.append(parent)
            found.axes.append(axis)
            found.multinomials.append(multinomial * degree // (exponent_of(key, axis) + 1))
    return found
