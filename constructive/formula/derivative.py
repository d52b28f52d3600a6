"""Exact partial derivatives, of scalars and of vectors (proofs/derivatives.md)."""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from constructive.errors import NotReached
from constructive.formula import vectors
from constructive.formula.activation import Activation, activation_formula
from constructive.formula.closed import CLOSED_OPS, Body, Closure, arguments, leading, switch_of
from constructive.formula.table import PRIMITIVES, SOFTPLUS, sign_of
from constructive.formula.tree import (
    JUMPS,
    ONE,
    ZERO,
    Formula,
    apply,
    fold,
    number,
    rebuild,
    replaced,
    substitute,
    variable,
    walk,
)
from constructive.formula.vectors import VECTOR_OPS, entrywise, length, stack

_ANALYTIC = {"variable", "neg", "add", "sub", "mul", "div", "exp", "expm1", "log", "log1p", "log2", "log10", "special"}
_ANALYTIC |= {"sin", "cos", "tan", "atan", "sinh", "cosh", "tanh", "erf"}
_MOST_SIDES = 3  # tuned: the kinks of an activation whose slope is written side by side


class NoDerivative(NotReached):
    """The derivative has no formula that the engines could enclose."""


def has_jumps(formulas: Iterable[Formula], kinds: Collection[str] = JUMPS) -> bool:
    """Whether the formulas may not be continuous: they hold the `sign` of a kink, or the `step` between two pieces."""
    nodes = walk(formulas)
    return any(node.op in kinds for node in nodes) or hold_jumps(nodes, kinds)


def hold_jumps(nodes: Iterable[Formula], kinds: Collection[str] = JUMPS) -> bool:
    """Whether one of the nodes has a jump in a formula of its own, which a `walk` does not enter."""
    inner: list[Formula] = []
    for node in nodes:
        if node.op == "activation":
            inner.append(activation_formula(node.value))
        elif node.op == "limit":
            inner += [node.value.numerator, node.value.denominator]
        elif node.op in CLOSED_OPS:
            inner += node.value.formulas
    return bool(inner) and has_jumps(inner, kinds)


def is_analytic(formula: Formula, name: str) -> bool:
    """Whether its operations show that the formula is analytic in this variable, wherever it is defined."""
    nodes = (node for node in walk([formula]) if name in node.variables)
    return all(node.op in _ANALYTIC or (node.op == "power" and node.value.denominator == 1) for node in nodes)


def times(a: Formula, b: Formula) -> Formula:
    """The product, for factors that are known to be defined."""
    return ZERO if ZERO in (a, b) else a if b is ONE else b if a is ONE else a * b


def _plus(a: Formula, b: Formula) -> Formula:
    return a if b is ZERO else b if a is ZERO else a + b


@functools.lru_cache(maxsize=1024)
def derivative(formula: Formula, name: str, by_piece: bool = False) -> Formula:
    """The partial derivative by `name`. A vector that is constant along it gives the scalar 0.

    On a segment where the formula is defined and the result has a finite enclosure, the formula is the
    integral of the result; at a kink, `sign` stands for either side. A formula in pieces may jump, so it has no such
    derivative; `by_piece` asks for that of each piece instead, and for either on a seam.
    """

    def rule(node: Formula, *slopes: Formula) -> Formula:
        if node.op == "variable":
            return ONE if node.value == name else ZERO
        if name not in node.variables:
            return ZERO
        if node.op == "step":
            return ZERO
        if node.op == "where" and name in switch_of(node).variables:
            if not by_piece:
                raise NoDerivative(f"a formula in pieces may jump as {name} changes, so it has no derivative")
            node = Formula("where", (apply("sign", switch_of(node)), *arguments(node)), node.value)
        if node.op in CLOSED_OPS:
            return _of_closed(node, by_piece, *slopes)
        return _of_vector(node, *slopes) if node.op in VECTOR_OPS else _of_scalar(node, *slopes)

    return fold([formula], rule)[0]


def _of_scalar(node: Formula, *slopes: Formula) -> Formula:
    u, du = node.args[0], slopes[0]
    if node.op == "limit":
        return times(Formula("limit", node.args, node.value.differentiated()), du)
    if node.op == "power":
        lowered = u if node.value == 2 else u ** (node.value - 1)
        return times(node.value * lowered, du) if node.value else ZERO
    if node.op == "special":
        return times(node.value.derivative(u), du)
    if node.op == "neg":
        return times(-ONE, du)
    if node.op in PRIMITIVES:
        return times(PRIMITIVES[node.op].derivative(u, node), du)
    v, dv = node.args[1], slopes[1]
    if node.op in ("add", "sub"):
        return _plus(du, dv if node.op == "add" else -dv)
    if node.op == "mul":
        return _plus(times(du, v), times(u, dv))
    if node.op == "div":
        return _plus(du, -times(node, dv)) / v
    if node.op == "pow":
        return node * _plus(times(dv, apply("log", u)), times(du, v / u))
    above, below = (1 + sign_of(u - v)) / 2, (1 - sign_of(u - v)) / 2
    weight_of_u, weight_of_v = (above, below) if node.op == "max" else (below, above)
    return _plus(times(du, weight_of_u), times(dv, weight_of_v))


