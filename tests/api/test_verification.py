import pickle
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import constructive as cn
from constructive.claims.deep_network import DeepNetwork, placeholders
from constructive.formula import vectors

NOTHING = cn.Network([[0]], [0], [0])
RAMP = cn.Network([[1]], [0], [1], 0, "ramp")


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
        ({"eps": [1, 2]}, "one number, since there is one formula"),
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


def test_a_network_that_does_not_fit_is_refused():
    with pytest.raises(cn.InputError, match="1 input"):
        cn.verify("x*y", RAMP, 1)
    with pytest.raises(cn.InputError, match=r"model\.onnx"):
        cn.verify("x", "model.onnx", 1)


def test_a_list_of_one_formula_has_an_array_of_bounds():
    assert cn.verify(["x"], RAMP, 0.1).upper.shape == (1,)


def hat(scale=1.0):
    """Two layers of rectifiers that compute the hat min(2x, 2 − 2x) twice over, and then add and take off `scale`."""
    vector = vectors.stack(placeholders(1))
    for weights in ([[1], [1]], [[2, -4], [2, -4]]):
        vector = vectors.activated(vectors.affine(vector, weights, [0, -0.5]), "relu")
    raised = vectors.affine(vector, [[2, -4]], [scale])
    return DeepNetwork(vectors.affine(raised, [[1]], [-scale]), 1).computing_in("float32")


TWO_HATS = "1 - abs(2*abs(2*x - 1) - 1)"


def test_a_deep_network_is_proved_saved_checked_and_called(tmp_path):
    verdict = cn.verify(f"{TWO_HATS} + x^2/10", hat(), 0.11)
    assert verdict.status == "proved" and "assumes" in str(verdict)
    verdict.certificate.save(tmp_path / "hats.json")
    loaded = cn.load(tmp_path / "hats.json")
    assert loaded == verdict.certificate and loaded.arithmetic == "float32" and 0.1 < loaded.bound < 0.11
    assert loaded.check().status == "proved"
    assert loaded([0.25, 0.5, 0.875]).tolist() == [1, 0, 0.5]
    assert cn.verify(f"{TWO_HATS} + x^2/10", tmp_path / "hats.json", 0.099).status == "refuted"


def test_by_default_a_proof_covers_the_type_that_the_model_computes_in():
    lossy = hat(scale=4096.0)  # in float32, the sum keeps only multiples of 2^-11
    assert abs(np.float32(0.3) + np.float32(4096) - np.float32(4096) - 0.3) > 1e-4
    verdict = cn.verify(TWO_HATS, lossy, 1e-4)
    assert verdict.status == "undecided" and "float32" in verdict.reason and verdict.upper < 1e-4
    for precision in ("exact", "float64"):
        assert cn.verify(TWO_HATS, lossy, 1e-4, precision=precision).certificate.arithmetic == precision
    assert cn.verify(TWO_HATS, lossy, 1e-2).certificate.bound > 2**-12
    assert cn.verify(TWO_HATS, lossy).certificate.bound > 2**-12


def test_a_shallow_network_covers_float32_when_asked():
    steep = cn.Network([[1], [0]], [0, 1], [1, 4096], -4096, "ramp")
    assert cn.verify("x", steep, 1e-4).status == "proved"
    assert cn.verify("x", steep, 1e-4, precision="float32").status == "undecided"
    assert cn.verify("x", steep, 1e-2, precision="float32").certificate.check().status == "proved"
    assert cn.verify("x^2", steep, 1e-4, precision="float32").status == "refuted"
    with pytest.raises(cn.InputError, match="precision"):
        cn.verify("x", steep, 1, precision="half")


def test_a_witness_meets_a_strict_inequality():
    assert cn.verify("2 - x", NOTHING, 1.5, {"x": (0, 2)}, where="x^2 >= x").witness == (0.0,)
    assert cn.verify("2 - x", NOTHING, 1.5, {"x": (0, 2)}, where="x^2 > x").status != "refuted"
    with pytest.raises((cn.InputError, cn.NotReached)):
        cn.sup_norm("x", where="x > 1")


def test_a_deep_certificate_is_judged_in_its_own_arithmetic_and_is_no_formula():
    path = Path(__file__).parents[1] / "fixtures" / "format2-deep.json"
    assert cn.verify("x*y/10", path, 1).certificate.arithmetic == "float32"
    with pytest.raises(cn.InputError, match="not a network or a certificate"):
        cn.verify(cn.load(path), path, 1)


@pytest.mark.parametrize(("weight", "eps", "helps"), [(1.0, "0.25000001", True), (1.1, "1", False)])
def test_a_larger_eps_is_advised_only_if_it_can_help(weight, eps, helps):
    verdict = cn.verify("x^2", cn.Network([[weight]], [0.0], [1.0], activation="ramp"), eps, precision="float32")
    assert verdict.status == "undecided" and ("Raise eps" in verdict.reason) == helps
