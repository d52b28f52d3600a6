"""Fits of a quotient P/Q of two sums of terms at given points.

Each step keeps Q positive there. That is not enough: where its terms nearly cancel, a pole is near, rounding grows and
a proof needs tiny cells. So their summed sizes over Q, times a price, count as a second error: the *strain*.
"""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular

from constructive.builders.polynomials.fitting import least_useful
from constructive.builders.polynomials.forms import Form
from constructive.builders.polynomials.interior import Aim, Conditions, minimax
from constructive.claims.polynomial import Powers
from constructive.formula.sample import Array
from constructive.runtime.budget import Deadline

Mask = NDArray[np.bool_]
Term = tuple[bool, Powers]  # whether it is in Q, and its powers

# All tuned. They affect speed and size, never the truth of a bound.
_STEPS, _CORRECTIONS = 14, 8
_LEAST_FACTOR = 0.15  # by which one step may multiply Q
_SETTLED = 0.97, 0.995  # a step of least squares, and a correction, that leaves more of the error is the last
_CAUTION = 0.3  # near a good fit
_STRAINED = 0.1  # of the load, from which a point's strain is watched
_RIDGE = 1e-13


@dataclass(frozen=True)
class Data:
    """The form of the terms; and at some points one output's values, the room for error, and the price of strain."""

    form: Form
    points: Array
    values: Array
    room: Array
    price: Array


