"""The mean square of an expression over a box, from its Taylor models (proofs/search.md)."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from constructive.claims.defined import require_activations
from constructive.claims.domain import Domain
from constructive.errors import InputError, NotReached
from constructive.formula import Formula
from constructive.prover.cells import Cells
from constructive.prover.enclose import enclose_boxes
from constructive.prover.enclose.basis import Basis
from constructive.prover.enclose.interval import Interval
from constructive.prover.enclose.model import AXES
from constructive.prover.enclose.rounding import FLOOR, SLIGHTLY_LESS, Array, above, down, gamma, ieee, up
from constructive.prover.modeller import CellModeller, exact_ends
from constructive.prover.steering.splits import TIE_BREAK, bisected
from constructive.runtime.budget import Deadline, report

_MOST_CELLS = 1 << 20
_FEW_CELLS = 8  # So few are halved several times at once.
_BATCH = 1 << 18  # entries of a model


@functools.lru_cache(maxsize=8)
def _gram(terms: Basis) -> Array:
    """The mean over [−1, 1]ⁿ of the product of two terms. Entries are within one rounding, and at most 1."""
    denominators = np.ones((terms.size, terms.size))
    for exponents in terms.exponents.T:
        total = exponents[:, None] + exponents
        denominators *= np.where(total % 2, np.inf, total + 1)
    return 1 / denominators


class _Parts(NamedTuple):
    """For each cell, bounds on its part of the mean square, and as a hint each axis's share of its remainder."""

    lower: Array
    upper: Array
    axis_shares: Array  # (cells, inputs)

    @classmethod
    def joined(cls, batches: Sequence[_Parts]) -> _Parts:
        return cls(*map(np.concatenate, zip(*batches, strict=True)))

    def only(self, chosen: NDArray[np.bool_]) -> _Parts:
        return _Parts(self.lower[chosen], self.upper[chosen], self.axis_shares[chosen])


def _parts(modeller: CellModeller, cells: Cells, deadline: Deadline) -> _Parts:
    models = modeller.models(modeller.narrowed(cells, np.array([FLOOR])), deadline)
    p, remainder = models.coefficients[:, :, 0], models.remainder[:, 0]
    for j, (low, high) in enumerate(modeller.domain.ends):
        if low is high:  # The mean is over the other variables, and this one may be held anywhere in its sliver.
            remainder = above(remainder + 2 * (modeller.terms.exponents[:, j] > 0) @ np.abs(p))
    # This is the mean of P² on the model's box.
    norm = above(np.abs(p).sum(axis=0))
    computed = (p * (_gram(modeller.terms) @ p)).sum(axis=0)
    square = Interval.around(computed, above(gamma(2 * len(p) + 2) * norm * norm))
    # The function's square differs from P² by at most 2R|P| + R², and the mean of |P| is at most `root`.
    root = above(np.sqrt(square.hi))
    share, outside = _volumes(modeller.domain, cells)
    lowest = down(square.lo - above(2 * remainder * root + outside * norm * norm))
    highest = up(square.hi + above(2 * remainder * root + remainder * remainder))
    parts = Interval(np.fmax(lowest, 0.0), np.fmin(highest, np.inf)) * share
    axis_shares = np.fmin(models.remainder_by_axis[AXES, :, 0] / remainder, 1.0)
    return _Parts(np.fmax(parts.lo, 0.0), np.fmin(parts.hi, np.inf), axis_shares.T)


def _volumes(domain: Domain, cells: Cells) -> tuple[Interval, Array]:
    """The volume of each model's box as a share of the domain's, and a bound on the fraction that does not count.

    A model's box is a little larger than its cell, and the cell may stick out of the domain.
    """
    first, last = exact_ends(domain)
    lengths = last - first
    _, radius = cells.box.ball()
    share, outside = Interval(1.0, 1.0), np.zeros(len(cells))
    for j, (low, high) in enumerate(domain.ends):
        if low is not high:
            width = 2 * radius[j]
            share *= Interval(width, width) / Interval(lengths.lo[j], lengths.hi[j])
            inside = down(np.minimum(cells.high[:, j], last.lo[j]) - np.maximum(cells.low[:, j], first.hi[j]))
            outside += np.fmin(up(1 - down(inside / width)), 1.0)
    return share, outside


def mean_square(
    domain: Domain, expression: Formula, rtol: float, atol: float, deadline: Deadline
) -> tuple[float, float]:
    """Enclose the mean of the expression's square over a box to within max(rtol·upper, atol). It must be defined."""
    if domain.constraints:
        raise InputError("a root mean square is taken over a box, with no inequalities")
    require_activations([expression], domain, enclose_boxes, deadline)
    with ieee():
        modeller = CellModeller(domain, [expression])
        step = max(1, _BATCH // (modeller.terms.size * (1 + modeller.neurons)))
        # A variable whose range is a point has no share in the volume, so it must never be split.
        extended = np.array([low is not high for low, high in domain.ends])
        new = bisected(modeller.whole(), extended[None] * 1.0, 0, 3 if modeller.inputs < 5 else 0)
        cells = new[:0]
        parts = _Parts(np.empty(0), np.empty(0), np.empty((0, modeller.inputs)))
        while True:
            batches = [parts]
            for start in range(0, len(new), step):
                deadline.enforce()
                batches.append(_parts(modeller, new[start : start + step], deadline))
            cells, parts = Cells.joined([cells, new]), _Parts.joined(batches)
            lower = max(0.0, float(down(math.fsum(parts.lower))))
            upper = float(up(_total(parts.upper)))
            if upper - lower <= max(rtol * upper, atol) * SLIGHTLY_LESS < math.inf:
                return lower, upper
            report("integrating")
            by_axis = parts.axis_shares * cells.divisible * extended
            chosen = _worth_halving(parts, by_axis, upper - lower, max(rtol * lower, atol))
            by_axis *= 1 + TIE_BREAK * cells.widths_in(domain)
            halvings = 3 if chosen.sum() < _FEW_CELLS else 1
            new = bisected(cells[chosen], by_axis[chosen], halvings, halvings)
            cells, parts = cells[~chosen], parts.only(~chosen)


def _worth_halving(parts: _Parts, by_axis: Array, width: float, wanted: float) -> NDArray[np.bool_]:
    """The cells that add most to the enclosure's width, or raise NotReached. The constants here are tuned."""
    if len(by_axis) > _MOST_CELLS:
        raise NotReached("too many cells")
    gains = np.where(by_axis.sum(axis=1) > 0.2, parts.upper - parts.lower, 0.0)
    if not gains.sum() >= width / 4 or not gains.any():
        raise NotReached("rounding in float64 is too coarse")
    return gains >= min(gains.max(), max(gains.max() / 16, wanted / len(gains)))


def _total(parts: Array) -> float:
    """The correctly rounded sum, or ∞ near overflow, where `fsum` would raise."""
    return math.fsum(parts) if parts.sum() < 1e308 else math.inf
