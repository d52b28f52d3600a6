"""A module that does more than its exported graph says is refused, or read as it runs."""

import random

import numpy as np
import pytest

import constructive as cn
from constructive.exchange import from_torch

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore")


class Module(torch.nn.Module):
    def __init__(self, forward, **stored):
        super().__init__()
        self.function = forward
        for name, value in stored.items():
            setattr(self, name, torch.nn.Buffer(value) if isinstance(value, torch.Tensor) else value)

    def forward(self, x):
        return self.function(self, x)


def clamps_its_weight(self, x):
    self.layer.weight.data = torch.clamp(self.layer.weight, max=-2)
    return self.layer(x)


@pytest.mark.parametrize(
    "forward",
    [
        clamps_its_weight,
        lambda self, x: x + 1 if x.shape[0] == 1 else x * 1,
        lambda self, x: x + 1 if torch.is_grad_enabled() else x * 1,
        lambda self, x: x * 1 if torch.compiler.is_compiling() else x.clamp(max=500),
        lambda self, x: x * 1 if torch.compiler.is_compiling() else x.relu(),
        lambda self, x: x + (random.random() < 1e-9),
        lambda self, x: x + float(self.noise.normal()),
    ],
)
def test_what_an_export_would_freeze_is_refused(forward):
    module = Module(forward, layer=torch.nn.Linear(1, 1), noise=np.random.default_rng(0))
    before = module.layer.weight.item()
    with pytest.raises(cn.InputError, match=r"something else|random numbers|changes its"):
        from_torch(module, 1)
    assert module.layer.weight.item() == before


def test_a_custom_operator_is_not_taken_for_the_one_of_its_name():
    @torch.library.custom_op("fast::tanh", mutates_args=())
    def fast_tanh(x: torch.Tensor) -> torch.Tensor:
        return x / (1 + x.abs())

    fast_tanh.register_fake(torch.empty_like)
    with pytest.raises(cn.InputError, match="custom operator fast::tanh"):
        from_torch(Module(lambda self, x: fast_tanh(x)), 1)


def wide(inputs=1):
    layer = torch.nn.Linear(inputs, 1, bias=False).double()
    torch.nn.init.ones_(layer.weight)
    return layer


@pytest.mark.parametrize(
    ("module", "f", "ends"),
    [
        (Module(lambda self, x: 1.001**x), "1.001^x", (2000, 2001)),
        (Module(lambda self, x: 1.001 ** x.double()), "1.001^x", (2000, 2001)),
        (Module(lambda self, x: self.layer((1.001**x).double()), layer=wide()), "1.001^x", (2000, 2001)),
        (Module(lambda self, x: x**7.3), "x^7.3", (9000, 9001)),
        (Module(lambda self, x: self.layer(((x - 2000.1) / 3).double()), layer=wide()), "(x - 2000.1)/3", (2000, 2001)),
        (Module(lambda self, x: x - self.c, c=torch.tensor(2000.1, dtype=float)), "x - 2000.1", (2000, 2001)),
    ],
)
def test_the_bound_covers_the_module_on_float32_points(module, f, ends):
    certificate = cn.verify(f, module, None, {"x": ends}).certificate
    x = torch.linspace(*ends, 1001)[:, None]
    exact = certificate.domain.sample(certificate.problem.formulas[0], x.double().numpy())
    assert abs(module(x).detach().double().numpy()[:, 0] - exact).max() <= certificate.bound


def test_a_float64_module_that_widens_its_points_at_once_stays_in_float64():
    module = Module(lambda self, x: self.layer(x - self.c), layer=wide(), c=torch.ones(1, dtype=float))
    assert cn.verify("x - 1", module, 1e-12, {"x": (0, 1)}).status == "proved"


def test_another_precision_is_that_of_the_converted_module_or_is_refused():
    softplus = cn.verify("log(1 + exp(x))", torch.nn.Softplus(), 1e-10, {"x": (20.1, 21)}, precision="float64")
    assert softplus.status == "refuted"
    a, b = torch.tensor([1000.1], dtype=float), torch.tensor([1000.0], dtype=float)
    with pytest.raises(cn.InputError, match=r"give module\.float\(\)"):
        cn.verify(
            "x/10", Module(lambda self, x: x * (self.a - self.b), a=a, b=b), 1e-6, {"x": (0, 1)}, precision="float32"
        )


def test_a_wrong_number_of_inputs_is_named_and_a_users_own_names_are_ignored():
    with pytest.raises(cn.InputError, match="does not run on points with 1 inputs"):
        cn.verify("x", torch.nn.Linear(2, 1), 1, {"x": (0, 1)})
    assert from_torch(Module(lambda self, x: self.layer(x), layer=wide(2), input_names=["input"])).inputs == 2


def overwritten(self, x):
    h = x.clone()
    h[:, 0] = 1.5
    return h


@pytest.mark.parametrize(
    "forward",
    [
        overwritten,
        lambda self, x: (torch.full((3,), 2.0) ** x[:, :1]).sum(1, keepdim=True) * x,
        lambda self, x: torch.column_stack([x[:, 1], torch.special.expit(x), torch.full_like(x, 0.5)]),
        lambda self, x: torch.divide(torch.multiply(x.flip(1), torch.negative(x)), 3),
        lambda self, x: torch.subtract(torch.atleast_2d(x).mT.mT, torch.special.erf(x)),
    ],
)
def test_everyday_operations(forward, points):
    module = Module(forward)
    np.testing.assert_allclose(from_torch(module, 2)(points), module(torch.tensor(points)), atol=1e-14)
