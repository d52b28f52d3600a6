"""Polynomials in one variable with exact coefficients, in Chebyshev form."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev

from constructive.claims.network import Array
from constructive.formula import Formula, number
from constructive.formula.sample import nearest_float
from constructive.formula.tree import ONE
from constructive.runtime.budget import NEVER, Deadline


@dataclass(frozen=True)
class Polynomial:
    """Σₖ termsₖ · Tₖ(t), where t = (x − middle)/radius."""

    terms: tuple[Fraction, ...]
    middle: Fraction
    radius: Fraction

    @classmethod
    def of_powers(
        cls, coefficients: Sequence[Fraction], middle: Fraction, radius: Fraction, deadline: Deadline
    ) -> Polynomial:
        """From the coefficients of 1, x, x², …"""
        rest, terms = _composed(coefficients, middle, radius, deadline), []
        for basis in _chebyshev(len(rest))[::-1]:
            deadline.enforce()
            terms.append(rest[-1] / basis[-1])
            rest = [c - terms[-1] * b for c, b in zip(rest[:-1], basis, strict=False)]
        return cls(tuple(terms[::-1]), middle, radius)

    @functools.cached_property
    def _in_t(self) -> tuple[list[int], int]:
        """The coefficients of 1, t, t², …, as numerators over one denominator."""
        denominator = math.lcm(*(c.denominator for c in self.terms))
        numerators = [0] * len(self.terms)
        for c, basis in zip(self.terms, _chebyshev(len(self.terms)), strict=True):
            whole = c.numerator * (denominator // c.denominator)
            for j, b in enumerate(basis):
                numerators[j] += whole * b
        return numerators, denominator

    @functools.cached_property
    def powers(self) -> tuple[Fraction, ...]:
        """The coefficients of 1, x, x², …"""
        numerators, denominator = self._in_t
        return tuple(c / denominator for c in _composed(numerators, -self.middle / self.radius, 1 / self.radius))

    def exactly(self, x: Fraction) -> Fraction:
        numerators, denominator = self._in_t
        top, bottom = ((x - self.middle) / self.radius).as_integer_ratio()
        total, scale = numerators[-1], 1
        for c in numerators[-2::-1]:
            scale *= bottom
            total = total * top + c * scale
        return Fraction(total, scale * denominator)

    def scaled(self, x: Array) -> Array:
        """t, in floating point."""
        near, rest, radius = self._range_in_floats
        return (x - near - rest) / radius

    @functools.cached_property
    def _range_in_floats(self) -> tuple[float, float, float]:
        near = float(self.middle)
        return near, float(self.middle - Fraction(near)), float(self.radius)

    @functools.cached_property
    def floats(self) -> Array:
        return np.array([nearest_float(c) for c in self.terms])

    def sample(self, x: Array) -> Array:
        """Approximate values."""
        return np.asarray(chebyshev.chebval(self.scaled(x), self.floats), float)

    def basis(self, x: Array) -> Array:
        """A row for each point, with the approximate value of each Tₖ."""
        return np.asarray(chebyshev.chebvander(self.scaled(x), len(self.terms) - 1), float)

    def formula(self, x: Formula) -> Formula:
        """Exactly this polynomial, in a form on which intervals stay narrow."""
        t = x - self.middle if self.middle else x
        t = t if self.radius == 1 else t * (1 / self.radius)
        numerators, denominator = self._in_t
        if sum(map(abs, numerators)) <= 64 * denominator * sum(map(abs, self.terms)):
            return _horner([Fraction(c, denominator) for c in numerators], t)

        # The usual recurrence would widen intervals by a factor at each of n levels; doubling has log n levels.
        @functools.cache
        def basis(k: int) -> Formula:
            return (ONE, t)[k] if k < 2 else 2 * basis(k // 2) * basis(k - k // 2) - basis(k % 2)

        return sum((c * basis(k) for k, c in enumerate(self.terms) if k and c), number(self.terms[0]))


@functools.lru_cache(maxsize=4)
def _chebyshev(count: int) -> list[list[int]]:
    """The coefficients of T₀, T₁, …. NumPy's conversions would pass through floats."""
    rows = [[1], [0, 1]]
    while len(rows) < count:
        rows.append([2 * a - b for a, b in zip([0, *rows[-1]], [*rows[-2], 0, 0], strict=True)])
    return rows[:count]


def _horner(coefficients: Sequence[Fraction], x: Formula) -> Formula:
    return functools.reduce(
        lambda total, c: c + x * total if c else x * total, coefficients[-2::-1], number(coefficients[-1])
    )


def _composed(coefficients: Sequence[Any], a: Fraction, b: Fraction, deadline: Deadline = NEVER) -> list[Fraction]:
    """The coefficients of p(a + b·x), from those of p."""
    result: list[Fraction] = []
    for c in reversed(coefficients):
        deadline.enforce()
        result = [a * u + b * v for u, v in zip([*result, Fraction(0)], [Fraction(0), *result], strict=True)]
        result[0] += c
    return result
