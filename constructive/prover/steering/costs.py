"""The degree of the models, and what they cost. Work is counted in rough seconds, so it is the same on every run."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from constructive.formula import Formula
from constructive.formula.activation import is_smooth
from constructive.formula.closed import CLOSED_OPS
from constructive.formula.tree import walk
from constructive.formula.vectors import length
from constructive.prover.cells import Cells
from constructive.prover.enclose.basis import Basis

# The degree for each number of inputs: without a deep network, with a smooth one, and with one that has kinks.
_DEGREES = {1: 12, 2: 10, 3: 8, 4: 7, 5: 7, 6: 7, 7: 5, 8: 6}
_SMOOTH_DEGREES = {1: 7, 2: 6, 3: 6, 4: 5, 5: 6, 6: 4, 7: 4, 8: 3, 9: 3, 10: 3}
_KINKED_DEGREES = {1: 4, 2: 3, 3: 3}
_MOST_TERMS = 3100

ENTRY = 3e-9  # the work for one entry of an array
_BATCH_OVERHEAD = 4e-4  # for a batch of any size
_OPERATION_OVERHEAD = 4e-5  # for each operation of the expressions, on a batch of any size
_PASSES = {"root": 16, "integral": 12, "where": 2, "special": 100}
_SHORT_MODEL = 6000  # entries for one unit
_BATCH_WORK = 0.04


def degree_for(inputs: int, nodes: Sequence[Formula]) -> int:
    """A deep network needs small cells whatever the degree, and the more so if it has kinks."""
    activations = {node.value for node in nodes if node.op == "activation"}
    if not activations:
        return _DEGREES.get(inputs) or max(d for d in range(2, 6) if math.comb(inputs + d, d) <= _MOST_TERMS)
    return (_SMOOTH_DEGREES if all(map(is_smooth, activations)) else _KINKED_DEGREES).get(inputs, 2)


@dataclass(frozen=True)
class Costs:
    """The work of modelling a batch: `overhead` whatever its size, and more for each cell and each of its units."""

    overhead: float
    per_cell: float
    per_unit: float

    @classmethod
    def of(cls, nodes: Sequence[Formula], terms: Basis, outputs: int) -> Costs:
        operations = sum(map(_operations, nodes))
        entries = terms.size * (3 * operations + 30 * outputs) + sum(_vector_entries(node, terms) for node in nodes)
        overhead = _BATCH_OVERHEAD + _OPERATION_OVERHEAD * operations
        return cls(overhead, ENTRY * entries, ENTRY * (terms.size + 20 * terms.degree))

    def of_one(self, cells: Cells) -> float:
        """The work for one of these cells."""
        return self.per_cell + self.per_unit * cells.units.shape[1]

    def of_points(self, count: int, neurons: int) -> float:
        """The work of enclosing the outputs at so many points."""
        return self.overhead / 3 + 40 * ENTRY * count * neurons

    def batch_size(self, batches: Sequence[Cells]) -> int:
        """How many cells like these to model at once."""
        work = min(16 * self.overhead, max(_BATCH_WORK, self.overhead))
        return math.ceil(work / max(map(self.of_one, batches)))

    def free_halvings(self, cells: Cells) -> int:
        """How often these cells can be halved before modelling them costs more than the overhead."""
        return int(math.log2(1 + self.overhead / (len(cells) * self.of_one(cells))))


def _vector_entries(node: Formula, terms: Basis) -> float:
    """Roughly how many entries of arrays a vector node's model takes, for one cell."""
    if node.op == "affine":
        return node.value.weights.size * (terms.size + 8) / 60
    if node.op == "activation" and node.value == "relu":
        return length(node) * 25
    pairs = math.comb(2 * terms.variables + terms.degree, terms.degree)  # of terms in one product
    entries = pairs * terms.degree
    if node.op == "activation":  # The early steps of Horner's rule are short, which shows only in long models.
        entries = min(entries, _SHORT_MODEL + 2 * pairs)
    return length(node) * (entries + 100) if node.op in ("activation", "gaussians") else 0


def _operations(node: Formula) -> int:
    """About how many plain operations the node's model takes."""
    if node.op in CLOSED_OPS:
        inside = max(sum(map(_operations, walk([body]))) for body in node.value.formulas)
        return 1 + _PASSES[node.op] * inside
    return _PASSES["special"] if node.op == "special" else int(node.op != "neg" and bool(node.args))
