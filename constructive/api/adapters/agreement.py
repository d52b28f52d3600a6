"""Test a traced formula against the function itself. That proves nothing, but it catches a trace gone wrong."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from constructive.claims.domain import Domain
from constructive.claims.inputs import untracked
from constructive.formula import Formula
from constructive.prover.enclose import Interval, evaluate
from constructive.runtime.budget import Deadline

_POINTS = 8
_DOUBT = 1e-5  # of the largest value: room for arithmetic in float32, and for another library's rounding


@np.errstate(all="ignore")
def first_difference(
    call: Callable[[dict[str, Any]], Any], formulas: Sequence[Formula], domain: Domain, deadline: Deadline
) -> str:
    """Where the function's value on numbers is clearly not the formulas', in words; or "" if nowhere is found."""
    points = domain.low + (domain.high - domain.low) * np.random.default_rng(0).random((_POINTS, len(domain)))
    box = {name: Interval(x, x) for name, x in zip(domain, points.T, strict=True)}

    def ends(formula: Formula) -> list[Any]:
        deadline.enforce()
        value = evaluate(formula, box)
        return [np.broadcast_to(end, _POINTS) for end in (value.lo, value.hi)]

    if not formulas:
        return ""
    low, high = np.array([ends(formula) for formula in formulas]).transpose(1, 2, 0)
    # Where the formula cancels, the function's own rounding is about as large as the enclosure is wide.
    room = 8 * (high - low) + _DOUBT * np.fmax.reduce(np.abs(low + high))
    inside = np.all([np.ones(_POINTS, bool), *(ends(g)[0] >= 0 for g in domain.constraints)], axis=0)
    for i in np.flatnonzero(inside):
        deadline.enforce()
        point = dict(zip(domain, points[i], strict=True))
        try:
            values = np.asarray(np.real(untracked(call(point))), float).ravel()
        except Exception:  # it may be undefined here, or take arrays only
            continue
        place = ", ".join(f"{name} = {x:.6g}" for name, x in point.items())
        if len(values) != len(formulas):
            return f"at {place} it returns {len(values)} values, but its recorded operations give {len(formulas)}"
        for k in np.flatnonzero(np.isfinite(values) & ((values < low[i] - room[i]) | (values > high[i] + room[i]))):
            return f"at {place} it returns {values[k]:.6g}, but its recorded operations give {low[i, k]:.6g}"
    return ""
