"""Fold the affine maps around a hidden layer into its weights, and bound what the rounding changes.

Every reader describes its model as a list of steps. See proofs/export.md.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from constructive import limits
from constructive.claims.domain import Domain
from constructive.claims.inputs import plain_label
from constructive.claims.network import Array, Network, real_array
from constructive.claims.slopes import require_activation, size_and_slope
from constructive.errors import InputError
from constructive.formula.printer import number_text
from constructive.prover.allowance import argument_range
from constructive.prover.enclose import enclose_boxes
from constructive.prover.enclose.rounding import above, gamma, ieee
from constructive.prover.error import exact_ends
from constructive.runtime.budget import Deadline

RELU = "max(0, t)"
SOFTPLUS = "log(1 + exp(t))"
SOFTSIGN = "t/(1 + abs(t))"

_MOST_WEIGHTS = limits.FILE_SIZE // 8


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
    inner = "t" if low == -math.inf else RELU if low == 0 else f"max({exactly(low)}, t)"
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


@dataclass(frozen=True, eq=False, repr=False, init=False)
class ImportedNetwork(Network):
    """A network whose parameters were rounded when a model's affine maps were folded into them.

    The model's exact parameters lie within `inner_radii` (N, n + 1) of the weights with the biases as a
    last column, and within `outer_radii` (m, N + 1) of the coefficients with the offsets as a last column.
    """

    inner_radii: Array
    outer_radii: Array

    def __init__(
        self,
        weights: ArrayLike,
        biases: ArrayLike,
        coefficients: ArrayLike,
        offset: ArrayLike,
        activation: str,
        inner_radii: ArrayLike,
        outer_radii: ArrayLike,
    ) -> None:
        super().__init__(weights, biases, coefficients, offset, activation)
        for name, given, shape in (
            ("inner_radii", inner_radii, (self.neurons, self.inputs + 1)),
            ("outer_radii", outer_radii, (self.outputs, self.neurons + 1)),
        ):
            radii = real_array(given, name)
            if radii.shape != shape or not (np.isfinite(radii) & (radii >= 0)).all():
                raise InputError(f"{name} must be finite, not negative, and of shape {shape}")
            vars(self)[name] = np.frombuffer(radii.tobytes()).reshape(shape)

    @property
    def folded(self) -> Network:
        """The rounded network alone. What is proved of it says nothing exact about the model."""
        return Network(self.weights, self.biases, self.coefficients, self.offset, self.activation).named(self.names)

    def _reordered(self, order: list[int]) -> Self:
        return replace(self, weights=self.weights[:, order], inner_radii=self.inner_radii[:, [*order, -1]])

    def without_offset(self) -> Self:
        raise InputError("this would lose track of the imported model: use .folded.without_offset()")

    @ieee()
    def drift(self, domain: Domain) -> Array:
        """For each output, a bound on |the model − this network| over the domain's box, in exact arithmetic."""
        if (bound := self.bound_to(domain.names)) is not self:
            return bound.drift(domain)
        low, high = exact_ends(domain)
        moved = above(self.inner_radii @ np.append(np.maximum(low.size, high.size), 1.0))
        reach = argument_range(domain, self, moved)
        require_activation(self.activation, *reach, enclose_boxes, Deadline.after(60))
        slopes = size_and_slope(self.activation, *reach, enclose_boxes)
        units = above(slopes.slope * moved + slopes.flat)
        sizes = np.append(np.full(self.neurons, slopes.size), 1.0)
        total = above(abs(self.rows[0]) @ units + self.outer_radii @ sizes)
        return np.where(np.isnan(total), np.inf, total)


class _Ball(NamedTuple):
    """An exact matrix that lies within `radius` of `middle`."""

    middle: Array
    radius: Array

    def after(self, kind: str, values: Array) -> _Ball:
        """The matrix with a linear step applied to each of its columns."""
        operation: Any = {"linear": np.matmul, "scale": np.multiply, "divide": lambda v, a: a / v}[kind]
        values, terms = (values, values.shape[1]) if kind == "linear" else (values[:, None], 1)
        spread = above(self.radius + gamma(terms) * abs(self.middle))
        return _Ball(operation(values, self.middle), above(operation(abs(values), spread)))

    def plus(self, other: _Ball) -> _Ball:
        total = self.middle + other.middle
        return _Ball(total, above(self.radius + other.radius + gamma(1) * abs(total)))


