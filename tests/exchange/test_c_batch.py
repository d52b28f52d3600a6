"""The function for many points, coarse activations, and the code on a microcontroller."""

import functools
import platform
import re
import subprocess
from fractions import Fraction

import numpy as np
import pytest

import constructive as cn
from constructive.builders.fastest import tables
from constructive.builders.goal import BuildGoal
from constructive.claims import elementary
from constructive.claims.deep_network import DeepNetwork, placeholders
from constructive.claims.problem import Problem
from constructive.exchange import slack, to_c
from constructive.exchange.proved import prepared
from constructive.formula import vectors
from constructive.prover import certify
from constructive.runtime.budget import Deadline

CORTEX = ["-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"]
WARNINGS = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Wdouble-promotion", "-Werror"]


def elementary_chain():
    v = vectors.affine(vectors.stack(placeholders(2)), [[1, 0.5]], [2])
    for activation in (elementary.LOGARITHM, elementary.EXPONENTIAL, elementary.ROOT, elementary.RECIPROCAL):
        v = vectors.activated(v, activation)
    return DeepNetwork(v, 2)


@pytest.fixture
def certificate(echo, certified):
    def certificate(kind):
        if kind != "elementary":
            return echo(kind, "float32")
        return certified("(2 + x + y/2)^-0.5", elementary_chain(), 1e-3, {"x": (-1, 1), "y": (-1, 1)}, (), "float32")

    return certificate


@pytest.mark.parametrize("kind", ["logistic", "tanh", "gaussian", "atan", "elementary"])
def test_coarse_activations_keep_the_bound_in_a_batch_of_any_size(kind, certificate, compiled, points):
    cert = certificate(kind)
    code, m = to_c(cert), cert.network.outputs
    run = compiled(code, "float32", m, "{ network_batch((size_t)k, x, y); break; }", ["-O3"])
    assert kind in ("logistic", "tanh") or "a further error in" in " ".join(code.replace("\n *", "").split())
    for count in (1, 63, 64, 500):
        assert (abs(run(points[:count]) - cert.problem.sample(points[:count])) <= cert.bound).all()
    assert np.isnan(run(np.full((100, 2), np.nan))).all()


def test_the_elementary_activations_run_in_each_format(certificate, exported, points):
    cert = certificate("elementary")
    assert (abs(exported(cert, points.astype("float32")) - cert.problem.sample(points)) <= cert.bound).all()


@pytest.mark.parametrize("kind", ["logistic", "elementary"])
def test_a_slack_that_the_bound_has_no_room_for_is_not_proved(kind, certificate):
    with prepared(certificate(kind), "code", "network", None, None) as job:
        key = "logistic" if kind == "logistic" else elementary.LOGARITHM
        assert slack.proved_slacks(job, {key: slack.Offer(lambda _: min(job.claim.bound) / 8)})
        assert not slack.proved_slacks(job, {key: slack.Offer(lambda _: Fraction(max(job.claim.bound)) * 2)})


@pytest.mark.parametrize(("f", "eps"), [("5*sin(40*x)", 0.1), ("abs(x - 0.3) + sqrt(abs(x))/10", 1e-3)])
def test_a_table_on_an_even_grid_or_not_runs_in_each_format(f, eps, exported):
    cert = table(f, eps)
    x = np.append(np.arange(-1024, 1025) / 1024, [-1e-44, 1e-44]).astype("float32")[:, None]
    x = np.vstack([x, np.nextafter(x, 0 * x)])
    assert cert.network.extent == "1 table"
    assert (abs(exported(cert, x) - cert.problem.sample(x.astype(float))) <= cert.bound).all()


@functools.cache
def table(f, eps):
    goal = BuildGoal(Problem.of(f, {"x": (-1, 1)}), (Fraction(str(eps)),), "float32", 0.9)
    network = next(tables.candidates(goal, Deadline()))
    return cn.Certificate(certify(goal.problem, network, goal.eps, "float32", Deadline()).claim)


def test_a_batch_may_write_over_its_input(certificate, compiled, points):
    cert = certificate("logistic")
    call = "{ for (long j = 0; j < 2 * k; j++) y[j] = x[j] + 0; network_batch((size_t)k, y, y); break; }"
    assert (abs(compiled(to_c(cert), "float32", 2, call, ["-O3"])(points) - cert(points)) <= 2 * cert.bound).all()


@functools.cache
def polynomial():
    return cn.approximate("sin(x + 2*y)", 1e-2, method="polynomial", precision="float32")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it reads x86 assembly")
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("kind", ["logistic", "gaussian", "elementary", "polynomial"])
def test_the_batch_is_vectorised_and_calls_nothing(kind, compiler, certificate, program):
    command = [program(compiler), *WARNINGS, "-O3", "-mavx2", "-mfma", "-S", "-x", "c", "-", "-o", "-"]
    code = to_c(polynomial() if kind == "polynomial" else certificate(kind))
    assembly = subprocess.run(command, input=code, capture_output=True, text=True, check=True).stdout
    assert re.search(r"v(mul|fmadd\d+)ps.*ymm" if kind == "polynomial" else r"vdivps.*ymm", assembly)
    assert set(re.findall(r"call[q]?\s+(\w+)", assembly)) <= {"network__one"}


UPPER_HALVES = """
#include <cpuid.h>
#include <immintrin.h>
int main(void) {
    static float x[200], y[200];
    unsigned a, b, c, d;
    if (!__builtin_cpu_supports("avx2") || !__get_cpuid_count(13, 1, &a, &b, &c, &d) || !(a & 4)) return 77;
    void network_batch(__SIZE_TYPE__, const float *, float *);
    network_batch(100, x, y);
    return _xgetbv(1) & 4;
}
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it reads the state of x86 registers")
def test_a_batch_clears_the_upper_halves_of_the_registers(certificate, program, tmp_path):
    """Otherwise the caller's SSE code, libm's included, runs several times slower afterwards."""
    (tmp_path / "net.c").write_text(to_c(certificate("logistic")))
    (tmp_path / "main.c").write_text(UPPER_HALVES)
    subprocess.run([program("gcc"), "-O3", "-mavx2", "-fno-inline-functions", "-c", "net.c"], cwd=tmp_path, check=True)
    subprocess.run([program("gcc"), "-mxsave", "main.c", "net.o"], cwd=tmp_path, check=True)
    status = subprocess.run(tmp_path / "a.out", check=False).returncode
    if status == 77:
        pytest.skip("this processor does not say")
    assert status == 0


@pytest.mark.parametrize("kind", ["logistic", "gaussian", "atan", "elementary"])
def test_float_code_needs_no_library_and_no_double_on_a_cortex_m4f(kind, certificate, program, tmp_path):
    """That processor has no instructions for doubles, so any would be calls that the linker does not find."""
    (tmp_path / "net.c").write_text(to_c(certificate(kind)))
    for level in ("-Os", "-O3"):
        linking = ["-nostdlib", "-Wl,--entry=network", "net.c", "-o", "net.elf"]
        subprocess.run([program("arm-none-eabi-gcc"), *CORTEX, *WARNINGS, level, *linking], cwd=tmp_path, check=True)
