"""Remez's exchange algorithm. It only guesses: `best_polynomial` proves what it finds.

Each round finds the peaks of the error, and then the best polynomial on those and the last reference. The linear
algebra is always in float64. Beyond float64 only the error is computed more precisely, and corrections to the
polynomial add up exactly, so that each solve gains about a dozen digits.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from constructive.errors import NotReached
from constructive.formula.sample import Array
from constructive.runtime.budget import Deadline
from constructive.theory.minimax.exchange import both_signs, first_reference, minimax
from constructive.theory.minimax.region import Region
from constructive.theory.minimax.residual import FLOAT, Residual
from constructive.theory.minimax.space import Space
from constructive.theory.minimax.weighting import Weighted

_PATIENCE = 6  # exchanges without progress
_MOST_EXCHANGES = 400

Measure = Callable[[Array], NDArray[Any]]  # the errors at some points


class Remez:
    """A `polynomial` of the space whose errors at the points of `reference` are about `level` times `signs`.

    `top` is the largest error that was seen anywhere.
    """

    def __init__(self, error: Weighted, space: Space, region: Region, rtol: float, atol: float, deadline: Deadline):
        self.error, self.space, self.region, self.deadline = error, space, region, deadline
        self.rtol, self.atol = Fraction(rtol), Fraction(atol)
        self.residual = Residual(error, region, FLOAT, deadline)
        self.polynomial = space.zero
        self.level = self.top = Fraction(0)
        self._witnesses = np.empty(0)
        self._grids = {count: region.nodes(max(count // len(region.ends), 9)).ravel() for count in (33, 1025)}
        points = np.unique(region.nodes(max(min(48 * space.size, 512), 4 * space.size, error.powers[-1]) + 9))
        if len(points) < space.size + 2:
            raise NotReached("the range is too narrow for its distance from 0: shift the variable")
        errors = self.residual.errors(self.polynomial, points)
        first = first_reference(self._basis(points), errors)
        self._correct(points, errors, first)

    @property
    def precision(self) -> int:
        return self.residual.precision

    @property
    def tolerance(self) -> Fraction:
        return max(self.rtol * self.level, self.atol)

    def sharpen(self) -> None:
        precision = 128 if self.precision == FLOAT else 2 * self.precision
        self.residual = Residual(self.error, self.region, precision, self.deadline)

    def take_note(self, points: Array) -> bool:
        """Look at these points from now on, since the error is larger there than was seen. False if none is new."""
        self.region.require_known(points)
        before = len(self._witnesses)
        self._witnesses = np.union1d(self._witnesses, points[self.region.has(points)])
        return len(self._witnesses) > before

    def converge(self) -> bool:
        """Exchange until `top` is well within the tolerance of the level. False if this precision does not suffice."""
        self._equalise()
        highest, narrowest, idle = Fraction(0), None, 0
        for _ in range(_MOST_EXCHANGES):
            cheap = None
            if self.precision == FLOAT or not self._witnesses.size:  # an interpolant would miss them again
                cheap = self.residual.in_floats(self.polynomial, self.rtol, self.atol)
            measure = cheap or functools.partial(self.residual.errors, self.polynomial)
            points, errors = self._peaks(measure, is_cheap=cheap is not None)
            self.level = max(Fraction((errors[: len(self.signs)] * self.signs).min()), Fraction(0))
            gap, noise = self.top - self.level, Fraction(self.residual.noise)
            has_progressed = self.level > highest + noise or narrowest is None or gap < narrowest * 7 / 8
            highest, narrowest = max(highest, self.level), min(gap, narrowest or gap)
            idle = 0 if has_progressed else idle + 1
            if self._is_noisy or idle > _PATIENCE + len(self.signs):
                return False
            if gap <= self.tolerance / 4:
                return True
            self._correct(points, errors, np.arange(len(self.signs)) + len(points) * (self.signs < 0))
        return False

    @property
    def _is_noisy(self) -> bool:
        return bool(max(self.rtol * self.top, self.atol) < 16 * self.residual.noise)

    def _basis(self, x: Array) -> Array:
        basis = self.space.basis(x) * self.error.sample(self.error.weight, x)[:, None]
        if not np.isfinite(basis).all():
            raise NotReached("these powers leave the range of float64 on this domain: scale the variable")
        return basis

    def _equalise(self) -> None:
        """Take the rounding of a lower precision out of the errors on the reference."""
        for _ in range(self.precision // 32 if self.precision > FLOAT else 0):
            errors = self.residual.errors(self.polynomial, self.reference)
            if np.ptp(errors * self.signs) <= max(self.residual.noise, np.abs(errors).max() / 1024):
                return
            self.level = Fraction(0)
            self._correct(self.reference, errors, np.arange(len(errors)) + len(errors) * (self.signs < 0), False)

    def _correct(
        self, points: Array, errors: NDArray[Any], reference: NDArray[np.intp], exchanges: bool = True
    ) -> None:
        """Go to the best polynomial on these points. The reference numbers the points with +, and then with −."""
        is_exact = errors.dtype == object
        level: Any = self.level if is_exact else float(self.level)
        excess: NDArray[Any] = both_signs(errors) - level
        size = Fraction(max(excess.max(), -excess[reference].min()))
        unit = Fraction(2) ** (size.numerator.bit_length() - size.denominator.bit_length())
        heights = np.maximum(excess / unit, -(2**200)).astype(float) if is_exact else excess / float(unit)
        slack = float(min(max(self.tolerance / 64, Fraction(self.residual.noise)) / unit, Fraction(2**200)))
        slack = slack if exchanges else np.inf
        solution = minimax(both_signs(self._basis(points)), heights, reference, slack, self.deadline)
        self.polynomial = self.space.moved(self.polynomial, solution.coefficients, unit)
        self.level = max(self.level + unit * Fraction(solution.level), Fraction(0))
        self.reference = points[solution.reference % len(points)]
        self.signs = np.where(solution.reference < len(points), 1, -1)

    def _peaks(self, measure: Measure, is_cheap: bool) -> tuple[Array, NDArray[Any]]:
        """The reference, then the tops of the error's peaks, and the errors at all those. It sets `top`."""
        region = self.region
        edges = np.unique(np.concatenate([region.lows, region.highs, self.reference]))
        between = _between(edges[:-1], edges[1:], 32 if is_cheap else 4).ravel()
        spread = self._grids[1025 if is_cheap else 33]
        grid = np.unique(np.concatenate([edges, between[region.has(between)], self._witnesses, spread]))
        errors = measure(grid)
        sides = np.where(errors > 0, 1, -1)
        heights = errors * sides

        # The end of an interval is its own neighbour.
        index, is_joined = np.arange(len(grid)), np.diff(region.interval_of(grid)) == 0
        before, after = index - np.append(False, is_joined), index + np.append(is_joined, False)
        is_peak = ((heights > errors[before] * sides) | (before == index)) & (heights >= errors[after] * sides)
        ranked = index[is_peak][np.argsort(-heights[is_peak], kind="stable")]
        # The highest of each sign between two points of the reference stays in, however many others are higher.
        stretches = 2 * np.searchsorted(edges, grid[ranked]) + (sides[ranked] > 0)
        peaks = np.union1d(ranked[np.unique(stretches, return_index=True)[1]], ranked[: 4 * len(self.signs) + 16])
        x, tops = grid[peaks], heights[peaks]
        self.top = Fraction(tops.max())
        if not self._is_noisy:
            self._climb(measure, is_cheap, x, tops, grid[before[peaks]], grid[after[peaks]], sides[peaks])
            self.top = Fraction(tops.max())
        at_reference = errors[np.searchsorted(grid, self.reference)]
        return np.append(self.reference, x), np.append(at_reference, tops * sides[peaks])

    def _climb(
        self, measure: Measure, is_cheap: bool, x: Array, tops: NDArray[Any], left: Array, right: Array, sides: Array
    ) -> None:
        """Move each x, in place, to the top of its peak. No derivative is used, so a peak may be a kink or a cusp."""
        gap = abs(self.top - self.level)
        coarse = min(gap, gap * gap / self.top) / 16 if self.top else 0
        enough: Any = max(self.tolerance / 8, self.residual.noise, coarse)
        enough = float(enough) if is_cheap else enough
        parts, active = 16 if is_cheap else 2, np.arange(len(x))
        for _ in range(200):
            points = np.hstack([_between(left, x[active], parts)[:, :-1], _between(x[active], right, parts)])
            heights = measure(points) * sides[active, None]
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


def _between(left: Array, right: Array, parts: int) -> Array:
    """For each pair, a row of points from one to the other."""
    points = np.minimum(left[:, None] + (right - left)[:, None] * (np.arange(parts + 1) / parts), right[:, None])
    points[:, -1] = right
    return points
