"""The logistic function on a range too wide for its Taylor series (Lemma 8a of proofs/checker.md).

Integers in this module are in units of 2^−prec.
"""

from __future__ import annotations

import functools
import itertools
import math
from typing import Any

import numpy as np

from constructive.checker.kernel.activations import Argument, Series, economised, logistic, tanh_from_logistic
from constructive.checker.kernel.models import Space
from constructive.formula.activation import Activation

# Tuned. These affect speed and sharpness, never the truth of a series.
_NARROW, _WIDE = 2, 16  # the radii between which a guess is worth its cost
_PIECE_RADIUS = 1.2  # at most
_PIECE_DEGREE = 8  # at least
_GUESS_BITS = 40


def or_wide(series: Series, activation: Activation, z: Argument, line: Space, useless: int) -> Series:
    """This series, or one for a wide range if that errs less. None is sought whose error would be `useless`."""
    wide = wide_series(activation, z, line, min(series.error // 2, useless))
    return wide if wide and wide.error < series.error else series


def wide_series(activation: Activation, z: Argument, line: Space, to_beat: int) -> Series | None:
    """A series of the line's degree for the logistic or tanh, if that promises an error below `to_beat`."""
    if activation == "tanh":
        at_double = wide_series("logistic", z.doubled(), line, to_beat // 2)
        return None if at_double is None else tanh_from_logistic(at_double, line.prec)
    one = 1 << line.prec
    if activation != "logistic" or not _NARROW * one < z.radius <= _WIDE * one or abs(z.centre) > 4 * _WIDE * one:
        return None
    centre, radius = z.centre / one, z.radius / one
    nodes, to_powers, to_tail = _interpolation(line.degree)
    values = 1 / (1 + np.exp(-centre - radius * nodes))
    likely_error = _from_float(np.abs(to_tail @ values).sum(), line.prec)
    if likely_error >= to_beat:
        return None
    guess = [_from_float(c, line.prec) for c in to_powers @ values]
    halvings = math.ceil(math.log2(radius / _PIECE_RADIUS))
    return Series(guess, distance(guess, z, line.prec, halvings))


def distance(polynomial: list[int], z: Argument, prec: int, halvings: int) -> int:
    """A bound on |σ(argument) − polynomial(τ)|, from the series of σ on each of 2^halvings pieces of [−1, 1]."""
    pieces, degree = 1 << halvings, len(polynomial) - 1
    line, largest = Space(1, max(degree, _PIECE_DEGREE), prec), 0
    for middle in range(1 - pieces, pieces, 2):  # on this piece, τ = (middle + s)/pieces
        centre = z.centre + (middle * z.radius >> halvings)
        radius = z.radius >> halvings
        slip = z.slip + 2  # a unit for each of these two floors
        sigma = logistic(Argument(centre, radius, slip), line, 0, 1 << prec)
        on_piece = _on_piece(polynomial, middle, halvings)
        difference = [a - b for a, b in itertools.zip_longest(sigma.coefficients, on_piece, fillvalue=0)]
        floors = len(on_piece)
        (constant,), error = economised(Series(difference, sigma.error + floors), 0)
        largest = max(largest, abs(constant) + error)
    return largest


def _on_piece(polynomial: list[int], middle: int, halvings: int) -> list[int]:
    """The coefficients in s of the polynomial at τ = (middle + s)/2^halvings, each rounded down."""
    scaled: list[int] = []  # 2^(halvings·degree) times as large, by Horner's rule
    for k, coefficient in enumerate(reversed(polynomial)):
        scaled = [middle * a + b for a, b in zip([*scaled, 0], [0, *scaled], strict=True)]
        scaled[0] += coefficient << (halvings * k)
    degree = len(polynomial) - 1
    return [a >> (halvings * degree) for a in scaled]


def _from_float(x: float, prec: int) -> int:
    return int(x * 2**_GUESS_BITS) << prec >> _GUESS_BITS


@functools.cache
def _interpolation(degree: int) -> tuple[Any, Any, Any]:
    """Chebyshev nodes, and two matrices that act on a function's values there.

    One gives its Chebyshev series, cut at the degree and written in powers. The other gives the terms that were cut.
    """
    chebyshev, count = np.polynomial.chebyshev, degree + 3
    nodes = chebyshev.chebpts1(count)
    to_series = np.linalg.inv(chebyshev.chebvander(nodes, count - 1))
    kept = chebyshev.chebvander(nodes, degree) @ to_series[: degree + 1]
    to_powers = np.linalg.pinv(np.vander(nodes, degree + 1, increasing=True)) @ kept
    return nodes, to_powers, to_series[degree + 1 :]
