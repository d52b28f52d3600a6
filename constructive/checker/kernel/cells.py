"""The cells of a domain, and an expression on one of them (Lemma 12 of proofs/checker.md)."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

from constructive.checker.kernel.formulas import Modeller
from constructive.checker.kernel.functions import evaluate
from constructive.checker.kernel.intervals import Interval, Unbounded
from constructive.checker.kernel.models import HIGHEST_DEGREE, Space, TaylorModel, Value
from constructive.checker.kernel.ridges import Ridges
from constructive.claims.defined import Box
from constructive.claims.domain import Domain
from constructive.errors import NotReached
from constructive.formula import Formula, number
from constructive.formula.tree import ZERO, switch
from constructive.formula.vectors import hidden_layers, split_layer
from constructive.runtime.budget import Deadline

LEAST_PREC = 16  # bits


class Parts(NamedTuple):
    """The expression is `folded`, plus the first layer's `neurons` that are listed, plus `rest`.

    A part is folded in once its model is so sharp that the halves of a cell need not model it again.
    """

    folded: TaylorModel
    neurons: Sequence[int]
    rest: Formula


@dataclass(frozen=True)
class Cell:
    """The points of the domain in one box at which each kink in `sides` has a switch of that sign, or 0.

    Along each axis, the box is part `index` of the 2^depth equal parts of the range. Each of `constraints` is >= 0
    at the cell's points. `parts` is what is known of the expression there. `restarts` counts for the strategy.
    """

    depths: tuple[int, ...]
    indices: tuple[int, ...]
    constraints: tuple[Formula, ...]
    sides: tuple[tuple[Formula, int], ...] = ()
    parts: Parts | None = None
    restarts: int = 0

    @staticmethod
    def whole(domain: Domain) -> Cell:
        return Cell((0,) * len(domain), (0,) * len(domain), domain.constraints)

    def halves(self, axis: int) -> list[Cell]:
        """The lower and the upper half along an axis, which cover the cell."""
        axis = range(len(self.depths)).index(axis)  # anything but an axis is refused
        halves = []
        for upper, side in ((0, -1), (1, 1)):
            depths, indices = list(self.depths), list(self.indices)
            depths[axis] += 1
            indices[axis] = 2 * indices[axis] + upper
            parts = self.parts and self.parts._replace(folded=self.parts.folded.on_half(axis, side))
            halves.append(replace(self, depths=tuple(depths), indices=tuple(indices), parts=parts))
        return halves

    def both_sides(self, kink: Formula) -> list[Cell]:
        """The points with a switch <= 0 and those with a switch >= 0, which cover the cell."""
        return [
            replace(self, sides=(*self.sides, (kink, side)), constraints=(*self.constraints, side * switch(kink)))
            for side in (-1, 1)
        ]

    def box(self, domain: Domain) -> Box:
        """Its box, with exact ends."""
        box = {}
        for name, (low, high), index, depth in zip(domain, domain.ends, self.indices, self.depths, strict=True):
            first, last = (low + (high - low) * Fraction(k, 1 << depth) for k in (index, index + 1))
            box[name] = first, last
        return box

    def restarted(self) -> Cell:
        """The same points, with nothing folded."""
        return replace(self, parts=None, restarts=self.restarts + 1)


class Plan(NamedTuple):
    """How a strategy wants a cell modelled. Every choice gives a true model."""

    degree: int
    prec: int
    log2_negligible: int  # a part with so small a remainder is folded
    log2_useless: int  # a neuron with so large an error needs no long series
    most_kinks: int  # with no more open kinks than this, the cell is split at the first
    most_symbols: int = 0  # in the models of vectors


class CellModel(NamedTuple):
    """`model` and `range` enclose the expression at the points of `cell`, and `constraints` enclose the cell's."""

    cell: Cell
    model: TaylorModel
    range: Interval
    constraints: tuple[TaylorModel, ...]


