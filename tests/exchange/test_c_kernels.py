"""Each grade of each kernel keeps to the error that is proved for it."""

import ctypes
import itertools
import os
import platform
import subprocess
from fractions import Fraction
from pathlib import Path

import mpmath
import numpy as np
import pytest

from constructive.claims import elementary
from constructive.claims.claim import Approximation
from constructive.claims.network import Network, RBFNetwork
from constructive.claims.problem import Problem
from constructive.claims.relative_allowance import TAILS
from constructive.exchange import c_code, c_kernels
from constructive.exchange.proved import Export
from constructive.exchange.series import shortened
from constructive.exchange.slack import GAUSSIANS, Slack
from constructive.formula.decimals import float_above
from constructive.runtime.budget import Deadline

# EVERY_FLOAT=1 tries all 2^32 floats, where the usual run takes one in 2,039.
STRIDE = 1 if os.environ.get("EVERY_FLOAT") else 2039
MP = mpmath.MPContext()
MP.prec = 150
FLOOR, RELATIVE = elementary.FLOOR, "logistic with tails"

# For each kernel: its exact value, given a library; the ends of its arguments; and units of roundoff, as the table of
# proofs/evaluation.md allows them at a value.
KINDS = {
    "logistic": (lambda m, t: 1 / (1 + m.exp(-t)), -np.inf, np.inf, lambda size: 6),
    RELATIVE: (lambda m, t: 1 / (1 + m.exp(-t)), -np.inf, np.inf, lambda size: 8 * size),
    "tanh": (lambda m, t: m.tanh(t), -np.inf, np.inf, lambda size: 16),
    GAUSSIANS: (lambda m, t: m.exp(-t / 2), 0, np.inf, lambda size: 6),
    elementary.EXPONENTIAL: (lambda m, t: m.exp(t), -np.inf, 83.2, lambda size: 32 * np.maximum(size, 2)),
    elementary.LOGARITHM: (lambda m, t: m.log(np.maximum(t, FLOOR)), -3e38, 3e38, lambda s: 32 * np.maximum(s, 2)),
    elementary.ROOT: (lambda m, t: m.sqrt(np.maximum(t, 0)), -3e38, 3e38, lambda size: 32 * np.maximum(size, 2)),
    elementary.RECIPROCAL: (lambda m, t: 1 / np.maximum(t, FLOOR), -3e38, 3e38, lambda size: 32 * np.maximum(size, 2)),
}
WORST = """
float worst%d(long count, const float *t, const double *exact, const double *own, double slack, int relative)
{
    int32_t most = 0; /* As an integer, NaN is the largest of all. */
    for (long i = 0; i < count; i++) {
        const double allowed = own[i] + slack * (relative * __builtin_fabs(exact[i]) + !relative);
        union { float value; int32_t order; } share = {(float)((k%d__sigma1(t[i]) - exact[i]) / allowed)};
        share.order &= 0x7fffffff;
        most = share.order > most ? share.order : most;
    }
    union { int32_t order; float value; } result = {most};
    return result.value;
}
"""


def kernel_of(kind):
    return (c_kernels.KERNELS | {GAUSSIANS: c_kernels.GAUSSIAN, RELATIVE: c_kernels.WITH_TAILS["logistic"]})[kind]


def slacks_of(kind, precision):
    """One for each grade that an export may choose."""
    kernel = kernel_of(kind)
    return sorted({float_above(kernel.graded(2.0**-k, precision)[1]) for k in range(6, 60)})


@pytest.fixture
def source(monkeypatch):
    """C in which `name__sigma1` is the kernel with this slack. Its header is not proved."""

    def source(kind, slack, precision, name):
        kind, rtol = ("logistic", (Fraction(1, 2),)) if kind == RELATIVE else (kind, ())
        monkeypatch.setattr(c_code, "proved_slacks", lambda *_: {kind: Slack(slack)})
        network = RBFNetwork([[0]], [[1]], [1]) if kind == GAUSSIANS else Network([[1000]], [0], [1], 0, kind)
        claim = Approximation(Problem.of("0"), network, (Fraction(1),), (2.0 if rtol else 0.5,), precision, rtol)
        return c_code.FORMAT.write(Export(claim, name, precision, Deadline()))

    return source


def allowed(kind, slack, size, precision):
    own = KINDS[kind][3](size) * float(np.finfo(precision).eps) / 2 + float(TAILS[precision].floor) * (kind == RELATIVE)
    return own + (slack * size if kernel_of(kind).is_relative else np.full_like(size, slack))


def contractions():
    if platform.machine() != "x86_64":
        return [["-ffp-contract=off"], ["-ffp-contract=fast"]]
    cpu = Path("/proc/cpuinfo")
    is_modern = cpu.exists() and {"fma", "avx2"} <= set(cpu.read_text().split())
    return [[f"-ffp-contract={way}", *["-mfma", "-mavx2"] * is_modern] for way in ("off", "fast")]


