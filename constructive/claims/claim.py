"""What a user claims, and a certificate stores. Each kind of claim comes down to inequalities on a domain."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Protocol

from constructive import limits
from constructive.claims.approximant import Approximant
from constructive.claims.arithmetic import Arithmetic
from constructive.claims.domain import NONE, Domain, used
from constructive.claims.inequality import Inequality
from constructive.claims.problem import Problem
from constructive.claims.rounding import as_computed
from constructive.errors import InputError
from constructive.formula import Formula
from constructive.formula.decimals import text_above
from constructive.formula.named import Function, resolved
from constructive.formula.parser import parse_comparisons
from constructive.formula.printer import number_text


def require_fit(problem: Problem, network: Approximant) -> None:
    """Raise InputError unless the network has an input for each variable and an output for each formula."""
    if network.inputs != len(problem.domain):
        names = ", ".join(problem.domain)
        raise InputError(f"the network has {network.inputs} inputs, but the domain has {len(problem.domain)}: {names}")
    if network.outputs != len(problem.formulas):
        raise InputError(f"the network has {network.outputs} outputs, but f has {len(problem.formulas)}")


def errors_of(problem: Problem, network: Approximant, arithmetic: Arithmetic = "exact") -> tuple[Formula, ...]:
    """G − f for each output, where G and its data are free to round in the arithmetic; or raise NotEvaluable."""
    require_fit(problem, network)
    outputs = as_computed(network.graph(problem.domain.names), arithmetic, rounds_data=True)
    return tuple(g - f for g, f in zip(outputs, problem.formulas, strict=True))


def errors_below(errors: Sequence[Formula], eps: Sequence[Fraction]) -> tuple[Inequality, ...]:
    """|error| < eps, for each pair."""
    return tuple(Inequality(error, e, two_sided=True, strict=True) for error, e in zip(errors, eps, strict=True))


@dataclass(frozen=True)
class Question:
    """Whether |G − f| < eps, also with G evaluated in `arithmetic`; or without eps, how large the error is."""

    problem: Problem
    network: Approximant
    eps: tuple[Fraction, ...] | None
    arithmetic: Arithmetic

    def __post_init__(self) -> None:
        require_fit(self.problem, self.network)


@dataclass(frozen=True)
class Approximation:
    """For each output, at every point of the domain: |G − f| <= bound < eps.

    That holds for the exact G, and for G as evaluated in `arithmetic` (proofs/evaluation.md).
    """

    problem: Problem
    network: Approximant
    eps: tuple[Fraction, ...]
    bound: tuple[float, ...]
    arithmetic: Arithmetic

    refutation = "the error at the witness exceeds the bound"

    def __post_init__(self) -> None:
        require_fit(self.problem, self.network)
        if not len(self.eps) == len(self.bound) == self.network.outputs:
            raise InputError(f"eps and bound need one entry for each of the {self.network.outputs} outputs")
        for bound, eps in zip(self.bound, self.eps, strict=True):
            if not (math.isfinite(bound) and 0 <= bound < eps):
                raise InputError(f"the bound {text_above(bound)} is not between 0 and eps = {number_text(eps)}")

    @functools.cached_property
    def inequalities(self) -> tuple[Inequality, ...]:
        """The claim about the exact G."""
        return self.inequalities_in("exact")

    def inequalities_in(self, arithmetic: Arithmetic) -> tuple[Inequality, ...]:
        pairs = zip(errors_of(self.problem, self.network, arithmetic), self.bound, strict=True)
        return tuple(Inequality(error, Fraction(bound), two_sided=True) for error, bound in pairs)


@dataclass(frozen=True)
class Proposition:
    """Comparisons between formulas, which hold at every point of the domain in exact arithmetic.

    `problem` has their texts as its `function`, and the smaller and the larger side of each as its `formulas`.
    `relations` are their signs as typed, and `sides` the same formulas as parsed, with the functions in their places.
    """

    problem: Problem
    relations: tuple[str, ...]
    sides: tuple[Formula, ...]

    refutation = "the claim fails at the witness"

    @classmethod
    def of(cls, texts: Sequence[str], domain: Domain, functions: Mapping[str, Function] = NONE) -> Proposition:
        """Read the inequalities, which may call the functions by name. Each link of a chain is one comparison."""
        comparisons = [comparison for text in texts for comparison in parse_comparisons(text, domain.names, functions)]
        if not 0 < len(comparisons) <= limits.OUTPUTS:
            raise InputError(f"give between 1 and {limits.OUTPUTS} inequalities (the limit), not {len(comparisons)}")
        parsed = [side for c in comparisons for side in (c.smaller, c.larger)]
        networks = {name: network for name, network in functions.items() if isinstance(network, Approximant)}
        named = {**domain.networks, **used(networks, parsed)}
        sides = tuple(resolved(side, functions, domain.names) for side in parsed)
        problem = Problem(tuple(map(str, comparisons)), domain, *domain.extended(sides), named)
        return cls(problem, tuple(comparison.relation for comparison in comparisons), sides)

    @functools.cached_property
    def inequalities(self) -> tuple[Inequality, ...]:
        smaller, larger = self.problem.formulas[0::2], self.problem.formulas[1::2]
        return tuple(map(Inequality.between, smaller, larger, ("=" not in relation for relation in self.relations)))


Claim = Approximation | Proposition


class Claimant(Protocol):
    """What holds a claim: a certificate."""

    @property
    def claim(self) -> Claim: ...


def approximation_in(certificate: object, purpose: str) -> Approximation:
    """The claim of a certificate about a network. `purpose` completes "only such a one can be …"."""
    claim = getattr(certificate, "claim", None)
    if isinstance(claim, Proposition):
        raise InputError(f"this certificate proves an inequality, not an approximation, so it cannot be {purpose}")
    if not isinstance(claim, Approximation):
        raise InputError(f"only a Certificate can be {purpose}, not {type(certificate).__name__}")
    return claim
