"""The laws and the estimators."""

import functools

import constructive as cn
from constructive import theory
from rows.timing import row


def laws():
    from hypothesis import strategies

    for name, distance, draws in [
        ("`abs` on integers", lambda a, b: abs(a - b), strategies.integers()),
        ("`sup_distance` on formulas", theory.sup_distance, theory.strategies.formulas()),
    ]:
        *_, triangle = theory.metric_laws(distance, draws)
        empty = theory.Law("nothing", "0 ≤ 1", strategies.tuples(draws, draws, draws), lambda *_: theory.at_most(0, 1))
        ours, drawing = functools.partial(triangle.run, 50), functools.partial(empty.run, 50)
        row(f"The triangle law, {name}, 50 draws", ours, "Drawing the examples, no proof", drawing)


def estimators():
    from sklearn.cluster import KMeans
    from sklearn.datasets import make_friedman1
    from sklearn.kernel_approximation import Nystroem
    from sklearn.linear_model import RidgeClassifierCV, RidgeCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    from constructive import learn

    for count in (500, 50_000):
        X, y = make_friedman1(count, noise=1, random_state=0)
        for ours, ridge, target in [
            (cn.RBFRegressor(), RidgeCV(), y),
            (cn.RBFClassifier(), RidgeClassifierCV(), y > 14),
        ]:
            theirs, name = make_pipeline(StandardScaler(), Nystroem(random_state=0), ridge), type(ours).__name__
            for step, data in [("fit", (X, target)), ("predict", (X,))]:
                mine, other = (functools.partial(getattr(model, step), *data) for model in (ours, theirs))
                row(f"`{name}.{step}`, {count:,} rows", mine, f"`Nystroem` and `{type(ridge).__name__}`", other)
        fixed = functools.partial(cn.RBFRegressor(centres="random", width=2.0).fit, X, y)
        theirs = functools.partial(make_pipeline(StandardScaler(), Nystroem(random_state=0), RidgeCV()).fit, X, y)
        row(f"`RBFRegressor.fit`, random centres, set width, {count:,} rows", fixed, "`Nystroem` and `RidgeCV`", theirs)
        steps = functools.partial(learn.kmeans_steps, X, 20, max_iter=20)
        lloyd = functools.partial(KMeans(20, init=X[:20], n_init=1, max_iter=20, tol=0).fit, X)
        row(f"`kmeans_steps`, {count:,} rows", lambda steps=steps: list(steps()), "`KMeans`", lloyd)
