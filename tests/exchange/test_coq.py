import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from constructive.claims.deep_network import DeepNetwork, placeholders
from constructive.claims.network import Network
from constructive.errors import InputError
from constructive.exchange import to_coq
from constructive.formula import vectors


@pytest.fixture
def coqc(program, tmp_path):
    where = subprocess.run([program("coqc"), "-where"], capture_output=True, text=True).stdout.strip()
    if not Path(where, "user-contrib", "Interval").is_dir():
        pytest.skip("CoqInterval is not installed")

    def coqc(text):
        (tmp_path / "net.v").write_text(text, encoding="utf-8")
        return subprocess.run(["coqc", "net.v"], cwd=tmp_path, capture_output=True, text=True)

    return coqc


def test_coq_accepts_every_kind_of_claim(fitted, certified, coqc):
    certs = [
        fitted("sin(x)", 1e-3, (0, "pi/2")),
        fitted(["sqrt(x)", "x^1.5 + (1 + x)^(-1/3) + 2^x"], 0.2, activation="tanh", units=3),
        fitted("abs(x - 0.3) + asin(x/2)", 0.2, activation="ramp", units=3),
        fitted("sqrt(1 - x^2)", 0.3, (-2, 2), ["x^2 <= 1", "abs(x) >= 0.25"], "gaussian", units=4),
        certified("x", Network([[4000], [4000]], [-1000, -3000], [0.25, 0.25], 0.5, "tanh"), 0.3),
    ]
    done = coqc("".join(f"Module Net{k}.\n{to_coq(cert)}End Net{k}.\n" for k, cert in enumerate(certs)))
    assert done.returncode == 0, done.stderr


def test_coq_accepts_shared_terms_and_names_that_it_uses_itself(fitted, coqc):
    cert = fitted("asinh(asinh(x))", 1e-2, (0, "asinh(pi/4)"), "asinh(x/2) <= 0.3", units=3)
    assert "let u1" in to_coq(cert)
    done = coqc("".join(f"Module N{name}.\n{to_coq(cert, name=name)}End N{name}.\n" for name in ("exp", "Qed", "x")))
    assert done.returncode == 0, done.stderr


def test_a_shared_term_is_written_once(certified):
    nested = "asinh(" * 30 + "x" + ")" * 30
    assert len(to_coq(certified(nested, Network([[0]], [0], [0]), 2, where=f"{nested} >= -1"))) < 20_000


def test_coq_rejects_a_false_bound(fitted, coqc):
    text = to_coq(fitted("exp(x)", 1e-2))
    false, count = re.subn(r"(network_target x\) <= )", r"\1/ 100 * ", text)
    done = coqc(false)
    assert count == 1 and done.returncode != 0
    assert "Numerical evaluation failed" in done.stderr


def test_the_statement_has_the_exact_weights_and_the_domain(certified):
    text = to_coq(certified("x", Network([[0.1]], [-2], [1]), 2, {"x": (0.1, 1)}, "x <= 0.5"))
    assert "network_sigma ((3602879701896397 / 36028797018963968) * x + (-2))" in text
    assert "forall x : R, (1 / 10) <= x <= 1 -> 0 <= ((1 / 2) - x) ->" in text


@pytest.mark.parametrize(
    ("f", "reason"),
    [
        ("erf(x)", "no erf"),
        ("sin(x)/x", "0/0"),
        ("x^(1/3)", "positive"),
        ("x*log(x)", "limit"),
        ("x*y", "one variable"),
    ],
)
def test_what_coq_would_read_otherwise_is_refused(f, reason, certified):
    cert = certified(f, Network([[0] * (1 + ("y" in f))], [0], [0]), 2)
    with pytest.raises(InputError, match=reason):
        to_coq(cert)


def deep(activation, widths):
    rng, v = np.random.default_rng(0), vectors.stack(placeholders(1))
    for width in widths:
        weights = rng.normal(size=(width, vectors.length(v))) / np.sqrt(vectors.length(v))
        v = vectors.activated(vectors.affine(v, weights, rng.normal(size=width) / 2), activation)
    return DeepNetwork(vectors.affine(v, rng.normal(size=(1, widths[-1])), [0]), 1)


@pytest.mark.parametrize("activation", ["tanh", "relu"])
def test_coq_accepts_a_small_deep_network(activation, certified, coqc):
    network = deep(activation, [4, 4])
    x = np.linspace(0, 1, 1001)
    done = coqc(to_coq(certified("x", network, round(1.1 * abs(network(x) - x).max(), 3))))
    assert done.returncode == 0, done.stderr


def test_a_deep_network_that_coq_would_unfold_too_far_is_refused(certified):
    with pytest.raises(InputError, match="unfold"):
        to_coq(certified("0", deep("tanh", [8] * 5), 50))