@dataclass(frozen=True)
class Quotient:
    """`basis` has a column for each term. Q has at least one, and a polynomial has the constant alone there."""

    data: Data
    terms: tuple[Term, ...]
    coefficients: Array
    basis: Array

    @classmethod
    def of(cls, data: Data, terms: tuple[Term, ...], known: dict[Term, float]) -> Quotient:
        basis = data.form.values([powers for _, powers in terms], data.points)
        return cls(data, terms, np.array([known.get(term, 0.0) for term in terms]), basis)

    @property
    def known(self) -> dict[Term, float]:
        return dict(zip(self.terms, self.coefficients.tolist(), strict=True))

    @functools.cached_property
    def is_below(self) -> Mask:
        return np.array([is_below for is_below, _ in self.terms])

    @property
    def is_rational(self) -> bool:
        return bool(self.is_below.sum() > 1)

    @functools.cached_property
    def q(self) -> Array:
        return self.basis @ (self.coefficients * self.is_below)

    @functools.cached_property
    def errors(self) -> Array:
        """In units of the room. They are infinite unless Q is positive."""
        errors = (self.data.values - self.basis @ (self.coefficients * ~self.is_below) / self.q) / self.data.room
        return errors if self.q.min() > 0 and np.isfinite(errors).all() else np.full(len(errors), np.inf)

    @functools.cached_property
    def strains(self) -> Array:
        sizes = np.abs(self.basis[:, self.is_below]) @ np.abs(self.coefficients[self.is_below])
        return self.data.price * sizes / self.q * self.is_rational

    @property
    def load(self) -> float:
        return float(np.fmax(np.abs(self.errors), self.strains).max())

    @property
    def typical(self) -> float:
        """The root mean square of the errors, with a share for the strains."""
        return math.sqrt(np.mean(np.square(self.errors) + np.square(np.nan_to_num(self.strains))))

    @property
    def promise(self) -> float:
        """A guess at the load that `levelled` reaches from a fit by least squares."""
        return 0.8 * math.sqrt(self.load * self.typical)

    @functools.cached_property
    def _linearised(self) -> _Linear:
        below, relative = self.is_below, self.basis / self.q[:, None]
        # The weightiest term of Q stays as it is, since P and Q may be scaled together.
        moves = np.arange(len(below)) != np.argmax(np.abs(relative * self.coefficients).mean(axis=0) * below)
        relative, below, signs = relative[:, moves], below[moves], np.sign(self.coefficients[moves])
        growth = relative * below
        slopes = relative * np.where(below, -self.data.values[:, None], 1) / self.data.room[:, None]
        # Left free, Q would shrink as a whole, and the weighted errors with it.
        slopes += np.outer(self.errors, growth.mean(axis=0))
        relief = self.strains[:, None] * growth - np.abs(growth) * signs * self.data.price[:, None]
        return _Linear(moves, slopes, growth, relief)

    def _moved(self, change: Array) -> Quotient:
        coefficients, (moves, _, growth, _) = self.coefficients.copy(), self._linearised
        coefficients[moves] += change * (1 - _LEAST_FACTOR) / max(1 - _LEAST_FACTOR, float(-(growth @ change).min()))
        return replace(self, coefficients=coefficients)

    def _squares(self, caution: float) -> tuple[Array, Array]:
        """The rows and the right side for a step of least squares. The caution is a price on uneven growth of Q."""
        moves, slopes, growth, relief = self._linearised
        if not self.is_rational:
            return slopes, self.errors
        below, uneven = self.is_below[moves], (growth - growth.mean(axis=0)) * (caution * self.typical)
        parts = np.vstack([relief[:, below], uneven[:, below]]), np.append(self.strains, 0 * self.strains)
        triangle = np.asarray(np.linalg.qr(np.column_stack(parts), "r"))
        rows = np.zeros((len(triangle), len(below)))
        rows[:, below] = triangle[:, :-1]
        return np.vstack([slopes, rows]), np.append(self.errors, triangle[:, -1])

    def fitted(self, deadline: Deadline, steps: int = _STEPS, caution: float = 1.0) -> Quotient:
        """By least squares, in a damped form of the iteration of Sanathanan and Koerner."""
        current = self._with_best_numerator()
        for _ in range(steps if self.is_rational and current.load < math.inf else 0):
            deadline.enforce()
            trial = current._moved(_solved(*current._squares(caution)))
            trial = trial if trial.typical < current.typical else trial._with_best_numerator()
            gain = trial.typical / max(current.typical, 1e-300)
            current = trial if gain < 1 else current
            if (_SETTLED[0] < gain < 1 and caution < 0.5) or caution > 30:
                break
            caution *= 0.4 if gain < 1 else 4
        return current

    def _with_best_numerator(self) -> Quotient:
        if not self.load < math.inf:
            return self
        coefficients, above = self.coefficients.copy(), ~self.is_below
        coefficients[above] += _solved(self.basis[:, above] / (self.q * self.data.room)[:, None], self.errors)
        return replace(self, coefficients=coefficients)

    def levelled(self, aim: float, deadline: Deadline) -> Quotient:
        """With the load lowered by differential correction, until it is below the aim or seems to stay above."""
        current = self
        for count in range(_CORRECTIONS):
            if not aim < (load := current.load) < math.inf:
                break
            _, slopes, growth, relief = current._linearised
            rise, is_strained = load * (growth - growth.mean(axis=0)), current.strains > _STRAINED * load
            # The level is above ±(errors − slopes·d) − rise·d, and above strains − relief·d.
            rows = np.vstack([rise + slopes, rise - slopes, relief[is_strained]])
            heights = np.concatenate([current.errors, -current.errors, current.strains[is_strained]])
            inverse = _whitening(rows)
            small, aims = 1e-4 * np.eye(len(inverse)), Aim(2e-3 * load, 0.0, math.inf)
            change = inverse @ minimax(small, np.zeros(len(small)), Conditions(rows @ inverse, heights), aims, deadline)
            trial = min((current._moved(change * share) for share in (1, 0.5, 0.2)), key=lambda trial: trial.load)
            gain = trial.load / load
            current = trial if gain < 1 else current
            if not gain < _SETTLED[1] or (count and current.load * gain**4 > aim):
                break
        return current

    def least_useful(self) -> tuple[list[Term], Array]:
        """The terms in the order in which least squares would give them up, and the typical error as they go."""
        (rows, right), moves = self._squares(_CAUTION), self._linearised.moves
        order, costs = least_useful(rows, right + rows @ self.coefficients[moves])
        places = np.flatnonzero(moves)[order].tolist()
        # P keeps its most useful term.
        kept = next((k for k in np.flatnonzero(~self.is_below) if k not in places), None)
        kept = next(k for k in places[::-1] if not self.is_below[k]) if kept is None else kept
        return [self.terms[k] for k in places if k != kept], np.sqrt(costs / len(self.errors))

    def without(self, dropped: list[Term], deadline: Deadline) -> Quotient:
        """Fitted again without these terms."""
        (rows, right), moves = self._squares(_CAUTION), self._linearised.moves
        kept = np.array([term not in dropped for term in self.terms])
        coefficients, stays = self.coefficients.copy(), kept[moves]
        coefficients[moves & kept] += _solved(rows[:, stays], right + rows[:, ~stays] @ coefficients[moves][~stays])
        terms = tuple(term for term in self.terms if term not in dropped)
        return Quotient(self.data, terms, coefficients[kept], self.basis[:, kept]).fitted(deadline, 3, _CAUTION)


class _Linear(NamedTuple):
    """What a change d in the coefficients that `moves` does, to first order and relative to the present Q.

    It takes slopes·d off (fQ − P)/room, adds growth·d to Q, and takes relief·d off the strains.
    """

    moves: Mask
    slopes: Array
    growth: Array
    relief: Array


def _triangle(matrix: Array) -> tuple[Array, Array]:
    """The triangle of the QR factors of the matrix with its columns scaled, and their sizes."""
    sizes = np.abs(matrix).max(axis=0) + 1e-280
    return np.asarray(np.linalg.qr(np.vstack([matrix / sizes, _RIDGE * np.eye(len(sizes))]), "r")), sizes


def _whitening(matrix: Array) -> Array:
    """The change of unknowns after which the columns are about orthonormal."""
    triangle, sizes = _triangle(matrix)
    return np.asarray(solve_triangular(triangle, np.eye(len(sizes)), check_finite=False) / sizes[:, None])


def _solved(matrix: Array, values: Array) -> Array:
    """By least squares."""
    triangle, sizes = _triangle(np.column_stack([matrix, values]))
    solution = solve_triangular(triangle[:-1, :-1], triangle[:-1, -1], check_finite=False)
    return np.asarray(solution * sizes[-1] / sizes[:-1])
