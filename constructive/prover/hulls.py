"""A bound on a polynomial in Chebyshev form that is far sharper than the sum of its sizes (proofs/search.md).

As u runs over [−1, 1], the pair (T₁(u), T₂(u)) stays inside a polygon. The terms of degree at most 2 in each variable
are linear in each such pair, so together they are largest where every pair is at a vertex.
"""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np

from constructive.prover.enclose.basis import Basis, Indices
from constructive.prover.enclose.rounding import Array, above, gamma, up

# Each row has T₀, T₁ and perhaps T₂ at one vertex. The polygon is cut out by the parabola's tangents at −1, 0 and 1.
_POLYGON = np.array([[1, -1, 1], [1, -0.5, -1], [1, 0.5, -1], [1, 1, 1]])
_SEGMENT = np.array([[1.0, -1], [1, 1]])
# Tuned. These affect speed and sharpness, never the truth of a bound.
_MOST_VERTICES = 1 << 16
_BLOCK = 1 << 16  # values at vertices that are computed at a time


class _Hull(NamedTuple):
    """The terms in `rows` go to `places` in a matrix C, and left·C·right has their sum at each vertex."""

    rows: Indices
    is_other: Array  # 1 for each of the other terms, and 0 for these
    places: Indices
    left: Array
    right: Array


def has_hull(terms: Basis) -> bool:
    return terms.variables > 2 and len(_SEGMENT) ** terms.variables <= _MOST_VERTICES


@functools.lru_cache(maxsize=64)
def _hull(terms: Basis) -> _Hull:
    n = terms.variables
    vertices = _POLYGON if len(_POLYGON) ** n <= _MOST_VERTICES else _SEGMENT
    powers = vertices.shape[1]
    is_inside = terms.exponents.max(axis=1) < powers
    places = terms.exponents[is_inside] @ powers ** np.arange(n - 1, -1, -1)
    left = functools.reduce(np.kron, [vertices] * (n - n // 2))
    right = functools.reduce(np.kron, [vertices] * (n // 2))
    return _Hull(np.flatnonzero(is_inside), 1.0 * ~is_inside, places, left, np.ascontiguousarray(right.T))


def upper_bounds(terms: Basis, polynomials: Array, two_sided: bool) -> Array:
    """A bound on each column's polynomial on [−1, 1]ⁿ, or on its size."""
    rows, is_other, places, left, right = _hull(terms)
    count, sizes = polynomials.shape[1], np.abs(polynomials)
    matrices = np.zeros((count, left.shape[1] * len(right)))
    matrices[:, places] = polynomials[rows].T
    times_right = (matrices.reshape(-1, len(right)) @ right).reshape(count, left.shape[1], -1)
    vertices = len(left) * right.shape[1]
    step = max(1, _BLOCK // vertices)
    tops = np.empty(count)
    for start in range(0, count, step):
        values = (left @ times_right[start : start + step]).reshape(-1, vertices)
        highest = values.max(axis=1)
        tops[start : start + step] = np.maximum(highest, -values.min(axis=1)) if two_sided else highest
    # No entry of the two matrices exceeds 1 in size.
    rounding = gamma(left.shape[1] + len(right)) * sizes.sum(axis=0)
    return up(tops + above(is_other @ sizes + rounding))
