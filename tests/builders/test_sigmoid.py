import math

import numpy as np
import pytest

from constructive.builders.sigmoid import profile
from constructive.errors import InputError

SIGMOIDS = [
    ("logistic", 0, 1),
    ("tanh", -1, 1),
    ("atan", -math.pi / 2, math.pi / 2),
    ("erf", -1, 1),
    ("ramp", 0, 1),
    ("t/sqrt(1 + t^2)", -1, 1),
    ("exp(-exp(-t))", 0, 1),
    ("exp(t)/(1 + exp(t))", 0, 1),
    ("-tanh(t - 100)", 1, -1),
    ("abs(t + 1) - abs(t - 1)", -2, 2),
    ("1000 + tanh(1000*t)", 999, 1001),
    ("tanh(t) + 2*exp(-t^2)", -1, 1),
]


@pytest.mark.parametrize(("activation", "left", "right"), SIGMOIDS)
def test_a_sigmoid_is_brought_to_the_scale_of_the_logistic(activation, left, right):
    shape = profile(activation)
    assert (shape.left, shape.right) == pytest.approx((left, right), abs=1e-8)
    away = shape.step(np.array([-1.0, 1.0]) * math.log(3)) - [0, 1]
    assert np.abs(away) == pytest.approx([0.25, 0.25], abs=1e-6)
    beyond = shape.reach(1e-3) * np.geomspace(1, 1e6, 500)
    assert np.abs([shape.step(-beyond), 1 - shape.step(beyond)]).max() <= 1e-3


@pytest.mark.parametrize("activation", [name for name, *_ in SIGMOIDS])
def test_slope_and_network_agree_with_the_values(activation):
    shape = profile(activation)
    u = np.linspace(-3, 3, 12)
    t, h = shape.centre + shape.width * u, 1e-5 * shape.width
    assert shape.slope(t) == pytest.approx((shape.value(t + h) - shape.value(t - h)) / (2 * h), 1e-4, 1e-6)
    network = shape.network(np.array([[2.0]]), np.array([0.5]), np.array([3.0]), np.array(7.0))
    assert network(u) == pytest.approx(7 + 3 * shape.step(2 * u + 0.5))


@pytest.mark.parametrize(
    ("activation", "reason"),
    [
        ("t^3 - t", "unbounded"),
        ("max(0, t)", "unbounded"),
        ("log(1 + exp(t))", "unbounded"),
        ("exp(-t^2)", "same value"),
        ("3", "same value"),
        ("sin(t)", "no limit"),
        ("log(t)", "no finite value"),
        ("t/abs(t)", "no finite value"),
        ("(t - 0.3)/abs(t - 0.3)", "jumps at t = 0.3"),
    ],
)
def test_what_is_no_sigmoid_is_refused_with_the_reason(activation, reason):
    with pytest.raises(InputError, match=reason):
        profile(activation)
