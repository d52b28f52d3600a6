import math

import examples
import mpmath
import numpy as np
import pytest
from checking import SQUARE, claim, judged, staircase, status
from examples import Patience
from hypothesis import given, settings
from hypothesis import strategies as st

from constructive.checker import check
from constructive.claims.claim import Proposition
from constructive.claims.deep_network import DeepNetwork, placeholders
from constructive.claims.domain import Domain
from constructive.claims.network import Network, RBFNetwork
from constructive.claims.problem import Problem
from constructive.formula.vectors import activated, affine, stack


@pytest.mark.parametrize(
    ("f", "domain", "where", "largest"),
    [
        ("x*exp(-x)", {"x": (0, 9)}, (), 1 / math.e),
        ("-x*exp(-x)", {"x": (0, 9)}, (), 1 / math.e),
        ("sin(x)", {"x": ("-1/7", "pi/6")}, (), 0.5),
        ("sin(x)", {"x": ("-pi/6", "1/7")}, (), 0.5),
        ("sin(3*x)/x", {"x": (-1, 2)}, (), 3),
        ("sqrt(0.7-x) + sqrt(3*x-0.3)", {"x": (0.1, 0.7)}, (), math.sqrt(2.4)),
        ("x*log(x) + y*log(y)", SQUARE, (), 2 / math.e),
        ("x*sin(y)", {"x": (0, 1), "y": ("pi/6", "pi/6")}, (), 0.5),
        ("min(2*x*y, 1-x) + 0*y", SQUARE, (), 2 / 3),
        ("2 - abs(x-y) - (x+y-0.7)^2/4", SQUARE, (), 2),
        ("max(x*(1-x), y*(1-y)/2)", SQUARE, (), 0.25),
        ("max(x*(1-x)/2, y*(1-y))", SQUARE, (), 0.25),
        ("3*x + 4*y", SQUARE, "x^2 + y^2 <= 1", 5),
        ("1/(1.25-x-y)", SQUARE, "x + y <= 1", 4),
        ("x*y*z*(1-w^2)*w", None, (), 2 / 27**0.5),
    ],
)
def test_the_verdict_turns_at_the_largest_error(f, domain, where, largest):
    assert status(f, largest * (1 + 1e-4), domain, where) == "proved"
    assert status(f, largest * (1 - 1e-9), domain, where) == "refuted"


@pytest.mark.parametrize(
    "activation", ["logistic", "tanh", "atan", "erf", "ramp", "t/(1+abs(t))", "exp(-exp(-t))", None]
)
@settings(max_examples=4)
@given(seed=st.integers(0, 2**32), n=st.integers(1, 2))
def test_random_networks_against_a_fine_sample(activation, seed, n):
    rng = np.random.default_rng(seed)
    weights, alphas = 3 * rng.normal(size=(3, n)), rng.normal(size=3)
    if activation:
        network = Network(weights, rng.normal(size=3), alphas, 0.25, activation)
    else:
        network = RBFNetwork(rng.random((3, n)), 0.3 + rng.random((3, n)), alphas, 0.25)
    f = "sin(5*x)" if n == 1 else "sin(5*x*y)"
    points = np.stack(np.meshgrid(*[np.linspace(0, 1, 300)] * n), axis=-1).reshape(-1, n)
    sampled = np.abs(network(points) - Problem.of(f).sample(points)[:, 0]).max()
    assert status(f, sampled * 1.02, network=network, arithmetic="float64") == "proved"
    assert status(f, sampled * (1 - 1e-9), network=network) == "refuted"


def test_a_thin_slab_of_the_network_is_found():
    network = Network([[3e9, -7e9]] * 2, [1e9 + 5, 1e9 - 5], [1, -1])
    assert status("0", 0.9, SQUARE, network=network) == "refuted"


@pytest.mark.parametrize(("bound", "high"), [(2e-12, 1), (0, 1), (0.002, "1e9")])
def test_edited_claims_are_refuted(bound, high):
    assert status("x", bound, {"x": (0, high)}, network=staircase(30), arithmetic="float64") == "refuted"


def test_the_callers_settings_do_not_matter():
    with mpmath.workprec(4), np.errstate(all="raise"):
        assert status("sqrt(x*y)*(1-x)", 0.385, SQUARE, "x + y <= 1.9") == "proved"
        assert status("sqrt(x*y)*(1-x)", 0.384, SQUARE, "x + y <= 1.9") == "refuted"


LINE, WIDE = {"x": (0, 1)}, {"x": (-1, 2)}


