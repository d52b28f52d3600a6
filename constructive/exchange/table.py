"""Any activation as a proved piecewise polynomial (proofs/export.md).

No export computes a formula step by step, since a step may overflow or cancel where the formula itself is harmless.
It calls one function that is made for the activation, or else looks it up in a table.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple, TypeVar

import numpy as np

from constructive import prover
from constructive.claims.defined import require_activation
from constructive.claims.domain import Domain
from constructive.claims.network import Array, Network
from constructive.errors import NotReached
from constructive.exchange.proved import Export, Precision
from constructive.formula import number, variable
from constructive.formula.activation import activation_formula
from constructive.formula.decimals import float_above, float_below
from constructive.inference.evaluate import accurately
from constructive.prover.allowance import activation_range
from constructive.prover.enclose import enclose_boxes
from constructive.runtime.budget import Deadline, report

# These affect only the size of the table and the cost of its proof.
_DEGREES = {"float32": (0, 1, 3, 6), "float64": (0, 1, 3, 7, 12)}
_NODES = np.cos(np.linspace(0, np.pi, 97))
_MOST_PIECES = 2048

T = TypeVar("T")


class Piece(NamedTuple):
    """From `low` to `high`, σ(t) is close to Σₖ coefficientsₖ·sᵏ, where s = (t − centre)·scale and |s| <= 1.

    `scale` is a power of two.
    """

    low: float
    high: float
    centre: float
    scale: float
    coefficients: tuple[float, ...]


@dataclass(frozen=True)
class Table:
    """Pieces that follow one another without a gap. Every number is exact in the table's precision.

    Horner's rule in that precision gives σ to within `tolerance`.
    """

    pieces: tuple[Piece, ...]
    tolerance: Fraction

    @property
    def edges(self) -> Array:
        return np.array([piece.low for piece in self.pieces] + [self.pieces[-1].high])

    @property
    def rows(self) -> Array:
        """For each piece: the centre, the scale, and the coefficients from the highest degree down."""
        count = max(len(piece.coefficients) for piece in self.pieces)
        padded = [
            (p.centre, p.scale, *[0.0] * (count - len(p.coefficients)), *p.coefficients[::-1]) for p in self.pieces
        ]
        return np.array(padded)


def function_for(activation: str, functions: Mapping[str, T]) -> T | None:
    """The entry for the activation, however that is spelled, among the functions that a format has."""
    sigma = activation_formula(activation)
    return next((function for text, function in functions.items() if activation_formula(text) is sigma), None)


def table_for(job: Export, network: Network) -> Table:
    """A table that is as accurate as the allowance asks, at every argument that the network can compute."""
    low, high, slopes = activation_range(job.claim.problem.domain, network, job.precision)
    require_activation(network.activation, low, high, enclose_boxes, job.deadline)
    if slopes.size == math.inf:
        raise NotReached(f"no bound was found on the size of the activation {network.activation}")
    tolerance = slopes.ulps * Fraction(slopes.size) * Fraction(job.unit)
    return tabulate(network.activation, low, high, tolerance, job.precision, job.deadline)


@np.errstate(all="ignore")
def tabulate(
    activation: str, low: Fraction, high: Fraction, tolerance: Fraction, precision: Precision, deadline: Deadline
) -> Table:
    """A table whose value by Horner's rule is within the tolerance of σ, at every float from low to high."""
    fitter = _Fitter(activation, tolerance, precision, deadline)
    first, last = fitter.inward(float_above(low), math.inf), fitter.inward(float_below(high), -math.inf)
    if not (first <= last and 2.0**-100 < tolerance < fitter.unit * Fraction(float(np.finfo(precision).max)) / 4):
        raise fitter.refusal("its arguments or values are out of range")
    # Halving from a power of two puts the edges on short numbers, where kinks tend to be.
    reach = 2.0 ** math.frexp(max(-first, last))[1]
    pieces = []
    for piece in fitter.cover(first, last, reach):
        pieces.append(piece)
        report("proving the activation's table")
        if len(pieces) > _MOST_PIECES:
            raise fitter.refusal(f"it would take more than {_MOST_PIECES:,} pieces")
    return Table(tuple(pieces), tolerance)


@dataclass(frozen=True)
class _Fitter:
    activation: str
    tolerance: Fraction
    precision: Precision
    deadline: Deadline

    @property
    def unit(self) -> Fraction:
        return Fraction(float(np.finfo(self.precision).eps)) / 2

    def refusal(self, reason: str) -> NotReached:
        return NotReached(f"no {self.precision} code was proved for the activation {self.activation}: {reason}")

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

    def values(self, t: Array) -> Array:
        """σ at the arguments, as a certificate computes it: accurately, even where the formula overflows."""
        return accurately(self.activation, t)

    def fit(self, low: float, high: float) -> Piece | None:
        """A proved piece of the least degree that seems to do, if there is one."""
        centre = self.nearest((low + high) / 2)
        radius = float_above(max(Fraction(high) - Fraction(centre), Fraction(centre) - Fraction(low)))
        scale = 2.0 ** -max(math.frexp(math.nextafter(radius, 0))[1], -100)
        # The even points catch what happens away from the ends; those near 0 catch a step in a wide piece.
        t = np.concatenate([centre + radius * _NODES, 4 * _NODES]).clip(low, high)
        values = self.values(t)
        if not np.isfinite(values).all():
            raise self.refusal(f"it overflows between t = {low:.6g} and {high:.6g}")
        for degree in _DEGREES[self.precision]:
            powers = np.vander((t - centre) * scale, degree + 1, increasing=True)
            coefficients = np.zeros(degree + 1)
            for _ in range(2):  # the second round fits what rounding left of the first
                coefficients += np.linalg.lstsq(powers, values - powers @ coefficients)[0]
            coefficients = coefficients.astype(self.precision).astype(float)
            coefficients[abs(coefficients) < float(self.tolerance) / 1024] = 0
            seen = abs(values - powers @ coefficients).max()
            if not seen < self.tolerance / 2:
                continue
            piece = Piece(low, high, centre, scale, tuple(coefficients.tolist()))
            room = self.tolerance * Fraction(63, 64) - self.rounding(piece)
            if seen < room / 2:
                return piece if self.is_within(piece, room) else None
        return None

    def rounding(self, piece: Piece) -> Fraction:
        """A bound on the rounding in s and in Horner's rule, underflow aside."""
        counts = [(3 * k + 1) * self.unit for k in range(len(piece.coefficients))]
        return sum(
            (abs(Fraction(c)) * n / (1 - n) for c, n in zip(piece.coefficients, counts, strict=True)), Fraction(0)
        )

    def is_within(self, piece: Piece, room: Fraction) -> bool:
        """Whether it is proved that the exact polynomial is within `room` of σ."""
        s = (variable("t") - number(piece.centre)) * number(piece.scale)
        polynomial = number(piece.coefficients[-1])
        for coefficient in piece.coefficients[-2::-1]:
            polynomial = polynomial * s + number(coefficient)
        domain = Domain({"t": (Fraction(piece.low), Fraction(piece.high))})
        error, atol = activation_formula(self.activation) - polynomial, float(room) / 4
        if self.precision == "float32":
            outcome = prover.maximise(domain, [error], 0.25, atol, self.deadline, two_sided=True).outcome
            return outcome.status == "proved" and outcome.upper[0] <= room
        from constructive.checker.norms import maximise  # mpmath is needed only here

        return bool(maximise(domain, error, 0.25, atol, self.deadline, two_sided=True)[1] <= float_below(room))
