"""Linear minimax problems at given points, by Mehrotra's interior-point method.

It takes a dozen least-squares steps however many terms there are, where the simplex method takes thousands of pivots.
Among equally good solutions it ends near the middle, which leaves room between the points.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from constructive.formula.sample import Array
from constructive.runtime.budget import Deadline

# All tuned. They affect speed and size, never the truth of a bound.
_MOST_STEPS = 60
_STRIDE = 0.98  # of the way to the boundary
_FEASIBLE = 1e-3  # of the first defect of the dual weights: below this they give a lower bound that will do
_RIDGE = 1e-14


class Conditions(NamedTuple):
    """heights − rows·coefficients counts as an error too, but only where it is positive."""

    rows: Array
    heights: Array


class Aim(NamedTuple):
    """Stop within `slack` of the least error, at an error that is `enough`, or once the least is above `hopeless`."""

    slack: float
    enough: float
    hopeless: float


def minimax(basis: Array, values: Array, conditions: Conditions, aim: Aim, deadline: Deadline) -> Array:
    """The coefficients that make the largest of |values − basis·coefficients| and of the conditions least.

    The columns of the basis should be about orthonormal. The last unknown is a level above all the errors.
    """
    rows, heights = np.vstack([basis, -basis, conditions.rows]), np.concatenate([values, -values, conditions.heights])
    system = np.column_stack([rows, np.ones(len(rows))])
    unknowns = np.append(np.zeros(basis.shape[1]), 1.5 * heights.max())
    if not unknowns[-1] > aim.slack:
        return unknowns[:-1]
    gaps = unknowns[-1] - heights  # from each error up to the level
    weights, defect = (1 / gaps) / (1 / gaps).sum(), 1.0
    for _ in range(_MOST_STEPS):
        deadline.enforce()
        level, spread = unknowns[-1], gaps @ weights
        is_settled = defect < _FEASIBLE and (spread <= aim.slack or level - spread > aim.hopeless)
        if is_settled or level - gaps.min() <= aim.enough:
            break
        normal = _normal_matrix(system, weights / gaps, len(basis))
        # A trial step towards a spread of 0 shows how far the real one can go.
        _, widening, reweighting = _newton(system, normal, gaps, weights, np.zeros(len(gaps)))
        reached = (gaps + _length(gaps, widening) * widening) @ (weights + _length(weights, reweighting) * reweighting)
        products = (reached / spread) ** 3 * spread / len(gaps) - widening * reweighting
        change, widening, reweighting = _newton(system, normal, gaps, weights, products)
        if not np.isfinite(change).all():
            break
        primal, dual = _length(gaps, widening), _length(weights, reweighting)
        unknowns, gaps = unknowns + primal * change, gaps + primal * widening
        weights, defect = weights + dual * reweighting, defect * (1 - dual)
    return unknowns[:-1]


def _normal_matrix(system: Array, factors: Array, points: int) -> Array:
    """systemᵀ·diag(factors)·system. The two rows of a point differ only in sign, but for the last column."""
    merged = np.append(factors[:points] + factors[points : 2 * points], factors[2 * points :])
    scaled = system[points:] * np.sqrt(merged)[:, None]
    normal = scaled.T @ scaled
    normal[-1] = normal[:, -1] = factors @ system
    return np.asarray(normal + _RIDGE * np.diag(normal.diagonal()))


def _newton(system: Array, normal: Array, gaps: Array, weights: Array, products: Array) -> tuple[Array, Array, Array]:
    """The changes of the unknowns, the gaps and the weights after which each gap times its weight is as given."""
    right = (products / gaps) @ system
    right[-1] -= 1
    change = np.asarray(np.linalg.solve(normal, right), float)
    widening = system @ change
    return change, widening, (products - weights * widening) / gaps - weights


def _length(values: Array, change: Array) -> float:
    """The share of the change that keeps the values positive."""
    return _STRIDE / max(float((-change / values).max()), _STRIDE)
