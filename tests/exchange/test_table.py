from fractions import Fraction
from itertools import pairwise

import numpy as np
import oracle
import pytest

from constructive.claims.network import Network
from constructive.claims.table import Tolerance
from constructive.errors import NotReached
from constructive.exchange.table import tabulate
from constructive.formula import sample
from constructive.formula.activation import activation_formula
from constructive.prover.allowance import allowance
from constructive.runtime.budget import Deadline

pytestmark = pytest.mark.usefixtures("no_slack")


def table(activation, low, high, precision="float32", ulps=64):
    tolerance = ulps * Fraction(float(np.finfo(precision).eps)) / 2
    return tabulate(activation, Fraction(low), Fraction(high), Tolerance(tolerance), precision, Deadline.after(60))


def horner(made, t, precision):
    centre, scale, *coefficients = made.rows.astype(precision)[np.searchsorted(made.edges[1:-1], t, "right")].T
    return np.polyval(coefficients, (t - centre) * scale)


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize(
    "activation", ["max(0, min(1, 0.2*t + 0.5))", "max(0, min(1, t/6 + 0.5))", "sin(t)", "min(1, abs(t - 0.3))"]
)
def test_pieces_cover_the_range_and_are_accurate(activation, precision):
    made = table(activation, "-3.7", "4.1", precision)
    assert all(a.high == b.low for a, b in pairwise(made.pieces))
    edges = made.edges.astype(precision)
    assert (edges == made.edges).all() and (made.rows.astype(precision) == made.rows).all()
    assert Fraction(float(np.nextafter(edges[0], -np.inf))) < Fraction("-3.7")
    assert Fraction(float(np.nextafter(edges[-1], np.inf))) > Fraction("4.1")
    t = np.concatenate([np.linspace(edges[0], edges[-1], 20001, dtype=precision), edges])
    error = abs(horner(made, t, precision) - sample(activation_formula(activation), {"t": t})).max()
    assert error <= 32 * np.finfo(precision).eps


def test_relu_takes_two_pieces():
    assert len(table("max(0, t)", -5, 7, ulps=256).pieces) == 2


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_a_spike_that_no_sample_meets_is_not_left_out(precision):
    made = table("max(0, 0.0001 - abs(t - 0.7109375))", 0, 1, precision)
    assert horner(made, np.array([0.7109375], precision), precision) == pytest.approx(1e-4, abs=4e-6)


@pytest.mark.parametrize(
    ("activation", "exact", "precision"),
    [
        ("exp(t)/(1 + exp(t))", lambda t: 1 / (1 + np.exp(-t)), "float32"),
        ("log(1 + exp(t))", lambda t: np.logaddexp(0, t), "float32"),
        ("sinh(t)/cosh(t)", np.tanh, "float32"),
        ("(tanh(t) + 1e5) - 1e5", np.tanh, "float32"),
        ("(tanh(t) + 1e9) - 1e9", np.tanh, "float64"),
    ],
)
def test_a_formula_that_overflows_or_cancels_is_accurate(activation, exact, precision, certified, exported):
    cert = certified("0", Network([[128]], [0], [1], 0, activation), 200, {"x": (-1, 1)}, arithmetic=precision)
    x = np.linspace(-1, 1, 2001, dtype=precision)[:, None]
    error = abs(exported(cert, x).ravel() - exact(128 * x[:, 0].astype(float)))
    assert error.max() <= allowance(cert.domain, cert.network, precision)


def test_what_cannot_be_tabulated_is_refused():
    with pytest.raises(NotReached, match="no float32 code was proved"):
        table("exp(t)", 0, 30)


GELU, SILU, SOFTPLUS = "t*(1 + erf(t/sqrt(2)))/2", "t/(1 + exp(-t))", "log(1 + exp(t))"


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize(
    "activation", [GELU, SILU, SOFTPLUS, "sin(t)", "max(0, t) + expm1(min(0, t))", "max(0, t) + 0.01*min(0, t)"]
)
def test_a_relative_tolerance_holds_at_each_argument(activation, precision):
    relative, reach = 16 * Fraction(float(np.finfo(precision).eps)), 20 if activation == "sin(t)" else 300
    tolerance = Tolerance(2 * relative, relative)
    made = tabulate(activation, Fraction(-reach), Fraction(reach), tolerance, precision, Deadline())
    t = np.concatenate([np.linspace(-8, 8, 300), np.linspace(-reach, reach, 300), made.edges]).astype(precision)
    for argument, computed in zip(t.tolist(), horner(made, t, precision).tolist(), strict=True):
        exact = oracle.value(activation_formula(activation), {"t": argument})
        assert abs(exact - computed) <= float(relative) * abs(exact).max(2)
