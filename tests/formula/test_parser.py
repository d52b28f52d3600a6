import contextlib
import sys
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from constructive import InputError, limits
from constructive.claims.domain import variable_name
from constructive.formula import Formula, number, parse, sample, variable
from constructive.formula.parser import (
    Comparison,
    as_parsed,
    declared_inputs,
    parse_as_written,
    parse_comparisons,
    parse_inequality,
    variables_beside,
)

x, y = variable("x"), variable("y")


def test_operators_bind_as_in_mathematics():
    assert parse("-x^2") is -(x**2)
    assert parse("2^3^2") is number(512)
    assert parse("x - y - 1") is (x - y) - 1
    assert parse("x/y/2*x") is ((x / y) / 2) * x
    assert parse("2^-x*y") is number(2) ** -x * y


def test_a_decimal_is_exact_and_nothing_is_simplified():
    assert parse("0.30000000000000001 - 0.3") is number(Fraction(1, 10**17))
    assert parse("x/x").op == "div"
    assert parse("sqrt(x)^2").op == "power"


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("2x(x+1)", "2*x*(x+1)"),
        ("3sin(x)cos(x)", "3*sin(x)*cos(x)"),
        ("2·x² − √x + π", "2*x^2 - sqrt(x) + pi"),
        ("x⁻¹ × ½y ÷ 3", "x^(-1)*0.5*y/3"),
        ("2πx", "2*pi*x"),
        ("2𝜋𝑥", "2*pi*x"),
        ("（ｘ＋１）＊２", "(x+1)*2"),
        ("sin\u2061(x)\u00a0+\u200b1", "sin(x) + 1"),
        ("||x| - 1|", "abs(abs(x) - 1)"),
        ("|x||y| + 2|y|", "abs(x)*abs(y) + 2*abs(y)"),
        ("ln|x|", "log(abs(x))"),
        ("e^x + e**-x", "exp(x) + exp(-x)"),
        ("2e-1x + 1E1 + 2e", "0.2*x + 10 + 2*e"),
        ("1_000x", "1000*x"),
        ("sin^2(x) + cos²(x)", "sin(x)^2 + cos(x)^2"),
        ("SIN(x) + Cos[x]", "sin(x) + cos(x)"),
        ("np.exp(-x**2) + math.pi", "exp(-x^2) + pi"),
        ("Math.E^x + std::pow(x, 2)*M_PI", "exp(x) + x^2*pi"),
        ("np.clip(x,0,1)", "min(max(x, 0), 1)"),
        ("x.^2 ./ y", "x^2/y"),
        ("f(x, y) = x y", "x*y"),
        ("y := x", "x"),
        ("x₁θ₂ + µ", "x1θ2 + μ"),
        ("log₂(x)", "log2(x)"),
        ("max(0,5*x)", "max(0, 5*x)"),
        ("fmin(x, np.maximum(y, 1))", "min(x, max(y, 1))"),
        ("f(speed) = 2speed", "2*speed"),
        ("integral(2speed, speed, 0, 1)", "integral(2*speed, speed, 0, 1)"),
        ("speed²*2speed", "speed^2*2*speed"),
        ("min(x, y, 1)", "min(min(x, y), 1)"),
    ],
)
def test_reads_what_people_type(typed, meant):
    assert parse(typed) is parse(meant)


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        (" ", "empty"),
        ("1/2x", "(1)/(2*x) or (1/2)*x"),
        ("e^2x", "e^(2*x)"),
        ("e^πx", "e^(pi*x)"),
        ("√2x", "sqrt(2*x) or sqrt(2)*x"),
        ("|2|x|-1|", "abs("),
        ("0,5*x", "decimal"),
        ("sin(0,5*x)", "decimal"),
        ("max(0,5,x)", "decimal"),
        ("xy", "x*y"),
        ("sinx", "sin(x)"),
        ("sin2x", "sin(2*x)"),
        ("cos2πx", "cos(2)"),
        ("xe^x", "x*e"),
        ("xsin(x)", "x*sin("),
        ("cos(ωt)", "ω*t"),
        ("sin x", "parentheses"),
        ("sin^-1(x)", "asin"),
        ("log(x, 2)", "log(x)/log(base)"),
        ("sine(x)", "did you mean sin"),
        ("J0(x)", "Bessel function"),
        ("σ(x)", "unknown function σ"),
        ("sign(x)", "say what it is at 0"),
        ("piecewise(x)", "write where"),
        ("quad(x)", "write integral"),
        ("jv(x)", "j0, j1"),
        ("f(pi) = 1", "cannot name an input"),
        ("f(x, x) = x", "named twice"),
        ("f(x) = y", "not among the inputs"),
        ("(x, y)", "a comma only separates"),
        ("sinc(x)", "two meanings"),
        ("math.tau*x", "unknown constant tau"),
        ("E^x", "write e"),
        ("eˣ", "e^x"),
        ("x⑴", "no meaning"),
        ("₁", "no meaning"),
        ("x 2", "operator is missing"),
        ("1.5.2", "operator is missing"),
        ("x = x^2", "equation"),
        ("sin(x) = x/2", "equation"),
        ("x^2 + y^2 = 1", "equation"),
        ("min(x)", "two or more"),
        ("hypot(x)", "2 arguments"),
        ("sin(x", "expected )"),
        ("x)", "closes no"),
        ("x +", "ends"),
        ("inf", "finite"),
        ("\\frac{x}{2}", "LaTeX"),
        ("__import__('os')", "no meaning"),
        ("9^9^9^9", "limit"),
        *[(text, "limit") for text in ("1e999999999999", "1e0000000001", "1e4000", "1e-4001", "7" * 4001)],
        ("0." + "7" * 4000, "limit"),
        ("(" * 201 + "x" + ")" * 201, "limit"),
        ("√" * 1000 + "x", "limit"),
        ("x^" * 1000 + "x", "limit"),
        ("+".join(f"x{i}" for i in range(limits.VARIABLES + 1)), "limit"),
        (" " * limits.FORMULA_LENGTH + "x", "limit"),
    ],
    ids=lambda text: text[:20],
)
def test_refuses_with_the_reason(typed, said):
    with pytest.raises(InputError) as refusal:
        parse(typed)
    assert said in str(refusal.value)


