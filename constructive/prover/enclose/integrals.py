"""The Taylor model of an integral, from models of its integrand that have one more axis (proofs/special.md)."""

from __future__ import annotations

import functools
import operator
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from constructive.formula import variable
from constructive.formula.closed import Closure
from constructive.prover.enclose.basis import Basis, Support, basis
from constructive.prover.enclose.formulas import Modeller, Value
from constructive.prover.enclose.interval import Interval
from constructive.prover.enclose.model import TaylorModel, shares
from constructive.prover.enclose.ranges import ranges
from constructive.prover.enclose.rounding import Array, gamma

_FROM_A_TO_B = variable("a") * (1 - variable("s")) + variable("b") * variable("s")
_PANEL_AXIS = -2  # the row of an integrand's `remainder_by_axis` that belongs to s; the last is for rounding
_MOST_HALVINGS = 50  # so that the ends and the middle of a panel are exact
# Tuned. These affect speed and sharpness, never the truth of a model.
_MOST_PANELS, _MOST_ENTRIES = 256, 1 << 22  # at one depth; an entry is one term, for one panel of one cell
_HALVINGS_WITHOUT_A_MODEL = 6  # So often a panel is halved although its model says nothing.
_NEGLIGIBLE = 1 / 4  # A panel is left whole if it adds at most this share of the remainder that no halving removes.


def integral(closure: Closure, terms: Basis, parameters: Mapping[str, Value], a: Value, b: Value) -> Value:
    """(b − a) times the integrand's mean over t = a(1 − s) + bs. Panels of s ∈ [0, 1] are halved while that helps."""
    cells = max(value.model.coefficients.shape[1] for value in (a, b, *parameters.values()))
    # Each s in [0, 1] is in a panel that is counted in `sums`, or in one that begins at one of the `starts`.
    starts = np.zeros(1)
    sums: list[TaylorModel] = []
    for depth in range(_MOST_HALVINGS + 1):
        width = 0.5**depth
        g = _integrand(closure, terms, parameters, a, b, starts, width, cells)
        is_halved = _is_worth_halving(g, len(starts), depth, sums)
        is_halved &= depth < _MOST_HALVINGS
        if not is_halved.all():
            sums.append(_sum_of_means(g, terms, ~is_halved).scaled(np.array([width])))
        starts = np.concatenate([starts[is_halved], starts[is_halved] + width / 2])
        if not starts.size:
            break
    model = (b.model - a.model) * functools.reduce(operator.add, sums)
    return Value(model, model.range())


def _integrand(
    closure: Closure,
    terms: Basis,
    parameters: Mapping[str, Value],
    a: Value,
    b: Value,
    starts: Array,
    width: float,
    cells: int,
) -> TaylorModel:
    """The integrand's model, whose last axis runs over a panel. The columns are the cells, once for each panel."""
    wide, axis = basis(terms.variables + 1, terms.degree), terms.variables

    def repeated(array: Array) -> Array:
        return np.tile(array + np.zeros(cells), len(starts))

    def with_panel_axis(value: Value) -> Value:
        """The same function, which does not vary along the new axis."""
        model, bounds = value.model, value.range()
        exponents = terms.exponents[model.support.rows]
        support = wide.support(wide.rows(exponents.astype(np.uint64) @ wide.places[:axis]))
        by_axis = np.insert(model.remainder_by_axis, axis, 0.0, axis=0)
        model = TaylorModel(support, repeated(model.coefficients), repeated(by_axis))
        return Value(model, Interval(repeated(bounds.lo), repeated(bounds.hi)))

    start = np.repeat(starts, cells)
    radius = np.full(len(start), width / 2)
    s = Value(TaylorModel.axis(wide, axis, start + radius, radius), Interval(start, start + width))
    a, b = with_panel_axis(a), with_panel_axis(b)
    (t,) = Modeller(wide, {"a": a, "b": b, "s": s})(_FROM_A_TO_B)
    t_bounds = ranges(_FROM_A_TO_B, {"a": a.range(), "b": b.range(), "s": s.range()})
    t_bounds &= a.range() | b.range()
    variables = {name: with_panel_axis(value) for name, value in parameters.items()}
    variables[closure.bound] = Value(t.model, t_bounds)
    g = Modeller(wide, variables)(closure.formulas[0])[0].model
    # A constant has one column only, and adding zeros gives it all of them.
    zeros = np.zeros(len(start))
    return TaylorModel(g.support, g.coefficients + zeros, g.remainder_by_axis + zeros)


def _is_worth_halving(g: TaylorModel, panels: int, depth: int, sums: list[TaylorModel]) -> NDArray[np.bool_]:
    """A hint for each panel: whether, on some cell, its own axis adds much to the remainder."""
    by_axis = g.remainder_by_axis.reshape(len(g.remainder_by_axis), panels, -1) * 0.5**depth
    from_panel = by_axis[_PANEL_AXIS]
    from_others = np.delete(by_axis, _PANEL_AXIS, axis=0).sum(axis=0)
    is_known = from_panel + from_others < np.inf
    lasting = sum(model.remainder for model in sums) + np.where(is_known, from_others, 0.0).sum(axis=0)
    is_halved = np.where(is_known, from_panel > _NEGLIGIBLE * lasting, depth < _HALVINGS_WITHOUT_A_MODEL).any(axis=1)
    most_panels = min(_MOST_PANELS, _MOST_ENTRIES / (len(lasting) * g.support.basis.size))
    return np.asarray(is_halved & (2 * is_halved.sum() <= most_panels))


def _sum_of_means(g: TaylorModel, terms: Basis, chosen: NDArray[np.bool_]) -> TaylorModel:
    """The sum, over the chosen panels, of g's mean along its last axis."""

    def summed(array: Array) -> Array:
        return array.reshape(len(array), len(chosen), -1)[:, chosen].sum(axis=1)

    support, means = _means(g.support, terms)
    by_axis = summed(g.remainder_by_axis)
    # The result has no axis for the panel, so that part of the remainder is shared among the other axes.
    others = np.delete(by_axis, _PANEL_AXIS, axis=0)
    by_axis = others + by_axis[_PANEL_AXIS] * shares(others)
    # A term is summed over the panels, multiplied by a rounded mean, and summed over the powers of s.
    rounding = gamma(len(chosen) + terms.degree + 3) * summed(g.norm[None])[0]
    return TaylorModel.padded(support, means @ summed(g.coefficients), by_axis, rounding)


@functools.lru_cache(maxsize=256)
def _means(support: Support, terms: Basis) -> tuple[Support, Array]:
    """The map from coefficients to those of the mean along the last axis. That of sᵏ is 1/(k + 1), or 0 for odd k."""
    exponents = support.basis.exponents[support.rows]
    others, powers = exponents[:, :-1], exponents[:, -1]
    rows, targets = np.unique(terms.rows(others.astype(np.uint64) @ terms.places), return_inverse=True)
    matrix = np.zeros((len(rows), support.size))
    matrix[targets, np.arange(support.size)] = np.where(powers % 2, 0.0, 1 / (powers + 1))
    return terms.support(rows), matrix
