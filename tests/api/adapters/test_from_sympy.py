from fractions import Fraction

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from constructive import Domain, InputError, approximate, prove
from constructive.api.adapters import problem_of
from constructive.formula import parse

x, y = sp.symbols("x y")
PLANE = {x: (-2, 2), y: (-1, 1)}


def agrees(expression):
    problem = problem_of(expression, PLANE)
    points = np.random.default_rng(0).uniform(problem.domain.low, problem.domain.high, (25, 2))
    expected = [float(expression.subs({x: a, y: b})) for a, b in points]
    return problem.sample(points)[:, 0] == pytest.approx(expected, abs=1e-11)


@pytest.mark.parametrize(
    "expression",
    [
        sp.sin(x) / x - 0.1 * y + sp.sqrt(x + 3) - sp.Rational(1, 3),
        -x * y / (2 * (3 + x) ** sp.Rational(3, 2)) - sp.pi * sp.E**-x,
        sp.Max(x, y, 0) + sp.Abs(x) ** 1.5 - 2**y,
        sp.log(x + 3, 2, evaluate=False) + sp.erfc(y) + sp.sinc(x),
        sp.Piecewise((x**2, x < 0), (sp.sin(x), x < sp.pi / 2), (1, True)),
        sp.Piecewise((sp.sin(x) / x, sp.Ne(x, 0)), (1, True)),
        sp.Piecewise((y, (x < -1) | (x > 1)), (y * x**2, True)),
        sp.Piecewise((sp.sqrt(x), x >= 0), (sp.sqrt(-x), x < 0)),
        sp.sign(x) * x**2 + sp.Heaviside(y) * y,
        sp.real_root(x, 3).subs(sp.im(x), 0),
        x * sp.Piecewise((1, x < 0), (2, True)),
        sp.bspline_basis(3, (-2, -1, 0, 1, 2), 0, x),
    ],
    ids=str,
)
def test_the_formula_has_the_values_of_the_expression(expression):
    assert agrees(expression)


@settings(max_examples=15)
@given(
    st.dictionaries(st.integers(-12, 12), st.integers(-3, 3), min_size=1, max_size=4),
    st.sampled_from([sp.Lt, sp.Le]),
)
def test_a_continuous_spline_keeps_its_values(bends, before):
    pieces, branch = [], x
    for knot in sorted(bends):
        pieces.append((branch, before(4 * x, knot)))
        branch = sp.expand(branch + bends[knot] * (4 * x - knot) * (x + y))
    assert agrees(sp.Piecewise(*pieces, (branch, True)))


@pytest.mark.parametrize("text", ["0.1", "0.30000000000000004", "1e-300"])
def test_a_float_means_the_decimal_typed(text):
    assert parse(problem_of(sp.Float(float(text))).function).value == Fraction(text)


def test_a_short_float_means_its_value():
    assert parse(problem_of(sp.Float(1000.1, precision=24)).function).value == Fraction("1000.0999755859375")


def test_a_long_float_keeps_its_digits():
    text = "0.1234567890123456789012345678901"
    assert problem_of(sp.Float(text)).function == text


def test_ends_inequalities_and_lists_may_be_sympy_too():
    ranges = {x: (0, sp.pi / 2), y: sp.Interval(-sp.sqrt(2), 0.5)}
    problem = problem_of(sp.Matrix([x, y]), ranges, (x**2 + y**2 <= 1) & (x > 0.1))
    assert problem.function == ("x", "y")
    assert dict(problem.domain) == {"x": ("0", "0.5*pi"), "y": ("-sqrt(2)", "0.5")}
    assert set(problem.domain.where) == {"x > 0.1", "x^2 + y^2 <= 1"}


def test_the_default_domain_has_the_symbols():
    assert problem_of(sp.Symbol("xy") + sp.Symbol("x10") * sp.Symbol("x2")).domain.names == ("x2", "x10", "xy")
    assert problem_of(sp.Lambda((y, x), x - y)).domain.names == ("y", "x")


