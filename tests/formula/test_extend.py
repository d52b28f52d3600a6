from fractions import Fraction

import numpy as np
import oracle
import pytest
from flint import arb

import constructive as cn
from constructive.claims.describe import limits_of
from constructive.claims.problem import Problem
from constructive.formula import parse
from constructive.formula.extend import extend
from constructive.prover.enclose import Interval, evaluate

RANGES = dict.fromkeys("xy", (Fraction(-1), Fraction(1)))
# Each formula, and a point at which only its limit exists.
CONTINUED = [
    *[(text, 0) for text in ("sin(x)/x", "(1 - cos(x))/x^2", "(x - sin(x))/x^3", "y*expm1(2*x)/tan(x)", "x^2/x")],
    *[(text, 0) for text in ("x*log(x)", "x^x", "sqrt(x)*log2(x^3)", "x^2*y*log10(x*(2 + y))", "x*log(sqrt(x))")],
    *[(text, 0) for text in ("(sin(x)/x)^2/(2 + x)", "-x*log(abs(x)/3)", "x*abs(x)/x", "sin(x)/x*sin(2*x)/x")],
    *[(text, 0) for text in ("1/tanh(x) - 1/x", "1/x - 1/(exp(x) - 1)", "sin(x)/x^2 - cos(x)/x", "(sin(x)/x - 1)/x^2")],
    ("sin(pi*x)/(x*(1 - x))", 1),
    ("log(2*x)/(x - 0.5)", 0.5),
    ("(x - 0.5)*log((0.5 - x)^2)", 0.5),
]


@pytest.mark.parametrize(("text", "at"), CONTINUED)
def test_an_extension_equals_the_formula_and_has_its_limit(text, at):
    typed = parse(text)
    extended = extend(typed, RANGES).formula
    for x in (0.3, 0.9):
        assert abs(oracle.value(extended, {"x": x, "y": 0.7}) - oracle.value(typed, {"x": x, "y": 0.7})) < 1e-300
    if "x*abs" not in text:
        found = evaluate(extended, {"x": Interval(*np.float64([at, at])), "y": Interval(*np.float64([0.7, 0.7]))})
        limit = oracle.value(typed, {"x": at + arb(2) ** -200, "y": 0.7})
        assert found.lo - 1e-25 < limit < found.hi + 1e-25 and found.hi - found.lo < 1e-13


@pytest.mark.parametrize(
    "text",
    ["abs(x)/x", "sin(x)/x^2", "(x + 1e-40)/x", "1/(1/x)", "log(abs(x))/x", "max(x, 0)/x", "y*log(abs(x))", "x/x^2"],
)
def test_a_jump_or_a_pole_is_not_continued(text):
    extended = extend(parse(text), RANGES).formula
    found = evaluate(extended, {"x": Interval(*np.float64([-1e-3, 1e-3])), "y": Interval(*np.float64([1, 1]))})
    assert np.isnan(found.lo)


def test_an_absorbed_logarithm_is_remembered():
    assert extend(parse("x*log(x)"), RANGES).absorbed == (parse("log(x)"),)


@pytest.mark.parametrize(
    ("text", "at", "limit"),
    [
        ("x^50/x^49", 0, 0),
        ("x^50.5/x^49", 0, 0),
        ("(2*x)^1000/(2*x)^999/x", 0, 2),
        ("sin(x)^50/x^50", 0, 1),
        ("(x^50 + x^51)/x^50", 0, 1),
        ("(1 - cos(x))^10/x^20", 0, 2**-10),
        ("(x - 0.5)^30*sin(x)/((x - 0.5)^30*x)", 0, 1),
    ],
)
def test_a_zero_of_high_order_is_divided_out(text, at, limit):
    extended = extend(parse(text), RANGES).formula
    found = evaluate(extended, {"x": Interval(*np.float64([at, at]))})
    assert limit - 1e-10 < found.lo <= limit <= found.hi < limit + 1e-10
    assert abs(oracle.value(extended, {"x": 0.3}) - oracle.value(parse(text), {"x": 0.3})) < 1e-200


@pytest.mark.parametrize("text", ["x^49/x^50", "abs(x)^51/x^51", "x^30/(x^30 - x^30)", "(x*abs(x))^11/x^22"])
def test_a_pole_or_a_jump_of_high_order_is_refused(text):
    with pytest.raises((cn.InputError, cn.NotReached)):
        cn.sup_norm(text, {"x": (-1, 1)})


@pytest.mark.parametrize(
    ("text", "value"), [("x^50/x^49", "0"), ("sin(2*x)^10/x^10", "1024"), ("(x^50 + x^51)/x^50", "1")]
)
def test_a_zero_that_is_divided_out_is_recorded_as_typed(text, value):
    assert limits_of(Problem.of(text)) == [{"of": text, "at": "x = 0", "value": value}]


@pytest.mark.parametrize("text", ["(x^300 + x^301)/x^300", "sin(x^400)/x^400 + sin(x)/x + x^2*log(x^2)"])
def test_a_zero_of_too_high_an_order_is_not_called_a_pole(text):
    with pytest.raises(cn.NotReached, match="may have a limit"):
        cn.sup_norm(text, {"x": (-1, 1)})


@pytest.mark.parametrize("text", ["(x^300 + x^301)/x^301", "1/x^300", "abs(x^301 + x^303)/x^301"])
def test_a_pole_or_a_jump_that_underflows_is_still_called_one(text):
    with pytest.raises(cn.InputError, match="no finite limit was found"):
        cn.sup_norm(text, {"x": (-1, 1)})


def unit(activation):
    return {"V": cn.Network([[1]], [0], [1], 0, activation)}


def test_a_quotient_is_not_continued_through_the_kink_of_a_network():
    with pytest.raises(cn.InputError, match="at x = 0"):
        cn.prove("(V(x) - V(0))/x < 5", {"x": (-1, 1)}, networks=unit("relu"))


@pytest.mark.parametrize("text", ["(V(x) - V(1))/(x - 1)", "sin(x - 1)/(x - 1 + V(x) - V(1))"])
def test_an_activation_inside_a_continued_quotient_must_be_defined(text):
    with pytest.raises(cn.InputError, match="in the activation"):
        cn.prove(f"{text} < 5", {"x": (-0.25, 2)}, networks=unit("t^1.5"))
    assert cn.prove(f"{text} < 5", {"x": (0.25, 2)}, networks=unit("t^1.5")).status == "proved"
