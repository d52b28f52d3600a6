"""The table of functions of one variable: values, ranges and bounds on derivatives (proofs/models.md)."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from constructive.prover.enclose import kernels
from constructive.prover.enclose.interval import Interval
from constructive.prover.enclose.rounding import FLOOR, Array, U, gamma, integer_power

Values = Callable[[Array], tuple[Array, Array]]
Term = Callable[[Interval, Array, int], Array]

_WHOLE_LINE = (-math.inf, math.inf)
_HUGE = 2.0**1022  # A result that overflowed is at least this in size.
_HUGE_ERROR = 2.0**1002  # No finite result errs by more.
_CLEAR_OF_UNDERFLOW = 2.0**-500  # A product of two such numbers is still normal.
_LARGEST_EXPONENT = 800.0  # Beyond ± this, an exponential has overflowed or vanished.

# Constants of the bounds on derivatives in proofs/models.md, each rounded to its safe side.
_PI_SQUARED_BELOW = 9.8696
_FAR_POLES_ABOVE = 0.0474  # 1/4 − 2/π², the share of all the logistic's poles but the nearest two
_CRAMER_ABOVE = 1.0865  # Abramowitz and Stegun 22.14.17
_SQRT_2_ABOVE = 1.41422
_SQRT_2_OVER_PI_ABOVE = 0.798
_LOG2_E_BELOW, _LOG2_E_ABOVE = 1.4426, 1.4427
_CAUCHY_ABOVE = 1.6  # 1/(1 − 1/e), in the bound for the logistic's tails
_LOG10_E_ABOVE = 0.4343
_ONE_OVER_E_BELOW, _ONE_OVER_E_ABOVE = 0.36787944, 0.3678794411714424
_TAIL = 6  # tuned, and at least 1: how far out the logistic's bound for its tails is worth computing


@dataclass(frozen=True)
class Function:
    """`values(x)` gives φ(x) and a bound on its error, underflow aside. `range(X)` encloses φ on X.

    `term(X, h, m)` bounds hᵐ|φ⁽ᵐ⁾|/m! on X for m >= 1, up to a few roundings; it is not finite unless φ is
    smooth there. An argument is clamped to `domain`, since it is known to lie there.
    """

    values: Values
    range: Callable[[Interval], Interval]
    term: Term
    domain: tuple[float, float] = _WHOLE_LINE


def _ends(values: Values, lo: Array, hi: Array) -> Interval:
    """Enclosures of φ at two arrays of points, stacked."""
    x = np.array(np.broadcast_arrays(lo, hi)) if np.shape(lo) != np.shape(hi) else np.array([lo, hi])
    value, error = values(x)
    # The outward step is a whole ulp, since the sums below round too. No function underflows at 0.
    error = np.fmin(error + 2 * U * np.abs(value), _HUGE_ERROR) + FLOOR * (x != 0)
    return Interval(np.minimum(value, _HUGE) - error, np.maximum(value, -_HUGE) + error)


def _monotone(values: Values, x: Interval) -> Interval:
    """The range of a function whose extremes on x are at the ends."""
    ends = _ends(values, x.lo, x.hi)
    return Interval(np.minimum(*ends.lo), np.maximum(*ends.hi))


def _kernel(name: str) -> Values:
    kernel, relative = getattr(kernels, name), kernels.ERRORS[name]

    def values(x: Array) -> tuple[Array, Array]:
        value = kernel(x)
        return value, relative * np.abs(value)

    return values


def _entry(
    name: str,
    term: Term,
    *,
    image: tuple[float, float] = _WHOLE_LINE,
    domain: tuple[float, float] = _WHOLE_LINE,
    beyond: float | None = None,
) -> Function:
    """A monotone function, with values in `image`, that is undefined unless its argument is `beyond` a point."""
    values = _kernel(name)

    def enclose(x: Interval) -> Interval:
        x = x if beyond is None else x.only_if(x.lo > beyond)
        y = _monotone(values, x if domain is _WHOLE_LINE else x.clamped(*domain))
        return y if image is _WHOLE_LINE else y.clamped(*image)

    return Function(values, enclose, term, domain)


def _ratio(h: Array, distance: Array | float, m: int) -> Array:
    """(h/distance)ᵐ, kept clear of underflow, as a large factor may follow."""
    return integer_power(h / distance, m) + _CLEAR_OF_UNDERFLOW


def _entire(size: Callable[[Interval], Array | float]) -> Term:
    """For a function none of whose derivatives exceeds `size`."""
    return lambda x, h, m: _ratio(h, 1.0, m) * (size(x) + FLOOR) / math.factorial(m)


def _log_term(shift: float, factor: float) -> Term:
    return lambda x, h, m: _ratio(h, np.maximum(x.lo + shift, 0.0) + 0.0, m) * (factor / m)


def _logistic_term(x: Interval, h: Array, m: int) -> Array:
    # Here and below, a distance from 0 is capped against overflow, which only raises the bound.
    distance = np.minimum(x.mig, 1e30)
    square = distance**2
    if m == 1:
        bound = h / (4 + square + square * square / 12)
    else:
        square += _PI_SQUARED_BELOW  # The nearest poles are at ±πi.
        bound = h * _ratio(h, np.sqrt(square), m - 1) * (2 / square + _FAR_POLES_ABOVE)
    # In a tail, Cauchy's estimate on a circle of radius m falls as fast as the tail itself.
    in_tail = distance > m + _TAIL
    if not in_tail.any():
        return bound
    decay = np.where(in_tail, np.minimum(distance - m, 400.0), 0.0)
    halvings = (decay * _LOG2_E_BELOW).astype(np.int32)  # so that 2^−halvings >= e^−decay
    tail_bound = np.ldexp(_CAUCHY_ABOVE * _ratio(h, m, m), -halvings)
    return np.where(in_tail, np.minimum(bound, tail_bound), bound)


def _tanh_term(x: Interval, h: Array, m: int) -> Array:
    return 2 * _logistic_term(Interval(2 * x.lo, 2 * x.hi), 2 * h, m)


def _atan_term(x: Interval, h: Array, m: int) -> Array:
    return _ratio(h, np.sqrt(1 + np.minimum(x.mig, 1e150) ** 2), m) / m


def _asin_term(x: Interval, h: Array, m: int) -> Array:
    gap = np.maximum(1 - x.mag, 0.0) + 0.0
    return _ratio(h, gap, m) * np.sqrt(gap) / m


def _hermite(order: int, decay: Array) -> Array:
    """Cramér's bound on |He_order(t)| exp(−t²/2), given decay <= t²/4."""
    return _CRAMER_ABOVE * math.sqrt(math.factorial(order)) * (kernels.exp(-np.minimum(decay, 200.0)))


