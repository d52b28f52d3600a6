import numpy as np
import pytest

from constructive.learn.gaussians import Units
from constructive.learn.widths import cost_and_slopes


@pytest.mark.parametrize("offset", [0, 1e9])
def test_the_slopes_are_those_of_the_cost(offset):
    random = np.random.default_rng(0)
    points, targets = random.normal(size=(60, 3)), random.normal(size=(60, 2))
    centres, logs, move, stretch = random.normal(size=(4, 5, 3)) / 2

    def at(t):
        return cost_and_slopes(Units(centres + t * move, np.exp(logs + t * stretch)), points, targets, 0.1)

    _, by_centre, by_width = cost_and_slopes(Units(centres + offset, np.exp(logs)), points + offset, targets, 0.1)
    slope = (by_centre * move + by_width * stretch).sum()
    assert (at(1e-6)[0] - at(-1e-6)[0]) / 2e-6 == pytest.approx(slope, rel=1e-5)
