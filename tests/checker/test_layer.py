import itertools
from fractions import Fraction

import numpy as np
import oracle
import pytest
from checking import allows, expansion, grid, place, radius
from hypothesis import given, settings
from hypothesis import strategies as st

from constructive.checker.layer import Layer, arctangent, economise, exact, logistic
from constructive.checker.models import Space
from constructive.claims.network import Network

ACTIVATIONS = ["logistic", "tanh", "atan", "erf", "ramp", "t/(1+abs(t))", "exp(-exp(-t))"]


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False)))
def test_floats_become_integers_exactly(values):
    integers, scale = exact(np.array(values, float))
    assert [i * Fraction(2) ** scale for i in integers] == list(map(Fraction, values))


@settings(max_examples=300)
@given(
    st.integers(-(2**20), 2**20) | st.integers(-(2**17), 2**17),
    st.integers(0, 2**18) | st.integers(0, 2**12),
    st.just(0) | st.integers(0, 2**16),
    st.integers(1, 6),
    st.sampled_from([0, 100]),
)
def test_the_logistic_and_arctangent_series_hold_in_sixteen_bits(c, reach, e, degree, small):
    line = Space(1, degree, 16)
    found = {"logistic": logistic(c, reach, e, line, small, 2**16), "atan": arctangent(c, reach, e, line)}
    for name, (series, rest) in found.items():
        for (tau,), slip in itertools.product(grid(1, 4), (-e, e)):
            true = oracle.FUNCTIONS[name](oracle.ball((c + reach * tau + slip) / 2**16)) * 2**16
            assert oracle.near(true, sum(a * tau**k for k, a in enumerate(series)), rest)


@given(st.lists(st.integers(-999, 999), min_size=2, max_size=9), st.integers(1, 4))
def test_a_shortened_series_moves_no_more_than_stated(series, degree):
    short = list(series)
    moved = economise(short, degree)
    assert len(short) <= degree + 1
    for (tau,) in grid(1, 8):
        assert (
            abs(sum(a * tau**k for k, a in enumerate(series)) - sum(a * tau**k for k, a in enumerate(short))) <= moved
        )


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
    done, rough, left = Layer(network, 0).expand(range(neurons), expansion(space, box), negligible, 0)
    folded = np.where(np.isin(range(neurons), left), 0, network.coefficients)
    for s in grid(space.axes, 4 if space.axes == 1 else 1):
        units = oracle.units(network, place(box, s).values())
        assert allows(done, s, oracle.dot(folded, units))
        assert allows(rough, s, oracle.dot(network.coefficients - folded, units))


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_the_model_of_a_layer_is_narrow(activation):
    network = Network([[1, 2], [-3, 0.5]], [0.25, 0.5], [1000, -999], 0, activation)
    box = dict.fromkeys("xy", (Fraction(0), Fraction(1, 64)))
    done, rough, _ = Layer(network, 0).expand(range(2), expansion(Space(2, 8, 90), box), -200, 0)
    assert radius(done + rough) < 1e-9
    assert all(allows(done + rough, s, oracle.outputs(network, place(box, s).values())[0]) for s in grid(2, 2))


def test_saturated_neurons_need_no_second_look():
    network = Network(np.full((1000, 1), 1e5), -100.0 * np.arange(1000), np.full(1000, 1e-3))
    cell = expansion(Space(1, 8, 90), {"x": (Fraction(1, 2), Fraction(1, 2000))})
    done, rough, left = Layer(network, 0).expand(range(1000), cell, -30, -10)
    assert left == [500]
    assert allows(done + rough, [0], oracle.outputs(network, [0.5])[0])


@pytest.mark.parametrize("side", [-1, 1])
def test_a_saturated_logistic_is_within_its_tail(side):
    for near in range(40):
        (value,), rest = logistic(side * (near + 5) << 64, 2 << 64, 3 << 64, Space(1, 4, 64), 2**64, 0)
        true = oracle.FUNCTIONS["logistic"](oracle.ball(side * near)) * 2**64
        assert oracle.near(true, value, rest)
        assert rest <= 2 ** (64 - 1.4 * near)


def test_the_rounding_of_an_argument_is_counted():
    """With the identity as the activation, and exact variables, that is all the error there is."""
    box, rng = dict.fromkeys("xyz", (Fraction(0), Fraction(1))), np.random.default_rng(0)
    for size in [1e-3, 30] * 20:
        network = Network(size * rng.random((1, 3)), [size * rng.random()], [1.0], 0, "t")
        model = Layer(network, 0).expand([0], expansion(Space(3, 1, 16), box), 0, 0)[0]
        assert allows(model, (1, 1, 1), oracle.outputs(network, (1, 1, 1))[0])
