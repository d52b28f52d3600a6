"""The walk over a network's graph that all writers share. A format gives one rule for each kind of vector node."""

from __future__ import annotations

import itertools
import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Generic, TypeVar

import numpy as np

from constructive.exchange.proved import Export
from constructive.formula import Formula, number, vectors
from constructive.formula.sample import Array, nearest_float
from constructive.formula.tree import fold, rebuild, walk
from constructive.formula.vectors import Affine, Gaussians, is_vector, length

Value = TypeVar("Value")

_ROOT_BITS = 80  # of a square root, before it is rounded to a float


class Writer(ABC, Generic[Value]):
    """Each rule writes one vector, which is never empty, and returns what the format needs to refer to it.

    A node is written once, so that all its users get the same computed value, as the proof assumes.
    """

    def __init__(self, job: Export) -> None:
        self.job = job
        self.names = job.claim.problem.domain.names
        (self.output,) = fold(job.claim.network.graph(self.names)[0].args, _without_empty_layers)
        self._uses = Counter(arg for node in walk([self.output]) for arg in node.args)

    @abstractmethod
    def inputs(self, places: list[int]) -> Value:
        """The network's inputs at these places."""

    @abstractmethod
    def constants(self, entries: Sequence[Formula]) -> Value: ...

    @abstractmethod
    def stack(self, parts: list[Value]) -> Value:
        """Two or more vectors, one after another."""

    @abstractmethod
    def affine(self, layer: Affine, v: Value) -> Value: ...

    @abstractmethod
    def activation(self, activation: str, v: Value) -> Value: ...

    @abstractmethod
    def gaussians(self, layer: Gaussians, v: Value) -> Value: ...

    @abstractmethod
    def entrywise(self, op: str, left: Value, right: Value) -> Value: ...

    def shared(self, v: Value) -> Value:
        """The same vector, ready to be used more than once."""
        return v

    def are_all_inputs(self, places: list[int]) -> bool:
        return places == list(range(len(self.names)))

    def write_graph(self) -> Value:
        """Write each vector after its arguments, and return the last."""
        values: dict[Formula, Value] = {}
        rules: dict[str, Callable[..., Value]] = {
            "affine": self.affine,
            "activation": self.activation,
            "gaussians": self.gaussians,
            "entrywise": self.entrywise,
        }
        for node in self.job.in_time(filter(is_vector, walk([self.output]))):
            if node.op == "stack":
                value = self._stacked(node.args, values)
            else:
                value = rules[node.op](node.value, *(values[arg] for arg in node.args))
            values[node] = self.shared(value) if self._uses[node] > 1 else value
        return values[self.output]

    def _stacked(self, entries: Sequence[Formula], values: dict[Formula, Value]) -> Value:
        """Inputs that are neighbours in the stack make one vector, and so do constants."""
        parts = []
        for kind, run in itertools.groupby(entries, _kind):
            if kind == "vector":
                parts += [values[entry] for entry in run]
            elif kind == "input":
                parts.append(self.inputs([self.names.index(entry.value) for entry in run]))
            else:
                parts.append(self.constants(list(run)))
        return parts[0] if len(parts) == 1 else self.stack(parts)


def _kind(entry: Formula) -> str:
    return "vector" if is_vector(entry) else "input" if entry.op == "variable" else "constant"


def _without_empty_layers(node: Formula, *args: Formula) -> Formula:
    """A network without neurons is its offset. C has no empty arrays."""
    if node.op == "affine" and not length(args[0]):
        return vectors.stack(map(number, node.value.biases.tolist()))
    return rebuild(node, *args)


def as_floats(constants: Sequence[Formula]) -> Array:
    """Each rational number, or plus or minus the square root of one, to within two units of roundoff."""
    return np.array([nearest_float(_rational(constant)) for constant in constants])


def _rational(constant: Formula) -> Fraction:
    if constant.op == "neg":
        return -_rational(constant.args[0])
    if constant.op == "number":
        return constant.value
    # √(p/q) = √(pq)/q. This is done in integers, since p/q may be out of the range of floats where its root is not.
    p, q = constant.args[0].value.as_integer_ratio()
    return Fraction(math.isqrt(p * q << 2 * _ROOT_BITS), q << _ROOT_BITS)
