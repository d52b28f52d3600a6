import math

import numpy as np
import pytest

import constructive as cn
from constructive.formula import sample
from constructive.theory import epsilon_net, least_separation, runaway_weights


def test_every_member_is_near_the_net():
    net = epsilon_net("sqrt(a)*sin(k*x)", {"a": (0, 1), "k": (0, "pi")}, 0.25)
    x = np.linspace(0, 1, 200)
    assert net.radius < 0.25 and len(net) < 60
    for a, k in np.random.default_rng(0).uniform(0, [1, math.pi], (200, 2)):
        assert np.abs(sample(net.near(a=a, k=k), {"x": x}) - math.sqrt(a) * np.sin(k * x)).max() <= net.radius
    with pytest.raises(cn.InputError, match="outside"):
        net.near(a=2, k=0)


def test_a_thin_spike_in_the_parameters_gets_members():
    net = epsilon_net("x*exp(-(1e5*(a - 0.31))^2)", {"a": (0, 1)}, 0.2)
    assert sample(net.near(a=0.31), {"x": 1}) > 0.8


def test_a_net_that_is_too_fine_ends_with_the_time():
    with pytest.raises(cn.NotReached):
        epsilon_net("a*x", {"a": (0, 1)}, 1e-9, timeout=0.05)


def test_sines_stay_apart():
    apart = least_separation([f"sin({k}*x)" for k in range(1, 5)], {"x": (0, "2*pi")})
    assert apart.lower <= 1.7601725930 <= apart.upper  # sin x − sin 2x, where cos x = (1 − √33)/8


def test_weights_blow_up_as_two_neurons_near_the_slope():
    rows = runaway_weights([0.1, 0.01, 1e-4])
    assert [row.weight for row in rows] == [5, 50, 5000]
    for row in rows:
        assert 0.99 < row.distance.lower / (row.h**2 / 48) < 1.01
