"""The migration of a certificate's texts from format 1, whose grammar is frozen here.

That grammar read as products some texts that today's refuses or reads otherwise: x[0] was x*0, and `and` could
name a variable. Each text is read as it was when its claim was proved, and printed in today's grammar.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from constructive import limits
from constructive.errors import InputError
from constructive.formula.names import arity, call_as_written, expanded
from constructive.formula.parser import is_variable_name, parse, parse_inequality
from constructive.formula.printer import to_text
from constructive.formula.tree import PI, E, Formula, number, variable

_RAISED, _FRACTIONS = "⁰¹²³⁴⁵⁶⁷⁸⁹", "¼½¾⅐⅑⅒⅓⅔⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞"
_TOKEN = re.compile(
    rf"""[\s\u200b\u2060-\u2062\ufeff]+
    |(?P<number>(?:[0-9]+(?:_[0-9]+)*\.?[0-9]*|\.[0-9]+)(?:[eE][-+−]?[0-9]+)?|[{_FRACTIONS}])
    |(?P<raised>[⁻⁺]?[{_RAISED}]+)
    |(?P<library>(?:np|numpy|math|Math|sp|sympy|mpmath|torch|jnp|scipy\.special|special)\.|std::)?
        (?P<name>π|[^\W\dπ][^\Wπ{_RAISED}{_FRACTIONS}]*)
    |(?P<sign>\*\*|<=|>=|:=|\.[*/^]|.)""",
    re.VERBOSE,
)
_SPELLINGS = {"-": "− – — ‐ ‑", "*": "· ⋅ ∙ • × ∗ .*", "/": "÷ ∕ ⁄ ./", "^": "** .^", "=": ":="}
_SPELLINGS |= {"<=": "< ≤ ⩽", ">=": "> ≥ ⩾", "|": "∣"}
_SIGNS = {typed: sign for sign, spellings in _SPELLINGS.items() for typed in spellings.split()}
_CLOSING = {"(": ")", "[": "]", "|": "|"}
_ROOTS = {"√": "sqrt", "∛": "cbrt"}
_CONSTANTS = dict.fromkeys(("pi", "π", "Pi", "PI", "M_PI"), PI) | dict.fromkeys(("e", "M_E"), E)
_FUNCTIONS = """abs sqrt cbrt exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh cosh tanh erf min max
    pow square exp2 hypot clip relu sigmoid sec csc cot sech csch coth erfc asinh acosh atanh ln fabs absolute power
    clamp expit minimum fmin maximum fmax arcsin arccos arctan arcsinh arccosh arctanh"""
_CALLABLE = frozenset(_FUNCTIONS.split())
_ACTIVATIONS = ("logistic", "tanh", "atan", "erf", "ramp", "gaussian")


class Migration:
    """Gives the texts of one file, whose variables are `names`, in today's grammar."""

    def __init__(self, names: Iterable[str]) -> None:
        old = [_plain(name.strip()) for name in names]
        self._renamed: dict[str, str] = {}
        for name in old:
            new = name
            if not is_variable_name(name) and is_variable_name(f"{name}_") and name not in _CONSTANTS:
                while new in old:
                    new += "_"
            self._renamed[name] = new

    def name(self, name: str) -> str:
        """A word that is now reserved, such as `and`, gets an underscore."""
        return self._renamed.get(_plain(name.strip()), name)

    def formula(self, text: str) -> str:
        return _formula(text, self._renamed)

    def constant(self, text: str) -> str:
        return _formula(text, {})

    def activation(self, text: str) -> str:
        return text if text in _ACTIVATIONS else _formula(text, {"t": "t"})

    def inequality(self, text: str) -> str:
        """In format 1, < meant <=, and a chain could change direction."""
        reader = _Reader(text, self._renamed)
        sides, signs = [reader.sum()], []
        while reader.next.kind in ("<=", ">="):
            signs.append(reader.take().kind)
            sides.append(reader.sum())
        reader.require(bool(signs) and reader.next.kind == "end")
        printed = to_text(sides[0])
        for i, sign in enumerate(signs):
            if i and sign != signs[i - 1]:
                printed += f" and {to_text(sides[i])}"
            printed += f" {sign} {to_text(sides[i + 1])}"
        pairs = zip(signs, pairwise(expanded(sides)), strict=True)
        margins = [b - a if sign == "<=" else a - b for sign, (a, b) in pairs]
        closed = re.sub("([<>＜＞])(?![=＝])", r"\1=", text)
        return _within_limits(printed, closed, lambda new: parse_inequality(new, self._renamed.values()) == margins)


def _formula(text: str, names: dict[str, str]) -> str:
    reader = _Reader(text, names)
    reader.skip_header()
    body = text[reader.next.column :]
    written = reader.sum()
    reader.require(reader.next.kind == "end")
    meaning = expanded([written])[0]
    return _within_limits(to_text(written), body, lambda new: parse(new, names.values()) is meaning)


def _within_limits(printed: str, old: str, means_the_same: Callable[[str], bool]) -> str:
    """The printed text, or a terser one if that is too long or too deep for today's parser."""
    reason = "it would change its meaning"
    for text in (printed, printed.replace(" + ", "+").replace(" - ", "-"), old):
        try:
            if means_the_same(text):
                return text
        except InputError as error:
            reason = str(error)
    raise InputError(f"a text of format 1 cannot be written in today's grammar: {reason}")


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text)


class _Token(NamedTuple):
    kind: str
    text: str
    column: int
    qualified: bool = False


