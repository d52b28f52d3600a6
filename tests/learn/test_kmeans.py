import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from constructive.learn import kmeans_steps
from constructive.learn.kmeans import _lloyd


@pytest.mark.parametrize("origin", [0, 1e10])
def test_a_worked_example_with_a_repeated_point(origin):
    steps = list(kmeans_steps(np.array([[0], [0], [1], [10], [13]]) + origin, 2))
    assert [(step.centres - origin).ravel().round(4).tolist() for step in steps] == [
        [0, 1], [0, 8], [0.3333, 11.5], [0.3333, 11.5],
    ]  # fmt: skip
    assert steps[-1].labels.tolist() == [0, 0, 0, 1, 1]
    assert repr(steps[1]) == "<k-means iteration 1: inertia 30, centres moved by up to 7>"


@pytest.mark.parametrize("start", ["first", "k-means++"])
def test_it_ends_where_scikit_learn_does(start):
    X = np.random.default_rng(0).normal(size=(200, 3))
    steps = list(kmeans_steps(X, 7, start=start))
    reference = KMeans(7, init=steps[0].centres, tol=0).fit(X)
    np.testing.assert_allclose(steps[-1].centres, reference.cluster_centers_)
    assert (np.diff([step.inertia for step in steps]) <= 0).all()
    assert len(list(kmeans_steps(X, 7, start=start, tol=0.3))) < len(steps)


def test_empty_clusters_take_over_different_far_points():
    points = np.array([[0.0], [1], [2], [9], [9]])
    *_, last = _lloyd(points, np.array([[0.0], [100], [200]]), 0, 20)
    assert set(last.labels) == {0, 1, 2}
    assert last.inertia == 0.5


@pytest.mark.parametrize("start", ["first", "k-means++"])
@pytest.mark.parametrize("far", [1.4e9, -1e17])
def test_a_far_point_costs_the_others_no_digits(start, far):
    X = np.array([[far], *([1.7e9 + gap] for gap in (0, 1, 80, 0.1, 1.1, 80.1))])
    *_, last = kmeans_steps(X, 4, start=start)
    assert last.inertia == pytest.approx(0.015, rel=1e-4)
    assert sorted(np.bincount(last.labels)) == [1, 2, 2, 2]


def test_every_label_is_the_nearest_centre_in_clouds_far_apart():
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 2)) + 1e10 * random.integers(3, size=(300, 1))
    for step in kmeans_steps(X, 12):
        assert (step.labels == np.square(X[:, None] - step.centres).sum(axis=2).argmin(axis=1)).all()


def test_too_few_points():
    with pytest.raises(ValueError, match="n_samples=2 should be >= n_centres=3"):
        kmeans_steps([[0], [1]], 3)
    with pytest.warns(ConvergenceWarning, match="only 2 distinct"):
        assert len(next(kmeans_steps([[0], [1], [1]], 3)).centres) == 2
