"""The Chebyshev basis against exact fractions."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from checking import chebyshev_term, keys, polynomial

from constructive.checker.kernel.chebyshev import from_powers, product_keys, to_powers
from constructive.checker.kernel.models import Space, TaylorModel
from constructive.checker.kernel.vectors import VectorModel

SPACES = [Space(1, 9, 44), Space(2, 5, 44), Space(3, 4, 90)]
POINT = (Fraction(2, 7), Fraction(-5, 11), Fraction(12, 13))


def series(space, terms):
    return sum(c * chebyshev_term(key, POINT[: space.axes]) for key, c in terms.items())


@pytest.mark.parametrize("space", SPACES)
def test_a_change_of_basis_keeps_the_value(space):
    rng, s = np.random.default_rng(80), POINT[: space.axes]
    for count in (1, 2, space.axes + 2, len(keys(space))):
        column = rng.integers(-999, 999, count).astype(object) * 3**60
        terms, as_series, as_powers = (
            dict(zip(keys(space)[:count], c.tolist(), strict=True))
            for c in (column, from_powers(space, column), to_powers(space, column))
        )
        assert series(space, as_series) == polynomial(TaylorModel(space, terms), s) * 2**space.degree
        assert polynomial(TaylorModel(space, as_powers), s) == series(space, terms)


@pytest.mark.parametrize("space", SPACES)
def test_a_product_of_two_terms_is_the_mean_of_its_keys(space):
    for a, b in itertools.product(keys(space), repeat=2):
        found = product_keys(space, a, b)
        mean = sum(series(space, {key: 1}) for key in found) / len(found)
        assert mean == series(space, {a: 1}) * series(space, {b: 1})


def test_a_product_that_is_cut_loses_less_than_the_monomial_that_passes_the_degree():
    space = Space(1, 5, 44)
    cube = VectorModel.of_scalar(TaylorModel(space, {3 * space.key(0): 1}))
    sixth_power = (cube * cube).scalar(0, None)
    assert 1 / 32 <= sixth_power.remainder * 2.0**sixth_power.scale < 1 / 15  # No quintic errs by less than 1/32.
