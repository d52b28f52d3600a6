"""The names that a formula may use for functions and constants."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from constructive.formula.table import FUNCTIONS, PRIMITIVES, SHORTHAND
from constructive.formula.tree import PI, E, Formula, apply, fold, rebuild

CONSTANTS = dict.fromkeys(("pi", "π", "Pi", "PI", "M_PI"), PI) | dict.fromkeys(("e", "M_E"), E)

# Each spelling, in lower case, and the function that it means. Like + and *, min and max are operations of the tree.
CALLABLE = {name: name for name in (*FUNCTIONS, *SHORTHAND, "min", "max")}
CALLABLE |= {spelling: name for name, row in (PRIMITIVES | SHORTHAND).items() for spelling in row.spellings}
CALLABLE |= {"minimum": "min", "fmin": "min", "maximum": "max", "fmax": "max"}

# Calls that take a variable as an argument. Each of these names is a variable unless a parenthesis follows it.
OPERATORS = {"diff": "diff", "derivative": "diff"}

# Why a function that people may expect is missing.
ABSENT = dict.fromkeys(
    ("sign", "sgn", "floor", "ceil", "round", "trunc", "mod", "heaviside", "step"),
    "it jumps, and f must be continuous",
)
ABSENT |= dict.fromkeys(("where", "if", "piecewise"), "write a continuous function in pieces with min and max")
ABSENT |= dict.fromkeys(("atan2", "arctan2"), "where x > 0, write atan(y/x)")
ABSENT |= {"sinc": "it has two meanings, so write sin(x)/x or sin(pi*x)/(pi*x)"}


def arity(function: str) -> int | None:
    """The number of arguments that a function of CALLABLE takes; None for two or more."""
    name = CALLABLE[function]
    if name in SHORTHAND:
        return SHORTHAND[name].definition.__code__.co_argcount
    return None if name in ("min", "max") else 1


def call(function: str, *args: Formula) -> Formula:
    """A function of CALLABLE on as many arguments as it takes."""
    name = CALLABLE[function]
    if name in ("min", "max"):
        return functools.reduce(functools.partial(apply, name), args)
    return SHORTHAND[name].definition(*args) if name in SHORTHAND else apply(name, *args)


def call_as_written(function: str, *args: Formula) -> Formula:
    """The same as one node. Shorthand repeats its argument, so nested shorthand is exponentially long in full."""
    name = CALLABLE[function]
    return Formula("call", args, name) if name in SHORTHAND or len(args) > 2 else Formula(name, args)


def differentiated(u: Formula, *along: Formula) -> Formula:
    """diff(u, x, 2, y) as a `diff` node for each single derivative."""
    for before, arg in zip((u, *along), along, strict=False):
        for x in [before] * int(arg.value - 1) if arg.op == "number" else [arg]:
            u = Formula("diff", (u, x))
    return u


def expanded(written: Sequence[Formula]) -> list[Formula]:
    """Formulas as written, with their shorthand spelled out and their rational arithmetic done."""

    def rule(node: Formula, *args: Formula) -> Formula:
        if node.op == "call":
            return differentiated(*args) if node.value == "diff" else call(node.value, *args)
        if node.op == "named":
            return rebuild(node, *args)
        return apply(node.op, *args) if args else node

    return fold(written, rule)
