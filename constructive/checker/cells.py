"""The error G − f on one cell of the domain. See "Cells" in proofs/checker.md."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

from constructive.checker.intervals import Interval, Unbounded, evaluate
from constructive.checker.layer import Layer
from constructive.checker.models import HIGHEST_DEGREE, Model, Space
from constructive.checker.taylor import Expansion, Value, switch
from constructive.claims.domain import Domain
from constructive.claims.network import AnyNetwork, Network, RBFNetwork
from constructive.claims.problem import Problem
from constructive.errors import NotReached
from constructive.formula import Formula, number, variable
from constructive.formula.tree import ZERO, apply
from constructive.runtime.budget import Deadline

# These constants are tuned, and affect only speed and reach.
_DEGREES = {2: 10, 3: 8, 4: 7, 5: 6, 6: 6, 7: 5, 8: 5, 9: 4, 10: 4, 11: 3, 12: 3}  # by number of variables
_DEEPEST, FINEST = 2200, 5120


@dataclass(frozen=True)
class Cell:
    """Part `index` of the 2^depth equal parts of each range, where `constraints` are >= 0.

    There the error is `known`, plus the neurons in `live`, less f if `with_f`; `known` None is the state in
    which nothing is folded yet. A part joins `known` once its radius is 2^fineness times below what matters.
    """

    output: int
    depths: tuple[int, ...]
    indices: tuple[int, ...]
    constraints: tuple[Formula, ...]
    sides: tuple[tuple[Formula, int], ...] = ()
    fineness: int = 10
    known: Model | None = None
    live: Sequence[int] = ()
    with_f: bool = True

    @staticmethod
    def whole(domain: Domain, output: int = 0) -> Cell:
        return Cell(output, (0,) * len(domain), (0,) * len(domain), domain.constraints)

    @property
    def share(self) -> float:
        return math.ldexp(1, -sum(self.depths) - len(self.sides))

    def halves(self, axis: int) -> list[Cell]:
        if self.depths[axis] >= _DEEPEST:
            raise NotReached("the cells became too small")
        depths = (*self.depths[:axis], self.depths[axis] + 1, *self.depths[axis + 1 :])
        halves = []
        for upper in (0, 1):
            indices = (*self.indices[:axis], 2 * self.indices[axis] + upper, *self.indices[axis + 1 :])
            known = self.known and self.known.half(axis, 2 * upper - 1)
            halves.append(replace(self, depths=depths, indices=indices, known=known))
        return halves

    def cases(self, kink: Formula) -> list[Cell]:
        g = switch(kink)
        return [
            replace(self, sides=(*self.sides, (kink, side)), constraints=(*self.constraints, side * g))
            for side in (-1, 1)
        ]

    def refined(self, axis: int | None) -> list[Cell]:
        """The halves along an axis, or for None the same cell afresh, with more bits."""
        if axis is not None:
            return self.halves(axis)
        if self.fineness >= FINEST:
            raise NotReached(f"{FINEST} bits of precision are not enough")
        return [replace(self, fineness=2 * self.fineness, known=None)]


class View(NamedTuple):
    """A cell's error and its open constraints; `cell` is the same set, with more folded in."""

    cell: Cell
    error: Model
    range: Interval
    constraints: list[Model]

    def blame(self) -> tuple[float, int | None]:
        """The logarithm of the worst radius, as it bears on the error, and the axis that shrinks it."""
        blurs = [(g.blur - g.magnitude + self.error.magnitude, g.blame) for g in self.constraints]
        return max([(self.error.blur, self.error.blame), *blurs], key=lambda pair: pair[0])

    def widest(self) -> int | None:
        """The least divided of the axes along which the error or a constraint varies most."""
        axes = [axis for model in (self.error, *self.constraints) if (axis := model.heaviest()) is not None]
        return min(axes, key=self.cell.depths.__getitem__, default=None)


