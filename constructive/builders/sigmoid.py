"""The shape of an activation, found by sampling. It guides the builders; no proof rests on it."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass

import numpy as np

from constructive.claims.network import Network
from constructive.errors import InputError
from constructive.formula import sample
from constructive.formula.activation import activation_formula
from constructive.formula.derivative import derivative
from constructive.formula.sample import Array

# From 2^-32 to 2^32: further out, formulas such as |t + 1| − |t − 1| lose their value to cancellation.
_RADII = 2.0 ** (np.arange(-32 * 32, 32 * 32 + 1) / 32)
_LINE = np.concatenate([-_RADII[::-1], [0.0], _RADII])
_LAST_OCTAVE = 32
_SETTLED = 1e-3  # how much σ may still move in its last octave, relative to its size near 0
RAMP_LENGTH = 4 * math.log(3)  # of a `step` that is straight from 0 to 1


@dataclass(frozen=True)
class Profile:
    """σ runs from `left` at −∞ to `right` at +∞, mostly within a few `width`s of `centre`.

    `step` is σ brought to a common scale: it runs from 0 to 1, and passes 1/4 and 3/4 where the logistic
    does. Outside `finite`, σ's formula overflows in floating point.
    """

    activation: str
    left: float
    right: float
    centre: float
    width: float
    finite: tuple[float, float]

    @property
    def rise(self) -> float:
        """Negative for a decreasing sigmoid."""
        return self.right - self.left

    def value(self, t: Array) -> Array:
        """σ(t)."""
        if self.activation == "logistic":
            return 1 / (1 + np.exp(-np.clip(t, -200, 200)))
        return sample(activation_formula(self.activation), {"t": np.clip(t, *self.finite)})

    def slope(self, t: Array) -> Array:
        """σ′(t), and 0 where its formula overflows."""
        if self.activation == "logistic":
            value = self.value(t)
            return value * (1 - value)
        slope = sample(derivative(activation_formula(self.activation), "t"), {"t": t})
        return np.where(np.isfinite(slope), slope, 0.0)

    def step(self, u: Array) -> Array:
        """(σ(centre + width·u) − left) / rise."""
        return (self.value(self.centre + self.width * u) - self.left) / self.rise

    def step_derivative(self, u: Array, order: int) -> Array:
        """That derivative of `step`, and 0 where its formula overflows."""
        formula = activation_formula(self.activation)
        for _ in range(order):
            formula = derivative(formula, "t")
        values = sample(formula, {"t": self.centre + self.width * u})
        return np.where(np.isfinite(values), values, 0.0) * (self.width**order / self.rise)

    @functools.cached_property
    def _tails(self) -> Array:
        away = np.maximum(np.abs(self.step(-_RADII)), np.abs(1 - self.step(_RADII)))
        return np.maximum.accumulate(away[::-1])[::-1]

    @functools.cached_property
    def is_straight(self) -> bool:
        """Whether σ is a ramp: a straight line from one limit to the other, and constant on both sides."""
        return bool(np.abs(self.step(_LINE) - np.clip(0.5 + _LINE / RAMP_LENGTH, 0, 1)).max() < 1e-6)

    def tail(self, radius: Array | float) -> Array:
        """How far step(u) is, at most, from 0 for u <= −radius and from 1 for u >= radius."""
        return self._tails[np.maximum(np.searchsorted(_RADII, radius, "right") - 1, 0)]

    def reach(self, tail: float) -> float:
        """The radius beyond which the tails are at most `tail`; infinite if none was seen."""
        return float(_RADII[self._tails <= tail].min(initial=math.inf))

    def network(self, weights: Array, biases: Array, heights: Array, base: Array) -> Network:
        """The network base + Σᵢ heightsᵢ · step(weightsᵢ·x + biasesᵢ), with arrays shaped as in `Network`."""
        coefficients = heights / self.rise
        offset = base - self.left * coefficients.sum(axis=-1)
        return Network(self.width * weights, self.centre + self.width * biases, coefficients, offset, self.activation)


@functools.lru_cache(maxsize=64)
def profile(activation: str) -> Profile:
    """The profile of a sigmoid: a continuous function with two different finite limits. Else InputError."""
    values = sample(activation_formula(activation), {"t": _LINE})

    def refusal(reason: str) -> InputError:
        return InputError(
            f"the activation {activation} is not a sigmoid: {reason}. "
            "It needs two different finite limits at -inf and +inf, as tanh(t) has"
        )

    usable = np.flatnonzero(np.isfinite(values))
    if not usable.size:
        raise refusal("it has no finite values")
    first, last = usable[0], usable[-1]
    lost = np.ones(len(_LINE), bool)
    lost[usable] = False
    lost[:first] &= _LINE[:first] > -2
    lost[last:] &= _LINE[last:] < 2
    if lost.any():
        raise refusal(f"it has no finite value at t = {min(_LINE[lost], key=abs):.3g}")
    t, values = _LINE[first : last + 1], values[first : last + 1]
    left, right = float(values[0]), float(values[-1])
    half = max(abs(left), abs(right), np.abs(values[np.abs(t) <= 16]).max()) / 2
    for side, far in (("+inf", values[-_LAST_OCTAVE:]), ("-inf", values[:_LAST_OCTAVE])):
        if far.max() / 2 - far.min() / 2 > _SETTLED * half:
            growing = (np.diff(far) > 0).all() or (np.diff(far) < 0).all()
            raise refusal(f"it {'is unbounded' if growing else 'has no limit'} as t goes to {side}")
    if abs(right / 2 - left / 2) <= 1e-6 * half:
        raise refusal(f"it tends to the same value, {round(right, 6) + 0.0:g}, on both sides")
    whole = Profile(activation, left, right, 0.0, 1.0, (float(t[0]), float(t[-1])))
    start, end = _leaves(whole, t, 0.0), _leaves(whole, t[::-1], 1.0)
    if not end - start > 1e-9 * max(1, abs(start)):
        raise refusal(f"it jumps at t = {round(start, 6) + 0.0:g}")
    width = float(f"{(end - start) / (2 * math.log(3)):.9g}")
    centre = round((start + end) / 2, 8 - math.floor(math.log10(width))) + 0.0
    return Profile(activation, left, right, centre, width, whole.finite)


def _leaves(shape: Profile, t: Array, level: float) -> float:
    """The first place along t at which the step is 1/4 away from the level."""
    for _ in range(4):
        index = max(1, int(np.argmax(np.abs(shape.step(t) - level) >= 0.25)))
        t = np.linspace(t[index - 1], t[index], 1025)
    return float(t[-1])
