from fractions import Fraction

import numpy as np
import oracle
import pytest

from constructive.formula.activation import activation_formula
from constructive.inference.activations import function_for
from constructive.inference.plainly import _bounded, _operation, plainly
from constructive.prover.enclose import Interval, evaluate
from constructive.prover.enclose.rounding import FLOOR, U, ieee

USUAL = [
    "t/(1 + abs(t))",
    "t/sqrt(1 + t^2)",
    "exp(-exp(-t))",
    "1/(1 + exp(-1.702*t))",
    "(1 + erf(t/sqrt(2)))/2",
    "2/pi*atan(t) + tanh(t/3)",
    "max(0, min(1, t/6 + 1/2))",
]
# Each of these cancels, magnifies an error or overflows somewhere.
TREACHEROUS = [
    "abs(t + 1/3) - abs(t - 1/3)",
    "sqrt((t + 1)^2 + 1) - sqrt((t - 1)^2 + 1)",
    "exp(t)/(1 + exp(t))",
    "tanh(t + 1e6 - 1e6)",
    "tanh(1000*(t - 7.1))",
    "tanh(t^3 - 27.1*t^2)",
    "tanh(t) + 1/(1 + 1e6*(t - 0.1)^2)",
    "tanh(t) + tanh(1e9*(pi - 3.141592653))",
    "tanh(t) + exp(-(t - 300.1)*(t - 300.1))",
]


@pytest.mark.parametrize("activation", USUAL + TREACHEROUS)
def test_a_formula_is_computed_within_its_allowance_everywhere(activation):
    rng = np.random.default_rng(0)
    near = np.array([0.1, 7.1, 27.1, 300.1])[:, None] + rng.normal(0, [0.001] * 8 + [1] * 4, (4, 12))
    t = np.concatenate([[0.0, 5e-324], near.ravel(), rng.choice([-1, 1], 90) * 10 ** rng.uniform(-3, 4, 90)])
    t = t[t > -20] if "exp(-exp" in activation else t  # The oracle has no larger exponents.
    with ieee():
        found = function_for(activation)(t)
    for argument, value in zip(t.tolist(), found.tolist(), strict=True):
        true = oracle.value(activation_formula(activation), {"t": argument})
        assert oracle.near(true, value, 32 * 2.0**-53 * max(2, abs(value))), argument


@pytest.mark.parametrize("activation", USUAL)
def test_the_usual_formulas_need_no_intervals(activation):
    plain = plainly(activation)
    assert plain.low <= -100
    assert plain.high >= 100


@pytest.mark.parametrize("activation", ["tanh(t + 1e6 - 1e6)", "100*tanh(t)", "sin(atan(t))", "t", "2"])
def test_a_formula_that_cancels_at_0_or_has_other_functions_is_left_to_intervals(activation):
    assert plainly(activation) is None


def one_operation(text, t):
    sigma = activation_formula(text)
    return _bounded(sigma, {sigma: _operation(sigma)}, Interval(t, t))


@pytest.mark.parametrize(("text", "rounding"), [("tanh(t)", 16 * U), ("t^3", FLOOR)])
def test_the_values_are_widened_by_the_rounding_and_by_underflow(text, rounding):
    values, error = one_operation(text, np.zeros(1))
    assert min(-values.lo, values.hi, error) >= rounding


def test_the_errors_that_are_carried_and_made_are_added_upwards():
    constant, t = "1e12*(pi - 3.14159265358979)", np.linspace(1, 2, 40)
    centre, radius = map(float, evaluate(activation_formula(constant), {}).ball())
    _, errors = one_operation(f"t + {constant}", t)
    for argument, error in zip(t.tolist(), errors.tolist(), strict=True):
        assert error >= Fraction(radius) + Fraction(U) * Fraction(argument + centre + radius)