def _exact(matrix: Array) -> _Ball:
    return _Ball(matrix, np.zeros_like(matrix))


def _as_it_stands(steps: Sequence[Step]) -> _Ball | None:
    """The matrix with its shift as a last column, if the steps are already of that form."""
    if [step.kind for step in steps] not in (["linear"], ["linear", "shift"]):
        return None
    matrix = steps[0].values
    return _exact(np.column_stack([matrix, steps[1].values if steps[1:] else np.zeros(len(matrix))]))


def _forward(steps: Sequence[Step], inputs: int) -> _Ball:
    """Compose from the inputs, so that no matrix is wider than they are."""
    ball = _exact(np.eye(inputs, inputs + 1))
    for kind, values, _ in steps:
        if kind == "shift":
            ball = ball.plus(_exact(np.outer(values, np.eye(1, inputs + 1, inputs))))
        else:
            ball = ball.after(kind, values)
    return ball


def _backward(steps: Sequence[Step], outputs: int) -> _Ball:
    """Compose the transposes from the outputs, so that no matrix is wider than they are."""
    ball, offset = _exact(np.eye(outputs)), _exact(np.zeros((1, outputs)))
    for kind, values, _ in reversed(steps):
        if kind == "shift":
            offset = offset.plus(ball.after("linear", values[None]))
        else:
            ball = ball.after(kind, values.T)
    return _Ball(np.vstack([ball.middle, offset.middle]).T, np.vstack([ball.radius, offset.radius]).T)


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


@ieee()
def assemble(layers: Sequence[Layer], inputs: int, names: Sequence[object] | None = None) -> Network:
    """The network that the layers compute: a plain one if no weight was touched, else an ImportedNetwork."""
    if not 0 < inputs <= limits.VARIABLES:
        raise InputError(f"the model has {inputs:,} inputs: it needs from 1 to the limit of {limits.VARIABLES}")
    labels = None if names is None else [plain_label(name) for name in names]
    if labels is not None and not len(labels) == len(set(labels)) == inputs:
        raise InputError(f"the model has {inputs} inputs, but not as many different names for them")
    sides: list[list[Step]] = [[]]
    widths, activation = [inputs], ""
    for layer in layers:
        if isinstance(layer, Activation):
            if activation:
                raise InputError(f"cannot take {layer.origin}: it makes a second hidden layer")
            activation = layer.text
            sides.append([])
        else:
            step = _fitted(layer, widths[-1])
            widths.append(len(step.values))
            if step.kind == "linear" or (step.values != float(step.kind != "shift")).any():
                sides[-1].append(step)
    if not activation:
        raise InputError("the model has no activation, and so no hidden layer")
    outputs = widths[-1]
    if outputs > limits.OUTPUTS or max(widths) > limits.NEURONS:
        raise InputError(f"the model is past the limit of {limits.NEURONS:,} neurons or {limits.OUTPUTS} outputs")
    if sum(widths) * max(inputs + 1, outputs) > 4 * _MOST_WEIGHTS:
        raise InputError("the model has too many wide layers to fold: it is past the limit on size")
    inner = _as_it_stands(sides[0]) or _forward(sides[0], inputs)
    outer = _as_it_stands(sides[1]) or _backward(sides[1], outputs)
    if not all(np.isfinite(part).all() for part in (*inner, *outer)):
        raise InputError("the model's weights overflow when its layers are folded")
    rows = outer.middle[0] if outputs == 1 else outer.middle
    parts = inner.middle[:, :-1], inner.middle[:, -1], rows[..., :-1], rows[..., -1], activation
    if inner.radius.any() or outer.radius.any():
        return ImportedNetwork(*parts, inner.radius, outer.radius).named(labels)
    return Network(*parts).named(labels)
