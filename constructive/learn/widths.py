"""Widths, and the refinement of centres and widths, by descent on the output layer's cost."""

from __future__ import annotations

import math

import numpy as np
from scipy.optimize import minimize

from constructive.claims.network import Array
from constructive.learn.gaussians import OutputLayer, Scatter, Units, fit_output

# Tuned constants. Each is the standard deviation of a prior: how far a parameter moves without good cause.
_AXIS = 0.5  # the log of the width that all units share along an axis
_OWN = 0.1  # the log of one unit's width along one axis
_MOVE = 0.1  # a coordinate of a centre, in widths

_AXIS_STEPS = 10
_CLEARLY = 5.0  # a difference in cost, which is a log likelihood


def spread(points: Array) -> float:
    """The root-mean-square distance of the points from their mean, or 1 if they are all the same."""
    return math.sqrt(points.var(axis=0).sum()) or 1.0


def likeliest_width(centres: Array, points: Array, targets: Array, ridge: float | None) -> float:
    """One width for all units and axes: halve a generous one until the cost has clearly passed its least."""
    costs: dict[float, float] = {}
    for width in 4 * spread(points) / 2.0 ** np.arange(14):
        costs[width] = fit_output(Units(centres, np.full_like(centres, width)), points, targets, ridge).cost
        best = min(costs, key=costs.__getitem__)
        # While all widths do alike, the target may be finer than any of them.
        if best >= 4 * width and (costs[width] > costs[best] + _CLEARLY or width < spread(points) / len(centres)):
            break
    return best


def cost_and_slopes(units: Units, points: Array, targets: Array, ridge: float | None) -> tuple[float, Array, Array]:
    """The cost of the best output layer, and its gradients in the centres and in the logs of the widths."""
    count, inputs = units.centres.shape
    scatter = Scatter.of(units, points, targets)
    layer = OutputLayer(scatter, count, ridge)
    flexibility = targets.shape[1] * layer.inverse()
    moments = np.zeros((2, count, inputs))
    for block in units.blocks(len(points)):
        x, hidden = points[block], units(points[block])
        errors = hidden @ layer.coefficients + layer.offset - targets[block]
        slopes = (hidden - scatter.mean[:count]) @ flexibility
        slopes += (layer.noise_precision * errors) @ layer.coefficients.T
        slopes *= hidden
        moments += _moments(units, x, slopes)
    return layer.cost, moments[0] / units.widths**2, moments[1] / units.widths**2


def _moments(units: Units, points: Array, weights: Array) -> Array:
    """For each unit and axis, the sums over the points of weight·(x − c) and of weight·(x − c)²."""
    c = units.centres
    if units.cancel:
        gaps = (points[:, [j]] - c[:, j] for j in range(c.shape[1]))
        return np.stack([[(weights * gap).sum(axis=0), (weights * gap**2).sum(axis=0)] for gap in gaps], axis=-1)
    sums = weights.T @ np.hstack([np.ones((len(points), 1)), points, points**2])
    zeroth, first, second = np.split(sums, [1, c.shape[1] + 1], axis=1)
    return np.array([first - c * zeroth, second - 2 * c * first + c**2 * zeroth])


def stretch_axes(units: Units, points: Array, targets: Array, ridge: float | None) -> Units:
    """Widen all units along the axes that matter little, and narrow them along those that matter much."""
    return _descend(units, points, targets, ridge, _AXIS_STEPS, each=False)


def refine(units: Units, points: Array, targets: Array, ridge: float | None, steps: int) -> Units:
    """Move every centre and every width, by at most so many steps of L-BFGS."""
    return _descend(units, points, targets, ridge, steps, each=True)


def _descend(start: Units, points: Array, targets: Array, ridge: float | None, steps: int, *, each: bool) -> Units:
    """The parameters are counted in their priors' deviations: a row for the axes, then two for each unit."""
    count, inputs = start.centres.shape

    def units(parameters: Array) -> Units:
        rows = parameters.reshape(-1, inputs)
        move, own = (rows[1 : count + 1], rows[count + 1 :]) if each else (0.0, 0.0)
        logs = np.clip(_AXIS * rows[0] + _OWN * own, -20, 20)
        return Units(start.centres + _MOVE * start.widths * move, start.widths * np.exp(logs))

    def objective(parameters: Array) -> tuple[float, Array]:
        cost, by_centre, by_width = cost_and_slopes(units(parameters), points, targets, ridge)
        slopes = [_AXIS * by_width.sum(axis=0)]
        if each:
            slopes += [_MOVE * start.widths * by_centre, _OWN * by_width]
        return cost + float(parameters @ parameters) / 2, np.vstack(slopes).ravel() + parameters

    origin = np.zeros((1 + 2 * count * each) * inputs)
    options = {"maxiter": steps, "maxfun": 2 * steps, "maxls": 6, "ftol": 1e-6}
    return units(minimize(objective, origin, jac=True, method="L-BFGS-B", options=options).x)
