import math

import pytest

import constructive as cn
from constructive.theory import best_member, sup_distance


@pytest.mark.parametrize(
    ("f", "template", "parameters", "distance"),
    [
        ("x^2", "a*x", {"a": (0, 2)}, 3 - 2 * math.sqrt(2)),
        ("x^2", "a*x", {"a": (0, "pi/6")}, 1 - math.pi / 6),
        ("sqrt(x)", "a + b*x", {"a": (-3, 3), "b": (-3, 3)}, 0.125),
        ("x*y", "a + b*x + c*y", dict.fromkeys("abc", (-1, 1)), 0.25),
        ("2*x", "a*x", {"a": (0, 3)}, 0),
        ("exp(-(1e6*(x - 0.31))^2)", "a", {"a": (0, 1)}, 0.5),
        ("x", "x + 1 - exp(-(1e5*(a - 0.31))^2)/2", {"a": (0, 1)}, 0.5),
    ],
)
def test_the_least_distance_over_the_whole_box_is_enclosed(f, template, parameters, distance):
    best = best_member(f, template, parameters)
    assert best.lower - 1e-15 <= distance <= best.upper + 1e-15
    assert best.upper - best.lower <= max(1e-3 * best.upper, 1e-9)
    assert sup_distance(f, best.formula).lower <= best.upper


def test_the_best_of_many_local_minima():
    best = best_member("sin(17*x)", "sin(k*x)", {"k": (0, 40)})
    assert float(best.parameters["k"].value) == pytest.approx(17)


def test_only_points_of_the_domain_count():
    best = best_member("x + y", "a", {"a": (0, 2)}, cn.Domain({"x": (0, 1), "y": (0, 1)}, "x + y <= 1"))
    assert best.lower <= 0.5 <= best.upper < 0.501


@pytest.mark.parametrize(
    ("f", "box", "where", "distance"),
    [
        ("x", {"x": (-1, 2)}, "0 < x < 1", 0.5),
        ("x + y", {"x": (0, 1), "y": (0, 1)}, ["x > 0", "y > 0", "x + y < 1"], 0.5),
    ],
)
def test_an_open_domain_has_the_distance_of_its_closure(f, box, where, distance):
    best = best_member(f, "a", {"a": (0, 2)}, cn.Domain(box, where))
    assert 0.998 * distance < best.lower <= distance <= best.upper < 1.002 * distance


def test_a_point_that_a_strict_inequality_leaves_out_gives_no_lower_bound(monkeypatch):
    # The set is (1/2, 1], at distance 1/4 from a constant. With x = 0 the distance would be 1/2.
    monkeypatch.setattr("constructive.theory.existence._MOST_CELLS", 16)
    with pytest.raises(cn.NotReached, match=r"least distance in \[0\.[012]"):
        best_member("x", "a", {"a": (0, 2)}, cn.Domain({"x": (0, 1)}, "x*(x - 0.5) > 0"))


def test_a_family_with_a_pole_is_refused():
    with pytest.raises(cn.InputError, match="undefined"):
        best_member("x", "1/(x + a)", {"a": (0, 1)})


def test_inequalities_on_the_parameters_are_refused_not_dropped():
    with pytest.raises(cn.InputError, match="box"):
        cn.theory.best_member("x", "a*x", cn.Domain({"a": (0, 2)}, "a <= 0.5"))
