import numpy as np

from constructive.claims.domain import Domain
from constructive.formula import parse
from constructive.prover.cells import Bisection
from constructive.prover.modeller import CellModeller


def test_the_halves_of_a_box_meet_at_its_middle():
    bisection = Bisection(CellModeller(Domain({"x": (0, 4), "y": (-2, 0)}), [parse("x*y")]).whole())
    bisection.halve(np.array([0]), np.array([0]))
    bisection.halve(np.array([1]), np.array([1]))
    cells = bisection.cells()
    assert cells.low.tolist() == [[0, -2], [2, -2], [2, -1]]
    assert cells.high.tolist() == [[2, 0], [4, -1], [4, 0]]
