"""The PyTorch modules of an exported network. Importing this imports torch."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from constructive.claims.network import Array, Network
from constructive.exchange.proved import Export
from constructive.exchange.table import function_for, table_for


class Elementwise(nn.Module):
    """An activation for which PyTorch has a function of this name, but no module."""

    def __init__(self, function: str) -> None:
        super().__init__()
        self.function = function

    def extra_repr(self) -> str:
        return self.function

    def forward(self, t: Tensor) -> Tensor:
        return getattr(torch, self.function)(t)


class Tabulated(nn.Module):
    """An activation as a polynomial on each piece, from the `edges` and `rows` of a `Table`."""

    def __init__(self, edges: nn.Parameter, rows: nn.Parameter) -> None:
        super().__init__()
        self.edges, self.rows = edges, rows

    def forward(self, t: Tensor) -> Tensor:
        # Only a point outside the domain can lead outside the table.
        t = t.clamp(self.edges[0], self.edges[-1])
        piece = torch.bucketize(t, self.edges[1:-1], right=True)
        columns = self.rows.unbind(1)
        s = (t - columns[0][piece]) * columns[1][piece]
        total = torch.zeros_like(t)
        for coefficients in columns[2:]:
            total = total * s + coefficients[piece]
        return total


class Gaussians(nn.Module):
    """The hidden layer of an RBF network."""

    def __init__(self, centres: nn.Parameter, widths: nn.Parameter) -> None:
        super().__init__()
        self.centres, self.widths = centres, widths

    def forward(self, x: Tensor) -> Tensor:
        # Like Linear, refuse what the subtraction would round or broadcast in silence.
        dtype, inputs = self.centres.dtype, self.centres.shape[1]
        if x.dtype != dtype or x.shape[-1] != inputs:
            raise ValueError(f"the points must be {dtype} of shape (points, {inputs}), not {x.dtype} of {x.shape}")
        return torch.exp(-0.5 * ((x.unsqueeze(-2) - self.centres) / self.widths).square().sum(-1))


_MODULES: dict[str, Callable[[], nn.Module]] = {"logistic": nn.Sigmoid, "tanh": nn.Tanh, "relu": nn.ReLU}
_MODULES |= {"ramp": partial(nn.Hardtanh, 0.0, 1.0)}
_MODULES |= {f"{name}(t)": partial(Elementwise, name) for name in ("atan", "erf", "sin", "cos")}


def sequential(job: Export) -> Any:
    """The network as modules, with its parameters frozen, and with `.claim` and `.input_names`."""

    def frozen(values: Array) -> nn.Parameter:
        return nn.Parameter(torch.tensor(values, dtype=getattr(torch, job.precision)), requires_grad=False)

    def linear(matrix: Array, shift: Array) -> nn.Linear:
        # On the meta device, no random numbers are drawn for weights that are then replaced.
        layer = nn.Linear(matrix.shape[1], matrix.shape[0], device="meta")
        layer.weight, layer.bias = frozen(matrix), frozen(shift)
        return layer

    network, table_error = job.claim.network, None
    hidden: list[nn.Module]
    if not isinstance(network, Network):
        hidden = [Gaussians(frozen(network.centres), frozen(network.widths))]
    elif module := function_for(network.activation, _MODULES) if network.neurons else nn.Sigmoid:
        hidden = [linear(network.weights, network.biases), module()]
    else:
        table = table_for(job, network)
        hidden = [linear(network.weights, network.biases), Tabulated(frozen(table.edges), frozen(table.rows))]
        table_error = table.tolerance
    model: Any = nn.Sequential(*hidden, linear(*network.rows))
    model.claim = "\n".join([*job.statement(), job.caveat("PyTorch", table_error), job.input_note])
    model.input_names = job.claim.problem.domain.names
    return model
