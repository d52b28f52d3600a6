"""Every export evaluates a polynomial in the order that was proved."""

import functools
import platform
import subprocess

import numpy as np
import pytest

import constructive as cn
from constructive.exchange import to_c, to_coq, to_latex
from constructive.formula.tree import ARITHMETIC, fold

CASES = {
    "odd": ("sin(x)", 4e-7, (np.sin,)),
    "chebyshev": ("sin(18*x)", 1e-3, (lambda x: np.sin(18 * x),)),
    "outputs": (
        ["exp(x - y)", "0.1", "0", "y"],
        1e-4,
        (lambda x, y: np.exp(x - y), lambda *_: 0.1, lambda *_: 0, lambda _, y: y),
    ),
}


@functools.cache
def built(case, precision):
    f, eps, _ = CASES[case]
    domain = {"x": (-1, 1), "y": (0.5, 1)} if case == "outputs" else {"x": (-1, 1)}
    return cn.approximate(f, eps, domain, method="polynomial", precision=precision)


def points_of(cert):
    shape = 2000, len(cert.domain)
    return np.random.default_rng(0).uniform(cert.domain.low, cert.domain.high, shape).astype(cert.arithmetic)


def step_by_step(cert, x):
    """The graph of the proof, with one rounding to the type of x for each node."""

    def rule(node, *args):
        if node.op == "variable":
            return x[:, [cert.domain.names.index(node.value)]]
        if node.op == "number":
            return np.full((len(x), 1), float(node.value), x.dtype)
        return np.hstack(args) if node.op == "stack" else ARITHMETIC[node.value](*args)

    return fold(cert.network.graph(cert.domain.names)[0].args, rule)[0]


def assert_within_the_bound(case, cert, x, values):
    exact = np.column_stack([np.broadcast_to(f(*x.astype(float).T), len(x)) for f in CASES[case][2]])
    assert (np.abs(values - exact) <= cert.bound).all()


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize("case", CASES)
def test_an_export_takes_the_proved_steps(case, precision, exported):
    cert = built(case, precision)
    x = points_of(cert)
    values = exported(cert, x)
    assert_within_the_bound(case, cert, x, values)
    if platform.machine() in ("x86_64", "AMD64"):  # elsewhere compilers fuse by default
        assert (values == step_by_step(cert, x)).all()
    assert (cert(x).reshape(len(x), -1) == step_by_step(cert, x.astype(float))).all()


@pytest.mark.parametrize("case", CASES)
def test_fused_products_keep_the_bound(case, compiled):
    cert = built(case, "float32")
    x = points_of(cert)
    fused = compiled(to_c(cert), "float32", cert.network.outputs, flags=["-march=native", "-ffp-contract=fast"])
    assert_within_the_bound(case, cert, x, fused(x))


def test_float64_coefficients_go_to_float32_only_with_room():
    assert "float" in to_c(built("outputs", "float64"), precision="float32")
    with pytest.raises(cn.NotReached, match='precision="float32"'):
        to_c(cn.approximate("sin(x)", 1e-9, method="polynomial"), precision="float32")


@pytest.mark.parametrize("case", ["chebyshev", "outputs"])
def test_latex_has_each_coefficient_once(case, program, tmp_path):
    cert = built(case, "float32")
    text = to_latex(cert)
    digits = [repr(abs(c)).partition("e")[0] for c in cert.network.terms[0].values()]
    assert all(number in text for number in digits) and "Layer" not in text
    (tmp_path / "p.tex").write_text(text)
    subprocess.run([program("pdflatex"), "-halt-on-error", "p.tex"], cwd=tmp_path, capture_output=True, check=True)


def test_coq_accepts_a_polynomial(program, tmp_path):
    (tmp_path / "library.v").write_text("From Interval Require Tactic.\n")
    if subprocess.run([program("coqc"), "library.v"], cwd=tmp_path, capture_output=True).returncode:
        pytest.skip("CoqInterval is not installed")
    (tmp_path / "p.v").write_text(to_coq(built("odd", "float64")))
    done = subprocess.run(["coqc", "p.v"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
