"""Intervals of any precision on mpmath's low-level functions, which read no global setting.

See "Intervals" in proofs/checker.md.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import Any

import mpmath
from mpmath import libmp as mp

from constructive.formula import Formula
from constructive.formula.tree import ARITHMETIC, fold
from constructive.runtime.budget import Deadline

Real = tuple[int, Any, int, int]  # mpmath's sign, mantissa, exponent and length
DOWN, UP = mp.round_floor, mp.round_ceiling
_GUARD = 30  # bits more for a transcendental value, of which the last 20 are not trusted
_HUGE = mp.from_int(2**40)  # exp is not computed beyond this


class Unbounded(Exception):
    """The value may be undefined or infinite. Halving the axis in `args`, if there is one, may help."""


def least(a: Real, b: Real) -> Real:
    return a if mp.mpf_le(a, b) else b


def most(a: Real, b: Real) -> Real:
    return b if mp.mpf_le(a, b) else a


def magnitude(x: Real) -> int:
    """k such that 2^(k−1) <= |x| < 2^k, for a finite x other than 0."""
    return int(x[2] + x[3])


def to_mpf(x: Real) -> Any:
    """The mpmath number with exactly this value."""
    return mpmath.mp.make_mpf(x)


def fraction(x: Real) -> Fraction:
    return Fraction(*map(int, mp.to_rational(x)))


class Interval:
    """The reals from `lo` to `hi`, which have at most `prec` bits. An end that overflows is infinite."""

    __slots__ = ("hi", "lo", "prec")

    def __init__(self, lo: Real, hi: Real, prec: int) -> None:
        # mpmath can round wrongly when an operand is longer than the precision.
        self.lo = lo if lo[3] <= prec else mp.mpf_pos(lo, prec, DOWN)
        self.hi = hi if hi[3] <= prec else mp.mpf_pos(hi, prec, UP)
        self.prec = prec

    @staticmethod
    @functools.lru_cache(maxsize=4096)
    def of(value: Fraction | int | float, prec: int) -> Interval:
        top, bottom = value.as_integer_ratio()
        return Interval(*(mp.from_rational(top, bottom, prec, way) for way in (DOWN, UP)), prec)  # type: ignore[call-arg]

    @staticmethod
    def scaled(lo: int, hi: int, exponent: int, prec: int) -> Interval:
        """[lo, hi] · 2^exponent."""
        return Interval(mp.from_man_exp(lo, exponent), mp.from_man_exp(hi, exponent), prec)

    def integers(self, exponent: int) -> tuple[int, int]:
        """Integers whose `scaled` interval contains this one."""
        if not self.finite:
            raise Unbounded
        (s, a, i, _), (t, b, j, _) = self.lo, self.hi
        return shifted(int(-a if s else a), i - exponent), -shifted(int(b if t else -b), j - exponent)

    def at(self, prec: int) -> Interval:
        return Interval(self.lo, self.hi, prec)

    def point(self, x: Real) -> Interval:
        return Interval(x, x, self.prec)

    def lowest(self) -> Interval:
        return self.point(self.lo)

    def highest(self) -> Interval:
        return self.point(self.hi)

    def width(self) -> Interval:
        """A single number that is at least hi − lo."""
        return self.point(mp.mpf_sub(self.hi, self.lo, self.prec, UP))

    @property
    def finite(self) -> bool:
        return self.lo[3] >= 0 and self.hi[3] >= 0  # mpmath gives infinities a negative length

    @property
    def sign(self) -> int:
        """1 or −1 if all members have that sign, else 0."""
        return 1 if mp.mpf_sign(self.lo) > 0 else -1 if mp.mpf_sign(self.hi) < 0 else 0

    @property
    def nonnegative(self) -> bool:
        return mp.mpf_sign(self.lo) >= 0

    def _binary(self, operation: Callable[..., Any], other: Interval | Fraction | int) -> Interval:
        other = other if isinstance(other, Interval) else Interval.of(other, self.prec)
        prec = max(self.prec, other.prec)
        lo, hi = operation((self.lo, self.hi), (other.lo, other.hi), prec)
        return Interval(lo, hi, prec)

    def __add__(self, other: Interval | Fraction | int) -> Interval:
        return self._binary(mp.mpi_add, other)

    def __sub__(self, other: Interval | Fraction | int) -> Interval:
        return self._binary(mp.mpi_sub, other)

    def __mul__(self, other: Interval | Fraction | int) -> Interval:
        return self._binary(mp.mpi_mul, other)

    def __truediv__(self, other: Interval | Fraction | int) -> Interval:
        if not (other.sign if isinstance(other, Interval) else other):
            raise Unbounded
        return self._binary(mp.mpi_div, other)

    def __neg__(self) -> Interval:
        return Interval(mp.mpf_neg(self.hi), mp.mpf_neg(self.lo), self.prec)

    def __abs__(self) -> Interval:
        return self.maximum(-self).clamped(0)

    def __pow__(self, exponent: Fraction | int) -> Interval:
        """Unless the exponent is an integer, negative members count as 0."""
        if exponent < 0:
            return Interval.of(1, self.prec) / self**-exponent
        if exponent.denominator == 1:
            lo, hi = mp.mpi_pow_int((self.lo, self.hi), int(exponent), self.prec)
            return Interval(lo, hi, self.prec)
        if exponent.denominator == 2:
            return sqrt(self) ** exponent.numerator
        return real_power(self, Interval.of(exponent, self.prec))

    def __or__(self, other: Interval) -> Interval:
        return Interval(least(self.lo, other.lo), most(self.hi, other.hi), self.prec)

    def maximum(self, other: Interval) -> Interval:
        return Interval(most(self.lo, other.lo), most(self.hi, other.hi), max(self.prec, other.prec))

    def minimum(self, other: Interval) -> Interval:
        return -(-self).maximum(-other)

    def within(self, other: Interval) -> Interval:
        """Each member moved to the nearest member of `other`: the intersection, unless that is empty."""
        lo, hi = (least(most(end, other.lo), other.hi) for end in (self.lo, self.hi))
        return Interval(lo, hi, self.prec)

    def clamped(self, low: int, high: int | None = None) -> Interval:
        return self.within(Interval(mp.from_int(low), mp.finf if high is None else mp.from_int(high), 64))


def shifted(value: int, places: int) -> int:
    """The floor of value · 2^places."""
    return value << places if places >= 0 else value >> -places


def _widened(lo: Real, hi: Real, prec: int) -> Interval:
    """Enclose what mpmath gave as lo and hi with guard bits, whose last bits can be wrong."""
    ends = []
    for (sign, man, exponent, length), step, way in ((lo, -1, DOWN), (hi, 1, UP)):
        pad = prec + _GUARD + 1 - length
        padded = (-man if sign else man) << pad
        ends.append(mp.from_man_exp(padded + (step << 21), exponent - pad, prec, way) if man else mp.fzero)
    return Interval(ends[0], ends[1], prec)


def _guarded(function: Callable[..., Real], x: Interval) -> Interval:
    """A function of mpmath at the point x."""
    value = function(x.lo, x.prec + _GUARD, mp.round_nearest)
    return _widened(value, value, x.prec)


def _rising(at_point: Callable[[Interval], Interval]) -> Callable[[Interval], Interval]:
    """An increasing function on intervals, from its enclosure at points."""

    @functools.lru_cache(maxsize=64)
    def at(end: Real, prec: int) -> Interval:
        return at_point(Interval(end, end, prec))

    return lambda x: Interval(at(x.lo, x.prec).lo, at(x.hi, x.prec).hi, x.prec)


def _odd(at_nonnegative: Callable[[Interval], Interval]) -> Callable[[Interval], Interval]:
    return _rising(lambda x: at_nonnegative(x) if x.nonnegative else -at_nonnegative(-x))


@functools.lru_cache(maxsize=64)
def pi(prec: int) -> Interval:
    return _widened(mp.mpf_pi(prec + _GUARD), mp.mpf_pi(prec + _GUARD), prec)


def sqrt(x: Interval) -> Interval:
    x = x.clamped(0)
    return Interval(mp.mpf_sqrt(x.lo, x.prec, DOWN), mp.mpf_sqrt(x.hi, x.prec, UP), x.prec)


@_rising
def exp(x: Interval) -> Interval:
    if mp.mpf_gt(mp.mpf_abs(x.lo), _HUGE):
        large = Interval(mp.from_man_exp(1, 2**40), mp.finf, x.prec)
        return large if x.sign > 0 else large**-1
    return _guarded(mp.mpf_exp, x) if x.sign else x + 1


@_rising
def log(x: Interval) -> Interval:
    if x.sign <= 0:
        raise Unbounded
    return _guarded(mp.mpf_log, x) if x.finite else x


def _without_cancellation(form: Callable[[Interval], Interval]) -> Callable[[Interval], Interval]:
    """A rising function that is within x² of x for |x| <= 1/2, from a form that cancels there."""

    def at_point(x: Interval) -> Interval:
        if not x.sign or (x.finite and magnitude(x.lo) < -x.prec):
            return x + (x * x | -x * x)
        return form(x.at(2 * x.prec + 8)).at(x.prec)

    return _rising(at_point)


expm1 = _without_cancellation(lambda x: exp(x) - 1)
log1p = _without_cancellation(lambda x: log(x + 1))


def real_power(x: Interval, y: Interval) -> Interval:
    x = x.clamped(0)
    if x.sign:
        return exp(y * log(x))
    if y.sign <= 0:
        raise Unbounded
    return x if x.hi == mp.fzero else real_power(x.highest(), y) | x.point(mp.fzero)


def cos_sin(x: Interval) -> list[Interval]:
    if not x.finite or magnitude(abs(x).hi) > 16 * x.prec + 4096:
        return [Interval.scaled(-1, 1, 0, x.prec)] * 2
    if x.lo == x.hi == mp.fzero:
        return [x + 1, x]
    pairs = mp.mpi_cos_sin((x.lo, x.hi), x.prec + _GUARD)
    return [_widened(lo, hi, x.prec).clamped(-1, 1) for lo, hi in pairs]


def _tan(x: Interval) -> Interval:
    if not cos_sin(x)[0].sign:
        raise Unbounded
    return _tan_on_a_branch(x)


atan = _rising(lambda x: _guarded(mp.mpf_atan, x))
_tan_on_a_branch = _rising(lambda x: cos_sin(x)[1] / cos_sin(x)[0])
_asin = _odd(lambda x: atan(x / (sqrt((-x + 1) * (x + 1)) + 1)) * 2)
_cosh_of_size = _rising(lambda x: (exp(x) + exp(-x)) / 2)


@_rising
def _acos_negated(x: Interval) -> Interval:
    return -pi(x.prec) if x.lo == mp.fnone else atan(sqrt((-x + 1) / (x + 1))) * -2


@_odd
def _tanh(x: Interval) -> Interval:
    small = expm1(x * -2)
    return (-small / (small + 2)).clamped(0, 1)


@_odd
def _erf(x: Interval) -> Interval:
    square = x * x
    bell = exp(-square)
    if mp.mpf_gt(square.lo, mp.from_int(x.prec)):
        return -(bell | bell * 0) + 1  # 0 < erfc(x) < exp(−x²)
    # erf x = 2x/√π · exp(−x²) · Σ (2x²)^k/(2k+1)!!, summed in integers from below and from above.
    bits = x.prec + 16
    low, high = (square * 2).integers(-bits)
    below, above, under, over, k = 0, 0, 1 << bits, 1 << bits, 3
    while over > 1 or 2 * high > k << bits:
        below, above = below + under, above + over
        under, over, k = under * low // (k << bits), -(-over * high // (k << bits)), k + 2
    total = Interval.scaled(below, above + 2 * over, -bits, x.prec)  # each later term is at most half the last
    return (total * bell * x * 2 / sqrt(pi(x.prec))).clamped(0, 1)


def _xlogx(x: Interval) -> Interval:
    """Its extremes lie at the ends and at ±1/e."""
    turn = exp(Interval.of(-1, x.prec))
    points = [x.lowest(), x.highest(), turn.within(x), (-turn).within(x)]
    if not x.finite:
        return Interval(mp.fninf, mp.finf, x.prec)
    return functools.reduce(Interval.__or__, (u * log(abs(u)) if u.sign else u for u in points))


FUNCTIONS: dict[str, Callable[..., Interval]] = ARITHMETIC | {
    "abs": abs,
    "max": Interval.maximum,
    "min": Interval.minimum,
    "sign": lambda x: Interval.of(x.sign, x.prec) if x.sign else Interval.scaled(-1, 1, 0, x.prec),
    "pow": real_power,
    "sqrt": sqrt,
    "cbrt": _odd(lambda x: x ** Fraction(1, 3)),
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
    "acos": lambda x: -_acos_negated(x.clamped(-1, 1)),
    "atan": atan,
    "sinh": lambda x: (expm1(x) - expm1(-x)) / 2,
    "cosh": lambda x: _cosh_of_size(abs(x)).clamped(1),
    "tanh": _tanh,
    "erf": _erf,
}


def apply(node: Formula, args: Sequence[Interval], prec: int) -> Interval:
    """Enclose the node's value wherever it is defined, for arguments in `args`; or raise Unbounded."""
    if node.op in ("number", "pi"):
        return pi(prec) if node.op == "pi" else Interval.of(node.value, prec)
    if node.op == "power":
        return args[0] ** node.value
    if node.op == "limit":
        return _limit(node.value, args[0])
    if node.op == "mul" and node.args[0] is node.args[1]:
        return args[0] ** 2
    return FUNCTIONS[node.op](*args)


