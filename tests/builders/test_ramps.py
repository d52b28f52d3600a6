import numpy as np
import pytest

import constructive as cn
from constructive.builders.sigmoid import profile


@pytest.mark.parametrize("activation", ["ramp", "max(-1, min(1, t))", "abs(t - 3) - abs(t + 1)"])
def test_any_straight_ramp_gets_about_the_fewest_pieces(activation):
    # 112 pieces are the fewest that come within 1e-5 of x².
    assert 112 <= cn.approximate("x^2", 1e-5, activation=activation).network.neurons <= 115


@pytest.mark.parametrize(
    "activation", ["logistic", "sin(max(-1, min(1, t)))", "max(-1, min(1, t)) + max(-2, min(2, t))"]
)
def test_other_sigmoids_are_not_straight(activation):
    assert not profile(activation).is_straight


@pytest.mark.parametrize(
    ("f", "options", "most"),
    [
        ("x^0.1", {"eps": 1e-2}, 14),
        (["exp(8*x)"], {"rtol": 1e-3}, 70),
        ("sin(9*x)", {"eps": 1e-3, "where": "abs(x - 0.5) >= 0.25"}, 40),
        ("sin(3*x) + exp(y)", {"eps": 1e-3}, 46),
        ("sin(6*x) + 1e-2*exp(-1e10*(x - 0.3001)^2)", {"eps": 1e-3}, 50),
        ("max(0.2, min(x, 0.7))", {"eps": 1e-3}, 1),
    ],
)
def test_roots_gaps_sums_and_spikes_take_few_ramps(f, options, most):
    assert cn.approximate(f, activation="ramp", **options).network.neurons <= most


def test_a_wide_tolerance_leaves_room_for_float32():
    cert = cn.approximate("sin(6*x)", 1e-3, activation="ramp")
    assert (cert.network.weights == cert.network.weights.astype(np.float32)).all()
    assert cn.verify("sin(6*x)", cert.network, 1e-3, precision="float32").status == "proved"
