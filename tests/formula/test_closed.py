import pickle

import pytest

from constructive import InputError, limits
from constructive.claims.problem import Problem
from constructive.formula import parse, sample
from constructive.formula.exact import simplify
from constructive.formula.parser import as_parsed, comparisons_as_parsed, parse_comparisons
from constructive.formula.tree import substitute, variable


@pytest.mark.parametrize(
    ("typed", "parsed"),
    [
        ("root(E-c*sin(E)-M,E,0,pi)", "root(E - c*sin(E) - M, E, 0, pi)"),
        ("2integral(t(1-t), t, 0, x)", "2*integral(t*(1 - t), t, 0, x)"),
        ("np.where((x>0) & (x<=1), x, 0)", "where(x > 0 and x <= 1, x, 0)"),
        ("where(0 < (x + 1) <= 1, min(x, 1), -1)", "where(0 < x + 1 <= 1, min(x, 1), -1)"),
        ("scipy.special.gammaln(x) + np.arctan2(x, 1)", "lgamma(x) + atan2(x, 1)"),
        ("gamma*x + i0", "gamma*x + i0"),
        ("gamma(1 + x) - gamma", "gamma*(1 + x) - gamma"),
        ("special.gamma(1 + x) - gamma", "special.gamma(1 + x) - gamma"),
    ],
)
def test_a_text_is_shown_as_it_was_read(typed, parsed):
    assert as_parsed(typed) == parsed
    assert parse(str(parse(typed))) is parse(typed) is pickle.loads(pickle.dumps(parse(typed)))


def test_a_name_that_the_domain_has_is_a_variable():
    assert as_parsed("gamma(1 + x) + root(x - 1)", ["x", "gamma", "root"]) == "gamma*(1 + x) + root*(x - 1)"
    assert Problem.of(parse("j0(x + 1)"), {"x": (0, 1), "j0": (0, 1)}).function == "special.j0(x + 1)"


@pytest.mark.parametrize(("names", "networks"), [(["x", "gamma"], []), (["x"], ["gamma"])])
def test_a_comparison_prints_a_function_so_that_no_other_name_hides_it(names, networks):
    (comparison,) = parse_comparisons("special.gamma(x + 1) < 2", names, networks)
    assert str(comparison) == "special.gamma(x + 1) < 2"


def test_a_bound_variable_may_have_the_name_of_a_function():
    assert sample(parse("integral(2*sec, sec, 0, x)"), {"x": 3}) == pytest.approx(9)


def test_a_condition_inside_an_inequality_is_not_one_of_its_own():
    text = "(where(x < 0, 1, 2) + x)*2 <= 3 and (x > 1)"
    assert comparisons_as_parsed(text) == "(where(x < 0, 1, 2) + x)*2 <= 3 and x > 1"


def test_a_bound_variable_is_known_only_inside_and_captures_nothing():
    formula = parse("integral(x*t, t, 0, 1) + integral(x, x, 0, x)", ["x"])
    assert formula.variables == {"x"}
    moved = substitute(formula, {"x": variable("t")})
    assert sample(parse(str(moved)), {"t": 3}) == sample(moved, {"t": 3}) == pytest.approx(6)
    with pytest.raises(InputError, match="t has no range"):
        parse("integral(t, t, 0, t)", ["x"])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("root(x, 3)", "for an nth root"),
        ("root(x - 1, y, 0, 2)", "does not hold y"),
        ("root(y - x, y, 0)", "wrong number"),
        ("diff(root(y - x, y, 0, 1), y)", "y is known only inside"),
        ("root(e - x, e, 0, 1)", "has a meaning already"),
        ("integral(x, (x, 0, 1))", "needs a variable and two ends"),
        ("integral(exp(-t), t, 0, inf)", "not a finite number"),
        ("where(x, 1, 2)", "expected an inequality"),
        ("where(x == 0, 1, 2)", "expected an inequality"),
        ("where(x < 0 or x > 1, 1, 2)", "'or' cannot join"),
        ("where(x < 0, 1)", "wrong number"),
        ("I0(exp(x) - 1)", r"I0\*\(…\), or i0"),
        ("atan2(x)", "2 arguments"),
        ("j0(0,5)", "decimal"),
        ("integral(V(t), t, 0, x)", "V cannot be called inside integral"),
        ("where(x < 0, V, 1)", "V cannot be called inside where"),
        ("integral(" * 4 + "x" + ", x, 0, x)" * 4, f"integrals are nested deeper than the limit of {limits.INTEGRALS}"),
        ("where(x < 0, 0, " * 65 + "1" + ")" * 65, f"limit of {limits.BODIES}"),
    ],
    ids=lambda text: text[:30],
)
def test_what_is_malformed_or_unclear_is_refused(text, said):
    with pytest.raises(InputError, match=said):
        parse(text, None, ["V"])


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("j0(0) + i0(0) + j1(0) + lgamma(2) + gamma(1)", "3"),
        ("ellipk(0)/pi + lambertw(e) + erfinv(0) + ndtri(0.5)", "1.5"),
        ("integral(exp(t), t, x, x) + where(0 < 0, 1, 2) + where(0 <= 0, 10, 20)", "12"),
        ("atan2(0, -1)/pi", "1"),
        ("exp(-1) - 1/e + log(exp(3))", "3"),
    ],
)
def test_exact_values(text, value):
    assert simplify(parse(text)) is parse(value)


@pytest.mark.parametrize(
    ("text", "ends", "left"),
    [
        ("where(x > 0.1, 5, x)", (0, 0.1), "x"),
        ("where(x >= 0.1, 5, x)", (0, 0.1), "where(x >= 0.1, 5, x)"),
        ("where(2*abs(x) <= 1, 5, x)", (-0.5, 0.5), "5"),
        ("where(x*x <= 1, 5, x)", (0, 2), "where(x*x <= 1, 5, x)"),
        ("where(x <= 1, 1, where(x > 1, 2, 3))", (0, 2), "where(x <= 1, 1, 2)"),
        ("where(x/x > 0, 1, 2)", (0, 2), "where(x/x > 0, 1, 2)"),
        ("where(x <= 3.2, 1, 2)", (0, "pi"), "where(x <= 3.2, 1, 2)"),
    ],
)
def test_a_piece_is_left_out_only_if_exact_arithmetic_shows_that_it_applies_nowhere(text, ends, left):
    (formula,) = Problem.of(text, {"x": ends}).formulas
    assert formula is parse(left) or (formula.op == "where" and "x/x" in text)
