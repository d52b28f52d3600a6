import dataclasses
import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import constructive as cn
from constructive.claims.domain import Domain
from constructive.errors import InputError
from constructive.exchange import ImportedNetwork
from constructive.exchange.layers import RELU, Activation, Step, assemble

exact = np.vectorize(Fraction, otypes=[object])
KINDS = st.lists(st.sampled_from(["linear", "shift", "scale", "divide"]), max_size=4)


def run_exactly(layers, v):
    for layer in layers:
        if isinstance(layer, Activation):
            v = np.maximum(v, 0)
        else:
            operation = {"linear": lambda v, a: a @ v, "shift": np.add, "scale": np.multiply, "divide": np.divide}
            v = operation[layer.kind](v, exact(layer.values))
    return v


@given(KINDS, KINDS, st.integers(0, 2**32), st.sampled_from([0, 6]))
def test_drift_bounds_the_distance_to_the_exact_model(before, after, seed, spread):
    rng = np.random.default_rng(seed)

    def step(kind):
        shape = (2, 2) if kind == "linear" else 2
        return Step(kind, rng.normal(size=shape) * 10 ** rng.uniform(-spread, spread, shape), kind)

    layers = [*map(step, before), Activation(RELU, ""), *map(step, after)]
    network = assemble(layers, 2)
    folded = [Step("linear", network.weights, ""), Step("shift", network.biases, ""), Activation(RELU, "")]
    folded += [Step("linear", network.coefficients, ""), Step("shift", network.offset, "")]
    drift = network.drift(Domain({"x": (-3, 3), "y": (-3, 3)})) if hasattr(network, "drift") else np.zeros(2)
    for x in exact(np.vstack([rng.uniform(-3, 3, (4, 2)), [[3, 3], [-3, 3]]])):
        assert (abs(run_exactly(layers, x) - run_exactly(folded, x)) <= exact(drift)).all()


@pytest.fixture
def far():
    """(x − 1e12)/3 near x = 1e12: folding moves it by about 1e-5."""
    steps = [Step("shift", np.array(-1e12), ""), Step("divide", np.array(3.0), "")]
    return assemble([*steps, Activation("tanh", "")], 1)


def test_drift_is_small_for_ordinary_weights(far):
    assert 0 < far.drift(Domain({"x": (0, 1)}))[0] / abs(far.biases[0]) < 1e-14


def test_verify_covers_the_model_and_not_only_the_folded_network(far):
    domain = {"x": (10**12, 10**12 + 1)}
    f = str(far.formulas(["x"])[0])
    assert cn.verify(f, far, 1e-2, domain).upper >= far.drift(Domain(domain))[0] > 1e-5


def test_the_radii_are_never_dropped(far):
    for copy in (pickle.loads(pickle.dumps(far)), dataclasses.replace(far)):
        assert type(copy) is ImportedNetwork and copy == far != far.folded
    with pytest.raises(InputError, match="folded"):
        far.without_offset()
