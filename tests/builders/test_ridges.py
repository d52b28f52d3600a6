from itertools import islice

import numpy as np
import pytest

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
