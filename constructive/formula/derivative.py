"""Exact partial derivatives."""

from __future__ import annotations

import functools

from constructive.errors import NotReached
from constructive.formula.table import PRIMITIVES
from constructive.formula.tree import ONE, ZERO, Formula, apply, fold


class NoDerivative(NotReached):
    """The formula holds a quotient that is continued through 0/0."""


def _times(a: Formula, b: Formula) -> Formula:
    return ZERO if ZERO in (a, b) else a if b is ONE else b if a is ONE else a * b


def _plus(a: Formula, b: Formula) -> Formula:
    return a if b is ZERO else b if a is ZERO else a + b


@functools.lru_cache(maxsize=1024)
def derivative(formula: Formula, name: str) -> Formula:
    """The partial derivative by `name`.

    On a segment where the formula is defined and the result has a finite enclosure, the formula is the
    integral of the result; at a kink, `sign` stands for every slope between the two sides.
    """

    def rule(node: Formula, *slopes: Formula) -> Formula:
        if name not in node.variables:
            return ZERO
        if node.op == "variable":
            return ONE
        if node.op == "limit":
            raise NoDerivative("the derivative of a quotient through its point of 0/0 is not available")
        u, du = node.args[0], slopes[0]
        if node.op == "power":
            lowered = u if node.value == 2 else u ** (node.value - 1)
            return _times(node.value * lowered, du) if node.value else ZERO
        if node.op == "neg":
            return _times(-ONE, du)
        if node.op in PRIMITIVES:
            return _times(PRIMITIVES[node.op].derivative(u, node), du)
        v, dv = node.args[1], slopes[1]
        if node.op in ("add", "sub"):
            return _plus(du, dv if node.op == "add" else -dv)
        if node.op == "mul":
            return _plus(_times(du, v), _times(u, dv))
        if node.op == "div":
            return _plus(du, -_times(node, dv)) / v
        if node.op == "pow":
            return node * _plus(_times(dv, apply("log", u)), _times(du, v / u))
        side = apply("sign", u - v if node.op == "max" else v - u)
        return _plus(_times(du, (1 + side) / 2), _times(dv, (1 - side) / 2))

    return fold([formula], rule)[0]
