"""The layers in which every reader describes its model, and the network that they make."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Literal, NamedTuple

import numpy as np

from constructive import limits
from constructive.claims.approximant import Approximant
from constructive.claims.deep_network import DeepNetwork, placeholders
from constructive.claims.inputs import plain_label
from constructive.claims.network import Array, Network, real_array
from constructive.errors import InputError
from constructive.formula import number, vectors
from constructive.formula.printer import number_text

RELU = "relu"
SOFTPLUS = "log(1 + exp(t))"
SOFTSIGN = "t/(1 + abs(t))"


class Step(NamedTuple):
    """One map of a vector v: `values @ v`, or by element `v + values`, `v * values` or `v / values`.

    `origin` is what a message calls it.
    """

    kind: Literal["linear", "shift", "scale", "divide"]
    values: Array
    origin: str


class Activation(NamedTuple):
    text: str
    origin: str


Layer = Step | Activation


def exactly(value: float) -> str:
    """A float's binary value as a factor in a formula, where a decimal would mean the decimal."""
    if not math.isfinite(value):
        raise InputError(f"a parameter of the activation is {value}")
    return f"({number_text(Fraction(float(value)))})"


def clamp(low: float, high: float) -> str:
    """The activation min(high, max(low, t)); an infinite end is no limit."""
    if (low, high) == (0, 1):
        return "ramp"
    if (low, high) == (0, math.inf):
        return RELU
    inner = "t" if low == -math.inf else f"max({exactly(low)}, t)"
    return inner if high == math.inf else f"min({exactly(high)}, {inner})"


def leaky(slope: float) -> str:
    return f"max(0, t) + {exactly(slope)}*min(0, t)"


def gelu(approximation: str) -> str:
    forms = {"none": "erf(t/sqrt(2))", "tanh": "tanh(sqrt(2/pi)*(t + 0.044715*t^3))"}
    if approximation not in forms:
        raise InputError("GELU's approximation must be none or tanh")
    return f"t*(1 + {forms[approximation]})/2"


def elu(scale: float) -> str:
    return f"max(0, t) + {exactly(scale)}*expm1(min(0, t))"


def _fitted(step: Step, width: int) -> Step:
    """The step with float64 values, of the shape that a vector of this width asks for."""
    values = real_array(step.values, f"the parameters of {step.origin}")
    if step.kind != "linear" and values.size == 1:
        values = np.broadcast_to(values.reshape(1), width)
    if values.ndim != 1 + (step.kind == "linear") or values.shape[-1] != width or not values.size:
        raise InputError(f"{step.origin} has parameters of shape {values.shape}, but gets {width} values")
    if not np.isfinite(values).all() or (step.kind == "divide" and not values.all()):
        raise InputError(f"{step.origin} has a parameter that is not finite, or divides by zero")
    return step._replace(values=values)


def assemble(layers: Sequence[Layer], inputs: int, names: Sequence[object] | None = None) -> Approximant:
    """The network that the layers compute, with no weight touched."""
    if not 0 < inputs <= limits.VARIABLES:
        raise InputError(f"the model has {inputs:,} inputs: it needs from 1 to the limit of {limits.VARIABLES}")
    labels = None if names is None else [plain_label(name) for name in names]
    if labels is not None and not len(labels) == len(set(labels)) == inputs:
        raise InputError(f"the model has {inputs} inputs, but not as many different names for them")
    vector = vectors.stack(placeholders(inputs))
    for layer in layers:
        if isinstance(layer, Activation):
            vector = vectors.activated(vector, layer.text)
            continue
        kind, values, _ = _fitted(layer, vectors.length(vector))
        if kind == "linear":
            vector = vectors.affine(vector, values, np.zeros(len(values)))
        elif kind == "shift" and vector.op == "affine" and not vector.value.biases.any():
            vector = vectors.affine(vector.args[0], vector.value.weights, values)
        elif (values != float(kind != "shift")).any():
            constants = [1 / number(value) if kind == "divide" else number(value) for value in values.tolist()]
            vector = vectors.entrywise("add" if kind == "shift" else "mul", vector, vectors.stack(constants))
    return simplest(DeepNetwork(vector, inputs)).named(labels)


def simplest(network: DeepNetwork) -> Approximant:
    """The same graph as a `Network`, if it is one hidden layer and nothing else."""
    names = [x.value for x in placeholders(network.inputs)]
    layer = vectors.split_layer(network.graph(names)[0], names)
    if layer is None:
        return network
    (weights, biases), (coefficients, offset) = layer.units.args[0].value.arrays, network.output.value.arrays
    outer = (coefficients, offset) if network.output_shape else (coefficients[0], offset[0])
    return Network(weights, biases, *outer, layer.units.value)
