"""The points that a certificate evaluates: those of its domain, up to rounding."""

from __future__ import annotations

import bisect
import contextlib
import functools
import itertools
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from constructive.claims.arithmetic import Arithmetic
from constructive.claims.domain import Domain
from constructive.claims.network import Array
from constructive.errors import InputError
from constructive.formula import Formula, number
from constructive.formula.derivative import derivative, has_jumps
from constructive.formula.exact import Singular, expand
from constructive.prover import enclose

Mask = NDArray[np.bool_]

_BLOCK = 1 << 14  # points tested at a time, so that they stay in cache
_GRID_CELLS = 4096
_ULPS = 8  # a change in a coordinate that counts as rounding, in units of its last place
_PRECISIONS = (128, 512, 2048)  # bits


class _Condition(NamedTuple):
    """For each row, `constraint` >= 0 on the box that has the points of `first` and `second` as corners."""

    constraint: Formula
    first: Array
    second: Array


def admitted(points: Array, domain: Domain, arithmetic: Arithmetic) -> Array:
    """The points at which to evaluate. Raise InputError for one that is not proved to be within rounding of the set.

    The float nearest to an end stands for that end, and so does the nearest float32 if the bound covers float32.
    """
    if len(points) == 1 and domain.constraints and _inner_cells(domain).hold(points[0].tolist()):
        return points
    columns = zip(points.T, domain.low, domain.high, strict=True)
    if not all(low <= x.min(initial=high) and x.max(initial=low) <= high for x, low, high in columns):
        points = _float32_ends_replaced(points, domain) if arithmetic == "float32" else points
        if (outside := ~((domain.low <= points) & (points <= domain.high)).all(axis=1)).any():
            raise _refusal(points[outside.argmax()], domain)
    for start in range(0, len(points), _BLOCK) if domain.constraints else ():
        block = points[start : start + _BLOCK]
        if len(points) >= _BLOCK:
            block = block.compress(~_inner_cells(domain).hold_each(block), axis=0)
        _require_inequalities(block, domain)
    return points


class _InnerCells:
    """A grid over the box, and which of its cells lie in the set. A look-up there spares a point its enclosure."""

    def __init__(self, domain: Domain) -> None:
        names = frozenset().union(*(g.variables for g in domain.constraints))
        counts = [int(_GRID_CELLS ** (1 / len(names))) if name in names else 1 for name in domain]
        edges = [np.linspace(a, b, count + 1) for a, b, count in zip(domain.low, domain.high, counts, strict=True)]
        places = np.indices(counts).reshape(len(counts), -1)
        cells = {name: enclose.Interval(e[k], e[k + 1]) for name, e, k in zip(domain, edges, places, strict=True)}
        is_inner = np.ones(places.shape[1], bool)
        for constraint in domain.constraints:
            is_inner &= enclose.evaluate(constraint, cells).lo >= 0
        self._arrays = edges, is_inner
        self._edges, self._is_inner = [e.tolist() for e in edges], is_inner.tolist()

    def hold(self, point: list[float]) -> bool:
        cell = 0
        for x, edges in zip(point, self._edges, strict=True):
            count = len(edges) - 1
            if not edges[0] <= x <= edges[count]:
                return False
            cell = cell * count + bisect.bisect(edges, x, 1, count) - 1
        return self._is_inner[cell]

    @np.errstate(all="ignore")
    def hold_each(self, points: Array) -> Mask:
        """`hold` for each row. Its cell is guessed by a division, and the guess is checked against the edges."""
        all_edges, is_inner = self._arrays
        cells, is_within = np.zeros(len(points), np.intp), np.ones(len(points), bool)
        for x, edges in zip(np.ascontiguousarray(points.T), all_edges, strict=True):
            count = len(edges) - 1
            k = ((x - edges[0]) * (count / (edges[-1] - edges[0]))).astype(np.intp).clip(0, count - 1)
            is_within &= (edges.take(k) <= x) & (x <= edges[1:].take(k))
            cells = cells * count + k
        return is_within & is_inner.take(cells)


_inner_cells = functools.lru_cache(maxsize=16)(_InnerCells)


def _refusal(point: Array, domain: Domain, finding: str = "is outside") -> InputError:
    place = ", ".join(f"{name} = {x!r}" for name, x in zip(domain, point.tolist(), strict=True))
    return InputError(f"{place} {finding} the domain, {domain}: use .network(x) for values without a guarantee")


@np.errstate(all="ignore")
def _float32_ends_replaced(points: Array, domain: Domain) -> Array:
    """An end's nearest float32 may lie outside the box, where nothing is proved. Then the end is evaluated instead."""
    is_end = (points == domain.low.astype(np.float32)) | (points == domain.high.astype(np.float32))
    return np.where(is_end & np.isfinite(points), np.clip(points, domain.low, domain.high), points)


