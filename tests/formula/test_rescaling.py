from fractions import Fraction

import examples
import numpy as np
import oracle
import pytest
from examples import Patience

from constructive.claims.network import Network
from constructive.claims.problem import Problem
from constructive.formula import number, parse
from constructive.formula.rescaling import rescalings
from constructive.prover import certify
from constructive.prover.enclose import enclose_boxes

# Activations that overflow as they are typed, and what each is near to when t is far from 0.
OVERFLOWING = {
    "exp(t)/(1 + exp(t))": "1/2 + tanh({0}/2)/2",
    "log(1 + exp(t))": "max(0, {0})",
    "log1p(exp(2*t))/2": "max(0, {0})",
    "-log(1 + exp(-t))": "min(0, {0})",
    "t*tanh(log(1 + exp(t)))": "max(0, {0})",
    "(exp(t) - exp(-t))/(exp(t) + exp(-t))": "tanh({0})",
    "expm1(2*t)/(exp(t)^2 + 1)": "tanh({0})",
    "exp(t)*exp(-(2*t))*exp(t)^2/sqrt(1 + exp(2*t))": "1/2 + tanh({0})/2",
}


def check_forms(text):
    formula = parse(text)
    for form in rescalings(formula):
        for t in (-2.5, -0.25, 0.75, 3.0):
            try:
                true = oracle.value(formula, {"t": t})
            except oracle.Undefined:
                with pytest.raises(oracle.Undefined):
                    oracle.value(form, {"t": t})
            else:
                assert oracle.value(form, {"t": t}).overlaps(true), (text, form)
    return len(rescalings(formula))


@pytest.mark.parametrize("text", [*OVERFLOWING, "log(exp(t) - 1)", "sqrt(exp(t) - 2)/exp(t)", "log(e^pi + e^t)*e"])
def test_a_form_has_the_same_values_and_is_undefined_at_the_same_points(text):
    assert check_forms(text)


@pytest.mark.parametrize("text", ["exp(log(t))/exp(log(t))", "exp(sqrt(t))*t*exp(-sqrt(t))"])
def test_an_exponent_that_may_be_undefined_does_not_cancel_altogether(text):
    assert not check_forms(text)


def test_so_has_that_of_a_random_formula():
    rng, leaves = np.random.default_rng(82), ["exp(t)", "exp(-t)", "exp(3*t)", "expm1(t)", "t"]
    assert sum(check_forms(examples.formula_text(rng, leaves, 2, extreme=0)) for _ in range(400)) > 20


@pytest.mark.parametrize("text", ["1/(1 + exp(-t))", "exp(-exp(-t))", "sin(t)", "exp(t)/(exp(t) + x)"])
def test_a_formula_that_gains_nothing_has_no_other_form(text):
    assert not rescalings(parse(text))


@pytest.mark.parametrize("text", OVERFLOWING)
def test_a_range_far_from_zero_is_narrow(text):
    for t in (-5000, 5000):
        ((lo, hi),) = enclose_boxes(parse(text), [{"t": (number(t), number(t))}])
        assert oracle.within(oracle.value(parse(text), {"t": t}), lo, hi) and hi - lo < 1e-9


@pytest.mark.parametrize(("activation", "near"), OVERFLOWING.items())
def test_a_steep_unit_is_certified_with_its_rounding(activation, near):
    problem, network = Problem.of(near.format("(4000*x - 2000)")), Network([[4000.0]], [-2000.0], [1.0], 0, activation)
    assert certify(problem, network, (Fraction(4, 5),), "float64", Patience(), most_work=1).claim
