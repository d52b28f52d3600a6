"""The broken line with the fewest pieces inside a tube, by the greedy method of Imai and Iri.

Each piece reaches as far as any line can that crosses the piece before it. The work is about linear in the points.
"""

from __future__ import annotations

import bisect
import math
from collections import deque
from typing import NamedTuple

import numpy as np

from constructive.formula.sample import Array
from constructive.runtime.budget import tick

Point = tuple[float, float]


class _Line(NamedTuple):
    """The line of this slope through (x, y)."""

    x: float
    y: float
    slope: float

    def at(self, x: float) -> float:
        return self.y + self.slope * (x - self.x)

    def meets(self, other: _Line, first: float, last: float) -> float:
        """Where the lines cross, which is known to be from `first` to `last` but for rounding."""
        before, after = (abs(self.at(x) - other.at(x)) for x in (first, last))
        return min(first + (last - first) * before / (before + after), last) if before else first


def _slope(a: Point, b: Point) -> float:
    return (b[1] - a[1]) / (b[0] - a[0])


class _Extreme:
    """The steepest `line` that passes over a floor and under a ceiling, whose points come from left to right.

    With a `sign` of −1 all is upside down, so that it is the line of the least slope.
    """

    def __init__(self, sign: int) -> None:
        self.sign = sign
        self.line: _Line | None = None  # Its (x, y) is the last point at which it touches the ceiling.
        self._hull: deque[Point] = deque()  # the convex hull of the floor

    def add_floor(self, point: Point) -> None:
        hull = self._hull
        while len(hull) > 1 and self.sign * (_slope(hull[-1], point) - _slope(hull[-2], hull[-1])) >= 0:
            hull.pop()
        hull.append(point)

    def add_ceiling(self, point: Point) -> None:
        hull = self._hull
        if hull and (self.line is None or self.sign * (self.line.at(point[0]) - point[1]) > 0):
            while len(hull) > 1 and self.sign * (_slope(hull[0], point) - _slope(hull[1], point)) >= 0:
                hull.popleft()
            self.line = _Line(*point, _slope(hull[0], point))


def fewest_pieces(x: Array, low: Array, high: Array) -> tuple[Array, Array]:
    """The knots, with both ends, and the values there, of a broken line in the tube from `low` to `high`.

    The walls of the tube are straight between the points `x`, which increase and are at least two.
    """
    places = x.tolist()
    floors = {1: list(zip(places, low.tolist(), strict=True)), -1: list(zip(places, high.tolist(), strict=True))}
    extremes = {sign: _Extreme(sign) for sign in floors}
    lines: list[_Line] = []
    exits: list[float] = []
    for i in range(len(places)):
        tick()
        for sign, extreme in extremes.items():
            line, floor = extreme.line, floors[sign]
            if line is not None and sign * (floor[i][1] - line.at(places[i])) > 0:  # No line gets any further.
                wall = _Line(*floor[i], _slope(floor[i - 1], floor[i]))
                leaves = line.meets(wall, places[i - 1], math.nextafter(places[i], -math.inf))
                lines.append(line)
                exits.append(leaves)
                # The next line is under the ceiling from where this one touched it, and over the floor from its exit.
                extremes = {sign: _Extreme(sign), -sign: _Extreme(-sign)}
                for point in floors[-sign][bisect.bisect_left(places, line.x) : i]:
                    extremes[-sign].add_floor(point)
                extremes[sign].add_floor((leaves, wall.at(leaves)))
                extremes[-sign].line = _Line(leaves, line.at(leaves), line.slope)
                break
        for sign, extreme in extremes.items():
            extreme.add_ceiling(floors[-sign][i])
            extreme.add_floor(floors[sign][i])
    lines += [extreme.line for extreme in extremes.values() if extreme.line is not None][-1:]
    knots = [places[0]]
    for line, following, leaves in zip(lines, lines[1:], exits, strict=False):
        knots.append(line.meets(following, line.x, leaves))
    values = [line.at(knot) for line, knot in zip(lines, knots, strict=True)]
    return np.array([*knots, places[-1]]), np.array([*values, lines[-1].at(places[-1])])
