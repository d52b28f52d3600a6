import contextlib
import itertools
from dataclasses import replace
from fractions import Fraction

import examples
import numpy as np
import oracle
import pytest
from checking import allows, at, comparisons, edges, grid, holds, modeller, place, pushes, remainder, roughly
from examples import Patience, cube_points, pick
from flint import arb
from hypothesis import strategies as st

from constructive.checker.kernel.formulas import Modeller, Value
from constructive.checker.kernel.intervals import Interval, Unbounded
from constructive.checker.kernel.models import Space, TaylorModel
from constructive.claims.problem import Problem
from constructive.formula import parse
from constructive.formula.table import FUNCTIONS
from constructive.formula.tree import switch, walk
from constructive.formula.vectors import (
    Rounding,
    activated,
    affine,
    components,
    computed,
    entrywise,
    gaussians,
    hidden_layers,
    inputs,
    stack,
)

TEXTS = [f"{name}(x)" for name in FUNCTIONS]
TEXTS += ["1/x", "x^-3", "x^5", "x^0", "x^0.7", "x^-2.5", "x^12.5", "2^x", "x^x", "x*log(x)", "cbrt(-x)", "(-x)^-1"]
TEXTS += ["sin(3*x)/x", "(1-cos(x))/x^2", "(x-sin(x))/x^3", "log(x+0.5)/(x-0.5)", "sin(pi*x)/(x*(1-x))"]
TEXTS += ["min(x, x^2)", "max(sin(x), 0.3)", "exp(-x^2)/(2+abs(x-1))", "(exp(20*x)-1)/(exp(3*x)-1)"]
CENTRES = st.fractions(-2, 2, max_denominator=37)
REACHES = st.sampled_from([Fraction(1, k) for k in (1, 2, 3, 5, 16, 100)])
RANGES = st.tuples(CENTRES, REACHES)


def formula_of(text):
    return Problem.of(text, {"x": (-3, 3), "y": (-3, 3)}).formulas[0]


def check_model(formula, space, box, steps, sides=(), where=lambda point: True):
    """Hold the model and the range to the formula on a grid. Return the number of points compared."""
    try:
        model, span = modeller(space, box, sides)(formula)
    except Unbounded:
        return 0
    compared = 0
    for s in grid(space.axes, steps):
        try:
            true = oracle.value(formula, place(box, s))
        except oracle.Undefined:
            continue
        if true.is_finite() and where(place(box, s)):
            assert allows(model, s, true) and holds(span, true), s
            compared += 1
    return compared


@pytest.mark.parametrize("text", TEXTS)
def test_a_function_is_within_its_model(text):
    def trial(x, degree, prec):
        return check_model(formula_of(text), Space(1, degree, prec), {"x": x}, 6)

    assert comparisons(trial, 40, x=RANGES, degree=st.integers(1, 6), prec=st.sampled_from([24, 64])) >= 40


@pytest.mark.parametrize("text", TEXTS)
def test_the_model_of_a_smooth_function_is_narrow_and_true(text):
    box, space = {"x": (Fraction(5, 8), Fraction(1, 1024))}, Space(1, 8, 128)
    assert check_model(formula_of(text), space, box, 4) == 5
    assert remainder(modeller(space, box)(formula_of(text)).model) < 1e-15


@pytest.mark.parametrize("text", ["sin(3*x)/x", "(1-cos(x))/x^2", "(x-sin(x))/x^3", "expm1(x)/sin(x)"])
def test_the_model_of_a_limit_is_narrow_at_its_zero(text):
    box, space = {"x": (Fraction(1, 3000), Fraction(1, 1024))}, Space(1, 8, 128)
    assert check_model(formula_of(text), space, box, 8) == 9
    assert remainder(modeller(space, box)(formula_of(text)).model) < 1e-20


@pytest.mark.parametrize("text", ["x^y", "x/(3+y*x)", "sqrt(x^2+y^2)", "max(x*y, x-y)", "atan(x*y)*sin(x)/x"])
def test_two_variables(text):
    def trial(x, y, degree):
        return check_model(formula_of(text), Space(2, degree, 64), {"x": x, "y": y}, 3)

    assert comparisons(trial, 30, x=RANGES, y=RANGES, degree=st.integers(1, 5)) >= 48


@pytest.mark.parametrize("side", [-1, 1])
@pytest.mark.parametrize("text", ["abs(x-y)", "min(x, y)", "max(x, y)"])
def test_a_chosen_side_of_a_kink_is_exact_there(text, side):
    kink, space, box = parse(text), Space(2, 2, 64), dict.fromkeys("xy", (Fraction(0), Fraction(1)))

    def on_the_side(point):
        return side * oracle.value(switch(kink), point) >= 0

    assert check_model(kink, space, box, 4, {kink: side}, on_the_side) == 15
    assert modeller(space, box, {kink: side})(kink).model.remainder == 0
    undecided = modeller(space, box)
    undecided(kink)
    assert list(undecided.open_kinks) == [kink]


