"""Which names of a text are variables. A domain or a header says so; without them, the text must show it."""

from __future__ import annotations

import difflib
import functools
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from constructive.errors import InputError
from constructive.formula.names import ABSENT, CALLABLE, UNRESERVED
from constructive.formula.tokens import STARTS_AN_ATOM, Token, error_at, unstyled

_USUAL = frozenset("xyz")  # variables wherever they stand
_LETTER = re.compile(r"[^\W\d_](?:_?[0-9]+|_[^\W\d_])?|\w+\[[0-9]+\]")  # x, x1, x_1, v_x, x[0]
_USUALLY_A_FUNCTION = re.compile("[fghFGHΑ-Ω]")
_GREEK = "alpha beta gamma delta epsilon zeta eta theta kappa lambda mu nu xi rho sigma tau phi chi psi omega"
# Names that mean something else in another notation, and what to say of them.
_TAKEN_ELSEWHERE = {
    "float|double|int|long": "leave out the cast",
    "E": "write e for the constant",
    "[iI]": "formulas have no imaginary unit",
    "M_(?:PI_[24]|[12]_PI|2_SQRTPI|SQRT1?_?2|LN2|LN10|LOG2E|LOG10E)|(?:DBL|FLT)_[A-Z]+": "write the constant's value",
    "Degree|EulerGamma|GoldenRatio|Catalan|True|False|TRUE|FALSE|true|false|None": "write the constant's value",
}


class Vocabulary(NamedTuple):
    """The names that a text may use beside those of functions and constants. With no `names`, any is a variable."""

    names: frozenset[str] | None = None
    networks: frozenset[str] = frozenset()
    parameters: frozenset[str] = frozenset()


