"""The grammar. Text is read and never run; what could mean two things is refused.

sum     = product {("+" | "-") product}
product = signed {("*" | "/") signed | power}        the bare `power` is a product such as 2x
signed  = {"+" | "-"} power
power   = atom ["^" signed | superscript]
atom    = number | name | function ["^" integer] "(" sum {"," sum} ")" | "(" sum ")" | "|" sum "|" | "√" power
"""

from __future__ import annotations

import difflib
import functools
import re
from collections.abc import Collection
from fractions import Fraction
from itertools import pairwise

from constructive import limits
from constructive.errors import InputError
from constructive.formula.names import ABSENT, CALLABLE, CONSTANTS, arity, call
from constructive.formula.printer import brief
from constructive.formula.tokens import Token, error_at, tokens
from constructive.formula.tree import FUNCTIONS, E, Formula, apply, number, variable

_STARTS_AN_ATOM = {"number", "fraction", "name", "(", "[", "√", "∛", "|"}
_CLOSING = {"(": ")", "[": "]"}
_EQUATION = "this is an equation: give only the formula to approximate"
_COMMA = "a comma only separates arguments, as in min(x, y); write a decimal with a point, as in 0.5"


def parse(text: str, names: Collection[str] | None = None) -> Formula:
    """The formula that the text denotes. `names`, if given, are the only variables that it may use."""
    return _parse(text, None if names is None else frozenset(names))


@functools.lru_cache(maxsize=256)
def _parse(text: str, names: frozenset[str] | None) -> Formula:
    parser = _Parser(text, names)
    parser.skip_left_side()
    formula = parser.side()
    parser.finish()
    return formula


def parse_inequality(text: str, names: Collection[str] | None = None) -> list[Formula]:
    """Formulas that are all >= 0 exactly where a chain such as `1 <= x^2 + y^2 <= 4` holds; < reads as <=."""
    parser = _Parser(text, None if names is None else frozenset(names))
    sides, signs = [parser.side()], []
    while parser.next.kind in ("<=", ">="):
        signs.append(parser.take().kind)
        sides.append(parser.side())
    if not signs:
        raise parser.error(parser.next, "expected an inequality with <= or >=, such as x^2 + y^2 <= 1")
    parser.finish()
    return [b - a if sign == "<=" else a - b for sign, (a, b) in zip(signs, pairwise(sides), strict=True)]


def is_variable_name(name: str) -> bool:
    """Whether the text, as it stands, reads as one variable."""
    try:
        return parse(name, [name]) is variable(name)
    except InputError:
        return False


