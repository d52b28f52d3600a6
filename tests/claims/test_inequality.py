from fractions import Fraction

import oracle
import pytest

from constructive.claims.inequality import Inequality, Outcome
from constructive.formula import parse

SIDES = ["x", "abs(x - 2)", "abs(x)", "3", "0", "-1/3", "pi"]


@pytest.mark.parametrize("smaller", SIDES)
@pytest.mark.parametrize("larger", SIDES)
def test_score_less_threshold_is_the_excess(smaller, larger):
    inequality = Inequality.between(parse(smaller), parse(larger), strict=True)
    assert inequality.strict and (inequality.threshold > 0 or not inequality.two_sided)
    for point in ({"x": -0.5}, {"x": 2.25}):
        value = oracle.value(inequality.expression, point)
        score = max(sign * value for sign in inequality.signs)
        excess = oracle.value(parse(smaller), point) - oracle.value(parse(larger), point)
        assert abs(score - oracle.ball(inequality.threshold) - excess) < 1e-100


def test_tightening_lowers_the_threshold_and_nothing_is_known_at_first():
    one_sided, two_sided = Inequality(parse("x"), Fraction(1)), Inequality(parse("x"), Fraction(1), two_sided=True)
    assert two_sided.tightened(Fraction(1, 4)) == Inequality(parse("x"), Fraction(3, 4), two_sided=True)
    outcome = Outcome.unknown((one_sided, two_sided), "why")
    assert (outcome.status, outcome.lower, outcome.upper) == ("undecided", (float("-inf"), 0), (float("inf"),) * 2)
