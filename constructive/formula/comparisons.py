"""The grammar of inequalities. The sums on their sides are read by `grammar`.

comparisons = chain {"and" chain}
chain       = sum ("<" | "<=" | ">" | ">=") sum {…} | "(" comparisons ")"
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from constructive.formula.cursor import NO_OR, Cursor
from constructive.formula.tokens import COMPARISONS
from constructive.formula.tree import Formula

ReadSum = Callable[[], Formula]  # reads the sum at the cursor, and moves the cursor past it

_NO_EQUALITY = "expected an inequality, not an equation: write a = b as a <= b and a >= b"
_REFUSED_ANYWHERE = {
    "or": NO_OR,
    "not": "'not' cannot be used: turn the inequality round",
    "=": _NO_EQUALITY,
    "==": _NO_EQUALITY,
    "!=": "expected an inequality with <, <=, > or >=: write a != b as abs(a - b) > 0",
}
_NO_COMMA = "a comma cannot join inequalities: write 'and', and write a decimal with a point, as in 0.5"


class Chain(NamedTuple):
    """Comparisons that run one way, such as 1 <= x < y. There is one more side than there are signs."""

    sides: list[Formula]
    signs: list[str]


def all_comparisons(cursor: Cursor, read_sum: ReadSum) -> list[Chain]:
    """The whole text as chains that must all hold."""
    for token in cursor.tokens:
        if token.kind in _REFUSED_ANYWHERE:
            raise cursor.error(token, _REFUSED_ANYWHERE[token.kind])
    chains = _conjunction(cursor, read_sum)
    cursor.finish({",": _NO_COMMA})
    return chains


def conditions(cursor: Cursor, read_sum: ReadSum) -> list[Formula]:
    """The first argument of `where`, as `chain` nodes."""
    chains = _conjunction(cursor, read_sum)
    if cursor.next.kind == "or":
        raise cursor.error(cursor.next, NO_OR)
    return [Formula("chain", tuple(chain.sides), tuple(chain.signs)) for chain in chains]


def _conjunction(cursor: Cursor, read_sum: ReadSum) -> list[Chain]:
    chains = []
    while True:
        if cursor.position in cursor.parentheses.around_comparisons:
            opening = cursor.take()
            cursor.descend()
            chains += _conjunction(cursor, read_sum)
            cursor.depth -= 1
            cursor.close(opening)
        else:
            chains.append(_chain(cursor, read_sum))
        if cursor.next.kind == "|":
            raise cursor.error(cursor.next, NO_OR)
        if cursor.next.kind != "and":
            return chains
        cursor.take()


def _chain(cursor: Cursor, read_sum: ReadSum) -> Chain:
    sides = [read_sum()]
    signs: list[str] = []
    while cursor.next.kind in COMPARISONS:
        if signs and signs[0][0] != cursor.next.kind[0]:
            raise cursor.error(cursor.next, "this chain changes direction: write two inequalities, joined by 'and'")
        signs.append(cursor.take().kind)
        start = cursor.position
        sides.append(read_sum())
        if cursor.next.kind in COMPARISONS:
            _refuse_two_lines(cursor, start)
    if not signs:
        raise cursor.error(cursor.next, "expected an inequality with <, <=, > or >=, such as x^2 + y^2 <= 1")
    return Chain(sides, signs)


def _refuse_two_lines(cursor: Cursor, start: int) -> None:
    """The middle of a chain was just read from `start`. With x <= 1 on one line and -y <= 2 on the next, it is none."""
    for position in range(start + 1, cursor.position):
        if cursor.tokens[position].kind == "-" and cursor.starts_a_line(position):
            ways = "join two inequalities with 'and', or end the line before with the minus sign"
            raise cursor.error(cursor.tokens[position], f"this line is ambiguous: {ways}")
