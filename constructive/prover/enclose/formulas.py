"""Polynomial models of formulas."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from constructive.formula import Formula
from constructive.formula.activation import activation_formula
from constructive.formula.extend import Quotient, Zero
from constructive.formula.tree import ARITHMETIC, fold, walk
from constructive.formula.vectors import hidden_layers, is_vector
from constructive.prover.enclose import functions
from constructive.prover.enclose.basis import Basis, basis
from constructive.prover.enclose.functions import TABLE, Function
from constructive.prover.enclose.interpolant import Interpolant, interpolate
from constructive.prover.enclose.interval import Interval
from constructive.prover.enclose.model import Model, shares
from constructive.prover.enclose.ranges import activation_image, constant, function_of, operate, rounding_error
from constructive.prover.enclose.rounding import FLOOR, Array, U, above
from constructive.prover.enclose.vectors import VectorModel, stacked
from constructive.runtime.budget import NEVER, Deadline

_MULTIPLIED_OUT = 16  # the highest integer power that is a chain of products
_RECIPROCAL = functions.power(Fraction(-1))


class Value(NamedTuple):
    """A model, and plain bounds where a later operation needs them."""

    model: Model
    bounds: Interval | None = None

    def range(self) -> Interval:
        return self.model.range() if self.bounds is None else self.model.range() & self.bounds


class Kink(NamedTuple):
    """An abs, min or max is smooth on each side of `switch` = 0; `bounds` encloses the switch on each cell."""

    switch: Model
    bounds: Interval


def _is_polynomial(node: Formula) -> bool:
    if node.op == "power":
        return node.value.denominator == 1 and 0 < node.value <= _MULTIPLIED_OUT
    return node.op in ("neg", "add", "sub", "mul") or (node.op == "div" and not node.args[1].variables)


@functools.lru_cache(maxsize=64)
def _bounded(formulas: tuple[Formula, ...]) -> frozenset[Formula]:
    """The subexpressions whose plain bounds are worth having: those that feed a function."""
    feeding = [node for node in walk(formulas) if node.variables and not _is_polynomial(node)]
    return frozenset(walk(a for node in feeding for a in node.args))


_hidden_layers = functools.lru_cache(maxsize=64)(hidden_layers)


def kinks_of(formulas: Sequence[Formula]) -> list[Formula]:
    return [node for node in walk(formulas) if node.variables and node.op in ("abs", "min", "max")]


def compose(function: Function, argument: Value, image: Interval | None = None) -> Value:
    """φ of a value; `image`, if given, encloses the result."""
    bounds = argument.range().clamped(*function.domain)
    u, image = argument.model, function.range(bounds) if image is None else image
    centre, radius = bounds.ball()
    fit = interpolate(function, centre, radius, u.support.basis.degree)
    result = _standardised(u, Interval(centre, centre), radius).through(fit.coefficients)
    result = Model.settled(
        result.support, result.coefficients, result.blame + fit.shape * shares(u.influence()), fit.rounding
    )
    return Value(result.or_range(image, u), image)


def _standardised(u: Model, centre: Interval, radius: Array) -> Model:
    """(u − centre)/radius."""
    shifted = u - Model.constant(u.support.basis, centre)
    return Model.settled(
        shifted.support, shifted.coefficients / radius, shifted.blame / radius, U * (shifted.size / radius)
    )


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
        self._symbols = 0  # in use by the models of vectors
        # A hint: how much of the activations' errors each axis would shrink.
        cells = max((value.model.coefficients.shape[1] for value in variables.values()), default=1)
        self._axis_weights = np.zeros((terms.variables + 1, cells))
        self._least_weights = np.append(np.full(terms.variables, 1e-200), 0.0)[:, None]

    def __call__(self, *formulas: Formula, deadline: Deadline = NEVER) -> list[Value]:
        bounded, self._hidden = _bounded(formulas), _hidden_layers(formulas)

        def rule(node: Formula, *args: Any) -> Any:
            deadline.enforce()
            if is_vector(node) or (node.op == "component" and node.variables):
                return self._vector(node, *args)
            if not node.variables:
                return Value(_constant_model(self.terms, node), constant(node))
            if node.op == "variable":
                return self.variables[node.value]
            if not _is_polynomial(node):
                return self._function(node, *args)
            bounds = operate(node, *(a.bounds for a in args if a.bounds)) if node in bounded else None
            return Value(self._polynomial(node, *(a.model for a in args)), bounds)

        return fold(formulas, rule)

    def _vector(self, node: Formula, *args: Any) -> VectorModel | Value:
        cells = self._axis_weights.shape[1]
        if node.op == "stack":
            return stacked([a if isinstance(a, VectorModel) else VectorModel.of_scalar(a.model, cells) for a in args])
        if node.op == "entrywise":
            return ARITHMETIC[node.value](*args)
        v = args[0]
        if node.op == "component":
            model = v.scalar(node.value, self._axis_weights + self._least_weights)
            return Value(model, model.range())
        if node.op == "computed":
            return v.widened(rounding_error(node, args[-1].mag))
        if node.op == "affine":
            image = v.mapped(node.value, self._symbols if node in self._hidden else None)
            self._symbols = max(self._symbols, len(image.symbols))
            return image
        if node.op == "gaussians":
            entries = {
                name: Value(model := v.scalar(j, self._least_weights), model.range())
                for j, name in enumerate(node.value.names)
            }
            return stacked(
                [
                    VectorModel.of_scalar(unit.model, cells)
                    for unit in Modeller(self.terms, entries)(*node.value.formulas)
                ]
            )
        image, fresh_errors = v.rectified() if node.value == "relu" else v.through(self._fit(node.value, v))
        self._axis_weights += v.axis_weights(fresh_errors)
        return image

    def _fit(self, activation: str, z: VectorModel) -> Interpolant:
        """The activation's polynomial on each entry's range, or a constant where that errs less."""
        centre, radius = z.rows[0].ravel(), z.radius.ravel()
        fit = fit_activation(activation, centre, radius, self.terms.degree)
        level, spread = activation_image(activation, Interval.around(centre, radius)).ball()
        flat = ~(fit.shape + fit.rounding < spread)
        coefficients = np.where(flat, 0.0, fit.coefficients)
        coefficients[0] += np.where(flat, level, 0.0)
        rounding = np.where(flat, np.minimum(spread, 64 * U * np.abs(level)), fit.rounding)
        return Interpolant(coefficients, np.where(flat, spread - rounding, fit.shape), rounding)

    def _polynomial(self, node: Formula, u: Model, *others: Model) -> Model:
        if node.op == "div":
            return u * _constant_model(self.terms, 1 / node.args[1])
        if node.op != "power":
            return ARITHMETIC[node.op](u, *others)
        result = u
        for digit in bin(node.value.numerator)[3:]:
            result = result * result * u if digit == "1" else result * result
        return result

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
        elif v is None:  # sign, or a power of 0
            model = Model.constant(self.terms, bounds)
        elif op == "div":
            model = u.model * compose(_RECIPROCAL, v).model
        elif op == "pow":
            model = compose(TABLE["exp"], Value(v.model * compose(TABLE["log"], u).model)).model
        else:
            model = self._larger(node, u, v) if op == "max" else -self._larger(node, _negated(u), _negated(v))
        return Value(model.or_range(bounds, *(a.model for a in args)), bounds)

    def _larger(self, node: Formula, a: Value, b: Value) -> Model:
        """max(a, b) is θa + (1 − θ)b plus at most max((1 − θ)(a − b), θ(b − a)), for any θ in [0, 1]."""
        switch = a.model - b.model
        gap = switch.range() & (a.range() - b.range())
        self.kinks[node] = Kink(switch, gap)
        side = self.sides.get(node, 0)
        first, second = (side > 0) | ((side == 0) & (gap.lo >= 0)), (side < 0) | ((side == 0) & (gap.hi <= 0))
        one_side = a.model.where(first, b.model)
        if (first | second).all():
            return one_side
        weight = np.rint(gap.hi / (gap.hi - gap.lo) * 2**20) / 2**20  # so that 1 − θ is exact
        half = above(np.maximum((1 - weight) * gap.hi, -weight * gap.lo) / 2)
        excess = Model.settled(self.terms.constant, half[None], half * shares(switch.influence()), 0.0)
        return one_side.where(first | second, a.model.scaled(weight) + b.model.scaled(1 - weight) + excess)

    def _limit(self, quotient: Quotient, x: Value) -> Model:
        plain = quotient.numerator / quotient.denominator
        best = Modeller(self.terms, {quotient.variable: x})(plain)[0].model
        distances = [np.abs(x.model.coefficients[0] - float(zero.at)) for zero in quotient.zeros]
        for nearest in np.flatnonzero(np.bincount(np.argmin(distances, axis=0))):
            near = self._near_zero(quotient.zeros[nearest], quotient.variable, x)
            best = near.where((near.remainder < best.remainder) | ~(best.remainder < np.inf), best)
        return best

    def _near_zero(self, zero: Zero, name: str, x: Value) -> Model:
        """Divide (x − p)ᵏ out of both parts, by averaging their k-th derivatives (proofs/limits.md)."""
        at, bounds = Interval.of(zero.at), x.range()
        radius = (bounds - at).mag + FLOOR
        line = basis(1, self.terms.degree)
        start = Model.axis(line, 0, np.zeros_like(radius), radius) + Model.constant(line, at)
        averages = np.array([[1 / math.comb(j + zero.order, j)] for j in range(line.size)])
        t, parts = _standardised(x.model, at, radius), []
        for part in Modeller(line, {name: Value(start, bounds | at)})(zero.numerator, zero.denominator):
            model = t.through(part.model.on(line.full) * averages + np.zeros_like(radius))
            blame = model.blame + part.model.blame[0] * shares(t.influence())
            rounding = part.model.blame[1] + 2 * U * part.model.size
            parts.append(Model.settled(model.support, model.coefficients, blame, rounding))
        return parts[0] * compose(_RECIPROCAL, Value(parts[1])).model


def _negated(value: Value) -> Value:
    return Value(-value.model, value.bounds and -value.bounds)


@functools.lru_cache(maxsize=1024)
def _constant_model(terms: Basis, node: Formula) -> Model:
    return Model.constant(terms, constant(node))


def fit_activation(activation: str, centre: Array, radius: Array, degree: int) -> Interpolant:
    """What `interpolate` gives for a function of the table, for any activation."""
    if function := function_of(activation):
        return interpolate(function, centre, radius, degree)
    line = basis(1, degree)
    t = Value(Model.axis(line, 0, centre, radius), Interval.around(centre, radius))
    model = Modeller(line, {"t": t})(activation_formula(activation))[0].model
    nothing = np.zeros_like(centre)
    return Interpolant(model.on(line.full) + nothing, model.blame[0] + nothing, model.blame[1] + nothing)
