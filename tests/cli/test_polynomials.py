import json
from fractions import Fraction

import pytest

import constructive as cn


def test_json_has_the_exact_coefficients(run):
    code, out, _ = run(
        "polynomial", "-sin(x)", "--degree", "1,3,5", "--domain", "x=0:pi/4", "--weight", "1/f", "--json"
    )
    result, best = (
        json.loads(out, parse_float=Fraction),
        cn.best_polynomial("-sin(x)", [1, 3, 5], {"x": (0, "pi/4")}, weight="1/f"),
    )
    assert (code, result["status"], result["powers"], result["weight"]) == (0, "proved", [1, 3, 5], "1/f")
    assert tuple(map(Fraction, result["coefficients"])) == best.coefficients
    assert best.error in cn.Enclosure(result["lower"], result["upper"])


def test_the_printed_digits_outlast_the_cancellation(run):
    _, out, _ = run("polynomial", "log(x)", "--degree", "8", "--domain", "x=100:101")
    printed = " + ".join("{1}*{0}".format(*line.split()) for line in out.splitlines() if line.startswith("x^"))
    best = cn.best_polynomial("log(x)", 8, {"x": (100, 101)})
    assert cn.sup_norm(f"{printed} - log(x)", {"x": (100, 101)}).upper < best.upper * (1 + 3e-6)


@pytest.mark.parametrize("degree", ["3.5", "-1", "1,,3", ",", "1,1", "501"])
def test_a_bad_degree_is_refused(degree, run):
    code, out, err = run("polynomial", "exp(x)", "--degree", degree)
    assert (code, out) == (2, "") and err.startswith("error: ")


def test_build_reports_the_polynomial(run):
    code, out, _ = run("build", "exp(x)", "--rtol", "1e-3", "--method", "polynomial", "--json")
    result = json.loads(out)
    assert (code, result["checked"], result["degree"]) == (0, True, 3)
    assert result["polynomial"]["powers"] == [[0], [1], [2], [3]]
