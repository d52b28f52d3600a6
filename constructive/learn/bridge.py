"""Learn a known function from samples, and set what cross-validation says beside what is proved."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state, check_scalar

from constructive.api.adapters import problem_of
from constructive.api.verdict import Verdict
from constructive.api.verification import verify
from constructive.builders.samples import evaluated, in_box
from constructive.claims.describe import problem_facts
from constructive.claims.domain import Domain
from constructive.claims.network import Array
from constructive.errors import InputError, NotReached
from constructive.learn.estimators import RBFRegressor
from constructive.learn.selection import Selection, select
from constructive.prover import require_defined
from constructive.runtime.budget import time_limit
from constructive.runtime.display import Facts, as_html, as_text


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """The samples, the cross-validation on them, and the verdict on the network that it chose.

    `selection.mse` is an estimate, and includes the noise. `verdict.lower` and `verdict.upper` are proved:
    they enclose the largest error against f itself, over the whole domain.
    """

    X: Array
    y: Array
    selection: Selection
    verdict: Verdict

    def facts(self) -> Facts:
        mse, trials = self.selection.mse, len(self.selection.best.errors)
        (_, enclosure), *rest = self.verdict.findings()
        return [
            *problem_facts(self.verdict.problem),
            ("network", f"{self.verdict.network}, from {len(self.X):,} samples"),
            ("mean squared error", f"{mse:.3g} (its root is {math.sqrt(mse):.3g}), estimated in {trials} trials"),
            ("worst-case error", f"in {enclosure}, over the whole domain"),
            *rest,
        ]

    def __repr__(self) -> str:
        return as_text(self.facts())

    def _repr_html_(self) -> str:
        return as_html("Cross-validation beside proof", self.facts())


def study(
    f: Any,
    domain: Mapping[Any, Any] | None = None,
    *,
    where: Any = (),
    samples: int = 200,
    noise: float = 0.0,
    estimator: RBFRegressor | None = None,
    timeout: float | None = 60,
    random_state: Any = 0,
    **options: Any,
) -> Study:
    """Sample f uniformly at random, add Gaussian noise of that deviation, `select` a network, and `verify` it.

    f, `domain` and `where` are as for `verify`, and `timeout` limits each proof. `options` go to `select`.
    """
    check_scalar(samples, "samples", Integral, min_val=2)
    check_scalar(noise, "noise", Real, min_val=0, max_val=math.inf, include_boundaries="left")
    if not isinstance(estimator, RBFRegressor | None):
        raise InputError(f"estimator must be an RBFRegressor, so that its network takes f's inputs, not {estimator!r}")
    random = check_random_state(random_state)
    with time_limit(timeout) as deadline:
        problem = problem_of(f, domain, where, deadline)
        require_defined(problem, deadline)
    X, y = evaluated(problem, _uniform(problem.domain, samples, random))
    y = (y + noise * random.standard_normal(y.shape))[:, 0 if isinstance(problem.function, str) else slice(None)]
    selection = select(X, y, estimator=estimator, random_state=random_state, **options)
    verdict = verify(problem.function, selection.model.network_, None, problem.domain, timeout=timeout)
    return Study(X, y, selection, verdict)


def _uniform(domain: Domain, count: int, random: np.random.RandomState) -> Array:
    """Independent points, as cross-validation assumes, by rejection from the domain's box."""
    found = np.empty((0, len(domain)))
    for _ in range(1000):
        points = in_box(domain, random.random_sample((max(count, 1000), len(domain))))
        found = np.vstack([found, points[domain.seems_to_hold(points)]])
        if len(found) >= count:
            return found[:count]
    raise NotReached(f"too little of the box has {' and '.join(domain.where)} to sample it: give a smaller box")
