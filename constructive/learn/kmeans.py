"""Lloyd's k-means, one iteration at a time."""

from __future__ import annotations

import numbers
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csc_array
from sklearn.cluster import kmeans_plusplus
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_scalar

from constructive.errors import InputError
from constructive.network import Array

_BLOCK = 1 << 16  # distances held at a time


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
    points = check_array(X, dtype=np.float64, input_name="X")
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
        centres = points[kmeans_plusplus(points - points[0], n_centres, random_state=random_state)[1]]
    return _lloyd(points, centres, tol, max_iter)


def _nearest(points: Array, shifted: Array, centres: Array) -> tuple[NDArray[np.intp], Array]:
    """Each point's nearest centre and squared distance. scikit-learn's function for this is several times slower."""
    labels, squares = np.empty(len(points), np.intp), np.empty(len(points))
    near = centres - points[0]
    halves, step = np.square(near).sum(axis=1) / 2, max(256, _BLOCK // max(centres.shape))
    for start in range(0, len(points), step):
        block = slice(start, start + step)
        scores = shifted[block] @ near.T
        scores -= halves
        labels[block] = scores.argmax(axis=1)
        gaps = points[block] - centres.take(labels[block], axis=0)
        squares[block] = np.einsum("ij,ij->i", gaps, gaps)
    return labels, squares


def _lloyd(points: Array, centres: Array, tol: float, max_iter: int) -> Iterator[KMeansStep]:
    origin = points[0]  # distances come from inner products, which cancel far from the origin
    shifted, moved = points - origin, np.inf
    for iteration in range(max_iter + 1):
        labels, squares = _nearest(points, shifted, centres)
        yield KMeansStep(iteration, centres.copy(), labels.copy(), float(squares.sum()), moved)
        if moved <= tol:
            return
        members = csc_array(
            (np.ones(len(points)), labels, np.arange(len(points) + 1)), shape=(len(centres), len(points))
        )
        sizes = np.bincount(labels, minlength=len(centres))
        means = origin + members @ shifted / np.maximum(sizes, 1)[:, None]
        for empty in np.flatnonzero(sizes == 0):
            means[empty] = points[np.argmax(squares)]
            squares = np.minimum(squares, np.square(points - means[empty]).sum(axis=1))
        centres, moved = means, float(np.linalg.norm(means - centres, axis=1).max())
