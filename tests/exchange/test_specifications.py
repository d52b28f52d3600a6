"""What the exports do with a relative tolerance, with requirements, and with float32."""

import copy
import json
from fractions import Fraction

import mpmath
import numpy as np
import pytest

import constructive as cn
from constructive.claims.claim import Approximation
from constructive.claims.problem import Problem
from constructive.claims.relative_allowance import TAILS, ULPS, ULPS_PER_ARGUMENT
from constructive.exchange import to_c, to_latex, to_onnx, to_torch


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize("is_gaussian", [False, True])
@pytest.mark.usefixtures("no_slack")
def test_each_format_keeps_the_relative_accuracy_of_a_tail(exported, precision, is_gaussian):
    network = cn.RBFNetwork([[0]], [[1]], [1]) if is_gaussian else cn.Network([[1]], [0], [1])
    f, reach = ("exp(-x^2/2)", 30) if is_gaussian else ("1/(1 + exp(-x))", 800)
    problem = Problem.of(f, {"x": (-2, 2)})
    cert = cn.Certificate(Approximation(problem, network, (Fraction(0),), (0.02,), precision, (Fraction(1, 100),)))
    # These have so few bits that a unit's argument is exact. They pass the domain, for the sake of the tails.
    x = np.round(reach * np.linspace(-1, 1, 1501) ** 3 * 64) / 64
    tail, u = TAILS[precision], np.finfo(precision).eps.item() / 2
    found = exported(cert, x[:, None].astype(precision))[:, 0].tolist()
    with mpmath.workprec(200):
        for point, value in zip(x.tolist(), found, strict=True):
            t = point**2 / 2 if is_gaussian else point
            true = mpmath.exp(-t) if is_gaussian else 1 / (1 + mpmath.exp(-t))
            assert abs(value - true) <= (ULPS + ULPS_PER_ARGUMENT * min(abs(t), tail.cut)) * u * true + float(
                tail.floor
            )


def test_a_diode_in_float32_is_followed_over_twelve_powers_of_ten(exported):
    cert = cn.approximate("1e-12*(exp(v/0.02585) - 1)", domain={"v": (0.0625, 0.75)}, rtol=1e-3, precision="float32")
    x = np.linspace(0.0625, 0.75, 5000, dtype=np.float32)[:, None]
    assert abs(exported(cert, x) / cert.problem.sample(x.astype(float)) - 1).max() < 1e-3


def test_each_format_states_the_whole_claim():
    pytest.importorskip("onnx")
    cert = cn.approximate("exp(x)", 1e-4, rtol=0.01, require="diff(G, x) > 0")
    header = " ".join(to_c(cert).replace("\n *", "").split())
    assert "below 0.0001 + 0.01*|f|" in header and "diff(G, x) > 0" in header
    assert r"0.01 \cdot |f" in to_latex(cert) and "requirements" in to_latex(cert)
    facts = {entry.key: entry.value for entry in to_onnx(cert).metadata_props}
    assert json.loads(facts["rtol"]) == ["0.01"] and json.loads(facts["require"]) == ["diff(G, x) > 0"]


def test_a_requirement_that_rounded_weights_break_is_not_exported():
    problem, network = Problem.of("0"), cn.Network([[1]], [0.3], [0.2], -0.1)
    value = repr(float(network(0.0)))
    require = (f"abs(G(0) - {value}) <= 1e-14",)
    cert = cn.Certificate(Approximation(problem, network, (Fraction(1),), (0.5,), "float64", (), require))
    assert value in to_c(cert)
    with pytest.raises(cn.NotReached, match="requirement"):
        to_c(cert, precision="float32")


@pytest.mark.parametrize(("f", "eps"), [("sin(2*pi*x)", 1e-3), ("x*y", 1e-3), ("exp(-x^2 - y^2)", 1e-3)])
def test_a_default_network_keeps_its_bound_in_float32(f, eps, tmp_path):
    cert = cn.approximate(f, eps)
    assert cert.arithmetic == "float64" and abs(cert.network.coefficients).sum() < 1000
    claim = cert.export(tmp_path / "net.c", precision="float32")
    assert (claim.network, claim.bound, claim.arithmetic) == (cert.network, (cert.bound,), "float32")


def test_torch_takes_float32_points_and_a_dtype_that_keeps_the_claim():
    torch = pytest.importorskip("torch")
    cert, x = cn.approximate("sin(2*pi*x)", 1e-3), torch.linspace(0, 1, 999)[:, None]
    model, exact = to_torch(cert), torch.sin(2 * torch.pi * x.double())
    assert model(x).dtype == torch.float64 and (model(x) - exact).abs().max() <= cert.bound
    assert torch.equal(torch.jit.script(model)(x), model(x))
    outer = torch.nn.Sequential(copy.deepcopy(model)).float()
    assert outer(x).dtype == torch.float32 and (outer(x) - exact).abs().max() <= cert.bound
    assert "in float32" in outer[0].claim and "in float64" in outer.double()[0].claim


def test_torch_keeps_its_precision_under_autocast():
    torch = pytest.importorskip("torch")
    model, x = to_torch(cn.approximate("sin(3*x)", 1e-2)).float(), torch.linspace(0, 1, 99)[:, None]
    with torch.autocast("cpu"):
        found = model(x)
    assert torch.equal(found, model(x))
    scripted = torch.jit.script(model)
    for _ in range(3):  # TorchScript optimises a function after its first calls.
        assert torch.equal(scripted(x), model(x))
        with torch.autocast("cpu"), pytest.raises(torch.jit.Error, match="autocast would void"):
            scripted(x)


def test_torch_refuses_a_dtype_that_would_void_the_claim():
    torch = pytest.importorskip("torch")
    model = to_torch(cn.approximate("sin(x)", 1e-8))
    before = model(torch.ones(1, 1))
    for change in (model.float, model.half, lambda: torch.nn.Sequential(model).to(torch.float32)):
        with pytest.raises(cn.InputError, match=r'void.*precision="float32"'):
            change()
    assert model.to("cpu").double()(torch.ones(1, 1)) == before


def test_torch_keeps_weights_that_were_trained_and_drops_their_claim():
    torch = pytest.importorskip("torch")
    model = to_torch(cn.approximate("x", 0.01))
    model[-1].bias.data += 5
    assert model.float()(torch.zeros(1, 1)) > 4 and "Nothing is proved" in model.claim
