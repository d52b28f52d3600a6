import numpy as np
import oracle
import pytest
from flint import arb

from constructive.formula import parse
from constructive.formula.derivative import derivative
from constructive.formula.table import FUNCTIONS
from constructive.formula.tree import apply
from constructive.prover.enclose import Interval, evaluate

INNER = parse("0.2 + x^2*y")
FORMULAS = [apply(name, INNER) for name in (*FUNCTIONS, "xlogx", "neg")]
FORMULAS += map(
    parse, ["x/(y + x^3)", "x^y", "(x + y)^(x*y)", "x^-2.5 - x^1 + x^0", "abs(x - y)", "cbrt(x - y)", "2^x"]
)
FORMULAS += map(parse, ["min(x^2, y/2)", "max(x^2, y/2)", "y"])


@pytest.mark.parametrize("formula", FORMULAS, ids=str)
def test_a_derivative_matches_a_difference_quotient_at_high_precision(formula):
    step = arb(2) ** -300
    for point in ({"x": arb(0.3), "y": arb(0.7)}, {"x": arb(0.8), "y": arb(0.4)}):
        for name in "xy":
            rise = oracle.value(formula, point | {name: point[name] + step}) - oracle.value(formula, point)
            assert abs(oracle.value(derivative(formula, name), point) - rise / step) < 1e-80


def test_at_a_kink_the_first_derivative_covers_both_slopes_and_the_second_is_undefined():
    first, at_kink = derivative(parse("max(3*x, -x)"), "x"), {"x": Interval(np.float64(0), np.float64(0))}
    slopes = evaluate(first, at_kink)
    assert slopes.lo <= -1 and slopes.hi >= 3
    assert np.isnan(evaluate(derivative(first, "x"), at_kink).lo)
