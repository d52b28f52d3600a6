"""Some expressions on a domain: their models on batches of cells, and their enclosures at points."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from constructive.claims.domain import Domain
from constructive.errors import NotReached
from constructive.formula import Formula
from constructive.formula.activation import activation_formula
from constructive.formula.tree import walk
from constructive.formula.vectors import length, split_layer
from constructive.prover.cells import Cells
from constructive.prover.enclose.basis import Basis, basis
from constructive.prover.enclose.formulas import Kink, Modeller, Value, kinks_of
from constructive.prover.enclose.interval import Interval
from constructive.prover.enclose.model import Model
from constructive.prover.enclose.networks import Sum, layer_of, weighted
from constructive.prover.enclose.ranges import constant, ranges
from constructive.prover.enclose.rounding import FLOOR, PAD, Array, U, above, gamma
from constructive.runtime.budget import Deadline

# Tuned. These affect speed, never the truth of a verdict.
_DEGREES = {1: 12, 2: 10, 3: 8, 4: 7, 5: 6, 6: 6}
_SMOOTH_DEGREES = {1: 7, 2: 5, 3: 4, 4: 4, 5: 3, 6: 3}
_KINKED_DEGREES = {1: 4, 2: 3, 3: 3}
_MOST_TERMS = 1400
_MOST_ENTRIES = 1 << 17
_MANY_UNITS = 48  # from here on, units that are flat on a cell are set aside
_MOST_SIDES = 3  # of kinks assumed at once on a cell


@functools.lru_cache(maxsize=64)
def exact_ends(domain: Domain) -> tuple[Interval, Interval]:
    """Enclosures of the domain's lower ends and of its upper ends."""
    ends = np.array([[(constant(end).lo, constant(end).hi) for end in pair] for pair in domain.ends], float)
    if not np.isfinite(ends).all():
        raise NotReached("an end of the domain cannot be enclosed in float64")
    return Interval(*ends[:, 0].T), Interval(*ends[:, 1].T)


@dataclass(frozen=True)
class Models:
    """The outputs' models on a batch of cells.

    They hold at the domain's points in each cell; at those, each polynomial of `constraints` is >= 0.
    """

    coefficients: Array  # (terms, cells, outputs)
    blame: Array  # (axes + 1, cells, outputs)
    constraints: Array  # (terms, cells, some)
    vagueness: Array  # (axes, cells): the constraints' remainders, relative to their sizes
    empty: NDArray[np.bool_]  # cells that have no point of the domain
    sides: NDArray[np.int8]  # the assumed sides of kinks, less those that hold on the whole cell
    fork: NDArray[np.intp]  # a kink whose two sides are better taken apart, or −1


def _degree(inputs: int, nodes: Sequence[Formula]) -> int:
    """A deep network needs small cells whatever the degree, and the more so if it has kinks."""
    activations = {node.value for node in nodes if node.op == "activation"}
    affordable = _DEGREES.get(inputs) or max(d for d in range(2, 6) if math.comb(inputs + d, d) <= _MOST_TERMS)
    if not activations:
        return affordable
    degrees = _KINKED_DEGREES if any(kinks_of([activation_formula(a)]) for a in activations) else _SMOOTH_DEGREES
    return degrees.get(inputs, 2)


def _entries(node: Formula, terms: Basis) -> float:
    """Roughly how many entries of arrays a vector node's model takes, for one cell."""
    if node.op == "affine":
        return node.value.weights.size * (terms.size + 8) / 60
    if node.op == "activation" and node.value == "relu":
        return length(node) * 25
    pairs = math.comb(2 * terms.variables + terms.degree, terms.degree)
    return length(node) * (pairs * terms.degree + 100) if node.op in ("activation", "gaussians") else 0


