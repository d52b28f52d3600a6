"""Formulas on a cell, as a model and a plain interval that sharpen each other.

Both hold at the points of the cell where the formula is defined and the chosen sides of its kinks apply.
See "Functions of a model" in proofs/checker.md.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, NamedTuple

from constructive.checker import intervals
from constructive.checker.intervals import FUNCTIONS, Interval, Unbounded, magnitude
from constructive.checker.models import MASK, Model, Space
from constructive.formula import Formula, variable
from constructive.formula.tree import ARITHMETIC, PI, apply, fold
from constructive.runtime.budget import Deadline

_U, _V = variable("u"), variable("v")
# Where the right side is defined, it equals the function.
_REWRITTEN = {
    "sqrt": _U ** Fraction(1, 2),
    "pow": apply("exp", _V * apply("log", _U)),
    "expm1": apply("exp", _U) - 1,
    "log1p": apply("log", _U + 1),
    "log2": apply("log", _U) / apply("log", 2),
    "log10": apply("log", _U) / apply("log", 10),
    "xlogx": _U * apply("log", apply("abs", _U)),
    "cbrt": apply("sign", _U) * apply("abs", _U) ** Fraction(1, 3),
    "tan": apply("sin", _U) / apply("cos", _U),
    "acos": PI / 2 - apply("asin", _U),
    "sinh": (apply("exp", _U) - apply("exp", -_U)) / 2,
    "cosh": (apply("exp", _U) + apply("exp", -_U)) / 2,
    "tanh": 1 - 2 / (1 + apply("exp", 2 * _U)),
}


class Value(NamedTuple):
    model: Model
    range: Interval


def switch(kink: Formula) -> Formula:
    """abs(u) is u, and min(u, v) and max(u, v) are u, where this is >= 0; else −u or v."""
    u, v = kink.args[0], kink.args[-1]
    return u if kink.op == "abs" else u - v if kink.op == "max" else v - u


@dataclass
class Expansion:
    """`sides` gives the sign of `switch` for some kinks; those whose sign stays open are put in `kinks`."""

    space: Space
    variables: Mapping[str, Value]
    deadline: Deadline
    sides: Mapping[Formula, int] = field(default_factory=dict)
    kinks: dict[Formula, None] = field(default_factory=dict)
    work: int = 0

    def __call__(self, formula: Formula) -> Value:
        """Enclose the formula, or raise Unbounded."""
        try:
            return fold([formula], self._node)[0]
        except Unbounded as fault:
            # Plain intervals can pass through an overflow, as in exp(−exp(u)).
            with contextlib.suppress(Unbounded):
                box = {name: value.range for name, value in self.variables.items()}
                span = intervals.evaluate(formula, box, self.space.prec)
                return Value(Model.constant(self.space, span, fault.args[0]), span)
            raise

    def _node(self, node: Formula, *args: Value) -> Value:
        if node.op == "variable":
            return self.variables[node.value]
        self.deadline.enforce()
        model = None
        if node.variables and (len(args) > 1 or any(args[0].model.terms)):  # a constant has only the key 0
            with contextlib.suppress(Unbounded):
                model = self._model(node, *args)
                self.work += (20 + len(model.terms)) * (1 if node.op in ("add", "sub") else 4)
        try:
            span = intervals.apply(node, [a.range for a in args], self.space.prec)
        except Unbounded:
            if model is None or node.op != "limit":
                raise Unbounded(_heaviest(args[-1:] if node.op == "div" else args)) from None
            span = model.range()
        if model is not None:
            span = span.within(model.range())
        if not span.finite:
            raise Unbounded(_heaviest(args))
        flat = Model.constant(self.space, span)
        if model is None or flat.blur < model.blur:
            blame = _heaviest(args) if model is None else model.blame
            return Value(replace(flat, blame=blame), span)
        return Value(model, span)

    def _inner(self, formula: Formula, space: Space, **variables: Value) -> Value:
        return fold([formula], Expansion(space, variables, self.deadline)._node)[0]

    def _constant(self, value: Fraction | int) -> Model:
        return Model.constant(self.space, Interval.of(value, self.space.prec))

    def _model(self, node: Formula, *args: Value) -> Model:
        op, u, v = node.op, args[0], args[-1]
        if op == "xlogx" and (u.range - u.range.highest() / 4).sign <= 0 <= (u.range - u.range.lowest() / 4).sign:
            # Near 0, where no series serves: u·log|u| = u·log h + h·xlogx(u/h), with h the largest |u|.
            h = abs(u.range).highest()
            rest = Model.constant(self.space, FUNCTIONS[op](u.range / h) * h, u.model.heaviest())
            return u.model * Model.constant(self.space, intervals.log(h)) + rest
        if op in _REWRITTEN:
            return self._inner(_REWRITTEN[op], self.space, u=u, v=v).model
        if op == "div":
            return self._quotient(u.model, v)
        if op in ARITHMETIC:
            return ARITHMETIC[op](*(a.model for a in args))
        if op in ("abs", "min", "max"):
            return self._kink(node, u, Value(-u.model, -u.range) if op == "abs" else v)
        if op == "limit":
            return self._limit(node.value, u)
        if op == "sign":
            raise Unbounded
        if op == "power" and node.value.denominator == 1:
            base = u.model if node.value >= 0 else self._quotient(self._constant(1), u)
            return self._whole_power(base, abs(int(node.value)))
        return self._compose(op, node.value or Fraction(0), u)

    def _quotient(self, u: Model, v: Value) -> Model:
        """u/v = q + (u − qv)/v, whatever q is."""
        guess = u.divided_roughly(v.model)
        residual = u - guess * v.model
        self.work += len(guess.terms) * len(v.model.terms) // 8
        return guess + Model.constant(self.space, residual.range() / v.range, residual.blame)

    def _whole_power(self, u: Model, exponent: int) -> Model:
        if exponent < 2:
            return u if exponent else self._constant(1)
        root = self._whole_power(u, exponent // 2)
        return root * root * u if exponent % 2 else root * root

    def _kink(self, node: Formula, u: Value, v: Value) -> Model:
        gap = u.model - v.model
        span = gap.range().within(u.range - v.range)
        way = -1 if node.op == "min" else 1
        side = self.sides.get(node) or (way if span.nonnegative else -way if (-span).nonnegative else 0)
        if side:
            return u.model if side > 0 else v.model
        self.kinks[node] = None
        # For 0 <= λ <= 1, max(gap, 0) − λ·gap lies between 0 and its values at the ends of the span.
        gap, span = (gap, span) if way > 0 else (-gap, -span)
        low, high = span.lowest(), span.highest()
        share = (high / (high - low)).clamped(0, 1).lowest()
        rest = (-low * share) | (high * (-share + 1)) | Interval.of(0, span.prec)
        lift = gap * Model.constant(self.space, share) + Model.constant(self.space, rest, gap.heaviest())
        return v.model + lift if way > 0 else v.model - lift

    def _compose(self, op: str, exponent: Fraction, u: Value) -> Model:
        """Taylor's formula about a point of u's range."""
        space, degree = self.space, self.space.degree
        middle = u.model.terms.get(0, 0)
        centre = Interval.scaled(middle, middle, u.model.scale, space.prec).within(u.range).lowest()
        reach = abs(u.range - centre).highest()
        if op in ("log", "power") and u.range.sign <= 0:
            raise Unbounded
        *series, last = _series(op, exponent, centre, degree + 1)
        if op in ("log", "power"):
            # From `last` on, the terms fall at least by this ratio.
            ratio = reach / centre * max(Fraction(1), abs(exponent - degree - 1) / (degree + 2))
            if (-ratio + 1).sign <= 0:
                raise Unbounded
            last /= -ratio + 1
        else:
            last = _series(op, exponent, u.range | centre, degree + 1)[-1]
        if op == "erf":  # Cramér's bound on Hermite functions, as the recurrence is loose on a wide range
            size = intervals.sqrt(intervals.exp(-((u.range | centre) ** 2)) * (2**degree * math.factorial(degree)))
            last = abs(last).minimum(size * Fraction(5, 4 * math.factorial(degree + 1)))
        rest = last * reach ** (degree + 1)
        polynomial = self._polynomial(series, u.model - Model.constant(space, centre))
        return polynomial + Model.constant(space, rest | -rest, u.model.heaviest())

    def _polynomial(self, coefficients: list[Interval], x: Model) -> Model:
        total, power = Model.constant(self.space, coefficients[0]), None
        for coefficient in coefficients[1:]:
            power = x if power is None else power * x
            total += Model.constant(self.space, coefficient) * power
        self.work += len(coefficients) * (30 + len(total.terms) * (2 + len(x.terms) // 20))
        return total

    def _limit(self, quotient: Any, u: Value) -> Model:
        found = []
        with contextlib.suppress(Unbounded):
            plain = quotient.numerator / quotient.denominator
            found.append(self._inner(plain, self.space, **{quotient.variable: u}).model)
        for zero in quotient.zeros:
            with contextlib.suppress(Unbounded):
                top, bottom = (
                    self._deflated(part, quotient.variable, zero, u) for part in (zero.numerator, zero.denominator)
                )
                found.append(self._inner(_U / _V, self.space, u=top, v=bottom).model)
        if not found:
            raise Unbounded
        return min(found, key=lambda model: model.blur)

    def _deflated(self, derivative: Formula, name: str, zero: Any, u: Value) -> Value:
        """k!·N(u)/(u − p)^k, a weighted mean of N's k-th derivative from its zero p to u."""
        prec, line = self.space.prec, self.space._replace(axes=1)
        p = Interval.of(zero.at, prec)
        size = magnitude(abs(u.range - p).hi)
        x = Model.constant(line, p) + Model(line, {line.key(0): 1}, 0, size)
        model, span = self._inner(derivative, line, **{name: Value(x, u.range | p)})
        series = [Interval.of(0, prec)] * (line.degree + 1)
        for key, c in model.terms.items():
            j = key & MASK
            series[j] = Interval.scaled(c, c, model.scale - j * size, prec) / math.comb(j + zero.order, j)
        rest = Model(self.space, {}, model.radius, model.scale, u.model.heaviest())
        mean = self._polynomial(series, u.model - Model.constant(self.space, p)) + rest
        return Value(mean, span.within(mean.range()))


