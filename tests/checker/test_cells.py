from dataclasses import replace
from fractions import Fraction

import oracle
from checking import FOREVER, allows, ends, grid

from constructive.checker.cells import Cell, Target, View
from constructive.claims.network import Network
from constructive.claims.problem import Problem


def test_the_cells_cover_the_set_and_each_holds_the_error():
    """Through halving, folding, the cases of a kink and fresh starts."""
    problem = Problem.of("abs(x - y) + sin(x)", {"x": ("-1/3", 1), "y": (0, 2)}, "x + y <= 2.5")
    network = Network([[1, 2], [0.01, 0], [400, 0]], [0, 1, 500], [1, 2, 3], 4)
    target = Target(problem, network, 0, 8)
    todo = [(Cell.whole(problem.domain), [0, 1, None, 0])]
    views = []
    while todo:
        cell, steps = todo.pop()
        view, _ = target.view(cell, -8, FOREVER)
        if not isinstance(view, View):
            todo += [(part, steps) for part in view]
        elif steps:
            todo += [(part, steps[1:]) for part in view.cell.refined(steps[0])]
        else:
            views.append(view)
    for point in (target.point(Cell.whole(problem.domain), s) for s in grid(2, 7)):
        at, covered = dict(zip("xy", point, strict=True)), False
        for view in views:
            low, high = (target.point(view.cell, [end] * 2) for end in (Fraction(-1), Fraction(1)))
            s = [2 * (x - a) / (b - a) - 1 for x, a, b in zip(point, low, high, strict=True)]
            if max(map(abs, s)) <= 1 and not any(oracle.value(g, at) < 0 for g in view.cell.constraints):
                covered = True
                assert allows(view.error, s, oracle.errors(problem, network, point)[0])
        assert covered or sum(point) > 2.5


def test_a_value_is_taken_only_in_the_domain():
    problem = Problem.of("x", {"x": (0, "1/3"), "y": (0, 1)}, "y <= 0.1")
    target, cell = Target(problem, None, 0, 8), replace(Cell.whole(problem.domain), fineness=20)
    low, high = ends(target.at([Fraction(1), Fraction(0)], cell, 0, FOREVER))
    assert low <= Fraction(1, 3) <= high < 0.334
    assert target.at([Fraction(0), Fraction(0.1)], cell, 0, FOREVER) is None  # the float 0.1 is above a tenth
