import json
import math
import pickle
import re
from fractions import Fraction

import pytest
import sympy
from examples import Patience

import constructive as cn

TRUE = [
    "x*y*(1 - x - y) <= 0.04",
    "0.04 > x*y*(1 - x - y)",
    "abs((1 + x + x^2/2)/exp(x) - 1) <= 0.081",
    "-0.001 < sin(x) - x + x^3/6 < 0.0082",
    "sin(x)/x >= cos(x) - 1e-6 and x*log(x) > -0.368",
    ["abs(x - y) <= 1.01", "exp(x) + 1e-9 >= 1 + x"],
    "1e-200*x < 1.1e-200",
    "pi < 22/7",
]
FALSE = [
    "x*y*(1 - x - y) <= 0.037",
    "abs((1 + x + x^2/2)/exp(x) - 1) <= 0.08",
    "-0.001 < sin(x) - x + x^3/6 < 0.008",
    ["abs(x - y) <= 1.01", "exp(-1e12*(x - 0.61803)^2) < 0.5"],
    "abs(x) <= -1",
    "x >= y",
]


@pytest.mark.parametrize("claim", TRUE, ids=str)
def test_a_true_inequality_gives_a_certificate_that_stands_alone(claim, tmp_path):
    verdict = pickle.loads(pickle.dumps(cn.prove(claim)))
    assert (verdict.status, verdict.witness, verdict.eps) == ("proved", None, None)
    verdict.certificate.save(tmp_path / "proof.json")
    loaded = cn.load(tmp_path / "proof.json")
    assert loaded == verdict.certificate and loaded.arithmetic == "exact"
    assert loaded.check().status == "proved"


@pytest.mark.parametrize("claim", FALSE, ids=str)
def test_a_false_inequality_has_a_witness_and_fails_its_check(claim, tmp_path):
    verdict = cn.prove(claim)
    assert (verdict.status, verdict.certificate) == ("refuted", None)
    domain = dict(verdict.problem.domain)
    (tmp_path / "false.json").write_text(json.dumps({"format": 2, "claim": claim, "domain": domain}))
    loaded = cn.load(tmp_path / "false.json")
    checked = loaded.check()
    assert checked.status == "refuted"
    for witness in (verdict.witness, checked.witness):
        point = {sympy.Symbol(name): sympy.Rational(x) for name, x in zip(domain, witness, strict=True)}
        relations = loaded.to_sympy()
        assert relations.subs({s: point[sympy.Symbol(s.name)] for s in relations.free_symbols}) is sympy.false


def test_the_verdict_encloses_the_worst_value_of_left_less_right():
    room = Fraction(4, 100) - Fraction(1, 27)
    for claim in ("x*y*(1 - x - y) <= 0.04", "x*y < 0.04 + x*y*(x + y)"):
        verdict = cn.prove(claim)
        assert verdict.lower <= -room <= verdict.upper < 0
    verdict = cn.prove("0.04 >= x*y*(1 - x - y)")
    assert 0 < verdict.lower <= room <= verdict.upper
    refuted = cn.prove("x >= 0.25")
    assert refuted.lower <= -0.25 <= refuted.upper < 0
    assert cn.prove("-1 < x < 2").upper.shape == (2,)


def test_the_claim_is_shown_as_parsed():
    verdict = cn.prove("2x y <= 3", where="x<y")
    assert "  2*x*y <= 3\n" in str(verdict) and "x < y" in str(verdict)
    assert verdict.certificate.inequalities == ["2*x*y <= 3"]
    assert "2*x*y <= 3" in repr(verdict.certificate)


def test_where_cuts_the_domain():
    box = {"x": (-1, 1), "y": (-1, 1)}
    assert cn.prove("x + y < 1.415", box, where="x^2 + y^2 <= 1").certificate.check().status == "proved"
    assert cn.prove("x + y < 1.415", box).status == "refuted"


def test_sympy_relations_are_claims():
    x = sympy.Symbol("x")
    assert cn.prove([sympy.sin(x) < 0.85, x >= -1]).status == "proved"
    assert cn.prove(sympy.sin(x) < 0.84).status == "refuted"


@pytest.mark.parametrize(("claim", "wrong"), [("x^2 >= 0", "refuted"), ("x^2 > 0", "proved"), ("x < 1", "proved")])
def test_sides_that_meet_never_give_the_wrong_verdict(claim, wrong):
    verdict = cn.prove(claim, {"x": (-1, 1)}, timeout=None)
    assert verdict.status != wrong
    assert verdict.status != "undecided" or "near x = " in verdict.reason


@pytest.mark.parametrize(
    ("claim", "said"),
    [
        ("x^2", "inequality"),
        ("x == x", "equal"),
        ("1/x > 0", "x = 0"),
        ("x - sqrt(x - 0.5) < 9", "negative"),
        ([], "between 1 and"),
        (True, "inequalities"),
        (lambda x: x < 1, "inequalities"),
    ],
)
def test_bad_input_is_refused_with_the_cause(claim, said):
    with pytest.raises(cn.InputError, match=said):
        cn.prove(claim)


def test_what_needs_a_network_says_that_there_is_none(tmp_path):
    certificate = cn.prove("x < 2").certificate
    uses = [lambda: certificate(0.5), lambda: certificate.export(tmp_path / "a.c")]
    for use in [*uses, lambda: cn.verify("x", certificate, 1), lambda: cn.sup_norm(certificate)]:
        with pytest.raises(cn.InputError, match="not an approximation"):
            use()


def test_what_sympy_took_for_granted_is_not_proved():
    p, n = sympy.Symbol("p", positive=True), sympy.Symbol("n", integer=True)
    with pytest.raises(cn.InputError, match="already evaluated a part of the claim to True"):
        cn.prove([p > 0, p < 2], {"p": (0, 1)})
    with pytest.raises(cn.InputError, match="assumed to be nonnegative, but runs from -1 to 0"):
        cn.prove(abs(p) < 0.5, {"p": (-1, 0)})
    with pytest.raises(cn.InputError, match="assumed to be integer"):
        cn.sup_norm(n + sympy.sin(sympy.pi * n))
    assert cn.prove(p < 2).status == "proved"


def test_a_proved_claim_shows_no_positive_excess():
    assert cn.prove("x*y*(1 - x - y) <= 0.04").certificate.check().upper == 0


def test_a_failure_beside_a_tie_is_found_however_short_the_search(monkeypatch):
    monkeypatch.setattr("constructive.prover.driver._AFTER_A_TIE", 0.0)
    monkeypatch.setattr("constructive.prover.driver._QUOTA", 1e-9)
    verdict = cn.prove("1e-4*tanh(1e4*x)^3 - tanh(x^2 + y^2)^0.75 <= 0", {"x": (-1, 1), "y": (-1, 1)})
    x, y = verdict.witness
    assert 1e-4 * math.tanh(1e4 * x) ** 3 > math.tanh(x * x + y * y) ** 0.75


def test_a_claim_that_runs_out_of_time_says_how_far_it_got_and_nothing_of_ties(monkeypatch):
    monkeypatch.setattr("constructive.api.proving.Deadline.after", lambda _: Patience(60))
    verdict = cn.prove("sin(3000*x*y)*cos(3000*x*y) <= 0.6")
    assert verdict.status == "undecided"
    assert re.fullmatch(r"the time ran out with \d\d?% of the domain proved; .*\. Raise the timeout", verdict.reason)
