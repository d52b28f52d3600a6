"""Build a certified network for a formula."""

from __future__ import annotations

from collections.abc import Mapping
from concurrent.futures import Executor
from typing import Any, cast

from constructive.api.adapters import problem_of
from constructive.api.adapters.requirements import requirements_of
from constructive.api.arguments import for_each_output, require_executor
from constructive.api.certificate import Certificate
from constructive.claims.arithmetic import Arithmetic
from constructive.claims.tolerance import tolerances
from constructive.formula.activation import canonical
from constructive.runtime.budget import time_limit


def approximate(
    f: Any,
    eps: Any = None,
    domain: Mapping[Any, Any] | None = None,
    *,
    rtol: Any = 0,
    require: Any = (),
    method: str = "compact",
    layers: int = 1,
    activation: str = "logistic",
    where: Any = (),
    precision: str = "float64",
    smallest: bool = False,
    timeout: float | None = 60,
    seed: int = 0,
    executor: Executor | None = None,
) -> Certificate:
    """Build a network G, and prove |G − f| < eps + rtol·|f| at every point of the domain. Return its Certificate.

    >>> cert = approximate("exp(-x)*sin(3*x)", 1e-3, {"x": (0, 2)})

    f: a formula as text, a SymPy expression, a Python function of NumPy operations, a SciPy spline, or a list of these.
    eps, rtol: the absolute and the relative tolerance. Give either or both; for a list of formulas each may be a list.
    domain: a mapping from each variable to (low, high). By default every variable runs over [0, 1].
    where: inequalities that cut the domain, such as "x^2 + y^2 <= 1".
    require: inequalities in G and f, such as "diff(G, x) >= 0". They are proved for G in exact arithmetic.
    method: "compact" for few sigmoid neurons, "rbf" for Gaussians, "staircase" for the textbook construction,
        "polynomial" for the least degree, or "fastest" for the form with the fewest operations.
    layers: the number of hidden layers, from 1 to 4, for the method "compact".
    activation: "logistic", "tanh", "atan", "erf", "ramp", or a sigmoid as a formula in t.
    precision: "float64" or "float32". The bound includes the rounding of an evaluation in this type.
    smallest: whether to go on searching for fewer neurons or terms, at most until the timeout.
    timeout: the most seconds that the call may take, or None for no limit.
    seed: the seed of the search's random choices.
    executor: a concurrent.futures.Executor whose workers share the proofs.

    Raise InputError for an argument that cannot be used, and NotReached if time, size or precision runs out.
    """
    from constructive.builders import build

    with time_limit(timeout) as deadline:
        require_executor(executor)
        problem = problem_of(f, domain, where, deadline)
        eps, rtol = tolerances(for_each_output(eps, "eps", problem), for_each_output(rtol, "rtol", problem))
        claim, grid = build(
            problem,
            eps,
            rtol=rtol,
            require=requirements_of(require, f, problem.domain, deadline),
            layers=layers,
            method=method,
            activation=canonical(activation) if isinstance(activation, str) else activation,
            precision=cast(Arithmetic, precision),  # the builder refuses any other
            smallest=smallest,
            deadline=deadline,
            seed=seed,
            executor=executor,
        )
    return Certificate(claim, grid)
