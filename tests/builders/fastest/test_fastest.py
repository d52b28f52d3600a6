"""The search for the cheapest form, and that each form is an ordinary certificate."""

import dataclasses
import functools
import json
import pickle

import numpy as np
import pytest

import constructive as cn
from constructive.builders.fastest import contest
from constructive.claims.deep_network import DeepNetwork, placeholders
from constructive.exchange import to_coq, to_latex
from constructive.formula import vectors

# For each: f, the domain, the tolerance, the form that is to be found, and the most operations that it may take.
CASES = {
    "polynomial": ("sin(2*pi*x)", {"x": (0, 1)}, {"eps": 1e-3}, "a polynomial of degree 7 in 4 terms", 9),
    "rational": ("atan(20*x)", {"x": (-1, 1)}, {"eps": 1e-3}, "polynomials and 1 quotient", 28),
    "root": ("1.5 - sqrt(2 - x)", {"x": (0, 2)}, {"eps": 1e-3}, "polynomials and 1 root", 24),
    "logarithm": ("log(x)^1.5", {"x": (4e3, 1e12)}, {"rtol": 1e-3}, "polynomials and 1 logarithm", 40),
    "exponential": ("-exp(x^2 - 9*x)", {"x": (-3, 4)}, {"rtol": 1e-4}, "polynomials and 1 exponential", 32),
    "table": ("5*sin(60*x)", {"x": (0, 2)}, {"eps": 0.8}, "1 table", 100),
    "outputs": (["x*y", "1/(2 + x + y)"], {"x": (0, 1), "y": (0, 1)}, {"eps": 1e-4}, "polynomials and 1 quotient", 22),
}


@functools.cache
def fastest(kind):
    f, domain, tolerance, _, _ = CASES[kind]
    return cn.approximate(f, domain=domain, method="fastest", precision="float32", **tolerance)


@pytest.mark.parametrize("kind", CASES)
def test_it_finds_the_form_and_both_engines_prove_it(kind, tmp_path):
    cert, (*_, form, most) = fastest(kind), CASES[kind]
    assert cert.network.extent == form and cert.cost.operations <= most
    cert.save(tmp_path / "proof.json")
    loaded = cn.load(tmp_path / "proof.json")
    assert loaded == cert and loaded.check().status == "proved"
    shares = np.random.default_rng(0).random((2000, len(cert.domain))) ** 12
    x = cert.domain.low + (cert.domain.high - cert.domain.low) * np.vstack([shares, 1 - shares])
    exact = cert.problem.sample(x)
    assert (abs(loaded(x).reshape(exact.shape) - exact) < cert.eps + cert.rtol * abs(exact)).all()
    np.testing.assert_allclose(pickle.loads(pickle.dumps(loaded))(x[0]).ravel(), loaded(x)[0], rtol=1e-9)


@pytest.mark.parametrize("kind", ["rational", "logarithm", "table"])
def test_the_checker_does_not_prove_a_tighter_claim(kind):
    claim = fastest(kind).claim
    tighter = {"rtol": (claim.rtol[0] / 64,)} if claim.rtol else {"bound": (claim.bound[0] / 8,)}
    assert cn.Certificate(dataclasses.replace(claim, **tighter)).check().status == "refuted"


@pytest.mark.parametrize("kind", ["logarithm", "table"])
def test_each_form_is_drawn_and_written_out(kind):
    pytest.importorskip("matplotlib")
    cert = fastest(kind)
    assert cert.plot() is not None and "sigma" in to_latex(cert)
    expression, x = cert.to_sympy(), float(cert.domain.high[0]) * 0.7
    assert float(expression.subs(*expression.free_symbols, x)) == pytest.approx(cert(x))


def test_a_file_cannot_hold_a_table_that_is_none(tmp_path):
    fastest("table").save(path := tmp_path / "proof.json")
    for key, spoil in [
        ("edges", lambda edges: edges[::-1]),
        ("edges", lambda edges: edges[1:]),
        ("pieces", lambda _: []),
    ]:
        stored = json.loads(path.read_text())
        (node,) = (node for node in stored["network"]["nodes"] if node["op"] == "table")
        node[key] = spoil(node[key])
        (tmp_path / "bad.json").write_text(json.dumps(stored))
        with pytest.raises(cn.InputError, match="table"):
            cn.load(tmp_path / "bad.json")


def test_a_table_is_no_layer_of_neurons_and_has_no_derivative():
    network = fastest("table").network
    (table,) = (node.value for node in network.layers if node.op == "activation")
    with pytest.raises(cn.InputError, match="a table takes"):
        DeepNetwork(vectors.activated(vectors.affine(vectors.stack(placeholders(1)), [[1]], [0]), table), 1)
    with pytest.raises(cn.InputError, match="derivative"):
        cn.prove("diff(G, x) < 1000", {"x": (0, 2)}, networks={"G": network})


def test_coq_refuses_a_table():
    with pytest.raises(cn.InputError, match="table of pieces"):
        to_coq(fastest("table"))


def test_the_same_arguments_give_the_same_form():
    f, domain, tolerance, _, _ = CASES["rational"]
    assert cn.approximate(f, domain=domain, method="fastest", precision="float32", **tolerance) == fastest("rational")


def test_a_network_is_taken_where_nothing_else_is_cheap(monkeypatch):
    monkeypatch.setattr(contest.Ratios, "climbed", lambda *_: None)
    cert = cn.approximate("tanh(9*x - 7*y)", 1e-3, method="fastest")
    assert cert.network.neurons == 1


def test_requirements_are_met():
    cert = cn.approximate("tanh(3*x)", 1e-2, {"x": (-1, 1)}, method="fastest", require="diff(G, x) >= 0")
    assert cert.requirements and cert.check().status == "proved"


@pytest.mark.parametrize("option", [{"layers": 2}, {"activation": "tanh"}, {"smallest": True}])
def test_it_takes_no_choice_of_form(option):
    with pytest.raises(cn.InputError, match="chooses its"):
        cn.approximate("x", 0.1, method="fastest", **option)


def test_a_tolerance_below_the_rounding_is_refused_at_once():
    with pytest.raises(cn.NotReached, match="below the rounding"):
        cn.approximate("exp(x)", 1e-8, method="fastest", precision="float32")
