"""A formula on a cell, as a Taylor model and a plain interval that sharpen each other (Lemmas 3 to 6).

Both hold at the points of the cell where the formula is defined and the assumed sides of its kinks apply.
"""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

from constructive.checker.kernel.dense import dense_model, is_dense
from constructive.checker.kernel.functions import FUNCTIONS, enclose_operation, evaluate, evaluate_entries, log
from constructive.checker.kernel.intervals import Interval, Unbounded, binary_exponent
from constructive.checker.kernel.layers import entry, vector_model
from constructive.checker.kernel.models import Space, TaylorModel, Value
from constructive.checker.kernel.series import taylor
from constructive.checker.kernel.vectors import VectorModel, stacked
from constructive.formula import Formula, variable
from constructive.formula.closed import CLOSED_OPS
from constructive.formula.tree import ARITHMETIC, JUMPS, PI, apply, fold
from constructive.formula.vectors import VECTOR_OPS, is_vector
from constructive.runtime.budget import Deadline

_U, _V = variable("u"), variable("v")
# Where the right side is defined, it equals the function.
_IDENTITIES = {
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


@dataclass
class Modeller:
    """Encloses formulas, given a value for each variable.

    `sides` assumes a sign for the `switch` of some kinks. Those whose sign stays open are noted in `open_kinks`.
    `work` is a rough count of microseconds, by which a strategy paces itself.
    """

    space: Space
    variables: Mapping[str, Value]
    deadline: Deadline
    sides: Mapping[Formula, int] = field(default_factory=dict)
    open_kinks: list[Formula] = field(default_factory=list)
    work: int = 0
    # The rest serves `layers`.
    symbols_in_use: int = 0
    most_symbols: int = 0
    hidden: frozenset[Formula] = frozenset()  # the affine maps at which remainders become symbols
    vectors: dict[Formula, VectorModel] = field(default_factory=dict)  # kept for the next formula on the same cell
    log2_error_by_axis: dict[int, float] = field(default_factory=dict)  # a hint: what halving each axis would shrink

    def __call__(self, formula: Formula) -> Value:
        """Enclose the formula, or raise Unbounded."""
        try:
            return fold([formula], self._node, self._of_constant)[0]
        except Unbounded as fault:
            # Plain intervals can pass through an overflow, as in exp(−exp(u)).
            with contextlib.suppress(Unbounded):
                box = {name: value.range for name, value in self.variables.items()}
                span = evaluate(formula, box, self.space.prec, self.deadline)
                return Value(TaylorModel.constant(self.space, span, fault.split_axis), span)
            raise

    def _constant(self, value: Interval | Fraction | float, split_axis: int | None = None) -> TaylorModel:
        span = value if isinstance(value, Interval) else Interval.of(value, self.space.prec)
        return TaylorModel.constant(self.space, span, split_axis)

    def inner(self, formula: Formula, variables: Mapping[str, Value], space: Space | None = None) -> Value:
        """Enclose a formula in variables of its own. Nothing is assumed of its kinks."""
        inner = Modeller(space or self.space, variables, self.deadline)
        (value,) = fold([formula], inner._node, inner._of_constant)
        self.work += inner.work
        return value

    def _of_constant(self, node: Formula) -> Any:
        return _constant_value(node, self.space)

    def _node(self, node: Formula, *args: Any) -> Any:
        """The value of a node that has variables, from those of its arguments."""
        if node.op == "variable":
            return self.variables[node.value]
        self.deadline.enforce()
        if node.op == "component":
            return entry(args[0], node.value, self)
        if node.op in VECTOR_OPS:
            if node not in self.vectors:
                self.vectors[node] = vector_model(node, args, self)
            return self.vectors[node]
        if node.op in JUMPS:
            return self._sign(node, *args)
        if node.op in CLOSED_OPS or node.op == "special":
            return self._closed(node, args)
        return self._elementary(node, args)

    def _closed(self, node: Formula, args: Sequence[Value]) -> Value:
        from constructive.checker.kernel.closed import enclosures_of  # It models the formulas inside by this class.

        try:
            model, span = enclosures_of(node, args, self)
        except Unbounded:
            raise Unbounded(steepest_axis_of(args)) from None
        return self._sharpened(model, span, args)

    def _elementary(self, node: Formula, args: Sequence[Value]) -> Value:
        model = None
        is_constant = len(args) == 1 and args[0].model.terms.keys() <= {0}
        if not is_constant:
            with contextlib.suppress(Unbounded):
                model = self._model(node, *args)
                self.work += (20 + len(model.terms)) * (1 if node.op in ("add", "sub") else 4)
        try:
            span = enclose_operation(node, [a.range for a in args], self.space.prec)
        except Unbounded:
            if model is None or node.op != "limit":
                suspects = args[-1:] if node.op == "div" else args
                raise Unbounded(steepest_axis_of(suspects)) from None
            span = model.range()
        return self._sharpened(model, span, args)

    def _sharpened(self, model: TaylorModel | None, span: Interval, args: Sequence[Value]) -> Value:
        """Two enclosures of an operation on these arguments, each improved by the other."""
        if model is not None:
            span = span.within(model.range())
        if not span.finite:
            raise Unbounded(steepest_axis_of(args))
        flat = self._constant(span)
        if model is None or flat.log2_remainder < model.log2_remainder:
            split_axis = steepest_axis_of(args) if model is None else model.split_axis
            model = replace(flat, split_axis=split_axis)
        return Value(model, span)

    def _model(self, node: Formula, *args: Value) -> TaylorModel:
        """The model of an elementary operation on u and v, which are the same if it has one argument."""
        op, u, v = node.op, args[0], args[-1]
        if op == "xlogx" and _comes_near_zero(u.range):
            # No series serves here. With h the largest |u|, u·log|u| = u·log h + h·xlogx(u/h).
            h = abs(u.range).highest()
            rest = self._constant(FUNCTIONS[op](u.range / h) * h, u.model.steepest_axis())
            return u.model * self._constant(log(h)) + rest
        if is_dense(node, u.model, v.model):
            with contextlib.suppress(Unbounded):
                model, work = dense_model(node, u.model, v)
                self.work += work
                return model
        if op in _IDENTITIES:
            return self.inner(_IDENTITIES[op], {"u": u, "v": v}).model
        if op == "div":
            return self._quotient(u.model, v)
        if op in ARITHMETIC:
            return ARITHMETIC[op](*(a.model for a in args))
        if op == "abs":
            return self._larger(node, u, -u)
        if op == "max":
            return self._larger(node, u, v)
        if op == "min":
            return -self._larger(node, -u, -v)
        if op == "limit":
            return self._continued_quotient(node.value, u)
        if op == "power" and node.value.denominator == 1:
            base = u.model if node.value >= 0 else self._quotient(self._constant(1), u)
            return self._whole_power(base, abs(node.value.numerator))
        return self._compose(op, node.value or Fraction(0), u)

    def _quotient(self, u: TaylorModel, v: Value) -> TaylorModel:
        """u/v = q + (u − qv)/v, whatever q is."""
        if v.model.terms.keys() <= {0}:  # A product is quicker, and as sharp.
            return u * self._constant(v.range**-1, v.model.split_axis)
        q = u.guess_quotient(v.model)
        residual = u - q * v.model
        self.work += len(q.terms) * len(v.model.terms) // 8
        return q + self._constant(residual.range() / v.range, residual.split_axis)

    def _whole_power(self, u: TaylorModel, exponent: int) -> TaylorModel:
        if exponent < 2:
            return u if exponent == 1 else self._constant(1)
        root = self._whole_power(u, exponent // 2)
        return root * root * u if exponent % 2 else root * root

    def _larger(self, kink: Formula, u: Value, v: Value) -> TaylorModel:
        """max(u, v), where u − v has the sign of the kink's switch."""
        gap = u.model - v.model
        span = gap.range().within(u.range - v.range)
        proved_side = 1 if span.nonnegative else -1 if (-span).nonnegative else 0
        side = self.sides.get(kink) or proved_side
        if side:
            return u.model if side > 0 else v.model
        self.open_kinks.append(kink)
        # For 0 <= λ <= 1, max(gap, 0) − λ·gap lies between 0 and its values at the ends of the span.
        low, high = span.lowest(), span.highest()
        factor = (high / (high - low)).clamped(0, 1).lowest()  # λ
        excess = (-low * factor) | (high * (1 - factor)) | Interval.of(0, span.prec)
        return v.model + (gap * self._constant(factor) + self._constant(excess, gap.steepest_axis()))

    def _sign(self, kink: Formula, u: Value) -> Value:
        """A `sign` or a `step`. Where it may jump it is either of ±1, unless a side is assumed."""
        side = self.sides.get(kink) or FUNCTIONS[kink.op](u.range).sign
        if not side:
            self.open_kinks.append(kink)
        low, high = (side, side) if side else (-1, 1)
        span = Interval.scaled(low, high, 0, self.space.prec)
        return Value(self._constant(span, u.model.steepest_axis()), span)

    def _compose(self, op: str, exponent: Fraction, u: Value) -> TaylorModel:
        """Taylor's formula, about the point of u's range that is nearest to its constant term."""
        middle = u.model.terms.get(0, 0)
        centre = Interval.scaled(middle, middle, u.model.scale, self.space.prec).within(u.range).lowest()
        coefficients, error = taylor(op, exponent, centre, u.range, self.space.degree)
        polynomial = self._polynomial(coefficients, u.model - self._constant(centre))
        return polynomial + self._constant(error, u.model.steepest_axis())

    def _polynomial(self, coefficients: list[Interval], x: TaylorModel) -> TaylorModel:
        total, power = self._constant(coefficients[0]), None
        for coefficient in coefficients[1:]:
            power = x if power is None else power * x
            total += self._constant(coefficient) * power
        self.work += len(coefficients) * (30 + len(total.terms) * (2 + len(x.terms) // 20))
        return total

    def _continued_quotient(self, quotient: Any, x: Value) -> TaylorModel:
        """The best of the quotient itself, and of the quotients with a common zero divided out."""
        name, found = quotient.variable, []
        with contextlib.suppress(Unbounded):
            found.append(self.inner(quotient.numerator / quotient.denominator, {name: x}).model)
        for zero in quotient.zeros:
            with contextlib.suppress(Unbounded):
                top = self._deflated(zero.numerator, name, zero, x)
                bottom = self._deflated(zero.denominator, name, zero, x)
                found.append(self.inner(_U / _V, {"u": top, "v": bottom}).model)
        if not found:
            raise Unbounded
        return min(found, key=lambda model: model.log2_remainder)

    def _deflated(self, derivative: Formula, name: str, zero: Any, x: Value) -> Value:
        """k!·N(x)/(x − p)^k, which is a weighted mean of N's k-th derivative from its zero p to x."""
        line = self.space._replace(axes=1)
        p = Interval.of(zero.at, line.prec)
        log2_radius = binary_exponent(abs(x.range - p).hi)
        around_p = TaylorModel.constant(line, p) + TaylorModel(line, {line.key(0): 1}, 0, log2_radius)
        model, span = self.inner(derivative, {name: Value(around_p, x.range | p)}, line)
        series = [Interval.of(0, line.prec)] * (line.degree + 1)
        for key, c in model.terms.items():
            j = line.degree_of(key)
            coefficient = Interval.scaled(c, c, model.scale - j * log2_radius, line.prec)  # of (x − p)^j
            series[j] = coefficient / math.comb(j + zero.order, j)
        remainder = TaylorModel(self.space, {}, model.remainder, model.scale, x.model.steepest_axis())
        mean = self._polynomial(series, x.model - self._constant(p)) + remainder
        return Value(mean, span.within(mean.range()))


@functools.lru_cache(maxsize=4096)
def _constant_value(node: Formula, space: Space) -> Value | VectorModel:
    if not is_vector(node):
        span = evaluate(node, {}, space.prec)
        return Value(TaylorModel.constant(space, span), span)
    entries = [TaylorModel.constant(space, span) for span in evaluate_entries(node, {}, space.prec)]
    return stacked(list(map(VectorModel.of_scalar, entries))) if entries else VectorModel.empty(space)


def _comes_near_zero(x: Interval) -> bool:
    """Whether the interval reaches within a quarter of its size of 0. It only chooses between two true forms."""
    return (x - x.highest() / 4).sign <= 0 <= (x - x.lowest() / 4).sign


def steepest_axis_of(args: Sequence[Value]) -> int | None:
    """A hint: the steepest axis of the first argument that has one."""
    axes = (value.model.steepest_axis() for value in args)
    return next((axis for axis in axes if axis is not None), None)
