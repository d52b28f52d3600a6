"""Text as people type and paste it, cut into tokens that remember their column."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from constructive import limits
from constructive.errors import InputError
from constructive.formula.names import CALLABLE, CONSTANTS
from constructive.runtime.budget import tick

CLOSING = {"(": ")", "[": "]", "|": "|"}
COMPARISONS = ("<", "<=", ">", ">=")
STARTS_AN_ATOM = {"number", "fraction", "name", "√", "∛", *CLOSING}
DASHES = "−–—‐‑‒―﹣˗"

_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_FRACTIONS = "¼½¾⅐⅑⅒⅓⅔⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞"
_SUBSCRIPT = "_0123456789₀₁₂₃₄₅₆₇₈₉"  # may follow a letter in a name
_TOKEN = re.compile(
    rf"""(?P<space>[\s\u200b\u2060-\u2062\ufeff]+)
    |(?P<number>(?:[0-9]+(?:_[0-9]{{3}}(?![0-9]))*(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+{DASHES}]?[0-9]+)?)
    |(?P<raised>[⁻⁺]?[{_SUPERSCRIPTS}]+)
    |(?P<fraction>[{_FRACTIONS}])
    |(?P<library>(?:np|numpy|math|Math|sp|sympy|mpmath|torch|jnp|scipy\.special|special)\.|std::)?
        (?P<name>π|[^\W\dπ][^\Wπ{_SUPERSCRIPTS}{_FRACTIONS}]*)
    |(?P<sign>\*\*|[<>:=!~]=|<>|&&|\.[*/^]|[-+*/^()\[\]|,=<>&√∛{DASHES}·⋅∙•×∗÷∕⁄≤≥⩽⩾≦≧≠∣∧∨¬])""",
    re.VERBOSE,
)
# An entry of an array: x[0], x[:, 0], x[..., 0], x[, 1] or x[[1]].
_INDEX = re.compile(r"\[\s*(?:(?:(?::|\.\.\.)\s*)?,\s*)?([0-9]{1,9})\s*\]|\[\[\s*([0-9]{1,9})\s*\]\]")
_WORDS = ("and", "or", "not")  # in any case of letters, these are never names
_SPELLINGS = {"-": " ".join(DASHES), "*": "· ⋅ ∙ • × ∗ .*", "/": "÷ ∕ ⁄ ./", "^": "** .^", "=": ":="}
_SPELLINGS |= {"<=": "≤ ⩽ ≦", ">=": "≥ ⩾ ≧", "!=": "≠ <> ~=", "|": "∣", "and": "& && ∧", "or": "∨", "not": "¬"}
_SIGNS = {typed: sign for sign, spellings in _SPELLINGS.items() for typed in spellings.split()}
_HINTS = {
    "\\": "this looks like LaTeX: write \\frac{a}{b} as a/b, \\sqrt{x} as sqrt(x) and \\pi as pi",
    "{": "braces look like LaTeX: use parentheses, as in x^(2*y)",
    "$": "this looks like LaTeX: leave out the dollar signs",
    "%": "% is not supported, as a remainder or as a percentage: write 5% as 0.05",
    "∞": "a formula must be finite",
    "°": "angles are in radians: write 30° as 30*pi/180",
}
_HINTS |= dict.fromkeys("'′″∂∇", "this sign has no meaning here: write a derivative as diff(u, x) or diff(u, x, 2)")


class Token(NamedTuple):
    kind: str  # "number", "name", "raised", "fraction", "end", or the sign or word itself
    text: str
    column: int
    end: int  # the column after its last character
    qualified: bool = False  # by a library's name, as in np.exp


def error_at(text: str, column: int, reason: str) -> InputError:
    """An error that shows the text around a column and points at it."""
    start = max(0, column - 40)
    shown = "".join(c if c.isprintable() else " " for c in text[start : column + 30])
    reason = reason if len(reason) <= 600 else f"{reason[:300]}…{reason[-300:]}"
    return InputError(f"{reason} (column {column + 1})\n  {shown}\n  {' ' * (column - start)}^")


def plain_name(name: str) -> str:
    """One spelling for names that look alike: x₁ is x1, and an italic or micro sign is its letter."""
    return unicodedata.normalize("NFKC", name)


def tokens(text: str) -> Iterator[Token]:
    if len(text) > limits.FORMULA_LENGTH:
        raise InputError(f"the formula is longer than the limit of {limits.FORMULA_LENGTH:,} characters")
    plain = unstyled(text)
    column = 0
    while column < len(text):
        tick()
        match = _TOKEN.match(plain, column)
        if match is None:
            raise _meaningless(text, column)
        kind = str(match.lastgroup)
        typed = match[kind]
        if kind == "name" and not typed.isascii():
            for i, character in enumerate(typed):
                if not (_is_letter(character) or character in (_SUBSCRIPT if i else "_")):
                    raise _meaningless(text, match.start(kind) + i)
        end = match.end()
        if kind == "sign":
            yield Token(_SIGNS.get(typed, typed), typed, column, end)
        elif kind != "space":
            spelled = typed if typed.isascii() else re.sub(f"[{DASHES}]", "-", plain_name(typed)).replace("⁄", "/")
            if spelled.lower() in _WORDS:
                kind = spelled.lower()
            elif kind == "name" and (index := _INDEX.match(plain, end)) and _may_be_an_array(spelled):
                spelled, end = f"{spelled}[{int(index[1] or index[2])}]", index.end()
            yield Token(kind, spelled, column, end, match["library"] is not None)
        column = end
    yield Token("end", "", len(text), len(text))


def _may_be_an_array(name: str) -> bool:
    """Sqrt[2] is a call."""
    return name.lower() not in CALLABLE and name not in CONSTANTS


def unstyled(text: str) -> str:
    """The text with plain characters for italic, bold and full-width ones, each in its own column."""
    return text if text.isascii() else "".join(map(_unstyled, text))


def _unstyled(character: str) -> str:
    styled = unicodedata.decomposition(character).startswith(("<font>", "<wide>"))
    return plain_name(character) if styled else character


def _is_raised(character: str) -> bool:
    return unicodedata.decomposition(character).startswith("<super>")


def _is_letter(character: str) -> bool:
    """The variant ϖ is no letter here, since its plain form is the constant."""
    return plain_name(character).isalpha() and character.isalpha() and not _is_raised(character) and character != "ϖ"


def _meaningless(text: str, column: int) -> InputError:
    character = text[column]
    if _is_raised(character):
        return error_at(text, column, "only digits can be raised: write e^x or e^(-x)")
    return error_at(text, column, _HINTS.get(character, f"{character!r} has no meaning in a formula"))
