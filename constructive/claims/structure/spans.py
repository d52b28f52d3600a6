"""Spaces of linear forms in a domain's variables, and the change of variables that each one gives."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from constructive.claims.domain import Domain
from constructive.formula import Formula
from constructive.formula.sample import Array, nearest_float
from constructive.formula.tree import ZERO, substitute

Form = tuple[Fraction, ...]  # a coefficient for each variable


@dataclass(frozen=True)
class Span:
    """The combinations of some forms, which are in reduced row echelon form.

    Each row has a 1 at its *pivot*, where the others have 0. The new variable for a row takes the name of its pivot.
    """

    rows: tuple[Form, ...] = ()

    @staticmethod
    def of_axes(axes: Iterable[int], count: int) -> Span:
        return Span(tuple(tuple(Fraction(j == axis) for j in range(count)) for axis in sorted(axes)))

    def __len__(self) -> int:
        return len(self.rows)

    @functools.cached_property
    def pivots(self) -> list[int]:
        return [_pivot(row) for row in self.rows]

    @functools.cached_property
    def _hash(self) -> int:
        return hash(self.rows)

    def __hash__(self) -> int:
        return self._hash

    def residual(self, form: Form) -> Form:
        """The form less the combination of the rows that agrees with it at the pivots. It is 0 for a member."""
        for pivot, row in zip(self.pivots, self.rows, strict=True):
            form = _less(form, form[pivot], row)
        return form

    def extended(self, form: Form) -> Span:
        """The span of these forms and one more."""
        rest = () if len(self) == len(form) else self.residual(form)
        if not any(rest):
            return self
        pivot = _pivot(rest)
        new = tuple(c / rest[pivot] for c in rest)
        return Span(tuple(sorted([new, *(_less(row, row[pivot], new) for row in self.rows)], key=_pivot)))

    def __or__(self, other: Span) -> Span:
        return _joined(self, other) if self and other and self is not other else self or other

    def __le__(self, other: Span) -> bool:
        return len(other | self) == len(other)

    def matrix(self, count: int) -> Array:
        """The rows, for so many variables, in the nearest floats."""
        return np.array([list(map(nearest_float, row)) for row in self.rows]).reshape(-1, count)

    def domain_in(self, domain: Domain) -> Domain:
        """The box of the rows' ranges. It holds the image of every point of the domain."""
        ranges = {}
        for pivot, row in zip(self.pivots, self.rows, strict=True):
            ends = [(c, pair if c > 0 else pair[::-1]) for c, pair in zip(row, domain.ends, strict=True) if c]
            ranges[domain.names[pivot]] = tuple(str(_combination((c, pair[k]) for c, pair in ends)) for k in (0, 1))
        return Domain(ranges)

    def restricted(self, formula: Formula, names: Iterable[str]) -> Formula:
        """A formula that depends only on these forms, in the new variables.

        The point that has the rows' values at the pivots, and 0 elsewhere, gives each form the same value as before.
        """
        return substitute(formula, {name: ZERO for j, name in enumerate(names) if j not in self.pivots})


def _pivot(form: Form) -> int:
    return next(j for j, c in enumerate(form) if c)


def _less(form: Form, factor: Fraction, row: Form) -> Form:
    return tuple(a - factor * b if b else a for a, b in zip(form, row, strict=True)) if factor else form


@functools.lru_cache(maxsize=4096)
def _joined(a: Span, b: Span) -> Span:
    return functools.reduce(Span.extended, b.rows, a)


def _combination(terms: Iterable[tuple[Fraction, Formula]]) -> Formula:
    first, *others = (term if c == 1 else c * term for c, term in terms)
    return sum(others, first)
