import math
from fractions import Fraction

import numpy as np
import pytest

from constructive import Domain, InputError
from constructive.inference import membership
from constructive.inference.membership import admitted

SQUARE = {"x": (-1, 1), "y": (-1, 1)}
ANGLES = np.linspace(0, 2 * np.pi, 201)
CIRCLE = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])
SHARES = np.linspace(0, 1, 101)


@pytest.mark.parametrize(
    ("where", "points"),
    [
        ("x^2 + y^2 <= 1", CIRCLE),
        ("x^2 + y^2 >= 1", CIRCLE),
        (["x^2 + y^2 <= 1", "x^2 + y^2 >= 1"], CIRCLE),
        (["x + y <= 1", "x + y >= 1"], np.column_stack([SHARES, 1 - SHARES])),
        (["x + 2*y <= 1", "2*x + y <= 1"], [[1 / 3, 1 / 3]]),
        ("(x - 0.3)^2 <= 0", [[0.3, 0.5]]),
        ("exp(x) >= 1", [[0, 0]]),
    ],
)
def test_the_boundary_is_admitted_as_floats_give_it(where, points):
    assert (admitted(np.array(points, float), Domain(SQUARE, where), "float64") == points).all()


@pytest.mark.parametrize(
    ("where", "point"),
    [
        ("1e20*x - 1e20*x + y <= 0.5", [0.7, 0.9]),
        ("(1e9 + x)^2 - 1e18 - 2e9*x <= 0.25", [0.9, 0]),
        ("1e20*(x - y)^2 + 1e-9 + 1e20*x - 1e20*x <= 0", [0.5, 0.5]),
        ("(x + 1e300) - 1e300 >= y", [0.5, 0.50001]),
        ("exp(1000*x) - exp(1000*x) >= y", [0.9, 0.5]),
        ("exp(x) + 1e-1000 <= exp(x)", [0.5, 0.5]),
        (["x <= y", "x >= y + 1e-17"], [0.5, 0.5]),
    ],
)
def test_cancellation_admits_no_point_that_is_far_from_the_set(where, point):
    with pytest.raises(InputError, match="outside"):
        admitted(np.array([point], float), Domain(SQUARE, where), "float64")


def test_the_float32_nearest_to_an_end_stands_for_it_in_a_float32_certificate():
    domain = Domain({"x": (0.7, "pi")})
    points = np.linspace(0.7, np.pi, 5, dtype=np.float32).astype(float)[:, None]
    assert admitted(points, domain, "float32").ravel().tolist() == [0.7, *points[1:-1, 0], math.pi]
    for outside, arithmetic in [(points, "float64"), (points + 2.0**-22, "float32"), (points - 1e-9, "float32")]:
        with pytest.raises(InputError, match="outside"):
            admitted(outside, domain, arithmetic)


def test_a_point_on_a_boundary_that_is_given_in_pieces_is_admitted():
    domain = Domain({"x": (0.1, 1), "y": (-1, 1)}, "abs(atan2(y, x)) <= pi/4")
    assert admitted(np.array([[0.5, 0.5]]), domain, "float64").tolist() == [[0.5, 0.5]]


@pytest.mark.parametrize("where", ["x^2 + 2*z <= 1", ["z > x + y/3", "y >= 0.1"], "sin(40*y) >= 0.5", "x + y <= 1"])
def test_one_point_alone_is_admitted_exactly_if_it_is_in_the_set(where):
    domain = Domain({"x": (-1, 1), "y": (0, 2), "z": (-0.5, 0.75)}, where)
    for point in np.random.default_rng(0).uniform(domain.low - 0.05, domain.high + 0.05, (300, 1, 3)):
        if domain.seems_to_hold(point)[0]:
            assert (admitted(point, domain, "float64") == point).all()
        else:
            with pytest.raises(InputError, match="outside"):
                admitted(point, domain, "float64")


@pytest.mark.parametrize("outside", [[0.8, 0.6 + 1e-9], [1.0, 1.0], [-1.0, 0.01], [0.1, -0.05]])
def test_one_point_outside_is_found_among_many(outside):
    domain = Domain({**SQUARE, "z": (2, 2)}, ["x^2 + y^2 <= 1", "(x - 0.1)^2 + (y + 0.05)^2 >= 1e-8"])
    rng = np.random.default_rng(0)
    points = np.insert(np.tile(CIRCLE, (100, 1)) * rng.uniform(0.2, 1, (20_100, 1)), 2, 2.0, axis=1)
    assert (admitted(points, domain, "float64") == points).all()
    points[17_000, :2] = outside
    with pytest.raises(InputError, match=f"x = {outside[0]}, y = {outside[1]}, z = 2.0 is outside"):
        admitted(points, domain, "float64")


def test_many_points_may_all_lie_deep_inside():
    points = np.random.default_rng(0).uniform(-0.1, 0.1, (20_000, 2))
    assert (admitted(points, Domain(SQUARE, "x^2 + y^2 <= 1"), "float64") == points).all()


@pytest.mark.parametrize(
    ("where", "inside", "outside"),
    [("x + y <= 0.5", [0, 0], [0.9, 0.9]), ("y <= 0.5", [0, 0], [0, 0.9]), ("x >= 1e-30 - 1e-17", [1, 0], [-3e-17, 0])],
)
def test_among_many_points_none_is_taken_for_one_of_another_cell(where, inside, outside):
    with pytest.raises(InputError, match="outside"):
        admitted(np.array([inside] * 20_000 + [outside], float), Domain(SQUARE, where), "float64")


def test_a_refusal_names_the_point_outside_and_none_on_the_boundary():
    with pytest.raises(InputError, match=r"x = 1\.0, y = 1\.0 is outside"):
        admitted(np.vstack([CIRCLE, [1, 1]]), Domain(SQUARE, "x^2 + y^2 <= 1"), "float64")


def test_a_zero_at_one_end_of_a_segment_shows_nothing_of_the_rest():
    domain = Domain({"x": (0, 1)}, "x >= 0.5")
    condition = membership._Condition(*domain.constraints, np.array([[0.5]]), np.array([[0.25]]))
    assert not membership._holds_precisely(condition, 0, Fraction, domain)
