from fractions import Fraction

import oracle
from checking import FOREVER, allows, ends, grid

from constructive.checker.kernel.cells import Cell, CellModel, CellModeller, Plan
from constructive.checker.strategy.geometry import point_in
from constructive.claims.claim import errors_of
from constructive.claims.network import Network
from constructive.claims.problem import Problem


def test_the_cells_cover_the_set_and_each_holds_the_error():
    """Through halving, folding, the cases of a kink and fresh starts."""
    problem = Problem.of("abs(x - y) + sin(x)", {"x": ("-1/3", 1), "y": (0, 2)}, "x + y <= 2.5")
    network = Network([[1, 2], [0.01, 0], [400, 0]], [0, 1, 500], [1, 2, 3], 4)
    target = CellModeller(problem.domain, errors_of(problem, network)[0])
    plan = Plan(10, 90, -8, 1, 3)
    todo = [(Cell.whole(problem.domain), [0, 1, None, 0])]
    leaves = []
    while todo:
        cell, steps = todo.pop()
        found = target.model(cell, plan, target.modeller(cell, plan, FOREVER))
        if not isinstance(found, CellModel):
            todo += [(part, steps) for part in found]
        elif steps:
            parts = [found.cell.restarted()] if steps[0] is None else found.cell.halves(steps[0])
            todo += [(part, steps[1:]) for part in parts]
        else:
            leaves.append(found)
    for point in (point_in(problem.domain, Cell.whole(problem.domain), s) for s in grid(2, 7)):
        named, covered = dict(zip("xy", point, strict=True)), False
        for found in leaves:
            low, high = (point_in(problem.domain, found.cell, [end] * 2) for end in (Fraction(-1), Fraction(1)))
            s = [2 * (x - a) / (b - a) - 1 for x, a, b in zip(point, low, high, strict=True)]
            if max(map(abs, s)) <= 1 and not any(oracle.value(g, named) < 0 for g in found.cell.constraints):
                covered = True
                assert allows(found.model, s, oracle.errors(problem, network, point)[0])
        assert covered or sum(point) > 2.5


def test_a_value_is_taken_only_in_the_domain():
    problem = Problem.of("x", {"x": (0, "1/3"), "y": (0, 1)}, "y <= 0.1")
    target = CellModeller(problem.domain, problem.formulas[0])
    low, high = ends(target.value_at([Fraction(1), Fraction(0)], 90, FOREVER))
    assert low <= Fraction(1, 3) <= high < 0.334
    assert target.value_at([Fraction(0), Fraction(0.1)], 90, FOREVER) is None  # the float 0.1 is above a tenth
