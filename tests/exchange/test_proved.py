import dataclasses
import re
from fractions import Fraction

import numpy as np
import pytest

from constructive import verify
from constructive.api.certificate import Certificate
from constructive.claims.claim import Approximation
from constructive.claims.deep_network import DeepNetwork, placeholders
from constructive.claims.network import Network
from constructive.claims.problem import Problem
from constructive.errors import InputError, NotReached, OutOfTime
from constructive.exchange import SUFFIXES, c_code, export, latex, python_code, read_model, to_c, to_python, to_torch
from constructive.exchange.proved import Export, comment
from constructive.formula import parse, vectors
from constructive.runtime.budget import Deadline


def stated(text):
    return float(re.search(r"at most ([0-9.e-]+),", text)[1])


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("lie", [{"problem": Problem.of("exp(x) + 0.1")}, {"bound": (1e-9,)}])
def test_a_false_certificate_is_refused_and_the_old_file_stays(suffix, lie, fitted, tmp_path):
    cert = fitted("exp(x)", 1e-2)
    path = tmp_path / f"net{suffix}"
    path.write_text("old")
    with pytest.raises(InputError, match="false"):
        export(Certificate(dataclasses.replace(cert.claim, **lie), cert.splits), path)
    assert path.read_text() == "old"


def test_float_code_from_a_float64_certificate_has_its_own_bound(certified, compiled):
    cert = certified("tanh(x/3)", Network([[1 / 3]], [0], [1], 0, "tanh"), 1e-5)
    text = to_c(cert, precision="float32")
    x = np.linspace(0, 1, 10001, dtype=np.float32).astype(float)
    assert abs(compiled(text, "float32", 1)(x)[:, 0] - np.tanh(x / 3)).max() <= stated(text) < 1e-5
    assert cert.bound <= stated(to_c(cert)) <= 1.001 * cert.bound


@pytest.mark.parametrize(("weight", "eps"), [(1, 1e-9), (1e-60, 1e-9)])
def test_float_code_is_refused_where_eps_has_no_room(weight, eps, certified):
    cert = certified(f"tanh({weight}*x)/{weight}", Network([[weight]], [0], [1 / weight], 0, "tanh"), eps / weight)
    with pytest.raises(NotReached, match='precision="float32"'):
        to_c(cert, precision="float32")


def test_a_bound_for_exact_arithmetic_is_not_given_to_code(certified):
    cert = certified("0", Network([[1], [1]], [0, 0], [1e9, -1e9]), 1e-3, arithmetic="exact")
    assert "also holds in float64" in to_python(cert)
    steep = Network([[1e15]], [-1e15 * 3], [1e-3], 0, "ramp")
    cert = certified("0", steep, 1e-6, arithmetic="exact")
    assert "no room for rounding" in to_python(cert)
    with pytest.raises(NotReached, match="float64"):
        to_c(cert)


def test_the_printed_bound_is_below_eps():
    cert = verify("0.99999", Network([[0]], [0], [0]), 1).certificate
    assert Fraction("0.99999") <= stated(to_c(cert)) < 1


@pytest.mark.parametrize("module", [c_code, python_code, latex])
def test_writing_looks_at_the_clock_as_it_goes(module, certified):
    class Impatient(Deadline):
        looks = 0

        @property
        def passed(self):
            Impatient.looks += 1
            return Impatient.looks > 20

    claim = certified("0", Network([[0]], [0], [0]), 1).claim
    wide = dataclasses.replace(claim, network=Network(np.ones((10**5, 1)), np.ones(10**5), np.ones(10**5)))
    with pytest.raises(OutOfTime):
        module.FORMAT.write(Export(wide, "network", "float64", Impatient()))


def test_text_cannot_leave_a_comment():
    text = comment(['a*/b/*c(*d*)e"f??/\nimport os\r\x0c\u2028\u202e\0 \\', "*" * 99 + "/*/"], "# ")
    assert not re.search(r'\*/|/\*|\(\*|\*\)|"|\?|\\', text)
    assert all(line.startswith("# ") and line.isprintable() for line in text.splitlines())


def test_unknown_suffixes_and_pickles_are_refused(echo, tmp_path):
    with pytest.raises(InputError, match=r"\.onnx"):
        export(echo("ramp"), tmp_path / "net.rs")
    with pytest.raises(InputError, match="never opened"):
        read_model(tmp_path / "model.pkl")


@pytest.mark.parametrize("suffix", [".c", ".onnx", ".py", ".v"])
def test_every_export_shows_the_formula_as_parsed(suffix, certified, tmp_path):
    export(certified("2x + sigmoid(x)**2", Network([[0]], [0], [0]), 5, where="3x ≤ 2"), tmp_path / f"net{suffix}")
    content = (tmp_path / f"net{suffix}").read_bytes()
    assert b"approximates 2*x + sigmoid(x)^2" in content and b"where 3*x <= 2" in content


def test_a_module_shows_the_formula_as_parsed(certified):
    pytest.importorskip("torch")
    claim = to_torch(certified("2x + sigmoid(x)**2", Network([[0]], [0], [0]), 5, where="3x ≤ 2")).claim
    assert "approximates 2*x + sigmoid(x)^2" in claim and "where 3*x <= 2" in claim


def pinned(constant):
    """The network x + constant, whose value at 0 is pinned more tightly than float32 rounds."""
    output = vectors.entrywise("add", vectors.stack(placeholders(1)), vectors.stack([parse(constant)]))
    problem, pin = Problem.of(f"x + {constant}"), f"abs(G(0) - {constant}) <= 1e-12"
    claim = Approximation(problem, DeepNetwork(output, 1), (Fraction(1, 100),), (0.005,), "float64", require=(pin,))
    return Certificate(claim)


@pytest.mark.parametrize("constant", ["0.1", "sqrt(2)"])
def test_requirements_are_not_stated_for_constants_that_float32_rounds(constant):
    assert "G(0)" in to_python(pinned(constant))
    with pytest.raises(NotReached, match="float32 would round"):
        to_python(pinned(constant), precision="float32")


def test_requirements_are_stated_for_constants_that_float32_holds():
    assert "G(0)" in to_python(pinned("0.375"), precision="float32")
