import itertools
from fractions import Fraction

import numpy as np
import oracle
import pytest
from checking import grid
from examples import pick
from flint import arb
from hypothesis import given, settings
from hypothesis import strategies as st

from constructive.checker.kernel.activations import (
    Argument,
    Series,
    arctangent,
    economised,
    logistic,
    named_series,
    relu,
)
from constructive.checker.kernel.models import Space


@settings(max_examples=300)
@given(
    st.integers(-(2**20), 2**20) | st.integers(-(2**17), 2**17),
    st.integers(0, 2**18) | st.integers(0, 2**12),
    st.just(0) | st.integers(0, 2**16),
    st.integers(1, 6),
    st.sampled_from([0, 100]),
)
def test_the_logistic_and_arctangent_series_hold_in_sixteen_bits(c, reach, e, degree, small):
    line = Space(1, degree, 16)
    found = {
        "logistic": logistic(Argument(c, reach, e), line, small, 2**16),
        "atan": arctangent(Argument(c, reach, e), line),
    }
    for name, (series, rest) in found.items():
        for (tau,), slip in itertools.product(grid(1, 4), (-e, e)):
            true = oracle.FUNCTIONS[name](oracle.ball((c + reach * tau + slip) / 2**16)) * 2**16
            assert oracle.near(true, sum(a * tau**k for k, a in enumerate(series)), rest)


@given(st.lists(st.integers(-999, 999), min_size=2, max_size=9), st.integers(1, 4))
def test_a_shortened_series_moves_no_more_than_stated(series, degree):
    short, moved = economised(Series(series, 0), degree)
    assert len(short) <= degree + 1
    for (tau,) in grid(1, 8):
        assert (
            abs(sum(a * tau**k for k, a in enumerate(series)) - sum(a * tau**k for k, a in enumerate(short))) <= moved
        )


@pytest.mark.parametrize("side", [-1, 1])
def test_a_saturated_logistic_is_within_its_tail(side):
    for near in range(40):
        (value,), rest = logistic(Argument(side * (near + 5) << 64, 2 << 64, 3 << 64), Space(1, 4, 64), 2**64, 0)
        true = oracle.FUNCTIONS["logistic"](oracle.ball(side * near)) * 2**64
        assert oracle.near(true, value, rest)
        assert rest <= 2 ** (64 - 1.4 * near)


@pytest.mark.parametrize(("degree", "prec"), [(1, 8), (3, 12), (8, 16), (20, 24), (6, 60)])
def test_the_series_of_the_logistic_function_is_within_its_error(degree, prec):
    rng, unit = np.random.default_rng(52), arb(2) ** -prec
    for _ in range(250):
        c, reach = (int(x * 2**prec) for x in (rng.normal() * pick(rng, [0.1, 2, 9]), 4 * rng.random() ** 3))
        e = pick(rng, [0, 3, 1 << prec - 3, 1 << prec])
        series, rest = logistic(Argument(c, reach, e), Space(1, degree, prec), pick(rng, [0, 1 << prec]), 1 << prec)
        for t, slip in itertools.product((-1, 1), (-e, e)):
            true = oracle.FUNCTIONS["logistic"]((c + reach * t + slip) * unit)
            assert oracle.near(true / unit, sum(a * t**k for k, a in enumerate(series)), rest)


def test_the_series_of_the_logistic_function_pays_for_the_growth_of_its_rounding():
    reach = 35_500  # (2·reach)⁸ is 1.9
    assert logistic(Argument(999, reach, 0), Space(1, 8, 16), 0, 1 << 16)[1] >= 9 * 9 * 3 * (2 * reach / 2**16) ** 8


@pytest.mark.parametrize(("degree", "prec"), [(0, 6), (1, 8), (4, 12), (6, 60)])
def test_the_series_of_the_arctangent_is_within_its_error(degree, prec):
    rng, unit = np.random.default_rng(60), arb(2) ** -prec
    for _ in range(250):
        c, reach = (int(x * 2**prec) for x in (rng.normal() * pick(rng, [0.1, 2]), 4 * rng.random() ** 3))
        e = pick(rng, [0, 0, 1 << prec - 3])
        series, rest = arctangent(Argument(c, reach, e), Space(1, degree, prec))
        for t, slip in itertools.product((-1, 1), (-e, e)):
            true = ((c + reach * t + slip) * unit).atan()
            assert oracle.near(true / unit, sum(a * t**k for k, a in enumerate(series)), rest)


def test_a_shortened_series_moves_no_further_than_it_says():
    rng = np.random.default_rng(53)
    for _ in range(30):
        whole = rng.integers(-999, 999, 6).tolist()
        short, moved = economised(Series(whole, 0), 4)
        assert abs(sum(whole) - sum(short)) <= moved


@pytest.mark.parametrize("slip", [0, 1, 5])
def test_the_rectifiers_series_holds_and_is_within_two_units_of_the_best_line(slip):
    for centre, radius in itertools.product(range(-21, 22), range(20)):
        series, error = relu(Argument(centre, radius, slip))
        kink = [Fraction(-centre, radius)] if abs(centre) < radius else []
        for tau, side in itertools.product([-1, 1, *kink], (-1, 1)):  # the difference is linear between these
            true = max(centre + radius * tau + side * slip, 0)
            assert abs(true - sum(a * tau**k for k, a in enumerate(series))) <= error
        assert error <= slip + (Fraction(radius**2 - centre**2, 4 * radius) + 2 if kink else 0)


@pytest.mark.parametrize("activation", ["logistic", "tanh", "atan"])
@pytest.mark.parametrize(("degree", "prec"), [(1, 6), (2, 16), (5, 40)])
def test_a_named_series_holds_whatever_its_thresholds(activation, degree, prec):
    rng, unit = np.random.default_rng(74), arb(2) ** -prec
    for _ in range(150):
        centre, radius = (int(x * 2**prec) for x in (rng.normal() * pick(rng, [0, 1, 5]), 4 * rng.random() ** 5))
        slip, thresholds = pick(rng, [0, 0, 1 << prec - 2]), [pick(rng, [0, 9, 1 << prec]) for _ in range(2)]
        series, error = named_series(activation, Argument(centre, radius, slip), Space(1, degree, prec), *thresholds)
        for tau, side in itertools.product((-1, 0, 1), (-1, 1)):
            true = oracle.FUNCTIONS[activation]((centre + radius * tau + side * slip) * unit)
            assert oracle.near(true / unit, sum(a * tau**k for k, a in enumerate(series)), error)
