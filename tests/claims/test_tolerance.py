"""Each inequality of a tolerance is exceeded by just as much as the claim that it stands for."""

from fractions import Fraction

import pytest

from constructive.claims.tolerance import Output, tolerances, within_tolerance
from constructive.errors import InputError
from constructive.formula import number
from constructive.formula.exact import simplify

EPS, RTOL, ALLOWANCE = Fraction(1, 7), Fraction(1, 11), Fraction(1, 13)


def excess(inequality):
    value = simplify(inequality.expression).value
    return max(sign * value for sign in inequality.signs) - inequality.threshold


@pytest.mark.parametrize("f", [-3, 1, 5])
def test_an_inequality_is_exceeded_as_far_as_the_worst_value_passes_the_tolerance(f):
    outputs = [Output(number(2), number(3), ALLOWANCE), Output(number(4), number(4), ALLOWANCE)]
    found = within_tolerance(outputs, [number(f)] * 2, [EPS] * 2, [RTOL, 0])
    worst = [3 - f - RTOL * abs(f), abs(4 - f), f - 2 - RTOL * abs(f)]
    assert list(map(excess, found)) == [error + ALLOWANCE - EPS for error in worst]
    assert all(inequality.strict for inequality in found)


def test_an_absolute_error_is_not_taken_from_one_side_of_an_envelope():
    with pytest.raises(ValueError, match="both sides"):
        Output(number(2), number(3)).absolute(number(3), EPS, strict=True)


def test_tolerances_are_exact_and_one_of_each_pair_may_be_missing():
    tenth = Fraction(1, 10)
    assert tolerances([0.1, None, 0], [None, 0.1, "1/10"]) == ((tenth, 0, 0), (0, tenth, tenth))
    assert tolerances([0.1], [0]) == ((tenth,), ())


@pytest.mark.parametrize(
    ("eps", "rtol", "said"), [([1], [1], "below 1"), ([1, 1], [0], "one entry"), ([None], [0], "give eps, rtol or")]
)
def test_a_tolerance_that_says_nothing_is_refused(eps, rtol, said):
    with pytest.raises(InputError, match=said):
        tolerances(eps, rtol)
