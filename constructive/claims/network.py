"""Networks with one hidden layer, as frozen values. A weight means its binary value."""

from __future__ import annotations

import copy
import dataclasses
import importlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from constructive import limits
from constructive.claims.inputs import in_order, input_order, plain_label
from constructive.claims.inputs import real_array as real_array
from constructive.errors import InputError
from constructive.formula import Formula, number, sample, variable
from constructive.formula.activation import activation_formula, canonical
from constructive.formula.sample import Array as Array
from constructive.formula.tree import apply, substitute
from constructive.runtime.display import as_html, harmless

_BLOCK = 1 << 15  # hidden values evaluated at a time, so that they stay in cache


class _OneLayer(ABC):
    """offset + Σᵢ coefficientsᵢ · unitᵢ(x), with one row of coefficients for each output.

    `names` are those of the inputs, if the network comes from a certificate or from labelled data. They bind
    the inputs to variables and to labelled points, and take no part in equality.
    """

    coefficients: Array
    offset: Array
    names: tuple[str, ...] | None = None

    @property
    @abstractmethod
    def inputs(self) -> int:
        """The number of variables."""

    @abstractmethod
    def hidden(self, points: Array) -> Array:
        """The value of each unit (rows) at each point (columns), in plain floating point."""

    @abstractmethod
    def _units(self, x: list[Formula]) -> list[Formula]: ...

    @abstractmethod
    def _reordered(self, order: list[int]) -> Self:
        """The network whose input j is this one's input order[j]."""

    @property
    def variables(self) -> tuple[str, ...]:
        """The names of the inputs; if they have none, x, or x1, x2, … for several."""
        return self.names or (("x",) if self.inputs == 1 else tuple(f"x{j + 1}" for j in range(self.inputs)))

    def named(self, names: Iterable[Any] | None) -> Self:
        """The same weights, with these names for the inputs."""
        if names is not None:
            names = tuple(map(plain_label, [names] if isinstance(names, str) else names))
            if not len(names) == len(set(names)) == self.inputs:
                raise InputError(f"the network needs {self.inputs} different names, not {', '.join(names)}")
        network = copy.copy(self)
        vars(network)["names"] = names
        return network

    def bound_to(self, variables: Sequence[str]) -> Self:
        """The same function with its inputs in the order of these variables: by name, or else by position."""
        if len(variables) != self.inputs:
            raise InputError(
                f"the network has {self.inputs} inputs, but there are {len(variables)} variables:"
                f" {', '.join(variables)}"
            )
        if self.names is None or self.names == tuple(variables):
            return self
        return self._reordered(input_order(self.names, variables, "the network's inputs")).named(variables)

    @property
    def neurons(self) -> int:
        return self.coefficients.shape[-1]

    @property
    def outputs(self) -> int:
        return self.offset.size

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
        return [value for name, value in vars(self).items() if name != "names"]

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self) or not isinstance(other, _OneLayer):
            return NotImplemented
        return all(map(np.array_equal, self._fields(), other._fields()))

    def __hash__(self) -> int:
        return hash((self.coefficients + 0.0).tobytes())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(self._fields()), {"names": self.names} if self.names else None

    def points(self, x: Any) -> tuple[Array, tuple[int, ...]]:
        """x as rows of points, and the shape that the values at them have. Labelled points are read by name."""
        array = in_order(x, self.names)
        if self.inputs == 1 and array.ndim < 2:
            array = array[..., None]
        if array.ndim == 0 or array.shape[-1] != self.inputs:
            raise InputError(f"the points must have shape (points, {self.inputs}), not {array.shape}")
        return array.reshape(-1, self.inputs), array.shape[:-1] + self.offset.shape

    def combine(self, points: Array, hidden: Callable[[Array], Array]) -> Array:
        """The outputs, of shape (points, outputs), from a function that evaluates the units."""
        coefficients, offset = self.rows
        result = np.empty((len(points), self.outputs))
        step = max(1, _BLOCK // max(1, self.neurons))
        with np.errstate(all="ignore"):
            for start in range(0, len(points), step):
                result[start : start + step] = (coefficients @ hidden(points[start : start + step])).T + offset
        return result

    def __call__(self, x: Any) -> Array:
        """Evaluate anywhere, in plain floating point. Call the certificate for values with a guarantee."""
        points, shape = self.points(x)
        return self.combine(points, self.hidden).reshape(shape)[()]

    def formulas(self, names: Sequence[str]) -> list[Formula]:
        """Each output as an exact formula in the named inputs."""
        units = self.bound_to(names)._units([variable(name) for name in names])
        return [_affine(row, units, offset) for row, offset in zip(*self.rows, strict=True)]

    def to_sympy(self, names: Any = None) -> Any:
        """The network as an exact SymPy expression, or a list of them, in the given names or symbols.

        They are `variables` by default.
        """
        from constructive.api.adapters.to_sympy import to_sympy

        if names is None:
            names = self.variables
        elif isinstance(names, str) or not isinstance(names, Iterable):
            names = [names]
        expressions = to_sympy(self.formulas([str(name) for name in names]), names)
        return expressions if self.offset.ndim else expressions[0]

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self}>"

    def _summary(self, units: str) -> str:
        counts = ((self.inputs, "input"), (self.neurons, units), (self.outputs, "output"))
        return ", ".join(f"{count:,} {what}{'s' * (count != 1)}" for count, what in counts)

    def _repr_html_(self) -> str:
        arrays = [(name, value) for name, value in vars(self).items() if isinstance(value, np.ndarray)]
        facts = [(name, np.array2string(value, precision=4, threshold=12)) for name, value in arrays]
        return as_html(repr(self)[1:-1], facts)


