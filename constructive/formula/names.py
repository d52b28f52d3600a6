"""The names that a formula may use for functions and constants."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from constructive.formula.tree import FUNCTIONS, PI, E, Formula, apply, fold

CONSTANTS = dict.fromkeys(("pi", "π", "Pi", "PI", "M_PI"), PI) | dict.fromkeys(("e", "M_E"), E)

# Shorthand, and what it is in the operations that the engines know.
_DERIVED: dict[str, Callable[..., Formula]] = {
    "pow": lambda u, v: u**v,
    "square": lambda u: u**2,
    "exp2": lambda u: apply("pow", 2, u),
    "hypot": lambda u, v: apply("sqrt", u**2 + v**2),
    "clip": lambda u, low, high: apply("min", apply("max", u, low), high),
    "relu": lambda u: apply("max", u, 0),
    "sigmoid": lambda u: 1 / (1 + E**-u),
    "sec": lambda u: 1 / apply("cos", u),
    "csc": lambda u: 1 / apply("sin", u),
    "cot": lambda u: apply("cos", u) / apply("sin", u),
    "sech": lambda u: 1 / apply("cosh", u),
    "csch": lambda u: 1 / apply("sinh", u),
    "coth": lambda u: apply("cosh", u) / apply("sinh", u),
    "erfc": lambda u: 1 - apply("erf", u),
    "asinh": lambda u: apply("log", u + apply("sqrt", u**2 + 1)),
    "acosh": lambda u: apply("log", u + apply("sqrt", u**2 - 1)),
    "atanh": lambda u: (apply("log1p", u) - apply("log1p", -u)) / 2,
}

# Each spelling, in lower case, and the function that it means.
CALLABLE = {name: name for name in (*FUNCTIONS, *_DERIVED, "min", "max")}
CALLABLE |= {"ln": "log", "fabs": "abs", "absolute": "abs", "power": "pow", "clamp": "clip", "expit": "sigmoid"}
CALLABLE |= {"minimum": "min", "fmin": "min", "maximum": "max", "fmax": "max"}
CALLABLE |= {f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")}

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
    return None if name in ("min", "max") else _DERIVED[name].__code__.co_argcount if name in _DERIVED else 1


def call(function: str, *args: Formula) -> Formula:
    """A function of CALLABLE on as many arguments as it takes."""
    name = CALLABLE[function]
    if name in ("min", "max"):
        return functools.reduce(functools.partial(apply, name), args)
    return _DERIVED[name](*args) if name in _DERIVED else apply(name, *args)


def call_as_written(function: str, *args: Formula) -> Formula:
    """The same as one node. Shorthand repeats its argument, so nested shorthand is exponentially long in full."""
    name = CALLABLE[function]
    return Formula("call", args, name) if name in _DERIVED or len(args) > 2 else Formula(name, args)


def expanded(written: Sequence[Formula]) -> list[Formula]:
    """Formulas as written, with their shorthand spelled out and their rational arithmetic done."""

    def rule(node: Formula, *args: Formula) -> Formula:
        if node.op == "call":
            return call(node.value, *args)
        return apply(node.op, *args) if args else node

    return fold(written, rule)
