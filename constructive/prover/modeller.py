"""Some expressions on a domain: their models on batches of cells, and their enclosures at points."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from constructive.claims.domain import Domain
from constructive.errors import NotReached
from constructive.formula import Formula
from constructive.formula.derivative import has_jumps
from constructive.formula.tree import variable, walk
from constructive.formula.vectors import length, split_layer
from constructive.prover.cells import Cells
from constructive.prover.conditions import Condition, constraints_of
from constructive.prover.enclose.basis import Basis, basis
from constructive.prover.enclose.formulas import Value, kinks_of
from constructive.prover.enclose.graphs import GraphModeller
from constructive.prover.enclose.interval import Interval
from constructive.prover.enclose.model import ROUNDING, TaylorModel
from constructive.prover.enclose.networks import Sum, layer_of, weighted
from constructive.prover.enclose.ranges import constant, ranges
from constructive.prover.enclose.rounding import FLOOR, PAD, Array, U, above, gamma
from constructive.prover.steering.costs import Costs, degree_for
from constructive.runtime.budget import Deadline

# Tuned. These affect speed, never the truth of a verdict.
_MOST_ENTRIES = 1 << 18  # in the models of the units that are modelled at once
_MANY_UNITS = 48  # From here on, units that are flat on a cell are set aside.


@functools.lru_cache(maxsize=64)
def exact_ends(domain: Domain) -> tuple[Interval, Interval]:
    """Enclosures of the domain's lower ends and of its upper ends."""
    ends = np.array([[(constant(end).lo, constant(end).hi) for end in pair] for pair in domain.ends], float)
    if not np.isfinite(ends).all():
        raise NotReached("an end of the domain cannot be enclosed in float64")
    return Interval(*ends[:, 0].T), Interval(*ends[:, 1].T)


@dataclass(frozen=True)
class Models:
    """The outputs' Taylor models on a batch of cells. They hold at the points of each cell that count."""

    coefficients: Array  # (terms, cells, outputs)
    remainder_by_axis: Array  # (axes + 1, cells, outputs)
    constraints: Array  # (terms, cells, some): polynomials that are >= 0 at the points that count
    empty: NDArray[np.bool_]  # the cells in which no point counts
    sides: NDArray[np.int8]  # the assumed sides of the kinks, less those that hold on the whole cell
    # The rest is for steering.
    conditions: list[Condition]  # the domain's inequalities and the kinks
    kinks: list[Condition]
    layer_remainder: Array  # (cells, outputs): the first layer's part of the remainder
    culprits: Array  # (axes + 1, cells or 1): where a model says nothing, what halving each axis would do for it

    @property
    def remainder(self) -> Array:
        return self.remainder_by_axis.sum(axis=0) * PAD