class _Reader:
    """Reads the graph as written. What format 1 refused as ambiguous (1/2x, e^2x, √2x, |2|x|-1|) has no meaning."""

    def __init__(self, text: str, names: dict[str, str]) -> None:
        if len(text) > limits.FORMULA_LENGTH:
            raise InputError(f"the formula is longer than the limit of {limits.FORMULA_LENGTH:,} characters")
        self.text, self.names = text, names
        styled = {c for c in set(text) if unicodedata.decomposition(c).startswith(("<font>", "<wide>"))}
        self.tokens = []
        for match in _TOKEN.finditer(text.translate({ord(c): _plain(c) for c in styled})):
            if kind := match.lastgroup:
                spelled = _plain(match[kind]).replace("−", "-").replace("⁄", "/")
                kind = _SIGNS.get(match[kind], match[kind]) if kind == "sign" else kind
                self.tokens.append(_Token(kind, spelled, match.start(), match["library"] is not None))
        self.tokens.append(_Token("end", "", len(text)))
        self.position = self.depth = 0
        self.in_bars = self.after_bars = False

    @property
    def next(self) -> _Token:
        return self.tokens[self.position]

    def take(self) -> _Token:
        self.require(self.next.kind != "end")
        self.position += 1
        return self.tokens[self.position - 1]

    def require(self, condition: bool) -> None:
        if not condition:
            excerpt = self.text[max(0, self.next.column - 40) : self.next.column + 30]
            raise InputError(f"{excerpt!r} is no formula of format 1 in the variables of its domain")

    def skip_header(self) -> None:
        shape = "".join("v" if token.kind == "name" else token.kind[0] for token in self.tokens[:80])
        if match := re.match(r"v(\(v(,v)*\))?=", shape):
            self.position = match.end()

    def sum(self) -> Formula:
        total = self.product()
        while self.next.kind in ("+", "-"):
            total = Formula("add" if self.take().kind == "+" else "sub", (total, self.product()))
        return total

    def product(self) -> Formula:
        total, op = self.power(), "mul"
        while True:
            if self.next.kind in ("*", "/"):
                op = "mul" if self.take().kind == "*" else "div"
            elif self.next.kind in ("name", "(", "[", *_ROOTS) or (self.next.kind == "|" and not self.in_bars):
                self.require(op == "mul" and not (self.next.kind == "|" and self.after_bars))
                self.after_bars |= self.next.kind != "|" and self.tokens[self.position - 1].kind == "|"
            else:
                return total
            total = Formula(op, (total, self.power()))

    def power(self) -> Formula:
        self.depth += 1
        self.require(self.depth <= 200)
        negative = False
        while self.next.kind in ("+", "-"):
            negative ^= self.take().kind == "-"
        result = self.atom()
        if self.next.kind == "raised":
            result = Formula("pow", (result, self.literal(self.take())))
        elif self.next.kind == "^":
            self.take()
            result = Formula("pow", (result, self.power()))
            last = self.tokens[self.position - 1]
            is_digits = last.kind == "number" and "/" not in last.text
            if (is_digits or last.text == "π") and self.next.column == last.column + len(last.text):
                self.require(bool(result.args[0].variables) or self.next.kind not in ("name", "("))
        self.depth -= 1
        return Formula("neg", (result,)) if negative else result

    def literal(self, token: _Token) -> Formula:
        digits, _, exponent = token.text.lower().partition("e")
        self.require(len(exponent) <= 9 and len(digits) + abs(int(exponent or 0)) <= 4_000)
        return number(Fraction(token.text if "/" in token.text else Decimal(token.text)))

    def atom(self) -> Formula:
        token = self.take()
        if token.kind == "number":
            return self.literal(token)
        is_bracket_next = self.next.kind in ("(", "[")
        if token.kind in _ROOTS:
            self.depth += 1
            argument = self.atom() if is_bracket_next else self.power()
            self.depth -= 1
            self.require(is_bracket_next or self.next.kind != "name" or self.is_function(self.position))
            return Formula(_ROOTS[token.kind], (argument,))
        is_call = self.is_function(self.position - 1)
        if token.kind == "name" and not is_call:
            return self.name(token)
        exponent = self.function_power() if is_call else None
        opening = self.take() if is_call else token
        self.require(opening.kind in _CLOSING)
        outer, self.in_bars = self.in_bars, opening.kind == "|"
        args = [self.sum()]
        while is_call and self.next.kind == ",":
            self.take()
            args.append(self.sum())
        self.in_bars = outer
        self.require(self.take().kind == _CLOSING[opening.kind])
        if opening.kind == "|":
            args = [Formula("abs", (a,)) for a in args]
        if not is_call:
            return args[0]
        self.require(len(args) == (arity(token.text.lower()) or max(2, len(args))))
        result = call_as_written(token.text.lower(), *args)
        return result if exponent is None else Formula("pow", (result, exponent))

    def is_function(self, position: int) -> bool:
        name, following = self.tokens[position].text, self.tokens[position + 1].kind
        return name.lower() in _CALLABLE and (following in ("(", "[") or name not in self.names)

    def function_power(self) -> Formula | None:
        if self.next.kind not in ("^", "raised"):
            return None
        token = self.take()
        token = self.take() if token.kind == "^" else token
        self.require(token.text.isascii() and token.text.isdigit())
        return self.literal(token)

    def name(self, token: _Token) -> Formula:
        if token.text in _CONSTANTS or (token.qualified and token.text == "E"):
            return _CONSTANTS.get(token.text, E)
        self.require(token.text in self.names and not token.qualified)
        return variable(self.names[token.text])