def test_the_singular_axis_is_the_split_axis():
    box = dict.fromkeys("xy", (Fraction(1, 2), Fraction(1, 2)))
    for text in ("sqrt(y) + sin(x)", "x*exp(-1e14*(y-0.6)^2)", "sqrt(y) + sqrt(x)/1000"):
        assert modeller(Space(2, 8, 64), box)(parse(text)).model.split_axis == 1


@pytest.mark.parametrize("centre", [-1, 0, 1, Fraction(3, 2)])
def test_u_log_u_keeps_its_slope_near_zero(centre):
    formula, space, reach = formula_of("x*log(abs(x))"), Space(1, 4, 64), Fraction(1, 2**20)
    assert check_model(formula, space, {"x": (centre * reach, reach)}, 16) >= 16
    assert remainder(modeller(space, {"x": (centre * reach, reach)})(formula).model) < reach


NEAR_A_HALF = [f"{name}(x)" for name in FUNCTIONS] + [
    "1/x",
    "x^-2.5",
    "x^x",
    "min(x, 1 - x)",
    "max(x^2, 0.3)",
    "abs(x - 0.5)",
]
NEAR_A_HALF += ["(x - 0.5)*log(abs(x - 0.5))", "sin(3*x - 1.5)/(x - 0.5)", "(1 - cos(4*x - 2))/(x - 0.5)^2"]


@pytest.mark.parametrize("text", NEAR_A_HALF)
def test_a_formula_is_within_the_remainder_of_its_model(text):
    formula = Problem.of(text).formulas[0]
    for degree, reach in itertools.product((2, 5), (3, 20, 90)):
        space = Space(1, degree, 60)
        x = TaylorModel(space, {0: 257, space.key(0): reach}, 0, -9)
        model = Modeller(space, {"x": Value(x, x.range())}, Patience())(formula).model
        for s in ([-1], [1], [0.3], [0]):
            assert oracle.near(oracle.value(parse(text), {"x": at(x, s)[0]}), *at(model, s))


def test_a_quotient_is_modelled_on_the_whole_of_a_wide_cell():
    space = Space(1, 6, 60)
    x = TaylorModel(space, {space.key(0): 4})
    model = Modeller(space, {"x": Value(x, x.range())}, Patience())(Problem.of("(x + x^9)/x").formulas[0]).model
    assert oracle.near(arb(1 + 4**8), *at(model, [1]))


def check_graph(graph, space, box, rng):
    """Hold a graph's model to its values for extreme roundings. Return the number of comparisons."""
    try:
        cell = replace(modeller(space, box), hidden=hidden_layers([graph]), most_symbols=pick(rng, [0, 2, 99, 99]))
        model, span = cell(graph)
    except Unbounded:
        return 0
    moves = pushes(rng) if any(node.op == "computed" for node in walk([graph])) else [None]
    points = [tuple(map(Fraction, s)) for s in cube_points(rng, space.axes, 1)]
    for s, move in itertools.product(points, moves):
        true = oracle.value(graph, place(box, s), move)
        assert allows(model, s, true) and holds(span, true), s
    return len(points) * len(moves)


@pytest.mark.parametrize("prec", [16, 64])
@pytest.mark.parametrize(("error", "trials", "least"), [(0, 60, 200), (2.0**-7, 20, 300)])
def test_a_deep_graph_is_within_its_model_however_it_rounds(error, trials, least, prec):
    rng, compared = np.random.default_rng(prec), 0
    for _ in range(trials):
        names, reach = pick(rng, ["x", "xy"]), Fraction(1, pick(rng, [1, 4, 30, 1000]))
        (graph,) = examples.deep_network(rng, len(names)).graph(names)
        box = {name: (Fraction(int(rng.integers(-7, 8)), 7), reach) for name in names}
        space = Space(len(names), int(rng.integers(1, 5)), prec)
        compared += check_graph(roughly(graph, error) if error else graph, space, box, rng)
    assert compared >= least


@pytest.mark.parametrize("activation", sorted(set(examples.DEEP_ACTIVATIONS)))
def test_one_activation_is_within_its_model_with_no_layer_to_hide_a_fault(activation):
    rng, compared = np.random.default_rng(76), 0
    (graph,) = components(activated(stack([parse("x + x^2/4")]), activation))
    for centre, reach, degree in itertools.product((-9, 0, Fraction(2, 3)), (0, Fraction(1, 5), 2), (1, 3)):
        compared += check_graph(graph, Space(1, degree, 24), {"x": (centre, reach)}, rng)
    assert compared >= 45


def test_gaussians_of_any_vector_are_within_their_model():
    rng, box = np.random.default_rng(77), dict.fromkeys("xy", (Fraction(1, 3), Fraction(1, 8)))
    units = gaussians(stack([parse("y"), parse("x*y")]), rng.random((3, 2)), 0.5 + rng.random((3, 2)))
    (graph,) = components(affine(units, rng.normal(size=(1, 3)), [1]))
    assert check_graph(graph, Space(2, 4, 40), box, rng) == 5
    assert check_graph(roughly(graph, 2.0**-7), Space(2, 4, 40), box, rng) == 25


