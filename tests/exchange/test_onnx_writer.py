import json

import numpy as np
import pytest

from constructive import verify
from constructive.claims.network import Network, RBFNetwork
from constructive.errors import InputError
from constructive.exchange import export, from_onnx, read_model, to_onnx
from constructive.prover.allowance import allowance

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")


def run(model, x):
    onnx.checker.check_model(model, full_check=True)
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": x})[0]


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize(
    "activation",
    ["logistic", "tanh", "ramp", "atan", "max(0, t)", "sin(t)", "cos(t)", "gaussian", "t/sqrt(pi + t^2)", "expm1(t/9)"],
)
def test_onnxruntime_stays_within_the_allowance(activation, precision, echo, points):
    cert = echo(activation, precision)
    y = run(to_onnx(cert), points.astype(precision))
    assert (abs(y - cert.network(points)) <= allowance(cert.domain, cert.network, precision)).all()


NEARLY_ONE = 1.00000001


@pytest.mark.parametrize(
    "network",
    [
        *(
            Network([[1]], [0], [1], 0, activation)
            for activation in ("1.00000001*tanh(t)", "tanh(t/1.00000001)", "1.00000001*t", "(t + 1e-50)/3", "2")
        ),
        Network([[NEARLY_ONE]], [1e-50], [NEARLY_ONE], 1e-50, "tanh"),
        RBFNetwork([[0.5]], [[NEARLY_ONE]], [NEARLY_ONE]),
        RBFNetwork([[1e-50]], [[1e-50]], [1]),
        RBFNetwork(np.zeros((0, 1)), np.zeros((0, 1)), [], 2.5),
    ],
    ids=str,
)
def test_the_optimiser_drops_no_double_that_looks_like_0_or_1(network, certified):
    cert = certified("0", network, 3)
    x = np.append(np.linspace(0, 1, 101), 1e-50)[:, None]
    error = abs(run(to_onnx(cert), x)[:, 0] - network(x))
    assert error.max() <= allowance(cert.domain, network, "float64")


def test_double_cos_is_not_asked_of_the_runtime(echo):
    assert "Cos" not in {node.op_type for node in to_onnx(echo("cos(t)")).graph.node}


def test_the_claim_is_in_the_metadata_and_the_weights_come_back(fitted, tmp_path):
    cert = fitted("exp(x)", 1e-2, where="x <= 0.9")
    export(cert, tmp_path / "net.onnx")
    facts = {entry.key: entry.value for entry in onnx.load(tmp_path / "net.onnx").metadata_props}
    assert [json.loads(facts[key]) for key in ("function", "domain", "where")] == [
        ["exp(x)"],
        {"x": ["0", "1"]},
        ["x <= 0.9"],
    ]
    assert cert.bound <= float(json.loads(facts["bound"])[0]) < 1e-2
    assert float(json.loads(facts["sum_of_coefficients"])[0]) >= abs(cert.network.coefficients).sum()
    assert read_model(tmp_path / "net.onnx") == cert.network


def test_the_names_of_the_inputs_come_back(certified):
    cert = certified("tanh(y + 2*x)", Network([[1, 2]], [0], [1], 0, "tanh"), 1e-3, {"y": (0, 1), "x": (0, 1)})
    model = to_onnx(cert)
    assert verify("tanh(y + 2*x)", from_onnx(model), 1e-3, {"x": (0, 1), "y": (0, 1)}).status == "proved"
    for damage in ("[", "[1, 2]", '{"x": 0}'):
        onnx.helper.set_model_props(model, {"domain": damage})
        with pytest.raises(InputError, match=r"damaged|names"):
            from_onnx(model)


def test_a_network_without_units(certified):
    cert = certified("2.5", Network(np.zeros((0, 1)), [], [], 2.5, "erf"), 1e-9)
    assert run(to_onnx(cert), np.zeros((3, 1))).tolist() == [[2.5]] * 3
