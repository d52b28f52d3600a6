import contextlib
import itertools

import numpy as np
import oracle
import pytest
from checking import comparisons
from examples import cube_points, formula_text
from flint import arb
from hypothesis import strategies as st

from constructive.claims.problem import Problem
from constructive.formula import number, parse
from constructive.formula.table import FUNCTIONS
from constructive.formula.tree import apply, variable
from constructive.prover.enclose import Interval, enclose_boxes, evaluate, formulas
from constructive.prover.enclose.activations import fit_activation
from constructive.prover.enclose.basis import basis
from constructive.prover.enclose.formulas import Modeller, Value, kinks_of
from constructive.prover.enclose.model import TaylorModel
from constructive.prover.enclose.rounding import ieee

SMOOTH = [f"{name}(0.4 + x*y/3)" for name in FUNCTIONS]
SMOOTH += ["x/(2 + y)", "(1 + x)^y", "x^17 - y^5", "(x + 1)^-2.5", "x/3 - pi*y", "x^0", "log(x*y)*x", "x^x"]
LIMITS = ["sin(x)/x", "(1 - cos(3*x))/x^2", "(x - sin(x))/x^3", "log(1 + x)/x", "sin(pi*x)/(x*(1 - x))", "x/expm1(5*x)"]
KINKS = ["abs(x - y)", "min(x, y^2)", "max(sin(3*x), y) - abs(x - 0.3)", "sqrt(abs(x))", "cbrt(x)", "x*log(abs(x))"]


def formula_of(text):
    return Problem.of(text, {"x": (-1, 1), "y": (-1, 1)}).formulas[0]


def model_of(formula, centre, radius, degree, sides=None):
    terms = basis(2, degree)
    with ieee():
        variables = {
            name: Value(TaylorModel.axis(terms, j, centre[j], radius[j]), Interval.around(centre[j], radius[j]))
            for j, name in enumerate("xy")
        }
        value = Modeller(terms, variables, sides)(formula)[0]
        return value.model, evaluate(formula, {name: v.bounds for name, v in variables.items()})


def check_model(rng, text, centre, radius, degree, side=0):
    """Hold the model and the plain range to the formula as typed. Return at how many points both were."""
    formula, typed, compared = formula_of(text), parse(text), 0
    kink = kinks_of([formula])[0] if side else None
    sides = {kink: np.full(centre.shape[1], side, np.int8)} if side else None
    model, plain = model_of(formula, centre, radius, degree, sides)
    exponents = model.support.basis.exponents[model.support.rows]
    for cell in range(centre.shape[1]):
        coefficients, by_axis = (a[:, cell % a.shape[1]] for a in (model.coefficients, model.remainder_by_axis))
        lo, hi = (np.broadcast_to(end, centre.shape[1])[cell] for end in (plain.lo, plain.hi))
        for u in cube_points(rng, 2, 2):
            point = {name: arb(centre[j, cell]) + arb(radius[j, cell]) * u[j] for j, name in enumerate("xy")}
            with contextlib.suppress(oracle.Undefined):
                true = oracle.value(typed, point)
                if not true.rel_accuracy_bits() > 100 or (side and not side * switch(kink, point) >= 0):
                    continue
                assert not lo <= hi or oracle.within(true, lo, hi), (text, point)
                if np.isfinite(coefficients).all() and np.isfinite(by_axis).all():
                    assert oracle.near(true, oracle.polynomial(coefficients, exponents, u), oracle.total(by_axis)), (
                        text,
                        point,
                    )
                    compared += bool(np.isfinite(hi - lo))
    return compared


def switch(kink, point):
    a, b = (oracle.value(kink.args[i], point) for i in (0, -1))
    return a if kink.op == "abs" else a - b if kink.op == "max" else b - a