class Target:
    """G − f for one output, or f itself without a network. `bits` is the accuracy sought, relative to its parts."""

    def __init__(
        self, problem: Problem, network: AnyNetwork | None, output: int, bits: int, most_kinks: int = 3
    ) -> None:
        self.most_kinks = most_kinks  # that are taken side by side in one cell
        self.domain, self.bits = problem.domain, bits
        self.formula, self.layer = problem.formulas[output], None
        if isinstance(network, Network):
            self.formula, self.layer = number(network.rows[1][output]) - self.formula, Layer(network, output)
        elif network is not None:
            self.formula = _gaussians(network, output, self.domain) - self.formula
        n = len(self.domain)
        self.degree = min(HIGHEST_DEGREE, 7 + bits // 4) if n == 1 else _DEGREES.get(n, 2)
        self.everyone = range(len(self.layer.alphas) if self.layer else 0)

    def _space(self, fineness: int, depth: int) -> Space:
        return Space(len(self.domain), self.degree, (self.bits + fineness + depth + 64) // 30 * 30)

    def view(self, cell: Cell, size: int, deadline: Deadline) -> tuple[View | list[Cell], int]:
        """The error on the cell, where errors near 2^size matter, or cells that cover its set; and the work."""
        space = self._space(cell.fineness, max(cell.depths))
        variables = {}
        for j, (name, (low, high)) in enumerate(zip(self.domain, _ends(self.domain, space.prec), strict=True)):
            i, depth = cell.indices[j], cell.depths[j]
            step = (high - low) * Interval.scaled(1, 1, -depth - 1, space.prec)
            if self.domain.ends[j][0] is self.domain.ends[j][1]:
                step *= 0
            centre, slope = low + step * (2 * i + 1), Model.constant(space, step)
            slope = replace(slope, terms={space.key(j): c for c in slope.terms.values()})
            span = ((centre - step) | (centre + step)).within(low | high).at(space.prec)
            variables[name] = Value(Model.constant(space, centre) + slope, span)
        expansion = Expansion(space, variables, deadline, dict(cell.sides))
        try:
            view = self._view(cell, expansion, size)
        except Unbounded as fault:
            # The fault may lie outside the set, which only cuts across the constraints can show.
            axis, names = fault.args[0], {name for g in cell.constraints for name in g.variables}
            axes = [j for j, name in enumerate(self.domain) if name in names and variables[name].model.heaviest() == j]
            view = cell.refined(None if axis is None else min([axis, *axes], key=cell.depths.__getitem__))
        return view, 300 + 100 * space.axes + expansion.work

    def _view(self, cell: Cell, expansion: Expansion, size: int) -> View | list[Cell]:
        space, negligible = expansion.space, size - cell.fineness
        open_, constraints = [], []
        for g in cell.constraints:
            model, span = expansion(g)
            if span.sign < 0:
                return []
            if not span.nonnegative:
                open_.append(g)
                constraints.append(model)
        cell = replace(cell, constraints=tuple(open_))
        if cell.known is None:
            cell = replace(cell, known=Model(space, {}), live=self.everyone, with_f=True)
        known, rough = replace(cell.known or Model(space, {}), space=space), Model(space, {})
        live, with_f = cell.live, cell.with_f
        f, span = expansion(self.formula if with_f else ZERO)
        if 0 < len(expansion.kinks) <= self.most_kinks and space.axes > 1:
            return cell.cases(next(iter(expansion.kinks)))
        if self.layer and live:
            done, rough, live = self.layer.expand(live, expansion, negligible, size + 1)
            known += done
        if f.blur <= negligible:
            known, with_f = known + f, False
        else:
            rough += f
        known = replace(known, blame=None)
        error = known + rough
        span = span.within(error.range()) if cell.with_f and not self.everyone else error.range()
        return View(replace(cell, known=known, live=live, with_f=with_f), error, span, constraints)

    def point(self, cell: Cell, s: Sequence[Fraction]) -> list[Fraction]:
        """Roughly the point of the domain that has the coordinates s in the cell."""
        shares = [(2 * i + 1 + t) / (2 << depth) for i, depth, t in zip(cell.indices, cell.depths, s, strict=True)]
        return [a + (b - a) * t for (a, b), t in zip(self.domain.ranges.values(), shares, strict=True)]

    def at(self, point: Sequence[Fraction], cell: Cell, size: int, deadline: Deadline) -> Interval | None:
        """Enclose the error at the point of the box nearest to `point`, if that is provably in the domain."""
        space = self._space(cell.fineness + 64, max(cell.depths))
        variables = {}
        for name, x, (low, high) in zip(self.domain, point, _ends(self.domain, space.prec), strict=True):
            span = Interval.of(x, space.prec).maximum(low).minimum(high).at(space.prec)
            variables[name] = Value(Model.constant(space, span), span)
        box = {name: value.range for name, value in variables.items()}
        try:
            if not all(evaluate(g, box, space.prec).nonnegative for g in self.domain.constraints):
                return None
            error = evaluate(self.formula, box, space.prec)
            if self.layer:
                expansion = Expansion(space._replace(degree=1), variables, deadline)
                done, rough, _ = self.layer.expand(self.everyone, expansion, size - cell.fineness - 64, size)
                error += (done + rough).range()
        except Unbounded:
            return None
        return error

    def place(self, cell: Cell) -> str:
        centre = self.point(cell, [Fraction(0)] * len(self.domain))
        return ", ".join(f"{name} = {float(x):.10g}" for name, x in zip(self.domain, centre, strict=True))


def _gaussians(network: RBFNetwork, output: int, domain: Domain) -> Formula:
    """An output as a sum of products of bells in one variable each, whose models are cheap and sharp."""
    total = number(network.rows[1][output])
    for alpha, centres, widths in zip(network.rows[0][output], network.centres, network.widths, strict=True):
        term = number(alpha)
        for name, c, s in zip(domain, centres, widths, strict=True):
            term *= apply("exp", (variable(name) - number(c)) ** 2 * (-1 / (2 * number(s) ** 2)))
        total += term
    return total


@functools.lru_cache(maxsize=64)
def _ends(domain: Domain, prec: int) -> list[tuple[Interval, Interval]]:
    try:
        return [(evaluate(low, {}, prec + 256), evaluate(high, {}, prec + 256)) for low, high in domain.ends]
    except Unbounded:
        raise NotReached("the ends of the domain cannot be enclosed") from None
