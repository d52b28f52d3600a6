"""Products of Chebyshev polynomials, one for each axis, as a basis (Lemma 9b of proofs/checker.md).

The key of the monomial s₁ⁱ·s₂ʲ⋯ also names the product T_i(s₁)·T_j(s₂)⋯. Neither exceeds 1 in size, but a smooth
function has far smaller terms of high degree in this basis. So less is lost when a product is cut to a degree.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from constructive.checker.kernel.models import Space, exponent_of, exponents_of, keys_up_to

Column = Any  # an array of Python's integers: the coefficients of the first so many of `keys_up_to`
Polynomials = Callable[[int], list[int]]  # the coefficients of one of each degree


@functools.cache
def chebyshev(k: int) -> list[int]:
    """The coefficients of T_k = 2s·T_(k−1) − T_(k−2), in powers of s."""
    if k < 2:
        return [0] * k + [1]
    return [2 * a - b for a, b in zip([0, *chebyshev(k - 1)], [*chebyshev(k - 2), 0, 0], strict=True)]


def power_of_2s(k: int) -> list[int]:
    """The coefficients of (2s)^k = Σⱼ C(k, j)·T_|k−2j|, in Chebyshev polynomials."""
    coefficients = [0] * (k + 1)
    for j in range(k + 1):
        coefficients[abs(k - 2 * j)] += math.comb(k, j)
    return coefficients


def from_powers(space: Space, powers: Column) -> Column:
    """2^degree times the polynomial with these monomials, in the Chebyshev basis. It is exact."""
    degrees = _degrees(space.axes, space.degree)[: len(powers)]
    in_powers_of_2s = powers << (space.degree - degrees)
    return _substituted(space, in_powers_of_2s, power_of_2s)


def to_powers(space: Space, terms: Column) -> Column:
    """The polynomial with these Chebyshev terms, in monomials. It is exact."""
    return _substituted(space, terms, chebyshev)


def product_keys(space: Space, a: int, b: int) -> list[int]:
    """The product of the Chebyshev terms a and b is the mean of these, since 2·T_i·T_j = T_(i+j) + T_|i−j|."""
    keys = [a + b]
    for axis in range(space.axes):
        if lesser := min(exponent_of(a, axis), exponent_of(b, axis)):
            keys += [key - 2 * lesser * space.key(axis) for key in keys]
    return keys


@functools.cache
def _degrees(axes: int, degree: int) -> Column:
    return exponents_of(axes, degree).sum(axis=0).astype(object)


def _substituted(space: Space, terms: Column, polynomial: Polynomials) -> Column:
    """The terms after each factor of degree k has been replaced by `polynomial(k)`."""
    sources, factors, starts = _substitution(space.axes, space.degree, len(terms), polynomial)
    return np.add.reduceat(terms[sources] * factors, starts)


@functools.lru_cache(maxsize=256)
def _substitution(axes: int, degree: int, count: int, polynomial: Polynomials) -> tuple[Any, Any, Any]:
    """For each new term in turn, the old ones that add to it and their factors; and where each turn starts.

    A term becomes a multiple of itself plus terms of lower degree. So there is no new key, and no turn is empty.
    """
    keys = keys_up_to(axes, degree)[:count]
    turns: dict[int, list[tuple[int, int]]] = {key: [] for key in keys}
    for source, key in enumerate(keys):
        for new_key, factor in _multiplied_out(axes, key, polynomial):
            turns[new_key].append((source, factor))
    sources, factors = zip(*itertools.chain(*turns.values()), strict=True)
    *starts, _ = itertools.accumulate(map(len, turns.values()), initial=0)
    return np.array(sources), np.array(factors, object), np.array(starts)


@functools.lru_cache(maxsize=1 << 16)
def _multiplied_out(axes: int, key: int, polynomial: Polynomials) -> list[tuple[int, int]]:
    """The keys and coefficients that one term becomes."""
    terms = [(0, 1)]
    for axis in range(axes):
        coordinate, factors = Space(axes, 0, 0).key(axis), polynomial(exponent_of(key, axis))
        terms = [(old + k * coordinate, c * factor) for old, c in terms for k, factor in enumerate(factors) if factor]
    return terms
