"""Sums and products of networks, as networks (proofs/closure.md)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from constructive import limits
from constructive.claims.network import Array, Network, RBFNetwork, ShallowNetwork
from constructive.errors import InputError

AnyKind = TypeVar("AnyKind", RBFNetwork, ShallowNetwork)


def aligned(networks: Sequence[AnyKind]) -> list[AnyKind]:
    """The networks with their inputs in one order: that of the first whose inputs have names."""
    names = next((network.names for network in networks if network.names), None)
    if names is None or any(network.inputs != len(names) for network in networks):
        return list(networks)
    return [network.bound_to(names).named(names) for network in networks]


def same_units(f: ShallowNetwork, g: ShallowNetwork) -> bool:
    """Whether the units of both can stand in one hidden layer."""
    return f.inputs == g.inputs and getattr(f, "activation", None) == getattr(g, "activation", None)


def joined(networks: Sequence[ShallowNetwork], rows: Sequence[Array], offsets: Array) -> ShallowNetwork:
    """One network with the units of all, given each one's new coefficients as `rows` has them."""

    def gathered(name: str) -> Array:
        return np.concatenate([getattr(network, name) for network in networks])

    first = networks[0]
    coefficients, offset = np.hstack(rows), offsets.reshape(first.offset.shape)
    coefficients = coefficients if offset.ndim else coefficients[0]
    if isinstance(first, Network):
        return Network(gathered("weights"), gathered("biases"), coefficients, offset, first.activation).named(
            first.names
        )
    return RBFNetwork(gathered("centres"), gathered("widths"), coefficients, offset).named(first.names)


def multiply(f: RBFNetwork, g: RBFNetwork) -> RBFNetwork:
    """The product of two Gaussian networks, exact but for the rounding of its parameters to float64."""
    if not (isinstance(f, RBFNetwork) and isinstance(g, RBFNetwork)):
        raise InputError(
            "only a product of two Gaussian networks is again a network: for others use approximate_product"
        )
    if (f.inputs, f.outputs) != (g.inputs, g.outputs):
        raise InputError(f"the networks must have the same inputs and outputs, but have {f} and {g}")
    if f.neurons * g.neurons > limits.NEURONS:
        raise InputError(f"the product has more neurons than the limit of {limits.NEURONS:,}")
    f, g = aligned([f, g])
    (a, a0), (b, b0) = f.rows, g.rows
    s, t, gap = f.widths[:, None], g.widths[None], g.centres[None] - f.centres[:, None]
    with np.errstate(all="ignore"):
        both = np.hypot(s, t)
        centres, widths = f.centres[:, None] + gap * (s / both) ** 2, s * (t / both)
        heights = a[:, :, None] * b[:, None] * np.exp(-np.square(gap / both).sum(axis=2) / 2)
        heights = heights.reshape(f.outputs, -1)
        pairs = RBFNetwork(centres.reshape(-1, f.inputs), widths.reshape(-1, f.inputs), heights, a0 * b0)
        parts = [(f, a * b0[:, None]), (g, b * a0[:, None])]
    parts = [(network, rows) for network, rows in parts if rows.any()] + [(pairs, heights)]
    coefficients = np.hstack([rows for _, rows in parts])
    return RBFNetwork(
        np.vstack([network.centres for network, _ in parts]),
        np.vstack([network.widths for network, _ in parts]),
        coefficients if f.offset.ndim else coefficients[0],
        pairs.offset.reshape(f.offset.shape),
    ).named(f.names)
