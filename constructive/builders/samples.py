"""Points of a domain at which the builders look at f. The same call always gives the same points."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from constructive.builders.tolerance import Tolerance
from constructive.claims.domain import Domain
from constructive.claims.problem import Problem
from constructive.claims.projection import projected
from constructive.errors import NotReached
from constructive.formula.sample import Array
from constructive.runtime.budget import Deadline

_OFF_CENTRE = 0.4655712318767680  # an irrational cut, so that no period of f hides between the points
_HALVINGS = 52
_NEWTON_STEPS = 40
_ARRIVED = 1e-9  # a distance from the set, relative to the box


def sequence(count: int, dimensions: int, start: int = 0) -> Array:
    """Terms of a Kronecker sequence in the unit cube. Any run of them is well spread."""
    ratio = 2.0
    for _ in range(64):  # the root of r^(n+1) = r + 1, which is the golden ratio for n = 1
        ratio = (1 + ratio) ** (1 / (dimensions + 1))
    strides: Array = ratio ** -np.arange(1.0, dimensions + 1)
    return (0.5 + np.arange(start, start + count)[:, None] * strides) % 1


def in_box(domain: Domain, unit: Array) -> Array:
    """Points of the unit cube, mapped to the domain's box. What lies outside goes to the nearest face."""
    unit = np.clip(unit, 0, 1)
    return np.clip(domain.low * (1 - unit) + domain.high * unit, domain.low, domain.high)


def spread(domain: Domain, count: int, start: int = 0) -> Array:
    """About `count` points of the domain, as rows: inside it, on its faces, corners and `where` boundary.

    Calls whose `start` differs by `count` or more share little but the corners.
    """
    n = len(domain)
    if 2**n <= max(2, count // 4):
        corners = (np.arange(2**n)[:, None] >> np.arange(n) & 1).astype(float)
    else:
        corners = sequence(count // 4, n, start).round()
    # A cube that overhangs the box by half a spacing puts a fair share of its points on the faces.
    overhang = 0.0 if n == 1 else min(0.5 * count ** (-1 / n), 0.4 / n)
    for factor in (1, 4, 16, 64):
        unit = sequence(factor * max(1, count - len(corners)), n, 64 * start) * (1 + 2 * overhang) - overhang
        points = in_box(domain, np.vstack([corners, unit]))
        if not domain.constraints:
            return points
        held = domain.seems_to_hold(points)
        if held.sum() >= 0.7 * count:
            break
    inside, outside = points[held][:count], points[~held]
    if len(inside) < count // 8 + 1:
        inside = np.vstack([inside, _pulled_in(domain, outside[:count])])
    if not len(inside):
        raise NotReached(f"found no point where {' and '.join(domain.where)}", advice="the domain may be empty")
    if n == 1:
        order = np.argsort(points[:, 0])
        return np.unique(np.vstack([inside, _crossings(domain, points[order], held[order])]), axis=0)
    pairs = min(len(outside), count // 4 + 1)
    return np.vstack([inside, boundary(domain, np.resize(inside[::-1], (pairs, n)), outside[:pairs])])


def boundary(domain: Domain, inside: Array, outside: Array) -> Array:
    """For each pair of rows, a point of the domain at which the segment between them leaves it."""
    for _ in range(_HALVINGS if len(inside) else 0):
        middle = inside / 2 + outside / 2
        held = domain.seems_to_hold(middle)[:, None]
        inside, outside = np.where(held, middle, inside), np.where(held, outside, middle)
    return inside


def _crossings(domain: Domain, points: Array, held: NDArray[np.bool_]) -> Array:
    """The boundary points between neighbouring rows."""
    at = np.flatnonzero(held[:-1] != held[1:])
    return boundary(domain, points[at + ~held[at]], points[at + held[at]])


def _pulled_in(domain: Domain, points: Array) -> Array:
    """Newton's method on the broken constraints finds a set too thin to hit, such as a curve."""
    points, distances = projected(domain, points, _NEWTON_STEPS)
    return points[distances < _ARRIVED]


def around(domain: Domain, centres: Array, scales: int = 24) -> Array:
    """The centres, and points of the domain on both sides of each, along each axis, at halving distances.

    Whatever the width of a spike at a centre, some of them lie on its flanks.
    """
    n = len(domain)
    axes = np.diag(domain.high - domain.low)
    moves = np.multiply.outer(0.5 ** np.arange(2, scales + 2), np.vstack([axes, -axes])).reshape(-1, n)
    near = np.clip(centres[:, None] + moves, domain.low, domain.high).reshape(-1, n)
    return np.vstack([centres, near[domain.seems_to_hold(near)]])


def evaluated(problem: Problem, points: Array) -> tuple[Array, Array]:
    """The points at which f is finite in floating point, and its values there, a column for each output."""
    values = problem.sample(points)
    finite = np.isfinite(values).all(axis=1)
    if not finite.any():
        raise NotReached("f cannot be evaluated in float64: its formula overflows")
    return points[finite], values[finite]


def resolved(
    problem: Problem,
    tolerance: Tolerance,
    deadline: Deadline,
    *,
    known: Array | None = None,
    count: int = 257,
    most: int = 4_000_000,
) -> tuple[Array, Array]:
    """Increasing points of a domain in one variable, of shape (k, 1), and f's values, of shape (k, m).

    It starts from `count` points and the `known` ones, and splits each gap until the broken line through the
    values seems within the tolerance of f, or until there are about `most` points.
    """
    domain = problem.domain
    start = spread(domain, count)
    x, y = evaluated(problem, np.unique(start if known is None else np.vstack([start, known]))[:, None])
    found, total = [(x, y)], len(x)
    low, high, y_low, y_high = x[:-1], x[1:], y[:-1], y[1:]
    was_close = np.zeros(len(low), bool)
    while len(low) and total + len(low) <= most:
        deadline.enforce()
        x = low + _OFF_CENTRE * (high - low)
        y = problem.sample(x)
        held = domain.seems_to_hold(x)
        if not held.all():
            ends = np.vstack([low[~held], high[~held]])
            edges = boundary(domain, ends, np.vstack([x[~held]] * 2))
            found.append((edges, problem.sample(edges)))
        good = held & np.isfinite(y).all(axis=1) & ((low < x) & (x < high))[:, 0]
        found.append((x[good], y[good]))
        total += int(good.sum())
        with np.errstate(all="ignore"):
            close = (np.abs(y_low + _OFF_CENTRE * (y_high - y_low) - y) / tolerance(y)).max(axis=1) <= 3
        # A point may lie on the chord by chance, so a gap must pass twice. Its parts err a third as much.
        split = good & ~(close & was_close)
        was_close = np.tile(close[split], 2)
        low, high = np.vstack([low[split], x[split]]), np.vstack([x[split], high[split]])
        y_low, y_high = np.vstack([y_low[split], y[split]]), np.vstack([y[split], y_high[split]])
    x, y = (np.vstack(part) for part in zip(*found, strict=True))
    order = np.unique(x, return_index=True)[1]
    order = order[np.isfinite(y[order]).all(axis=1)]
    return x[order], y[order]
