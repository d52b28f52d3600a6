import itertools
from fractions import Fraction

import pytest

from constructive.formula import number, parse
from constructive.formula.exact import simplify
from constructive.formula.pieces import reached
from constructive.formula.tree import ONE, ZERO


@pytest.mark.parametrize("u", ["-x", "abs(x)", "x + y", "x - y", "-3*x", "x*3", "x/3", "x/-3"])
@pytest.mark.parametrize("ends", [(2, 7), (-7, -2), (-7, 2)], ids=str)
def test_a_piece_is_left_out_exactly_if_the_range_of_its_switch_does_not_reach_it(u, ends):
    ranges = {"x": tuple(map(Fraction, ends)), "y": (Fraction(-11), Fraction(13))}
    points = itertools.product([*ends, sorted([0, *ends])[1]], ranges["y"])
    values = [simplify(parse(u), {"x": number(x), "y": number(y)}).value for x, y in points]
    least, most, hair = min(values), max(values), Fraction(1, 1000)
    for level, left in ((least, ONE), (least + hair, None), (most, None), (most + hair, ZERO)):
        formula = parse(f"where({u} >= {level}, 1, 0)")
        assert reached(formula, ranges) is (left or formula)
