import functools
import math
from fractions import Fraction

import numpy as np
import oracle
import pytest
from checking import comparisons
from examples import floats, hard_floats
from flint import arb, arb_series, ctx
from hypothesis import given

from constructive.prover.enclose import Interval, functions
from constructive.prover.enclose.rounding import ieee

EXPONENTS = [Fraction(text) for text in ("1", "2", "3", "40", "-1", "-2", "-17", "3/2", "-1/2", "1/10", "51/2")]
CASES = {name: (function, oracle.FUNCTIONS[name]) for name, function in functions.TABLE.items()}
CASES |= {f"^{a}": (functions.power(a), functools.partial(oracle.power, exponent=a)) for a in EXPONENTS}
RANGES = {name: (function.range, true) for name, (function, true) in CASES.items()} | {"tan": (functions.tan, arb.tan)}


def extremes(lo, hi):
    """The ends, and each point between them at which some function turns."""
    quarter = arb.pi() / 2
    first = (arb(lo) / quarter).ceil()
    turns = [arb(0), arb(-1).exp(), -arb(-1).exp(), *((first + k) * quarter for k in range(4))]
    return [arb(lo), arb(hi), *(t for t in turns if lo < t < hi)]


def check_ranges(name, low, high):
    """Return how many of the intervals had a finite enclosure that was held to true values."""
    (enclose, true), compared = RANGES[name], 0
    with ieee():
        result = enclose(Interval(np.array(low), np.array(high)))
    for a, b, lo, hi in zip(low, high, result.lo.tolist(), result.hi.tolist(), strict=True):
        values, pole = [], False
        for t in extremes(a, b):
            try:
                values.append(true(t))
            except oracle.Undefined:
                pole |= name.startswith("log") or (name.startswith("^-") and t == 0)
        if name in ("sin", "cos", "tan"):  # a multiple of π/2 is inexact, but the zero there is exact
            values = [arb(0) if value.is_finite() and value.contains(0) else value for value in values]
        if pole or not all(value.is_finite() for value in values):
            assert math.isnan(lo) or math.isnan(hi), (name, a, b)
        elif values and not (name == "tan" and max(-a, b) > 1 and math.isnan(lo)) and not (a < 0 and name == "^-1/2"):
            assert all(oracle.within(value, lo, hi) for value in values), (name, a, b)
            compared += math.isfinite(hi - lo)
            least, most = functools.reduce(arb.min, values), functools.reduce(arb.max, values)
            size = abs(least).max(abs(most))
            if size < 1e300 and (max(-a, b) < 1e6 or name not in ("sin", "cos", "tan")) and len(values) > 1:
                clamped = not CASES.get(name, CASES["exp"])[0].domain[0] <= a or (name[1:] in "cossin" and b > 1)
                slack = size * 1e-11 + (1e-15 if name in ("sin", "cos", "tan", "xlogx") else 1e-300)
                assert clamped or (lo >= least - slack and hi <= most + slack), (name, a, b)
    return compared


@pytest.mark.parametrize("name", RANGES)
def test_a_range_contains_the_true_range_and_is_narrow(name):
    rng = np.random.default_rng(4)
    low = hard_floats(rng, 20)
    high = np.where(rng.random(len(low)) < 0.5, low, low + 10 ** rng.uniform(-17, 1, len(low)))
    assert check_ranges(name, low.tolist(), high.tolist()) >= 120
    check_ranges(name, [-5.0, -0.5], [0.5, 5.0])


def test_every_range_contains_the_true_range_of_any_interval():
    def trial(a, b):
        return sum(check_ranges(name, [min(a, b)], [max(a, b)]) for name in RANGES)

    assert comparisons(trial, 40, a=floats, b=floats) >= 400


@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_no_turn_is_missed_between_neighbouring_floats(name):
    turns = np.rint(2 ** np.random.default_rng(5).uniform(0, 50, 300))
    nearest = np.array([float(k * arb.pi() / 2) for k in (*turns, *-turns)])
    for low, high in ((np.nextafter(nearest, -np.inf), nearest), (nearest, np.nextafter(nearest, np.inf))):
        assert check_ranges(name, low.tolist(), high.tolist()) >= 300
    # With an end far from the turn, only the test of the phase can find it.
    assert check_ranges(name, (nearest - 1).tolist(), np.nextafter(nearest, np.inf).tolist()) >= 200


@pytest.mark.parametrize("name", CASES)
def test_values_are_within_the_error_that_comes_with_them(name):
    function, true = CASES[name]
    points = hard_floats(np.random.default_rng(6), 40)
    points = points[(function.domain[0] <= points) & (points <= function.domain[1])]
    with ieee():
        values, errors = function.values(points)
        assert np.isfinite(values + errors).sum() >= 150
    for x, y, error in zip(points.tolist(), values.tolist(), errors.tolist(), strict=True):
        if math.isfinite(y + error):
            assert oracle.near(true(arb(x)), y, arb(error) + 2.0**-1012), x


def _signed_power(x, exponent):
    sign = x[0].sgn()
    return (x * sign) ** oracle.ball(exponent) * (1 if exponent.denominator == 1 and exponent % 2 == 0 else sign)


