"""The allowance for evaluating a network in floating point (proofs/evaluation.md)."""

from __future__ import annotations

import functools
from fractions import Fraction

import numpy as np

from constructive.claims.claim import Arithmetic
from constructive.claims.domain import Domain
from constructive.claims.network import AnyNetwork, Network
from constructive.claims.slopes import NAMED, Slopes, size_and_slope
from constructive.errors import NotReached
from constructive.prover.enclose import enclose_boxes
from constructive.prover.enclose.rounding import Array, above, down, gamma, ieee, up
from constructive.prover.error import exact_ends

# The unit roundoff, the least normal number, and a size that is safe from overflow.
_FORMATS = {"float64": (2.0**-53, 2.0**-1022, 2.0**1000), "float32": (2.0**-24, 2.0**-126, 2.0**120)}


def argument_range(domain: Domain, network: Network, error: Array | float = 0.0) -> tuple[Fraction, Fraction]:
    """Enclose every w·x + b on the domain's box, widened by `error`."""
    if not network.neurons:
        return Fraction(0), Fraction(0)
    low, high = exact_ends(domain)
    ends = np.array([network.weights * low.lo, network.weights * high.hi])
    slack = above(gamma(network.inputs + 1) * (np.abs(ends).max(axis=0).sum(axis=1) + np.abs(network.biases)) + error)
    least = down(ends.min(axis=0).sum(axis=1) + network.biases - slack).min()
    most = up(ends.max(axis=0).sum(axis=1) + network.biases + slack).max()
    if not max(-least, most) < 1e300:
        raise NotReached("the arguments of the network's activation overflow float64")
    return Fraction(least), Fraction(most)


def activation_range(domain: Domain, network: Network, arithmetic: Arithmetic) -> tuple[Fraction, Fraction, Slopes]:
    """A range that holds every argument of σ, exact or computed in that arithmetic, and the bounds on σ there."""
    with ieee():
        low, high = argument_range(domain, network, _arguments(domain, network, arithmetic)[1])
    return low, high, size_and_slope(network.activation, low, high, enclose_boxes)


def allowance(domain: Domain, network: AnyNetwork, arithmetic: Arithmetic) -> Array:
    """How far the network, evaluated in that arithmetic on the domain, can be from exact, for each output."""
    if arithmetic == "exact":
        return np.zeros(network.outputs)
    u, tiny, safe = _FORMATS[arithmetic]
    count, (heights, offset) = network.neurons + 1, network.rows
    with ieee():
        if isinstance(network, Network):
            parameters = network.weights, network.biases
            reach, shift = _arguments(domain, network, arithmetic)
            if not (reach + shift < min(safe, 1e299)).all():
                return np.full(network.outputs, np.inf)
            sigma = NAMED.get(network.activation) or activation_range(domain, network, arithmetic)[2]
            size = sigma.size
            units = np.minimum(sigma.slope * shift + sigma.flat, 2 * size) + sigma.ulps * u * size
        else:
            parameters = network.centres, network.widths
            reach = _extents(domain) + np.abs(network.centres)
            reach = np.maximum(reach, (reach / network.widths) ** 2)
            moved = np.minimum((_slips(domain) / network.widths).sum(axis=1), 1.0)
            size, units = 1.0, _rounds(network.inputs + 5, u) + moved + 7 * u
        total = np.abs(heights) @ (size + units) + np.abs(offset)
        result = above(np.abs(heights) @ units + _rounds(count, u) * total + count * tiny)
        usable = bool((above(reach) < safe).all() and (above(total) < safe).all())
        if arithmetic == "float32":
            usable = usable and all((p.astype(np.float32) == p).all() for p in (*parameters, heights, offset))
        return np.where(usable & (result < np.inf), result, np.inf)


def _rounds(count: int, u: float) -> float:
    return count * u / (1 - count * u) if count * u < 0.5 else np.inf


def _arguments(domain: Domain, network: Network, arithmetic: Arithmetic) -> tuple[Array, Array]:
    """For each neuron, the summed sizes of the terms of w·x + b, and the error in computing it."""
    u, tiny, _ = _FORMATS[arithmetic]
    weights, count = np.abs(network.weights), network.inputs + 1
    reach = weights @ _extents(domain) + np.abs(network.biases)
    return reach, above(_rounds(count, u) * reach + weights @ _slips(domain) + count * tiny)


def _extents(domain: Domain) -> Array:
    low, high = exact_ends(domain)
    return np.maximum.reduce([low.size, high.size, np.abs(domain.low), np.abs(domain.high)])


@functools.lru_cache(maxsize=64)
def _slips(domain: Domain) -> Array:
    """How far each variable's ends are from their nearest floats; exactly, where they are rational."""
    slips = []
    for j, (pair, *floats) in enumerate(zip(domain.ends, domain.low.tolist(), domain.high.tolist(), strict=True)):
        distances = [
            float(abs(end.value - Fraction(x))) if end.op == "number" else max(x - bounds.lo[j], bounds.hi[j] - x)
            for end, x, bounds in zip(pair, floats, exact_ends(domain), strict=True)
        ]
        slips.append(max(distances))
    return above(np.array(slips))
