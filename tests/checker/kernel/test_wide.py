import itertools
from fractions import Fraction

import mpmath
import numpy as np
import pytest

from constructive.checker.kernel.activations import Argument, Series, logistic
from constructive.checker.kernel.models import Space
from constructive.checker.kernel.neurons import series_on_ball
from constructive.checker.kernel.wide import distance, wide_series

mp = mpmath.MPContext()
mp.prec = 200
SIGMAS = {"logistic": mp.sigmoid, "tanh": mp.tanh}


def seen(activation, polynomial, z, prec):
    """The largest distance at some points, with the slip to either side, in units."""
    one = mp.mpf(2) ** prec
    return max(
        abs(one * SIGMAS[activation]((z.centre + z.radius * t + slip) / one) - mp.polyval(polynomial[::-1], t))
        for t in mp.linspace(-1, 1, 49)
        for slip in {-z.slip, z.slip}
    )


@pytest.mark.parametrize("activation", SIGMAS)
@pytest.mark.parametrize("degree", [2, 6, 10])
def test_a_wide_series_holds_and_is_nearly_as_sharp_as_it_could_be(activation, degree):
    rng, unit = np.random.default_rng(degree), 2**90 // (2 if activation == "tanh" else 1)
    for _ in range(5):
        z = Argument(int(rng.uniform(-5, 5) * unit), int(rng.uniform(3.2, 8) * unit), int(rng.integers(2)) << 80)
        coefficients, error = wide_series(activation, z, Space(1, degree, 90), 2**90)
        true = seen(activation, coefficients, z, 90)
        assert len(coefficients) == degree + 1
        assert true <= error <= 2.5 * true + 2**80


def test_the_distance_holds_for_any_polynomial_at_any_precision():
    rng = np.random.default_rng(1)
    for _ in range(40):
        prec, halvings = int(rng.choice([12, 40])), int(rng.integers(4))
        z = Argument(*(int(x * 2**prec) for x in (rng.uniform(-6, 6), rng.uniform(0, 6), rng.choice([0, 0.1]))))
        polynomial = [int(x * 2**prec) for x in rng.normal(size=rng.integers(1, 12))]
        assert seen("logistic", polynomial, z, prec) <= distance(polynomial, z, prec, halvings)


def test_the_distance_pays_for_each_of_its_floors(monkeypatch):
    """With the identity in the place of σ, whose series is exact, those floors are all the error there is."""
    monkeypatch.setattr("constructive.checker.kernel.wide.logistic", lambda z, *_: Series([z.centre, z.radius], z.slip))
    for halvings, radius, constant, others in itertools.product((1, 3), range(16), (-99, 99), ([], [7], [15] * 6)):
        polynomial = [constant, *others]
        found = distance(polynomial, Argument(0, radius, 0), 16, halvings)
        for t in (-1, Fraction(1, 3), 1):
            assert abs(radius * t - sum(c * t**k for k, c in enumerate(polynomial))) <= found


def test_the_argument_of_each_piece_holds_its_exact_ends(monkeypatch):
    asked = []
    monkeypatch.setattr("constructive.checker.kernel.wide.logistic", lambda z, *_: asked.append(z) or Series([0], 0))
    distance([0], Argument(5, 15, 0), 16, 3)
    assert len(asked) == 8
    for middle, z in zip(range(-7, 8, 2), asked, strict=True):
        for s in (-1, 1):
            assert abs(5 + Fraction(15 * (middle + s), 8) - (z.centre + z.radius * s)) <= z.slip


def test_the_distance_from_zero_pays_for_the_floors_of_the_polynomial(monkeypatch):
    monkeypatch.setattr("constructive.checker.kernel.wide.logistic", lambda *_: Series([0], 0))
    for polynomial in itertools.product((0, 1, 7), repeat=3):
        assert sum(polynomial) <= distance(list(polynomial), Argument(0, 1, 0), 16, 3)


def test_it_serves_where_the_taylor_series_diverges():
    z, line = Argument(0, 4 << 90, 0), Space(1, 8, 90)
    assert 100 * wide_series("logistic", z, line, 2**90).error < logistic(z, line, 0, 2**90).error
    assert wide_series("logistic", z, line, 2**70) is None
    assert wide_series("logistic", Argument(0, 1 << 88, 0), line, 2**90) is None
    assert wide_series("atan", z, line, 2**90) is None


@pytest.mark.parametrize("activation", ["logistic", "tanh"])
def test_a_neuron_of_a_deep_layer_has_a_useful_series_on_a_wide_ball(activation):
    line = Space(1, 6, 60)
    z = Argument(1 << 59, (5 << 60) >> (activation == "tanh"), 0)
    coefficients, error = series_on_ball(activation, line, z.centre, z.radius)
    assert seen(activation, coefficients, z, line.prec) <= error < (1 << 60) // 20
