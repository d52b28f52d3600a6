import itertools
from dataclasses import replace
from fractions import Fraction

import examples
import numpy as np
import oracle
import pytest
from examples import Patience
from flint import arb

from constructive.claims.claim import errors_of
from constructive.claims.domain import Domain
from constructive.claims.network import Network
from constructive.claims.problem import Problem
from constructive.formula import parse, vectors
from constructive.prover.conditions import Condition, constraints_of
from constructive.prover.enclose import Interval
from constructive.prover.enclose.model import AXES, TaylorModel
from constructive.prover.enclose.rounding import ieee
from constructive.prover.modeller import CellModeller, _added_to_offset
from constructive.prover.steering.splits import bisected


def modeller_of(problem, network):
    """The modeller of G − f, or of −f without a network, which also knows the `true` values at a point."""
    expressions = errors_of(problem, network) if network else [-f for f in problem.formulas]
    modeller = CellModeller(problem.domain, expressions)
    modeller.true = lambda x: oracle.errors(problem, network, x)
    return modeller


def cells_of(modeller, rng, count, width):
    whole = modeller.whole()[np.zeros(count, int)]
    low = rng.uniform(whole.low, whole.high - width)
    return replace(whole, low=low, high=low + width * rng.random(low.shape))


def check_models(rng, modeller, cells, counts=lambda cell, point: True):
    """At each point that counts, the cell is not empty, its constraints hold, and so do its models."""
    with ieee():
        models, (centre, radius) = modeller.models(cells, Patience()), cells.box.ball()
    exponents, compared = modeller.terms.exponents, 0
    for cell, t in itertools.product(range(len(cells)), examples.cube_points(rng, modeller.inputs)):
        x = [
            (arb(a) * (1 - s) + arb(b) * (1 + s)) / 2
            for a, b, s in zip(cells.low[cell], cells.high[cell], map(arb, t), strict=True)
        ]
        point = dict(zip(modeller.domain, x, strict=True))
        if all(oracle.value(g, point) >= 0 for g in modeller.domain.constraints) and counts(cell, point):
            u = [(s - c) / r if r else 0 for s, c, r in zip(x, centre[:, cell], radius[:, cell], strict=True)]
            assert not models.empty[cell]
            assert not any(oracle.polynomial(g, exponents, u) < 0 for g in models.constraints[:, cell].T)
            for output, true in enumerate(modeller.true(x)):
                p = oracle.polynomial(models.coefficients[:, cell, output], exponents, u)
                remainder = oracle.total(models.remainder_by_axis[:, cell, output])
                assert oracle.near(true, p, remainder) and remainder <= models.remainder[cell, output]
            compared += 1
    assert compared
    return models


@pytest.mark.parametrize("where", [(), "x^2 + y^2 <= 1", ["sin(9*x) >= y", "abs(x - 0.5) <= y"]])
@pytest.mark.parametrize("activation", ["logistic", None])
def test_models_hold_on_the_domain(activation, where):
    rng = np.random.default_rng(26)
    modeller = modeller_of(
        Problem.of(["exp(x*y)", "sin(30*x)"], None, where), examples.network(rng, 2, 3, activation, 2)
    )
    for width in (1.0, 0.3, 1e-3):
        check_models(rng, modeller, cells_of(modeller, rng, 12, width))


@pytest.mark.parametrize("text", ["abs(x - y)", "min(y, x)", "max(x, y)"])
def test_models_hold_on_each_side_of_a_kink(text):
    rng = np.random.default_rng(27)
    modeller, sides = modeller_of(Problem.of(text), None), np.resize(np.array([1, -1, 0], np.int8), (30, 1))
    cells = replace(cells_of(modeller, rng, 30, 0.7), sides=sides)
    models = check_models(
        rng, modeller, cells, lambda cell, point: int(sides[cell, 0]) * (point["x"] - point["y"]) >= 0
    )
    assert models.empty.any() and models.constraints.any()


@pytest.mark.parametrize(
    ("text", "offset", "height"), [("x", 0.1, 0), ("x", 1e9, 0), ("x", 1e9, 1.1), ("1e9", 1e9, 1.1)]
)
def test_models_and_points_keep_the_rounding_of_exact_parts(text, offset, height):
    rng = np.random.default_rng(28)
    modeller = modeller_of(Problem.of(text), Network([[1.0]], [2.0], [height], offset, "ramp"))
    check_models(rng, modeller, cells_of(modeller, rng, 8, 0.1))
    check_points(modeller, rng.random((8, 1)))


def test_a_constraint_holds_on_its_own_boundary():
    rng = np.random.default_rng(29)
    for low in rng.random(30).tolist():
        modeller = modeller_of(Problem.of("x", {"x": (Fraction(low), 2)}, f"x <= {Fraction(low)}"), None)
        check_models(rng, modeller, modeller.whole())


@pytest.mark.parametrize("negligible", [1e-12, 1e-2])
def test_flat_units_are_set_aside_with_their_spread(negligible):
    rng = np.random.default_rng(30)
    network = Network(np.full((60, 1), 300.0), -np.arange(60) * 5.0, rng.uniform(0.5, 1, 60))
    modeller = modeller_of(Problem.of("x"), network)
    cells = cells_of(modeller, rng, 4, 0.1)
    with ieee():
        cells = modeller.narrowed(modeller.narrowed(cells, np.array([negligible])), np.array([10 * negligible]))
    assert cells.units.shape[1] < 30
    check_models(rng, modeller, cells)


