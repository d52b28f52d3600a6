"""The error that is allowed, in plain floating point."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from constructive.formula.sample import Array


@dataclass(frozen=True)
class Tolerance:
    """eps + rtol·|f|. Both parts have an entry for each output."""

    eps: Array
    rtol: Array | float = 0.0

    @property
    def is_relative(self) -> bool:
        return bool(np.any(self.rtol))

    def __call__(self, values: Array) -> Array:
        """The tolerance at these values of f, whose last axis runs over the outputs."""
        return self.eps + self.rtol * np.abs(values)

    def times(self, factor: Array | float) -> Tolerance:
        return Tolerance(factor * self.eps, factor * self.rtol)
