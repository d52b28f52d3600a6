import math

import numpy as np
import pytest
from scipy.optimize import linprog

from constructive.builders.polynomials.interior import Aim, Conditions, minimax
from constructive.runtime.budget import Deadline


@pytest.mark.parametrize(("terms", "conditions", "size"), [(1, 0, 1), (6, 0, 1e-17), (6, 20, 1), (30, 5, 1e9)])
def test_it_agrees_with_a_general_solver(terms, conditions, size):
    generator = np.random.default_rng(terms)
    basis, values = np.linalg.qr(generator.normal(size=(200, terms)))[0], generator.normal(size=200)
    further, heights = generator.normal(size=(conditions, terms)), 2 * generator.normal(size=conditions)
    aim = Aim(1e-6 * size, 0, math.inf)
    found = minimax(basis, size * values, Conditions(further, size * heights), aim, Deadline()) / size
    rows, heights = np.vstack([basis, -basis, further]), np.concatenate([values, -values, heights])
    least = linprog([0] * terms + [1], -np.column_stack([rows, np.ones(len(rows))]), -heights, bounds=(None, None)).fun
    assert (heights - rows @ found).max() == pytest.approx(least, abs=1e-5)
