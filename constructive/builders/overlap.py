"""Gentle steps that overlap, with heights from one linear solve: the start for high precision in one variable.

On a smooth f the error falls geometrically with their number, far below what a search from few units reaches.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from constructive.builders.marquardt import Fit
from constructive.builders.minimax import worst
from constructive.builders.refine import Refiner
from constructive.builders.saturation import Saturation
from constructive.builders.target import Target
from constructive.builders.units import Array

# All tuned. They affect speed and size, never the truth of a bound.
_SLOPES = (0.35, 0.5, 0.7, 1.0, 1.5, 2.5, 4.4)  # per spacing
_BLURS = (2.0, 8.0)  # the radius over which a piece of the mesh draws units, in its own radii
_CANCELLED = 3.0  # the logarithm of the factor by which tails may exceed f
_MOST = 700  # units


def _spacing(middles: Array, radii: Array, blur: float) -> tuple[Array, Array]:
    """Points of a line past both ends of [-1, 1], and a smooth count of the pieces up to each."""
    stride = 1 + len(middles) // 200
    order = np.argsort(middles)[::stride]
    middles, radii = middles[order], stride * radii[order]
    # Mirror images keep the density from sagging at the ends.
    middles, radii = np.concatenate([-2 - middles, middles, 2 - middles]), np.tile(radii, 3)
    x = np.unique(np.append(middles[:, None] + radii[:, None] * np.linspace(-1, 1, 7), [-1, 1]))
    count = np.arctan((x[:, None] - middles) / (blur * radii)).sum(axis=1)
    start, end = np.interp([-1, 1], x, count)
    return x, (count - start) / (end - start)


def _steep_enough(spacing: tuple[Array, Array], pieces: int, target: Target) -> tuple[Array, Array]:
    """The spacing with more units where f is far above its least size, since their tails must fall as fast as it."""
    x, share = spacing
    order = np.argsort(target.points[0])[:: 1 + len(target) // 400]
    known, depths = target.points[0, order], np.log(np.atleast_2d(target.factors)[:, order])
    inside = np.clip(x, -1, 1)
    slopes = np.zeros(len(x))
    for depth in depths:
        falls = depth - np.interp(inside, known, depth)[:, None] - _CANCELLED
        slopes = np.maximum(slopes, (falls / (np.abs(inside[:, None] - known) + 1e-300)).max(axis=1))
    count = np.append(0, np.cumsum(np.diff(x) * (slopes[1:] + slopes[:-1]) / 2)) + pieces * share
    start, end = np.interp([-1, 1], x, count)
    return x, (count - start) / (end - start)


class Steps:
    """Overlapping steps, spaced evenly or after these pieces of the mesh.

    Each rises away from the `anchor`, the place of the least tolerance, so that nothing has to cancel there.
    """

    def __init__(self, target: Target, pieces: NDArray[np.bool_] | slice = slice(None)) -> None:
        self._target, self.anchor = target, -math.inf
        middles, radii = target.middles[pieces], target.radii[pieces]
        even = np.array([-3.0, 3.0]), np.array([-1.0, 2.0])
        self._spacings = [even, *(_spacing(middles, radii, blur) for blur in _BLURS if len(middles))]
        if target.has_tails and len(middles):
            self._spacings[0] = _steep_enough(self._spacings[1], len(middles), target)
            anchor = target.points[0, np.atleast_2d(target.factors).prod(axis=0).argmax()]
            self.anchor = anchor if abs(anchor) < 0.999 else math.copysign(math.inf, anchor)

    def shapes(self, count: int, slope: int) -> Iterator[tuple[int, Array]]:
        """Layers of so many steps in each spacing, with the slope of this index or a neighbour, and that index."""
        target = self._target
        for (x, share), near in itertools.product(self._spacings, range(max(0, slope - 1), len(_SLOPES[: slope + 2]))):
            beyond = min(0.3 * math.log10(target.variation) / max(0.6, _SLOPES[near]), count / 4)  # units past each end
            step = 1 / (count - 1 - 2 * beyond)
            places = (np.arange(count) - beyond) * step
            centres, before, after = (np.interp(places + shift * step, share, x) for shift in (0, -0.5, 0.5))
            slopes = _SLOPES[near] / (after - before) * np.where(centres < self.anchor, -1, 1)
            yield near, target.units.placed(centres[:, None], slopes[:, None])


def overlapping(refiner: Refiner) -> Fit | None:
    """The first such layer, among ever larger ones, that is good enough; None if more units stop helping."""
    target = refiner.target
    pieces = len(target.middles)
    if not pieces:
        return None
    steps, saturation = Steps(target), Saturation(refiner)
    count, slope, least, idle = max(8, pieces // 4), 2, math.inf, 0
    while count <= _MOST and idle < 4:
        target.cover(2 * count)
        tried = ((near, refiner.fit(shape)) for near, shape in steps.shapes(count, slope))
        slope, fit = min(tried, key=lambda pair: pair[1].cost)
        if worst(fit) < 3:
            fit, good = refiner.finish(fit, 6)
            if good:
                return fit
        refiner.notice(fit)
        if saturation.is_reached(fit):
            break
        # Nothing improves until there is a unit for each turn of f, and for each few powers of e in its size.
        idle = 0 if fit.cost < 0.7 * least or count < pieces + 2 * math.log(target.span) else idle + 1
        least = min(least, fit.cost)
        count = math.ceil(count * 1.25)
    return None
