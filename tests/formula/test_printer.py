import contextlib
from fractions import Fraction

import pytest
import sympy
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from constructive import InputError
from constructive.api.adapters.from_sympy import to_formula
from constructive.api.adapters.to_sympy import to_sympy
from constructive.claims.domain import approximate
from constructive.formula import number, parse, variable
from constructive.formula.printer import brief, number_text
from constructive.formula.table import FUNCTIONS
from constructive.formula.tree import PI, E, apply, substitute, walk

BINARY = ("add", "sub", "mul", "div", "pow", "min", "max")


def applied(op, *args):
    with contextlib.suppress(InputError):
        return apply(op, *args)
    return args[0]


def formulas(numbers, most):
    return st.recursive(
        st.sampled_from([variable("x"), variable("y"), PI, E]) | numbers.map(number),
        lambda parts: (
            st.builds(applied, st.sampled_from(BINARY), parts, parts)
            | st.builds(applied, st.sampled_from(["neg"] * 5 + list(FUNCTIONS)), parts)
        ),
        max_leaves=most,
    )


@settings(max_examples=400)
@given(formulas(st.fractions() | st.floats(allow_nan=False, allow_infinity=False), 12))
def test_a_printed_formula_parses_back_to_itself(formula):
    assert parse(str(formula)) is formula


@settings(max_examples=150)
@given(formulas(st.fractions(-3, 3, max_denominator=10), 5))
def test_a_printed_formula_evaluates_as_sympy_reads_it(formula):
    point = {"x": sympy.Rational(3, 7), "y": sympy.Rational(-5, 11)}
    constant = substitute(formula, {name: parse(str(value)) for name, value in point.items()})
    try:
        parts = [approximate(part) for part in walk([constant])]
    except InputError:
        assume(False)
    assume(all(not part or 1e-9 < abs(part) < 1e4 for part in parts))
    # SymPy's own parser reads our own text here, as a second opinion on how the operators bind.
    names = {"e": sympy.E, "min": sympy.Min, "max": sympy.Max, "cbrt": lambda u: sympy.real_root(u, 3)}
    names |= {"expm1": lambda u: sympy.exp(u) - 1, "log1p": lambda u: sympy.log(1 + u)}
    names |= {"log2": lambda u: sympy.log(u, 2), "log10": lambda u: sympy.log(u, 10)}
    theirs = sympy.sympify(str(formula), names | point, rational=True)
    for value in (theirs, to_sympy([formula])[0].subs(point)):
        assert abs(value.evalf(40) - sympy.Rational(parts[-1])) < 1e-20
    if "cbrt" not in str(formula):  # its SymPy form has a sign, which jumps
        with contextlib.suppress(InputError):  # SymPy may bring in functions that we lack
            back = to_formula(to_sympy([formula])[0], None)
            value = approximate(substitute(back, {name: parse(str(value)) for name, value in point.items()}))
            assert abs(value - parts[-1]) < 1e-20


@pytest.mark.parametrize(
    "text",
    ["0", "100", "-0.1", "0.001", "1/3", "1e-30", "1.5e300", "1e-3000", "1234567890" * 2, "0." + "123456789" * 200],
    ids=len,
)
def test_a_number_prints_as_typed(text):
    assert number_text(parse(text).value) == text


def test_an_extension_prints_as_the_product_that_it_continues():
    assert str(apply("xlogx", variable("x"))) == "x*log(abs(x))"


def test_a_float_prints_as_its_exact_ratio():
    assert number_text(Fraction(0.1)) == "3602879701896397/36028797018963968"


def test_a_formula_of_exponential_length_is_quoted_briefly():
    formula = variable("x")
    for _ in range(200):
        formula = formula * formula
    assert len(brief(formula)) == 81