def _of_closed(node: Formula, by_piece: bool, *slopes: Formula) -> Formula:
    """The chain rule over the parameters, with the implicit function theorem or Leibniz's rule."""
    closure, count = node.value, len(leading(node))
    values = dict(zip(closure.parameters, arguments(node), strict=True))

    def at(body: Formula, bound: Formula) -> Formula:
        return substitute(body, {**values, closure.bound: bound})

    def partial(parameter: str) -> Formula:
        bodies = [derivative(body, parameter, by_piece and node.op == "where") for body in closure.formulas]
        if all(body is ZERO for body in bodies):
            return ZERO
        if node.op == "root":
            return -at(bodies[0], node) / at(slope_in_bound(closure), node)
        return Formula(node.op, node.args, Closure(tuple(map(Body, bodies)), closure.parameters, closure.bound))

    moving = [
        (name, slope) for name, slope in zip(closure.parameters, slopes[count:], strict=True) if slope is not ZERO
    ]
    terms = [times(partial(name), slope) for name, slope in moving]
    if node.op == "integral":
        (a, b), (da, db) = node.args[:2], slopes[:2]
        # Where an end meets a seam of the integrand, the integral has a kink.
        g = _with_either_piece(closure.formulas[0])
        terms += [times(at(g, b), db), times(-ONE, times(at(g, a), da))]
    return functools.reduce(_plus, terms, ZERO)


def _with_either_piece(formula: Formula) -> Formula:
    """The formula with a `sign` for each `step`, at any depth, so that on a seam it stands for either piece."""

    def rule(node: Formula, *args: Formula) -> Formula:
        if node.op == "step":
            return apply("sign", *args)
        if node.op in CLOSED_OPS:
            bodies = tuple(Body(_with_either_piece(body.formula), body.absorbed) for body in node.value.bodies)
            return Formula(node.op, args, replace(node.value, bodies=bodies))
        return rebuild(node, *args)

    return fold([formula], rule)[0]


def slope_in_bound(root: Closure) -> Formula:
    """The derivative of a root's equation by its unknown."""
    return derivative(root.formulas[0], root.bound)


@functools.lru_cache(maxsize=64)
def newton_step(root: Closure) -> Formula:
    """A better guess at a root, from one that its unknown stands for."""
    return variable(root.bound) - root.formulas[0] / slope_in_bound(root)


def _of_vector(node: Formula, *slopes: Formula) -> Formula:
    """Derivatives go forward beside the values, so each node adds only a few of its own size."""
    if all(slope is ZERO for slope in slopes) or not length(node):
        return ZERO
    v, dv = node.args[0], slopes[0]
    if node.op == "stack":
        return stack(_filled(0, arg) if slope is ZERO else slope for arg, slope in zip(node.args, slopes, strict=True))
    if node.op == "component":
        return Formula("component", (dv,), node.value)
    if node.op == "affine":
        return vectors.affine(dv, node.value.weights, np.zeros(length(node)))
    if node.op == "activation":
        return entrywise("mul", _slopes(node), dv)
    if node.op == "gaussians":
        return entrywise("mul", node, _of_exponents(node, dv))
    if node.op != "entrywise":
        raise NoDerivative(f"{node.op} has no derivative")
    w, dw = node.args[1], slopes[1]
    if node.value != "mul":
        return dv if dw is ZERO else entrywise(node.value, _filled(0, v) if dv is ZERO else dv, dw)
    if v is w:
        return entrywise("mul", entrywise("add", v, v), dv)
    return _sum([entrywise("mul", a, b) for a, b in ((dv, w), (v, dw)) if ZERO not in (a, b)])


def _filled(value: int, like: Formula) -> Formula:
    """The vector of that length which has this value throughout."""
    return stack([number(value)] * length(like))


def _sum(terms: list[Formula]) -> Formula:
    return functools.reduce(functools.partial(entrywise, "add"), terms)


def _slopes(units: Formula) -> Formula:
    """σ′ of each argument. For the two commonest activations it comes from σ itself, which is cheaper."""
    ones = _filled(1, units)
    if units.value == "tanh":
        return entrywise("sub", ones, entrywise("mul", units, units))
    if units.value == "logistic":
        return entrywise("mul", units, entrywise("sub", ones, units))
    is_softplus = activation_formula(units.value) is activation_formula(SOFTPLUS)
    return vectors.activated(units.args[0], "logistic" if is_softplus else slope_of(units.value))


@functools.lru_cache(maxsize=64)
def slope_of(activation: Activation) -> Formula:
    """σ′, as a formula in t in which each `sign` is used once, so that its enclosure holds just the two sides."""
    return _side_by_side(derivative(activation_formula(activation), "t"))


def _side_by_side(formula: Formula) -> Formula:
    """For s = ±1, F(s) = (F(1) + F(−1))/2 + s·(F(1) − F(−1))/2."""
    signs = [node for node in walk([formula]) if node.op == "sign"]
    if not 0 < len(signs) <= _MOST_SIDES:
        return formula
    above, below = (_side_by_side(replaced(formula, {signs[0]: side})) for side in (ONE, -ONE))
    return (above + below) / 2 + signs[0] * ((above - below) / 2)


def _of_exponents(units: Formula, dv: Formula) -> Formula:
    """The derivative of each Gaussian's exponent, which is Σⱼ (centreⱼ − vⱼ)·dvⱼ/widthⱼ²."""
    v, (centres, widths) = units.args[0], units.value.arrays
    terms = []
    for j, unit_vector in enumerate(np.eye(length(v))):
        picks = np.tile(unit_vector, (len(centres), 1))
        curvatures = stack(1 / number(width) ** 2 for width in widths[:, j].tolist())
        rates = entrywise("mul", vectors.affine(dv, picks, np.zeros(len(centres))), curvatures)
        terms.append(entrywise("mul", vectors.affine(v, -picks, centres[:, j]), rates))
    return _sum(terms)
