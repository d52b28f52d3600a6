"""Where the * of a product may be left out: only in the forms that have one reading.

Each of the two factors, and the seam between them, must be of a kind that is listed here.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from constructive.formula.printer import brief
from constructive.formula.scope import Scope
from constructive.formula.tokens import DASHES, Token
from constructive.formula.tree import E, Formula

# What a number goes on with in some notation, whatever the variables are, and how to write that number.
_REST_OF_A_NUMBER = {
    re.compile(rf"\s*[eE]\s*(?:\^?\s*[-+{DASHES}]?\s*[0-9]|⁻)|[dD][-+{DASHES}]?[0-9]"): "like 2e-3, with no spaces",
    re.compile(r"(?<=0)(?<![0-9.]0)[xXbBoO][0-9a-fA-F.]"): "in decimal digits",
}
# The same, unless the name is known to be a variable: 2f, 2L, 2u, 1f0, 1q-3, 2j and the x10 of 2x10^3.
_SUFFIX = re.compile(r"[fFqQ][0-9]*|[dDlLuUjJ]")
_TIMES_TEN = ("x10", "X10")
# A pasted 1.38×10⁻²³ or 6.02×10²³ may have lost its superscript, and a pasted 6.674(15) has its uncertainty.
_FLATTENED_POWER = re.compile(rf"\s*[×·⋅]\s*10[-{DASHES}][0-9]")
_FLATTENED_AFTER_DECIMALS = re.compile(r"\s*×\s*10[0-9]{1,2}(?![0-9.])")
_UNCERTAINTY = re.compile(r"\([0-9]+\)")


class Factor(NamedTuple):
    """A factor as it was typed. `first` is its first token after any signs.

    It is `open_ended` if nothing marks the end of its exponent or of what is under its root: e^2, √x.
    """

    unsigned: Formula
    negative: bool
    first: Token
    last: Token
    open_ended: bool

    @property
    def formula(self) -> Formula:
        return Formula("neg", (self.unsigned,)) if self.negative else self.unsigned

    @property
    def base(self) -> Formula:
        return self.unsigned.args[0] if self.unsigned.op == "pow" else self.unsigned


def require_one_reading(left: Factor, right: Factor, dividend: Formula | None, scope: Scope) -> None:
    """Raise InputError unless `left right` can only be their product. `left` divides `dividend`, if there is one."""
    reason = (
        _unclear_number(left, right, scope)
        or _unclear_name(left, right, scope)
        or _unclear_arguments(left, right)
        or _unclear_reach(left, right, dividend)
    )
    if reason:
        raise scope.error(right.first, reason)


def require_no_flattened_power(left: Factor, sign: Token, right: Factor, scope: Scope) -> None:
    """Raise InputError if `left sign right` looks like a number times a power of ten whose exponent is not raised."""
    if left.last.kind != "number":
        return
    forms = [_FLATTENED_POWER, _FLATTENED_AFTER_DECIMALS] if "." in left.last.text else [_FLATTENED_POWER]
    if any(form.match(scope.plain_text, sign.column) for form in forms):
        ways = f"write a power of ten like 1.38e-23, or * in the place of {sign.text} for a product"
        raise scope.error(right.first, f"this is ambiguous: {ways}")


def _unclear_number(left: Factor, right: Factor, scope: Scope) -> str | None:
    """A number comes first in a product, and what follows it must not look like the rest of it."""
    digits, name = left.last, right.first
    if name.kind in ("number", "fraction"):
        return f"an operator is missing before {name.text}: write * or +"
    if digits.kind == "number" and "." in digits.text and _UNCERTAINTY.match(scope.plain_text, digits.end):
        return "this is ambiguous: write * for a product, or leave out the digits of the uncertainty"
    if digits.kind != "number" or name.kind != "name":
        return None
    ways = f"this is ambiguous: write {digits.text}*{name.text} for a product, or the number"
    for rest, advice in _REST_OF_A_NUMBER.items():
        if rest.match(scope.plain_text, digits.end):
            return f"{ways} {advice}"
    is_variable = scope.stands_alone(name.text)
    if name.text in _TIMES_TEN and right.unsigned.op == "pow" and not is_variable:
        return f"{ways} like 2e-3"
    is_c_float = name.text in ("f", "F") and not digits.text.isdigit()
    if digits.end == name.column and _SUFFIX.fullmatch(name.text) and (is_c_float or not is_variable):
        return f"{ways} without its suffix, if it is real"
    return None


def _unclear_name(left: Factor, right: Factor, scope: Scope) -> str | None:
    """A name must be a variable beyond doubt: not a function as in `sinc x`, an operator, a unit or an array."""
    if right.base.op == "variable" and not scope.may_follow_a_factor(right.base.value):
        word = right.base.value
        return f"{word} is ambiguous: it is no operator, unit or suffix here; write *{word} if it is a variable"
    is_call_shaped = left.first.kind == "name" and right.first.kind in ("(", "[")
    if left.base.op == "variable":
        name = left.base.value
        if not (scope.has_a_value(name) if is_call_shaped else scope.may_precede_a_factor(name)):
            return scope.unknown_function(name)
        is_index_shaped = right.first.kind == "[" or right.base.op == "variable" or not right.base.variables
        if is_call_shaped and is_index_shaped:
            product = brief(Formula("mul", (left.unsigned, right.formula)))
            return f"this is ambiguous: write {product} for a product, or a name such as x[1] or x1 for an entry"
    if is_call_shaped and left.unsigned is E and left.first is left.last:
        return "this is ambiguous: write e*(…) or e^(…)"
    return None


def _unclear_arguments(left: Factor, right: Factor) -> str | None:
    """A derivative, or a network's name with a power, could take the parenthesis after it as its arguments."""
    base = left.base
    if right.first.kind != "(":
        return None
    if base.op == "call" and base.value == "diff":
        return "this is ambiguous: write * for a product. A derivative takes no arguments: the domain says where it is"
    if base.op == "named" and not base.args and left.first.kind == "name":
        name = brief(base)
        return f"this power is ambiguous: write {name}(…)^2, {name}^2*(…) for a product, or diff({name}, x, 2)"
    return None