@np.errstate(all="ignore")
def _require_inequalities(points: Array, domain: Domain) -> None:
    """Float64 settles most points. For the others a point of the set is sought nearby, first in float64 too."""
    columns = {name: enclose.Interval(x, x) for name, x in zip(domain, points.T, strict=True)}
    doubtful = np.zeros((len(domain.constraints), len(points)), bool)
    for flags, constraint in zip(doubtful, domain.constraints, strict=True):
        value = enclose.evaluate(constraint, columns)
        if np.any(value.hi < 0):
            raise _refusal(points[np.argmax(value.hi < 0)], domain)
        flags |= np.logical_not(value.lo >= 0)
    rows = doubtful.any(axis=0)
    if not rows.any():
        return
    points = points[rows]
    ways = list(_ways_in(points, doubtful[:, rows], domain))
    settled = np.any([np.all([_holds_in_float64(c, domain) for c in way], axis=0) for way in ways], axis=0)
    for row in np.flatnonzero(~settled).tolist():
        # A coordinate is within rounding of its shortest decimal too, which may be all that a thin set holds.
        attempts = itertools.product((Fraction, lambda x: Fraction(repr(x))), ways)
        if not any(all(_holds_precisely(c, row, read, domain) for c in way) for read, way in attempts):
            raise _refusal(points[row], domain, "is outside, or cannot be shown to be in,")


def _ways_in(points: Array, doubtful: Mask, domain: Domain) -> Iterator[list[_Condition]]:
    """Lists of conditions, each of which shows that the set has a point within rounding of the given one."""
    constraints = domain.constraints
    yield [_Condition(g, points, points) for g in constraints]

    rises = [_rise(g, points, domain) * row[:, None] for g, row in zip(constraints, doubtful, strict=True)]
    inner = _moved(points, np.sum(rises, axis=0), domain)
    yield [_Condition(g, inner, inner) for g in constraints]

    # Two opposite inequalities leave no room. If each holds at one end of a segment, both hold somewhere on it.
    for i, j in _opposites(constraints):
        ahead, behind = _moved(points, rises[i], domain), _moved(points, rises[j], domain)
        others = [_Condition(g, ahead, behind) for k, g in enumerate(constraints) if k not in (i, j)]
        yield [_Condition(constraints[i], ahead, ahead), _Condition(constraints[j], behind, behind), *others]


@functools.lru_cache(maxsize=16)
def _opposites(constraints: tuple[Formula, ...]) -> list[tuple[int, int]]:
    """The places of pairs of constraints whose sum is exactly zero."""
    places: dict[object, int] = {}
    pairs = []
    for j, constraint in enumerate(constraints):
        if has_jumps([constraint]):  # It may pass from one sign to the other without being 0.
            continue
        with contextlib.suppress(Singular):
            if (negated := frozenset(expand(-constraint).items())) in places:
                pairs.append((places[negated], j))
            places[frozenset(expand(constraint).items())] = j
    return pairs


def _rise(constraint: Formula, points: Array, domain: Domain) -> Array:
    """A guess at the direction in which the constraint grows, counted in last places and of length 1."""
    slopes = np.stack([domain.sample(derivative(constraint, name, by_piece=True), points) for name in domain], axis=1)
    slopes = np.nan_to_num(slopes) * np.spacing(np.abs(points))
    return np.nan_to_num(slopes / np.hypot.reduce(slopes, axis=1, keepdims=True, initial=0))


def _moved(points: Array, direction: Array, domain: Domain) -> Array:
    """The points moved by at most `_ULPS` last places in each coordinate, within the box."""
    steps = np.nan_to_num(direction / np.abs(direction).max(axis=1, keepdims=True))
    return np.clip(points + _ULPS * np.spacing(np.abs(points)) * steps, domain.low, domain.high)


def _holds_in_float64(condition: _Condition, domain: Domain) -> Mask:
    constraint, first, second = condition
    low, high = np.minimum(first, second), np.maximum(first, second)
    # A float at an end stands for the exact end, which lies between the floats next to it.
    at_end = (low == domain.low) | (high == domain.high)
    low = np.where(at_end, np.nextafter(low, -np.inf), low)
    high = np.where(at_end, np.nextafter(high, np.inf), high)
    box = {name: enclose.Interval(low[:, j], high[:, j]) for j, name in enumerate(domain)}
    return np.broadcast_to(enclose.evaluate(constraint, box).lo >= 0, len(low))


def _holds_precisely(condition: _Condition, row: int, read: Callable[[float], Fraction], domain: Domain) -> bool:
    """Whether the condition is proved for one row. `read` gives the number for which a float stands."""
    from constructive.checker.kernel import functions, intervals

    def corner(point: Array) -> dict[str, Formula]:
        sides = zip(domain, point.tolist(), domain.low, domain.high, domain.ends, strict=True)
        return {
            v: start if x == low else stop if x == high else number(read(x)) for v, x, low, high, (start, stop) in sides
        }

    first, second = corner(condition.first[row]), corner(condition.second[row])
    for bits in _PRECISIONS:
        with contextlib.suppress(intervals.Unbounded):
            box = {v: functions.evaluate(first[v], {}, bits) | functions.evaluate(second[v], {}, bits) for v in domain}
            value = functions.evaluate(condition.constraint, box, bits)
            if value.nonnegative or value.sign:
                return value.nonnegative
    # No precision shows that a value is exactly zero, but algebra may.
    with contextlib.suppress(Singular):
        return first == second and not expand(condition.constraint, first)
    return False
