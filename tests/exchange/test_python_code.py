import contextlib
import pickle
import re
import runpy

import numpy as np
import pytest

from constructive.claims.network import Network, RBFNetwork
from constructive.errors import InputError
from constructive.exchange import export, from_torch, to_python, to_torch
from constructive.prover.allowance import allowance

EVERYTHING = "asin(t/9) + cbrt(t + 9)^1.5/9 - 2^(t/9)/pi + erf(-t)*log1p(t^2)"
ACTIVATIONS = ["logistic", "tanh", "ramp", "atan", "erf", "relu", "sin(t)", "cos(t)", "gaussian", EVERYTHING]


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
    assert module["_WEIGHTS1"] == 1 / 3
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
    assert isinstance(model, torch.nn.Sequential) and "which is not proved" in model.claim
    y = model(torch.tensor(points)).numpy()
    assert (abs(y - cert.network(points)) <= allowance(cert.domain, cert.network, "float64")).all()
    if activation == "gaussian":
        np.testing.assert_allclose(from_torch(model)(points), y, atol=1e-14)
    elif activation == EVERYTHING:
        # A table is the activation only on the arguments of this domain.
        with pytest.raises(InputError, match="cannot take"):
            from_torch(model)
    else:
        assert from_torch(model) == cert.network and from_torch(model).names == ("x", "y")


def loaded(text):
    module = {}
    exec(text, module)
    return module


def test_float32_code_does_not_round_its_points(certified):
    network = RBFNetwork([[2000.5]], [[0.25]], [1])
    cert = certified("exp(-8*(x - 2000.5)^2)", network, 1e-5, {"x": (2000, 2001)}, arithmetic="float32")
    x = np.linspace(2000, 2001, 2001)
    assert abs(loaded(to_python(cert))["network"](x) - network(x)).max() <= cert.bound


def test_labelled_points_are_read_by_name(echo):
    pandas = pytest.importorskip("pandas")
    function = loaded(to_python(echo("tanh")))["network"]
    table = pandas.DataFrame({"y": [0.9], "x": [0.2]})
    assert (function(table) == function([[0.2, 0.9]])).all()
    assert (function(table.iloc[0]) == function([0.2, 0.9])).all()
    with pytest.raises(KeyError, match="x"):
        function(table.rename(columns={"x": "z"}))


def test_points_that_float64_cannot_hold_are_refused(echo):
    with pytest.raises(TypeError, match="complex"):
        loaded(to_python(echo("ramp")))["network"]([[1j, 0]])


def test_torch_gaussians_refuse_what_they_would_round_or_broadcast(echo):
    torch = pytest.importorskip("torch")
    model = to_torch(echo("gaussian", "float32"))
    for x in (torch.zeros(3, 1), torch.zeros(3, 2, dtype=torch.int64), torch.zeros(3, 2, dtype=torch.float64)):
        with pytest.raises(ValueError, match="points must be"):
            model(x)


@pytest.mark.parametrize("activation", ["erf", "max(t, t/4)"])
def test_any_word_of_the_file_is_refused_as_a_name_or_harmless(activation, certified):
    cert = certified("0", Network([[1]], [0], [1], 0, activation), 2)
    code = re.sub(r'#.*|""".*"""', "", to_python(cert))
    for name in sorted(set(re.findall(r"(?<![\w.])[A-Za-z]\w*", code))):
        with contextlib.suppress(InputError):
            function = loaded(to_python(cert, name=name))[name]
            assert function(0.5) == pytest.approx(cert(0.5))
            with pytest.raises(ValueError, match="shape"):
                function([[0, 0]])
