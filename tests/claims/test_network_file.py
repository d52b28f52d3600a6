import contextlib
import copy
import json
from fractions import Fraction

import examples
import numpy as np
import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as st

import constructive as cn
from constructive.claims.certificate_file import decode, encode
from constructive.claims.claim import Approximation
from constructive.claims.problem import Problem

NODES = [
    {"op": "stack", "of": ["x", "y"]},
    {"op": "affine", "of": [0], "weights": [[1, -1], [0.5, 2]], "biases": [0, 1]},
    {"op": "activation", "of": [1], "activation": "relu"},
    {"op": "stack", "of": ["1/3", "-sqrt(2)"]},
    {"op": "mul", "of": [2, 3]},
    {"op": "sub", "of": [4, 0]},
    {"op": "affine", "of": [5], "weights": [[3, 1]], "biases": [0]},
]
FILE = {"format": 2, "function": "0", "domain": {"x": ["0", "1"], "y": ["0", "1"]}, "eps": 10, "bound": 9}


def read(nodes, **changes):
    return decode(json.dumps(FILE | {"network": {"nodes": nodes}} | changes).encode())[0]


def test_a_named_network_cannot_declare_inputs_beyond_the_limit():
    networks = {"V": {"inputs": 10**4, "activation": "tanh", "weights": [], "biases": []}}
    with pytest.raises(cn.InputError, match="10,000 inputs"):
        decode(json.dumps({"format": 2, "claim": "V < 1", "domain": FILE["domain"], "networks": networks}).encode())


def test_nodes_mean_what_the_manual_says():
    certificate = cn.Certificate(read(NODES))
    assert certificate([1, 0.25]) == pytest.approx(3 * (0.75 / 3 - 1) - 2 * 2**0.5 - 0.25, abs=1e-14)
    assert certificate.check().status == "proved"
    assert cn.Certificate(read(NODES, inputs=["y", "x"]))([0.25, 1]) == certificate([1, 0.25])


@pytest.mark.parametrize("seed", range(20))
def test_a_deep_network_comes_back_as_the_same_graph_in_the_domains_order(seed):
    rng = np.random.default_rng(seed)
    network = examples.deep_network(rng, 3, 2).named(["c", "a", "b"])
    claim = Approximation(Problem.of(["a", "b*c"]), network, (Fraction(2),) * 2, (1.0,) * 2, "float32")
    again, splits = decode(encode(claim, (0, -1, -1)))
    assert again.inequalities == claim.inequalities and splits == (0, -1, -1)
    a, b, c = rng.random(3).tolist()
    for true, value in zip(oracle.outputs(network, [c, a, b]), cn.Certificate(again)([a, b, c]), strict=True):
        assert oracle.near(true, value, 1e-9 * (1 + abs(value)))


@pytest.mark.parametrize(
    ("place", "change", "said"),
    [
        (1, {"of": [1]}, "earlier"),
        (1, {"of": [-1]}, "earlier"),
        (1, {"of": ["x"]}, "keys of its kind"),
        (1, {"weights": [[1, 2], [3]]}, "rectangular"),
        (1, {"biases": [0]}, "shape"),
        (2, {"weights": [[1]]}, "keys of its kind"),
        (2, {"activation": "x"}, "activation"),
        (3, {"of": ["1/3"]}, "2 and 1"),
        (3, {"of": ["1", "sqrt(-2)"]}, "scalar"),
        (3, {"of": ["1", "x*y"]}, "scalar"),
        (3, {"of": ["1", "1e400"]}, "scalar"),
        (4, {"op": "div"}, "keys of its kind"),
        (5, {"of": [2, 0]}, "does not lead"),
    ],
    ids=str,
)
def test_a_malformed_graph_is_refused_with_the_cause(place, change, said):
    with pytest.raises(cn.InputError, match=said):
        read([node | change if k == place else node for k, node in enumerate(NODES)])


def test_a_graph_that_doubles_at_each_node_is_refused_at_once():
    with pytest.raises(cn.InputError, match="limit"):
        read([NODES[0], *({"op": "stack", "of": [k, k]} for k in range(200))])


@pytest.mark.parametrize("changes", [{"format": 1}, {"claim": ["x < 2"]}, {"network": {"nodes": NODES, "offset": 1}}])
def test_a_file_that_could_be_read_in_two_ways_is_refused(changes):
    with pytest.raises(cn.InputError):
        read(NODES, **changes)


VALUES = st.recursive(
    st.integers(-1, 7) | st.sampled_from(["x", "add", "stack", "affine", "t", None]), st.lists, max_leaves=5
)


@given(st.integers(0, len(NODES) - 1), st.sampled_from(["op", "of", "weights", "biases", "activation"]), VALUES)
def test_any_changed_node_gives_a_refusal_or_a_network_that_runs(place, key, value):
    nodes = copy.deepcopy(NODES)
    nodes[place][key] = value
    with contextlib.suppress(cn.InputError):
        assert np.isfinite(cn.Certificate(read(nodes))([0.5, 0.5]))


def test_two_copies_of_a_sum_are_refused_since_they_may_round_apart():
    twice = [*NODES[:2], NODES[1], {"op": "sub", "of": [1, 2]}, NODES[-1] | {"of": [3]}]
    with pytest.raises(cn.InputError, match="twice"):
        read(twice)


def test_a_certificate_evaluates_a_network_by_the_names_of_its_inputs():
    network = cn.Network([[1, 0]], [0], [1], 0, "relu").named(["y", "x"])
    claim = Approximation(Problem.of("y", {"x": (0, 1), "y": (0, 1)}), network, (Fraction(1),), (1e-3,), "float64")
    assert cn.Certificate(claim)([0, 1]) == 1
