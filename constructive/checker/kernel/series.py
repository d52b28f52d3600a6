"""Taylor series of the elementary functions, with their remainders (Lemma 4 of proofs/checker.md)."""

from __future__ import annotations

import math
from fractions import Fraction

from constructive.checker.kernel.functions import FUNCTIONS, cos_sin, exp, pi, power, sqrt
from constructive.checker.kernel.intervals import Interval, Unbounded

_CRAMER = Fraction(5, 4)  # above 1.09·2/√π


def taylor(
    op: str, exponent: Fraction, centre: Interval, span: Interval, degree: int
) -> tuple[list[Interval], Interval]:
    """The coefficients of a function about the point `centre`, and an enclosure of their error on `span`.

    `op` is exp, sin, cos, log, atan, asin, erf, or power with this exponent, which is 0 for the others.
    """
    radius = abs(span - centre).highest()
    if op in ("log", "power") and span.sign <= 0:
        raise Unbounded
    *coefficients, next_term = _coefficients(op, exponent, centre, degree + 1)
    if op in ("log", "power"):
        # From `next_term` on, the series falls at least as fast as a geometric one with this ratio.
        ratio = radius / centre * max(Fraction(1), abs(exponent - degree - 1) / (degree + 2))
        if (1 - ratio).sign <= 0:
            raise Unbounded
        factor = next_term / (1 - ratio)
    else:
        factor = _coefficients(op, exponent, span | centre, degree + 1)[-1]  # Lagrange's remainder
    if op == "erf":  # its recurrence is loose on a wide range, where Cramér's inequality is better
        hermite = sqrt(exp(-((span | centre) ** 2)) * (2**degree * math.factorial(degree)))
        factor = abs(factor).minimum(hermite * _CRAMER / math.factorial(degree + 1))
    error = factor * radius ** (degree + 1)
    return coefficients, error | -error


def _coefficients(op: str, exponent: Fraction, x: Interval, degree: int) -> list[Interval]:
    """Enclose φ⁽ᵏ⁾/k! for k up to the degree, at every point of x."""
    if op in ("exp", "sin", "cos"):
        if op == "exp":
            derivatives = [exp(x)] * 4
        else:
            cos, sin = cos_sin(x)
            derivatives = [sin, cos, -sin, -cos] if op == "sin" else [cos, -sin, -cos, sin]
        return [derivatives[k % 4] / math.factorial(k) for k in range(degree + 1)]
    if op == "power":
        series = [power(x, exponent)]
        for k in range(degree):
            series.append(series[k] * ((exponent - k) / (k + 1)) / x)
        return series
    slope = _coefficients("power", Fraction(-1), x, degree - 1) if op == "log" else _slope_series(op, x, degree)
    return [FUNCTIONS[op](x), *(c / (k + 1) for k, c in enumerate(slope))]


def _slope_series(op: str, x: Interval, count: int) -> list[Interval]:
    """The first Taylor coefficients of the derivative g of erf, atan or asin, from a differential equation for g."""
    if op == "erf":
        g = exp(-(x**2)) * 2 / sqrt(pi(x.prec))
    else:
        g = (x**2 + 1) ** -1 if op == "atan" else power(1 - x**2, Fraction(-1, 2))
    series, previous = [g], Interval.of(0, x.prec)
    for k in range(count - 1):
        current = series[k]
        if op == "erf":  # g′ = −2xg
            series.append((x * current + previous) * Fraction(-2, k + 1))
        elif op == "atan":  # (1 + x²)g = 1
            series.append((x * current * 2 + previous) * -g)
        else:  # (1 − x²)g′ = xg
            series.append((x * current * (2 * k + 1) + previous * k) * g**2 / (k + 1))
        previous = current
    return series
