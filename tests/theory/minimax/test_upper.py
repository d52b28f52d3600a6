from fractions import Fraction

import numpy as np
import pytest
from numpy.polynomial import Chebyshev

import constructive as cn
from constructive.formula import parse
from constructive.runtime.budget import Deadline
from constructive.theory.minimax.upper import is_bounded, plan_for, series_is_bounded


@pytest.mark.parametrize("degree", [0, 1, 2, 7, 20, 31])
def test_a_series_is_bounded_by_its_peak_and_by_nothing_less(degree):
    for coefficients in np.random.default_rng(degree).normal(size=(20, degree + 1)):
        series = Chebyshev(coefficients)
        peak = np.abs(series(np.append(np.clip(series.deriv().roots().real, -1, 1), [-1, 1]))).max()
        assert series_is_bounded(coefficients, peak * (1 + 1e-8))
        assert not series_is_bounded(coefficients, peak * (1 - 1e-13))


@pytest.mark.parametrize(
    ("error", "high"),
    [("exp(x) - 1 - x - x^2/2 - x^3/6", "2^-12"), ("sin(20*x)*(x - 3)/(1 + x^2)", 2), ("x*exp(-x)", 9)],
)
def test_an_error_is_bounded_by_its_norm_and_by_nothing_less(error, high):
    domain = cn.Domain({"x": (0, high)})
    low, high = cn.sup_norm(error, domain, rtol=1e-12).ends

    def holds(bound, slack):
        return is_bounded(domain, parse(error), bound, slack, plan_for(4, 128), 6, Deadline())

    assert holds(high * Fraction(1 + 1e-7), high / 10**8)
    assert not any(holds(low * Fraction(1 - 1e-12), slack) for slack in (high / 10**8, high / 100, high))


def test_a_spike_that_is_all_remainder_counts():
    spike, half = parse("exp(-(1e6*(x - 0.3))^2)"), Fraction(1, 2)
    assert not is_bounded(cn.Domain({"x": (0, 1)}), spike, half * 3 / 2, half * 4, plan_for(4, 128), 2, Deadline())
