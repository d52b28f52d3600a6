"""Index sets for polynomials of bounded total degree, and the sparse maps between their coefficients."""

from __future__ import annotations

import functools
import itertools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from constructive.prover.enclose.rounding import Array

Indices = NDArray[np.intp]

_DENSE_ENTRIES = 25_000  # tuned: beyond this a sparse product is quicker


def linear_map(rows: Indices, columns: Indices, entries: Array | float, shape: tuple[int, int]) -> Any:
    """A matrix, dense or sparse, with the given entries and zeros elsewhere."""
    if shape[0] * shape[1] <= _DENSE_ENTRIES:
        matrix = np.zeros(shape)
        matrix[rows, columns] = entries
        return matrix
    from scipy.sparse import csr_array

    return csr_array((np.broadcast_to(entries, rows.shape).copy(), (rows, columns)), shape)


class Basis:
    """All products of `variables` factors of total degree at most `degree`, lowest degree first.

    Row 0 is the constant and row 1 + j is variable j. The terms of degree k are rows starts[k] to starts[k + 1].
    """

    def __init__(self, variables: int, degree: int) -> None:
        self.variables, self.degree = variables, degree
        words = [w for k in range(degree + 1) for w in itertools.combinations_with_replacement(range(variables), k)]
        self.size = len(words)
        self.degrees = np.array([len(w) for w in words])
        self.starts = np.searchsorted(self.degrees, range(degree + 2)).tolist()
        # Each term is an earlier one, its parent, times one variable, its last.
        row = {w: i for i, w in enumerate(words)}
        self.parents = np.array([row[w[:-1]] for w in words])
        self.lasts = np.array([w[-1] if w else 0 for w in words])
        self.exponents = np.zeros((self.size, variables), np.intp)
        for start, stop in itertools.pairwise(self.starts[1:]):
            self.exponents[start:stop] = self.exponents[self.parents[start:stop]]
            self.exponents[np.arange(start, stop), self.lasts[start:stop]] += 1
        factorials = np.array([math.factorial(k) for k in range(degree + 1)])
        self.multinomials = (factorials[self.degrees] // factorials[self.exponents].prod(axis=1)).astype(float)
        if (degree + 1) ** variables > 2**64:
            raise ValueError(f"degree {degree} is too high for {variables} variables")
        self.places = np.array([(degree + 1) ** j for j in range(variables)], np.uint64)
        self.keys = self.exponents.astype(np.uint64) @ self.places
        self._by_key = np.argsort(self.keys)

    def rows(self, keys: NDArray[np.uint64]) -> Indices:
        """The rows of terms, from their exponents packed as in `keys`."""
        return self._by_key[np.searchsorted(self.keys, keys, sorter=self._by_key)]

    def support(self, rows: Indices | list[int]) -> Support:
        return _support(self, np.asarray(rows, np.intp).tobytes())

    @functools.cached_property
    def constant(self) -> Support:
        return self.support([0])

    @functools.cached_property
    def full(self) -> Support:
        return self.support(np.arange(self.size))


basis = functools.lru_cache(maxsize=128)(Basis)


class Support:
    """The terms that a polynomial may have: rising rows of a basis, the constant among them."""

    def __init__(self, basis: Basis, rows: Indices) -> None:
        self.basis, self.rows, self.size = basis, rows, len(rows)
        self.degrees = basis.degrees[rows]
        self.degree = int(self.degrees[-1])
        # This matrix times the sizes of the coefficients tells how much the polynomial moves along each axis.
        self.powers = basis.exponents[rows].T.astype(float)


@functools.lru_cache(maxsize=1024)
def _support(basis: Basis, rows: bytes) -> Support:
    return Support(basis, np.frombuffer(rows, np.intp))


class Union(NamedTuple):
    """The support of a sum, and the rows in it of the terms of each part."""

    support: Support
    left: Indices
    right: Indices


@functools.lru_cache(maxsize=1024)
def union(a: Support, b: Support) -> Union:
    rows = np.array(sorted({*a.rows.tolist(), *b.rows.tolist()}))
    return Union(a.basis.support(rows), np.searchsorted(rows, a.rows), np.searchsorted(rows, b.rows))


class Product(NamedTuple):
    """The kept terms of a·b are `gather @ (a[left] * b[right])`.

    The sizes of those that exceed the degree add up to the column sums of (grades @ |a|) * (tails @ |b|).
    """

    support: Support
    left: Indices
    right: Indices
    gather: Any
    grades: Array
    tails: Array


@functools.lru_cache(maxsize=256)
def product(a: Support, b: Support, degree: int | None = None) -> Product:
    """The plan that keeps the terms up to the basis's degree, or up to a lower one."""
    whole = a.basis
    degree = whole.degree if degree is None else degree
    # Each term of a pairs with the first so many terms of b, since those are in the order of their degrees.
    counts = np.searchsorted(b.degrees, degree - a.degrees, side="right")
    left = np.repeat(np.arange(a.size), counts)
    right = np.arange(len(left)) - np.repeat(np.cumsum(counts) - counts, counts)
    targets = whole.rows(whole.keys[a.rows[left]] + whole.keys[b.rows[right]])
    rows = np.flatnonzero(np.bincount(targets))
    gather = linear_map(np.searchsorted(rows, targets), np.arange(len(left)), 1.0, (len(rows), len(left)))
    # A term of a that has one of these degrees passes the limit with some terms of b.
    lossy = np.arange(degree - b.degree + 1, a.degree + 1)[:, None]
    grades, tails = a.degrees == lossy, b.degrees > degree - lossy
    return Product(whole.support(rows), left, right, gather, grades.astype(float), tails.astype(float))
