"""Approximate values of the weighted error of a polynomial, in float64 or beyond."""

from __future__ import annotations

import functools
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import NDArray

from constructive.formula import Formula
from constructive.formula.sample import Array
from constructive.formula.tree import ONE
from constructive.runtime.budget import Deadline
from constructive.theory.minimax.region import Region
from constructive.theory.minimax.space import Member
from constructive.theory.minimax.weighting import Weighted

FLOAT = 53


class Residual:
    """Errors are floats at `precision` FLOAT, and fractions above. `noise` is how far off any of them may have been."""

    def __init__(self, error: Weighted, region: Region, precision: int, deadline: Deadline) -> None:
        self.error, self.region, self.precision, self.deadline = error, region, precision, deadline
        self.noise: Any = 0
        degree = error.powers[-1]
        self._node_counts = [degree + 20, 2 * degree + 48, 4 * degree + 96]  # that may yet resolve the error
        self._enclosed, self._place = functools.cache(self._enclosure_at), functools.cache(region.place)

    def errors(self, r: Member, x: Array) -> NDArray[Any]:
        self.deadline.enforce()
        error, points = self.error, x.ravel()
        self.region.require_known(points)
        if self.precision == FLOAT:
            target, weight = error.sample(error.target, points), error.sample(error.weight, points)
            weight = weight * points**r.lowest if r.lowest else weight
            size = max(np.abs(target).max(), np.abs(weight).max() * np.abs(r.inner.floats).sum() / 2)
            self.noise = max(self.noise, float(size) * 2.0**-50)
            return (target - weight * r.inner.sample(points**r.step)).reshape(x.shape)
        known = {point: self._precisely(r, point) for point in set(points.tolist())}
        return np.array([known[point] for point in points.tolist()], object).reshape(x.shape)

    def _precisely(self, r: Member, x: float) -> Fraction:
        self.deadline.enforce()
        error, value = self.error, r.exactly(self._place(x))
        weight, weight_doubt = self._enclosed(error.weight, x)
        if error.function is None:
            target, doubt = self._enclosed(error.target, x)
            self.noise = max(self.noise, doubt + weight_doubt * abs(value))
            return target - weight * value
        function, doubt = self._enclosed(error.function, x)
        self.noise = max(self.noise, doubt * abs(weight))
        return weight * (function - value)

    def _enclosure_at(self, formula: Formula, x: float) -> tuple[Fraction, Fraction]:
        """The lower end of an enclosure, and its width."""
        low, high = self.error.enclose(formula, self._place(x), self.precision)
        return low, high - low

    def in_floats(self, r: Member, rtol: Fraction, atol: Fraction) -> Callable[[Array], Array] | None:
        """The errors as a cheap function in float64, if that can follow them to well within the tolerances.

        Beyond float64 it is an interpolant on each interval, since the errors are small but often smooth.
        """
        if self.precision == FLOAT:
            return functools.partial(self.errors, r)
        while self._node_counts and (self.region.lows < self.region.highs).all():
            nodes = self.region.nodes(self._node_counts[0])
            values, weights = self._smooth_part(r, nodes), np.abs(self._outer_weight(nodes))
            size = np.abs(values * weights).max()
            room = max(max(float(rtol) * size, float(atol)) / 64, self.noise)
            if not 2.0**-900 < size < 2.0**900 or room < size * 2.0**-46:
                break
            bases = chebyshev.chebvander(self._scaled(nodes), nodes.shape[1] - 1)
            series = np.asarray(np.linalg.solve(bases, values[..., None])[..., 0], float)
            if (np.abs(series[:, -3:]).max(axis=1) * weights.max(axis=1)).max() <= room:
                return functools.partial(self._interpolated, series)
            del self._node_counts[0]
        return None

    def _smooth_part(self, r: Member, nodes: Array) -> Array:
        """The errors over `_outer_weight`. A weight is accurate enough in floats, and may be far from smooth."""
        if self.error.function is None:
            return self.errors(r, nodes).astype(float)
        differences, doubts = [], []
        for x in nodes.ravel().tolist():
            self.deadline.enforce()
            function, doubt = self._enclosed(self.error.function, x)
            differences.append(float(function - r.exactly(self._place(x))))
            doubts.append(float(doubt))
        self.noise = max(self.noise, float(np.abs(doubts * self._outer_weight(nodes).ravel()).max()))
        return np.reshape(differences, nodes.shape)

    def _outer_weight(self, x: Array) -> Array:
        weight = ONE if self.error.function is None else self.error.weight
        return self.error.sample(weight, x.ravel()).reshape(x.shape)

    def _scaled(self, x: Array) -> Array:
        """Each point's place in its interval, from −1 to 1."""
        which = self.region.interval_of(x)
        low, high = self.region.lows[which], self.region.highs[which]
        return ((x - low) - (high - x)) / (high - low)

    def _interpolated(self, series: Array, x: Array) -> Array:
        self.region.require_known(x.ravel())
        terms = series[0] if len(series) == 1 else np.moveaxis(series[self.region.interval_of(x)], -1, 0)
        return self._outer_weight(x) * np.asarray(chebyshev.chebval(self._scaled(x), terms, tensor=False))
