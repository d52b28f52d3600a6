import contextlib
import itertools
import operator
import random
from dataclasses import replace
from fractions import Fraction

import numpy as np
import oracle
import pytest
from checking import FOREVER, allows, at, edges, grid, modeller, place, remainder
from examples import Patience, cube_points
from hypothesis import given, settings
from hypothesis import strategies as st

from constructive.checker.kernel.activations import Series
from constructive.checker.kernel.formulas import Modeller
from constructive.checker.kernel.intervals import Unbounded
from constructive.checker.kernel.models import Space, TaylorModel, Value
from constructive.checker.kernel.ridges import Neuron, Ridges, _series_prec
from constructive.claims.network import Network
from constructive.formula import parse
from constructive.formula.vectors import split_layer

ACTIVATIONS = ["logistic", "tanh", "atan", "erf", "ramp", "t/(1+abs(t))", "exp(-exp(-t))"]
FINER = _series_prec(Space(1, 1, 16)) - 16  # bits that a series has beyond a model with 16


def ridges_of(network):
    return Ridges(split_layer(network.graph(network.variables)[0], network.variables))


@pytest.mark.parametrize("activation", ACTIVATIONS)
@settings(max_examples=40)
@given(
    seed=st.integers(0, 2**32),
    space=st.builds(Space, st.integers(1, 3), st.integers(1, 4), st.sampled_from([16, 64])),
    neurons=st.sampled_from([1, 1, 4]),
    steepness=st.sampled_from([0.01, 1, 4, 50]),
    negligible=st.sampled_from([-99, -10]),
)
def test_the_neurons_are_within_their_models(activation, seed, space, neurons, steepness, negligible):
    rng = np.random.default_rng(seed)
    weights, biases = steepness * rng.normal(size=(neurons, space.axes)), rng.normal(size=neurons)
    box = {name: (Fraction(int(rng.integers(-99, 99)), 7), Fraction(1, 3)) for name in "xyz"[: space.axes]}
    biases -= weights @ [float(centre) for centre, _ in box.values()]
    network = Network(weights, biases, rng.normal(size=neurons), 0, activation)
    done, rough, left = ridges_of(network).model(range(neurons), modeller(space, box), negligible, 0)
    folded = np.where(np.isin(range(neurons), left), 0, network.coefficients)
    for s in grid(space.axes, 4 if space.axes == 1 else 1):
        units = oracle.units(network, place(box, s).values())
        assert allows(done, s, oracle.dot(folded, units))
        assert allows(rough, s, oracle.dot(network.coefficients - folded, units))


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_the_model_of_a_layer_is_narrow(activation):
    network = Network([[1, 2], [-3, 0.5]], [0.25, 0.5], [1000, -999], 0, activation)
    box = dict.fromkeys("xy", (Fraction(0), Fraction(1, 64)))
    done, rough, _ = ridges_of(network).model(range(2), modeller(Space(2, 8, 90), box), -200, 0)
    assert remainder(done + rough) < 1e-9
    assert all(allows(done + rough, s, oracle.outputs(network, place(box, s).values())[0]) for s in grid(2, 2))


def test_saturated_neurons_need_no_second_look():
    network = Network(np.full((1000, 1), 1e5), -100.0 * np.arange(1000), np.full(1000, 1e-3))
    cell = modeller(Space(1, 8, 90), {"x": (Fraction(1, 2), Fraction(1, 2000))})
    done, rough, left = ridges_of(network).model(range(1000), cell, -30, -10)
    assert left == [500]
    assert allows(done + rough, [0], oracle.outputs(network, [0.5])[0])


def test_the_rounding_of_an_argument_is_counted():
    """With the identity as the activation, and exact variables, that is all the error there is."""
    box, rng = dict.fromkeys("xyz", (Fraction(0), Fraction(1))), np.random.default_rng(0)
    for size in [1e-3, 30] * 20:
        network = Network(size * rng.random((1, 3)), [size * rng.random()], [1.0], 0, "t")
        model = ridges_of(network).model([0], modeller(Space(3, 1, 16), box), 0, 0)[0]
        assert allows(model, (1, 1, 1), oracle.outputs(network, (1, 1, 1))[0])


@pytest.mark.parametrize("size", [1 << 14, 1 << 24])
def test_a_neuron_pays_for_rounding_its_direction(size):
    rng, layer = np.random.default_rng(61), ridges_of(Network([[1.0] * 3], [0.0], [1.0], 0.0, "t"))
    for v in rng.integers(1, size, (10, 3)).tolist():
        neuron = layer._neuron(0, 0, v, 0, Modeller(Space(3, 2, 16), {}, Patience()), 0, 0)
        at_the_corner = neuron.series.coefficients[1] * Fraction(sum(neuron.direction), 1 << 16)
        assert abs((sum(v) << FINER) - at_the_corner) <= neuron.series.error


