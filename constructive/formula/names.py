"""The names that a formula may use for functions and constants."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from itertools import pairwise

from constructive.errors import InputError
from constructive.formula.closed import closed, where_compared
from constructive.formula.library import LIBRARY
from constructive.formula.table import FUNCTIONS, PRIMITIVES, SHORTHAND
from constructive.formula.tree import ONE, PI, ZERO, E, Formula, apply, fold, rebuild

CONSTANTS = dict.fromkeys(("pi", "π", "Pi", "PI", "M_PI"), PI) | dict.fromkeys(("e", "M_E"), E)

# Each spelling, in lower case, and the function that it means. Like + and *, min and max are operations of the tree.
CALLABLE = {name: name for name in (*FUNCTIONS, *SHORTHAND, "min", "max")}
CALLABLE |= {spelling: name for name, row in (PRIMITIVES | SHORTHAND).items() for spelling in row.spellings}
CALLABLE |= {"minimum": "min", "fmin": "min", "maximum": "max", "fmax": "max"}

# Each of these names is a variable unless a parenthesis follows it. It is one even then, if it is known to be one.
BINDERS = ("root", "integral")  # their second argument is a variable that the first alone knows
OPERATORS = {"diff": "diff", "derivative": "diff"} | {name: name for name in (*BINDERS, "where")}
SPECIAL = {spelling: name for name, row in LIBRARY.items() for spelling in (name, *row.spellings)}
UNRESERVED = OPERATORS | SPECIAL

OF_NUMBERS = CALLABLE | SPECIAL  # the functions whose arguments are all plain numbers

# Why a function that people may expect is missing.
ABSENT = dict.fromkeys(("floor", "ceil", "round", "trunc", "mod"), "it jumps without end: write the pieces with where")
ABSENT |= dict.fromkeys(
    ("sign", "sgn", "heaviside", "step"), "it jumps, so say what it is at 0, as in where(x < 0, 0, 1)"
)
ABSENT |= dict.fromkeys(("if", "piecewise"), "write where(x < 1, a, b)")
ABSENT |= dict.fromkeys(("int", "integrate", "quad"), "write integral(g, t, a, b)")
ABSENT |= dict.fromkeys(("besselj", "besseli", "jv", "iv"), "the Bessel functions are j0, j1, i0 and i1")
ABSENT |= {"sinc": "it has two meanings, so write sin(x)/x or sin(pi*x)/(pi*x)"}

_DEFINITIONS = {name: row.definition for name, row in (SHORTHAND | LIBRARY).items()}


def arity(function: str) -> int | None:
    """The number of arguments that a function of OF_NUMBERS takes; None for two or more."""
    name = OF_NUMBERS[function]
    if name in _DEFINITIONS:
        return _DEFINITIONS[name].__code__.co_argcount
    return None if name in ("min", "max") else 1


def call(function: str, *args: Formula) -> Formula:
    """A function of OF_NUMBERS on as many arguments as it takes."""
    name = OF_NUMBERS[function]
    if name in ("min", "max"):
        return functools.reduce(functools.partial(apply, name), args)
    return _DEFINITIONS[name](*args) if name in _DEFINITIONS else apply(name, *args)


def bessel(family: str, order: Formula, u: Formula) -> Formula:
    """J or I, as other libraries call it."""
    if order not in (ZERO, ONE):
        raise InputError(f"a Bessel function must have the order 0 or 1, not {order}")
    return call(f"{family}{order}", u)


def lambert(u: Formula, branch: Formula = ZERO) -> Formula:
    """W, as other libraries call it."""
    if branch is not ZERO:
        raise InputError("lambertw is the branch 0: for the other real one, write root(y*exp(y) - u, y, low, -1)")
    return call("lambertw", u)


def call_as_written(function: str, *args: Formula) -> Formula:
    """The same as one node. Shorthand repeats its argument, so nested shorthand is exponentially long in full."""
    name = OF_NUMBERS[function]
    return Formula("call", args, name) if name in _DEFINITIONS or len(args) > 2 else Formula(name, args)


def differentiated(u: Formula, *along: Formula) -> Formula:
    """diff(u, x, 2, y) as a `diff` node for each single derivative."""
    for before, arg in zip((u, *along), along, strict=False):
        for x in [before] * int(arg.value - 1) if arg.op == "number" else [arg]:
            u = Formula("diff", (u, x))
    return u


def _chosen(*args: Formula) -> Formula:
    """where(conditions, a, b): a if every link of every chain holds, and else b."""
    *chains, result, otherwise = args
    for chain in reversed(chains):
        for sign, (left, right) in reversed(list(zip(chain.value, pairwise(chain.args), strict=True))):
            result = where_compared(left, sign, right, result, otherwise)
    return result


def _called(name: str, *args: Formula) -> Formula:
    if name in BINDERS:
        body, bound, *ends = args
        return closed(name, ends, [body], bound.value)
    if name == "where":
        return _chosen(*args)
    return differentiated(*args) if name == "diff" else call(name, *args)


def expanded(written: Sequence[Formula]) -> list[Formula]:
    """Formulas as written, with their shorthand spelled out and their rational arithmetic done."""

    def rule(node: Formula, *args: Formula) -> Formula:
        if node.op == "call":
            return _called(node.value, *args)
        if node.op in ("named", "chain"):
            return rebuild(node, *args)
        return apply(node.op, *args) if args else node

    return fold(written, rule)