def test_an_error_points_at_its_column():
    with pytest.raises(InputError) as refusal:
        parse("1 + x ? 2")
    assert str(refusal.value).endswith("(column 7)\n  1 + x ? 2\n        ^")


@pytest.mark.parametrize("name", ["theta", "speed", "time", "Re", "Δx", "δx", "x10", "v_x", "cost", "size"])
def test_an_ordinary_word_is_one_variable(name):
    assert parse(f"{name} + x") is variable(name) + x


def test_a_declared_name_is_one_variable():
    assert parse("xy*power", ["xy", "power"]) is variable("xy") * variable("power")
    with pytest.raises(InputError, match="speed has no range"):
        parse("x*speed", ["x"])


def test_a_long_sum_and_deep_nesting_are_ordinary():
    assert sample(parse("+".join(f"{i}*x" for i in range(5001))), {"x": 1.0}) == 5000 * 5001 / 2
    assert parse("(" * 190 + "x" + ")" * 190) is x


def test_only_what_is_open_counts_as_nesting():
    assert parse("+".join(["x^y"] * 201)).op == "add"
    assert len(parse_comparisons(" and ".join(["(x < 1)"] * 201))) == 201


def test_a_header_lists_its_inputs_and_a_template_its_other_variables():
    assert declared_inputs("f(y, x) = x[10] + y + x[2]") == ("y", "x[2]", "x[10]")
    assert variables_beside("a*x + y", ["a"]) == {"x", "y"}


def test_a_caller_with_little_stack_left_gets_a_refusal():
    def descend(levels):
        return descend(levels - 1) if levels else parse("(" * 180 + "y" + ")" * 180)

    with pytest.raises(InputError, match="nested"):
        descend(sys.getrecursionlimit() - 300)


def test_a_chain_of_inequalities_gives_one_constraint_each():
    assert parse_inequality("1 < x ≤ y") == [x - 1, y - x]
    assert parse_inequality("x >= y") == [x - y]
    with pytest.raises(InputError, match="expected an inequality"):
        parse_inequality("x = y")


FRAGMENTS = [
    *"xye120.,+-*/^()[]|=<√²⁻½π ₁_",
    "sin",
    "min",
    "log",
    "pow",
    "clip",
    "np.",
    "1e9",
    "f(x)=",
    "E",
    "x[0]",
    "–",
    "&",
]


