import itertools
from fractions import Fraction

import numpy as np
import oracle
import pytest
from checking import COORDINATES, allows, at, between, contains, edges, ends, extremes, models, random_model, remainder
from examples import cube_points
from hypothesis import given
from hypothesis import strategies as st

from constructive.checker.kernel.models import MASK, Space, TaylorModel, monomials
from constructive.checker.norms import mean_of

SPACE = Space(2, 3, 16)  # so few bits that every rounding shows
MODELS, POINTS = models(SPACE), st.tuples(COORDINATES, COORDINATES)


@given(MODELS, MODELS, POINTS)
def test_sums_and_products_allow_the_exact_result(a, b, s):
    for x in extremes(a, s):
        for y in extremes(b, s):
            assert allows(a + b, s, x + y) and allows(a - b, s, x - y) and allows(a * b, s, x * y)


@given(MODELS, POINTS, st.integers(-30, 60), st.sampled_from([-1, 1]))
def test_rescaling_halving_and_range_keep_the_values(a, s, scale, side):
    low, high = ends(a.range())
    assert all(allows(a.at_scale(scale), s, x) and low <= x <= high for x in extremes(a, s))
    assert all(allows(a.on_half(1, side), s, x) for x in extremes(a, (s[0], (s[1] + side) / 2)))


@given(st.fractions(), st.fractions())
def test_a_constant_allows_both_ends(a, b):
    model = TaylorModel.constant(SPACE, between(min(a, b), max(a, b), 64))
    assert allows(model, (0, 0), a) and allows(model, (0, 0), b)
    assert remainder(model) <= abs(a - b) / 2 + max(abs(a), abs(b)) / 2**13


def test_exact_results_stay_exact():
    x = TaylorModel(SPACE, {0: 1 << 20, SPACE.key(0): 1 << 20}, 0, -21)
    assert (x * x * x).remainder == (x - x).remainder == ((x - x) + (x - x)).remainder == x.on_half(0, 1).remainder == 0


def test_scales_far_apart_cost_nothing():
    total = TaylorModel(SPACE, {0: 1}) + TaylorModel(SPACE, {0: 1}, 0, -(10**15))
    assert 0 < remainder(total) < Fraction(1, 2**14)


def test_multinomial_counts_sum_to_a_power():
    assert [sum(monomials(5, k).multinomials) for k in range(7)] == [5**k for k in range(7)]


@pytest.mark.parametrize(("size", "remainder"), [(1, 999), (999, 0), (999, 99)])
@pytest.mark.parametrize("space", [Space(1, 0, 16), Space(1, 2, 16), Space(2, 2, 16), Space(1, 3, 60)])
def test_models_hold_in_the_worst_case(space, size, remainder):
    rng = np.random.default_rng(51)
    for _ in range(12):
        a, b = (random_model(rng, space, size, remainder) for _ in range(2))
        total, product, coarse = a + b, a * b, a.at_scale(a.scale + 4)
        for s in cube_points(rng, space.axes, 0):
            for g, h in itertools.product(edges(a, s), edges(b, s)):
                assert oracle.near(g + h, *at(total, s)) and oracle.near(g * h, *at(product, s))
                assert oracle.near(g, *at(coarse, s)) and contains(a.range(), g)
            for side in (-1, 1):
                assert all(oracle.near(g, *at(a.on_half(0, side), s)) for g in edges(a, [(s[0] + side) / 2, *s[1:]]))
        if space.axes == 1:
            exact = sum(Fraction(c, (key & MASK) + 1) for key, c in a.terms.items() if not key & 1)
            assert all(contains(mean_of(a), (exact + e * a.remainder) * Fraction(2) ** a.scale) for e in (-1, 1))


def test_the_range_of_a_linear_model_is_exact():
    span = TaylorModel(SPACE, {0: -7, SPACE.key(1): 2}, 1, 3).range()
    assert ends(span) == (-80, -32) and span.prec == SPACE.prec


@given(MODELS)
def test_the_logarithms_bound_the_size_and_the_remainder_within_a_factor_of_two(a):
    for log2, size in ((a.log2_mag, a.norm + a.remainder), (a.log2_remainder, a.remainder)):
        assert 2 ** (log2 - 1) <= size * 2.0**a.scale <= 2**log2
    assert (a.rounded().norm + a.rounded().remainder).bit_length() <= SPACE.prec + 1
