"""Along which axis to halve each piece of a polynomial, when to lower its degree, and when to give it up."""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from constructive.prover.enclose.basis import Basis, Indices
from constructive.prover.enclose.rounding import Array
from constructive.prover.pieces import Pieces

BATCH = 1 << 16  # coefficients that are worked on at once
MOST_WORK = 1 << 27  # coefficients in one subdivision
_STEP_OVERHEAD = 20_000  # coefficients that cost as much as an empty step
_MOST_HALVINGS = 24  # for each axis
_DROPPED_SHARE = 1 / 12  # of the room under the threshold, for each degree that is dropped
_DROPPED_FROM_CONSTRAINTS = 1e-3  # of their norms


class Halvings(NamedTuple):
    """For each piece, the axis to halve, and whether its halves do without the terms of the top degree."""

    axes: Indices
    lowers_degree: NDArray[np.bool_]


def work_of(pieces: Pieces) -> int:
    return (pieces.coefficients.size + _STEP_OVERHEAD) * (3 if pieces.is_constrained else 1)


def is_exhausted(pieces: Pieces, variation: Array) -> NDArray[np.bool_]:
    """The pieces that are tiny, or on which the polynomial hardly varies. Only a better model can help there."""
    is_tiny = pieces.radius.prod(axis=0) < 2.0 ** (-_MOST_HALVINGS * pieces.terms.variables)
    return is_tiny if pieces.is_constrained else is_tiny | ~(variation > 0.1 * pieces.remainder)


def halvings(pieces: Pieces, sizes: Array, variation: Array, room: Array, alive: NDArray[np.bool_]) -> Halvings:
    """The choices for the pieces that are `alive`. `sizes` are those of the polynomials' coefficients."""
    top_degree, curvature = _summaries(pieces.terms)
    lowers_degree = (top_degree @ sizes < _DROPPED_SHARE * room) & (pieces.terms.degree > 2)
    bends = curvature @ sizes
    if pieces.is_constrained:
        constraints = np.abs(pieces.constraints)
        relative = (constraints / (constraints.sum(axis=0) + 1e-300)).sum(axis=1)
        bends = bends + (curvature @ relative) * (variation + pieces.remainder)
        lowers_degree &= top_degree @ relative < _DROPPED_FROM_CONSTRAINTS
    if not lowers_degree[alive].all() and pieces.coefficients.size <= BATCH // 4:
        lowers_degree[:] = False  # Two small batches would cost more than one.
    return Halvings(bends.argmax(axis=0), lowers_degree)


def next_degree(stacks: list[list[Pieces]]) -> int:
    """The stack to work on. Low degrees wait until they fill a batch, and no longer, which bounds the memory."""
    for degree, stack in enumerate(stacks):
        if sum(pieces.coefficients.size for pieces in stack) >= BATCH:
            return degree
    return max(degree for degree, stack in enumerate(stacks) if stack)


@functools.lru_cache(maxsize=128)
def _summaries(terms: Basis) -> tuple[Array, Array]:
    """The weights that sum the terms of the top degree, and those that measure the curvature along each axis."""
    curvature = terms.exponents.T.astype(float) * np.where(terms.degrees > 1, 1.0, 0.25)
    return (terms.degrees == terms.degree) * 1.0, curvature
