"""Values that jump on the way to a result that does not, such as the sign in sign(x)·x²."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from constructive.api.adapters.piecewise import (
    ALWAYS,
    SIGNS,
    Condition,
    Junction,
    Pieces,
    Relation,
    continuous,
    with_seams,
)
from constructive.claims.domain import Domain
from constructive.errors import InputError
from constructive.formula import Formula
from constructive.formula.tree import ONE, ZERO

MOST_PIECES = 256  # that are multiplied out


@dataclass(frozen=True)
class Stepped:
    """Pieces that could not be joined without a seam. The last of them holds wherever no other does."""

    pieces: Pieces
    domain: Domain


Value = Formula | Stepped


def as_formula(value: Value) -> Formula:
    return with_seams(value.pieces, value.domain) if isinstance(value, Stepped) else value


def choose(cases: Sequence[tuple[Value, Condition]], otherwise: Value | None, domain: Domain) -> Value:
    """The value of the first case whose condition holds. Without an `otherwise`, one of them must."""
    pieces = [
        (formula, Junction("and", (condition, inner)))
        for value, condition in ([*cases, (otherwise, ALWAYS)] if otherwise else cases)
        for formula, inner in _pieces(value)
    ]
    try:
        return continuous(pieces, domain)
    except InputError:
        return Stepped(pieces, domain) if otherwise else with_seams(pieces, domain)


def combine(operation: Callable[..., Formula], values: Sequence[Value], domain: Domain) -> Value:
    """The operation, piece by piece."""
    choices = [_pieces(value) for value in values]
    if not 1 < math.prod(map(len, choices)) <= MOST_PIECES:
        return operation(*map(as_formula, values))
    *cases, (last, _) = [
        (operation(*(formula for formula, _ in choice)), Junction("and", tuple(condition for _, condition in choice)))
        for choice in itertools.product(*choices)
    ]
    return choose(cases, last, domain)


def step(u: Formula, below: Value, at_zero: Value, domain: Domain) -> Value:
    """1 where u > 0: the sign function, or Heaviside's."""
    return choose([(below, Relation(u, ZERO, SIGNS["<"])), (ONE, Relation(u, ZERO, SIGNS[">"]))], at_zero, domain)


def _pieces(value: Value) -> Pieces:
    return value.pieces if isinstance(value, Stepped) else [(value, ALWAYS)]
