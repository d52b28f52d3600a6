import itertools
from fractions import Fraction

import numpy as np
import oracle
import pytest
from flint import arb

from constructive.prover import hulls
from constructive.prover.enclose.basis import basis
from constructive.prover.enclose.rounding import ieee
from constructive.prover.pieces import Pieces

POLYGON = np.array([(2, -2, 2), (2, -1, -2), (2, 1, -2), (2, 2, 2)], object)  # twice T₀, T₁ and T₂ at each vertex
SEGMENT = np.array([(2, -2), (2, 2)], object)


def exact_hull(terms, column, two_sided):
    """The bound of proofs/search.md, in whole numbers."""
    n, vertices = terms.variables, POLYGON if terms.variables < 9 else SEGMENT
    low, others = np.zeros((vertices.shape[1],) * n, object), 0
    for exponents, c in zip(terms.exponents.tolist(), map(Fraction, column.tolist()), strict=True):
        if max(exponents) < vertices.shape[1]:
            low[tuple(exponents)] = int(c * 2**1074)
        else:
            others += abs(c)
    for _ in range(n):
        low = np.tensordot(low, vertices, (0, 1))
    return Fraction((abs(low) if two_sided else low).max(), 2 ** (1074 + n)) + others


@pytest.mark.parametrize("two_sided", [False, True])
@pytest.mark.parametrize("size", [1.0, 1e-322])
@pytest.mark.parametrize(("variables", "degree"), [(3, 2), (3, 6), (4, 4), (5, 3), (9, 2)])
def test_the_bound_is_just_above_that_of_exact_arithmetic(variables, degree, size, two_sided, monkeypatch):
    monkeypatch.setattr(hulls, "_BLOCK", 2048)
    rng, terms = np.random.default_rng(variables), basis(variables, degree)
    columns = size * rng.normal(size=(terms.size, 40 if variables == 3 else 5))
    columns[0] += size * rng.choice([-30, 0, 30], columns.shape[1])
    with ieee():
        bounds = hulls.upper_bounds(terms, columns, two_sided)
    for column, bound in zip(columns.T, bounds.tolist(), strict=True):
        assert 0 <= Fraction(bound) - exact_hull(terms, column, two_sided) < 1e-6 * size + 1e-100


def test_rounding_is_charged_on_the_sizes_of_terms_that_cancel():
    rng, terms = np.random.default_rng(11), basis(4, 2)
    columns = rng.normal(size=(terms.size, 60))
    columns[0] = 0
    columns[0] = [-float(exact_hull(terms, column, False)) for column in columns.T]
    with ieee():
        bounds = hulls.upper_bounds(terms, columns, False)
    for column, bound in zip(columns.T, bounds.tolist(), strict=True):
        assert exact_hull(terms, column, False) <= bound
        assert bound > oracle.gamma(16) * oracle.total(np.abs(column))  # two sums of nine terms, less the true error


@pytest.mark.parametrize("two_sided", [False, True])
def test_the_last_sum_is_rounded_up(two_sided):
    terms = basis(4, 2)
    columns = np.zeros((terms.size, 30))
    columns[0] = 1 + np.random.default_rng(13).random(30)
    with ieee():
        bounds = hulls.upper_bounds(terms, columns, two_sided)
    for constant, bound in zip(columns[0].tolist(), bounds.tolist(), strict=True):
        assert bound >= constant * (1 + oracle.gamma(18))


def piece_of(terms, polynomials, remainder):
    n = terms.variables
    coefficients = np.array(polynomials).T[:, :, None]
    return Pieces(terms, coefficients, np.full(1, remainder), np.zeros(1, int), np.zeros((n, 1)), np.ones((n, 1)))


@pytest.mark.parametrize("two_sided", [False, True])
@pytest.mark.parametrize("constraints", [0, 1, 2])
def test_a_sharpened_piece_holds_its_polynomial_and_its_remainder(constraints, two_sided):
    rng, terms, sharpened, compared = np.random.default_rng(12), basis(3, 3), 0, 0
    points = np.array(list(itertools.product([-1, -0.5, 0, 0.5, 1], repeat=3)))
    chebyshev = np.cos(terms.exponents[:, None] * np.arccos(points)).prod(axis=2)
    for _ in range(25):
        polynomials = rng.normal(size=(1 + constraints, terms.size)) * 0.3**terms.degrees
        piece, variation = piece_of(terms, polynomials, 0.5), np.abs(polynomials[0, 1:]).sum(keepdims=True)
        with ieee():
            plain = piece.upper(variation, two_sided)
            sharp = piece.upper(variation, two_sided, plain)
        sharpened += (sharp < plain).item()
        values, *margins = polynomials @ chebyshev
        scores = np.abs(values) if two_sided else values
        inside = np.flatnonzero(np.min([np.ones(len(points)), *margins], axis=0) > 1e-9)
        for point in points[inside[np.argsort(scores[inside])[-2:]]]:
            true = oracle.polynomial(polynomials[0], terms.exponents, point, arb.chebyshev_t)
            assert (abs(true) if two_sided else true) + 0.5 <= sharp.item()
            compared += 1
    assert sharpened >= 8 and compared >= 20


def test_a_hull_that_is_lost_in_the_rounding_of_the_remainder_still_counts():
    terms = basis(3, 2)
    piece, p = piece_of(terms, [np.zeros(terms.size)], 0.0), np.full((terms.size, 1), 1e-20)
    with ieee():
        assert 1 < piece._sharpened(p, np.ones(1), np.full(1, 5.0), 2.0, False).item() < 1 + 1e-15


def test_a_hull_that_overflows_leaves_the_bound_as_it_was():
    terms = basis(3, 2)
    piece, p = piece_of(terms, [np.zeros(terms.size)], 0.0), np.full((terms.size, 1), -1e308)
    with ieee():
        assert piece._sharpened(p, np.zeros(1), np.full(1, 5.0), 1.0, False).item() == 5
