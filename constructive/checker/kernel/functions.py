"""The elementary functions on intervals, and with them any formula (Lemma 1 of proofs/checker.md).

Each encloses its values at the members of its argument where it is defined, or raises Unbounded.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import Any

import mpmath
import numpy as np
from mpmath.libmp import libelefun, libmpf, libmpi

from constructive.checker.kernel.intervals import DOWN, UP, Interval, Unbounded, binary_exponent
from constructive.checker.kernel.vectors import rounding_errors
from constructive.formula import Formula
from constructive.formula.closed import CLOSED_OPS
from constructive.formula.tree import ARITHMETIC, exact_value, fold
from constructive.formula.vectors import VECTOR_OPS, entry_by_entry
from constructive.runtime.budget import NEVER, Deadline
from constructive.runtime.multiprecision import MPMATH_LOCK, Real

Function = Callable[[Interval], Interval]

# mpmath's transcendental values can be wrong in their last bits. So we ask for more, and distrust the last of them.
_GUARD_BITS, _DISTRUSTED_BITS = 30, 20
_HUGE = 2**40  # exp is not computed beyond this
_BOX_PREC = 256  # bits, in `enclose_boxes`


def _widened(lo: Real, hi: Real, prec: int) -> Interval:
    """Enclose the true values of two ends that mpmath gave with guard bits. Its zeros are exact."""

    def moved(end: Real, direction: int, rounding: str) -> Real:
        if end == libmpf.fzero:
            return end
        last_place = binary_exponent(end) - prec - _GUARD_BITS
        error = libmpf.from_man_exp(direction, last_place + _DISTRUSTED_BITS)
        exact_sum = libmpf.mpf_add(end, error)
        return libmpf.mpf_pos(exact_sum, prec, rounding)

    return Interval(moved(lo, -1, DOWN), moved(hi, 1, UP), prec)


def _from_mpmath(function: Callable[..., Real], point: Interval) -> Interval:
    with MPMATH_LOCK:
        value = function(point.lo, point.prec + _GUARD_BITS, libmpf.round_nearest)
    return _widened(value, value, point.prec)


def _increasing(at_point: Function) -> Function:
    """An increasing function on intervals, from its enclosure at single points."""

    @functools.lru_cache(maxsize=64)
    def at(end: Real, prec: int) -> Interval:
        return at_point(Interval(end, end, prec))

    return lambda x: Interval(at(x.lo, x.prec).lo, at(x.hi, x.prec).hi, x.prec)


def _odd_increasing(at_point: Function) -> Function:
    """The same for an odd function, from its enclosure at points >= 0."""
    return _increasing(lambda x: at_point(x) if x.nonnegative else -at_point(-x))


@functools.lru_cache(maxsize=64)
def pi(prec: int) -> Interval:
    with MPMATH_LOCK:
        value = libelefun.mpf_pi(prec + _GUARD_BITS)
    return _widened(value, value, prec)


def sqrt(x: Interval) -> Interval:
    x = x.clamped(0)
    return Interval(libmpf.mpf_sqrt(x.lo, x.prec, DOWN), libmpf.mpf_sqrt(x.hi, x.prec, UP), x.prec)


@_increasing
def exp(x: Interval) -> Interval:
    if libmpf.mpf_gt(libmpf.mpf_abs(x.lo), libmpf.from_int(_HUGE)):
        large = Interval(libmpf.from_man_exp(1, _HUGE), libmpf.finf, x.prec)
        return large if x.sign > 0 else large**-1
    return _from_mpmath(libelefun.mpf_exp, x) if x.sign else Interval.of(1, x.prec)


@_increasing
def log(x: Interval) -> Interval:
    if x.sign <= 0:
        raise Unbounded
    return _from_mpmath(libelefun.mpf_log, x) if x.finite else x


def _without_cancellation(form: Function) -> Function:
    """An increasing function that is within x² of x for |x| <= 1/2, from a form that cancels there."""

    def at_point(x: Interval) -> Interval:
        if x.sign == 0 or (x.finite and binary_exponent(x.lo) < -x.prec):
            return x + ((x * x) | (-x * x))
        return form(x.with_prec(2 * x.prec + 8)).with_prec(x.prec)

    return _increasing(at_point)


expm1 = _without_cancellation(lambda x: exp(x) - 1)
log1p = _without_cancellation(lambda x: log(x + 1))


def real_power(base: Interval, exponent: Interval) -> Interval:
    base = base.clamped(0)
    if base.sign > 0:
        return exp(exponent * log(base))
    if exponent.sign <= 0:
        raise Unbounded
    zero = base.lowest()  # with a positive exponent, the power rises from 0 to that of the upper end
    return zero if base.hi == libmpf.fzero else real_power(base.highest(), exponent) | zero


def power(base: Interval, exponent: Fraction) -> Interval:
    if exponent.denominator == 1:
        return base**exponent.numerator
    if exponent.denominator == 2:
        return sqrt(base) ** exponent.numerator
    return real_power(base, Interval.of(exponent, base.prec))


def cos_sin(x: Interval) -> tuple[Interval, Interval]:
    if not x.finite or binary_exponent(abs(x).hi) > 16 * x.prec + 4096:  # too large to be worth reducing
        return Interval.scaled(-1, 1, 0, x.prec), Interval.scaled(-1, 1, 0, x.prec)
    if x.lo == x.hi == libmpf.fzero:
        return Interval.of(1, x.prec), x
    with MPMATH_LOCK:
        (cos_lo, cos_hi), (sin_lo, sin_hi) = libmpi.mpi_cos_sin((x.lo, x.hi), x.prec + _GUARD_BITS)
    return _widened(cos_lo, cos_hi, x.prec).clamped(-1, 1), _widened(sin_lo, sin_hi, x.prec).clamped(-1, 1)


def _tan(x: Interval) -> Interval:
    cos, _ = cos_sin(x)
    if cos.sign == 0:
        raise Unbounded
    return _tan_between_poles(x)


atan = _increasing(lambda x: _from_mpmath(libelefun.mpf_atan, x))
_tan_between_poles = _increasing(lambda x: cos_sin(x)[1] / cos_sin(x)[0])
_asin = _odd_increasing(lambda x: atan(x / (sqrt((1 - x) * (x + 1)) + 1)) * 2)
_cosh_of_nonnegative = _increasing(lambda x: (exp(x) + exp(-x)) / 2)


@_increasing
def _minus_acos(x: Interval) -> Interval:
    return -pi(x.prec) if x.lo == libmpf.fnone else atan(sqrt((1 - x) / (x + 1))) * -2


@_odd_increasing
def _tanh(x: Interval) -> Interval:
    decay = expm1(x * -2)
    return (-decay / (decay + 2)).clamped(0, 1)


@_odd_increasing
def _erf(x: Interval) -> Interval:
    square = x * x
    bell = exp(-square)
    if (square - x.prec).sign > 0:
        return 1 - (bell | Interval.of(0, x.prec))  # 0 < 1 − erf x < exp(−x²)
    # erf x = 2x/√π · exp(−x²) · Σ (2x²)^k/(2k+1)!!, summed in integers from below and from above.
    bits = x.prec + 16
    ratio_lo, ratio_hi = (square * 2).integers(-bits)
    sum_lo, sum_hi, term_lo, term_hi, odd = 0, 0, 1 << bits, 1 << bits, 3
    while term_hi > 1 or 2 * ratio_hi > odd << bits:
        sum_lo, sum_hi = sum_lo + term_lo, sum_hi + term_hi
        term_lo = term_lo * ratio_lo // (odd << bits)
        term_hi = -(-term_hi * ratio_hi // (odd << bits))
        odd += 2
    total = Interval.scaled(sum_lo, sum_hi + 2 * term_hi, -bits, x.prec)  # each later term is at most half the last
    return (total * bell * x * 2 / sqrt(pi(x.prec))).clamped(0, 1)


def _xlogx(x: Interval) -> Interval:
    """Its extremes lie at the ends and at ±1/e."""
    if not x.finite:
        return Interval(libmpf.fninf, libmpf.finf, x.prec)
    turn = exp(Interval.of(-1, x.prec))
    points = [x.lowest(), x.highest(), turn.within(x), (-turn).within(x)]
    return hull([u * log(abs(u)) if u.sign else u for u in points])


def hull(intervals: Sequence[Interval]) -> Interval:
    return functools.reduce(Interval.__or__, intervals)


FUNCTIONS: dict[str, Callable[..., Interval]] = ARITHMETIC | {
    "abs": abs,
    "max": Interval.maximum,
    "min": Interval.minimum,
    "sign": lambda x: Interval.of(x.sign, x.prec) if x.sign else Interval.scaled(-1, 1, 0, x.prec),
    "step": lambda x: Interval.scaled(1 if x.nonnegative else -1, -1 if x.sign < 0 else 1, 0, x.prec),
    "pow": real_power,
    "sqrt": sqrt,
    "cbrt": _odd_increasing(lambda x: power(x, Fraction(1, 3))),
    "exp": exp,
    "expm1": expm1,
    "log": log,
    "log1p": log1p,
    "log2": lambda x: log(x) / log(Interval.of(2, x.prec)),
    "log10": lambda x: log(x) / log(Interval.of(10, x.prec)),
    "xlogx": _xlogx,
    "cos": lambda x: cos_sin(x)[0],
    "sin": lambda x: cos_sin(x)[1],
    "tan": _tan,
    "asin": lambda x: _asin(x.clamped(-1, 1)),
    "acos": lambda x: -_minus_acos(x.clamped(-1, 1)),
    "atan": atan,
    "sinh": lambda x: (expm1(x) - expm1(-x)) / 2,
    "cosh": lambda x: _cosh_of_nonnegative(abs(x)).clamped(1),
    "tanh": _tanh,
    "erf": _erf,
}


def enclose_operation(node: Formula, args: Sequence[Interval], prec: int) -> Interval:
    """Enclose a scalar node other than a variable, given enclosures of its arguments."""
    if node.op == "number":
        return Interval.of(node.value, prec)
    if node.op == "pi":
        return pi(prec)
    if node.op == "power":
        return power(args[0], node.value)
    if node.op == "limit":
        return _continued_quotient(node.value, args[0])
    if node.op in CLOSED_OPS or node.op == "special":
        from constructive.checker.kernel.closed import range_of  # It encloses the formulas inside by this module.

        return range_of(node, args, prec)
    if node.op == "mul" and node.args[0] is node.args[1]:
        return args[0] ** 2
    return FUNCTIONS[node.op](*args)


def _continued_quotient(quotient: Any, x: Interval) -> Interval:
    """The quotient itself, or that of the derivatives between x and a common zero (Lemma 6). All enclose it."""
    forms = [(quotient, x)] + [(zero, x | Interval.of(zero.at, x.prec)) for zero in quotient.zeros]
    found = []
    for form, span in forms:
        with contextlib.suppress(Unbounded):
            found.append(evaluate(form.numerator / form.denominator, {quotient.variable: span}, x.prec))
    if not found:
        raise Unbounded
    return functools.reduce(Interval.within, found)


def evaluate(formula: Formula, box: Mapping[str, Interval], prec: int, deadline: Deadline = NEVER) -> Interval:
    """Enclose the formula at the points of the box where it is defined. For a vector, enclose all its entries."""
    return hull(evaluate_entries(formula, box, prec, deadline))


def evaluate_entries(
    formula: Formula, box: Mapping[str, Interval], prec: int, deadline: Deadline = NEVER
) -> list[Interval]:
    """`evaluate` for each entry of a vector, or for a scalar alone."""

    def dot(weights: list[float], entries: list[Interval], bias: float) -> Interval:
        products = (entry * exact_value(weight) for weight, entry in zip(weights, entries, strict=True))
        return sum(products, Interval.of(exact_value(bias), prec))

    def inner(unit: Formula, variables: Mapping[str, Interval]) -> Interval:
        deadline.enforce()
        return evaluate(unit, variables, prec)

    def rule(node: Formula, *args: Any) -> Any:
        if node.op == "variable":
            return box[node.value]
        if node.op == "computed":
            sizes, scale = integer_bounds(args[-1], prec)
            errors, scale = rounding_errors(node, sizes, scale)
            return [entry + Interval.scaled(-e, e, scale, prec) for entry, e in zip(args[0], errors, strict=True)]
        if node.op in VECTOR_OPS:
            return entry_by_entry(node, args, dot, inner)
        return enclose_operation(node, args, prec)

    (value,) = fold([formula], rule)
    return value if isinstance(value, list) else [value]


def integer_bounds(entries: Sequence[Interval], prec: int) -> tuple[Any, int]:
    """An array of integers and a scale, which bound the size of each entry."""
    scale = binary_exponent(abs(hull(entries)).hi) - prec
    return np.array([abs(entry).integers(scale)[1] for entry in entries], object), scale


def enclose_boxes(
    formula: Formula, boxes: Sequence[Mapping[str, tuple[Formula, Formula]]], deadline: Deadline = NEVER
) -> list[tuple[Any, Any]]:
    """`evaluate` on boxes with exact ends, in the form that `claims.defined` asks for: mpmath numbers, or NaNs."""
    results = []
    for box in boxes:
        deadline.enforce()
        try:
            spans = {name: hull([evaluate(end, {}, _BOX_PREC) for end in box[name]]) for name in formula.variables}
            value = evaluate(formula, spans, _BOX_PREC, deadline)
            results.append((mpmath.mp.make_mpf(value.lo), mpmath.mp.make_mpf(value.hi)))
        except Unbounded:
            results.append((mpmath.nan, mpmath.nan))
    return results
