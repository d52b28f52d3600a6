"""Each definition of the library, as the engines see it, is the function that python-flint has by that name."""

import itertools
from dataclasses import replace
from fractions import Fraction

import oracle
import pytest
from conditions import all_hold, is_defined
from flint import arb

from constructive.formula import Formula, number, parse, variable
from constructive.formula.closed import leading, opened
from constructive.formula.library import LIBRARY, conditions_of
from constructive.formula.special import Special

NEAR_ONE = 1 - 2.0**-40
POINTS = {"lambertw": [-0.3678, 0.5, 1e9], "erfinv": [-NEAR_ONE, 0.3, NEAR_ONE], "ndtri": [1e-12, 0.3, NEAR_ONE]}


def body_of(node):
    (body,) = opened(node, variable("s"))
    return lambda s: oracle.value(body.formula, {"s": s})


@pytest.mark.parametrize("name", POINTS)
def test_the_equation_of_an_inverse_rises_through_the_true_value_between_its_ends(name):
    for u in POINTS[name]:
        node = LIBRARY[name].definition(number(u))
        h, true, (low, high) = body_of(node), oracle.value(node, {}), oracle.values(leading(node), {})
        assert abs(h(true)) < 1e-100
        assert low < true < high and h(low) < 0 < h(high)


def test_ellipe_is_its_integral():
    """The integrand is periodic and analytic, so the midpoint rule converges fast."""
    node = parse("ellipe(0.375)")
    g, (a, b) = body_of(node), oracle.values(leading(node), {})
    mean = sum(g(a + (b - a) * (k + 0.5) / 32) for k in range(32)) / 32
    assert abs((b - a) * mean - oracle.value(node, {})) < 1e-30


def test_the_pieces_of_atan2_give_the_angle():
    node = parse("atan2(y, x)")
    pieces = Formula("where", node.args, replace(node.value, name=""))
    for x, y in itertools.product([-2, 0.375], [-3, 0, 0.5]):
        assert abs(oracle.value(pieces, {"x": x, "y": y}) - arb.atan2(arb(y), arb(x))) < 1e-100


def test_ndtr_is_the_normal_distribution():
    assert abs(oracle.value(parse("ndtr(0.375)"), {}) - (-0.375 / arb(2).sqrt()).erfc() / 2) < 1e-100


def test_the_conditions_of_a_function_hold_exactly_where_it_is_defined():
    for u in map(number, (-1.5, -1, -0.368, -0.367, 0, 0.5, 1, 1.5)):
        for row in map(LIBRARY.get, [*POINTS, "ellipe"]):
            assert all_hold(row.conditions(u)) == is_defined(row.definition(u)), (row.name, u)
        for special in (Special("lgamma"), Special("K")):
            assert all_hold(conditions_of(special, u)) == is_defined(special(u)), (special, u)


@pytest.mark.parametrize("special", [Special("J"), Special("I", 1), Special("lgamma"), Special("K")], ids=str)
def test_the_conditions_of_a_special_function_keep_it_strictly_within_its_bounds(special):
    low, high = special.bounds
    for u in (-(10**9), -1001, -1000, 0, Fraction(1, 2), 1, 1000, 1001, 10**9):
        assert all_hold(conditions_of(special, number(u))) == (low < u < high), u
