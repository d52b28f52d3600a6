import tracemalloc
from fractions import Fraction

import numpy as np
import oracle
import pytest

from constructive.claims.problem import Problem
from constructive.formula import parse, sample, vectors
from constructive.formula.sample import nearest_float
from constructive.formula.table import FUNCTIONS
from constructive.formula.tree import apply


@pytest.mark.parametrize(
    "text", [f"{name}(x)" for name in FUNCTIONS] + ["min(x, 0.5)^x/pi", "max(x, 0.5)^-1.5", "cbrt(-x)"]
)
def test_samples_are_close_to_the_true_values(text):
    points = [0.01, 0.3, 0.99]
    for x, y in zip(points, sample(parse(text), {"x": points}), strict=True):
        assert oracle.near(oracle.value(parse(text), {"x": x}), y, 1e-14 * abs(y))


def test_a_quotient_does_not_cancel_near_its_point_of_zero_over_zero():
    values = Problem.of("(x - sin(x))/x^3").sample(np.array([[0.0], [1e-200], [1e-7]]))
    assert np.abs(values - 1 / 6).max() < 1e-14


def test_samples_have_the_shape_of_the_variables_whatever_numpy_is_told_to_raise():
    with np.errstate(all="raise"):
        assert sample(parse("2"), {"x": np.zeros((3, 1)), "y": np.zeros(4)}).shape == (3, 4)
        assert sample(parse("1/x + sqrt(x - 1e-17)"), {"x": 0.0}) == np.inf
    assert nearest_float(Fraction(-(10**400))) == -np.inf


def test_a_quotient_is_sampled_rightly_past_a_kink():
    problem = Problem.of("(x^2 + max(-x - 1, 0))/x^2", {"x": (-2, 1)})
    assert abs(problem.sample(np.array([[-1.5]])).item() - 11 / 9) < 1e-14


def test_a_value_that_is_used_twice_outlives_those_that_are_dropped():
    x, y = np.array([0.25, 3.0]), np.array([[2.0], [-1.0]])
    shared, formula = np.sin(x) + 2, parse("(sin(x) + 2)*(sin(x) + 2) - exp(y)*x/(sin(x) + 2) + 2*cos(pi/5)")
    for _ in range(2):
        found = sample(formula, {"y": y, "x": x})
        assert (found == shared * shared - np.exp(y) * x / shared + 2 * np.cos(np.pi / 5)).all()
    assert x.tolist() == [0.25, 3.0]


def test_a_long_sum_is_walked_once_and_holds_few_arrays_at_a_time(monkeypatch):
    k, x = np.arange(1, 301), np.linspace(0, 1, 1000)
    formula = parse(" + ".join(f"cos({j}*x)/{j}" for j in k))
    sample(formula, {"x": 0.0})
    monkeypatch.delattr("constructive.formula.program.walk")
    tracemalloc.start()
    found = sample(formula, {"x": x})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.abs(found - np.cos(np.outer(x, k)) @ (1 / k)).max() < 1e-12
    assert peak < 10 * x.nbytes


def test_a_step_is_1_from_0_on():
    assert sample(apply("step", parse("x")), {"x": [-2, 0, 2]}).tolist() == [-1, 1, 1]


def test_each_of_many_points_gets_the_gaussians_of_its_own_three_coordinates():
    units = vectors.gaussians(vectors.inputs("xyz"), [[0, 1, 2], [1, 0, -1]], [[1, 2, 3], [3, 1, 2]])
    points = np.random.default_rng(0).uniform(-1, 1, (4, 3))
    for point, found in zip(points, sample(units, dict(zip("xyz", points.T, strict=True))), strict=True):
        true = oracle.value(units, dict(zip("xyz", point.tolist(), strict=True)))
        assert found == pytest.approx(list(map(float, true)))
