"""Near-best polynomials for a function of one variable, with their remainders (proofs/models.md)."""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np

from constructive.prover.enclose import tables
from constructive.prover.enclose.functions import Function
from constructive.prover.enclose.interval import Interval
from constructive.prover.enclose.model import put_down_to_rounding
from constructive.prover.enclose.rounding import FLOOR, Array, U, above, gamma

_MOST_NODES = 23
LEBESGUE = 3  # bounds the Lebesgue constant of so many Chebyshev nodes


class Interpolant(NamedTuple):
    """|φ(centre + radius·t) − Σₖ coefficients[k]·tᵏ| <= truncation + rounding for |t| <= 1, at each column.

    The truncation shrinks with the radius, and the rounding does not.
    """

    coefficients: Array
    truncation: Array
    rounding: Array

    def or_range(self, bounds: Interval) -> Interpolant:
        """At each column, this polynomial or the midpoint of `bounds`, which enclose φ, whichever errs less."""
        centre, radius = bounds.ball()
        error = self.truncation + self.rounding
        is_worse = (radius <= error) | ~(error < np.inf)
        if not is_worse.any():
            return self
        coefficients = np.where(is_worse, 0.0, self.coefficients)
        coefficients[0] += np.where(is_worse, centre, 0.0)
        rounding = np.where(is_worse, put_down_to_rounding(centre, radius), self.rounding)
        truncation = np.where(is_worse, above(radius - rounding), self.truncation)
        return Interpolant(coefficients, truncation, rounding)


@functools.cache
def chebyshev_powers(degree: int) -> Array:
    """Column k has the coefficients of T_k in powers of t. They are integers, hence exact."""
    matrix = np.eye(degree + 1)
    for k in range(2, degree + 1):
        matrix[:, k] = 2 * np.roll(matrix[:, k - 1], 1) - matrix[:, k - 2]
    return matrix


@functools.cache
def _transforms(count: int, degree: int) -> tuple[Array, Array, Array]:
    """The nodes, the map from values to Chebyshev coefficients, and each coefficient's error over its size.

    That error is its rounding in powers of t if it is kept, and its whole size if it is dropped.
    """
    values = tables.chebyshev_values(count)
    weights = np.full((count, 1), 2 / count)
    weights[0] /= 2
    error_factors = np.ones(count)
    error_factors[: degree + 1] = gamma(count) * np.abs(chebyshev_powers(degree)).sum(axis=0)
    return values[1][:, None], weights * values, error_factors


def spare_nodes(variables: int) -> int:
    """How many to give `interpolate` for a model in so many variables. It is tuned: they pay from three on."""
    return 3 if variables > 2 else 0


def interpolate(function: Function, centre: Array, radius: Array, degree: int, spare: int = 0) -> Interpolant:
    """Interpolate at Chebyshev nodes. The remainder is not finite unless φ is smooth on the whole ball.

    With `spare` more nodes, the terms beyond the degree are dropped. Their sizes are nearer to the true error than
    any bound on a derivative is.
    """
    count = min(degree + 1 + spare, _MOST_NODES)
    nodes, to_chebyshev, error_factors = _transforms(count, degree)
    slip = above(U * (np.abs(centre) + 4 * radius))  # from a computed node to the true one
    reach = Interval.around(centre, above(radius + slip))
    values, errors = function.values(centre + radius * nodes)
    # Transform only the differences from one value, so that the transform's rounding shrinks with the radius.
    middle_value = values[count // 2]
    differences = values - middle_value
    chebyshev = to_chebyshev @ differences
    coefficients = chebyshev_powers(degree) @ chebyshev[: degree + 1]
    coefficients[0] += middle_value
    # Three errors shrink with the radius: that of exact interpolation, that of its transform, and the coefficients'.
    truncation = 2 * function.term(reach, radius / 2 + FLOOR, count)
    truncation += 2 * count * gamma(count + 5) * np.abs(differences).max(axis=0)
    truncation += error_factors @ np.abs(chebyshev)
    value_error = errors.max(axis=0) + function.term(reach, slip, 1)
    rounding = LEBESGUE * value_error + U * np.abs(coefficients[0])
    return Interpolant(coefficients, above(truncation), above(rounding))
