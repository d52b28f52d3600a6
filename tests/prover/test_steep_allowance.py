"""The lemma on steep units of proofs/evaluation.md, in both engines."""

from fractions import Fraction

import mpmath
import numpy as np
import pytest

from constructive.checker.kernel.allowance import allowance as checker_allowance
from constructive.claims.domain import Domain
from constructive.claims.network import Network
from constructive.prover import allowance
from constructive.runtime.budget import NEVER

U = 2.0**-53
UNIT = Domain({"x": (0, 1)})


def both(domain, network, arithmetic="float64"):
    (exact,) = checker_allowance(network.graph(domain.names), domain, arithmetic, NEVER)
    (rounded,) = allowance(domain, network, arithmetic)
    assert exact <= Fraction(rounded)  # or the checker might turn down what the prover has proved
    return pytest.approx([float(exact), rounded], rel=1e-6, abs=0)


@pytest.mark.parametrize(
    ("activation", "slope", "own"),
    [("logistic", 0.25, 6), ("tanh", 1, 16), ("atan", 1, 16 * 1.571), ("erf", 1.129, 16), ("ramp", 1, 0)],
)
def test_the_largest_term_is_not_charged(activation, slope, own):
    network = Network([[3.0, -1e20, 2.0]], [-7.0], [1.0], activation=activation)
    domain = Domain({"a": (-4, 1), "x": (0, 1), "b": (0, 5)})
    gamma, others = 4 * U, 3 * 4 + 2 * 5
    summing = 2 * U * (1.571 if activation == "atan" else 1)
    assert [2 * gamma + slope * 2 * gamma * (others + 7) + own * U + summing] * 2 == both(domain, network)


@pytest.mark.parametrize("ends", [(0, "0.1"), ("-0.1", 0)])
def test_the_slip_of_an_end_counts_as_a_share_of_it(ends):
    relative = 2 * U + float(Fraction(0.1) - Fraction("0.1")) / 0.1
    wanted = 2 * relative + 0.25 * 2 * relative * 1000 + 8 * U
    assert [wanted] * 2 == both(Domain({"x": ends}), Network([[1e20]], [1000.0], [1.0]))


@pytest.mark.parametrize("low", ["1e-400", "3e-324"])
def test_an_end_whose_float_is_far_from_it_gets_no_discount(low):
    assert both(Domain({"x": (low, 1)}), Network([[1e20]], [10.0], [1.0])) == [2] * 2


def test_a_gentle_unit_keeps_the_plain_bound():
    assert both(UNIT, Network([[1.0]], [0.5], [1.0])) == [0.25 * 2 * U * 1.5 + 8 * U] * 2


@pytest.mark.parametrize("activation", ["relu", "sin(t)"])
def test_an_activation_that_does_not_flatten_is_charged_in_full(activation):
    network = Network([[1e6]], [0.0], [1.0], activation=activation)
    assert allowance(UNIT, network, "float64")[0] >= 2e6 * U
    assert checker_allowance(network.graph(UNIT.names), UNIT, "float64", NEVER)[0] >= 2e6 * U


def test_float32_units_stay_within_it_where_they_are_steepest():
    rng, domain, mp = np.random.default_rng(0), Domain({"x": (0, 1), "y": (0, 1)}), mpmath.MPContext()
    mp.prec, closest = 120, 0.0
    for _ in range(40):
        w, v, b = np.float32([10 ** rng.uniform(4, 12), *-(10 ** rng.uniform(0, 3, 2))])
        (allowed,) = allowance(domain, Network([[w, v]], [b], [1.0]), "float32")
        y = rng.random(25).astype(np.float32)
        x = np.clip((rng.normal(0, 2, 25) - b - v * y) / w, 0, 1).astype(np.float32)
        for p, q, computed in zip(x.tolist(), y.tolist(), (w * x + (v * y + b)).tolist(), strict=True):
            exact = mp.mpf(float(w)) * p + mp.mpf(float(v)) * q + float(b)
            closest = max(closest, abs(mp.sigmoid(computed) - mp.sigmoid(exact)) / allowed)
    assert 0.1 < closest < 1