def _exchange() -> Any:
    return importlib.import_module("constructive.exchange")


def _affine(factors: Array, terms: list[Formula], constant: float) -> Formula:
    return sum((number(c) * term for c, term in zip(factors, terms, strict=True) if c), number(constant))


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Network(_OneLayer):
    """G(x) = offset + Σᵢ coefficientsᵢ · σ(weightsᵢ·x + biasesᵢ).

    The arrays are read-only, of shapes (N, n), (N,), (N,) and (); with m outputs the last two are
    (m, N) and (m,). σ is "logistic", "tanh", "atan", "erf", "ramp" or a formula in t.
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
        activation_formula(self.activation)
        self._freeze("weights", "biases", 1)

    @property
    def inputs(self) -> int:
        return self.weights.shape[1]

    def __str__(self) -> str:
        return self._summary(f"{harmless(self.activation)} neuron")

    @staticmethod
    def from_onnx(model: Any) -> Network:
        """Read a file or a model: see `constructive.exchange.from_onnx`."""
        return _exchange().from_onnx(model)

    @staticmethod
    def from_torch(module: Any) -> Network:
        """Read a PyTorch module: see `constructive.exchange.from_torch`."""
        return _exchange().from_torch(module)

    @staticmethod
    def from_sklearn(estimator: Any) -> Network:
        """Read an MLPRegressor, also in a Pipeline: see `constructive.exchange.from_sklearn`."""
        return _exchange().from_sklearn(estimator)

    @staticmethod
    def from_npz(path: Any) -> Network:
        """Read the arrays of a NumPy archive: see `constructive.exchange.from_npz`."""
        return _exchange().from_npz(path)

    def arguments(self, points: Array) -> Array:
        """weights·x + biases, a row for each neuron and a column for each point."""
        z = self.weights * points.T if self.inputs == 1 else self.weights @ points.T
        z += self.biases[:, None]
        return z

    def hidden(self, points: Array) -> Array:
        return sample(activation_formula(self.activation), {"t": self.arguments(points)})

    def _units(self, x: list[Formula]) -> list[Formula]:
        sigma = activation_formula(self.activation)
        return [substitute(sigma, {"t": _affine(w, x, b)}) for w, b in zip(self.weights, self.biases, strict=True)]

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
        return dataclasses.replace(
            self,
            weights=np.vstack([self.weights, np.zeros(self.inputs)]),
            biases=np.append(self.biases, biases[usable[0]]),
            coefficients=np.concatenate([self.coefficients, self.offset[..., None] / values[usable[0]]], axis=-1),
            offset=np.zeros_like(self.offset),
        ).named(self.names)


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

    def _units(self, x: list[Formula]) -> list[Formula]:
        units = []
        for centre, width in zip(self.centres, self.widths, strict=True):
            first, *others = (((v - number(c)) / number(s)) ** 2 for v, c, s in zip(x, centre, width, strict=True))
            units.append(apply("exp", sum(others, first) / -2))
        return units

    def _reordered(self, order: list[int]) -> Self:
        return dataclasses.replace(self, centres=self.centres[:, order], widths=self.widths[:, order])


AnyNetwork = Network | RBFNetwork
