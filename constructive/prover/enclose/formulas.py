"""Taylor models of scalar formulas (proofs/models.md)."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from constructive.formula import Formula
from constructive.formula.closed import CLOSED_OPS
from constructive.formula.quotient import Quotient, Zero
from constructive.formula.tree import ARITHMETIC, JUMPS, KINKS, fold, walk
from constructive.prover.enclose import functions
from constructive.prover.enclose.basis import Basis, basis
from constructive.prover.enclose.functions import TABLE, Function
from constructive.prover.enclose.interpolant import interpolate, spare_nodes
from constructive.prover.enclose.interval import Interval
from constructive.prover.enclose.model import TaylorModel, shares
from constructive.prover.enclose.ranges import constant, operate
from constructive.prover.enclose.rounding import FLOOR, Array, U, above, down, integer_power, up
from constructive.runtime.budget import NEVER, Deadline

_MULTIPLIED_OUT = 16  # the highest integer power that is a chain of products
_THETA_STEPS = 2**20  # θ is a multiple of the reciprocal of this, so that 1 − θ is exact
_RECIPROCAL = functions.power(Fraction(-1))


class Value(NamedTuple):
    """A model, and plain bounds where a later operation needs them."""

    model: TaylorModel
    bounds: Interval | None = None

    def range(self) -> Interval:
        return self.model.range() if self.bounds is None else self.model.range() & self.bounds


class Kink(NamedTuple):
    """One of `KINKS` is smooth on each side of `switch` = 0; `bounds` encloses the switch on each cell."""

    switch: TaylorModel
    bounds: Interval


def _is_polynomial(node: Formula) -> bool:
    if node.op == "power":
        return node.value.denominator == 1 and 0 < node.value <= _MULTIPLIED_OUT
    return node.op in ("neg", "add", "sub", "mul") or (node.op == "div" and not node.args[1].variables)


@functools.lru_cache(maxsize=64)
def _feeding_a_function(formulas: tuple[Formula, ...]) -> frozenset[Formula]:
    """The subexpressions whose plain bounds are worth having: those that feed a function."""
    feeding = [node for node in walk(formulas) if node.variables and not _is_polynomial(node)]
    return frozenset(walk(a for node in feeding for a in node.args))


def kinks_of(formulas: Sequence[Formula]) -> list[Formula]:
    return [node for node in walk(formulas) if node.variables and node.op in KINKS]


def compose(function: Function, argument: Value) -> Value:
    """The value of φ(g), from that of g, at the points where g is in φ's domain."""
    u = argument.model
    bounds = argument.range().clamped(*function.domain)
    image = function.range(bounds)
    centre, radius = bounds.ball()
    terms = u.support.basis
    fit = interpolate(function, centre, radius, terms.degree, spare_nodes(terms.variables))
    fitted = _standardised(u, Interval(centre, centre), radius).through(fit.coefficients)
    by_axis = fitted.remainder_by_axis + fit.truncation * shares(u.axis_weights())
    model = TaylorModel.padded(fitted.support, fitted.coefficients, by_axis, fit.rounding)
    return Value(model.or_range(image, u), image)


def _standardised(u: TaylorModel, centre: Interval, radius: Array) -> TaylorModel:
    """The model of (u − centre)/radius."""
    shifted = u - TaylorModel.constant(u.support.basis, centre)
    by_axis = shifted.remainder_by_axis / radius
    return TaylorModel.padded(shifted.support, shifted.coefficients / radius, by_axis, U * (shifted.norm / radius))