@pytest.mark.parametrize("kind", KINDS)
@np.errstate(all="ignore")
def test_float_kernels_are_accurate_across_all_floats(kind, source, program, tmp_path):
    (exact, low, high, _), slacks = KINDS[kind], slacks_of(kind, "float32")
    text = "".join(source(kind, slack, "float32", f"k{k}") + WORST % (k, k) for k, slack in enumerate(slacks))
    (tmp_path / "all.c").write_text(text.replace("\nvoid k", "\nstatic inline void k"))
    libraries = []
    for number, (compiler, flags) in enumerate(itertools.product(["gcc", "clang"], contractions())):
        command = [program(compiler), "-O3", *flags, "-shared", "-fPIC", "all.c", "-o", f"{number}.so"]
        subprocess.run(command, cwd=tmp_path, check=True)
        libraries.append(ctypes.CDLL(tmp_path / f"{number}.so"))
    worst, step = np.zeros(len(slacks)), STRIDE << 16
    for start in range(0, 2**32, step):
        t = np.arange(start, min(2**32, start + step), STRIDE, np.uint32).view(np.float32)
        t = t[(low <= t) & (t <= high)]
        values = exact(np, t.astype(float))
        own = allowed(kind, 0, abs(values), "float32")
        arrays = ctypes.c_long(len(t)), *(ctypes.c_void_p(array.ctypes.data) for array in (t, values, own))
        for k, slack in enumerate(slacks if len(t) else ()):
            arguments = *arrays, ctypes.c_double(slack), kernel_of(kind).is_relative
            for library in libraries:
                function = getattr(library, f"worst{k}")
                function.restype = ctypes.c_float
                worst[k] = np.maximum(worst[k], function(*arguments))
    print(f"{kind}: the worst errors are {worst.round(2)} of those allowed with the slacks {np.float32(slacks)}")
    assert (worst > 0.001).all() and (worst <= 1).all()


@pytest.mark.parametrize("kind", KINDS)
def test_double_kernels_are_accurate(kind, source, compiled):
    (exact, low, high, _), slacks, rng = KINDS[kind], slacks_of(kind, "float64"), np.random.default_rng(1)
    t = np.concatenate([rng.uniform(-2, 2, 200), rng.uniform(-700, 693, 50), 2 ** rng.uniform(-120, 9, 100)])
    t = np.concatenate([t, np.arange(-30, 30) * np.log(2) / 2, [5e-324, -0.0, 2 / 3, 4 / 3, 279, -279, -1e300]])
    t = np.append(t[t >= low if low == 0 else t < np.inf], [1e300] * (high > 1e38))
    text = "".join(source(kind, slack, "float64", f"k{k}") for k, slack in enumerate(slacks))
    call = ", ".join(f"y[{k}] = k{k}__sigma1(*x)" for k in range(len(slacks)))
    found = compiled(text.replace("\nvoid k", "\nstatic inline void k"), "float64", len(slacks), call)(t)
    for argument, row in zip(t.tolist(), found.tolist(), strict=True):
        value = exact(MP, MP.mpf(argument))
        for slack, computed in zip(slacks, row, strict=True):
            assert abs(computed - value) <= allowed(kind, slack, abs(float(value)), "float64"), (argument, slack)


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize(("series", "exact"), [(c_kernels._EXP, MP.exp), (c_kernels._LOG1P, MP.log1p)])
def test_the_bound_on_a_shortened_series_holds_and_is_nearly_reached(series, exact, precision):
    r = np.linspace(-1, 1, 201, dtype=precision) * (float(series.radius) - 1e-7)
    for degree in (2, 3, 5, 12):
        coefficients, bound = shortened(series, degree, precision)
        values = np.polyval(np.array(coefficients[::-1], precision), r)
        error = max(abs(exact(a) - b) for a, b in zip(r.tolist(), values.tolist(), strict=True))
        assert float(bound) / 8 < error <= float(bound)


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_the_figures_in_the_proofs_of_the_kernels(precision):
    floats, tail = np.finfo(precision), TAILS[precision]
    u, kind = float(floats.eps) / 2, np.dtype(precision).type
    assert abs(MP.mpf(c_kernels._LN2.numerator) / c_kernels._LN2.denominator - MP.ln2) < 2**-80
    assert abs(float(kind(float(1 / c_kernels._LN2))) * MP.ln2 - 1) <= u / 4
    assert abs(float(kind(float(c_kernels._LN2))) - MP.ln2) <= u / 2
    assert MP.exp(0.35) < 1.42 and 3 / MP.sqrt(8) < 1.0607
    assert 2 * MP.exp(-tail.cut) < float(tail.floor) and tail.cut / MP.ln2 + 2 < -floats.minexp
