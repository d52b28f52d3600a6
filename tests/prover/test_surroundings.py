"""Whatever the caller has done to the process, a proof is the same or is refused."""

import contextlib
import ctypes
import decimal
import platform
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import mpmath
import numpy as np
import pytest

from constructive.checker import check
from constructive.checker.kernel.cells import cell_modeller
from constructive.claims.claim import Approximation, errors_below, errors_of
from constructive.claims.deep_network import DeepNetwork, placeholders
from constructive.claims.network import Network, RBFNetwork
from constructive.claims.problem import Problem
from constructive.errors import NotReached
from constructive.formula import parse
from constructive.formula.vectors import affine, stack
from constructive.inference.evaluate import Evaluator
from constructive.prover import allowance, certify, maximise, mean_square, prove, require_defined
from constructive.prover.enclose import enclose_boxes
from constructive.runtime.budget import Deadline

NETWORK = Network([[3.0], [-900.0]], [-1.0, -800.0], [0.5, 1e-310], 0.1)
# Offsets and bits in glibc's fenv_t, whose last field is the MXCSR register.
MXCSR = {"flush to zero": 0x8000, "denormals are zero": 0x40, "down": 0x2000, "up": 0x4000, "toward zero": 0x6000}
x86_glibc = pytest.mark.skipif(
    (platform.machine(), platform.libc_ver()[0]) != ("x86_64", "glibc"), reason="sets x86's MXCSR through glibc"
)


def largest(problem, rtol, atol):
    return maximise(problem.domain, problem.formulas, rtol, atol, Deadline(), two_sided=True)


def verdicts():
    problem = Problem.of("erf(x)*atan(x)/2 + x*log(x) + exp(-800*x)/9", {"x": (0, "pi/4")})
    require_defined(problem, Deadline())
    found = []
    for network in (NETWORK, RBFNetwork([[0.3]], [[1e-2]], [0.1]), Network([[2.0]], [0.0], [0.5], 0, "t/(1 + abs(t))")):
        proofs = [certify(problem, network, (Fraction(eps),), "float64", Deadline()) for eps in ("0.1", "0.9")]
        found += [proof.attempt.outcome for proof in proofs] + [check(proofs[1].claim, (), Deadline())]
    assert [outcome.status for outcome in found] == ["refuted", "proved", "proved"] * 3
    return (
        found,
        largest(problem, 1e-9, 0).outcome,
        mean_square(problem.domain, errors_of(problem, NETWORK)[0], 1e-3, 0, Deadline()),
    )


def test_settings_of_numpy_mpmath_and_decimal_change_nothing(monkeypatch):
    expected = verdicts()
    monkeypatch.setattr(mpmath.iv, "prec", 5)
    with np.errstate(all="raise"), mpmath.workprec(5), decimal.localcontext(prec=3):
        assert verdicts() == expected
        assert mpmath.mp.prec == 5 and set(np.geterr().values()) == {"raise"}


def test_nor_do_they_in_a_fresh_process_without_assertions():
    """Tables are built on first use, so only a new process builds them under these settings."""
    script = """if True:
        import decimal, runpy, sys, mpmath, numpy
        numpy.seterr(all="raise")
        mpmath.mp.prec = mpmath.iv.prec = 5
        decimal.setcontext(decimal.Context(prec=3, traps=[decimal.Inexact, decimal.FloatOperation]))
        print(runpy.run_path(sys.argv[1])["verdicts"]())
    """
    command = [sys.executable, "-O", "-c", script, __file__]
    result = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2], check=False)
    assert result.stdout.strip() == str(verdicts()), result.stderr


@contextlib.contextmanager
def arithmetic(mode):
    libm, saved = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
    libm.fegetenv(saved)
    libm.fesetenv((ctypes.c_uint32 * 8)(*saved[:7], saved[7] | MXCSR[mode]))
    try:
        yield
    finally:
        libm.fesetenv(saved)


@x86_glibc
@pytest.mark.parametrize("mode", MXCSR)
def test_the_prover_refuses_another_arithmetic_and_is_not_spoilt_by_it(mode):
    problem, expected = Problem.of("sqrt(x + 0.1)"), verdicts()
    for attempt in (
        lambda: require_defined(problem, Deadline()),
        lambda: prove(problem.domain, errors_below(errors_of(problem, NETWORK), [Fraction(9)]), Deadline()),
        lambda: largest(problem, 0.1, 0),
        lambda: mean_square(problem.domain, problem.formulas[0], 0.1, 0, Deadline()),
        lambda: allowance(problem.domain, NETWORK, "float64"),
    ):
        with pytest.raises(NotReached, match="subnormal"), arithmetic(mode):
            attempt()
    assert verdicts() == expected


@x86_glibc
@pytest.mark.parametrize("mode", MXCSR)
@pytest.mark.parametrize(
    ("text", "network", "bound"),
    [
        ("0", Network([[1.0]], [0.0], [1e-310], 0.0, "ramp"), 0.0),
        ("0", Network([[1.0]], [0.0], [0.0], 1e-310), 0.0),
        ("0", Network([[1e-310]], [0.0], [1e300], 0.0, "ramp"), 1e-11),
        ("0", RBFNetwork([[0.5]], [[1.0]], [1e-310]), 0.0),
        ("0", DeepNetwork(affine(affine(stack(placeholders(1)), [[1e-310]], [0.0]), [[1e300]], [0.0]), 1), 1e-11),
        ("x/3", Network([[1.0]], [0.0], [0.0]), 1 / 3),
    ],
)
def test_the_checker_accepts_no_false_claim_in_another_arithmetic(mode, text, network, bound):
    claim = Approximation(Problem.of(text), network, (Fraction(1),), (bound,), "exact")
    cell_modeller.cache_clear()  # or the weights would have been read in the usual arithmetic
    with contextlib.suppress(NotReached), arithmetic(mode):
        assert check(claim, (), Deadline()).status != "proved"
    assert check(claim, (), Deadline()).status == "refuted"


@x86_glibc
@pytest.mark.parametrize("mode", MXCSR)
def test_nothing_computed_in_another_arithmetic_is_remembered(mode):
    end = Fraction(MXCSR[mode], 10**315)  # subnormal, and new to every cache
    problem = Problem.of("1e300*sqrt(x)^2", {"x": (0, end)})
    for attempt in (lambda: require_defined(problem, Deadline()), lambda: largest(problem, 0.1, 0)):
        with pytest.raises(NotReached), arithmetic(mode):
            attempt()
    assert largest(problem, 0.1, 1.0).outcome.upper[0] >= end * 10**300
    assert enclose_boxes(parse("x"), [{"x": problem.domain.ends[0]}])[0][1] >= end


@x86_glibc
@pytest.mark.parametrize("mode", MXCSR)
@pytest.mark.parametrize("x", [0.5, [0.25, 0.5]])
def test_no_value_is_computed_in_another_arithmetic(mode, x):
    evaluator = Evaluator(NETWORK, Problem.of("x").domain, "float64")
    np.testing.assert_allclose(evaluator(x), NETWORK(x))
    with pytest.raises(NotReached, match="subnormal"), arithmetic(mode):
        evaluator(x)
