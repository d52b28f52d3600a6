"""What a search has found so far."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from constructive.prover.enclose.rounding import Array
from constructive.prover.goal import Goal
from constructive.prover.grid import Grid
from constructive.prover.steering.suspects import Suspects

_MOST_KEPT_CELLS = 100_000  # for the certificate


@dataclass
class Findings:
    """`upper` bounds each output's score on the cells that are finished, the `stuck` ones included.

    Row k of `worst` is a point of the domain at which output k's score is at least `lower[k]`, unless that is −∞.
    The other fields are for steering and for reports.
    """

    lower: Array
    worst: Array
    upper: Array
    suspects: Suspects
    grids: list[Grid] = field(default_factory=list)
    cells: int = 0
    stuck: int = 0  # cells that rounding keeps from being settled
    stuck_at: Array | None = None  # the middle of the first of them
    is_tied: bool = False  # whether some point's score was too near to its threshold to tell
    volume: float = 0.0  # the share of the domain's box that is finished and not stuck
    work: float = 0.0

    @classmethod
    def none(cls, inputs: int, outputs: int) -> Findings:
        nothing = np.full(outputs, -np.inf)
        return cls(nothing, np.full((outputs, inputs), np.nan), nothing, Suspects.none(inputs))

    def broken(self, goal: Goal) -> NDArray[np.bool_]:
        """The outputs whose row of `worst` is a witness against a fixed threshold."""
        return (self.lower >= goal.thresholds) & (goal.tolerance is None)

    def suspect(self, suspects: Suspects) -> None:
        self.suspects = self.suspects.merged(suspects, len(self.lower))

    def reach(self, lower: Array, worst: Array) -> None:
        """Take note that each output's score is at least `lower` at its row of `worst`."""
        is_higher = lower > self.lower
        self.lower = np.where(is_higher, lower, self.lower)
        self.worst = np.where(is_higher[:, None], worst, self.worst)

    def absorb(self, other: Findings) -> None:
        """Add the findings on other cells."""
        self.reach(other.lower, other.worst)
        self.upper = np.maximum(self.upper, other.upper)
        self.suspect(other.suspects)
        self.cells += other.cells
        self.stuck += other.stuck
        self.stuck_at = other.stuck_at if self.stuck_at is None else self.stuck_at
        self.is_tied |= other.is_tied
        self.volume += other.volume
        self.work += other.work
        self.grids = self.grids + other.grids if self.cells <= _MOST_KEPT_CELLS else []
