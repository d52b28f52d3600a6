import contextlib
import itertools
import math
from fractions import Fraction

import examples
import mpmath
import numpy as np
import oracle
import pytest
from checking import between, comparisons, contains, ends, holds, pushes, roughly
from examples import Patience, pick
from flint import arb
from hypothesis import strategies as st
from mpmath import libmp

from constructive.checker.kernel import functions
from constructive.checker.kernel.functions import enclose_boxes, evaluate
from constructive.checker.kernel.intervals import Interval, Unbounded
from constructive.claims.problem import Problem
from constructive.errors import OutOfTime
from constructive.formula import number, parse, variable
from constructive.formula.table import FUNCTIONS
from constructive.formula.tree import Formula
from constructive.formula.vectors import Rounding, activated, affine, components, computed, inputs

X = variable("x")
UNARY = [Formula(op, (X,)) for op in (*FUNCTIONS, "xlogx", "sign", "neg")]
UNARY += [X ** Fraction(a) for a in ("0", "2", "3", "-1", "-2", "1/2", "-3/2", "7/10", "-1/3")] + [X * X, parse("pi*x")]
BINARY = [parse(text) for text in ("x+y", "x-y", "x*y", "x/y", "x^y", "min(x,y)", "max(x,y)")]
# mpmath's own intervals miss at short dyadic numbers near 0 and 1.
SHORT = [base + sign * Fraction(3 - k % 3, 2**k) for base in (0, 1) for sign in (-1, 1) for k in range(1, 130, 3)]
NUMBERS = st.sampled_from([Fraction(0), Fraction(1), Fraction(-1), *SHORT]) | st.fractions(-12, 12, max_denominator=999)
PRECISIONS = st.sampled_from([24, 53, 113])


def check_value(formula, box, point, prec):
    """Hold the enclosure on the box to the value at the point. Return whether there were both to compare."""
    try:
        true = oracle.value(formula, point)
        found = evaluate(formula, box, prec)
    except (oracle.Undefined, Unbounded):
        return False
    assert holds(found, true) and found.prec == prec, point
    return True


@pytest.mark.parametrize("formula", UNARY, ids=lambda f: f"{f.op}{f.value or ''}")
def test_a_function_contains_its_values(formula):
    def trial(xs, prec):
        box = {"x": between(min(xs), max(xs), prec)}
        return sum(check_value(formula, box, {"x": x}, prec) for x in xs)

    xs = st.lists(NUMBERS, min_size=2, max_size=3)
    assert comparisons(trial, 80, xs=xs | xs.map(lambda xs: list(map(abs, xs))), prec=PRECISIONS) >= 20


@pytest.mark.parametrize("formula", BINARY, ids=str)
def test_an_operation_contains_its_values(formula):
    def trial(xs, ys, prec):
        box = {"x": between(min(xs), max(xs), prec), "y": between(min(ys), max(ys), prec)}
        return sum(check_value(formula, box, {"x": x, "y": y}, prec) for x in xs for y in ys)

    members = st.lists(NUMBERS, min_size=1, max_size=3)
    assert comparisons(trial, 60, xs=members, ys=members, prec=PRECISIONS) >= 30


@pytest.mark.parametrize("formula", UNARY, ids=lambda f: f"{f.op}{f.value or ''}")
def test_a_value_at_a_point_is_contained_and_narrow(formula):
    compared = 0
    for x in [*SHORT, Fraction(3.4585), Fraction(-29, 4), Fraction(31, 4), Fraction(12)]:
        for prec in (53, 113):
            x = Fraction(float(x))
            try:
                true = oracle.value(formula, {"x": x})
            except oracle.Undefined:
                continue
            low, high = ends(evaluate(formula, {"x": Interval.of(x, prec)}, prec))
            assert oracle.within(true, low, high), x
            assert high - low <= max(-low, high) / 2 ** (prec - 9) or (formula.op, x) == ("sign", 0), x
            compared += 1
    assert compared >= 250


def test_a_long_operand_of_log_is_rounded_first():
    x = Fraction(1, 4) + Fraction(1, 2**80)
    assert holds(evaluate(parse("log(x)"), {"x": Interval.of(x, 300).with_prec(53)}, 53), oracle.ball(x).log())


def test_extremes_inside_an_interval_are_found():
    for text, low, high, least, most in [
        ("sin(x)", 1, 5, -1, 1),
        ("cosh(x)", -1, 0.5, 1, math.cosh(1)),
        ("x*log(abs(x))", -1, 1, -1 / math.e, 1 / math.e),
        ("x^0.7", -1, 1, 0, 1),
    ]:
        formula = Problem.of(text).formulas[0]
        assert [float(end) for end in ends(evaluate(formula, {"x": between(low, high, 64)}, 64))] == pytest.approx(
            [least, most]
        )


@pytest.mark.parametrize("text", ["1/x", "log(x)", "log1p(x-1)", "tan(2*x)", "x^-2", "x^(x-1)", "x^x", "x^-0.5"])
def test_what_may_be_undefined_is_nan(text):
    assert all(map(mpmath.isnan, enclose_boxes(parse(text), [{"x": (number(0), number(1))}])[0]))


def test_a_limit_is_enclosed_through_its_zero():
    formula = Problem.of("(1-cos(x))/x^2", {"x": (-1, 1)}).formulas[0]
    for low, high in [(-0.5, 0.25), (0.25, 0.25), (0.125, 0.5)]:
        found = evaluate(formula, {"x": between(low, high, 64)}, 64)
        assert holds(found, oracle.value(formula, {"x": low})) and holds(found, oracle.value(formula, {"x": high}))
        assert 0.4 < ends(found)[0] <= ends(found)[1] <= 0.5


