import itertools
import math
from dataclasses import replace

import examples
import numpy as np
import oracle
import pytest
from flint import arb
from hypothesis import given, settings
from hypothesis import strategies as st

from constructive.claims.network import Network, RBFNetwork
from constructive.formula.vectors import inputs as inputs_of
from constructive.prover.enclose.basis import basis
from constructive.prover.enclose.functions import TABLE
from constructive.prover.enclose.interpolant import interpolate
from constructive.prover.enclose.networks import _multiplied_out, layer_of
from constructive.prover.enclose.rounding import ieee

KINDS = [*examples.ACTIVATIONS, None]


def first_layer(network):
    return layer_of(network.units(inputs_of(network.variables)))


def check_layer(rng, network, centre, radius, degree):
    """Hold the ranges and the model to the network, and return the model's remainders."""
    terms, cells, heights = basis(network.inputs, degree), centre.shape[1], network.rows[0]
    units = np.tile(np.arange(network.neurons), (cells, 1))
    with ieee():
        layer = first_layer(network)
        ranges, model = layer.ranges(centre, radius, units), layer.model(terms, centre, radius, units, heights.T[units])
    for cell, u in itertools.product(range(cells), examples.cube_points(rng, network.inputs, 1)):
        true = oracle.units(
            network, [arb(c) + arb(r) * t for c, r, t in zip(centre[:, cell], radius[:, cell], u, strict=True)]
        )
        assert all(map(oracle.within, true, ranges.lo[cell], ranges.hi[cell]))
        for output, row in enumerate(heights):
            p = oracle.polynomial(model.coefficients[:, cell, output], terms.exponents, u)
            assert oracle.near(oracle.dot(row, true), p, oracle.total(model.remainder_by_axis[:, cell, output]))
    return model.remainder_by_axis.sum(axis=0)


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


@pytest.mark.parametrize("activation", ["logistic", None])
@pytest.mark.parametrize(("middle", "width"), [(0, 1), (1, 0), (1, 1), (1e-320, 1e-320)])
def test_an_argument_is_within_its_error_and_its_range(activation, middle, width, monkeypatch):
    """The activation's range is replaced by the identity, which shows the interval that it is asked about."""
    name, rng, inputs = activation or "gaussian", np.random.default_rng(45), 4 if activation else 1
    monkeypatch.setitem(TABLE, name, replace(TABLE[name], range=lambda x: x))
    w, units = rng.uniform(0.5, 1, (1, inputs)), np.zeros((60, 1), int)
    layer = first_layer(Network(w, [0.0], [1.0]) if activation else RBFNetwork(w * middle / 1e9, w, [1.0]))
    centre, radius = rng.random((inputs, 60)) * middle, rng.random((inputs, 60)) * width
    centre[:, :20] = radius[:, :20]  # where an end cancels, its own rounding hides nothing
    with ieee():
        (level, steps, error, reach), ranges = (
            layer._arguments(centre, radius, units),
            layer.ranges(centre, radius, units),
        )
    for cell, u in itertools.product(range(60), (-1, 1)):
        x = [arb(c) + u * r for c, r in zip(centre[:, cell], radius[:, cell], strict=True)]
        true = oracle.dot(w[0], x) if activation else (x[0] - (w * middle / 1e9).item()) / w.item()
        assert oracle.near(true, level.flat[cell] + u * oracle.total(steps[:, cell, 0]), error.flat[cell])
        most = oracle.total(steps[:, cell, 0]) + error.flat[cell]
        assert oracle.within(level.flat[cell] + u * most, ranges.lo[cell, 0], ranges.hi[cell, 0])
        assert most <= reach.flat[cell]


@pytest.mark.parametrize("width", [0.1, 1e-4])
def test_the_remainder_of_sigmoid_units_has_every_term_of_the_lemma(width):
    rng, terms, count = np.random.default_rng(46), basis(1, 4), 3
    layer, units = first_layer(examples.network(rng, 1, count, "tanh")), np.tile(np.arange(count), (40, 1))
    centre, radius, heights = rng.random((1, 40)) / 9, np.full((1, 40), width), rng.random((40, count, 1))
    with ieee():
        by_axis = layer.model(terms, centre, radius, units, heights).remainder_by_axis
        middle, _, error, reach = layer._arguments(centre, radius, units)
        fits = [interpolate(TABLE["tanh"], *ball, 4) for ball in zip(middle, reach, strict=True)]
    for cell, fit in enumerate(fits):
        errors = [
            oracle.total([fit.truncation[i], fit.rounding[i]])
            + oracle.dot(p, range(5)) * (arb(error[cell, i]) / reach[cell, i] + 2.0**-52)
            + oracle.gamma(count) * p[0]
            + oracle.gamma(count + 6) * oracle.total(p[1:])
            for i, p in enumerate(np.abs(fit.coefficients.T))
        ]
        assert oracle.total(by_axis[:, cell, 0]) >= oracle.dot(heights[cell, :, 0], errors) * (1 - 1e-30)


def test_the_error_of_an_argument_counts_the_bias_among_the_terms_of_its_sum():
    layer = first_layer(Network([[3.0]], [5.0], [1.0]))
    with ieee():
        error = layer._arguments(np.ones((1, 1)), np.zeros((1, 1)), np.zeros((1, 1), int)).error
    assert error.item() >= oracle.gamma(2) * 8


def test_a_gaussian_holds_if_its_argument_errs_by_all_that_it_admits(monkeypatch):
    network = RBFNetwork([[0.0]], [[1.0]], [1.0])
    layer = type(first_layer(network))

    def sloppy(*args, honest=layer._arguments):
        z = honest(*args)
        return z._replace(middle=z.middle + 0.01, error=z.error + 0.0101, reach=z.reach + 0.0101)

    monkeypatch.setattr(layer, "_arguments", sloppy)
    check_layer(np.random.default_rng(86), network, np.ones((1, 1)), np.full((1, 1), 0.1), 6)


@pytest.mark.parametrize(("variables", "degree"), [(1, 7), (3, 4), (4, 5), (5, 3), (6, 4), (9, 2), (7, 1)])
def test_ridges_are_multiplied_out_term_by_term(variables, degree):
    """With small whole numbers no operation rounds, so each coefficient is that of the multinomial theorem."""
    rng, terms, cells, units, outputs = np.random.default_rng(47), basis(variables, degree), 2, 3, 2
    polynomials, directions = (rng.integers(-3, 4, (count, cells, units)) for count in (degree + 1, variables))
    heights = rng.integers(-9, 9, (cells, units, outputs))
    found = _multiplied_out(terms, 1.0 * polynomials, 1.0 * directions, 1.0 * heights)
    for row, exponents in zip(found, terms.exponents.tolist(), strict=True):
        multinomial = math.factorial(sum(exponents)) // math.prod(map(math.factorial, exponents))
        of_units = polynomials[sum(exponents)] * math.prod(d**k for d, k in zip(directions, exponents, strict=True))
        assert (row == multinomial * (of_units[:, :, None] * heights).sum(axis=1)).all()


@pytest.mark.parametrize("activation", ["logistic", "tanh", "t"])
@pytest.mark.parametrize("inputs", [4, 5, 6])
def test_a_network_in_many_variables_is_within_the_remainder_of_its_model(activation, inputs):
    rng = np.random.default_rng(48)
    radius = np.array([[0.3, 0.01, 1e-7]]) * rng.uniform(0.5, 1, (inputs, 3))
    network = examples.network(rng, inputs, 3, activation, 2)
    assert (check_layer(rng, network, rng.uniform(-1, 1, (inputs, 3)), radius, 4)[-1] < 1e-12).all()
