"""What it costs to evaluate a graph or a formula: one count for both, which is the same on every machine.

docs/exports.md explains the count. No proof rests on it.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from constructive.claims.table import Table, table_in
from constructive.formula import Formula
from constructive.formula.activation import activation_formula
from constructive.formula.closed import CLOSED_OPS
from constructive.formula.tree import walk
from constructive.formula.vectors import length

# Operations for each, where a sum, a product or a comparison is one. Those of functions are for float32.
_DIVISION, _LOOK_UP = 8, 24
_EXP, _LOG, _OTHER_FUNCTION = 22, 24, 30
_FUNCTIONS = {"exp": _EXP, "log": _LOG, "log2": _LOG, "log10": _LOG, "pow": _EXP + _LOG + 1, "special": 100}
_PLAIN = {"div": _DIVISION, "sqrt": 2 * _DIVISION}
_PLAIN |= dict.fromkeys(("add", "sub", "mul", "min", "max", "abs", "sign", "step"), 1)
_PLAIN |= dict.fromkeys(("variable", "neg", "stack", "component"), 0)
_SIGMOIDS = {"logistic": 20, "tanh": 22}  # as neurons, which have a kernel of their own
_NEWTON_STEPS, _QUADRATURE_NODES = 4, 15


class Cost(NamedTuple):
    """The operations for one point, and the bytes of the constants."""

    operations: int
    bytes: int

    def __str__(self) -> str:
        operations = "operation" if self.operations == 1 else "operations"
        return f"{self.operations:,} {operations} per point and {self.bytes:,} bytes of constants"


def cost_of(formulas: Iterable[Formula], precision: str) -> Cost:
    """Shared parts count once, and so does a part without variables, as one constant."""
    operations = constants = 0
    for node in walk(formulas, into_constants=False):
        own, stored = _of_node(node, precision) if node.variables else (0, length(node))
        operations, constants = operations + own, constants + stored
    return Cost(operations, constants * np.dtype(precision).itemsize)


def _of_node(node: Formula, precision: str) -> tuple[int, int]:
    """Its own operations and constants."""
    longer = 1 if precision == "float32" else 2  # the polynomials of a function in float64
    if node.op == "affine":
        weights, biases = node.value.arrays
        return 2 * weights.size, weights.size + biases.size
    if node.op == "entrywise":
        return length(node), 0
    if node.op == "gaussians":
        centres = node.value.centres
        return centres.size * (3 + _DIVISION) + len(centres) * _EXP * longer, 2 * centres.size
    if node.op == "activation" and node.value in _SIGMOIDS:
        return longer * _SIGMOIDS[node.value] * length(node), 0
    if node.op == "activation":
        table = table_in(node.value, precision)
        operations, constants = _of_table(table) if table else _of_parts([activation_formula(node.value)], precision)
        return operations * length(node), constants if table else 0
    if node.op == "limit":
        return _of_parts([node.value.numerator / node.value.denominator], precision)
    if node.op in CLOSED_OPS:
        return _of_closed(node, precision)
    if node.op == "power" and node.value.denominator <= 2:
        count = abs(node.value.numerator)
        products = max(0, count.bit_length() + count.bit_count() - 2)
        return products + _DIVISION * (node.value < 0) + _PLAIN["sqrt"] * (node.value.denominator - 1), 0
    if node.op == "div" and not node.args[1].variables:
        return 1, 0
    if node.op in _PLAIN:
        return _PLAIN[node.op], 0
    return longer * _FUNCTIONS.get("pow" if node.op == "power" else node.op, _OTHER_FUNCTION), 0


def _of_parts(formulas: Iterable[Formula], precision: str) -> tuple[int, int]:
    operations, size = cost_of(formulas, precision)
    return operations, size // np.dtype(precision).itemsize


def _of_closed(node: Formula, precision: str) -> tuple[int, int]:
    operations, constants = zip(*(_of_parts([body], precision) for body in node.value.formulas), strict=True)
    if node.op == "where":
        return 1 + max(operations), sum(constants)
    # A step of Newton's method takes the body, its slope and a quotient.
    times, more = (2 * _NEWTON_STEPS, _DIVISION // 2) if node.op == "root" else (_QUADRATURE_NODES, 4)
    return times * (sum(operations) + more), sum(constants)


def _of_table(table: Table) -> tuple[int, int]:
    """The steps are: limit the argument, find its piece, look up what varies, and apply Horner's rule."""
    rows, steps = table.rows, 0 if table.grid else (len(table.pieces) - 1).bit_length()
    columns = int((rows != rows[0]).any(axis=0)[table.is_even :].sum())
    finding = 8 if table.grid else steps * (_LOOK_UP + 2)
    stored = len(table.grid.cells) * columns if table.grid else 2**steps * (columns + 1)
    return 2 + finding + columns * _LOOK_UP + 2 * (rows.shape[1] - 2), stored
