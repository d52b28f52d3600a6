"""The vector nodes of the expression graph, of which networks are made. A parameter means its binary value.

| op | args | value | meaning |
|---|---|---|---|
| stack | scalars and vectors | | the vector that has all their entries |
| affine | a vector v | Affine | weights·v + biases |
| activation | a vector v | an `Activation` | σ of each entry |
| gaussians | a vector v | Gaussians | entry i is exp(−½ Σⱼ ((vⱼ − centresᵢⱼ)/widthsᵢⱼ)²) |
| entrywise | vectors v, w | add, sub or mul | that operation on each pair of entries |
| computed | v, and its argument if v is affine | Rounding | any vector so near to v: see `Rounding` |
| component | a vector v | an index k | the scalar vₖ |
"""

from __future__ import annotations

import functools
import operator
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from constructive.formula.activation import Activation, activation_formula
from constructive.formula.tree import (
    ARITHMETIC,
    ZERO,
    Formula,
    apply,
    fold,
    number,
    rebuild,
    substitute,
    variable,
    walk,
)

Array = NDArray[np.float64]
Scalar = TypeVar("Scalar")

VECTOR_OPS = frozenset({"stack", "affine", "activation", "gaussians", "entrywise", "computed", "component"})
_lengths: weakref.WeakKeyDictionary[Formula, int] = weakref.WeakKeyDictionary()
_PEELED_DEPTH = 3  # of sums and signs through which `split_layer` looks


class Parameters:
    """Read-only arrays that compare by value, so that equal layers are one node."""

    def __init__(self, *arrays: ArrayLike) -> None:
        given = [np.asarray(array, np.float64) for array in arrays]
        self._key = tuple((array.shape, array.tobytes()) for array in given)
        self.arrays: tuple[Array, ...] = tuple(np.frombuffer(data).reshape(shape) for shape, data in self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Parameters) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.arrays


class Affine(Parameters):
    """`weights` has a row for each output, and `biases` an entry."""

    def __init__(self, weights: ArrayLike, biases: ArrayLike) -> None:
        super().__init__(weights, biases)
        self.weights, self.biases = self.arrays


class Gaussians(Parameters):
    """`centres` and `widths` have a row for each unit. The widths are positive."""

    def __init__(self, centres: ArrayLike, widths: ArrayLike) -> None:
        super().__init__(centres, widths)
        self.centres, self.widths = self.arrays

    @functools.cached_property
    def names(self) -> list[str]:
        """What `formulas` call the entries of the vector."""
        return [f"t{j}" for j in range(self.centres.shape[1])]

    @functools.cached_property
    def formulas(self) -> list[Formula]:
        """Each unit as a product of bells in one variable, whose enclosures are cheap and sharp."""
        units = []
        for centres, widths in zip(self.centres, self.widths, strict=True):
            bells = map(_bell, self.names, centres, widths)
            units.append(functools.reduce(operator.mul, bells))
        return units


def _bell(name: str, centre: float, width: float) -> Formula:
    steepness = -1 / (2 * number(width) ** 2)
    return apply("exp", (variable(name) - number(centre)) ** 2 * steepness)


class Rounding(NamedTuple):
    """Each entry moves by at most relative·max(size, least_size) + absolute, and its size must be below `safe`.

    The size of an entry is its absolute value or, for an affine map, the sum of those of its terms. An inequality
    with such a node in it claims to hold however the entries move.
    """

    relative: float
    least_size: float
    absolute: float
    safe: float


def stack(entries: Iterable[Formula]) -> Formula:
    return Formula("stack", tuple(entries))


def inputs(names: Iterable[str]) -> Formula:
    """The vector of these variables."""
    return stack(map(variable, names))


def affine(vector: Formula, weights: ArrayLike, biases: ArrayLike) -> Formula:
    return Formula("affine", (vector,), Affine(weights, biases))


def activated(vector: Formula, activation: Activation) -> Formula:
    return Formula("activation", (vector,), activation)


def gaussians(vector: Formula, centres: ArrayLike, widths: ArrayLike) -> Formula:
    return Formula("gaussians", (vector,), Gaussians(centres, widths))


def entrywise(op: str, left: Formula, right: Formula) -> Formula:
    return Formula("entrywise", (left, right), op)


def computed(vector: Formula, rounding: Rounding) -> Formula:
    return Formula("computed", (vector, *vector.args) if vector.op == "affine" else (vector,), rounding)


def components(vector: Formula) -> tuple[Formula, ...]:
    return tuple(Formula("component", (vector,), k) for k in range(length(vector)))


