"""Ever steeper units on each singular point, and gentle steps between: a start for kinks and roots in one variable.

The units of a *ladder* play the part of the poles that cluster at a corner in rational approximation. Their slopes are
furthest apart at the steep end, where f has so little left to do that a rough fit serves.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from constructive.builders.kinks import SingularPoint
from constructive.builders.marquardt import Fit
from constructive.builders.minimax import worst
from constructive.builders.overlap import Steps
from constructive.builders.refine import Refiner
from constructive.builders.target import Target
from constructive.builders.units import Array
from constructive.runtime.budget import report

# All tuned. They affect speed and size, never the truth of a bound.
_GENTLEST = 3.0  # the slope of the first rung
_ASIDE = 1.0  # a rung's units lie so far to each side of the point, in their own widths
_SHADOW, _LONG = 4, 0.1  # a piece of the mesh within so many radii of a singular point is short because of it
_MORE, _STEEPER = 1.3, 2.5  # multiply the rungs or the steps, and the steepest slope
_GAIN = 0.7  # a change that multiplies the cost by more is no progress
_NEAR = 10  # times the tolerance, from which the units are moved
_MOST = 500  # units


class _Size(NamedTuple):
    """The number of gentle steps, the density of the rungs, and the steepest slope times the finest distance."""

    steps: float = 4.0
    density: float = 0.025
    steepest: float = 1.0

    def times(self, steps: float, density: float, steepest: float) -> _Size:
        return _Size(self.steps * steps, self.density * density, self.steepest * steepest)


class _Layer(NamedTuple):
    fit: Fit
    size: _Size
    slope: int  # that of the gentle steps, as `Steps.shapes` counts it


def laddered(refiner: Refiner, most_work: float) -> Fit | None:
    """The first such layer, among ever larger ones, that is good enough; None if more units stop helping."""
    target = refiner.target
    target.crowd_at_singular_points()
    distances = np.abs(target.middles[:, None] - [point.place for point in target.singular]).min(axis=1)
    is_own = (distances > _SHADOW * target.radii) | (target.radii > _LONG)
    steps = Steps(target, is_own)

    def best(sizes: list[_Size], slope: int) -> _Layer:
        ladders = [np.vstack([_ladder(target, p, size, steps.anchor) for p in target.singular]) for size in sizes]
        target.cover(2 * max(math.ceil(size.steps) + len(rungs) for size, rungs in zip(sizes, ladders, strict=True)))
        layers = (
            _Layer(refiner.fit(np.vstack([shape, rungs])), size, near)
            for size, rungs in zip(sizes, ladders, strict=True)
            for near, shape in steps.shapes(math.ceil(size.steps), slope)
        )
        return min(layers, key=lambda layer: layer.fit.cost)

    fit, size, slope = best([_Size()], 2)
    least, idle = math.inf, 0
    while len(fit) <= _MOST and idle < 5 and refiner.work < most_work:
        report(f"fitting: {len(fit)} neurons, about {worst(fit):.2g} times eps")
        if worst(fit) < _NEAR:
            moved, good = refiner.finish(fit, 10)
            if good:
                return moved
            if refiner.rounding > 1 > worst(moved):  # more units would only add to it
                break
        refiner.notice(fit)
        layer = best([size.times(_MORE, 1, 1), size.times(1, _MORE, 1), size.times(1, 1, _STEEPER)], slope)
        if layer.fit.cost > _GAIN * fit.cost:  # each kind of unit may be waiting for the other
            layer = best([size.times(_MORE, _MORE, 1), size.times(1, _MORE, _STEEPER)], slope)
        fit, size, slope = layer
        idle = 0 if fit.cost < _GAIN * least or size.steps < is_own.sum() else idle + 1
        least = min(least, fit.cost)
    return None


def _ladder(target: Target, point: SingularPoint, size: _Size, anchor: float) -> Array:
    """The rungs needed grow as the product of two logarithms: of the range of the slopes, and of f over eps."""
    depth = math.log(size.steepest / point.finest / _GENTLEST)
    roots = np.sqrt(np.arange(1, 3 + int(size.density * depth * math.log(3 * target.variation))))
    slopes = _GENTLEST * np.exp(depth * (roots[-1] - roots) / (roots[-1] - 1))
    low, high = target.ends[:, 0]
    sides = [side for side, room in ((-1, point.place - low), (1, high - point.place)) if room > point.finest]
    centres = np.concatenate([point.place + side * _ASIDE / slopes for side in sides])
    slopes = np.tile(slopes, len(sides)) * np.where(centres < anchor, -1, 1)
    return target.units.placed(centres[:, None], slopes[:, None])
