"""C99 that meets the conditions of proofs/evaluation.md with no library. The argument is in proofs/export.md."""

from __future__ import annotations

import functools
import math
import textwrap
from fractions import Fraction
from string import Template
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from constructive.claims.claim import Claimant
from constructive.claims.network import Network
from constructive.exchange.c_names import require_free
from constructive.exchange.proved import Export, Format, Precision, comment, prepare
from constructive.exchange.table import function_for, table_for


class CType(NamedTuple):
    """A C type, and the exponential in it: the degree of the series, and where e⁻ᵗ is taken for 0."""

    name: str
    suffix: str
    macro: str
    degree: int
    cut: int


TYPES = {"float32": CType("float", "f", "FLT", 7, 18), "float64": CType("double", "", "DBL", 13, 38)}
LN2, LOG2_E = float.fromhex("0x1.62e42fefa39efp-1"), float.fromhex("0x1.71547652b82fep+0")

_GUARDS = """\
#include <float.h>

#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || defined(_M_FP_FAST)
#error "The bound is not proved under -ffast-math or the like: compile this file without it."
#endif
#if !defined(FLT_EVAL_METHOD) || (FLT_EVAL_METHOD != 0 && FLT_EVAL_METHOD != 16 && FLT_EVAL_METHOD != 32)
#error "The bound is not proved with excess precision. On x86, compile with -msse2 -mfpmath=sse."
#endif
#if FLT_RADIX != 2 || ${macro}_MANT_DIG != $digits || ${macro}_MAX_EXP != $most || ${macro}_MIN_EXP != $least
#error "The bound is proved only if $T is IEEE 754 binary$bits."
#endif
typedef char ${name}__constants_keep_their_type[sizeof(1.0$f) == sizeof($T) ? 1 : -1];

/* Clang has no macro for -funsafe-math-optimizations, but it rejects the first float_control under that flag.
 * On targets where it ignores float_control, it is told not to reorder. */
#if defined(__clang__) && __clang_major__ >= 11
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wignored-pragmas"
#pragma float_control(except, on, push) /* The bound is not proved under -funsafe-math-optimizations or the like. */
#pragma float_control(pop)
#pragma clang diagnostic pop
#pragma clang fp reassociate(off)
#endif
"""

_DECAY = """\
/* exp(-t) for t >= 0, with an absolute error of at most 3 units of roundoff. */
static $T ${name}__decay($T t)
{
    $T r, sum;
    int k, j;
    if (!(t < $cut.0$f))
        return t > 0.0$f ? 0.0$f : t; /* NaN stays NaN */
    k = (int)(t * $log2_e + 0.5$f);
    r = ($T)k * $ln2 - t;
    sum = ${name}__series[0];
    for (j = 1; j <= $degree; j++)
        sum = sum * r + ${name}__series[j];
    return sum * ${name}__halves[k];
}
"""

_SIGMA = "static $T ${name}__sigma($T t)\n{\n%s\n}\n"
_DIRECT = {
    "logistic": """\
    const $T e = ${name}__decay(t < 0.0$f ? -t : t);
    return (t < 0.0$f ? e : 1.0$f) / (1.0$f + e);""",
    "tanh": """\
    const $T e = ${name}__decay(t < 0.0$f ? -2.0$f * t : 2.0$f * t);
    return (t < 0.0$f ? e - 1.0$f : 1.0$f - e) / (1.0$f + e);""",
    "ramp": "    return t < 0.0$f ? 0.0$f : t > 1.0$f ? 1.0$f : t;",
}
_LOOK_UP = """\
    int low = 0, high = $pieces, j;
    $T s, sum;
    /* Only an input outside the domain can lead outside the table. */
    if (t < ${name}__edges[low])
        t = ${name}__edges[low];
    if (t > ${name}__edges[high])
        t = ${name}__edges[high];
    while (high - low > 1) {
        const int middle = (low + high) / 2;
        if (t < ${name}__edges[middle])
            high = middle;
        else
            low = middle;
    }
    s = (t - ${name}__pieces[low][0]) * ${name}__pieces[low][1];
    sum = 0.0$f;
    for (j = 2; j < $columns; j++)
        sum = sum * s + ${name}__pieces[low][j];
    return sum;"""

_SIGMOID_UNIT = """\
        $T t = ${name}__biases[i], unit;
        for (j = 0; j < $n; j++)
            t += ${name}__weights[i][j] * x[j];
        unit = ${name}__sigma(t);"""
_GAUSSIAN_UNIT = """\
        $T t = 0.0$f, unit;
        for (j = 0; j < $n; j++) {
            const $T q = (x[j] - ${name}__centres[i][j]) / ${name}__widths[i][j];
            t += q * q;
        }
        unit = ${name}__decay(0.5$f * t);"""
