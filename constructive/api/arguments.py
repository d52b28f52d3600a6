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
    return tuple(positive(value, "eps") for value in for_each_output(eps, "eps", problem))


def for_each_output(given: Any, what: str, problem: Problem) -> list[Any]:
    """A value for each formula, from one for all or a list."""
    outputs = len(problem.formulas)
    if not isinstance(given, list | tuple) and not getattr(given, "ndim", 0):
        return [given] * outputs
    if len(given) != outputs:
        choice = "since there is one formula" if outputs == 1 else f"or one for each of the {outputs} formulas"
        raise InputError(f"{what} must be one number, {choice}, but {len(given)} were given")
    return list(given)


def require_executor(executor: object) -> None:
    if executor is not None and not isinstance(executor, Executor):
        raise InputError(
            f"executor must be a concurrent.futures.Executor, not {type(executor).__name__};"
            " for a Dask client, pass client.get_executor()"
        )
