from fractions import Fraction
from itertools import pairwise

import mpmath
import numpy as np
import pytest
from flint import arb, ctx, fmpq

import constructive as cn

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


@pytest.mark.parametrize(
    ("f", "degree", "options", "reason"),
    [
        ("x*y", 1, {}, "one variable"),
        ("x", -1, {}, "degree"),
        ("x", 10**9, {}, "limit"),
        ("log(x)", 1, {}, "undefined"),
        ("x", 1, {"rtol": 0}, "rtol"),
        ("x", 1, {"domain": {"x": (1, 1)}}, "length"),
    ],
)
def test_bad_input(f, degree, options, reason):
    with pytest.raises(cn.InputError, match=reason):
        cn.best_polynomial(f, degree, **options)
