"""Activations in C without a branch, a table or a library, each in several grades of accuracy (proofs/export.md)."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from constructive.claims import elementary
from constructive.claims.arithmetic import FORMATS
from constructive.claims.relative_allowance import TAILS
from constructive.exchange.series import Series, largest_size, shortened

_LN2 = Fraction(0xB17217F7D1CF79ABC9E4, 2**80)  # to within 2⁻⁸⁰
_EXP = Series(lambda k: Fraction(1, math.factorial(k)), Fraction(35, 100))
_LOG1P = Series(lambda k: Fraction((-1) ** (k + 1), k) if k else Fraction(0), Fraction(334, 1000))

# A float that is compared as an integer needs no branch, and cannot trap, which lets a compiler vectorise it.
WORD = "typedef union { $T value; $U bits; $I order; } ${name}__word;\n"
HELPERS = {
    "bits": "static inline $U ${name}__bits($T t)\n{\n    ${name}__word w;\n    w.value = t;\n    return w.bits;\n}\n",
    "value": "static inline $T ${name}__value($U bits)\n{\n"
    "    ${name}__word w;\n    w.bits = bits;\n    return w.value;\n}\n",
    "above": """\
/* The larger of t and the limit. Negative floats rise as their bits fall, and others as their bits rise. */
static inline $T ${name}__above($T t, $T limit)
{
    ${name}__word w, edge;
    w.value = t;
    edge.value = limit;
    if (edge.order < 0) /* This is known when the code is compiled. */
        w.bits = w.bits < edge.bits ? w.bits : edge.bits;
    else
        w.order = w.order > edge.order ? w.order : edge.order;
    return w.value;
}
""",
    "below": """\
