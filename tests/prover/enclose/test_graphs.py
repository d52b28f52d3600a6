"""Whole graphs, modelled on cells and enclosed at points, against their exact values and real evaluations."""

import itertools
from dataclasses import replace

import examples
import numpy as np
import oracle
import pytest
from examples import SUMMATIONS, Patience, in_float32
from flint import arb

from constructive.claims.domain import Domain
from constructive.claims.rounding import as_computed
from constructive.formula import number, variable, vectors
from constructive.formula.tree import apply
from constructive.prover.enclose import enclose_boxes
from constructive.prover.enclose.ranges import affine_ball, rounding_error
from constructive.prover.enclose.rounding import ieee
from constructive.prover.modeller import CellModeller

SQUARE = Domain({"x": (-1, 1), "y": (-1, 1)})
X, Y = map(variable, "xy")


def check_graphs(rng, graphs, values_at, widths=(1.0, 0.1, 1e-3, 1e-6)):
    """Hold the models and the enclosures at points to each list in `values_at(x)`. Return the remainders."""
    modeller = CellModeller(SQUARE, graphs)
    low = rng.uniform(-1, 0, (len(widths), 2)).astype("float32")
    high = (low + np.array(widths)[:, None]).astype("float32")
    cells = replace(modeller.whole()[np.zeros(len(widths), int)], low=low.astype(float), high=high.astype(float))
    with ieee():
        models, (centre, radius) = modeller.models(cells, Patience()), cells.box.ball()
    assert np.isfinite(models.remainder[1:]).all()
    for cell in np.flatnonzero(np.isfinite(models.remainder).all(axis=1)):
        inside = rng.uniform(low[cell], high[cell]).astype("float32")
        points = np.array([*itertools.product(*zip(low[cell], high[cell], strict=True)), inside], float)
        with ieee():
            _, enclosures = modeller.at(points)
        for x, lo, hi in zip(points.tolist(), enclosures.lo, enclosures.hi, strict=True):
            u = [(arb(t) - c) / r for t, c, r in zip(x, centre[:, cell], radius[:, cell], strict=True)]
            found = [oracle.polynomial(p, modeller.terms.exponents, u) for p in models.coefficients[:, cell].T]
            for values in values_at(x):
                assert all(map(oracle.near, values, found, models.remainder[cell]))
                assert all(map(oracle.within, values, lo, hi))
    return models.remainder


def exactly(graphs):
    return lambda x: [oracle.values(graphs, dict(zip("xy", x, strict=True)))]


@pytest.mark.parametrize("seed", range(25))
def test_a_deep_network_is_within_the_remainder_of_its_model_which_shrinks(seed):
    rng = np.random.default_rng([70, seed])
    graphs = examples.deep_network(rng, 2, 2).graph("xy")
    assert (check_graphs(rng, graphs, exactly(graphs))[-1] < 1e-9).all()


@pytest.mark.parametrize("activation", dict.fromkeys([*examples.DEEP_ACTIVATIONS, "2", "cbrt(t)"]))
def test_each_activation_holds_in_a_hidden_layer(activation):
    rng = np.random.default_rng(71)
    graphs = examples.deep_network(rng, 2, 1, [activation]).graph("xy")
    check_graphs(rng, graphs, exactly(graphs))


def test_scalar_formulas_go_into_and_come_out_of_vectors():
    rng = np.random.default_rng(72)
    (inner,) = vectors.components(examples.deep_network(rng, 2).applied_to([apply("sin", X * Y), apply("abs", X)]))
    bells = vectors.gaussians(vectors.stack([inner, Y]), rng.normal(size=(2, 2)), rng.uniform(0.5, 1, (2, 2)))
    nothing = vectors.gaussians(vectors.stack([Y, X]), np.zeros((0, 2)), np.zeros((0, 2)))
    constants = vectors.activated(vectors.stack([number(1), number(2)]), "tanh")
    graphs = [apply("exp", inner) - X, *vectors.components(vectors.stack([nothing, bells, constants]))]
    graphs.append(vectors.components(constants)[1] * X)
    check_graphs(rng, graphs, exactly(graphs))


def test_two_branches_never_share_a_symbol():
    """The errors of relu(x) and relu(y) would cancel in their difference if they did."""

    def branch(entry):
        kinked = vectors.activated(vectors.stack([entry + number(0.25)]), "relu")
        return vectors.affine(kinked, [[1.0]], [0.0])

    graphs = vectors.components(vectors.affine(vectors.stack([branch(X), branch(Y)]), [[1.0, -1.0]], [0.0]))
    check_graphs(np.random.default_rng(73), graphs, exactly(graphs), [1.0] * 12)


