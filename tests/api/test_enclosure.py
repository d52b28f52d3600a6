import math
import operator
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from constructive import Enclosure, InputError, NotReached
from constructive.api.enclosure import exact

NUMBERS = st.fractions() | st.floats(allow_nan=False, allow_infinity=False).map(Fraction)
WITH_MEMBER = st.lists(NUMBERS, min_size=3, max_size=3).map(sorted).map(lambda x: (Enclosure(x[0], x[2]), x[1]))


@settings(derandomize=True, deadline=None)
@given(WITH_MEMBER, WITH_MEMBER)
def test_arithmetic_holds_the_exact_result_and_nothing_needless(left, right):
    (a, s), (b, t) = left, right
    for operation in (operator.add, operator.sub, operator.mul, *[operator.truediv] * (0 not in b)):
        found = operation(a, b)
        assert operation(s, t) in found and operation(s, b) in found and operation(a, t) in found
        assert set(found.ends) <= {operation(u, v) for u in a.ends for v in b.ends}
        assert exact(found.lower) <= found.ends[0] <= found.ends[1] <= exact(found.upper)
    assert abs(s) in abs(a) and -s in -a


def test_the_working_precision_changes_nothing():
    with mpmath.workprec(4):
        found = np.float64(0.5) * Enclosure(2**100 + 1, 2**100 + 3) + mpmath.mpf(1)
    assert (exact(found.lower), exact(found.upper)) == (Fraction(2**100 + 3, 2), Fraction(2**100 + 5, 2))


def test_a_comparison_is_answered_only_if_the_ends_decide_it():
    a = Enclosure(1, 2)
    assert a < 3 and a <= 2 and a > 0.5 and a < math.inf and a <= Enclosure(2, 3) and a != 3
    assert not (a < 1 or a > 2 or a >= Enclosure(3, 4))
    assert Enclosure(1, 1) == 1 and hash(Enclosure(0.5, 0.5)) == hash(0.5) and a == Enclosure(1.0, Fraction(2))
    for relation, other in [(operator.lt, 2), (operator.ge, 1.5), (operator.eq, 1), (operator.le, a)]:
        with pytest.raises(NotReached, match=r"\.lower and \.upper"):
            relation(a, other)


def test_a_float_is_given_only_if_it_is_the_nearest_to_every_member():
    third = Fraction(1, 3)
    assert float(Enclosure(third, third + Fraction(1, 10**30))) == 1 / 3
    with pytest.raises(TypeError, match="lower"):
        float(Enclosure(1, 1 + 1e-9))


def test_it_prints_outward_with_the_digits_that_part_its_ends():
    assert str(Enclosure(Fraction(-2, 3), Fraction(-1, 3))) == "[-0.667, -0.333]"
    assert str(Enclosure(0, 0)) == "[0, 0]"
    narrow = Enclosure(Fraction(1, 3), Fraction(1, 3) + Fraction(1, 10**200))
    assert narrow in Enclosure(*map(Fraction, str(narrow).strip("[]").split(", ")))


def test_an_enormous_end_takes_no_room():
    huge = Enclosure(1, mpmath.ldexp(1, 10**12))
    assert "e301029995663" in str(huge)
    with pytest.raises(NotReached, match="too large"):
        huge + 1


def test_bad_ends_and_divisors():
    for ends in [(2, 1), (Fraction(1, 3) + Fraction(1, 10**200), Fraction(1, 3)), ("one", 2)]:
        with pytest.raises(InputError):
            Enclosure(*ends)
    with pytest.raises(ZeroDivisionError):
        1 / Enclosure(-1, 1)
