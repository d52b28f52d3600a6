"""Remez's exchange algorithm. It only guesses: `best_polynomial` proves what it finds.

The linear algebra is always in float64. Beyond float64 only the error f − p is computed more precisely, and
corrections to p add up exactly, so that each solve gains about a dozen digits. Where that error is smooth, its
peaks are sought on a float64 interpolant of it.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import NDArray

from constructive.api.enclosure import exact
from constructive.checker.kernel import functions, intervals
from constructive.claims.network import Array
from constructive.claims.problem import Problem
from constructive.errors import NotReached
from constructive.formula import Formula
from constructive.runtime.budget import Deadline
from constructive.theory.polynomial import Polynomial

FLOAT = 53
_PATIENCE = 4  # exchanges without progress
_MOST_EXCHANGES = 400


class Remez:
    """A polynomial whose error is `level`, −`level`, … at the points of `reference`.

    A float x stands for the exact point `place(x)`. Errors are floats at `precision` FLOAT, and fractions above.
    """

    def __init__(self, problem: Problem, degree: int, rtol: float, atol: float, deadline: Deadline) -> None:
        self.problem, self.rtol, self.atol, self.deadline = problem, Fraction(rtol), Fraction(atol), deadline
        domain = problem.domain
        self.low, self.high = float(domain.low[0]), float(domain.high[0])
        first, last = domain.ends[0]
        self.first, self.last = _around(first)[1], _around(last)[0]
        middle, radius = (self.first + self.last) / 2, (self.last - self.first) / 2
        self.polynomial = Polynomial((Fraction(0),) * (degree + 1), middle, radius)
        # Lopsided, since on a symmetric reference an even or odd f can have a level of 0.
        self.reference = self._nodes(degree + 3)[:-1]
        if not (np.diff(self.reference) > 0).all():
            raise NotReached("the range is too narrow for its distance from 0: shift the variable")
        self.signs = 1 - 2 * (np.arange(degree + 2) % 2)
        self.witnesses = np.empty(0)
        self.precision = FLOAT
        self.level: Any = 0.0
        self.top = self.noise = Fraction(0)
        self.node_counts = [degree + 24, 2 * degree + 48, 4 * degree + 96]  # that may yet resolve the error

    def _nodes(self, count: int) -> Array:
        share = np.sin(np.linspace(0, np.pi / 2, count)) ** 2
        return np.clip(self.low * (1 - share) + self.high * share, self.low, self.high)

    def place(self, x: float) -> Fraction:
        """The end that x is nearest to, if it is one; else its shortest decimal, as a kink at 0.3 would be typed."""
        if x in (self.low, self.high):
            return self.first if x == self.low else self.last
        return min(max(Fraction(repr(float(x))), self.first), self.last)

    def enclose(self, x: float, precision: int) -> tuple[Fraction, Fraction]:
        """The ends of an enclosure of f − p at `place(x)`."""
        self.deadline.enforce()
        at = self.place(x)
        box = {self.problem.domain.names[0]: intervals.Interval.of(at, precision)}
        try:
            error = functions.evaluate(self.problem.formulas[0], box, precision) - self.polynomial.exactly(at)
            # Values that are tiny beyond all use would make fractions of enormous length.
            low, high = error.integers(-2 * precision - 1100)
        except intervals.Unbounded:
            raise NotReached(f"f cannot be enclosed at {x} with {precision} bits") from None
        unit = 1 << (2 * precision + 1100)
        return Fraction(low, unit), Fraction(high, unit)

    def errors(self, x: Array) -> NDArray[Any]:
        """Approximate values of f − p. It notes in `noise` how far off they may be."""
        self.deadline.enforce()
        if self.precision == FLOAT:
            values = self.problem.sample(x.reshape(-1, 1)).reshape(x.shape)
            errors = values - self.polynomial.sample(x)
            if not np.isfinite(errors).all():
                raise NotReached("f cannot be evaluated in float64: its formula overflows")
            self.noise = max(self.noise, Fraction(np.abs(values).max() * 2.0**-49))
            return errors
        distinct, index = np.unique(x, return_inverse=True)
        found = [self.enclose(point, self.precision) for point in distinct.tolist()]
        self.noise = max(self.noise, *(upper - lower for lower, upper in found))
        return np.array([lower for lower, _ in found], object)[index].reshape(x.shape)

    def _float_errors(self) -> Callable[[Array], Array] | None:
        """f − p as a cheap function in float64, if that can follow it to well within the tolerance."""
        if self.precision == FLOAT:
            return self.errors
        while self.node_counts and not self.witnesses.size:
            nodes = self._nodes(self.node_counts[0])
            errors = self.errors(nodes)
            size = np.abs(errors).max()
            room = max(max(self.rtol * size, self.atol) / 256, self.noise)
            if not 2.0**-900 < size < 2.0**900 or room < size * 2.0**-46:
                break
            basis = chebyshev.chebvander(self.polynomial.scaled(nodes), len(nodes) - 1)
            series = np.linalg.lstsq(basis, errors.astype(float))[0]
            if np.abs(series[-6:]).max() <= room:
                return functools.partial(self.polynomial.sample, terms=series)
            del self.node_counts[0]
        return None

    @property
    def tolerance(self) -> Fraction:
        return max(self.rtol * abs(Fraction(self.level)), self.atol)

    def sharpen(self) -> None:
        self.precision = 128 if self.precision == FLOAT else 2 * self.precision
        self.level, self.noise = Fraction(self.level), Fraction(0)

    def converge(self) -> bool:
        """Exchange until the largest error seen, `top`, is well within the tolerance of the level.

        False if this precision does not suffice.
        """
        highest, idle = Fraction(0), 0
        for _ in range(_MOST_EXCHANGES):
            self._solve()
            level = abs(Fraction(self.level))
            idle = 0 if level > highest + self.noise else idle + 1
            highest = max(highest, level)
            following = self._exchange()
            if max(self.rtol * self.top, self.atol) < 16 * self.noise or idle > _PATIENCE + len(self.signs) * (
                level <= self.noise
            ):
                return False
            if self.top - level <= self.tolerance / 4:
                return True
            self.reference = following
        return False

    def _solve(self) -> None:
        """Correct the polynomial until its errors on the reference are equal in size and alternate."""
        basis = chebyshev.chebvander(self.polynomial.scaled(self.reference), len(self.signs) - 2)
        system = np.column_stack([basis, self.signs])
        for _ in range(1 + self.precision // 32):
            defect = self.errors(self.reference) - self.signs * self.level
            size = Fraction(np.abs(defect).max())
            if size <= max(self.noise, self.tolerance / 64):
                return
            unit = Fraction(2) ** (size.numerator.bit_length() - size.denominator.bit_length())
            solution = np.linalg.lstsq(system, np.array([float(d / unit) for d in defect]), rcond=1e-16)[0]
            old = (*self.polynomial.terms, Fraction(self.level))
            *terms, self.level = (c + unit * Fraction(d) for c, d in zip(old, solution.tolist(), strict=True))
            if self.precision == FLOAT:
                terms, self.level = [Fraction(float(c)) for c in terms], float(self.level)
            self.polynomial = replace(self.polynomial, terms=tuple(terms))

    def _exchange(self) -> Array:
        """The next reference: each point moves to the peak near it, and the highest peak of all is taken in."""
        signs = self.signs * (1 if self.level >= 0 else -1)
        edges = np.unique([self.low, *self.reference, self.high])
        cheap = self._float_errors()
        between = _between(edges[:-1], edges[1:], 32 if cheap else 4)
        grid = np.unique([*between.ravel(), *self.witnesses, *self._nodes(2049 if cheap else 33)])
        errors = (cheap or self.errors)(grid)
        sides = np.where(errors > 0, 1, -1)
        at = np.searchsorted(grid, self.reference)
        sides[at] = signs
        heights = errors * sides
        runs = np.append(0, np.cumsum(sides[1:] != sides[:-1]))
        padded = np.concatenate([[-np.inf], heights, [-np.inf]])
        same = np.concatenate([[False], runs[1:] == runs[:-1], [False]])
        is_peak = (~same[:-1] | (heights > padded[:-2])) & (~same[1:] | (heights >= padded[2:]))
        peaks = np.flatnonzero(is_peak)
        ranked = peaks[np.argsort(-heights[peaks], kind="stable")]
        leaders = ranked[np.unique(runs[ranked], return_index=True)[1]]
        peaks = np.union1d(leaders[runs[at]], ranked[: 4 * len(signs) + 16])
        x, tops = grid[peaks], heights[peaks]
        self.top = Fraction(tops.max())
        if max(self.rtol * self.top, self.atol) >= 16 * self.noise:
            left, right = grid[np.maximum(peaks - 1, 0)], grid[np.minimum(peaks + 1, len(grid) - 1)]
            self._climb(cheap, x, tops, left, right, sides[peaks])
        self.top = Fraction(tops.max())
        order = np.argsort(-tops, kind="stable")
        named, first = np.unique(runs[peaks][order], return_index=True)
        moved = x[order[first]][np.searchsorted(named, runs[at])]
        if not (np.diff(moved) > 0).all():
            moved = self.reference
        return _taken_in(moved, signs, x[order[0]], sides[peaks[order[0]]])

    def _climb(
        self,
        cheap: Callable[[Array], Array] | None,
        x: Array,
        tops: NDArray[Any],
        left: Array,
        right: Array,
        sides: NDArray[Any],
    ) -> None:
        """Move each x, in place, to the top of its peak. No derivative is used, so a peak may be a kink or a cusp."""
        gap = self.top - abs(Fraction(self.level))
        enough: Any = max(self.tolerance / 8, self.noise, min(gap, gap * gap / self.top) / 64 if self.top else 0)
        enough = float(enough) if cheap else enough
        parts, active = 16 if cheap else 2, np.arange(len(x))
        for _ in range(200):
            points = np.hstack([_between(left, x[active], parts)[:, :-1], _between(x[active], right, parts)])
            heights = (cheap or self.errors)(points) * sides[active, None]
            rows, best = np.arange(len(active)), heights.argmax(axis=1)
            x[active], tops[active] = points[rows, best], heights[rows, best]
            before = np.maximum((points < x[active, None]).sum(axis=1) - 1, 0)
            after = np.minimum((points <= x[active, None]).sum(axis=1), 2 * parts)
            drop = tops[active] - np.minimum(heights[rows, before], heights[rows, after])
            narrower = (points[rows, before] > left) | (points[rows, after] < right)
            going = (drop > enough) & narrower
            active, left, right = active[going], points[rows, before][going], points[rows, after][going]
            if not active.size:
                return


def _around(constant: Formula) -> tuple[Fraction, Fraction]:
    """Rationals just below and above the constant, or the constant itself twice."""
    if constant.op == "number":
        return constant.value, constant.value
    low, high = functions.enclose_boxes(constant, [{}])[0]
    return exact(low), exact(high)


def _between(left: Array, right: Array, parts: int) -> Array:
    """For each pair, a row of points from one to the other."""
    return np.clip(np.linspace(left, right, parts + 1, axis=1), left[:, None], right[:, None])


def _taken_in(reference: Array, signs: NDArray[Any], x: float, sign: int) -> Array:
    """The reference with x in the place of one point, so that the signs still alternate."""
    after = int(np.searchsorted(reference, x))
    if x in reference:
        return reference
    if after == 0 and sign != signs[0]:
        return np.append(x, reference[:-1])
    if after == len(reference) and sign != signs[-1]:
        return np.append(reference[1:], x)
    changed = reference.copy()
    changed[after if after < len(reference) and sign == signs[after] else after - 1] = x
    return changed
