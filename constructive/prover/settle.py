"""Bound polynomials by halving them, which is far cheaper than modelling the halves afresh (proofs/search.md)."""

from __future__ import annotations

import functools
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from constructive.prover import chebyshev
from constructive.prover.enclose.basis import Basis, Indices, basis
from constructive.prover.enclose.kernels import clip
from constructive.prover.enclose.rounding import PAD, Array, U, above, gamma, up
from constructive.prover.goal import Goal
from constructive.runtime.budget import Deadline, tick

# Tuned. These affect speed, never the truth of a verdict.
_BATCH = 1 << 16  # coefficients
_PATIENCE = 1.25  # a piece is given up when its peak is within this many remainders of the threshold
_SHED = 1 / 12  # of the room under the threshold, for each degree that is dropped
_MOST_WORK = 1 << 27  # coefficients in one call


@dataclass(frozen=True, slots=True)
class _Pieces:
    """Parts of the given polynomials, one to a column. A part's function is within `slack` of its polynomial."""

    coefficients: Array  # (terms, 1 + constraints, pieces)
    slack: Array
    owner: Indices
    place: Array  # (2, inputs, pieces): centre and radius within the owner's cell

    def __getitem__(self, columns: Indices) -> _Pieces:
        return _Pieces(
            self.coefficients.take(columns, -1), self.slack[columns], self.owner[columns], self.place.take(columns, -1)
        )


def _joined(batches: list[_Pieces]) -> _Pieces:
    if len(batches) == 1:
        return batches[0]
    fields = zip(*((b.coefficients, b.slack, b.owner, b.place) for b in batches), strict=True)
    return _Pieces(*(np.concatenate(field, axis=-1) for field in fields))


@functools.lru_cache(maxsize=128)
def _summaries(terms: Basis) -> Array:
    """Rows that sum the sizes of all terms but the constant, of the top degree, and of each axis's curvature."""
    bends = terms.exponents.T * np.where(terms.degrees > 1, 1.0, 0.25)
    return np.vstack([terms.degrees > 0, terms.degrees == terms.degree, bends])


