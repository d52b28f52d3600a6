"""Roots, integrals and pieces in plain floating point, for `sample`. No proof rests on these values."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from constructive.formula.closed import Closure
from constructive.formula.tree import Formula

Sample = Callable[[Formula, Mapping[str, Any]], Any]

_MOST_STEPS = 200
_ACCURACY, _DEEPEST, _MOST_PANELS = 1e-13, 40, 512
_BLOCK = 4096  # points that are integrated at a time


@functools.cache
def gauss_rule(count: int) -> tuple[Any, Any]:
    """Nodes and weights on [−1, 1]."""
    return np.polynomial.legendre.leggauss(count)


def sampled(node: Formula, sample: Sample, *args: Any) -> Any:
    """The value of a closed node, from those of its arguments."""
    closure, shape = node.value, np.broadcast_shapes(*map(np.shape, args))
    flat = [np.broadcast_to(arg, shape).ravel() for arg in args]
    leading = flat[: len(flat) - len(closure.parameters)]
    parameters = dict(zip(closure.parameters, flat[len(leading) :], strict=True))
    if closure.name and node.op != "where":
        from scipy import special

        return np.real(getattr(special, closure.name)(*parameters.values())).reshape(shape)
    rule: Any = {"root": solve, "integral": _integral, "where": _piece}[node.op]
    values = np.empty(len(flat[0]))
    step = _BLOCK if node.op == "integral" else max(len(values), 1)
    for block in (slice(start, start + step) for start in range(0, len(values), step)):
        values[block] = rule(
            closure, sample, {name: x[block] for name, x in parameters.items()}, *(x[block] for x in leading)
        )
    return values.reshape(shape)


def _piece(closure: Closure, sample: Sample, parameters: Mapping[str, Any], switch: Any) -> Any:
    values = np.full(len(switch), np.nan)
    for formula, chosen in zip(closure.formulas, (switch >= 0, switch < 0), strict=True):
        if chosen.any():
            values[chosen] = sample(formula, {name: x[chosen] for name, x in parameters.items()})
    return values


def _integral(closure: Closure, sample: Sample, parameters: Mapping[str, Any], a: Any, b: Any) -> Any:
    """Gauss's rule on panels, which are halved until that changes little. Each point has panels of its own."""

    nodes, weights = gauss_rule(10)

    def rule(rows: Any, start: Any, stop: Any) -> Any:
        t = start + (stop - start) * (1 + nodes[:, None]) / 2
        g = sample(closure.formulas[0], {name: x[rows] for name, x in parameters.items()} | {closure.bound: t})
        return (stop - start) / 2 * (weights @ g), np.abs(stop - start) / 2 * (weights @ np.abs(g))

    rows, total = np.arange(len(a)), np.zeros(len(a))
    whole, sizes = rule(rows, a, b)
    for depth in range(1, _DEEPEST + 1):
        middle = a / 2 + b / 2
        rows, a, b = np.tile(rows, 2), np.concatenate([a, middle]), np.concatenate([middle, b])
        halves, size = rule(rows, a, b)
        np.maximum.at(sizes, rows, size)
        is_open = np.tile(np.abs(halves.reshape(2, -1).sum(axis=0) - whole), 2) > _ACCURACY * sizes[rows]
        is_open &= (depth < _DEEPEST) & (np.bincount(rows)[rows] <= _MOST_PANELS)
        np.add.at(total, rows[~is_open], halves[~is_open])
        rows, a, b, whole = rows[is_open], a[is_open], b[is_open], halves[is_open]
        if not rows.size:
            break
    return total


def solve(closure: Closure, sample: Sample, parameters: Mapping[str, Any], low: Any, high: Any) -> Any:
    """Chandrupatla's method (1997): inverse quadratic interpolation where that is safe, and else bisection."""

    def h(y: Any, rows: Any) -> Any:
        return sample(closure.formulas[0], {name: x[rows] for name, x in parameters.items()} | {closure.bound: y})

    rows = np.arange(len(low))
    a, b, h_a, h_b = low, high, h(low, rows), h(high, rows)
    roots, share = np.where(np.abs(h_a) < np.abs(h_b), a, b), np.full(len(rows), 0.5)
    is_open = np.sign(h_a) * np.sign(h_b) < 0  # Rounding can hide the change of sign of a root at an end.
    for _ in range(_MOST_STEPS):
        rows, a, b, h_a, h_b, share = (array[is_open] for array in (rows, a, b, h_a, h_b, share))
        if not rows.size:
            break
        y = a + share * (b - a)
        h_y = h(y, rows)
        keeps_b = np.sign(h_y) == np.sign(h_a)
        c, h_c = np.where(keeps_b, a, b), np.where(keeps_b, h_a, h_b)
        a, h_a, b, h_b = y, h_y, np.where(keeps_b, b, a), np.where(keeps_b, h_b, h_a)
        roots[rows] = best = np.where(np.abs(h_a) <= np.abs(h_b), a, b)
        least_share = (2.0**-52 * np.abs(best) + 1e-300) / np.abs(b - a)
        is_open = (least_share < 0.5) & (np.abs(h_a) > 0)
        xi, phi = (a - b) / (c - b), (h_a - h_b) / (h_c - h_b)
        quadratic = h_a / (h_b - h_a) * h_c / (h_b - h_c) + (c - a) / (b - a) * h_a / (h_c - h_a) * h_b / (h_c - h_b)
        is_safe = (phi**2 < xi) & ((1 - phi) ** 2 < 1 - xi) & np.isfinite(quadratic)
        share = np.clip(np.where(is_safe, quadratic, 0.5), least_share, 1 - least_share)
    return roots
