"""Where f is rough: pieces of lines along the axes, each so short that a low polynomial fits f on it.

The pieces shrink geometrically toward a kink or a singular point, and so do the samples and units put on them.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import NDArray

from constructive.builders.tolerance import Tolerance
from constructive.builders.units import Array
from constructive.claims.problem import Problem
from constructive.runtime.budget import Deadline

_NODES = chebyshev.chebpts2(9)
_TOP_COEFFICIENTS = np.linalg.inv(chebyshev.chebvander(_NODES, len(_NODES) - 1))[-2:]
_DEPTH = 44
_EDGE_DEPTH = 5  # to which a piece that leaves the domain is halved


@dataclass(frozen=True)
class Mesh:
    """Piece i runs along `axes[i]`, from `low[i]` to `high[i]`. `points` is (pieces, nodes, n).

    It is `complete` unless f needs more pieces than were allowed.
    """

    axes: NDArray[np.intp]
    low: Array
    high: Array
    points: Array
    complete: bool


class Roughness(NamedTuple):
    """For each piece: about what a low polynomial misses of f, in tolerances; where f has values; and the nodes."""

    shares: Array
    known: NDArray[np.bool_]
    points: Array


def roughness(
    problem: Problem, tolerance: Tolerance, through: Array, axes: NDArray[np.intp], low: Array, high: Array
) -> Roughness:
    """Piece i is the part from `low[i]` to `high[i]` of the line through the point along `axes[i]`."""
    domain = problem.domain
    points = np.tile(through, (len(axes), len(_NODES), 1))
    along = np.outer(low, (1 - _NODES) / 2) + np.outer(high, (1 + _NODES) / 2)
    points[np.arange(len(axes)), :, axes] = np.clip(along, low[:, None], high[:, None])
    flat = points.reshape(-1, len(domain))
    values = np.where(domain.seems_to_hold(flat)[:, None], problem.sample(flat), np.nan)
    values = values.reshape(len(axes), len(_NODES), len(problem.formulas))
    noise = 2.0**-47 * np.abs(values).max(axis=1, keepdims=True)
    shares = (np.abs(_TOP_COEFFICIENTS @ values) - noise) / tolerance(values).min(axis=1, keepdims=True)
    return Roughness(shares.max(axis=(1, 2)), np.asarray(np.isfinite(values).all(axis=2)), points)


def mesh(
    problem: Problem, tolerance: Tolerance, through: Array, axes: NDArray[np.intp], most: int, deadline: Deadline
) -> Mesh:
    """Halve the lines through one point along the given axes, into at most about `most` pieces."""
    domain = problem.domain
    low, high = domain.low[axes], domain.high[axes]
    done: list[tuple[NDArray[np.intp], Array, Array, Array]] = []
    count, crowded = 0, False
    for depth in range(_DEPTH + 1):
        deadline.enforce()
        rough, known, points = roughness(problem, tolerance, through, axes, low, high)
        split = np.where(known.all(axis=1), rough > 1, known.any(axis=1) & (depth < _EDGE_DEPTH))
        crowded = count + len(axes) + int(split.sum()) > most
        split &= not crowded and depth < _DEPTH
        kept = ~split & known.any(axis=1)
        done.append((axes[kept], low[kept], high[kept], points[kept]))
        count += int(kept.sum())
        if not split.any():
            break
        middle = low[split] / 2 + high[split] / 2
        axes, low, high = np.tile(axes[split], 2), np.append(low[split], middle), np.append(middle, high[split])
    axes, low, high, points = (np.concatenate(part) for part in zip(*done, strict=True))
    return Mesh(axes, low, high, points, not crowded)
