import itertools
import math
import operator
from fractions import Fraction

import numpy as np
import pytest
from examples import floats, hard_floats
from hypothesis import given
from hypothesis import strategies as st

from constructive.prover.enclose import Interval
from constructive.prover.enclose.rounding import FLOOR, PAD, U, above, gamma, ieee, integer_power

intervals = st.tuples(floats, floats).map(sorted)
OPERATIONS = [
    (operator.add, operator.add),
    (operator.sub, operator.sub),
    (operator.mul, operator.mul),
    (operator.truediv, operator.truediv),
    (Interval.max, max),
    (Interval.min, min),
]


def check_operation(operation, exact, x, y):
    with ieee():
        result = operation(Interval(*np.array(x)), Interval(*np.array(y)))
    lo, hi = float(result.lo), float(result.hi)
    if exact is operator.truediv and y[0] <= 0 <= y[1]:
        assert math.isnan(lo) and math.isnan(hi)
        return
    # Each operation is monotone in each operand, so the corners give its exact range.
    corners = [exact(Fraction(a), Fraction(b)) for a in x for b in y]
    least, most = min(corners), max(corners)
    assert lo <= least and most <= hi
    assert lo >= 0 or least < 0 or most == 0
    if max(-least, most) < 1e308:
        assert math.nextafter(math.nextafter(lo, math.inf), math.inf) >= least
        assert math.nextafter(math.nextafter(hi, -math.inf), -math.inf) <= most


@given(intervals, intervals)
def test_arithmetic_contains_the_exact_range_and_is_within_two_floats_of_it(x, y):
    for operation, exact in OPERATIONS:
        check_operation(operation, exact, x, y)


@pytest.mark.parametrize(("operation", "exact"), OPERATIONS)
def test_arithmetic_at_subnormals_overflow_and_short_dyadics(operation, exact):
    rng = np.random.default_rng(1)
    for x, y in np.sort(rng.choice(hard_floats(rng, 30), (300, 2, 2))).tolist():
        check_operation(operation, exact, x, y)


@given(intervals)
def test_a_ball_covers_its_interval_and_the_reverse(x):
    with ieee():
        centre, radius = map(float, Interval(*np.array(x)).ball())
        around = Interval.around(np.float64(x[0]), abs(x[1]))
    assert max(Fraction(centre) - Fraction(x[0]), Fraction(x[1]) - Fraction(centre)) <= radius
    assert radius <= x[1] / 2 - x[0] / 2 + 4 * math.ulp(max(map(abs, x)))
    assert float(around.lo) <= Fraction(x[0]) - abs(Fraction(x[1]))
    assert float(around.hi) >= Fraction(x[0]) + abs(Fraction(x[1]))


@given(st.fractions(), st.integers(-400, 400))
def test_a_fraction_lies_between_neighbouring_floats(fraction, exponent):
    exact = fraction * Fraction(10) ** exponent
    x = Interval.of(exact)
    assert float(x.lo) <= exact <= float(x.hi) <= math.nextafter(x.lo, math.inf)


@given(intervals, intervals)
def test_the_operations_that_need_no_rounding_are_exact(x, y):
    a, b = Interval(*x), Interval(*y)
    least = 0 if x[0] <= 0 <= x[1] else min(map(abs, x))
    assert (abs(a).lo, abs(a).hi) == (least, max(map(abs, x)))
    assert ((-a).lo, (-a).hi) == (-x[1], -x[0])
    assert ((a | b).lo, (a | b).hi) == (min(x + y), max(x + y))
    assert ((a & (a | b)).lo, (a & (a | b)).hi) == tuple(x)


@pytest.mark.parametrize("operation", [*(pair[0] for pair in OPERATIONS), operator.or_])
def test_what_may_be_undefined_stays_so(operation):
    unknown, zero = Interval(np.float64("nan"), np.float64("nan")), Interval(np.float64(0), np.float64(0))
    with ieee():
        for result in (operation(unknown, zero), operation(zero, unknown), abs(unknown), unknown.clamped(0, 1)):
            assert np.isnan([result.lo, result.hi]).all()


def test_the_constants_cover_what_they_claim():
    u = Fraction(U)
    for k in (1, 2, 3, 1000, 2**22):
        assert gamma(k) >= k * u / (1 - k * u)
    assert Fraction(PAD) * (1 - (2**22 + 2) * u) >= 1
    assert Fraction(FLOOR) >= Fraction(2**60, 2**1075)
    assert above(1.0) >= PAD and above(0.0) >= FLOOR


@given(st.floats(0.5, 2), st.integers(1, 200))
def test_an_integer_power_is_within_its_roundings(x, k):
    assert abs(Fraction(integer_power(x, k)) / Fraction(x) ** k - 1) <= gamma(k)


def test_a_product_that_underflows_keeps_its_sign_open():
    ends = list(itertools.combinations_with_replacement([-1.0, -1e-200, 0.0, 1e-200, 1.0], 2))
    for x, y in itertools.product(ends, ends):
        check_operation(operator.mul, operator.mul, x, y)


def test_a_centre_that_rounds_up_and_a_clamp_keep_both_ends():
    centre, radius = Interval(1.0, 1 + 3 * 2.0**-52).ball()
    clamped = Interval(-1.0, 0.5).clamped(0, 1)
    assert centre - radius <= 1 and (clamped.lo, clamped.hi) == (0, 0.5)


def test_mig_and_mag_are_the_least_and_the_largest_size():
    x = Interval(np.array([-1.0, 2.0, -5.0]), np.array([3.0, 4.0, -2.0]))
    assert (x.mig.tolist(), x.mag.tolist()) == ([0, 2, 2], [3, 4, 5])


def test_disjoint_enclosures_give_no_negative_radius():
    a, b = Interval(np.array([0.0, 5.0]), np.array([1.0, 6.0])), Interval(np.float64(2), np.float64(3))
    assert (a & b).ball()[1].tolist() == [0, 0]


@pytest.mark.parametrize("prefers", [operator.ge, operator.gt], ids=["first", "second"])
def test_mig_is_never_minus_zero_whichever_of_two_zeros_a_maximum_takes(prefers, monkeypatch):
    """NumPy leaves that choice to the processor."""
    monkeypatch.setattr(np, "maximum", lambda a, b: np.where(prefers(a, b), a, b))
    x = Interval(np.array([-1.0, -0.0, -0.0, 0.0]), np.array([0.0, 1.0, 0.0, 1.0]))
    assert not x.mig.any() and not np.signbit(x.mig).any()
