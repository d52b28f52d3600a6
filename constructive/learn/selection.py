"""Choose the number of centres and their width by cross-validation."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone, is_classifier
from sklearn.metrics import mean_squared_error
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold, check_cv
from sklearn.pipeline import Pipeline

from constructive.errors import InputError
from constructive.learn.estimators import RBFClassifier, RBFRegressor, class_codes
from constructive.runtime.display import Facts, as_html, as_text

CENTRES = (5, 10, 20, 40, 80)
WIDTHS = (0.25, 0.5, 1.0, 2.0, 4.0, "auto")


class Row(NamedTuple):
    """One setting: its mean squared error on the points held out of each trial, and their sum."""

    n_centres: int
    width: float | str
    errors: tuple[float, ...]
    total: float


@dataclass(frozen=True, eq=False, repr=False)
class Selection:
    """`table` has a row for each setting, `best` is that of least total, and `model` is it fitted to all the data."""

    table: tuple[Row, ...]
    best: Row
    model: Any

    @property
    def mse(self) -> float:
        """The best setting's mean over the trials. As the least of several estimates, it errs on the low side."""
        return self.best.total / len(self.best.errors)

    def _lines(self) -> Facts:
        def line(width: object, cells: Iterable[str]) -> str:
            return (f"{width:.4g}" if isinstance(width, float) else str(width)).ljust(8) + "".join(
                cell.rjust(11) for cell in cells
            )

        lines = [("centres", line("width", [*(f"trial {i + 1}" for i in range(len(self.best.errors))), "total"]))]
        for row in self.table:
            cells = line(row.width, (f"{error:.4g}" for error in (*row.errors, row.total)))
            lines.append((str(row.n_centres), cells + ("  ← least" if row is self.best else "")))
        return lines

    def __repr__(self) -> str:
        return as_text(self._lines())

    def _repr_html_(self) -> str:
        table = as_html("Mean squared error on the points held out", self._lines())
        return table.replace("<code>", '<code style="white-space: pre">')


def select(
    X: ArrayLike,
    y: ArrayLike,
    *,
    n_centres: Iterable[int] | int | None = None,
    widths: Iterable[float | str] | float | str = WIDTHS,
    trials: Any = 5,
    estimator: Any = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> Selection:
    """Try every number of centres with every width, in each trial holding out another part of the data.

    `trials` is the number of shuffled parts, or a scikit-learn splitter. `estimator` is an RBFRegressor (the
    default), an RBFClassifier, or a Pipeline that ends in one; every step is fitted anew in each trial.
    A classifier's error is that of its decision function against +1 and −1.
    """
    estimator = last = RBFRegressor() if estimator is None else estimator
    prefix = ""
    while isinstance(last, Pipeline):
        name, last = last.steps[-1]
        prefix += f"{name}__"
    if not isinstance(last, RBFRegressor | RBFClassifier):
        raise InputError(f"estimator must be, or end in, an RBFRegressor or an RBFClassifier, not {last!r}")
    if isinstance(trials, Integral):
        trials = (StratifiedKFold if is_classifier(last) else KFold)(trials, shuffle=True, random_state=random_state)
    splits = list(check_cv(trials).split(X, y))
    if n_centres is None:
        n_centres = sorted({min(count, *(len(train) for train, _ in splits)) for count in CENTRES})
    settings = list(itertools.product(_several(n_centres, "n_centres"), _several(widths, "widths")))
    grid = [{f"{prefix}n_centres": [count], f"{prefix}width": [width]} for count, width in settings]
    search = GridSearchCV(
        clone(estimator), grid, scoring=_minus_error, cv=splits, n_jobs=n_jobs, error_score="raise"
    ).fit(X, y)
    errors = -np.transpose([search.cv_results_[f"split{i}_test_score"] for i in range(len(splits))])
    table = tuple(Row(*setting, tuple(row), sum(row)) for setting, row in zip(settings, errors.tolist(), strict=True))
    return Selection(table, table[search.best_index_], search.best_estimator_)


def _several(values: Any, name: str) -> list[Any]:
    listed = list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    if not listed:
        raise InputError(f"{name} must have at least one value to try")
    return [value.item() if isinstance(value, np.generic) else value for value in listed]


def _minus_error(model: Any, X: ArrayLike, y: ArrayLike) -> float:
    if is_classifier(model):
        return -mean_squared_error(class_codes(y, model.classes_), model.decision_function(X))
    return -mean_squared_error(y, model.predict(X))
