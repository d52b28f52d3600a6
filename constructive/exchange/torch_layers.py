"""The PyTorch modules of an exported network. Importing this imports torch."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, Self, cast

import numpy as np
import torch
from torch import Tensor, nn

from constructive.claims import elementary
from constructive.claims.claim import Approximation
from constructive.claims.network import Array
from constructive.claims.table import Table
from constructive.errors import InputError, NotReached
from constructive.exchange.activations import Activations
from constructive.exchange.proved import Export, prepared
from constructive.exchange.writer import Writer, as_floats
from constructive.formula import Formula, vectors
from constructive.formula.vectors import Affine

_TIMEOUT = 60  # seconds for the proof in another dtype


class Elementwise(nn.Module):
    """An operation on each entry, for which PyTorch has a function of this name, but no module."""

    def __init__(self, function: str) -> None:
        super().__init__()
        self.function = function

    def extra_repr(self) -> str:
        return self.function

    def forward(self, *args: Tensor) -> Tensor:
        return getattr(torch, self.function)(*args)


class Select(nn.Module):
    """The entries at some places."""

    def __init__(self, places: list[int]) -> None:
        super().__init__()
        self.places = places

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([x[..., place : place + 1] for place in self.places], dim=-1)


class Stack(nn.Module):
    """Vectors, one after another."""

    def forward(self, *parts: Tensor) -> Tensor:
        return torch.cat(parts, dim=-1)


class Graph(nn.Module):
    """Layers that are no chain. Layer k makes value k + 1 from the values in `arguments[k]`; value 0 is the input."""

    def __init__(
        self, layers: list[nn.Module], arguments: list[tuple[int, ...]], inputs: int, dtype: torch.dtype
    ) -> None:
        super().__init__()
        self.layers, self.arguments, self.inputs, self.dtype = nn.ModuleList(layers), arguments, inputs, dtype

    def forward(self, x: Tensor) -> Tensor:
        _require_points(x, self.inputs, self.dtype)
        values = [x]
        for layer, arguments in zip(self.layers, self.arguments, strict=True):
            values.append(layer(*[values[k] for k in arguments]))
        return values[-1]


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
        _require_points(x, self.centres.shape[1], self.centres.dtype)
        return torch.exp(-0.5 * ((x.unsqueeze(-2) - self.centres) / self.widths).square().sum(-1))


def _require_points(x: Tensor, inputs: int, dtype: torch.dtype) -> None:
    """Like Linear, refuse what other operations would round or broadcast in silence."""
    if x.dtype != dtype or x.shape[-1] != inputs:
        raise ValueError(f"the points must be {dtype} of shape (points, {inputs}), not {x.dtype} of {x.shape}")


def _above(floor: float, function: str) -> nn.Module:
    return nn.Sequential(nn.Threshold(floor, floor), Elementwise(function))


_MODULES: dict[str, Callable[[], nn.Module]] = {"logistic": nn.Sigmoid, "tanh": nn.Tanh, "relu": nn.ReLU}
_MODULES |= {"ramp": partial(nn.Hardtanh, 0.0, 1.0)}
_MODULES |= {f"{name}(t)": partial(Elementwise, name) for name in ("atan", "erf", "sin", "cos", "exp")}
_MODULES |= {
    elementary.RECIPROCAL: partial(_above, elementary.FLOOR, "reciprocal"),
    elementary.LOGARITHM: partial(_above, elementary.FLOOR, "log"),
    elementary.ROOT: partial(_above, 0.0, "sqrt"),
}


class Certified(nn.Sequential):
    """Layers whose `claim` stays true. Points of a narrower type are widened, which is exact.

    A change of dtype takes the layers from a new export in that type, and so proves the claim again, or raises.
    """

    # These have no annotations, since TorchScript cannot read them as text.
    widens = False  # whether the layers are in float64
    _source = cast("_Source | None", None)

    def forward(self, input: Tensor) -> Tensor:  # the name is that of `Sequential`
        if input.is_floating_point() and input.dtype != torch.float64:
            input = input.double() if self.widens else input.float()
        # TorchScript skips this block, if its condition stands alone.
        if not torch.jit.is_scripting():  # type: ignore[attr-defined]
            device = input.device.type
            if _is_autocast(device):  # that would run the layers in a narrower type
                with torch.autocast(device, enabled=False):
                    return self._through_layers(input)
        return self._through_layers(input)

    def _through_layers(self, values: Tensor) -> Tensor:
        dtype = values.dtype
        for layer in self:
            values = layer(values)
            if values.dtype != dtype:  # Under TorchScript, autocast cannot be switched off from here.
                raise RuntimeError("autocast would void the claim: call this module with autocast switched off")
        return values

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        """`to`, `float`, `half` and the like all come here, also when they are called on a module around this one."""
        old = next(self.parameters(), torch.zeros(1))
        dtype = fn(torch.zeros(1, dtype=old.dtype, device=old.device)).dtype
        if dtype != old.dtype and self._source is not None:
            if _fingerprint(self) == self._source.fingerprint:
                self._take_over(_converted(self._source, dtype).to(old.device))
            else:
                self.claim, self._source = "Nothing is proved: the weights have changed since the export.", None
        self.widens = dtype == torch.float64
        return super()._apply(fn, recurse)

    def _take_over(self, other: Certified) -> None:
        for new, old in zip(other.parameters(), self.parameters(), strict=False):
            new.requires_grad_(old.requires_grad)
        self._modules, self.claim, self._source = other._modules, other.claim, other._source


def _is_autocast(device: str) -> bool:
    return bool(torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device))


class _Source(NamedTuple):
    """The claim of a module, and a digest of the weights of which it was proved."""

    claim: Approximation
    fingerprint: bytes


def _fingerprint(model: nn.Module) -> bytes:
    return hashlib.sha256(b"".join(p.detach().cpu().numpy().tobytes() for p in model.parameters())).digest()


def _converted(source: _Source, dtype: torch.dtype) -> Certified:
    advice = 'For a float32 network, call approximate(..., precision="float32") and export that'
    if dtype not in (torch.float32, torch.float64):
        raise InputError(f"nothing is proved in {dtype}, so that would void the module's claim. {advice}")
    try:
        with prepared(
            source, "runtime", "network", "float32" if dtype == torch.float32 else "float64", _TIMEOUT
        ) as job:
            return sequential(job)
    except NotReached as error:
        raise InputError(
            f"{dtype} would void the module's claim: {error.reason.partition('. ')[0]}. The module takes float32"
            f" points as it is. {advice}"
        ) from None


def sequential(job: Export) -> Certified:
    """The network as modules, with its parameters frozen, and with `.claim` and `.input_names`."""
    writer = _Layers(job)
    writer.write_graph()
    layers, arguments = writer.layers, writer.arguments
    is_chain = all(args == (k,) for k, args in enumerate(arguments))
    model: Any = Certified(*(layers if is_chain else [Graph(layers, arguments, len(writer.names), writer.dtype)]))
    model.claim = "\n".join([*job.statement(), writer.activations.caveat("PyTorch"), job.input_note])
    model.input_names, model.widens = writer.names, job.precision == "float64"
    model._source = _Source(job.claim, _fingerprint(model))
    return model


class _Layers(Writer[int]):
    """A value is its number in a `Graph`."""

    def __init__(self, job: Export) -> None:
        super().__init__(job)
        self.activations, self.dtype = Activations(job, _MODULES), getattr(torch, job.precision)
        self.layers: list[nn.Module] = []
        self.arguments: list[tuple[int, ...]] = []

    def frozen(self, values: Array) -> nn.Parameter:
        return nn.Parameter(torch.tensor(values, dtype=self.dtype), requires_grad=False)

    def add(self, layer: nn.Module, *args: int) -> int:
        self.layers.append(layer)
        self.arguments.append(args)
        return len(self.layers)

    def inputs(self, places: list[int]) -> int:
        return 0 if self.are_all_inputs(places) else self.add(Select(places), 0)

    def constants(self, entries: Sequence[Formula]) -> int:
        """0·x + c is exact, and has a row for each point."""
        return self.affine(Affine(np.zeros((len(entries), len(self.names))), as_floats(entries)), 0)

    def stack(self, parts: list[int]) -> int:
        return self.add(Stack(), *parts)

    def affine(self, layer: Affine, v: int) -> int:
        # On the meta device, no random numbers are drawn for weights that are then replaced.
        linear = nn.Linear(layer.weights.shape[1], layer.weights.shape[0], device="meta")
        linear.weight, linear.bias = self.frozen(layer.weights), self.frozen(layer.biases)
        return self.add(linear, v)

    def activation(self, activation: str, v: int) -> int:
        way = self.activations.way(activation)
        return self.add(
            Tabulated(self.frozen(way.edges), self.frozen(way.rows)) if isinstance(way, Table) else way(), v
        )

    def gaussians(self, layer: vectors.Gaussians, v: int) -> int:
        return self.add(Gaussians(self.frozen(layer.centres), self.frozen(layer.widths)), v)

    def entrywise(self, op: str, left: int, right: int) -> int:
        return self.add(Elementwise(op), left, right)
