"""Deep networks in every format that runs."""

import dataclasses
import json
import math
import re
from fractions import Fraction

import numpy as np
import pytest
from examples import deep_network

from constructive.claims.deep_network import DeepNetwork, placeholders
from constructive.claims.network import Network
from constructive.claims.rounding import as_computed
from constructive.exchange import c_code, to_c, to_onnx, to_python, to_torch
from constructive.exchange.activations import Activations
from constructive.exchange.proved import Export, prepared
from constructive.exchange.writer import as_floats
from constructive.formula import vectors
from constructive.formula.tree import apply, number
from constructive.prover.enclose import Interval, evaluate
from constructive.runtime.budget import Deadline

pytestmark = pytest.mark.usefixtures("no_slack")

SQUARE = {"x": (-1, 1), "y": (-1, 1)}
X, Y = placeholders(2)
SILU = "t/(1 + exp(-t))"


@pytest.fixture
def loosely(certified):
    """A certificate that the network is not huge."""
    return lambda network, precision: certified(["0"] * network.outputs, network, 1000, SQUARE, arithmetic=precision)


def assert_within_rounding(values, network, points, precision):
    """The values are among those that the proof's model of rounding allows."""
    graph = vectors.stack(as_computed(network.graph(["x", "y"]), precision, rounds_data=True))
    allowed = evaluate(graph, {name: Interval(x, x) for name, x in zip("xy", points.T, strict=True)})
    assert values.shape == (len(points), network.outputs)
    assert ((allowed.lo <= values) & (values <= allowed.hi)).all()
    assert (allowed.hi - allowed.lo < 1e5 * np.finfo(precision).eps).all()


def chain(activation, widths, gain=1.0):
    rng, v = np.random.default_rng(0), vectors.stack([X, Y])
    for width in widths:
        weights = gain * rng.normal(size=(width, vectors.length(v))) / math.sqrt(vectors.length(v))
        v = vectors.activated(vectors.affine(v, weights, rng.normal(size=width) / 4), activation)
    return DeepNetwork(vectors.affine(v, rng.normal(size=(1, widths[-1])), [0.1]), 2)


@pytest.mark.parametrize("seed", range(12))
def test_random_graphs_keep_to_the_model_of_rounding(seed, loosely, exported, points):
    network, precision = (
        deep_network(np.random.default_rng(seed), 2, 1 + seed % 2),
        "float32" if seed % 3 else "float64",
    )
    assert_within_rounding(exported(loosely(network, precision), points.astype(precision)), network, points, precision)


def odd_graphs():
    x, y, both = vectors.stack([X]), vectors.stack([Y]), vectors.stack([X, Y])
    product = vectors.entrywise("mul", x, y)
    nearly_one, tiny = (vectors.stack([number(Fraction(text))]) for text in ("1.00000001", "1e-9"))
    return {
        "identity": both,
        "constant": vectors.stack([number(Fraction(1, 3)), -apply("sqrt", 2)]),
        "mixed stack": vectors.stack([Y, X, number(2), product, Y, vectors.activated(both, "relu")]),
        "square": vectors.entrywise("mul", product, product),
        "nearly one": vectors.entrywise("add", vectors.entrywise("mul", x, nearly_one), tiny),
        "two affine maps": vectors.affine(vectors.affine(both, [[0.1, 0.2]], [0.3]), [[0.7], [0.9]], [0, 1]),
        "two activations": vectors.activated(vectors.activated(both, "relu"), "ramp"),
    }


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize("kind", odd_graphs())
def test_graphs_that_are_no_usual_network(kind, precision, loosely, exported, points):
    network = DeepNetwork(odd_graphs()[kind], 2)
    assert_within_rounding(exported(loosely(network, precision), points.astype(precision)), network, points, precision)


def test_a_table_does_not_follow_loose_intervals(loosely, compiled, points):
    cert = loosely(chain(SILU, [24] * 8, 1.5), "float32")
    arguments = vectors.stack(node.args[0] for node in cert.network.layers if node.op == "activation")
    assert evaluate(arguments, dict.fromkeys(["x1", "x2"], Interval(-1.0, 1.0))).mag.max() > 1e4
    with prepared(cert, "code", "network", None, None) as job:
        table = Activations(job, {}).way(SILU)
    assert table.edges[0] > -100 and table.edges[-1] < 100
    np.testing.assert_allclose(compiled(to_c(cert), "float32", 1)(points)[:, 0], cert.network(points), atol=1e-4)


