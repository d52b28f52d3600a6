import numpy as np
import pytest
import sympy
from sympy.abc import t, x, y

import constructive as cn
from constructive import theory
from constructive.api.adapters import problem_of

PLANE = {"x": (0, 1), "y": (0, 1)}


@pytest.mark.parametrize(
    ("f", "g"),
    [
        (lambda x: x**2, lambda t: t**2),
        (lambda t: t**2, "x^2"),
        (lambda t: t**2, "f(x) = x^2"),
        (lambda t: t**2, sympy.Lambda(x, x**2)),
        (sympy.Lambda(t, t**2), x**2),
        (np.square, "t^2"),
        (np.polynomial.Polynomial([0, 0, 1]), "t^2"),
        (lambda x, y: x - 2 * y, lambda b, a: b - 2 * a),
        (lambda y, x: x - 2 * y, "x - 2*y"),
        (lambda y: y, lambda x, y: y + 0 * x),
    ],
)
def test_a_parameter_is_never_a_further_variable(f, g):
    assert theory.sup_distance(f, g) <= 1e-9 and theory.sup_distance(g, f) <= 1e-9


@pytest.mark.parametrize(
    "call",
    [
        lambda: theory.sup_distance(lambda x, y: x - y, lambda y, x: x - y),
        lambda: theory.sup_distance(lambda x, y: x - y, sympy.Lambda((y, x), x - y)),
        lambda: theory.sup_distance(lambda x, y: x - y, lambda y, z: y - z),
        lambda: theory.sup_distance(lambda a, b: a - b, "x - y"),
        lambda: theory.sup_distance(lambda t: t, "x*y"),
        lambda: theory.sup_distance("f(x) = x", "g(t) = t"),
        lambda: problem_of([lambda x: x, lambda t: t]),
        lambda: problem_of([lambda x: x, "y"]),
        lambda: problem_of(lambda t: t, where="x <= 0.5"),
        lambda: problem_of(lambda y, z: y - z, PLANE),
        lambda: problem_of(sympy.Lambda((y, t), y - t), PLANE),
        lambda: problem_of(np.sin, PLANE),
    ],
)
def test_names_with_two_readings_are_refused(call):
    with pytest.raises(cn.InputError, match=r"give a domain|same names|say which"):
        call()


def test_a_domain_settles_the_names():
    assert theory.sup_distance(lambda x, y: x - y, lambda y, x: x - y, PLANE) <= 1e-9
    assert problem_of([lambda x: x, lambda y: y], PLANE).function == ("x", "y")


def test_a_header_gives_the_order_and_the_unused_inputs():
    assert problem_of("f(y, x) = x - 2*y").domain.names == ("y", "x")
    assert problem_of(["f(y, x) = x", "y"]).domain.names == ("y", "x")


def test_the_best_member_and_the_laws_compare_on_one_variable():
    best = theory.best_member(lambda t: t**2, "a*x + b", {"a": (0, 2), "b": (-1, 1)})
    assert 0.125 in best.distance
    assert theory.least_separation([lambda x: x, lambda t: t + 1, "3 + s"]) < 1.01
