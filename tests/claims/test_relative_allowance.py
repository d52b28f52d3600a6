from fractions import Fraction

import mpmath
import numpy as np
import pytest

from constructive.checker.kernel.allowance import allowance_network as checkers
from constructive.claims.arithmetic import FORMATS
from constructive.claims.domain import Domain
from constructive.claims.network import Network, RBFNetwork
from constructive.claims.relative_allowance import TAILS, ULPS, ULPS_PER_ARGUMENT, Input, envelope, relative_allowance
from constructive.claims.rounding import NotEvaluable, gamma
from constructive.prover import allowance_network as provers
from constructive.prover.enclose.functions import TABLE
from constructive.prover.enclose.interval import Interval

mp = mpmath.mp.clone()
mp.prec = 600
BOX = Domain({"x": (0, 8), "y": ("-1/4", 2)})


def exact(value):
    return mp.mpf(Fraction(value).numerator) / Fraction(value).denominator


def drawn(kind, seed):
    """Units of all steepnesses, whose coefficients span twenty powers of ten."""
    rng = np.random.default_rng(seed)
    matrix = rng.standard_normal((3, 2)) * 10 ** rng.uniform(-1, 2.5, (3, 2))
    places = rng.uniform(BOX.low, BOX.high, (3, 2))
    inner = (matrix, -(matrix * places).sum(axis=1)) if kind is Network else (places, 1 / abs(matrix))
    outer = rng.standard_normal(3) * 10 ** rng.uniform(-10, 10, 3), 1e-20
    return kind(*(np.float32(part) for part in (*inner, *outer))), places, rng


def unit(network, i, point, sign, arithmetic):
    """A unit's value if every step errs as far as it may, in one direction; the exact one for the sign 0."""
    floats, tail = FORMATS[arithmetic], TAILS[arithmetic]
    u, x = floats.unit_roundoff, [mp.mpf(v) for v in point]
    if isinstance(network, Network):
        terms = [*(w * v for w, v in zip(network.weights[i].tolist(), x, strict=True)), mp.mpf(network.biases[i])]
        t = sum(terms) + sign * exact(gamma(3, u)) * sum(map(abs, terms))
        value = 1 / (1 + mp.exp(-t))
    else:
        axes = zip(x, network.centres[i].tolist(), network.widths[i].tolist(), strict=True)
        t = sum(((v - c) / s) ** 2 for v, c, s in axes) / 2 * (1 - sign * exact(gamma(7, u)))
        value = mp.exp(-t)
    return value + sign * (value * (ULPS + ULPS_PER_ARGUMENT * min(abs(t), tail.cut)) * exact(u) + exact(tail.floor))


def output(network, point, sign=0, arithmetic="float64"):
    terms = [
        alpha * unit(network, i, point, sign * int(np.sign(alpha)), arithmetic)
        for i, alpha in enumerate(network.coefficients.tolist())
    ] + [mp.mpf(float(network.offset))]
    return sum(terms) + sign * exact(gamma(4, FORMATS[arithmetic].unit_roundoff)) * sum(map(abs, terms))


@pytest.mark.parametrize("engine", [provers, checkers])
@pytest.mark.parametrize("arithmetic", ["float32", "float64"])
@pytest.mark.parametrize("kind", [Network, RBFNetwork])
def test_the_envelope_holds_the_worst_evaluations_that_are_allowed(kind, arithmetic, engine):
    used = 0
    for seed in range(8):
        network, places, rng = drawn(kind, seed)
        below, above = envelope(network, engine(BOX, network, arithmetic))
        near = places[rng.integers(3, size=12)] + rng.standard_normal((12, 2)) * 10 ** rng.uniform(-3, 1, (12, 1))
        for point in np.clip(near, BOX.low, BOX.high).tolist():
            least, middle, most = (output(network, point, sign, arithmetic) for sign in (-1, 0, 1))
            assert output(below, point) <= least and most <= output(above, point)
            used = max(used, (most - middle) / (output(above, point) - middle))
    assert used > 0.5


def stated_argument(network, i, inputs, arithmetic):
    """τ and e of one unit, from the table in proofs/evaluation.md."""
    u, tiny, cut = FORMATS[arithmetic].unit_roundoff, FORMATS[arithmetic].least_normal, TAILS[arithmetic].cut
    (sizes, slips), n = np.array(inputs).T, len(inputs)
    if isinstance(network, Network):
        w, b = abs(np.array([*map(Fraction, network.weights[i])])), abs(Fraction(network.biases[i]))
        total, rest = w @ sizes, sum(sorted(w * sizes)[:-1])
        error = gamma(n + 1, u) * (min(total, cut + b + 2 * rest) + b) + (n + 1) * tiny + w @ slips
        return min(cut, total + b), error
    c, s = (np.array([*map(Fraction, row)]) for row in (network.centres[i], network.widths[i]))
    tau = min(cut, sum(((sizes + abs(c)) / s) ** 2) / 2)
    return tau, gamma(n + 5, u) * tau + u + 25 * sum(slips / s)


