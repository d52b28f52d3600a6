"""Where a cell lies, roughly, and which way to cut it."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from constructive.checker.kernel.cells import Cell, CellModel, CellModeller, Plan
from constructive.checker.kernel.intervals import Unbounded
from constructive.checker.kernel.ledger import Halve, Restart
from constructive.checker.kernel.models import HIGHEST_DEGREE
from constructive.claims.domain import Domain
from constructive.errors import NotReached
from constructive.formula import Formula
from constructive.formula.activation import is_smooth
from constructive.formula.derivative import has_jumps
from constructive.formula.tree import fold, walk

_DEGREES = {
    2: 10,
    3: 8,
    4: 7,
    5: 7,
    6: 7,
    7: 5,
    8: 6,
    9: 5,
    10: 5,
    11: 4,
    12: 4,
    13: 3,
    14: 3,
}  # by the number of variables
_SMOOTH_DEGREES = {1: 9, 2: 7, 3: 6, 4: 6, 5: 6, 6: 5, 7: 5, 8: 3, 9: 3, 10: 3}
_KINKED_DEGREES = {1: 4, 2: 3, 3: 3}
_MOST_KINKS = 3  # whose sides are taken apart in one cell
_MOST_SYMBOLS = 192
_MOST_GAIN = 24  # bits, below which a smooth network does better without symbols
_DEEPEST = 2200  # halvings of one axis
_SPECK_DEPTH = 64  # halvings of every axis
FINEST = 5120  # bits
NEVER_NEGLIGIBLE = -(1 << 62)  # the logarithm of a scale at which nothing is folded


def fineness(cell: Cell) -> int:
    """By how many bits a remainder must lie below what matters, to be negligible. Each restart doubles it."""
    return 10 << cell.restarts


def precision(bits: int, cell: Cell) -> int:
    """The bits to compute with on a cell, if the result is wanted to `bits` of the size of its parts."""
    return (bits + fineness(cell) + max(cell.depths) + 64) // 30 * 30


def plan_for(cell: Cell, expression: CellModeller, bits: int, log2_scale: int) -> Plan:
    """A plan for an expression whose differences of about 2^log2_scale matter."""
    axes, shape = len(cell.depths), shape_of(expression)
    degree = min(HIGHEST_DEGREE, 7 + bits // 4) if axes == 1 else _DEGREES.get(axes, 2)
    if shape.depth:  # a deep network needs small cells whatever the degree
        degree = (_SMOOTH_DEGREES if shape.is_smooth else _KINKED_DEGREES).get(axes, 2)
    # In one variable, halving closes in on a kink, though not on a jump.
    most_kinks = 0 if axes == 1 and not shape.has_jumps else _MOST_KINKS
    symbols = 0 if shape.is_smooth and shape.log2_gain < _MOST_GAIN else _MOST_SYMBOLS
    return Plan(degree, precision(bits, cell), log2_scale - fineness(cell), log2_scale + 1, most_kinks, symbols)


class Shape(NamedTuple):
    """Of the networks that are modelled layer by layer. A plain remainder may grow by 2^log2_gain on its way."""

    depth: int
    log2_gain: float
    is_smooth: bool
    has_jumps: bool


@functools.lru_cache(maxsize=4)
def shape_of(expression: CellModeller) -> Shape:
    formulas = [expression.rest, *expression.domain.constraints]

    def rule(node: Formula, *args: tuple[int, float]) -> tuple[int, float]:
        depth, gain = max(args, default=(0, 0.0))
        if node.op == "affine" and depth and node in expression.hidden:
            gain += math.log2(1 + abs(node.value.weights).sum(axis=1).mean())
        return depth + (node.op == "activation"), gain

    is_smooth_throughout = all(is_smooth(node.value) for node in walk(formulas) if node.op == "activation")
    return Shape(*max(fold(formulas, rule)), is_smooth_throughout, has_jumps(formulas))


def share(cell: Cell) -> float:
    """Roughly the part of the domain that the cell stands for."""
    return math.ldexp(1, -sum(cell.depths) - len(cell.sides))


def point_in(domain: Domain, cell: Cell, coordinates: Sequence[Fraction]) -> list[Fraction]:
    """Roughly the point of the domain that has these coordinates, each in [−1, 1], in the cell."""
    point = []
    for (low, high), index, depth, s in zip(
        domain.ranges.values(), cell.indices, cell.depths, coordinates, strict=True
    ):
        point.append(low + (high - low) * (2 * index + 1 + s) / (2 << depth))
    return point


def speck(cell: Cell, coordinates: Sequence[Fraction]) -> Cell:
    """A tiny part of the cell, at the point with these coordinates."""
    parts = 1 << _SPECK_DEPTH
    offsets = [min(math.floor((s + 1) / 2 * parts), parts - 1) for s in coordinates]
    indices = tuple(index * parts + offset for index, offset in zip(cell.indices, offsets, strict=True))
    return replace(cell, depths=tuple(depth + _SPECK_DEPTH for depth in cell.depths), indices=indices, parts=None)


def moved_inward(coordinates: Sequence[Fraction], found: CellModel) -> list[list[Fraction]]:
    """Points nearby at which the constraints should be larger. A peak on the set's boundary may be no witness."""
    slopes = [
        sum(Fraction(g.terms.get(g.space.key(axis), 0), g.norm + 1) for g in found.constraints)
        for axis in range(len(coordinates))
    ]
    steps = [Fraction(1, 1 << bits) for bits in (8, 24, 40)] if any(slopes) else []
    return [[s + step * slope for s, slope in zip(coordinates, slopes, strict=True)] for step in steps]


def place(domain: Domain, point: Sequence[Fraction]) -> str:
    """The point, as a message gives it."""
    return ", ".join(f"{name} = {float(x):.10g}" for name, x in zip(domain, point, strict=True))


def refinement(cell: Cell, axis: int | None, upper_first: bool = False) -> Halve | Restart:
    """Halve the axis, or for None start again with more bits. Raise NotReached once either has gone too far."""
    if axis is None:
        if fineness(cell) >= FINEST:
            raise NotReached(f"{FINEST} bits of precision are not enough")
        return Restart()
    if cell.depths[axis] >= _DEEPEST:
        raise NotReached("the cells became too small")
    return Halve(axis, upper_first)


def worst_remainder(found: CellModel) -> tuple[float, int | None]:
    """The logarithm of the remainder that bears most on the expression, and the axis that would shrink it."""
    model = found.model
    remainders = [(g.log2_remainder - g.log2_mag + model.log2_mag, g.split_axis) for g in found.constraints]
    return max([(model.log2_remainder, model.split_axis), *remainders], key=lambda pair: pair[0])


def widest_axis(found: CellModel) -> int | None:
    """The least divided of the axes along which the expression or a constraint varies most."""
    axes = [axis for model in (found.model, *found.constraints) if (axis := model.steepest_axis()) is not None]
    return min(axes, key=found.cell.depths.__getitem__, default=None)


def axis_after(fault: Unbounded, domain: Domain, cell: Cell) -> int | None:
    """The fault may lie outside the set, which only cuts across the constraints can show."""
    if fault.split_axis is None:
        return None
    names = {name for g in cell.constraints for name in g.variables}
    across = [axis for axis, (name, (low, high)) in enumerate(domain.ranges.items()) if name in names and low < high]
    return min([fault.split_axis, *across], key=cell.depths.__getitem__)
