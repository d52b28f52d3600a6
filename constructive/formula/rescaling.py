"""Equal forms of a formula in which exponentials that would overflow have cancelled (proofs/models.md).

For example, exp(t)/(1 + exp(t)) is 1/(exp(−t) + 1), and log(1 + exp(t)) is t + log(exp(−t) + 1).
"""

from __future__ import annotations

import functools
from fractions import Fraction
from typing import NamedTuple

from constructive.formula import Formula
from constructive.formula.tree import ONE, apply, fold, rebuild, walk
from constructive.formula.vectors import VECTOR_OPS

_MOST_EXPONENTS = 2  # Each gives up to two forms, so this bounds the extra work.


class _Scaled(NamedTuple):
    """The value exp(order·u)·rest. `has_cancelled` tells whether the form gains anything."""

    order: Fraction
    rest: Formula
    has_cancelled: bool = False


@functools.lru_cache(maxsize=256)
def rescalings(formula: Formula) -> tuple[Formula, ...]:
    """Formulas that are defined exactly where this one is, and equal to it. Only one in one variable has any."""
    nodes = walk([formula]) if len(formula.variables) == 1 else []
    exponents = dict.fromkeys(_as_multiple(n.args[0])[1] for n in nodes if n.op in ("exp", "expm1") and n.variables)
    if len(exponents) > _MOST_EXPONENTS or any(node.op in VECTOR_OPS for node in nodes):
        return ()
    forms = []
    for exponent in exponents:
        for sign in (1, -1):
            rescaler = _Rescaler(exponent, sign)
            (scaled,) = fold([formula], rescaler.rule)
            form = rescaler.rest_at(scaled, Fraction(0))
            # An exponent that has cancelled altogether would take with it the points at which it is undefined.
            if scaled.has_cancelled and (exponent.op == "variable" or exponent in walk([form])):
                forms.append(form)
    return tuple(forms)


def _as_multiple(node: Formula) -> tuple[Fraction, Formula]:
    """A rational c and a formula v such that the node is c·v."""
    factor = Fraction(1)
    while True:
        if node.op == "neg":
            factor, node = -factor, node.args[0]
        elif node.op == "mul" and node.args[0].op == "number":
            factor, node = factor * node.args[0].value, node.args[1]
        else:
            return factor, node


class _Rescaler(NamedTuple):
    """Takes out of each node the power of exp(u) that leads as u = sign·exponent grows."""

    exponent: Formula
    sign: int

    def rest_at(self, value: _Scaled, order: Fraction) -> Formula:
        """The value divided by exp(order·u)."""
        if value.order == order:
            return value.rest
        return apply("exp", (value.order - order) * self.sign * self.exponent) * value.rest

    def rule(self, node: Formula, *args: _Scaled) -> _Scaled:
        scaled = self._operation(node, *args)
        return scaled._replace(has_cancelled=scaled.has_cancelled or any(arg.has_cancelled for arg in args))

    def _operation(self, node: Formula, *args: _Scaled) -> _Scaled:
        op, one = node.op, _Scaled(Fraction(0), ONE)
        if op in ("exp", "expm1"):
            factor, exponent = _as_multiple(node.args[0])
            if exponent is self.exponent:
                power = _Scaled(factor * self.sign, ONE)
                return power if op == "exp" else self._sum("sub", power, one)
        if op in ("neg", "add", "sub"):
            return self._sum(op, *args)
        if op in ("mul", "div"):
            a, b = args
            b_order = b.order if op == "mul" else -b.order
            return _Scaled(a.order + b_order, apply(op, a.rest, b.rest), a.order * b_order < 0)
        if op in ("power", "sqrt"):
            degree = node.value if op == "power" else Fraction(1, 2)
            return _Scaled(args[0].order * degree, rebuild(node, args[0].rest))
        if op in ("log", "log1p"):
            argument = args[0] if op == "log" else self._sum("add", one, args[0])
            if argument.order:
                return _Scaled(
                    Fraction(0), argument.order * self.sign * self.exponent + apply("log", argument.rest), True
                )
        return _Scaled(Fraction(0), rebuild(node, *(self.rest_at(arg, Fraction(0)) for arg in args)))

    def _sum(self, op: str, *terms: _Scaled) -> _Scaled:
        order = max(term.order for term in terms)
        return _Scaled(order, apply(op, *(self.rest_at(term, order) for term in terms)))
