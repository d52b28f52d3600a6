"""What a search is after: fixed thresholds to stay under, or thresholds that rise with the largest score found."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from constructive.prover.enclose.basis import Indices
from constructive.prover.enclose.rounding import Array

_TINY = 1e-300


@dataclass
class Goal:
    """Show that each output's score is below its threshold. The score is the expression, or its size if `two_sided`.

    `highest` estimates the largest score so far, and `fixed_scale` the size of a difference that matters. With a
    `tolerance` (rtol, atol), the thresholds and the scale follow `highest`. All these only decide when to stop
    splitting: every bound that a search reports is proved whatever they are.
    """

    thresholds: Array
    highest: Array
    two_sided: bool
    fixed_scale: Array | None = None
    tolerance: tuple[float, Array | float] | None = None

    @property
    def floor(self) -> float:
        """The least that a score can be."""
        return 0.0 if self.two_sided else -np.inf

    def seen(self, columns: Indices) -> Array:
        return self.highest[columns % len(self.highest)]

    def observe(self, outputs: Indices, scores: Array) -> None:
        """Take note of scores that these outputs reach."""
        highest = self.highest.copy()
        np.fmax.at(highest, outputs, scores)
        self.highest = highest
        if self.tolerance:
            rtol, atol = self.tolerance
            self.thresholds = np.fmax(highest + 0.75 * np.maximum(rtol * np.abs(highest), atol), self.thresholds)

    @property
    def scale(self) -> Array:
        """The size of a difference that matters, for each output."""
        if self.fixed_scale is not None:
            return self.fixed_scale + _TINY
        return np.fmax(np.fmin(self.thresholds - self.highest, 1 / _TINY) * np.isfinite(self.highest), _TINY)

    def room(self, peaks: Array) -> Array:
        """How far these estimates, and the highest so far, lie under the thresholds, relatively."""
        return (self.thresholds - np.maximum(peaks, self.highest)) / np.maximum(np.abs(self.thresholds), self.scale)

    def rank(self, scores: Array) -> Array:
        """Scores on a scale that is the same for all outputs."""
        return np.fmax(scores if self.tolerance else (scores - self.thresholds) / self.scale, -1 / _TINY)