def test_a_table_reaches_arguments_that_no_sample_meets(certified, compiled):
    x = vectors.stack(placeholders(1))
    corners = vectors.activated(vectors.affine(x, [[2**20]] * 3, [-300_000, -300_001, -300_002]), "relu")
    spike = vectors.affine(corners, [[50, -100, 50]], [0])
    cert = certified("0", DeepNetwork(vectors.activated(spike, "max(t, t/8)"), 1), 60)
    assert compiled(to_c(cert), "float64", 1)([300_001 / 2**20]) == pytest.approx(50)


def test_the_weights_of_a_deep_network_are_rounded_inside_the_proof(certified, compiled, points):
    network = chain("tanh", [3, 3])
    cert = certified(str(network.formulas(["x", "y"])[0]), network, 1e-2, SQUARE)
    with prepared(cert, "code", "network", "float32", None) as job:
        assert job.claim.network == network and job.claim.arithmetic == "float32"
        assert "includes the rounding of a point" in job.input_note
    assert_within_rounding(compiled(to_c(cert, precision="float32"), "float32", 1)(points), network, points, "float32")


def test_the_claim_says_what_is_asked_of_each_activation(loosely):
    hidden = vectors.activated(vectors.activated(chain("relu", [2]).output, "sin(t)"), SILU)
    cert = loosely(DeepNetwork(hidden, 2), "float32")
    pytest.importorskip("onnx")
    facts = {entry.key: entry.value for entry in to_onnx(cert).metadata_props}
    assert json.loads(facts["function"]) == ["0"] and "sum_of_coefficients" not in facts
    assert "relu exactly" in facts["covers"] and f"{SILU} is a table" in facts["covers"]
    assert re.search(r"sin\(t\) to within 3.8e-0?6 or 1.9e-0?6 times its size", facts["covers"])


def test_a_chain_is_plain_torch_and_any_graph_is_a_sequential(loosely):
    torch = pytest.importorskip("torch")
    kinds = [type(layer).__name__ for layer in to_torch(loosely(chain("relu", [2, 2]), "float32"))]
    assert kinds == ["Linear", "ReLU", "Linear", "ReLU", "Linear"]
    model = to_torch(loosely(DeepNetwork(odd_graphs()["square"], 2), "float32"))
    assert isinstance(model, torch.nn.Sequential)
    with pytest.raises(ValueError, match="points must be"):
        model(torch.zeros(3, 2, dtype=torch.float64))


def test_numpy_gives_the_shapes_of_the_certificate(loosely):
    cert = loosely(chain("tanh", [2, 2]), "float32")
    exec(to_python(cert), module := {})
    for x in ([0.5, 0.25], np.zeros((3, 2)), np.zeros((4, 3, 2))):
        assert module["network"](x).shape == cert(x).shape and module["network"](x).dtype == "float32"


def stack_floats(claim, network):
    job = Export(dataclasses.replace(claim, network=network), "network", "float32", Deadline())
    return sum(map(int, re.findall(r"float a\d+\[(\d+)\];", c_code.FORMAT.write(job))))


def test_the_stack_grows_with_neither_the_depth_nor_one_wide_layer(loosely):
    claim = loosely(chain("relu", [2]), "float32").claim
    assert (
        stack_floats(claim, Network(np.ones((5000, 2)), np.ones(5000), np.ones(5000))) == 2 + 2
    )  # the inputs, and two numbers
    assert stack_floats(claim, chain("relu", [16] * 30)) <= 2 * 16 + 4


def test_c_may_write_its_result_over_its_input(loosely, compiled, points):
    cert = loosely(DeepNetwork(vectors.stack([Y, X]), 2), "float64")
    run = compiled(to_c(cert), "float64", 2, "y[0] = x[0], y[1] = x[1], network(y, y)")
    assert (run(points) == points[:, ::-1]).all()


def test_a_root_is_accurate_where_its_argument_is_no_float():
    assert as_floats([-apply("sqrt", Fraction(1, 10**400)), apply("sqrt", 2)]).tolist() == [-1e-200, math.sqrt(2)]