class _Parser:
    def __init__(self, text: str, names: frozenset[str] | None) -> None:
        self.text, self.names = text, names
        self.tokens = list(tokens(text))
        self.position = self.depth = 0
        self.in_bars = self.after_bars = False
        self.used: dict[str, Token] = {}
        if self.next.kind == "end":
            raise InputError("the formula is empty")

    @property
    def next(self) -> Token:
        return self.tokens[self.position]

    def take(self) -> Token:
        self.position += 1
        return self.tokens[self.position - 1]

    def error(self, token: Token, reason: str) -> InputError:
        return error_at(self.text, token.column, reason)

    def skip_left_side(self) -> None:
        """Pass over `y =` or `f(x, y) =`."""
        shape = "".join(t.kind[:2] if t.kind == "name" else t.kind[0] for t in self.tokens[:80])
        if match := re.match(r"na(\(na(,na)*\))?=", shape):
            self.position = len(match[0].replace("na", "n"))
            name = self.tokens[0].text
            if name in ({t.text for t in self.tokens[2:]} if self.position == 2 else FUNCTIONS):
                raise self.error(self.tokens[self.position - 1], _EQUATION)

    def finish(self) -> None:
        if self.next.kind != "end":
            reasons = {",": _COMMA, "=": _EQUATION, ")": "this ) closes no parenthesis"}
            raise self.error(self.next, reasons.get(self.next.kind, f"unexpected {self.next.text!r}"))
        if self.names is None:
            self.refuse_joined_names()

    def refuse_joined_names(self) -> None:
        """Without a domain, a name that reads as a product is more likely one than a new variable."""
        for name, token in self.used.items():
            if product := _as_product(name, {*self.used, *"xyz"} - {name}):
                hint = f"write {product}, or give {name} a range in the domain if it is one variable"
                raise self.error(token, f"{name} is ambiguous: {hint}")

    def side(self) -> Formula:
        try:
            return self.sum()
        except RecursionError:  # the caller had already used most of Python's stack
            raise InputError("the formula is nested too deeply") from None

    def sum(self) -> Formula:
        total = self.product()
        while self.next.kind in ("+", "-"):
            total = apply("add" if self.take().kind == "+" else "sub", total, self.product())
        return total

    def product(self) -> Formula:
        total = self.power()
        divided: tuple[Formula, Formula] | None = None
        while True:
            token = self.next
            if token.kind in ("*", "/"):
                self.take()
                factor = self.power()
                divided = (total, factor) if token.kind == "/" else None
                total = total / factor if divided else total * factor
            elif token.kind in _STARTS_AN_ATOM and not (token.kind == "|" and self.in_bars):
                if token.kind in ("number", "fraction"):
                    raise self.error(token, f"an operator is missing before {token.text}: write * or +")
                self.refuse_unclear_bars(token)
                factor = self.power()
                if divided:
                    a, b = divided
                    ways = f"({brief(a)})/({brief(b * factor)}) or ({brief(a)}/{brief(b)})*{brief(factor)}"
                    raise self.error(token, f"this is ambiguous: use parentheses, as in {ways}")
                total = total * factor
            else:
                return total

    def refuse_unclear_bars(self, factor: Token) -> None:
        """|2|x|-1| is |2| times x times |-1|, or has one pair of bars inside the other."""
        if factor.kind == "|" and self.after_bars:
            raise self.error(factor, "these bars are ambiguous: write abs(…), or * between factors")
        self.after_bars |= factor.kind != "|" and self.tokens[self.position - 1].kind == "|"

    def power(self) -> Formula:
        """Signs, an atom and its exponent."""
        self.depth += 1
        if self.depth > limits.NESTING:
            raise self.error(self.next, f"the formula is nested deeper than the limit of {limits.NESTING}")
        negative = False
        while self.next.kind in ("+", "-"):
            negative ^= self.take().kind == "-"
        result = self.atom()
        if self.next.kind == "raised":
            result **= self.literal(self.take())
        elif self.next.kind == "^":
            self.take()
            exponent = self.power()
            self.refuse_unclear_reach(result, exponent)
            result **= exponent
        self.depth -= 1
        return -result if negative else result

    def refuse_unclear_reach(self, base: Formula, exponent: Formula) -> None:
        """e^2x is as often meant for e^(2x) as for (e^2)x; nobody means that by x^2y."""
        last, token = self.tokens[self.position - 1], self.next
        touches = (last.kind == "number" or last.text == "π") and token.column == last.column + len(last.text)
        if touches and token.kind in ("name", "(") and not base.variables:
            power, rest = brief(exponent), token.text if token.kind == "name" else "(…)"
            ways = f"{brief(base)}^({power}*{rest}) or ({brief(base)}^{power})*{rest}"
            raise self.error(token, f"this is ambiguous: use parentheses, as in {ways}")

    def literal(self, token: Token) -> Formula:
        digits, _, exponent = token.text.lower().partition("e")
        if len(exponent) > 9 or len(digits) + abs(int(exponent or 0)) > limits.DIGITS:
            raise self.error(token, f"this number is too large or long: the limit is {limits.DIGITS:,} digits")
        return number(Fraction(token.text))

    def atom(self) -> Formula:
        token = self.take()
        if token.kind in ("number", "fraction"):
            return self.literal(token)
        if token.kind in ("√", "∛"):
            return self.root(token)
        if token.kind == "name" and not self.is_function(token):
            return self.name(token)
        power, opening = None, token
        if token.kind == "name":
            power = self.function_power(token)
            opening = self.take()
            if opening.kind not in _CLOSING and opening.kind != "|":
                raise self.error(token, f"{token.text} needs parentheses, as in {token.text}(x)")
        elif token.kind not in _CLOSING and token.kind != "|":
            found = "the formula ends" if token.kind == "end" else f"found {token.text!r}"
            raise self.error(token, f"expected a number, a name or a parenthesis, but {found}")
        outer, self.in_bars = self.in_bars, opening.kind == "|"
        args = [self.sum()]
        while token.kind == "name" and self.next.kind == ",":
            self.refuse_decimal_comma(token)
            args.append(self.sum())
        self.in_bars = outer
        self.close(opening)
        if opening.kind == "|":
            args = [apply("abs", a) for a in args]
        result = self.call(token, args) if token.kind == "name" else args[0]
        return result if power is None else result**power

    def close(self, opening: Token) -> None:
        closing = _CLOSING.get(opening.kind, "|")
        token = self.take()
        if token.kind == ",":
            raise self.error(token, _COMMA)
        if token.kind != closing:
            raise self.error(token, f"expected {closing} to close the {opening.text} of column {opening.column + 1}")

    def refuse_decimal_comma(self, function: Token) -> None:
        """Take a comma. In max(0,5*x) it parts two arguments; in max(0,5,x) it may be a decimal one."""
        before, comma, after = self.tokens[self.position - 1 : self.position + 2]
        self.take()
        tight = before.column + len(before.text) == comma.column == after.column - 1
        if tight and before.text.isdigit() and after.text.isdigit():
            wanted = arity(function.text.lower())
            further = self.tokens[self.position + 1].kind == "," or self.tokens[self.position - 3].kind == ","
            if wanted == 1 or (further and wanted is None):
                raise self.error(comma, f"{_COMMA}, or put a space after the comma")

    def root(self, sign: Token) -> Formula:
        grouped = self.next.kind in _CLOSING
        self.depth += 1
        argument = self.atom() if grouped else self.power()
        self.depth -= 1
        name = "sqrt" if sign.kind == "√" else "cbrt"
        if not grouped and self.next.kind == "name" and not self.is_function(self.next):
            inner, rest = brief(argument), self.next.text
            ways = f"{name}({inner}*{rest}) or {name}({inner})*{rest}"
            raise self.error(self.next, f"this is ambiguous: use parentheses, as in {ways}")
        return apply(name, argument)

    def is_function(self, token: Token) -> bool:
        declared = token.text in (self.names or ()) and self.next.kind not in _CLOSING
        return token.text.lower() in CALLABLE and not declared

    def function_power(self, function: Token) -> Formula | None:
        """The 2 of sin^2(x)."""
        if self.next.kind not in ("^", "raised"):
            return None
        token = self.take()
        token = self.take() if token.kind == "^" else token
        if not token.text.isdigit():
            name = function.text
            ways = f"{name}(x)^(-1) for the reciprocal, or a name such as asin(x) for the inverse"
            raise self.error(token, f"this power of {name} is ambiguous: write {ways}")
        return self.literal(token)

    def call(self, token: Token, args: list[Formula]) -> Formula:
        name = token.text.lower()
        if name == "log" and len(args) == 2:
            raise self.error(token, "log with two arguments is ambiguous: write log(x)/log(base)")
        wanted = arity(name)
        if len(args) != (wanted or max(2, len(args))):
            count = {None: "two or more arguments", 1: "one argument"}.get(wanted, f"{wanted} arguments")
            raise self.error(token, f"{token.text} takes {count}, not {len(args)}")
        return call(name, *args)

    def name(self, token: Token) -> Formula:
        name = token.text
        if name in CONSTANTS or (token.qualified and name == "E"):
            return CONSTANTS.get(name, E)
        if name in (self.names or ()) and not token.qualified:
            return variable(name)
        if name.lower() in ("inf", "infinity", "nan", "oo"):
            raise self.error(token, f"{name} is not a finite number")
        product = _as_product(name, self.names or "xyz")
        if self.seems_called(token):
            near = difflib.get_close_matches(name[:40].lower(), CALLABLE, 1)
            guess = near[0] if near and not name.endswith(near[0]) else product or f"{name}*(…)"
            hint = ABSENT.get(name.lower(), f"did you mean {guess}?")
            raise self.error(token, f"unknown function {name}: {hint}")
        if token.qualified:
            raise self.error(token, f"unknown constant {name}: the constants are pi and e")
        if self.names is not None:
            known = ", ".join(sorted(self.names))
            reason = f"{name} has no range in the domain, which has {known}" if known else f"{name} is no constant"
            raise self.error(token, reason + (f": did you mean {product}?" if product else ""))
        if name == "E" and self.next.kind == "^" and self.tokens[self.position + 1].kind != "number":
            raise self.error(token, "E is ambiguous: write e for the constant, or give E a range in the domain")
        self.used.setdefault(name, token)
        return variable(name)

    def seems_called(self, token: Token) -> bool:
        """x(x + 1) is a product, but f(x + 1), sine(x + 1) and J0(x) are calls."""
        if self.next.kind not in _CLOSING or token.text in self.used:
            return False
        inside = [t.kind for t in self.tokens[self.position + 1 : self.position + 3]]
        return inside in (["name", ")"], ["name", ","]) or not re.fullmatch(r"[a-ei-zA-EI-Zα-ω]\d*", token.text)


def _as_product(name: str, variables: Collection[str]) -> str | None:
    """How to write a name such as xy, xe, ωt or sin2x, if it is other names run together."""
    if len(name) > 16:
        return None
    if re.fullmatch("[α-γε-ω][a-z]", name):  # δx is one name
        return "*".join(name)
    factors = "|".join(map(re.escape, sorted({*variables, "pi", "e"}, key=len, reverse=True)))
    functions = "|".join(sorted(CALLABLE, key=len, reverse=True))
    match = re.fullmatch(rf"((?:{factors})*?)(?:({functions})([0-9]*(?:{factors})*))?", name)
    if match is None:
        return None
    parts = re.findall(factors, match[1])
    if match[2]:
        parts.append(f"{match[2]}({'*'.join(re.findall(f'{factors}|[0-9]+', match[3])) or '…'})")
    return None if parts == [name] else "*".join(parts)
