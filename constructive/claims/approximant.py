"""What all networks have in common: named inputs, and an expression graph with an order of evaluation."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Self

from constructive.claims.arithmetic import Arithmetic
from constructive.claims.inputs import in_order, input_order, plain_label
from constructive.errors import InputError
from constructive.formula import Formula, vectors
from constructive.formula.sample import Array


class Approximant(ABC):
    """A frozen function from n inputs to m outputs. A weight means its binary value.

    `names` are those of the inputs, if the network comes from a certificate or from labelled data. They bind the
    inputs to variables and to labelled points. `computes_in` is the type in which an imported model runs. Neither
    takes part in equality.
    """

    names: tuple[str, ...] | None = None
    computes_in: Arithmetic = "exact"
    # Whether one number for each output, the allowance, is a useful bound on its rounding (proofs/evaluation.md).
    has_allowance: ClassVar[bool]

    @property
    @abstractmethod
    def inputs(self) -> int:
        """The number of variables."""

    @property
    @abstractmethod
    def neurons(self) -> int:
        """The number of hidden units."""

    @property
    @abstractmethod
    def output_shape(self) -> tuple[int, ...]:
        """The shape of the value at one point: () for a single number."""

    @abstractmethod
    def applied_to(self, x: Sequence[Formula]) -> Formula:
        """The vector of the outputs, given the inputs."""

    @abstractmethod
    def sample(self, points: Array) -> Array:
        """Approximate values, a row for each row of `points` and a column for each output."""

    @abstractmethod
    def _reordered(self, order: list[int]) -> Self:
        """The network whose input j is this one's input order[j]."""

    @property
    def outputs(self) -> int:
        return self.output_shape[0] if self.output_shape else 1

    @property
    def extent(self) -> str:
        """How large it is, in words."""
        return counted(self.neurons, "neuron")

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
        return self._with(names=names)

    def computing_in(self, arithmetic: Arithmetic) -> Self:
        """The same weights, as those of a model that runs in this type."""
        return self._with(computes_in=arithmetic)

    def _with(self, **labels: Any) -> Self:
        network = copy.copy(self)
        vars(network).update(labels)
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
        reordered = self._reordered(input_order(self.names, variables, "the network's inputs"))
        return reordered.named(variables).computing_in(self.computes_in)

    def points(self, x: Any) -> tuple[Array, tuple[int, ...]]:
        """x as rows of points, and the shape that the values at them have. Labelled points are read by name."""
        array = in_order(x, self.names)
        if self.inputs == 1 and array.ndim < 2:
            array = array[..., None]
        if array.ndim == 0 or array.shape[-1] != self.inputs:
            raise InputError(f"the points must have shape (points, {self.inputs}), not {array.shape}")
        return array.reshape(-1, self.inputs), array.shape[:-1] + self.output_shape

    def __call__(self, x: Any) -> Array:
        """Evaluate anywhere, in plain floating point. Call the certificate for values with a guarantee."""
        points, shape = self.points(x)
        return self.sample(points).reshape(shape)[()]

    def outputs_at(self, x: Sequence[Formula]) -> tuple[Formula, ...]:
        """Each output as an expression, given the inputs."""
        return vectors.components(self.applied_to(x))

    def graph(self, names: Sequence[str]) -> tuple[Formula, ...]:
        """Each output as an expression in the named inputs, whose vector nodes give the order of evaluation."""
        return self.bound_to(names).outputs_at(vectors.inputs(names).args)

    def formulas(self, names: Sequence[str]) -> list[Formula]:
        """Each output as an exact formula in the named inputs, without vector nodes."""
        return vectors.written_out(self.graph(names))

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
        return expressions if self.output_shape else expressions[0]

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self}>"

    def _summary(self, unit: str, layout: str = "") -> str:
        return self._around(counted(self.neurons, unit) + layout)

    def _around(self, middle: str) -> str:
        return f"{counted(self.inputs, 'input')}, {middle}, {counted(self.outputs, 'output')}"


def counted(count: int, what: str) -> str:
    return f"{count:,} {what}{'s' * (count != 1)}"
