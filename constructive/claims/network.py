"""Networks with one hidden layer, as frozen values."""

from __future__ import annotations

import dataclasses
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from constructive import limits
from constructive.claims.approximant import Approximant
from constructive.claims.inputs import real_array as real_array
from constructive.errors import InputError
from constructive.formula import Formula, sample, vectors
from constructive.formula.activation import activation_formula, canonical
from constructive.formula.sample import Array as Array
from constructive.runtime.display import as_html, harmless

_LABELS = ("names", "computes_in")
_BLOCK = 1 << 15  # hidden values evaluated at a time, so that they stay in cache


class _OneLayer(Approximant):
    """offset + Σᵢ coefficientsᵢ · unitᵢ(x), with one row of coefficients for each output."""

    coefficients: Array
    offset: Array

    has_allowance = True

    @abstractmethod
    def hidden(self, points: Array) -> Array:
        """The value of each unit (rows) at each point (columns), in plain floating point."""

    @abstractmethod
    def units(self, x: Formula) -> Formula:
        """The hidden layer as a vector node, given the vector of the inputs."""

    @property
    def neurons(self) -> int:
        return self.coefficients.shape[-1]

    @property
    def output_shape(self) -> tuple[int, ...]:
        return self.offset.shape

    @property
    def rows(self) -> tuple[Array, Array]:
        """The coefficients with shape (outputs, neurons) and the offsets with shape (outputs,)."""
        return self.coefficients.reshape(self.outputs, self.neurons), self.offset.reshape(-1)

    def _freeze(self, matrix: str, other: str, other_dimensions: int) -> None:
        for name in (matrix, other, "coefficients", "offset"):
            array = real_array(getattr(self, name), name)
            if not np.isfinite(array).all():
                raise InputError(f"the network's {name} must be finite")
            if name == "offset" and not array.ndim and self.coefficients.ndim == 2:
                array = np.full(len(self.coefficients), array)
            # An array over bytes cannot be made writeable again.
            object.__setattr__(self, name, np.frombuffer(array.tobytes()).reshape(array.shape))
        shape = getattr(self, matrix).shape
        if len(shape) != 2 or not shape[1]:
            raise InputError(f"{matrix} must have shape (neurons, inputs), not {shape}")
        if self.offset.ndim > 1 or not self.offset.size:
            raise InputError(f"offset must be a number, or one for each output, not of shape {self.offset.shape}")
        for name, wanted in (
            (other, shape[:other_dimensions]),
            ("coefficients", (*self.offset.shape, shape[0])),
        ):
            if (found := getattr(self, name).shape) != wanted:
                raise InputError(f"{name} must have shape {wanted} to fit the {matrix} and offset, not {found}")
        for count, most, what in (
            (shape[0], limits.NEURONS, "neurons"),
            (self.outputs, limits.OUTPUTS, "outputs"),
        ):
            if count > most:
                raise InputError(f"the network has {count:,} {what}, more than the limit of {most:,}")

    def _fields(self) -> list[Any]:
        return [value for name, value in vars(self).items() if name not in _LABELS]

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self) or not isinstance(other, _OneLayer):
            return NotImplemented
        return all(map(np.array_equal, self._fields(), other._fields()))

    def __hash__(self) -> int:
        return hash((self.coefficients + 0.0).tobytes())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(self._fields()), {label: getattr(self, label) for label in _LABELS}

    def combine(self, points: Array, hidden: Callable[[Array], Array]) -> Array:
        """The outputs, of shape (points, outputs), from a function that evaluates the units."""
        coefficients, offset = self.rows
        result = np.empty((len(points), self.outputs))
        step = max(1, _BLOCK // max(1, self.neurons))
        with np.errstate(all="ignore"):
            for start in range(0, len(points), step):
                result[start : start + step] = (coefficients @ hidden(points[start : start + step])).T + offset
        return result

    def sample(self, points: Array) -> Array:
        return self.combine(points, self.hidden)

    def applied_to(self, x: Sequence[Formula]) -> Formula:
        return vectors.affine(self.units(vectors.stack(x)), *self.rows)

    def _repr_html_(self) -> str:
        arrays = [(name, value) for name, value in vars(self).items() if isinstance(value, np.ndarray)]
        facts = [(name, np.array2string(value, precision=4, threshold=12)) for name, value in arrays]
        return as_html(repr(self)[1:-1], facts)


def _exchange() -> Any:
    from constructive import exchange

    return exchange


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Network(_OneLayer):
    """G(x) = offset + Σᵢ coefficientsᵢ · σ(weightsᵢ·x + biasesᵢ).

    For N neurons and n inputs, the arrays have the shapes (N, n), (N,), (N,) and (); with m outputs the last two are
    (m, N) and (m,). They are read-only. σ is "logistic", "tanh", "atan", "erf", "ramp", "relu" or a formula in t.
    """

    weights: Array
    biases: Array
    coefficients: Array
    offset: Array
    activation: str

    def __init__(
        self,
        weights: ArrayLike,
        biases: ArrayLike,
        coefficients: ArrayLike,
        offset: ArrayLike = 0.0,
        activation: str = "logistic",
    ) -> None:
        vars(self).update(weights=weights, biases=biases, coefficients=coefficients, offset=offset)
        if not isinstance(activation, str):
            raise InputError(f"the activation must be a name or a formula in t, as text, not {activation!r}")
        vars(self).update(activation=canonical(activation))
        self._freeze("weights", "biases", 1)

    @property
    def inputs(self) -> int:
        return self.weights.shape[1]

    def __str__(self) -> str:
        return self._summary(f"{harmless(self.activation)} neuron")

    @staticmethod
    def from_onnx(model: Any) -> Approximant:
        """Read a file or a model: see `constructive.exchange.from_onnx`."""
        return _exchange().from_onnx(model)

    @staticmethod
    def from_torch(module: Any, inputs: int | None = None) -> Approximant:
        """Read a PyTorch module: see `constructive.exchange.from_torch`."""
        return _exchange().from_torch(module, inputs)

    @staticmethod
    def from_sklearn(estimator: Any) -> Approximant:
        """Read an MLPRegressor, also in a Pipeline: see `constructive.exchange.from_sklearn`."""
        return _exchange().from_sklearn(estimator)

    @staticmethod
    def from_npz(path: Any) -> Approximant:
        """Read the arrays of a NumPy archive: see `constructive.exchange.from_npz`."""
        return _exchange().from_npz(path)

    def arguments(self, points: Array) -> Array:
        """weights·x + biases, a row for each neuron and a column for each point."""
        z = self.weights * points.T if self.inputs == 1 else self.weights @ points.T
        z += self.biases[:, None]
        return z

    def hidden(self, points: Array) -> Array:
        return sample(activation_formula(self.activation), {"t": self.arguments(points)})

    def units(self, x: Formula) -> Formula:
        return vectors.activated(vectors.affine(x, self.weights, self.biases), self.activation)

    def _reordered(self, order: list[int]) -> Self:
        return dataclasses.replace(self, weights=self.weights[:, order])

    def without_offset(self) -> Self:
        """The theorem's exact form: one more neuron, with zero weights, stands for the offset.

        The function is the same for the logistic and the ramp, and otherwise up to a rounding of the offset.
        """
        if not self.offset.any():
            return self
        biases = np.array([0.0, 1.0, -1.0, 64.0, -64.0])
        values = sample(activation_formula(self.activation), {"t": biases})
        usable = np.flatnonzero(np.isfinite(values) & (np.abs(values) > 1e-3))
        usable = usable[np.argsort(np.abs(np.frexp(values[usable])[0]) != 0.5, kind="stable")]
        if not usable.size:
            raise InputError(f"the activation {self.activation} has no value that can carry the offset")
        return (
            dataclasses.replace(
                self,
                weights=np.vstack([self.weights, np.zeros(self.inputs)]),
                biases=np.append(self.biases, biases[usable[0]]),
                coefficients=np.concatenate([self.coefficients, self.offset[..., None] / values[usable[0]]], axis=-1),
                offset=np.zeros_like(self.offset),
            )
            .named(self.names)
            .computing_in(self.computes_in)
        )


@dataclass(frozen=True, eq=False, repr=False, init=False)
class RBFNetwork(_OneLayer):
    """G(x) = offset + Σᵢ coefficientsᵢ · exp(−½ Σⱼ ((xⱼ − centresᵢⱼ)/widthsᵢⱼ)²).

    Centres and widths have shape (N, n), and widths are positive. The rest is as in `Network`.
    """

    centres: Array
    widths: Array
    coefficients: Array
    offset: Array

    def __init__(self, centres: ArrayLike, widths: ArrayLike, coefficients: ArrayLike, offset: ArrayLike = 0.0) -> None:
        vars(self).update(centres=centres, widths=widths, coefficients=coefficients, offset=offset)
        self._freeze("centres", "widths", 2)
        if not (self.widths > 0).all():
            raise InputError("the network's widths must be positive")

    @property
    def inputs(self) -> int:
        return self.centres.shape[1]

    def __str__(self) -> str:
        return self._summary("Gaussian unit")

    def exponents(self, points: Array) -> Array:
        """−½ Σⱼ ((xⱼ − cᵢⱼ)/sᵢⱼ)², a row for each unit and a column for each point."""
        total = np.zeros((self.neurons, len(points)))
        for x, centres, widths in zip(points.T, self.centres.T, self.widths.T, strict=True):
            total += np.square((x - centres[:, None]) / widths[:, None])
        return -0.5 * total

    def hidden(self, points: Array) -> Array:
        return np.exp(self.exponents(points))

    def units(self, x: Formula) -> Formula:
        return vectors.gaussians(x, self.centres, self.widths)

    def _reordered(self, order: list[int]) -> Self:
        return dataclasses.replace(self, centres=self.centres[:, order], widths=self.widths[:, order])


ShallowNetwork = Network | RBFNetwork
