"""Features that are shorter or invariant, augmented data, and measures of what each achieves."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array, check_consistent_length, check_scalar
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from constructive.claims.network import Array
from constructive.errors import InputError
from constructive.learn.groups import pixel_numbers

Transformation = Callable[[Array], Array]


def information_kept(reducer: Any, X: ArrayLike) -> float:
    """The share of the variance of X that survives a fitted reducer, such as PCA, and its inverse."""
    points = check_array(X, dtype=np.float64, input_name="X", ensure_min_samples=2)
    if not np.ptp(points, axis=0).any():
        raise InputError("X has no variance to keep: all its points are the same")
    lost = np.square(points - np.asarray(reducer.inverse_transform(reducer.transform(X)))).mean(axis=0)
    return float(1 - lost.sum() / points.var(axis=0).sum())


def _images(X: Array, shape: tuple[int, ...]) -> Array:
    if np.shape(X)[1:] != (np.prod(shape),):
        raise InputError(f"shape={shape} needs rows of {np.prod(shape)} features, but X has shape {np.shape(X)}")
    return np.reshape(X, (-1, *shape))


def _slide(X: Array, shape: tuple[int, ...], by: tuple[int, ...]) -> Array:
    return ndimage.shift(_images(X, shape), (0, *by), order=0).reshape(len(X), -1)


def nudges(shape: int | Sequence[int], reach: int = 1) -> list[Transformation]:
    """Maps that slide an image by up to `reach` pixels each way along one axis, with zeros coming in."""
    sides = pixel_numbers(shape).shape
    check_scalar(reach, "reach", Integral, min_val=1, max_val=max(sides))
    return [
        functools.partial(_slide, shape=sides, by=tuple(step * axis))
        for axis in np.eye(len(sides), dtype=int)
        for step in range(-reach, reach + 1)
        if step
    ]


def _moved(X: Any, transformation: Transformation) -> Any:
    """The transformed rows, as a data frame if X is one, so that estimators find their column names."""
    points = check_array(X, dtype=np.float64, input_name="X", copy=True)
    moved = np.asarray(transformation(points))
    if moved.shape != points.shape:
        raise InputError(f"a transformation must keep the shape {points.shape} of X, but gave {moved.shape}")
    return _like(X, moved)


def _like(X: Any, rows: Array) -> Any:
    return type(X)(dict(zip(X.columns, rows.T, strict=True))) if hasattr(X, "columns") else rows


def augment(X: ArrayLike, y: ArrayLike, transformations: Iterable[Transformation]) -> tuple[Any, NDArray[Any]]:
    """X followed by each transformed copy that differs from it, and y repeated to match.

    Augment after splitting off the test data, or copies of test points end up in training.
    """
    points = check_array(X, dtype=np.float64, input_name="X")
    check_consistent_length(points, y)
    copies = (_moved(points, transformation) for transformation in transformations)
    parts = [points, *(copy for copy in copies if not np.array_equal(copy, points))]
    return _like(X, np.vstack(parts)), np.concatenate([np.asarray(y)] * len(parts))


def invariance_error(
    function: Callable[[Any], ArrayLike], X: ArrayLike, transformations: Iterable[Transformation]
) -> float:
    """How much the transformations change function(X), against how much it differs between two rows.

    Both are root mean squares, so 0 is invariant on X, and about 1 is as if the row had been swapped for another.
    Values that are not floats count as labels: then it is the share of them that change. A transformation that
    leaves X as it is does not count. This is measured on X, and proves nothing about other points.
    """
    points = check_array(X, dtype=np.float64, input_name="X", ensure_min_samples=2)
    values = np.asarray(function(_like(X, points)))
    labels = values.dtype.kind not in "fc"
    changes = []
    for moved in (_moved(X, transformation) for transformation in transformations):
        if not np.array_equal(moved, points):
            others = np.asarray(function(moved))
            changes.append(np.mean(others != values if labels else np.abs(others - values) ** 2))
    if not any(changes):
        return 0.0
    with np.errstate(divide="ignore"):
        return float(np.mean(changes) if labels else np.sqrt(np.mean(changes) / (2 * values.var(axis=0).mean())))


class _OfImages(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Features of rows that each store an array of `shape`, or a signal if that is None."""

    shape: Sequence[int] | None
    _features: Callable[..., Array]

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        points = validate_data(self, X, dtype=np.float64)
        self.shape_ = pixel_numbers(points.shape[1] if self.shape is None else self.shape).shape
        self._n_features_out = self._features(_images(points, self.shape_)).shape[1]
        return self

    def transform(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        return self._features(_images(validate_data(self, X, dtype=np.float64, reset=False), self.shape_))


class FourierMagnitudes(_OfImages):
    """The magnitudes of the unitary discrete Fourier transform, which no cyclic shift changes.

    Of two opposite frequencies, whose magnitudes are equal, one is kept.
    """

    def __init__(self, shape: Sequence[int] | None = None) -> None:
        self.shape = shape

    def _features(self, images: Array) -> Array:
        numbers, axes = pixel_numbers(self.shape_), tuple(range(-len(self.shape_), 0))
        opposites = np.roll(np.flip(numbers), 1, axes)
        return np.abs(np.fft.fftn(images, axes=axes, norm="ortho")[:, numbers <= opposites])


class Moments(_OfImages):
    """Normalised central moments of orders 2 to `order`, of images with no negative pixel.

    They do not change when a figure moves within the frame, nor with its size, as far as pixels can show it.
    With `rotation`, for two axes, they are the magnitudes of the complex moments, which turning and mirroring
    leave alone too. A blank image gives zeros.
    """

    def __init__(self, shape: Sequence[int] | None = None, *, order: int = 4, rotation: bool = False) -> None:
        self.shape = shape
        self.order = order
        self.rotation = rotation

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags

    def _features(self, images: Array) -> Array:
        check_scalar(self.order, "order", Integral, min_val=2, max_val=20)
        pixels, axes = images.reshape(len(images), -1), len(self.shape_)
        check_non_negative(pixels, "Moments")
        if axes > 3 or (self.rotation and axes != 2):
            raise InputError(f"moments need a shape of at most three axes, and two for rotation, not {self.shape_}")
        mass = pixels.sum(axis=1, keepdims=True)
        mass[mass == 0] = 1
        shares = pixels / mass
        places = np.indices(self.shape_).reshape(axes, 1, -1)
        offsets = list((places - (shares * places).sum(axis=2, keepdims=True)) / mass ** (1 / axes))
        powers = [p for p in itertools.product(range(self.order + 1), repeat=axes) if 2 <= sum(p) <= self.order]
        if self.rotation:
            offsets = [offsets[0] + 1j * offsets[1], offsets[0] - 1j * offsets[1]]
            powers = [p for p in powers if p[0] >= p[1]]
        terms = (functools.reduce(np.multiply, map(np.power, offsets, p), shares) for p in sorted(powers, key=sum))
        moments = np.column_stack([term.sum(axis=1) for term in terms])
        return np.abs(moments) if self.rotation else moments
