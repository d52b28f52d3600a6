import itertools
from dataclasses import replace
from fractions import Fraction

import examples
import numpy as np
import oracle
import pytest
from checking import allows, holds, modeller, place, pushes, remainder, roughly
from examples import cube_points, pick

from constructive.checker.kernel.intervals import Unbounded
from constructive.checker.kernel.models import Space
from constructive.formula import parse
from constructive.formula.tree import walk
from constructive.formula.vectors import (
    Rounding,
    activated,
    affine,
    components,
    computed,
    entrywise,
    gaussians,
    hidden_layers,
    inputs,
    stack,
)


def check_graph(graph, space, box, rng):
    """Hold a graph's model to its values for extreme roundings. Return the number of comparisons."""
    try:
        cell = replace(modeller(space, box), hidden=hidden_layers([graph]), most_symbols=pick(rng, [0, 2, 99, 99]))
        model, span = cell(graph)
    except Unbounded:
        return 0
    moves = pushes(rng) if any(node.op == "computed" for node in walk([graph])) else [None]
    points = [tuple(map(Fraction, s)) for s in cube_points(rng, space.axes, 1)]
    for s, move in itertools.product(points, moves):
        true = oracle.value(graph, place(box, s), move)
        assert allows(model, s, true) and holds(span, true), s
    return len(points) * len(moves)


@pytest.mark.parametrize("prec", [16, 64])
@pytest.mark.parametrize(("error", "trials", "least"), [(0, 60, 200), (2.0**-7, 20, 300)])
def test_a_deep_graph_is_within_its_model_however_it_rounds(error, trials, least, prec):
    rng, compared = np.random.default_rng(prec), 0
    for _ in range(trials):
        names, reach = pick(rng, ["x", "xy"]), Fraction(1, pick(rng, [1, 4, 30, 1000]))
        (graph,) = examples.deep_network(rng, len(names)).graph(names)
        box = {name: (Fraction(int(rng.integers(-7, 8)), 7), reach) for name in names}
        space = Space(len(names), int(rng.integers(1, 5)), prec)
        compared += check_graph(roughly(graph, error) if error else graph, space, box, rng)
    assert compared >= least


@pytest.mark.parametrize("activation", sorted(set(examples.DEEP_ACTIVATIONS)))
def test_one_activation_is_within_its_model_with_no_layer_to_hide_a_fault(activation):
    rng, compared = np.random.default_rng(76), 0
    (graph,) = components(activated(stack([parse("x + x^2/4")]), activation))
    for centre, reach, degree in itertools.product((-9, 0, Fraction(2, 3)), (0, Fraction(1, 5), 2), (1, 3)):
        compared += check_graph(graph, Space(1, degree, 24), {"x": (centre, reach)}, rng)
    assert compared >= 45


def test_gaussians_of_any_vector_are_within_their_model():
    rng, box = np.random.default_rng(77), dict.fromkeys("xy", (Fraction(1, 3), Fraction(1, 8)))
    units = gaussians(stack([parse("y"), parse("x*y")]), rng.random((3, 2)), 0.5 + rng.random((3, 2)))
    (graph,) = components(affine(units, rng.normal(size=(1, 3)), [1]))
    assert check_graph(graph, Space(2, 4, 40), box, rng) == 5
    assert check_graph(roughly(graph, 2.0**-7), Space(2, 4, 40), box, rng) == 25


def test_the_model_of_a_smooth_deep_graph_is_narrow():
    rng, box = np.random.default_rng(78), {"x": (Fraction(1, 3), Fraction(1, 1024))}
    for _ in range(5):
        (graph,) = examples.deep_network(rng, 1, activations=("tanh", "logistic", "erf")).graph("x")
        assert remainder(modeller(Space(1, 6, 90), box)(graph).model) < 1e-14


def test_a_skip_connection_shares_its_symbols_and_two_branches_do_not():
    def branch(error):
        return affine(computed(inputs("x"), Rounding(0.0, 0.0, error, 9.0)), [[1]], [0])

    def doubt(op, left, right):
        (graph,) = components(affine(entrywise(op, left, right), [[1]], [0]))
        cell = modeller(Space(1, 2, 64), {"x": (1, 0)})
        return float(remainder(replace(cell, hidden=hidden_layers([graph]), most_symbols=9)(graph).model))

    first, second = branch(2.0**-10), branch(2.0**-11)
    assert doubt("sub", first, affine(first, [[1]], [1])) < 1e-15
    assert doubt("mul", first, affine(first, [[-1]], [2])) == pytest.approx(2.0**-20)
    assert doubt("sub", first, second) == pytest.approx(3 * 2.0**-11)


def test_a_rounding_that_may_overflow_gives_no_model():
    (graph,) = components(computed(inputs("x"), Rounding(0.0, 0.0, 0.0, 2.0)))
    with pytest.raises(Unbounded):
        modeller(Space(1, 2, 64), {"x": (1, 1)})(graph)


UNLIKE = {"x": (Fraction(1, 3000), Fraction(1, 10**6)), "y": (Fraction(300), Fraction(1))}


@pytest.mark.parametrize("prec", [16, 44, 64])
@pytest.mark.parametrize("error", [0, 2.0**-7])
def test_inputs_of_unlike_sizes_are_within_the_model_of_whatever_takes_them(error, prec):
    rng, v = np.random.default_rng(prec), stack([parse("x"), parse("y")])
    image = affine(v, [[3001.7, -0.0031], [-999.1, 0.01]], [0.1, -2])
    takers = [v, activated(image, "tanh"), activated(v, "relu"), entrywise("mul", v, image), stack([v, parse("x*y")])]
    for graph in (graph for taker in takers for graph in components(taker)):
        assert check_graph(roughly(graph, error) if error else graph, Space(2, 3, prec), UNLIKE, rng)


def test_a_small_input_beside_a_large_one_keeps_its_bits():
    (graph,) = components(affine(stack([parse("x"), parse("y")]), [[3001.7, -0.0031]], [0.1]))
    model = modeller(Space(2, 3, 44), UNLIKE)(graph).model
    assert remainder(model) < 2.0**-36 and model.space.prec == 44
