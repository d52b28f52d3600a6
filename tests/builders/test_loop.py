import re
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from constructive.builders import build, compact, loop
from constructive.builders.search import UnitSearch
from constructive.claims.network import RBFNetwork
from constructive.claims.problem import Problem
from constructive.errors import InputError, NotReached, OutOfTime
from constructive.prover import Certified, certify
from constructive.runtime.budget import Deadline, listening

LINE, SQUARE = {"x": (-1, 1)}, {"x": (-1, 1), "y": (-1, 1)}


def built(f, eps, domain=None, where=(), timeout=None, **options):
    """The network, once its claim has been held against fresh points."""
    problem = Problem.of(f, domain, where)
    limits = tuple(Fraction(str(e)) for e in np.broadcast_to(eps, len(problem.formulas)))
    claim = build(problem, limits, deadline=Deadline.after(timeout), **options).claim
    box = problem.domain
    points = np.random.default_rng(1).uniform(box.low, box.high, (2000, len(box)))
    points = points[box.seems_to_hold(points)]
    errors = np.abs(claim.network(points).reshape(len(points), -1) - problem.sample(points))
    assert claim.eps == limits
    assert claim.arithmetic == options.get("precision", "float64")
    assert (errors <= claim.bound).all()
    return claim.network


@pytest.mark.parametrize(
    ("f", "eps", "domain", "most"),
    [
        ("sin(2*pi*x)", 1e-3, None, 4),
        ("1/(1 + 25*x^2)", 1e-6, LINE, 16),
        ("abs(x - 0.25)", 1e-3, None, 11),
        ("sqrt(x)", 5e-4, None, 10),
        ("sin(60*x)", 1e-3, None, 24),
        ("exp(x)", 1e-12, LINE, 16),
        ("log(x)", 1e-12, {"x": (1, 10)}, 40),
        ("x*y", 1e-3, None, 4),
        ("max(x, y)", 1e-2, None, 6),
        ("y*sqrt(x)", 2e-3, None, 12),
        ("exp(-(x^2 + y^2 + z^2))", 1e-3, None, 15),
        ("(a + b*c)/(2 + d + f)", 1e-2, None, 12),
        ("p*q/(1 + 100*q)", 1e-2, {"p": (1e4, 1e5), "q": (0.001, 0.002)}, 7),
        ("1e9*sin(x)", 1e3, {"x": (0, 3)}, 6),
        ("1e-9*sin(x)", 1e-15, {"x": (0, 3)}, 6),
        ("sin(x)", 1e-6, {"x": (1e6, 1e6 + 3)}, 7),
        (["y", "sqrt(x)"], [5e-5, 5e-4], {"x": (0, 1), "y": (-1, 1)}, 12),
        ([f"sin({k}*x + y)" for k in range(1, 7)], 1e-2, None, 12),
    ],
)
def test_few_neurons_suffice(f, eps, domain, most):
    assert built(f, eps, domain).neurons <= most


@pytest.mark.parametrize(
    ("activation", "most"),
    [("tanh", 4), ("atan", 5), ("erf", 4), ("ramp", 16), ("t/(1 + abs(t))", 7), ("3 - exp(-exp(5 - 2*t))", 5)],
)
def test_any_sigmoid_serves(activation, most):
    network = built("sin(2*pi*x)", 1e-2, activation=activation)
    assert network.activation == activation
    assert network.neurons <= most


@pytest.mark.parametrize(
    ("f", "eps", "domain", "most"),
    [("1/(1 + 25*x^2)", 1e-4, LINE, 7), (["x*y", "sin(x + y)"], 1e-3, None, 8), ("exp(-9*x^2 - y^2)", 1e-6, SQUARE, 1)],
)
def test_gaussian_units_serve(f, eps, domain, most):
    network = built(f, eps, domain, method="rbf")
    assert isinstance(network, RBFNetwork)
    assert network.neurons <= most


