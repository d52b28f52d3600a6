"""An activation on the range of one neuron's argument, as a series (Lemmas 7 and 8 of proofs/checker.md).

Integers in this module are in units of 2^−prec.
"""

from __future__ import annotations

import functools
import math
import operator
from fractions import Fraction
from typing import NamedTuple

from constructive.checker.kernel.chebyshev import chebyshev
from constructive.checker.kernel.functions import atan, exp
from constructive.checker.kernel.intervals import Interval
from constructive.checker.kernel.models import Space
from constructive.formula.activation import Activation

PI_SQUARED_BELOW = Fraction(986, 100)
LOG2_E_BELOW = Fraction(144, 100)


class Argument(NamedTuple):
    """A neuron's argument is within `slip` of centre + radius·τ, for some τ in [−1, 1]."""

    centre: int
    radius: int
    slip: int

    def doubled(self) -> Argument:
        return Argument(2 * self.centre, 2 * self.radius, 2 * self.slip)


class Series(NamedTuple):
    """A function is within `error` of Σ coefficients[k]·τ^k."""

    coefficients: list[int]
    error: int


def named_series(activation: Activation, z: Argument, line: Space, negligible: int, useless: int) -> Series | None:
    """The series of an activation that has a short way to one. The two thresholds only choose among true series."""
    if activation == "logistic":
        return logistic(z, line, negligible, useless)
    if activation == "tanh":
        return tanh_from_logistic(logistic(z.doubled(), line, negligible // 2, useless), line.prec)
    if activation == "relu":
        return relu(z)
    return arctangent(z, line) if activation == "atan" else None


def tanh_from_logistic(at_double: Series, prec: int) -> Series:
    """The series of tanh z = 2σ(2z) − 1, from that of σ(2z)."""
    constant, *others = (2 * a for a in at_double.coefficients)
    return Series([constant - (1 << prec), *others], 2 * at_double.error)


def relu(z: Argument) -> Series:
    """On a range from low < 0 to high > 0, max(z, 0) lies below its chord by at most −low·high/(high − low)."""
    low, high = z.centre - z.radius, z.centre + z.radius
    if high <= 0:
        return Series([0], z.slip)
    if low >= 0:
        return Series([z.centre, z.radius], z.slip)
    half_gap = -low * high // (4 * z.radius) + 1
    # The chord is high·(1 + τ)/2, and it is lowered by half the gap. The 1 pays for the two floors of high/2.
    return Series([high // 2 - half_gap, high // 2], half_gap + 1 + z.slip)


def economised(series: Series, degree: int) -> Series:
    """The series shortened to a degree, by taking off multiples of Chebyshev polynomials, which are at most 1."""
    coefficients, error = series
    for k in range(len(coefficients) - 1, degree, -1):
        multiple = coefficients[k] >> (k - 1)  # T_k has the leading coefficient 2^(k−1)
        *coefficients, left_over = (a - multiple * t for a, t in zip(coefficients, chebyshev(k), strict=True))
        error += abs(multiple) + left_over
    return Series(coefficients, error)


def logistic(z: Argument, line: Space, negligible: int, useless: int) -> Series:
    """The logistic function's Taylor series; or a constant, if its error is negligible or the series is no better."""
    _, degree, prec = line
    one = 1 << prec
    mig = max(0, abs(z.centre) - z.radius - z.slip)  # the least size of the argument
    # σ is within exp(−mig) of 0 or 1, on the inner side.
    halvings = (mig * LOG2_E_BELOW.numerator // LOG2_E_BELOW.denominator) >> prec
    half_tail = (one >> (halvings + 1)) + 1
    saturated = Series([one - half_tail if z.centre > 0 else half_tail], half_tail)
    if half_tail <= negligible or mig >> prec > prec:
        return saturated
    pi_squared = (PI_SQUARED_BELOW.numerator << (2 * prec)) // PI_SQUARED_BELOW.denominator
    to_pole = math.isqrt(mig * mig + pi_squared)  # the nearest poles are at ±iπ
    truncation = (z.radius ** (degree + 1) << prec) // to_pole**degree // max(4 * one, 2 * mig) + 1
    if truncation >= min(half_tail, max(useless, one >> 10)):
        return saturated
    decay_lo, decay_hi = exp(Interval.scaled(-abs(z.centre), -abs(z.centre), -prec, prec + 8)).integers(-prec)
    value = ((one if z.centre > 0 else decay_lo) << prec) // (one + decay_lo)
    powers = [value]
    for _ in range(degree):
        powers.append((powers[-1] * value) >> prec)
    coefficients, radius_power = [], 1
    for k, polynomial in enumerate(_logistic_derivatives(degree)):
        derivative = sum(map(operator.mul, polynomial, powers))
        coefficients.append(((derivative * radius_power) >> (prec * k)) // math.factorial(k))
        radius_power *= z.radius
    # The j-th power of the value is off by at most j·power_error, and polynomial k has a norm of at most 2^k·k!.
    power_error = decay_hi - decay_lo + 2  # δ + 1 in Lemma 7
    growth = (max(one, 2 * z.radius) ** degree >> (prec * degree)) + 1
    rounding = (degree + 1) * ((degree + 1) * power_error * growth + 2)
    from_slip = z.slip // 4 + 1  # the slope of σ is at most 1/4
    return Series(coefficients, truncation + rounding + from_slip)


@functools.cache
def _logistic_derivatives(degree: int) -> list[list[int]]:
    """Row k has the k-th derivative of σ as a polynomial in σ, from σ¹ up, since σ′ = σ − σ²."""
    rows = [[1]]
    for _ in range(degree):
        slopes = [j * a for j, a in enumerate(rows[-1], 1)]
        rows.append(list(map(operator.sub, [*slopes, 0], [0, *slopes])))
    return rows


def arctangent(z: Argument, line: Space) -> Series:
    """The Taylor series of atan. Its k-th coefficient is −Im(wᵏ)/k, with w = −radius/(centre − i)."""
    _, degree, prec = line
    one = 1 << prec
    mig = max(0, abs(z.centre) - z.radius)
    to_pole = math.isqrt(mig * mig + one * one)  # the poles of atan′ are at ±i
    truncation = (z.radius ** (degree + 1) << prec) // to_pole ** (degree + 1) // (degree + 1) + 1
    if truncation >= 2 * one:
        return Series([0], 2 * one)  # |atan| < 2
    value_lo, value_hi = atan(Interval.scaled(z.centre, z.centre, -prec, prec + 8)).integers(-prec)
    coefficients, real, imaginary, denominator = [value_lo], 1, 0, 1  # wᵏ = (real + i·imaginary)/denominator
    for k in range(1, degree + 1):
        real, imaginary = imaginary * one - real * z.centre, -(real * one + imaginary * z.centre)
        real, imaginary = z.radius * real, z.radius * imaginary
        denominator *= z.centre**2 + one**2
        coefficients.append((-imaginary << prec) // (k * denominator))
    rounding = value_hi - value_lo + degree
    return Series(coefficients, truncation + rounding + z.slip)  # the slope of atan is at most 1
