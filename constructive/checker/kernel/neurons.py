"""The series of any activation on the range of one neuron ("Activations" in proofs/checker.md).

Integers in this module are in units of 2^−line.prec, where `line` is the space of the series' one variable.
"""

from __future__ import annotations

import contextlib
import functools

from constructive.checker.kernel.activations import Argument, Series, economised, named_series
from constructive.checker.kernel.functions import evaluate
from constructive.checker.kernel.intervals import Unbounded
from constructive.checker.kernel.models import HIGHEST_DEGREE, Space, TaylorModel, Value
from constructive.checker.kernel.wide import or_wide
from constructive.formula.activation import Activation, activation_formula, is_smooth
from constructive.runtime.budget import NEVER, Deadline

LARGEST_LOG2 = 1 << 16  # a larger number would fill the memory as an integer
# Tuned. These affect speed and sharpness, never the truth of a series.
EXTRA_BITS = 16  # that a series on a ball has, beyond those of the model that is put into it
SMOOTH_BALL_BITS, KINKED_BALL_BITS = 4, 12  # of the ball's radius
_EXTRA_DEGREES = 4  # that a series on a ball has before it is shortened


def activation_series(
    activation: Activation, z: Argument, line: Space, negligible: int, useless: int, deadline: Deadline
) -> tuple[Series, int]:
    """The series, and the work that it took. The two thresholds only choose among true series.

    An activation that has no short way to a series gets it from the model of its formula.
    """
    if series := named_series(activation, z, line, negligible, useless):
        return series, 0
    from constructive.checker.kernel.formulas import Modeller  # It models a layer by this module.

    t = TaylorModel(line, {0: z.centre, line.key(0): z.radius}, z.slip, -line.prec)
    sigma, model = activation_formula(activation), None
    modeller = Modeller(line, {"t": Value.of(t)}, deadline, work=100)
    if negligible:  # A plain interval serves where the neuron is saturated.
        with contextlib.suppress(Unbounded):
            model = TaylorModel.constant(line, evaluate(sigma, {"t": t.range()}, line.prec))
    if model is None or model.log2_remainder + line.prec >= negligible.bit_length():
        model = modeller(sigma).model
    if model.log2_mag > LARGEST_LOG2:
        raise Unbounded
    model = model.at_scale(-line.prec)
    coefficients = [model.terms.get(k * line.key(0), 0) for k in range(model.degree + 1)]
    return Series(coefficients, model.remainder), modeller.work


@functools.lru_cache(maxsize=1 << 16)
def series_on_ball(activation: Activation, line: Space, centre: int, radius: int) -> Series:
    """The series at centre + radius·τ. A longer one, shortened, has the error of a ball half as wide."""
    degree = min(line.degree + _EXTRA_DEGREES, HIGHEST_DEGREE) if is_smooth(activation) else line.degree
    z, one = Argument(centre, radius, slip=0), 1 << line.prec
    series, _ = activation_series(activation, z, line._replace(degree=degree), 0, one, NEVER)
    return or_wide(economised(series, line.degree), activation, z, line, useless=one)
