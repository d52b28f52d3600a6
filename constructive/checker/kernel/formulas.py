"""A formula on a cell, as a Taylor model and a plain interval that sharpen each other (Lemmas 3 to 6).

Both hold at the points of the cell where the formula is defined and the assumed sides of its kinks apply.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from constructive.checker.kernel.activations import Argument, Series, economised, named_series
from constructive.checker.kernel.arrays import MACHINE_PREC
from constructive.checker.kernel.functions import FUNCTIONS, enclose_operation, evaluate, evaluate_entries, log
from constructive.checker.kernel.intervals import Interval, Unbounded, binary_exponent
from constructive.checker.kernel.models import HIGHEST_DEGREE, Space, TaylorModel, exponents_of
from constructive.checker.kernel.series import taylor
from constructive.checker.kernel.vectors import VectorModel, round_ball, rounding_errors, stacked
from constructive.formula import Formula, variable
from constructive.formula.activation import Activation, activation_formula, is_smooth
from constructive.formula.closed import CLOSED_OPS
from constructive.formula.tree import ARITHMETIC, JUMPS, KINKS, PI, apply, fold, rebuild
from constructive.formula.vectors import VECTOR_OPS, is_vector, length
from constructive.runtime.budget import NEVER, Deadline

_LARGEST_LOG2 = 1 << 16  # a larger number would fill the memory as an integer
# Tuned. These affect speed and sharpness, never the truth of a model.
_FINER_BITS = 16  # that the series of an activation has, beyond those of its vector
_SMOOTH_BITS, _KINKED_BITS = 4, 12  # of the ball on which it is taken
_LONGER = 4  # degrees
_MANY_PRODUCTS = 1500

_T, _U, _V = variable("t"), variable("u"), variable("v")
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


class Value(NamedTuple):
    """Two enclosures of one function."""

    model: TaylorModel
    range: Interval

    def __neg__(self) -> Value:
        return Value(-self.model, -self.range)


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
    symbols_in_use: int = 0  # by the models of vectors
    most_symbols: int = 0
    hidden: frozenset[Formula] = frozenset()  # the affine maps at which remainders become symbols
    vectors: dict[Formula, VectorModel] = field(default_factory=dict)  # kept for the next formula on the same cell
    error_by_axis: dict[int, float] = field(default_factory=dict)  # a hint: the logarithm of what each would shrink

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
            return self._entry(args[0], node.value)
        if node.op in VECTOR_OPS:
            if node not in self.vectors:
                self.vectors[node] = self._vector(node, *args)
            return self.vectors[node]
        if node.op in JUMPS:
            return self._sign(node, *args)
        if node.op in CLOSED_OPS or node.op == "special":
            from constructive.checker.kernel.closed import enclosures_of  # It models the formulas inside by this class.

            try:
                return self._sharpened(*enclosures_of(node, args, self), args)
            except Unbounded:
                raise Unbounded(_steepest_axis(args)) from None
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
                raise Unbounded(_steepest_axis(args[-1:] if node.op == "div" else args)) from None
            span = model.range()
        return self._sharpened(model, span, args)

    def _sharpened(self, model: TaylorModel | None, span: Interval, args: Sequence[Value]) -> Value:
        """Two enclosures of an operation on these arguments, each improved by the other."""
        if model is not None:
            span = span.within(model.range())
        if not span.finite:
            raise Unbounded(_steepest_axis(args))
        flat = self._constant(span)
        if model is None or flat.log2_remainder < model.log2_remainder:
            model = replace(flat, split_axis=_steepest_axis(args) if model is None else model.split_axis)
        return Value(model, span)

    def _vector(self, node: Formula, *args: Any) -> VectorModel:
        if not length(node):  # the hidden layer of a network without neurons
            return VectorModel.empty(self.space)
        if node.op == "stack":
            return stacked([VectorModel.of_scalar(a.model) if isinstance(a, Value) else a for a in args])
        v = args[0]
        self.work += 100 + v.rows.size // 4
        if node.op == "entrywise":
            return ARITHMETIC[node.value](*args)
        if node.op == "computed":
            return v.widened(*rounding_errors(node, args[-1].mag, args[-1].scale))
        if node.op == "affine":
            image = v.mapped(node.value, self.symbols_in_use, self.most_symbols if node in self.hidden else 0)
            self.symbols_in_use = max(self.symbols_in_use, len(image.symbols))
            self.work += len(v.rows) * node.value.weights.size // 100
            return image
        if node.op == "activation":
            return self._activated(node.value, v)
        entries = {name: self._entry(v, j) for j, name in enumerate(node.value.names)}
        units = [self.inner(unit, entries).model for unit in node.value.formulas]
        for unit in units:
            self._note_error(unit.split_axis, unit.log2_remainder)
        return stacked([VectorModel.of_scalar(unit) for unit in units])

    def _entry(self, vector: VectorModel, index: int) -> Value:
        model = vector.scalar(index, max(self.error_by_axis, key=self.error_by_axis.__getitem__, default=None))
        return Value(model, model.range())

    def _activated(self, activation: Activation, vector: VectorModel) -> VectorModel:
        """Each entry's series, by Horner's rule on its τ."""
        prec = self.space.prec
        if vector.scale + prec > _LARGEST_LOG2:
            raise Unbounded(self._entry(vector, int(vector.mag.argmax())).model.steepest_axis())
        line = Space(1, self.space.degree, prec + _FINER_BITS)
        balls, tau = vector.standardised(_SMOOTH_BITS if is_smooth(activation) else _KINKED_BITS, line.prec)
        try:
            series = [_series_on_ball(activation, line, *ball) for ball in balls]
        except Unbounded:
            raise Unbounded(self._entry(vector, int(vector.radius.argmax())).model.steepest_axis()) from None
        columns = itertools.zip_longest(*(coefficients for coefficients, _ in series), fillvalue=0)
        errors = np.array([error for _, error in series], object)
        image = tau.through(np.array(list(columns), object), errors, -line.prec)
        self.work += len(balls) * (20 + image.size)
        self._share_out(image, tau)
        return image

    def _share_out(self, image: VectorModel, tau: VectorModel) -> None:
        """A hint: put each entry's remainder down to the axes along which its τ varies."""
        slopes = exponents_of(self.space.axes, self.space.degree)[:, : tau.size].dot(tau.sizes[: tau.size])
        spare = max(0, self.space.prec - 20)  # bits that a hint can do without
        for axis, share in enumerate((slopes >> spare).dot(image.remainder.astype(object)).tolist()):
            if share >> 34:  # a smaller one is rounding
                self._note_error(axis, math.log2(share) + spare + tau.scale + image.scale)

    def _note_error(self, axis: int | None, log2_error: float) -> None:
        if axis is not None and log2_error > self.error_by_axis.get(axis, -math.inf):
            self.error_by_axis[axis] = log2_error

    def series(self, activation: Activation, z: Argument, line: Space, negligible: int, useless: int) -> Series:
        """The series of any activation. If it has no short way to one, it comes from the model of its formula."""
        if series := named_series(activation, z, line, negligible, useless):
            return series
        t = TaylorModel(line, {0: z.centre, line.key(0): z.radius}, z.slip, -line.prec)
        sigma, model = activation_formula(activation), None
        with contextlib.suppress(Unbounded):  # a plain interval serves where the neuron is saturated
            model = TaylorModel.constant(line, evaluate(sigma, {"t": t.range()}, line.prec)) if negligible else None
        if model is None or model.log2_remainder + line.prec >= negligible.bit_length():
            inner = Modeller(line, {"t": Value(t, t.range())}, self.deadline)
            model = inner(sigma).model
            self.work += inner.work
        self.work += 100
        if model.log2_mag > _LARGEST_LOG2:
            raise Unbounded
        model = model.at_scale(-line.prec)
        degree = line.degree_of(max(model.terms, default=0))
        return Series([model.terms.get(k * line.key(0), 0) for k in range(degree + 1)], model.remainder)

    def _model(self, node: Formula, *args: Value) -> TaylorModel:
        op, u, v = node.op, args[0], args[-1]
        if op == "xlogx" and _comes_near_zero(u.range):
            # No series serves here. With h the largest |u|, u·log|u| = u·log h + h·xlogx(u/h).
            h = abs(u.range).highest()
            rest = self._constant(FUNCTIONS[op](u.range / h) * h, u.model.steepest_axis())
            return u.model * self._constant(log(h)) + rest
        if self.space.prec <= MACHINE_PREC and self._is_dense(node, u.model, v.model):
            with contextlib.suppress(Unbounded):
                return self._in_arrays(node, u.model, v)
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

    def _is_dense(self, node: Formula, u: TaylorModel, v: TaylorModel) -> bool:
        """Whether the operation takes so many products of terms that arrays are quicker. Either way is sound."""
        if node.op in ("mul", "div") or (node.op == "power" and node.value == 2):
            return len(v.terms) * len(u.terms if node.op != "div" else v.terms) > _MANY_PRODUCTS
        is_function = node.op not in (*ARITHMETIC, *KINKS, "pow", "limit") and self.space.axes > 1
        return is_function and len(node.variables) > 1 and len(u.terms) > self.space.axes

    def _in_arrays(self, node: Formula, u: TaylorModel, v: Value) -> TaylorModel:
        """The operation on vectors with one entry. For a function of one argument, u is v's model."""
        if node.op == "mul" or (node.op == "power" and node.value == 2):
            result = VectorModel.of_scalar(u) * VectorModel.of_scalar(v.model)
        elif node.op == "div":
            result = VectorModel.of_scalar(u) * self._function_of(1 / _T, v)
        else:
            result = self._function_of(rebuild(node, _T), v)
        self.work += 200 + 2 * result.size
        rougher = max(u, v.model, key=lambda model: model.log2_remainder - model.log2_mag)
        return result.scalar(0, rougher.steepest_axis())

    def _function_of(self, function: Formula, u: Value) -> VectorModel:
        """A formula in t as an activation, on a ball that holds u's range. Raise Unbounded if that is out of scale."""
        line = Space(1, self.space.degree, self.space.prec + _FINER_BITS)
        if not -_FINER_BITS < u.model.log2_mag < self.space.prec:
            raise Unbounded
        low, high = u.range.integers(-line.prec)
        centre, radius, step = round_ball((low + high) >> 1, (high - low + 1) >> 1, _SMOOTH_BITS)
        coefficients, error = _series_on_ball(function, line, centre << step, radius << step)
        if len(coefficients) < 2 or not sum(map(abs, coefficients)) >> self.space.prec:
            raise Unbounded
        shifted = u.model - TaylorModel(self.space, {0: centre}, 0, step - line.prec)
        tau = shifted * self._constant(Fraction(1 << line.prec, radius << step))
        series = np.array(coefficients, object)[:, None]
        return VectorModel.of_scalar(tau).through(series, np.array([error], object), -line.prec)

    def _quotient(self, u: TaylorModel, v: Value) -> TaylorModel:
        """u/v = q + (u − qv)/v, whatever q is."""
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
        side = self.sides.get(kink) or (1 if span.nonnegative else -1 if (-span).nonnegative else 0)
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
        span = Interval.scaled(side or -1, side or 1, 0, self.space.prec)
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
    entries = [TaylorModel.constant(space, entry) for entry in evaluate_entries(node, {}, space.prec)]
    return stacked(list(map(VectorModel.of_scalar, entries))) if entries else VectorModel.empty(space)


@functools.lru_cache(maxsize=1 << 16)
def _series_on_ball(activation: Activation, line: Space, centre: int, radius: int) -> Series:
    """A longer series than the line has, shortened: its error is that of a ball half as wide."""
    longer = line._replace(degree=min(line.degree + _LONGER, HIGHEST_DEGREE)) if is_smooth(activation) else line
    series = Modeller(line, {}, NEVER).series(activation, Argument(centre, radius, 0), longer, 0, 1 << line.prec)
    return economised(series, line.degree)


def _comes_near_zero(x: Interval) -> bool:
    """Whether the interval reaches within a quarter of its size of 0. It only chooses between two true forms."""
    return (x - x.highest() / 4).sign <= 0 <= (x - x.lowest() / 4).sign


def _steepest_axis(args: Sequence[Value]) -> int | None:
    axes = (value.model.steepest_axis() for value in args)
    return next((axis for axis in axes if axis is not None), None)
