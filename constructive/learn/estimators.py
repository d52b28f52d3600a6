"""Gaussian networks as scikit-learn estimators."""

from __future__ import annotations

import copy
import math
import warnings
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from constructive import limits
from constructive.claims.inputs import untracked
from constructive.claims.network import Array, RBFNetwork
from constructive.errors import InputError
from constructive.learn.training import Recipe, Training, predict

DEFAULT_CENTRES = 100
MOST_CENTRES = 10_000  # the output layer takes their square in memory and their cube in time


class _RBF(BaseEstimator):
    network_: RBFNetwork

    def __init__(
        self,
        n_centres: int | None = None,
        *,
        centres: str = "k-means++",
        width: float | str = "auto",
        ridge: float | str = "auto",
        refine: int = 0,
        scale: str | None = "standard",
        random_state: Any = 0,
    ) -> None:
        self.n_centres = n_centres
        self.centres = centres
        self.width = width
        self.ridge = ridge
        self.refine = refine
        self.scale = scale
        self.random_state = random_state

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "network_")

    def _recipe(self) -> Recipe:
        count = DEFAULT_CENTRES if self.n_centres is None else self.n_centres
        return Recipe(
            int(check_scalar(count, "n_centres", Integral, min_val=1, max_val=MOST_CENTRES)),
            _one_of(self.centres, "centres", ("k-means++", "k-means", "ols", "random")),
            _number_or_auto(self.width, "width", 1e-50),
            _number_or_auto(self.ridge, "ridge", 0),
            check_scalar(self.refine, "refine", Integral, min_val=0),
            _one_of(self.scale, "scale", ("standard", "range", None)),
        )

    def _learn(self, X: Array, y: Array, *, fresh: bool) -> Self:
        recipe, targets = self._recipe(), y.reshape(len(y), -1)
        if targets.shape[1] > limits.OUTPUTS:
            raise InputError(f"y has {targets.shape[1]} outputs or classes; the limit is {limits.OUTPUTS}")
        if fresh:
            training = Training(recipe, X.shape[1], targets.shape[1], check_random_state(self.random_state))
        elif targets.shape[1] != self.network_.outputs:
            raise InputError(f"y has {targets.shape[1]} outputs, but earlier it had {self.network_.outputs}")
        else:
            training = copy.copy(self._training)  # so that a batch that is refused leaves no trace
            training.recipe = recipe
        with np.errstate(all="ignore"):
            training.add(X, targets)
            network, self.ridge_ = training.result(flat=y.ndim == 1)
        self.network_ = network.named(getattr(self, "feature_names_in_", None))
        self._training: Training = training
        self.n_samples_seen_ = training.seen
        return self

    def _fit(self, X: Array, y: Array) -> Self:
        found = self._learn(X, y, fresh=True).network_.neurons
        if self.n_centres is not None and found < self.n_centres:
            message = f"n_centres={self.n_centres} is above the number of distinct points: using {found}"
            warnings.warn(message, stacklevel=3)
        return self

    def _values(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        with np.errstate(all="ignore"):
            return predict(self.network_, validate_data(self, untracked(X), dtype=np.float64, reset=False))


def _one_of(value: Any, name: str, options: tuple[str | None, ...]) -> Any:
    if not (isinstance(value, str | None) and value in options):
        raise InputError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")
    return value


def _number_or_auto(value: Any, name: str, least: float) -> float | None:
    if isinstance(value, str) and value == "auto":
        return None
    if not (isinstance(value, Real) and least <= float(value) < math.inf):
        raise InputError(f"{name} must be 'auto' or a finite number from {least} up, not {value!r}")
    return float(value)


class RBFRegressor(MultiOutputMixin, RegressorMixin, _RBF):
    """A network of Gaussian units, with an output layer by ridge regression. It takes one output or several.

    Parameters
    ----------
    n_centres : int or None
        The number of units, at most one for each distinct point. None means 100.
    centres : "k-means++", "k-means", "ols" or "random"
        Cluster means, from a k-means++ start or from the first points; the points that greedy orthogonal
        least squares picks; or a random subset of the points.
    width : float or "auto"
        The units' standard deviation, on the scaled inputs. "auto" learns one for each axis.
    ridge : float or "auto"
        The weight of the squared coefficients against the sum of squared errors. "auto" takes the likeliest.
    refine : int
        The most gradient steps, which move each centre and each width.
    scale : "standard", "range" or None
        Divide each input by its standard deviation, by its range, or by nothing.
    random_state : int, RandomState or None

    Attributes
    ----------
    network_ : RBFNetwork
        The fitted network, in the units of X and y. Its inputs have the names of X's columns, if they had any.
    ridge_ : float
    n_samples_seen_ : int
    """

    def _checked(self, X: ArrayLike, y: ArrayLike, *, reset: bool) -> tuple[Array, Array]:
        points, values = validate_data(
            self, untracked(X), untracked(y), dtype=np.float64, multi_output=True, reset=reset
        )
        return points, check_array(values, dtype=np.float64, ensure_2d=False, input_name="y")

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        return self._fit(*self._checked(X, y, reset=True))

    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from one more batch, of any size. The centres follow the stream, and memory stays bounded."""
        fresh = not self.__sklearn_is_fitted__()
        return self._learn(*self._checked(X, y, reset=fresh), fresh=fresh)

    def predict(self, X: ArrayLike) -> Array:
        return self._values(X)


def class_codes(labels: ArrayLike, classes: NDArray[Any]) -> Array:
    """+1 for a point's class and −1 for the others. Two classes need only the second's column."""
    codes = np.where(np.reshape(labels, (-1, 1)) == classes, 1.0, -1.0)
    return codes[:, 1] if len(classes) == 2 else codes


class RBFClassifier(ClassifierMixin, _RBF):
    """A network of Gaussian units, fitted to +1 for a point's class and −1 for the others.

    The parameters and attributes are those of `RBFRegressor`, and `classes_`. `network_` is the decision
    function: an output for each class or, with two classes, one that is positive for the second.
    """

    def _checked(self, X: ArrayLike, y: ArrayLike, *, reset: bool) -> tuple[Array, NDArray[Any]]:
        points, labels = validate_data(self, untracked(X), untracked(y), dtype=np.float64, reset=reset)
        check_classification_targets(labels)
        return points, labels

    def _set_classes(self, labels: ArrayLike) -> None:
        classes = unique_labels(labels)
        if not 2 <= len(classes) <= limits.OUTPUTS:
            raise InputError(f"a classifier needs 2 to {limits.OUTPUTS} classes, but got {len(classes)} class(es)")
        self.classes_ = classes

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        points, labels = self._checked(X, y, reset=True)
        self._set_classes(labels)
        return self._fit(points, class_codes(labels, self.classes_))

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Learn from one more batch, of any size. The first call must list all the `classes` to come."""
        fresh = not self.__sklearn_is_fitted__()
        points, labels = self._checked(X, y, reset=fresh)
        if fresh:
            if classes is None:
                raise InputError("classes must be passed on the first call to partial_fit")
            self._set_classes(classes)
        elif classes is not None and not np.array_equal(unique_labels(classes), self.classes_):
            raise InputError(f"classes={classes!r} is not the same as on the first call: {self.classes_!r}")
        if unknown := set(labels.tolist()) - set(self.classes_.tolist()):
            raise InputError(f"y has labels that are not in classes: {sorted(unknown)}")
        return self._learn(points, class_codes(labels, self.classes_), fresh=fresh)

    def decision_function(self, X: ArrayLike) -> Array:
        return self._values(X)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        scores = self._values(X)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)]