def test_f_need_only_be_defined_on_the_set():
    assert built("log(1.5 - x^2 - y^2)", 1e-2, SQUARE, "x^2 + y^2 <= 1").neurons <= 16


@pytest.mark.parametrize("method", ["compact", "rbf"])
def test_constants_points_and_unused_variables(method):
    assert built("pi", 1e-12, method=method).neurons == 0
    assert built("exp(x)", 1e-9, {"x": (1, 1)}, method=method).neurons == 0
    assert built("z*sin(3*x)", 1e-4, {"y": (5, 9), "x": (0, 1), "z": (2, 2)}, method=method).neurons <= 5


def test_a_list_of_one_formula_keeps_its_axis():
    assert built(["x^2"], 1e-2).offset.shape == (1,)
    assert built("x^2", 1e-2).offset.shape == ()


@pytest.mark.parametrize(
    ("f", "method"),
    [("x + exp(-((x - 0.3137)/1e-7)^2)", "compact"), ("x*y + exp(-1e8*((x - 0.3137)^2 + (y - 0.71)^2))", "rbf")],
)
def test_a_spike_that_sampling_misses_gets_neurons(f, method):
    network = built(f, 1e-2, method=method)
    peak = np.array([0.3137, 0.71])[: network.inputs]
    assert network.neurons <= 8
    assert network([peak])[0] == pytest.approx(1 + peak.prod(), abs=1e-2)


@pytest.mark.parametrize(("method", "eps"), [("compact", 1e-4), ("rbf", 1e-4), ("staircase", 1e-2)])
def test_float32_networks_hold_only_float32(method, eps):
    network = built("sin(2*pi*x)", eps, method=method, precision="float32")
    arrays = [value for value in vars(network).values() if isinstance(value, np.ndarray)]
    assert len(arrays) == 4
    assert all((array.astype(np.float32) == array).all() for array in arrays)


@pytest.mark.parametrize(("f", "eps", "most"), [("sin(4*pi*x)", 1e-4, 12), ("sqrt(2*x)", 5e-4, 14)])
def test_few_neurons_suffice_when_rounding_takes_much_of_eps(f, eps, most):
    assert built(f, eps, precision="float32", timeout=30).neurons <= most


def test_the_seed_decides_the_network_and_the_clock_does_not(counted_clock):
    first = built("sin(3*x*y)", 1e-2, seed=5)
    with np.errstate(all="raise"):
        again = build(Problem.of("sin(3*x*y)"), (Fraction("0.01"),), deadline=Deadline.after(30), seed=5)
    assert again.claim.network == first
    assert built("sin(3*x*y)", 1e-2, seed=6) != first


def test_smallest_stops_by_itself_when_fewer_neurons_are_hopeless():
    assert built("sin(2*pi*x)", 1e-3, smallest=True).neurons == 3


def test_smallest_returns_its_best_at_the_timeout(counted_clock, monkeypatch):
    monkeypatch.setattr(compact, "_PRUNING_WORK", (0, 0))  # leaves neurons that are sure to be spare
    f, deadline = "1/(1 + 25*x^2)", Deadline.after(10)
    network = build(Problem.of(f, LINE), (Fraction("1e-6"),), smallest=True, deadline=deadline).claim.network
    assert deadline.passed
    assert network.neurons < built(f, 1e-6, LINE).neurons


def test_an_interrupt_keeps_a_proved_network_but_is_passed_on_before_there_is_one():
    def interrupt_at(word):
        def listener(stage, done):
            if word in stage:
                raise KeyboardInterrupt

        return listening(listener)

    with interrupt_at("trying"):
        assert built("abs(x - 0.3)", 1e-2, smallest=True).neurons <= built("abs(x - 0.3)", 1e-2).neurons
    with interrupt_at("fitting"), pytest.raises(KeyboardInterrupt):
        built("abs(x - 0.3)", 1e-2, smallest=True)