def is_just_above(found, stated):
    return stated <= Fraction(float(found)) <= stated * (1 + Fraction(1, 2**51))


@pytest.mark.parametrize("arithmetic", ["float32", "float64"])
@pytest.mark.parametrize(("gain", "offset"), [(1, -3), (1, 0), (0, 0)])
@pytest.mark.parametrize(
    ("kind", "inner"),
    [(Network, ([[-2, 0.5], [4096, -8]], [-3, 20])), (RBFNetwork, ([[-1, 0.5], [3, 1]], [[4, 2], [0.125, 1]]))],
)
def test_the_allowance_is_that_of_the_lemma_rounded_up(kind, inner, gain, offset, arithmetic):
    """The first unit stays within the cut, and the second passes it."""
    network = kind(*inner, [-5 * gain, 0.75 * gain], offset)
    inputs = [Input(Fraction(8), Fraction(1, 2**40)), Input(Fraction(7, 3), Fraction(1, 2**42))]
    found = relative_allowance(network, inputs, arithmetic)
    u, tiny, floor = FORMATS[arithmetic].unit_roundoff, FORMATS[arithmetic].least_normal, TAILS[arithmetic].floor
    alphas = [abs(Fraction(alpha)) for alpha in network.coefficients]
    for i, alpha in enumerate(alphas):
        tau, error = stated_argument(network, i, inputs, arithmetic)
        share = (1 + (8 + 2 * (tau + 1)) * u) / (1 - error) * (1 + gamma(3, u)) - 1
        assert is_just_above(found.coefficients[i], share * alpha)
    assert is_just_above(found.offset, gamma(3, u) * abs(offset) + 8 * floor * sum(alphas) + 3 * tiny)


def test_an_envelope_rounds_outward():
    below, above = envelope(Network([[1]], [0], [1], -2), Network([[1]], [0], [1e-30], 1e-30))
    assert below.coefficients[0] < 1 < above.coefficients[0] and below.offset < -2 < above.offset


def test_a_steep_unit_near_zero_is_not_charged_for_the_far_end_of_its_range():
    network = Network([[2.0**20]], [-1], [1])
    assert provers(Domain({"x": (0, 1000)}), network, "float32").coefficients[0] < 1e-4


def test_an_end_that_is_no_float_is_paid_for():
    network = Network([[2.0**30]], [0], [1])
    plain, slipping = (checkers(Domain({"x": (0, end)}), network, "float64") for end in (1, "1/3"))
    assert slipping.coefficients[0] - plain.coefficients[0] >= 2**30 * abs(Fraction(1, 3) - Fraction(1 / 3))


@pytest.mark.parametrize(
    ("network", "said"),
    [
        (Network([[0.1]], [0], [1]), "not all float32"),
        (Network([[2.0**30]], [-(2.0**30)], [1]), "too steep"),
        (Network([[1]], [0], [2.0**120]), "sum may overflow"),
        (Network([[1]], [0], [1], 2.0**120), "sum may overflow"),
        (Network([[2.0**119]], [0], [1]), "arguments may overflow"),
        (Network([[1]], [2.0**120], [1]), "arguments may overflow"),
        (RBFNetwork([[0]], [[2.0**-60]], [1]), "exponent may overflow"),
    ],
)
def test_what_float32_cannot_evaluate_has_no_allowance(network, said):
    with pytest.raises(NotEvaluable, match=said):
        provers(Domain({"x": (0, 2)}), network, "float32")


def test_each_floor_covers_its_cut():
    assert all(mp.exp(1 - tail.cut) < exact(tail.floor) and (2 * tail.cut) ** 0.5 < 24.5 for tail in TAILS.values())


@pytest.mark.parametrize("order", [1, 2, 5, 9])
@pytest.mark.parametrize("t", [-300.0, -40.0, -15.5, 20.0])
def test_the_prover_bounds_the_logistics_derivatives_in_proportion_to_its_tail(t, order):
    true = abs(mp.taylor(lambda t: 1 / (1 + mp.exp(-t)), t, order)[-1])
    (bound,) = TABLE["logistic"].term(Interval(np.array([t]), np.array([t])), np.ones(1), order)
    assert true <= bound <= 50 * true
