"""The Gaussian estimators beside scikit-learn's, and their cost on many points.

    python benchmarks/learning.py [--only scores|scaling]

Scores come from nested cross-validation. All models see the same five folds. On the training part of each, a
three-fold search picks one of eight settings and refits it; scalers are fitted inside that search. Everything
runs on one thread.
"""

import argparse
import multiprocessing
import resource
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import load_diabetes, load_digits, make_friedman1
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import RidgeClassifierCV, RidgeCV
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold, cross_validate
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC, SVR
from threadpoolctl import threadpool_limits

from constructive.learn import RBFClassifier, RBFRegressor


def contestants(inputs, images):
    """Name, model, grid, and how to count a fitted model's units. Pixels are scaled by range, the rest by deviation."""
    gammas = [factor / inputs for factor in ((2, 4, 8, 16) if images else (0.03, 0.1, 0.3, 1))]
    svm = SVC() if images else SVR()
    yield type(svm).__name__, svm, {"C": [1, 30], "gamma": gammas}, lambda m: len(m.support_)
    mlp = (MLPClassifier if images else MLPRegressor)(activation="tanh", solver="lbfgs", max_iter=150, random_state=0)
    grid = {"hidden_layer_sizes": [16, 64], "alpha": [0.03, 0.3, 3, 30]}
    yield type(mlp).__name__, mlp, grid, lambda m: m.hidden_layer_sizes
    ridge = (RidgeClassifierCV if images else RidgeCV)(np.logspace(-6, 2, 9))
    nystroem = Pipeline([("map", Nystroem(random_state=0)), ("ridge", ridge)])
    yield (
        "Nystroem + ridge",
        nystroem,
        {"map__n_components": [50, 200], "map__gamma": gammas},
        lambda m: m[0].n_components,
    )
    ours = RBFClassifier if images else RBFRegressor
    grid = {"centres": ["k-means++", "ols"], "refine": [0, 10, 30, 100]}
    for count in (32,) if images else (8, 32):
        yield f"{ours.__name__}({count})", ours(count, scale=None), grid, lambda m: m.network_.neurons


def scaler(images):
    return MinMaxScaler() if images else StandardScaler()


def compare(title, X, y, *, images=False):
    folds = StratifiedKFold if images else KFold
    outer, inner = folds(5, shuffle=True, random_state=0), folds(3, shuffle=True, random_state=1)
    print(f"\n{title}: {len(X)} points, {'accuracy' if images else 'R²'}")
    print(f"{'':28}{'score':>8}{'± s.e.':>8}{'units':>8}{'fit, s':>9}{'search, s':>11}")

    def report(name, runs, units, seconds):
        scores, searched = runs["test_score"], runs["fit_time"].mean()
        error = scores.std(ddof=1) / np.sqrt(len(scores))
        print(f"{name:28}{scores.mean():8.4f}{error:8.4f}{np.mean(units):8.0f}{np.mean(seconds):9.3f}{searched:11.2f}")

    for name, model, grid, count in contestants(X.shape[1], images):
        whole, prefix = Pipeline([("scale", scaler(images)), ("model", model)]), "model__"
        if not images:
            whole, prefix = TransformedTargetRegressor(whole, transformer=StandardScaler()), "regressor__model__"
        search = GridSearchCV(whole, {prefix + key: values for key, values in grid.items()}, cv=inner)
        runs = cross_validate(search, X, y, cv=outer, return_estimator=True, error_score="raise")
        chosen = [getattr(s.best_estimator_, "regressor_", s.best_estimator_)[-1] for s in runs["estimator"]]
        report(name, runs, [count(m) for m in chosen], [s.refit_time_ for s in runs["estimator"]])
    default = RBFClassifier() if images else RBFRegressor()
    runs = cross_validate(default, X, y, cv=outer, return_estimator=True)
    report(f"{default}, raw data", runs, [m.network_.neurons for m in runs["estimator"]], runs["fit_time"])


def scores():
    warnings.simplefilter("ignore", ConvergenceWarning)
    compare("Diabetes", *load_diabetes(return_X_y=True))
    compare("Friedman 1", *make_friedman1(1000, noise=1, random_state=0))
    compare("Digits", *load_digits(return_X_y=True), images=True)


def fit_many(points):
    X, y = make_friedman1(points, noise=1, random_state=0)
    with threadpool_limits(1):
        start = time.perf_counter()
        model = RBFRegressor(200).fit(X, y)
        seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return seconds, peak / 1e6, model.score(*make_friedman1(10_000, noise=1, random_state=1))


def scaling():
    print("\nRBFRegressor(200) on Friedman 1; the peak is the whole process's, with the data and the libraries")
    print(f"{'points':>10}{'fit, s':>9}{'peak, MB':>10}{'R²':>8}")
    for points in (100_000, 1_000_000):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            seconds, peak, score = fresh.submit(fit_many, points).result()
        print(f"{points:10,}{seconds:9.2f}{peak:10.0f}{score:8.4f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", choices=["scores", "scaling"])
    only = parser.parse_args().only
    with threadpool_limits(1):
        for part in (scaling, scores):
            if only in (None, part.__name__):
                part()