def test_out_of_time_gives_a_proved_bound(counted_clock):
    with pytest.raises(OutOfTime, match=r"time ran out.*best bound proved") as caught:
        built("sin(9*x*y)", 1e-6, timeout=0.4)
    assert 1e-6 < caught.value.bound[0] < 1


def test_a_timeout_while_pruning_keeps_the_network(monkeypatch):
    def late(*arguments):
        raise OutOfTime("the time ran out")

    pruned = built("abs(x - 0.3)", 1e-3).neurons
    monkeypatch.setattr(UnitSearch, "_without", late)
    assert pruned <= built("abs(x - 0.3)", 1e-3).neurons < 30


def test_the_staircase_is_the_fallback(monkeypatch):
    def fail(self):
        raise NotReached("no luck")

    monkeypatch.setattr(compact.Compact, "candidates", fail)
    assert 50 < built("x^2", 1e-2).neurons <= 102
    with pytest.raises(NotReached, match="no luck"):
        built("x^2", 1e-2, method="rbf")


def failed(proof, status):
    return Certified(replace(proof.attempt, outcome=replace(proof.attempt.outcome, status=status)), None)


def test_a_dear_proof_gets_more_room_and_more_work(monkeypatch):
    tried, x = [], np.linspace(0, 1, 2001)

    def dear(problem, network, *arguments, most_work, **options):
        proof = certify(problem, network, *arguments)
        tried.append((np.abs(network(x) - np.abs(x - 0.3)).max(), most_work))
        undecided = failed(proof, "undecided")
        return proof if len(tried) > 3 else undecided

    monkeypatch.setattr(loop, "certify", dear)
    built("abs(x - 0.3)", 1e-2)
    assert tried[-1][0] < 0.65e-2
    assert tried[-1][1] > 10 * tried[0][1]


def test_endless_refutations_end(monkeypatch):
    def refute(*arguments, **options):
        proof = certify(*arguments, **options)
        return failed(proof, "refuted")

    monkeypatch.setattr(loop, "certify", refute)
    assert built("x^2", 1e-2, method="rbf").neurons <= 3  # proved as the closest network, the last resort


@pytest.mark.parametrize(("precision", "eps"), [("float64", 1e-30), ("float32", 1e-8)])
def test_eps_below_rounding_is_refused_with_one_that_is_not(precision, eps):
    with pytest.raises(NotReached, match=f"below the rounding of a network in {precision}") as caught:
        built("exp(x)", eps, precision=precision)
    suggested = float(re.search(r"about (\S+)\. ", str(caught.value))[1])
    assert built("exp(x)", suggested, precision=precision).neurons <= 40


@pytest.mark.parametrize(
    ("f", "domain", "precision", "message"),
    [
        ("exp(700*x)", None, "float64", "f is too large for float64"),
        ("1e38*x", None, "float32", "f is too large for float32"),
        ("x/1e40", {"x": (0, 1e40)}, "float32", "domain is too large for float32"),
        ("sin(1e7*x)", None, "float64", "thousands of neurons"),
        ("1e30*exp(-((x - 0.3137)/1e-7)^2)", None, "float64", "rounding"),
    ],
)
def test_what_is_out_of_reach_is_named(f, domain, precision, message):
    with pytest.raises(NotReached, match=message):
        built(f, 0.01, domain, precision=precision, timeout=20)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "magic"}, "method must be compact, staircase, rbf, polynomial or fastest, not 'magic'"),
        ({"precision": "exact"}, "precision must be float64 or float32"),
        ({"activation": "t^2"}, "not a sigmoid"),
        ({"activation": np.tanh}, "as text"),
        ({"activation": "tanh", "method": "rbf"}, "takes no activation"),
        ({"smallest": True, "method": "staircase"}, "smallest needs"),
        ({"seed": -1}, "seed must be"),
        ({"seed": 1.5}, "seed must be"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        built("x", 0.1, **options)
