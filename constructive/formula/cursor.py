"""A place in the tokens of one text, with the brackets that are open there."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import NamedTuple

from constructive import limits
from constructive.errors import InputError
from constructive.formula.tokens import CLOSING, COMPARISONS, Token, error_at, tokens

ONLY_BETWEEN_ARGUMENTS = "a comma only separates arguments, as in min(x, y); write a decimal with a point, as in 0.5"
NO_OR = "'or' cannot join inequalities, since all must hold: write 'a >= 0 or b >= 0' as max(a, b) >= 0"


class Parentheses(NamedTuple):
    """What lies ahead of some opening parentheses. Each token is given by its position."""

    around_comparisons: set[int]  # the ( of (x < 1) & (y < 1), as opposed to that of (x + y) < 1 or of a call
    first_commas: dict[int, int]


class Cursor:
    """Moves through one text, once. `depth` is the level of nesting at its position."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = list(tokens(text))
        self.position = self.depth = 0
        if self.next.kind == "end":
            raise InputError("the formula is empty")

    @property
    def next(self) -> Token:
        return self.tokens[self.position]

    @property
    def previous(self) -> Token:
        return self.tokens[self.position - 1]

    def take(self) -> Token:
        self.position += 1
        return self.tokens[self.position - 1]

    def error(self, token: Token, reason: str) -> InputError:
        return error_at(self.text, token.column, reason)

    def starts_a_line(self, position: int) -> bool:
        """Whether a line break stands between this token and the one before it."""
        between = self.text[self.tokens[position - 1].end : self.tokens[position].column]
        return "".join(between.splitlines()) != between

    def descend(self) -> None:
        self.depth += 1
        if self.depth > limits.NESTING:
            raise self.error(self.previous, f"the formula is nested deeper than the limit of {limits.NESTING}")

    def close(self, opening: Token) -> None:
        """Take the bracket or bar that belongs to this one."""
        closing = CLOSING[opening.kind]
        token = self.take()
        if token.kind == closing:
            return
        if token.kind == ",":
            raise self.error(token, ONLY_BETWEEN_ARGUMENTS)
        if token.kind in COMPARISONS and opening.kind == "|":
            raise self.error(opening, f"this | opens an absolute value. {NO_OR}")
        raise self.error(token, f"expected {closing} to close the {opening.text} of column {opening.column + 1}")

    def finish(self, reasons: Mapping[str, str]) -> None:
        """Raise InputError unless the text ends here. `reasons` has the message for some kinds of token."""
        if self.next.kind == ")":
            raise self.error(self.next, "this ) closes no parenthesis")
        if self.next.kind != "end":
            raise self.error(self.next, reasons.get(self.next.kind, f"unexpected {self.next.text!r}"))

    @functools.cached_property
    def parentheses(self) -> Parentheses:
        found = Parentheses(set(), {})
        unclosed: list[int] = []
        for position, token in enumerate(self.tokens):
            if token.kind == "(":
                unclosed.append(position)
            elif token.kind == ")" and unclosed:
                unclosed.pop()
            elif token.kind == "," and unclosed:
                found.first_commas.setdefault(unclosed[-1], position)
            elif token.kind in COMPARISONS:
                for opening in reversed(unclosed):
                    if opening in found.around_comparisons or self.tokens[opening - 1].kind == "name":
                        break
                    found.around_comparisons.add(opening)
        return found
