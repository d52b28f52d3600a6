"""Plain ranges where an end is NaN. test_formulas.py and test_graphs.py hold them to true values."""

import numpy as np
import pytest

from constructive.formula import number, parse
from constructive.formula.tree import apply, variable
from constructive.prover.enclose import Interval, ranges
from constructive.prover.enclose.rounding import ieee

X = variable("x")


@pytest.fixture(params=[-np.inf, np.inf])
def overflowed(request):
    """A ball whose centre and radius have both overflowed has NaN at one end only."""
    with ieee():
        x = Interval.around(np.array([request.param]), np.inf)
    assert np.isnan(x.lo) != np.isnan(x.hi)
    return x


@pytest.mark.parametrize("formula", [apply("step", X), apply("sign", X), parse("x^0")], ids=["step", "sign", "power"])
def test_an_operation_that_only_compares_passes_on_the_nan_of_either_end(formula, overflowed):
    found = ranges.evaluate(formula, {"x": overflowed})
    assert np.isnan([found.lo, found.hi]).all()


def test_a_constant_activation_passes_on_the_nan_of_either_end(overflowed):
    with ieee():
        found = ranges.activation_image("2", overflowed)
    assert np.isnan([found.lo, found.hi]).all()


def test_a_box_has_nan_at_both_ends_if_at_either(overflowed, monkeypatch):
    monkeypatch.setattr(ranges, "evaluate", lambda *_: overflowed)
    assert np.isnan(ranges.enclose_boxes(X, [{"x": (number(0), number(1))}])).all()
