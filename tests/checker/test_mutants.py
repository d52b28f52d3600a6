"""The checker's parts at a very low precision, where each lost unit of rounding shows (campaign/mutate.py)."""

import contextlib
import importlib
import itertools
import math
from fractions import Fraction

import numpy as np
import oracle
import pytest
from examples import Patience, Unreliable, cube_points, pick
from flint import arb
from mpmath import libmp

from constructive.checker import check, claims, intervals
from constructive.checker.extremes import mean
from constructive.checker.intervals import Interval, Unbounded, fraction
from constructive.checker.layer import Layer, arctangent, economise, logistic
from constructive.checker.models import FIELD, MASK, Model, Space, monomials
from constructive.checker.peaks import _under, peak
from constructive.checker.taylor import Expansion, Value
from constructive.claims.claim import Claim
from constructive.claims.network import Network
from constructive.claims.problem import Problem
from constructive.formula import parse
from constructive.formula.tree import FUNCTIONS


def contains(x, true):
    return oracle.within(oracle.ball(true), fraction(x.lo), fraction(x.hi))


def test_intervals_round_outward():
    rng = np.random.default_rng(50)
    for _ in range(200):
        a, b, c, d = (int(k) for k in (*sorted(rng.integers(-9999, 9999, 2)), *sorted(rng.integers(-9999, 9999, 2))))
        x, y = Interval.scaled(a, b, 0, 6), Interval.scaled(c, d, 0, 6)
        low, high = x.integers(11)
        assert low << 11 <= a and b <= high << 11
        assert contains(Interval.of(Fraction(a, 7), 6), Fraction(a, 7))
        assert fraction(x.width().hi) >= fraction(x.hi) - fraction(x.lo)
        assert all(contains(x | y, k) for k in (a, b, c, d))
        assert contains(x.maximum(y), max(a, c)) and contains(x.maximum(y), max(b, d))
        assert max(a, c) > min(b, d) or (contains(x.within(y), max(a, c)) and contains(x.within(y), min(b, d)))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions_round_outward_at_short_dyadic_points(name):
    points = [k * 2.0**-j for k in (1, 3) for j in range(2, 50, 3)]
    for x, prec in itertools.product(points + [1 - x for x in points], (10, 53)):
        assert contains(intervals.FUNCTIONS[name](Interval.of(x, prec)), oracle.FUNCTIONS[name](arb(x)))


def test_what_mpmath_gives_is_not_trusted_to_its_last_bits():
    for k in (1, -1):
        claimed = libmp.from_int(k)
        assert all(contains(intervals._widened(claimed, claimed, 53), k + e * arb(2) ** -70) for e in (1, -1))


def test_the_series_of_erf_is_summed_outward(monkeypatch):
    sums, honest = [], Interval.scaled
    monkeypatch.setattr(Interval, "scaled", lambda *args: sums.append(args) or honest(*args))
    for x in (0.5, 1.5, 3, 4):
        intervals.FUNCTIONS["erf"](Interval.of(x, 20))
        low, high, exponent, _ = sums.pop()
        assert low <= arb(x).erf() * arb.pi().sqrt() / (2 * x) * arb(x * x).exp() / arb(2) ** exponent <= high


def random_model(rng, space, size, radius, signs=(1,)):
    keys = [key for k in range(space.degree + 1) for key in monomials(space.axes, k).keys]
    terms = {key: int(rng.integers(size)) * pick(rng, signs) for key in keys}
    return Model(space, terms, int(rng.integers(radius + 1)), int(rng.integers(-3, 3)))


def at(model, s):
    """The polynomial's value and the radius."""
    s, unit = list(map(oracle.ball, s)), arb(2) ** model.scale
    terms = (
        math.prod((oracle.power(t, Fraction(key >> FIELD * j & MASK)) for j, t in enumerate(s)), start=arb(c))
        for key, c in model.terms.items()
    )
    return oracle.total(terms) * unit, model.radius * unit


def edges(model, s):
    p, r = at(model, s)
    return p - r, p + r


