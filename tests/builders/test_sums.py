from fractions import Fraction

import numpy as np
import pytest

import constructive as cn
from constructive.builders import search
from constructive.builders.goal import BuildGoal
from constructive.builders.sums import parts_of
from constructive.claims.problem import Problem
from constructive.prover import allowance
from constructive.runtime.budget import NEVER

TWELVE = [f"x{j}" for j in range(1, 13)]
RIDGE = f"sin(({' + '.join(TWELVE)})/3)"


def parts(f, domain=None, where=(), eps="1/100", rtol=(), precision="float64"):
    problem = Problem.of(f, domain, where)
    goal = BuildGoal(problem, (Fraction(eps),) * len(problem.formulas), precision, 0.9, tuple(map(Fraction, rtol)))
    with np.errstate(all="ignore"):
        return parts_of(goal, True, NEVER)


def checked(f, eps, domain=None, **options):
    cert = cn.approximate(f, eps, domain, timeout=None, **options)
    assert isinstance(cert.network, cn.Network)
    assert cert.check().status == "proved"
    return cert


@pytest.mark.parametrize(
    ("f", "domain", "sizes"),
    [
        ("sin(x*y) + z^2", None, [1, 2]),
        ("exp(x - 2*y + z)", None, [1]),
        ("abs(x + y)*cos(z - w)", None, [2]),
        (["sin(x + y)", "cos(x + y) + z^2"], None, [1, 1]),
        ("sin(x*y)", None, []),
        ("sin(x)", {"x": (0, 1), "y": (0, 1)}, []),
        ("sin(x - y)*cos(x + z)", {"x": (0, 1), "y": (0, 1), "z": (0, 1000)}, []),  # the image is a sliver of its box
        ("sqrt(1.1 + x - y)*(x + z)", None, []),  # it is not defined on all of the part's box
        ("(1e6 + x^2)*1e3*sin(y) - 1e9*sin(y) + z^2", None, [1, 2]),
    ],
)
def test_the_parts_that_are_worth_building_apart(f, domain, sizes):
    assert [len(part.span) for part in parts(f, domain)] == sizes


def test_inequalities_and_a_shared_relative_tolerance_keep_f_whole():
    assert not parts("sin(x) + y^2", where="x <= y")
    assert not parts("2 + sin(x) + y^2", rtol=["1/100"])
    assert parts("2 + sin(x + y)", rtol=["1/100"])


def test_the_shares_of_each_output_stay_under_its_eps_and_favour_the_hard_part():
    line, plane = parts(["z^2 + x*y", "z^3"])
    assert (line.outputs, plane.outputs) == ([0, 1], [0])
    assert 0.98 < 100 * (line.eps[0] + plane.eps[0]) < 1
    assert plane.eps[0] > 2 * line.eps[0]
    assert line.eps[1] == Fraction(1, 100)


def test_a_part_reckons_with_its_rounding_in_the_whole():
    (part,) = parts("sin(x - y)", {"x": (1000, 1001), "y": (1000, 1001)}, precision="float32")
    network = cn.Network([[2.0]], [0.0], [[1.0]], [0.0])
    whole = allowance(part.whole.problem.domain, part.lifted(network), "float32")
    assert whole > 100 * allowance(part.problem.domain, network, "float32")
    assert part.rounding(network, *part.overview) == pytest.approx(100 * whole)


@pytest.mark.parametrize(
    ("f", "eps", "most"),
    [
        (RIDGE, 1e-4, 5),
        (" + ".join(f"cos({j}*{x}/4)" for j, x in enumerate(TWELVE[:8], 1)), 1e-2, 16),
        ("a*exp(b) + b*exp(c) + c*exp(d)", 1e-2, 12),
        ("abs(a + 2*b - c - d/3)", 1e-3, 14),
        ([RIDGE, "x1^2 + x2*x3"], [1e-3, 1e-2], 10),
    ],
)
def test_sums_and_ridges_get_one_small_layer(f, eps, most):
    assert checked(f, eps).network.neurons <= most


def test_the_bound_of_a_sum_holds_in_float32_unasked(tmp_path):
    checked("sin(3*x + y) + exp(z*w) + u^2", 2e-3).export(tmp_path / "net.c", precision="float32")


@pytest.mark.parametrize(
    "options",
    [
        {"method": "staircase"},
        {"activation": "tanh"},
        {"precision": "float32"},
        {"rtol": 1e-3},
        {"require": "G <= 3.001"},
    ],
    ids=str,
)
def test_other_options_take_f_apart_too(options):
    weights = checked("2 + sin(a + b + c + d + h)", 1e-2, **options).network.weights
    assert (weights == weights[:, :1]).all()


def test_a_spike_in_one_of_two_overlapping_parts_gets_neurons():
    cert = checked("exp(-((x + y - 0.7137)/1e-6)^2) + sin(3*x) + (y - 0.5)^2 + z^2", 2e-2)
    assert cert.network([0.3, 0.4137, 0]) == pytest.approx(1 + np.sin(0.9) + 0.0863**2, abs=2e-2)


def test_smallest_shrinks_every_part(monkeypatch):
    monkeypatch.setattr(search, "_HOPS", (3, 0))
    monkeypatch.setattr(search.UnitSearch, "pruned", lambda self, fit, most_work: fit)
    f, sizes = "abs(a + b + c - 1) + abs(d + h - g)", []
    for smallest in (False, True):
        weights = cn.approximate(f, 2e-2, smallest=smallest, timeout=None).network.weights
        sizes.append(np.count_nonzero(weights[:, [0, 3]], axis=0))
    assert (sizes[1] < sizes[0]).all()
