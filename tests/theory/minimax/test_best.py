from fractions import Fraction
from itertools import pairwise

import mpmath
import numpy as np
import pytest
from flint import arb, ctx, fmpq
from scipy.optimize import linprog

import constructive as cn
from constructive.theory.minimax.space import Space

BOTH_SIDES = {"x": (-1, 1)}


@pytest.mark.parametrize(
    ("f", "degree", "domain", "error", "rtol"),
    [
        ("abs(x)", 2, BOTH_SIDES, "0.125", 1e-6),
        ("abs(x)", 3, BOTH_SIDES, "0.125", 1e-18),
        ("sqrt(x)", 1, None, "0.125", 1e-9),
        ("x^8", 7, BOTH_SIDES, "0.0078125", 1e-6),
        ("x^41", 40, BOTH_SIDES, "9.094947017729282379150390625e-13", 1e-6),
        ("sin(x)", 0, {"x": (0, "pi/2")}, "0.5", 1e-6),
        ("sin(100*x)", 10, BOTH_SIDES, "1", 1e-6),
        ("abs(x - 0.3)^0.25", 0, {"x": (0, 1.3)}, "0.5", 1e-6),
        # Chebyshev: 1/(a − x) has the least error (a − √(a² − 1))ⁿ/(a² − 1), which is 10⁻ⁿ/4.95² here.
        ("4.95^2/(5.05 - x)", 25, BOTH_SIDES, "1e-25", 1e-6),
    ],
)
def test_known_least_errors_are_enclosed(f, degree, domain, error, rtol):
    best = cn.best_polynomial(f, degree, domain, rtol=rtol)
    with mpmath.workprec(300):
        assert best.lower <= mpmath.mpf(error) <= best.upper <= best.lower + rtol * best.upper


def test_the_coefficients_alternate_at_the_points(monkeypatch):
    monkeypatch.setattr(ctx, "prec", 400)
    best = cn.best_polynomial("exp(x)", 14, {"x": (1, 2)})

    def ball(q):
        return arb(fmpq(q.numerator, q.denominator))

    errors = [float(ball(x).exp() - ball(sum(c * x**k for k, c in enumerate(best.coefficients)))) for x in best.points]
    assert len(errors) == 16 and all(a * b < 0 for a, b in pairwise(errors))
    assert all(best.lower * (1 - 1e-15) <= abs(e) <= best.upper for e in errors)
    assert best([1.25, 1.5]) == pytest.approx(np.exp([1.25, 1.5]), 1e-14)


def test_the_formula_is_the_polynomial():
    best = cn.best_polynomial("abs(x)", 20, BOTH_SIDES)
    error = cn.theory.sup_distance("abs(x)", best.formula, BOTH_SIDES)
    assert best.lower <= error.upper and error.lower <= best.upper


def test_a_spike_between_the_samples_counts():
    assert 0.499 < cn.best_polynomial("exp(x) + exp(-(1e7*(x - 0.3123))^2)", 5).lower <= 0.5001


def test_a_polynomial_is_its_own_best():
    best = cn.best_polynomial("(x - 1/3)^2", 3, {"x": (1, "pi")})
    assert best.upper == 0 and best.coefficients == (Fraction(1, 9), Fraction(-2, 3), 1, 0)


def test_an_error_that_may_be_zero_needs_atol():
    with pytest.raises(cn.NotReached, match="atol"):
        cn.best_polynomial("pi*x", 1)
    best = cn.best_polynomial("pi*x", 1, atol=1e-30)
    assert best.lower == 0 and best.upper <= 1e-30


def test_a_degree_far_beyond_atol_needs_no_lower_bound():
    assert cn.best_polynomial("exp(x)", 80, BOTH_SIDES, atol=1e-12).error in cn.Enclosure(0, 1e-12)


def test_a_jump_is_named():
    with pytest.raises(cn.NotReached, match="jumps"):
        cn.best_polynomial("where(x < 0.3, x, x + 0.1)", 3)


@pytest.mark.parametrize(
    ("f", "degree", "options", "reason"),
    [
        ("x*y", 1, {}, "one variable"),
        ("x", -1, {}, "degree"),
        ("x", 10**9, {}, "limit"),
        ("log(x)", 1, {}, "undefined"),
        ("x", 1, {"rtol": 0}, "rtol"),
        ("x", 1, {"domain": {"x": (1, 1)}}, "length"),
        ("x", [], {}, "empty"),
        ("x", [1, 1], {}, "twice"),
        ("x", [1.5], {}, "whole number"),
        ("x", 1, {"weight": "y"}, "the weight cannot be used"),
        ("exp(x)", 3, {"weight": "1/x"}, "undefined at x = 0"),
        ("log(x)", [0, 2], {"weight": "1/f", "domain": {"x": (0.5, 2)}}, "shift it to 0"),
        ("x", 1, {"where": "x > 2"}, "empty"),
    ],
)
def test_bad_input(f, degree, options, reason):
    with pytest.raises(cn.InputError, match=reason):
        cn.best_polynomial(f, degree, **options)