@pytest.mark.parametrize(("size", "radius"), [(1, 999), (999, 0), (999, 99)])
@pytest.mark.parametrize("space", [Space(1, 0, 16), Space(1, 2, 16), Space(2, 2, 16), Space(1, 3, 60)])
def test_models_hold_in_the_worst_case(space, size, radius):
    rng = np.random.default_rng(51)
    for _ in range(12):
        a, b = (random_model(rng, space, size, radius) for _ in range(2))
        total, product, coarse = a + b, a * b, a.at_scale(a.scale + 4)
        for s in cube_points(rng, space.axes, 0):
            for g, h in itertools.product(edges(a, s), edges(b, s)):
                assert oracle.near(g + h, *at(total, s)) and oracle.near(g * h, *at(product, s))
                assert oracle.near(g, *at(coarse, s)) and contains(a.range(), g)
            for side in (-1, 1):
                assert all(oracle.near(g, *at(a.half(0, side), s)) for g in edges(a, [(s[0] + side) / 2, *s[1:]]))
        if space.axes == 1:
            exact = sum(Fraction(c, (key & MASK) + 1) for key, c in a.terms.items() if not key & 1)
            assert all(contains(a.mean(), (exact + e * a.radius) * Fraction(2) ** a.scale) for e in (-1, 1))


TEXTS = [f"{name}(x)" for name in FUNCTIONS] + [
    "1/x",
    "x^-2.5",
    "x^x",
    "min(x, 1 - x)",
    "max(x^2, 0.3)",
    "abs(x - 0.5)",
]
TEXTS += ["(x - 0.5)*log(abs(x - 0.5))", "sin(3*x - 1.5)/(x - 0.5)", "(1 - cos(4*x - 2))/(x - 0.5)^2"]


@pytest.mark.parametrize("text", TEXTS)
def test_a_formula_is_within_the_radius_of_its_model(text):
    formula = Problem.of(text).formulas[0]
    for degree, reach in itertools.product((2, 5), (3, 20, 90)):
        space = Space(1, degree, 60)
        x = Model(space, {0: 257, space.key(0): reach}, 0, -9)
        model = Expansion(space, {"x": Value(x, x.range())}, Patience())(formula).model
        for s in ([-1], [1], [0.3], [0]):
            assert oracle.near(oracle.value(parse(text), {"x": at(x, s)[0]}), *at(model, s))


@pytest.mark.parametrize(("degree", "prec"), [(1, 8), (3, 12), (8, 16), (20, 24), (6, 60)])
def test_the_series_of_the_logistic_function_is_within_its_error(degree, prec):
    rng, unit = np.random.default_rng(52), arb(2) ** -prec
    for _ in range(250):
        c, reach = (int(x * 2**prec) for x in (rng.normal() * pick(rng, [0.1, 2, 9]), 4 * rng.random() ** 3))
        e = pick(rng, [0, 3, 1 << prec - 3, 1 << prec])
        series, rest = logistic(c, reach, e, Space(1, degree, prec), pick(rng, [0, 1 << prec]), 1 << prec)
        for t, slip in itertools.product((-1, 1), (-e, e)):
            true = oracle.FUNCTIONS["logistic"]((c + reach * t + slip) * unit)
            assert oracle.near(true / unit, sum(a * t**k for k, a in enumerate(series)), rest)


def test_the_series_of_the_logistic_function_pays_for_the_growth_of_its_rounding():
    reach = 35_500  # (2·reach)⁸ is 1.9
    assert logistic(999, reach, 0, Space(1, 8, 16), 0, 1 << 16)[1] >= 9 * 9 * 3 * (2 * reach / 2**16) ** 8


@pytest.mark.parametrize(("degree", "prec"), [(0, 6), (1, 8), (4, 12), (6, 60)])
def test_the_series_of_the_arctangent_is_within_its_error(degree, prec):
    rng, unit = np.random.default_rng(60), arb(2) ** -prec
    for _ in range(250):
        c, reach = (int(x * 2**prec) for x in (rng.normal() * pick(rng, [0.1, 2]), 4 * rng.random() ** 3))
        e = pick(rng, [0, 0, 1 << prec - 3])
        series, rest = arctangent(c, reach, e, Space(1, degree, prec))
        for t, slip in itertools.product((-1, 1), (-e, e)):
            true = ((c + reach * t + slip) * unit).atan()
            assert oracle.near(true / unit, sum(a * t**k for k, a in enumerate(series)), rest)


@pytest.mark.parametrize("size", [1 << 14, 1 << 24])
def test_a_neuron_pays_for_rounding_its_direction(size):
    rng, layer = np.random.default_rng(61), Layer(Network([[1.0] * 3], [0.0], [1.0], 0.0, "t"), 0)
    for v in rng.integers(1, size, (10, 3)).tolist():
        unit = layer._unit(0, 0, v, 0, Expansion(Space(3, 2, 16), {}, Patience()), 0, 0)
        assert abs(sum(v) - unit.series[1] * Fraction(sum(unit.direction), 1 << 16)) <= unit.rest


