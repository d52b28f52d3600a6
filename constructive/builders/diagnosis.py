"""The words for a build that failed: whether fitting or proving ran out, and the one change most likely to help."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from constructive.builders.goal import BuildGoal
from constructive.errors import NotReached, OutOfTime
from constructive.formula.decimals import text_above
from constructive.formula.derivative import has_jumps

_NEAR = 1.5  # tuned: a fit that errs by fewer tolerances than this mostly gets there with more time
_ROOM = 1.5  # tuned: the tolerance that is suggested, over the error that was seen


class Failure(NamedTuple):
    """Why one builder gave no result. `is_fitted` if its last network seemed good, and only the proof was lacking."""

    error: NotReached
    is_fitted: bool

    @property
    def reason(self) -> str:
        stage = "proving" if self.is_fitted else "fitting"
        return self.error.reason.replace("the time ran out", f"the time ran out while {stage}", 1)


def explained(
    goal: BuildGoal, failures: Sequence[Failure], facts: Sequence[str], share: float | None, alternative: str
) -> str:
    """The whole message. `share` is the best fit's sampled error in tolerances, if there was a fit."""
    asked = "the tolerance" if goal.rtol else "eps"
    first, *fallbacks = failures
    # A fallback that was left little time says nothing new, and its advice is for those who ask for its method.
    reasons = [first.reason, *(each.reason for each in fallbacks if not isinstance(each.error, OutOfTime))]
    opening = f"{asked} was not reached{' with the requirements' * bool(goal.require)}: "
    sentences = [opening + "; as a fallback, ".join(dict.fromkeys(reasons)), *facts]
    if has_jumps(goal.problem.formulas, ["sign"]):
        sentences.append("f holds the slope of a kink: if it jumps there, no network is nearer than half the jump")
    advice = first.error.advice
    remedy = advice[0].upper() + advice[1:] if advice else _remedy(goal, first, share, alternative)
    return ". ".join([*sentences, remedy])


def _remedy(goal: BuildGoal, failure: Failure, share: float | None, alternative: str) -> str:
    asked, is_late = "the tolerance" if goal.rtol else "eps", isinstance(failure.error, OutOfTime)
    is_near, blames_rounding = share is not None and share < _NEAR, "rounding" in failure.error.reason
    if blames_rounding and goal.precision == "float32":
        return 'Use precision="float64"'
    if is_late and (failure.is_fitted or is_near) and not blames_rounding:
        return "Raise the timeout"
    if failure.is_fitted:
        return f"Raise {asked}, which leaves the proof more room"
    if is_near and goal.require:
        return "Relax a requirement"
    if alternative and not blames_rounding:
        return f"Try {alternative}"
    if share is None or not 1 <= share < math.inf:
        return "Raise the timeout" if is_late else f"Raise {asked}"
    if goal.rtol or len(goal.eps) > 1:
        wider = f"{asked} about {text_above(_ROOM * share, 2)} times"
    else:
        wider = f"eps to about {text_above(_ROOM * share * float(goal.eps[0]), 2)}"
    return f"Raise the timeout, or else {wider}" if is_late else f"Raise {wider}"
