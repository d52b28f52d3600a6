"""A tolerance that is relative alone leaves no room where f is 0."""

from __future__ import annotations

from fractions import Fraction

import numpy as np

from constructive.builders.goal import BuildGoal
from constructive.claims.inequality import Inequality
from constructive.errors import InputError
from constructive.formula.sample import Array
from constructive.formula.tree import apply
from constructive.prover import prove
from constructive.runtime.budget import Deadline

# Tuned. A zero that is missed costs time, since the proof of the tolerance then cannot close.
_MOST_WORK = 0.5
_HALVINGS = 64


def require_no_zero(goal: BuildGoal, deadline: Deadline) -> None:
    """Raise InputError, with the place, if an output that has no eps is 0 somewhere or cannot be told from it."""
    problem, domain = goal.problem, goal.problem.domain
    for k in np.flatnonzero(goal.tolerance.eps == 0).tolist():
        place, finding = _sign_change(goal, k), "is 0 near"
        if place is None:
            apart = Inequality(-apply("abs", problem.formulas[k]), Fraction(0), strict=True)
            attempt = prove(domain, [apart], deadline, most_work=_MOST_WORK)
            deadline.enforce()
            points = np.vstack([goal.overview[0], attempt.suspects])
            sizes = np.nan_to_num(np.abs(problem.sample(points)[:, k]), nan=np.inf)
            seems_apart = attempt.work > _MOST_WORK and sizes.min() > 1e-6 * np.median(sizes)
            if attempt.outcome.status == "proved" or seems_apart:
                continue
            place, finding = points[sizes.argmin()], "may be 0, or too small for float64, near"
        name = "f" if len(goal.eps) == 1 else problem.texts[k]
        raise InputError(f"{name} {finding} {goal.place(place)}, where rtol alone allows no error: add eps")


def _sign_change(goal: BuildGoal, output: int) -> Array | None:
    """A point of the domain between two samples of opposite signs, at which the output changes its sign."""
    points, values = goal.overview
    if not values[:, output].min() < 0 < values[:, output].max():
        return None
    below, above = points[values[:, output].argmin()], points[values[:, output].argmax()]
    for _ in range(_HALVINGS):
        middle = below / 2 + above / 2
        if not goal.problem.domain.seems_to_hold(middle[None])[0]:
            return None  # the two signs may lie in separate parts of the domain
        below, above = (middle, above) if goal.problem.sample(middle[None])[0, output] < 0 else (below, middle)
    return above
