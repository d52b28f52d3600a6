import itertools
from fractions import Fraction

import numpy as np
import oracle
import pytest
from checking import FOREVER, SQUARE, claim, staircase, status
from examples import Patience, Unreliable

from constructive.checker import check
from constructive.checker.kernel.allowance import allowance
from constructive.checker.strategy import bisection
from constructive.claims.claim import Approximation
from constructive.claims.network import Network
from constructive.claims.problem import Problem
from constructive.errors import InputError

# f, its inequalities and its supremum. Between them the peaks lie in each half, sign and side of a kink.
PEAKS = [(f"{sign}exp(-((x - {c})/1e-3)^2)", (), 1) for sign, c in itertools.product("+-", (0.03, 0.3, 0.61, 0.97))]
PEAKS += [(f"2 - (x - {a})^2 - (y - {b})^2 + abs(x - y)/5", (), 2.08) for a, b in ((0.3, 0.6), (0.6, 0.3))]
PEAKS += [(f"{sign}x*(1.3 - x)", (), 0.4225) for sign in "+-"] + [("x + 2*y", "x^2 + y^2 <= 1", 5**0.5)]


@pytest.mark.parametrize(("text", "where", "supremum"), PEAKS)
@pytest.mark.parametrize("splits", [(), (0, 0, -1, -1, 0, -1, -1)])
def test_no_part_of_the_domain_is_left_out(text, where, supremum, splits, monkeypatch):
    monkeypatch.setattr(bisection, "_TASK_WORK", 1)
    problem = Problem.of(text, None, where)
    network = Network(np.zeros((0, len(problem.domain))), [], [])
    for factor, expected in ((0.999, "refuted"), (1.01, "proved")):
        claim = Approximation(problem, network, (Fraction(9),), (supremum * factor,), "exact")
        outcome = check(claim, splits, Patience(100_000), Unreliable("fails"))
        assert outcome.status == expected
        if expected == "refuted":
            assert abs(oracle.errors(problem, None, outcome.witness)[0]) >= outcome.lower[0]


def test_the_allowance_counts_and_a_witness_is_one_for_the_network():
    problem, network = Problem.of("x"), Network([[1.0]], [0.0], [2.0], 0.0, "ramp")
    for bound, expected in ((1 + 1e-8, "undecided"), (1.001, "proved"), (0.999, "refuted")):
        outcome = check(Approximation(problem, network, (Fraction(9),), (bound,), "float32"), (), Patience(100_000))
        assert outcome.status == expected
    outcome = check(Approximation(problem, network, (Fraction(9),), (0.3,), "exact"), (), Patience(100_000))
    assert oracle.errors(problem, network, outcome.witness)[0] >= outcome.lower[0] >= 0.3
    network = Network([[1.0]], [0.0], [-2.0], 0.0, "ramp")
    outcome = check(Approximation(problem, network, (Fraction(9),), (2.0,), "exact"), (), Patience(100_000))
    assert outcome.status == "refuted"


def test_the_error_at_a_witness_is_rounded_down():
    claim = Approximation(Problem.of("1 - exp(-1000)"), Network([[0.0]], [0.0], [0.0]), (Fraction(9),), (0.5,), "exact")
    assert 0.5 < check(claim, (), Patience(100_000)).lower[0] < 1


def test_every_output_is_checked():
    assert status(["x", "2*x", "3*x"], [1.1, 2.1, 3.1]) == "proved"
    for bounds in ([0.9, 2.1, 3.1], [1.1, 1.9, 3.1], [1.1, 2.1, 2.9]):
        assert status(["x", "2*x", "3*x"], bounds) == "refuted"


def test_failing_only_by_the_allowance_is_undecided():
    network = Network([[0.0]], [0.0], [2.0])
    rounding = float(allowance(network.graph(["x"]), Problem.of("x").domain, "float32", FOREVER)[0])
    for bound, wanted in [(1 + 1.01 * rounding, "proved"), (1 + 0.99 * rounding, "undecided"), (0.999, "refuted")]:
        assert status("x", bound, network=network, arithmetic="float32") == wanted
    for made in (
        claim("1", 0, network=network, arithmetic="float64"),
        claim("0", 9, None, (), staircase(3), "float32"),
    ):
        outcome = check(made, (), FOREVER)
        assert outcome.status == "undecided" and "allowance" in outcome.reason


def test_a_point_outside_the_set_is_no_witness():
    assert status("x + y", 1 + 1e-12, SQUARE, "x + y <= 1") == "proved"
    assert status("1 + 1e-40*(x - 0.1)", 1, {"x": (0, 0.1)}) != "refuted"


@pytest.mark.parametrize(
    ("f", "where"), [("0*sqrt(x-0.5)", ()), ("exp(-1/(x-0.25))*sin(1/(x-0.25))", ()), ("x", "x >= 2")]
)
def test_an_undefined_formula_or_empty_set_is_no_proof(f, where):
    with pytest.raises(InputError):
        check(claim(f, 9, None, where), (), FOREVER)
