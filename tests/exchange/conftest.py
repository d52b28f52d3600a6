import ctypes
import itertools
import shutil
import subprocess
from fractions import Fraction

import numpy as np
import pytest

from constructive.api.certificate import Certificate
from constructive.claims.network import Network, RBFNetwork
from constructive.claims.problem import Problem
from constructive.exchange import c_code, to_c, to_onnx, to_python, to_torch
from constructive.prover import certify
from constructive.runtime.budget import Deadline

STRICT = ["-std=c99", "-pedantic", "-O2", "-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Werror"]


@pytest.fixture
def program():
    """The path of a program, or a skip that names it."""
    return lambda name: shutil.which(name) or pytest.skip(f"{name} is not installed")


@pytest.fixture
def no_slack(monkeypatch):
    """Each activation in C is as accurate as proofs/evaluation.md asks, whatever room the bound has."""
    monkeypatch.setattr(c_code, "proved_slacks", lambda *_: {})


@pytest.fixture
def certified():
    """A certificate for a given network, so that these tests do not depend on the builders."""

    def certified(f, network, eps, domain=None, where=(), arithmetic="float64"):
        problem = Problem.of(f, domain, where)
        attempt, claim = certify(problem, network, (Fraction(str(eps)),) * network.outputs, arithmetic, Deadline())
        assert claim, attempt.outcome
        return Certificate(claim, attempt.grid)

    return certified


@pytest.fixture
def echo(certified):
    """A certificate whose f is its own network, of two inputs and outputs, so that any slip shows."""

    def echo(activation, arithmetic="float64"):
        inner = np.array([[1.5, -0.75], [-2.25, 0.5], [0.125, 3]])
        outer = [[1, -0.5, 0.25], [0.75, 2, -1]], [0.5, -0.25]
        if activation == "gaussian":
            network = RBFNetwork(inner / 4, abs(inner) + 0.5, *outer)
        else:
            network = Network(inner, [0.25, -0.5, 1], *outer, activation)
        f = [str(g) for g in network.formulas(["x", "y"])]
        return certified(f, network, 0.05, {"x": (-1, 1), "y": (-1, 1)}, arithmetic=arithmetic)

    return echo


@pytest.fixture
def fitted(certified):
    """A certificate in one variable, from a least-squares fit of evenly spaced units."""

    def fitted(f, eps, ends=(0, 1), where=(), activation="logistic", units=7):
        problem = Problem.of(f, {"x": ends}, where)
        x = np.linspace(problem.domain.low, problem.domain.high, 400)
        x = x[problem.domain.seems_to_hold(x)]
        centres, spacing = np.linspace(x[0], x[-1], units, retstep=True)
        slopes = np.ones((units, 1)) / spacing

        def network(*outer):
            if activation == "gaussian":
                return RBFNetwork(centres, 1 / slopes, *outer)
            return Network(slopes, -(centres * slopes)[:, 0], *outer, activation)

        basis = np.vstack([network(np.zeros(units), 0).hidden(x), np.ones(len(x))]).T
        solution = np.linalg.lstsq(basis, problem.sample(x))[0].T
        solution = solution[0] if isinstance(f, str) else solution
        return certified(f, network(solution[..., :-1], solution[..., -1]), eps, {"x": ends}, where)

    return fitted


@pytest.fixture
def points():
    return np.random.default_rng(0).uniform(-1, 1, (500, 2)).astype(np.float32).astype(float)


@pytest.fixture
def compiled(tmp_path, program):
    """Compile C, linked with no library at all, and call one statement of it on each row of an array."""
    count = itertools.count()

    def compiled(source, precision, outputs, call="network(x, y)", flags=(), compiler="cc"):
        kind, stem = {"float32": "float", "float64": "double"}[precision], tmp_path / f"net{next(count)}"
        loop = f"void all(long k, long n, const {kind} *x, {kind} *y)"
        loop += f"{{ for (; k; k--, x += n, y += {outputs}) {call}; }}\n"
        stem.with_suffix(".c").write_text(source + loop, encoding="utf-8")
        command = [program(compiler), *STRICT, *flags, "-shared", "-fPIC", "-nostdlib", "-fno-stack-protector"]
        subprocess.run([*command, "-Wl,--no-undefined", f"{stem}.c", "-o", f"{stem}.so"], check=True)
        function = ctypes.CDLL(f"{stem}.so").all
        function.argtypes = [ctypes.c_long, ctypes.c_long, ctypes.c_void_p, ctypes.c_void_p]

        def run(x):
            x = np.ascontiguousarray(x, precision).reshape(len(x), -1)
            y = np.empty((len(x), outputs), precision)
            function(*x.shape, x.ctypes.data, y.ctypes.data)
            return y.astype(float)

        return run

    return compiled


@pytest.fixture(params=["c", "numpy", "onnx", "torch"])
def exported(request, compiled):
    """The values of a certificate's export in each format, at rows of points."""

    def exported(cert, x):
        if request.param == "c":
            # All the points go through the batch, and every third then through the function for one.
            call = "{ if (!done++) network_batch((size_t)k, x, y); if (k % 3 == 0) network(x, y); }"
            return compiled(to_c(cert) + "static long done;\n", x.dtype.name, cert.network.outputs, call)(x)
        if request.param == "numpy":
            exec(to_python(cert), module := {})
            return module["network"](x).reshape(len(x), -1)
        if request.param == "onnx":
            onnx, model = pytest.importorskip("onnx"), to_onnx(cert)
            onnx.checker.check_model(model, full_check=True)
            session = pytest.importorskip("onnxruntime").InferenceSession(model.SerializeToString())
            return session.run(None, {"x": x})[0]
        torch = pytest.importorskip("torch")
        return to_torch(cert)(torch.tensor(x)).numpy()

    return exported
