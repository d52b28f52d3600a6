import pickle
import runpy

import pytest

from constructive.errors import InputError
from constructive.exchange import export, from_torch, to_python, to_torch
from constructive.network import Network
from constructive.prove import allowance

EVERYTHING = "asin(t/9) + cbrt(t + 9)^1.5/9 - 2^(t/9)/pi + erf(-t)*log1p(t^2)"
ACTIVATIONS = ["logistic", "tanh", "ramp", "atan", "erf", "max(0, t)", "gaussian", EVERYTHING]


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_numpy_file(activation, precision, echo, points, tmp_path):
    cert = echo(activation, precision)
    export(cert, tmp_path / "net.py", name="net")
    y = runpy.run_path(tmp_path / "net.py")["net"](points)
    assert y.dtype == precision
    assert (abs(y - cert.network(points)) <= allowance(cert.domain, cert.network, precision)).all()


def test_one_variable_keeps_its_shapes_and_its_weights(certified, tmp_path):
    cert = certified("tanh(θ\n/3)", Network([[1 / 3]], [0], [1], 0, "tanh"), 1e-6)
    export(cert, tmp_path / "net.py")
    module = runpy.run_path(tmp_path / "net.py")
    assert module["_WEIGHTS"] == 1 / 3
    assert [module["network"](x).shape for x in (0.5, [0, 1], [[0], [1]])] == [(), (2,), (2,)]


@pytest.mark.parametrize("name", ["def", "np", "f(): pass\nimport os #"])
def test_bad_names_are_refused(name, echo):
    with pytest.raises(InputError, match="name"):
        to_python(echo("ramp"), name=name)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_torch_module(activation, echo, points):
    torch = pytest.importorskip("torch")
    cert = echo(activation)
    model = pickle.loads(pickle.dumps(to_torch(cert)))
    assert type(model) is torch.nn.Sequential and "which is not proved" in model.claim
    y = model(torch.tensor(points)).numpy()
    assert (abs(y - cert.network(points)) <= allowance(cert.domain, cert.network, "float64")).all()
    if activation != "gaussian":
        assert from_torch(model) == cert.network
