import numpy as np
import pytest

import constructive as cn
from constructive.claims.deep_network import DeepNetwork
from constructive.claims.network import Network
from constructive.errors import InputError
from constructive.exchange import from_onnx, from_torch, read_model

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture
def nn():
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    return torch.nn


def output(model, points):
    import torch

    return model.double()(torch.tensor(points)).detach().numpy()


@pytest.mark.parametrize(
    "name",
    [
        "Sigmoid",
        "Tanh",
        "ReLU",
        "ReLU6",
        "Hardtanh",
        "LeakyReLU",
        "ELU",
        "Softsign",
        "SiLU",
        "GELU",
        "SELU",
        "CELU",
        "Hardswish",
        "Hardsigmoid",
        "LogSigmoid",
        "Softplus",
        "PReLU",
    ],
)
def test_torch_activations(name, nn, points):
    model = nn.Sequential(
        nn.Linear(2, 5), nn.Sequential(getattr(nn, name)(), nn.Dropout()), nn.Linear(5, 3, bias=False)
    )
    network = from_torch(model.double().eval())
    assert type(network) is (DeepNetwork if name == "Softsign" else Network)
    np.testing.assert_allclose(network(20 * points), output(model, 20 * points), atol=1e-13)


@pytest.mark.parametrize(
    ("name", "setting", "value"),
    [
        *((name, "min_val", -0.25) for name in ("ReLU6", "Hardtanh")),
        *((name, "max_val", np.float32(0.3)) for name in ("ReLU6", "Hardtanh")),
        ("LeakyReLU", "negative_slope", 3),
        ("ELU", "alpha", -0.5),
        ("GELU", "approximate", "tanh"),
    ],
)
def test_a_setting_that_was_changed_afterwards_is_read(name, setting, value, nn, points):
    model = nn.Sequential(nn.Linear(2, 5), getattr(nn, name)(), nn.Linear(5, 3))
    setattr(model[1], setting, value)
    np.testing.assert_allclose(from_torch(model)(20 * points), output(model, 20 * points), atol=1e-13)


def test_weights_of_a_tensor_subclass_are_refused(nn):
    import torch

    class Quantised(torch.Tensor):
        pass

    model = nn.Sequential(nn.Linear(2, 2), nn.Tanh())
    model[0].weight = nn.Parameter(torch.ones(2, 2).as_subclass(Quantised))
    with pytest.raises(InputError, match="Quantised"):
        from_torch(model)


@pytest.mark.parametrize("dynamo", [False, True])
def test_files_of_torch_onnx(dynamo, nn, points, tmp_path):
    pytest.importorskip("onnxscript")
    import torch

    model = nn.Sequential(nn.Linear(2, 5), nn.Sigmoid(), nn.Linear(5, 1, bias=False), nn.Flatten(0)).eval()
    torch.onnx.export(model, (torch.zeros(5, 2),), tmp_path / "net.onnx", dynamo=dynamo, external_data=False)
    assert from_onnx(tmp_path / "net.onnx") == from_torch(model[:3])


def test_a_module_that_works_out_its_shapes(nn, tmp_path):
    pytest.importorskip("onnx")
    import torch

    class Viewing(nn.Sequential):
        def forward(self, x):
            return super().forward(x.view(x.size(0), -1)).squeeze(-1)

    layers = nn.Linear(1, 5), nn.Tanh(), nn.Linear(5, 1)
    options = {"dynamo": False, "input_names": ["x"], "dynamic_axes": {"x": {0: "batch"}}}
    torch.onnx.export(Viewing(*layers), (torch.zeros(3),), tmp_path / "net.onnx", **options)
    assert from_onnx(tmp_path / "net.onnx") == from_torch(nn.Sequential(*layers))


def module_of(forward, nn):
    """A module that computes forward(self, x), with a few layers to choose from."""
    import torch

    class Module(nn.Module):
        def __init__(self):
            super().__init__()
            self.a, self.b, self.c = nn.Linear(2, 4), nn.Linear(4, 4), nn.Linear(4, 2)
            self.norm, self.prelu, self.drop = nn.BatchNorm1d(4), nn.PReLU(4), nn.Dropout()
            for tensor in (self.norm.weight, self.norm.bias, self.norm.running_mean, self.prelu.weight):
                tensor.data.normal_()
            self.norm.running_var.uniform_(0.5, 2)
            self.scale = nn.Parameter(torch.randn(4))

    Module.forward = forward
    return Module().eval()


def assigned(m, x):
    y = m.a(x).relu_()
    y[:, 1:3] *= x
    y[:, 0] = x[:, 1]
    return y


def forwards():
    import torch

    return {
        "residual": lambda m, x: m.c((h := m.a(x).tanh()) + m.b(h).sigmoid()) - x,
        "features": lambda m, x: m.b(torch.cat([torch.sin(3 * x), x.cos()], -1))[:, 1:3],
        "columns": lambda m, x: torch.stack([x[:, 1] ** 3, m.a(x)[..., 0] / (2 + x[:, 0] ** 2)], 1),
        "norm": lambda m, x: m.c(m.drop(m.prelu(m.norm(m.a(x))))),
        "gates": lambda m, x: torch.maximum(*m.a(x).chunk(2, 1)) * torch.minimum(x, 1 - x) / 3,
        "sums": lambda m, x: m.a(x).view(x.shape[0], 2, 2).mean(1) + (x * x).sum(1, keepdim=True),
        "softplus": lambda m, x: torch.nn.functional.softplus(torch.nn.functional.softplus(30 * m.a(x)), 2),
        "constants": lambda m, x: torch.cat([m.a(x) * m.scale.exp(), torch.ones_like(x)], 1),
        "quadratic": lambda m, x: (x.unsqueeze(1) @ m.a(x).reshape(-1, 2, 2)).squeeze(1),
        "mish": lambda m, x: torch.nn.functional.mish(m.a(x)[:, [3, 0]]).clamp(max=0.3),
    }


