import json
import pickle
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import constructive as cn
from constructive import theory

DIODE, VOLTS = "1e-12*(exp(v/0.02585) - 1)", {"v": (0.05, 0.8)}


def assert_within(cert):
    domain = cert.domain
    x = domain.low + (domain.high - domain.low) * np.random.default_rng(0).random((3000, len(domain))) ** 3
    f = cert.problem.sample(x)
    errors = abs(cert(x).reshape(f.shape) - f)
    assert (errors < cert.eps + cert.rtol * abs(f)).all() and (errors <= cert.bound).all()


@pytest.fixture(scope="module")
def diode():
    return cn.approximate(DIODE, domain=VOLTS, rtol=1e-3)


@pytest.mark.parametrize(
    ("f", "eps", "rtol", "domain", "options"),
    [
        (DIODE, None, 1e-4, VOLTS, {}),
        (DIODE, None, 1e-3, VOLTS, {"precision": "float32"}),
        (DIODE, None, 1e-2, VOLTS, {"method": "rbf"}),
        (DIODE, None, 1e-3, {"v": (0.3, 0.7)}, {"activation": "tanh"}),
        (DIODE, 1e-15, 1e-3, {"v": (-1, 0.8)}, {}),
        ("1/(x^5*(exp(1/x) - 1))", 0, 1e-2, {"x": (0.025, 2)}, {}),
        ("1/(x^5*(exp(14/(x*y)) - 1))", None, 0.05, {"x": (1, 10), "y": (1, 3)}, {}),
        ("-cosh(x)", None, 1e-3, {"x": (-20, 20)}, {}),
        ("exp(-x)", None, 0.4, {"x": (0, 40)}, {"method": "staircase"}),
        ("exp(2*x + y)", None, 0.05, None, {"method": "staircase"}),
        (["exp(10*x)", "exp(-10*x)", "sin(x)"], [None, 0, 1e-3], [1e-3, 1e-2, 0], {"x": (-1, 1)}, {}),
    ],
)
def test_a_wide_range_is_followed_in_proportion(f, eps, rtol, domain, options):
    cert = cn.approximate(f, eps, domain, rtol=rtol, **options)
    assert_within(cert)
    assert np.array_equal(cert.rtol, rtol) and cert.check().status == "proved"


@pytest.mark.parametrize(
    ("f", "domain", "place"),
    [
        (DIODE, {"v": (-1, 0.8)}, "is 0 near v = 0,"),
        ("log(x)", {"x": (1, 2)}, "near x = 1,"),
        ("(x - 0.3)^2 + (y - 0.6)^2", None, "near x = 0.3, y = 0.6,"),
        (["1 + x", "x - 1/4"], None, "x - 1/4 is 0 near x = 0.25,"),
    ],
)
def test_a_zero_under_rtol_alone_is_refused_with_its_place(f, domain, place):
    with pytest.raises(cn.InputError, match=f"{place}.*add eps"):
        cn.approximate(f, domain=domain, rtol=0.01)


def test_a_zero_that_the_domain_leaves_out_is_no_obstacle():
    assert cn.approximate("x", domain={"x": (-1, 1)}, where="x^2 >= 0.01", rtol=0.01).check().status == "proved"


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({}, "eps, rtol or both"),
        ({"eps": 0}, "eps"),
        ({"rtol": -0.1}, "rtol"),
        ({"rtol": 5}, "below 1"),
        ({"rtol": [0.1, 0.1]}, "rtol"),
        ({"rtol": True}, "rtol"),
        ({"rtol": 0.1, "eps": -1}, "eps"),
    ],
)
def test_a_bad_tolerance_is_refused(options, said):
    with pytest.raises(cn.InputError, match=said):
        cn.approximate("1 + x", **options)


def test_what_rounding_rules_out_is_refused_at_once():
    with pytest.raises(cn.NotReached, match=r"rtol = .* is below the rounding"):
        cn.approximate("1 + x", rtol=1e-7, precision="float32")
    with pytest.raises(cn.NotReached, match=r"Add an eps of about .*, or use the logistic"):
        cn.approximate("exp(-60*x)", rtol=1e-3, activation="tanh")


def test_the_claim_is_shown_saved_and_loaded_as_it_was_stated(diode, tmp_path):
    diode.save(tmp_path / "d.json")
    assert cn.load(tmp_path / "d.json") == diode == pickle.loads(pickle.dumps(diode))
    assert (diode.eps, diode.rtol) == (0, 1e-3) and 0.0275 < diode.bound < 0.031
    verdict = diode.check()
    assert (verdict.lower, verdict.upper) == (0, diode.bound)
    assert all("0.001*|f|" in text for text in (str(diode), repr(diode), str(verdict)))
    assert cn.prove(diode.inequalities, networks={"G": diode}).status == "proved"


@pytest.mark.parametrize(
    ("key", "value", "reason"),
    [
        ("rtol", 1e-12, "at least eps + rtol"),
        ("bound", 0.02, "exceeds the bound"),
        ("function", f"{DIODE} + 1e-13", "rtol"),
    ],
)
def test_an_edited_claim_is_refuted(diode, tmp_path, key, value, reason):
    diode.save(path := tmp_path / "d.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {key: value}))
    verdict = cn.load(path).check()
    assert verdict.status == "refuted" and reason in verdict.reason


def test_rounding_counts_against_the_tolerance():
    """The first two units cancel exactly, but not in float32."""
    network = cn.Network([[1], [1], [1]], [0, 0, 0], [2.0**14, -(2.0**14), 1])
    claim = cn.approximate("1/(1 + exp(-x))", domain={"x": (-30, 0)}, rtol=1e-3).claim
    claim = replace(claim, network=network, eps=(Fraction(0),))
    assert cn.Certificate(claim).check().status == "proved"
    assert cn.Certificate(replace(claim, arithmetic="float32")).check(timeout=1).status == "undecided"


def test_a_picture_states_the_relative_claim(diode):
    from matplotlib.figure import Figure

    figure = Figure()
    *_, error = diode.plot(figure.subplots(1, 3))
    assert "tolerance" in error.get_ylabel() and np.nanmax(abs(error.lines[0].get_ydata())) < 1


def test_what_needs_an_absolute_eps_refuses(diode, tmp_path):
    from constructive.plot import convergence

    for call in (lambda: diode.export(tmp_path / "d.v"), lambda: convergence({"a": [diode]})):
        with pytest.raises(cn.InputError, match="rtol"):
            call()
    with pytest.raises(cn.InputError, match="rtol"):
        theory.combine((1, diode), (-1, diode))
