"""Feed-forward networks of any depth and shape, as frozen values."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from constructive import limits
from constructive.claims import elementary
from constructive.claims.approximant import Approximant, counted
from constructive.claims.network import Network
from constructive.claims.table import table_in
from constructive.errors import InputError
from constructive.formula import Formula, variable
from constructive.formula.activation import activation_formula
from constructive.formula.sample import Array, nearest_float, sample_vector
from constructive.formula.tree import substitute, walk
from constructive.formula.vectors import components, is_vector, length, split_layer
from constructive.runtime.display import harmless, shortened


def placeholders(count: int) -> list[Formula]:
    """The variables that stand for a deep network's inputs in its own graph."""
    return [variable(f"x{j + 1}") for j in range(count)]


@dataclass(frozen=True, repr=False)
class DeepNetwork(Approximant):
    """The function that a vector node computes from `placeholders(size)`.

    Its graph has stacks, affine maps, activations and entrywise operations. A scalar in a stack is an input, a
    rational number, or plus or minus the square root of one.
    """

    output: Formula
    size: int

    has_allowance = False

    def __post_init__(self) -> None:
        require_inputs(self.size)
        if not is_vector(self.output):
            raise InputError("the output of a network must be a vector")
        layers = self.layers
        _require_at_most(len(layers), limits.NODES, "operations")
        _require_at_most(
            sum(node.value.weights.size for node in layers if node.op == "affine"), limits.WEIGHTS, "weights"
        )
        _require_at_most(self.outputs, limits.OUTPUTS, "outputs")
        inputs = placeholders(self.size)
        for node in layers:
            _require_well_formed(node, inputs)
            _require_at_most(length(node), limits.WIDTH, "values in one layer")

    @property
    def layers(self) -> list[Formula]:
        """The vector nodes, each after its arguments."""
        return [node for node in walk([self.output]) if is_vector(node)]

    @property
    def inputs(self) -> int:
        return self.size

    @property
    def neurons(self) -> int:
        return sum(map(length, self._hidden_layers))

    @property
    def _hidden_layers(self) -> list[Formula]:
        return [node for node in self.layers if node.op == "activation" and not _step_name(node)]

    @property
    def extent(self) -> str:
        steps = Counter(name for node in self.layers for name in [_step_name(node)] * length(node) if name)
        parts = [super().extent] if self.neurons or not steps else [] if "table" in steps else ["polynomials"]
        return _listed([*parts, *(counted(count, name) for name, count in steps.items())])

    @property
    def output_shape(self) -> tuple[int, ...]:
        return () if length(self.output) == 1 else (length(self.output),)

    def applied_to(self, x: Sequence[Formula]) -> Formula:
        return substitute(self.output, {old.value: new for old, new in zip(placeholders(self.size), x, strict=True)})

    def _reordered(self, order: list[int]) -> Self:
        new = placeholders(self.size)
        return type(self)(self.applied_to([new[order.index(j)] for j in range(self.size)]), self.size)

    def sample(self, points: Array) -> Array:
        return sample_vector(self.output, [x.value for x in placeholders(self.size)], points)

    def __str__(self) -> str:
        activations = [node.value for node in self._hidden_layers]
        kinds = harmless(shortened(" and ".join(dict.fromkeys(activations)), 60))
        layout = f" in {len(activations)} layer{'s' * (len(activations) != 1)} of {kinds}" if activations else ""
        return self._around(self.extent + layout if self.extent == super().extent else self.extent)


def _step_name(node: Formula) -> str:
    """What an activation is called if it is a step of a calculation and no neuron; else the empty string."""
    if node.op != "activation" or (node.args[0].op == "affine" and length(node) > 1):
        return ""
    return "table" if table_in(node.value, "float64") else elementary.NAMES.get(node.value, "")


def _listed(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def simplest(network: DeepNetwork) -> Approximant:
    """The same graph as a `Network`, if it is one hidden layer and nothing else."""
    names = [x.value for x in placeholders(network.inputs)]
    layer = split_layer(components(network.output)[0], names)
    if layer is None:
        return network
    (weights, biases), (coefficients, offset) = layer.units.args[0].value.arrays, network.output.value.arrays
    outer = (coefficients, offset) if network.output_shape else (coefficients[0], offset[0])
    return Network(weights, biases, *outer, layer.units.value)


def require_inputs(count: int) -> None:
    if not 0 < count <= limits.VARIABLES:
        raise InputError(f"the model has {count:,} inputs: it needs from 1 to the limit of {limits.VARIABLES}")


def _require_at_most(count: int, most: int, what: str) -> None:
    if count > most:
        raise InputError(f"the network has {count:,} {what}, more than the limit of {most:,}")


def _require_well_formed(node: Formula, inputs: list[Formula]) -> None:
    if node.op == "stack":
        for entry in node.args:
            if not (is_vector(entry) or entry in inputs or _is_plain_constant(entry)):
                raise InputError("a scalar in a network must be an input, a number or the square root of one")
    elif node.op not in ("affine", "activation", "entrywise") or not all(map(is_vector, node.args)):
        raise InputError(f"a network cannot have this {node.op}")
    if length(node) == 0:
        raise InputError("the network has a layer with no values")
    if node.op == "activation":
        activation_formula(node.value)
        # A table may jump, and the engines' short ways with a layer of neurons take its activation to be continuous.
        if isinstance(node.value, Formula) and (length(node) > 1 or node.args[0].op == "affine"):
            raise InputError("a table takes a single number, which may not come straight from an affine map")
    if node.op == "entrywise" and (node.value not in ("add", "sub", "mul") or len(set(map(length, node.args))) > 1):
        raise InputError(f"cannot {node.value} vectors of {' and '.join(str(length(v)) for v in node.args)} values")
    if node.op == "affine":
        weights, biases = node.value.arrays
        if biases.ndim != 1 or weights.shape != (len(biases), length(node.args[0])):
            shapes = f"weights of shape {weights.shape} and biases of shape {biases.shape}"
            raise InputError(f"a layer has {shapes}, but gets {length(node.args[0])} values")
        if not (np.isfinite(weights).all() and np.isfinite(biases).all()):
            raise InputError("the network's weights and biases must be finite")


def _is_plain_constant(entry: Formula) -> bool:
    """Such a constant is defined, so that nothing needs to be proved of it."""
    if entry.op == "neg" and entry.args[0].op == "sqrt":
        entry = entry.args[0]
    if entry.op == "sqrt":
        return _is_in_range(entry.args[0]) and entry.args[0].value >= 0
    return _is_in_range(entry)


def _is_in_range(entry: Formula) -> bool:
    return entry.op == "number" and bool(np.isfinite(nearest_float(entry.value)))
