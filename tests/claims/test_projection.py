import numpy as np

from constructive.claims.domain import Domain
from constructive.claims.projection import projected

SQUARE = {"x": (0, 1), "y": (0, 1)}
POINTS = np.random.default_rng(81).random((50, 2))


def test_points_outside_end_just_inside_and_the_others_stay():
    domain = Domain(SQUARE, "x^2 + y^2 <= 0.5")
    points, distances = projected(domain, POINTS, 8)
    inside = domain.seems_to_hold(POINTS)
    assert domain.seems_to_hold(points).all() and not distances.any()
    assert (points[inside] == POINTS[inside]).all() and np.allclose(np.square(points[~inside]).sum(axis=1), 0.5)


def test_a_point_slides_along_a_face_of_the_box():
    points, _ = projected(Domain(SQUARE, "100*x + y <= 0.5"), np.array([[0.0, 1.0]]), 1)
    assert np.allclose(points, [[0, 0.5]])


def test_no_point_arrives_in_an_empty_set():
    points, distances = projected(Domain(SQUARE, "x + y >= 3"), POINTS, 8)
    assert np.isfinite(points).all() and not (distances < 0.1).any()
