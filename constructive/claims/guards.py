"""The conditions under which a formula is defined, and the words for one that fails."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from constructive.claims.domain import Domain, approximate
from constructive.errors import InputError, NotReached
from constructive.formula import Formula
from constructive.formula.printer import brief, number_text
from constructive.formula.tree import apply, number, substitute, walk

Kind = Literal["nonnegative", "nonzero", "finite"]


@dataclass(frozen=True)
class Guard:
    """`subject` must be of this `kind` for `node` to be defined; `failure` says what happens otherwise.

    With `whole_box` it must be so outside the domain's inequalities too.
    """

    kind: Kind
    subject: Formula
    node: Formula
    failure: str
    whole_box: bool = False


def guards(formulas: Iterable[Formula], whole_box: bool = False) -> Iterator[Guard]:
    """The formulas are defined where all these hold. Each subject is defined where the earlier ones hold."""
    for node in walk(formulas):
        if node.op == "limit":
            yield from guards([node.value.numerator, node.value.denominator], whole_box=True)
            yield from _no_jumps(node)
        for kind, subject, failure in _conditions(node):
            for part in _vanishing_parts(subject) if kind == "nonzero" else [subject]:
                yield Guard(kind, part, node, failure, whole_box)


def _no_jumps(limit: Formula) -> Iterator[Guard]:
    """The limit exists if the derivatives that it is made of are continuous at its point."""
    for zero in limit.value.zeros:
        for node in walk([zero.numerator, zero.denominator]):
            if node.op == "sign":
                switch = substitute(node.args[0], {limit.value.variable: number(zero.at)})
                yield Guard("nonzero", switch, limit, f"a jump at {number_text(zero.at)}", whole_box=True)


def _conditions(node: Formula) -> Iterator[tuple[Kind, Formula, str]]:
    op, u = node.op, node.args[0] if node.args else node
    if op == "div" or (op == "power" and node.value < 0):
        yield "nonzero", node.args[-1], "division by zero"
    if op == "sqrt":
        yield "nonnegative", u, "the square root of a negative number"
    elif op == "pow" or (op == "power" and node.value.denominator > 1):
        yield "nonnegative", u, "a fractional power of a negative number (cbrt takes one)"
    elif op in ("log", "log2", "log10", "log1p"):
        u = u + 1 if op == "log1p" else u
        yield "nonnegative", u, "the logarithm of a negative number"
        yield "nonzero", u, "the logarithm of zero"
    elif op in ("asin", "acos"):
        yield "nonnegative", 1 - u, f"{op} of a number above 1"
        yield "nonnegative", 1 + u, f"{op} of a number below -1"
    elif op == "tan":
        yield "nonzero", apply("cos", u), "a pole of tan"
    if op in ("pow", "limit"):
        yield "finite", node, "division by zero" if op == "limit" else "zero to a power that is not positive"


def _vanishing_parts(formula: Formula) -> list[Formula]:
    """Parts of which one is zero wherever the formula is."""
    parts, todo = [], [formula]
    while todo:
        node = todo.pop()
        if node.op in ("mul", "neg", "abs", "sqrt", "cbrt", "power", "div"):
            todo += node.args if node.op == "mul" else node.args[: node.op != "power" or node.value > 0]
        elif node.op != "exp" and not (node.op == "number" and node.value):
            parts.append(node)
    return parts


def place(point: Mapping[str, Formula]) -> str:
    """A point as a message gives it."""
    texts = []
    for name, value in point.items():
        long = value.op == "number" and value.value.denominator > 1000
        text = f"{float(value.value):.10g}" if long else number_text(value.value) if value.op == "number" else value
        texts.append(f"{name} = {text}")
    return ", ".join(texts)


def refusal(
    guard: Guard, point: Mapping[str, Formula], formulas: Iterable[Formula], domain: Domain, exactly: bool
) -> InputError | NotReached:
    """The error for a guard that fails at a point, or next to it."""
    named = {name: value for name, value in point.items() if name in guard.subject.variables}
    at = f" {'at' if exactly else 'near'} {place(named)}" if named else ""
    fault = f"{brief(guard.node)} is undefined{at}: {guard.failure}"
    if guard.kind == "nonnegative" or not named or not named.keys() <= domain.keys():
        return InputError(fault + (". Choose a domain that avoids it" if named else ""))
    if _seems_to_have_a_limit(formulas, point, domain):
        return NotReached(
            f"{fault}. The formula may have a limit there, but one is proved only for u*log(u) and for a"
            " quotient of analytic functions of one variable at a rational point. Rewrite it, or avoid the point"
        )
    return InputError(f"{fault}, and no limit is in sight (a pole, a jump or endless oscillation). Avoid the point")


def _seems_to_have_a_limit(formulas: Iterable[Formula], point: Mapping[str, Formula], domain: Domain) -> bool:
    """Whether values draw together near the point. This picks the message, never the verdict `proved`."""
    centre = np.array([float(approximate(point[name])) for name in domain])
    steps = np.random.default_rng(0).uniform(-1, 1, (256, len(domain))) * (domain.high - domain.low)
    for formula in formulas:
        spreads = []
        for reach in (1e-2, 1e-5):
            near = centre + reach * steps
            values = domain.sample(formula, near[domain.seems_to_hold(near)])
            if not values.size or not np.isfinite(values).all():
                return False
            spreads.append(np.ptp(values))
        if spreads[1] > spreads[0] / 4 + 1e-9:
            return False
    return True