def test_a_shortened_series_moves_no_further_than_it_says():
    rng = np.random.default_rng(53)
    for _ in range(30):
        whole = rng.integers(-999, 999, 6).tolist()
        short = whole.copy()
        moved = economise(short, 4)
        assert abs(sum(whole) - sum(short)) <= moved


@pytest.mark.parametrize("activation", ["logistic", "tanh", "atan", "t"])
def test_neurons_are_within_the_radius_of_their_model(activation):
    rng, compared = np.random.default_rng(54), 0
    for axes, slip, reach, _ in itertools.product((1, 2, 3), (0, 900), (0, 999, 15000, 99999), range(3)):
        space = Space(axes, 2, 20)
        xs = [Model(space, {0: int(rng.integers(1 << 15)), space.key(j): reach}, slip, -16) for j in range(axes)]
        network = Network(rng.uniform(0.5, 3, (1, axes)), -rng.random(1), [1.0], 0.0, activation)
        cell = Expansion(space, {str(j): Value(x, x.range()) for j, x in enumerate(xs)}, Patience())
        with contextlib.suppress(Unbounded):
            done, rough, left = Layer(network, 0).expand([0], cell, -30, 9)
            assert left or not rough.radius
            for s, side in itertools.product(cube_points(rng, axes, 0), (0, 1)):
                true = oracle.outputs(network, [edges(x, s)[side] for x in xs])[0]
                assert oracle.near(true, *at(rough if left else done, s))
                compared += 1
    assert compared >= 500