class Scope:
    """The names of one text. `names`, if given, are the only variables that it may use beside the `parameters`."""

    def __init__(self, text: str, tokens: Sequence[Token], vocabulary: Vocabulary) -> None:
        self.text, self.tokens = text, tokens
        self.names, self.networks, self.parameters = vocabulary
        self.declared = self.parameters.union(self.names or ())
        self.source = "has no range in the domain, which has"
        self.used: dict[str, Token] = {}
        self._bound: list[tuple[str, frozenset[str]]] = []  # each name, with those that were declared before it

    @functools.cached_property
    def plain_text(self) -> str:
        return unstyled(self.text)

    def error(self, token: Token, reason: str) -> InputError:
        return error_at(self.text, token.column, reason)

    def declare(self, inputs: Sequence[str]) -> None:
        """Take the names of a header as the variables, unless a domain has given them."""
        if inputs and self.names is None:
            self.names = frozenset(inputs)
            self.declared |= self.names
            self.source = "is not among the inputs of the header, which has"

    def bind(self, name: str) -> None:
        """Let the name be the variable of a root or an integral, until `unbind`."""
        self._bound.append((name, self.declared))
        self.declared |= {name}

    def unbind(self) -> None:
        _, self.declared = self._bound.pop()

    def admit(self, token: Token, is_before_bracket: bool) -> None:
        """Raise InputError unless the name can be a variable."""
        name = token.text
        if not token.qualified and any(name == bound for bound, _ in self._bound):
            return
        if token.qualified or name not in self.declared:
            if name.lower() in ("inf", "infinity", "nan", "oo"):
                raise self.error(token, f"{name} is not a finite number")
            if is_before_bracket and (token.qualified or not self.has_a_value(name)):
                raise self.error(token, self.unknown_function(name))
            if token.qualified:
                raise self.error(token, f"unknown constant {name}: the constants are pi and e")
            if self.names is not None:
                known = ", ".join(sorted(self.names))
                reason = f"{name} {self.source} {known}" if known else f"{name} is no constant"
                product = _as_product(name, self.names)
                raise self.error(token, reason + (f": did you mean {product}?" if product else self.of_networks))
        self.used.setdefault(name, token)

    def unknown_function(self, name: str) -> str:
        """The message for a name that is used as a function, with the likeliest way forward."""
        near = difflib.get_close_matches(name[:40].lower(), CALLABLE | UNRESERVED, 1, 0.75)
        product = _as_product(name, self.names or _USUAL)
        if name.lower() in ABSENT:
            hint = ABSENT[name.lower()]
        elif _LETTER.fullmatch(name):
            hint = f"write out its formula, or write {name}*(…) if {name} is a variable"
        elif product and not product.endswith("(e)"):  # sine is no sin(e)
            hint = f"did you mean {product}?"
        elif near:
            hint = f"did you mean {near[0]}?"
        else:
            hint = f"the functions are {', '.join(sorted({*CALLABLE.values(), *UNRESERVED.values()}))}"
        return f"unknown function {name}: {hint}{self.of_networks}"

    @property
    def of_networks(self) -> str:
        """What a message about an unknown name adds."""
        return f". No network has that name: they are {', '.join(sorted(self.networks))}" if self.networks else ""

    def is_network(self, token: Token) -> bool:
        return not token.qualified and token.text.partition("[")[0] in self.networks

    def unreserved(self, token: Token) -> str | None:
        """The function, such as `diff` or `gamma`, that the name is if a parenthesis follows."""
        name = UNRESERVED.get(token.text.lower()) if token.kind == "name" else None
        return name if name and (token.qualified or not self.has_a_value(token.text)) else None

    def has_a_value(self, name: str) -> bool:
        """Whether the name is a variable, or is somewhere not followed by what could be its argument."""
        return name in self.declared or name in _USUAL or name in self._evidence[0]

    def stands_alone(self, name: str) -> bool:
        """Whether the name is a variable, or has somewhere no factor directly on either side."""
        return name in self.declared or name in self._evidence[1]

    def may_follow_a_factor(self, name: str) -> bool:
        """As in 2x and 2theta, but not in `30 deg` or `x mod -y`."""
        return bool(_LETTER.fullmatch(name)) or name in _GREEK.split() or self.stands_alone(name)

    def may_precede_a_factor(self, name: str) -> bool:
        """As in `a x`, but not in `f x` or `sinc x`."""
        return bool(_LETTER.fullmatch(name) and not _USUALLY_A_FUNCTION.fullmatch(name)) or self.stands_alone(name)

    @functools.cached_property
    def _evidence(self) -> tuple[set[str], set[str]]:
        """The names that somewhere have no factor after them, and those that also have none before them."""
        last, alone = set(), set()
        for i, token in enumerate(self.tokens):
            if token.kind == "name" and not self._may_have_an_argument(i):
                last.add(token.text)
                if self.tokens[i - 1].kind not in ("number", "fraction", "name", "raised", ")", "]", "|"):
                    alone.add(token.text)
        return last, alone

    def _may_have_an_argument(self, position: int) -> bool:
        """Whether a factor follows this name, directly or after a power as in sinc^2(x)."""
        after = position + 1
        if self.tokens[after].kind == "raised":
            after += 1
        elif self.tokens[after].kind == "^":
            if self.tokens[after + 1].kind != "number":
                return True
            after += 2
        return self.tokens[after].kind in STARTS_AN_ATOM

    def refuse_unclear_names(self) -> None:
        """Once the text is read: an undeclared name that reads as something else is more likely that."""
        self._refuse_log_beside_ln()
        for name, token in self.used.items():
            array, bracket, _ = name.partition("[")
            if bracket and array in self.used:
                raise self.error(token, f"{array} is used both as a number and with an index")
            if self.names is None and name not in self.parameters and (advice := self._other_reading(name)):
                hint = f"{advice}, or give {name} a range in the domain if it is one variable"
                raise self.error(token, f"{name} is ambiguous: {hint}")

    def _refuse_log_beside_ln(self) -> None:
        """Whoever writes both may mean the base 10 by log, as a calculator does."""
        names = (token for token in self.tokens if token.kind == "name" and not token.qualified)
        functions = {token.text.lower(): token for token in names if token.text not in self.declared}
        if "ln" in functions and "log" in functions:
            raise self.error(functions["log"], "log beside ln is ambiguous: write log10, or ln for both")

    def _other_reading(self, name: str) -> str | None:
        for pattern, advice in _TAKEN_ELSEWHERE.items():
            if re.fullmatch(pattern, name):
                return advice
        if re.fullmatch(r"[A-Z][a-z]\w*\[.*", name):
            return f"there is no function {name.partition('[')[0]}: write its value"
        # Pasting x² + x can flatten it to x2 + x.
        stem, digit = name[:-1], self.text[self.used[name].end - 1]
        if digit in "23456789" and stem in self.used and f"{stem}1" not in self.used:
            return f"write {stem}^{digit} or {stem}*{digit}"
        product = _as_product(name, {*self.used, *_USUAL} - {name})
        return product and f"write {product}"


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
