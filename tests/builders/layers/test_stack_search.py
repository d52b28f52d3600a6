import math
from fractions import Fraction

import numpy as np
import pytest

from constructive.builders.goal import BuildGoal
from constructive.builders.layers.refine import DeepRefiner
from constructive.builders.layers.search import StackSearch
from constructive.builders.layers.starts import _straight_kinks
from constructive.builders.layers.target import DeepTarget
from constructive.builders.sigmoid import profile
from constructive.claims.problem import Problem
from constructive.runtime.budget import NEVER


def search_for(f, eps):
    goal = BuildGoal(Problem.of(f, {"x": (-1, 1), "y": (-1, 1)}), (Fraction(eps),), "float64", 0.9)
    rng = np.random.default_rng(0)
    return StackSearch(DeepRefiner(DeepTarget(goal, profile("logistic"), rng, NEVER), NEVER.enforce), rng)


def test_only_kinks_inside_the_domain_have_a_switch():
    target = search_for("abs(x*y - 0.25) + max(x, -2)", "0.01").target
    x, y, _ = target.points
    (switch,) = target.switches()
    assert np.allclose(switch, (x * y - 0.25) / 1.25)


def test_pruning_and_easing_leave_a_good_fit_with_fewer_units_and_gentler_weights():
    search = search_for("abs(x^2 + y^2 - 0.5)", "0.003")
    points = np.random.default_rng(1).uniform(-1, 1, (5000, 2))
    with np.errstate(all="ignore"):
        first = search.first(2)
        pruned, eased = search.pruned(first, search.refiner.work + 0.2), search.eased(first, math.inf)
    assert sum(pruned.shape.widths) < sum(first.shape.widths)
    assert eased.shape.squares < first.shape.squares / 2
    for fit in (pruned, eased):
        assert np.abs(search.target.network(fit)(points) - np.abs((points**2).sum(axis=1) - 0.5)).max() < 0.003


@pytest.mark.parametrize(
    ("f", "planes"),
    [("clip(x, -0.5, 0.25)*sin(3*y)", [[1, 0, -0.25], [1, 0, 0.5]]), ("abs(3*x - 4*y)*y", [[-0.6, 0.8, 0]])],
)
def test_straight_kinks_are_found_for_the_first_layer_and_curved_ones_are_not(f, planes):
    np.testing.assert_allclose(_straight_kinks(search_for(f, "0.01").target), planes, atol=1e-6)
    assert not len(_straight_kinks(search_for("abs(x^2 + y^2 - 0.5)", "0.01").target))