FORWARDS = ["residual", "features", "columns", "norm", "gates", "sums", "softplus", "constants", "quadratic", "mish"]


@pytest.mark.parametrize("name", [*FORWARDS, "assigned"])
def test_any_feed_forward_module(name, nn, points):
    model = module_of(forwards().get(name, assigned), nn).double()
    network = from_torch(model)
    assert network.computes_in == "float64"
    np.testing.assert_allclose(network(points), output(model, points), atol=1e-13, rtol=1e-13)


@pytest.mark.parametrize("name", FORWARDS)
@pytest.mark.parametrize("dynamo", [False, True])
def test_what_the_exporters_write_by_default(name, dynamo, nn, points, tmp_path):
    pytest.importorskip("onnxscript")
    import torch

    model = module_of(forwards()[name], nn)
    torch.onnx.export(model, (torch.zeros(4 if dynamo else 1, 2),), tmp_path / "net.onnx", dynamo=dynamo)
    network = read_model(tmp_path / "net.onnx")
    assert network.computes_in == "float32"
    np.testing.assert_allclose(network(points), output(model, points), atol=2e-6)


@pytest.mark.parametrize(("beta", "threshold"), [(1, 20), (2, 3), (0.5, 1)])
def test_the_threshold_of_softplus_is_kept_at_every_float(beta, threshold, nn):
    model, edge = nn.Sequential(nn.Softplus(beta, threshold), nn.Linear(1, 1)).double(), threshold / beta
    x = np.array([[-2000], [0], [np.nextafter(edge, 0)], [edge], [np.nextafter(edge, 99)], [2000]])
    np.testing.assert_allclose(from_torch(model)(x), output(model, x)[:, 0], rtol=1e-14)


def test_hooks_are_part_of_the_model(nn, points):
    model = nn.Sequential(nn.utils.weight_norm(nn.Linear(2, 3)), nn.Tanh(), nn.Linear(3, 2)).double()
    model[1].register_forward_hook(lambda *args: -args[2])
    model.register_forward_pre_hook(lambda _, args: 2 * args[0])
    np.testing.assert_allclose(from_torch(model)(points), output(model, points), atol=1e-14)


def test_reading_is_silent_and_changes_nothing(nn, capfd):
    import torch

    def counting(m, x):
        m.calls = getattr(m, "calls", 0) + 1
        return m.a(x)

    model, branching = module_of(counting, nn).train(), module_of(lambda m, x: x if x.sum() > 0 else -x, nn)
    state = torch.random.get_rng_state()
    from_torch(model)
    with pytest.raises(InputError, match="branch"):
        from_torch(branching)
    assert model.training and not hasattr(model, "calls")
    assert torch.equal(state, torch.random.get_rng_state())
    assert capfd.readouterr() == ("", "")


def test_refusals_name_the_cause(nn):
    import torch

    for model, cause in [
        (nn.Sequential(nn.Linear(2, 2), nn.Softmax(1)), r"softmax in layer 1 \(Softmax\)"),
        (nn.Sequential(nn.Linear(2, 2), nn.Dropout()), "layer 1 .* training mode"),
        (nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2)), "layer 1 .* training mode"),
        (nn.Linear(2, 2).half(), "float16"),
        (torch.jit.script(nn.Linear(2, 2)), "TorchScript"),
        (nn.Linear(3, 2), "2 inputs"),
        (module_of(lambda m, x: x - x.mean(0), nn), "mixes the points"),
        (module_of(lambda m, x: x[:, 0] + x[:, 1:], nn), "mixes the points"),
        (module_of(lambda m, x: x / x.shape[0], nn), "size of the batch"),
        (module_of(lambda m, x: x if x.shape[0] > 50 else -x, nn), "number of points"),
        (module_of(lambda m, x: x + torch.rand(2), nn), "random"),
        (module_of(lambda m, x: x.bfloat16().float(), nn), "bfloat16"),
        (module_of(lambda m, x: (x, -x), nn), "one tensor"),
        (module_of(lambda m, x: x + m.norm.running_mean.add_(1)[:2], nn), "changes its norm.running_mean"),
    ]:
        with pytest.raises(InputError, match=cause):
            from_torch(model, 2)


def test_the_domain_gives_the_number_of_inputs(nn):
    model = module_of(lambda m, x: x[:, 0] * x[:, 2], nn)
    domain = dict.fromkeys("xyz", (0, 1))
    assert cn.verify("x*z", model, 1e-5, domain).status == "proved"
    assert cn.verify("x*z", model, 1e-9, domain, timeout=0.2).status != "proved"
    assert 1 in cn.sup_norm(model, domain)
