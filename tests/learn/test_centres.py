import numpy as np
from sklearn.linear_model import Ridge

from constructive.learn.centres import orthogonal_least_squares
from constructive.learn.gaussians import Units


def test_each_greedy_choice_is_the_best_by_brute_force():
    random = np.random.default_rng(0)
    points, targets = random.normal(size=(2, 20, 2))
    candidates = Units(points, np.ones_like(points))

    def penalised(columns):
        hidden = candidates(points)[:, columns]
        model = Ridge(0.01).fit(hidden, targets)
        return np.square(model.predict(hidden) - targets).sum() + 0.01 * np.square(model.coef_).sum()

    chosen = []
    for _ in range(5):
        chosen.append(min(set(range(20)) - set(chosen), key=lambda i: penalised([*chosen, i])))
    np.testing.assert_array_equal(orthogonal_least_squares(candidates, 5, points, targets, 0.01), points[chosen])