def _erf_term(x: Interval, h: Array, m: int) -> Array:
    scale = _ratio(h * _SQRT_2_ABOVE, 1.0, m) * _SQRT_2_OVER_PI_ABOVE
    return scale * _hermite(m - 1, x.mig**2 / 2) / math.factorial(m)


def _gaussian_term(x: Interval, h: Array, m: int) -> Array:
    return _ratio(h, 1.0, m) * _hermite(m, x.mig**2 / 4) / math.factorial(m)


def _gaussian_values(x: Array) -> tuple[Array, Array]:
    exponent = np.minimum(x * x / 2, _LARGEST_EXPONENT)
    value = kernels.exp(-exponent)
    return value, value * (3 + 1.01 * exponent) * U


def _xlogx_range(x: Interval) -> Interval:
    y = _monotone(_kernel("xlogx"), x)
    # The extremes are −1/e at 1/e, and 1/e at −1/e.
    meets_minimum = (x.lo <= _ONE_OVER_E_ABOVE) & (x.hi >= _ONE_OVER_E_BELOW)
    meets_maximum = (x.hi >= -_ONE_OVER_E_ABOVE) & (x.lo <= -_ONE_OVER_E_BELOW)
    lo = np.where(meets_minimum, np.minimum(y.lo, -_ONE_OVER_E_ABOVE), y.lo)
    hi = np.where(meets_maximum, np.maximum(y.hi, _ONE_OVER_E_ABOVE), y.hi)
    return Interval(lo, hi)


def _xlogx_term(x: Interval, h: Array, m: int) -> Array:
    if m == 1:
        return h * (1 + np.maximum(-kernels.log(x.mig), kernels.log(x.mag)))
    return h * _ratio(h, x.mig, m - 1) / (m * (m - 1))


def _wave(quarter_turns: int) -> Function:
    values = functools.partial(kernels.sine, quarter_turns=quarter_turns)

    def enclose(x: Interval) -> Interval:
        y = _monotone(values, x).clamped(-1.0, 1.0)
        # The phase is counted in whole turns, and widened. The sine peaks at 1/4 of each, and dips at 3/4.
        first, last = (end * (0.5 / math.pi) for end in (x.lo, x.hi))
        first, last = first - 4 * U * np.abs(first), last + 4 * U * np.abs(last)

        def meets(phase: float) -> NDArray[np.bool_]:
            return np.floor(last - phase) >= np.ceil(first - phase)

        top, bottom = meets((1 - quarter_turns) / 4), meets((3 - quarter_turns) / 4)
        return Interval(np.where(bottom, -1.0, y.lo), np.where(top, 1.0, y.hi))

    return Function(values, enclose, _entire(lambda x: 1.0))


