import math

import numpy as np
import pytest

from constructive.builders.tube import fewest_pieces


@pytest.mark.parametrize("seed", range(40))
def test_the_broken_line_stays_in_the_tube(seed):
    rng = np.random.default_rng(seed)
    x = np.cumsum(rng.random(rng.integers(2, 200)) ** 4 + 1e-6)
    middle = np.cumsum(rng.standard_normal(len(x))) if seed % 2 else rng.integers(0, 3, len(x)).astype(float)
    room = rng.choice([0.01, 0.5, 1.0]) * (1 + rng.random(len(x)) * (seed % 3))
    knots, values = fewest_pieces(x, middle - room, middle + room)
    assert (knots[0], knots[-1]) == (x[0], x[-1])
    assert (np.diff(knots) > 0).all()
    assert len(knots) <= len(x)
    both = np.union1d(x, knots)
    misses = np.abs(np.interp(both, knots, values) - np.interp(both, x, middle)) - np.interp(both, x, room)
    assert misses.max() < 1e-7


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("room", [0.2, 0.01, 3e-4])
def test_a_parabola_gets_the_least_number_of_pieces(sign, room):
    # The best line on a piece of length h misses x² by h²/8.
    x = np.linspace(0, 1, 2001)
    knots, _ = fewest_pieces(x, sign * x**2 - room, sign * x**2 + room)
    assert len(knots) - 1 == math.ceil(1 / math.sqrt(8 * room))
