"""The error G − f: its models on cells, and its enclosures at points."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from constructive.claims.domain import Domain
from constructive.claims.network import AnyNetwork, Network
from constructive.claims.problem import Problem
from constructive.errors import NotReached
from constructive.formula.tree import walk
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
    """The error's models on a batch of cells.

    They hold at the domain's points in each cell; at those, each polynomial of `constraints` is >= 0.
    """

    coefficients: Array  # (terms, cells, outputs)
    blame: Array  # (axes + 1, cells, outputs)
    constraints: Array  # (terms, cells, some)
    vagueness: Array  # (axes, cells): the constraints' remainders, relative to their sizes
    empty: NDArray[np.bool_]  # cells that have no point of the domain
    sides: NDArray[np.int8]  # the assumed sides of kinks, less those that hold on the whole cell
    fork: NDArray[np.intp]  # a kink whose two sides are better taken apart, or −1


class Error:
    """G − f for each output, where G is 0 if there is no network. f must be defined on the domain."""

    def __init__(self, problem: Problem, network: AnyNetwork | None) -> None:
        self.problem, self.network = problem, network
        self.inputs, self.outputs = len(problem.domain), len(problem.formulas)
        self.layer = layer_of(network) if network and network.neurons else None
        coefficients, self.offset = network.rows if network else (np.zeros((self.outputs, 0)), np.zeros(self.outputs))
        self.neurons = coefficients.shape[1]
        self.heights = np.vstack([coefficients.T, np.zeros(self.outputs)])  # unit −1 is padding
        self.kinks = kinks_of(problem.formulas)
        self.operations = sum(bool(node.args) for node in walk(problem.formulas + problem.domain.constraints))
        used = frozenset().union(*(f.variables for f in problem.formulas + problem.domain.constraints))
        self.relevant = np.array([name in used for name in problem.domain.names])
        if network:
            self.relevant |= network.weights.any(axis=0) if isinstance(network, Network) else True
        affordable = [d for d in range(2, 6) if math.comb(self.inputs + d, d) <= _MOST_TERMS]
        self.degree = _DEGREES.get(self.inputs) or max(affordable)

    @property
    def terms(self) -> Basis:
        return basis(self.inputs, self.degree)

    def whole(self) -> Cells:
        """One cell that covers the domain."""
        low, high = exact_ends(self.problem.domain)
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
        terms, box, domain = self.terms, cells.box, self.problem.domain
        centre, radius = box.ball()
        variables = {
            name: Value(Model.axis(terms, j, centre[j], radius[j]), Interval(box.lo[j], box.hi[j]))
            for j, name in enumerate(domain.names)
        }
        modeller = Modeller(terms, variables, dict(zip(self.kinks, cells.sides.T, strict=True)))
        values = modeller(*self.problem.formulas, deadline=deadline)
        coefficients, blame = self._units(cells, centre, radius, deadline)
        before = blame.sum(axis=0)
        coefficients[0] += cells.level
        blame[-1] += cells.spread + U * np.abs(coefficients[0])
        for output, value in enumerate(values):
            coefficients[value.model.support.rows, :, output] -= value.model.coefficients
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
        """Move each row into the domain's box, and enclose the error there, with shape (points, outputs).

        It is NaN for a point not shown to meet the inequalities. A range that holds no float stands for its end.
        """
        domain = self.problem.domain
        low, high = exact_ends(domain)
        has_float = low.hi <= high.lo
        points = np.where(has_float, np.minimum(np.maximum(points, low.hi), high.lo), domain.low)
        cells = self.whole()[np.zeros(len(points), int)]
        box = Interval(np.where(has_float, points, low.lo).T, np.where(has_float, points, low.hi).T)
        values = dict(zip(domain.names, map(Interval, box.lo, box.hi), strict=True))
        level, spread = cells.level, cells.spread
        if self.layer:
            level, spread = self._total(cells, self.layer.ranges(*box.ball(), cells.units), self.heights[cells.units])
        f = Interval(np.empty_like(level), np.empty_like(level))
        for output, formula in enumerate(self.problem.formulas):
            value = ranges(formula, values)
            f.lo[:, output], f.hi[:, output] = value.lo, value.hi
        inside = np.ones(len(points), bool)
        for constraint in domain.constraints:
            inside &= ranges(constraint, values).lo >= 0
        return points, (Interval.around(level, spread) - f).only_if(inside[:, None])
