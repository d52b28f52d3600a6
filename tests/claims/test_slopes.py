import itertools
import math
from fractions import Fraction

import numpy as np
import oracle
import pytest
from examples import ACTIVATIONS, Patience

from constructive.checker.kernel import functions
from constructive.claims.defined import require_activation
from constructive.claims.slopes import size_and_slope
from constructive.errors import InputError
from constructive.formula.activation import activation_formula
from constructive.prover import enclose

# Each has its largest value and slope near t = 37.3 or 100.3, on a stretch that sampling would miss.
BUMPS = [f"9*exp(-(4*(t - {centre}))^2)" for centre in (37.3, -37.3, 100.3, -100.3)]


@pytest.mark.parametrize("activation", [*ACTIVATIONS, *BUMPS, "t^3"])
def test_size_and_slope_hold_and_are_the_same_in_both_engines(activation):
    low, high = Fraction(-200 if "exp(-t)" not in activation else -8), Fraction(150)
    found = size_and_slope(activation, low, high, enclose.enclose_boxes)
    assert found == size_and_slope(activation, low, high, functions.enclose_boxes)
    assert math.isfinite(found.size + found.slope)
    near = np.add.outer([0, 37.3, -37.3, 100.3, -100.3, 149, -199], [-0.2, -0.19, 0, 1e-4, 0.19, 0.2]).ravel()
    points = sorted(near[near >= low].tolist())
    values = [oracle.value(activation_formula(activation), {"t": t}) for t in points]
    assert not any(abs(value) > found.size for value in values)
    for (s, a), (t, b) in itertools.pairwise(zip(points, values, strict=True)):
        assert not abs(a - b) > found.slope * (oracle.ball(t) - s) + found.flat


def test_a_step_in_a_tail_is_paid_for_by_the_flat_term():
    found = size_and_slope("1e-16*tanh(1e30*(t - 100))", Fraction(0), Fraction(200), enclose.enclose_boxes)
    assert found.slope * 1e-29 + found.flat >= 1.99e-16


def test_an_unbounded_slope_is_infinite_and_an_undefined_activation_is_refused():
    assert size_and_slope("cbrt(t)", Fraction(-1), Fraction(1), enclose.enclose_boxes).slope == math.inf
    with pytest.raises(InputError, match="in the activation"):
        require_activation("log(t)", Fraction(0), Fraction(1), enclose.enclose_boxes, Patience())


@pytest.mark.parametrize("sign", [-1, 1])
def test_a_tail_that_ends_at_zero_is_not_flat(sign):
    bump = f"-9*exp(-(4*(t - {sign * 100}))^2)"
    assert size_and_slope(bump, Fraction(-200), Fraction(200), enclose.enclose_boxes).slope > 30


def test_the_size_of_relu_is_rounded_up():
    high = 3 + Fraction(1, 10**30)
    assert size_and_slope("relu", Fraction(0), high, enclose.enclose_boxes).size >= high