@pytest.mark.parametrize("text", SMOOTH + LIMITS + KINKS)
def test_a_formula_is_within_the_remainder_of_its_model(text):
    rng = np.random.default_rng(14)
    for degree in (2, 8):
        radius = np.array([[0.9, 0.3, 0.1, 1e-2, 1e-5, 1e-16, 0.3, 1e-3, 1e-12]] * 2) * rng.uniform(0.5, 1, (2, 9))
        centre = rng.uniform(0.1, 0.9, (2, 9))
        centre[:, -3:] *= radius[:, -3:]  # these cells hold the origin
        assert check_model(rng, text, centre, radius, degree) > 20


def test_a_random_formula_is_within_the_remainder_of_its_model():
    def trial(seed, depth, degree):
        rng = np.random.default_rng(seed)
        text = formula_text(rng, "xy", depth)
        return check_model(rng, text, rng.uniform(-1, 1, (2, 5)), 10 ** -rng.exponential(3, (2, 5)), degree)

    assert comparisons(trial, 60, seed=st.integers(0), depth=st.integers(1, 3), degree=st.integers(2, 6)) >= 800


@pytest.mark.parametrize("text", SMOOTH + LIMITS)
def test_a_smooth_formula_has_a_narrow_model_and_range(text):
    centre = np.array([[0.001 if text in LIMITS else 0.5], [0.5]])
    model, _ = model_of(formula_of(text), centre, np.full((2, 1), 0.01), 8)
    _, plain = model_of(formula_of(text), centre + 0.25, np.zeros((2, 1)), 8)
    assert model.remainder < 1e-12 and plain.hi - plain.lo < 1e-12


@pytest.mark.parametrize("side", [-1, 1])
@pytest.mark.parametrize("text", [*KINKS[:2], "max(x, 1 - y)"])
def test_a_model_holds_on_the_assumed_side_of_a_kink_and_is_narrow(text, side):
    centre, radius = np.full((2, 3), 0.5), np.array([[0.5, 0.4, 0.3]] * 2)
    assert check_model(np.random.default_rng(15), text, centre, radius, 4, side) > 3
    formula = formula_of(text)
    model, _ = model_of(formula, centre, radius, 4, {formula: np.full(3, side, np.int8)})
    assert (model.remainder < 1e-14).all()


@pytest.mark.parametrize(
    "text", ["1/x", "log(x + 1)", "tan(2*x)", "x^-2", "(x + 1)^x", "0*(1/x)", "(1/x)^0", "sin(1/x)"]
)
def test_a_box_that_may_hold_a_pole_gives_nan(text):
    assert np.isnan(enclose_boxes(parse(text), [{"x": (number(-1), number(1))}])).all()


def test_boxes_have_exact_ends():
    ((lo, hi),) = enclose_boxes(parse("x"), [{"x": (parse("0.1"), parse("pi"))}])
    assert oracle.value(parse("0.1"), {}) > lo and arb.pi() < hi < 3.14159265358980
    ((lo, hi),) = enclose_boxes(parse("pi"), [{}])
    assert lo < arb.pi() < hi


def test_a_quotient_keeps_the_rounding_of_its_parts():
    centre, radius = np.full((2, 2), 1e-4), np.array([[1e-3, 1e-2]] * 2)
    assert check_model(np.random.default_rng(43), "(sin(x)/3 + 1e9*x - 1e9*x)/x", centre, radius, 8) > 8


def test_a_quotient_keeps_the_remainder_of_its_argument():
    x = TaylorModel.axis(basis(1, 6), 0, np.zeros(1), np.full(1, 0.01))
    x.remainder_by_axis[0] = 0.001
    with ieee():
        model = Modeller(basis(1, 6), {"x": Value(x)})(formula_of("expm1(x)/x"))[0].model
    assert oracle.near(arb(0.001).expm1() / 0.001, model.coefficients[0, 0], model.remainder[0])


