"""The ways to place centres among the points."""

from __future__ import annotations

from collections import deque

import numpy as np

from constructive.builders.cholesky import PivotedCholesky
from constructive.claims.network import Array
from constructive.learn.gaussians import Scatter, Units
from constructive.learn.kmeans import kmeans_steps
from constructive.learn.widths import spread


def cluster_means(points: Array, count: int, start: str, random: np.random.RandomState) -> Array:
    steps = kmeans_steps(points, count, start=start, tol=1e-3 * spread(points), max_iter=100, random_state=random)
    return deque(steps, maxlen=1)[0].centres


def random_subset(points: Array, count: int, random: np.random.RandomState) -> Array:
    return points[random.permutation(len(points))[:count]]


def orthogonal_least_squares(candidates: Units, count: int, points: Array, targets: Array, ridge: float) -> Array:
    """Centres in the order chosen: each time, the candidate that lowers the penalised squared error most."""
    size = len(candidates.centres)
    matrix = Scatter.of(candidates, points, targets).matrix
    greedy = PivotedCholesky(matrix[:size, :size], matrix[:size, size:], matrix.diagonal()[:size] + ridge, ridge, count)
    for _ in range(count):
        greedy.pivot(greedy.gains())
    return candidates.centres[greedy.chosen]
