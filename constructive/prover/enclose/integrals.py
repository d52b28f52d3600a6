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

_ALONG = variable("a") * (1 - variable("s")) + variable("b") * variable("s")
_DEEPEST = 50  # halvings, so that the ends of a panel are exact
# Tuned. These affect speed and sharpness, never the truth of a model.
_MOST_PANELS, _MOST_ENTRIES = 256, 1 << 22  # at one depth; an entry is one term, for one panel of one cell
_BLIND_DEPTH = 6  # to which a panel is halved though its model says nothing
_SHARE = 1 / 4  # of the remainder that more panels cannot remove


def integral(closure: Closure, terms: Basis, parameters: Mapping[str, Value], a: Value, b: Value) -> Value:
    """(b − a) times the integrand's mean over t = a(1 − s) + bs. Panels of s ∈ [0, 1] are halved while that helps."""
    cells = max(value.model.coefficients.shape[1] for value in (a, b, *parameters.values()))
    starts, parts, settled = np.zeros(1), [], np.zeros(cells)
    for depth in range(_DEEPEST + 1):
        width = 0.5**depth
        g = _integrand(closure, terms, parameters, a, b, starts, width, cells)
        is_halved = _is_worth_halving(g, len(starts), depth, settled)
        if not is_halved.all():
            parts.append(_sum_of_means(g, terms, ~is_halved).scaled(np.array([width])))
            settled = settled + parts[-1].remainder
        starts = np.concatenate([starts[is_halved], starts[is_halved] + width / 2])
        if not starts.size:
            break
    model = (b.model - a.model) * functools.reduce(operator.add, parts)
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
    """Its model, whose last axis runs over a panel. The columns are the cells, once for each panel."""
    wide, axis = basis(terms.variables + 1, terms.degree), terms.variables

    def repeated(array: Array) -> Array:
        return np.tile(array + np.zeros(cells), len(starts))

    def lifted(value: Value) -> Value:
        model, bounds = value.model, value.range()
        support = wide.support(wide.rows(terms.exponents[model.support.rows].astype(np.uint64) @ wide.places[:axis]))
        by_axis = np.insert(model.remainder_by_axis, axis, 0.0, axis=0)
        model = TaylorModel(support, repeated(model.coefficients), repeated(by_axis))
        return Value(model, Interval(repeated(bounds.lo), repeated(bounds.hi)))

    first = np.repeat(starts, cells)
    s = TaylorModel.axis(wide, axis, first + width / 2, np.full(len(first), width / 2))
    ends = {"a": lifted(a), "b": lifted(b), "s": Value(s, Interval(first, first + width))}
    boxes = {name: value.range() for name, value in ends.items()}
    t = Value(Modeller(wide, ends)(_ALONG)[0].model, ranges(_ALONG, boxes) & (boxes["a"] | boxes["b"]))
    variables = {name: lifted(value) for name, value in parameters.items()} | {closure.bound: t}
    g = Modeller(wide, variables)(closure.formulas[0])[0].model
    columns = np.zeros(len(first))  # A constant has only one.
    return TaylorModel(g.support, g.coefficients + columns, g.remainder_by_axis + columns)


def _is_worth_halving(g: TaylorModel, panels: int, depth: int, settled: Array) -> NDArray[np.bool_]:
    """A hint for each panel: whether, on some cell, its own axis adds much to the remainder."""
    along = g.remainder_by_axis[-2].reshape(panels, -1) * 0.5**depth
    others = np.delete(g.remainder_by_axis, -2, axis=0).sum(axis=0).reshape(panels, -1) * 0.5**depth
    is_known = along + others < np.inf
    floor = settled + np.where(is_known, others, 0.0).sum(axis=0)
    is_halved = np.where(is_known, along > _SHARE * floor, depth < _BLIND_DEPTH).any(axis=1)
    is_affordable = 2 * is_halved.sum() <= min(_MOST_PANELS, _MOST_ENTRIES / (len(settled) * g.support.basis.size))
    return np.asarray(is_halved & (is_affordable and depth < _DEEPEST))


def _sum_of_means(g: TaylorModel, terms: Basis, chosen: NDArray[np.bool_]) -> TaylorModel:
    """The sum, over the chosen panels, of g's mean along its last axis."""

    def summed(array: Array) -> Array:
        return array.reshape(len(array), len(chosen), -1)[:, chosen].sum(axis=1)

    support, means = _means(g.support, terms)
    by_axis = summed(g.remainder_by_axis)
    others = np.delete(by_axis, -2, axis=0)
    rounding = gamma(len(chosen) + terms.degree + 3) * summed(g.norm[None])[0]
    by_axis = others + by_axis[-2] * shares(others.copy())
    return TaylorModel.padded(support, means @ summed(g.coefficients), by_axis, rounding)


@functools.lru_cache(maxsize=256)
def _means(support: Support, terms: Basis) -> tuple[Support, Array]:
    """The map from coefficients to those of the mean along the last axis. That of sᵏ is 1/(k + 1), or 0 for odd k."""
    exponents = support.basis.exponents[support.rows]
    rows, targets = np.unique(terms.rows(exponents[:, :-1].astype(np.uint64) @ terms.places), return_inverse=True)
    matrix = np.zeros((len(rows), support.size))
    matrix[targets, np.arange(support.size)] = np.where(exponents[:, -1] % 2, 0.0, 1 / (exponents[:, -1] + 1))
    return terms.support(rows), matrix
