"""The logistic function on a range too wide for its Taylor series (Lemma 8a of proofs/checker.md).

Integers in this module are in units of 2^−prec.
"""

from __future__ import annotations

import functools
import itertools
import math
from typing import Any

import numpy as np

from constructive.checker.kernel.activations import Argument, Series, economised, logistic
from constructive.checker.kernel.models import Space
from constructive.formula.activation import Activation

# Tuned. These affect speed and sharpness, never the truth of a series.
_NARROW, _WIDE = 2, 8  # the radii between which a guess is worth its cost
_PIECE_RADIUS = 1.2  # at most
_PIECE_DEGREE = 8  # at least
_GUESS_BITS = 40


def wide_series(activation: Activation, z: Argument, line: Space, to_beat: int) -> Series | None:
    """A series of the line's degree for the logistic or tanh, if that promises an error below `to_beat`."""
    if activation == "tanh":  # tanh z = 2σ(2z) − 1
        half = wide_series("logistic", Argument(*(2 * part for part in z)), line, to_beat // 2)
        if half is None:
            return None
        first, *others = half.coefficients
        return Series([2 * first - (1 << line.prec), *(2 * a for a in others)], 2 * half.error)
    one = 1 << line.prec
    if activation != "logistic" or not _NARROW * one < z.radius <= _WIDE * one or abs(z.centre) > 4 * _WIDE * one:
        return None
    centre, radius = z.centre / one, z.radius / one
    nodes, to_powers, to_last = _interpolation(line.degree)
    values = 1 / (1 + np.exp(-centre - radius * nodes))
    if _fixed(np.abs(to_last @ values).sum(), line.prec) >= to_beat:
        return None
    guess = [_fixed(c, line.prec) for c in to_powers @ values]
    return Series(guess, distance(guess, z, line.prec, math.ceil(math.log2(radius / _PIECE_RADIUS))))


def distance(polynomial: list[int], z: Argument, prec: int, halvings: int) -> int:
    """A bound on |σ(argument) − polynomial(τ)|, from the series of σ on each of 2^halvings pieces of [−1, 1]."""
    pieces, degree = 1 << halvings, len(polynomial) - 1
    line, largest = Space(1, max(degree, _PIECE_DEGREE), prec), 0
    for middle in range(1 - pieces, pieces, 2):  # on this piece, τ = (middle + s)/pieces
        centre = z.centre + (middle * z.radius >> halvings)
        sigma = logistic(Argument(centre, z.radius >> halvings, z.slip + 2), line, 0, 1 << prec)  # 2 for the floors
        on_piece: list[int] = []  # pieces^degree times the polynomial in s, by Horner's rule
        for k, coefficient in enumerate(reversed(polynomial)):
            on_piece = [middle * a + b for a, b in zip([*on_piece, 0], [0, *on_piece], strict=True)]
            on_piece[0] += coefficient << (halvings * k)
        pairs = itertools.zip_longest(sigma.coefficients, on_piece, fillvalue=0)
        difference = [a - (b >> (halvings * degree)) for a, b in pairs]
        (constant,), error = economised(Series(difference, sigma.error + len(on_piece)), 0)  # a unit for each floor
        largest = max(largest, abs(constant) + error)
    return largest


def _fixed(x: float, prec: int) -> int:
    return int(x * 2**_GUESS_BITS) << prec >> _GUESS_BITS


@functools.cache
def _interpolation(degree: int) -> tuple[Any, Any, Any]:
    """Nodes, and the maps from values there to a Chebyshev series cut at the degree, in powers, and to its tail."""
    chebyshev, count = np.polynomial.chebyshev, degree + 3
    nodes = chebyshev.chebpts1(count)
    to_series = np.linalg.inv(chebyshev.chebvander(nodes, count - 1))
    kept = chebyshev.chebvander(nodes, degree) @ to_series[: degree + 1]
    return nodes, np.linalg.pinv(np.vander(nodes, degree + 1, increasing=True)) @ kept, to_series[degree + 1 :]
