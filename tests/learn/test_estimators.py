import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine, make_friedman1
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from constructive.learn import FourierMagnitudes, Moments, RBFClassifier, RBFRegressor, kmeans_steps


def wave(count, seed=0):
    X = np.random.default_rng(seed).random((count, 2))
    return X, np.sin(6 * X[:, 0]) * np.cos(3 * X[:, 1])


@pytest.mark.filterwarnings("ignore:n_centres")
@parametrize_with_checks(
    [RBFRegressor(), RBFClassifier(), RBFRegressor(12, centres="ols", refine=3), FourierMagnitudes(), Moments()]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("centres", ["k-means++", "k-means", "ols", "random"])
def test_every_placement_learns_a_smooth_function(centres):
    model = RBFRegressor(40, centres=centres).fit(*wave(300))
    assert model.network_.neurons == 40
    assert model.score(*wave(500, 1)) > 0.9999


@pytest.mark.parametrize("scale", ["standard", "range"])
@pytest.mark.parametrize(("unit", "origin"), [([1e-30, 1e160], 0), ([1e3, 1], [1.7e9, -300])])
def test_the_network_is_in_the_units_of_the_data(scale, unit, origin):
    (X, y), (new, _) = wave(200), wave(50, 1)
    plain = RBFRegressor(20, scale=scale).fit(X, y)
    with np.errstate(all="raise"):
        model = RBFRegressor(20, scale=scale).fit(X * unit + origin, 1e5 * y + 7)
    new_values = model.network_(new * unit + origin)
    np.testing.assert_allclose(new_values, 1e5 * plain.predict(new) + 7, atol=10)
    np.testing.assert_allclose(new_values, model.predict(new * unit + origin), atol=1e-3)


def test_fixed_settings_give_the_textbook_network_on_more_rows_than_the_sample():
    X, y = wave(12_000)
    network = RBFRegressor(9, centres="random", width=0.3, ridge=2.0, scale=None).fit(X, y).network_
    assert (network.widths == 0.3).all()
    reference = Ridge(2.0).fit(network.hidden(X).T, y)
    np.testing.assert_allclose(network.coefficients, reference.coef_, rtol=1e-8)
    np.testing.assert_allclose(network.offset, reference.intercept_, rtol=1e-8)


def test_the_textbook_start_ends_where_its_steps_do():
    X, y = wave(60)
    *_, last = kmeans_steps(X, 4)
    np.testing.assert_allclose(RBFRegressor(4, centres="k-means", scale=None).fit(X, y).network_.centres, last.centres)


def test_automatic_widths_ignore_idle_inputs_and_refinement_saves_centres():
    X, y = make_friedman1(900, noise=1, random_state=0)
    model = RBFRegressor().fit(X[:500], y[:500])
    widths = model.network_.widths[0]
    assert widths[5:].min() > 2 * widths[:3].max()
    assert model.score(X[500:], y[500:]) > 0.92
    rough, refined = (RBFRegressor(10, refine=n).fit(X[:500], y[:500]).score(X[500:], y[500:]) for n in (0, 100))
    assert refined > 0.92 > rough


def test_a_fine_pattern_is_not_taken_for_noise():
    x = np.random.default_rng(0).random((600, 1))
    assert RBFRegressor().fit(x[:400], np.sin(90 * x[:400, 0])).score(x[400:], np.sin(90 * x[400:, 0])) > 0.99


def test_raw_data_frames_and_pipelines():
    X, y = load_wine(return_X_y=True, as_frame=True)
    names = y.map({0: "a", 1: "b", 2: "c"})
    assert cross_val_score(RBFClassifier(), X, names, cv=3).mean() > 0.95
    assert make_pipeline(PCA(6), RBFClassifier(20)).fit(X, names).score(X, names) > 0.9
    with pytest.raises(ValueError, match="feature names"):
        RBFClassifier(5).fit(X, names).predict(pd.DataFrame(X, columns=X.columns[::-1]))


def test_constant_columns_have_no_effect():
    X, y = wave(100)
    model = RBFRegressor(20).fit(np.c_[X, np.full(100, 0.1)], np.c_[y, np.full(100, 3.0)])
    values = model.predict(np.c_[X, np.full(100, 50.0)])
    assert np.abs(values[:, 0] - y).max() < 0.05
    assert (values[:, 1] == 3).all()
    assert RBFRegressor().fit(np.ones((4, 2)), [1, 2, 3, 6]).predict([[5, 5]]) == pytest.approx(3)


@pytest.mark.parametrize("centres", ["k-means++", "k-means", "ols", "random"])
def test_too_many_centres_are_cut_to_the_distinct_points(centres):
    X, y = wave(6)
    with pytest.warns(UserWarning, match="using 6"):
        model = RBFRegressor(50, centres=centres).fit(np.tile(X, (3, 1)), np.tile(y, 3))
    np.testing.assert_allclose(model.predict(X), y, atol=1e-4)


def test_rounding_noise_in_a_constant_column_is_not_learned():
    X, y = wave(100)
    model = RBFRegressor(20).fit(np.c_[X, np.where(y > 0, 0.3, 0.1 + 0.2)], y)
    assert model.score(np.c_[X, np.full(100, 0.31)], y) > 0.99


@pytest.mark.parametrize("width", [1e-3, 1e-6, 1e-9])
def test_very_narrow_units_still_interpolate(width):
    X, y = wave(30)
    model = RBFRegressor(centres="random", width=width, ridge=0).fit(X, y)
    np.testing.assert_allclose(model.predict(X), y, atol=1e-8)
    np.testing.assert_allclose(model.network_(X), y, atol=1e-8)


@pytest.mark.parametrize("size", [1e-170, 1e170])
def test_unscaled_data_whose_squares_leave_float64_are_refused(size):
    X, y = wave(30)
    with pytest.raises(ValueError, match="scale=None"):
        RBFRegressor(scale=None).fit(X * size, y)


def test_far_from_the_data_the_value_is_the_offset():
    model = RBFRegressor(10).fit(*wave(50))
    assert model.predict([[1e300, -1e300]]) == pytest.approx(float(model.network_.offset))


@pytest.mark.parametrize(
    ("name", "value"),
    [("n_centres", 0), ("n_centres", 10**6), ("centres", "grid"), ("width", 0), ("width", np.nan), ("width", "wide"),
     ("ridge", -1), ("refine", -1), ("scale", True)],
)  # fmt: skip
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        RBFRegressor(**{name: value}).fit(*wave(10))


@pytest.mark.parametrize(("count", "batch", "ordered"), [(150, 1, False), (15_000, 500, False), (12_000, 1000, True)])
def test_a_stream_is_learned_whatever_its_order(count, batch, ordered):
    X, y = wave(count)
    model = RBFRegressor(30)
    for rows in (np.argsort(X[:, 0]) if ordered else np.arange(count)).reshape(-1, batch):
        model.partial_fit(X[rows], y[rows])
    assert model.n_samples_seen_ == count
    assert model.score(*wave(500, 1)) > 0.999
    assert len(pickle.dumps(model)) < 200_000


def test_partial_fit_goes_on_from_fit_with_exact_least_squares():
    X, y = wave(900)
    model = RBFRegressor(8, ridge=0.5).fit(X[:600], y[:600]).partial_fit(X[600:], y[600:] + 1)
    hidden = model.network_.hidden(X).T
    np.testing.assert_allclose(model.predict(X), Ridge(0.5).fit(hidden, np.r_[y[:600], y[600:] + 1]).predict(hidden))


@pytest.mark.parametrize("bad", [np.nan, 1e300])
def test_a_refused_batch_leaves_the_stream_as_it_was(bad):
    X, y = wave(300)
    model = RBFRegressor(8).fit(X[:200], y[:200])
    twin = pickle.loads(pickle.dumps(model))
    with pytest.raises(ValueError, match=r"NaN|rescale"):
        model.partial_fit(X[:1], [bad])
    assert model.partial_fit(X, y).network_ == twin.partial_fit(X, y).network_


def test_a_stream_of_classes():
    X, y = load_wine(return_X_y=True)
    model = RBFClassifier(20)
    with pytest.raises(ValueError, match="first call"):
        model.partial_fit(X, y)
    for label in range(3):
        model.partial_fit(X[y == label], y[y == label], classes=[0, 1, 2])
    assert model.score(X, y) > 0.95
    with pytest.raises(ValueError, match=r"not in classes: \[7\]"):
        model.partial_fit(X[:1], [7])


def test_memory_does_not_grow_as_points_times_centres():
    X, y = wave(100_000)
    tracemalloc.start()
    try:
        RBFRegressor(100, centres="random", width=1.0).fit(X, y).predict(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 100_000 * 100 * 8 / 5


def test_without_scikit_learn_the_extra_is_named():
    code = "import sys; sys.modules['sklearn'] = None; import constructive.learn"
    assert "extra [learn]" in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
