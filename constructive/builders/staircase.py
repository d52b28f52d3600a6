"""Staircases: a step wherever f has moved by about ε (proofs/staircase.md)."""

from __future__ import annotations

import functools
import math
from collections.abc import Generator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from constructive import limits
from constructive.builders import samples
from constructive.builders.ridges import ridge_staircases
from constructive.builders.sigmoid import Profile, profile
from constructive.builders.terraces import MOST_SEEN, STEEP
from constructive.builders.tolerance import Tolerance
from constructive.claims.network import Network
from constructive.claims.problem import Problem
from constructive.errors import NotReached
from constructive.formula.sample import Array
from constructive.runtime.budget import Deadline, report

# How far f moves per step, in tolerances. The error is about half of it; the next is tried if a proof fails
# although the samples were right.
_RISES = (1.4, 1.25)
_RESOLUTION = 1 / 40  # of the broken line that stands for f, in tolerances
_GENTLE = 2.0  # a step's argument at the nearer end of its piece, at which neighbours overlap and proofs are cheap
_PAIRS = 1 << 18  # of a step and a point, evaluated at a time


def staircases(
    problem: Problem, tolerance: Tolerance, activation: str, deadline: Deadline, steep: bool = True
) -> Generator[Network, Array, None]:
    """Yield a network whose sampled error is under the tolerance of each output.

    Send the points at which its proof failed, and it yields a better one, or raises NotReached. In one
    variable there are at most V/(1.25·tolerance) + 1 neurons, where V is the total variation of f,
    unless the sigmoid overshoots its limits. With `steep`, steps that are few enough to be seen are made steep.
    """
    shape = profile(activation)
    values = samples.evaluated(problem, samples.spread(problem.domain, 1025))[1]
    if (tolerance(values) < 2.0**-50 * np.abs(values)).any():
        raise NotReached("eps is below the precision that float64 has for values of the size of f")
    build = _line_staircases if len(problem.domain) == 1 else ridge_staircases
    networks = build(problem, tolerance, shape, deadline, steep)
    network = next(networks)
    while True:
        if isinstance(problem.function, str):
            network = replace(network, coefficients=network.coefficients[0], offset=network.offset[0])
        network = networks.send((yield network))


def _line_staircases(
    problem: Problem, tolerance: Tolerance, shape: Profile, deadline: Deadline, steep: bool
) -> Generator[Network, Array, None]:
    known = np.unique(samples.spread(problem.domain, 1025))[:, None]
    # Refuse before resolving f to a tolerance that is out of reach.
    _count(_variation(samples.evaluated(problem, known)[1], tolerance)[-1], _RISES[0])
    for rise in _RISES:
        missed = True
        while missed:
            report("placing steps")
            points, values = samples.resolved(problem, tolerance.times(_RESOLUTION), deadline, known=known)
            x, y = points[:, 0], values
            suspects = yield _fitted(x, y, tolerance, rise, shape, deadline, steep).network(shape, tolerance)
            near = samples.around(problem.domain, suspects[:64], 52)
            near, values = samples.evaluated(problem, np.vstack([points[:1], near]))
            missed = (np.abs(_broken_line(near[:, 0], x, y) - values) / tolerance(values)).max() > 4 * _RESOLUTION
            known = np.vstack([known, near])
    raise NotReached("the staircase follows f at every point that was tried, but its proof does not close")


