import math
import pickle
from fractions import Fraction

import numpy as np
import pytest
import sympy

import constructive as cn
from constructive.exchange import ImportedNetwork

NOTHING = cn.Network([[0]], [0], [0])
RAMP = cn.Network([[1]], [0], [1], 0, "ramp")


@pytest.mark.parametrize("f", ["sin(3x)", sympy.sin(3 * sympy.Symbol("x")), lambda x: np.sin(3 * x)], ids=type)
def test_text_sympy_and_python_give_a_certificate_that_checks(f):
    certificate = cn.approximate(f, 1e-2)
    assert abs(certificate(0.5) - math.sin(1.5)) <= certificate.bound < 1e-2
    assert certificate.check().status == "proved"


def test_a_list_of_formulas_has_arrays_of_bounds():
    certificate = cn.approximate(["x^2", "exp(x)"], np.array([0.1, 0.01]))
    assert certificate.function == ["x^2", "exp(x)"]
    assert certificate.eps.tolist() == [0.1, 0.01]
    assert (certificate.bound < certificate.eps).all()
    assert cn.verify(["x"], RAMP, 0.1).upper.shape == (1,)


def test_a_true_claim_is_proved_with_a_certificate():
    verdict = pickle.loads(pickle.dumps(cn.verify("x^2", RAMP, 0.26)))
    assert (verdict.status, verdict.witness) == ("proved", None)
    assert verdict.lower <= 0.25 <= verdict.upper <= verdict.certificate.bound < 0.26
    assert verdict.certificate.arithmetic == "float64"
    assert verdict.certificate.check().status == "proved"


def test_a_false_claim_is_refuted_with_a_witness():
    verdict = cn.verify("x^2", RAMP, 0.24)
    x = Fraction(verdict.witness[0])
    assert (verdict.status, verdict.certificate) == ("refuted", None)
    assert x - x**2 >= Fraction("0.24")
    assert "witness" in str(verdict) and "refuted" in repr(verdict) and "witness" in verdict._repr_html_()


def test_eps_is_the_decimal_and_not_a_float_beside_it():
    assert cn.verify("x/4", NOTHING, "0.25000000000000000001").status != "refuted"
    assert cn.verify("x/4", NOTHING, "0.24999999999999999999").status != "proved"
    assert cn.verify("x/10", NOTHING, 0.1).status != "proved"


def test_a_certificate_says_so_if_rounding_does_not_fit():
    steep = cn.Network([[1], [1e15]], [0, 1e15], [1, 1], -1)
    assert cn.verify("1/(1 + exp(-x))", steep, 0.1).certificate.arithmetic == "exact"


def test_without_eps_the_largest_error_is_enclosed_and_certified():
    verdict = cn.verify("x^2", RAMP)
    assert 0.2497 < verdict.lower <= 0.25 <= verdict.upper < 0.2503
    assert verdict.upper <= verdict.certificate.bound < verdict.eps < 0.26
    assert verdict.certificate.check().status == "proved"
    assert cn.verify("x", RAMP).certificate.bound < 1e-12


def test_a_certificate_brings_its_domain():
    certificate = cn.verify("x - 1", RAMP, 0.6, {"x": (1.5, 2.5)}).certificate
    assert cn.verify("x - 1", certificate, 0.6).status == "proved"
    assert cn.verify("x - 1", certificate, 0.6, {"x": (0, 1)}).status == "refuted"


@pytest.mark.parametrize(
    ("eps", "status"), [(0.37, "proved"), (0.34, "undecided"), (0.16, "undecided"), (0.14, "refuted")]
)
def test_the_verdict_covers_every_model_within_the_drift(eps, status):
    # The offset is known to within 0.1, so the largest error is between 0.15 and 0.35.
    model = ImportedNetwork([[1]], [0], [1], 0, "ramp", inner_radii=[[0, 0]], outer_radii=[[0, 0.1]])
    verdict = cn.verify("x^2", model, eps)
    assert verdict.status == status
    assert verdict.lower <= 0.15 and verdict.upper >= 0.35
    assert status != "proved" or verdict.certificate.network == RAMP


def test_what_cannot_be_told_is_undecided():
    late = cn.verify("x^2", RAMP, 0.26, timeout=1e-9)
    assert (late.status, late.certificate, late.lower) == ("undecided", None, 0)
    assert "time" in late.reason
    assert cn.verify("sqrt(sin(2*x) - 2*sin(x)*cos(x))", RAMP, 2, timeout=0.2).status == "undecided"


def test_a_verdict_has_no_truth_value():
    with pytest.raises(TypeError, match="status"):
        bool(cn.verify("x^2", RAMP, 0.26))


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"f": None}, "f must be"),
        ({"f": []}, "between 1 and"),
        ({"f": "1/x"}, "x = 0"),
        ({"eps": 0}, "eps"),
        ({"eps": [1, 2]}, "one for each"),
        ({"domain": [(0, 1)]}, "must map"),
        ({"where": "x > 2"}, "empty"),
        ({"where": True}, "inequalities"),
        ({"timeout": -1}, "timeout"),
        ({"executor": 2}, "Executor"),
    ],
    ids=str,
)
def test_bad_input_is_refused_with_the_cause(change, said):
    arguments = {"f": "x", "eps": 0.1} | change
    with pytest.raises(cn.InputError, match=said):
        cn.approximate(**arguments)
    with pytest.raises(cn.InputError, match=said):
        cn.verify(network=RAMP, **arguments)


@pytest.mark.parametrize("option", ["method", "activation", "precision", "seed"])
@pytest.mark.parametrize("value", ["other", None, ["x"], -1.5], ids=repr)
def test_a_bad_option_is_refused_by_name(option, value):
    with pytest.raises(cn.InputError, match=option):
        cn.approximate("x", 0.1, **{option: value})


def test_a_network_that_does_not_fit_is_refused():
    with pytest.raises(cn.InputError, match="1 input"):
        cn.verify("x*y", RAMP, 1)
    with pytest.raises(cn.InputError, match="from_onnx"):
        cn.verify("x", "model.onnx", 1)


def test_a_timeout_names_a_kink_in_many_variables():
    with pytest.raises(cn.NotReached, match=r"kink of abs\(a \+ b - c - d\) crosses 4"):
        cn.approximate("abs(a + b - c - d)", 1e-6, timeout=0.2)


def test_sigmoid_is_another_name_for_the_logistic():
    assert cn.Network([[1]], [0], [1], 0, "sigmoid") == cn.Network([[1]], [0], [1])
    assert cn.approximate("x^2", 0.1, activation="sigmoid") == cn.approximate("x^2", 0.1)
