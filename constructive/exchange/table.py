"""Any activation as a proved piecewise polynomial (proofs/export.md).

No export computes a formula step by step, since a step may overflow or cancel where the formula itself is harmless.
It calls one function that is made for the activation, or else looks it up in a table.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from constructive import prover
from constructive.claims.defined import require_activation
from constructive.claims.domain import Domain
from constructive.claims.network import Array
from constructive.claims.table import MOST_DEGREE, MOST_PIECES, Piece, Table, Tolerance, activation_name, largest_error
from constructive.errors import NotReached
from constructive.exchange.proved import Precision
from constructive.formula import variable
from constructive.formula.activation import activation_formula
from constructive.formula.decimals import float_above, float_below
from constructive.inference.activations import accurately, precisely
from constructive.prover.enclose import enclose_boxes
from constructive.runtime.budget import Deadline, report

# These affect only the size of the table and the cost of its proof.
_DEGREES = {"float32": (0, 1, 3, 6), "float64": (0, 1, 3, 7, MOST_DEGREE)}
_NODES = np.cos(np.linspace(0, np.pi, 97))
_NEAR_MISS = 4


@np.errstate(all="ignore")
def tabulate(
    activation: str, low: Fraction, high: Fraction, tolerance: Tolerance, precision: Precision, deadline: Deadline
) -> Table:
    """A table whose value by Horner's rule is within the tolerance of σ, at every float from low to high."""
    fitter = _Fitter(activation, tolerance, precision, deadline)
    first, last = fitter.inward(float_above(low), math.inf), fitter.inward(float_below(high), -math.inf)
    if not (first <= last and 2.0**-100 < tolerance.absolute < largest_error(precision)):
        raise fitter.refusal("its arguments or values are out of range")
    # Halving from a power of two puts the edges on short numbers, where kinks tend to be.
    reach = 2.0 ** math.frexp(max(-first, last))[1]
    pieces = []
    for piece in fitter.cover(first, last, reach):
        pieces.append(piece)
        report("proving the activation's table")
        if len(pieces) > MOST_PIECES:
            raise fitter.refusal(f"it would take more than {MOST_PIECES:,} pieces")
    return Table(tuple(pieces), tolerance)


def is_proved(activation: str, table: Table, precision: Precision, deadline: Deadline) -> bool:
    """Whether it is proved that a table from elsewhere keeps to its tolerance."""
    if len(table.pieces) > MOST_PIECES or not all(piece.is_well_formed for piece in table.pieces):
        return False
    require_activation(
        activation, Fraction(table.pieces[0].low), Fraction(table.pieces[-1].high), enclose_boxes, deadline
    )
    fitter = _Fitter(activation, table.tolerance, precision, deadline)
    return all(fitter.room(piece) > 0 and fitter.is_within(piece) for piece in table.pieces)


@dataclass(frozen=True)
class _Fitter:
    activation: str
    tolerance: Tolerance
    precision: Precision
    deadline: Deadline

    def refusal(self, reason: str) -> NotReached:
        name = activation_name(self.activation)
        return NotReached(f"no {self.precision} code was proved for the activation {name}: {reason}")

    def nearest(self, value: float) -> float:
        return float(np.dtype(self.precision).type(value))

    def inward(self, value: float, toward: float) -> float:
        """The first number of the precision on the way from the value toward an infinity."""
        kind = np.dtype(self.precision).type
        passed = (self.nearest(value) - value) * toward < 0
        return float(np.nextafter(kind(value), kind(toward))) if passed else self.nearest(value)

    def cover(self, first: float, last: float, reach: float) -> Iterator[Piece]:
        todo = [(-reach, reach)]
        while todo:
            self.deadline.enforce()
            a, b = todo.pop()
            low, high, middle = max(a, first), min(b, last), self.nearest((a + b) / 2)
            if piece := self.fit(low, high):
                yield piece
            elif a < middle < b:
                todo += [(c, d) for c, d in ((middle, b), (a, middle)) if c < last and d > first]
            else:
                raise self.refusal(f"no polynomial is close enough near t = {low:.6g}")

    def fit(self, low: float, high: float) -> Piece | None:
        """A proved piece of the least degree that seems to do, if there is one."""
        centre = self.nearest((low + high) / 2)
        radius = float_above(max(Fraction(high) - Fraction(centre), Fraction(centre) - Fraction(low)))
        scale = 2.0 ** -max(math.frexp(math.nextafter(radius, 0))[1], -100)
        # The even points catch what happens away from the ends; those near 0 catch a step in a wide piece.
        t = np.concatenate([centre + radius * _NODES, 4 * _NODES]).clip(low, high)
        values = accurately(self.activation, t)
        if not np.isfinite(values).all():
            raise self.refusal(f"it overflows between t = {low:.6g} and {high:.6g}")
        frame = Piece(low, high, centre, scale, ())
        piece, miss = self.guess(frame, t, values)
        if miss < 1 and self.is_within(piece):
            return piece
        if self.precision == "float32" or not miss < _NEAR_MISS:
            return None
        # In float64 the values may themselves err by all of the tolerance, as GELU's do where 1 + erf cancels.
        better, miss = self.guess(frame, t, np.array([precisely(self.activation, x) for x in t.tolist()]))
        return better if miss < 1 and better != piece and self.is_within(better) else None

    def guess(self, frame: Piece, t: Array, values: Array) -> tuple[Piece, float]:
        """The piece of the least degree that seems to do, and its error at t over half its room; or the best tried."""
        best = frame, math.inf
        for degree in _DEGREES[self.precision]:
            powers = np.vander((t - frame.centre) * frame.scale, degree + 1, increasing=True)
            coefficients = np.zeros(degree + 1)
            for _ in range(2):  # the second round fits what rounding left of the first
                coefficients += np.linalg.lstsq(powers, values - powers @ coefficients)[0]
            coefficients = coefficients.astype(self.precision).astype(float)
            if not np.isfinite(coefficients).all():
                continue
            coefficients[
                abs(coefficients) < float(self.tolerance.allowed(coefficients.tolist(), self.precision)) / 1024
            ] = 0
            piece = frame._replace(coefficients=tuple(coefficients.tolist()))
            room = self.room(piece)
            miss = 2 * abs(values - powers @ coefficients).max() / float(room) if room > 0 else math.inf
            if miss < 1:
                return piece, miss
            if miss < best[1]:
                best = piece, miss
        return best

    def room(self, piece: Piece) -> Fraction:
        return self.tolerance.room(piece, self.precision)

    def is_within(self, piece: Piece) -> bool:
        """Whether it is proved that the exact polynomial is within its `room` of σ."""
        room = self.room(piece)
        domain = Domain({"t": (Fraction(piece.low), Fraction(piece.high))})
        error, atol = activation_formula(self.activation) - piece.at(variable("t")), float(room) / 4
        if self.precision == "float32":
            outcome = prover.maximise(domain, [error], 0.25, atol, self.deadline, two_sided=True).outcome
            return outcome.status == "proved" and outcome.upper[0] <= room
        from constructive.checker.norms import maximise  # mpmath is needed only here

        return bool(maximise(domain, error, 0.25, atol, self.deadline, two_sided=True)[1] <= float_below(room))