def _unclear_reach(left: Factor, right: Factor, dividend: Formula | None) -> str | None:
    """A divisor, an exponent or a root must have ended before the next factor starts."""
    a, b = left.unsigned, right.formula
    if dividend is not None:
        top, bottom = brief(dividend), brief(Formula("mul", (left.formula, b)))
        ways = f"({top})/({bottom}) or {brief(Formula('div', (dividend, left.formula))).join('()')}*{_operand(b)}"
    elif left.open_ended and not _is_monomial_before_a_space(left, right):
        long = Formula(a.op, (*a.args[:-1], Formula("mul", (a.args[-1], b))))
        ways = f"{brief(long)} or {brief(Formula('mul', (a, b)))}"
    elif _may_be_the_degree_of_a_root(left, right):
        ways = f"({brief(a)})*{_operand(b)}, or x^(1/3) for a root"
    elif _may_be_the_base_of_a_logarithm(left, right):
        ways = f"log({brief(b)})/{brief(a)} or {brief(a)}*{_operand(b)}"
    else:
        return None
    return f"this is ambiguous: use parentheses, as in {ways}"


def _operand(formula: Formula) -> str:
    return f"({brief(formula)})" if formula.op in ("add", "sub") else brief(formula)


def _is_monomial_before_a_space(left: Factor, right: Factor) -> bool:
    """x^2 y. With a constant base, as in e^-2 x, the exponent is where a variable is expected."""
    if left.unsigned.op != "pow" or left.last.end == right.first.column:
        return False
    base, exponent = left.unsigned.args
    return bool(base.variables) and not exponent.variables and left.last.kind == "number"


def _may_be_the_degree_of_a_root(left: Factor, right: Factor) -> bool:
    """The 3 of 2³√x and of sqrt[3](x)."""
    if left.last.end != right.first.column:
        return False
    if left.last.kind == "raised":
        return right.first.kind == "√"
    return left.first.text == "sqrt" and left.last.kind == "]" and not left.unsigned.variables


def _may_be_the_base_of_a_logarithm(left: Factor, right: Factor) -> bool:
    """The 2 of Maple's log[2](x)."""
    return left.first.text == "log" and left.last.kind == "]" and right.first.kind == "("
