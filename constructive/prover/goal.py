"""What a search is after: fixed limits to stay under, or limits that rise with the largest value found."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from constructive.prover.enclose.basis import Indices
from constructive.prover.enclose.rounding import Array


@dataclass
class Goal:
    """Show that each output's score is below its limit. The score is |G − f|, or sign·(G − f) if sign is ±1.

    `highest` estimates the largest score so far. With a `tolerance` (rtol, atol), the limits follow it. Limits
    only decide when to stop splitting: every bound that a search reports is proved whatever they are.
    """

    limits: Array
    highest: Array
    sign: int = 0
    tolerance: tuple[float, Array | float] | None = None

    @property
    def floor(self) -> float:
        """The least that a score can be."""
        return -np.inf if self.sign else 0.0

    def seen(self, columns: Indices) -> Array:
        return self.highest[columns % len(self.highest)]

    def observe(self, outputs: Indices, scores: Array) -> None:
        """Take note of scores that these outputs reach."""
        highest = self.highest.copy()
        np.fmax.at(highest, outputs, scores)
        self.highest = highest
        if self.tolerance:
            rtol, atol = self.tolerance
            self.limits = np.fmax(highest + 0.75 * np.maximum(rtol * np.abs(highest), atol), self.limits)

    @property
    def precision(self) -> Array:
        """The size of an error that matters, for each output."""
        if not self.tolerance:
            return np.abs(self.limits) + 1e-300
        return np.fmax(np.fmin(self.limits - self.highest, 1e300) * np.isfinite(self.highest), 1e-300)

    def rank(self, scores: Array) -> Array:
        """Scores on a scale that is the same for all outputs."""
        return np.fmax(scores if self.tolerance else scores / self.precision, -1e300)
