"""Formulas as text that parses back to the same formula."""

from __future__ import annotations

import math
from decimal import Decimal
from fractions import Fraction

from constructive.formula.tree import E, Formula, number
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


def _layout(node: Formula) -> tuple[int, list[Piece]]:
    """How strongly the node binds, and what it is written as."""
    if node.op == "number":
        text = number_text(node.value)
        return _PRODUCT if "/" in text else _SIGN if node.value < 0 else _ATOM, [text]
    if node.op in ("variable", "pi") or node is E:
        return _ATOM, ["e" if node is E else node.value or "pi"]
    if node.op == "limit":
        return _layout(node.value.numerator / node.value.denominator)
    if node.op == "xlogx":
        return _layout(node.args[0] * Formula("log", (Formula("abs", node.args),)))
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
        return _ATOM, [node.value.name, *(_arguments(node) if node.args else ()), index]
    if node.op == "component":  # only a message prints the graph of a network
        return _ATOM, ["<a network's output>"]
    return _ATOM, [node.value if node.op == "call" else node.op, *_arguments(node)]


def _arguments(node: Formula) -> list[Piece]:
    first, *others = node.args
    pieces: list[Piece] = ["(", (first, _SUM)]
    for other in others:
        pieces += [", ", (other, _SUM)]
    return [*pieces, ")"]


def to_text(formula: Formula, most: int | None = None) -> str:
    """The formula as text, cut off after about `most` characters."""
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
            strength, pieces = _layout(piece[0])
            todo += reversed(pieces if strength >= piece[1] else ["(", *pieces, ")"])
    return "".join(written)


def brief(formula: Formula) -> str:
    """The formula as a message quotes it."""
    return to_text(formula, 80)
