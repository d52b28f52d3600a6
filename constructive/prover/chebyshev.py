"""Polynomials on [−1, 1]ⁿ in products of Chebyshev polynomials, each of which is at most 1 in size.

Coefficients run down the first axis, in the order of a `Basis`. The matrices here have exact dyadic entries.
"""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy as np

from constructive.prover.enclose.basis import Basis, linear_map
from constructive.prover.enclose.rounding import Array, gamma


def _times_t(coefficients: Array) -> Array:
    """t·T_k = (T_{k+1} + T_{|k−1|})/2, for a series whose last coefficient is 0."""
    product = (np.roll(coefficients, 1) + np.append(coefficients[1:], 0)) / 2
    product[1] += coefficients[0] / 2
    return product


@functools.cache
def _from_powers(degree: int) -> Array:
    """Column k is tᵏ. Its entries are >= 0 and add up to 1."""
    matrix = np.eye(degree + 1)
    for k in range(1, degree + 1):
        matrix[:, k] = _times_t(matrix[:, k - 1])
    return matrix


@functools.cache
def _on_half(degree: int, side: int) -> Array:
    """Column k is T_k((t + side)/2)."""
    matrix = np.eye(degree + 1)
    matrix[:2, 1] = side / 2, 0.5
    for k in range(2, degree + 1):
        matrix[:, k] = _times_t(matrix[:, k - 1]) + side * matrix[:, k - 1] - matrix[:, k - 2]
    return matrix


def _along(terms: Basis, axis: int, *matrices: Array) -> Any:
    """Triangular maps of one variable, applied along an axis, with their results stacked."""
    exponents = terms.exponents[:, axis]
    entries = np.stack([matrix.T[exponents] for matrix in matrices])
    which, columns, lowered = np.nonzero(entries)
    rows = terms.rows(terms.keys[columns] - (exponents[columns] - lowered).astype(np.uint64) * terms.places[axis])
    shape = (len(matrices) * terms.size, terms.size)
    return linear_map(rows + which * terms.size, columns, entries[which, columns, lowered], shape)


@functools.lru_cache(maxsize=64)
def _conversions(terms: Basis) -> list[Any]:
    return [_along(terms, axis, _from_powers(terms.degree)) for axis in range(terms.variables)]


def from_powers(terms: Basis, coefficients: Array) -> tuple[Array, Array]:
    """The same polynomials in Chebyshev form, and how far rounding may have moved each, up to `above`."""
    columns = coefficients.reshape(terms.size, -1)
    for conversion in _conversions(terms):
        columns = conversion @ columns
    error = gamma(terms.variables * (terms.degree + 1)) * np.abs(coefficients).sum(axis=0)
    return columns.reshape(coefficients.shape), error


class Halving(NamedTuple):
    """`matrix` gives the lower half's coefficients above the upper half's, to within error·Σ|coefficients|."""

    matrix: Any
    error: float


@functools.lru_cache(maxsize=512)
def halving(terms: Basis, axis: int) -> Halving:
    halves = _on_half(terms.degree, -1), _on_half(terms.degree, 1)
    return Halving(_along(terms, axis, *halves), gamma(terms.degree + 1) * np.abs(halves[1]).sum(axis=0).max())
