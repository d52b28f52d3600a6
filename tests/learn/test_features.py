import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA

from constructive import InputError
from constructive.learn import (
    FourierMagnitudes,
    Group,
    Moments,
    RBFClassifier,
    augment,
    information_kept,
    invariance_error,
    nudges,
)

X, y = load_digits(return_X_y=True)


def test_information_kept_is_the_explained_variance():
    pca = PCA(10).fit(X)
    assert information_kept(pca, X) == pytest.approx(pca.explained_variance_ratio_.sum())


def test_the_measure_of_invariance():
    points, mirror = np.array([[-1.0], [1.0], [-3.0], [3.0]]), Group([[-1]])
    assert invariance_error(np.square, points, mirror) == 0
    assert invariance_error(lambda x: x, points, mirror) == pytest.approx(np.sqrt(2))
    assert invariance_error(lambda x: x > 2, points, mirror) == 0.5


def test_fourier_magnitudes_ignore_cyclic_shifts_and_lose_no_magnitude():
    features = FourierMagnitudes((8, 8)).fit(X)
    assert invariance_error(features.transform, X[:20], Group.shifts((8, 8))) < 1e-14
    assert invariance_error(features.transform, X[:20], Group.square(8)) > 0.3
    kept, every = features.transform(X[:1]), np.abs(np.fft.fft2(X[0].reshape(8, 8))) / 8
    assert kept.shape == (1, 34)
    assert set(kept.ravel().round(8)) == set(every.ravel().round(8))


def test_moments_ignore_place_and_size_and_if_asked_rotation():
    framed = np.pad(X[:20].reshape(-1, 8, 8), [(0, 0), (2, 2), (2, 2)]).reshape(20, -1)
    plain, turning = (Moments((12, 12), rotation=rotation).fit(framed) for rotation in (False, True))
    assert invariance_error(plain.transform, framed, nudges((12, 12), 2)) < 1e-12
    assert invariance_error(turning.transform, framed, [*Group.square(12), *nudges((12, 12))]) < 1e-12
    assert invariance_error(plain.transform, framed, Group.square(12)) > 0.3
    larger = np.kron(framed.reshape(-1, 12, 12), np.ones((3, 3))).reshape(20, -1)
    np.testing.assert_allclose(Moments((36, 36)).fit_transform(larger), plain.transform(framed), atol=5e-4)
    assert Moments(order=3).fit_transform([[1, 0, 1], [0, 0, 0]]).tolist() == [[0.25, 0], [0, 0]]


def test_training_on_nudged_digits_makes_labels_steadier():
    frame, moves = load_digits(as_frame=True).data, nudges((8, 8))
    more, labels = augment(frame[:400], y[:400], moves)
    assert more.shape == (2000, 64)
    assert list(more.columns) == list(frame.columns)
    plain, trained = (RBFClassifier(scale=None).fit(*data) for data in [(frame[:400], y[:400]), (more, labels)])
    before, after = (invariance_error(model.predict, frame[400:800], moves) for model in (plain, trained))
    assert after < 0.7 * before


def test_the_identity_adds_no_copy():
    more, labels = augment([[1, 2]], ["a"], Group.permutations(2))
    assert (more.tolist(), labels.tolist()) == ([[1, 2], [2, 1]], ["a", "a"])


def test_a_wrong_shape_is_named():
    with pytest.raises(InputError, match="rows of 49"):
        FourierMagnitudes((7, 7)).fit(X)
