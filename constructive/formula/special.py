"""Special functions, as elementary formulas with a bound on their error, to any precision (proofs/special.md).

A node `special` has one argument, and a `Special` as its value. The engines enclose its `expansion` as any formula.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable
from fractions import Fraction
from typing import Any, Literal, NamedTuple

from constructive import limits
from constructive.formula.closed import closed
from constructive.formula.tree import ONE, PI, ZERO, Formula, apply, number, substitute, variable

_NAMES = {("J", 0): "j0", ("J", 1): "j1", ("I", 0): "i0", ("I", 1): "i1", ("lgamma", 0): "lgamma", ("K", 0): "ellipk"}
_T = variable("t")


class Expansion(NamedTuple):
    """The function is within `error` of this formula in t."""

    formula: Formula
    error: Fraction


class Special(NamedTuple):
    """A Bessel function J or I of some order, a derivative of lgamma of some order, or the elliptic integral K."""

    family: Literal["J", "I", "lgamma", "K"]
    order: int = 0

    def __call__(self, u: Formula) -> Formula:
        return Formula("special", (u,), self)

    @property
    def name(self) -> str:
        return _NAMES.get(self, f"{self.family}_{self.order}")

    @property
    def bounds(self) -> tuple[float, float]:
        """It is enclosed only strictly between these."""
        most = limits.BESSEL_ARGUMENT + 1
        return {"lgamma": (0, math.inf), "K": (-math.inf, 1)}.get(self.family, (-most, most))

    def exact_value(self, u: Formula) -> Formula | None:
        if self.family in ("J", "I") and u is ZERO:
            return ZERO if self.order else ONE
        if self == ("lgamma", 0) and u in (ONE, number(2)):
            return ZERO
        return PI / 2 if self.family == "K" and u is ZERO else None

    def derivative(self, u: Formula) -> Formula:
        above = self._replace(order=self.order + 1)(u)
        if self.family == "lgamma":
            return above
        if self.family == "K":
            square = apply("sin", _T) ** 2
            slope = closed(
                "integral", [ZERO, PI / 2], [square / 2 * (1 - variable("m") * square) ** Fraction(-3, 2)], "t"
            )
            return substitute(slope, {"m": u})
        above = -above if self.family == "J" else above
        return (self._replace(order=self.order - 1)(u) + above) / 2 if self.order else above

    def sample(self, x: Any) -> Any:
        from scipy import special

        if self.family == "lgamma":
            return special.polygamma(self.order - 1, x) if self.order else special.gammaln(x)
        if self in _NAMES:
            return getattr(special, self.name)(x)
        return (special.jv if self.family == "J" else special.iv)(self.order, x)

    def expansion(self, low: Fraction, high: Fraction, bits: int) -> Expansion:
        """One that holds from `low` to `high`, which lie within `bounds`, and errs by about 2^−bits."""
        if self.family == "lgamma":
            return _stirling(self.order, bits)
        if self.family == "K":
            lopsided = max(math.ceil(1 - low), math.ceil(1 / (1 - high)))  # at least 1 − t and its reciprocal
            return _mean_iteration(lopsided.bit_length(), bits)
        return _midpoint_rule(self, max(math.ceil(-low), math.ceil(high), 1), bits)


@functools.lru_cache(maxsize=256)
def _midpoint_rule(bessel: Special, reach: int, bits: int) -> Expansion:
    """Bessel's integral is periodic, so a rule with 4·count points errs only by the functions of those orders."""
    n, is_modified = bessel.order, bessel.family == "I"
    count = (reach + n) // 4 + 1
    growth = 3**reach if is_modified else 1
    while (error := 4 * growth * _power_term(Fraction(reach, 2), 4 * count - n)) * 2**bits > 1:
        count += 1 + count // 16
    wave = ("sin" if n % 2 else "cos") + "h" * is_modified
    angles = [PI * Fraction(2 * k + 1, 4 * count) for k in range(count)]
    terms = [apply(wave, _T * apply("sin", angle)) for angle in angles]
    if n:
        terms = [term * apply("sin" if n % 2 else "cos", n * angle) for term, angle in zip(terms, angles, strict=True)]
    sign = -1 if is_modified and n // 2 % 2 else 1
    return Expansion(_sum(terms) * Fraction(sign, count), error)


def _power_term(x: Fraction, k: int) -> Fraction:
    return x**k / math.factorial(k)


@functools.lru_cache(maxsize=64)
def _stirling(order: int, bits: int) -> Expansion:
    """Stirling's series at z = t + shift, differentiated term by term. It errs by less than its first omitted term."""
    shift = bits // 5 + order + 2
    z = _T + shift

    def coefficient(k: int) -> Fraction:
        """That of z^−(2k − 1 + order)."""
        return _bernoulli(2 * k) * (-1) ** order * Fraction(math.factorial(2 * k - 2 + order), math.factorial(2 * k))

    def size(k: int) -> Fraction:
        return abs(coefficient(k)) / shift ** (2 * k - 1 + order)

    omitted = next(k for k in range(2, 3 * shift) if size(k) * 2**bits <= 1 or k == 3 * shift - 1)
    series, step = number(coefficient(omitted - 1)), z**-2
    for k in range(omitted - 2, 0, -1):
        series = series * step + coefficient(k)
    series *= z ** -(1 + order)
    steps = [_T + j if j else _T for j in range(shift)]
    if order == 0:
        main = (z - Fraction(1, 2)) * apply("log", z) - z + apply("log", 2 * PI) / 2
        return Expansion(main + series - _sum(apply("log", x) for x in steps), size(omitted))
    factor = (-1) ** order * math.factorial(order - 1)  # minus that of the logarithm's derivative of this order
    first = apply("log", z) if order == 1 else z ** (1 - order) * Fraction(factor, order - 1)
    return Expansion(first + series + factor * (z**-order / 2 + _sum(x**-order for x in steps)), size(omitted))


@functools.cache
def _bernoulli(n: int) -> Fraction:
    return -sum(math.comb(n + 1, k) * _bernoulli(k) for k in range(n)) / Fraction(n + 1) if n else Fraction(1)


@functools.lru_cache(maxsize=64)
def _mean_iteration(log2_ratio: int, bits: int) -> Expansion:
    """K is π/2 over the arithmetic-geometric mean of 1 and √(1 − t), whose ratio is at most 2^log2_ratio."""
    closing, squaring = log2_ratio.bit_length(), ((bits + log2_ratio) * 2 // 3).bit_length()
    a, b = ONE, apply("sqrt", 1 - _T)
    for _ in range(closing + squaring):
        a, b = (a + b) / 2, apply("sqrt", a * b)
    return Expansion(PI / (a + b), Fraction(4 << log2_ratio, 3 ** (1 << squaring)))


def _sum(terms: Iterable[Formula]) -> Formula:
    first, *others = terms
    return sum(others, first)
