"""Formulas as text that parses back to the same formula."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from decimal import Decimal
from fractions import Fraction

from constructive.formula.closed import CLOSED_OPS, arguments, free_name, is_call, leading, opened, switch_of
from constructive.formula.names import UNRESERVED
from constructive.formula.tree import ZERO, E, Formula, number, variable
from constructive.runtime.budget import tick

_SUM, _PRODUCT, _SIGN, _POWER, _ATOM = range(5)
_INFIX = {"add": (" + ", _SUM), "sub": (" - ", _SUM), "mul": ("*", _PRODUCT), "div": ("/", _PRODUCT)}

Piece = str | tuple[Formula, int]  # text, or a formula and the least binding strength that it must have


def decimal_text(value: Decimal) -> str:
    """All its digits, with an exponent where Python would print one."""
    return format(value, "f" if -5 < value.adjusted() < 16 else "e").replace("e+", "e")


def number_text(value: Fraction) -> str:
    """The exact value: a decimal, unless it has none or a long one is longer than the ratio."""
    top, bottom = abs(value.numerator), value.denominator
    twos = (bottom & -bottom).bit_length() - 1
    fives = round(math.log(bottom >> twos, 5))
    if bottom != 5**fives << twos:
        return str(value)
    places = max(twos, fives)
    # Decimal, unlike str, takes an integer of any length.
    digits = Decimal(top * 10**places // bottom).as_tuple().digits
    kept = tuple(bytes(digits).rstrip(b"\0")) or (0,)
    if bottom == 1 and len(digits) - len(kept) <= 4:  # an exponent would not make this integer shorter
        return format(Decimal(value.numerator), "f")
    # The parser gives a ratio as one number only while it is short enough to be folded.
    if len(kept) > 25 and (number(top) / bottom).op == "number" and len(str(value)) < len(kept):
        return str(value)
    return decimal_text(Decimal((value < 0, kept, len(digits) - len(kept) - places)))


def _layout(node: Formula, taken: Collection[str]) -> tuple[int, list[Piece]]:
    """How strongly the node binds, and what it is written as."""
    if node.op == "number":
        text = number_text(node.value)
        return _PRODUCT if "/" in text else _SIGN if node.value < 0 else _ATOM, [text]
    if node.op in ("variable", "pi") or node is E:
        return _ATOM, ["e" if node is E else node.value or "pi"]
    if node.op == "limit":
        return _layout(node.value.at(node.args[0]), taken)
    if node.op == "xlogx":
        return _layout(node.args[0] * Formula("log", (Formula("abs", node.args),)), taken)
    if node.op in CLOSED_OPS or node.op == "special":
        return _layout(_as_call(node), taken)
    if node.op == "chain":
        links = [(f" {sign} ", (side, _SUM)) for sign, side in zip(node.value, node.args[1:], strict=True)]
        return _SUM, [(node.args[0], _SUM), *(piece for link in links for piece in link)]
    if node.op in _INFIX:
        sign, strength = _INFIX[node.op]
        return strength, [(node.args[0], strength), sign, (node.args[1], strength + 1)]
    if node.op == "neg":
        return _SIGN, ["-", (node.args[0], _POWER)]
    if node.op in ("power", "pow"):
        exponent = node.args[1] if node.op == "pow" else number(node.value)
        return _POWER, [(node.args[0], _ATOM), "^", (exponent, _ATOM)]
    if node.op == "named":
        index = "" if node.value.output is None else f"[{node.value.output}]"
        return _ATOM, [node.value.name, *(_arguments(node.args) if node.args else ()), index]
    if node.op == "component":  # only a message prints the graph of a network
        return _ATOM, ["<a network's output>"]
    if node.op == "call":
        return _ATOM, ["special." * (node.value in taken), node.value, *_arguments(node.args)]
    return _ATOM, [node.op, *_arguments(node.args)]


def _as_call(node: Formula) -> Formula:
    """A special function or a closed node, as it is written."""
    if node.op == "special" or is_call(node):
        return Formula("call", node.args if node.op == "special" else arguments(node), node.value.name)
    if node.op == "where":
        switch = switch_of(node)
        a, b = switch.args if switch.op == "sub" else (switch, ZERO)
        condition = Formula("chain", (a, b), (">=",)) if a.variables else Formula("chain", (b, a), ("<=",))
        return Formula("call", (condition, *(body.formula for body in opened(node))), "where")
    outside = {name for arg in arguments(node) for name in arg.variables}
    bound = variable(free_name(node.value.bound, {*outside, *UNRESERVED}))  # It would hide a function of its name.
    body = opened(node, bound)[0].formula
    is_turned = node.op == "root" and body.op == "neg"  # so that it rises
    return Formula("call", (body.args[0] if is_turned else body, bound, *leading(node)), node.op)


def _arguments(args: Sequence[Formula]) -> list[Piece]:
    first, *others = args
    pieces: list[Piece] = ["(", (first, _SUM)]
    for other in others:
        pieces += [" and " if other.op == "chain" else ", ", (other, _SUM)]
    return [*pieces, ")"]


def to_text(formula: Formula, most: int | None = None, taken: Collection[str] | None = None) -> str:
    """The formula as text, cut off after about `most` characters.

    A function whose name is `taken`, by default by one of the formula's variables, is written as in special.gamma(x).
    """
    taken = formula.variables if taken is None else taken
    written: list[str] = []
    length = 0
    todo: list[Piece] = [(formula, _SUM)]
    while todo:
        piece = todo.pop()
        if isinstance(piece, str):
            written.append(piece)
            length += len(piece)
            if most is not None and length > most:
                return "".join(written)[:most] + "…"
        else:
            tick()
            strength, pieces = _layout(piece[0], taken)
            todo += reversed(pieces if strength >= piece[1] else ["(", *pieces, ")"])
    return "".join(written)


def brief(formula: Formula) -> str:
    """The formula as a message quotes it."""
    return to_text(formula, 80)
