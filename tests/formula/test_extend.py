import contextlib
from fractions import Fraction

import numpy as np
import oracle
import pytest
from conditions import is_defined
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
    *[(text, 0) for text in ("y*x*log(x)*(2 + y)*(3 + x)", "log(2*x)*x^3", "y/(-sin(x))*x", "x/(sin(x)/x)/sin(x)")],
    *[(text, 0) for text in ("1/x + -(1/sin(x))", "x^-1 - sin(x)^-1", "(((x - 2)/(x - 8))^0.5 - 0.5)/x")],
    *[(text, 1) for text in ("(1 - x)*log(abs(x - 1))", "(x - 1)*log(abs(-1 + x))", "y*sin(x - 1)^12/(x - 1)^12")],
    ("(sqrt(2*x + 1) - sin(sqrt(2*x + 1)))/((2*x + 1)*sqrt(2*x + 1))", -0.5),
    *[(text, 0) for text in ("sin(sqrt(2)*sqrt(x))/sqrt(x)", "sin(sqrt(x/2))/sqrt(x/2)")],
    ("((x - 2)/(x - 8))^0.5/x - 0.5/x", 0),
    ("(x - 0.5)^11/sin(x - 0.5)^10", 0.5),
    ("sin(pi*x)/(x*(1 - x))", 1),
    ("log(2*x)/(x - 0.5)", 0.5),
    ("(x - 0.5)*log((0.5 - x)^2)", 0.5),
]


def unit(activation):
    return {"V": cn.Network([[1]], [0], [1], 0, activation)}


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


@pytest.mark.parametrize(
    "factor",
    [
        *("1/(1/y)", "1/y^-1", "(y^-1)^-1", "(1/y)^0", "y^0.5", "(y^2)^0.5", "(-y)^3", "log(x + 2)*(x + 3)", "x^-1"),
        *("log(x^-2)", "log((x + 2)/y^2)*(x + 2)", "log(2)*2", "1/(sin(y)/(2 + y))", "sqrt(x^2 + x + 1)", "2^y"),
        *("(y^-1)^0", "0*log(0*(x + 2))"),
    ],
)
def test_the_rest_of_a_product_keeps_its_values_and_its_faults(factor):
    for text in (f"sin(x)/x*({factor})", f"sin(x)/x/({factor})", f"({factor})*x*log(abs(x))"):
        typed = parse(text)
        extended = extend(typed, RANGES).formula
        for point in ({"x": x, "y": y} for x in (-0.4, 0.3) for y in (-0.75, 0, 0.5)):
            assert is_defined(extended, point) == is_defined(typed, point), (text, point)
            if is_defined(typed, point):
                assert abs(oracle.value(extended, point) - oracle.value(typed, point)) < 1e-300, (text, point)


@pytest.mark.parametrize("text", ["x/sqrt(x*x + 1)", "x/sqrt(x + 1e400)", "sin(sqrt(x - x))/sqrt(x - x)"])
def test_only_a_root_of_a_sloping_line_is_taken_as_the_variable(text):
    assert extend(parse(text), RANGES).formula is parse(text)


def test_a_continued_divisor_keeps_its_pole():
    extended = extend(parse("sin(x)/x/(sin(x)/(x*(x - 0.5)))"), RANGES).formula
    assert [is_defined(extended, {"x": x}) for x in (0.25, 0.5)] == [True, False]


def test_the_operand_of_a_derivative_is_remembered():
    assert extend(parse("diff(log(x), x)"), RANGES).absorbed == (parse("diff(log(x), x)"),)


def test_a_body_is_extended_too_and_a_falling_equation_is_turned_round():
    (body,) = extend(parse("integral(t*log(t)*sin(t)/t, t, 0, x)"), RANGES).formula.value.bodies
    assert body.absorbed == (parse("log(t)"),)
    assert extend(parse("root(x - w, w, -2, 2)"), RANGES).formula is parse("root(-(x - w), w, -2, 2)")


@pytest.mark.parametrize(
    ("text", "is_refused"),
    [("x + {}/1e5", True), ("x + {}/1e7", False), ("1e3 + x + {}/1e5", True), ("1 + {}/2^50", False)],
)
def test_a_jump_has_no_derivative_unless_it_is_as_small_as_the_rounding_of_a_constant(text, is_refused):
    formula = parse(f"diff({text.format('where(x < 0, 0, 1)')}, x)")
    with pytest.raises(cn.InputError, match="jumps by") if is_refused else contextlib.nullcontext():
        assert extend(formula, RANGES).absorbed == (formula,)


@pytest.mark.parametrize("sign", ["<", "<="])
def test_at_a_single_value_a_jump_on_either_side_has_no_derivative(sign):
    with pytest.raises(cn.InputError, match="jumps by"):
        extend(parse(f"diff(where(x {sign} 0, 0, 1), x)"), {"x": (Fraction(0), Fraction(0))})


def test_a_layer_with_kinks_has_no_second_derivative():
    with pytest.raises(cn.InputError, match="kinks of this network"):
        Problem.of("diff(V, x, 2)", cn.Domain({"x": (1, 2)}), networks=unit("relu"))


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


@pytest.mark.parametrize(
    ("text", "at", "value"),
    [
        ("(x^4 - x^2)^10/(x^20*(x - 1)^10)", "x = 1", "1024"),
        ("x^50/(sin(sqrt(x + 1))/sqrt(x + 1))/x^50", "x = 0", "1/sin(1)"),
    ],
)
def test_each_zero_that_is_divided_out_is_recorded_with_its_own_limit(text, at, value):
    (found,) = (limit["value"] for limit in limits_of(Problem.of(text, {"x": (-1, 1)})) if limit["at"] == at)
    assert abs(oracle.value(parse(found) - parse(value), {})) < 1e-5


@pytest.mark.parametrize("text", ["(x^300 + x^301)/x^300", "sin(x^400)/x^400 + sin(x)/x + x^2*log(x^2)"])
def test_a_zero_of_too_high_an_order_is_not_called_a_pole(text):
    with pytest.raises(cn.NotReached, match="may have a limit"):
        cn.sup_norm(text, {"x": (-1, 1)})


@pytest.mark.parametrize("text", ["(x^300 + x^301)/x^301", "1/x^300", "abs(x^301 + x^303)/x^301"])
def test_a_pole_or_a_jump_that_underflows_is_still_called_one(text):
    with pytest.raises(cn.InputError, match="no finite limit was found"):
        cn.sup_norm(text, {"x": (-1, 1)})


def test_a_quotient_is_not_continued_through_the_kink_of_a_network():
    with pytest.raises(cn.InputError, match="at x = 0"):
        cn.prove("(V(x) - V(0))/x < 5", {"x": (-1, 1)}, networks=unit("relu"))
