import json
import math
import pickle
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import sympy

import constructive as cn
from constructive.claims.polynomial import Polynomial
from constructive.prover.allowance import rounding_at

FIXTURE = Path(__file__).parents[1] / "fixtures" / "format2-polynomial.json"
POWERS = ((0, 0), (3, 0), (1, 2), (0, 7), (6, 1))
COEFFICIENTS = (0.5, -1.25, 3.0, 0.375, -2.0)


def defined_value(polynomial, point):
    """By the definition in docs/certificate.md, where Cₖ(t) = 2·Tₖ(t/2)."""

    def factor(k, t):
        if polynomial.basis == "monomial":
            return t**k
        return math.prod(2 * sympy.chebyshevt(1 << j, t / 2) for j in range(k.bit_length()) if k >> j & 1)

    shifts = zip(point, polynomial.centre, polynomial.scale, strict=True)
    t = [(sympy.Rational(x) - sympy.Rational(c)) * sympy.Rational(s) for x, c, s in shifts]
    return sum(sympy.Rational(c) * math.prod(map(factor, term, t)) for term, c in polynomial.terms[0].items())


@pytest.mark.parametrize("basis", ["monomial", "chebyshev"])
def test_every_reading_is_the_definition(basis):
    polynomial = Polynomial(COEFFICIENTS, POWERS, (0.25, 0.0), (1.0, -1.5), basis)
    points, square = np.random.default_rng(0).random((5, 2)), cn.Domain({"x": (0, 1), "y": (0, 1)})
    roundings = rounding_at(square, polynomial, "float64", points)[:, 0]
    for point, rounding in zip(points.tolist(), roundings, strict=True):
        exact = defined_value(polynomial, point)
        assert polynomial.to_sympy(["x", "y"]).subs(dict(zip("xy", map(sympy.Rational, point), strict=True))) == exact
        assert abs(Fraction(polynomial(point)) - Fraction(str(exact))) <= rounding < 1e-12
        assert polynomial.named("xy"[k] for k in (0, 1)).bound_to(["y", "x"])(point[::-1]) == pytest.approx(
            float(exact)
        )


def test_the_text_reads_back():
    polynomial = Polynomial(COEFFICIENTS, POWERS, (0.25, -2.0), (1.0, -1.5))
    (text,) = polynomial.texts(["x", "y"])
    assert cn.verify(text, polynomial, 1e-6).status == "proved"


def test_a_text_that_leaves_out_terms_says_so():
    (text,) = Polynomial((1.0,) * 81, tuple(np.ndindex(9, 9)), (0.0, 0.0), (1.0, 1.0)).texts(["x", "y"])
    assert text.endswith(" + …")


def test_the_stored_certificate_opens_checks_and_saves(tmp_path):
    """The file is never written again: each later version must open it as it is."""
    cert = cn.load(FIXTURE)
    assert cert.check().status == "proved"
    assert np.abs(cert([0.5, 1.5]) - [math.exp(0.5), math.sin(1.5) / 2]).max() < 1e-3
    cert.save(tmp_path / "again.json")
    assert cn.load(tmp_path / "again.json") == cert == pickle.loads(pickle.dumps(cert))


def edited(tmp_path, **changes):
    content = json.loads(FIXTURE.read_bytes())
    content["network"]["polynomial"] |= changes
    (tmp_path / "edited.json").write_text(json.dumps(content))
    return cn.load(tmp_path / "edited.json")


@pytest.mark.parametrize("changes", [{"basis": "chebyshev"}, {"scale": [1.01, 1.0]}, {"centre": [0.0, 0.01]}])
def test_an_edited_polynomial_is_refuted(changes, tmp_path):
    assert edited(tmp_path, **changes).check().status == "refuted"


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"basis": "legendre"}, "basis"),
        ({"scale": [1.0]}, "one entry for each input"),
        ({"coefficients": [[1.0], [1.0]], "powers": [[1]]}, "one entry for each input"),
        ({"centre": []}, "0 inputs"),
        ({"coefficients": [[1.0], [1.0]]}, "for each term"),
        ({"coefficients": [[1.0], 1.0], "powers": [[0, 0]]}, "for each term"),
        ({"coefficients": [], "powers": []}, "from 1 to"),
        ({"coefficients": [[1.0], [1.0]], "powers": [[10**9, 0]]}, "limit"),
        ({"coefficients": [[1.0], [1.0]], "powers": [[-1, 2]]}, "from 0"),
        ({"coefficients": [[1.0, 1.0]] * 2, "powers": [[1, 0]] * 2}, "twice"),
    ],
)
def test_a_malformed_polynomial_is_refused(changes, reason, tmp_path):
    with pytest.raises(cn.InputError, match=reason):
        edited(tmp_path, **changes)


def test_the_rounding_of_cancelling_terms_is_in_the_claim():
    expanded = Polynomial(
        tuple(float(math.comb(8, k) * (-1) ** k) for k in range(9)), tuple(zip(range(9))), (0.0,), (1.0,)
    )
    verdicts = [cn.verify("(1 - x)^8", expanded, 1e-6, precision=p).status for p in ("exact", "float64", "float32")]
    assert verdicts == ["proved", "proved", "undecided"]


def test_it_is_drawn_without_neurons():
    cert = cn.approximate("exp(x)", 1e-3, method="polynomial")
    assert np.size(cert.plot()) < np.size(cn.load(FIXTURE.with_name("compact.json")).plot())
    with pytest.raises(cn.InputError, match="no neurons"):
        cert.plot(panels="neurons")
