"""Estimates of where, and how high, the polynomials on a batch of cells peak."""

from __future__ import annotations

import functools
import itertools

import numpy as np

from constructive.prover.enclose.basis import Basis, Indices
from constructive.prover.enclose.kernels import clip
from constructive.prover.enclose.rounding import Array
from constructive.prover.goal import Goal
from constructive.prover.pieces import Pieces
from constructive.runtime.budget import tick

_PROBED = 16  # pieces in one step
_CROWDED = 1.25  # A cell is given up when a peak is within this many remainders of the threshold.
_TINY = 1e-300


class Peaks:
    """For each given polynomial i, the largest score seen so far, `scores[i]`, at `places[:, i]` in [−1, 1]ⁿ."""

    def __init__(self, whole: Pieces, goal: Goal) -> None:
        self.goal = goal
        points, evaluation = _probes(whole.terms)
        values = evaluation @ whole.coefficients.reshape(whole.terms.size, -1)
        scores = self._scores(values.reshape(-1, *whole.coefficients.shape[1:]))
        best = scores.argmax(axis=0)
        self.scores: Array = scores[best, whole.owner]
        self.places: Array = points[:, best]
        self._tell_goal(whole, self.scores)

    def probe(self, pieces: Pieces, excess: Array) -> Indices:
        """Look at the pieces whose bounds exceed their thresholds most. Return the owners that have no room left."""
        worst = np.argpartition(excess, -_PROBED)[-_PROBED:] if len(excess) > _PROBED else np.arange(len(excess))
        top = pieces[worst]
        points = self._summits(top)
        values = (_basis_at(top.terms, points)[:, None] * top.coefficients).sum(axis=0)
        scores = self._scores(values[None])[0]
        # The scores are stored in rising order, so that an owner of several pieces keeps the highest.
        order = np.argsort(scores)
        order = order[scores[order] > self.scores[top.owner[order]]]
        self.scores[top.owner[order]] = scores[order]
        self.places[:, top.owner[order]] = (top.centre + top.radius * points)[:, order]
        self._tell_goal(top, scores)
        is_crowded = scores + _CROWDED * top.remainder >= self.goal.thresholds_of(top.owner)
        return top.owner[is_crowded & (excess[worst] >= 0)]

    def _summits(self, pieces: Pieces) -> Array:
        """Along each axis, the top of the parabola c₁T₁ + c₂T₂, or the end that it rises toward."""
        c, linear = pieces.polynomial, slice(1, 1 + pieces.terms.variables)
        if self.goal.two_sided:
            c = c * np.copysign(1.0, c[0])
        points = clip(c[linear] / np.maximum(-4 * c[_squares(pieces.terms)], _TINY), -1.0, 1.0)
        # Then each point moves to a little inside the plane that is each constraint's linear part.
        for g in pieces.constraints.transpose(1, 0, 2):
            tick()
            square = (g[linear] * g[linear]).sum(axis=0)
            shortfall = np.maximum(0.02 * np.sqrt(square) - g[0] - (g[linear] * points).sum(axis=0), 0.0)
            points = np.clip(points + g[linear] * (shortfall / (square + _TINY)), -1.0, 1.0)
        return points

    def _scores(self, values: Array) -> Array:
        """The scores, from values of shape (points, 1 + constraints, pieces). They are −∞ where a constraint fails."""
        scores = np.abs(values[:, 0]) if self.goal.two_sided else values[:, 0]
        feasible = (values[:, 1:] >= 0).all(axis=1) if values.shape[1] > 1 else True
        return np.where(feasible & ~np.isnan(scores), scores, -np.inf)

    def _tell_goal(self, pieces: Pieces, scores: Array) -> None:
        """Report scores that are all but surely reached. A constraint's polynomial admits points outside the set."""
        if not pieces.is_constrained:
            self.goal.observe(pieces.owner, scores - pieces.remainder)


@functools.lru_cache(maxsize=128)
def _squares(terms: Basis) -> Indices:
    """The row of T₂ in each variable."""
    return terms.rows(2 * terms.places)


@functools.lru_cache(maxsize=128)
def _factorisation(terms: Basis) -> list[tuple[Indices, Indices, Indices]]:
    """Each term is a factor in the first half of the variables times one in the rest, and few factors differ.

    For each half: its axes, the exponents of the distinct factors, and which of them each term has.
    """
    halves = []
    for axes in np.array_split(np.arange(terms.variables), min(2, terms.variables)):
        keys = terms.exponents[:, axes].astype(np.uint64) @ terms.places[axes]
        _, first, which = np.unique(keys, return_index=True, return_inverse=True)
        halves.append((axes[:, None], terms.exponents[first][:, axes].T, which))
    return halves


def _basis_at(terms: Basis, points: Array) -> Array:
    """The approximate value of each Chebyshev term (rows) at each point (columns of `points`)."""
    single = np.cos(np.arccos(points)[:, None, :] * np.arange(terms.degree + 1)[:, None])
    factors = (single[axes, exponents].prod(axis=0)[which] for axes, exponents, which in _factorisation(terms))
    return functools.reduce(np.multiply, factors)


@functools.lru_cache(maxsize=64)
def _probes(terms: Basis) -> tuple[Array, Array]:
    """Points at which to look for a polynomial's peak, as columns, and the matrix that evaluates there."""
    n = terms.variables
    if n <= 3:
        points = np.array(list(itertools.product(np.linspace(-1, 1, (17, 7, 5)[n - 1]), repeat=n))).T
    else:
        # A Kronecker sequence, pushed outward so that many points lie on faces and corners.
        steps = np.sqrt([p for p in range(2, 140) if all(p % q for q in range(2, p))][:n])
        spread = 2 * (np.outer(steps, np.arange(1, 193)) % 1) - 1
        points = np.clip(spread * np.resize([1.2, 2, 100], 192), -1, 1)
    return points, _basis_at(terms, points).T.copy()
