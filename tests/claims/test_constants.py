import oracle
import pytest

from constructive import InputError
from constructive.claims.constants import approximate
from constructive.formula import parse

CANCELLING = ["1e19*(j0(1e-9) - 1) + 1", "5e70*(cos(1e-35) - 1) + 1", "1e100*(exp(1e-100) - 1)"]
SPECIAL = ["ndtri(1 - 1e-15)", "erfinv(0.3)", "lambertw(2)", "ellipe(0.3)", "ellipk(0.3)", "atan2(1, -2)", "i1(2)"]


@pytest.mark.parametrize("text", ["sqrt(2)", "gamma(0.3)", *CANCELLING, *SPECIAL])
def test_a_constant_is_known_far_beyond_a_float(text):
    constant = parse(text)
    assert abs(oracle.ball(approximate(constant)) / oracle.value(constant, {}) - 1) < 1e-29


def test_rounding_is_not_taken_for_a_value():
    assert approximate(parse("sin(pi)")) == 0


@pytest.mark.parametrize("text", ["lgamma(0)", "erfinv(2)", "lambertw(-1)", "sqrt(-pi)", "exp(1000)"])
def test_what_is_no_finite_real_number_is_refused(text):
    with pytest.raises(InputError, match="not a finite real number"):
        approximate(parse(text))