def _heaviest(args: tuple[Value, ...]) -> int | None:
    return next((axis for a in args if (axis := a.model.heaviest()) is not None), None)


def _series(op: str, exponent: Fraction, x: Interval, degree: int) -> list[Interval]:
    """Enclose the Taylor coefficients of a function up to a degree, at every point of x."""
    if op in ("exp", "sin", "cos"):
        if op == "exp":
            cycle = [intervals.exp(x)] * 4
        else:
            cos, sin = intervals.cos_sin(x)
            cycle = [sin, cos, -sin, -cos] if op == "sin" else [cos, -sin, -cos, sin]
        return [cycle[k % 4] / math.factorial(k) for k in range(degree + 1)]
    if op == "power":
        series = [x**exponent]
        for k in range(degree):
            series.append(series[k] * ((exponent - k) / (k + 1)) / x)
        return series
    slopes = _series("power", Fraction(-1), x, degree - 1) if op == "log" else _slopes(op, x, degree)
    return [FUNCTIONS[op](x), *(c / (k + 1) for k, c in enumerate(slopes))]


def _slopes(op: str, x: Interval, count: int) -> list[Interval]:
    """The first Taylor coefficients of the derivative g, from a linear differential equation for it."""
    step: Callable[[int, Interval, Interval], Interval]
    if op == "erf":  # g′ = −2xg
        first = intervals.exp(-(x**2)) * 2 / intervals.sqrt(intervals.pi(x.prec))
        step = lambda k, a, b: (x * a + b) * Fraction(-2, k + 1)  # noqa: E731
    elif op == "atan":  # (1 + x²)g = 1
        first = (x**2 + 1) ** -1
        step = lambda k, a, b: (x * a * 2 + b) * -first  # noqa: E731
    else:  # asin: (1 − x²)g′ = xg
        first = (-(x**2) + 1) ** Fraction(-1, 2)
        step = lambda k, a, b: (x * a * (2 * k + 1) + b * k) * first**2 / (k + 1)  # noqa: E731
    slopes = [x * 0, first]
    for k in range(count - 1):
        slopes.append(step(k, slopes[-1], slopes[-2]))
    return slopes[1:]
