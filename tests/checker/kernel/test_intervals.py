import math
from fractions import Fraction

import numpy as np
from checking import between, contains, ends
from flint import arb
from hypothesis import given
from hypothesis import strategies as st
from mpmath import libmp

from constructive.checker.kernel import functions
from constructive.checker.kernel.functions import enclose_boxes
from constructive.checker.kernel.intervals import Interval, as_integers, ceil_shift, floor_shift
from constructive.formula import parse
from constructive.runtime.multiprecision import fraction

NUMBERS = st.fractions(-12, 12, max_denominator=999) | st.builds(
    lambda k, one: one + Fraction(3, 2**k), st.integers(1, 130), st.integers(-1, 1)
)


@given(NUMBERS, NUMBERS, st.integers(-80, 8))
def test_integers_and_width_round_outward(a, b, scale):
    x = between(min(a, b), max(a, b), 24)
    (low, high), (first, last) = ends(x), x.integers(scale)
    assert (first, last) == (math.floor(low / Fraction(2) ** scale), math.ceil(high / Fraction(2) ** scale))
    assert low <= min(a, b) <= max(a, b) <= high <= low + ends(x.width())[1]


def test_intervals_round_outward():
    rng = np.random.default_rng(50)
    for _ in range(200):
        a, b, c, d = (int(k) for k in (*sorted(rng.integers(-9999, 9999, 2)), *sorted(rng.integers(-9999, 9999, 2))))
        x, y = Interval.scaled(a, b, 0, 6), Interval.scaled(c, d, 0, 6)
        low, high = x.integers(11)
        assert low << 11 <= a and b <= high << 11
        assert contains(Interval.of(Fraction(a, 7), 6), Fraction(a, 7))
        assert fraction(x.width().hi) >= fraction(x.hi) - fraction(x.lo)
        assert all(contains(x | y, k) for k in (a, b, c, d))
        assert contains(x.maximum(y), max(a, c)) and contains(x.maximum(y), max(b, d))
        assert max(a, c) > min(b, d) or (contains(x.within(y), max(a, c)) and contains(x.within(y), min(b, d)))


def test_an_interval_is_not_judged_by_one_end():
    for x in (Interval.scaled(-1, 0, -2, 53), Interval.scaled(0, 1, -2, 53)):
        assert not x.sign and (x.lowest().hi, x.highest().lo) == (x.lo, x.hi)
        assert contains(functions.cos_sin(x)[0], arb(0.25).cos())
        assert contains(functions.power(abs(x), Fraction(1, 3)), arb(0.25).root(3))
    assert contains(functions.cos_sin(Interval.scaled(-4, 0, 0, 53))[1], arb(-4).sin())
    assert not (Interval(libmp.fninf, libmp.fone, 53).finite or Interval(libmp.fone, libmp.finf, 53).finite)
    assert enclose_boxes(parse("x"), [{"x": (parse("1"), parse("2"))}]) == [(1, 2)]


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False)))
def test_floats_become_integers_exactly(values):
    integers, scale = as_integers(np.array(values, float))
    assert [i * Fraction(2) ** scale for i in integers] == list(map(Fraction, values))


@given(st.integers(), st.integers(-70, 70))
def test_a_shift_rounds_as_its_name_says(value, places):
    exact = value * Fraction(2) ** places
    assert (floor_shift(value, places), ceil_shift(value, places)) == (math.floor(exact), math.ceil(exact))


def test_an_interval_is_nonnegative_only_if_its_lower_end_is():
    assert [between(low, 1, 24).nonnegative for low in (-1, 0, 1)] == [False, True, True]