@pytest.mark.parametrize("activation", ["logistic", "tanh", "atan", "t"])
def test_neurons_are_within_the_remainder_of_their_model(activation):
    rng, compared = np.random.default_rng(54), 0
    for axes, slip, reach, _ in itertools.product((1, 2, 3), (0, 900), (0, 999, 15000, 99999), range(3)):
        space = Space(axes, 2, 20)
        xs = [TaylorModel(space, {0: int(rng.integers(1 << 15)), space.key(j): reach}, slip, -16) for j in range(axes)]
        network = Network(rng.uniform(0.5, 3, (1, axes)), -rng.random(1), [1.0], 0.0, activation)
        cell = Modeller(space, {str(j): Value(x, x.range()) for j, x in enumerate(xs)}, Patience())
        with contextlib.suppress(Unbounded):
            done, rough, left = ridges_of(network).model([0], cell, -30, 9)
            assert left or not rough.remainder
            for s, side in itertools.product(cube_points(rng, axes, 0), (0, 1)):
                true = oracle.outputs(network, [edges(x, s)[side] for x in xs])[0]
                assert oracle.near(true, *at(rough if left else done, s))
                compared += 1
    assert compared >= 500


def test_variables_that_are_not_the_cells_own_coordinates_are_refused():
    cell = modeller(Space(2, 2, 64), dict.fromkeys("xy", (Fraction(0), Fraction(1))))
    x, y = cell.variables.values()
    for variables in ({"y": y, "x": x}, {"x": x, "y": cell(parse("y^2"))}):
        with pytest.raises(ValueError, match="own coordinates"):
            ridges_of(Network([[1, 2]], [0], [1])).model([0], replace(cell, variables=variables), 0, 0)


def test_no_neuron_is_lost_wherever_the_line_between_sharp_and_rough_is_drawn():
    network = Network([[1.0], [0.5], [0.01], [0.01]], [0.5, 0.25, 0, 1], [1, 2, 3, 4])
    cell, true = modeller(Space(1, 3, 64), {"x": (Fraction(0), Fraction(1, 2))}), oracle.outputs(network, [0.5])[0]
    for log2_negligible in range(-45, 0):
        sharp, rough, _ = ridges_of(network).model(range(4), cell, log2_negligible, 0)
        assert allows(sharp + rough, [1], true)


def test_series_of_different_lengths_are_summed():
    network = Network([[1.0], [1.0]], [-5, 5], [1, 1], 0, "min(t, 0) + max(t, 0)^2")
    sharp, _, left = ridges_of(network).model(range(2), modeller(Space(1, 3, 64), {"x": (0, 1)}), -20, 0)
    assert not left and allows(sharp, [1], -4 + 36)


def test_the_slip_pays_for_every_floor_of_an_argument(monkeypatch):
    given_to_neuron, honest = [], Ridges._neuron
    monkeypatch.setattr(Ridges, "_neuron", lambda *args: given_to_neuron.append(args[2:5]) or honest(*args))
    almost, space = (1 - 2.0**-10) / 2**16, Space(4, 1, 16)
    xs = [TaylorModel(space, {space.key(j): 1}) for j in range(4)]
    cell = Modeller(space, {str(j): Value(x, x.range()) for j, x in enumerate(xs)}, FOREVER)
    ridges_of(Network([[almost] * 4], [almost], [1.0])).model([0], cell, 0, 0)
    ((centre, slopes, slip),) = given_to_neuron
    assert 5 * almost * 2**16 <= centre + sum(slopes) + slip


@pytest.mark.parametrize("prec", [16, 44, 45, 100])
@pytest.mark.parametrize(("axes", "degree", "count"), [(1, 1, 1), (1, 1, 200), (1, 24, 2), (3, 6, 2), (5, 3, 30)])
def test_a_sum_of_series_pays_for_its_powers_its_weights_and_its_floors(axes, degree, count, prec, monkeypatch):
    """The reference is exact, and the last rounding, which could hide a lost unit, is left out."""
    monkeypatch.setattr(TaylorModel, "rounded", lambda model: model)
    rng, space = random.Random(prec), Space(axes, degree, prec)
    layer = ridges_of(Network(np.ones((count, axes)), np.zeros(count), np.ones(count)))
    unit = Fraction(2) ** (layer.alpha_scale - _series_prec(space))
    for sign, is_one_term, _ in itertools.product((1, -1), (False, True), range(3)):
        layer.alphas, neurons = [sign * rng.randrange(1, 4) for _ in range(count)], []
        for i in range(count):
            direction = [(1 << prec) // axes - rng.getrandbits(prec - 7) for _ in range(axes)]
            series = [0 if is_one_term and k < degree else rng.getrandbits(120) for k in range(degree + 1)]
            neurons.append(Neuron(i, Series(series, 0), direction))
        model = layer._sum(neurons, space)
        for s in ((1,) * axes, (-1,) * axes, (1, -1, 0, 1, -1)[:axes]):
            taus = [Fraction(sum(map(operator.mul, neuron.direction, s)), 1 << prec) for neuron in neurons]
            values = [
                sum(c * t**k for k, c in enumerate(n.series.coefficients)) for n, t in zip(neurons, taus, strict=True)
            ]
            assert allows(model, s, sum(map(operator.mul, layer.alphas, values)) * unit)
        assert remainder(model) < 2 ** (130 - prec) * count * (count + degree) * axes**degree * unit


def test_the_error_of_each_series_counts_with_the_size_of_its_coefficient():
    layer, one = ridges_of(Network([[1.0], [1.0]], [0, 0], [3, -5])), 1 << 16 + FINER
    model = layer._sum([Neuron(0, Series([0], one), [0]), Neuron(1, Series([0, 1], 2 * one), [1])], Space(1, 1, 16))
    assert 13 <= remainder(model) < 13.01