@settings(max_examples=1500)
@given(st.lists(st.sampled_from(FRAGMENTS) | st.characters(), max_size=12).map("".join))
def test_any_text_gives_a_refusal_or_a_formula_that_prints_and_parses_back(text):
    with contextlib.suppress(InputError):
        parse_inequality(text)
    try:
        formula = parse(text)
    except InputError:
        return
    assert set(map(variable_name, formula.variables)) == formula.variables
    assert parse(str(formula), formula.variables) is formula
    shown = as_parsed(text)
    assert parse(shown, formula.variables) is formula
    assert as_parsed(shown, formula.variables) == shown == str(parse_as_written(text))


@pytest.mark.parametrize("dash", "-−–—‐‑‒―﹣－")
def test_any_dash_is_the_sign_of_a_decimal_exponent(dash):
    assert parse(f"1e{dash}3*x") is parse("0.001*x")


NESTINGS = [("(", ")"), ("[1+", "]"), ("sin(", ")"), ("max(y, ", ")"), ("|", "|"), ("ln|", "|"), ("asinh(", ")")]
NESTINGS += [("√", ""), ("√(", ")"), ("y^", ""), ("y^-", ""), ("y^(", ")"), ("-(", ")"), ("2(1+", ")")]


@pytest.mark.parametrize(("opening", "closing"), NESTINGS)
def test_nesting_is_accepted_up_to_the_limit_and_its_text_parses_back(opening, closing):
    deepest = opening * limits.NESTING + "x" + closing * limits.NESTING
    assert parse(as_parsed(deepest)) is parse(deepest)
    assert len(as_parsed(deepest)) < 10 * len(deepest)
    assert parse_inequality(f"{deepest} < 1") == [1 - parse(deepest)]
    with pytest.raises(InputError, match="limit"):
        parse(opening + deepest + closing)


@pytest.mark.parametrize("text", ["123e3997", "1e-3999", "0." + "7" * 3999, "min(" + "x," * 500 + "y)"], ids=len)
def test_a_text_at_a_limit_is_printed_within_it(text):
    assert parse(str(parse_as_written(text))) is parse(text)


def test_a_text_stays_as_typed_if_spelling_it_out_would_pass_a_limit(monkeypatch):
    monkeypatch.setattr(limits, "FORMULA_LENGTH", 12)
    assert as_parsed("7x+8x+9x+10x") == "7x+8x+9x+10x"


def test_shorthand_and_constants_stay_as_written():
    assert parse_as_written("arcsinh(x)") is Formula("call", (x,), "asinh")
    assert as_parsed("expit(x) + 2^-20 + 1/36028797018963968") == "sigmoid(x) + 2^(-20) + 1/36028797018963968"


@pytest.mark.parametrize(
    "text", ["0 < x ≤ 2y", "0<x and x<=2y", "0<x && x<=2y", "(0 < x) & (x <= (2y))", "((0 < x AND (x) <= 2y))"]
)
def test_comparisons_keep_their_strictness(text):
    comparisons = parse_comparisons(text)
    assert comparisons == [Comparison(number(0), x, True), Comparison(x, 2 * y, False)]
    assert list(map(str, comparisons)) == ["0 < x", "x <= 2*y"]


def test_a_comparison_prints_the_way_round_that_it_was_typed():
    (comparison,) = parse_comparisons("x² > ½")
    assert (comparison.larger, str(comparison)) == (x**2, "x^2 > 1/2")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("x < 0 or x > 1", "'or'"),
        ("(x < 0) | (x > 1)", "'or'"),
        ("x < 0 || x > 1", "'or'"),
        ("not x < 1", "'not'"),
        ("x == 1", "equation"),
        ("x != 1", "abs"),
        ("x < y > 1", "changes direction"),
        ("x < 1, y < 1", "comma"),
        ("x < 1 and y", "expected an inequality"),
        ("(x < 1)*2 < 1", "unexpected"),
        ("xy < 1", "ambiguous"),
        ("(" * 201 + "x < 1" + ")" * 201, "limit"),
    ],
    ids=lambda text: text[:20],
)
def test_what_is_no_conjunction_of_inequalities_is_refused(text, said):
    with pytest.raises(InputError, match=said):
        parse_comparisons(text)
