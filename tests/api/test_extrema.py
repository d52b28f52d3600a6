import copy
from fractions import Fraction

import oracle
import pytest

import constructive as cn
from constructive.formula import parse

LINE = {"x": (-1, 1)}


@pytest.mark.parametrize("rtol", [1e-6, 1e-25])
@pytest.mark.parametrize(
    ("extremum", "f", "domain", "value"),
    [
        (cn.maximum, "x*exp(-x)", {"x": (-3, 3)}, "exp(-1)"),
        (cn.maximum, "-2 - (x - 1/3)^2", LINE, "-2"),
        (cn.minimum, "x*log(x)", None, "-exp(-1)"),
        (cn.minimum, "cosh(x - 0.3) + y^2", LINE | {"y": (-1, 2)}, "1"),
        (cn.minimum, "1e-200*(x - 2)", LINE, "-3e-200"),
        (cn.minimum, "exp(x) - 1 - x + 1e-20", LINE, "1e-20"),
    ],
)
def test_an_extremum_keeps_its_sign_and_is_reached_at_its_point(extremum, f, domain, value, rtol):
    found, true = extremum(f, domain, rtol=rtol, atol=0), oracle.value(parse(value), {})
    low, high = found.ends
    assert oracle.within(true, low, high) and high - low <= Fraction(rtol) * max(-low, high)
    assert abs(oracle.value(parse(f), found.point) - true) <= rtol * abs(true)


@pytest.mark.parametrize("f", ["0", "x^2", "1e-100*x^2", "1 - cos(x - 0.3)"])
def test_a_value_of_zero_needs_no_tolerance(f):
    found = cn.minimum(f, LINE)
    assert 0 in found and found.upper - found.lower <= 1e-12


def test_the_point_meets_where_and_survives_a_copy():
    found = copy.deepcopy(cn.maximum("x + y", where="x^2 + y^2 <= 1"))
    x, y = map(Fraction, found.point.values())
    assert oracle.within(oracle.value(parse("sqrt(2)"), {}), *found.ends)
    assert x * x + y * y <= 1 and x + y in found


def test_a_network_is_taken_whole_or_by_name():
    network = cn.Network([[2.0]], [0.0], [1.0], -3.0, "tanh")
    assert oracle.within(oracle.value(parse("tanh(2) - 3"), {}), *cn.maximum(network, LINE).ends)
    assert 2 in cn.sup_norm("diff(V, x)", LINE, networks={"V": network})
    assert 0 in cn.maximum(lambda x: x, LINE, where="V <= -3", networks={"V": network})


def test_a_slope_that_jumps_over_zero_is_not_taken_to_vanish():
    f = "diff(abs(x) + x/2, x)"
    assert 0.5 in cn.inf_norm(f, LINE) and 1.5 in cn.maximum(f, LINE) and -0.5 in cn.minimum(f, LINE)
    assert oracle.within(oracle.value(parse("sqrt(5/4)"), {}), *cn.rms_norm(f, LINE).ends)


def test_the_least_slope_of_a_rectifier_is_zero_without_a_tolerance():
    plane, networks = LINE | {"y": (-1, 1)}, {"G": cn.Network([[1.0, 1.0]], [0.0], [1.0], activation="relu")}
    found = cn.minimum("diff(G, x)", plane, networks=networks)
    assert 0 in found and found.upper - found.lower <= 1e-6


def test_bad_input_is_named():
    with pytest.raises(cn.InputError, match="a maximum takes one formula"):
        cn.maximum(["x", "y"])
    with pytest.raises(cn.InputError, match="cannot both be 0"):
        cn.minimum("x", rtol=0, atol=0)
