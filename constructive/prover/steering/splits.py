"""Along which axes to halve the cells that are not settled, when to split one at a kink, and when to give up."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from constructive.formula.tree import JUMPS
from constructive.prover.cells import Bisection, Cells
from constructive.prover.enclose.basis import Indices
from constructive.prover.enclose.model import AXES, ROUNDING
from constructive.prover.enclose.rounding import FLOOR, Array
from constructive.prover.goal import Goal
from constructive.prover.modeller import CellModeller, Models

_MOST_HALVINGS = 4  # of one cell before it is modelled again
_MOST_KINKS = 3  # that cross a cell which is split at one of them
_LEAST_ROOM = 0.01
_DEAR = 2e-4  # the work of a cell, from which it is halved again only if it is sure to fail
_MANY_INPUTS = 7  # from which nobody can tell that without a new model
_USELESS = 1e100  # A relative remainder beyond this tells nothing of the axes.
_NARROWEST_AT_A_JUMP = 2.0**-44  # of a range
_BLIND = 0.01  # the weight of mere width, beside the axes that are blamed for a useless model
TIE_BREAK = 1e-6  # Of axes that gain alike, the widest is halved.


class Gains(NamedTuple):
    """What halving each axis of each cell would take off its remainder, and the cells where that is nothing."""

    by_axis: Array  # (cells, inputs), relative to the goal's scale
    stuck: NDArray[np.bool_]


def gains(modeller: CellModeller, cells: Cells, models: Models, peaks: Array, goal: Goal) -> Gains:
    is_open = ~(cells.upper < goal.thresholds)
    relative = np.where(is_open, models.remainder_by_axis / goal.scale, 0.0)
    by_axis = relative[AXES].sum(axis=2).T + _constraint_gains(models)
    rounding = relative[ROUNDING].sum(axis=1)
    widths = cells.widths_in(modeller.domain)
    divisible = cells.divisible & modeller.relevant
    if modeller.has_jumps:  # No halving shrinks a jump, and near 0 there are floats for a thousand of them.
        divisible &= widths > _NARROWEST_AT_A_JUMP
    unknown = ~(by_axis.sum(axis=1) + rounding < _USELESS)
    by_axis = np.where(unknown[:, None], models.culprits[AXES].T + _BLIND * widths, by_axis)
    # What an axis that cannot be halved would gain is as final as rounding.
    rounding = np.where(unknown, 0.0, rounding + (by_axis * ~divisible).sum(axis=1))
    by_axis *= divisible

    # Rounding shrinks with the polynomial, so it is final only once that is nearly flat.
    truncation = by_axis.sum(axis=1)
    variation = (np.abs(models.coefficients[1:]).sum(axis=0) / goal.scale * is_open).sum(axis=1)
    gap = np.where(is_open, (goal.thresholds - np.maximum(peaks, goal.floor)) / goal.scale, np.inf).min(axis=1)
    stuck = (truncation < rounding / 4) & (gap < 4 * rounding) & ~(variation > 64 * rounding)
    if modeller.has_rounding:  # A network's rounding is far larger than our own, so it is worth closing in on.
        # Under a relative tolerance the gap closes at a zero of f, and so does the rounding.
        stuck &= ((gap < rounding) & goal.two_sided) | (variation + truncation < rounding / 16)
    if modeller.has_jumps:  # One side of a kink may be a mere sliver, whose place a message should give.
        stuck &= ~cells.sides.any(axis=1) | (widths.min(axis=1) < _NARROWEST_AT_A_JUMP**0.5)
    stuck |= ~divisible.any(axis=1)

    # So the axes along which the polynomial moves share the rounding, and every divisible axis gains a little.
    moving = (modeller.terms.full.powers @ np.abs(models.coefficients).sum(axis=2)).T
    moving = np.fmin(moving / moving.sum(axis=1, keepdims=True), 1.0)
    by_axis += (moving + 1e-3 * widths) * divisible * (rounding[:, None] + 1e-200)
    return Gains(by_axis * (1 + TIE_BREAK * widths), stuck)


def _constraint_gains(models: Models) -> Array | float:
    """The remainders of the conditions that cut each cell, relative to their norms."""
    total: Array | float = 0.0
    for model, _, side in models.conditions:
        total = total + np.where(side, np.fmin(model.remainder_by_axis[AXES] / (model.norm + FLOOR), 1.0), 0.0).T
    return total


def split_kinks(modeller: CellModeller, models: Models) -> Indices:
    """For each cell, the kink whose two sides are best taken apart, or −1 if halving the cell is better."""
    count = len(models.empty)
    best, deepest, crossings = np.full(count, -1), np.zeros(count), np.zeros(count, int)
    if not models.kinks:
        return best
    for index, (switch, bounds, side) in enumerate(models.kinks):
        depth = np.minimum(-bounds.lo, bounds.hi)  # It is positive if the kink may cross the cell.
        if modeller.kinks[index].op in JUMPS:  # A jump is as large on a cell that it only touches.
            depth = np.where(depth > 0, bounds.hi - bounds.lo, depth)
        crossings += depth > 0
        is_better = (side == 0) & (depth > deepest) & (switch.remainder < depth / 4)
        best = np.where(is_better, index, best)
        deepest = np.where(is_better, depth, deepest)
    # A split at a kink does nothing for the remainder of the first layer.
    is_worth_it = (models.remainder > 1.5 * models.layer_remainder).any(axis=1)
    return np.where(is_worth_it & (crossings <= _MOST_KINKS), best, -1)


def first_cells(modeller: CellModeller) -> Cells:
    """The domain, cut into as many cells as cost about the same as one."""
    whole = modeller.whole()
    halvings = min(modeller.costs.free_halvings(whole), 2 + 2 * modeller.inputs)
    wanted = whole.divisible & modeller.relevant
    return bisected(whole, wanted * 1.0, halvings, halvings) if wanted.any() else whole


def smaller_cells(modeller: CellModeller, cells: Cells, by_axis: Array, room: Array, alone: bool) -> Cells:
    """Halve the cells until their remainders should fit their room. They are `alone` if no other cells wait."""
    # A few cells cost no more than one, so a thin feature is closed in on several halvings at a time.
    least = min(max(1, modeller.costs.free_halvings(cells)), _MOST_HALVINGS) if alone else 1
    most, aim = max(least, min(modeller.inputs + 1, _MOST_HALVINGS)), 1 / 3
    if modeller.costs.of_one(cells) > _DEAR:  # The checker follows our cells, and pays far more for each needless one.
        most, aim = most if modeller.inputs < _MANY_INPUTS else least, 2.0
    return bisected(cells, by_axis, least, most, aim * np.fmax(room, _LEAST_ROOM), modeller.order)


def bisected(cells: Cells, by_axis: Array, least: int, most: int, enough: Array | float = 0.0, order: int = 1) -> Cells:
    """Halve each cell from `least` to `most` times, along the axes that gain most, until its remainder is `enough`.

    The remainder is the sum of a row of `by_axis`, and is taken to scale as the cell's size to the power `order`.
    """
    bisection = Bisection(cells)
    enough = np.broadcast_to(enough, len(cells))
    for turn in range(most):
        total = by_axis.sum(axis=1)
        rows = np.arange(len(total)) if turn < least else np.flatnonzero(total > enough[bisection.parents])
        if not rows.size:
            break
        axes = by_axis[rows].argmax(axis=1)
        bisection.halve(rows, axes)
        gained = by_axis[rows, axes] / 2
        predicted = by_axis.copy()
        predicted[rows, axes] = gained
        predicted[rows] *= ((1 - gained / total[rows]) ** (order - 1))[:, None]
        by_axis = np.concatenate([predicted, predicted[rows]])
    return bisection.cells()
