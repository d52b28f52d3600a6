import itertools
from fractions import Fraction

import numpy as np
import oracle
import pytest
from checking import FOREVER, allows, ends, grid, holds, pushes, remainder
from flint import arb

from constructive.checker.kernel.cells import Cell, CellModel, CellModeller, Plan
from constructive.checker.strategy.geometry import point_in
from constructive.claims.claim import errors_of
from constructive.claims.domain import Domain
from constructive.claims.network import Network
from constructive.claims.problem import Problem
from constructive.formula import parse
from constructive.formula.vectors import Rounding, activated, affine, components, computed, gaussians, inputs, stack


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


def layer_on(vector):
    return activated(affine(vector, [[1, -2], [0.5, 3]], [0.25, -1]), "tanh")


def output_of(units):
    return components(affine(units, [[2, -1]], [0.5]))[0]


XY = inputs("xy")
FIRST = output_of(layer_on(XY))
LAYERS = {
    "first": (FIRST, True),
    "first, taken away": (parse("x*y") - FIRST, True),
    "first, negated": (-(FIRST + parse("y")), True),
    "first, less a second": (FIRST - output_of(layer_on(layer_on(XY))), True),
    "first, doubled": (2 * FIRST, False),
    "second": (output_of(layer_on(layer_on(XY))), False),
    "after an affine map": (output_of(layer_on(affine(XY, [[1, 0], [0, 1]], [1, 0]))), False),
    "permuted": (output_of(layer_on(inputs("yx"))), False),
    "repeated": (output_of(layer_on(inputs("xx"))), False),
    "shifted": (output_of(layer_on(stack([parse("x + 1"), parse("y")]))), False),
    "squared": (output_of(layer_on(stack([parse("x"), parse("y^2")]))), False),
    "rounded": (output_of(layer_on(computed(XY, Rounding(0.0, 0.0, 1e-3, 9.0)))), False),
    "Gaussian": (output_of(gaussians(XY, [[0, 1], [1, 0]], [[1, 2], [2, 1]])), False),
}


@pytest.mark.parametrize("name", LAYERS)
def test_only_a_layer_on_the_variables_themselves_takes_the_fast_way(name):
    (expression, is_first), domain = LAYERS[name], Domain({"x": (0, "1/8"), "y": ("1/4", "1/3")})
    target, cell, plan = CellModeller(domain, expression), Cell.whole(domain), Plan(5, 64, -40, 0, 0)
    assert (target.ridges is not None) == is_first
    found = target.model(cell, plan, target.modeller(cell, plan, FOREVER))
    assert remainder(found.model) < 0.02
    for s, move in itertools.product(grid(2, 1), pushes(np.random.default_rng(79), 0)):
        true = oracle.value(expression, dict(zip("xy", point_in(domain, cell, s), strict=True)), move)
        assert allows(found.model, s, true) and holds(found.range, true)


def test_a_value_is_not_taken_on_the_boundary_of_a_strict_inequality():
    for where, has_value in (("x >= 0.5", True), ("x > 0.5", False)):
        target = CellModeller(Domain({"x": (0, 1)}, where), parse("x"))
        assert (target.value_at([0.5], 64, FOREVER) is not None) == has_value
        assert ends(target.value_at([0.75], 64, FOREVER)) == (0.75, 0.75)


@pytest.mark.parametrize("ranges", [("-1/3", "pi"), ("1e9 + 1/7", "1e9 + 1"), ("1/3", "1/3"), (0, 1)])
def test_a_variable_and_the_box_run_over_their_exact_part_of_the_range(ranges):
    domain = Domain({"x": ranges})
    low, high = (oracle.value(end, {}) for end in domain.ends[0])
    for depth, index in ((0, 0), (1, 1), (3, 2), (20, 777_777)):
        cell = Cell((depth,), (index,), ())
        x = CellModeller(domain, parse("x")).modeller(cell, Plan(1, 16, 0, 0, 0), FOREVER).variables["x"]
        for s in (-1, 1):
            true = low + (high - low) * (2 * index + 1 + s) / 2 ** (depth + 1)
            assert allows(x.model, [s], true) and holds(x.range, true)
            assert abs(oracle.value(cell.box(domain)["x"][s > 0], {}) - true) < arb(2) ** -200


def test_numpys_integers_in_a_plan_do_not_wrap():
    domain = Domain({"x": (0, 1)})
    target, cell = CellModeller(domain, parse("exp(x)")), Cell.whole(domain)
    plan = Plan(np.int64(9), np.int64(90), 0, 0, 0)
    for part in target.model(cell, plan, target.modeller(cell, plan, FOREVER)).cell.halves(np.int64(0)):
        assert allows(part.parts.folded, [1], arb((part.indices[0] + 1) / 2).exp())