def _power_values(exponent: Fraction, x: Array) -> tuple[Array, Array]:
    """For a fractional exponent, the sign of x times the power of its size."""
    if exponent.denominator == 1:
        k = exponent.numerator
        value = integer_power(x if k > 0 else 1 / x, abs(k))
        return value, gamma(k if k > 0 else -2 * k) * np.abs(value)
    if exponent == Fraction(1, 2):
        return _kernel("sqrt")(x)
    y = kernels.clip(float(exponent) * kernels.log(np.abs(x)), -_LARGEST_EXPONENT, _LARGEST_EXPONENT)
    size = kernels.exp(y)
    return np.copysign(size, x), size * (3 + 15 * np.abs(y)) * U


@functools.lru_cache(maxsize=256)
def power(exponent: Fraction, odd_root: bool = False) -> Function:
    """u^exponent for an exponent other than 0; u >= 0 if it is fractional, unless it is an odd root."""
    values = functools.partial(_power_values, exponent)
    signed = odd_root or exponent.denominator == 1
    even = exponent.denominator == 1 and exponent.numerator % 2 == 0

    def enclose(x: Interval) -> Interval:
        if even:
            x = abs(x)
        elif not signed:
            x = x.clamped(0.0, math.inf)
        y = _monotone(values, x.only_if(x.mig > 0) if exponent < 0 else x)
        # Exact results stay exact at 0 and 1, or 1 − x² would dip below zero.
        at_most_one = x.hi <= 1 if exponent > 0 else x.lo >= 1
        lo = np.maximum(y.lo, np.where(x.lo >= 0, 0.0, -np.inf))
        hi = np.minimum(y.hi, np.where(at_most_one, 1.0, np.inf))
        return Interval(lo, hi)

    @functools.cache
    def binomial(m: int) -> float:
        return float(abs(math.prod((exponent - j) / (j + 1) for j in range(m)))) + _CLEAR_OF_UNDERFLOW

    def term(x: Interval, h: Array, m: int) -> Array:
        near = x.mig if signed else np.maximum(x.lo, 0.0) + 0.0
        worst = x.mag if exponent >= m else near  # where |u|^(exponent − m) is largest
        value, error = values(worst)
        return binomial(m) * _ratio(h, worst, m) * (value + error + FLOOR)

    return Function(values, enclose, term, _WHOLE_LINE if signed else (0.0, math.inf))


_COSH = _entry("cosh", _entire(lambda x: kernels.cosh(x.mag)), image=(1.0, math.inf))
_EXP_TERM = _entire(lambda x: kernels.exp(x.hi))

TABLE: dict[str, Function] = {
    "exp": _entry("exp", _EXP_TERM, image=(0.0, math.inf)),
    "expm1": _entry("expm1", _EXP_TERM, image=(-1.0, math.inf)),
    "log": _entry("log", _log_term(0, 1), beyond=0),
    "log1p": _entry("log1p", _log_term(1, 1), beyond=-1),
    "log2": _entry("log2", _log_term(0, _LOG2_E_ABOVE), beyond=0),
    "log10": _entry("log10", _log_term(0, _LOG10_E_ABOVE), beyond=0),
    "xlogx": Function(_kernel("xlogx"), _xlogx_range, _xlogx_term),
    "sqrt": power(Fraction(1, 2)),
    "cbrt": power(Fraction(1, 3), odd_root=True),
    "sin": _wave(0),
    "cos": _wave(1),
    "asin": _entry("asin", _asin_term, domain=(-1.0, 1.0)),
    "acos": _entry("acos", _asin_term, domain=(-1.0, 1.0), image=(0.0, math.inf)),
    "atan": _entry("atan", _atan_term),
    "sinh": _entry("sinh", _COSH.term),
    "cosh": Function(_COSH.values, lambda x: _COSH.range(abs(x)), _COSH.term),
    "tanh": _entry("tanh", _tanh_term, image=(-1.0, 1.0)),
    "erf": _entry("erf", _erf_term, image=(-1.0, 1.0)),
    "logistic": _entry("logistic", _logistic_term, image=(0.0, 1.0)),
    "gaussian": Function(_gaussian_values, lambda x: _monotone(_gaussian_values, abs(x)), _gaussian_term),
}


def tan(x: Interval) -> Interval:
    """NaN unless x is free of poles; between two, tan rises."""
    ends = _ends(TABLE["sin"].values, x.lo, x.hi) / _ends(TABLE["cos"].values, x.lo, x.hi)
    return Interval(ends.lo[0], ends.hi[1]).only_if(TABLE["cos"].range(x).mig > 0)


def general_power(base: Interval, exponent: Interval) -> Interval:
    """base^exponent with the base clamped to >= 0; NaN if it may be 0 while the exponent is not positive."""
    logarithm = _monotone(TABLE["log"].values, base.clamped(0.0, math.inf))
    return TABLE["exp"].range(exponent * logarithm).only_if((base.lo > 0) | (exponent.lo > 0))
