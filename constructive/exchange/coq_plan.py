"""Cut a range into parts on which CoqInterval has an easy task.

This is advice to Coq. If it is wrong the script fails; the theorem does not depend on it.
"""

from __future__ import annotations

from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from constructive.claims.claim import Approximation
from constructive.claims.defined.guards import guards
from constructive.claims.network import Array, Network, ShallowNetwork
from constructive.formula import Formula
from constructive.formula.activation import activation_formula
from constructive.formula.tree import walk
from constructive.prover.enclose import Interval, evaluate
from constructive.prover.enclose.rounding import ieee
from constructive.runtime.budget import Deadline

TAYLOR, PLAIN = -1, -2

# Tuned.
_DEPTH, _BOUNDARY_DEPTH, _MOST_CELLS = 50, 32, 512
_SPAN = 24  # of the argument of an exponential on one part
_SHARE = 1 / 256  # of the bound, which the saturated units may use up


class Part(NamedTuple):
    """The range up to `end`.

    `method` is the number of an inequality that fails on all of it, or PLAIN next to the zero of a square
    root, where a Taylor model has no remainder, or else TAYLOR. The `saturated` units are all but constant
    there, yet a Taylor model of their exponentials would need tiny cells.
    """

    end: float
    method: int
    saturated: tuple[int, ...]


def sigma_of(network: ShallowNetwork) -> Formula:
    """Each unit is this formula in t, at an affine function of x."""
    return activation_formula(network.activation if isinstance(network, Network) else "exp(-t^2/2)")


@ieee()
def plan(claim: Approximation, output: int, deadline: Deadline) -> list[Part]:
    """Parts that follow one another from the lower end of the range to the upper."""
    domain, bound = claim.problem.domain, claim.bound[output]
    error = claim.network.formulas(domain.names)[output] - claim.problem.formulas[output]
    roots = [guard.subject for guard in guards([error]) if guard.kind == "nonnegative"]
    low, high, parts = domain.low, domain.high, []
    for depth in range(_DEPTH + 1):
        deadline.enforce()
        cells = {domain.names[0]: Interval(low, high)}
        method, inside = np.full(len(low), TAYLOR), np.full(len(low), True)
        for subject in roots:
            method = np.where(evaluate(subject, cells).lo > 0, method, PLAIN)
        for k, constraint in enumerate(domain.constraints):
            values = evaluate(constraint, cells)
            method, inside = np.where(values.hi < 0, k, method), inside & (values.lo >= 0)
        saturated, steep = _states(claim, output, low, high)
        done = (method >= 0) | ((method == TAYLOR) & ~steep & (inside | (depth >= _BOUNDARY_DEPTH)))
        if (method == PLAIN).any():
            done |= (method == PLAIN) & (evaluate(error, cells).mag < bound)
        done |= depth == _DEPTH or len(low) > _MOST_CELLS
        for i in np.flatnonzero(done):
            units = np.flatnonzero(saturated[i] & (method[i] == TAYLOR))
            parts.append(Part(float(high[i]), int(method[i]), tuple(units.tolist())))
        middle = (low[~done] + high[~done]) / 2
        low, high = np.append(low[~done], middle), np.append(middle, high[~done])
        if not len(low):
            break
    return [list(run)[-1] for _, run in groupby(sorted(parts), key=lambda part: part[1:])]


def _has_exponential(formula: Formula) -> bool:
    return any(node.op in ("exp", "expm1", "tanh", "sinh", "cosh") for node in walk([formula]))


def _states(claim: Approximation, output: int, low: Array, high: Array) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Which units (columns) are saturated on each cell (rows), and on which cells another unit is too steep."""
    network = claim.network
    if not isinstance(network, ShallowNetwork) or not _has_exponential(sigma_of(network)):
        return np.full((len(low), 0), False), np.full(len(low), False)
    x = np.array([low, high])[..., None]
    if isinstance(network, Network):
        ends = x * network.weights[:, 0] + network.biases
    else:
        ends = (x - network.centres[:, 0]) / network.widths[:, 0]
    t = Interval(ends.min(axis=0), ends.max(axis=0))
    values = evaluate(sigma_of(network), {"t": t})
    moves = abs(network.rows[0][output]) * (values.hi - values.lo)
    saturated = (moves * network.neurons <= _SHARE * claim.bound[output]) & (t.mig > 4)
    return saturated, (~saturated & (t.hi - t.lo > _SPAN)).any(axis=1)
