"""C99 that meets the conditions of proofs/evaluation.md with no library. The argument is in proofs/export.md."""

from __future__ import annotations

import functools
import itertools
import textwrap
from collections.abc import Sequence
from fractions import Fraction
from string import Template
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from constructive import limits
from constructive.claims.claim import Claimant
from constructive.claims.describe import cost_text
from constructive.claims.network import Network
from constructive.claims.relative_allowance import TAILS
from constructive.claims.table import Table, activation_name, table_in
from constructive.exchange import c_kernels, c_table
from constructive.exchange.activations import Activations
from constructive.exchange.c_frame import Frame, Vector, loop
from constructive.exchange.c_kernels import GAUSSIAN, KERNELS, UNCUT, WITH_TAILS, Kernel
from constructive.exchange.c_names import require_free
from constructive.exchange.proved import Export, Format, Precision, comment, prepared
from constructive.exchange.slack import GAUSSIANS, Offer, Slack, key_of, proved_slacks
from constructive.exchange.writer import Writer, as_floats
from constructive.formula import Formula
from constructive.formula.activation import activation_formula
from constructive.formula.decimals import text_above
from constructive.formula.tree import walk
from constructive.formula.vectors import Affine, Gaussians
from constructive.prover.allowance import activation_range


class CType(NamedTuple):
    name: str
    suffix: str
    macro: str


TYPES = {"float32": CType("float", "f", "FLT"), "float64": CType("double", "", "DBL")}

# Tuned. These affect only the speed and the size of the code.
_MOST_LANES = 64  # points in a block
_MOST_STACK = 16384  # bytes of a block's arrays
_SHORT = 16  # entries of a vector that may be written out one by one
_LONG_RUN = 12  # statements

_GUARDS = """\
#include <float.h>
#include <stddef.h>
#include <stdint.h>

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

_FUNCTIONS = """\
static void ${name}__one(const $T *x, $T *y)
{
%s
}

void $name(const $T x[$n], $T y[$m]);
void ${name}_batch(size_t count, const $T *x, $T *y);

void $name(const $T x[$n], $T y[$m])
{
    ${name}__one(x, y);
}