class CellModeller:
    """Encloses expressions, the *outputs*, which must be defined on the domain.

    Each is taken as heights·units + offset + rest. The units are those of one first hidden layer, which has a
    faster model than the rest. Without such a layer there are none.
    """

    def __init__(self, domain: Domain, expressions: Sequence[Formula]) -> None:
        self.domain, self.inputs, self.outputs = domain, len(domain), len(expressions)
        splits = [split_layer(expression, domain.names) for expression in expressions]
        # Rectifiers have kinks, which a high degree does not help, so they take the way of deep layers.
        units = next((split.units for split in splits if split and split.units.value != "relu"), None)
        self.neurons = length(units) if units else 0
        self.layer = layer_of(units) if units and self.neurons else None
        self.heights = np.zeros((self.neurons + 1, self.outputs))  # unit −1 is padding
        self.offset, self.rests = np.zeros(self.outputs), list(expressions)
        for output, split in enumerate(splits):
            if split and split.units is units:
                self.heights[:-1, output] = split.coefficients
                self.offset[output], self.rests[output] = split.offset, split.rest
        self.kinks = kinks_of(self.rests)
        formulas = (*self.rests, *domain.constraints)
        nodes = walk(formulas)
        self.degree = _degree(self.inputs, nodes)
        self.rounds = any(node.op == "computed" for node in nodes)  # whether a network's rounding is in the models
        # What a model costs: so many operations on arrays, and so many entries for each cell in those of vectors.
        self.operations = sum(node.op != "neg" and bool(node.args) for node in nodes)
        self.vector_entries = sum(_entries(node, self.terms) for node in nodes)
        # The remainder shrinks as this power of a cell's size.
        self.decay = 2 if any(node.op == "activation" and node.value == "relu" for node in nodes) else self.degree + 1
        used = frozenset().union(*(formula.variables for formula in formulas))
        self.relevant = np.array([name in used for name in domain.names])
        if self.layer:
            self.relevant |= self.layer.axes

    @property
    def terms(self) -> Basis:
        return basis(self.inputs, self.degree)

    def whole(self) -> Cells:
        """One cell that covers the domain."""
        low, high = exact_ends(self.domain)
        return Cells(
            np.minimum(low.lo, high.hi)[None],
            np.maximum(low.lo, high.hi)[None],
            np.full((1, self.outputs), np.inf),
            np.zeros((1, len(self.kinks)), np.int8),
            np.arange(self.neurons)[None],
            self.offset[None],
            np.zeros((1, self.outputs)),
        )

    def _total(self, cells: Cells, units: Interval, heights: Array) -> tuple[Array, Array]:
        """A ball around the cells' level plus the weighted units; a unit of height 0 counts for nothing."""
        counted = heights.any(axis=2)
        centre, radius = (np.where(counted, part, 0.0) for part in units.ball())
        level = cells.level + weighted(centre[None], heights)[0]
        radius += gamma(int(counted.sum(axis=1).max())) * np.abs(centre)
        return level, above(cells.spread + weighted(radius[None], np.abs(heights))[0] + U * np.abs(level))

    def narrowed(self, cells: Cells, negligible: Array) -> Cells:
        """Move the units that vary by a negligible amount on a cell into its level."""
        if cells.units.shape[1] < _MANY_UNITS // 4 or self.neurons < _MANY_UNITS or not self.layer:
            return cells
        units, heights = self.layer.ranges(*cells.box.ball(), cells.units), self.heights[cells.units]
        varying = ~(((units.hi - units.lo)[:, :, None] * np.abs(heights) <= negligible).all(axis=2) | (cells.units < 0))
        level, spread = self._total(cells, units, heights * ~varying[:, :, None])
        counts = varying.sum(axis=1)
        kept = np.full((len(cells), max(1, counts.max())), -1)
        kept[np.arange(kept.shape[1]) < counts[:, None]] = cells.units[varying]
        return replace(cells, units=kept, level=level, spread=spread)

    def _units(self, cells: Cells, centre: Array, radius: Array, deadline: Deadline) -> Sum:
        """Model the units that vary, a bounded number at a time."""
        step = max(1, _MOST_ENTRIES // (len(cells) * (self.terms.size + 4 * self.degree)))
        shape = (len(cells), self.outputs)
        total = Sum(np.zeros((self.terms.size, *shape)), np.zeros((self.inputs + 1, *shape)))
        if not self.layer:
            return total
        for start in range(0, cells.units.shape[1], step):
            units = cells.units[:, start : start + step]
            part = self.layer.model(self.terms, centre, radius, units, self.heights[units])
            if start:
                deadline.enforce()
                part = Sum(total.coefficients + part.coefficients, total.blame + part.blame)
                part.blame[-1] += U * np.abs(part.coefficients).sum(axis=0)
            total = part
        return total

    def models(self, cells: Cells, deadline: Deadline) -> Models:
        terms, box, domain = self.terms, cells.box, self.domain
        centre, radius = box.ball()
        variables = {
            name: Value(Model.axis(terms, j, centre[j], radius[j]), Interval(box.lo[j], box.hi[j]))
            for j, name in enumerate(domain.names)
        }
        modeller = Modeller(terms, variables, dict(zip(self.kinks, cells.sides.T, strict=True)))
        values = modeller(*self.rests, deadline=deadline)
        coefficients, blame = self._units(cells, centre, radius, deadline)
        before = blame.sum(axis=0)
        coefficients[0] += cells.level
        blame[-1] += cells.spread + U * np.abs(coefficients[0])
        for output, value in enumerate(values):
            coefficients[value.model.support.rows, :, output] += value.model.coefficients
            blame[:, :, output] += value.model.blame
        blame[-1] += U * np.abs(coefficients).sum(axis=0) + FLOOR
        blame *= PAD
        # The domain's inequalities do not rest on any assumed side of a kink.
        inequalities = Modeller(terms, variables)(*domain.constraints) if domain.constraints else []
        kinks = [modeller.kinks[node] for node in self.kinks]
        from_formula = (blame.sum(axis=0) > 1.5 * before).any(axis=1)
        return Models(coefficients, blame, *self._conditions(cells, inequalities, kinks, from_formula))

    def _conditions(
        self, cells: Cells, inequalities: list[Value], kinks: list[Kink], worth_a_fork: NDArray[np.bool_]
    ) -> tuple[Array, Array, NDArray[np.bool_], NDArray[np.int8], NDArray[np.intp]]:
        """The fields of `Models` from `constraints` on."""
        count, sides = len(cells), cells.sides.copy()
        empty, fork, gaps = np.zeros(count, bool), np.full(count, -1), np.zeros(count)
        conditions = [(value.model, value.range(), np.ones(count, np.int8)) for value in inequalities]
        conditions += [(kink.switch, kink.bounds, side) for kink, side in zip(kinks, sides.T, strict=True)]
        columns, vagueness, used = [], np.zeros((self.inputs, count)), np.zeros(count, int)
        for model, bounds, side in conditions:
            if not side.any():
                continue
            empty |= ((side > 0) & (bounds.hi < 0)) | ((side < 0) & (bounds.lo > 0))
            side[((side > 0) & (bounds.lo >= 0)) | ((side < 0) & (bounds.hi <= 0))] = 0
            vagueness += np.where(side, np.fmin(model.blame[:-1] / (model.size + FLOOR), 1.0), 0.0)
            # Each cell packs its own constraints into the first columns.
            rows = np.flatnonzero(side * (model.size + model.remainder < np.inf))
            polynomial = model.on(self.terms.full) * side
            polynomial[0] += above(model.remainder + 2 * U * np.abs(polynomial[0]))
            columns.append((rows, used[rows], polynomial[:, rows]))
            used[rows] += 1
        constraints = np.zeros((self.terms.size, count, used.max()))
        for rows, slots, polynomial in columns:
            constraints[:, rows, slots] = polynomial
        crossing = np.zeros(count, int)
        for index, (switch, bounds) in enumerate(kinks):
            crosses, gap = (bounds.lo < 0) & (bounds.hi > 0), np.minimum(-bounds.lo, bounds.hi)
            crossing += crosses
            better = crosses & (sides[:, index] == 0) & (gap > gaps) & (switch.remainder < gap / 4)
            fork, gaps = np.where(better, index, fork), np.where(better, gap, gaps)
        return (
            constraints,
            vagueness,
            empty,
            sides,
            np.where(worth_a_fork & (crossing <= _MOST_SIDES), fork, -1),
        )

    def at(self, points: Array) -> tuple[Array, Interval]:
        """Move each row into the domain's box, and enclose the outputs there, with shape (points, outputs).

        It is NaN for a point not shown to meet the inequalities. A range that holds no float stands for its end.
        """
        domain = self.domain
        low, high = exact_ends(domain)
        has_float = low.hi <= high.lo
        points = np.where(has_float, np.minimum(np.maximum(points, low.hi), high.lo), domain.low)
        cells = self.whole()[np.zeros(len(points), int)]
        box = Interval(np.where(has_float, points, low.lo).T, np.where(has_float, points, low.hi).T)
        values = dict(zip(domain.names, map(Interval, box.lo, box.hi), strict=True))
        level, spread = cells.level, cells.spread
        if self.layer:
            level, spread = self._total(cells, self.layer.ranges(*box.ball(), cells.units), self.heights[cells.units])
        rests = Interval(np.empty_like(level), np.empty_like(level))
        for output, formula in enumerate(self.rests):
            value = ranges(formula, values)
            rests.lo[:, output], rests.hi[:, output] = value.lo, value.hi
        inside = np.ones(len(points), bool)
        for constraint in domain.constraints:
            least = ranges(constraint, values).lo
            inside &= least > 0 if constraint in domain.strict else least >= 0
        return points, (Interval.around(level, spread) + rests).only_if(inside[:, None])
