"""C99 that meets the conditions of proofs/evaluation.md with no library. The argument is in proofs/export.md."""

from __future__ import annotations

import math
import re
import textwrap
from fractions import Fraction
from string import Template
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from constructive.errors import InputError
from constructive.exchange.proved import Export, Format, Precision, comment, prepare
from constructive.exchange.table import table_for
from constructive.network import Network

if TYPE_CHECKING:
    from constructive.certificate import Certificate


class CType(NamedTuple):
    """A C type, and the exponential in it: the degree of the series, and where e⁻ᵗ is taken for 0."""

    name: str
    suffix: str
    macro: str
    degree: int
    cut: int


TYPES = {"float32": CType("float", "f", "FLT", 7, 18), "float64": CType("double", "", "DBL", 13, 38)}
LN2, LOG2_E = float.fromhex("0x1.62e42fefa39efp-1"), float.fromhex("0x1.71547652b82fep+0")

# Keywords, and the library functions that compilers know without a header.
_RESERVED = re.compile(
    """auto|break|case|char|const|continue|default|do|double|else|enum|extern|float|for|goto|if|inline|int|long
    |register|restrict|return|short|signed|sizeof|static|struct|switch|typedef|union|unsigned|void|volatile|while
    |asm|bool|true|false|typeof|nullptr|constexpr|alignas|alignof|static_assert|thread_local|main|linux|unix
    |(FLT|L?DBL|DECIMAL)_.*|l{0,2}(abs|div|rint[fl]?|round[fl]?)|imaxabs|abort|exit|free|(m|c|re)alloc
    |(c?(a?(sin|cos|tan)h?|exp|log|log10|pow|sqrt)|atan2|cbrt|ceil|floor|trunc|erfc?|exp(2|10|m1)|log(2|1p|b)|[lt]?gamma
    |f(abs|dim|max?|min|mod)|frexp|ldexp|hypot|modf|nan|remainder|remquo|copysign|nearbyint|next(after|toward)
    |scalbl?n|ilogb|c(abs|arg|imag|onj|proj|real)|[jy][01n])[fl]?
    |v?(f|s|sn)?(print|scan)f|f?put[cs]|putchar|fwrite|index|mem(chr|cmp|cpy|move|set)|str(n?(cat|cmp|cpy)|r?chr|c?spn|len|str|pbrk|ftime)
    |isw?(al(num|pha)|blank|cntrl|x?digit|graph|lower|print|punct|space|upper)|is(inf|nan)|tow?(lower|upper)""",
    re.VERBOSE,
)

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
typedef char ${name}_constants_keep_their_type[sizeof(1.0$f) == sizeof($T) ? 1 : -1];
"""

_DECAY = """\
/* exp(-t) for t >= 0, with an absolute error of at most 3 units of roundoff. */
static $T ${name}_decay($T t)
{
    $T r, sum;
    int k, j;
    if (!(t < $cut.0$f))
        return t > 0.0$f ? 0.0$f : t; /* NaN stays NaN */
    k = (int)(t * $log2_e + 0.5$f);
    r = ($T)k * $ln2 - t;
    sum = ${name}_series[0];
    for (j = 1; j <= $degree; j++)
        sum = sum * r + ${name}_series[j];
    return sum * ${name}_halves[k];
}
"""

_SIGMA = "static $T ${name}_sigma($T t)\n{\n%s\n}\n"
_DIRECT = {
    "logistic": """\
    const $T e = ${name}_decay(t < 0.0$f ? -t : t);
    return (t < 0.0$f ? e : 1.0$f) / (1.0$f + e);""",
    "tanh": """\
    const $T e = ${name}_decay(t < 0.0$f ? -2.0$f * t : 2.0$f * t);
    return (t < 0.0$f ? e - 1.0$f : 1.0$f - e) / (1.0$f + e);""",
    "ramp": "    return t < 0.0$f ? 0.0$f : t > 1.0$f ? 1.0$f : t;",
}
_LOOK_UP = """\
    int low = 0, high = $pieces, j;
    $T s, sum;
    /* Only an input outside the domain can lead outside the table. */
    if (t < ${name}_edges[low])
        t = ${name}_edges[low];
    if (t > ${name}_edges[high])
        t = ${name}_edges[high];
    while (high - low > 1) {
        const int middle = (low + high) / 2;
        if (t < ${name}_edges[middle])
            high = middle;
        else
            low = middle;
    }
    s = (t - ${name}_pieces[low][0]) * ${name}_pieces[low][1];
    sum = 0.0$f;
    for (j = 2; j < $columns; j++)
        sum = sum * s + ${name}_pieces[low][j];
    return sum;"""

_SIGMOID_UNIT = """\
        $T t = ${name}_biases[i], unit;
        for (j = 0; j < $n; j++)
            t += ${name}_weights[i][j] * x[j];
        unit = ${name}_sigma(t);"""
_GAUSSIAN_UNIT = """\
        $T t = 0.0$f, unit;
        for (j = 0; j < $n; j++) {
            const $T q = (x[j] - ${name}_centres[i][j]) / ${name}_widths[i][j];
            t += q * q;
        }
        unit = ${name}_decay(0.5$f * t);"""
_NETWORK = """\
void $name(const $T x[$n], $T y[$m]);

