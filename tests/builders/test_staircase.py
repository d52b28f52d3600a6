import numpy as np
import pytest

from constructive.builders.staircase import staircases
from constructive.builders.tolerance import Tolerance
from constructive.claims.problem import Problem
from constructive.errors import NotReached
from constructive.runtime.budget import Deadline

LINE = np.unique(np.concatenate([np.linspace(0, 1, 5001), np.geomspace(1e-12, 1e-3, 200)]))[:, None]


def start(problem, *tolerance, activation="logistic"):
    return staircases(problem, Tolerance(np.array(tolerance)), activation, Deadline())


def errors(problem, network, x=LINE):
    x = x[problem.domain.seems_to_hold(x)]
    return np.abs(network(x).reshape(len(x), -1) - problem.sample(x)).max(axis=0)


@pytest.mark.parametrize("activation", ["logistic", "atan", "ramp", "-erf(t - 9)", "exp(-exp(-t))"])
@pytest.mark.parametrize(
    ("f", "variation"),
    [("sin(2*pi*x)", 4), ("sqrt(x)", 1), ("abs(x - 0.25)", 1), ("10*max(0, x - 0.9)", 1), ("3", 0)],
)
def test_the_variation_bounds_the_steps(f, variation, activation):
    problem = Problem.of(f)
    network = next(start(problem, 0.008, activation=activation))
    assert network.neurons <= variation / 0.01 + 2
    assert errors(problem, network) < 0.008
    assert network.offset.shape == ()


def test_a_sigmoid_that_overshoots_still_reaches_the_tolerance():
    problem = Problem.of("sin(2*pi*x)")
    assert errors(problem, next(start(problem, 0.02, activation="tanh(t) + 4*exp(-t^2)"))) < 0.02


def test_outputs_share_their_steps():
    problem = Problem.of(["x", "100*x^2"])
    network = next(start(problem, 0.01, 1))
    assert (errors(problem, network) < [0.01, 1]).all()
    assert network.neurons <= 100


def test_a_pole_in_a_gap_of_the_domain_gets_no_steps():
    problem = Problem.of("1/(x - 0.5)^2", where="abs(x - 0.5) >= 0.25")
    network = next(start(problem, 0.1))
    assert errors(problem, network) < 0.1 and network.neurons <= 240


def test_a_witness_gets_its_steps():
    problem, peak = Problem.of("x + exp(-(1e7*(x - 0.3))^2)"), np.array([[0.3]])
    networks = start(problem, 0.01)
    assert errors(problem, next(networks), peak) > 0.9
    network = networks.send(peak + 1e-7)
    assert errors(problem, network, np.vstack([LINE, peak + 1e-6 * (LINE - 0.5)])) < 0.01
    assert network.neurons <= 300


def test_it_gives_up_when_suspects_teach_it_nothing():
    networks = start(Problem.of("x"), 0.01)
    assert next(networks).neurons < networks.send(np.array([[0.3]])).neurons
    with pytest.raises(NotReached, match="does not close"):
        networks.send(np.empty((0, 1)))


def test_a_hundred_thousand_steps():
    problem = Problem.of("sin(2*pi*x)")
    network = next(start(problem, 2.5e-5))
    assert 100_000 < network.neurons < 160_000
    assert errors(problem, network, LINE[::100]) < 2.5e-5


@pytest.mark.parametrize(
    ("f", "tolerance", "reason"),
    [("sin(x)", 1e-9, "limit of 1,000,000"), ("1e9 + x", 1e-9, "precision"), ("(1 - x)^0.05", 0.01, "steep")],
)
def test_what_is_out_of_reach_is_refused(f, tolerance, reason):
    with pytest.raises(NotReached, match=reason):
        next(start(Problem.of(f), tolerance))
