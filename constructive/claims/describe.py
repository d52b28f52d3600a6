"""Problems and claims in words, for the prompt, a notebook and the command line."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from constructive.claims.claim import Claim
from constructive.claims.problem import Problem
from constructive.formula import number
from constructive.formula.decimals import text_above
from constructive.formula.exact import Singular, simplify
from constructive.formula.printer import brief, number_text
from constructive.formula.tree import walk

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
    for node in walk(problem.formulas):
        if node.op == "xlogx":
            found.append({"of": brief(node), "at": f"{brief(node.args[0])} = 0", "value": "0"})
        for zero in node.value.zeros if node.op == "limit" else ():
            name = node.value.variable
            try:
                value = simplify(zero.numerator / zero.denominator, {name: number(zero.at)})
            except Singular:  # f is then refused as undefined
                continue
            found.append({"of": brief(node), "at": f"{name} = {number_text(zero.at)}", "value": brief(value)})
    return found


def problem_facts(problem: Problem) -> list[tuple[str, str]]:
    """A long run of spaces is closed up, since it could push the rest of a claim out of sight."""
    return [
        *(("function", " ".join(text.split())) for text in problem.texts),
        ("domain", " ".join(str(problem.domain).split())),
        *(("limit", "{of} is {value} at {at}".format(**limit)) for limit in limits_of(problem)),
    ]


def claim_facts(claim: Claim) -> list[tuple[str, str]]:
    return [
        *problem_facts(claim.problem),
        ("network", str(claim.network)),
        ("eps", listed(claim.eps, number_text)),
        ("bound", ", ".join(map(text_under, claim.bound, claim.eps))),
        ("covers", COVERS[claim.arithmetic]),
    ]


def text_under(bound: float, eps: Any) -> str:
    """The bound rounded up, with the digits that it takes to tell it from eps."""
    texts = (text_above(bound, digits) for digits in range(4, 18))
    return next((text for text in texts if float(text) < float(eps)), text_above(bound))