SERIES = {name: getattr(arb_series, name) for name in ("exp", "log", "sin", "cos", "asin", "acos", "atan", "erf")}
SERIES |= {f"^{a}": functools.partial(_signed_power, exponent=a) for a in EXPONENTS}
SERIES |= {
    "expm1": arb_series.exp,
    "log1p": lambda x: (1 + x).log(),
    "log2": lambda x: x.log() / arb(2).log(),
    "log10": lambda x: x.log() / arb(10).log(),
    "xlogx": lambda x: x * (x * x).log() / 2,
    "sqrt": arb_series.sqrt,
    "cbrt": functools.partial(_signed_power, exponent=Fraction(1, 3)),
    "sinh": lambda x: (x.exp() - (-x).exp()) / 2,
    "cosh": lambda x: (x.exp() + (-x).exp()) / 2,
    "tanh": lambda x: 1 - 2 / (1 + (2 * x).exp()),
    "logistic": lambda x: 1 / (1 + (-x).exp()),
    "gaussian": lambda x: (-x * x / 2).exp(),
}


@pytest.mark.parametrize("name", CASES)
def test_a_term_bounds_the_taylor_coefficient_on_the_whole_interval(name):
    rng = np.random.default_rng(7)
    low = np.concatenate([rng.uniform(-1, 1, 20), rng.normal(size=20) * 5, [1e-9, 1e-100, 1e100, 700, -800, 30, 700]])
    high = low + np.abs(low) * 10 ** rng.uniform(-9, 0, len(low))
    high[-1] = low[-1]
    h = np.concatenate([10 ** rng.uniform(-3, 0, len(low) - 7), [1e-12, 1e-103, 1e90, 1e-40, 1e20, 1e-3, 1e-40]])
    with ieee():
        bounds = [CASES[name][0].term(Interval(low, high), h, m) + 0 * h for m in range(1, 14)]
    checked, cap, ctx.cap = 0, ctx.cap, 14
    try:
        for a, b, step, column in zip(low.tolist(), high.tolist(), h.tolist(), np.transpose(bounds), strict=True):
            for t in (a, b, (a + b) / 2):
                if not CASES[name][0].domain[0] < t < CASES[name][0].domain[1] or not np.isfinite(column).any():
                    continue
                series = SERIES[name](arb_series([t, step], prec=14))
                for m in (np.flatnonzero(np.isfinite(column)) + 1).tolist():
                    assert series[m].is_finite()
                    assert not abs(series[m]) > arb(column[m - 1]) * (1 + 1e-13) + 2.0**-1060, (a, b, t, m)
                    checked += 1
    finally:
        ctx.cap = cap
    assert checked > 300


@pytest.mark.parametrize("name", ["log", "sqrt", "cbrt", "xlogx", "^-1", "^3/2", "asin", "log1p"])
def test_a_term_is_not_finite_across_a_singularity(name):
    with ieee():
        assert not np.isfinite(CASES[name][0].term(Interval(np.array([-1.0]), np.array([1.0])), np.ones(1), 3))


@given(floats.map(abs), floats.map(abs), floats, floats)
def test_a_general_power_contains_its_corners(a, b, c, d):
    with ieee():
        result = functions.general_power(Interval(*np.sort([a, b])), Interval(*np.sort([c, d])))
    if min(a, b) == 0 and min(c, d) <= 0:
        assert np.isnan(result.lo)
    else:
        assert all(
            oracle.within(oracle.FUNCTIONS["pow"](arb(x), arb(y)), result.lo, result.hi) for x in (a, b) for y in (c, d)
        )


@pytest.mark.parametrize(("exponent", "m"), [("1e-330", 1), ("3", 2), ("3/2", 1), ("-7/5", 1)])
def test_the_term_of_a_power_survives_underflow_and_a_long_exponential(exponent, m):
    a, x = Fraction(exponent), np.append(10 ** np.random.default_rng(19).uniform(-200, 200, 40), [1e-110, 1e-300])
    with ieee():
        bounds = functions.power(a).term(Interval(x, x), np.ones(len(x)), m)
    assert np.isfinite(bounds).sum() >= 20
    for t, bound in zip(x.tolist(), bounds.tolist(), strict=True):
        true = abs(oracle.ball(a if m == 1 else a * (a - 1) / 2)) * oracle.power(arb(t), a - m)
        assert not true > arb(bound) * (1 + 2e-15) + 2.0**-1060


@pytest.mark.parametrize("m", [1, 2, 7, 13, 23])
def test_the_term_of_the_logistic_holds_wherever_its_tail_begins(m, monkeypatch):
    """Cauchy's estimate holds from a distance of m + 1 on, and from there on it falls with the tail."""
    monkeypatch.setattr(functions, "_TAIL", 1)
    monkeypatch.setattr(ctx, "cap", m + 1)
    x = np.append(np.arange(0.25, m + 9, 0.5), [100, 300])
    with ieee():
        bounds = functions.TABLE["logistic"].term(Interval(x, x), np.ones(len(x)), m)
    for t, bound in zip(x.tolist(), bounds.tolist(), strict=True):
        true = abs(SERIES["logistic"](arb_series([-t, 1], prec=m + 1))[m])
        assert true < bound * (1 + 1e-13) and (t < 100 or bound < 50 * true)
