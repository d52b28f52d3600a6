import numpy as np
import pytest

from constructive.builders.mesh import mesh
from constructive.builders.tolerance import Tolerance
from constructive.claims.problem import Problem
from constructive.runtime.budget import Deadline


def pieces(f, axes=(0,), where=()):
    problem = Problem.of(f, where=where)
    through = np.full(len(problem.domain), 0.4)
    return mesh(problem, Tolerance(np.array([1e-4])), through, np.array(axes), 200, Deadline())


def test_pieces_cover_each_line_and_shrink_toward_the_singular_point_only():
    found = pieces("y^2 + sqrt(abs(x - 0.3))", (0, 1))
    lengths = found.high - found.low
    assert found.complete
    assert np.bincount(found.axes, lengths).tolist() == [1, 1]
    assert np.count_nonzero(found.axes == 1) == 1
    assert lengths.min() < 1e-4
    assert found.low[lengths.argmin()] == pytest.approx(0.3, abs=1e-4)


def test_what_lies_outside_the_domain_is_not_resolved():
    assert len(pieces("sqrt(abs(x - 0.3))", where="x >= 0.6").low) < 10


def test_too_many_turns_leave_the_mesh_incomplete():
    found = pieces("sin(1e6*x)")
    assert not found.complete
    assert len(found.low) <= 200
