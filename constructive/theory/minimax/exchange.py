"""Linear minimax problems at given points, by Stiefel's exchange: the simplex method on the dual problem.

Unlike Remez's rule for exchanging points, it needs no Haar condition, so it serves any powers on any set.
It starts from the last solution, which a general solver of linear programs would not do.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from constructive.builders.samples import sequence
from constructive.formula.sample import Array
from constructive.runtime.budget import Deadline

Indices = NDArray[np.intp]

# All tuned. They affect speed and size, never the truth of a bound.
_NUDGE = 2.0**-44  # of the dual weights, so that ties among them cannot make the exchange go round in a circle
_LEAST_PIVOT = 2.0**-30  # beside the largest
_REFRESH = 64  # exchanges, after which the inverse is computed anew
_PIVOTS = 40  # at most, for each unknown
_SHORTLIST = 4  # rows for each unknown, among which the worst is sought before all are looked at again


class Solution(NamedTuple):
    """What is left of the heights is `level` at the rows of `reference`. No coefficients lower all of those."""

    coefficients: Array
    level: float
    reference: Indices


def both_signs(values: NDArray[np.generic]) -> Array:
    """The rows and then their negatives, so that the largest of them is the largest in size."""
    return np.concatenate([values, np.negative(values)])


def first_reference(basis: Array, values: Array) -> Indices:
    """Rows of `both_signs(basis)` to start from: well spread points, and the one where their interpolant errs most."""
    rest = np.linalg.qr(basis)[0]
    orthonormal, chosen = rest.copy(), []
    for _ in range(basis.shape[1]):
        chosen.append(int(np.einsum("ij,ij->i", rest, rest).argmax()))
        direction = rest[chosen[-1]] / np.linalg.norm(rest[chosen[-1]])
        rest -= np.outer(rest @ direction, direction)
    cardinal = orthonormal @ np.linalg.inv(orthonormal[chosen])
    errors = values - cardinal @ values[chosen]
    sizes = np.abs(errors)
    sizes[chosen] = -1
    worst = int(sizes.argmax())
    # With these weights the rows add up to 0, which is what makes their level a lower bound.
    weights = np.append(-cardinal[worst], 1.0) * (-1 if errors[worst] < 0 else 1)
    return np.array([*chosen, worst]) + len(basis) * (weights < 0)


def minimax(rows: Array, heights: Array, reference: Indices, slack: float, deadline: Deadline) -> Solution:
    """The coefficients that make the largest of heights − rows·coefficients least, to within the slack.

    The reference has one row more than there are unknowns, and some mean of its rows is 0. It raises LinAlgError if
    the columns are not independent.
    """
    triangle = np.linalg.qr(rows[reference], "r")
    system = np.column_stack([rows @ np.linalg.inv(triangle), np.ones(len(rows))])
    reference, size = reference.copy(), len(reference)
    inverse = np.linalg.inv(system[reference])
    weights = np.maximum(inverse[-1], 0) + _NUDGE * (1 + sequence(size, 1)[:, 0])
    shortlist, listed = reference[:0], system[:0]
    for count in range(1, _PIVOTS * size):
        solution = inverse @ heights[reference]
        excess = heights[shortlist] - listed @ solution
        noise = 2.0**-48 * np.abs(solution).sum()
        if excess.max(initial=0) <= slack + noise:
            excess = heights - system @ solution
            excess[reference] = 0
            shortlist = np.argsort(-excess)[: _SHORTLIST * size]
            listed, excess = system[shortlist], excess[shortlist]
        entering = shortlist[excess.argmax()]
        if not excess.max() > slack + noise or entering in reference:
            break
        # The entering row is a combination of the reference's. The row whose weight first falls to 0 leaves.
        parts = system[entering] @ inverse
        ratios = np.where(parts > _LEAST_PIVOT * parts.max(), weights, np.inf) / np.maximum(parts, 1e-300)
        leaving = ratios.argmin()
        weights = np.maximum(weights - ratios[leaving] * parts, 0)
        weights[leaving], reference[leaving] = ratios[leaving], entering
        column = inverse[:, leaving] / parts[leaving]
        inverse -= column[:, None] * parts
        inverse[:, leaving] = column
        if count % _REFRESH == 0:
            deadline.enforce()
            inverse = np.linalg.inv(system[reference])
    solution = np.linalg.solve(system[reference], heights[reference])
    return Solution(np.linalg.solve(triangle, solution[:-1]), float(solution[-1]), reference)
