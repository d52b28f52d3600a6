"""Functions that a text calls by name, such as the networks of a claim.

`V` alone is the function at the domain's variables, and `V(a, b)` at other arguments. `V[k]` and `V(a, b)[k]` are
its outputs. The parser makes each a `named` node, and `resolved` puts the function's own graph in its place.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from constructive.errors import InputError
from constructive.formula.closed import where
from constructive.formula.exact import Singular, expand
from constructive.formula.tree import ONE, ZERO, Formula, fold, rebuild, substitute, walk


class Use(NamedTuple):
    """The value of a `named` node, whose arguments are the function's, or none if the name stands alone."""

    name: str
    output: int | None


class Function(Protocol):
    """What a name stands for. Every network is one."""

    @property
    def inputs(self) -> int: ...

    def outputs_at(self, x: Sequence[Formula]) -> Sequence[Formula]:
        """Each output, given the inputs in the function's own order."""

    def graph(self, names: Sequence[str]) -> Sequence[Formula]:
        """Each output at these variables."""


@dataclass(frozen=True)
class Formulas:
    """The `Function` that has these parsed formulas as its outputs, and these variables as its inputs."""

    formulas: tuple[Formula, ...]
    variables: tuple[str, ...]

    @property
    def inputs(self) -> int:
        return len(self.variables)

    def outputs_at(self, x: Sequence[Formula]) -> Sequence[Formula]:
        values = dict(zip(self.variables, x, strict=True))
        return [_called(formula, values) for formula in self.formulas]

    def graph(self, names: Sequence[str]) -> Sequence[Formula]:
        return self.formulas


def _called(formula: Formula, values: dict[str, Formula]) -> Formula:
    """The formula at these values. If it reads 0/0 at a constant, it stays whole in a body, where it is continued."""
    plain = substitute(formula, values)
    try:
        if not all(value.variables for value in values.values()):
            expand(plain)
    except Singular:
        return substitute(where(ONE, formula, ZERO), values)
    return plain


def uses(formulas: Iterable[Formula]) -> list[Formula]:
    """The `named` nodes of parsed formulas."""
    return [node for node in walk(formulas) if node.op == "named"]


def resolved(formula: Formula, functions: Mapping[str, Function], variables: Sequence[str]) -> Formula:
    """The formula with each function's graph in the place of its name. `variables` are the domain's, in order."""

    def rule(node: Formula, *args: Formula) -> Formula:
        if node.op != "named":
            return rebuild(node, *args)
        return _output(node.value, _outputs(node.value.name, functions[node.value.name], args, variables))

    return fold([formula], rule)[0] if functions else formula


def _outputs(name: str, function: Function, args: Sequence[Formula], variables: Sequence[str]) -> Sequence[Formula]:
    takes = f"{name} takes {function.inputs} argument{'s' * (function.inputs != 1)}"
    if args:
        if len(args) != function.inputs:
            product = f". For a product, write {name}*(…)" if len(args) == 1 else ""
            raise InputError(f"{takes}, not {len(args)}{product}")
        return function.outputs_at(args)
    if len(variables) != function.inputs:
        example = ", ".join([*variables, *["0"] * function.inputs][: function.inputs])
        raise InputError(
            f"{takes}, so it cannot stand alone for the domain's {len(variables)} ({', '.join(variables)}):"
            f" write its arguments, as in {name}({example})"
        )
    try:
        return function.graph(variables)
    except InputError as error:
        raise InputError(f"{name} cannot stand alone: {error}, or write its arguments") from None


def _output(use: Use, outputs: Sequence[Formula]) -> Formula:
    name, last = use.name, len(outputs) - 1
    if use.output is None and last:
        raise InputError(f"{name} has {len(outputs)} outputs: choose one, from {name}[0] to {name}[{last}]")
    if (use.output or 0) > last:
        raise InputError(f"{name} has no output {use.output}: they count from 0, and the last is {name}[{last}]")
    return outputs[use.output or 0]
