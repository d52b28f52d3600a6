from fractions import Fraction

import numpy as np
import pytest

import constructive as cn
from constructive.builders.goal import BuildGoal
from constructive.builders.kinks import crossed, nearest_on, singular_points, switches_of
from constructive.builders.mesh import mesh
from constructive.builders.samples import spread
from constructive.claims.problem import Problem
from constructive.runtime.budget import NEVER


@pytest.mark.parametrize(
    ("f", "ends", "places"),
    [
        ("abs(cos(2*x) - 1/2)", (-1, 1), [-np.pi / 6, np.pi / 6]),
        ("abs(x)", (-1, 1), [0]),  # between two pieces of the mesh
        ("sqrt((x - 0.3)^2)", (0, 1), [0.3]),  # no switch names it
        ("sqrt(1 - x^2)", (-1, 1), [-1, 1]),
        ("where(x < 0.5, x, 1 - x)", (0, 1), [0.5]),
        ("max(x, 2) + abs(x - 0.3)^5", (0, 1), []),
        ("abs(sin(200*x))", (0, 1), []),  # too many
    ],
)
def test_singular_points_are_found(f, ends, places):
    goal = BuildGoal(Problem.of(f, {"x": ends}), (Fraction(1, 10**6),), "float64", 0.9)
    with np.errstate(all="ignore"):
        found = singular_points(goal, mesh(goal.problem, goal.tolerance, np.zeros(1), np.arange(1), 1500, NEVER))
    assert [point.place for point in found] == pytest.approx(places, abs=1e-6)


def test_points_are_taken_to_the_nearest_kink_that_crosses_the_domain():
    problem = Problem.of("abs(x^2 + y^2 - 1) + max(x, 0.1) + abs(y + 1)")
    switches = crossed(switches_of(problem.formulas), problem.domain, spread(problem.domain, 64))
    assert len(switches) == 2
    points, normals = nearest_on(switches, problem.domain, np.array([[0.54, 0.72], [0.2, 0.3]]), np.ones(2))
    assert points == pytest.approx(np.array([[0.6, 0.8], [0.1, 0.3]]), abs=1e-5)
    assert normals == pytest.approx(np.array([[0.6, 0.8], [1, 0]]), abs=1e-5)


@pytest.mark.parametrize(
    ("f", "eps", "ends", "most"),
    [("abs(x - 0.3)", 1e-6, (0, 1), 34), ("x^0.1", 1e-2, (0, "pi"), 14), ("(-x)^0.2", 1e-3, (-1, 0), 18)],
)
def test_a_ladder_reaches_a_kink_or_a_steep_root(f, eps, ends, most):
    cert = cn.approximate(f, eps, {"x": ends}, timeout=None)
    assert cert.network.neurons <= most
    assert cert.check().status == "proved"


@pytest.mark.parametrize(
    ("f", "message"),
    [
        ("(1 - x)^0.1", "too steep at x = 1 .* Shift the variable so that this point is 0"),
        ("x^0.001", "too steep at x = 0 .* Raise eps$"),
        ("(x + y)^0.1", "the rounding in float64 leaves no room"),
    ],
)
def test_a_root_that_floats_cannot_follow_is_named_without_a_long_search(f, message):
    with pytest.raises(cn.NotReached, match=message):
        cn.approximate(f, 1e-2, timeout=None)


def test_a_jump_under_twice_eps_is_bridged():
    cert = cn.approximate("where(x < 0.3, sin(3*x), sin(3*x) + 0.018)", 1e-2)
    assert cert.network(0.3) == pytest.approx(np.sin(0.9) + 0.009, abs=1e-3)


@pytest.mark.parametrize("options", [{}, {"method": "polynomial"}, {"rtol": 0.1}], ids=str)
def test_a_larger_jump_is_refused_with_its_size_and_place(options):
    with pytest.raises(cn.InputError, match=r"f jumps by 0\.5 at x = 0\.3, .* raise eps to about 0\.3"):
        cn.approximate("where(x < 0.3, x, x + 0.5)", 1e-2, **options)


def test_a_jump_outside_the_set_does_not_count():
    assert cn.approximate("where(x < 0.3, x, x + 0.5)", 1e-2, where="x >= 0.4").network.neurons <= 2
