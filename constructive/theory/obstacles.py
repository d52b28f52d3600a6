"""Points that keep a family from being dense: found in floating point, and confirmed exactly."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from constructive.api.adapters.to_sympy import to_sympy
from constructive.builders.samples import in_box, sequence, spread
from constructive.claims.network import Array
from constructive.formula import Formula, number, sample
from constructive.formula.decimals import float_below, text_below
from constructive.formula.tree import PI, ZERO, apply
from constructive.runtime.budget import Deadline
from constructive.theory.algebra import is_zero
from constructive.theory.bounds import enclose_constant
from constructive.theory.families import Family, instance

Point = dict[str, Formula]

_STARTS = 8
_APART = 0.02  # of the domain's size: nearer points are not suspected of being alike


@dataclass(frozen=True, repr=False)
class Obstacle:
    """Every member vanishes at the one point, or agrees at the two. So none is nearer than `distance` to `target`."""

    points: tuple[tuple[str, ...], ...]
    target: str
    distance: float

    @property
    def reason(self) -> str:
        places = [point[0] if len(point) == 1 else f"({', '.join(point)})" for point in self.points]
        return f"every member {'is 0' if len(places) == 1 else 'has one value'} at {' and '.join(places)}"

    def __repr__(self) -> str:
        return f"no member is nearer than {text_below(self.distance)} to the function {self.target}"


class ObstacleSearch:
    """Looks for obstacles through the values of the family's first members."""

    def __init__(self, family: Family, deadline: Deadline) -> None:
        self.family, self.domain, self.deadline = family, family.domain, deadline
        n = len(self.domain)
        # Coordinates are twentieths of their range, so that mirror images and simple points are among them.
        unit = np.unique(np.round(20 * sequence(min(21**n * 3, 900), n)), axis=0) / 20
        grid = np.vstack([in_box(self.domain, unit), spread(self.domain, 64)])
        self.points = grid[self.domain.seems_to_hold(grid)]
        self.span = np.where(self.domain.high > self.domain.low, self.domain.high - self.domain.low, 1)
        self.scale = np.ones(1)
        self.scale = np.abs(self._features(self.points)).max(axis=0) + 1e-300
        self.features = self._features(self.points)
        self.suspect = False  # whether some points looked like an obstacle but could not be confirmed

    def _features(self, points: Array) -> Array:
        values = np.stack([self.domain.sample(member, points) for member in self.family.first_members], axis=1)
        return np.where(np.isfinite(values), values, 0.0) / self.scale

    def common_zero(self) -> Obstacle | None:
        for index in np.argsort(np.square(self.features).sum(axis=1), kind="stable")[:_STARTS]:
            for x in self._matching(np.zeros_like(self.scale), self.points[index]):
                if (point := self._exact(x)) and all(map(is_zero, self.family.values_at(point))):
                    return Obstacle((_texts(point),), "1", 1.0)
        return None

    def alike_points(self) -> Obstacle | None:
        from scipy.spatial.distance import cdist

        apart = cdist(self.points / self.span, self.points / self.span, "chebyshev")
        ratios = np.where(apart > _APART, cdist(self.features, self.features) / apart, np.inf)
        # Of the pairs that look alike, the widest gives the best bound.
        order = np.lexsort((-apart.ravel(), np.round(ratios.ravel(), 9)))
        for i, j in zip(*np.unravel_index(order[: 4 * _STARTS], apart.shape), strict=True):
            for x in self._matching(self.features[i], self.points[j]):
                if (np.abs(x - self.points[i]) / self.span).max() > _APART / 2:
                    self.suspect = True
                    first = self._exact(self.points[i])
                    if obstacle := self._confirmed(first, self._exact(x, first)):
                        return obstacle
        return None

    def _matching(self, features: Array, start: Array) -> Iterator[Array]:
        """A point near the start that has these features, if Gauss–Newton finds one."""
        self.deadline.enforce()
        x, moves = start, np.vstack([np.zeros(len(start)), np.diag(1e-7 * self.span)])
        for _ in range(40):
            near = self._features(x + moves) - features
            step = np.linalg.lstsq((near[1:] - near[0]).T / 1e-7, near[0], rcond=1e-9)[0]
            if np.abs(step).max() < 1e-13 or not near[0].any():
                break
            x = np.clip(x - step * self.span, self.domain.low, self.domain.high)
        if np.abs(near[0]).max() < 1e-10:
            yield x

    def _exact(self, x: Array, near: Point | None = None) -> Point | None:
        """A guess at the exact point, if that is proved to be in the domain."""
        point = {}
        for name, value, ends, low, high in zip(
            self.domain, x, self.domain.ends, self.domain.low, self.domain.high, strict=True
        ):
            if min(value - low, high - value) <= 1e-9 * (high - low):
                point[name] = ends[bool(value - low > high - value)]
            elif guess := _recognised(float(value), ZERO) or (near and _recognised(float(value), near[name])):
                point[name] = guess
            else:
                return None
        slacks = self.family.slacks(point)
        inside = all(enclose_constant(s).lower >= 0 or is_zero(*to_sympy([s])) for s in slacks)
        return point if inside else None

    def _confirmed(self, p: Point | None, q: Point | None) -> Obstacle | None:
        if not p or not q:
            return None
        gap, name = max((abs(enclose_constant(p[name] - q[name])).ends[0], name) for name in p)
        if gap and self.family.agrees_at(_texts(p), _texts(q)):
            return Obstacle((_texts(p), _texts(q)), name, float_below(gap / 2))
        return None


def _recognised(value: float, origin: Formula) -> Formula | None:
    """The value as the origin plus a simple fraction, a simple multiple of π or the root of a simple fraction."""
    rest = value - float(sample(origin, {}))
    for size, written in ((rest, number), (rest / np.pi, lambda q: q * PI), (rest * abs(rest), _signed_root)):
        simple = Fraction(size).limit_denominator(10_000)
        if abs(size - simple) <= 1e-11 * max(1, abs(size)):
            return instance(written(simple) if origin is ZERO else origin + written(simple), {})
    return None


def _signed_root(square: Fraction) -> Formula:
    return apply("sqrt", abs(square)) * (1 if square > 0 else -1)


def _texts(point: Point) -> tuple[str, ...]:
    return tuple(map(str, point.values()))
