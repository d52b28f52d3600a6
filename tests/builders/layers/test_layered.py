import functools
from fractions import Fraction

import numpy as np
import pytest

import constructive as cn
from constructive.builders.goal import BuildGoal
from constructive.builders.layers import Layered
from constructive.builders.sigmoid import profile
from constructive.claims.problem import Problem
from constructive.runtime.budget import NEVER

SQUARE = {"x": (0, 1), "y": (0, 1)}
POINTS = np.random.default_rng(0).random((5000, 2))
X, Y = POINTS.T

layered = functools.partial(cn.approximate, layers=2, timeout=None)


def layers_of(certificate):
    return [node.value for node in certificate.network.layers if node.op == "affine"]


def test_the_result_is_an_ordinary_certificate(tmp_path):
    certificate = layered("sin(3*x*y)", 0.02, SQUARE)
    assert "in 2 layers of logistic" in str(certificate)
    assert np.abs(certificate(POINTS) - np.sin(3 * X * Y)).max() <= certificate.bound < 0.02
    certificate.save(tmp_path / "deep.json")
    loaded = cn.load(tmp_path / "deep.json")
    assert loaded.network == certificate.network
    assert loaded.check(timeout=None).status == "proved"


def test_the_seed_alone_decides_the_network():
    first, again, other = (layered("x*y", 0.01, SQUARE, seed=seed).network for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("activation", ["tanh", "atan", "erf", "ramp", "exp(-exp(-t))", "2 - 3*tanh(t/5 - 1)"])
def test_any_sigmoid_serves(activation):
    certificate = layered("x*y", 0.03, SQUARE, activation=activation)
    assert np.abs(certificate(POINTS) - X * Y).max() < 0.03


@pytest.mark.parametrize("layers", [2, 3])
def test_a_curved_kink_takes_few_units(layers):
    certificate = layered("abs(x^2 + y^2 - 0.5)", 2e-3, SQUARE, layers=layers)
    assert len(layers_of(certificate)) == layers + 1
    assert certificate.network.neurons <= 14 * layers
    assert np.abs(certificate(POINTS) - np.abs(X**2 + Y**2 - 0.5)).max() < 2e-3


def test_each_output_has_its_own_eps():
    certificate = layered(["x*y", "1000*exp(x - y)"], [1e-3, 5], SQUARE)
    errors = np.abs(certificate(POINTS) - np.column_stack([X * Y, 1000 * np.exp(X - Y)]))
    assert (errors.max(axis=0) < [1e-3, 5]).all()


def test_f_need_be_defined_only_where_the_inequalities_hold():
    certificate = layered("sqrt(1 - x^2 - y^2)", 0.03, SQUARE, where="x^2 + y^2 <= 0.9")
    inside = POINTS[X**2 + Y**2 < 0.9]
    assert np.abs(certificate(inside) - np.sqrt(1 - (inside**2).sum(axis=1))).max() < 0.03


@pytest.mark.parametrize(("f", "value"), [("3", 3), ("x*y", 2.5)])
def test_variables_may_be_unused_or_fixed(f, value):
    certificate = layered(f, 1e-3, {"z": (0, 1), "x": (1, 2), "y": (2, 2)})
    assert certificate([0.5, 1.25, 2]) == pytest.approx(value, abs=1e-3)


def test_float32_holds_the_weights_and_covers_their_evaluation():
    certificate = layered("sin(x*y/100)", 1e-3, {"x": (200, 300), "y": (0, 1)}, precision="float32")
    values = (POINTS * [100, 1] + [200, 0]).astype(np.float32)
    exact = np.sin(values.astype(float).prod(axis=1) / 100)
    for layer in layers_of(certificate):
        assert all((array.astype(np.float32) == array).all() for array in layer.arrays)
        outputs = values @ layer.weights.T.astype(np.float32) + layer.biases.astype(np.float32)
        values = 1 / (1 + np.exp(-outputs))
    assert np.abs(outputs[:, 0] - exact).max() <= certificate.bound


def test_a_relative_error_holds_where_f_is_small():
    certificate = layered("exp(-8*x*y)", None, SQUARE, rtol=0.01)
    assert np.abs(certificate(POINTS) / np.exp(-8 * X * Y) - 1).max() < 0.01


def test_smallest_goes_on_from_the_default():
    assert layered("x*y", 0.01, SQUARE, smallest=True).network.neurons <= 4


def test_a_suspect_on_a_spike_that_sampling_missed_is_mended():
    problem = Problem.of("x + exp(-1e9*(x - 0.3)^2)/20", {"x": (0, 1)})
    candidates = Layered(BuildGoal(problem, (Fraction(1, 100),), "float64", 0.9), profile("tanh"), 2, 0, NEVER)
    with np.errstate(all="ignore"):
        networks = candidates.candidates()
        assert abs(next(networks)(0.3) - 0.35) > 0.01
        assert abs(networks.send(np.array([[0.3]]))(0.3) - 0.35) < 0.01


@pytest.mark.parametrize("layers", [0, 5, 2.0, "2", True, None])
def test_a_bad_number_of_layers_is_refused(layers):
    with pytest.raises(cn.InputError, match="layers must be a whole number from 1 to 4"):
        layered("x", 0.1, layers=layers)


def test_requirements_are_met_and_kept():
    certificate = layered("sin(3*x*y)", 0.01, SQUARE, require=["abs(diff(G - f, x)) <= 0.03"])
    slopes = (certificate.network(POINTS + np.array([1e-6, 0])) - certificate.network(POINTS)) / 1e-6
    assert np.abs(slopes - 3 * Y * np.cos(3 * X * Y)).max() < 0.0301
    assert len(certificate.requirements) == 1


def test_growth_stops_once_rounding_is_what_is_in_the_way():
    with pytest.raises(cn.NotReached, match="the rounding in float32 leaves no room"):
        layered("sin(3*x*y)", 2e-5, SQUARE, precision="float32")
