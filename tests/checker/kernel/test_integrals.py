"""The steps of an integral against exact fractions. Whole integrals are in test_closed.py."""

from fractions import Fraction

import numpy as np
import pytest
from checking import allows, extremes, grid, keys, random_model

from constructive.checker.kernel.integrals import _integrated, _lifted, _Panel
from constructive.checker.kernel.models import Space, TaylorModel, Value

BOOLE = {Fraction(k - 2, 2): Fraction(weight, 90) for k, weight in enumerate((7, 32, 12, 32, 7))}  # exact to degree 5


@pytest.mark.parametrize("axes", [0, 1, 2])
def test_a_panel_gives_its_width_times_the_mean_along_the_last_axis(axes, monkeypatch):
    """The last rounding, which could hide a lost unit, is left out."""
    monkeypatch.setattr(TaylorModel, "rounded", lambda model: model)
    rng, space = np.random.default_rng(axes), Space(axes, 5, 16)
    for depth, most_remainder in [(0, 0), (3, 0), (1, 99)]:
        integrand = random_model(rng, space._replace(axes=axes + 1), 999, most_remainder, (-1, 1))
        model = _integrated(_Panel(depth, 0, integrand), space)
        assert model.terms.keys() <= set(keys(space))
        for s in grid(axes, 2):
            for side in (0, 1):
                mean = sum(weight * extremes(integrand, (*s, t))[side] for t, weight in BOOLE.items())
                assert allows(model, s, mean / 2**depth)


def test_a_lifted_model_does_not_depend_on_the_new_axis():
    model, extended = random_model(np.random.default_rng(3), Space(2, 3, 16), 999, 9), Space(3, 3, 16)
    lifted = _lifted(Value.of(model), extended).model
    assert lifted.terms.keys() <= set(keys(extended))
    assert all(extremes(lifted, s) == extremes(model, s[:2]) for s in grid(3, 2))
