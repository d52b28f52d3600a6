import dataclasses
import math
import pickle
from fractions import Fraction
from pathlib import Path

import mpmath
import numpy as np
import pytest

import constructive as cn
from constructive.claims.claim import Approximation
from constructive.claims.problem import Problem

FIXTURES = Path(__file__).parents[1] / "fixtures"


def claimed(function, network, domain=None, where=()):
    claim = Approximation(Problem.of(function, domain, where), network, (Fraction(1),), (0.5,), "float64")
    return cn.Certificate(claim)


def test_values_are_within_the_bound_and_shaped_like_the_points():
    sine, pair = cn.load(FIXTURES / "compact.json"), cn.load(FIXTURES / "outputs.json")
    x = np.linspace(0, 1, 40_001)
    assert np.abs(sine(x) - np.sin(2 * np.pi * x)).max() <= sine.bound < sine.eps == 0.01
    assert isinstance(sine(0.25), float)
    assert sine([]).shape == (0,)
    assert pair([[0.5, 2]]).shape == (1, 2)
    assert (np.abs(pair([0.5, 2]) - [math.cos(0.5), 1]) <= pair.bound).all()


def test_the_float_nearest_to_an_end_is_that_end():
    certificate = claimed("x", cn.Network([[0]], [0], [1]), {"x": ("1/3", 0.4)})
    assert certificate([1 / 3, 0.4]).tolist() == [0.5, 0.5]
    for outside in (math.nextafter(1 / 3, 0), math.nextafter(0.4, 1), math.nan, math.inf):
        with pytest.raises(cn.InputError, match=f"x = {outside} is outside"):
            certificate([0.35] * 20_000 + [outside])


def test_a_point_outside_an_inequality_is_refused_and_its_boundary_is_not():
    disc = cn.load(FIXTURES / "where.json")
    assert disc([[0.6, 0.8], [1, 0]]) == pytest.approx([1, 1], abs=disc.bound)
    with pytest.raises(cn.InputError, match=r"y = 0\.800000001 is outside"):
        disc([[0, 0], [0.6, 0.800000001]])


@pytest.mark.parametrize("where", ["exp(1000*x) >= exp(1000*y)", "(x + 1e20) - 1e20 >= y"])
def test_an_inequality_that_overflows_or_cancels_still_keeps_points_out(where):
    half = claimed("0", cn.Network([[0, 0]], [0], [0]), cn.Domain({"x": (0, 1), "y": (0, 1)}, where))
    assert half([[1, 0.75], [0.9, 0.9]]).tolist() == [0, 0]
    with pytest.raises(cn.InputError, match="outside"):
        half([[0.75, 1]])


def test_an_activation_that_cancels_in_float64_is_still_evaluated_accurately():
    network = cn.Network([[1]], [0], [1], 0, "(tanh(t) + 1e20) - 1e20")
    assert claimed("tanh(x)", network)([0.3, 1]) == pytest.approx([math.tanh(0.3), math.tanh(1)], abs=3e-16)


def test_the_callers_settings_change_nothing():
    sine = cn.load(FIXTURES / "compact.json")
    expected = sine([0, 1e-310, 1]).tolist(), str(sine)
    with np.errstate(all="raise"), mpmath.workdps(3):
        assert (sine([0, 1e-310, 1]).tolist(), str(sine)) == expected
        assert sine.check().status == "proved"


def test_a_check_refutes_a_false_bound_and_gives_up_in_time():
    sine = cn.load(FIXTURES / "compact.json")
    false = cn.Certificate(dataclasses.replace(sine.claim, bound=(sine.bound / 2,)), sine.splits).check()
    (x,) = false.witness
    assert (false.status, false.certificate) == ("refuted", None)
    assert abs(sine(x) - math.sin(2 * math.pi * x)) > sine.bound / 2
    assert sine.check(timeout=1e-9).status == "undecided"
    assert sine.check().certificate == sine


def test_the_limits_are_recorded_with_place_and_value():
    assert cn.load(FIXTURES / "limits.json").limits == [
        {"of": "sin(3*x)/x", "at": "x = 0", "value": "3"},
        {"of": "x*log(abs(x))", "at": "x = 0", "value": "0"},
    ]


def test_a_certificate_pickles_and_becomes_sympy():
    pair = cn.load(FIXTURES / "outputs.json")
    assert pickle.loads(pickle.dumps(pair)) == pair
    assert [float(g.subs({"θ": 0.5, "r": 2})) for g in pair.to_sympy()] == pytest.approx(pair([0.5, 2]))


def test_text_from_a_file_is_shown_as_parsed_and_never_interpreted():
    certificate = claimed("x\r\n+\u200b1", cn.Network([[0]], [0], [1]), where="x<1")
    assert "function  x + 1\n" in str(certificate)
    assert "x &lt; 1" in certificate._repr_html_()
    assert repr(certificate).isprintable()
