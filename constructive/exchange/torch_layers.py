"""The PyTorch modules of an exported network. Importing this imports torch."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor, nn

from constructive.activation import activation_formula
from constructive.exchange.folding import RELU
from constructive.formula import Formula
from constructive.formula.sample import nearest_float
from constructive.formula.tree import ARITHMETIC, fold
from constructive.network import AnyNetwork, Array, Network

_OWN = {"logistic": nn.Sigmoid, "tanh": nn.Tanh, "ramp": lambda: nn.Hardtanh(0.0, 1.0), RELU: nn.ReLU}
_RULES = ARITHMETIC | {"min": torch.minimum, "max": torch.maximum}
_RULES |= {"cbrt": lambda u: u.sign() * u.abs() ** (1 / 3)}


class FormulaActivation(nn.Module):
    """An activation for which PyTorch has no module."""

    def __init__(self, activation: str) -> None:
        super().__init__()
        self.activation = activation

    def extra_repr(self) -> str:
        return repr(self.activation)

    def forward(self, t: Tensor) -> Tensor:
        def rule(node: Formula, *args: Tensor) -> Tensor:
            if node.op == "variable":
                return t
            if node.op in ("number", "pi"):
                return t.new_tensor(math.pi if node.op == "pi" else nearest_float(node.value))
            if node.op == "power":
                return args[0] ** float(node.value)
            return (_RULES.get(node.op) or getattr(torch, node.op))(*args)

        return fold([activation_formula(self.activation)], rule)[0].expand_as(t)


class Gaussians(nn.Module):
    """The hidden layer of an RBF network."""

    def __init__(self, centres: nn.Parameter, widths: nn.Parameter) -> None:
        super().__init__()
        self.centres, self.widths = centres, widths

    def forward(self, x: Tensor) -> Tensor:
        return torch.exp(-0.5 * ((x.unsqueeze(-2) - self.centres) / self.widths).square().sum(-1))


def sequential(network: AnyNetwork, precision: str) -> Any:
    """The network as modules, with its parameters frozen."""

    def frozen(values: Array) -> nn.Parameter:
        return nn.Parameter(torch.tensor(values, dtype=getattr(torch, precision)), requires_grad=False)

    def linear(matrix: Array, shift: Array) -> nn.Linear:
        # On the meta device, no random numbers are drawn for weights that are then replaced.
        layer = nn.Linear(matrix.shape[1], matrix.shape[0], device="meta")
        layer.weight, layer.bias = frozen(matrix), frozen(shift)
        return layer

    if not isinstance(network, Network):
        return nn.Sequential(Gaussians(frozen(network.centres), frozen(network.widths)), linear(*network.rows))
    own: Any = _OWN.get(network.activation)
    sigma = own() if own else FormulaActivation(network.activation)
    return nn.Sequential(linear(network.weights, network.biases), sigma, linear(*network.rows))
