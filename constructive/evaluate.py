"""Evaluate a network on its domain, within the allowance for rounding (proofs/evaluation.md)."""

from __future__ import annotations

import contextlib
import functools
import math
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from constructive import enclose
from constructive.activation import activation_formula
from constructive.domain import Domain
from constructive.errors import InputError, NotReached
from constructive.formula import Formula, number
from constructive.formula.sample import nearest_float
from constructive.network import AnyNetwork, Array, Network

_BLOCK = 1 << 14  # points tested at a time, so that they stay in cache
_PRECISIONS = (128, 512, 2048, 16384)  # bits
_NEAR = 2.0**-44  # relative: a change in a point that counts as rounding
_PLACES = 64  # binary places: the allowance grants an absolute error of at least 2⁻⁴⁷


def evaluate(network: AnyNetwork, domain: Domain, points: Array) -> Array:
    """The outputs, of shape (points, outputs). Raise InputError if a point is outside the domain."""
    for start in range(0, len(points), _BLOCK):
        _require_inside(domain, points[start : start + _BLOCK])
    return network.combine(points, functools.partial(_units, network))


def _require_inside(domain: Domain, points: Array) -> None:
    """A point within rounding of the boundary of an inequality counts as inside."""
    inside = (domain.low <= points) & (points <= domain.high)
    if domain.constraints and inside.all():
        columns = {name: enclose.Interval(x, x) for name, x in zip(domain, points.T, strict=True)}
        for constraint in domain.constraints:
            value = enclose.evaluate(constraint, columns)
            inside[:, 0] &= np.logical_not(value.hi < 0)
            doubtful = inside[:, 0] & np.logical_not(value.lo >= 0)
            if doubtful.any():
                inside[doubtful, 0] = _on_boundary(constraint, domain, points[doubtful])
    if not inside.all():
        point = points[np.argmin(inside.all(axis=1))].tolist()
        place = ", ".join(f"{name} = {x!r}" for name, x in zip(domain, point, strict=True))
        raise InputError(f"{place} is outside the domain, {domain}: use .network(x) for values without a guarantee")


@np.errstate(all="ignore")
def _on_boundary(constraint: Formula, domain: Domain, points: Array) -> NDArray[np.bool_]:
    """Where float64 leaves the sign open: whether the boundary is the cause, not cancellation or overflow."""
    from constructive.check import intervals

    reach = np.abs(points) * _NEAR
    at, near = (
        enclose.evaluate(
            constraint,
            {name: enclose.Interval(x - r, x + r) for name, x, r in zip(domain, points.T, k * reach.T, strict=True)},
        )
        for k in (0, 1)
    )
    found = np.zeros(len(points), bool) | ((2 * (at.hi - at.lo) <= near.hi - near.lo) & np.isfinite(near.hi - near.lo))
    for i in np.flatnonzero(~found):
        exact = {name: (number(x),) * 2 for name, x in zip(domain, points[i].tolist(), strict=True)}
        found[i] = intervals.enclose_boxes(constraint, [exact])[0][1] >= 0
    return found


def _units(network: AnyNetwork, points: Array) -> Array:
    units = enclose.hidden(network, points)
    if isinstance(network, Network) and (missing := np.isnan(units)).any():
        arguments = network.arguments(points)[missing].tolist()
        units[missing] = [_precisely(network.activation, argument) for argument in arguments]
    return units


def _precisely(activation: str, argument: float) -> float:
    """σ at the argument, for a formula that cancels or overflows in float64."""
    from constructive.check import intervals

    for precision in _PRECISIONS if math.isfinite(argument) else ():
        with contextlib.suppress(intervals.Unbounded):
            t = intervals.Interval.of(argument, precision)
            low, high = intervals.evaluate(activation_formula(activation), {"t": t}, precision).integers(-_PLACES)
            if high - low <= 2:
                return nearest_float(Fraction(low + high, 2 << _PLACES))
    raise NotReached(f"the activation {activation} cannot be evaluated accurately at t = {argument!r}")
