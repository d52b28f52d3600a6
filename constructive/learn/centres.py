"""The ways to place centres among the points."""

from __future__ import annotations

from collections import deque

import numpy as np

from constructive.learn.gaussians import Scatter, Units
from constructive.learn.kmeans import kmeans_steps
from constructive.learn.widths import spread
from constructive.network import Array


def cluster_means(points: Array, count: int, start: str, random: np.random.RandomState) -> Array:
    steps = kmeans_steps(points, count, start=start, tol=1e-3 * spread(points), max_iter=100, random_state=random)
    return deque(steps, maxlen=1)[0].centres


def random_subset(points: Array, count: int, random: np.random.RandomState) -> Array:
    return points[random.permutation(len(points))[:count]]


def orthogonal_least_squares(candidates: Units, count: int, points: Array, targets: Array, ridge: float) -> Array:
    """Centres in the order chosen: each time, the candidate that lowers the penalised squared error most.

    This is a Cholesky factorisation of the scatter matrix that pivots on the gain, which is Gram–Schmidt on
    the columns of hidden values without ever holding them.
    """
    size = len(candidates.centres)
    matrix = Scatter.of(candidates, points, targets).matrix
    lengths, cross = matrix.diagonal()[:size] + ridge, matrix[:size, size:].copy()
    factor = np.zeros((count, size))
    chosen: list[int] = []
    for step in range(count):
        gains = np.square(cross).sum(axis=1) / lengths
        gains[chosen] = -1
        best = int(np.argmax(gains))
        chosen.append(best)
        norm = np.sqrt(lengths[best])
        factor[step] = (matrix[best, :size] - factor[:step, best] @ factor[:step]) / norm
        cross -= np.outer(factor[step], cross[best] / norm)
        lengths = np.maximum(lengths - factor[step] ** 2, ridge)  # only rounding can go below the ridge
    return candidates.centres[chosen]
