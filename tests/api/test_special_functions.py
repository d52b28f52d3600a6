"""Roots, integrals, pieces and special functions, from the calls that users make."""

import numpy as np
import pytest
import sympy
from scipy import special

import constructive as cn
from constructive import theory

SRGB = "where(x <= 0.04045, x/12.92, ((x + 0.055)/1.055)^2.4)"


def srgb(x):
    return np.where(x <= 0.04045, x / 12.92, ((x + 0.055) / 1.055) ** 2.4)


@pytest.mark.parametrize(
    ("f", "true", "ends"),
    [
        ("root(y*exp(y) - x, y, 0, 3)", lambda x: special.lambertw(x).real, (0, 10)),
        ("exp(-x^2)*integral(exp(t^2), t, 0, x)", special.dawsn, (0, 3)),
        (special.j0, special.j0, (0, 6)),
        (SRGB, srgb, (0, 1)),
        (srgb, srgb, (0, 1)),
    ],
)
def test_a_certificate_is_built_saved_and_checked_and_coq_says_why_not(f, true, ends, tmp_path):
    cn.approximate(f, 1e-3, {"x": ends}).save(tmp_path / "f.json")
    cert, x = cn.load(tmp_path / "f.json"), np.linspace(*ends, 400)
    assert cert.check().status == "proved"
    assert np.abs(cert(x) - true(x)).max() <= cert.bound
    cert.export(tmp_path / "f.tex")
    assert any(word in (tmp_path / "f.tex").read_text() for word in ("\\int_", "{with}", "{otherwise}", "{j0}"))
    with pytest.raises(cn.InputError, match="cannot be stated in Coq"):
        cert.export(tmp_path / "f.v")


@pytest.mark.parametrize(
    ("call", "f", "domain", "value"),
    [
        (cn.sup_norm, "where(x < 0.5, x, 0)", {"x": (0, 1)}, 0.5),  # not reached
        (cn.sup_norm, "where(x >= 1, 5, x)", {"x": (0, 1)}, 5),  # reached at one point
        (cn.sup_norm, "where(x > 0.1, 5, x)", {"x": (0, 0.1)}, 0.1),
        (cn.sup_norm, "where(x^2 + y^2 < 1, x + y, 0)", {"x": (0, 1), "y": (0, 1)}, 2**0.5),
        (cn.inf_norm, "where(x < 0.3, -1, 2)", {"x": (0, 1)}, 1),  # it changes sign, and is never 0
        (cn.rms_norm, "where(x < 0.3, 1, 0)", {"x": (0, 1)}, 0.3**0.5),
        (cn.sup_norm, "atan2(y, x)", {"x": (-2, -1), "y": (-1, 1)}, np.pi),
        (cn.sup_norm, "x", {"x": (0, "ndtri(0.975)")}, special.ndtri(0.975)),
    ],
)
def test_norms_take_each_piece_on_its_own_part(call, f, domain, value):
    found = call(f, domain, rtol=1e-4)
    assert found.lower <= value * (1 + 1e-15) and value * (1 - 1e-15) <= found.upper <= value * 1.001


@pytest.mark.parametrize(
    ("claim", "status"),
    [
        ("where(x < 0.5, x, x - 2) < 0.51", "proved"),
        ("where(x < 0.5, x, x - 2) > -1.49", "refuted"),
        ("where(x < 0.5, 0, where(x > 0.5, 0, 1)) < 0.5", "refuted"),
        ("where(x < 0.3, 1, 0) + where(x < 0.3, 0, 1) > 0.9", "proved"),
        (f"diff({SRGB}, x) > 0.07", "proved"),
        ("diff(root(y^3 + y - x, y, -1, 1), x) > 0.41", "proved"),
        ("diff(root(y^3 + y - x, y, -1, 1), x) > 0.42", "refuted"),
        ("abs(x*diff(j0(x), x, 2) + diff(j0(x), x) + x*j0(x)) < 1e-9", "proved"),
    ],
)
def test_claims_are_decided_by_both_engines(claim, status):
    verdict = cn.prove(claim, {"x": (0, 1)})
    assert verdict.status == status
    assert status != "proved" or verdict.certificate.check().status == "proved"


@pytest.mark.parametrize(
    ("f", "place"),
    [
        ("where(x < 0.5, x, x - 2)", "0.5"),
        ("1e7 + where(x < 0.5, x, x - 2)", "0.5"),
        ("where(0.5 <= x <= 0.5, x - 2, x)", "0.5"),
        ("where(x <= 0, 2, x)", "0"),
        ("where(abs(x - 0.3) < 1e-7, x - 2, x)", "0.(2999999|3000001)"),
    ],
)
def test_a_real_jump_has_no_derivative_and_no_network(f, place):
    with pytest.raises(cn.InputError, match=rf"no derivative by x: it jumps by 2 at x = {place}\. "):
        cn.prove(f"diff({f}, x) > 0", {"x": (0, 1)})
    with pytest.raises(cn.InputError, match=f"f jumps by 2 at x = {place},"):
        cn.approximate(f, 0.1)


