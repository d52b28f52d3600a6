"""Short polynomials for power series, with a bound on their error that is found in exact arithmetic.

The lemma is in proofs/export.md.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from constructive.claims.arithmetic import FORMATS

_TERMS = 40  # of a series, before it is shortened


class Series(NamedTuple):
    """Σ coefficient(k)·rᵏ for |r| <= radius < 1. No coefficient is larger than 1 in size."""

    coefficient: Callable[[int], Fraction]
    radius: Fraction


class Shortened(NamedTuple):
    """Horner's rule on the coefficients, the lowest first, is within `error` of the series at each float r."""

    coefficients: tuple[float, ...]
    error: Fraction


@functools.cache
def shortened(series: Series, degree: int, precision: str) -> Shortened:
    """Economise the series: leave out its terms above the degree in the basis of Chebyshev's polynomials."""
    radius, terms = series.radius, _in_chebyshev_terms(series)
    kept = [c / radius**k for k, c in enumerate(chebyshev.cheb2poly(terms[: degree + 1]))]
    stored = [Fraction(float(np.dtype(precision).type(float(c)))) for c in kept]

    tail = radius**_TERMS / (1 - radius)
    left_out = sum(map(abs, terms[degree + 1 :]))  # |T_k| <= 1
    storing = sum(abs(a - b) * radius**k for k, (a, b) in enumerate(zip(kept, stored, strict=True)))
    return Shortened(tuple(map(float, stored)), tail + left_out + storing + _rounding(stored, radius, precision))


def largest_size(series: Series) -> Fraction:
    """A bound on the size of the series."""
    return series.radius**_TERMS / (1 - series.radius) + Fraction(sum(map(abs, _in_chebyshev_terms(series))))


@functools.cache
def _in_chebyshev_terms(series: Series) -> np.ndarray:
    """The coefficients of T_k(r/radius), as fractions."""
    return chebyshev.poly2cheb(np.array([series.coefficient(k) * series.radius**k for k in range(_TERMS)], object))


def _rounding(coefficients: list[Fraction], radius: Fraction, precision: str) -> Fraction:
    """Follow Horner's rule from the top, with a bound on the size of each partial sum."""
    floats = FORMATS[precision]
    u, size, error = floats.unit_roundoff, abs(coefficients[-1]), Fraction(0)
    for coefficient in coefficients[-2::-1]:
        of_product = u * size * radius + floats.least_normal
        total = size * radius + of_product + abs(coefficient)
        error = error * radius + of_product + u * total
        size = total * (1 + u)
    return error