class CellModeller:
    """Encloses expressions, the *outputs*, which must be defined on the domain.

    Each is taken as output_weights·units + offset + rest. The units are those of one first hidden layer, which has
    a faster model than the rest. Without such a layer there are none.
    """

    def __init__(self, domain: Domain, expressions: Sequence[Formula]) -> None:
        self.domain, self.inputs, self.outputs = domain, len(domain), len(expressions)
        splits = [split_layer(expression, domain.names) for expression in expressions]
        # Rectifiers have kinks, which a high degree does not help, so they take the way of deep layers.
        units = next((split.units for split in splits if split and split.units.value != "relu"), None)
        self.neurons = length(units) if units else 0
        self.layer = layer_of(units) if units and self.neurons else None
        self.output_weights = np.zeros((self.neurons + 1, self.outputs))  # The last row is for the padding, unit −1.
        self.offset = np.zeros(self.outputs)
        self.rests = list(expressions)
        for output, split in enumerate(splits):
            if split and split.units is units:
                self.output_weights[:-1, output] = split.coefficients
                self.offset[output] = split.offset
                self.rests[output] = split.rest
        self.kinks = kinks_of(self.rests)

        # All that follows is for steering.
        nodes = walk([*self.rests, *domain.constraints])
        self.degree = degree_for(self.inputs, nodes)
        self.costs = Costs.of(nodes, self.terms, self.outputs)
        self.has_jumps = has_jumps([*self.rests, *domain.constraints])
        self.has_rounding = any(node.op == "computed" for node in nodes)
        # The remainder shrinks as this power of a cell's size.
        self.order = 2 if any(node.op == "activation" and node.value == "relu" for node in nodes) else self.degree + 1
        # These are the axes along which anything varies.
        self.relevant = np.array([variable(name) in nodes for name in domain.names])
        if self.layer:
            self.relevant |= self.layer.axes

    @property
    def terms(self) -> Basis:
        return basis(self.inputs, self.degree)

    def whole(self) -> Cells:
        """One cell that covers the domain."""
        low, high = exact_ends(self.domain)
        return Cells(
            low=np.minimum(low.lo, high.hi)[None],
            high=np.maximum(low.lo, high.hi)[None],
            upper=np.full((1, self.outputs), np.inf),
            sides=np.zeros((1, len(self.kinks)), np.int8),
            units=np.arange(self.neurons)[None],
            offset=self.offset[None],
            offset_radius=np.zeros((1, self.outputs)),
        )

    def narrowed(self, cells: Cells, negligible: Array) -> Cells:
        """Move the units that vary by a negligible amount on a cell into its offset."""
        if cells.units.shape[1] < _MANY_UNITS // 4 or self.neurons < _MANY_UNITS or not self.layer:
            return cells
        units = self.layer.ranges(*cells.box.ball(), cells.units)
        weights = self.output_weights[cells.units]
        is_flat = ((units.hi - units.lo)[:, :, None] * np.abs(weights) <= negligible).all(axis=2)
        stays = ~is_flat & (cells.units >= 0)
        counts = stays.sum(axis=1)
        kept = np.full((len(cells), max(1, counts.max())), -1)
        kept[np.arange(kept.shape[1]) < counts[:, None]] = cells.units[stays]
        return replace(_added_to_offset(cells, units, weights * ~stays[:, :, None]), units=kept)

    def models(self, cells: Cells, deadline: Deadline) -> Models:
        terms, box = self.terms, cells.box
        centre, radius = box.ball()
        variables = {
            name: Value(TaylorModel.axis(terms, j, centre[j], radius[j]), Interval(box.lo[j], box.hi[j]))
            for j, name in enumerate(self.domain.names)
        }
        modeller = GraphModeller(terms, variables, dict(zip(self.kinks, cells.sides.T, strict=True)))
        values = modeller(*self.rests, *self.domain.constraints, deadline=deadline)
        rests, margins = values[: self.outputs], values[self.outputs :]

        # Add up the layer, the offset and the rest. Each sum errs by at most U times the size of its result.
        coefficients, by_axis = self._layer_model(cells, centre, radius, deadline)
        layer_remainder = by_axis.sum(axis=0)
        coefficients[0] += cells.offset
        by_axis[ROUNDING] += cells.offset_radius + U * np.abs(coefficients[0])
        for output, rest in enumerate(rests):
            coefficients[rest.model.support.rows, :, output] += rest.model.coefficients
            by_axis[:, :, output] += rest.model.remainder_by_axis
        by_axis[ROUNDING] += U * np.abs(coefficients).sum(axis=0) + FLOOR
        by_axis *= PAD

        conditions = [Condition(g.model, g.range(), np.ones(len(cells), np.int8)) for g in margins]
        conditions += [Condition(*modeller.kinks[node], modeller.sides[node]) for node in self.kinks]
        empty = np.zeros(len(cells), bool)
        for condition in conditions:
            empty |= condition.fails()
        conditions = [condition.where_needed() for condition in conditions]
        kinks = conditions[len(margins) :]
        sides = np.column_stack([kink.side for kink in kinks]) if kinks else cells.sides
        constraints = constraints_of(conditions, terms, len(cells))
        return Models(
            coefficients, by_axis, constraints, empty, sides, conditions, kinks, layer_remainder, modeller.culprits
        )

    def _layer_model(self, cells: Cells, centre: Array, radius: Array, deadline: Deadline) -> Sum:
        """Model the units that vary, a bounded number at a time."""
        shape = (len(cells), self.outputs)
        total = Sum(np.zeros((self.terms.size, *shape)), np.zeros((self.inputs + 1, *shape)))
        if not self.layer:
            return total
        step = max(1, _MOST_ENTRIES // (len(cells) * self.layer.entries(self.terms)))
        for start in range(0, cells.units.shape[1], step):
            units = cells.units[:, start : start + step]
            part = self.layer.model(self.terms, centre, radius, units, self.output_weights[units])
            if start:
                deadline.enforce()
                part = Sum(total.coefficients + part.coefficients, total.remainder_by_axis + part.remainder_by_axis)
                part.remainder_by_axis[ROUNDING] += U * np.abs(part.coefficients).sum(axis=0)
            total = part
        return total

    def at(self, points: Array) -> tuple[Array, Interval]:
        """Move each row into the domain's box, and enclose the outputs there, with shape (points, outputs).

        It is NaN for a point not shown to meet the inequalities. A range that holds no float stands for its end.
        """
        domain = self.domain
        low, high = exact_ends(domain)
        has_float = low.hi <= high.lo
        points = np.where(has_float, np.minimum(np.maximum(points, low.hi), high.lo), domain.low)
        box = Interval(np.where(has_float, points, low.lo).T, np.where(has_float, points, low.hi).T)
        values = dict(zip(domain.names, map(Interval, box.lo, box.hi), strict=True))
        cells = self.whole()[np.zeros(len(points), int)]
        if self.layer:
            units = self.layer.ranges(*box.ball(), cells.units)
            cells = _added_to_offset(cells, units, self.output_weights[cells.units])
        rests = Interval(np.empty_like(cells.offset), np.empty_like(cells.offset))
        for output, formula in enumerate(self.rests):
            rest = ranges(formula, values)
            rests.lo[:, output], rests.hi[:, output] = rest.lo, rest.hi
        inside = np.ones(len(points), bool)
        for constraint in domain.constraints:
            least = ranges(constraint, values).lo
            inside &= least > 0 if constraint in domain.strict else least >= 0
        outputs = Interval.around(cells.offset, cells.offset_radius) + rests
        return points, outputs.only_if(inside[:, None])


def _added_to_offset(cells: Cells, units: Interval, weights: Array) -> Cells:
    """The cells with the weighted units added to their offsets. A unit whose weights are 0 counts for nothing."""
    counted = weights.any(axis=2)
    centre, radius = (np.where(counted, part, 0.0) for part in units.ball())
    offset = cells.offset + weighted(centre[None], weights)[0]
    # The weighted sum rounds, and so does adding it to the old offset.
    radius += gamma(int(counted.sum(axis=1).max())) * np.abs(centre)
    offset_radius = above(cells.offset_radius + weighted(radius[None], np.abs(weights))[0] + U * np.abs(offset))
    return replace(cells, offset=offset, offset_radius=offset_radius)
