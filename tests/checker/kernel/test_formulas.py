import itertools
from fractions import Fraction

import oracle
import pytest
from checking import allows, at, check_model, comparisons, holds, modeller, remainder
from examples import Patience
from flint import arb
from hypothesis import strategies as st

from constructive.checker.kernel.formulas import Modeller
from constructive.checker.kernel.models import Space, TaylorModel, Value
from constructive.claims.problem import Problem
from constructive.formula import parse
from constructive.formula.table import FUNCTIONS
from constructive.formula.tree import apply, switch

TEXTS = [f"{name}(x)" for name in FUNCTIONS]
TEXTS += ["1/x", "x^-3", "x^5", "x^0", "x^0.7", "x^-2.5", "x^12.5", "2^x", "x^x", "x*log(x)", "cbrt(-x)", "(-x)^-1"]
TEXTS += ["sin(3*x)/x", "(1-cos(x))/x^2", "(x-sin(x))/x^3", "log(x+0.5)/(x-0.5)", "sin(pi*x)/(x*(1-x))"]
TEXTS += ["min(x, x^2)", "max(sin(x), 0.3)", "exp(-x^2)/(2+abs(x-1))", "(exp(20*x)-1)/(exp(3*x)-1)"]
CENTRES = st.fractions(-2, 2, max_denominator=37)
REACHES = st.sampled_from([Fraction(1, k) for k in (1, 2, 3, 5, 16, 100)])
RANGES = st.tuples(CENTRES, REACHES)


def formula_of(text):
    return Problem.of(text, {"x": (-3, 3), "y": (-3, 3)}).formulas[0]


@pytest.mark.parametrize("text", TEXTS)
def test_a_function_is_within_its_model(text):
    def trial(x, degree, prec):
        return check_model(formula_of(text), Space(1, degree, prec), {"x": x}, 6)

    assert comparisons(trial, 40, x=RANGES, degree=st.integers(1, 6), prec=st.sampled_from([24, 64])) >= 40


@pytest.mark.parametrize("text", TEXTS)
def test_the_model_of_a_smooth_function_is_narrow_and_true(text):
    box, space = {"x": (Fraction(5, 8), Fraction(1, 1024))}, Space(1, 8, 128)
    assert check_model(formula_of(text), space, box, 4) == 5
    assert remainder(modeller(space, box)(formula_of(text)).model) < 1e-15


@pytest.mark.parametrize("text", ["sin(3*x)/x", "(1-cos(x))/x^2", "(x-sin(x))/x^3", "expm1(x)/sin(x)"])
def test_the_model_of_a_limit_is_narrow_at_its_zero(text):
    box, space = {"x": (Fraction(1, 3000), Fraction(1, 1024))}, Space(1, 8, 128)
    assert check_model(formula_of(text), space, box, 8) == 9
    assert remainder(modeller(space, box)(formula_of(text)).model) < 1e-20


@pytest.mark.parametrize("text", ["x^y", "x/(3+y*x)", "sqrt(x^2+y^2)", "max(x*y, x-y)", "atan(x*y)*sin(x)/x"])
def test_two_variables(text):
    def trial(x, y, degree):
        return check_model(formula_of(text), Space(2, degree, 64), {"x": x, "y": y}, 3)

    assert comparisons(trial, 30, x=RANGES, y=RANGES, degree=st.integers(1, 5)) >= 48


@pytest.mark.parametrize("side", [-1, 1])
@pytest.mark.parametrize("text", ["abs(x-y)", "min(x, y)", "max(x, y)"])
def test_a_chosen_side_of_a_kink_is_exact_there(text, side):
    kink, space, box = parse(text), Space(2, 2, 64), dict.fromkeys("xy", (Fraction(0), Fraction(1)))

    def on_the_side(point):
        return side * oracle.value(switch(kink), point) >= 0

    assert check_model(kink, space, box, 4, {kink: side}, on_the_side) == 15
    assert modeller(space, box, {kink: side})(kink).model.remainder == 0
    undecided = modeller(space, box)
    undecided(kink)
    assert list(undecided.open_kinks) == [kink]


@pytest.mark.parametrize("op", ["sign", "step"])
def test_a_jump_has_both_values_until_a_side_is_chosen(op):
    jump, space, box = apply(op, parse("x")), Space(1, 2, 64), {"x": (Fraction(0), Fraction(1))}
    formula, undecided = apply("exp", jump), modeller(space, box)
    assert all(holds(undecided(formula).range, arb(side).exp()) for side in (-1, 1))
    assert set(undecided.open_kinks) == {jump}
    for side in (-1, 1):
        model = modeller(space, box, {jump: side})(formula).model
        assert allows(model, [side], arb(side).exp()) and remainder(model) < 1e-15


def test_the_singular_axis_is_the_split_axis():
    box = dict.fromkeys("xy", (Fraction(1, 2), Fraction(1, 2)))
    for text in ("sqrt(y) + sin(x)", "x*exp(-1e14*(y-0.6)^2)", "sqrt(y) + sqrt(x)/1000"):
        assert modeller(Space(2, 8, 64), box)(parse(text)).model.split_axis == 1


@pytest.mark.parametrize("centre", [-1, 0, 1, Fraction(3, 2)])
def test_u_log_u_keeps_its_slope_near_zero(centre):
    formula, space, reach = formula_of("x*log(abs(x))"), Space(1, 4, 64), Fraction(1, 2**20)
    assert check_model(formula, space, {"x": (centre * reach, reach)}, 16) >= 16
    assert remainder(modeller(space, {"x": (centre * reach, reach)})(formula).model) < reach


NEAR_A_HALF = [f"{name}(x)" for name in FUNCTIONS] + [
    "1/x",
    "x^-2.5",
    "x^x",
    "min(x, 1 - x)",
    "max(x^2, 0.3)",
    "abs(x - 0.5)",
]
NEAR_A_HALF += ["(x - 0.5)*log(abs(x - 0.5))", "sin(3*x - 1.5)/(x - 0.5)", "(1 - cos(4*x - 2))/(x - 0.5)^2"]


@pytest.mark.parametrize("text", NEAR_A_HALF)
def test_a_formula_is_within_the_remainder_of_its_model(text):
    formula = Problem.of(text).formulas[0]
    for degree, reach in itertools.product((2, 5), (3, 20, 90)):
        space = Space(1, degree, 60)
        x = TaylorModel(space, {0: 257, space.key(0): reach}, 0, -9)
        model = Modeller(space, {"x": Value.of(x)}, Patience())(formula).model
        for s in ([-1], [1], [0.3], [0]):
            assert oracle.near(oracle.value(parse(text), {"x": at(x, s)[0]}), *at(model, s))


def test_a_quotient_is_modelled_on_the_whole_of_a_wide_cell():
    space = Space(1, 6, 60)
    x = TaylorModel(space, {space.key(0): 4})
    model = Modeller(space, {"x": Value.of(x)}, Patience())(Problem.of("(x + x^9)/x").formulas[0]).model
    assert oracle.near(arb(1 + 4**8), *at(model, [1]))