@dataclass(frozen=True)
class _Steps:
    """levels₀ + Σⱼ heightsⱼ · step(slopesⱼ (x − centresⱼ)), with a column of levels for each output."""

    levels: Array
    centres: Array
    slopes: Array

    @functools.cached_property
    def heights(self) -> Array:
        return np.diff(self.levels, axis=0)

    def network(self, shape: Profile, tolerance: Tolerance) -> Network:
        """Logistic steps face away from the level with the least tolerance, so that nothing has to cancel there."""
        anchor = int(np.log(tolerance(self.levels)).sum(axis=1).argmin()) if shape.activation == "logistic" else 0
        signs = np.where(np.arange(len(self.centres)) < anchor, -1.0, 1.0)
        slopes = signs * self.slopes
        return shape.network(slopes[:, None], -slopes * self.centres, signs * self.heights.T, self.levels[anchor])

    def at(self, x: Array, shape: Profile, deadline: Deadline) -> Array:
        """Estimate the values at increasing points, at a cost near-linear in the steps and the points.

        Each step is a jump plus a tail. Tails are cut into shells, each four times as wide as the last; a
        wider shell is smoother, so it is summed at fewer points and interpolated.
        """
        total = self.levels[np.searchsorted(self.centres, x, "right")]
        radius, stride = max(16.0, min(shape.reach(1e-4), 4 * shape.reach(0.02))), 1
        inner = 0.0
        while True:
            coarse = np.append(x[:-1:stride], x[-1])
            total += _broken_line(x, coarse, self._shell(coarse, inner, radius, shape, deadline))
            if shape.tail(radius / 2) * radius < 0.01 or radius > self.slopes.max() * 2 * (x[-1] - x[0]):
                return total
            inner, radius, stride = radius, 4 * radius, min(4 * stride, len(x) // 64 + 1)

    def _shell(self, x: Array, inner: float, outer: float, shape: Profile, deadline: Deadline) -> Array:
        """The sum of the tails, faded in up to the argument `inner` and out up to `outer`."""
        with np.errstate(divide="ignore"):
            first, last = (np.searchsorted(x, self.centres + u / self.slopes) for u in (-outer, outer))
        counts = last - first
        ends = np.cumsum(counts)
        total = np.zeros((len(x), self.heights.shape[1]))
        cuts = np.unique([0, *np.searchsorted(ends, np.arange(_PAIRS, ends[-1], _PAIRS)), len(ends)])
        for start, stop in pairwise(cuts):
            deadline.enforce()
            step = np.repeat(np.arange(start, stop), counts[start:stop])
            point = np.arange(ends[start] - counts[start], ends[stop - 1]) - ends[step] + last[step]
            u = self.slopes[step] * (x[point] - self.centres[step])
            fade = np.clip(2 - 2 * np.abs(u) / outer, 0, 1)
            if inner:
                fade -= np.clip(2 - 2 * np.abs(u) / inner, 0, 1)
            tails = (shape.step(u) - (u >= 0)) * fade
            for column, heights in zip(total.T, self.heights.T, strict=True):
                np.add.at(column, point, tails * heights[step])
        return total


def _broken_line(at: Array, x: Array, y: Array) -> Array:
    return np.stack([np.interp(at, x, column) for column in y.T], axis=1)


def _variation(y: Array, tolerance: Tolerance) -> Array:
    """How many tolerances the rows have moved in all, up to each row. A move counts by its largest column."""
    allowed = tolerance(y)
    moves = np.abs(np.diff(y, axis=0)) / (allowed[1:] / 2 + allowed[:-1] / 2)
    return np.append(0, np.cumsum(moves.max(axis=1)))


def _count(variation: float, rise: float) -> int:
    if not variation / rise <= limits.NEURONS:
        raise NotReached(
            f"a staircase needs at least {variation / rise:.2g} neurons for this eps, more than the limit of "
            f"{limits.NEURONS:,}",
            advice='choose a larger eps, or the method "compact"',
        )
    return math.ceil(variation / rise)


def _fitted(
    x: Array, y: Array, tolerance: Tolerance, rise: float, shape: Profile, deadline: Deadline, steep: bool
) -> _Steps:
    """Steps within 0.85 tolerances of the broken line through (x, y), one for each `rise` of its variation."""
    top, bottom = y.max(axis=0), y.min(axis=0)
    if (top - bottom <= rise * tolerance(y).min(axis=0)).all():
        return _Steps(np.tile(top / 2 + bottom / 2, (2, 1)), np.zeros(1), np.zeros(1))
    variation = _variation(y, tolerance)
    marks = np.interp(np.linspace(0, variation[-1], 2 * _count(variation[-1], rise) + 1), variation, x)
    ends, centres = marks[::2], marks[1::2]
    radii = np.minimum(centres - ends[:-1], ends[1:] - centres)
    if (tight := radii <= np.maximum(4 * np.spacing(np.abs(centres)), 1e-280)).any():
        raise NotReached(f"f is too steep near {centres[tight][0]:.6g} for steps in float64 at this eps")
    levels = _broken_line(ends, x, y)
    probes = np.unique(np.concatenate([x, marks, centres - radii / 2, centres + radii / 2]))
    wanted = _broken_line(probes, x, y)
    # A sigmoid with long tails needs steeper steps; one that overshoots may need lower ones too.
    least = STEEP if steep and len(centres) <= MOST_SEEN else _GENTLE
    for steepness in least * 2.0 ** np.arange(10):
        steps = _Steps(levels, centres, steepness / radii)
        error = (np.abs(steps.at(probes, shape, deadline) - wanted) / tolerance(wanted)).max()
        if error <= 0.85:
            return steps
        if shape.tail(steepness) * math.log(2 + len(centres)) < 0.02:
            return _fitted(x, y, tolerance, rise * 0.8 / error, shape, deadline, steep)
    raise NotReached(f"the activation {shape.activation} nears its limits too slowly for a staircase")