class CellModeller:
    """Encloses one expression, which must be defined on the domain, on cells and at points."""

    def __init__(self, domain: Domain, expression: Formula) -> None:
        self.domain, self.expression = domain, expression
        self.ridges, self.rest = None, expression
        layer = split_layer(expression, domain.names)
        if layer is not None and (layer.units.op == "activation" or not layer.coefficients.size):
            self.ridges = Ridges(layer) if layer.coefficients.size else None
            self.rest = number(layer.offset) + layer.rest
        self.hidden = hidden_layers([self.rest, *domain.constraints])

    def modeller(self, cell: Cell, plan: Plan, deadline: Deadline) -> Modeller:
        """One whose coordinates s ∈ [−1, 1] run over the cell's box."""
        degree, prec = operator.index(plan.degree), operator.index(plan.prec)  # NumPy's integers would wrap in a shift
        if not 1 <= degree <= HIGHEST_DEGREE or prec < LEAST_PREC:
            raise ValueError(f"no model can be made by {plan}")
        space, variables = Space(len(self.domain), degree, prec), {}
        for axis, (name, (low, high)) in enumerate(zip(self.domain, _ends(self.domain, prec), strict=True)):
            first, last = self.domain.ends[axis]
            length = Interval.of(0, prec) if first is last else high - low
            radius = length * Interval.scaled(1, 1, -cell.depths[axis] - 1, prec)
            centre = low + radius * (2 * cell.indices[axis] + 1)
            model = TaylorModel.constant(space, centre) + TaylorModel.linear(space, axis, radius)
            span = ((centre - radius) | (centre + radius)).within(low | high).with_prec(prec)
            variables[name] = Value(model, span)
        symbols = operator.index(plan.most_symbols)
        return Modeller(space, variables, deadline, dict(cell.sides), most_symbols=symbols, hidden=self.hidden)

    def model(self, cell: Cell, plan: Plan, modeller: Modeller) -> CellModel | list[Cell]:
        """Enclose the expression, or give cells that cover this one; or raise Unbounded. `modeller` is the cell's."""
        constraints = {}
        for g in cell.constraints:
            value = modeller(g)
            if value.range.sign < 0:
                return []  # the cell has no point
            if not value.range.nonnegative:  # or else it says nothing, here or on any part of the cell
                constraints[g] = value.model
        cell = replace(cell, constraints=tuple(constraints))
        folded, neurons, rest = self._parts(cell, modeller.space)
        rest_value = modeller(rest)
        if 0 < len(set(modeller.open_kinks)) <= plan.most_kinks:
            return cell.both_sides(modeller.open_kinks[0])
        rough = TaylorModel(modeller.space, {})
        if self.ridges and neurons:
            sharp, rough, neurons = self.ridges.model(neurons, modeller, plan.log2_negligible, plan.log2_useless)
            folded += sharp
        # Only if this holds does the plain interval of `rest` enclose the expression. Folding changes `rest` below.
        is_whole_expression = rest is self.expression
        if rest_value.model.log2_remainder <= plan.log2_negligible:
            folded, rest = folded + rest_value.model, ZERO
        else:
            rough += rest_value.model
        folded = replace(folded, split_axis=None)  # halving does not shrink its remainder
        model = folded + rough
        span = rest_value.range.within(model.range()) if is_whole_expression else model.range()
        return CellModel(replace(cell, parts=Parts(folded, neurons, rest)), model, span, tuple(constraints.values()))

    def _parts(self, cell: Cell, space: Space) -> Parts:
        """What the cell has inherited, if that is of the same degree; else the expression with nothing folded."""
        if cell.parts is not None and cell.parts.folded.space.degree == space.degree:
            return cell.parts._replace(folded=replace(cell.parts.folded, space=space))
        return Parts(TaylorModel(space, {}), range(len(self.ridges.alphas) if self.ridges else 0), self.rest)

    def value_at(self, point: Sequence[Fraction | float], prec: int, deadline: Deadline) -> Interval | None:
        """Enclose the expression at the box's point nearest to `point`, if that is provably in the domain."""
        box = {}
        for name, x, (low, high) in zip(self.domain, point, _ends(self.domain, prec), strict=True):
            box[name] = Interval.of(x, prec).maximum(low).minimum(high).with_prec(prec)
        try:
            for g in self.domain.constraints:
                value = evaluate(g, box, prec)
                is_met = value.sign > 0 if g in self.domain.strict else value.nonnegative
                if not is_met:
                    return None
            return evaluate(self.expression, box, prec, deadline)
        except Unbounded:
            return None


cell_modeller = functools.lru_cache(maxsize=4)(CellModeller)


@functools.lru_cache(maxsize=64)
def _ends(domain: Domain, prec: int) -> list[tuple[Interval, Interval]]:
    """Enclose the ends of each range, with bits to spare for a range that is short beside its distance from 0."""
    try:
        return [(evaluate(low, {}, prec + 256), evaluate(high, {}, prec + 256)) for low, high in domain.ends]
    except Unbounded:
        raise NotReached("the ends of the domain cannot be enclosed") from None
