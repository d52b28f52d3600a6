import itertools

import numpy as np
import oracle
import pytest
from examples import cube_points
from flint import arb

from constructive.prover import chebyshev
from constructive.prover.enclose.basis import basis
from constructive.prover.enclose.rounding import above

SHAPES = [(1, 12), (2, 10), (3, 3), (4, 6)]


def series(terms, coefficients, u):
    return oracle.polynomial(coefficients, terms.exponents, u, arb.chebyshev_t)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_chebyshev_form_is_the_same_polynomial_to_within_its_error(shape):
    rng, terms = np.random.default_rng(20), basis(*shape)
    powers = rng.normal(size=(terms.size, 2))
    converted, error = chebyshev.from_powers(terms, powers)
    assert (error < 1e-14 * terms.size).all()
    for i, u in itertools.product(range(2), cube_points(rng, terms.variables)):
        true = oracle.polynomial(powers[:, i], terms.exponents, u)
        assert oracle.near(true, series(terms, converted[:, i], u), above(error[i]))


@pytest.mark.parametrize("shape", SHAPES)
def test_the_halves_are_the_same_polynomial_to_within_their_error(shape):
    rng, terms = np.random.default_rng(21), basis(*shape)
    whole = rng.normal(size=terms.size)
    for axis in range(terms.variables):
        matrix, error = chebyshev.halving(terms, axis)
        assert error < 1e-13
        for side, half in zip((-1, 1), (matrix @ whole).reshape(2, -1), strict=True):
            for u in cube_points(rng, terms.variables)[-5:]:
                outer = [(arb(t) + side) / 2 if j == axis else t for j, t in enumerate(u)]
                assert oracle.near(series(terms, whole, outer), series(terms, half, u), error * np.abs(whole).sum())
