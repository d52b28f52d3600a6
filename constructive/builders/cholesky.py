"""Greedy least squares, as a Cholesky factorisation whose pivots the caller chooses."""

from __future__ import annotations

import math

import numpy as np

from constructive.formula.sample import Array


class PivotedCholesky:
    """Gram–Schmidt on some columns, done on their Gram matrix without ever holding them.

    After each pivot, `lengths` has the squared length of the part of each column that the chosen ones do not span,
    with the ridge added, and `cross` has the inner products of that part with the targets.
    """

    def __init__(self, gram: Array, cross: Array, lengths: Array, ridge: float, count: int) -> None:
        self._gram, self._ridge = gram, ridge
        self._factor = np.zeros((count, len(gram)))
        self.cross = cross.copy()
        self.lengths = np.maximum(lengths, ridge)
        self.chosen: list[int] = []

    def gains(self) -> Array:
        """How much each column would lower the penalised squared error."""
        return np.square(self.cross).sum(axis=1) / self.lengths

    def pivot(self, scores: Array) -> Array:
        """Choose the column of highest score among those left, and return the new row of the factor."""
        scores = scores.copy()
        scores[self.chosen] = -1
        best, step = int(scores.argmax()), len(self.chosen)
        self.chosen.append(best)
        norm = math.sqrt(self.lengths[best])
        earlier = self._factor[:step]
        row = self._factor[step] = (self._gram[best] - earlier[:, best] @ earlier) / norm
        self.cross -= np.outer(row, self.cross[best] / norm)
        # Only rounding can take a length below the ridge.
        self.lengths = np.maximum(self.lengths - np.square(row), self._ridge)
        return row
