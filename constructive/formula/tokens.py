"""Text as people type and paste it, cut into tokens that remember their column."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from constructive import limits
from constructive.errors import InputError

_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_FRACTIONS = "¼½¾⅐⅑⅒⅓⅔⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞"
_RAISED_LETTERS = "ʰ-ʸˠ-ˤᴬ-ᵡᶜ-ᶿⁱⁿ"
_LETTER = rf"[^\W\d{_SUPERSCRIPTS}{_FRACTIONS}{_RAISED_LETTERS}π]"
_TOKEN = re.compile(
    rf"""(?P<space>[\s\u200b\u2060\ufeff]+)
    |(?P<number>(?:[0-9]+(?:_[0-9]+)*\.?[0-9]*|\.[0-9]+)(?:[eE][-+−]?[0-9]+)?)
    |(?:(?:np|numpy|math|Math|sp|sympy|mpmath|torch|jnp|scipy\.special|special)\.|std::)?
        (?P<name>π|{_LETTER}(?:{_LETTER}|[0-9])*)
    |(?P<raised>[⁻⁺]?[{_SUPERSCRIPTS}]+)
    |(?P<fraction>[{_FRACTIONS}])
    |(?P<sign>\*\*|<=|>=|:=|\.[*/^]|[-+*/^()\[\]|,=<>√∛−–‐‑·⋅∙×∗÷∕⁄≤≥⩽⩾])""",
    re.VERBOSE,
)
_SPELLINGS = {"-": "− – ‐ ‑", "*": "· ⋅ ∙ × ∗ .*", "/": "÷ ∕ ⁄ ./", "^": "** .^", "=": ":="}
_SPELLINGS |= {"<=": "< ≤ ⩽", ">=": "> ≥ ⩾"}
_SIGNS = {typed: sign for sign, spellings in _SPELLINGS.items() for typed in spellings.split()}
_HINTS = {
    "\\": "this looks like LaTeX: write \\frac{a}{b} as a/b, \\sqrt{x} as sqrt(x) and \\pi as pi",
    "{": "braces look like LaTeX: use parentheses, as in x^(2*y)",
    "∞": "a formula must be finite",
}


class Token(NamedTuple):
    kind: str  # "number", "name", "raised", "fraction", "end", or the sign itself
    text: str
    column: int


def error_at(text: str, column: int, reason: str) -> InputError:
    """An error that shows the text around a column and points at it."""
    start = max(0, column - 40)
    shown = "".join(c if c.isprintable() else " " for c in text[start : column + 30])
    return InputError(f"{reason} (column {column + 1})\n  {shown}\n  {' ' * (column - start)}^")


def plain_name(name: str) -> str:
    """One spelling for names that look alike: x₁ is x1, and an italic or micro sign is its letter."""
    return unicodedata.normalize("NFKC", name)


def tokens(text: str) -> Iterator[Token]:
    if len(text) > limits.FORMULA_LENGTH:
        raise InputError(f"the formula is longer than the limit of {limits.FORMULA_LENGTH:,} characters")
    column = 0
    while column < len(text):
        match = _TOKEN.match(text, column)
        if match is None:
            character = text[column]
            raise error_at(text, column, _HINTS.get(character, f"{character!r} has no meaning in a formula"))
        kind = str(match.lastgroup)
        typed = match[kind]
        if kind == "sign":
            yield Token(_SIGNS.get(typed, typed), typed, column)
        elif kind != "space":
            yield Token(kind, plain_name(typed).replace("−", "-").replace("⁄", "/"), column)
        column = match.end()
    yield Token("end", "", len(text))
