"""Which points of a cell count: those that meet the domain's inequalities and the assumed sides of kinks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from constructive.prover.enclose.basis import Basis
from constructive.prover.enclose.interval import Interval
from constructive.prover.enclose.model import TaylorModel
from constructive.prover.enclose.rounding import Array, U, above


class Condition(NamedTuple):
    """On each cell, a point counts only if side·g >= 0 there. The side is 1, −1, or 0 for no condition."""

    model: TaylorModel  # of g
    bounds: Interval  # on g
    side: NDArray[np.int8]

    def fails(self) -> NDArray[np.bool_]:
        """The cells on which no point meets the condition."""
        return ((self.side > 0) & (self.bounds.hi < 0)) | ((self.side < 0) & (self.bounds.lo > 0))

    def where_needed(self) -> Condition:
        """The same condition, with the side 0 on the cells where every point meets it."""
        holds = ((self.side > 0) & (self.bounds.lo >= 0)) | ((self.side < 0) & (self.bounds.hi <= 0))
        return self._replace(side=np.where(holds, np.int8(0), self.side))

    def polynomial(self, terms: Basis) -> Array:
        """For each cell, a polynomial that is >= 0 at each point that meets the condition."""
        polynomial = self.model.on(terms.full) * self.side
        # The term in U pays for the rounding of this very sum.
        polynomial[0] += above(self.model.remainder + 2 * U * np.abs(polynomial[0]))
        return polynomial


def constraints_of(conditions: Sequence[Condition], terms: Basis, cells: int) -> Array:
    """Polynomials that are >= 0 at each point that counts, of shape (terms, cells, as many as one cell needs).

    Each cell has its own first, and then zeros. A condition whose model says nothing is left out.
    """
    in_force = [(c.side != 0) & (c.model.norm + c.model.remainder < np.inf) for c in conditions]
    most = int(np.sum(in_force, axis=0).max())
    constraints = np.zeros((terms.size, cells, most))
    used = np.zeros(cells, int)
    for condition, chosen in zip(conditions, in_force, strict=True):
        if chosen.any():
            constraints[:, chosen, used[chosen]] = condition.polynomial(terms)[:, chosen]
            used += chosen
    return constraints
