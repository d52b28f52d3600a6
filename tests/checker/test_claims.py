import math
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from fractions import Fraction

import loky
import mpmath
import numpy as np
import oracle
import pytest
from checking import FOREVER
from hypothesis import given, settings
from hypothesis import strategies as st

from constructive.checker import allowance, check, claims
from constructive.checker.cells import Cell
from constructive.claims.claim import Claim
from constructive.claims.network import Network, RBFNetwork
from constructive.claims.problem import Problem
from constructive.errors import InputError
from constructive.runtime import pool
from constructive.runtime.budget import Deadline, listening

SQUARE = {"x": (0, 1), "y": (0, 1)}


def claim(f, bound, domain=None, where=(), network=None, arithmetic="exact"):
    problem = Problem.of(f, domain, where)
    m, n = len(problem.formulas), len(problem.domain)
    network = network or Network(np.zeros((0, n)), [], np.zeros((m, 0)), np.zeros(m))
    bounds = tuple(np.atleast_1d(bound).astype(float).tolist())
    return Claim(problem, network, tuple(2 * Fraction(b) + 1 for b in bounds), bounds, arithmetic)


def status(*args, **options):
    """The checker's answer, whose witness must convince flint."""
    made = claim(*args, **options)
    outcome = check(made, (), FOREVER)
    if outcome.status == "refuted":
        domain, errors = made.problem.domain, oracle.errors(made.problem, made.network, outcome.witness)
        assert ((domain.low <= outcome.witness) & (outcome.witness <= domain.high)).all()
        assert all(oracle.value(g, dict(zip(domain, outcome.witness, strict=True))) >= 0 for g in domain.constraints)
        assert any(abs(error) > bound for error, bound in zip(errors, made.bound, strict=True))
        assert not any(abs(error) < lower for error, lower in zip(errors, outcome.lower, strict=True))
    return outcome.status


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


def staircase(steps):
    """Within a tenth of a step of x, away from the ends."""
    centres = (np.arange(-8, steps + 8) + 0.5) / steps
    slopes = np.full(len(centres), 4.0 * steps)
    return Network(slopes[:, None], -slopes * centres, np.full(len(centres), 1 / steps), -8 / steps)


@pytest.mark.parametrize("centre", ["0", "0.25", "0.61803", "0.9", "1"])
def test_a_thin_spike_is_found_wherever_it_lies(centre, monkeypatch):
    monkeypatch.setattr(claims, "_TASK_WORK", 3000)  # many tasks, none of which may be lost
    monkeypatch.setattr(claims, "_ALONE", 10**9)
    assert status("x", 0.002, network=staircase(30)) == "proved"
    assert status(f"x + 0.005*exp(-1e14*(x-{centre})^2)", 0.002, network=staircase(30)) == "refuted"


def test_a_thin_slab_of_the_network_is_found():
    network = Network([[3e9, -7e9]] * 2, [1e9 + 5, 1e9 - 5], [1, -1])
    assert status("0", 0.9, SQUARE, network=network) == "refuted"


@pytest.mark.parametrize(("bound", "high"), [(2e-12, 1), (0, 1), (0.002, "1e9")])
def test_edited_claims_are_refuted(bound, high):
    assert status("x", bound, {"x": (0, high)}, network=staircase(30), arithmetic="float64") == "refuted"


def test_every_output_is_checked():
    assert status(["x", "2*x", "3*x"], [1.1, 2.1, 3.1]) == "proved"
    for bounds in ([0.9, 2.1, 3.1], [1.1, 1.9, 3.1], [1.1, 2.1, 2.9]):
        assert status(["x", "2*x", "3*x"], bounds) == "refuted"


def test_failing_only_by_the_allowance_is_undecided():
    network = Network([[0.0]], [0.0], [2.0])
    rounding = float(allowance(Problem.of("x").domain, network, "float32", FOREVER)[0])
    for bound, wanted in [(1 + 1.01 * rounding, "proved"), (1 + 0.99 * rounding, "undecided"), (0.999, "refuted")]:
        assert status("x", bound, network=network, arithmetic="float32") == wanted
    for made in (
        claim("1", 0, network=network, arithmetic="float64"),
        claim("0", 9, None, (), staircase(3), "float32"),
    ):
        outcome = check(made, (), FOREVER)
        assert outcome.status == "undecided" and "allowance" in outcome.reason


def test_an_error_that_touches_the_bound_ends_without_a_time_limit():
    assert status("x*y", 1) == "proved"
    assert status("sin(x)^2 + cos(x)^2", 1) == "undecided"
    assert status("1 + 1e-60*x", 1) != "proved"
    assert status("x^0.001 - x^0.001", 0.1) == "undecided"


def test_a_point_outside_the_set_is_no_witness():
    assert status("x + y", 1 + 1e-12, SQUARE, "x + y <= 1") == "proved"
    assert status("1 + 1e-40*(x - 0.1)", 1, {"x": (0, 0.1)}) != "refuted"


@pytest.mark.parametrize(
    ("f", "where"), [("0*sqrt(x-0.5)", ()), ("exp(-1/(x-0.25))*sin(1/(x-0.25))", ()), ("x", "x >= 2")]
)
def test_an_undefined_formula_or_empty_set_is_no_proof(f, where):
    with pytest.raises(InputError):
        check(claim(f, 9, None, where), (), FOREVER)


@given(st.lists(st.integers(-2, 2) | st.sampled_from([None, 0.5, "0", 10**30])))
def test_any_hint_gives_cells_that_cover_the_domain_once(splits):
    cells = claims.hinted(Cell.whole(Problem.of("x*y").domain), splits)
    for point in np.ndindex(8, 8):
        inside = [all(k >> 3 - d == i for k, d, i in zip(point, c.depths, c.indices, strict=True)) for c in cells]
        assert sum(inside) == 1


def test_a_hostile_hint_changes_nothing():
    assert check(claim("x", 0.9), (0,) * 10**6, FOREVER).status == "refuted"


def test_running_out_of_time_is_undecided():
    for deadline in (Deadline(0), Deadline.after(0.05)):
        outcome = check(claim("sin(1e9*x)^2 - sin(1e9*x)^2", 0.1), (), deadline)
        assert outcome.status == "undecided" and "time" in outcome.reason


class Failing(Executor):
    def submit(self, *args):
        future = Future()
        future.set_exception(OSError("the worker died"))
        return future


@pytest.mark.parametrize("executor", [ThreadPoolExecutor, Failing, None])
def test_workers_agree_and_report_progress(executor, monkeypatch):
    monkeypatch.setattr(claims, "_TASK_WORK", 3000)
    monkeypatch.setattr(claims, "_ALONE", 0)
    monkeypatch.setattr(pool, "cores", lambda: 2)
    heard, workers = [], executor and executor()
    with listening(lambda stage, done: heard.append(done)):
        assert check(claim("x", 0.002, network=staircase(30)), (), FOREVER, workers).status == "proved"
    assert heard == sorted(heard) and heard[-1] == pytest.approx(1)
    false = claim("x + 0.005*exp(-1e14*(x-0.7)^2)", 0.002, network=staircase(30))
    assert check(false, (), FOREVER, workers).status == "refuted"
    (workers or loky.get_reusable_executor()).shutdown()


def test_the_callers_settings_do_not_matter():
    with mpmath.workprec(4), np.errstate(all="raise"):
        assert status("sqrt(x*y)*(1-x)", 0.385, SQUARE, "x + y <= 1.9") == "proved"
        assert status("sqrt(x*y)*(1-x)", 0.384, SQUARE, "x + y <= 1.9") == "refuted"
