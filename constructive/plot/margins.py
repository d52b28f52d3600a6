"""The picture of an inequality: its margin, the set on which it is claimed, and its witness.

The *margin* is the larger side less the smaller, so the inequality holds where it is positive.
"""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from constructive import prover
from constructive.builders.samples import around, spread
from constructive.checker import check
from constructive.claims.claim import Proposition
from constructive.claims.domain import Domain
from constructive.claims.inequality import Outcome
from constructive.claims.network import Array
from constructive.errors import NotReached
from constructive.formula import Formula
from constructive.formula.sample import sample_vector
from constructive.formula.tree import walk
from constructive.formula.vectors import length, stack
from constructive.plot.style import BLUE, GREY, LARGEST, OUTSIDE, RED, brief, colour_key, label, legend, view
from constructive.runtime.budget import Deadline, watching

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_VALUES = 40_000_000  # of nodes' entries, that one panel may cost
_DECADES = 6  # of margins that the colours tell apart


def reproved(proposition: Proposition, deadline: Deadline) -> Outcome:
    """A certificate may come from a file, so it counts as proved only if a proof succeeds again here."""
    try:
        with watching(deadline):
            prover.require_defined(proposition.problem, deadline)
            attempt = prover.prove(proposition.problem.domain, proposition.inequalities, deadline, stops_at_a_tie=True)
            return check(proposition, (), deadline) if attempt.outcome.status == "undecided" else attempt.outcome
    except NotReached as error:
        return Outcome.unknown(proposition.inequalities, str(error))


@dataclass(frozen=True, eq=False)
class Margins:
    """Samples of a proposition's margins, on lines and planes through its witness or its tightest point."""

    proposition: Proposition
    outcome: Outcome

    @property
    def domain(self) -> Domain:
        return self.proposition.problem.domain

    @property
    def free(self) -> list[int]:
        """The variables whose range is more than a point."""
        return np.flatnonzero(self.domain.low < self.domain.high).tolist()

    @property
    def finding(self) -> str:
        status, reason = self.outcome.status, self.outcome.reason
        return "Proved: the margin is never negative" if status == "proved" else f"{status.capitalize()}: {reason}"

    @functools.cached_property
    def _vector(self) -> Formula:
        sides = self.proposition.problem.formulas
        return stack(larger - smaller for smaller, larger in zip(sides[0::2], sides[1::2], strict=True))

    def _affordable(self, points: int) -> int:
        return max(64, min(points, _VALUES // sum(map(length, walk([self._vector, *self.domain.constraints])))))

    def sample(self, points: Array) -> Array:
        """A column for each comparison; NaN outside the domain's set, and where a margin overflows."""
        inside = self.domain.seems_to_hold(points)
        if self.outcome.witness is not None:  # it is proved to be inside, whatever rounding suggests
            inside |= (points == self.outcome.witness).all(axis=1)
        margins = sample_vector(self._vector, self.domain.names, points)
        return np.where(inside[:, None] & (np.abs(margins) <= LARGEST), margins, np.nan)

    @functools.cached_property
    def tightest(self) -> Array:
        """The witness, or else the point with the least margin that sampling finds."""
        if self.outcome.witness is not None:
            return np.array(self.outcome.witness)
        try:
            points = spread(self.domain, self._affordable(4000))
        except NotReached:
            return self.domain.low
        for _ in range(8):
            best = points[np.nan_to_num(self.sample(points), nan=np.inf).min(axis=1).argmin()]
            points = around(self.domain, best[None], 12)
        return best

    def ranked(self) -> list[int]:
        """The comparisons, the one with the least margin at the tightest point first."""
        return np.argsort(self.sample(self.tightest[None])[0], kind="stable").tolist()

    def curve(self, ax: Axes, comparison: int, axis: int) -> None:
        domain, point = self.domain, self.tightest
        even = np.linspace(domain.low[axis], domain.high[axis], self._affordable(2000))
        x = np.union1d(even, around(domain, point[None], 44)[:, axis])
        points = np.tile(point, (len(x), 1))
        points[:, axis] = x
        margin = self.sample(points)[:, comparison]
        ax.plot(x, margin, color=BLUE, label="margin, sampled", marker="o" * (int(np.isfinite(margin).sum()) < 4))
        ax.axhline(0, color="black", linestyle="--", linewidth=1.2)
        if (outside := ~domain.seems_to_hold(points)).any():
            ax.fill_between(x, 0, 1, outside, color=OUTSIDE, transform=ax.get_xaxis_transform(), label="outside where")
        self._mark(ax, point[axis], margin[np.searchsorted(x, point[axis])])
        label(ax, self._title(comparison), domain.names[axis], "margin")
        if axis in self.free:
            ax.set_xlim(view(domain.low[axis], domain.high[axis]))
        legend(ax)

    def map(self, ax: Axes, comparison: int, axes: list[int]) -> None:
        """Margins span many decades, so their colours are logarithmic on both sides of 0."""
        from matplotlib.colors import SymLogNorm

        domain, side = self.domain, math.isqrt(self._affordable(200**2))
        x, y = (np.linspace(domain.low[axis], domain.high[axis], side) for axis in axes)
        points = np.tile(self.tightest, (side * side, 1))
        points[:, axes] = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
        margin = self.sample(points)[:, comparison].reshape(side, side)
        sizes = np.abs(margin[np.abs(margin) > 1e-290])
        most, least = (sizes.max(), sizes.min()) if sizes.size else (1.0, 1.0)
        linear = 10.0 ** math.floor(math.log10(max(least, most / 10**_DECADES)))
        ax.set_facecolor(OUTSIDE)
        norm = SymLogNorm(linear, vmin=-most, vmax=most)
        image = ax.pcolormesh(x, y, margin, shading="nearest", rasterized=True, cmap="RdBu", norm=norm)
        colour_key(ax, image, "margin; grey is outside where" if domain.constraints else "margin")
        if (margin < 0).any() and (margin > 0).any():
            ax.contour(x, y, margin, [0], colors=GREY, linewidths=1)
        self._mark(ax, *self.tightest[axes])
        mark = "● tightest found" if self.outcome.witness is None else "✖ witness"
        label(ax, f"{self._title(comparison)}\n{mark}", *(domain.names[axis] for axis in axes))
        ax.set(xlim=view(x[0], x[-1]), ylim=view(y[0], y[-1]), box_aspect=1)

    def _mark(self, ax: Axes, x: Any, y: Any) -> None:
        marker, colour, name = (
            ("o", "black", "tightest found") if self.outcome.witness is None else ("X", RED, "witness")
        )
        ax.plot(x, y, marker, color=colour, mec="white", ms=11, clip_on=False, zorder=5, label=name)

    def _title(self, comparison: int) -> str:
        return brief(self.proposition.problem.texts[comparison], 40)
