import json

import numpy as np
import pytest

from constructive.exchange import export, read_model, to_onnx
from constructive.network import Network
from constructive.prove import allowance

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")


def run(model, x):
    onnx.checker.check_model(model, full_check=True)
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": x})[0]


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize(
    "activation", ["logistic", "tanh", "ramp", "atan", "max(0, t)", "gaussian", "t/sqrt(pi + t^2)", "expm1(t/9)"]
)
def test_onnxruntime_stays_within_the_allowance(activation, precision, echo, points):
    cert = echo(activation, precision)
    y = run(to_onnx(cert), points.astype(precision))
    assert (abs(y - cert.network(points)) <= allowance(cert.domain, cert.network, precision)).all()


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


def test_a_network_without_units(certified):
    cert = certified("2.5", Network(np.zeros((0, 1)), [], [], 2.5, "erf"), 1e-9)
    assert run(to_onnx(cert), np.zeros((3, 1))).tolist() == [[2.5]] * 3
