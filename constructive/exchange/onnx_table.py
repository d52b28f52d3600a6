"""A table of polynomials as ONNX nodes: how it is written, and how such nodes are read back."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from constructive.claims.table import Table, Tolerance
from constructive.exchange.proved import Precision
from constructive.exchange.table import is_proved
from constructive.formula.activation import activation_formula, canonical
from constructive.formula.printer import to_text
from constructive.formula.tree import apply, number, substitute, variable
from constructive.runtime.budget import Deadline
from constructive.runtime.display import shortened

Value = TypeVar("Value")

_LABEL = re.compile(r"table \d+ of the activation (.+)")
_MOST_SECONDS = 60  # for the proof of one table


def label(place: int, activation: str) -> str:
    """The doc string of each node of one look-up."""
    return f"table {place} of the activation {activation}"


def labelled_activation(node: Any) -> str | None:
    """The activation that the node says it helps to look up."""
    found = _LABEL.fullmatch(node.doc_string)
    return found[1] if found else None


class Nodes(Protocol[Value]):
    def constant(self, values: ArrayLike, *, dtype: str = "") -> Value: ...

    def node(self, op: str, *inputs: Value) -> Value: ...


def look_up(nodes: Nodes[Value], table: Table, t: Value) -> Value:
    """The steps of the C code: clamp, bisect, and apply Horner's rule."""
    node, constant = nodes.node, nodes.constant
    # Even one piece takes a step, so that its numbers depend on x and are not folded into constants.
    edges, steps = table.edges, max(1, (len(table.pieces) - 1).bit_length())
    t = node("Min", node("Max", t, constant(edges[0])), constant(edges[-1]))
    starts = constant(np.append(edges[:-1], np.full(2**steps - len(table.pieces), np.inf)))
    index = constant(0, dtype="int64")
    for power in reversed(range(steps)):
        further = node("Add", index, constant(2**power, dtype="int64"))
        reached = node("GreaterOrEqual", t, node("Gather", starts, further))
        index = node("Where", reached, further, index)
    centre, scale, *coefficients = (node("Gather", constant(column), index) for column in table.rows.T)
    s, total = node("Mul", node("Sub", t, centre), scale), constant(0)
    for coefficient in coefficients:
        total = node("Add", node("Mul", total, s), coefficient)
    return total


class _Terms:
    """A number for each computation, which is the same only for the same operations on the same constants."""

    def __init__(self, precision: str) -> None:
        self.precision = precision
        self.numbers: dict[Hashable, int] = {}

    def constant(self, values: ArrayLike, *, dtype: str = "") -> int:
        array = np.asarray(values, dtype or self.precision)
        return self.numbers.setdefault((array.dtype, array.shape, array.tobytes()), len(self.numbers))

    def node(self, op: str, *inputs: int) -> int:
        return self.numbers.setdefault((op, inputs), len(self.numbers))


def activation_of(run: Sequence[Any], stored: Callable[[str], NDArray[Any]]) -> str:
    """The activation that labelled nodes apply to the first one's first input, to within the error allowed to it.

    The label is not trusted: the table is proved again. Beyond the table's ends the activation is constant.
    """
    activation = canonical(labelled_activation(run[0]) or "")
    table, precision = _table_in(run, stored)
    if not _is_proved(activation, table, precision):
        raise ValueError(f"its table was not proved to be that of {shortened(activation)}")
    low, high = number(table.pieces[0].low), number(table.pieces[-1].high)
    clamped = apply("min", high, apply("max", low, variable("t")))
    return to_text(substitute(activation_formula(activation), {"t": clamped}))


@functools.lru_cache(maxsize=16)
def _is_proved(activation: str, table: Table, precision: Precision) -> bool:
    """The layers of a network share their tables."""
    return is_proved(activation, table, precision, Deadline.after(_MOST_SECONDS))


def _table_in(run: Sequence[Any], stored: Callable[[str], NDArray[Any]]) -> tuple[Table, Any]:
    """The table and its precision. Raise ValueError unless these are exactly the nodes that `look_up` makes."""
    if any(node.attribute or node.domain or node.overload or len(node.output) != 1 for node in run):
        raise ValueError("it is not a look-up as we write it")
    computed = [run[0].input[0], *(node.output[0] for node in run)]
    if len(set(computed)) < len(computed):
        raise ValueError("its output must have a new name")
    used = dict.fromkeys(name for node in run for name in node.input)
    constants = {name: stored(name) for name in used if name not in computed}

    low, high, starts, *columns = (array for array in constants.values() if array.dtype.kind == "f")
    rows = np.stack([column for column in columns if column.ndim], axis=1)
    table = Table.of(
        np.concatenate([[low], starts[1 : len(rows)], [high]]), rows, Tolerance.of_a_formula(rows.dtype.name)
    )

    terms = _Terms(rows.dtype.name)
    values = {name: terms.constant(array, dtype=array.dtype.name) for name, array in constants.items()}
    values[computed[0]] = argument = terms.node("argument")
    for node in run:
        values[node.output[0]] = terms.node(node.op_type, *(values.get(name, -1) for name in node.input))
    if values[computed[-1]] != look_up(terms, table, argument):
        raise ValueError("it is not a look-up as we write it")
    return table, terms.precision
