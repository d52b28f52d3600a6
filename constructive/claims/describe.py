"""Problems and claims in words, for the prompt, a notebook and the command line."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from constructive.claims.arithmetic import FORMATS, Arithmetic
from constructive.claims.claim import Approximation, Claim, Proposition, Question
from constructive.claims.cost import Cost, cost_of
from constructive.claims.polynomial import Polynomial
from constructive.claims.problem import Problem
from constructive.claims.table import activation_name
from constructive.formula import Formula, number
from constructive.formula.closed import every_node
from constructive.formula.decimals import text_above, text_below
from constructive.formula.exact import Singular, simplify
from constructive.formula.printer import brief, number_text
from constructive.formula.table import FORMULA_ULPS, LEAST_FORMULA_SIZE, WITH_KERNEL
from constructive.formula.tree import substitute, walk

COVERS = {
    "exact": "exact arithmetic only",
    "float64": "exact arithmetic and evaluation in float64",
    "float32": "exact arithmetic and evaluation in float32 or float64",
}


def per_output(problem: Problem, values: Sequence[Any]) -> Any:
    """A float if f is one formula, and an array if it is a list."""
    return float(values[0]) if isinstance(problem.function, str) else np.array(values, float)


def listed(values: Any, text: Callable[[Any], str]) -> str:
    return ", ".join(map(text, np.atleast_1d(values)))


def limits_of(problem: Problem) -> list[dict[str, str]]:
    """Each continuous extension that f relies on: of what, where, and its value there."""
    found = []
    for node in every_node([*problem.formulas, *problem.domain.constraints]):
        if node.op == "xlogx":
            found.append({"of": brief(node), "at": f"{brief(node.args[0])} = 0", "value": "0"})
        for zero in node.value.zeros if node.op == "limit" else ():
            name, whole = node.value.variable, node.value.part_of
            quotient, form = node, zero.numerator / zero.denominator
            if whole and zero.at in dict(whole.limits):
                quotient, form = whole.quotient, dict(whole.limits)[zero.at]
            try:
                value = simplify(form, {name: number(zero.at)})
            except Singular:  # f is then refused as undefined
                continue
            if quotient is not node:
                quotient = substitute(quotient, {name: node.args[0]})
            limit = {
                "of": brief(quotient),
                "at": f"{brief(node.args[0])} = {number_text(zero.at)}",
                "value": brief(value),
            }
            if not (whole and limit in found):
                found.append(limit)
    return found


def problem_facts(problem: Problem, label: str = "function") -> list[tuple[str, str]]:
    """A long run of spaces is closed up, since it could push the rest of a claim out of sight."""
    return [
        *((label, " ".join(text.split())) for text in problem.texts),
        ("domain", " ".join(str(problem.domain).split())),
        *(("network", f"{name}: {network}") for name, network in problem.networks.items()),
        *(("limit", "{of} is {value} at {at}".format(**limit)) for limit in limits_of(problem)),
    ]


def subject_facts(subject: Question | Proposition) -> list[tuple[str, str]]:
    """What a verdict is about."""
    if isinstance(subject, Proposition):
        covers = [("covers", COVERS["exact"])] if subject.problem.networks else []
        return [*problem_facts(subject.problem, "claim"), *covers]
    network = ("network", str(subject.network))
    return [*problem_facts(subject.problem), network, *_tolerance(subject), *coverage(subject), *_required(subject)]


def tolerance_text(eps: Fraction, rtol: Fraction) -> str:
    """eps + rtol*|f|, without a part that is 0."""
    return " + ".join([number_text(eps)] * bool(eps) + [f"{number_text(rtol)}*|f|"] * bool(rtol))


def _tolerance(subject: Question | Approximation) -> list[tuple[str, str]]:
    if subject.eps is None:
        return []
    if subject.rtol:
        return [("tolerance", ", ".join(map(tolerance_text, subject.eps, subject.rtol)))]
    return [("eps", listed(subject.eps, number_text))]


def _required(subject: Question | Approximation) -> list[tuple[str, str]]:
    return [("require", f"{' '.join(text.split())} (in exact arithmetic)") for text in subject.require]


def coverage(subject: Question | Approximation) -> list[tuple[str, str]]:
    """The arithmetic that is covered and, for a model that runs elsewhere, what that takes of its runtime."""
    facts = [("covers", COVERS[subject.arithmetic])]
    if subject.arithmetic != "exact" and (subject.network.computes_in != "exact" or not subject.network.has_allowance):
        facts.append(("assumes", assumptions(subject.network.graph(subject.problem.domain.names), subject.arithmetic)))
    return facts


def assumptions(graphs: Sequence[Formula], arithmetic: Arithmetic) -> str:
    """What `as_computed` asks of a runtime, in words."""
    u, parts = FORMATS[arithmetic].unit_roundoff, []
    for activation in dict.fromkeys(node.value for node in walk(graphs) if node.op == "activation"):
        if activation not in WITH_KERNEL:
            error = f"{text_below(FORMULA_ULPS * u, 2)} times the larger of {LEAST_FORMULA_SIZE:g} and its size"
            parts.append(f"{activation_name(activation)} to within {error}")
        elif named := WITH_KERNEL[activation].ulps:
            parts.append(f"{activation} to within {text_below(named * Fraction(WITH_KERNEL[activation].size) * u, 2)}")
    sums = f"the runtime computes each layer in IEEE 754 {arithmetic}, summing in any order"
    if not any(node.op in ("affine", "activation", "gaussians") for node in walk(graphs)):
        return f"each operation is done in IEEE 754 {arithmetic}, in the order of the exports"
    return f"{sums}, and {', '.join(parts)}" if parts else sums


def claim_facts(claim: Claim) -> list[tuple[str, str]]:
    if isinstance(claim, Proposition):
        return subject_facts(claim)
    return [
        *problem_facts(claim.problem),
        ("network", str(claim.network)),
        *_polynomial_facts(claim),
        *_tolerance(claim),
        ("bound", ", ".join(map(text_under, claim.bound, claim.eps))),
        *coverage(claim),
        *_required(claim),
        ("cost", cost_text(claim)),
    ]


def costs_of(claim: Approximation) -> tuple[Cost, Cost]:
    """That of the network and that of the formula, in the lowest precision that the bound covers."""
    precision = "float32" if claim.arithmetic == "float32" else "float64"
    graph = claim.network.graph(claim.problem.domain.names)
    return cost_of(graph, precision), cost_of(claim.problem.formulas, precision)


def cost_text(claim: Approximation) -> str:
    """Both counts. They do not say which is faster, since that depends on vectorising and on the maths library."""
    own, formula = costs_of(claim)
    return f"{own}, against {formula.operations:,} and {formula.bytes:,} for the formula (a count, not a running time)"


def _polynomial_facts(claim: Approximation) -> list[tuple[str, str]]:
    names = claim.problem.domain.names
    if not isinstance(polynomial := claim.network.bound_to(names), Polynomial):
        return []
    facts = [("polynomial", text) for text in polynomial.texts(names)]
    if polynomial.basis == "chebyshev":
        facts.append(("basis", "C1(t) = t, C2 = C1^2 - 2, C4 = C2^2 - 2, …"))
    return facts


def text_under(bound: float, eps: Any) -> str:
    """The bound rounded up, with the digits that it takes to tell it from eps."""
    texts = (text_above(bound, digits) for digits in range(4, 18))
    return next((text for text in texts if float(text) < float(eps)), text_above(bound))
