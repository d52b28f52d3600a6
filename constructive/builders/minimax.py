"""The largest error, approached through p-norms: each Newton step for one is a least-squares problem."""

from __future__ import annotations

import math

import numpy as np

from constructive.builders.marquardt import Data, Fit
from constructive.builders.units import Array

# All tuned. They affect speed and size, never the truth of a bound.
_FLOOR = 0.2  # of the mean weight, which every point keeps so that a step cannot ignore it
_STRIDE = 5  # one in so many points at the floor is kept by `thinned`
_NEGLIGIBLE = 1e-2  # smaller ratios are not raised to high powers, where they would underflow slowly


def worst(fit: Fit) -> float:
    """The largest error at the samples."""
    return float(np.abs(fit.errors).max())


def norm(errors: Array, power: float) -> float:
    """The p-th root of the mean p-th power."""
    sizes = np.abs(errors)
    largest = sizes.max() + 1e-300
    return float(largest * np.mean(np.maximum(sizes / largest, _NEGLIGIBLE) ** power) ** (1 / power))


def measure(fit: Fit, power: float) -> float:
    """What the steps lower: the norm of the errors together with the price of the coefficients."""
    return math.sqrt(norm(fit.errors, power) ** 2 + fit.price)


def promise(fit: Fit) -> float:
    """A score by which fits compare, whichever norm they were settled in. Lower is better."""
    return measure(fit, 4)


def newton(
    points: Array, values: Array, errors: Array, power: float, shared: bool, factors: Array | float = 1.0
) -> Data:
    """The least-squares model of the squared p-norm, near a fit with these errors."""
    pulls = np.maximum(np.abs(errors) / norm(errors, power), _NEGLIGIBLE) ** (power - 2) / errors.size
    # Shared weights and the floor only overstate the curvature: the shift keeps the gradient exact.
    weights = (power - 1) * ((pulls.max(axis=0, keepdims=True) if shared else pulls) + _FLOOR * pulls.mean())
    return Data(points, values, weights, errors / factors * (pulls / weights - 1), factors)


def thinned(fit: Fit) -> Fit:
    """Nearly the same Newton model on fewer points.

    Points at the floor of the weights only hold the fit in place, and a few with more weight do that as well.
    """
    data = fit.data
    idle = (data.weights < 1.3 * data.weights.min()).all(axis=0)
    counts = np.where(idle, _STRIDE * (np.cumsum(idle) % _STRIDE == 0), 1)
    kept = np.flatnonzero(counts)
    weights = data.weights * np.square(data.factors) * counts
    fewer = Data(data.points[:, kept], (data.values + data.shift)[:, kept], weights[:, kept])
    return type(fit)(fit.units, fit.shape, fewer, fit.penalty, fit.hidden[:, kept])
