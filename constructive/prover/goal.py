"""What a search is after: fixed thresholds to stay under, or thresholds that rise with the largest score found."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from constructive.claims.domain import Domain
from constructive.formula import Formula
from constructive.prover.enclose.basis import Indices
from constructive.prover.enclose.rounding import Array

_TINY = 1e-300  # keeps a scale positive, and its reciprocal finite
_SHARE_OF_TOLERANCE = 0.75  # tuned: the rest is for a proved score that falls short of `highest`
_SAMPLES = 64  # from which the scale of a one-sided inequality is guessed
_MOST_TIMES_LEAST = 2.0**14  # tuned: the scale is at most so many times the least room that is seen
_LOST_IN_ROUNDING = 2.0**-48  # tuned: a room below this share of its threshold says nothing of the scale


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
    stops_at_a_tie: bool = False

    @property
    def floor(self) -> float:
        """The least that a score can be."""
        return 0.0 if self.two_sided else -np.inf

    def thresholds_of(self, models: Indices) -> Array:
        """The thresholds of these models of a batch. Here and below, model i is one of output i % outputs."""
        return self.thresholds[models % len(self.thresholds)]

    def highest_of(self, models: Indices) -> Array:
        return self.highest[models % len(self.highest)]

    def observe(self, models: Indices, scores: Array) -> None:
        """Take note of scores that the outputs of these models reach."""
        highest = self.highest.copy()
        np.fmax.at(highest, models % len(highest), scores)
        self.highest = highest
        if self.tolerance:
            rtol, atol = self.tolerance
            allowed = np.maximum(rtol * np.abs(highest), atol)
            self.thresholds = np.fmax(highest + _SHARE_OF_TOLERANCE * allowed, self.thresholds)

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


@np.errstate(all="ignore")
def typical_room(domain: Domain, expressions: Sequence[Formula], thresholds: Array) -> Array:
    """A guess at how far each expression lies from its threshold, which may itself be 0."""
    points = domain.low + (domain.high - domain.low) * np.random.default_rng(0).random((_SAMPLES, len(domain)))
    points = np.vstack([points, domain.low, domain.high])
    values = np.array([domain.sample(expression, points) for expression in expressions])
    rooms = np.abs(values - thresholds[:, None])
    is_known = np.isfinite(rooms) & (rooms > _TINY) & (rooms > _LOST_IN_ROUNDING * np.abs(thresholds[:, None]))
    usual = np.median(np.where(is_known, rooms, 1.0), axis=1)
    least = np.where(is_known, rooms, np.inf).min(axis=1)
    return np.minimum(np.minimum(usual, _MOST_TIMES_LEAST * least), 1 / _TINY)
