"""Formulas in pieces: joining many along one variable, and leaving out those that a box does not reach."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from constructive.formula.closed import arguments, every_node, is_call, opened, switch_of, where, where_compared
from constructive.formula.tree import Formula, fold, rebuild, walk

Ranges = Mapping[str, tuple[Fraction, Fraction]]
Span = tuple[Fraction, Fraction] | None


class Seam(NamedTuple):
    """The piece before it holds while `x sign at`, where the sign is < or <=."""

    sign: str
    at: Formula


def joined(x: Formula, pieces: Sequence[Formula], seams: Sequence[Seam]) -> Formula:
    """The pieces from left to right, with a seam between each two. A point finds its own by bisection."""
    if not seams:
        return pieces[0]
    k = len(seams) // 2
    before, after = joined(x, pieces[: k + 1], seams[:k]), joined(x, pieces[k + 1 :], seams[k + 1 :])
    return where_compared(x, *seams[k], before, after)


def reached(formula: Formula, ranges: Ranges, known: Mapping[Formula, bool] | None = None) -> Formula:
    """The same function on a box with exactly these ranges, without the pieces that plainly apply nowhere.

    No enclosure could leave out one that ends at the box's face. `known` says of some switches if they are >= 0.
    """
    if not any(node.op == "where" for node in walk([formula])):
        return formula
    # The slope at a single value of a variable depends on the pieces on both sides of that value.
    along = {node.args[1].value for node in every_node([formula]) if node.op == "diff"}
    ranges = {name: (low, high) for name, (low, high) in ranges.items() if low < high or name not in along}

    def rule(node: Formula, *args: Formula) -> Formula:
        node = rebuild(node, *args)
        if node.op != "where" or is_call(node) or any(arg.op != "variable" for arg in arguments(node)):
            return node
        switch, signs = switch_of(node), known or {}
        first, second = (body.formula for body in opened(node))
        span = fold([switch], lambda part, *spans: _span(part, ranges, *spans))[0]
        is_first = signs.get(switch) if span is None or span[0] < 0 <= span[1] else span[0] >= 0
        if is_first is not None:
            return reached(first if is_first else second, ranges, signs)
        first = reached(first, ranges, {**signs, switch: True})
        return where(switch, first, reached(second, ranges, {**signs, switch: False}))

    return fold([formula], rule)[0]


def _span(node: Formula, ranges: Ranges, *spans: Span) -> Span:
    """Exact bounds, through operations that are defined everywhere; None for any other."""
    if node.op == "number":
        return node.value, node.value
    if node.op == "variable":
        return ranges.get(node.value)
    if not spans or spans[0] is None or spans[-1] is None:
        return None
    (a, b), (c, d) = spans[0], spans[-1]
    ends = {
        "neg": lambda: [-b, -a],
        "abs": lambda: [max(a, -b, Fraction(0)), max(-a, b)],
        "add": lambda: [a + c, b + d],
        "sub": lambda: [a - d, b - c],
        "mul": lambda: [a * c, a * d, b * c, b * d] if c == d or a == b else [],
        "div": lambda: [a / c, b / c] if c == d != 0 else [],
    }.get(node.op, list)()
    return (min(ends), max(ends)) if ends else None
