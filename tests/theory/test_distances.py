import math

import pytest

import constructive as cn
from constructive.theory import inf_distance, mean_square_distance, rms_distance, sup_distance

TANH = cn.Network([[2]], [0], [2], -1)  # 2σ(2x) − 1


def holds(enclosure, value, width=2e-6):
    return enclosure.lower - 1e-15 <= value <= enclosure.upper + 1e-15 < enclosure.lower + width


@pytest.mark.parametrize(
    ("distance", "value"),
    [(sup_distance, 2), (inf_distance, 1), (rms_distance, math.sqrt(29 / 18)), (mean_square_distance, 29 / 18)],
)
def test_known_distances_in_two_variables(distance, value):
    assert holds(distance("x*y", -1, atol=0), value)
    assert holds(distance(-1, lambda x, y: x * y, rtol=0, atol=1e-6), value)


def test_functions_that_cross_are_at_exactly_zero():
    assert inf_distance("cos(x)", "x").upper == 0


@pytest.mark.parametrize(
    "other",
    [
        "tanh(x) + x^0",
        cn.Network([[1]], [0], [1], 1, "tanh"),
        cn.Network([[-2]], [0], [-2], 2),
    ],
)
def test_a_network_against_a_formula_or_a_network(other):
    for f, g in ((TANH, other), (other, TANH)):
        assert holds(sup_distance(f, g), 1) and holds(inf_distance(f, g), 1)


def test_a_certificate_brings_its_domain():
    certificate = cn.approximate("t^2", 0.01, {"t": (2, 3)})
    assert sup_distance(certificate, "t^2").lower <= certificate.bound
    assert 8.99 < sup_distance(certificate, 0).upper < 9.01


def test_networks_alone_need_no_names():
    assert holds(sup_distance(cn.Network([[1, 1]], [0], [1], 0, "tanh"), 0), math.tanh(2))


@pytest.mark.parametrize(
    ("f", "g", "reason"),
    [("log(x - 2)", "log(x - 2)", "undefined"), (["x", "x"], "x", "one output"), (TANH, "x*y", "inputs")],
)
def test_bad_input(f, g, reason):
    with pytest.raises(cn.InputError, match=reason):
        sup_distance(f, g)
