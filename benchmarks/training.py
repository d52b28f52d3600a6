"""Neurons and time to reach eps, beside training the same kind of network the usual ways, in one run.

    python benchmarks/training.py [--only WORD ...] [--cap SECONDS]

Each baseline trains one hidden layer of logistic units, at growing widths, on scaled inputs and values, until its
largest error on fresh points is under eps or the cap has passed. Its time is that of all the widths it tried, and
it proves nothing. Our time is that of `approximate` with default settings, the proof included. The exit code is 1
unless we need at most half the neurons and half the time of each baseline, over the problems that it solves.
"""

import argparse
import contextlib
import json
import sys
import time
import warnings
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from scipy.optimize import least_squares
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor
from threadpoolctl import threadpool_limits

import constructive as cn
from constructive.builders.samples import spread
from constructive.claims.problem import Problem

WIDTHS = (3, 4, 6, 8, 12, 16, 24, 32, 48, 64)


def mlp(x, y, width, end):
    """scikit-learn's best settings for a small, exact problem: L-BFGS, with no penalty and no early stop."""
    model = MLPRegressor(
        hidden_layer_sizes=(width,),
        activation="logistic",
        solver="lbfgs",
        alpha=0,
        tol=0,
        max_iter=2000,
        random_state=0,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(x, y).predict


def marquardt(x, y, width, end):
    """MINPACK's Levenberg–Marquardt on all the weights, with the exact Jacobian."""
    n, rng = x.shape[1], np.random.default_rng(0)
    inputs = np.column_stack([x, np.ones(len(x))])

    def parts(p):
        return p[: width * (n + 1)].reshape(width, n + 1), p[width * (n + 1) : -1], p[-1]

    def predict(p, points):
        w, heights, offset = parts(p)
        return expit(points @ w[:, :-1].T + w[:, -1]) @ heights + offset

    def jacobian(p):
        latest[:] = p
        if time.perf_counter() > end:
            raise TimeoutError
        w, heights, _ = parts(p)
        hidden = expit(inputs @ w.T)
        slopes = (hidden * (1 - hidden) * heights)[:, :, None] * inputs[:, None, :]
        return np.column_stack([slopes.reshape(len(x), -1), hidden, np.ones(len(x))])

    latest = np.concatenate([rng.normal(0, 2 / n**0.5, width * (n + 1)), rng.normal(0, 0.1, width + 1)])
    with contextlib.suppress(TimeoutError):
        latest = least_squares(lambda p: predict(p, x) - y, latest.copy(), jacobian, method="lm", max_nfev=400).x
    return lambda points: predict(latest, points)


def baseline(train, case, cap):
    """The width and the seconds at the first success, or None."""
    problem = Problem.of(case["function"], case["domain"])
    domain = problem.domain
    points, fresh = spread(domain, 500 * len(domain)), spread(domain, 20_000, 10_000)
    y, truth = problem.sample(points)[:, 0], problem.sample(fresh)[:, 0]
    x, fresh = (2 * (p - domain.low) / (domain.high - domain.low) - 1 for p in (points, fresh))
    start = time.perf_counter()
    for width in WIDTHS:
        predict = train(x, (y - y.mean()) / y.std(), width, start + cap)
        if np.abs(predict(fresh) * y.std() + y.mean() - truth).max() < case["eps"]:
            return width, time.perf_counter() - start
        if time.perf_counter() > start + cap:
            break
    return None


def ours(case):
    start = time.perf_counter()
    certificate = cn.approximate(case["function"], case["eps"], case["domain"])
    return certificate.network.neurons, time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", default=[""], help="run the problems with one of these in their name")
    parser.add_argument("--cap", type=float, default=12, help="seconds after which a baseline tries no more widths")
    options = parser.parse_args()
    cases = json.loads((Path(__file__).parent / "cases/build.json").read_text(encoding="utf-8"))
    baselines = {"scikit-learn MLP": mlp, "SciPy LM": marquardt}
    ratios = {name: [] for name in baselines}
    cn.approximate("x", 0.1)  # the baselines' imports are not timed either
    print(f"{'problem':12}{'eps':>8}", *(f"{name:>22}" for name in ("constructive, proved", *baselines)))
    for case in (case for case in cases if any(word in case["name"] for word in options.only)):
        results = [ours(case), *(baseline(train, case, options.cap) for train in baselines.values())]
        cells = (f"{result[0]} in {result[1]:6.2f} s" if result else "not reached" for result in results)
        print(f"{case['name']:12}{case['eps']:8g}", *(f"{cell:>22}" for cell in cells), flush=True)
        for name, result in zip(baselines, results[1:], strict=True):
            if result:
                ratios[name].append(np.divide(results[0], result))
    ahead = True
    for name, found in ratios.items():
        if not found:
            print(f"{name} solves none.")
            continue
        neurons, seconds = map(geometric_mean, np.transpose(found))
        print(f"{name} solves {len(found)}: we need {neurons:.2f} of its neurons and {seconds:.2f} of its time.")
        ahead &= max(neurons, seconds) <= 0.5
    return 0 if ahead else 1


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main())
