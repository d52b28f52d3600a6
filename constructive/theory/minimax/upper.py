"""A quick proof of an upper bound on a smooth error, when the exchange has already found how large that is.

A few of the checker's Taylor models, of a high degree, take care of the cancellation. What is left is a polynomial of
the error's own size, which float64 can bound ("The upper bound" in proofs/best-approximation.md).
"""

from __future__ import annotations

from fractions import Fraction

import numpy as np
from numpy.polynomial import chebyshev

from constructive.checker.kernel.cells import Cell, CellModel, CellModeller, Plan
from constructive.checker.kernel.intervals import Unbounded
from constructive.checker.kernel.models import HIGHEST_DEGREE, TaylorModel
from constructive.checker.kernel.pieces import Pieces
from constructive.checker.strategy.geometry import NEVER_NEGLIGIBLE
from constructive.claims.domain import Domain
from constructive.formula import Formula
from constructive.formula.sample import Array
from constructive.runtime.budget import Deadline

_ROUNDING = 2.0**-36  # of the sum of the coefficients' sizes: it covers Clenshaw's recurrence up to degree 100
_BITS = 128  # of the coefficients in Chebyshev form
# Tuned. Each number of parts is a power of 2, and their product is below 2^50, so that every point is exact.
_PARTS = (512, 16, 16, 16, 16, 16, 16)
_MOST_GAPS = 1 << 13
_SPARE_DEGREES = 20  # of a model, beyond that of the polynomial


def plan_for(degree: int, precision: int) -> Plan:
    """For the error of a polynomial of this degree, whose values need so many bits."""
    return Plan(min(degree + _SPARE_DEGREES, HIGHEST_DEGREE), precision + degree + 40, NEVER_NEGLIGIBLE, 0, 0)


def is_bounded(
    domain: Domain, error: Formula, bound: Fraction, slack: Fraction, plan: Plan, deepest: int, deadline: Deadline
) -> bool:
    """Whether |error| <= bound is proved. The error must be defined on the domain, which has one variable.

    A cell is halved until its model's remainder is within the slack, but no more than `deepest` times.
    """
    modeller, todo = CellModeller(domain, error), [Cell.whole(domain)]
    while todo:
        cell = todo.pop()
        model = _model(modeller, cell, plan, deadline)
        if model is not None and _remainder(model) <= slack:
            if not _model_is_bounded(model, bound):
                return False
        elif cell.depths[0] < deepest:
            todo += cell.halves(0)
        else:
            return False
    return True


def _model(modeller: CellModeller, cell: Cell, plan: Plan, deadline: Deadline) -> TaylorModel | None:
    """A model on the cell, unless its numbers would be too long for fractions."""
    try:
        found = modeller.model(cell, plan, modeller.modeller(cell, plan, deadline))
    except Unbounded:
        return None
    return found.model if isinstance(found, CellModel) and abs(found.model.scale) < 1 << 16 else None


def _remainder(model: TaylorModel) -> Fraction:
    return model.remainder * Fraction(2) ** model.scale


def _model_is_bounded(model: TaylorModel, bound: Fraction) -> bool:
    whole = Pieces(model, (), (1,), _BITS)  # the polynomial in Chebyshev form, in units of 2^whole.scale
    room = (bound - _remainder(model)) / Fraction(2) ** whole.scale - whole.errors[0]
    return room > 0 and series_is_bounded(whole.coefficients.ravel().astype(float), float(min(room, 4 << _BITS)))


def series_is_bounded(coefficients: Array, bound: float) -> bool:
    """Whether |Σ cₖTₖ| <= bound is proved on [−1, 1]. The numbers may be rounded, but not near underflow."""
    sizes, k = np.abs(coefficients), np.arange(len(coefficients))
    limit = bound - _ROUNDING * (bound + sizes.sum())
    curvature = sizes @ (k**2 * (k**2 - 1) // 3)  # |Tₖ″| is largest at 1
    starts, width = np.array([-1.0]), 2.0  # of the gaps that are not settled
    for parts in _PARTS:
        width /= parts
        points = starts[:, None] + width * np.arange(parts + 1)
        values = np.abs(chebyshev.chebval(points, coefficients))
        # Between two points a function is within curvature·width²/8 of its chord.
        tops = np.maximum(values[:, :-1], values[:, 1:]) + curvature * width**2 / 8
        starts = points[:, :-1][~(tops <= limit)]
        if not 0 < len(starts) <= _MOST_GAPS or values.max() > limit:
            break
    return not len(starts)
