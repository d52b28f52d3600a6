from fractions import Fraction

import pytest
from checking import FOREVER, comparisons, grid, models, polynomial
from hypothesis import given
from hypothesis import strategies as st

from constructive.checker import peaks
from constructive.checker.models import Model, Space
from constructive.checker.peaks import peak

SPACE = Space(2, 3, 256)
X, Y = SPACE.key(0), SPACE.key(1)
SIGNS = st.sampled_from([(1,), (-1,), (-1, 1)])


@pytest.mark.parametrize("count", [0, 1, 2])
def test_the_bound_holds_wherever_the_constraints_may(count):
    def trial(f, constraints, signs, digits):
        found = peak(f, constraints, signs, -(2**80), (f.norm + f.radius >> digits) + 1, FOREVER)
        inside = [s for s in grid(2, 6) if all(polynomial(g, s) + g.radius >= 0 for g in constraints)]
        for s in inside:
            assert max(sign * polynomial(f, s) for sign in signs) + f.radius <= found.upper
        return len(inside)

    constraints, digits = st.lists(models(SPACE), min_size=count, max_size=count), st.sampled_from([2, 6, 12])
    assert comparisons(trial, 35, f=models(SPACE, 70), constraints=constraints, signs=SIGNS, digits=digits) >= 250


@given(st.integers(2**69, 2**70), st.integers(2**69, 2**70), st.sampled_from([8, 30, 60]))
def test_a_peak_is_closed_in_to_the_slack(a, b, digits):
    line = Space(1, 2, 256)
    f, slack = Model(line, {line.key(0): a, 2 * line.key(0): -b}), 2 ** (70 - digits)
    found, true = peak(f, [], (1,), 0, slack, FOREVER), Fraction(a * a, 4 * b)
    assert true <= found.upper <= true + 2 * slack
    assert polynomial(f, found.point) >= true - 2 * slack


@given(st.lists(st.integers(2**68, 2**70), min_size=5, max_size=5), st.sampled_from([-1, 1]))
def test_rounding_is_counted_where_the_bound_is_otherwise_exact(sizes, sign):
    terms = dict(zip([0, X, Y, X + Y, 3 * X], (sign * c for c in sizes), strict=True))
    for enough in (0, 2**80):
        assert sum(sizes) <= peak(Model(SPACE, terms), [], (sign,), enough, 2**50, FOREVER).upper


def test_dropped_terms_are_counted():
    line = Space(1, 3, 256)
    x = line.key(0)
    f = Model(line, {x: 2**41, 2 * x: -(2**40) + 2**36, 3 * x: 2**30})
    assert polynomial(f, [1]) <= peak(f, [], (1,), 0, 2**35, FOREVER).upper


def test_a_curved_boundary_costs_few_pieces():
    disc = Model(SPACE, {0: 1, 2 * X: -1, 2 * Y: -1})
    found = peak(Model(SPACE, {X: 3 << 40, Y: 4 << 40}), [disc], (1,), (5 << 40) + (1 << 24), 1 << 20, FOREVER)
    assert 5 << 40 <= found.upper <= (5 << 40) + (1 << 24)
    assert not found.crowded


def test_an_empty_set_has_no_bound():
    assert peak(Model(SPACE, {X: 1}), [Model(SPACE, {0: -3, X: 1, Y: 1})], (1,), 0, 1, FOREVER).upper is None


def test_giving_up_still_bounds_the_open_pieces(monkeypatch):
    monkeypatch.setattr(peaks, "_MOST_NUMBERS", 20)
    ridge = Model(SPACE, {0: 2**40, 2 * X: -(2**40), X + Y: 2**41, 2 * Y: -(2**40)})
    found = peak(ridge, [], (1,), 0, 1, FOREVER)
    assert found.crowded and found.upper >= 2**40


@pytest.mark.parametrize("side", [-1, 0, 1])
def test_the_matrices_are_exact(side):
    def chebyshev(k, s):
        low, high = 1, s
        for _ in range(k):
            low, high = high, 2 * s * high - low
        return low

    s = Fraction(2, 7)
    for k, row in enumerate(peaks._matrix(31, side)):
        wanted = chebyshev(k, (s + side) / 2) if side else s**k
        assert sum(a * chebyshev(j, s) for j, a in enumerate(row)) == wanted * 2**31
