"""Staircases in several variables: a sum of them along ridge directions (proofs/staircase.md).

No weight is ever trained. If few steps will do, they are the steep ones of `terraces`. Otherwise each round offers
gentler steps along a fixed, growing family of directions, keeps those that help most, and gets all heights from one
regularised linear solve.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Generator, Iterator

import numpy as np

from constructive.builders import samples
from constructive.builders.cholesky import PivotedCholesky
from constructive.builders.sigmoid import Profile
from constructive.builders.terraces import MOST_SEEN, terraces
from constructive.builders.tolerance import Tolerance
from constructive.claims.network import Network
from constructive.claims.problem import Problem
from constructive.errors import NotReached
from constructive.formula.sample import Array
from constructive.runtime.budget import Deadline, report

# These are tuned, and affect only size and speed.
_MOST_STEPS = 3000
_OFFERED = 500  # steps in a round, at least
_POINTS_PER_STEP = 8
_TARGET = 0.8  # the sampled error, in tolerances: proofs are cheap with room to spare
_TERRACE_TRIES = 5
_MOST_TERRACE_AXES = 6  # beyond that, no steep step is worth its proof
_BLOCK = 1024  # points at a time


def directions(dimensions: int) -> Iterator[tuple[int, ...]]:
    """Every rational direction once, as an integer vector, in the order of Σ|aⱼ|."""
    for size in itertools.count(1) if dimensions > 1 else [1]:
        for axes in itertools.combinations_with_replacement(range(dimensions), size):
            sizes = [axes.count(axis) for axis in range(dimensions)]
            if math.gcd(*sizes) == 1:
                signs = [(a, -a) if a and axis != axes[0] else (a,) for axis, a in enumerate(sizes)]
                yield from itertools.product(*signs)


class _Fit:
    """Steps and heights that fit f at some points. Errors are in tolerances, and values in the least one, `unit`.

    A step is a row (w, b) that acts on coordinates in which the domain spans [−1/2, 1/2].
    """

    def __init__(self, problem: Problem, tolerance: Tolerance, shape: Profile, deadline: Deadline) -> None:
        self.problem, self.tolerance, self.shape, self.deadline = problem, tolerance, shape, deadline
        self.drawn = 0
        self.x, values = samples.evaluated(problem, self.fresh(400 * min(len(problem.domain), 8)))
        low, high = self.x.min(axis=0), self.x.max(axis=0)
        used = set().union(*(f.variables for f in problem.formulas))
        self.axes = np.flatnonzero((high > low) & [name in used for name in problem.domain])
        self.middle, self.span = (low / 2 + high / 2)[self.axes], (high - low)[self.axes]
        self.level = values.max(axis=0) / 2 + values.min(axis=0) / 2
        self.unit = tolerance(values).min(axis=0)
        self.y = (values - self.level) / self.unit
        self.steps = np.zeros((0, len(self.axes) + 1))
        self.heights = np.zeros((1, len(self.unit)))  # the first row is the constant

    def fresh(self, count: int) -> Array:
        self.drawn += count
        return samples.spread(self.problem.domain, count, self.drawn - count)

    def scaled(self, x: Array) -> Array:
        return (x[:, self.axes] - self.middle) / self.span

    def blocks(self, x: Array, steps: Array) -> Iterator[tuple[slice, Array]]:
        """Runs of points, each with a column of ones and one for each step, less 1/2."""
        for start in range(0, len(x), _BLOCK):
            self.deadline.enforce()
            rows = slice(start, start + _BLOCK)
            hidden = self.shape.step(self.scaled(x[rows]) @ steps[:, :-1].T + steps[:, -1]) - 0.5
            yield rows, np.hstack([np.ones((len(hidden), 1)), hidden])

    def factors(self, y: Array) -> Array:
        """What turns differences from these values into shares of the tolerance."""
        return self.unit / self.tolerance(self.level + y * self.unit)

    def errors(self, x: Array, y: Array) -> Array:
        parts = [np.abs(block @ self.heights - y[rows]) for rows, block in self.blocks(x, self.steps)]
        return (np.vstack(parts) * self.factors(y)).max(axis=1)

    def probe(self, x: Array, keep: int) -> float:
        """The largest error at the points, of which the `keep` worst join the fit."""
        x, values = samples.evaluated(self.problem, x)
        y = (values - self.level) / self.unit
        errors = self.errors(x, y)
        worst = np.argsort(-errors, kind="stable")[:keep]
        self.x, self.y = np.vstack([self.x, x[worst]]), np.vstack([self.y, y[worst]])
        return float(errors.max())

    def clouds(self, centres: Array, scales: int) -> Array:
        """The centres, and points of the domain about each at halving distances."""
        domain = self.problem.domain
        count = 12 * scales
        moves = samples.sequence(count, len(domain), self.drawn) - 0.5
        moves *= np.multiply.outer(0.5 ** np.linspace(1, scales, count), domain.high - domain.low)
        near = np.clip(centres[:, None] + moves, domain.low, domain.high).reshape(-1, len(domain))
        return np.vstack([centres, near[domain.seems_to_hold(near)]])

    def learn_from(self, suspects: Array) -> float:
        """The largest error near the points at which a proof failed. The worst places join the fit."""
        return self.probe(np.vstack([self.x[:1], self.clouds(suspects[:4], 24), suspects[4:256]]), 400)

    def sharpness(self, centres: Array) -> float:
        """One over the least distance from a centre, along an axis, at which the error has halved."""
        least = 1.0
        for centre in centres:
            x, values = samples.evaluated(self.problem, samples.around(self.problem.domain, centre[None], 30))
            errors = self.errors(x, (values - self.level) / self.unit)
            distances = np.abs(self.scaled(x) - self.scaled(x[:1])).sum(axis=1)
            least = distances[errors < errors[0] / 2].min(initial=least)
        return 1 / least

    def offer(self, errors: Array, steepest: float, count: int) -> Array:
        """Pairs of steps along the first directions, of all slopes, placed mostly where the error is."""
        which, slope, place, shift = samples.sequence(count // 2, 4, self.drawn).T
        n = len(self.axes)
        family = np.array(list(itertools.islice(directions(n), n * n + (n - 1) * len(self.steps) // 3)), float)
        family /= np.linalg.norm(family, axis=1, keepdims=True)
        weights = family[(which**1.5 * len(family)).astype(int)] * (2 * (steepest / 2) ** slope)[:, None]
        mass = np.cumsum(np.square(errors / errors.max()))
        anchors = self.scaled(self.x[np.searchsorted(mass, place * mass[-1])])
        biases = 2 * (shift - 0.5) - (weights * anchors).sum(axis=1)
        return np.vstack([np.column_stack([weights, biases + side]) for side in (-1, 1)])

    def extend(self, offered: Array, count: int) -> None:
        """Add the `count` offered steps that lower the squared error most, one by one, and solve for heights."""
        steps = np.vstack([self.steps, offered])
        gram, pull = np.zeros((len(steps) + 1,) * 2), np.zeros((len(steps) + 1, self.y.shape[1]))
        roots = self.factors(self.y).max(axis=1, keepdims=True)  # the outputs share one system
        for rows, block in self.blocks(self.x, steps):
            block *= roots[rows]
            gram += block.T @ block
            pull += block.T @ (self.y[rows] * roots[rows])
        # The penalty keeps heights within a modest multiple of the size of f.
        penalty = np.square(roots).sum() * max(1e-14, 1e-4 / max(10.0, np.abs(self.y).max()) ** 2)
        gram[np.diag_indices_from(gram)] += penalty
        old = len(self.steps) + 1
        solved = np.linalg.solve(gram[:old, :old], np.hstack([gram[:old, old:], pull[:old]]))
        rest = np.hstack([gram[old:, old:], pull[old:]]) - gram[old:, :old] @ solved
        square, cross = np.hsplit(rest, [len(offered)])
        greedy = PivotedCholesky(square, cross, square.diagonal(), penalty, count)
        # Steep steps are dear to prove, the more so in many variables.
        cost = (4 + np.linalg.norm(offered[:, :-1], axis=1)) ** min(len(self.axes) / 3, 2)
        cost = np.minimum(cost, 20 * cost.min())
        partner = np.roll(np.arange(len(offered)), len(offered) // 2)
        overlap = rest[np.arange(len(offered)), partner]
        for _ in range(count):
            size, gain = greedy.lengths, greedy.gains()
            # No single step resembles a spike, but a step and its partner do.
            share = overlap / size
            then = np.square(greedy.cross[partner] - share[:, None] * greedy.cross).sum(axis=1)
            then /= np.maximum(size[partner] - share * overlap, penalty)
            row = greedy.pivot(np.maximum(gain, (gain + then) / 2) / cost)
            overlap -= row * row[partner]
        kept = np.append(np.arange(old), old + np.array(greedy.chosen))
        self.steps = steps[kept[1:] - 1]
        self.heights = np.linalg.solve(gram[np.ix_(kept, kept)], pull[kept])

    def network(self) -> Network:
        weights = np.zeros((len(self.steps), len(self.problem.domain)))
        weights[:, self.axes] = self.steps[:, :-1] / self.span
        biases = self.steps[:, -1] - weights[:, self.axes] @ self.middle
        heights = self.heights * self.unit
        return self.shape.network(weights, biases, heights[1:].T, self.level + heights[0] - heights[1:].sum(axis=0) / 2)


def ridge_staircases(
    problem: Problem, tolerance: Tolerance, shape: Profile, deadline: Deadline, steep: bool
) -> Generator[Network, Array, None]:
    """As `staircase.staircases`, with a row of coefficients for each output."""
    fit = _Fit(problem, tolerance, shape, deadline)
    if steep and 0 < len(fit.axes) <= _MOST_TERRACE_AXES and _TARGET < np.abs(fit.y).max() < MOST_SEEN:
        for suspects in (yield from _steep_networks(_Fit(problem, tolerance, shape, deadline))):
            fit.learn_from(suspects)
    yield from _gentle_networks(fit)


def _steep_networks(fit: _Fit) -> Generator[Network, Array, list[Array]]:
    """End when no terraces are found, and return the points at which the proofs of earlier ones failed."""
    n, failures = len(fit.axes), list[Array]()
    family = np.array(list(itertools.islice(directions(n), n * n + 12)), float)
    fit.probe(fit.fresh(2000), 2000)
    for _ in range(_TERRACE_TRIES):
        report("placing steps")
        found = terraces(fit.scaled(fit.x), fit.y, family, fit.shape, _TARGET * 0.9 ** len(failures), fit.deadline)
        if found is None:
            break
        fit.steps, fit.heights = found
        if fit.probe(fit.fresh(8000), 50) < (1 + _TARGET) / 2:
            failures.append((yield fit.network()))
            fit.learn_from(failures[-1])
    return failures


def _gentle_networks(fit: _Fit) -> Generator[Network, Array, None]:
    target = _TARGET
    while True:
        errors = fit.errors(fit.x, fit.y)
        worst = fit.x[np.argsort(-errors, kind="stable")[:8]]
        size, steepest = len(fit.steps), 2 + 3 * fit.sharpness(worst[::3])
        wanted = max(50, _POINTS_PER_STEP * size - len(fit.x))
        error = max(
            errors.max(),
            fit.probe(fit.clouds(worst, 2 + round(math.log2(steepest))), 20 + size // 4),
            fit.probe(fit.fresh(4000 + 20 * size), wanted + size // 2),
        )
        if error <= target:
            error = fit.learn_from((yield fit.network()))
            target *= 0.95 if error > 1 else 0.7
            if target < 0.05 or not len(fit.axes):
                raise NotReached("the staircases follow f at every point tried, but the proof does not close")
        if size >= _MOST_STEPS:
            raise NotReached(
                f"{size} steps along ridge directions still err by {error:.3g} times the tolerance",
                advice='choose a larger eps, or the method "compact"',
            )
        report(f"placing steps: {size} so far")
        count = 4 + size // 4
        fit.extend(fit.offer(fit.errors(fit.x, fit.y), steepest, _OFFERED + 2 * count), count)
