from collections import Counter

import numpy as np
import pytest

from constructive import InputError, Network, RBFNetwork
from constructive.learn import Group, invariance_error, symmetrise

GROUPS = [
    (Group.permutations(1), 1),
    (Group.permutations(4), 24),
    (Group.rotations(4, centre=[1, 2]), 4),
    (Group.rotations(7, centre=0.5), 7),
    (Group.shifts((2, 3)), 6),
    (Group.square(3), 8),
    (Group.square(3, mirror=False), 4),
    (Group([[-1]], centre=0.5), 2),
]


@pytest.mark.parametrize("kind", [Network, RBFNetwork])
@pytest.mark.parametrize(("group", "order"), GROUPS)
def test_the_symmetrised_network_is_the_mean_over_the_group(group, order, kind):
    random = np.random.default_rng(0)
    first, X = random.normal(size=(2, 5, group.inputs))
    widths = 1 + random.random(first.shape) * (order != 7)
    network = kind(first, widths if kind is RBFNetwork else random.normal(size=5), random.normal(size=(2, 5)), [1, 2])
    symmetric = symmetrise(network, group)
    assert len(group) == order
    np.testing.assert_allclose(symmetric(X), np.mean([network(g(X)) for g in group], axis=0))
    assert invariance_error(symmetric, X, group) < 1e-13
    assert order == 1 or invariance_error(network, X, group) > 0.05


def test_reordering_the_inputs_reorders_the_units_bit_for_bit():
    centres, widths = np.random.default_rng(0).random((2, 3, 4))
    network = symmetrise(RBFNetwork(centres, widths, [0.1, 0.2, 0.3]), Group.permutations(4))

    def units(order):
        return Counter(map(tuple, np.c_[network.centres[:, order], network.widths[:, order], network.coefficients]))

    assert units([2, 0, 3, 1]) == units([0, 1, 2, 3])


@pytest.mark.parametrize(
    "generator", [[[2]], [[0.5]], [[1, 0], [0, 0]], [[0.6, -0.8], [0.8, 0.6]], [[np.nan]], [[np.inf]], [[1, 2]], 3]
)
def test_what_is_no_finite_group_is_refused(generator):
    with pytest.raises(InputError, match="group"):
        Group(generator)


def test_oval_units_are_not_tilted():
    with pytest.raises(InputError, match="round units"):
        symmetrise(RBFNetwork([[0, 0]], [[1, 1.001]], [1]), Group.rotations(3))