def test_overflow_and_huge_arguments_are_quick_and_true():
    def at(text, x):
        return enclose_boxes(parse(text), [{"x": (number(x), number(x))}])[0]

    assert at("exp(exp(x))", 100)[1] == mpmath.inf
    assert at("exp(-exp(x))", 100)[0] == 0 < at("exp(-exp(x))", 100)[1] < 1e-300
    assert at("sin(exp(x))", 10**9) == (-1, 1)
    assert at("tanh(exp(exp(x)))", 100)[1] == 1
    assert holds(evaluate(parse("sin(1e300)"), {}, 1024), oracle.ball(10**300).sin())


@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions_round_outward_at_short_dyadic_points(name):
    points = [k * 2.0**-j for k in (1, 3) for j in range(2, 50, 3)]
    for x, prec in itertools.product(points + [1 - x for x in points], (10, 53)):
        assert contains(functions.FUNCTIONS[name](Interval.of(x, prec)), oracle.FUNCTIONS[name](arb(x)))


def test_what_mpmath_gives_is_not_trusted_to_its_last_bits():
    for k in (1, -1):
        claimed = libmp.from_int(k)
        assert all(contains(functions._widened(claimed, claimed, 53), k + e * arb(2) ** -70) for e in (1, -1))


def test_the_series_of_erf_is_summed_outward(monkeypatch):
    sums, honest = [], Interval.scaled
    monkeypatch.setattr(Interval, "scaled", lambda *args: sums.append(args) or honest(*args))
    for x in (2.0**-30, 0.5, 1.5, 3, 4):
        functions.FUNCTIONS["erf"](Interval.of(x, 20))
        low, high, exponent, prec = sums.pop()
        assert prec == 20
        assert low <= arb(x).erf() * arb.pi().sqrt() / (2 * x) * arb(x * x).exp() / arb(2) ** exponent <= high


@pytest.mark.parametrize("error", [0, 2.0**-6])
def test_a_deep_graph_is_enclosed_however_it_rounds(error):
    rng, compared = np.random.default_rng(75), 0
    for _ in range(30):
        (graph,) = examples.deep_network(rng, 2).graph("xy")
        graph, corner = roughly(graph, error) if error else graph, rng.uniform(-1, 1, 2)
        far, prec = corner + pick(rng, [0, 0, 0.1]), pick(rng, [12, 64])
        box = {name: between(low, high, prec) for name, low, high in zip("xy", corner, far, strict=True)}
        with contextlib.suppress(Unbounded):
            found = evaluate(graph, box, prec)
            for point, move in itertools.product((corner, far), pushes(rng, 1)):
                assert holds(found, oracle.value(graph, dict(zip("xy", point, strict=True)), move))
                compared += 1
    assert compared >= 200


def test_a_rounding_is_enclosed_sharply_for_each_entry():
    layer = computed(affine(inputs("xy"), [[1, 1], [0, 2]], [-1, 0]), Rounding(0.25, 0.0, 0.125, 99.0))
    box = {"x": between(-4, 1, 64), "y": between(1, 1, 64)}
    assert [ends(evaluate(entry, box, 64)) for entry in components(layer)] == [(-5.625, 2.625), (1.375, 2.625)]
    assert ends(evaluate(layer, box, 64)) == (-5.625, 2.625)


@pytest.mark.parametrize("side", [-1, 1])
def test_mpmath_may_err_by_as_much_as_the_proof_allows(side, monkeypatch):
    """Its answer has 30 more bits than ours. Here it is on the wrong side of one of our numbers, by 2¹⁹ last places."""
    true = Fraction(3, 4) - side * Fraction(1, 2**200)

    def answer(prec):
        return Interval.of(Fraction(3, 4) + side * Fraction(2) ** (19 - prec), 999).lo

    monkeypatch.setattr(functions.libelefun, "mpf_pi", answer)
    monkeypatch.setattr(functions.libmpi, "mpi_cos_sin", lambda x, prec: [(answer(prec), answer(prec))] * 2)
    one = Interval.of(1, 53)
    found = [functions.pi.__wrapped__(53), functions._from_mpmath(lambda x, prec, _: answer(prec), one)]
    assert all(contains(x, true) for x in (*found, *functions.cos_sin(one)))


def test_a_wave_of_a_huge_argument_keeps_the_precision():
    assert [x.prec for x in functions.cos_sin(Interval.scaled(1, 1, 10**6, 53))] == [53, 53]


def test_the_deadline_is_heeded_for_each_box_and_each_neuron():
    with pytest.raises(OutOfTime):
        enclose_boxes(parse("x"), [{"x": (number(0), number(1))}] * 9, Patience(4))
    with pytest.raises(OutOfTime):
        evaluate(activated(inputs("x" * 9), "tanh"), {"x": between(0, 1, 53)}, 53, Patience(4))


def test_mpmath_adds_no_operand_that_is_longer_than_the_precision(monkeypatch):
    excesses, honest = [], functions.libmpi.mpi_add

    def add(x, y, prec):
        excesses.extend(length - prec for *_, length in (*x, *y))
        return honest(x, y, prec)

    monkeypatch.setattr(functions.libmpi, "mpi_add", add)
    evaluate(roughly(affine(inputs("x"), [[0.1]], [0.3]), 0.1), {"x": between(0, 1, 24)}, 24)
    assert max(excesses) == 0


@pytest.mark.parametrize("name", ["sign", "step"])
@pytest.mark.parametrize(("low", "high"), [(-2, -1), (-1, 1), (1, 2)])
def test_a_jump_hands_on_the_precision_of_its_argument(name, low, high):
    assert functions.FUNCTIONS[name](Interval.scaled(low, high, 0, 77)).prec == 77
