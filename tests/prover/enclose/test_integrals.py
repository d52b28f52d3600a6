"""The panels of an integral and their means. test_closed.py holds whole integrals to their values."""

from fractions import Fraction

import numpy as np
import oracle
import pytest

from constructive.formula import parse
from constructive.prover.enclose import Interval, evaluate, integrals
from constructive.prover.enclose.basis import basis
from constructive.prover.enclose.model import TaylorModel
from constructive.prover.enclose.rounding import ieee


@pytest.mark.parametrize("halvings", [0, 1, 3])
def test_the_panels_cover_the_range_when_the_halving_is_cut_short(halvings, monkeypatch):
    monkeypatch.setattr(integrals, "_MOST_HALVINGS", halvings)
    monkeypatch.setattr(integrals, "_is_worth_halving", lambda g, panels, *_: np.arange(panels) == 0)
    found = evaluate(parse("integral(9 + sqrt(t), t, 0, 1)"), {})
    assert 9 - 1e-6 < found.lo <= Fraction(29, 3) <= found.hi < 10 + 1e-6


def test_a_constant_integrand_counts_on_every_panel(monkeypatch):
    monkeypatch.setattr(integrals, "_is_worth_halving", lambda g, panels, depth, _: np.full(panels, depth < 2))
    found = evaluate(parse("integral(9, t, 0, x)"), {"x": Interval(np.array([1.0, 2]), np.array([1.0, 2]))})
    assert (found.lo <= [9, 18]).all() and (found.hi >= [9, 18]).all() and (found.hi - found.lo < 1e-12).all()


def test_the_integrand_is_not_asked_for_a_value_beyond_the_ends(monkeypatch):
    monkeypatch.setattr(integrals, "_MOST_HALVINGS", 0)
    found = evaluate(parse("integral(where(t >= 1, 3, 100), t, 1, 2)"), {})
    assert 3 - 1e-12 < found.lo <= 3 <= found.hi < 3 + 1e-12


@pytest.mark.parametrize("remainder", [0.0, 1.0])
def test_the_sum_of_means_has_the_panels_remainders_and_every_rounding(remainder):
    rng, degree, cells, chosen = np.random.default_rng(89), 6, 2, np.array([True, False, True, True])
    wide = basis(2, degree)
    coefficients = rng.normal(size=(wide.size, len(chosen), cells))
    by_axis = remainder * rng.random((3, len(chosen), cells))
    with ieee():
        g = TaylorModel(wide.full, coefficients.reshape(wide.size, -1), by_axis.reshape(3, -1))
        total = integrals._sum_of_means(g, basis(1, degree), chosen)
    for cell in range(cells):
        exact = [Fraction(0)] * (degree + 1)
        for (j, k), row in zip(wide.exponents.tolist(), coefficients[:, chosen, cell].tolist(), strict=True):
            exact[j] += 0 if k % 2 else sum(map(Fraction, row)) / (k + 1)
        error = sum(abs(Fraction(c) - e) for c, e in zip(total.coefficients[:, cell].tolist(), exact, strict=True))
        rounding = oracle.gamma(len(chosen) + degree + 3) * oracle.total(np.abs(coefficients[:, chosen, cell]).ravel())
        assert oracle.ball(error) < rounding
        assert total.remainder[cell] >= rounding + oracle.total(by_axis[:, chosen, cell].ravel())
