"""Evaluate a network on its domain, within the allowance for rounding (proofs/evaluation.md)."""

from __future__ import annotations

import functools

import numpy as np

from constructive import enclose
from constructive.activation import activation_formula
from constructive.domain import Domain, approximate
from constructive.errors import InputError
from constructive.formula import number
from constructive.formula.tree import substitute
from constructive.network import AnyNetwork, Array, Network

_BLOCK = 1 << 14  # points tested at a time, so that they stay in cache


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
            inside[:, 0] &= np.logical_not(enclose.evaluate(constraint, columns).hi < 0)
    if not inside.all():
        point = points[np.argmin(inside.all(axis=1))].tolist()
        place = ", ".join(f"{name} = {x!r}" for name, x in zip(domain, point, strict=True))
        raise InputError(f"{place} is outside the domain, {domain}: use .network(x) for values without a guarantee")


def _units(network: AnyNetwork, points: Array) -> Array:
    units = enclose.hidden(network, points)
    if isinstance(network, Network) and (missing := np.isnan(units)).any():
        units[missing] = _precisely(network.activation, network.arguments(points)[missing])
    return units


def _precisely(activation: str, arguments: Array) -> Array:
    sigma = activation_formula(activation)
    return np.array([float(approximate(substitute(sigma, {"t": number(t)}))) for t in arguments.tolist()])
