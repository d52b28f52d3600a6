"""A network is continuous, so where f jumps it errs by half the jump on one side or the other."""

from __future__ import annotations

import numpy as np

from constructive.builders.goal import BuildGoal
from constructive.errors import InputError
from constructive.formula.decimals import text_above
from constructive.formula.seams import largest_jump

_ENOUGH = 0.6  # tuned: of the jump, the eps that is suggested


def require_small_jumps(goal: BuildGoal) -> None:
    """Raise InputError, with its size and place, for a jump that is more than the tolerances on its two sides."""
    problem, domain = goal.problem, goal.problem.domain
    for k, (text, formula) in enumerate(zip(problem.texts, problem.formulas, strict=True)):
        if (jump := largest_jump(formula, domain.ranges, domain.seems_to_hold)) is None:
            continue
        (values,) = np.abs(problem.sample(np.array([list(jump.place.values())])))
        if jump.size >= (goal.tolerance(values) + goal.tolerance(values + jump.size))[k]:
            raise InputError(
                f"{'f' if len(goal.eps) == 1 else text} {jump}, and a continuous approximation errs there by half of"
                f" that: raise eps to about {text_above(_ENOUGH * jump.size, 2)}, or take each piece by itself"
            )
