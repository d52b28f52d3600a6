import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline

from constructive.learn import RBFClassifier, RBFRegressor, select

X = np.random.default_rng(0).random((60, 1))
y = np.sin(9 * X[:, 0])


def test_the_table_holds_errors_on_held_out_points_and_the_least_wins():
    found = select(X, y, n_centres=np.array([2, 10]), widths=[0.02, 1], trials=KFold(3))
    assert [row[:2] for row in found.table] == [(2, 0.02), (2, 1), (10, 0.02), (10, 1)]
    for row in found.table:
        model = RBFRegressor(row.n_centres, width=row.width)
        np.testing.assert_allclose(row.errors, -cross_val_score(model, X, y, cv=3, scoring="neg_mean_squared_error"))
    assert found.best == min(found.table, key=lambda row: sum(row.errors))
    assert found.mse == pytest.approx(np.mean(found.best.errors))
    assert found.model.network_ == RBFRegressor(10, width=1).fit(X, y).network_
    assert str(found).splitlines()[4].endswith("← least")


def test_a_classifier_at_the_end_of_a_pipeline():
    points, labels = load_iris(return_X_y=True)
    found = select(points, labels, n_centres=[1, 12], widths="auto", estimator=make_pipeline(PCA(2), RBFClassifier()))
    assert found.best.n_centres == 12
    assert found.model.score(points, labels) > 0.93


def test_the_default_counts_fit_small_data():
    assert [row.n_centres for row in select(X[:15], y[:15], widths=1).table] == [5, 10, 12]


@pytest.mark.parametrize(
    ("options", "cause"), [({"widths": []}, "widths"), ({"widths": -1}, "width"), ({"estimator": PCA()}, "estimator")]
)
def test_bad_input_is_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        select(X, y, **options)
