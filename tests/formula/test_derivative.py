import examples
import numpy as np
import oracle
import pytest
import series
from flint import arb

from constructive.claims.domain import Domain
from constructive.claims.problem import Problem
from constructive.errors import InputError
from constructive.formula import parse, sample, vectors
from constructive.formula.derivative import NoDerivative, derivative, has_jumps, is_analytic
from constructive.formula.table import FUNCTIONS, SOFTPLUS
from constructive.formula.tree import ZERO, apply, walk
from constructive.prover.enclose import Interval, evaluate

INNER = parse("0.2 + x^2*y")
FORMULAS = [apply(name, INNER) for name in (*FUNCTIONS, "xlogx", "sign", "neg")]
FORMULAS += map(
    parse, ["x/(y + x^3)", "x^y", "(x + y)^(x*y)", "x^-2.5 - x^1 + x^0", "abs(x - y)", "cbrt(x - y)", "2^x"]
)
FORMULAS += map(parse, ["min(x^2, y/2)", "max(x^2, y/2)", "y"])


@pytest.mark.parametrize("formula", FORMULAS, ids=str)
def test_a_derivative_matches_a_difference_quotient_at_high_precision(formula):
    step = arb(2) ** -300
    for point in ({"x": arb(0.3), "y": arb(0.7)}, {"x": arb(0.8), "y": arb(0.4)}):
        for name in "xy":
            rise = oracle.value(formula, point | {name: point[name] + step}) - oracle.value(formula, point)
            assert abs(oracle.value(derivative(formula, name), point) - rise / step) < 1e-80


def test_at_a_kink_the_first_derivative_covers_both_slopes_and_the_second_is_undefined():
    first, at_kink = derivative(parse("max(3*x, -x)"), "x"), {"x": Interval(np.float64(0), np.float64(0))}
    slopes = evaluate(first, at_kink)
    assert slopes.lo <= -1 and slopes.hi >= 3
    assert np.isnan(evaluate(derivative(first, "x"), at_kink).lo)


@pytest.mark.parametrize(
    ("text", "analytic"),
    [("sin(x)^-2*sqrt(y)", True), ("exp(x)/x", True), ("x^1.5", False), ("abs(x)", False), ("asin(x)", False)],
)
def test_a_root_or_a_kink_in_the_variable_is_not_analytic(text, analytic):
    assert is_analytic(parse(text), "x") == analytic


def test_a_seam_that_moves_with_the_variable_is_crossed_only_piece_by_piece():
    pieces = parse("where(y < 0, x^2, 3*x) + where(y < 1, where(x < 0, x, 5*x), 0)")
    assert oracle.value(derivative(pieces.args[0], "x"), {"x": 2, "y": 1}) == 3
    assert oracle.value(derivative(pieces, "x", by_piece=True), {"x": 2, "y": -1}) == 9
    # A seam that moves through an integrand adds a term that no piece has.
    for formula, by_piece in ((pieces, False), (parse("integral(where(t < x, 1, 0), t, 0, 1)"), True)):
        with pytest.raises(NoDerivative, match="may jump"):
            derivative(formula, "x", by_piece)


def test_a_rounding_has_no_derivative():
    with pytest.raises(NoDerivative, match="computed"):
        derivative(vectors.computed(vectors.inputs("x"), vectors.Rounding(1, 0, 0, 9)), "x")


BOX, POINT = {"x": (-1, 1), "y": (-1, 1)}, {"x": arb(0.3), "y": arb(-0.7)}


def carried_out(text, networks):
    return Problem.of(text, Domain(BOX), networks=networks).formulas[0]


def require_true_derivatives(operand, networks):
    """A derivative with jumps has no further one."""
    for along in ("x", "y", "x, y", "y, 2", "x, 3"):
        text = f"diff({operand}, {along})"
        found, true = carried_out(text, networks), series.value(parse(text, BOX, networks), POINT, networks)
        assert abs(oracle.value(found, POINT) - true) < 1e-200
        if has_jumps([found]) and along != "x":
            break