def _limit(quotient: Any, x: Interval) -> Interval:
    """The quotient itself, or that of the first derivatives that do not vanish, between x and a zero."""
    found = []
    forms = [(quotient, x), *((zero, x | Interval.of(zero.at, x.prec)) for zero in quotient.zeros)]
    for form, span in forms:
        try:
            found.append(evaluate(form.numerator / form.denominator, {quotient.variable: span}, x.prec))
        except Unbounded:
            continue
    if not found:
        raise Unbounded
    return functools.reduce(Interval.within, found)


def evaluate(formula: Formula, box: Mapping[str, Interval], prec: int) -> Interval:
    """Enclose the formula at the points of the box where it is defined; or raise Unbounded."""

    def rule(node: Formula, *args: Interval) -> Interval:
        return box[node.value] if node.op == "variable" else apply(node, args, prec)

    return fold([formula], rule)[0]


def enclose_boxes(
    formula: Formula, boxes: Sequence[Mapping[str, tuple[Formula, Formula]]], deadline: Deadline | None = None
) -> list[tuple[Any, Any]]:
    """The checker's `defined.Enclose`."""
    results, prec = [], 256
    for box in boxes:
        if deadline:
            deadline.enforce()
        try:
            spans = {v: evaluate(box[v][0], {}, prec) | evaluate(box[v][1], {}, prec) for v in formula.variables}
            value = evaluate(formula, spans, prec)
            results.append((to_mpf(value.lo), to_mpf(value.hi)))
        except Unbounded:
            results.append((mpmath.nan, mpmath.nan))
    return results
