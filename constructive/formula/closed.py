"""The operations that have formulas of their own: a root, an integral, and a choice between two pieces.

| op | args | meaning |
|---|---|---|
| root | low, high, parameters | the one y from low to high at which the body is 0; the body rises through it |
| integral | a, b, parameters | the integral of the body from a to b |
| where | a `step`, parameters | the first body where the step's argument, the *switch*, is >= 0, and else the second |

In a derivative, a `sign` takes the place of the step: on the seam, it is either body.

Their value is a `Closure`. Its bodies know only its own parameters, so nothing outside can clash with their names.
"""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from constructive import limits
from constructive.errors import InputError
from constructive.formula.tree import ZERO, Formula, apply, substitute, variable, walk

CLOSED_OPS = frozenset({"root", "integral", "where"})


class Body(NamedTuple):
    """A formula, and the nodes that its extension `absorbed`."""

    formula: Formula
    absorbed: tuple[Formula, ...] = ()


@dataclass(frozen=True)
class Closure:
    """Formulas in the `parameters`, which take the node's last arguments, and in the variable that is `bound`.

    `name` is that of the function in the `library` of which the node is a call on its parameters, if it is one.
    """

    bodies: tuple[Body, ...]
    parameters: tuple[str, ...]
    bound: str = ""
    name: str = ""

    @property
    def formulas(self) -> list[Formula]:
        return [body.formula for body in self.bodies]

    @functools.cached_property
    def depth(self) -> int:
        """How many closures lie inside each other here."""
        return 1 + max((node.value.depth for node in walk(self.formulas) if node.op in CLOSED_OPS), default=0)


def closed(op: str, leading: Sequence[Formula], bodies: Sequence[Formula], bound: str = "") -> Formula:
    """The node whose parameters are the other variables of its bodies."""
    names = {name for body in bodies for name in body.variables}
    closure = Closure(tuple(map(Body, bodies)), tuple(sorted(names - {bound})), bound)
    if closure.depth > limits.BODIES:
        raise InputError(f"root, integral and where are nested deeper than the limit of {limits.BODIES}")
    if op == "integral" and _nested_integrals(closure) >= limits.INTEGRALS:
        raise InputError(f"integrals are nested deeper than the limit of {limits.INTEGRALS}")
    return Formula(op, (*leading, *map(variable, closure.parameters)), closure)


@functools.lru_cache(maxsize=256)
def _nested_integrals(closure: Closure) -> int:
    inner = (node for node in walk(closure.formulas) if node.op in CLOSED_OPS)
    return max(((node.op == "integral") + _nested_integrals(node.value) for node in inner), default=0)


def where(switch: Formula, first: Formula, second: Formula) -> Formula:
    """`first` where the switch is >= 0, and else `second`."""
    return closed("where", [apply("step", switch)], [first, second])


def where_compared(left: Formula, sign: str, right: Formula, if_so: Formula, if_not: Formula) -> Formula:
    """The choice by a comparison with <, <=, > or >=. A strict one is the opposite of one that is not."""
    larger, smaller = (left, right) if sign in (">=", "<") else (right, left)
    switch = larger if smaller is ZERO else larger - smaller
    return where(switch, if_so, if_not) if "=" in sign else where(switch, if_not, if_so)


def switch_of(piece: Formula) -> Formula:
    """That of a `where`."""
    return piece.args[0].args[0]


def leading(node: Formula) -> tuple[Formula, ...]:
    """The arguments before the parameters: two ends, or a step."""
    return node.args[: len(node.args) - len(node.value.parameters)]


def arguments(node: Formula) -> tuple[Formula, ...]:
    """What the parameters stand for."""
    return node.args[len(leading(node)) :]


def opened(node: Formula, at: Formula | None = None) -> list[Body]:
    """The bodies with the node's arguments in the place of the parameters, and `at` for the bound variable."""
    closure = node.value
    values = dict(zip(closure.parameters, arguments(node), strict=True))
    values |= {} if at is None else {closure.bound: at}
    values = {name: value for name, value in values.items() if value is not variable(name)}

    def filled(formula: Formula) -> Formula:
        return substitute(formula, values) if values else formula

    return [Body(filled(body.formula), tuple(map(filled, body.absorbed))) for body in closure.bodies]


def free_name(name: str, taken: Collection[str]) -> str:
    """This name for a bound variable, or one like it that is not taken."""
    while name in taken:
        name = name.replace("[", "_").replace("]", "") + "_"
    return name


def is_call(node: Formula) -> bool:
    """Whether it is a closed node that a function of the `library` has made."""
    return node.op in CLOSED_OPS and bool(node.value.name)


def every_node(formulas: Iterable[Formula]) -> Iterator[Formula]:
    """The nodes of the formulas, and those of the bodies in them, at any depth."""
    seen: set[Formula] = set()
    while nodes := [node for node in walk(formulas) if node not in seen]:
        yield from nodes
        seen.update(nodes)
        formulas = [formula for node in nodes if node.op in CLOSED_OPS for formula in node.value.formulas]
