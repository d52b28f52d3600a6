"""Lloyd's k-means, one iteration at a time."""

from __future__ import annotations

import math
import numbers
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csc_array
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_random_state, check_scalar

from constructive.claims.inputs import untracked
from constructive.claims.network import Array
from constructive.errors import InputError

_BLOCK = 1 << 16  # distances held at a time
_CANCELLED = 1e-6  # a squared distance this small beside the terms that it came from has under ten digits left


@dataclass(frozen=True, eq=False, repr=False)
class KMeansStep:
    """`labels` has each point's nearest centre, and `inertia` the sum of the squared distances to them.

    `moved` is the furthest that a centre went in this iteration; at the start, iteration 0, it is infinite.
    """

    iteration: int
    centres: Array
    labels: NDArray[np.intp]
    inertia: float
    moved: float

    def __repr__(self) -> str:
        move = f"centres moved by up to {self.moved:.3g}" if self.iteration else "the start"
        return f"<k-means iteration {self.iteration}: inertia {self.inertia:.6g}, {move}>"


def distinct(points: Array) -> Array:
    """The points in their order, without repeats."""
    return points[np.sort(np.unique(points, axis=0, return_index=True)[1])]


def kmeans_steps(
    X: ArrayLike,
    n_centres: int,
    *,
    start: str = "first",
    tol: float = 0.0,
    max_iter: int = 300,
    random_state: Any = 0,
) -> Iterator[KMeansStep]:
    """Yield the start and each iteration, until no centre moves further than `tol`, in the units of X.

    `start` is "first" (the first distinct points) or "k-means++". An empty cluster takes over the point that
    is furthest from its centre. With too few distinct points there are fewer centres, and a warning.
    """
    points = check_array(untracked(X), dtype=np.float64, input_name="X")
    check_scalar(n_centres, "n_centres", numbers.Integral, min_val=1)
    check_scalar(max_iter, "max_iter", numbers.Integral, min_val=0)
    check_scalar(tol, "tol", numbers.Real, min_val=0)
    if start not in ("first", "k-means++"):
        raise InputError(f"start must be 'first' or 'k-means++', not {start!r}")
    if n_centres > len(points):
        raise InputError(f"n_samples={len(points)} should be >= n_centres={n_centres}")
    centres = distinct(points[: 4 * n_centres])[:n_centres]  # sorting every row costs several iterations
    if len(centres) < n_centres:
        centres = distinct(points)[:n_centres]
    if len(centres) < n_centres:
        message = f"X has only {len(centres)} distinct points, so there are that many centres, not {n_centres}"
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    elif start == "k-means++":
        centres = _spread_out(points, n_centres, check_random_state(random_state))
    return _lloyd(points, centres, tol, max_iter)


def _spread_out(points: Array, count: int, random: np.random.RandomState) -> Array:
    """Greedy k-means++. scikit-learn's takes its distances from inner products, which cancel if a point is far off."""
    chosen = [random.choice(len(points), p=np.full(len(points), 1 / len(points)))]
    squares = cdist(points[chosen], points, "sqeuclidean")[0]
    for _ in range(count - 1):
        totals = np.cumsum(squares)
        candidates = np.searchsorted(totals, random.uniform(size=2 + int(math.log(count))) * totals[-1])
        outcomes = np.minimum(squares, cdist(points[candidates], points, "sqeuclidean"))
        best = outcomes.sum(axis=1).argmin()
        chosen.append(candidates[best])
        squares = outcomes[best]
    return points[chosen]


def _nearest(points: Array, centres: Array) -> tuple[NDArray[np.intp], Array]:
    """Each point's nearest centre and squared distance. scikit-learn's function for this is several times slower."""
    labels, squares = np.empty(len(points), np.intp), np.empty(len(points))
    origin = np.median(centres, axis=0)
    near = centres - origin
    halves, step = np.square(near).sum(axis=1) / 2, max(256, _BLOCK // max(centres.shape))
    for start in range(0, len(points), step):
        block = slice(start, start + step)
        scores = (points[block] - origin) @ near.T
        scores -= halves
        labels[block] = scores.argmax(axis=1)
        squares[block] = _squares(points[block] - centres.take(labels[block], axis=0))
        # Inner products cancel for a point that is far nearer to its centre than to the origin.
        doubtful = start + np.flatnonzero(squares[block] < _CANCELLED * halves[labels[block]])
        distances = cdist(points[doubtful], centres, "sqeuclidean")
        labels[doubtful], squares[doubtful] = distances.argmin(axis=1), distances.min(axis=1)
    return labels, squares


def _squares(gaps: Array) -> Array:
    return np.einsum("ij,ij->i", gaps, gaps)


def _means(points: Array, labels: NDArray[np.intp], sizes: NDArray[np.intp]) -> Array:
    """Each cluster's mean, summed relative to one of its own points so that a large offset costs no digits."""
    count = len(points)
    last = np.zeros(len(sizes), np.intp)
    np.maximum.at(last, labels, np.arange(count))
    anchors = points[last]
    members = csc_array((np.ones(count), labels, np.arange(count + 1)), shape=(len(sizes), count))
    return anchors + members @ (points - anchors.take(labels, axis=0)) / np.maximum(sizes, 1)[:, None]


def _lloyd(points: Array, centres: Array, tol: float, max_iter: int) -> Iterator[KMeansStep]:
    moved = np.inf
    for iteration in range(max_iter + 1):
        labels, squares = _nearest(points, centres)
        yield KMeansStep(iteration, centres.copy(), labels.copy(), float(squares.sum()), moved)
        if moved <= tol:
            return
        sizes = np.bincount(labels, minlength=len(centres))
        means = _means(points, labels, sizes)
        for empty in np.flatnonzero(sizes == 0):
            means[empty] = points[np.argmax(squares)]
            squares = np.minimum(squares, _squares(points - means[empty]))
        centres, moved = means, float(np.linalg.norm(means - centres, axis=1).max())
