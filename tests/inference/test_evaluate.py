import mpmath
import numpy as np
import pytest
from examples import deep_network

from constructive.claims.domain import Domain
from constructive.claims.network import Network, RBFNetwork
from constructive.errors import InputError
from constructive.inference.activations import decay, function_for
from constructive.inference.evaluate import Evaluator

SQUARE = Domain({"x": (-1, 1), "y": (-1, 1)})


def test_the_exponential_and_the_logistic_keep_to_their_errors():
    rng, logistic = np.random.default_rng(0), function_for("logistic")
    t = np.concatenate([rng.uniform(-3, 3, 600), rng.uniform(-279, 279, 300), (np.arange(-50, 50) + 0.5) / 512])
    one_by_one = np.concatenate([logistic(t[k : k + 4]) for k in range(0, len(t), 4)])
    assert (one_by_one == logistic(t)).all()
    with mpmath.workprec(120):
        for argument, fallen, value in zip(t.tolist(), decay(t).tolist(), one_by_one.tolist(), strict=True):
            assert abs(fallen / mpmath.exp(-argument) - 1) <= 4.7 * 2.0**-53
            assert abs(value / mpmath.sigmoid(argument) - 1) <= 7 * 2.0**-53
    for count in (1, 20):
        low, high, nan = logistic(np.tile([-np.inf, 1e300, np.nan], count))[:3]
        assert 0 <= low < 2.0**-400 and high == 1 and np.isnan(nan)


@pytest.mark.parametrize("seed", range(10))
def test_one_input_may_be_a_number_or_a_list_of_one(seed):
    network = deep_network(np.random.default_rng(seed), 1, 1 + seed % 2)
    evaluator = Evaluator(network, Domain({"x": (-1, 1)}), "float64")
    for x in (0.25, np.array([0.25]), [[0.25]], [0.25, -0.5]):
        assert np.shape(evaluator(x)) == np.shape(network(x))
        np.testing.assert_allclose(evaluator(x), network(x), atol=1e-12)


def networks():
    inner = np.array([[1.5, -0.75], [-2.25, 0.5]])
    yield from (deep_network(np.random.default_rng(seed), 2, 1 + seed % 2) for seed in range(20))
    yield from (Network(inner[:count], [0.5] * count, [2] * count, 1, "tanh") for count in range(3))
    yield from (RBFNetwork(inner[:count], abs(inner[:count]), [2] * count) for count in range(3))


@pytest.mark.parametrize("network", list(networks()))
def test_one_point_and_many_get_the_values_of_the_graph(network):
    evaluator, x = Evaluator(network, SQUARE, "float64"), np.random.default_rng(1).uniform(-1, 1, (9000, 2))
    np.testing.assert_allclose(evaluator(x), network(x), atol=1e-12)
    for point in (x[0], x[:1], x[0].tolist(), x[:0], x[:6].reshape(3, 2, 2)):
        assert evaluator(point).shape == network(point).shape
        np.testing.assert_allclose(evaluator(point), network(point), atol=1e-12)
    assert not np.shares_memory(evaluator(x[0]), x)
    for outside in (np.array([0, 1.5]), np.array([np.nan, 0]), np.array([[0, 0], [0, np.nan]])):
        with pytest.raises(InputError, match="outside the domain"):
            evaluator(outside)
