from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import oracle
import pytest
from closed_forms import CASES, DERIVED, name_of
from flint import arb

from constructive.formula import parse
from constructive.formula.special import Expansion
from constructive.prover.enclose import Interval, closed, evaluate
from constructive.prover.enclose.basis import basis
from constructive.prover.enclose.formulas import Modeller, Value
from constructive.prover.enclose.model import TaylorModel
from constructive.prover.enclose.rounding import ieee

SHARES = [1, 1 / 4, 1 / 16, 1 / 16, 1 / 128, 2.0**-30]
PLACES = [(-1, -1), (1, 1), (1, -1), (0, 0), (0.3125, -0.75)]
TINY = arb(2) ** -300


def assert_within(true, low, high):
    """A central difference has no sharp ball, so its own error is allowed for."""
    assert true.rad() < TINY
    assert not true.mid() + TINY < low and not true.mid() - TINY > high


def enclosures(formula, centre, radius, degree):
    terms = basis(2, degree)
    with ieee():
        boxes = {name: Interval(c - r, c + r) for name, c, r in zip("xy", centre, radius, strict=True)}
        variables = {
            name: Value(TaylorModel.axis(terms, j, centre[j], radius[j]), boxes[name]) for j, name in enumerate("xy")
        }
        return Modeller(terms, variables)(formula)[0].model, evaluate(formula, boxes)


@pytest.mark.parametrize(("case", "by"), [(case, "") for case in CASES] + DERIVED, ids=name_of)
def test_models_and_ranges_hold_the_true_value_and_shrink_with_the_cell(case, by):
    rng = np.random.default_rng(len(case.text))
    boxes = [case.cell(rng, share) for share in SHARES]
    centre, radius = np.array([list(box.values()) for box in boxes], float).transpose(2, 1, 0)
    model, plain = enclosures(case.formula(by), centre, radius, degree=2 if by == "xy" else 5)
    model = model + TaylorModel.constant(model.support.basis, Interval(0 * centre[0], 0 * centre[0]))  # a column each
    exponents = model.support.basis.exponents[model.support.rows]
    for cell in range(len(boxes)):
        for u in PLACES:
            x, y = (arb(c) + arb(r) * s for c, r, s in zip(centre[:, cell], radius[:, cell], u, strict=True))
            if by and (x == 0 or x * y == 0):  # the reference would be asked for a value outside its domain
                continue
            true = case.at(x, y, by)
            assert_within(true, *(np.broadcast_to(end, len(boxes))[cell] for end in (plain.lo, plain.hi)))
            if model.remainder[cell] < np.inf:
                error = true - oracle.polynomial(model.coefficients[:, cell], exponents, u)
                assert_within(error, -model.remainder[cell], model.remainder[cell])
    size = 1 + abs(model.coefficients[0, -1])
    assert model.remainder[-1] < (1e-6 if case.jumps or by else 1e-10) * size
    assert np.ravel(plain.hi - plain.lo)[-1] < 1e-4 * size


@pytest.mark.parametrize("case", CASES, ids=name_of)
def test_a_value_at_a_point_is_sharp(case):
    x = np.linspace(*case.span, 8)
    value = evaluate(case.formula(), {"x": Interval(x, x), "y": Interval(np.float64(0.375), np.float64(0.375))})
    for point, low, high in zip(x, value.lo, value.hi, strict=True):
        assert_within(case.at(point, 0.375), low, high)
        assert high - low < 1e-11 * (1 + abs(high))


@pytest.mark.parametrize(
    ("text", "low", "high"),
    [
        ("lgamma(x)", 0, 1),
        ("ellipk(x)", 0, 1),
        ("j0(x)", 0, 1002),
        ("integral(1/t, t, x, 1)", -1, 0.5),
        ("where(log(x) < 0, 1, 2)", -1, 0.5),
        ("where(x < 1, 1/x, 2)", -1, 2),
    ],
)
def test_where_there_may_be_no_value_nothing_is_said(text, low, high):
    centre, radius = np.array([[(low + high) / 2], [0.0]]), np.array([[(high - low) / 2], [1.0]])
    model, plain = enclosures(parse(text), centre, radius, 4)
    assert not model.remainder < np.inf
    assert np.isnan(plain.lo) and np.isnan(plain.hi)


