"""Exact partial derivatives."""

from __future__ import annotations

import functools
from collections.abc import Callable
from fractions import Fraction

from constructive.errors import NotReached
from constructive.formula.tree import ONE, PI, ZERO, Formula, apply, fold

# The derivative of each function, from its argument u and its own value f.
_SLOPES: dict[str, Callable[[Formula, Formula], Formula]] = {
    "neg": lambda u, f: -ONE,
    "abs": lambda u, f: apply("sign", u),
    "sign": lambda u, f: ZERO / u,  # zero, but undefined at the jump
    "sqrt": lambda u, f: Fraction(1, 2) / f,
    "cbrt": lambda u, f: Fraction(1, 3) / f**2,
    "exp": lambda u, f: f,
    "expm1": lambda u, f: apply("exp", u),
    "log": lambda u, f: 1 / u,
    "log1p": lambda u, f: 1 / (1 + u),
    "log2": lambda u, f: 1 / (u * apply("log", 2)),
    "log10": lambda u, f: 1 / (u * apply("log", 10)),
    "xlogx": lambda u, f: apply("log", apply("abs", u)) + 1,
    "sin": lambda u, f: apply("cos", u),
    "cos": lambda u, f: -apply("sin", u),
    "tan": lambda u, f: 1 + f**2,
    "asin": lambda u, f: 1 / apply("sqrt", 1 - u**2),
    "acos": lambda u, f: -1 / apply("sqrt", 1 - u**2),
    "atan": lambda u, f: 1 / (1 + u**2),
    "sinh": lambda u, f: apply("cosh", u),
    "cosh": lambda u, f: apply("sinh", u),
    "tanh": lambda u, f: 1 - f**2,
    "erf": lambda u, f: 2 / apply("sqrt", PI) * apply("exp", -(u**2)),
}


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
            raise NotReached("the derivative of a quotient through its point of 0/0 is not available")
        u, du = node.args[0], slopes[0]
        if node.op == "power":
            lowered = u if node.value == 2 else u ** (node.value - 1)
            return _times(node.value * lowered, du) if node.value else ZERO
        if node.op in _SLOPES:
            return _times(_SLOPES[node.op](u, node), du)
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