def test_a_jump_outside_the_domain_does_not_count():
    box = {"x": (-1, 1), "y": (-1, 1)}
    assert cn.prove("0 < diff(atan2(y, x), y) < 2.01", box, where="x >= 0.5").status == "proved"


def test_on_a_seam_the_slope_of_either_piece_counts_as_at_a_kink():
    assert cn.prove("diff(where(x <= 0, 0, x), x) > 0.5").status == "undecided"
    assert cn.prove("diff(where(x <= 0.5, x^2, x - 0.25), x, 2) > -0.1").status == "proved"
    with pytest.raises(cn.InputError, match="jumps by 1 at"):
        cn.prove("diff(where(x <= 0.5, x^2, 2*x - 0.75), x, 2) > -0.1")
    with pytest.raises(cn.InputError, match="across the kink"):
        cn.prove("diff(where(x >= 0.5, x, x)*abs(x - 0.5)^3, x, 2) > -9")


@pytest.mark.parametrize(("f", "at_zero"), [("sin(x)/x", 1), ("2 + x*log(x)", 2)])
def test_a_requirement_can_call_f_where_it_has_only_a_limit(f, at_zero):
    cert = cn.approximate(f, 0.02, require="G(0) >= f(0) + 0.005")
    assert cert(0.0) >= at_zero + 0.005 and cert.check().status == "proved"


def test_a_network_may_be_required_to_rise_though_f_has_a_small_jump():
    cert = cn.approximate("where(x < 0.018, 4.5*x, 1.099*x^0.45 - 0.099)", 0.02, require="diff(G, x) >= 0")
    assert cert.check().status == "proved"


def test_a_requirement_may_choose_a_piece_by_the_network():
    cert = cn.approximate("x", 0.05, require="where(G < 0.5, 0.6 - x, x - 0.4) >= 0")
    assert cert.check().status == "proved"


def test_a_family_has_no_member_that_reads_0_over_0_in_a_piece():
    with pytest.raises(cn.InputError, match="divides 0 by 0"):
        theory.epsilon_net("where(x < 0.5, a*x, sin(a)/a)", {"a": (-1, 1)}, 0.6)


def test_a_requirement_cannot_call_f_at_a_pole():
    with pytest.raises(cn.InputError, match="division by zero"):
        cn.approximate("1/x", 0.02, {"x": (1, 2)}, require="G(1) >= f(0)")


def test_the_variable_of_an_integral_hides_no_function():
    current, x = sympy.symbols("i0 x")
    found = cn.sup_norm(sympy.Integral(sympy.besseli(0, current), (current, 0, x)))
    assert float(found.upper) == pytest.approx(special.iti0k0(1)[0], 1e-5)


def test_a_root_may_cut_the_domain_but_not_end_it_or_be_an_activation():
    assert 0.99 < cn.maximum("x", {"x": (0, 2)}, where="root(x - y^3 - y, y, -1, 2) <= 0.6823", rtol=1e-3).upper < 1.01
    with pytest.raises(cn.InputError, match="cannot hold root"):
        cn.sup_norm("x", {"x": (0, "root(y - 1, y, 0, 2)")})
    with pytest.raises(cn.InputError, match="only elementary"):
        cn.approximate("x", 0.1, activation="where(t < 0, 0, 1)")


def test_a_claim_goes_to_sympy_unless_it_has_a_root():
    x = sympy.Symbol("x")
    text = "integral(j0(t*x), t, 0, 1) + where(x < 0.5, lambertw(x), gamma(x)) + ndtri(x)"
    side = cn.prove(f"{text} < 9", {"x": (0.25, 0.75)}).certificate.to_sympy().lhs
    assert float(side.subs(x, 0.75).evalf()) == pytest.approx(float(cn.maximum(text, {"x": (0.75, 0.75)}).upper), 1e-5)
    with pytest.raises(cn.InputError, match="SymPy has no expression"):
        cn.prove("root(y - x, y, 0, 1) < 2").certificate.to_sympy()


@pytest.mark.parametrize("low", [0, "1e-50"])
def test_a_quotient_is_continued_in_a_root_of_its_variable(low):
    cert = cn.approximate("(sin(sqrt(x)) - sqrt(x))/(x*sqrt(x))", 1e-6, {"x": (low, 2)})
    assert [(limit["at"], limit["value"]) for limit in cert.limits] == [("sqrt(x) = 0", "-1/6")]
    assert cert.check().status == "proved"


@pytest.mark.parametrize(
    "rising", ["exp(25*x)", "-1/(x + 1e-9)", "exp(25*x) + where(x < 0.9, 0, 1000)", "y/(x + 1e-9)"]
)
def test_large_values_elsewhere_do_not_hide_a_jump_from_diff(rising):
    with pytest.raises(cn.InputError, match=r"it jumps by 10 at x = 0\.1\b"):
        cn.prove(f"diff({rising} - where(x < 0.1, 0, 10), x) > 0")


@pytest.mark.parametrize(
    "u", ["where(x <= 0.04045, x/12.92, ((x + 0.055)/1.055)^2.4)", "where(x < 0.7071068, 0, x^2 - 1/2)"]
)
def test_diff_passes_over_a_jump_that_comes_from_rounded_constants(u):
    assert cn.prove(f"diff({u}, x) > -0.01").status == "proved"
