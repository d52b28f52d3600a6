"""The mean square of an expression over a box, from its polynomial models (proofs/search.md)."""

from __future__ import annotations

import functools
import math

import numpy as np

from constructive.claims.defined import require_activations
from constructive.claims.domain import Domain
from constructive.errors import InputError, NotReached
from constructive.formula import Formula
from constructive.prover.cells import Cells, bisected
from constructive.prover.enclose import enclose_boxes
from constructive.prover.enclose.basis import Basis
from constructive.prover.enclose.interval import Interval
from constructive.prover.enclose.rounding import FLOOR, PAD, Array, above, down, gamma, ieee, up
from constructive.prover.modeller import CellModeller, exact_ends
from constructive.runtime.budget import Deadline, report

_MOST_CELLS = 1 << 20
_BATCH = 1 << 18  # entries of a model


@functools.lru_cache(maxsize=8)
def _gram(terms: Basis) -> Array:
    """The mean over [−1, 1]ⁿ of the product of two terms. Entries are within one rounding, and at most 1."""
    denominators = np.ones((terms.size, terms.size))
    for exponents in terms.exponents.T:
        total = exponents[:, None] + exponents
        denominators *= np.where(total % 2, np.inf, total + 1)
    return 1 / denominators


def _integrals(modeller: CellModeller, cells: Cells, deadline: Deadline) -> Array:
    """For each cell, a lower and an upper bound on its part of the mean square, then each axis's blame."""
    models = modeller.models(modeller.narrowed(cells, np.array([FLOOR])), deadline)
    p, blame = models.coefficients[:, :, 0], models.blame[:, :, 0]
    size, remainder = above(np.abs(p).sum(axis=0)), blame.sum(axis=0) * PAD
    square = Interval.around((p * (_gram(modeller.terms) @ p)).sum(axis=0), above(gamma(2 * len(p) + 2) * size * size))
    # The models are polynomials on a box a little larger than the cell, and the cell may stick out of the domain.
    first, last = exact_ends(modeller.domain)
    box, length = cells.box, last - first
    _, radius = box.ball()
    inside = Interval(*(a[:, None] for a in (last.lo, last.hi))).min(Interval(box.hi, box.hi))
    inside -= Interval(*(a[:, None] for a in (first.lo, first.hi))).max(Interval(box.lo, box.lo))
    share, missing = Interval(1.0, 1.0), np.zeros(len(cells))
    for j, (low, high) in enumerate(modeller.domain.ends):
        if low is not high:
            share *= Interval(2 * radius[j], 2 * radius[j]) / Interval(length.lo[j], length.hi[j])
            missing += np.fmin(up(1 - down(inside.lo[j] / (2 * radius[j]))), 1.0)
        else:  # the mean is over the other variables, and this one is held anywhere in its sliver
            remainder = above(remainder + 2 * (modeller.terms.exponents[:, j] > 0) @ np.abs(p))
    root = above(np.sqrt(square.hi))
    lowest = down(square.lo - above(2 * remainder * root + missing * size * size))
    highest = up(square.hi + above(2 * remainder * root + remainder * remainder))
    parts = Interval(np.fmax(lowest, 0.0), np.fmin(highest, np.inf)) * share
    weights = np.fmin(blame / remainder, 1.0)
    return np.vstack([np.fmax(parts.lo, 0.0), np.fmin(parts.hi, np.inf), weights[:-1]]).T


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
        whole = modeller.whole()
        # A variable whose range is a point has no share in the volume, so it must never be split.
        extended = np.array([low is not high for low, high in domain.ends])
        new = bisected(whole, extended[None] * 1.0, 1, np.zeros(1), 0, 3 if modeller.inputs < 5 else 0)
        cells, parts = new[:0], np.empty((0, 2 + modeller.inputs))
        while True:
            rows = [parts]
            for start in range(0, len(new), step):
                deadline.enforce()
                rows.append(_integrals(modeller, new[start : start + step], deadline))
            cells, parts = Cells.joined([cells, new]), np.vstack(rows)
            lower, upper = max(0.0, float(down(math.fsum(parts[:, 0])))), float(up(_total(parts[:, 1])))
            wanted = max(rtol * upper, atol) * (1 - 2.0**-40)
            if upper - lower <= wanted < math.inf:
                return lower, upper
            report("integrating")
            widths, blame = parts[:, 1] - parts[:, 0], parts[:, 2:] * cells.divisible * extended
            gains = np.where(blame.sum(axis=1) > 0.2, widths, 0.0)
            if len(cells) > _MOST_CELLS or not gains.sum() >= (upper - lower) / 4 or not gains.any():
                raise NotReached("rounding in float64 is too coarse" if len(cells) <= _MOST_CELLS else "too many cells")
            chosen = gains >= min(gains.max(), max(gains.max() / 16, max(rtol * lower, atol) / len(cells)))
            halvings = 3 if chosen.sum() < 8 else 1
            tied = 1 + 1e-6 * np.fmin((cells.high - cells.low) / (whole.high - whole.low), 1.0)
            new = bisected(cells[chosen], (blame * tied)[chosen], 1, np.zeros(chosen.sum()), halvings, halvings)
            cells, parts = cells[~chosen], parts[~chosen]


def _total(parts: Array) -> float:
    return math.fsum(parts) if parts.sum() < 1e308 else math.inf