@pytest.mark.parametrize(
    ("expression", "said"),
    [
        (sp.zeta(x), "zeta"),
        (sp.besselj(2, x), "order 0 or 1"),
        (sp.LambertW(x, -1), "branch 0"),
        (sp.Integral(sp.Symbol("t", positive=True), (sp.Symbol("t", positive=True), -1, 1)), "assumes"),
        (sp.Integral(x, (x, 0, sp.oo)), "oo"),
        (sp.Function("sin")(x), "undefined function sin"),
        (sp.I * x, "SymPy's I"),
        (x + sp.oo, "oo"),
        (sp.Integral(x, x), "Integral"),
        (sp.Symbol("pi"), "cannot name"),
        (sp.Symbol("x+1"), "cannot name"),
        (sp.Symbol("z"), "z has no range"),
        (sp.Integer(10) ** 5000, "limit"),
        (sp.Piecewise((x, x < 1)), "do not cover"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_real_formula_is_named(expression, said):
    with pytest.raises(InputError, match=said):
        problem_of(expression, PLANE)


@pytest.mark.parametrize("relation", [lambda p: abs(p) <= 0.5, lambda p: p > 0])
def test_an_inequality_that_was_simplified_by_a_broken_assumption_is_refused(relation):
    p = sp.Symbol("p", positive=True)
    for read in (lambda **setting: problem_of("p", **setting), lambda **setting: prove("p > -0.6", **setting)):
        with pytest.raises(InputError, match="assumed to be nonnegative"):
            read(domain={p: (-1, 1)}, where=relation(p))


def test_a_requirement_that_was_simplified_by_a_broken_assumption_is_refused():
    p = sp.Symbol("p", positive=True)
    with pytest.raises(InputError, match="assumed to be nonnegative"):
        approximate("p^2 + 2", 0.1, {"p": (-1, 1)}, require=sp.Function("G")(p) >= abs(p))


def test_two_symbols_never_become_one_variable():
    for a, b in [(sp.Dummy("t"), sp.Dummy("t")), sp.symbols("φ ϕ")]:
        with pytest.raises(InputError, match="would both be the variable"):
            problem_of(a - b)
    assert problem_of(x * sp.Symbol("x", real=True)).function == "x*x"


def test_a_derivative_at_one_point_keeps_the_pieces_beside_it():
    slope = sp.Derivative(sp.Piecewise((1, sp.Eq(x, 0)), (sp.exp(x), True)), x)
    assert "exp(x)" in problem_of(slope, {x: (0, 0)}).function


def test_a_union_is_not_taken_for_an_intersection():
    with pytest.raises(InputError, match="each of which must hold"):
        problem_of(x, PLANE, (x < 0) | (y < 0))


def test_a_threshold_that_cancels_is_placed_rightly_or_refused():
    def larger(k):
        half = sp.exp(k) * (sp.sin(1) ** 2 + sp.cos(1) ** 2 - 1) + sp.S.Half
        return problem_of(sp.Piecewise((x, sp.Lt(half, x, evaluate=False)), (half, True)))

    assert larger(150).formulas[0].variables == {"x"}
    with pytest.raises(InputError, match="sign"):
        larger(400)


T, U = sp.symbols("t u")


@pytest.mark.parametrize(
    "expression",
    [
        sp.besselj(0, x) + sp.besseli(1, y),
        sp.LambertW(x) * sp.erfinv(y),
        sp.gamma(x) - sp.loggamma(y) + sp.atan2(x, -y),
        sp.elliptic_k(x) + sp.elliptic_e(y) + sp.elliptic_e(x, y) + sp.elliptic_f(x, y),
        sp.Integral(sp.exp(-y * T**2), (T, 0, x)),
        sp.Integral(x * y, (x, y, x + 1)),
        sp.Integral(T * sp.cos(U * x), (U, 0, T), (T, 0, y)),
        sp.Integral(sp.Piecewise((T, x > T), (2, True)), (T, 0, 1)),
        sp.Piecewise((x, x < sp.Rational(1, 2)), (y + 2, True)),
        sp.Piecewise((1, x * y <= sp.Rational(1, 8)), (0, True)) + sp.sign(x - y),
    ],
    ids=str,
)
def test_special_functions_integrals_and_jumps_keep_their_values(expression):
    problem = problem_of(expression, {"x": (0.125, 0.875), "y": (0.125, 0.875)})
    for point in [(0.5, 0.25), (0.25, 0.25), (0.75, 0.5)]:
        true = expression.subs(dict(zip((x, y), map(sp.Rational, point), strict=True))).doit()
        assert problem.sample(np.array([point]))[0, 0] == pytest.approx(float(true), rel=1e-9)


def test_a_symbol_that_its_assumption_has_removed_is_still_held_to_it():
    p = sp.Symbol("p", positive=True)
    box = {p: (-1, 1), y: (0, 1)}
    with pytest.raises(InputError, match="p is assumed to be nonnegative"):
        problem_of(sp.sign(p) + y, box)
    with pytest.raises(InputError, match="p is assumed to be nonnegative"):
        prove(sp.sign(p) + y > 0.5, Domain(box))
    for name in "pt":
        with pytest.raises(InputError, match=f"{name} is assumed to be nonnegative"):
            problem_of(sp.Lambda((p, y), sp.sign(p) + y), {name: (-1, 1), "y": (0, 1)})


def test_an_integer_symbol_needs_a_range_of_one_whole_number():
    n = sp.Symbol("n", integer=True)
    assert problem_of(sp.sin(sp.pi * n) + n, {n: (2, 2)}).function == "n"
    with pytest.raises(InputError, match="n is assumed to be integer"):
        problem_of(sp.sin(sp.pi * n) + n, {n: (0.5, 0.5)})
