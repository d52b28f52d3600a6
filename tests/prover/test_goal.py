import numpy as np

from constructive.prover.goal import Goal


def test_a_threshold_rises_to_within_the_tolerance_above_the_highest_score():
    nothing = np.full(3, -np.inf)
    goal = Goal(nothing, nothing, two_sided=False, tolerance=(0.01, 0.125))
    goal.observe(np.arange(6), np.array([100, -200, 0.5, 50, -100, np.nan]))
    goal.observe(np.arange(3), np.full(3, -300.0))
    assert goal.highest.tolist() == [100, -100, 0.5]
    shares = (goal.thresholds - goal.highest) / [1, 1, 0.125]
    assert ((shares > 0.5) & (shares < 1)).all()
