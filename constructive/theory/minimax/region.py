"""A domain in one variable as a union of intervals. They are guessed, and `holds` proves that a point belongs."""

from __future__ import annotations

import contextlib
import math
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from constructive.api.enclosure import exact
from constructive.checker.kernel import functions, intervals
from constructive.claims.domain import Domain
from constructive.errors import NotReached
from constructive.formula import Formula, number
from constructive.formula.exact import Singular, expand
from constructive.formula.sample import Array
from constructive.runtime.budget import Deadline

_GRID = 4097  # points among which the intervals are sought
_END_BITS = 120  # to which an end is found, beside the length of the range
_BITS = 256
_NEAR_AN_END = 2.0**-40  # of the range: so near, floats may put a point on the wrong side


class Missed(Exception):
    """These points lie in a gap or in an interval that the region does not know of."""

    def __init__(self, points: Array) -> None:
        self.points = points


class Region:
    """`ends` has the exact ends of each interval, in order, and `lows` and `highs` the nearest floats.

    A float x stands for the exact point `place(x)`.
    """

    def __init__(self, domain: Domain, seen: Array, deadline: Deadline) -> None:
        self.domain, self.seen = domain, seen
        first, last = domain.ends[0]
        self._first, self._last = _around(first)[1], _around(last)[0]
        self.ends = self._intervals(deadline) if domain.constraints else [(self._first, self._last)]
        self.lows, self.highs = np.array(self.ends, float).T
        self._places = {float(end): end for pair in self.ends for end in pair}

    def holds(self, x: Fraction) -> bool:
        """Whether x is proved to be a point of the domain."""
        domain = self.domain
        signs = ((sign_at(g, domain.names[0], x), g in domain.strict) for g in domain.constraints)
        return self._first <= x <= self._last and all(s == 1 or (s == 0 and not strict) for s, strict in signs)

    def _intervals(self, deadline: Deadline) -> list[tuple[Fraction, Fraction]]:
        grid = np.unique([*np.linspace(self.domain.low[0], self.domain.high[0], _GRID), *self.seen])
        held = np.pad(self.domain.seems_to_hold(grid[:, None]), 1)

        def point(index: int) -> Fraction:
            if not 0 < index < len(grid) - 1:
                return self._first if index <= 0 else self._last
            return Fraction(repr(float(grid[index])))

        ends = []
        for start, stop in np.flatnonzero(held[1:] != held[:-1]).reshape(-1, 2).tolist():
            deadline.enforce()
            if self.holds(middle := point((start + stop - 1) // 2)):
                ends.append((self._end(middle, point(start - 1)), self._end(middle, point(stop))))
        if not any(low < high for low, high in ends):
            raise NotReached(f"found no interval where {' and '.join(self.domain.where)}")
        return ends

    def _end(self, inside: Fraction, outside: Fraction) -> Fraction:
        """The last point of the domain on the way out; a simple fraction, if the boundary is at one."""
        if self.holds(outside):
            return outside
        # The search keeps to multiples of one step, so that a symmetric domain has exactly symmetric ends.
        step = Fraction(2) ** (math.frexp(self._last - self._first)[1] - _END_BITS)
        while min(inside, outside) < (middle := round((inside + outside) / 2 / step) * step) < max(inside, outside):
            inside, outside = (middle, outside) if self.holds(middle) else (inside, middle)
        simple = inside.limit_denominator(10**12)
        return simple if abs(simple - inside) <= step and self.holds(simple) else inside

    def place(self, x: float) -> Fraction:
        """The end that x is nearest to, if it is one; else its shortest decimal, as a kink at 0.3 would be typed."""
        return self._places[x] if x in self._places else Fraction(repr(float(x)))

    def interval_of(self, x: Array) -> NDArray[np.intp]:
        return np.maximum(np.searchsorted(self.lows, x, "right") - 1, 0)

    def has(self, x: Array) -> NDArray[np.bool_]:
        return np.asarray((self.lows[0] <= x) & (x <= self.highs[self.interval_of(x)]))

    def require_known(self, x: Array) -> None:
        """Raise Missed if the intervals are wrong about some of these points."""
        if self.domain.constraints:
            wrong = x[(self.has(x) != self.domain.seems_to_hold(x[:, None])) & ~np.isin(x, self.seen)]
            distances = np.abs(wrong[:, None] - np.append(self.lows, self.highs)).min(axis=1)
            if (wrong := wrong[distances > _NEAR_AN_END * (self.domain.high[0] - self.domain.low[0])]).size:
                raise Missed(wrong)

    def nodes(self, count: int) -> Array:
        """So many Chebyshev points in each interval, a row for each."""
        share = np.sin(np.arange(count) * (np.pi / 2 / (count - 1))) ** 2
        lows, highs = self.lows[:, None], self.highs[:, None]
        return np.clip(lows * (1 - share) + highs * share, lows, highs)


def sign_at(formula: Formula, name: str, x: Fraction) -> int | None:
    """The sign of the formula at x, which is 0 only if it is exactly 0; None if it is not known."""
    with contextlib.suppress(intervals.Unbounded, Singular):
        value = functions.evaluate(formula, {name: intervals.Interval.of(x, _BITS)}, _BITS)
        if value.sign or not expand(formula, {name: number(x)}):
            return value.sign
    return None


def _around(constant: Formula) -> tuple[Fraction, Fraction]:
    """Rationals just below and above the constant, or the constant itself twice."""
    if constant.op == "number":
        return constant.value, constant.value
    low, high = functions.enclose_boxes(constant, [{}])[0]
    return exact(low), exact(high)
