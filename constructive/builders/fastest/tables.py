"""Tables of polynomial pieces for a function of one variable."""

from __future__ import annotations

import math

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import NDArray

from constructive.builders.goal import BuildGoal, Candidates
from constructive.claims.cost import cost_of
from constructive.claims.deep_network import DeepNetwork, placeholders
from constructive.claims.table import Table, Tolerance, table_in
from constructive.errors import NotReached
from constructive.formula import Formula, number, vectors
from constructive.formula.sample import Array
from constructive.runtime.budget import Deadline, report

# All tuned. They affect speed and size, never the truth of a bound.
_DEGREES = {"float32": (1, 2, 3, 5), "float64": (1, 2, 3, 5, 8, 11)}
_MOST_PIECES = 128  # each is proved by itself, and should stay in the cache
_FINEST = 2.0**-20  # piece, beside its distance from 0
_NODES = np.cos(np.linspace(np.pi, 0, 65))
_ROUNDING = 96  # units of roundoff of the largest value, for a look-up and what surrounds it


def candidates(goal: BuildGoal, deadline: Deadline) -> Candidates:
    """The cheapest table for each output, on an even grid or with pieces that are halved where they must be."""
    suspects = np.empty(0)
    while True:
        report("fitting a table")
        outputs = [_cheapest(_Pieces(goal, output, suspects), deadline) for output in range(len(goal.eps))]
        found = yield DeepNetwork(outputs[0] if len(outputs) == 1 else vectors.stack(outputs), 1)
        if found is None:
            return
        suspects = np.append(suspects, found[:64, 0])


def _cheapest(pieces: _Pieces, deadline: Deadline) -> Formula:
    graphs, precision = [], pieces.goal.precision
    for degree in _DEGREES[precision]:
        deadline.enforce()
        tables = filter(None, (pieces.table(degree, is_even) for is_even in (True, False)))
        for activation in (table.formula for table in tables):
            if table_in(activation, precision):
                graphs.append(vectors.activated(vectors.stack(placeholders(1)), activation))
    if not graphs:
        raise NotReached(f"no table of up to {_MOST_PIECES} pieces is near enough")
    values = min(graphs, key=lambda graph: cost_of([graph], precision))
    return values if pieces.size == 1 else vectors.entrywise("mul", values, vectors.stack([number(pieces.size)]))


class _Pieces:
    """Fits f/size on cells whose widths are powers of two. So their edges are short numbers, as kinks tend to be."""

    def __init__(self, goal: BuildGoal, output: int, suspects: Array) -> None:
        self.goal, self._output, self._suspects = goal, output, suspects
        domain = goal.problem.domain
        self._low, self._high = float(domain.low[0]), float(domain.high[0])
        # The error that is allowed to an activation suits values of about 1.
        largest = float(np.abs(goal.overview[1][:, output]).max())
        self.size = 1.0 if 0.25 < largest <= 2 or not largest else 2.0 ** math.frexp(largest)[1]

    def table(self, degree: int, is_even: bool) -> Table | None:
        width, rows = 2.0 ** math.frexp(self._high - self._low)[1], np.empty((0, degree + 3))
        starts = np.arange(math.floor(self._low / width), math.floor(self._high / width) + 1, dtype=np.float64) * width
        while len(starts):
            if len(starts) + len(rows) > _MOST_PIECES or width < max(_FINEST * np.abs(starts).max(), 2.0**-90):
                return None
            fitted, is_good = self._fitted(starts, width, degree)
            is_good &= is_good.all() or not is_even
            rows, width = np.vstack([rows, fitted[is_good]]), width / 2
            starts = np.concatenate([starts[~is_good], starts[~is_good] + width])
            starts = starts[(starts <= self._high) & (starts + width > self._low)]
        rows = rows[np.argsort(rows[:, 0])]
        edges = np.append(rows[:, 0] - 1 / rows[:, 1], rows[-1, 0] + 1 / rows[-1, 1])
        edges[[0, -1]] = self.goal.rounded(np.array([self._low, self._high])).clip(edges[0], edges[-1])
        return Table.of(edges, rows, Tolerance.of_a_formula(self.goal.precision))

    def _fitted(self, starts: Array, width: float, degree: int) -> tuple[Array, NDArray[np.bool_]]:
        """A row of a table for each cell, which interpolates f at Chebyshev's points; and whether it seems to do."""
        low, high = (ends.clip(self._low, self._high)[:, None] for ends in (starts, starts + width))
        centres, scale = starts[:, None] + width / 2, 2 / width
        nodes = low + (high - low) * (1 + chebyshev.chebpts1(degree + 1)) / 2
        powers = ((nodes - centres) * scale)[:, :, None] ** np.arange(degree, -1, -1)
        # Of a cell that the domain hardly enters, the pseudo-inverse takes small coefficients.
        coefficients = (np.linalg.pinv(powers, rtol=1e-13) @ np.nan_to_num(self._values(nodes))[:, :, None])[:, :, 0]
        coefficients = self.goal.rounded(coefficients)

        tests = np.hstack([low + (high - low) * (1 + _NODES) / 2, self._suspects.clip(low, high)])
        values, found = self._values(tests), np.zeros_like(tests)
        for column in coefficients.T:
            found = found * (tests - centres) * scale + column[:, None]
        goal, eps = self.goal, float(self.goal.eps[self._output])
        tolerance = eps / self.size + float(goal.rtol[self._output] if goal.rtol else 0) * np.abs(values)
        is_near = np.abs(found - values) + _ROUNDING * goal.roundoff <= goal.margin * tolerance
        counts = np.isfinite(values) & goal.problem.domain.seems_to_hold(tests.reshape(-1, 1)).reshape(tests.shape)
        return np.hstack([centres, np.full_like(centres, scale), coefficients]), (is_near | ~counts).all(axis=1)

    def _values(self, x: Array) -> Array:
        return self.goal.problem.sample(x.reshape(-1, 1))[:, self._output].reshape(x.shape) / self.size
