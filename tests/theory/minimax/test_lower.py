"""Any points give a true lower bound: the least error at those points is no smaller."""

from fractions import Fraction

import numpy as np
from scipy.optimize import linprog

from constructive.runtime.budget import Deadline
from constructive.theory.minimax.lower import Sample, by_alternation, by_duality, lower_bound


def samples(points, errors, weights):
    return [
        Sample(Fraction(x), (Fraction(e),) * 2, (Fraction(w),) * 2)
        for x, e, w in zip(points, errors, weights, strict=True)
    ]


def test_no_polynomial_beats_the_bound():
    generator, sharp = np.random.default_rng(0), 0
    for _ in range(300):
        powers = np.sort(generator.choice(6, generator.integers(1, 4), replace=False))
        x = np.sort(generator.choice(np.arange(-3, 4), len(powers) + generator.integers(3), replace=False))
        errors, weights = generator.choice([-2, -1, 1, 2], len(x)), generator.choice([-2, -1, 0, 1, 1, 1], len(x))
        rows = weights[:, None] * x[:, None] ** powers
        system = np.column_stack([np.vstack([rows, -rows]), -np.ones(2 * len(x))])
        least = linprog([0] * len(powers) + [1], system, np.append(errors, -errors), bounds=(None, None)).fun
        given = samples(x.tolist(), errors.tolist(), weights.tolist())
        bounds = [lower_bound(given, powers.tolist(), parity, Deadline()) for parity in (None, 0, 1)]
        assert max(bounds) <= least + 1e-7
        sharp += max(bounds) > max(least - 1e-7, 0)
    assert sharp > 100


def test_alternation_needs_enough_changes_and_known_signs():
    zigzag = samples([1, 2, 3], [1, -2, 3], [1, 1, 1])
    assert by_alternation(zigzag, [0, 1]) == 1 and by_alternation(zigzag, [0, 1, 2]) == 0
    assert by_alternation([*zigzag[:2], zigzag[2]._replace(error=(Fraction(-1), Fraction(3)))], [0, 1]) == 0


def test_factors_that_miss_a_power_prove_nothing():
    zigzag = samples([1, 2, 3], [1, -1, 1], [1, 1, 1])
    assert by_duality(zigzag, [1, -2, 1], [0, 1]) == 1 and by_duality(zigzag, [1, -2, 1], [0, 2]) == 0
