import itertools

import examples
import numpy as np
import oracle
import pytest
from flint import arb
from hypothesis import given, settings
from hypothesis import strategies as st

from constructive.enclose.basis import basis
from constructive.enclose.networks import layer_of
from constructive.enclose.rounding import ieee
from constructive.network import Network, RBFNetwork

KINDS = [*examples.ACTIVATIONS, None]


def check_layer(rng, network, centre, radius, degree):
    """Hold the ranges and the model to the network, and return the model's remainders."""
    terms, cells, heights = basis(network.inputs, degree), centre.shape[1], network.rows[0]
    units = np.tile(np.arange(network.neurons), (cells, 1))
    with ieee():
        layer = layer_of(network)
        ranges, model = layer.ranges(centre, radius, units), layer.model(terms, centre, radius, units, heights.T[units])
    for cell, u in itertools.product(range(cells), examples.cube_points(rng, network.inputs, 1)):
        true = oracle.units(
            network, [arb(c) + arb(r) * t for c, r, t in zip(centre[:, cell], radius[:, cell], u, strict=True)]
        )
        assert all(map(oracle.within, true, ranges.lo[cell], ranges.hi[cell]))
        for output, row in enumerate(heights):
            p = oracle.polynomial(model.coefficients[:, cell, output], terms.exponents, u)
            assert oracle.near(oracle.dot(row, true), p, oracle.total(model.blame[:, cell, output]))
    return model.blame.sum(axis=0)


@pytest.mark.parametrize("activation", KINDS)
@pytest.mark.parametrize("middle", [0.0, 1e6])
def test_a_network_is_within_the_remainder_of_its_model(activation, middle):
    """Far from the origin, the rounding of w·x + b is the largest error."""
    rng = np.random.default_rng(16)
    for inputs, neurons, degree in ((1, 1, 12), (2, 1, 2), (2, 4, 6)):
        network = examples.network(rng, inputs, neurons, activation, 2, middle)
        radius = np.array([[1, 0.3, 0.03, 1e-3, 1e-9, 0]]) * rng.uniform(0.5, 1, (inputs, 6))
        remainders = check_layer(rng, network, middle + rng.uniform(-1, 1, (inputs, 6)), radius, degree)
        assert (remainders[-2:] < 1e-12 + 1e-14 * middle).all()


@settings(max_examples=40)
@given(st.integers(0), st.sampled_from(KINDS), st.integers(1, 4), st.integers(-3, 9))
def test_any_network_is_within_the_remainder_of_its_model(seed, activation, inputs, steepness):
    rng = np.random.default_rng(seed)
    steepness = min(steepness, 1) if activation == "exp(-exp(-t))" else steepness  # beyond which flint gives up
    network = examples.network(rng, inputs, 2, activation, steepness=10.0**steepness)
    check_layer(rng, network, rng.uniform(-1, 1, (inputs, 3)), 10 ** -rng.exponential(2, (inputs, 3)), 3)


@pytest.mark.parametrize("height", [1.1, 1e-323])
@pytest.mark.parametrize("activation", ["ramp", "logistic", "t", None])
def test_the_remainder_covers_the_rounding_of_a_long_sum(activation, height):
    """Equal terms round the same way at each step."""
    rng, ones = np.random.default_rng(17), np.ones((3000, 1))
    heights = np.full((2, 3000), height)
    network = (
        RBFNetwork(0 * ones, ones, heights)
        if activation is None
        else Network(ones, ones[:, 0] / 3, heights, 0, activation)
    )
    check_layer(rng, network, np.array([[0.1]]), np.array([[1e-9]]), 2)


def test_a_narrow_gaussian_far_from_its_cell_keeps_the_rounding_of_its_argument():
    rng = np.random.default_rng(18)
    network = RBFNetwork([[0.1]], [[0.3]], [1.0])
    check_layer(rng, network, rng.uniform(6, 11, (1, 40)), np.repeat([[0, 1e-12]], 20, axis=1), 4)