void $name(const $T x[$n], $T y[$m])
{
    $T sum[$m];
    int j;
    for (j = 0; j < $m; j++)
        sum[j] = ${name}_offset[j];
%s
    for (j = 0; j < $m; j++)
        y[j] = sum[j];
}
"""
_LOOP = """\
    for (long i = 0; i < $N; i++) {
%s
        for (j = 0; j < $m; j++)
            sum[j] += ${name}_coefficients[i][j] * unit;
    }"""


def to_c(
    cert: Certificate, *, name: str = "network", precision: Precision | None = None, timeout: float | None = 60
) -> str:
    """C99 that defines `void name(const T x[n], T y[m])`. The bound in its header covers every rounding in it."""
    return _write(prepare(cert, FORMAT.scope, name, precision, timeout))


def _write(job: Export) -> str:
    if _RESERVED.fullmatch(job.name):
        raise InputError(f"{job.name} is reserved in C: choose another name")
    network, c, floats = job.claim.network, TYPES[job.precision], np.finfo(job.precision)
    coefficients, offset = network.rows
    arrays: dict[str, ArrayLike] = {"offset": offset}
    fields = {"name": job.name, "T": c.name, "f": c.suffix, "n": network.inputs, "m": network.outputs}
    fields |= {"N": network.neurons, "macro": c.macro, "degree": c.degree, "cut": c.cut, "bits": floats.bits}
    fields |= {"digits": floats.nmant + 1, "most": floats.maxexp, "least": floats.minexp + 1}
    fields |= {"ln2": _literal(LN2, job.precision), "log2_e": _literal(LOG2_E, job.precision)}
    if not network.neurons:
        functions = [_NETWORK % "    (void)x;"]
    elif isinstance(network, Network):
        arrays |= {"weights": network.weights, "biases": network.biases, "coefficients": coefficients.T}
        functions = [_SIGMA % _DIRECT.get(network.activation, _LOOK_UP), _NETWORK % (_LOOP % _SIGMOID_UNIT)]
        if network.activation not in _DIRECT:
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
    data = [_array(f"{job.name}_{label}", values, job.precision) for label, values in arrays.items()]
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
    ]
    return f"/*\n{comment(lines, ' * ')}\n */\n"


def _literal(value: float, precision: Precision) -> str:
    """The nearest number of the precision, in hexadecimal, which a compiler must read exactly."""
    digits = float(np.dtype(precision).type(value)).hex()
    return re.sub(r"\.?0+p", "p", digits) + TYPES[precision].suffix


def _array(name: str, values: ArrayLike, precision: Precision) -> str:
    array = np.asarray(values)
    rows = [", ".join(_literal(v, precision) for v in row) for row in np.atleast_2d(array).tolist()]
    lines = [f"{{{row}}}," for row in rows] if array.ndim == 2 else rows
    wrap = textwrap.TextWrapper(104, "    ", "    ", break_on_hyphens=False)
    sizes = "".join(f"[{size}]" for size in array.shape)
    return f"static const {TYPES[precision].name} {name}{sizes} = {{\n" + "\n".join(map(wrap.fill, lines)) + "\n};\n"


FORMAT = Format("code", _write)
