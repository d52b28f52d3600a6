"""Close in on the peak of a model's polynomial, by choosing which of its pieces to halve."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from constructive.checker.kernel.intervals import floor_shift
from constructive.checker.kernel.models import TaylorModel, exponents_of
from constructive.checker.kernel.pieces import (
    LARGEST_MULTIPLIER,
    ChebyshevBasis,
    Pieces,
    chebyshev_basis,
    machine_bits,
)
from constructive.runtime.budget import Deadline

_MOST_NUMBERS = 1 << 17  # in the pieces that are open at one time
_MOST_HULL_AXES = 16


class Peak(NamedTuple):
    """`pieces` hold the bound. `value` is roughly the polynomial at `point`, which seems to meet the constraints."""

    pieces: Pieces
    value: int
    point: list[Fraction] | None
    crowded: bool  # whether the search gave up on too many pieces
    work: int


def find_peak(
    f: TaylorModel,
    constraints: Sequence[TaylorModel],
    signs: Sequence[int],
    enough: int,
    slack: int,
    deadline: Deadline,
) -> Peak:
    """Halve until the bound on sign·f is at most `enough`, or within `slack` of a value that was seen.

    Those two, and the value returned, are in units of 2^f.scale.
    """
    axes = f.space.axes
    bits = _bits(f, constraints, slack)
    pieces = Pieces(f, constraints, signs, bits)
    shift = pieces.scale - f.scale
    enough, slack = floor_shift(enough - f.remainder, -shift), floor_shift(slack, -shift)
    indices, depths = np.zeros((axes, 1), object), [0] * axes  # of the pieces, as of a cell
    value, point, work = -4 << bits, None, 0
    while True:
        deadline.enforce()
        coefficients = pieces.coefficients
        work += 100 + coefficients.size // (2 if coefficients.dtype == object else 40)
        for i in range(len(constraints)):
            for sign in signs:
                pieces.use_constraint(i, sign, _multipliers(pieces, i, sign))
        centres = np.tensordot(_at_centre(pieces.basis), coefficients, 1)
        seen = np.max([sign * centres[0] for sign in signs], axis=0)
        inside = np.flatnonzero((centres[1:] + pieces.errors[1:, None] >= 0).all(axis=0))
        if inside.size and seen[best := inside[seen[inside].argmax()]] > value:
            value = int(seen[best])
            point = [Fraction(2 * i + 1, 1 << depth) - 1 for i, depth in zip(indices[:, best], depths, strict=True)]
        goal = max(enough, value + slack + 4 * int(pieces.errors[0])) if point else enough
        unsettled = pieces.possible & (pieces.tops.max(axis=0) > goal)
        if 2 < axes <= _MOST_HULL_AXES and unsettled.any() and value < enough:
            pieces.keep(unsettled)
            indices, work = indices[:, unsettled], work + int(unsettled.sum()) * min(4**axes, 1 << 16) // 100
            pieces.use_hull()
            unsettled = pieces.tops.max(axis=0) > goal
        crowded = (
            max(len(coefficients), min(4**axes, 1 << 16) >> 3) * int(unsettled.sum()) > _MOST_NUMBERS
            or sum(depths) > axes * bits
        )
        if crowded or not unsettled.any():
            return Peak(pieces, floor_shift(value, shift), point, crowded, work)
        pieces.keep(unsettled)
        sizes = abs(pieces.coefficients)
        axis = _most_curved_axis(pieces.basis, sizes, depths)
        while pieces.basis.degree > 1 and _top_degree_size(pieces.basis, sizes) <= slack // 32:
            pieces.lower_degree()
        pieces.halve(axis)
        lower = indices[:, unsettled]
        lower[axis] *= 2
        upper = lower.copy()
        upper[axis] += 1
        indices = np.concatenate([lower, upper], axis=1)
        depths[axis] += 1


def _bits(f: TaylorModel, constraints: Sequence[TaylorModel], slack: int) -> int:
    """Enough to resolve the slack, and no fewer than machine integers hold with room to grow."""
    degree = max(1, *(f.space.degree_of(max(model.terms, default=0)) for model in (f, *constraints)))
    terms = len(chebyshev_basis(f.space.axes, degree).rows)
    needed = ((f.norm + f.remainder) // max(slack, 1)).bit_length() + terms.bit_length() + 8
    return max(needed, machine_bits(degree, constraints) - 2)


def _multipliers(pieces: Pieces, constraint: int, sign: int) -> Any:
    """For each piece, the λ that cancels the slope along one axis and leaves the least bound on the linear terms."""
    places, linear = pieces.multiplier_places, slice(1, pieces.basis.axes + 1)
    g = pieces.coefficients[:, 1 + constraint]
    slopes, normal = sign * pieces.coefficients[linear, 0], g[linear]
    guesses = -(slopes << places) // np.where(normal == 0, 1, normal)
    guesses = np.clip(guesses, 0, LARGEST_MULTIPLIER << places)
    bounds = abs(slopes + ((guesses[:, None] * normal) >> places)).sum(axis=1) + ((guesses * g[0]) >> places)
    return guesses[bounds.argmin(axis=0), np.arange(g.shape[1])]


def _top_degree_size(basis: ChebyshevBasis, sizes: Any) -> int:
    first = len(chebyshev_basis(basis.axes, basis.degree - 1).rows)
    return int(sizes[first : len(basis.rows)].sum(axis=0).max())


@functools.lru_cache(maxsize=128)
def _at_centre(basis: ChebyshevBasis) -> Any:
    """The value of each term at s = 0."""
    return np.array([1, 0, -1, 0])[exponents_of(basis.axes, basis.degree).T % 4].prod(axis=1)


@functools.lru_cache(maxsize=128)
def _axis_weights(basis: ChebyshevBasis) -> Any:
    """Linear terms are bounded exactly, so they count for little in the choice of an axis."""
    exponents = exponents_of(basis.axes, basis.degree).T[1:]
    return exponents * np.where(exponents.sum(axis=1, keepdims=True) > 1, 16.0, 1.0)


@np.errstate(all="ignore")
def _most_curved_axis(basis: ChebyshevBasis, sizes: Any, depths: Sequence[int]) -> int:
    """f and each constraint have a vote. A constraint is as steep on a thin piece as on any, so its vote must fade."""
    if basis.axes == 1:
        return 0
    totals = (sizes[1:] if sizes.dtype == object else sizes[1:].astype(float)).sum(axis=2)
    shares = (totals / (totals.sum(axis=0) + 1)).astype(float).T.dot(_axis_weights(basis))
    votes = shares / (shares.sum(axis=1, keepdims=True) + 1e-9)
    return int((votes[0] + votes[1:].sum(axis=0) * 0.5 ** np.subtract(depths, min(depths))).argmax())