@pytest.mark.parametrize("activation", [None, SOFTPLUS, *dict.fromkeys(examples.DEEP_ACTIVATIONS)])
def test_the_derivatives_of_a_layer_are_those_of_its_series(activation):
    networks = {"V": examples.network(np.random.default_rng(81), 2, 4, activation, outputs=2)}
    require_true_derivatives("V[1]", networks)
    require_true_derivatives("V(x*y, 0.25)[0]*V(V[0], sin(x))[1] + V(1, 2)[0]", networks)


@pytest.mark.parametrize("seed", range(24))
def test_the_derivatives_of_a_deep_network_are_those_of_its_series(seed):
    activations = ("tanh", "logistic", "erf", SOFTPLUS) if seed % 2 else examples.DEEP_ACTIVATIONS
    networks = {"V": examples.deep_network(np.random.default_rng([82, seed]), 2, activations=activations)}
    require_true_derivatives("V - V(y, 0.5)", networks)


@pytest.mark.parametrize("text", ["sin(x)/x", "(1 - cos(x))/x^2*y", "1/x - 1/expm1(x)", "exp(x/sinh(x))"])
def test_the_derivatives_of_a_continued_quotient_are_those_of_its_series(text):
    require_true_derivatives(text, {})


@pytest.mark.parametrize(
    ("text", "true"),
    [
        ("root(w^3 - 2 - x*y, w, 0, 2)", "cbrt(2 + x*y)"),
        ("integral(exp(x*t), t, y*x, 1 + x)", "(exp(x*(1 + x)) - exp(x*y*x))/x"),
    ],
)
def test_the_derivative_of_a_root_or_an_integral_is_that_of_its_closed_form(text, true):
    slope = float(series.value(parse(f"diff({true}, x)"), POINT))
    assert sample(derivative(parse(text), "x"), {"x": 0.3, "y": -0.7}) == pytest.approx(slope, rel=1e-10)


def test_a_derivative_is_a_small_multiple_of_the_network_however_wide_that_is():
    def size(width):
        networks = {"V": examples.network(np.random.default_rng(83), 2, width, "tanh")}
        return len(walk([carried_out("diff(V, x, 2)", networks)]))

    assert size(3) == size(300) < 40


STEP_AT_ONE = ["where(t >= 1, 5, 0)", "where(t > 1, 5, 0)", "where(t < 9, where(t >= 1, 5, 0), 0)"]


@pytest.mark.parametrize("g", [*STEP_AT_ONE, "integral(where(t >= 1, 5, 0), s, 0, 1)"])
@pytest.mark.parametrize(("ends", "slopes"), [("0, x", (0, 5)), ("x, 2", (-5, 0))])
def test_an_integral_has_both_slopes_where_an_end_meets_a_jump_of_the_integrand(g, ends, slopes):
    (slope,) = Problem.of(f"diff(integral({g}, t, {ends}), x)", {"x": (0, 2)}).formulas
    found = evaluate(slope, {"x": Interval(np.float64(1), np.float64(1))})
    assert found.lo <= slopes[0] and found.hi >= slopes[1]


def test_the_slope_at_a_single_value_looks_to_both_sides_of_it():
    (slope,) = Problem.of("diff(where(x >= 0, x, -x), x)", {"x": (0, 0)}).formulas
    found = evaluate(slope, {"x": Interval(np.float64(0), np.float64(0))})
    assert found.lo <= -1 and found.hi >= 1
    for at in (0, 1000.5):
        with pytest.raises(InputError, match="jumps by 1"):
            Problem.of(f"diff(where(x >= {at}, 1, 0), x)", {"x": (at, at)})
        assert Problem.of(f"diff(where(x >= {at}, 1, 0), x)", {"x": (at + 0.5, at + 0.5)}).formulas == (ZERO,)
        assert Problem.of(f"diff(where(x >= {at}, 1, 0), x)", {"x": (at, at + 1)}).formulas == (ZERO,)
