"""Taylor models in Python's integers. See "Models" in proofs/checker.md."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from dataclasses import dataclass, field
from typing import NamedTuple

from constructive.checker.intervals import Interval

FIELD = 6  # bits of one exponent in a key
MASK = (1 << FIELD) - 1
HIGHEST_DEGREE = MASK // 2
_ROUNDING_BITS = 14  # a radius of so few of the last bits is put down to rounding


class Space(NamedTuple):
    """Polynomials in so many variables s ∈ [−1, 1], up to a total degree, with `prec` bits.

    A monomial's key packs its exponents, under its total degree: multiplying monomials adds their keys.
    """

    axes: int
    degree: int
    prec: int

    def key(self, axis: int) -> int:
        return 1 << FIELD * self.axes | 1 << FIELD * axis


@dataclass(slots=True)
class Model:
    """The functions within radius · 2^scale of the polynomial Σ terms[key] · s^key · 2^scale.

    `blame` is the axis whose halving should shrink the radius most, or None if the radius is rounding.
    It steers the search, and no proof rests on it.
    """

    space: Space
    terms: dict[int, int]
    radius: int = 0
    scale: int = 0
    blame: int | None = None
    norm: int = field(init=False)  # bounds the polynomial, in units of 2^scale

    def __post_init__(self) -> None:
        self.norm = sum(map(abs, self.terms.values()))
        if self.radius <= self.norm >> self.space.prec - _ROUNDING_BITS:
            self.blame = None

    @staticmethod
    def constant(space: Space, value: Interval, blame: int | None = None) -> Model:
        scale = max((end[2] + end[3] for end in (value.lo, value.hi) if end[1]), default=0) - space.prec
        low, high = value.integers(scale)
        middle = (low + high) >> 1
        return Model(space, {0: middle} if middle else {}, high - middle, int(scale), blame)

    @property
    def magnitude(self) -> float:
        """The base-2 logarithm of a bound on the functions."""
        return _length(self.norm + self.radius) + self.scale

    @property
    def blur(self) -> float:
        """The base-2 logarithm of a bound on the radius."""
        return _length(self.radius) + self.scale

    def range(self) -> Interval:
        centre = self.terms.get(0, 0)
        reach = self.norm - abs(centre) + self.radius
        return Interval.scaled(centre - reach, centre + reach, self.scale, self.space.prec)

    def heaviest(self) -> int | None:
        """The axis along which the model varies most."""
        if self.radius >= self.norm - abs(self.terms.get(0, 0)):
            return self.blame
        if self.space.axes == 1:
            return 0
        items = self.terms.items()
        return max(range(self.space.axes), key=lambda j: sum(abs(c) * (key >> FIELD * j & MASK) for key, c in items))

    def at_scale(self, scale: int) -> Model:
        shift = scale - self.scale
        if not shift:
            return self
        if shift < 0:
            terms = {key: c << -shift for key, c in self.terms.items()}
            return Model(self.space, terms, self.radius << -shift, scale, self.blame)
        terms = {key: rounded for key, c in self.terms.items() if (rounded := (c >> shift - 1) + 1 >> 1)}
        used = functools.reduce(operator.or_, self.terms.values(), 0)
        lost = len(self.terms) if (used & -used).bit_length() <= shift else 0
        radius = -(-self.radius >> shift)
        return Model(self.space, terms, radius + lost, scale, self.blame)

    def rounded(self) -> Model:
        excess = (self.norm + self.radius).bit_length() - self.space.prec
        return self.at_scale(self.scale + excess) if excess > 0 else self

    def __neg__(self) -> Model:
        terms = {key: -c for key, c in self.terms.items()}
        return Model(self.space, terms, self.radius, self.scale, self.blame)

    def __add__(self, other: Model) -> Model:
        if not (other.norm or other.radius):
            return self
        if not (self.norm or self.radius):
            return other
        top = int(max(self.magnitude, other.magnitude))
        scale = max(min(self.scale, other.scale), top - self.space.prec)
        a, b = self.at_scale(scale), other.at_scale(scale)
        terms = a.terms | b.terms
        for key in a.terms.keys() & b.terms.keys():
            terms[key] += a.terms[key]
        return Model(self.space, terms, a.radius + b.radius, scale, (a if a.radius > b.radius else b).blame)

    def __sub__(self, other: Model) -> Model:
        return self + -other

    def __mul__(self, other: Model) -> Model:
        if len(self.terms) > len(other.terms):
            return other * self
        terms: dict[int, int] = {}
        if self.terms.keys() <= {0}:
            terms = {key: a * b for a in self.terms.values() for key, b in other.terms.items()}
            dropped = 0
        else:
            ordered, beyond = sorted(other.terms.items()), self.space.degree + 1 << FIELD * self.space.axes
            for i, a in self.terms.items():
                for j, b in ordered:
                    if (key := i + j) >= beyond:
                        break
                    terms[key] = terms.get(key, 0) + a * b
            dropped = self._dropped(other).norm
        mine, theirs = self.radius * (other.norm + other.radius), other.radius * self.norm
        blame = self.blame if mine > theirs else other.blame
        if dropped > max(mine, theirs):
            blame = (self._dropped(other) + other._dropped(self)).heaviest() if self.space.axes > 1 else 0
        return Model(self.space, terms, mine + theirs + dropped, self.scale + other.scale, blame).rounded()

    def _dropped(self, other: Model) -> Model:
        """For each term, a bound on its products with terms of `other` that pass the degree."""
        place, degree = FIELD * self.space.axes, self.space.degree
        sizes = [0] * (degree + 1)
        for key, b in other.terms.items():
            sizes[key >> place] += abs(b)
        tops = [0, *itertools.accumulate(reversed(sizes))]  # of the highest k degrees
        return Model(self.space, {key: abs(a) * tops[key >> place] for key, a in self.terms.items()})

    def divided_roughly(self, other: Model) -> Model:
        """A polynomial near the quotient, by long division of the series. It encloses nothing."""
        if not (lead := other.terms.get(0, 0)):
            return Model(self.space, {})
        extra = max(0, self.space.prec + lead.bit_length() - self.norm.bit_length())
        place, ordered = FIELD * self.space.axes, sorted(other.terms.items())[1:]
        left, terms = {key: c << extra for key, c in self.terms.items()}, {}
        beyond = self.space.degree + 1 << place
        for degree in range(self.space.degree + 1):
            for i in [key for key in left if key >> place == degree]:
                terms[i] = a = left.pop(i) // lead
                for j, b in ordered:
                    if (key := i + j) >= beyond:
                        break
                    left[key] = left.get(key, 0) - a * b
        return Model(self.space, terms, 0, self.scale - extra - other.scale)

    def half(self, axis: int, side: int) -> Model:
        """The model on the lower (side −1) or upper (side 1) half of an axis: s becomes (s + side)/2."""
        degree, step = self.space.degree, self.space.key(axis)
        terms: dict[int, int] = {}
        for key, c in self.terms.items():
            for factor in _binomials(key >> FIELD * axis & MASK, side, degree):
                terms[key] = terms.get(key, 0) + c * factor
                key -= step
        return Model(self.space, terms, self.radius << degree, self.scale - degree, self.blame).rounded()

    def mean(self) -> Interval:
        """Enclose the mean over the cube."""
        total = 0
        for key, c in self.terms.items():
            powers = [key >> FIELD * j & MASK for j in range(self.space.axes)]
            total += 0 if any(e % 2 for e in powers) else c // math.prod(e + 1 for e in powers)
        high = total + len(self.terms) - (0 in self.terms) + self.radius
        return Interval.scaled(total - self.radius, high, self.scale, self.space.prec)


def _length(value: int) -> float:
    return value.bit_length() or -math.inf


@functools.cache
def _binomials(power: int, side: int, degree: int) -> list[int]:
    """2^degree times the coefficients of ((s + side)/2)^power, from the highest."""
    return [math.comb(power, k) * side**k << degree - power for k in range(power + 1)]


class Monomials(NamedTuple):
    """Those of one degree: each is an earlier one, its parent in the degree below, times a variable."""

    keys: list[int]
    parents: list[int]
    axes: list[int]
    counts: list[int]  # multinomial coefficients


@functools.cache
def monomials(axes: int, degree: int) -> Monomials:
    if not degree:
        return Monomials([0], [0], [0], [1])
    below, found = monomials(axes, degree - 1), []
    for parent, (key, _, last, count) in enumerate(zip(*below, strict=True)):
        for j in range(last, axes):
            power = (key >> FIELD * j & MASK) + 1
            found.append((key + Space(axes, 0, 0).key(j), parent, j, count * degree // power))
    return Monomials(*map(list, zip(*found, strict=True)))
