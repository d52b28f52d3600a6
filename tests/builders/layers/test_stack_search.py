import math
from fractions import Fraction

import numpy as np

from constructive.builders.goal import BuildGoal
from constructive.builders.layers.refine import DeepRefiner
from constructive.builders.layers.search import StackSearch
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
