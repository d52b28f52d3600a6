"""C99 that meets the conditions of proofs/evaluation.md with no library. The argument is in proofs/export.md."""

from __future__ import annotations

import functools
import itertools
import math
import textwrap
from collections.abc import Sequence
from fractions import Fraction
from string import Template
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from constructive.claims.claim import Claimant
from constructive.claims.relative_allowance import TAILS
from constructive.exchange.activations import Activations
from constructive.exchange.c_frame import Frame, Vector, loop
from constructive.exchange.c_names import require_free
from constructive.exchange.proved import Export, Format, Precision, comment, prepared
from constructive.exchange.table import Table
from constructive.exchange.writer import Writer, as_floats
from constructive.formula import Formula
from constructive.formula.vectors import Affine, Gaussians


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

_SIGMA = "static $T $sigma($T t)\n{\n%s\n}\n"
_DIRECT = {
    "logistic": """\
    const $T e = ${name}__decay(t < 0.0$f ? -t : t);
    return (t < 0.0$f ? e : 1.0$f) / (1.0$f + e);""",
    "tanh": """\
    const $T e = ${name}__decay(t < 0.0$f ? -2.0$f * t : 2.0$f * t);
    return (t < 0.0$f ? e - 1.0$f : 1.0$f - e) / (1.0$f + e);""",
    "ramp": "    return t < 0.0$f ? 0.0$f : t > 1.0$f ? 1.0$f : t;",
    "relu": "    return t < 0.0$f ? 0.0$f : t;",
}
_LOOK_UP = """\
    int low = 0, high = $count, j;
    $T s, sum;
    /* Only an input outside the domain can lead outside the table. */
    if (t < $edges[low])
        t = $edges[low];
    if (t > $edges[high])
        t = $edges[high];
    while (high - low > 1) {
        const int middle = (low + high) / 2;
        if (t < $edges[middle])
            high = middle;
        else
            low = middle;
    }
    s = (t - $pieces[low][0]) * $pieces[low][1];
    sum = 0.0$f;
    for (j = 2; j < $columns; j++)
        sum = sum * s + $pieces[low][j];
    return sum;"""

_NETWORK = """\
void $name(const $T x[$n], $T y[$m]);

void $name(const $T x[$n], $T y[$m])
{
%s
}
"""
_OPERATORS = {"add": "+", "sub": "-", "mul": "*"}


def to_c(
    cert: Claimant, *, name: str = "network", precision: Precision | None = None, timeout: float | None = 60
) -> str:
    """C99 that defines `void name(const T x[n], T y[m])`. The bound in its header covers every rounding in it."""
    with prepared(cert, FORMAT.scope, name, precision, timeout) as job:
        return _write(job)


def _write(job: Export) -> str:
    require_free(job.name)
    return _Code(job).file()


