"""The grammar. Text is read and never run; what could mean two things is refused.

formula     = [name ["(" name {"," name} ")"] "="] sum
sum         = product {("+" | "-") product}
product     = factor {["*" | "/"] factor}             `products` says where the * may be left out
factor      = {"+" | "-" | "√"} atom ["^" factor | superscript]
atom        = number | name | [function ["^" integer] | "√"] ("(" sum {"," sum} ")" | "|" sum "|")
            | "where" "(" comparisons "," sum "," sum ")"         `comparisons` has their rules
            | network ["(" sum {"," sum} ")"] ["[" integer "]"]

The result is the graph as written: no arithmetic is carried out, and shorthand stays a `call`.
"""

from __future__ import annotations

import re
from decimal import Decimal
from fractions import Fraction

from constructive import limits
from constructive.formula.calls import bound_name, closed_as_written, derivative_as_written, use_as_written
from constructive.formula.comparisons import Chain, all_comparisons, conditions
from constructive.formula.cursor import ONLY_BETWEEN_ARGUMENTS, Cursor
from constructive.formula.names import BINDERS, CALLABLE, CONSTANTS, OF_NUMBERS, OPERATORS, arity, call_as_written
from constructive.formula.printer import number_text
from constructive.formula.products import Factor, require_no_flattened_power, require_one_reading
from constructive.formula.scope import Scope, Vocabulary
from constructive.formula.table import FUNCTIONS
from constructive.formula.tokens import CLOSING, STARTS_AN_ATOM, Token
from constructive.formula.tree import E, Formula, number, variable, walk

_ROOTS = {"√": "sqrt", "∛": "cbrt"}
_EQUATION = "this is an equation: give only the formula to approximate"
_NEW_LINE = "this line is ambiguous: write * for a product, and give several formulas or inequalities as a list"