class Modeller:
    """Models formulas on a batch of cells, given a value for each variable.

    `sides` may assume, cell by cell, that a kink's switch is >= 0 (+1) or <= 0 (−1). The models then hold at
    the points where that is so. The kinks that were met are left in `kinks`.
    """

    def __init__(
        self,
        terms: Basis,
        variables: Mapping[str, Value],
        sides: Mapping[Formula, NDArray[np.int8]] | None = None,
    ) -> None:
        self.terms, self.variables, self.sides = terms, variables, sides or {}
        self.kinks: dict[Formula, Kink] = {}
        # This is a hint, for the cells on which some model says nothing: the shares of the axes in its argument.
        self.culprits: Array = np.zeros((terms.variables + 1, 1))

    def __call__(self, *formulas: Formula, deadline: Deadline = NEVER) -> list[Value]:
        self._needs_bounds = _feeding_a_function(formulas)

        def rule(node: Formula, *args: Any) -> Any:
            deadline.enforce()
            return self._node(node, *args)

        return fold(formulas, rule, self._constant)

    def _constant(self, node: Formula) -> Any:
        return Value(_constant_model(self.terms, node), constant(node))

    def _node(self, node: Formula, *args: Value) -> Value:
        """The value of a node that has variables, from those of its arguments."""
        if node.op == "variable":
            return self.variables[node.value]
        if node.op in JUMPS:
            return self._sign(node, *args)
        if node.op in CLOSED_OPS or node.op == "special":
            from constructive.prover.enclose.closed import value_of  # It models the formulas inside by this module.

            value = value_of(node, self.terms, *args)
            for arg in args:
                self._note_culprits(value.model, arg.model)
            return value
        if not _is_polynomial(node):
            value = self._function(node, *args)
            self._note_culprits(value.model, args[-1].model)
            return value
        bounds = operate(node, *(a.bounds for a in args if a.bounds)) if node in self._needs_bounds else None
        return Value(self._polynomial(node, *(a.model for a in args)), bounds)

    def _note_culprits(self, result: TaylorModel, argument: TaylorModel) -> None:
        """Where the argument has a model and the result has none, note the axes along which the argument varies."""
        if not (is_known := result.remainder < np.inf).all():
            is_first = ~is_known & (argument.remainder < np.inf)
            self.culprits = self.culprits + np.where(is_first, shares(argument.axis_weights()), 0.0)

    def _polynomial(self, node: Formula, u: TaylorModel, *others: TaylorModel) -> TaylorModel:
        if node.op == "div":
            return u * _constant_model(self.terms, 1 / node.args[1])
        if node.op != "power":
            return ARITHMETIC[node.op](u, *others)
        return integer_power(u, node.value.numerator)

    def _function(self, node: Formula, u: Value, v: Value | None = None) -> Value:
        op = node.op
        if op in TABLE or (op == "power" and node.value):
            return compose(TABLE.get(op) or functions.power(node.value), u)
        args = [u] if v is None else [u, v]
        bounds = operate(node, *(a.range() for a in args))
        if op == "tan":
            model = compose(TABLE["sin"], u).model * compose(_RECIPROCAL, compose(TABLE["cos"], u)).model
        elif op == "limit":
            model = self._limit(node.value, u)
        elif op == "abs":
            model = self._larger(node, u, _negated(u))
        elif v is None:  # It is a power with the exponent 0.
            model = TaylorModel.constant(self.terms, bounds)
        elif op == "div":
            model = u.model * compose(_RECIPROCAL, v).model
        elif op == "pow":
            model = compose(TABLE["exp"], Value(v.model * compose(TABLE["log"], u).model)).model
        elif op == "max":
            model = self._larger(node, u, v)
        else:
            model = -self._larger(node, _negated(u), _negated(v))
        return Value(model.or_range(bounds, *(a.model for a in args)), bounds)

    def _larger(self, node: Formula, a: Value, b: Value) -> TaylorModel:
        """max(a, b) is θa + (1 − θ)b plus between 0 and max((1 − θ)(a − b), θ(b − a)), for any θ in [0, 1]."""
        switch = a.model - b.model
        gap = switch.range() & (a.range() - b.range())
        self.kinks[node] = Kink(switch, gap)
        side = self.sides.get(node, 0)
        is_a = (side > 0) | ((side == 0) & (gap.lo >= 0))
        is_b = (side < 0) | ((side == 0) & (gap.hi <= 0))
        one_side = a.model.where(is_a, b.model)
        if (is_a | is_b).all():
            return one_side
        theta = np.rint(gap.hi / (gap.hi - gap.lo) * _THETA_STEPS) / _THETA_STEPS
        half_excess = above(np.maximum((1 - theta) * gap.hi, -theta * gap.lo) / 2)
        by_axis = half_excess * shares(switch.axis_weights())
        excess = TaylorModel.padded(self.terms.constant, half_excess[None], by_axis, 0.0)
        mixture = a.model.scaled(theta) + b.model.scaled(1 - theta) + excess
        return one_side.where(is_a | is_b, mixture)

    def _sign(self, node: Formula, u: Value) -> Value:
        """A `sign` or a `step`. It jumps at u = 0, so the kink's bounds are widened: touching counts as crossing."""
        gap, side = u.range(), self.sides.get(node, 0)
        self.kinks[node] = Kink(u.model, Interval(down(gap.lo), up(gap.hi)))
        # Where a side is assumed, the value is that side: 1 or −1.
        plain = operate(node, gap)
        bounds = Interval(np.where(side, side, plain.lo), np.where(side, side, plain.hi))
        centre, radius = bounds.ball()
        model = TaylorModel.padded(self.terms.constant, centre[None], radius * shares(u.model.axis_weights()), 0.0)
        return Value(model, bounds)

    def _limit(self, quotient: Quotient, x: Value) -> TaylorModel:
        """On each cell, the sharpest among the plain quotient's model and those from the nearest points of 0/0."""
        plain = quotient.numerator / quotient.denominator
        best = type(self)(self.terms, {quotient.variable: x})(plain)[0].model
        distances = [np.abs(x.model.coefficients[0] - float(zero.at)) for zero in quotient.zeros]
        for nearest in sorted(set(np.argmin(distances, axis=0).tolist())):
            best = best.or_sharper(self._near_zero(quotient.zeros[nearest], quotient.variable, x))
        return best

    def _near_zero(self, zero: Zero, name: str, x: Value) -> TaylorModel:
        """Divide (x − p)ᵏ out of both parts, by averaging their k-th derivatives (proofs/limits.md)."""
        at, bounds = Interval.of(zero.at), x.range()
        radius = (bounds - at).mag + FLOOR
        line = basis(1, self.terms.degree)
        around_zero = TaylorModel.axis(line, 0, np.zeros_like(radius), radius) + TaylorModel.constant(line, at)
        derivatives = type(self)(line, {name: Value(around_zero, bounds | at)})(zero.numerator, zero.denominator)
        t = _standardised(x.model, at, radius)
        numerator, denominator = (_averaged(derivative.model, zero.order, t) for derivative in derivatives)
        return numerator * compose(_RECIPROCAL, Value(denominator)).model


def _averaged(derivative: TaylorModel, order: int, t: TaylorModel) -> TaylorModel:
    """The average between 0 and t of a derivative of this order, from the derivative's model in one variable."""
    line = derivative.support.basis
    averages = np.array([[1 / math.comb(j + order, j)] for j in range(line.size)])  # of each power of t
    model = t.through(derivative.on(line.full) * averages + np.zeros_like(t.norm))
    truncation, rounding = derivative.remainder_by_axis
    by_axis = model.remainder_by_axis + truncation * shares(t.axis_weights())
    return TaylorModel.padded(model.support, model.coefficients, by_axis, rounding + 2 * U * derivative.norm)


def _negated(value: Value) -> Value:
    return Value(-value.model, value.bounds and -value.bounds)


@functools.lru_cache(maxsize=1024)
def _constant_model(terms: Basis, node: Formula) -> TaylorModel:
    return TaylorModel.constant(terms, constant(node))