class _Code(Writer[Vector]):
    """A vector is computed entry by entry inside the loop that uses it, and stored only if it must be.

    So a hidden layer of any width takes no memory if it lies between the inputs and an affine map.
    """

    def __init__(self, job: Export) -> None:
        super().__init__(job)
        c, floats, network = TYPES[job.precision], np.finfo(job.precision), job.claim.network
        self.fields = {"name": job.name, "T": c.name, "f": c.suffix, "n": network.inputs, "m": network.outputs}
        self.cut = TAILS[job.precision].cut if job.needs_tails else c.cut
        self.fields |= {"macro": c.macro, "degree": c.degree, "cut": self.cut, "bits": floats.bits}
        self.fields |= {"digits": floats.nmant + 1, "most": floats.maxexp, "least": floats.minexp + 1}
        self.fields |= {"ln2": _constant(LN2, job.precision), "log2_e": _constant(LOG2_E, job.precision)}
        self.activations = Activations(job, _DIRECT)
        self.frame, self.serial = Frame(), itertools.count(1)
        self.data: list[str] = []
        self.functions: list[str] = []
        self.sigmas: dict[str, str] = {}  # the name of each activation's function

    def file(self) -> str:
        # All of x is read before y is written, so the two may be one array.
        result = self.frame.stored(self.write_graph())
        self.frame.copy(result, "y[i]")
        body = textwrap.indent("\n".join(self.frame.statements()), "    ")
        functions = [*self.functions, self.filled(_NETWORK % body)]
        if any("__decay(" in function for function in functions):
            functions.insert(0, self.decay())
        return "\n".join([_header(self.job, self.frame.size), self.filled(_GUARDS), *self.data, *functions])

    def filled(self, template: str, **more: object) -> str:
        return Template(template).substitute(self.fields, **more)

    def array(self, label: str, values: ArrayLike) -> str:
        """Define a constant array, and return its name."""
        self.data.append(_array(self.job, label, values))
        return f"{self.job.name}__{label}"

    def decay(self) -> str:
        c = TYPES[self.job.precision]
        self.array("series", [float(Fraction(1, math.factorial(k))) for k in range(c.degree, -1, -1)])
        self.array("halves", [2.0**-k for k in range(int(self.cut * LOG2_E + 0.5) + 1)])
        return self.filled(_DECAY)

    def sigma(self, activation: str) -> str:
        """The name of the activation's function, which is defined at its first use."""
        if activation not in self.sigmas:
            k = len(self.sigmas) + 1
            self.sigmas[activation] = name = f"{self.job.name}__sigma{k}"
            way = self.activations.way(activation)
            if isinstance(way, Table):
                edges, pieces = self.array(f"edges{k}", way.edges), self.array(f"pieces{k}", way.rows)
                count, columns = way.rows.shape
                way = self.filled(_LOOK_UP, edges=edges, pieces=pieces, count=count, columns=columns)
            self.functions.append(self.filled(_SIGMA % way, sigma=name))
        return self.sigmas[activation]

    def shared(self, v: Vector) -> Vector:
        """A compiler could fuse a product into one of its users and round it for another. `volatile` forbids that."""
        if v.array:
            return v
        entry = f"v{next(self.serial)}"
        return self.frame.stored(Vector(v.length, [*v.steps, f"volatile $T {entry} = {v.entry};"], entry))

    def inputs(self, places: list[int]) -> Vector:
        if self.are_all_inputs(places):
            return Vector.in_array("x", len(places))
        return self.frame.listed([f"x[{place}]" for place in places])

    def constants(self, entries: Sequence[Formula]) -> Vector:
        return Vector.in_array(self.array(f"constants{next(self.serial)}", as_floats(entries)), len(entries))

    def stack(self, parts: list[Vector]) -> Vector:
        return self.frame.joined(parts)

    def affine(self, layer: Affine, v: Vector) -> Vector:
        k, count = next(self.serial), len(layer.biases)
        biases = self.array(f"biases{k}", layer.biases)
        if v.array:
            # The argument is at hand, so each entry can wait until it is wanted.
            weights = self.array(f"weights{k}", layer.weights)
            steps = [f"$T v{k} = {biases}[i];", *loop("j", v.length, [f"v{k} += {weights}[i][j] * {v.array}[j];"])]
            return Vector(count, steps, f"v{k}")
        # The argument comes an entry at a time, and each entry adds its term to all the sums.
        weights, sums = self.array(f"weights{k}", layer.weights.T), self.frame.new(count)
        terms = loop("j", count, [f"{sums.array}[j] += {weights}[i][j] * {v.entry};"])
        self.frame.add(loop("j", count, [f"{sums.array}[j] = {biases}[j];"]) + v.each(terms))
        return sums

    def activation(self, activation: str, v: Vector) -> Vector:
        return self.by_entry(f"{self.sigma(activation)}({v.entry})", v)

    def entrywise(self, op: str, left: Vector, right: Vector) -> Vector:
        return self.by_entry(f"{left.entry} {_OPERATORS[op]} {right.entry}", left, right)

    def by_entry(self, expression: str, *args: Vector) -> Vector:
        entry = f"v{next(self.serial)}"
        steps = [step for arg in args for step in arg.steps]
        return Vector(args[0].length, [*steps, f"const $T {entry} = {expression};"], entry)

    def gaussians(self, layer: Gaussians, v: Vector) -> Vector:
        k, v = next(self.serial), self.frame.stored(v)
        centres, widths = self.array(f"centres{k}", layer.centres), self.array(f"widths{k}", layer.widths)
        square = [f"const $T q = ({v.array}[j] - {centres}[i][j]) / {widths}[i][j];", f"v{k} += q * q;"]
        squares = Vector(len(layer.centres), [f"$T v{k} = 0.0$f;", *loop("j", v.length, square)], f"v{k}")
        return self.by_entry(f"${{name}}__decay(0.5$f * v{k})", squares)


def _header(job: Export, stored: int) -> str:
    kind = TYPES[job.precision].name
    lines = [
        f"{job.name}: a certified network, written by constructive. It has {job.claim.network}.",
        "",
        *job.statement(),
        "",
        f"The bound includes every rounding of this code in {kind}, with or without fused multiply-add. It"
        " assumes IEEE 754 arithmetic in its default state (round to nearest, subnormals kept), and a compiler"
        " that does not reorder it. No library is called.",
        f"Its arrays on the stack take {stored * np.dtype(job.precision).itemsize:,} bytes.",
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