class Reader(Cursor):
    """Reads one text, once.

    A level of nesting takes four of Python's frames (sum, product, factor, atom). With a fifth, the deepest
    formula within the limit would not fit on Python's stack.
    """

    def __init__(self, text: str, vocabulary: Vocabulary) -> None:
        super().__init__(text)
        self.scope = Scope(text, self.tokens, vocabulary)
        self.in_bars = self.after_bars = False

    def formula(self) -> Formula:
        """The whole text as one formula."""
        self.scope.declare(self.header())
        result = self.sum()
        self.finish({",": ONLY_BETWEEN_ARGUMENTS, "=": _EQUATION, "==": _EQUATION})
        self.scope.refuse_unclear_names()
        return result

    def comparisons(self) -> list[Chain]:
        """The whole text as chains that must all hold."""
        chains = all_comparisons(self, self.sum)
        self.scope.refuse_unclear_names()
        return chains

    def header(self) -> tuple[str, ...]:
        """Pass over `y =` or `f(x, y) =`, and return the names between the parentheses."""
        start = self.tokens[: 2 * limits.VARIABLES + 3]
        shape = "".join("n" if t.kind == "name" else t.kind if len(t.kind) == 1 else "?" for t in start)
        match = re.match(r"n(\(n(,n)*\))?=", shape)
        if match is None:
            return ()
        self.position = match.end()
        function, *inputs = (token for token in start[: self.position] if token.kind == "name")
        body = {token.text for token in self.tokens[self.position :] if token.kind == "name"}
        if function.text in (FUNCTIONS if inputs else body) or self.scope.is_network(function):
            raise self.error(self.previous, _EQUATION)
        names: list[str] = []
        for token in inputs:
            if token.text in CONSTANTS:
                raise self.error(token, f"{token.text} is a constant, and cannot name an input")
            if token.text in names:
                raise self.error(token, f"the input {token.text} is named twice")
            # The x of f(x) = x[0] + x[1] stands for its entries. Of two indices, the shorter is the smaller.
            entries = [name for name in body if name.startswith(f"{token.text}[")]
            names += sorted(entries, key=lambda name: (len(name), name)) or [token.text]
        return tuple(names)

    def sum(self) -> Formula:
        total = self.product()
        while self.next.kind in ("+", "-"):
            total = Formula("add" if self.take().kind == "+" else "sub", (total, self.product()))
        return total

    def product(self) -> Formula:
        left = self.factor()
        total, dividend = left.formula, None
        while True:
            token = self.next
            if token.kind in ("*", "/"):
                self.take()
                right = self.factor()
                require_no_flattened_power(left, token, right, self.scope)
                dividend = total if token.kind == "/" else None
            elif token.kind in STARTS_AN_ATOM and not (token.kind == "|" and self.in_bars):
                if self.starts_a_line(self.position):
                    raise self.error(token, _NEW_LINE)
                self.refuse_unclear_bars(token)
                right = self.factor()
                require_one_reading(left, right, dividend, self.scope)
            else:
                return total
            total = Formula("div" if token.kind == "/" else "mul", (total, right.formula))
            left = right

    def refuse_unclear_bars(self, factor: Token) -> None:
        """|2|x|-1| is |2| times x times |-1|, or has one pair of bars inside the other."""
        if factor.kind == "|" and self.after_bars:
            raise self.error(factor, "these bars are ambiguous: write abs(…), or * between factors")
        self.after_bars |= factor.kind != "|" and self.previous.kind == "|"

    def factor(self) -> Factor:
        """An atom with its signs, roots and exponents, which apply from the right."""
        outer_depth = self.depth
        negative = self.signs()
        first = self.next
        # Each operation that waits for its last operand, with the operands that it has.
        waiting: list[tuple[str, tuple[Formula, ...]]] = []
        carets: list[Token] = []
        while True:
            if self.next.kind in _ROOTS and self.tokens[self.position + 1].kind != "(":
                waiting.append((_ROOTS[self.take().kind], ()))
            else:
                before, start = self.previous, self.next
                result = self.atom()
                if self.next.kind != "^":
                    break
                carets.append(self.take())
                waiting.append(("pow", (result,)))
            self.descend()
            if self.signs():
                waiting.append(("neg", ()))
        ends_with_its_parenthesis = len(waiting) == 1 and before.kind == "^" and start.kind == "("
        if self.next.kind == "raised":
            result = Formula("pow", (result, self.literal(self.take())))
            ends_with_its_parenthesis = False
        if len(carets) > 1 and any(caret.text == ".^" for caret in carets):
            raise self.error(carets[1], "MATLAB reads a.^b.^c from the left: write (a^b)^c or a^(b^c)")
        for op, operands in reversed(waiting):
            result = Formula(op, (*operands, result))
        self.depth = outer_depth
        return Factor(result, negative, first, self.previous, bool(waiting) and not ends_with_its_parenthesis)

    def signs(self) -> bool:
        """Take any signs, and say whether they negate."""
        negative = False
        while self.next.kind in ("+", "-"):
            negative ^= self.take().kind == "-"
        return negative

    def literal(self, token: Token) -> Formula:
        """A number that the printer would write as a ratio or with a sign is that operation, as written."""
        if token.kind == "fraction":
            return _ratio(Fraction(token.text))
        if _digits(token.text) > limits.DIGITS:
            raise self.error(token, f"this number is too large or long: the limit is {limits.DIGITS:,} digits")
        value = Fraction(Decimal(token.text))
        size = abs(value)
        result = _ratio(size) if size.denominator > 1 and "/" in number_text(size) else number(size)
        return Formula("neg", (result,)) if value < 0 else result

    def atom(self) -> Formula:
        is_exponent = self.previous.kind == "^"
        token = self.take()
        if token.kind in ("number", "fraction"):
            return self.literal(token)
        if token.kind == "name" and not self.is_function(token):
            return self.name(token)
        power = self.function_power(token) if token.kind == "name" else None
        opening = self.opening(token)
        outer_depth, outer_bars = self.depth, self.in_bars
        if not (is_exponent and token.kind == "("):  # a power and the parentheses of its exponent are one level
            self.descend()
        self.in_bars = opening.kind == "|"
        operator = self.operator(token)
        args = conditions(self, self.sum) if operator == "where" else [self.sum()]
        while token.kind == "name" and self.next.kind == ",":
            self.refuse_decimal_comma(token)
            if operator in BINDERS and len(args) == 2:
                self.scope.unbind()
            args.append(self.sum())
        self.depth, self.in_bars = outer_depth, outer_bars
        self.close(opening)
        if opening.kind == "|":
            args = [Formula("abs", (a,)) for a in args]
        if token.kind == "name":
            result = self.call(token, args)
            return result if power is None else Formula("pow", (result, power))
        if token.kind == "[":
            self.refuse_unclear_brackets(token, args[0])
        return Formula(_ROOTS[token.kind], (args[0],)) if token.kind in _ROOTS else args[0]

    def operator(self, token: Token) -> str | None:
        """The unreserved function whose parenthesis was just taken, if any. The variable that it has is now bound."""
        name = self.scope.unreserved(token)
        if name in BINDERS:
            comma = self.parentheses.first_commas.get(self.position - 1, len(self.tokens))
            self.scope.bind(bound_name(token, self.tokens[comma + 1 : comma + 3], self.scope))
        return name

    def opening(self, token: Token) -> Token:
        """The bracket or bar that the token is, or that follows it if it is a function."""
        opening = self.take() if token.kind == "name" or token.kind in _ROOTS else token
        if opening.kind in CLOSING:
            return opening
        if token.kind == "name":
            raise self.error(token, f"{token.text} needs parentheses, as in {token.text}(x)")
        found = "the formula ends" if token.kind == "end" else f"found {token.text!r}"
        raise self.error(token, f"expected a number, a name or a parenthesis, but {found}")

    def refuse_unclear_brackets(self, opening: Token, inside: Formula) -> None:
        """Square brackets group a sum or a call, as in 2[1 + sin(x)]. [x] and [x/2] are also integer parts."""
        if not any(node.op in ("add", "sub", "call", *FUNCTIONS) for node in walk([inside])):
            raise self.error(opening, "these brackets could be an index or an integer part: use parentheses to group")

    def refuse_decimal_comma(self, function: Token) -> None:
        """Take a comma. In max(0,5*x) it parts two arguments; in max(0,5,x) it may be a decimal one."""
        before, comma, after = self.tokens[self.position - 1 : self.position + 2]
        self.take()
        tight = before.end == comma.column and comma.end == after.column
        if tight and before.text.isdigit() and after.text.isdigit() and function.text.lower() in OF_NUMBERS:
            wanted = arity(function.text.lower())
            further = self.tokens[self.position + 1].kind == "," or self.tokens[self.position - 3].kind == ","
            if wanted == 1 or (further and wanted is None):
                raise self.error(comma, f"{ONLY_BETWEEN_ARGUMENTS}, or put a space after the comma")

    def is_function(self, token: Token) -> bool:
        if self.scope.is_network(token) or self.scope.unreserved(token):
            return self.next.kind == "("
        is_variable = token.text in self.scope.declared and self.next.kind not in ("(", "[")
        return token.text.lower() in CALLABLE and not is_variable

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
        if self.scope.is_network(token):
            return self.network(token, args)
        name = token.text.lower()
        if name in OPERATORS:
            as_written = derivative_as_written if OPERATORS[name] == "diff" else closed_as_written
            return as_written(token, args, self.scope)
        if token.text in ("I0", "I1", "J0", "J1") and not token.qualified:  # As often, these name a current.
            raise self.error(token, f"this is ambiguous: write {token.text}*(…), or {name}(…) for the Bessel function")
        if OF_NUMBERS[name] == "log" and len(args) == 2:
            raise self.error(token, "log with two arguments is ambiguous: write log(x)/log(base)")
        wanted = arity(name)
        if len(args) != (wanted or max(2, len(args))):
            count = {None: "two or more arguments", 1: "one argument"}.get(wanted, f"{wanted} arguments")
            raise self.error(token, f"{token.text} takes {count}, not {len(args)}")
        if self.previous.kind == "|" and self.next.kind in ("^", "raised"):
            raise self.error(self.next, f"this power is ambiguous: write {name}(|x|^a) or {name}(|x|)^a")
        return call_as_written(name, *args)

    def network(self, token: Token, args: list[Formula]) -> Formula:
        use, taken = use_as_written(token, args, self.tokens[self.position : self.position + 3], self.scope)
        self.position += taken
        return use

    def name(self, token: Token) -> Formula:
        if self.scope.is_network(token):
            return self.network(token, [])
        if token.text in CONSTANTS or (token.qualified and token.text == "E"):
            return CONSTANTS.get(token.text, E)
        self.scope.admit(token, is_before_bracket=self.next.kind in ("(", "["))
        return variable(token.text)


def _ratio(value: Fraction) -> Formula:
    return Formula("div", (number(value.numerator), number(value.denominator)))


def _digits(literal: str) -> int:
    """How many digits the number has when it is written out with no exponent."""
    mantissa, _, exponent = literal.replace("_", "").lower().partition("e")
    if len(exponent) > 9:
        return limits.DIGITS + 1
    whole, _, decimals = mantissa.partition(".")
    shift = int(exponent or 0)
    return max(len(whole) + shift, 0) + max(len(decimals) - shift, 0)
