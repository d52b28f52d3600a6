import decimal
import math
from fractions import Fraction

import mpmath
import numpy as np
import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as st

from constructive import InputError
from constructive.formula.decimals import as_typed, float_above, float_below, positive, text_above, text_below


@pytest.mark.parametrize(
    "value",
    [0.1, "0.1", " 1e-1 ", "1/10", Fraction(1, 10), decimal.Decimal("0.1"), np.float64(0.1), np.array(0.1)],
    ids=repr,
)
def test_a_tenth_is_one_tenth(value):
    assert positive(value, "eps") == Fraction(1, 10)


@pytest.mark.parametrize("kind", [np.float16, np.float32, np.longdouble])
def test_a_float_of_another_precision_is_its_binary_value(kind):
    assert positive(kind(0.1), "eps") == Fraction(float(kind(0.1)))


def test_an_mpmath_number_is_its_binary_value_at_any_precision():
    value = mpmath.mpf(0.1)
    with mpmath.workdps(3):
        assert positive(value, "eps") == Fraction(0.1)


@pytest.mark.parametrize(
    "value",
    [0, -1, math.nan, math.inf, "", "x", "1/0", True, None, 1j, [1], 1e-310, 10**5000, mpmath.mpf("1e-99999")],
    ids=lambda value: type(value).__name__,
)
def test_what_is_no_positive_number_is_refused_by_name(value):
    with pytest.raises(InputError, match="eps"):
        positive(value, "eps")


@pytest.mark.parametrize("value", [True, None, 1j, [1]])
def test_what_is_no_number_is_not_read_from_its_text(value):
    with pytest.raises(InputError, match="an end must be a number"):
        as_typed(value, "an end")


def test_a_huge_binary_number_is_refused_before_it_is_written_out():
    with pytest.raises(InputError, match="too large or long"):
        as_typed(mpmath.ldexp(1, 10**30), "an end")


@given(st.fractions(), st.integers(-1100, 900))
def test_the_floats_around_a_value_are_neighbours(value, power):
    value *= Fraction(2) ** power
    below, above = float_below(value), float_above(value)
    assert below <= value <= above
    assert above == (below if below == value else math.nextafter(below, math.inf))


@given(st.floats(allow_nan=False, allow_infinity=False), st.integers(1, 40))
def test_printed_bounds_round_outward_and_little(value, digits):
    for given_as in (value, mpmath.mpf(value)):
        with decimal.localcontext(prec=2, traps=[decimal.Inexact]):
            below, above = text_below(given_as, digits), text_above(given_as, digits)
        assert "/" not in below + above
        assert Fraction(below) <= value <= Fraction(above)
        assert Fraction(above) - Fraction(below) <= abs(Fraction(value)) / 10 ** (digits - 1)


def test_a_lower_bound_of_zero_has_no_sign():
    assert math.copysign(1, float_below(Fraction(0))) == 1


def test_a_bound_of_any_size_prints():
    assert text_above(math.inf) == "inf"
    # log10(2) = 0.30102999566398119521..., so 2^(10^12) = 9.5762e301029995663.
    huge = mpmath.ldexp(1, 10**12)
    assert (text_below(huge), text_above(huge)) == ("9.576e301029995663", "9.577e301029995663")
    assert (text_below(-1 / huge), text_above(-1 / huge)) == ("-1.045e-301029995664", "-1.044e-301029995664")


@pytest.mark.parametrize(("exponent", "digits"), [(10**6, 90), (10**60, 4)])
def test_a_huge_bound_is_right_to_its_last_digit(exponent, digits):
    huge = mpmath.ldexp(1, exponent)
    (below, power), (above, same) = (text(huge, digits).split("e") for text in (text_below, text_above))
    leading = (exponent * oracle.ball(2).log() - int(power) * oracle.ball(10).log()).exp()
    assert power == same and oracle.ball(Fraction(below)) < leading < oracle.ball(Fraction(above))
    assert Fraction(above) - Fraction(below) == Fraction(10, 10**digits)