class Settlement:
    """Tries to show that polynomials, plus their remainders, stay under the goal's thresholds.

    Column i belongs to cell i // outputs and to output i % outputs. Afterwards `upper[i]` is a proved bound,
    which is under the threshold unless `failed` marks its cell. `peak[i]` is the largest value that was seen, at
    `where[:, i]`; those two are estimates.
    """

    def __init__(self, terms: Basis, goal: Goal, coefficients: Array, remainder: Array, constraints: Array) -> None:
        self.terms, self.goal = terms, goal
        _, cells, self.outputs = coefficients.shape
        channels = coefficients.reshape(terms.size, 1, -1)
        if constraints.size:
            channels = np.hstack([channels, constraints.transpose(0, 2, 1).repeat(self.outputs, axis=2)])
        channels, error = chebyshev.from_powers(terms, channels)
        _loosen(channels, error)
        self.remainder = above(remainder.ravel() + error[0])
        self.failed = np.zeros(cells, bool)
        self.work = 0
        columns = np.arange(self.remainder.size)
        place = np.zeros((2, terms.variables, len(columns)))
        place[1] = 1
        self._whole = _Pieces(channels, self.remainder, columns, place)
        points, evaluate = chebyshev.probes(terms)
        scores = self._scores((evaluate @ channels.reshape(terms.size, -1)).reshape(-1, *channels.shape[1:]))
        best = scores.argmax(axis=0)
        self.peak: Array = scores[best, columns]
        self.where: Array = points[:, best]
        self.upper: Array = np.full(len(columns), -np.inf)

    def _scores(self, values: Array) -> Array:
        """How bad each value is, from values of shape (points, channels, pieces); −∞ where a constraint fails."""
        scores = np.abs(values[:, 0]) if self.goal.two_sided else values[:, 0]
        feasible = (values[:, 1:] >= 0).all(axis=1) if values.shape[1] > 1 else True
        return np.where(feasible & (scores == scores), scores, -np.inf)

    def _thresholds(self, owner: Indices) -> Array:
        return self.goal.thresholds[owner % self.outputs]

    def run(self, deadline: Deadline, skipped: NDArray[np.bool_]) -> None:
        """Settle every cell that can be, but those `skipped`."""
        whole, n = self._whole, self.terms.variables
        self._learn(whole.owner, self.peak, self.remainder, whole.coefficients.shape[1] > 1)
        at_once = self._bounds(whole, _summaries(self.terms)[0] @ np.abs(whole.coefficients[:, 0]))
        thresholds = self._thresholds(whole.owner)
        # Without constraints the probes saw a value; with them, −∞ leaves the remainder alone to judge.
        hopeless = ~(at_once < thresholds) & ~(np.maximum(self.peak, self.goal.floor) + 2 * self.remainder < thresholds)
        self.failed = hopeless.reshape(-1, self.outputs).any(axis=1) | skipped
        stacks: list[list[_Pieces]] = [[] for _ in range(self.terms.degree + 1)]
        stacks[-1].append(whole[np.flatnonzero(~self.failed.repeat(self.outputs))])
        while any(stacks):
            if deadline.passed or self.work > _MOST_WORK:
                for pieces in (pieces for stack in stacks for pieces in stack):
                    self.failed[pieces.owner // self.outputs] = True
                break
            # Low degrees wait until they fill a batch, and no longer, which bounds the memory.
            full = [d for d, stack in enumerate(stacks) if sum(p.coefficients.size for p in stack) >= _BATCH]
            degree = full[0] if full else max(d for d, stack in enumerate(stacks) if stack)
            for lower, pieces in self._step(basis(n, degree), _pop(stacks[degree])):
                stacks[lower].append(pieces)
        self.upper = np.where(self.failed.repeat(self.outputs), at_once, self.upper)

    def _bounds(self, pieces: _Pieces, spread: Array) -> Array:
        """A proved bound on each piece where its constraints hold; `spread` sums the sizes of its other terms."""
        polynomial, two_sided = pieces.coefficients[:, 0], self.goal.two_sided
        reach = above(spread + pieces.slack)
        if pieces.coefficients.shape[1] == 1:
            return up((np.abs(polynomial[0]) if two_sided else polynomial[0]) + reach)
        constraints = pieces.coefficients[:, 1:]
        others = np.abs(constraints[1:]).sum(axis=0)
        sizes, slopes = others + np.abs(constraints[0]), slice(1, 1 + self.terms.variables)
        bounds = np.full(len(spread), -np.inf)
        for side in (1, -1) if two_sided else (1,):
            # Where g >= 0, p <= p + λg for every λ >= 0. Choose each λ to cancel p's slope across g = 0.
            mixed, size = side * polynomial, spread + np.abs(polynomial[0])
            best = up(mixed[0] + reach)
            for j in range(constraints.shape[1]):
                tick()
                g = constraints[:, j]
                multiplier = np.fmax(-(mixed[slopes] * g[slopes]).sum(axis=0) / (g[slopes] ** 2).sum(axis=0), 0.0)
                mixed, size = mixed + multiplier * g, size + multiplier * sizes[j]
                rest = np.abs(mixed[1:]).sum(axis=0) + pieces.slack + gamma(2 * j + 2) * size
                best = np.where(rest < np.inf, np.minimum(best, up(mixed[0] + above(rest))), best)
            bounds = np.maximum(bounds, best)
        return np.where((constraints[0] + above(others) < 0).any(axis=0), -np.inf, bounds)

    def _step(self, terms: Basis, pieces: _Pieces) -> list[tuple[int, _Pieces]]:
        """Record the pieces that are settled, and return the halves of the others, each with its degree."""
        self.work += (pieces.coefficients.size + 20_000) * (3 if pieces.coefficients.shape[1] > 1 else 1)
        sums = _summaries(terms) @ np.abs(pieces.coefficients[:, 0])
        bounds, thresholds = self._bounds(pieces, sums[0]), self._thresholds(pieces.owner)
        settled = bounds < thresholds
        np.maximum.at(self.upper, pieces.owner, np.where(settled, bounds, -np.inf))
        if settled.all():
            return []
        self._probe(terms, pieces, np.where(settled, -np.inf, bounds - thresholds))
        # Once the polynomial hardly varies, only a better model can help.
        spent = ~settled & ~(sums[0] > 0.1 * pieces.slack) & (pieces.coefficients.shape[1] == 1)
        spent |= ~settled & (pieces.place[1].prod(axis=0) < 2.0 ** (-24 * terms.variables)) | ~(bounds < np.inf)
        self.failed[pieces.owner[spent] // self.outputs] = True
        alive = ~settled & ~self.failed[pieces.owner // self.outputs]
        room = (
            thresholds
            - self.remainder[pieces.owner]
            - np.maximum(self.peak[pieces.owner], self.goal.seen(pieces.owner))
        )
        shed = (sums[1] < _SHED * room) & (terms.degree > 2)
        bends = sums[2:]
        if pieces.coefficients.shape[1] > 1:
            sizes = np.abs(pieces.coefficients[:, 1:])
            relative = (sizes / (sizes.sum(axis=0) + 1e-300)).sum(axis=1)
            bends = bends + (_summaries(terms)[2:] @ relative) * (sums[0] + pieces.slack)
            shed &= _summaries(terms)[1] @ relative < 1e-3
        axes = bends.argmax(axis=0)
        if shed[alive].all() or pieces.coefficients.size > _BATCH // 4:
            groups = [(terms.degree - 1, alive & shed), (terms.degree, alive & ~shed)]
        else:
            groups = [(terms.degree, alive)]
        return [(d, _halves(basis(terms.variables, d), pieces, chosen, axes)) for d, chosen in groups if chosen.any()]

    def _probe(self, terms: Basis, pieces: _Pieces, excess: Array) -> None:
        """Look for the peak of the worst pieces, and give up on a cell whose remainder leaves no room above it."""
        worst = np.argpartition(excess, -16)[-16:] if len(excess) > 16 else np.arange(len(excess))
        top, n = pieces[worst], terms.variables
        c = top.coefficients[:, 0] * (np.copysign(1.0, top.coefficients[0, 0]) if self.goal.two_sided else 1.0)
        # Along each axis, the top of the parabola c₁T₁ + c₂T₂, or the end that it rises toward.
        points = clip(c[1 : 1 + n] / np.maximum(-4 * c[_squares(terms)], 1e-300), -1.0, 1.0)
        constrained = top.coefficients.shape[1] > 1
        if constrained:
            points = _inward(points, top.coefficients[: 1 + n, 1:])
        scores = self._scores((chebyshev.basis_at(terms, points)[:, None] * top.coefficients).sum(axis=0)[None])[0]
        order = np.argsort(scores)
        order = order[scores[order] > self.peak[top.owner[order]]]
        self.peak[top.owner[order]] = scores[order]
        self.where[:, top.owner[order]] = (top.place[0] + top.place[1] * points)[:, order]
        self._learn(top.owner, scores, top.slack, constrained)
        blocked = (excess[worst] >= 0) & (scores + _PATIENCE * top.slack >= self._thresholds(top.owner))
        self.failed[top.owner[blocked] // self.outputs] = True

    def _learn(self, owner: Indices, scores: Array, slack: Array, constrained: bool) -> None:
        """Values that the score all but surely takes. A constraint's polynomial admits points outside the set."""
        if not constrained:
            self.goal.observe(owner % self.outputs, scores - slack)


@functools.lru_cache(maxsize=128)
def _squares(terms: Basis) -> Indices:
    return terms.rows(2 * terms.places)


def _inward(points: Array, planes: Array) -> Array:
    """Points moved toward the side on which each constraint's linear part is positive."""
    for j in range(planes.shape[1]):
        tick()
        level, normal = planes[0, j], planes[1:, j]
        square = (normal * normal).sum(axis=0)
        shortfall = np.maximum(0.02 * np.sqrt(square) - level - (normal * points).sum(axis=0), 0.0)
        points = np.clip(points + normal * (shortfall / (square + 1e-300)), -1.0, 1.0)
    return points


def _loosen(channels: Array, error: Array) -> None:
    """Raise each constraint by what was lost from it, so that it stays >= 0 at the points that count."""
    if channels.shape[1] > 1:
        channels[0, 1:] += (error[1:] + 2 * U * np.abs(channels[0, 1:])) * PAD + 2.0**-1040


def _pop(stack: list[_Pieces]) -> _Pieces:
    """About a batch from the top of the stack."""
    taken = [stack.pop()]
    while stack and sum(p.coefficients.size for p in (*taken, stack[-1])) <= 2 * _BATCH:
        taken.append(stack.pop())
    pieces = _joined(taken)
    count = len(pieces.owner)
    if pieces.coefficients.size > 2 * _BATCH and count > 1:
        stack.append(pieces[np.arange(count // 2)])
        return pieces[np.arange(count // 2, count)]
    return pieces


def _halves(terms: Basis, pieces: _Pieces, chosen: NDArray[np.bool_], axes: Indices) -> _Pieces:
    """Both halves of the chosen pieces along their axes, without the terms that `terms` does not have."""
    columns = np.flatnonzero(chosen)
    columns = columns[np.argsort(axes[columns], kind="stable")]
    pieces, axes = pieces[columns], axes[columns]
    sizes, (_, channels, count) = np.abs(pieces.coefficients), pieces.coefficients.shape
    halves = np.empty((terms.size, channels, 2, count))
    start = 0
    for axis, stop in enumerate(np.bincount(axes).cumsum().tolist()):
        if stop > start:
            group = pieces.coefficients[: terms.size, :, start:stop].reshape(terms.size, -1)
            both = (chebyshev.halving(terms, axis).matrix @ group).reshape(2, terms.size, channels, -1)
            halves[..., start:stop] = both.transpose(1, 2, 0, 3)
        start = stop
    error = chebyshev.halving(terms, 0).error * sizes[: terms.size].sum(axis=0) + sizes[terms.size :].sum(axis=0)
    _loosen(halves, error[:, None])
    step = (axes == np.arange(terms.variables)[:, None]) * pieces.place[1] / 2
    place = np.empty((2, terms.variables, 2, count))
    place[0, :, 0], place[0, :, 1] = pieces.place[0] - step, pieces.place[0] + step
    place[1] = (pieces.place[1] - step)[:, None]
    slack = above(pieces.slack + error[0])
    return _Pieces(
        halves.reshape(terms.size, channels, -1),
        np.concatenate([slack, slack]),
        np.concatenate([pieces.owner, pieces.owner]),
        place.reshape(2, terms.variables, -1),
    )