@pytest.mark.parametrize(
    ("texts", "ranges", "where", "wanted"),
    [
        (["x*y*(1 - x - y) <= 0.0371"], SQUARE, (), "proved"),
        (["x*y*(1 - x - y) <= 0.037"], SQUARE, (), "refuted"),
        (["-9*x - 1 < -0.99"], LINE, (), "proved"),  # one side alone counts
        (["-9*x - 1 < -1.01"], LINE, (), "refuted"),
        (["abs(-9*x - 1) < 9"], LINE, (), "refuted"),
        (["abs(x) <= -1"], LINE, (), "refuted"),
        (["exp(x) > 0.999999 + x"], WIDE, (), "proved"),
        (["exp(x) > 1.000001 + x"], WIDE, (), "refuted"),
        (["exp(-x) > 0"], {"x": (0, 1000)}, (), "proved"),
        (["-exp(x) <= -1e400"], {"x": (950, 1000)}, (), "proved"),
        (["-exp(x) <= -1e400"], {"x": (900, 1000)}, (), "refuted"),
        (["exp(x) <= 1e400"], {"x": (0, 1000)}, (), "refuted"),
        # The two sides touch.
        (["x <= 1"], LINE, (), "proved"),
        (["x < 1"], LINE, (), "refuted"),
        (["x > 0"], LINE, (), "refuted"),
        (["abs(x - 1) <= 2"], WIDE, (), "proved"),
        (["abs(x - 1) < 2"], WIDE, (), "refuted"),
        (["x^2 >= 0"], WIDE, (), "proved"),
        (["x^2 > 0"], WIDE, (), "refuted"),
        (["x*(1 - x) < 1/4"], LINE, (), "refuted"),
        (["x*y < 1"], SQUARE, (), "refuted"),
        (["1 <= 1"], LINE, (), "proved"),
        (["1 < 1"], LINE, (), "refuted"),
        (["(x - 1/3)^2 > 0"], LINE, (), "undecided"),  # false, but at no float
        (["x < 1/3"], {"x": (0, "1/3")}, (), "undecided"),
        # Each of several has its own kind.
        (["0 <= x < 2", "abs(x) <= 1"], LINE, (), "proved"),
        (["-1 < x <= 1"], LINE, (), "proved"),
        (["0 < x <= 1"], LINE, (), "refuted"),
        (["0 <= x < 1"], LINE, (), "refuted"),
        (["x < 2", "abs(x) < 3", "sin(3*x) <= 0.999"], LINE, (), "refuted"),
        # A witness must meet a strict inequality of the domain.
        (["x > 0"], LINE, "x >= 0", "refuted"),
        (["x > 0"], LINE, "x > 0", "undecided"),
        (["x > 0.5"], LINE, "x > 0.5", "undecided"),
        (["x > 0.49"], LINE, "x > 0.5", "proved"),
        (["x > 0.51"], LINE, "x > 0.5", "refuted"),
        (["x > 0.5"], {"x": (0, 2)}, "x^2 > x", "undecided"),
        (["x > 0.5"], {"x": (0, 2)}, "x^2 >= x", "refuted"),
        (["x + y > 1.01"], SQUARE, "x + y > 1", "refuted"),
    ],
)
def test_propositions(texts, ranges, where, wanted):
    assert judged(Proposition.of(texts, Domain(ranges, where))) == wanted


@pytest.mark.parametrize("seed", range(6))
def test_deep_networks_against_a_fine_sample(seed):
    network, domain = examples.deep_network(np.random.default_rng(seed), 1, 2), {"x": (-1, 1)}
    points = np.linspace(-1, 1, 9999)[:, None]
    sampled = np.abs(network(points) - np.hstack([points, points**2])).max(axis=0)
    assert status(["x", "x^2"], sampled * 1.01, domain, network=network, arithmetic="float32") == "proved"
    for factors in ([1 - 1e-9, 1.01], [1.01, 1 - 1e-9]):
        assert status(["x", "x^2"], sampled * factors, domain, network=network, arithmetic="float32") == "refuted"


def test_the_rounding_of_a_deep_network_counts_but_refutes_nothing():
    def verdict(bound, arithmetic, weight=1):
        hidden = activated(affine(stack(placeholders(1)), [[weight]], [1000]), "relu")
        network = DeepNetwork(affine(activated(hidden, "relu"), [[1]], [-1000]), 1)
        return check(claim("x", bound, network=network, arithmetic=arithmetic), (), Patience(100_000))

    assert verdict(1e-6, "float64").status == verdict(1e-3, "float32").status == "proved"
    assert verdict(1e-6, "float32").status == "undecided" and "rounding" in verdict(1e-6, "float32").reason
    assert verdict(1e38, "float32", 2.0**121).status == "undecided"  # it may overflow
