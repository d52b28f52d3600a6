"""The calls that are not those of a function in the table: `diff` and the other operators, and networks."""

from __future__ import annotations

import re
from collections.abc import Sequence

from constructive import limits
from constructive.formula.named import Use, uses
from constructive.formula.names import BINDERS, CONSTANTS, expanded
from constructive.formula.printer import brief
from constructive.formula.scope import Scope
from constructive.formula.tokens import Token
from constructive.formula.tree import Formula, walk

_DIFF = "write diff(u, x), diff(u, x, 2) or diff(u, x, y)"
_USAGE = {
    "root": "write root(h, y, low, high) for the y at which h = 0, or x^(1/n) for an nth root",
    "integral": "write integral(g, t, a, b)",
    "where": "write where(x < 1, a, b)",
}
_FROM_ONE = re.compile(r"\[\s*[\[,]")  # V[[1]] and V[, 1], in languages that count from 1


def derivative_as_written(token: Token, args: Sequence[Formula], scope: Scope) -> Formula:
    """diff(u, x, …), where each variable may be followed by the order of the derivative along it."""
    if len(args) < 2:
        raise scope.error(token, f"diff needs the variable to differentiate by: {_DIFF}")
    order = 0
    for before, arg in zip([None, *args[1:]], args[1:], strict=False):
        is_whole = arg.op == "number" and arg.value.denominator == 1 and arg.value > 0
        if is_whole and before is not None and before.op == "variable":
            order += arg.value - 1
        elif arg.op == "variable":
            _refuse_a_vacuous_derivative(token, args[0], arg.value, scope)
            order += 1
        else:
            raise scope.error(token, f"{brief(arg)} is no variable, nor a whole order from 1 after one: {_DIFF}")
    if order > limits.DERIVATIVES:
        raise scope.error(token, f"the order of this derivative is above the limit of {limits.DERIVATIVES}")
    return Formula("call", tuple(args), "diff")


def _refuse_a_vacuous_derivative(token: Token, u: Formula, x: str, scope: Scope) -> None:
    """The derivative by a variable that u lacks is 0. In two cases that is hardly ever what was meant."""
    called = uses([u])
    binders = [node for node in walk([u]) if node.op == "call" and node.value in BINDERS]
    if any(node.args[1].value == x for node in binders) and not called and x not in expanded([u])[0].variables:
        raise scope.error(token, f"{x} is known only inside its root or integral, so the derivative by {x} would be 0")
    if x in u.variables or any(not use.args for use in called):
        return
    fault = f"{brief(u)} does not hold {x}, so its derivative by {x} would be 0"
    if called:
        way = f"For the slope at one value of {x}, leave {x} in, and make that value both ends of its range"
        raise scope.error(token, f"{fault}. {way}")
    if unknown := u.variables - scope.declared:
        name = min(unknown)
        raise scope.error(
            token, f"{fault}. If {name} is a network, pass it by name; if it is a variable, give a domain"
        )


def bound_name(token: Token, after_comma: Sequence[Token], scope: Scope) -> str:
    """The variable of a root or an integral, from the two tokens after its first comma."""
    if [following.kind for following in after_comma] != ["name", ","]:
        raise scope.error(token, f"{token.text} needs a variable and two ends: {_USAGE[token.text.lower()]}")
    name = after_comma[0]
    if name.text in CONSTANTS or name.qualified or scope.is_network(name):
        raise scope.error(name, f"{name.text} has a meaning already, so it cannot be the variable of {token.text}")
    return name.text


def closed_as_written(token: Token, args: Sequence[Formula], scope: Scope) -> Formula:
    """root(h, y, low, high), integral(g, t, a, b), or where(chains, a, b)."""
    name = token.text.lower()
    values = [arg for arg in args if arg.op != "chain"]
    if len(values) != (2 if name == "where" else 4):
        raise scope.error(token, f"{name} has the wrong number of arguments: {_USAGE[name]}")
    if name == "root" and args[1].value not in args[0].variables:
        raise scope.error(token, f"the equation of this root does not hold {args[1].value}: {_USAGE[name]}")
    # Every condition but the first lies in a piece of the one before it.
    is_one_comparison = name == "where" and len(args) == 3 and len(args[0].args) == 2
    inside = args[:1] if name != "where" else values if is_one_comparison else args
    if called := uses(inside):
        raise scope.error(token, f"the network {called[0].value.name} cannot be called inside {name}")
    return Formula("call", tuple(args), name)


def use_as_written(token: Token, args: Sequence[Formula], after: Sequence[Token], scope: Scope) -> tuple[Formula, int]:
    """A network's name with its arguments, if it has any, and how many of the tokens `after` them are its index."""
    name, _, index = token.text.removesuffix("]").partition("[")
    if _FROM_ONE.search(scope.plain_text, token.column, token.end):
        raise scope.error(token, f"this index may count from 1: write {name}[0] for the first output")
    kinds, taken = [following.kind for following in after], 0
    if kinds[0] == "[":
        if index or kinds[1:3] != ["number", "]"] or not re.fullmatch("[0-9]{1,9}", after[1].text):
            raise scope.error(after[0], f"expected the number of one output, as in {name}[0], or else * for a product")
        index, taken = after[1].text, 3
    if len(args) == 1 and any(use.value.name == name and not use.args for use in uses(args)):
        ways = f"{name}*({brief(args[0])}) for a product, or give the inner {name} its arguments too"
        raise scope.error(token, f"this is ambiguous: write {ways}")
    return Formula("named", tuple(args), Use(name, int(index) if index else None)), taken