_NETWORK = """\
void $name(const $T x[$n], $T y[$m]);

void $name(const $T x[$n], $T y[$m])
{
    $T sum[$m];
    int j;
    for (j = 0; j < $m; j++)
        sum[j] = ${name}__offset[j];
%s
    for (j = 0; j < $m; j++)
        y[j] = sum[j];
}
"""
_LOOP = """\
    for (long i = 0; i < $N; i++) {
%s
        for (j = 0; j < $m; j++)
            sum[j] += ${name}__coefficients[i][j] * unit;
    }"""


def to_c(
    cert: Claimant, *, name: str = "network", precision: Precision | None = None, timeout: float | None = 60
) -> str:
    """C99 that defines `void name(const T x[n], T y[m])`. The bound in its header covers every rounding in it."""
    return _write(prepare(cert, FORMAT.scope, name, precision, timeout))


def _write(job: Export) -> str:
    require_free(job.name)
    network, c, floats = job.claim.network, TYPES[job.precision], np.finfo(job.precision)
    coefficients, offset = network.rows
    arrays: dict[str, ArrayLike] = {"offset": offset}
    fields = {"name": job.name, "T": c.name, "f": c.suffix, "n": network.inputs, "m": network.outputs}
    fields |= {"N": network.neurons, "macro": c.macro, "degree": c.degree, "cut": c.cut, "bits": floats.bits}
    fields |= {"digits": floats.nmant + 1, "most": floats.maxexp, "least": floats.minexp + 1}
    fields |= {"ln2": _constant(LN2, job.precision), "log2_e": _constant(LOG2_E, job.precision)}
    if not network.neurons:
        functions = [_NETWORK % "    (void)x;"]
    elif isinstance(network, Network):
        arrays |= {"weights": network.weights, "biases": network.biases, "coefficients": coefficients.T}
        direct = function_for(network.activation, _DIRECT)
        functions = [_SIGMA % (direct or _LOOK_UP), _NETWORK % (_LOOP % _SIGMOID_UNIT)]
        if not direct:
            table = table_for(job, network)
            arrays |= {"edges": table.edges, "pieces": table.rows}
            fields |= dict(zip(("pieces", "columns"), table.rows.shape, strict=True))
    else:
        arrays |= {"centres": network.centres, "widths": network.widths, "coefficients": coefficients.T}
        functions = [_NETWORK % (_LOOP % _GAUSSIAN_UNIT)]
    if "_decay(" in functions[0]:
        functions.insert(0, _DECAY)
        arrays["series"] = [float(Fraction(1, math.factorial(k))) for k in range(c.degree, -1, -1)]
        arrays["halves"] = [2.0**-k for k in range(int(c.cut * LOG2_E + 0.5) + 1)]
    guards, *code = (Template(text).substitute(fields) for text in (_GUARDS, *functions))
    data = [_array(job, label, values) for label, values in arrays.items()]
    return "\n".join([_header(job), guards, *data, *code])


def _header(job: Export) -> str:
    network, kind = job.claim.network, TYPES[job.precision].name
    unit = network.activation if isinstance(network, Network) else "Gaussian"
    lines = [
        f"{job.name}: a certified network, written by constructive. Units: {network.neurons}, each {unit}.",
        "",
        *job.statement(),
        "",
        f"The bound includes every rounding of this code in {kind}, with or without fused multiply-add. It"
        " assumes IEEE 754 arithmetic in its default state (round to nearest, subnormals kept), and a compiler"
        " that does not reorder it. No library is called.",
        "The input is not checked, and outside the domain nothing is promised.",
        job.input_note,
    ]
    return f"/*\n{comment(lines, ' * ')}\n */\n"


def _constant(value: float, precision: Precision) -> str:
    """The nearest number of the precision."""
    return _literal(float(np.dtype(precision).type(value)), TYPES[precision].suffix)


def _literal(value: float, suffix: str) -> str:
    """The number in hexadecimal, which a compiler must read exactly."""
    digits, exponent = value.hex().split("p")
    return f"{digits.rstrip('0').rstrip('.')}p{exponent}{suffix}"


def _array(job: Export, label: str, values: ArrayLike) -> str:
    array, c = np.asarray(values, job.precision), TYPES[job.precision]
    spell = functools.partial(_literal, suffix=c.suffix)
    if array.ndim == 1:
        body = job.lines(array, spell)
    else:
        columns = array.shape[1]
        row = "    {" + textwrap.fill(", ".join(["%s"] * columns), 16).replace("\n", "\n     ") + "},\n"
        words = map(spell, job.numbers(array))
        body = "".join(row % numbers for numbers in zip(*[words] * columns, strict=True))
    sizes = "".join(f"[{size}]" for size in array.shape)
    return f"static const {c.name} {job.name}__{label}{sizes} = {{\n{body}}};\n"


FORMAT = Format("code", _write)
