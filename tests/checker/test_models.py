from fractions import Fraction

from checking import COORDINATES, allows, between, ends, extremes, models, radius
from hypothesis import given
from hypothesis import strategies as st

from constructive.checker.models import Model, Space, monomials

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
    assert all(allows(a.half(1, side), s, x) for x in extremes(a, (s[0], (s[1] + side) / 2)))


@given(st.fractions(), st.fractions())
def test_a_constant_allows_both_ends(a, b):
    model = Model.constant(SPACE, between(min(a, b), max(a, b), 64))
    assert allows(model, (0, 0), a) and allows(model, (0, 0), b)
    assert radius(model) <= abs(a - b) / 2 + max(abs(a), abs(b)) / 2**13


@given(models(Space(2, 3, 64), 4))
def test_the_mean_is_that_of_simpsons_rule_which_is_exact_for_cubics(a):
    weights = {-1: Fraction(1, 6), 0: Fraction(4, 6), 1: Fraction(1, 6)}
    low, high = ends(a.mean())
    for end in (0, 1):
        assert low <= sum(weights[s] * weights[t] * extremes(a, (s, t))[end] for s in weights for t in weights) <= high


def test_exact_results_stay_exact():
    x = Model(SPACE, {0: 1 << 20, SPACE.key(0): 1 << 20}, 0, -21)
    assert (x * x * x).radius == (x - x).radius == ((x - x) + (x - x)).radius == x.half(0, 1).radius == 0


def test_scales_far_apart_cost_nothing():
    total = Model(SPACE, {0: 1}) + Model(SPACE, {0: 1}, 0, -(10**15))
    assert 0 < radius(total) < Fraction(1, 2**14)


def test_multinomial_counts_sum_to_a_power():
    assert [sum(monomials(5, k).counts) for k in range(7)] == [5**k for k in range(7)]
