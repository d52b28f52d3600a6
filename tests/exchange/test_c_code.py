import os
import platform
import re
import subprocess
from pathlib import Path

import mpmath
import numpy as np
import pytest

from constructive.claims.network import Network
from constructive.errors import InputError
from constructive.exchange import c_names, to_c
from constructive.formula import sample
from constructive.formula.activation import activation_formula
from constructive.prover.allowance import allowance

pytestmark = pytest.mark.usefixtures("no_slack")

PRECISIONS = ["float32", "float64"]
# EVERY_FLOAT=1 tries all 2^32 floats, where the usual run takes one in 2,039.
STRIDE = 1 if os.environ.get("EVERY_FLOAT") else 2039
MP = mpmath.MPContext()
MP.prec = 120


@pytest.fixture(params=["plain", "fused"])
def contraction(request):
    if request.param == "plain":
        return ["-ffp-contract=off"]
    if platform.machine() != "x86_64":
        return ["-ffp-contract=fast"]
    cpu = Path("/proc/cpuinfo")
    if not (cpu.exists() and " fma " in cpu.read_text()):
        pytest.skip("this processor has no known fused multiply-add")
    return ["-ffp-contract=fast", "-mfma"]


@pytest.fixture
def wide(certified):
    """Code whose activation is called on all of [-reach, reach]."""

    def wide(activation, precision, reach=1024):
        network = Network([[reach]], [0], [2.0**-20], 0, activation)
        return to_c(certified("0", network, 1, {"x": (-1, 1)}), precision=precision)

    return wide


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("activation", ["logistic", "tanh", "ramp", "atan", "max(0, t)", "gaussian"])
def test_compiled_code_stays_within_the_allowance(activation, precision, echo, compiled, points):
    cert = echo(activation, precision)
    error = abs(compiled(to_c(cert), precision, 2)(points) - cert.network(points)).max(axis=0)
    assert (error <= allowance(cert.domain, cert.network, precision)).all()


@pytest.mark.parametrize("activation", ["atan", "erf"])
def test_float_tables_are_accurate_across_all_floats(activation, contraction, wide, compiled):
    run = compiled(wide(activation, "float32"), "float32", 1, "*y = network__sigma1(*x)", contraction)
    top, worst = int(np.float32(1024).view(np.uint32)), 0
    for start in range(0, top, STRIDE << 20):
        t = np.arange(start, min(top + 1, start + (STRIDE << 20)), STRIDE, np.uint32).view(np.float32)
        t = np.concatenate([t, -t])
        worst = np.maximum(worst, abs(run(t)[:, 0] - sample(activation_formula(activation), {"t": t})).max() * 2**24)
    print(f"{activation}: {worst:.3f} units of roundoff")
    assert worst <= 16 * (1.571 if activation == "atan" else 1)


@pytest.mark.parametrize(
    ("activation", "exact", "ulps"), [("erf", MP.erf, 16), ("t/(1 + abs(t))", lambda t: t / (1 + abs(t)), 64)]
)
def test_double_tables_are_accurate(activation, exact, ulps, contraction, wide, compiled):
    run = compiled(wide(activation, "float64", 64), "float64", 1, "*y = network__sigma1(*x)", contraction)
    rng = np.random.default_rng(1)
    t = np.concatenate([rng.uniform(-2, 2, 700), rng.uniform(-64, 64, 200), [5e-324, -5e-324, 64]])
    assert max(abs(exact(MP.mpf(a)) - b) for a, b in zip(t, run(t)[:, 0], strict=True)) <= ulps * 2.0**-53


@pytest.mark.parametrize(
    "flag", ["-ffast-math", "-Ofast", "-funsafe-math-optimizations", "-mfpmath=387", "-fsingle-precision-constant"]
)
def test_a_compiler_mode_that_breaks_the_argument_is_refused(flag, echo, program, tmp_path):
    def compiles(source):
        (tmp_path / "net.c").write_text(source)
        command = [program("cc"), "-std=c99", "-Werror", flag, "-fsyntax-only", tmp_path / "net.c"]
        return subprocess.run(command, capture_output=True).returncode == 0

    if not compiles("#ifdef __clang__\n#error\n#endif\nint a;") and flag not in ("-ffast-math", "-Ofast"):
        pytest.skip(f"cc does not announce {flag}")
    assert not compiles(to_c(echo("logistic")))


