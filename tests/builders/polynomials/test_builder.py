import numpy as np
import pytest

import constructive as cn

BOTH_SIDES = {"x": (-1, 1)}
OCTAVE = {"x": ("-log(2)/2", "log(2)/2")}


def checked(f, eps=None, domain=None, **options):
    cert = cn.approximate(f, eps, domain, method="polynomial", **options)
    assert cert.check().status == "proved"
    return cert


@pytest.mark.parametrize(
    ("f", "eps", "domain"),
    [("sin(x)", 1e-6, None), ("log(x)", 1e-11, {"x": (1, 2)}), ("abs(x)", 0.011, BOTH_SIDES), ("x^3", 0.6, None)],
)
def test_no_lower_degree_would_do(f, eps, domain):
    degree = checked(f, eps, domain).network.degree
    assert degree == 0 or cn.best_polynomial(f, degree - 1, domain).lower > eps


def test_float32_comes_within_two_units_in_the_last_place():
    cert = checked("exp(x)", None, OCTAVE, rtol=2e-7, precision="float32")
    assert cert.arithmetic == "float32" and cert.network.degree == 5
    assert all(float(np.float32(c)) == c for c in cert.network.coefficients)
    assert cn.best_polynomial("exp(x)", 4, OCTAVE, weight="1/f").lower > 2e-7


def test_a_relative_error_holds_up_to_a_zero():
    cert = checked("sin(x)", 1e-14, BOTH_SIDES, rtol=1e-6, precision="float32")
    x = np.logspace(-30, 0, 100)
    assert cert.network.powers == ((1,), (3,), (5,), (7,)) and (cert(-x) == -cert(x)).all()
    assert cert(x) == pytest.approx(np.sin(x), 1e-6, 0)


def test_a_high_degree_takes_the_basis_that_does_not_cancel():
    cert = checked("sin(18*x)", 1e-3, BOTH_SIDES, precision="float32")
    assert cert.network.basis == "chebyshev" and cert.network.degree == 25


def test_a_far_range_is_centred():
    assert checked("sin(x)", 1e-3, {"x": (1000, 1003)}, precision="float32").network.centre == (1001.5,)


def test_a_polynomial_comes_back_with_its_own_terms():
    (terms,) = checked("x^2 - 3*x*y^4", 1e-9).network.terms
    assert terms == pytest.approx({(2, 0): 1, (1, 4): -3})


def test_each_output_has_its_own_degree_and_variables():
    first, second = checked(["exp(x)", "1000*sin(y)"], [1e-8, 0.1]).network.terms
    assert (max(first), max(second)) == ((7, 0), (0, 4))


def test_a_gap_in_the_domain_may_hide_a_jump():
    assert checked("x/abs(x)", 1e-2, BOTH_SIDES, where="abs(x) >= 0.2").network.degree == 19


def test_requirements_are_met():
    x = np.linspace(-1, 1, 999)
    plain, rising = (checked("tanh(3*x)", 0.1, BOTH_SIDES, require=r) for r in ((), "diff(G, x) >= 0"))
    assert np.diff(plain(x)).min() < 0 <= np.diff(rising(x)).min()
    assert (checked("exp(x)", 1e-4, BOTH_SIDES, require="G >= f")(x) >= np.exp(x)).all()


def test_a_requirement_may_break_the_symmetry():
    assert checked("sin(x)", 1e-4, BOTH_SIDES, require="G(0) >= 0")(0.0) > 0


def test_smallest_gives_up_terms():
    usual, sparse = (checked("cos(x)", 1e-6, smallest=smallest).network for smallest in (False, True))
    assert usual.degree == sparse.degree and len(sparse.powers) < len(usual.powers)


@pytest.mark.parametrize(
    ("f", "eps", "options", "error", "reason"),
    [
        ("exp(x)", 1e-8, {"precision": "float32"}, cn.NotReached, "below the rounding .*float64"),
        ("exp(x)", 1e-16, {}, cn.NotReached, "below the rounding"),
        ("sin(x)", None, {"rtol": 1e-6}, cn.InputError, "add eps"),
        ("sin(x)", 1e-300, {"rtol": 1e-6}, cn.NotReached, "raise eps"),
        ("log(x + 0.5)", 1e-30, {"rtol": 1e-3}, cn.NotReached, "Near x = 0.5 .* shift the variable"),
        ("x", 0.1, {"layers": 2}, cn.InputError, "hidden layer"),
        ("x", 0.1, {"activation": "tanh"}, cn.InputError, "no activation"),
    ],
)
def test_a_refusal_names_the_cause(f, eps, options, error, reason):
    with pytest.raises(error, match=reason):
        cn.approximate(f, eps, method="polynomial", **options)


def test_a_degree_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr("constructive.limits.DEGREE", 20)
    with pytest.raises(cn.NotReached, match="degree 20 is near enough"):
        cn.approximate("sqrt(x)", 1e-6, method="polynomial")
