import numpy as np
import pytest

from constructive.builders.layers.fit import DeepFit
from constructive.builders.layers.stack import Stacked
from constructive.builders.layers.starts import random_stack
from constructive.builders.marquardt import Data, improve
from constructive.builders.units import Sigmoids, homogeneous

UNITS = Stacked(Sigmoids(np.tanh, lambda _, value: 1 - value**2), decay=0.05)
X = np.random.default_rng(0).uniform(-1, 1, (200, 2))
POINTS = homogeneous(X)


def example(sizes, groups):
    rng = np.random.default_rng(1)
    data = Data(POINTS, np.array([np.sin(3 * X[:, 0]), X.prod(axis=1)]), rng.uniform(1, 2, (groups, 200)))
    return DeepFit(UNITS, random_stack(sizes, rng), data, np.full(sizes[-1], 0.3))


@pytest.mark.parametrize("sizes", [(2, 4, 3), (2, 3, 4, 2)])
@pytest.mark.parametrize("groups", [1, 2])
def test_the_descent_is_half_the_gradient_of_the_cost(sizes, groups):
    fit = example(sizes, groups)
    slopes = [(fit.moved(-step).cost - fit.moved(step).cost) / 4e-6 for step in 1e-6 * np.eye(fit.shape.size)]
    assert fit.linearised()[1] == pytest.approx(slopes, rel=1e-5, abs=1e-6)


def test_steps_recover_a_network_of_the_same_shape():
    """Only a right Gauss–Newton matrix converges so fast."""
    rng, units = np.random.default_rng(2), Stacked(UNITS.sigmoids)
    stack = random_stack((2, 3, 2), rng)
    data = Data(POINTS, np.array([[1.0, -2.0]]) @ units.values(stack, POINTS), np.ones((1, 200)))
    fit = DeepFit(units, units.moved(stack, 0.02 * rng.standard_normal(stack.size)), data, np.full(2, 1e-12))
    first, damping = fit.cost, 1.0
    for _ in range(40):
        fit, damping = improve(fit, damping)
    assert fit.cost < 1e-8 * first


def test_new_inner_units_change_nothing_at_first():
    stack = example((2, 4, 3), 1).shape
    wider = stack.with_units(0, np.ones((2, 3)))
    assert wider.widths == (6, 3)
    assert UNITS.values(wider, POINTS) == pytest.approx(UNITS.values(stack, POINTS))


def test_the_twin_of_a_removed_unit_takes_its_place():
    stack = example((2, 4, 3), 1).shape
    twins = stack.with_units(0, -stack.layers[0][:1])
    fewer = twins.without_unit(0, 0, UNITS.inputs(twins, POINTS))
    assert fewer.widths == (4, 3)
    assert UNITS.values(fewer, POINTS) == pytest.approx(UNITS.values(stack, POINTS))
