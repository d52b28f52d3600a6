"""The best coefficients for given terms at given points, as numbers of a floating-point format."""

from __future__ import annotations

import math

import numpy as np

from constructive.builders.polynomials.interior import Aim, Conditions, minimax
from constructive.formula.sample import Array
from constructive.runtime.budget import Deadline

# All tuned. They affect speed and size, never the truth of a bound.
_SLACK = 1e-3  # of the root mean square of the errors
_OWN_ROUNDING = 1 / 8  # of the rounding of each term counts as an error


def fitted(
    basis: Array,
    values: Array,
    precision: str,
    deadline: Deadline,
    conditions: Conditions | None = None,
    hopeless: float = math.inf,
    enough: float = 0.0,
) -> Array:
    """Coefficients of that precision which make the largest of |values − basis·coefficients| about least.

    Both have a row for each point, divided by the tolerance there. The columns may be any functions. If the largest
    error is sure to be above `hopeless`, or is down to `enough`, the work stops with coefficients that are only good.
    """
    # A further row for each term holds its size down, and keeps the columns independent.
    sizes = np.abs(basis).max(axis=0) + 1e-280
    basis = np.vstack([basis / sizes, _OWN_ROUNDING * np.finfo(precision).epsneg * np.eye(len(sizes))])
    values = np.append(values, np.zeros(len(sizes)))
    orthonormal, triangle = np.linalg.qr(basis)
    coefficients = np.zeros(len(sizes))
    for _ in range(2):  # the second pass fits the rounding of the first
        coefficients += np.linalg.solve(triangle, orthonormal.T @ (values - basis @ coefficients))
    errors = values - basis @ coefficients
    typical = float(np.sqrt(np.mean(np.square(errors))))
    if typical <= hopeless:
        further, heights = conditions or (basis[:0], values[:0])
        further = further / sizes
        rest = Conditions(np.linalg.solve(triangle.T, further.T).T, heights - further @ coefficients)
        aim = Aim(_SLACK * (min(typical, 1) if conditions is None else 1), enough, hopeless)
        coefficients += np.linalg.solve(triangle, minimax(orthonormal, errors, rest, aim, deadline))
        basis = np.vstack([basis, further])
    return _rounded(coefficients / sizes, basis * sizes, precision)


def _rounded(coefficients: Array, basis: Array, precision: str) -> Array:
    """Round the weightiest coefficient first, and let the others make up for it: Babai's nearest plane."""
    if precision == "float64":
        return coefficients
    largest = float(np.finfo(precision).max)
    order = np.argsort(np.abs(coefficients) * np.abs(basis).max(axis=0))
    triangle, wanted = np.asarray(np.linalg.qr(basis[:, order], "r")), coefficients[order]
    rounded = wanted.copy()
    for j in reversed(range(len(order))):
        shift = triangle[j, j + 1 :] @ (wanted - rounded)[j + 1 :] / triangle[j, j]
        rounded[j] = np.clip(wanted[j] + shift, -largest, largest).astype(precision)
    return rounded[np.argsort(order)]


def least_useful(basis: Array, values: Array) -> tuple[list[int], Array]:
    """The terms in the order in which least squares would give them up, but the last; and its cost as they go."""
    basis = basis / (np.linalg.norm(basis, axis=0) + 1e-280)
    orthonormal, triangle = np.linalg.qr(np.vstack([basis, 1e-14 * np.eye(basis.shape[1])]))
    along = orthonormal[: len(values)].T @ values
    costs, order = [float(np.square(values - orthonormal[: len(values)] @ along).sum())], list[int]()
    # Row j of the inverse is the direction that only term j reaches. Giving it up projects that direction out.
    inverse = np.linalg.inv(triangle)
    for _ in range(len(along) - 1):
        losses = np.square(inverse @ along) / np.einsum("ij,ij->i", inverse, inverse)
        losses[order] = np.inf
        order.append(int(np.nan_to_num(losses, nan=np.inf).argmin()))
        costs.append(costs[-1] + float(losses[order[-1]]))
        direction = inverse[order[-1]] / np.linalg.norm(inverse[order[-1]])
        inverse -= np.outer(inverse @ direction, direction)
        along -= (along @ direction) * direction
    return order, np.array(costs)
