import numpy as np
import pytest

from constructive.builders.samples import around, resolved, spread
from constructive.builders.tolerance import Tolerance
from constructive.claims.domain import Domain
from constructive.claims.problem import Problem
from constructive.errors import NotReached
from constructive.runtime.budget import Deadline

SQUARE = {"x": (-1, 1), "y": (-1, 1)}


def test_points_cover_the_box_with_its_faces_and_corners():
    points = spread(Domain(SQUARE), 400)
    assert np.array_equal(points, spread(Domain(SQUARE), 400))
    on_faces = (np.abs(points) == 1).sum(axis=1)
    assert (on_faces == 2).sum() >= 4 and (on_faces == 1).sum() >= 20
    assert np.histogram2d(*points.T, bins=8)[0].min() >= 2


def test_points_reach_the_boundary_of_a_disc():
    radii = np.linalg.norm(spread(Domain(SQUARE, "x^2 + y^2 <= 1"), 400), axis=1)
    assert radii.max() <= 1 and (radii > 1 - 1e-12).sum() >= 40


@pytest.mark.parametrize("where", ["x^2 + y^2 <= 1e-6", "1e-6 <= x^2 + y^2 <= 1e-6"])
def test_a_set_too_small_to_hit_is_found(where):
    points = spread(Domain(SQUARE, where), 100)
    assert len(points) >= 50 and np.linalg.norm(points, axis=1).max() <= 1.0001e-3


def test_an_empty_set_is_reported():
    with pytest.raises(NotReached, match="empty"):
        spread(Domain(SQUARE, "x + y >= 3"), 100)


@pytest.mark.parametrize("f", ["sqrt(x)", "abs(x - 0.3)", "sin(512*pi*x)", "cbrt(x - 0.5)"])
def test_the_broken_line_follows_f(f):
    problem = Problem.of(f)
    x, y = resolved(problem, Tolerance(np.array([1e-3])), Deadline())
    fine = np.linspace(0, 1, 200_001)[:, None]
    assert np.abs(np.interp(fine, x[:, 0], y[:, 0]) - problem.sample(fine)).max() < 2e-3
    assert len(x) < 100_000


def test_points_around_a_spike_resolve_it():
    problem = Problem.of("exp(-(1e7*(x - 0.3))^2)")
    known = around(problem.domain, np.array([[0.3 + 1e-7]]), 40)
    assert resolved(problem, Tolerance(np.array([1e-3])), Deadline())[1].max() < 0.01
    assert resolved(problem, Tolerance(np.array([1e-3])), Deadline(), known=known)[1].max() > 0.998
