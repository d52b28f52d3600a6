"""Tables of polynomial pieces, and the rounding of a look-up in one (proofs/export.md).

An export makes a table for an activation that it has no function for. An activation may also be a table itself:
its node then holds the table's `formula`, which is all that the proofs see, and `table_in` gets the numbers back.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from constructive.claims.arithmetic import FORMATS
from constructive.formula import Formula, number, variable
from constructive.formula.activation import Activation, activation_formula
from constructive.formula.closed import switch_of
from constructive.formula.pieces import Seam, joined
from constructive.formula.sample import Array, nearest_float
from constructive.formula.table import FORMULA_ULPS, LEAST_FORMULA_SIZE
from constructive.runtime.display import shortened

MOST_DEGREE, MOST_PIECES = 12, 2048
_MOST_REPEATS = 4  # tuned: of the rows, on average, in a table on an even grid
_T = variable("t")


class Tolerance(NamedTuple):
    """A computed σ may err by max(absolute, relative·|σ|)."""

    absolute: Fraction
    relative: Fraction = Fraction(0)

    @classmethod
    def of_a_formula(cls, precision: str) -> Tolerance:
        """What every claim allows an activation that is given as a formula (proofs/evaluation.md)."""
        relative = FORMULA_ULPS * FORMATS[precision].unit_roundoff
        return cls(relative * Fraction(LEAST_FORMULA_SIZE), relative)

    def allowed(self, coefficients: Sequence[float], precision: str) -> Fraction:
        """An error δ that is allowed wherever this polynomial p is within δ of σ."""
        constant, *others = (abs(Fraction(c)) for c in coefficients)
        # |p| is at least its mig, so |σ| >= mig − δ, and relative·(mig − δ) = δ for the δ below.
        mig = constant - sum(others)
        return min(max(self.absolute, self.relative * mig / (1 + self.relative)), largest_error(precision))

    def room(self, piece: Piece, precision: str) -> Fraction:
        """How far the exact polynomial may be from σ."""
        return self.allowed(piece.coefficients, precision) * Fraction(63, 64) - piece.rounding(precision)


def largest_error(precision: str) -> Fraction:
    """Horner's rule cannot overflow on a piece whose rounding is below this."""
    return FORMATS[precision].unit_roundoff * Fraction(float(np.finfo(precision).max)) / 4


class Piece(NamedTuple):
    """From `low` to `high`, σ(t) is close to Σₖ coefficientsₖ·sᵏ, where s = (t − centre)·scale and |s| <= 1.

    `scale` is a power of two.
    """

    low: float
    high: float
    centre: float
    scale: float
    coefficients: tuple[float, ...]

    @property
    def is_well_formed(self) -> bool:
        low, high, centre, scale, coefficients = self
        if not (all(map(math.isfinite, (low, high, centre, scale, *coefficients))) and low <= high):
            return False
        radius = max(Fraction(high) - Fraction(centre), Fraction(centre) - Fraction(low))
        is_power_of_two = math.frexp(scale)[0] == 0.5
        return is_power_of_two and radius * Fraction(scale) <= 1 and 0 < len(coefficients) <= MOST_DEGREE + 1

    def at(self, t: Formula) -> Formula:
        """The exact polynomial."""
        s, total = (t - number(self.centre)) * number(self.scale), number(self.coefficients[-1])
        for coefficient in self.coefficients[-2::-1]:
            total = total * s + number(coefficient)
        return total

    def rounding(self, precision: str) -> Fraction:
        """A bound on the rounding in s and in Horner's rule, underflow aside."""
        counts = [(3 * k + 1) * FORMATS[precision].unit_roundoff for k in range(len(self.coefficients))]
        terms = (abs(Fraction(c)) * n / (1 - n) for c, n in zip(self.coefficients, counts, strict=True))
        return sum(terms, Fraction(0))


class Grid(NamedTuple):
    """Each float of a table from k·width to below (k + 1)·width is in one piece, for each k of `cells`."""

    width: float
    cells: range


