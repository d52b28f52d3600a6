"""A Newton step for the p-norm of the loads, as least squares. The jets are linear in G's outer coefficients."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from constructive.builders.minimax import norm
from constructive.builders.requirements.margins import Margins
from constructive.formula.sample import Array

_FLOOR = 0.2  # tuned: the share of the mean weight with which a row that does not pull holds the fit in place


class Model(NamedTuple):
    """The least squares of Σₜ rowsₜ·jetₜ − aim, with a row for each margin at each point."""

    margins: Margins
    rows: Array  # (margins, jets, points)
    aims: Array  # (margins · points,)

    @classmethod
    def near(cls, margins: Margins, jets: Array, power: float, caution: float = 1.0) -> Model:
        """As `minimax.newton`, but a negative load does not pull, and holds the fit the less the lower it is.

        `caution` shortens the step.
        """
        loads = margins.loads(jets)
        errors = np.maximum(loads, 0)
        pulls = (errors > 0) * np.maximum(errors / norm(errors, power), 1e-2) ** (power - 2) / errors.size
        # In plain least squares the rows that pull need no holding, and a step must be free to take all off a pin.
        distances = loads if power == 2 else errors - loads
        holds = _FLOOR * (pulls.mean() + 1e-3 / errors.size) / (1 + np.square(distances))
        roots = np.sqrt(caution * (power - 1) * (pulls + holds))
        rows = margins.slopes(jets) * (roots / margins.scales)[:, None]
        return cls(margins, rows, ((rows * jets).sum(axis=1) - errors * pulls / (roots + 1e-300)).ravel())

    def columns(self, basis: Array) -> Array:
        """What a coefficient of 1 adds to each row, given each jet of each unit: (outputs, units, margins · points)."""
        requirements, rows = self.margins.requirements, self.rows
        columns = np.zeros((len(requirements.goal.eps), basis.shape[1], len(rows), basis.shape[2]))
        for i, t in np.argwhere(rows.any(axis=2)).tolist():
            columns[requirements.outputs[t], :, i] += basis[t] * rows[i, t]
        return columns.reshape(*columns.shape[:2], self.aims.size)
