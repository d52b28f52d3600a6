"""Formulas as SymPy expressions, with every number exact."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import sympy

from constructive.claims.claim import Proposition
from constructive.errors import InputError
from constructive.formula import Formula, variable
from constructive.formula.closed import CLOSED_OPS, free_name, is_call, leading, opened
from constructive.formula.printer import brief
from constructive.formula.table import PRIMITIVES
from constructive.formula.tree import ARITHMETIC, fold
from constructive.formula.vectors import written_out

_RULES: dict[str, Callable[..., Any]] = ARITHMETIC | {
    "pi": lambda: sympy.pi,
    "pow": sympy.Pow,
    "diff": sympy.Derivative,
    "step": lambda u: u >= 0,
    # To evaluate these SymPy compares the arguments, which is very slow and seldom succeeds.
    "min": lambda u, v: sympy.Min(u, v, evaluate=False),
    "max": lambda u, v: sympy.Max(u, v, evaluate=False),
}
_SPECIAL: dict[str, Callable[..., Any]] = {
    "J": sympy.besselj,
    "I": sympy.besseli,
    "K": lambda _, m: sympy.elliptic_k(m),
    "lgamma": lambda order, u: sympy.polygamma(order - 1, u) if order else sympy.loggamma(u),
}
_CALLS: dict[str, Callable[..., Any]] = {
    "atan2": sympy.atan2,
    "lambertw": sympy.LambertW,
    "erfinv": sympy.erfinv,
    "ndtri": lambda p: sympy.sqrt(2) * sympy.erfinv(2 * p - 1),
    "ellipe": sympy.elliptic_e,
}


def to_sympy(formulas: Sequence[Formula], symbols: Sequence[Any] = ()) -> list[Any]:
    """Formulas as the parser makes them. A variable becomes the symbol of its name, if one is given."""
    given = {str(symbol): symbol for symbol in symbols if isinstance(symbol, sympy.Symbol)}

    def rule(node: Formula, *args: Any) -> Any:
        if node.op == "add":  # adding term by term would take quadratic time
            terms = args[0] if isinstance(args[0], tuple) else (args[0],)
            return (*terms, whole(args[1]))
        args = tuple(map(whole, args))
        if node.op == "variable":
            return given.get(node.value, sympy.Symbol(node.value))
        if node.op in ("number", "power"):
            value = sympy.Rational(node.value.numerator, node.value.denominator)
            return args[0] ** value if args else value
        if node.op == "special":
            return _SPECIAL[node.value.family](node.value.order, *args)
        if is_call(node):
            return _CALLS[node.value.name](*args[len(leading(node)) :])
        if node.op in CLOSED_OPS:
            return _closed(node, args, symbols)
        if node.op in _RULES:
            return _RULES[node.op](*args)
        special = PRIMITIVES[node.op].in_sympy
        return special(sympy, *args) if special else getattr(sympy, node.op)(*args)

    def whole(value: Any) -> Any:
        return sympy.Add(*value) if isinstance(value, tuple) else value

    return [whole(value) for value in fold(formulas, rule)]


def _closed(node: Formula, args: Sequence[Any], symbols: Sequence[Any]) -> Any:
    if node.op == "root":
        raise InputError(f"SymPy has no expression for {brief(node)}")
    if node.op == "where":
        first, second = to_sympy([body.formula for body in opened(node)], symbols)
        return sympy.Piecewise((first, args[0]), (second, True))
    t = free_name(node.value.bound, {*node.variables, *map(str, symbols)})
    (integrand,) = to_sympy([opened(node, variable(t))[0].formula], symbols)
    return sympy.Integral(integrand, (sympy.Symbol(t), *args[:2]))


def conjunction(proposition: Proposition) -> Any:
    """The comparisons as SymPy relations, joined by And."""
    sides = to_sympy(written_out(proposition.sides), proposition.problem.domain.names)
    kinds = [sympy.Le if "=" in relation else sympy.Lt for relation in proposition.relations]
    return sympy.And(*(kind(a, b, evaluate=False) for kind, a, b in zip(kinds, sides[0::2], sides[1::2], strict=True)))