def test_the_model_of_a_smooth_deep_graph_is_narrow():
    rng, box = np.random.default_rng(78), {"x": (Fraction(1, 3), Fraction(1, 1024))}
    for _ in range(5):
        (graph,) = examples.deep_network(rng, 1, activations=("tanh", "logistic", "erf")).graph("x")
        assert remainder(modeller(Space(1, 6, 90), box)(graph).model) < 1e-14


def test_a_skip_connection_shares_its_symbols_and_two_branches_do_not():
    def branch(error):
        return affine(computed(inputs("x"), Rounding(0.0, 0.0, error, 9.0)), [[1]], [0])

    def doubt(op, left, right):
        (graph,) = components(affine(entrywise(op, left, right), [[1]], [0]))
        cell = modeller(Space(1, 2, 64), {"x": (1, 0)})
        return float(remainder(replace(cell, hidden=hidden_layers([graph]), most_symbols=9)(graph).model))

    first, second = branch(2.0**-10), branch(2.0**-11)
    assert doubt("sub", first, affine(first, [[1]], [1])) < 1e-15
    assert doubt("mul", first, affine(first, [[-1]], [2])) == pytest.approx(2.0**-20)
    assert doubt("sub", first, second) == pytest.approx(3 * 2.0**-11)


def test_a_rounding_that_may_overflow_gives_no_model():
    (graph,) = components(computed(inputs("x"), Rounding(0.0, 0.0, 0.0, 2.0)))
    with pytest.raises(Unbounded):
        modeller(Space(1, 2, 64), {"x": (1, 1)})(graph)


@pytest.fixture
def in_arrays(monkeypatch):
    """Send even short products to the arrays, and list the operations that they have modelled."""
    done, honest = [], Modeller._in_arrays

    def noted(self, node, *args):
        model = honest(self, node, *args)
        done.append(node)
        return model

    monkeypatch.setattr("constructive.checker.kernel.formulas._MANY_PRODUCTS", 0)
    monkeypatch.setattr(Modeller, "_in_arrays", noted)
    return done


OF_A_SUM = [f"{name}(x + y)" for name in FUNCTIONS if name != "abs"]
OF_A_SUM += [f"(x + y)^{power}" for power in (2, 3, -1, -2, 0.7, -2.5)] + ["(x - y)*(x + y)", "(x - 3*y)/(x + y)"]


@pytest.mark.parametrize("prec", [16, 44])
@pytest.mark.parametrize("text", OF_A_SUM)
def test_an_operation_in_arrays_holds_for_all_that_its_arguments_may_be(text, prec, in_arrays):
    """The variables have remainders, and the sum's range reaches up to the edge of a root's domain and beyond."""
    rng, formula, compared = np.random.default_rng(prec), parse(text), 0
    for centre, reach, slip, degree in itertools.product((-600, 90, 257, 5000), (1, 44, 130), (0, 2), (1, 4)):
        space = Space(2, degree, prec)
        xs = [TaylorModel(space, {0: centre + j, space.key(j): reach}, slip, -10) for j in range(2)]
        try:
            model = Modeller(space, {n: Value(x, x.range()) for n, x in zip("xy", xs, strict=True)}, Patience())(
                formula
            ).model
        except Unbounded:
            continue
        for s, side in itertools.product(cube_points(rng, 2, 1), (0, 1)):
            with contextlib.suppress(oracle.Undefined):
                true = oracle.value(formula, {name: edges(x, s)[side] for name, x in zip("xy", xs, strict=True)})
                assert oracle.near(true, *at(model, s)), (centre, reach, slip, degree, s)
                compared += 1
    assert compared >= 150 and in_arrays.count(formula) >= 10


@pytest.mark.parametrize("text", ["exp(sin(x*y) + z)*cos(x - y*z)", "sqrt(2 + x*y*z)/(3 + exp(x + y + z))^2"])
def test_a_dense_formula_in_arrays_is_narrow_and_true(text, in_arrays):
    box, space = dict.fromkeys("xyz", (Fraction(2, 7), Fraction(1, 64))), Space(3, 6, 44)
    assert check_model(parse(text), space, box, 2) == 27 and len(in_arrays) >= 5
    assert remainder(modeller(space, box)(parse(text)).model) < 1e-8


def test_the_ball_of_a_function_in_arrays_holds_the_whole_range(monkeypatch):
    asked = []
    monkeypatch.setattr(
        "constructive.checker.kernel.formulas._series_on_ball",
        lambda _, line, centre, radius: asked.append((centre, radius, line.prec)) or ([1 << 40] * 2, 0),
    )
    space = Space(2, 2, 16)
    for low, width in itertools.product((-9, 0, 4, 77), (0, 1, 2, 3, 29, 31, 33, 999)):
        span = Interval.scaled(low, low + width, -32, 40)
        modeller(space, {})._function_of(parse("exp(t)"), Value(TaylorModel(space, {}, 1), span))
        centre, radius, places = asked.pop()
        assert places == 32 and centre - radius <= low and low + width <= centre + radius