@dataclass(frozen=True)
class Table:
    """Pieces that follow one another without a gap. Every number is exact in the table's precision.

    Horner's rule in that precision gives σ to within `tolerance`.
    """

    pieces: tuple[Piece, ...]
    tolerance: Tolerance

    @classmethod
    def of(cls, edges: Array, rows: Array, tolerance: Tolerance) -> Table:
        """The table that has these `edges` and `rows`. Nothing is proved of it."""
        pieces = []
        for (low, high), (centre, scale, *falling) in zip(pairwise(edges.tolist()), rows.tolist(), strict=True):
            pieces.append(Piece(low, high, centre, scale, tuple(reversed(falling))))
        return cls(tuple(pieces), tolerance)

    @functools.cached_property
    def edges(self) -> Array:
        return np.array([piece.low for piece in self.pieces] + [self.pieces[-1].high])

    @functools.cached_property
    def rows(self) -> Array:
        """For each piece: the centre, the scale, and the coefficients from the highest degree down."""
        count = max(len(piece.coefficients) for piece in self.pieces)
        padded = [
            (p.centre, p.scale, *[0.0] * (count - len(p.coefficients)), *p.coefficients[::-1]) for p in self.pieces
        ]
        return np.array(padded)

    @functools.cached_property
    def grid(self) -> Grid | None:
        """An even grid whose width is a power of two, if one with few cells has all the inner edges."""
        low, *inner, high = map(Fraction, self.edges.tolist())
        width = Fraction(2) ** math.frexp(high - low)[1]
        while 2**-100 < width < 2**100 and 0 < high - low <= width * _MOST_REPEATS * len(self.pieces):
            cells = range(math.floor(low / width), math.floor(high / width) + 1)
            if all(edge % width == 0 for edge in inner) and max(-cells[0], cells[-1]) < 2**22:
                return Grid(float(width), cells)
            width /= 2
        return None

    @property
    def is_even(self) -> bool:
        """Whether each piece has the middle of a cell of the grid as its centre, so that none need be stored."""
        if self.grid is None:
            return False
        width, cells = self.grid
        return self.rows[:, 0].tolist() == [(k + 0.5) * width for k in cells]

    @property
    def formula(self) -> Formula:
        """The exact function of t, which is constant beyond the ends."""
        first, last = self.pieces[0], self.pieces[-1]
        parts = [first.at(number(first.low)), *(piece.at(_T) for piece in self.pieces), last.at(number(last.high))]
        return joined(_T, parts, [Seam("<", number(edge)) for edge in self.edges.tolist()])

    def __call__(self, t: Array) -> Array:
        t = np.minimum(np.maximum(t, self.edges[0]), self.edges[-1])
        centre, scale, total, *coefficients = self.rows.T.take(self.edges[1:-1].searchsorted(t, "right"), axis=1)
        s = (t - centre) * scale
        for coefficient in coefficients:
            total = total * s + coefficient
        return np.asarray(total)


@functools.lru_cache(maxsize=64)
def table_in(activation: Activation, precision: str) -> Table | None:
    """The table whose `formula` is exactly this activation, if a look-up in it is as accurate as a claim asks."""
    sigma, tolerance = activation_formula(activation), Tolerance.of_a_formula(precision)
    try:
        parts = _in_order(sigma)
        edges = [nearest_float(switch.args[1].value) if switch.args else 0.0 for switch in parts[1::2]]
        pieces = tuple(map(_piece, edges, edges[1:], parts[2:-2:2]))
    except (IndexError, TypeError, ValueError):
        return None
    if not pieces or not all(piece.is_well_formed and tolerance.room(piece, precision) >= 0 for piece in pieces):
        return None
    table = Table(pieces, tolerance)
    # So far it is a guess. Equal formulas are one object, so the second test settles it.
    return table if _can_be_looked_up(table, precision) and table.formula is sigma else None


def _can_be_looked_up(table: Table, precision: str) -> bool:
    """Whether a look-up takes the piece that `formula` does, with its own centre, and t − centre cannot overflow."""
    floats = FORMATS[precision]
    has_wide_pieces = all(piece.low < piece.high for piece in table.pieces[:-1])
    is_small = all(max(-piece.low, piece.high, abs(piece.centre)) < floats.safe for piece in table.pieces)
    return has_wide_pieces and is_small and floats.holds(table.edges) and floats.holds(table.rows)


def activation_name(activation: Activation) -> str:
    """How to speak of an activation. A table is too long to write out."""
    table = table_in(activation, "float64")
    return f"a table of {len(table.pieces):,} pieces" if table else shortened(str(activation), 60)


def _in_order(formula: Formula) -> list[Formula]:
    """The pieces of a formula from left to right, with the switch between each two."""
    if formula.op != "where":
        return [formula]
    after, before = formula.value.formulas
    return [*_in_order(before), switch_of(formula), *_in_order(after)]


def _piece(low: float, high: float, polynomial: Formula) -> Piece:
    coefficients, s = [], polynomial
    while polynomial.op == "add":
        coefficients.append(polynomial.args[1].value)
        polynomial, s = polynomial.args[0].args
    centre, scale, *coefficients = map(
        nearest_float, [s.args[0].args[1].value, s.args[1].value, *coefficients, polynomial.value]
    )
    return Piece(low, high, centre, scale, tuple(coefficients))