/* The smaller of t and the limit. */
static inline $T ${name}__below($T t, $T limit)
{
    ${name}__word w, edge;
    w.value = t;
    edge.value = limit;
    if (edge.order < 0) /* This is known when the code is compiled. */
        w.bits = w.bits > edge.bits ? w.bits : edge.bits;
    else
        w.order = w.order < edge.order ? w.order : edge.order;
    return w.value;
}
""",
}


class Core(NamedTuple):
    """A function of t whose error falls as its grade rises. `lines` gives its body, from a way to write a float."""

    name: str
    least_grade: int
    error: Callable[[int, str], Fraction]
    lines: Callable[[int, str, Callable[[float], str]], list[str]]


def _horner(series: Series, degree: int, precision: str, spell: Callable[[float], str]) -> list[str]:
    first, *others = map(spell, shortened(series, degree, precision).coefficients[::-1])
    return [f"$T sum = {first};", *(f"sum = sum * r + {c};" for c in others)]


def _rounded(product: str, precision: str, spell: Callable[[float], str]) -> list[str]:
    """Lines that define k, the whole number nearest to the product, and its power of two."""
    floats = np.finfo(precision)
    shift = spell(1.5 * 2.0**floats.nmant + floats.maxexp - 1)
    return [
        f"const $T shifted = {product} + {shift}; /* A whole number, with the exponent of 2^k in its last bits. */",
        f"const $T k = shifted - {shift}, power = ${{name}}__value(${{name}}__bits(shifted) << {floats.nmant});",
    ]


def _exp_error(degree: int, precision: str) -> Fraction:
    """Relative. 1.42 is above exp(0.35), and the reduction costs less than u."""
    return Fraction(142, 100) * shortened(_EXP, degree, precision).error + FORMATS[precision].unit_roundoff


def _exp_lines(degree: int, precision: str, spell: Callable[[float], str]) -> list[str]:
    floats = np.finfo(precision)
    short_ln2 = Fraction(round(_LN2 * 2 ** (floats.nmant // 2 + 1)), 2 ** (floats.nmant // 2 + 1))
    return [
        "/* exp(t) = 2^k exp(r). */",
        *_rounded(f"t * {spell(float(1 / _LN2))}", precision, spell),
        f"const $T r = (t - k * {spell(float(short_ln2))}) - k * {spell(float(_LN2 - short_ln2))};",
        *_horner(_EXP, degree, precision, spell),
        "return sum * power;",
    ]


def _quotient(degree: int, precision: str) -> list[Fraction]:
    """The coefficients of M, the lowest first, such that M(r)/M(−r) is near 2ʳ: Padé's, or a tuned pair."""
    pade = [math.comb(degree, k) * math.factorial(2 * degree - k) * _LN2**k for k in range(degree + 1)]
    ideal = [25.03937339782715, 8.67793083190918, 1] if degree == 2 else [c / pade[degree // 2 * 2] for c in pade]
    return [Fraction(float(np.dtype(precision).type(float(c)))) for c in ideal]


@functools.cache
def _logistic_error(degree: int, precision: str) -> Fraction:
    """Relative, of the quotient that stands for the exponential. The series here are in r/2."""
    m, radius = [c * 2**k for k, c in enumerate(_quotient(degree, precision))], Fraction(501, 2000)
    size = 2 * sum(m)

    def product(k: int) -> Fraction:
        """The coefficient of (r/2)ᵏ in M(r)·2^(−r/2)."""
        return Fraction(sum(c * (-_LN2) ** (k - j) / math.factorial(k - j) for j, c in enumerate(m[: k + 1])))

    def difference(k: int) -> Fraction:
        """Of (M(r)·2^(−r/2) − M(−r)·2^(r/2))/size."""
        return 2 * product(k) / size if k % 2 else Fraction(0)

    def divisor(k: int) -> Fraction:
        """Of (M(−r)·2^(r/2) − M(0))/size."""
        return Fraction((-1) ** k * product(k) / size if k else 0)

    # M(r)/M(−r) is 2ʳ times 1 + (M(r)·2^(−r/2) − M(−r)·2^(r/2))/(M(−r)·2^(r/2)).
    residual, variation = (size * largest_size(Series(terms, radius)) for terms in (difference, divisor))
    return residual / (m[0] - variation) + 4 * FORMATS[precision].unit_roundoff


def _logistic_lines(degree: int, precision: str, spell: Callable[[float], str]) -> list[str]:
    def in_the_square(coefficients: list[Fraction]) -> str:
        first, *others = (spell(float(c)) for c in coefficients[::-1])
        return functools.reduce(lambda total, c: f"({total} * square + {c})", others, first)

    m, factor = _quotient(degree, precision), spell(-float(1 / _LN2))
    return [
        "/* exp(-t) = 2^k 2^r, and 2^r is near (even + odd)/(even - odd). So one quotient gives 1/(1 + exp(-t)). */",
        *_rounded(f"t * {factor}", precision, spell),
        f"const $T r = t * {factor} - k, square = r * r;",
        f"const $T even = {in_the_square(m[0::2])}, odd = {in_the_square(m[1::2])};",
        "const $T above = even + r * odd, below = even - r * odd;",
        "return below / (below + above * power);",
    ]


def _log_error(degree: int, precision: str) -> Fraction:
    """Absolute, and besides 3u of the result."""
    return shortened(_LOG1P, degree, precision).error + FORMATS[precision].unit_roundoff


def _log_lines(degree: int, precision: str, spell: Callable[[float], str]) -> list[str]:
    floats = np.finfo(precision)
    start, one, whole = (_bits(value, precision) for value in (2 / 3, 1.0, 2.0**floats.nmant))
    return [
        "/* t = 2^k (1 + r), with 1 + r from 2/3 to 4/3. */",
        f"const $U moved = ${{name}}__bits(t) + {one - start:#x}u;",
        f"const $T r = ${{name}}__value((moved & {2**floats.nmant - 1:#x}u) + {start:#x}u) - 1.0$f;",
        f"const $T k = ${{name}}__value((moved >> {floats.nmant}) | {whole:#x}u)"
        f" - {spell(2.0**floats.nmant + floats.maxexp - 1)};",
        *_horner(_LOG1P, degree, precision, spell),
        f"return k * {spell(float(_LN2))} + sum;",
    ]


def _root_error(steps: int, precision: str) -> Fraction:
    """Relative. The first guess is at most 3/sqrt(8) times the root."""
    error = Fraction(607, 10000)
    for _ in range(steps):
        error = error**2 / (2 + 2 * error) + Fraction(21, 10) * FORMATS[precision].unit_roundoff
    return error


def _root_lines(steps: int, precision: str, spell: Callable[[float], str]) -> list[str]:
    return [
        "/* Halve the exponent, and then take Heron's steps. */",
        f"$T root = ${{name}}__value((${{name}}__bits(t) >> 1) + {_bits(1.0, precision) >> 1:#x}u);",
        *["root = 0.5$f * (root + t / root);"] * steps,
        "return root;",
    ]


def _bits(value: float, precision: str) -> int:
    return int(np.array(value, precision).view(f"u{np.dtype(precision).itemsize}"))


EXP = Core("exp", 2, _exp_error, _exp_lines)
LOGISTIC = Core("logistic", 2, _logistic_error, _logistic_lines)
LOG = Core("log", 2, _log_error, _log_lines)
ROOT = Core("root", 1, _root_error, _root_lines)


class Kernel(NamedTuple):
    """An activation as an expression in t, which may call a core.

    It keeps to what proofs/evaluation.md allows while the core's error is at most `spare` units of roundoff. A coarser
    core adds at most `gain` times its error to that: times the result's size, if the kernel `is_relative`.
    """

    expression: str
    core: Core | None = None
    spare: int = 0
    gain: Fraction = Fraction(1)
    is_relative: bool = False

    @property
    def ends_in_a_product(self) -> bool:
        return self.expression.startswith("$core") and self.core in (EXP, ROOT)

    def graded(self, slack: float, precision: str) -> tuple[int, Fraction]:
        """The least grade that adds no more than the slack, and what it adds."""
        if self.core is None:
            return 0, Fraction(0)
        for grade in itertools.count(self.core.least_grade):
            error = self.core.error(grade, precision)
            if error <= self.spare * FORMATS[precision].unit_roundoff:
                return grade, Fraction(0)
            if self.gain * error <= slack:
                break
        return grade, self.gain * error


def _cut(argument: str) -> str:
    return f"${{name}}__below(${{name}}__above({argument}, -$cut), $cut)"


KERNELS = {
    "logistic": Kernel(f"$core({_cut('t')})", LOGISTIC, 13, Fraction(26, 100)),
    "tanh": Kernel(f"2.0$f * $core({_cut('t + t')}) - 1.0$f", LOGISTIC, 19, Fraction(52, 100)),
    "ramp": Kernel("${name}__below(${name}__above(t, 0.0$f), 1.0$f)"),
    "relu": Kernel("${name}__above(t, 0.0$f)"),
    elementary.EXPONENTIAL: Kernel("$core(${name}__above(t, -$cut))", EXP, 31, is_relative=True),
    elementary.LOGARITHM: Kernel("$core(${name}__above(t, $floor))", LOG, 57),
    elementary.ROOT: Kernel("$core(${name}__above(t, 0.0$f))", ROOT, 31, is_relative=True),
    elementary.RECIPROCAL: Kernel("1.0$f / ${name}__above(t, $floor)"),
}


GAUSSIAN = Kernel("$core(${name}__above(-0.5$f * t, -$cut))", EXP, 5)  # t is the sum of the squares
# A relative allowance asks more of the logistic (proofs/evaluation.md).
WITH_TAILS = KERNELS | {"logistic": Kernel(f"1.0$f / (1.0$f + $core(-{_cut('t')}))", EXP, 5, Fraction(26, 100))}
# These serve where no argument of the core can pass the cut.
UNCUT = KERNELS | {
    "logistic": KERNELS["logistic"]._replace(expression="$core(t)"),
    "tanh": KERNELS["tanh"]._replace(expression="2.0$f * $core(t + t) - 1.0$f"),
}


def constants(precision: str) -> dict[str, float]:
    """The numbers that the kernels' expressions name."""
    return {"cut": float(TAILS[precision].cut), "floor": elementary.FLOOR}
