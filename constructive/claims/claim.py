"""A claim about a network's error, and what an attempt to prove one found."""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from constructive.claims.network import AnyNetwork
from constructive.claims.problem import Problem
from constructive.errors import InputError
from constructive.formula.decimals import text_above
from constructive.formula.printer import number_text

Status = Literal["proved", "refuted", "undecided"]
Arithmetic = Literal["exact", "float64", "float32"]


def require_fit(problem: Problem, network: AnyNetwork) -> None:
    """Raise InputError unless the network has an input for each variable and an output for each formula."""
    if network.inputs != len(problem.domain):
        names = ", ".join(problem.domain)
        raise InputError(f"the network has {network.inputs} inputs, but the domain has {len(problem.domain)}: {names}")
    if network.outputs != len(problem.formulas):
        raise InputError(f"the network has {network.outputs} outputs, but f has {len(problem.formulas)}")


@dataclass(frozen=True)
class Claim:
    """For each output, at every point of the domain: |G − f| + allowance <= bound < eps.

    The allowance is for evaluating G in `arithmetic` (proofs/evaluation.md), and is 0 for "exact".
    """

    problem: Problem
    network: AnyNetwork
    eps: tuple[Fraction, ...]
    bound: tuple[float, ...]
    arithmetic: Arithmetic

    def __post_init__(self) -> None:
        require_fit(self.problem, self.network)
        if not len(self.eps) == len(self.bound) == self.network.outputs:
            raise InputError(f"eps and bound need one entry for each of the {self.network.outputs} outputs")
        for bound, eps in zip(self.bound, self.eps, strict=True):
            if not (math.isfinite(bound) and 0 <= bound < eps):
                raise InputError(f"the bound {text_above(bound)} is not between 0 and eps = {number_text(eps)}")


@dataclass(frozen=True)
class Outcome:
    """`lower` and `upper` enclose the largest error of each output, in exact arithmetic.

    If refuted, `witness` is a point of the domain at which some output's error provably breaks the claim.
    """

    status: Status
    lower: tuple[float, ...]
    upper: tuple[float, ...]
    witness: tuple[float, ...] | None = None
    reason: str = ""
