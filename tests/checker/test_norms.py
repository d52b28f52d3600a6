from fractions import Fraction

import numpy as np
import oracle
import pytest
from checking import FOREVER, ends, extremes, models
from examples import Patience
from hypothesis import given

from constructive.checker import norms
from constructive.checker.kernel.cells import Cell
from constructive.checker.kernel.models import Space
from constructive.checker.norms import mean_of
from constructive.claims.claim import errors_of
from constructive.claims.network import Network, RBFNetwork
from constructive.claims.problem import Problem
from constructive.errors import NotReached
from constructive.formula import parse
from constructive.runtime.multiprecision import fraction


def maximise(problem, rtol, atol, deadline, signed=False):
    return norms.maximise(problem.domain, problem.formulas[0], rtol, atol, deadline, two_sided=not signed)[:2]


def mean(problem, rtol, atol, deadline):
    return norms.mean(problem.domain, problem.formulas[0], rtol, atol, deadline)


def require_tight(found, value, rtol):
    low, high = (fraction(end._mpf_) for end in found)
    assert oracle.within(oracle.value(parse(value), {}), low, high)
    assert high - low <= Fraction(rtol) * max(abs(low), abs(high))


@pytest.mark.parametrize("rtol", [0.1, 1e-6, 1e-30])
@pytest.mark.parametrize(
    ("f", "domain", "value"),
    [
        ("-x*exp(-x)", {"x": (0, 9)}, "exp(-1)"),
        ("exp(x) - 1 - x - x^2/2", {"x": (0, "1e-20")}, "exp(1e-20) - 1 - 1e-20 - 1e-40/2"),
        ("(1e200 + sin(3*x)) - 1e200", None, "1"),
        ("x*exp(-x)", {"x": (2000, 3000)}, "2000*exp(-2000)"),
        ("exp(x)", {"x": (0, 1000)}, "exp(1000)"),
        ("sin(3*x)/x", {"x": (-1, 2)}, "3"),
        ("1 - sqrt(abs(x - 1/3))", None, "1"),
        ("0.5 + exp(-1e12*(x - 0.61)^2)", None, "1.5"),
        ("sin(3*x)*y*(1-y^2)", None, "2/sqrt(27)"),
        ("cos(x)", {"x": ("pi/3", "pi/3")}, "1/2"),
    ],
)
def test_the_supremum_is_enclosed_narrowly(f, domain, value, rtol):
    require_tight(maximise(Problem.of(f, domain), rtol, 0, FOREVER), value, rtol)


@pytest.mark.parametrize("text", ["2 + sin(3*x)", "3 - x", "2 + sin(20*x)*exp(-x)"])
def test_the_lower_end_is_reached_at_the_point_that_is_given(text):
    problem = Problem.of(text)
    lower, _, (x,) = norms.maximise(problem.domain, problem.formulas[0], 1e-6, 0, FOREVER, two_sided=False)
    assert abs(oracle.value(problem.formulas[0], {"x": x}) - oracle.ball(fraction(lower._mpf_))) < 1e-14


def test_signs_and_constraints():
    require_tight(maximise(Problem.of("-2 - (x-0.3)^2"), 1e-20, 0, FOREVER, signed=True), "-2", 1e-20)
    require_tight(maximise(Problem.of("x + y", None, "x^2 + y^2 <= 1"), 1e-6, 0, FOREVER), "sqrt(2)", 1e-6)


@pytest.mark.parametrize(
    ("f", "domain", "value"),
    [("sin(x)^2", {"x": (0, "pi")}, "1/2"), ("abs(x-1/3)", None, "5/18"), ("x^2*exp(y)", None, "(e-1)/3")],
)
def test_the_mean_is_enclosed_narrowly(f, domain, value):
    for rtol in (0.1, 1e-18):
        require_tight(mean(Problem.of(f, domain), rtol, Fraction(0), FOREVER), value, rtol)


def test_zero_needs_an_absolute_tolerance(monkeypatch):
    monkeypatch.setattr(norms, "_PATIENCE", 10_000)
    zero = Problem.of("(cos(x + pi) + cos(x))^2")
    for search in (maximise, mean):
        low, high = search(zero, 1e-6, Fraction(1, 10**40), FOREVER)
        assert low == 0 <= high <= 1e-40
        with pytest.raises(NotReached, match="atol"):
            search(zero, 1e-6, 0, FOREVER)


def test_a_mean_keeps_the_cells_that_had_no_enclosure_at_first():
    lower, upper = mean(Problem.of("1/(x^2 - x + 0.3)"), 1e-3, Fraction(0), Patience(100_000))
    assert float(lower) <= oracle.value(parse("2*sqrt(20)*atan(sqrt(5))"), {}) <= float(upper)


@given(models(Space(2, 3, 64), 4))
def test_the_mean_is_that_of_simpsons_rule_which_is_exact_for_cubics(a):
    weights = {-1: Fraction(1, 6), 0: Fraction(4, 6), 1: Fraction(1, 6)}
    low, high = ends(mean_of(a))
    for end in (0, 1):
        assert low <= sum(weights[s] * weights[t] * extremes(a, (s, t))[end] for s in weights for t in weights) <= high


def test_the_boundary_of_a_strict_inequality_is_no_part_of_the_set():
    for where, value in (("x^2 > x", "1"), ("x^2 >= x", "2")):
        require_tight(maximise(Problem.of("2 - x", {"x": (0, 2)}, where), 1e-6, 0, FOREVER, signed=True), value, 1e-6)


@pytest.mark.parametrize("low", [-1, 1])
def test_a_strict_inequality_is_read_on_the_cell_itself(low):
    problem = Problem.of(f"2 - (x - {low})", {"x": (low, low + 2)}, f"(x - {low})^2 > x - {low}")
    require_tight(maximise(problem, 1e-6, 0, FOREVER, signed=True), "1", 1e-6)
    search = norms._Maximum(problem.domain, problem.formulas[0], 1e-6, 0, FOREVER, False)
    eighths = [Cell((3,), (index,), problem.domain.constraints) for index in (0, 4, 5)]
    assert list(map(search.breaks_a_strict_inequality, eighths)) == [True, False, False]


@pytest.mark.parametrize("network", [Network(np.zeros((0, 1)), [], [], 1), RBFNetwork(*np.zeros((2, 0, 1)), [], 1)])
def test_a_network_without_neurons_has_norms(network):
    problem = Problem.of("x")
    square = errors_of(problem, network)[0] ** 2
    require_tight(norms.mean(problem.domain, square, 1e-6, Fraction(0), FOREVER), "1/3", 1e-6)
    require_tight(norms.maximise(problem.domain, square, 1e-6, 0, FOREVER, two_sided=True)[:2], "1", 1e-6)
