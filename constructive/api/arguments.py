"""The arguments that several calls take."""

from __future__ import annotations

from concurrent.futures import Executor
from fractions import Fraction
from typing import Any

from constructive.claims.problem import Problem
from constructive.errors import InputError
from constructive.formula.decimals import positive


def tolerances_of(eps: Any, problem: Problem) -> tuple[Fraction, ...]:
    """The exact eps of each formula, from one number or a list."""
    outputs = len(problem.formulas)
    if not isinstance(eps, list | tuple) and not getattr(eps, "ndim", 0):
        return (positive(eps, "eps"),) * outputs
    if len(eps) != outputs:
        raise InputError(f"eps must be one number, or one for each of the {outputs} formulas, not {len(eps)}")
    return tuple(positive(value, "eps") for value in eps)


def require_executor(executor: object) -> None:
    if executor is not None and not isinstance(executor, Executor):
        raise InputError(
            f"executor must be a concurrent.futures.Executor, not {type(executor).__name__};"
            " for a Dask client, pass client.get_executor()"
        )
