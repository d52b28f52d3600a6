"""Roots, integrals and pieces in plain floating point, for `sample`. No proof rests on these values."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from constructive.formula.closed import Closure
from constructive.formula.tree import Formula

Sample = Callable[[Formula, Mapping[str, Any]], Any]

_MOST_STEPS = 200
_MOST_PANELS = 100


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
    return rule(closure, sample, parameters, *leading).reshape(shape)


def _piece(closure: Closure, sample: Sample, parameters: Mapping[str, Any], switch: Any) -> Any:
    values = np.full(len(switch), np.nan)
    for formula, chosen in zip(closure.formulas, (switch >= 0, switch < 0), strict=True):
        if chosen.any():
            values[chosen] = sample(formula, {name: x[chosen] for name, x in parameters.items()})
    return values


def _integral(closure: Closure, sample: Sample, parameters: Mapping[str, Any], a: Any, b: Any) -> Any:
    from scipy.integrate import quad_vec

    is_defined = np.ones(len(a), bool)

    def integrand(s: float) -> Any:
        values = (b - a) * sample(closure.formulas[0], {**parameters, closure.bound: a + s * (b - a)})
        is_defined[~np.isfinite(values)] = False
        return np.where(is_defined, values, 0.0)

    total = quad_vec(integrand, 0, 1, epsrel=1e-13, norm="max", limit=_MOST_PANELS)[0] if len(a) else a
    return np.where(is_defined, total, np.nan)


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
