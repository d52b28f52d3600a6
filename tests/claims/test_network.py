import copy
import math
import pickle

import numpy as np
import pytest
import sympy

from constructive import InputError, Network, RBFNetwork, limits

ARRAYS = {"weights": [[1, 2], [-3, 0.5]], "biases": [0.25, -1], "coefficients": [2, -1], "offset": 0.3}
SIGMOIDS = {
    "logistic": lambda t: 1 / (1 + math.exp(-t)),
    "tanh": math.tanh,
    "atan": math.atan,
    "erf": math.erf,
    "ramp": lambda t: min(1, max(0, t)),
    "t/(1+abs(t))": lambda t: t / (1 + abs(t)),
}


@pytest.mark.parametrize("activation", SIGMOIDS)
def test_every_form_of_a_network_has_the_value_of_the_definition(activation):
    network, sigma = Network(**ARRAYS, activation=activation), SIGMOIDS[activation]
    value = pytest.approx(0.3 + 2 * sigma(0.1 + 0.4 + 0.25) - sigma(-0.3 + 0.1 - 1), abs=1e-15)
    bare = network.without_offset()
    assert network([0.1, 0.2]) == value
    assert (bare.offset, bare.neurons, bare([0.1, 0.2])) == (0, 3, value)
    assert float(network.to_sympy().subs({"x1": 0.1, "x2": 0.2})) == value


def test_a_gaussian_network_has_the_value_of_the_definition():
    network = RBFNetwork([[1, 2]], [[0.5, 4]], [3], 1)
    u, v = sympy.symbols("u v", real=True)
    assert network([0, 0]) == pytest.approx(1 + 3 * math.exp(-(4 + 0.25) / 2))
    assert network.to_sympy([u, v]).subs({u: 0, v: 0}) == 1 + 3 * sympy.exp(sympy.Rational(-17, 8))


def test_the_values_have_the_shape_of_the_points_and_outputs():
    line, pair = Network([[1]], [0], [1]), Network([[1, 1]], [0], [[1], [2]])
    assert [line(x).shape for x in (0.5, [], [0, 1], [[0], [1]])] == [(), (0,), (2,), (2,)]
    assert [pair(np.zeros(shape)).shape for shape in ((2,), (5, 2), (3, 4, 2))] == [(2,), (5, 2), (3, 4, 2)]
    assert Network(np.empty((0, 1)), [], [], 7)([1, 2]).tolist() == [7, 7]
    with pytest.raises(InputError, match=r"\(points, 2\)"):
        pair([1, 2, 3])


def test_a_network_cannot_be_changed():
    weights = np.ones((1, 1))
    network = Network(weights, [0], [1])
    weights[0] = 2
    for same in (network, copy.deepcopy(network), pickle.loads(pickle.dumps(network))):
        assert same == Network([[1]], [-0.0], [1]) != Network([[1]], [0], [1], activation="tanh")
        with pytest.raises(ValueError, match="WRITEABLE"):
            same.weights.flags.writeable = True
        with pytest.raises(AttributeError):
            same.offset = 1


def test_saturation_is_no_error_whatever_the_caller_set():
    with np.errstate(all="raise"):
        assert Network([[1e4]], [0], [1])([-1, 1]).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"weights": [1, 2]}, "weights must have shape"),
        ({"weights": [[1, 2], [3]]}, "rectangular"),
        ({"biases": [1]}, "biases must have shape"),
        ({"biases": [1j, 0]}, "real"),
        ({"biases": ["1", "2"]}, "real"),
        ({"coefficients": [1, math.nan]}, "finite"),
        ({"offset": None}, "finite"),
        ({"offset": [1, 2]}, "coefficients must have shape"),
        ({"coefficients": np.ones((limits.OUTPUTS + 1, 2))}, "limit"),
        ({"activation": "swish"}, "logistic, tanh"),
        ({"activation": np.tanh}, "as text"),
    ],
)
def test_a_bad_network_is_refused_with_the_cause(change, said):
    with pytest.raises(InputError, match=said):
        Network(**ARRAYS | change)


def test_there_is_a_limit_on_neurons(monkeypatch):
    monkeypatch.setattr(limits, "NEURONS", 1)
    with pytest.raises(InputError, match="2 neurons"):
        Network(**ARRAYS)


def test_named_inputs_go_to_the_variables_of_their_names():
    network = Network([[1, 2]], [0], [1]).named(["y", "x"])
    assert network.bound_to(["x", "y"]) == Network([[2, 1]], [0], [1])


def test_widths_must_be_positive():
    with pytest.raises(InputError, match="positive"):
        RBFNetwork([[0]], [[0]], [1])


def test_a_network_says_what_it_is():
    network = Network(**ARRAYS)
    assert repr(network) == "<Network: 2 inputs, 2 logistic neurons, 1 output>"
    assert "0.25" in network._repr_html_()


@pytest.mark.parametrize(
    ("typed", "kept"), [("(t)/sqrt(1.0+t**2)", "(t)/sqrt(1.0+t**2)"), ("tanh(2t)", "tanh(2*t)"), ("e^-t", "e^(-t)")]
)
def test_an_activation_keeps_its_text_if_that_is_written_out_in_full(typed, kept):
    assert Network([[1.0]], [0.0], [1.0], 0.0, typed).activation == kept