@pytest.mark.parametrize("seed", range(12))
def test_a_rounded_graph_holds_for_extreme_moves_and_for_real_evaluations(seed):
    rng = np.random.default_rng([74, seed])
    network = examples.deep_network(rng, 2, 2)
    graphs = as_computed(network.graph("xy"), "float32", rounds_data=True)

    def values_at(x):
        for signs in ([1], [-1], [1, -1]):

            def move(_, most, signs=signs):
                return [int(rng.choice(signs)) * m for m in most]

            yield oracle.values(graphs, dict(zip("xy", x, strict=True)), move)
        for summation in SUMMATIONS:
            yield list(map(oracle.ball, in_float32(network, x, summation)))

    assert (check_graphs(rng, graphs, values_at, (0.1, 1e-6))[-1] < 1e-2).all()


@pytest.mark.parametrize("rounding", [(0.1, 0.0, 0.0), (0.1, 5.0, 0.0), (0.0, 0.0, 0.1), (1e-17, 0.0, 1.0)])
@pytest.mark.parametrize(("inputs", "is_affine"), [("x", False), ("xy", False), ("xy", True)])
def test_each_part_of_a_rounding_is_charged_in_full(rounding, inputs, is_affine):
    vector = vectors.inputs(inputs)
    vector = vectors.affine(vector, [[1.0, -1.0], [-0.3, 0.1]], [-1.0, 2.0]) if is_affine else vector
    graphs = vectors.components(vectors.computed(vector, vectors.Rounding(*rounding, 1e300)))

    def values_at(x):
        point = dict(zip("xy", x, strict=True))
        return [oracle.values(graphs, point, lambda _, most, s=s: [s * m for m in most]) for s in (1, -1)]

    check_graphs(np.random.default_rng(75), graphs, values_at)


def test_a_constant_vector_with_one_entry_keeps_both_ends_of_its_enclosure():
    wide = vectors.computed(vectors.stack([number(1)]), vectors.Rounding(0.0, 0.0, 0.5, 1e300))
    graphs = vectors.components(vectors.entrywise("add", vectors.inputs("x"), wide))
    check_graphs(np.random.default_rng(79), graphs, lambda x: [[arb(x[0]) + 0.5], [arb(x[0]) + 1.5]])


def test_a_size_that_may_overflow_has_no_enclosure():
    (graph,) = vectors.components(vectors.computed(vectors.inputs("x"), vectors.Rounding(0.0, 0.0, 0.0, 1.0)))
    ((_, safe), (_, unsafe)) = enclose_boxes(graph, [{"x": (number(0), number(end))} for end in (0.5, 1)])
    assert safe < 0.51 and not unsafe < np.inf


def test_an_affine_map_keeps_its_rounding_and_a_vector_is_enclosed_whole():
    rng = np.random.default_rng(76)
    for x, y, w, bias in rng.random((40, 4)).tolist():
        layer = vectors.affine(vectors.inputs("xy"), [[w, -w * x / y]] * 2, [0.0, 1e9 * bias])
        ((lo, hi),) = enclose_boxes(layer, [{"x": (number(x),) * 2, "y": (number(y),) * 2}])
        assert all(oracle.within(entry, lo, hi) for entry in oracle.value(layer, {"x": x, "y": y}))


@pytest.mark.parametrize("activation", ["tanh", None])
def test_only_a_layer_on_the_variables_themselves_takes_the_fast_path(activation):
    rng = np.random.default_rng(77)
    network = examples.network(rng, 2, 2, activation)
    hidden = network.units(vectors.inputs("xy"))
    arguments = {"plain": [X, Y], "swapped": [Y, X], "twice": [X, X], "scaled": [2 * X, Y], "second": [hidden]}
    for name, x in arguments.items():
        graphs = vectors.components(network.applied_to(x))
        assert (CellModeller(SQUARE, graphs).layer is not None) == (name == "plain")
        check_graphs(rng, graphs, exactly(graphs))


def test_outputs_with_different_first_layers_and_signs_each_keep_their_own():
    rng = np.random.default_rng(78)
    (a,), (b,) = (examples.network(rng, 2, 3, "tanh").graph("xy") for _ in range(2))
    graphs = [X - a, b, -(b - a) + Y, a + a, a * a]
    check_graphs(rng, graphs, exactly(graphs))


@pytest.mark.parametrize(("size", "radius", "bias"), [(1, 0, 0), (0, 1, 0), (0, 0, 1), (0, 1e-323, 0)])
def test_the_ball_of_an_affine_image_and_its_rounding_have_every_term_of_the_lemma(size, radius, bias):
    rounding = vectors.Rounding(0.1, 0.0, 0.0, 1e300)
    for weights, centre, radii in np.random.default_rng(85).random((20, 3, 4)):
        node = vectors.affine(vectors.inputs("abcd"), [weights], [bias])
        with ieee():
            _, found = affine_ball(node.value, size * centre, radius * radii)
            error = rounding_error(vectors.computed(node, rounding), size * centre)
        terms = oracle.dot(weights, map(arb, size * centre)) + bias
        assert found[0] >= oracle.dot(weights, map(arb, radius * radii)) + oracle.gamma(5) * terms
        assert error[0] >= 0.1 * terms