@pytest.mark.parametrize("activation", ["logistic", "atan", "gaussian"])
@pytest.mark.parametrize("flags", [["-funsafe-math-optimizations"], ["-fassociative-math", "-fno-signed-zeros"]])
def test_clang_does_not_reorder_the_code(activation, flags, echo, program, tmp_path):
    def liberties(source):
        (tmp_path / "net.c").write_text(source)
        command = [program("clang"), "-O2", "-Wall", "-Werror", *flags, "-S", "-emit-llvm", "-o", "-", "net.c"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0 or "The bound is not proved" in done.stderr, done.stderr
        return re.findall(r"\b(?:fadd|fsub|fmul|fdiv) (?:reassoc|fast)", done.stdout)

    assert liberties("double twice(double a, double b) { return a + b + a; }")
    assert not liberties(to_c(echo(activation)))


def test_clang_compiles_the_code_without_a_warning(echo, compiled, points):
    cert = echo("logistic")
    error = abs(compiled(to_c(cert), "float64", 2, compiler="clang")(points) - cert.network(points))
    assert (error <= allowance(cert.domain, cert.network, "float64")).all()


def test_nan_gives_nan_and_far_inputs_are_harmless(echo, compiled):
    for activation in ("logistic", "max(0, t)", "gaussian"):
        y = compiled(to_c(echo(activation)), "float64", 2)([[np.nan, 0], [1e300, 0]])
        assert np.isnan(y[0]).all() and np.isfinite(y[1]).all()


def test_a_network_without_units(certified, compiled):
    cert = certified("2.5", Network(np.zeros((0, 1)), [], [], 2.5), 1e-9)
    assert compiled(to_c(cert), "float64", 1)([0.5]) == 2.5


@pytest.mark.parametrize("name", ["int", "main", "sin", "expf", "FLT_MAX", "a b", "x);int y(", "", "_X", "é", "a\n"])
def test_a_name_that_is_no_free_identifier_is_refused(name, echo):
    with pytest.raises(InputError, match="name"):
        to_c(echo("ramp"), name=name)


HEADERS = """assert complex ctype errno fenv float inttypes iso646 limits locale math setjmp signal stdalign stdarg
    stdatomic stdbool stddef stdint stdio stdlib stdnoreturn string threads time uchar wchar wctype"""


def test_every_function_of_the_standard_library_is_refused(program, tmp_path):
    (tmp_path / "all.c").write_text("".join(f"#include <{header}.h>\n" for header in HEADERS.split()))
    command = [program("gcc"), "-std=c2x", "-fsyntax-only", "-aux-info", "declared", "all.c"]
    if subprocess.run(command, cwd=tmp_path, capture_output=True).returncode:
        pytest.skip("this compiler cannot list its library")
    names = set(re.findall(r"\*/ extern [^(]*?\b([a-z]\w*) \(", (tmp_path / "declared").read_text()))
    assert {"time", "signal", "wcstok", "thrd_join"} <= names

    def is_free(name):
        try:
            c_names.require_free(name)
        except InputError:
            return False
        return True

    assert sorted(filter(is_free, names)) == []
    assert all(map(is_free, ["torque", "stress", "isotherm", "exp_decay", "sine", "f", "net", "sigmoid", "ENERGY"]))


def test_no_name_meets_the_helpers_of_another(echo, compiled, points):
    cert = echo("logistic")
    run = compiled(to_c(cert, name="a") + to_c(cert, name="a_decay"), "float64", 4, "a(x, y), a_decay(x, y + 2)")
    np.testing.assert_allclose(run(points), np.tile(cert(points), 2), atol=1e-14)
    with pytest.raises(InputError, match="underscores"):
        to_c(cert, name="a__decay")


def test_two_networks_share_a_file(echo, compiled, points):
    first, second = echo("logistic"), echo("tanh")
    run = compiled(to_c(first, name="x1") + to_c(second, name="sum"), "float64", 4, "x1(x, y), sum(x, y + 2)")
    np.testing.assert_allclose(run(points), np.hstack([first(points), second(points)]), atol=1e-14)