def test_a_quotient_holds_on_a_cell_far_from_its_point_of_zero_over_zero():
    line, quotient = basis(1, 6), formula_of("sin(x - 1)/(x - 1)").value
    x = Value(TaylorModel.axis(line, 0, np.zeros(1), np.full(1, 0.01)))
    with ieee():
        model = Modeller(line, {})._near_zero(quotient.zeros[0], "x", x)
    assert oracle.near(arb(1).sin(), model.coefficients[0, 0], model.remainder[0])


def test_a_quotient_pays_for_averaging_its_coefficients(monkeypatch):
    """With a coarse unit roundoff in this module alone, what it charges stands out: 2u for each part."""
    monkeypatch.setattr(formulas, "U", 1e-9)
    model, _ = model_of(formula_of("sin(x)/x"), np.zeros((2, 1)), np.full((2, 1), 0.1), 8)
    assert model.remainder >= 3.9e-9


def test_standardising_keeps_both_of_its_roundings():
    value, centre, radius = np.random.default_rng(44).uniform([[1], [-0.1], [0.8]], [[1.1], [0], [1]], (3, 100))
    with ieee():
        t = formulas._standardised(
            TaylorModel.constant(basis(1, 2), Interval(value, value)), Interval(centre, centre), radius
        )
    for i in range(100):
        assert oracle.near((arb(value[i]) - centre[i]) / radius[i], t.coefficients[0, i], t.remainder[i])


@pytest.mark.parametrize("text", ["t/(1 + t^2)", "(t + 1e9) - 1e9"])
def test_an_activation_is_within_the_remainder_of_its_fit(text):
    with ieee():
        fit = fit_activation(text, np.array([0.3]), np.array([0.25]), 2)
    true = oracle.value(parse(text), {"t": arb(0.3) + 0.25})
    assert oracle.near(true, oracle.total(fit.coefficients[:, 0]), fit.truncation[0] + fit.rounding[0])


def test_the_sign_of_a_range_around_zero_is_open():
    assert enclose_boxes(apply("sign", parse("x")), [{"x": (number(-1), number(1))}]) == [(-1, 1)]


@pytest.mark.parametrize(("op", "at_zero"), [("step", [1]), ("sign", [-1, 1])])
def test_a_jump_has_exactly_the_values_that_its_argument_allows(op, at_zero):
    for low, high in itertools.combinations_with_replacement([-1.0, -5e-324, -0.0, 0.0, 5e-324, 1.0], 2):
        values = [-1] * (low < 0) + at_zero * (low <= 0 <= high) + [1] * (high > 0)
        found = evaluate(apply(op, variable("x")), {"x": Interval(np.float64(low), np.float64(high))})
        assert (found.lo, found.hi) == (min(values), max(values))
    assert np.isnan(evaluate(apply(op, variable("x")), {"x": Interval(np.nan, np.nan)}).lo)


@pytest.mark.parametrize("op", ["step", "sign"])
def test_a_jump_is_modelled_on_the_assumed_side_and_touching_it_counts_as_crossing(op):
    terms, jump = basis(1, 2), apply(op, variable("x"))
    box = Interval(np.array([-1.0, -1, -1, 1, -2, -1, 0]), np.array([1.0, 1, 1, 2, -1, 0, 1]))
    sides = np.array([0, 1, -1, 0, 0, 1, -1], np.int8)
    lows, highs = np.array([[-1, 1, -1, 1, -1, 1, -1], [1, 1, -1, 1, -1, 1, -1]])
    with ieee():
        modeller = Modeller(terms, {"x": Value(TaylorModel.axis(terms, 0, *box.ball()), box)}, {jump: sides})
        ((model, bounds),) = modeller(jump)
        modelled = model.range()
    assert (bounds.lo == lows).all() and (bounds.hi == highs).all()
    assert (modelled.lo <= lows).all() and (modelled.hi >= highs).all()
    switch = modeller.kinks[jump].bounds
    assert (switch.lo < box.lo).all() and (switch.hi > box.hi).all()
