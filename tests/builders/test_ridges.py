from itertools import islice

import numpy as np
import pytest

import constructive as cn
from constructive.builders.ridges import directions
from constructive.builders.staircase import staircases
from constructive.builders.tolerance import Tolerance
from constructive.claims.problem import Problem
from constructive.runtime.budget import Deadline


def error(problem, network, x=None):
    domain = problem.domain
    if x is None:
        x = np.random.default_rng(0).uniform(domain.low, domain.high, (20_000, len(domain)))
    x = x[domain.seems_to_hold(x)]
    return np.abs(network(x).reshape(len(x), -1) - problem.sample(x)).max()


def test_each_rational_direction_comes_once():
    assert list(islice(directions(2), 4)) == [(1, 0), (0, 1), (1, 1), (1, -1)]
    family = np.array(list(islice(directions(3), 200)), float)
    family /= np.linalg.norm(family, axis=1, keepdims=True)
    assert (np.abs(family @ family.T) > 1 - 1e-9).sum() == 200


@pytest.mark.parametrize(
    ("problem", "activation"),
    [
        (Problem.of("sin(pi*x)*cos(pi*y)"), "logistic"),
        (Problem.of("abs(x - y)"), "ramp"),
        (Problem.of(["x*y", "x - y"]), "-atan(t)"),
        (Problem.of("x*y/1000", {"x": (1000, 1001), "y": (0, 2), "z": (5, 5)}), "erf"),
        (Problem.of("1/(1.2 - x - y)", where="x + y <= 1"), "tanh"),
        (Problem.of("(x1 + x2*x3)/(2 + x4 + x1*x2)"), "logistic"),
        (Problem.of("2", {"x": (0, 1), "y": (0, 1)}), "logistic"),
    ],
)
def test_few_steps_reach_the_tolerance_and_always_the_same(problem, activation):
    first, second = (
        next(staircases(problem, Tolerance(np.full(len(problem.formulas), 0.02)), activation, Deadline()))
        for _ in range(2)
    )
    assert error(problem, first) < 0.02 and first.neurons < 150
    assert first == second


def test_a_ridge_between_the_samples_gets_its_steps():
    problem = Problem.of("y + exp(-(1e5*(x - 0.31))^2)")
    across = np.column_stack([0.31 + np.linspace(-1e-4, 1e-4, 201), np.full(201, 0.5)])
    networks = staircases(problem, Tolerance(np.array([0.2])), "logistic", Deadline())
    assert error(problem, next(networks), across) > 0.8
    network = networks.send(across[100:101])
    assert error(problem, network, across) < 0.2


@pytest.mark.parametrize(
    ("f", "eps"), [("sin(2*pi*x)", 0.1), ("x*y", 0.05), ("sin(2*x)*exp(y)", 0.15), ("x*y*z", 0.1), ("x*y + z", 0.1)]
)
def test_a_coarse_staircase_shows_treads_and_risers(f, eps):
    cert = cn.approximate(f, eps, method="staircase")
    diagonal = np.linspace(0.3, 0.95, 2000)[:, None] * np.ones(len(cert.domain))
    values, exact = cert.network(diagonal).ravel(), cert.problem.sample(diagonal).ravel()
    ratios = np.diff(values) / np.diff(exact)  # of the slopes: 1 all along for a smooth fit
    assert np.mean(ratios < 0.5) > 0.15 and np.mean(ratios > 1.5) > 0.1
    assert np.abs(values - exact).max() > eps / 4


def test_a_product_is_a_difference_of_two_staircases():
    weights = cn.approximate("x*y", 0.05, method="staircase").network.weights
    assert set(np.round(weights[:, 1] / weights[:, 0], 2)) == {-1, 1}


@pytest.mark.parametrize(("tolerance", "steep"), [(0.002, True), (0.05, False)])
def test_steps_are_gentle_if_they_are_too_many_to_see_or_if_asked(tolerance, steep):
    network = next(staircases(Problem.of("x*y"), Tolerance(np.array([tolerance])), "logistic", Deadline(), steep))
    assert np.abs(network.weights).max() < 20


def test_steps_are_gentle_under_a_requirement_on_the_slope():
    cert = cn.approximate("x*y + x", 0.1, method="staircase", require=["diff(G, x) >= 0"])
    assert cert.requirements and np.abs(cert.network.weights).max() < 100