@pytest.mark.parametrize(
    ("f", "degree", "domain", "options", "error"),
    [
        # The best constant for the relative error on [m, M] errs by (M − m)/(M + m).
        ("x", 0, {"x": (1, 3)}, {"weight": "1/f"}, Fraction(1, 2)),
        ("1/x", 0, {"x": (1, 3)}, {"weight": lambda x: -x}, Fraction(1, 2)),
        # 1 − x·p(x) is least for T₃(2 − x)/T₃(2).
        ("1/x", 2, {"x": (1, 3)}, {"weight": "1/abs(f)"}, Fraction(1, 26)),
        ("1", [1, 2, 3], {"x": (1, 3)}, {}, Fraction(1, 26)),
        # x⁷ − p is T₇/64. With the weight 1/x, x⁶ − p/x is T₆/32.
        ("x^7", [1, 3, 5], None, {}, Fraction(1, 64)),
        ("x^7", 5, BOTH_SIDES, {"weight": "1/x"}, Fraction(1, 32)),
        # x⁴ − p is U₄/16, and √(1 − x²)·U₄ is a sine.
        ("x^4", 3, BOTH_SIDES, {"weight": "sqrt(1 - x^2)"}, Fraction(1, 16)),
        ("x/abs(x)", 2, BOTH_SIDES, {"where": "abs(x) >= 0.25"}, Fraction(3, 5)),
        # Without the Haar condition: every such polynomial is 0 at 0, or has one value at ±1.
        ("cos(x)", [1, 2], BOTH_SIDES, {}, 1),
        ("x + x^2", [0, 2], BOTH_SIDES, {}, 1),
    ],
)
def test_known_least_errors_with_powers_weights_and_gaps(f, degree, domain, options, error):
    best = cn.best_polynomial(f, degree, domain, **options)
    assert error in best.error and best.upper - best.lower <= 1e-6 * best.upper
    assert all(power in best.powers for power, c in enumerate(best.coefficients) if c)


@pytest.mark.parametrize("powers", [[0, 1, 2, 3, 4], [0, 1, 4, 7], [1, 2, 5], [0, 3, 6], [2, 3]])
@pytest.mark.parametrize("weight", ["1", "1/f", "x - 0.2"])
def test_a_linear_program_on_a_grid_agrees(powers, weight):
    best = cn.best_polynomial("2 + sin(3*x)", powers, {"x": (-1, 1.5)}, weight=weight, where="abs(x - 0.75) >= 0.25")
    x = np.append(np.linspace(-1, 0.5, 601), np.linspace(1, 1.5, 201))
    f = 2 + np.sin(3 * x)
    w = {"1": np.ones_like(x), "1/f": 1 / f, "x - 0.2": x - 0.2}[weight]
    rows = np.vstack([sign * w[:, None] * x[:, None] ** powers for sign in (1, -1)])
    system, costs = np.column_stack([rows, -np.ones(len(rows))]), [0] * len(powers) + [1]
    least = linprog(costs, system, np.append(w * f, -w * f), bounds=(None, None)).fun
    assert least * (1 - 1e-6) <= best.upper and best.lower <= least * (1 + 1e-3)
    assert np.abs(w * (best(x) - f)).max() <= best.upper * (1 + 1e-12)


@pytest.mark.parametrize(
    ("f", "degree", "options", "parity"),
    [
        ("cos(x)", 9, {}, 0),
        ("atan(x)", 20, {}, 1),
        ("sin(x)", 15, {"weight": "1/f"}, 1),
        ("x/abs(x)", 9, {"where": "x^2 > 0.5"}, 1),
    ],
)
def test_a_symmetry_is_exact(f, degree, options, parity):
    best = cn.best_polynomial(f, degree, {"x": ("-pi/3", "pi/3")}, **options)
    assert all(best.coefficients[parity::2]) and not any(best.coefficients[1 - parity :: 2])


def test_a_slight_asymmetry_counts():
    even, nearly = (cn.best_polynomial(f, 12, BOTH_SIDES) for f in ("cos(x)", "cos(x) + 1e-13*x"))
    assert nearly.lower <= even.upper and even.lower <= nearly.upper
    assert float(nearly.coefficients[1]) == pytest.approx(1e-13, 1e-5, 0)


def test_a_relative_error_forces_a_root_where_f_has_one():
    best = cn.best_polynomial("log(x)", 8, {"x": (0.5, 2)}, weight="1/f")
    x = np.linspace(0.5, 2, 2001)
    assert sum(best.coefficients) == 0
    assert best.lower * 0.999 <= np.abs(best(x) / np.log(x) - 1).max() <= best.upper * (1 + 1e-9)


def test_a_spike_counts_where_the_error_is_beyond_float64():
    assert 0.49e-15 < cn.best_polynomial("exp(x) + 1e-15*exp(-(1e5*(x - 0.3123))^2)", 14).lower < 0.51e-15


def test_a_polynomial_with_other_powers_proves_nothing(monkeypatch):
    monkeypatch.setattr("constructive.theory.minimax.best.Space", lambda _, *rest: Space([0, 1, 2, 3], *rest))
    with pytest.raises(cn.NotReached, match="left the chosen powers"):
        cn.best_polynomial("exp(x)", [0, 1, 3])
