"""The allowance of proofs/evaluation.md for evaluating a network in floating point, in exact arithmetic."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from constructive.checker.intervals import enclose_boxes, evaluate, fraction
from constructive.checker.layer import exact
from constructive.claims.claim import Arithmetic
from constructive.claims.domain import Domain
from constructive.claims.network import AnyNetwork, Array, Network, RBFNetwork
from constructive.claims.slopes import require_activation, size_and_slope
from constructive.runtime.budget import Deadline

# The unit roundoff, the least normal number, and the size that nothing may reach.
_FORMATS = {
    "float64": (Fraction(1, 2**53), Fraction(1, 2**1022), 2**1000),
    "float32": (Fraction(1, 2**24), Fraction(1, 2**126), 2**120),
}


class _Infinite(Exception):
    """The allowance is infinite."""


def allowance(domain: Domain, network: AnyNetwork, arithmetic: Arithmetic, deadline: Deadline) -> list[Fraction] | None:
    """At least the allowance of each output, or None if it is infinite.

    Raise InputError or NotReached unless the activation is defined on all its arguments.
    """
    spans, slips = [], []
    for ends, *floats in zip(domain.ends, domain.low.tolist(), domain.high.tolist(), strict=True):
        enclosed = [evaluate(end, {}, 256) for end in ends]
        pairs = [
            (end.value,) if end.op == "number" else (fraction(x.lo), fraction(x.hi))
            for end, x in zip(ends, enclosed, strict=True)
        ]
        spans.append((min(pairs[0]), max(pairs[1])))
        slips.append(max(abs(x - Fraction(near)) for pair, near in zip(pairs, floats, strict=True) for x in pair))
    rounded = np.maximum(abs(domain.low), abs(domain.high)).tolist()
    sizes = [max(-low, high, Fraction(x)) for (low, high), x in zip(spans, rounded, strict=True)]
    if isinstance(network, Network):
        rows, scale = exact(np.column_stack([network.weights, network.biases]))
        low, high = _arguments(rows, scale, spans)
        require_activation(network.activation, low, high, enclose_boxes, deadline)
    deadline.enforce()
    if arithmetic == "exact":
        return [Fraction(0)] * network.outputs
    u, eta, huge = _FORMATS[arithmetic]
    try:
        if arithmetic == "float32":
            _require(all(_is_float32(a) for a in vars(network).values() if isinstance(a, np.ndarray)))
        if isinstance(network, Network):
            gamma = _gamma(network.inputs + 1, u)
            reach, unit = _dot(abs(rows), scale, [*sizes, Fraction(1)])
            _require(reach.max(initial=0) * unit < huge)
            factors = [*(gamma * x + d for x, d in zip(sizes, slips, strict=True)), gamma]
            errors, unit = _dot(abs(rows), scale, factors)
            deadline.enforce()
            underflow = (network.inputs + 1) * eta
            # The arguments as computed, of which the activation's bounds must hold too.
            low, high = _arguments(rows, scale, spans, factors)
            low, high = _outward(low - underflow, high + underflow)
            require_activation(network.activation, low, high, enclose_boxes, deadline)
            found = size_and_slope(network.activation, low, high, enclose_boxes)
            _require(math.isfinite(found.size + found.slope))
            size, slope = Fraction(found.size), Fraction(found.slope)
            # Each unit errs by at most errors·unit + shared.
            errors, unit = np.minimum(errors, math.ceil(2 * size / slope / unit), dtype=object), unit * slope
            shared = slope * underflow + Fraction(found.flat) + found.ulps * u * size
        else:
            errors, unit = _gaussian(network, sizes, slips, huge, deadline)
            size, shared = Fraction(1), _gamma(network.inputs + 5, u) + 7 * u
        gamma, allowances = _gamma(network.neurons + 1, u), []
        for coefficients, offset in zip(*network.rows, strict=True):
            deadline.enforce()
            alphas, scale = exact(abs(coefficients))
            total = alphas.sum() * Fraction(2) ** scale
            units = (alphas * errors).sum() * Fraction(2) ** scale * unit + total * shared
            terms = total * size + units + abs(Fraction(offset))
            _require(terms < huge)
            allowances.append(units + gamma * terms + (network.neurons + 1) * eta)
    except _Infinite:
        return None
    return allowances


def _require(condition: bool) -> None:
    if not condition:
        raise _Infinite


def _gamma(k: int, u: Fraction) -> Fraction:
    _require(2 * k * u < 1)
    return k * u / (1 - k * u)


def _is_float32(values: Array) -> bool:
    with np.errstate(all="ignore"):
        return bool((values.astype(np.float32) == values).all())


def _dot(rows: Any, scale: int, factors: list[Fraction]) -> tuple[Any, Fraction]:
    """rows · 2^scale · factors, as integers and their unit."""
    common = math.lcm(*(x.denominator for x in factors))
    return rows.dot(np.array([int(x * common) for x in factors], object)), Fraction(2) ** scale / common


def _arguments(
    rows: Any, scale: int, spans: list[tuple[Fraction, Fraction]], errors: Sequence[Fraction] = ()
) -> tuple[Fraction, Fraction]:
    """The range of all w·x + b over the box, widened by |row|·errors."""
    spans = [*spans, (Fraction(1), Fraction(1))]
    middles = [(low + high) / 2 for low, high in spans]
    radii = [(high - low) / 2 + e for (low, high), e in zip(spans, errors or [Fraction(0)] * len(spans), strict=True)]
    both = np.hstack([rows, abs(rows)])
    lows, unit = _dot(both, scale, [*middles, *(-r for r in radii)])
    highs, _ = _dot(both, scale, [*middles, *radii])
    return min(lows, default=0) * unit, max(highs, default=0) * unit


def _outward(low: Fraction, high: Fraction) -> tuple[Fraction, Fraction]:
    """Slightly wider ends that are short enough to print."""
    return Fraction(math.floor(low * 2**200), 2**200), Fraction(math.ceil(high * 2**200), 2**200)


def _gaussian(
    network: RBFNetwork, sizes: list[Fraction], slips: list[Fraction], huge: int, deadline: Deadline
) -> tuple[Any, Fraction]:
    """min(Σ dⱼ/sᵢⱼ, 1) for each unit, rounded up to integers of a unit."""
    errors = []
    for centres, widths in zip(network.centres.tolist(), network.widths.tolist(), strict=True):
        deadline.enforce()
        for x, c, s in zip(sizes, map(Fraction, centres), map(Fraction, widths), strict=True):
            _require(max(x + abs(c), ((x + abs(c)) / s) ** 2) < huge)
        errors.append(math.ceil(min(sum(d / Fraction(s) for d, s in zip(slips, widths, strict=True)), 1) * 2**200))
    return np.array(errors, object), Fraction(1, 2**200)
