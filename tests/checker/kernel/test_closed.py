from fractions import Fraction

import numpy as np
import oracle
import pytest
from checking import allows, between, ends, extremes, holds, modeller, place, remainder
from closed_forms import CASES, DERIVED, name_of
from flint import acb, arb

from constructive.checker.kernel import closed
from constructive.checker.kernel.functions import evaluate
from constructive.checker.kernel.intervals import Interval, Unbounded
from constructive.checker.kernel.models import Space
from constructive.formula import parse
from constructive.formula.special import Special

PLACES = [(-1, -1), (1, 1), (1, -1), (0, 0), (Fraction(5, 16), Fraction(-3, 4))]
TINY = arb(2) ** -300


def assert_within(true, low, high):
    """A central difference has no sharp ball, so its own error is allowed for."""
    assert true.rad() < TINY
    assert not true.mid() + TINY < oracle.ball(low) and not true.mid() - TINY > oracle.ball(high)


@pytest.mark.parametrize(("case", "by"), [(case, "") for case in CASES] + DERIVED[::3], ids=name_of)
def test_models_and_ranges_hold_the_true_value_and_shrink_with_the_cell(case, by):
    rng, formula = np.random.default_rng(len(case.text)), case.formula(by)
    for share, space in [(1 / 2, Space(2, 2, 24)), (1 / 16, Space(2, 3, 40)), (2.0**-12, Space(2, 4, 60))]:
        box = case.cell(rng, share)
        try:
            model, span = modeller(space, box)(formula)
        except Unbounded:
            assert share > 0.01
            continue
        for s in PLACES:
            true = case.at(*place(box, s).values(), by)
            assert_within(true, *extremes(model, s))
            assert_within(true, *ends(span))
    assert remainder(model) < (1e-3 if case.jumps else 1e-5) * (1 + abs(ends(span)[1]))


@pytest.mark.parametrize("case", CASES, ids=name_of)
def test_a_value_at_a_point_has_nearly_all_its_bits(case):
    x, y = case.span[0] + Fraction(7, 16) * Fraction(case.span[1] - case.span[0]), Fraction(3, 8)
    low, high = ends(evaluate(case.formula(), {"x": Interval.of(x, 70), "y": Interval.of(y, 70)}, 70))
    assert_within(case.at(x, y), low, high)
    assert high - low < 2.0**-45 * (1 + abs(high))


@pytest.mark.parametrize(
    ("text", "low", "high"),
    [
        ("lgamma(x)", 0, 1),
        ("ellipk(x)", 0, 1),
        ("j0(x)", 0, 1002),
        ("j0(x)", -1002, 0),
        ("integral(1/t, t, x, 1)", -1, 0.5),
    ],
)
def test_where_there_may_be_no_value_nothing_is_said(text, low, high):
    with pytest.raises(Unbounded):
        evaluate(parse(text), {"x": between(low, high, 60)}, 60)


SPECIAL = {
    "j0": (Special("J"), -9, 2, lambda x: x.bessel_j(0)),
    "i1": (Special("I", 1), -1, 7, lambda x: x.bessel_i(1)),
    "lgamma": (Special("lgamma"), 0.25, 3, arb.lgamma),
    "ellipk": (Special("K"), -4000, 0.5, lambda x: acb(x).elliptic_k().real),
}


@pytest.mark.parametrize("name", SPECIAL)
def test_an_expansion_holds_at_both_ends_of_its_range(name):
    special, low, high, function = SPECIAL[name]
    formula, error = closed._expansion(special, between(low, high, 24))
    for x in (low, high):
        assert holds(error, function(arb(x)) - oracle.value(formula, {"t": x}))


@pytest.mark.parametrize("name", SPECIAL)
def test_the_error_of_a_crude_expansion_is_counted(name, monkeypatch):
    """An expansion to 4 bits errs by far more than the rounding, which would otherwise hide its error."""
    honest = Special.expansion
    monkeypatch.setattr(Special, "expansion", lambda special, low, high, _: honest(special, low, high, 4))
    special, _, x, function = SPECIAL[name]
    formula, true = special(parse("x")), function(arb(x))
    model, span = modeller(Space(1, 2, 200), {"x": (Fraction(x), 0)})(formula)
    assert allows(model, [0], true) and holds(span, true)
    assert holds(evaluate(formula, {"x": Interval.of(x, 200)}, 200), true)


@pytest.mark.parametrize("spare", [Fraction(1, 1000), 1, 8])
def test_a_poor_guess_at_a_root_gives_a_true_model_or_none(spare, monkeypatch):
    monkeypatch.setattr(closed, "newton_step", lambda _: parse("0.05"))
    monkeypatch.setattr(closed, "_SLOPE_MARGIN", spare)
    cell = modeller(Space(1, 4, 60), {"x": (Fraction(1), Fraction(1, 2**30))})
    x, low, high = map(cell, map(parse, ["x", "-3", "3"]))
    model, _ = closed._root(parse("root(exp(w) - x, w, -3, 3)").value, cell, {"x": x}, low, high)
    assert (model is not None) == (spare == 8)
    assert model is None or not model.range().sign  # The root is 0 in the middle of the cell.