void ${name}_batch(size_t count, const $T *x, $T *y)
{
%s
}
"""
# The sum of a product and this has one value, whether or not the two are fused, and cannot be fused any further.
_ZERO = ["volatile $T unknown = 0.0$f; /* A compiler cannot see that this is 0. */", "const $T zero = unknown;"]
_OPERATORS = {"add": "+", "sub": "-", "mul": "*"}


def to_c(
    cert: Claimant, *, name: str = "network", precision: Precision | None = None, timeout: float | None = 60
) -> str:
    """C99 that defines `void name(const T x[n], T y[m])` and `void name_batch(size_t count, const T *x, T *y)`.

    The bound in its header covers every rounding in it.
    """
    with prepared(cert, FORMAT.scope, name, precision, timeout) as job:
        return _write(job)


def _write(job: Export) -> str:
    require_free(job.name)
    return _Code(job).file()


def _limits_of_inputs(job: Export) -> list[tuple[float, float]]:
    """If it is proved that no sigmoid's argument needs to be cut on the domain, a range for each input; else nothing.

    The ranges hold the domain. They only keep far inputs harmless, at less cost than a cut in each unit.
    """
    network, domain = job.claim.network, job.claim.problem.domain
    if not (isinstance(network, Network) and network.activation in ("logistic", "tanh")) or job.needs_tails:
        return []
    low, high, _ = activation_range(domain, network, job.precision)
    room = Fraction(TAILS[job.precision].cut, 2 if network.activation == "tanh" else 1) - max(-low, high)
    if room < 1:
        return []
    with np.errstate(all="ignore"):
        beyond = np.minimum(float(room) / network.inputs / np.abs(network.weights).max(axis=0, initial=0), 2.0**100)
        lows, highs = (ends.astype(job.precision) for ends in (domain.low - beyond, domain.high + beyond))
    holds = (lows < domain.low) & (highs > domain.high) & np.isfinite(lows) & np.isfinite(highs)
    return list(zip(lows.tolist(), highs.tolist(), strict=True)) if holds.all() else []


class _Code(Writer[Vector]):
    """A vector is computed entry by entry inside the loop that uses it, and stored only if it must be.

    So a hidden layer of any width takes no memory if it lies between the inputs and an affine map.
    """

    def __init__(self, job: Export) -> None:
        super().__init__(job)
        c, floats, network = TYPES[job.precision], np.finfo(job.precision), job.claim.network
        self.fields = {"name": job.name, "T": c.name, "f": c.suffix, "n": network.inputs, "m": network.outputs}
        self.fields |= {"macro": c.macro, "bits": floats.bits, "U": f"uint{floats.bits}_t", "I": f"int{floats.bits}_t"}
        self.fields |= {"digits": floats.nmant + 1, "most": floats.maxexp, "least": floats.minexp + 1}
        self.fields |= {key: self.spell(value) for key, value in c_kernels.constants(job.precision).items()}
        keys = filter(None, dict.fromkeys(map(key_of, walk([self.output]))))
        self.limits = _limits_of_inputs(job)
        kernels = WITH_TAILS if job.needs_tails else UNCUT if self.limits else KERNELS
        by_formula = {activation_formula(text): kernel for text, kernel in kernels.items()}
        self.kernels = {key: GAUSSIAN if key == GAUSSIANS else by_formula.get(activation_formula(key)) for key in keys}
        self.slacks = proved_slacks(job, {key: offer for key in self.kernels if (offer := self.offer(key))})
        self.activations = Activations(job, kernels, self.slacks)
        self.frame, self.serial = Frame(), itertools.count(1)
        self.data: list[str] = []
        self.functions: dict[str, str] = {}  # the text of each, by its name
        self.sigmas: dict[str, str] = {}  # the name of each activation's function
        self.x: dict[int, Vector] = {}  # the inputs that have been read
        self.run = 0  # operations on single numbers since the last pause

    def offer(self, key: str) -> Offer | None:
        """What a coarser activation would need. A table that is yet to be made can use any slack."""
        if (kernel := self.kernels[key]) is None:
            return None if table_in(key, self.job.precision) else Offer(lambda most: most)
        return (
            Offer(lambda most: kernel.graded(most, self.job.precision)[1], kernel.is_relative) if kernel.core else None
        )

    def file(self) -> str:
        # All of x is read before y is written, so the two may be one array.
        self.write_outputs(self.write_graph())
        one, lanes, batch = self.frame.for_one_point(), *self.batch()
        bodies = tuple(_indented(self.declared(lines)) for lines in (one.lines, batch))
        code = [*self.functions.values(), _FUNCTIONS % bodies]
        helpers = [text for key, text in c_kernels.HELPERS.items() if any(f"}}__{key}" in part for part in code)]
        helpers = [c_kernels.WORD] * bool(helpers) + helpers
        stacks = one.floats, lanes * self.frame.for_points("1", 1, 1).floats * (lanes > 1)
        parts = [self.filled(_GUARDS), *self.data, *map(self.filled, [*helpers, *code])]
        return "\n".join([self.header(*stacks), *parts])

    def write_outputs(self, v: Vector) -> None:
        nan = ""
        if self.sigmas and self.x:
            # A limit that is put on an argument turns NaN into a number. 0·x brings it back, and changes no other.
            nan = " + " + self.frame.first(" + ".join(f"0.0$f * {x.entry}" for x in self.x.values())).entry
        if v.length > _SHORT:
            self.frame.each(v, [f"y[i] = {v.entry}{nan or ' + zero'};"])
        else:
            v = self.stored(v)
            self.frame.add([f"y[{k}] = {v.at(k)}{nan};" for k in range(v.length)])

    def batch(self) -> tuple[int, list[str]]:
        """The number of points in a block, and the body of the function for many points."""
        n, m, frame = self.job.claim.network.inputs, self.job.claim.network.outputs, self.frame
        if frame.is_one_run:
            return 1, frame.for_points("count", n, m).lines
        fitting = _MOST_STACK // (np.dtype(self.job.precision).itemsize * max(1, frame.for_points("1", n, m).floats))
        lanes = min(_MOST_LANES, fitting // 8 * 8)
        singly = f"count % {lanes} != 0" if lanes else "count > 0"
        singles = loop(f"; {singly}; count--, x += {n}, y += {m}", ["${name}__one(x, y);"])
        if not lanes:
            return 1, singles
        head = f"; count > 0; count -= {lanes}, x += {lanes * n}, y += {lanes * m}"
        # The blocks come last. If a call follows them, GCC 12 omits vzeroupper, which slows the caller's SSE code.
        return lanes, [*singles, *loop(head, frame.for_points(str(lanes), n, m).lines)]

    def declared(self, lines: list[str]) -> list[str]:
        """A constant network does not read x, and a compiler would warn of that."""
        return ["(void)x;"] * (not self.x) + _ZERO * any(" + zero" in line for line in lines) + lines

    def header(self, *stacks: int) -> str:
        job, (one, batch) = self.job, (floats * np.dtype(self.job.precision).itemsize for floats in stacks)
        lines = [
            f"{job.name}: certified code, written by constructive. It has {job.claim.network}.",
            f"{job.name}(x, y) takes one point. {job.name}_batch(count, x, y) takes rows of points, and is written"
            " for the compiler to vectorise: use -O3, and name the processor, as with -march=native.",
            "",
            *job.statement(),
            f"It takes {cost_text(job.claim)}.",
            "",
            f"The bound includes every rounding of this code in {TYPES[job.precision].name}, with or without fused"
            " multiply-add. It assumes IEEE 754 arithmetic in its default state (round to nearest, subnormals kept),"
            " and a compiler that does not reorder it. No library is called.",
            *(
                f"It also includes a further error in {key if key == GAUSSIANS else activation_name(key)} of up to"
                f" {text_above(slack.amount, 2)}{' of its size' * slack.is_relative}."
                for key, slack in self.slacks.items()
            ),
            f"Its arrays on the stack take {one:,} bytes for one point, and {batch:,} more in a batch.",
            "The input is not checked, and outside the domain nothing is promised.",
            job.input_note,
        ]
        return f"/*\n{comment(lines, ' * ')}\n */\n"

    def filled(self, template: str) -> str:
        return Template(template).substitute(self.fields)

    def spell(self, value: float) -> str:
        """The nearest number of the precision."""
        return _literal(float(np.dtype(self.job.precision).type(value)), TYPES[self.job.precision].suffix)

    def array(self, label: str, values: ArrayLike) -> str:
        """Define a constant array, and return its name."""
        label += str(next(self.serial))
        self.data.append(_array(self.job, label, values))
        return f"{self.job.name}__{label}"

    def function(self, label: str, lines: Sequence[str]) -> str:
        """Define a function of t, and return its name."""
        name = f"{self.job.name}__{label}"
        self.functions[name] = f"static inline $T {name}($T t)\n{{\n{_indented(lines)}\n}}\n"
        return name

    def sigma(self, key: str) -> str:
        """The name of the activation's function, which is defined at its first use."""
        if key not in self.sigmas:
            way = self.kernels[key] or self.activations.way(key)
            lines = c_table.look_up(way, self.array, self.spell) if isinstance(way, Table) else self.kernel(way, key)
            self.sigmas[key] = self.function(f"sigma{len(self.sigmas) + 1}", lines)
        return self.sigmas[key]

    def kernel(self, kernel: Kernel, key: str) -> list[str]:
        expression, core, precision = kernel.expression, kernel.core, self.job.precision
        if core:
            grade, _ = kernel.graded(self.slacks.get(key, Slack(0.0)).amount, precision)
            name = self.function(f"{core.name}{grade}", core.lines(grade, precision, self.spell))
            expression = expression.replace("$core", name)
        return [f"return {expression};"]

    def by_entry(self, expression: str, *args: Vector, may_be_a_product: bool = False) -> Vector:
        if args[0].length == 1:
            self.run += 1
            return self.frame.listed([expression])._replace(may_be_a_product=may_be_a_product)
        entry = f"v{next(self.serial)}"
        steps = [*(step for arg in args for step in arg.steps), f"const $T {entry} = {expression};"]
        return Vector(args[0].length, steps, entry, may_be_a_product=may_be_a_product)

    def settled(self, v: Vector) -> Vector:
        """A compiler could fuse a product into one of its users and round it for another. Adding `zero` forbids it."""
        return self.by_entry(f"{v.entry} + zero", v) if v.may_be_a_product else v

    def stored(self, v: Vector) -> Vector:
        return v if v.is_at_hand else self.stack([v])

    def shared(self, v: Vector) -> Vector:
        return self.settled(self.stored(v))

    def inputs(self, places: list[int]) -> Vector:
        self.x |= {place: self.frame.first(f"x[{place}]") for place in dict.fromkeys(places) if place not in self.x}
        entries = [self.x[place].entry for place in places]
        if self.limits:
            limited = zip(entries, (map(self.spell, self.limits[place]) for place in places), strict=True)
            entries = [f"${{name}}__below(${{name}}__above({x}, {low}), {high})" for x, (low, high) in limited]
        return self.x[places[0]] if len(places) == 1 and not self.limits else self.frame.listed(entries)

    def constants(self, entries: Sequence[Formula]) -> Vector:
        values = as_floats(entries)
        if len(values) == 1:
            return Vector(1, (), self.spell(values[0]), is_nonzero=bool(values.astype(self.job.precision).all()))
        return Vector.in_array(self.array("constants", values), len(values))

    def stack(self, parts: list[Vector]) -> Vector:
        """Adding `zero` settles each entry."""
        result, start = self.frame.new(sum(part.length for part in parts)), 0
        for part in parts:
            place = start if part.length == 1 else f"{start} + i" if start else "i"
            self.frame.each(part, [f"{result.at(place)} = {part.entry} + zero;"])
            start += part.length
        return result

    def affine(self, layer: Affine, v: Vector) -> Vector:
        v, count, may_be_a_product = self.settled(v), len(layer.biases), not layer.biases.all()
        if v.is_at_hand and v.length <= limits.VARIABLES:
            # The argument is at hand, so each entry can wait until it is wanted.
            if count == 1:
                bias, weights = self.spell(layer.biases[0]), list(map(self.spell, layer.weights[0]))
            else:
                bias, matrix = self.array("biases", layer.biases) + "[i]", self.array("weights", layer.weights)
                weights = [f"{matrix}[i][{j}]" for j in range(v.length)]
            total = " + ".join([bias, *(f"{weight} * {v.at(j)}" for j, weight in enumerate(weights))])
            return self.by_entry(total, Vector(count, (), ""), may_be_a_product=may_be_a_product)
        # The argument comes an entry at a time, and each entry adds its term to all the sums.
        is_written_out = count <= _SHORT or count <= limits.OUTPUTS < v.length
        v = v if is_written_out else self.stored(v)
        biases, matrix = self.array("biases", layer.biases), self.array("weights", layer.weights.T)
        sums = self.frame.new(count)
        self.frame.each(sums, [f"{sums.entry} = {Vector.in_array(biases, count).entry} + zero;"])
        if is_written_out:
            self.frame.each(v, [f"{sums.at(j)} += {matrix}[i][{j}] * {v.entry};" for j in range(count)])
        else:
            self.frame.add([f"{sums.at('j')} += {matrix}[i][j] * {v.entry};"], ("i", v.length), ("j", count))
        return sums

    def activation(self, activation: str, v: Vector) -> Vector:
        v = self.settled(v)
        if v.length == 1 and self.run > _LONG_RUN:
            self.frame.pause()
            self.run = 0
        kernel = self.kernels[activation]
        is_bare = kernel is None or kernel.ends_in_a_product
        result = self.by_entry(f"{self.sigma(activation)}({v.entry})", v, may_be_a_product=is_bare)
        if v.length == 1 and kernel and kernel.core in (c_kernels.LOG, c_kernels.ROOT):  # the rest mostly waits for it
            self.frame.pause()
        return result

    def entrywise(self, op: str, left: Vector, right: Vector) -> Vector:
        # A compiler may drop a term that it knows to be 0.
        is_bare = op == "mul" or any(a.may_be_a_product and not b.is_nonzero for a, b in ((left, right), (right, left)))
        return self.by_entry(f"{left.entry} {_OPERATORS[op]} {right.entry}", left, right, may_be_a_product=is_bare)

    def gaussians(self, layer: Gaussians, v: Vector) -> Vector:
        v, count = self.stored(v), len(layer.centres)
        centres, widths = self.array("centres", layer.centres), self.array("widths", layer.widths)
        row, squares = "i" if count > 1 else 0, []
        for j in range(v.length):
            quotient = f"({v.at(j)} - {centres}[{row}][{j}]) / {widths}[{row}][{j}]"
            squares.append(self.by_entry(quotient, Vector(count, (), "")))
        total = self.by_entry(" + ".join(f"{q.entry} * {q.entry}" for q in squares), *squares)
        return self.by_entry(f"{self.sigma(GAUSSIANS)}({total.entry})", total, may_be_a_product=True)


def _indented(lines: Sequence[str]) -> str:
    return textwrap.indent("\n".join(lines), "    ")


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
