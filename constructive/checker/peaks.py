"""The largest value of a polynomial on the cube, by halving it in Chebyshev form, in exact integers.

See "Polynomials" in proofs/checker.md.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from constructive.checker.intervals import shifted
from constructive.checker.models import FIELD, MASK, Model, monomials
from constructive.runtime.budget import Deadline

_MOST_NUMBERS = 1 << 17  # in the pieces that are open at one time
_MULTIPLIER_BITS = 12


class Peak(NamedTuple):
    """`upper` is proved. `value` is roughly the polynomial at `point`, which seems to meet the constraints."""

    upper: int | None  # None if no point meets them
    value: int
    point: list[Fraction] | None
    crowded: bool  # whether it gave up on too many pieces
    work: int


def peak(
    f: Model, constraints: Sequence[Model], signs: Sequence[int], enough: int, slack: int, deadline: Deadline
) -> Peak:
    """Bound sign·f for each sign, where each constraint is >= 0. Numbers are in units of 2^f.scale.

    It stops once the bound is at most `enough`, or within `slack` of a value that it has seen.
    """
    axes, size = f.space.axes, f.norm + f.radius
    degree = max(1, *(max(p.terms, default=0) >> FIELD * axes for p in (f, *constraints)))
    basis = _basis(axes, degree)
    # Machine integers serve if they resolve the slack, and as long as `room` shows that nothing can wrap.
    room = 1 << 61 - max(degree, _MULTIPLIER_BITS + 4 if constraints else 0)
    bits = max((size // max(slack, 1)).bit_length() + len(basis.index).bit_length() + 8, room.bit_length() - 6)
    kind = np.int64 if bits < room.bit_length() - 4 else object
    shift = size.bit_length() - bits
    c = np.zeros((len(basis.index), 1 + len(constraints), 1), kind)  # term, polynomial, piece
    errors = np.zeros(1 + len(constraints), kind)  # by how much each polynomial may be off, on every piece
    models = [Model(f.space, f.terms).at_scale(shift)]
    models += [g.at_scale(g.scale + (g.norm + g.radius).bit_length() - bits) for g in constraints]
    for i, model in enumerate(models):
        c[[basis.index[key] for key in model.terms], i, 0] = np.array(list(model.terms.values()), kind)
        errors[i] = model.radius
    enough, slack = shifted(enough - f.radius, -shift), shifted(slack, -shift)
    for axis in range(axes):  # this does not raise the sum of the sizes, but for rounding
        c = basis.along(axis, 0, c)
        errors += len(c)
    corners, depths = np.zeros((axes, 1), object), [0] * axes
    uppers, value, point, work = [], -4 << bits, None, 0
    while True:
        deadline.enforce()
        work += 100 + c.size // (40 if kind is np.int64 else 2)
        if c.dtype != object and (abs(c).sum(axis=0) + errors[:, None]).max() >= room:
            c, errors = c.astype(object), errors.astype(object)
        sizes = abs(c)
        spread = sizes[1:].sum(axis=0) + errors[:, None]
        centres = np.tensordot(basis.at_centre, c, 1) if constraints else basis.at_centre.dot(c[:, 0])[None]
        seen = np.max([sign * centres[0] for sign in signs], axis=0)
        tops = [sign * c[0, 0] + spread[0] for sign in signs]
        inside, possible = np.arange(c.shape[2]), np.ones(c.shape[2], bool)
        if constraints:
            inside = np.flatnonzero((centres[1:] + errors[1:, None] >= 0).all(axis=0))
            possible = (c[0, 1:] + spread[1:] >= 0).all(axis=0)
            for i in range(1, c.shape[1]):
                bounds = [_under(sign * c[:, 0], c[:, i], errors[i], axes) + errors[0] for sign in signs]
                tops = list(map(np.minimum, tops, bounds))
        if inside.size and seen[best := inside[seen[inside].argmax()]] > value:
            value = int(seen[best])
            point = [Fraction(2 * i + 1, 1 << d) - 1 for i, d in zip(corners[:, best], depths, strict=True)]
        top = np.max(tops, axis=0)
        unsettled = possible & (top > max(enough, value + slack + 4 * int(errors[0]) if point else enough))
        crowded = len(c) * int(unsettled.sum()) > _MOST_NUMBERS or sum(depths) > axes * bits
        unsettled &= not crowded
        if (settled := possible & ~unsettled).any():
            uppers.append(int(top[settled].max()))
        if not unsettled.any():
            upper = f.radius - shifted(-max(uppers), shift) if uppers else None
            return Peak(upper, shifted(value, shift), point, crowded, work)
        c, sizes, corners = c[:, :, unsettled], sizes[:, :, unsettled], corners[:, unsettled]
        axis = basis.heaviest(sizes)
        while basis.degree > 1:
            lower = _basis(axes, basis.degree - 1)
            dropped = sizes[len(lower.index) : len(c)].sum(axis=0).max(axis=1)
            if int(dropped.max()) > slack // 32:
                break
            basis, c, errors = lower, c[: len(lower.index)], errors + dropped
        c = np.concatenate([basis.along(axis, side, c) for side in (-1, 1)], axis=2)
        errors += len(c)
        corners = np.concatenate([corners, corners], axis=1)
        corners[axis] *= 2
        corners[axis, corners.shape[1] // 2 :] += 1
        depths[axis] += 1


def _under(p: Any, g: Any, error: Any, axes: int) -> Any:
    """Bound p where g + error >= 0, by p + λ(g + error) for a λ >= 0 that suits the linear terms."""
    places = 128 if p.dtype == object else _MULTIPLIER_BITS  # of λ, after the point
    slopes, normal = p[1 : axes + 1], g[1 : axes + 1]
    guesses = -(slopes << places) // np.where(normal == 0, 1, normal)
    guesses = np.clip(guesses, 0, 15 << places)
    scores = abs(slopes + (guesses[:, None] * normal >> places)).sum(axis=1)
    scores += guesses * g[0] >> places
    multiplier = guesses[scores.argmin(axis=0), np.arange(p.shape[1])]
    mixed = (p << places) + multiplier * g
    return -(-(mixed[0] + abs(mixed[1:]).sum(axis=0) + multiplier * error) >> places)


class _Basis:
    """Products of Chebyshev polynomials up to a total degree, in the order of that degree."""

    def __init__(self, axes: int, degree: int) -> None:
        keys = [key for k in range(degree + 1) for key in monomials(axes, k).keys]
        self.degree, self.index = degree, {key: i for i, key in enumerate(keys)}
        self.powers = np.array([[key >> FIELD * j & MASK for j in range(axes)] for key in keys])
        self.at_centre = np.array([1, 0, -1, 0])[self.powers % 4].prod(axis=1)
        # Linear terms are bounded exactly, so they count for little in the choice of an axis.
        self.weights = self.powers * np.where(self.powers.sum(axis=1, keepdims=True) > 1, 16.0, 1.0)
        self.plans: dict[tuple[int, int], Any] = {}

    @np.errstate(all="ignore")
    def heaviest(self, sizes: Any) -> int:
        if self.powers.shape[1] == 1:
            return 0
        totals = (sizes[1:] if sizes.dtype == object else sizes[1:].astype(float)).sum(axis=2)
        shares = (totals / (totals.sum(axis=0) + 1)).astype(float).T.dot(self.weights[1:])
        return int((shares / (shares.sum(axis=1, keepdims=True) + 1e-9)).sum(axis=0).argmax())

    def along(self, axis: int, side: int, c: Any) -> Any:
        """The coefficients after `_matrix` has acted on one axis, each rounded down."""
        if (axis, side) not in self.plans:
            step, matrix = 1 << FIELD * self.powers.shape[1] | 1 << FIELD * axis, _matrix(self.degree, side)
            sources: list[int] = []
            factors, starts = [], []
            for key, powers in zip(self.index, self.powers.tolist(), strict=True):
                starts.append(len(sources))
                for more in range(self.degree + 1 - sum(powers)):
                    sources.append(self.index[key + more * step])
                    factors.append(matrix[powers[axis] + more][powers[axis]])
            self.plans[axis, side] = np.array(sources), np.array(factors)[:, None, None], np.array(starts)
        rows, multiples, firsts = self.plans[axis, side]
        return np.add.reduceat(c[rows] * multiples, firsts) >> self.degree


_basis = functools.lru_cache(maxsize=128)(_Basis)


@functools.cache
def _matrix(degree: int, side: int) -> list[list[int]]:
    """Row k is 2^degree times the Chebyshev form of T_k((s + side)/2), or of s^k for side 0: whole numbers."""

    def twice_s(row: list[int]) -> list[int]:  # 2s·T_j = T_(j+1) + T_|j−1|
        result = [0] * (degree + 2)
        for j, a in enumerate(row[: degree + 1]):
            result[j + 1] += a
            result[abs(j - 1)] += a
        return result

    rows = [[1 << degree] + [0] * (degree + 1)]
    for k in range(degree):
        row = [a // 2 + side * b for a, b in zip(twice_s(rows[k]), rows[k], strict=True)]
        if side:  # T_1(t) = t and T_(k+1)(t) = 2t·T_k(t) − T_(k−1)(t), with 2t = s + side
            row = [a - b for a, b in zip(row, rows[k - 1], strict=True)] if k else [a // 2 for a in row]
        rows.append(row)
    return rows
