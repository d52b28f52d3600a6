from fractions import Fraction

import oracle
import pytest
import series
from flint import arb

from constructive.formula import Formula, parse, variable
from constructive.formula.derivative import NoDerivative
from constructive.formula.quotient import Quotient, common_zero
from constructive.formula.tree import ZERO, substitute

X = variable("x")


def quotient(top, bottom, at=0):
    top, bottom = parse(top), parse(bottom)
    return Quotient(top, bottom, "x", (common_zero(top, bottom, "x", Fraction(at), 8),))


@pytest.mark.parametrize(
    ("top", "bottom", "order"),
    [("sin(x)", "x", 1), ("x^3", "1 - cos(x)", 2), ("sin(x)", "x^2", None), ("x", "1 + x", None), ("1", "x", None)],
)
def test_a_common_zero_has_the_order_of_the_denominator(top, bottom, order):
    (zero,) = quotient(top, bottom).zeros
    assert (zero and zero.order) == order


@pytest.mark.parametrize(("g", "is_smooth"), [("abs(x*t)", False), ("sin(x*t)", True)])
def test_a_kink_in_a_body_is_no_common_zero(g, is_smooth):
    integral = parse(f"integral({g}, t, 1, 2)")
    assert bool(common_zero(integral - substitute(integral, {"x": ZERO}), X, "x", Fraction(0), 8)) == is_smooth


@pytest.mark.parametrize(("u", "is_smooth"), [("abs(x)", False), ("sin(x)", True)])
def test_nor_is_one_in_another_quotient(u, is_smooth):
    inner = Formula("limit", (X,), quotient(f"(x - 1)*{u}", "x - 1", at=1))
    assert bool(common_zero(inner - substitute(inner, {"x": ZERO}), X, "x", Fraction(0), 8)) == is_smooth


@pytest.mark.parametrize("bottom", ["x", "sin(x)^2", "(x + x^2)^1"])
def test_the_derivative_of_a_quotient_is_continued_through_the_same_point(bottom):
    found = quotient("x^2*exp(x)", bottom).differentiated()
    true = series.value(parse(f"diff(x^2*exp(x)/{bottom}, x)"), {"x": arb(0.3)})
    assert abs(oracle.value(found.at(X), {"x": 0.3}) - true) < 1e-200
    assert [zero.at for zero in found.zeros] == [0]


def test_a_derivative_that_has_a_pole_there_is_refused():
    with pytest.raises(NoDerivative, match=r"x\^1.5/x has a derivative at x = 0"):
        quotient("x^1.5", "x").differentiated()