@pytest.mark.parametrize("spare", [1e-3, 0.9, 1.02])
def test_the_model_of_a_root_holds_though_its_guess_and_its_reach_are_poor(spare, monkeypatch):
    monkeypatch.setattr(closed, "newton_step", lambda _: parse("0.5"))
    monkeypatch.setattr(closed, "_NEWTON_STEPS_OF_REACH", spare)
    terms, root = basis(1, 4), parse("root(exp(w) - x, w, -3, 3)")
    with ieee():
        x, low, high = (
            Value(TaylorModel.constant(terms, Interval(np.array([c]), np.array([c])))) for c in (1.0, -3, 3)
        )
        model = closed._root(root.value, terms, {"x": x}, low, high).model
    assert abs(model.coefficients[0, 0]) <= model.remainder[0] < 1  # The root is 0.


@pytest.mark.parametrize(("low", "high"), [(-1, 1), (-1, 0), (0, 1), (-1, -0.5), (0.5, 1)])
@pytest.mark.parametrize(("first", "second"), [(10, 11), (11, 10), (-3, 5)])
def test_a_cell_by_itself_holds_each_piece_that_it_meets_and_little_more(low, high, first, second):
    terms, formula = basis(1, 2), parse(f"where(x >= 0, {first}, {second})")
    with ieee():
        box = Interval(np.array([low], float), np.array([high], float))
        x = Value(TaylorModel.axis(terms, 0, (box.lo + box.hi) / 2, (box.hi - box.lo) / 2), box)
        step = Modeller(terms, {"x": x})(formula.args[0])[0]
        model, bounds = closed._piece(formula.value, terms, {}, step)
        values = [first] * (high >= 0) + [second] * (low < 0)
        for found in (model.range(), bounds, evaluate(formula, {"x": box})):
            assert min(values) - 1e-6 < found.lo <= min(values) and max(values) <= found.hi < max(values) + 1e-6


def test_more_error_comes_on_top_of_the_remainder_on_every_cell():
    with ieee():
        model = TaylorModel.constant(basis(1, 2), Interval(np.zeros(1), np.ones(1)))
        wider = closed._with_error(model, np.array([1.0, 2.0]), model)
    assert wider.coefficients.tolist() == [[0.5, 0.5]] and (wider.remainder >= [1.5, 2.5]).all()


def test_an_expansion_is_asked_for_the_whole_range_and_its_error_counts():
    """This function is known on (0, 5) only, and there only to within a third."""
    asked, third = [], Fraction(1, 3)

    def expansion(low, high, bits):
        asked.append((low, high))
        return Expansion(parse("t"), third)

    special, terms = SimpleNamespace(bounds=(0, 5), expansion=expansion), basis(1, 2)
    x = Interval(np.array([1, 2, 0, 4, 4.5, np.nan]), np.array([1.5, 3, 0.5, 5, np.nan, np.nan]))
    with ieee():
        _, error = closed._expansion(special, x)
        model = closed._special_model(special, terms, Value(TaylorModel.constant(terms, x), x))
        for found in (closed._special_range(special, x), model.range()):
            assert found.lo[0] <= 1 - third and found.hi[1] >= 3 + third and np.isnan(found.hi[2:]).all()
    assert set(asked) == {(1, 3)} and min(error[:2].tolist()) >= third


@pytest.mark.parametrize("ends", [(1.0, np.array([2.0, 3.0])), (np.array([1.0, 2.0]), 3.0)])
def test_the_two_ends_of_an_argument_need_not_have_one_shape(ends):
    found = evaluate(parse("root(w - x, w, 0, 4)"), {"x": Interval(*ends)})
    assert (found.lo <= ends[0]).all() and (found.hi >= ends[1]).all() and found.lo.shape == (2,)


@pytest.mark.parametrize("ends", [(-1, np.nan), (np.nan, 1)])
def test_nothing_is_said_of_pieces_whose_step_has_nan_at_either_end(ends):
    terms, formula, step = basis(1, 2), parse("where(x >= 0, 1, 2)"), Interval(*np.array(ends)[:, None])
    with ieee():
        model, bounds = closed._piece(formula.value, terms, {}, Value(TaylorModel.constant(terms, step), step))
    assert not model.remainder < np.inf and np.isnan([bounds.lo, bounds.hi]).all()
