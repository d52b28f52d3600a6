"""Build a certified network for a formula."""

from __future__ import annotations

from collections.abc import Mapping
from concurrent.futures import Executor
from typing import Any, cast

from constructive.api.adapters import inequalities_of, problem_of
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
    """Build a network G, and prove |G − f| < eps + rtol·|f| at every point of the domain. Give either or both.

    f is a formula as text, a SymPy expression, a Python function of NumPy operations, or a list of them.
    `domain` maps each name to (low, high), and is [0, 1] for each by default; `where` adds inequalities.
    `method` is "compact", "staircase", "rbf", "polynomial" for the least degree, or "fastest" for the cheapest code.
    The bound covers evaluation in `precision` too.
    `require` has further inequalities in G and f, such as "diff(G, x) >= 0", which are proved of the exact network.

    Raise InputError for what cannot be used, and NotReached if time, size or precision runs out.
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
            require=tuple(inequalities_of(require, ("G", "f"), "require")),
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