def is_vector(node: Formula) -> bool:
    return node.op in VECTOR_OPS and node.op != "component"


def length(node: Formula) -> int:
    """The number of a vector's entries, and 1 for a scalar."""
    todo = [node]
    while node not in _lengths:
        part = todo[-1]
        if not is_vector(part):
            _lengths[todo.pop()] = 1
        elif part.op in ("affine", "gaussians"):
            _lengths[todo.pop()] = len(part.value.arrays[0])
        else:
            sources = part.args if part.op == "stack" else part.args[:1]
            unknown = [source for source in sources if source not in _lengths]
            todo += unknown
            if not unknown:
                _lengths[todo.pop()] = sum(_lengths[source] for source in sources)
    return _lengths[node]


def hidden_layers(formulas: Iterable[Formula]) -> frozenset[Formula]:
    """The affine maps whose images go through another one."""
    layers = (node for node in walk(formulas) if node.op == "affine")
    return frozenset(node for node in walk(layer.args[0] for layer in layers) if node.op == "affine")


def entry_by_entry(
    node: Formula,
    args: Sequence[Any],
    dot: Callable[[list[float], list[Scalar], float], Scalar],
    evaluate: Callable[[Formula, dict[str, Scalar]], Scalar],
) -> list[Scalar] | Scalar:
    """The meaning of a vector node other than `computed`, in any arithmetic of scalars. A vector is a list.

    `dot(weights, entries, bias)` is Σ weightsⱼ·entriesⱼ + bias, and `evaluate` gives a scalar formula's value.
    """
    if node.op == "stack":
        return [entry for arg in args for entry in (arg if isinstance(arg, list) else [arg])]
    if node.op == "entrywise":
        return list(map(ARITHMETIC[node.value], *args))
    (entries,) = args
    if node.op == "component":
        return entries[node.value]
    if node.op == "affine":
        rows = zip(node.value.weights.tolist(), node.value.biases.tolist(), strict=True)
        return [dot(weights, entries, bias) for weights, bias in rows]
    if node.op == "activation":
        sigma = activation_formula(node.value)
        return [evaluate(sigma, {"t": entry}) for entry in entries]
    named = dict(zip(node.value.names, entries, strict=True))
    return [evaluate(unit, named) for unit in node.value.formulas]


def written_out(formulas: Sequence[Formula]) -> list[Formula]:
    """The same functions without vector nodes."""

    def dot(weights: list[float], entries: list[Formula], bias: float) -> Formula:
        products = (number(weight) * entry for weight, entry in zip(weights, entries, strict=True) if weight)
        return sum(products, number(bias))

    def rule(node: Formula, *args: Any) -> Any:
        return entry_by_entry(node, args, dot, substitute) if node.op in VECTOR_OPS else rebuild(node, *args)

    return fold(formulas, rule)


class LayerSum(NamedTuple):
    """The expression coefficients·units + offset + rest.

    `units` is an activation of an affine map of the domain's variables themselves, or Gaussians of them.
    """

    units: Formula
    coefficients: Array
    offset: float
    rest: Formula


def split_layer(expression: Formula, names: Iterable[str], depth: int = _PEELED_DEPTH) -> LayerSum | None:
    """Take a network with one hidden layer out of a sum, if it is one of the outer terms.

    The engines have a faster way to model such a layer, which is right only if its input is the vector of the
    domain's variables, in order. That is the condition tested here.
    """
    if expression.op == "component" and expression.args[0].op == "affine":
        output = expression.args[0]
        (units,) = output.args
        if _is_first_layer(units, inputs(names)):
            row = expression.value
            return LayerSum(units, output.value.weights[row], float(output.value.biases[row]), ZERO)
    if depth and expression.op in ("neg", "add", "sub"):
        for place, term in enumerate(expression.args):
            if found := split_layer(term, names, depth - 1):
                return _within_sum(found, expression, place)
    return None


def _is_first_layer(units: Formula, variables: Formula) -> bool:
    if units.op == "gaussians":
        return units.args[0] is variables
    return units.op == "activation" and units.args[0].op == "affine" and units.args[0].args[0] is variables


def _within_sum(found: LayerSum, total: Formula, place: int) -> LayerSum:
    """The split of a sum, difference or negation, from that of its argument at `place`."""
    terms = list(total.args)
    terms[place] = found.rest
    is_negation = total.op == "sub" and terms[0] is ZERO
    rest = -terms[1] if is_negation else apply(total.op, *terms)
    if total.op == "neg" or (total.op == "sub" and place == 1):
        return LayerSum(found.units, -found.coefficients, -found.offset, rest)
    return found._replace(rest=rest)
