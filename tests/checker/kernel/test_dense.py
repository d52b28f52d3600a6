import contextlib
import itertools
from fractions import Fraction

import numpy as np
import oracle
import pytest
from checking import (
    at,
    check_model,
    edges,
    modeller,
    remainder,
)
from examples import Patience, cube_points

from constructive.checker.kernel import dense
from constructive.checker.kernel.formulas import Modeller
from constructive.checker.kernel.intervals import Interval, Unbounded
from constructive.checker.kernel.models import Space, TaylorModel, Value
from constructive.formula import parse
from constructive.formula.table import FUNCTIONS


@pytest.fixture
def in_arrays(monkeypatch):
    """Send even short products to the arrays, and list the operations that they have modelled."""
    done = []

    def noted(node, *args):
        result = dense.dense_model(node, *args)
        done.append(node)
        return result

    monkeypatch.setattr(dense, "_MANY_PRODUCTS", 0)
    monkeypatch.setattr("constructive.checker.kernel.formulas.dense_model", noted)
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
            model = Modeller(space, dict(zip("xy", map(Value.of, xs), strict=True)), Patience())(formula).model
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
        dense,
        "series_on_ball",
        lambda _, line, centre, radius: asked.append((centre, radius, line.prec)) or ([1 << 40] * 2, 0),
    )
    space = Space(2, 2, 16)
    for low, width in itertools.product((-9, 0, 4, 77), (0, 1, 2, 3, 29, 31, 33, 999)):
        span = Interval.scaled(low, low + width, -32, 40)
        dense._function_of(parse("exp(t)"), Value(TaylorModel(space, {}, 1), span))
        centre, radius, places = asked.pop()
        assert places == 32 and centre - radius <= low and low + width <= centre + radius


@pytest.mark.parametrize(
    ("text", "axis"),
    [
        ("exp(x + y/100 + sqrt(z)/100)", 2),  # x is steepest, but the root brings the remainder
        ("(9*x + y)*(x + sqrt(z))", 2),
        ("exp(3*x + 9*y^2 + z/1000)", 1),  # the series is cut short
    ],
)
def test_the_split_axis_is_the_one_that_the_remainder_comes_from(text, axis, in_arrays):
    box = {"x": (Fraction(0), Fraction(1, 8)), "y": (Fraction(0), Fraction(1, 10)), "z": (Fraction(1), Fraction(1, 2))}
    model = modeller(Space(3, 4, 44), box)(parse(text)).model
    assert parse(text) in in_arrays and (model.steepest_axis(), model.split_axis) == (0, axis)
