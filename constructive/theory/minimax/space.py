"""The polynomials with chosen powers, in a basis that is fit for floating point."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from constructive.errors import NotReached
from constructive.formula import Formula
from constructive.formula.sample import Array
from constructive.runtime.budget import Deadline
from constructive.theory.minimax.polynomial import Polynomial

_WELL_CONDITIONED = 16.0  # tuned


def progression(powers: Sequence[int]) -> tuple[int, int, list[int]]:
    """m, s and exponents k such that the increasing powers are m + s·k, with s as large as can be."""
    lowest = powers[0] if powers else 0
    step = math.gcd(*(power - lowest for power in powers)) or 1
    return lowest, step, [(power - lowest) // step for power in powers]


@dataclass(frozen=True)
class Member:
    """The polynomial x^lowest · inner(x^step)."""

    inner: Polynomial
    lowest: int = 0
    step: int = 1

    def exactly(self, x: Fraction) -> Fraction:
        value = self.inner.exactly(x**self.step if self.step > 1 else x)
        return value * x**self.lowest if self.lowest else value

    def sample(self, x: Array) -> Array:
        return x**self.lowest * self.inner.sample(x**self.step)

    def formula(self, x: Formula) -> Formula:
        inner = self.inner.formula(x**self.step if self.step > 1 else x)
        return (x**self.lowest if self.lowest > 1 else x) * inner if self.lowest else inner

    @property
    def coefficients(self) -> list[Fraction]:
        """Of 1, x, x², …"""
        coefficients = [Fraction(0)] * (self.lowest + self.step * (len(self.inner.terms) - 1) + 1)
        coefficients[self.lowest :: self.step] = self.inner.powers
        return coefficients

    def has_only(self, powers: Sequence[int]) -> bool:
        """Whether every other power has the coefficient 0."""
        others = {self.lowest + self.step * k for k in range(len(self.inner.terms))} - set(powers)
        return not others or not any(c for power, c in enumerate(self.coefficients) if power in others)


class Space:
    """The combinations of some powers of x, between two ends. Each member has exactly those powers.

    The basis is that of Chebyshev for `Member.inner`. If powers are missing from that, it is `_span` instead, whose
    rows are the Chebyshev coefficients of polynomials that lack them.
    """

    def __init__(self, powers: Sequence[int], ends: Sequence[tuple[Fraction, Fraction]], deadline: Deadline) -> None:
        lowest, step, exponents = progression(powers)
        self.size = len(exponents)
        reached = [end**step for pair in ends for end in pair]
        if any(low < 0 < high for low, high in ends):
            reached.append(Fraction(0))
        low, high = min(reached), max(reached)
        if not 1e-290 < high - low < 1e301:
            raise NotReached("these powers leave the range of float64 on this domain: scale the variable")
        # Short numbers keep the coefficients short, and any range near the true one gives as good a basis.
        unit = Fraction(2) ** (math.frexp(high - low)[1] - 24)
        middle, radius = (round(length / 2 / unit) * unit for length in (high + low, high - low))
        count = max(exponents, default=0) + 1
        self.zero = Member(Polynomial((Fraction(0),) * count, middle, radius), lowest, step)
        self._span = None if self.size == count else _orthogonal(exponents, self.zero.inner, deadline)

    def basis(self, x: Array) -> Array:
        """A row for each point, with the value of each polynomial of the basis."""
        zero = self.zero
        values = zero.inner.basis(x**zero.step) * (x**zero.lowest)[:, None]
        return values if self._span is None else values @ self._span.floats.T

    def moved(self, member: Member, change: Array, unit: Fraction) -> Member:
        """The member plus so many units of each polynomial of the basis, exactly."""
        steps = [unit * Fraction(c) for c in change.tolist()]
        if self._span is not None:
            steps = list(np.array(steps, object) @ self._span.rows / self._span.denominator)
        terms = tuple(a + b for a, b in zip(member.inner.terms, steps, strict=True))
        return replace(member, inner=replace(member.inner, terms=terms))


class _Span:
    """Rows of integers over one denominator, a power of 2. Each row is scaled to a largest entry of about 1."""

    def __init__(self, rows: np.ndarray) -> None:
        lengths = [int(abs(row).max()).bit_length() for row in rows]
        self.rows = rows << np.array([max(lengths) - length for length in lengths], object)[:, None]
        self.denominator = Fraction(1 << max(lengths, default=0))
        self.floats = (self.rows / int(self.denominator)).astype(float)


def _orthogonal(exponents: Sequence[int], like: Polynomial, deadline: Deadline) -> _Span:
    """A nearly orthogonal basis for these powers. Floats choose each combination of rows, which is then exact."""
    rows = np.zeros((len(exponents), len(like.terms)), object)
    for row, exponent in zip(rows, exponents, strict=True):
        terms = Polynomial.of_powers([Fraction(0)] * exponent + [Fraction(1)], like.middle, like.radius, deadline).terms
        denominator = math.lcm(*(c.denominator for c in terms))
        row[: len(terms)] = [int(c * denominator) for c in terms]
    span = _Span(rows)
    while len(rows) and np.linalg.cond(span.floats) > _WELL_CONDITIONED:
        # The identity below the rows keeps the factor invertible where floats see no difference between them.
        triangle = np.linalg.qr(np.vstack([span.floats.T, 2.0**-44 * np.eye(len(rows))]), "r")
        combinations = np.tril(np.linalg.inv(triangle).T)
        combined = []
        for combination in np.round(combinations * 2.0**24).tolist():
            deadline.enforce()
            combined.append(np.array(list(map(int, combination)), object) @ span.rows)
        span = _Span(np.array(combined, object))
    return span
