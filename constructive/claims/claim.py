"""What a user claims, and a certificate stores. Each kind of claim comes down to inequalities on a domain."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Protocol

from constructive import limits
from constructive.claims.approximant import Approximant
from constructive.claims.arithmetic import Arithmetic
from constructive.claims.domain import NONE, Domain, used
from constructive.claims.inequality import Inequality, Outcome
from constructive.claims.problem import Problem
from constructive.claims.rounding import as_computed
from constructive.claims.tolerance import Output, exact_outputs
from constructive.errors import InputError
from constructive.formula import Formula, parse
from constructive.formula.decimals import text_above
from constructive.formula.named import Formulas, Function, resolved
from constructive.formula.parser import parse_comparisons
from constructive.formula.printer import number_text
from constructive.runtime.display import shortened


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
    """Whether |G − f| < eps, also with G evaluated in `arithmetic`; or without eps, how large the error is.

    The check of an `Approximation` asks about its `rtol` and `require` too.
    """

    problem: Problem
    network: Approximant
    eps: tuple[Fraction, ...] | None
    arithmetic: Arithmetic
    rtol: tuple[Fraction, ...] = ()
    require: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        require_fit(self.problem, self.network)


@dataclass(frozen=True)
class Approximation:
    """For each output, at every point of the domain: |G − f| <= bound < eps.

    For an output whose rtol is not 0 it is |G − f| < eps + rtol·|f| <= bound instead, and eps may be 0. `rtol` is
    empty if no output has one. All that holds for the exact G, and for G as evaluated in `arithmetic`
    (proofs/evaluation.md). The inequalities in `require` hold for the exact G.
    """

    problem: Problem
    network: Approximant
    eps: tuple[Fraction, ...]
    bound: tuple[float, ...]
    arithmetic: Arithmetic
    rtol: tuple[Fraction, ...] = ()
    require: tuple[str, ...] = ()

    refutation = "the error at the witness exceeds the bound"

    def __post_init__(self) -> None:
        require_fit(self.problem, self.network)
        if not len(self.eps) == len(self.bound) == len(self.rtols) == self.network.outputs:
            parts = "eps, rtol" if self.rtol else "eps"
            raise InputError(f"{parts} and bound need one entry for each of the {self.network.outputs} outputs")
        for bound, eps, rtol in zip(self.bound, self.eps, self.rtols, strict=True):
            if not rtol and not (math.isfinite(bound) and 0 <= bound < eps):
                raise InputError(f"the bound {text_above(bound)} is not between 0 and eps = {number_text(eps)}")
            if rtol and not (rtol > 0 and math.isfinite(bound) and 0 <= eps < bound):
                raise InputError(f"with rtol, the bound {text_above(bound)} must be above eps = {number_text(eps)}")

    @property
    def rtols(self) -> tuple[Fraction, ...]:
        """The rtol of each output."""
        return self.rtol or (Fraction(0),) * len(self.eps)

    @property
    def question(self) -> Question:
        return Question(self.problem, self.network, self.eps, self.arithmetic, self.rtol, self.require)

    @functools.cached_property
    def requirements(self) -> Proposition | None:
        return requirements_on(self.network, self.problem, self.require) if self.require else None

    @functools.cached_property
    def inequalities(self) -> tuple[Inequality, ...]:
        """The claim about the exact G."""
        return self.inequalities_of(exact_outputs(self.network, self.problem.domain.names))

    def inequalities_of(self, outputs: Sequence[Output]) -> tuple[Inequality, ...]:
        """One for each output's bound, then two for each relative tolerance, and then the requirements."""
        bounds: list[Inequality] = []
        relative: list[Inequality] = []
        parts = zip(outputs, self.problem.formulas, self.eps, self.rtols, map(Fraction, self.bound), strict=True)
        for output, f, eps, rtol, bound in parts:
            if rtol:
                bounds.append(Inequality(f, (bound - eps) / rtol, two_sided=True))
                relative += output.relative(f, eps, rtol)
            else:
                bounds.append(output.absolute(f, bound, strict=False))
        return *bounds, *relative, *(self.requirements.inequalities if self.requirements else ())

    def about_errors(self, outcome: Outcome) -> Outcome:
        """An outcome for `inequalities` as one that encloses each output's largest error, and names what fails."""
        lower, upper = list(outcome.lower[: len(self.eps)]), list(outcome.upper[: len(self.eps)])
        reasons = [self.refutation] * len(self.eps)
        for k in filter(self.rtols.__getitem__, range(len(self.eps))):
            lower[k], upper[k] = 0.0, self.bound[k] if outcome.status == "proved" else math.inf
            reasons[k] = "the tolerance at the witness exceeds the bound"
            reasons += ["the error at the witness is at least eps + rtol*|f|"] * 2
        if self.requirements:
            reasons += [f"{text} fails at the witness" for text in self.requirements.problem.texts]
        reason = outcome.reason
        if outcome.status == "refuted":  # only the inequality that fails has a lower bound
            nothing = Outcome.unknown(self.inequalities, "").lower
            reason = next((r for r, a, b in zip(reasons, outcome.lower, nothing, strict=True) if a > b), reason)
        return replace(outcome, lower=tuple(lower), upper=tuple(upper), reason=reason)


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
        for comparison in comparisons:  # Only the text is saved, and handed on to the builders.
            if parse_comparisons(str(comparison), domain.names, functions) != [comparison]:
                raise InputError(f"{shortened(str(comparison))} would be read back as another claim: rename a variable")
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


def as_function(problem: Problem) -> Formulas:
    """f as it was typed, for a text that calls it by name."""
    names = problem.domain.names
    return Formulas(tuple(parse(text, names) for text in problem.texts), names)


def requirements_on(network: Function, problem: Problem, texts: Sequence[str]) -> Proposition:
    """Read inequalities in which G names the network, and f the problem's function."""
    for name in problem.domain:
        if name.partition("[")[0] in ("G", "f"):
            raise InputError(f"in a requirement G is the network and f the formula, so rename the variable {name}")
    return Proposition.of(texts, problem.domain, {"G": network, "f": as_function(problem)})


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
