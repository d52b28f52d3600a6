import pickle
from fractions import Fraction

import examples
import numpy as np
import oracle
import pytest

from constructive.formula import number, sample, variable, vectors
from constructive.formula.tree import walk

x, y = variable("x"), variable("y")


def layer(vector, seed=0, units=3):
    rng = np.random.default_rng(seed)
    arguments = vectors.affine(vector, rng.normal(size=(units, vectors.length(vector))), rng.normal(size=units))
    return vectors.activated(arguments, "tanh")


def output(units, index=0):
    rng = np.random.default_rng(1)
    return vectors.components(vectors.affine(units, rng.normal(size=(2, vectors.length(units))), [0.25, -3]))[index]


def test_equal_layers_are_one_node_also_after_pickling():
    assert (
        layer(vectors.inputs("xy"))
        is layer(vectors.inputs("xy"))
        is pickle.loads(pickle.dumps(layer(vectors.inputs("xy"))))
    )
    assert layer(vectors.inputs("xy")) is not layer(vectors.inputs("xy"), seed=1)
    assert vectors.affine(vectors.inputs("xy"), [[1, 2]], [3]) is not vectors.affine(
        vectors.inputs("xy"), [[1], [2]], [3]
    )


def test_parameters_are_equal_only_to_the_same_arrays():
    assert vectors.Affine([[1]], [2]) == vectors.Affine([[1]], [2]) != vectors.Affine([[1]], [3])
    assert vectors.Affine([[1]], [2]) != "tanh"


def test_lengths_add_up_through_stacks():
    hidden = layer(vectors.inputs("xy"))
    both = vectors.stack([hidden, x, vectors.entrywise("mul", hidden, hidden)])
    assert [vectors.length(node) for node in (hidden, both, output(both), x)] == [3, 7, 1, 1]


@pytest.mark.parametrize("seed", range(20))
def test_written_out_and_sampled_graphs_have_the_value_of_the_graph(seed):
    rng = np.random.default_rng(seed)
    network = examples.deep_network(rng, 2, 2) if seed % 4 else examples.network(rng, 2, 3, None, 2)
    graph, point = network.graph("xy"), dict(zip("xy", rng.uniform(-1, 1, 2).tolist(), strict=True))
    for node, plain in zip(graph, vectors.written_out(graph), strict=True):
        assert not any(part.op in vectors.VECTOR_OPS for part in walk([plain]))
        true = oracle.value(node, point)
        assert oracle.near(true, oracle.value(plain, point).mid(), Fraction(1, 10**100))
        assert oracle.near(true, sample(node, point), 1e-9 * (1 + abs(float(true))))


@pytest.mark.parametrize("index", [0, 1])
@pytest.mark.parametrize(
    "around",
    [
        lambda g: g,
        lambda g: -g,
        lambda g: g - x * y,
        lambda g: x - g,
        lambda g: number(0) - g,
        lambda g: -(y + g) - 2,
        lambda g: x - (y - g),
        lambda g: number(0) + g,
        lambda g: g + y,
        lambda g: g + g,
        lambda g: g - g,
    ],
)
def test_a_split_layer_adds_up_to_the_expression(around, index):
    expression, point = around(output(layer(vectors.inputs("xy")), index)), {"x": 0.3, "y": -0.7}
    split = vectors.split_layer(expression, "xy")
    parts = (
        oracle.dot(split.coefficients, oracle.value(split.units, point))
        + split.offset
        + oracle.value(split.rest, point)
    )
    assert abs(parts - oracle.value(expression, point)) < 1e-100


@pytest.mark.parametrize(
    "expression",
    [
        output(layer(layer(vectors.inputs("xy")))),
        output(layer(vectors.inputs("yx"))),
        output(layer(vectors.inputs("x"))),
        output(layer(vectors.stack([x * x, y]))),
        output(vectors.gaussians(vectors.inputs("yx"), [[0, 1]], [[1, 1]])),
        output(vectors.inputs("xy")),
        2 * output(layer(vectors.inputs("xy"))),
        output(vectors.affine(vectors.affine(vectors.inputs("xy"), [[1, 2]], [0]), [[1]], [0])),
        output(vectors.activated(vectors.activated(vectors.inputs("xy"), "tanh"), "tanh")),
        vectors.components(vectors.activated(layer(vectors.inputs("xy")), "tanh"))[0],
    ],
    ids=range(10),
)
def test_only_a_layer_on_the_domains_own_variables_is_split(expression):
    assert vectors.split_layer(expression - x, "xy") is None


def test_a_sum_deeper_than_the_stack_is_not_searched_to_its_end():
    assert vectors.split_layer(sum([x] * 5000, y), "xy") is None


def test_only_a_layer_that_feeds_another_is_hidden():
    second = layer(first := layer(vectors.inputs("xy")), seed=2)
    assert vectors.hidden_layers([output(second)]) == {first.args[0], second.args[0]}