def test_units_that_are_modelled_one_at_a_time_add_up(monkeypatch):
    monkeypatch.setattr("constructive.prover.modeller._MOST_ENTRIES", 1)
    rng = np.random.default_rng(31)
    # Each small term is lost in full when it is added to the first.
    network = Network(np.zeros((200, 1)), np.full(200, 2.0), [1.0] + [1e-16] * 199, -1.0, "ramp")
    for modeller in (
        modeller_of(Problem.of("0*x"), network),
        modeller_of(Problem.of("x"), examples.network(rng, 1, 3, "tanh")),
    ):
        check_models(rng, modeller, modeller.whole())
        check_points(modeller, np.array([[0.5]]))


def check_points(modeller, points):
    with ieee():
        moved, found = modeller.at(points)
    for x, lo, hi in zip(moved.tolist(), found.lo, found.hi, strict=True):
        assert all(map(oracle.within, modeller.true(x), lo, hi))
    return moved, found


@pytest.mark.parametrize("activation", [*examples.ACTIVATIONS, None])
def test_a_point_is_moved_into_the_exact_box_and_its_error_is_narrow(activation):
    rng = np.random.default_rng(32)
    modeller = modeller_of(Problem.of("sin(x)", {"x": ("1/3", "0.4")}), examples.network(rng, 1, 3, activation))
    moved, found = check_points(modeller, np.array([[-1.0], [0.35], [2.0]]))
    assert all(Fraction(1, 3) <= x <= Fraction(2, 5) for x in moved[:, 0].tolist())
    assert (found.hi - found.lo < 1e-13).all()


def test_a_point_that_may_be_outside_has_no_error_and_a_range_without_a_float_stands_for_its_end():
    with ieee():
        outside = modeller_of(Problem.of("x", None, "x <= 0.1"), None).at(np.array([[0.1], [0.5]]))[1]
        sliver = modeller_of(Problem.of("x", {"x": ("0.1", "0.1")}), None).at(np.array([[0.0]]))[1]
    assert np.isnan(outside.lo).all()
    assert sliver.lo.item() < Fraction(-1, 10) < sliver.hi.item()


def test_the_first_cell_covers_the_domain_and_halves_cover_their_cell():
    whole = modeller_of(Problem.of("x*y", {"x": ("0.1", "0.7"), "y": (0, "1e-323")}), None).whole()
    assert whole.low[0, 0].item() < Fraction(1, 10) and whole.high[0, 0].item() > Fraction(7, 10)
    cells = bisected(whole, np.array([[1.0, 3.0]]), 2, 7, 1e-3, 2)

    def volume(cells):
        low, high = (np.vectorize(Fraction)(ends) for ends in (cells.low, cells.high))
        return (high - low).prod(axis=1).sum()

    assert len(cells) > 16 and volume(cells) == volume(whole)


@pytest.mark.parametrize("remainder", [0.1, 1e-17])
def test_a_constraint_is_raised_by_its_remainder(remainder):
    modeller = modeller_of(Problem.of("x"), None)
    model = TaylorModel.axis(modeller.terms, 0, np.array([0.5]), np.array([1.0]))
    model.remainder_by_axis[0] = remainder
    with ieee():
        constraints = constraints_of([Condition(model, model.range(), np.ones(1, np.int8))], modeller.terms, 1)
    assert constraints[0].item() >= arb(0.5) + remainder


@pytest.mark.parametrize(("level", "spread", "middle", "radius"), [(1e9, 0, 1, 0), (0, 1, 0, 0), (0, 0, 0, 1)])
def test_the_offset_of_a_cell_takes_in_units_with_all_their_error(level, spread, middle, radius):
    rng, modeller = np.random.default_rng(49), modeller_of(Problem.of("x"), None)
    cells = replace(
        modeller.whole(), offset=np.full((1, 1), float(level)), offset_radius=np.full((1, 1), float(spread))
    )
    for heights, (centres, radii) in zip(rng.random((20, 40)), rng.random((20, 2, 1, 40)), strict=True):
        units = Interval(middle * centres - radius * radii, middle * centres + radius * radii)
        with ieee():
            found = _added_to_offset(cells, units, heights[None, :, None])
        true = oracle.dot(heights, map(arb, units.hi[0]))
        assert oracle.near(true + level + spread, found.offset.item(), found.offset_radius.item())


def test_the_error_on_a_range_between_two_floats_is_that_at_its_exact_end():
    with ieee():
        found = modeller_of(Problem.of("(x - 0.25)*2^60", {"x": ("0.25 + 2^-60",) * 2}), None).at(np.zeros((1, 1)))[1]
    assert found.lo <= -1 <= found.hi


def _activated(text):
    return vectors.components(vectors.activated(vectors.stack([parse(text)]), "1/t"))[0]


def _rounded(text):
    return vectors.components(vectors.computed(vectors.stack([parse(text)]), vectors.Rounding(0.0, 0.0, 0.0, 0.5)))[0]


@pytest.mark.parametrize("without_a_model", ["log({})", "lgamma({})", _activated, _rounded])
def test_where_a_model_says_nothing_the_axes_of_its_argument_are_the_culprits(without_a_model):
    def term(name):
        return without_a_model(name) if callable(without_a_model) else parse(without_a_model.format(name))

    modeller = CellModeller(Domain(dict.fromkeys("xyz", (0, 1))), [parse("sin(y)") + term("x") + term("z")])
    with ieee():
        models = modeller.models(modeller.whole(), Patience())
    assert not models.remainder < np.inf
    assert (models.culprits[AXES, 0] > 0.5).tolist() == [True, False, True]