@pytest.mark.parametrize("count", [0, 1])
@pytest.mark.parametrize("space", [Space(1, 1, 60), Space(1, 6, 60), Space(2, 3, 60)])
def test_a_peak_bounds_the_model_where_the_constraints_may_hold(space, count):
    rng, compared = np.random.default_rng(55), 0
    for size, signs, radius, slack in itertools.product((1 << 12, 1 << 58), [(1,), (-1,), (1, -1)], (0, 1), (3, 9, 99)):
        f = random_model(rng, space, size, radius * size // 9, signs)
        constraints = [random_model(rng, space, size, radius * size, (1, -1)) for _ in range(count)]
        upper = peak(f, constraints, (-1, 1), 0, (size >> slack) + (size >> 14) + 1, Patience()).upper
        for s in cube_points(rng, space.axes, 6):
            if all(edges(g, s)[1] >= 0 for g in constraints):
                assert upper is not None and not any(abs(g) > upper * arb(2) ** f.scale for g in edges(f, s))
                compared += 1
    assert compared >= 100


def test_a_peak_at_a_corner_survives_the_change_to_chebyshev_form():
    rng = np.random.default_rng(62)
    for bits in range(36, 60):
        f = random_model(rng, Space(1, 6, 60), 1 << bits, 0)
        assert peak(f, [], (1,), 2 * f.norm, f.norm, Patience()).upper >= f.norm


def test_a_bound_on_a_boundary_is_rounded_up():
    assert _under(np.array([[0], [3]]), np.array([[1], [-2]]), 0, 1) >= 1.5  # 3s where s <= 1/2


@pytest.mark.parametrize(
    ("weight", "arithmetic", "u", "eta"), [(0, "float64", 2**-53, 2**-1022), (3, "float32", 2**-24, 0)]
)
def test_the_activation_is_bounded_wherever_a_computed_argument_may_fall(weight, arithmetic, u, eta, monkeypatch):
    allowance = importlib.import_module("constructive.checker.allowance")
    asked, honest = [], allowance.size_and_slope
    monkeypatch.setattr(allowance, "size_and_slope", lambda *args: asked.extend(args[1:3]) or honest(*args))
    allowance.allowance(Problem.of("x").domain, Network([[weight]], [0.0], [1.0]), arithmetic, Patience())
    error = oracle.gamma(2, u) * weight + 2 * eta
    assert oracle.within(-error, *asked) and oracle.within(weight + error, *asked)


def test_a_constraint_that_holds_at_one_point_keeps_that_point():
    rng, space = np.random.default_rng(56), Space(1, 4, 60)
    f = Model(space, {0: 1 << 40, space.key(0): 1 << 40})
    for _ in range(40):
        g = random_model(rng, space, 1 << 58, 0)
        g = Model(space, g.terms | {0: g.terms[0] - g.norm})
        assert peak(f, [g], (1,), 0, 1, Patience()).upper >= 1 << 41


# f, its inequalities and its supremum. Between them the peaks lie in each half, sign and side of a kink.
PEAKS = [(f"{sign}exp(-((x - {c})/1e-3)^2)", (), 1) for sign, c in itertools.product("+-", (0.03, 0.3, 0.61, 0.97))]
PEAKS += [(f"2 - (x - {a})^2 - (y - {b})^2 + abs(x - y)/5", (), 2.08) for a, b in ((0.3, 0.6), (0.6, 0.3))]
PEAKS += [(f"{sign}x*(1.3 - x)", (), 0.4225) for sign in "+-"] + [("x + 2*y", "x^2 + y^2 <= 1", 5**0.5)]


@pytest.mark.parametrize(("text", "where", "supremum"), PEAKS)
@pytest.mark.parametrize("splits", [(), (0, 0, -1, -1, 0, -1, -1)])
def test_no_part_of_the_domain_is_left_out(text, where, supremum, splits, monkeypatch):
    monkeypatch.setattr(claims, "_TASK_WORK", 1)
    problem = Problem.of(text, None, where)
    network = Network(np.zeros((0, len(problem.domain))), [], [])
    for factor, expected in ((0.999, "refuted"), (1.01, "proved")):
        claim = Claim(problem, network, (Fraction(9),), (supremum * factor,), "exact")
        outcome = check(claim, splits, Patience(100_000), Unreliable("fails"))
        assert outcome.status == expected
        if expected == "refuted":
            assert abs(oracle.errors(problem, None, outcome.witness)[0]) >= outcome.lower[0]


def test_the_allowance_counts_and_a_witness_is_one_for_the_network():
    problem, network = Problem.of("x"), Network([[1.0]], [0.0], [2.0], 0.0, "ramp")
    for bound, expected in ((1 + 1e-8, "undecided"), (1.001, "proved"), (0.999, "refuted")):
        outcome = check(Claim(problem, network, (Fraction(9),), (bound,), "float32"), (), Patience(100_000))
        assert outcome.status == expected
    outcome = check(Claim(problem, network, (Fraction(9),), (0.3,), "exact"), (), Patience(100_000))
    assert oracle.errors(problem, network, outcome.witness)[0] >= outcome.lower[0] >= 0.3
    network = Network([[1.0]], [0.0], [-2.0], 0.0, "ramp")
    outcome = check(Claim(problem, network, (Fraction(9),), (2.0,), "exact"), (), Patience(100_000))
    assert outcome.status == "refuted"


def test_a_mean_keeps_the_cells_that_had_no_enclosure_at_first():
    lower, upper = mean(Problem.of("1/(x^2 - x + 0.3)"), 1e-3, Fraction(0), Patience(100_000))
    assert float(lower) <= oracle.value(parse("2*sqrt(20)*atan(sqrt(5))"), {}) <= float(upper)


def test_an_interval_is_not_judged_by_one_end():
    for x in (Interval.scaled(-1, 0, -2, 53), Interval.scaled(0, 1, -2, 53)):
        assert not x.sign and (x.lowest().hi, x.highest().lo) == (x.lo, x.hi)
        assert contains(intervals.cos_sin(x)[0], arb(0.25).cos())
        assert contains(abs(x) ** Fraction(1, 3), arb(0.25).root(3))
    assert contains(intervals.cos_sin(Interval.scaled(-4, 0, 0, 53))[1], arb(-4).sin())
    assert not (Interval(libmp.fninf, libmp.fone, 53).finite or Interval(libmp.fone, libmp.finf, 53).finite)
    assert intervals.enclose_boxes(parse("x"), [{"x": (parse("1"), parse("2"))}]) == [(1, 2)]


def test_a_quotient_is_modelled_on_the_whole_of_a_wide_cell():
    space = Space(1, 6, 60)
    x = Model(space, {space.key(0): 4})
    model = Expansion(space, {"x": Value(x, x.range())}, Patience())(Problem.of("(x + x^9)/x").formulas[0]).model
    assert oracle.near(arb(1 + 4**8), *at(model, [1]))


def test_the_error_at_a_witness_is_rounded_down():
    claim = Claim(Problem.of("1 - exp(-1000)"), Network([[0.0]], [0.0], [0.0]), (Fraction(9),), (0.5,), "exact")
    assert 0.5 < check(claim, (), Patience(100_000)).lower[0] < 1
