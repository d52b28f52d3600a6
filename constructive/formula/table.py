"""What is known of each function and each named activation, in one row for each (docs/extending.md).

Only the enclosures of a primitive are elsewhere: the prover and the checker each have their own, on purpose.
Proofs rest on the definitions, derivatives, conditions, exact values and slopes given here.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal, NamedTuple

import numpy as np

from constructive.formula.tree import ONE, PI, ZERO, E, Formula, apply, number

Condition = tuple[Literal["nonnegative", "nonzero"], Formula, str]  # what must hold, of what, and the fault if not


@dataclass(frozen=True)
class Primitive:
    """A function of one argument u that both engines enclose. Its `spellings` are other names for it, in lower case."""

    name: str
    derivative: Callable[[Formula, Formula], Formula]  # from u and the function's own value f
    sample: Callable[[Any], Any]  # on an array; it clamps an argument that rounding has pushed out of its domain
    values: Mapping[Formula, Formula] = field(default_factory=dict)  # the exact value at some arguments
    conditions: Callable[[Formula], list[Condition]] = lambda u: []  # it is defined exactly where all these hold
    singular_at: Formula | None = None  # where it is infinite or jumps, so that exact algebra must stop
    spellings: tuple[str, ...] = ()
    # How each library, which is the first argument, computes it if it has no such function of this name.
    in_sympy: Callable[[Any, Any], Any] | None = None
    in_mpmath: Callable[[Any, Any], Any] | None = None
    is_internal: bool = False  # made by `derivative` or `extend`, and never typed


@dataclass(frozen=True)
class Shorthand:
    """A function that is defined by others. It has the arguments of its `definition`, and no engine ever sees it."""

    name: str
    definition: Callable[..., Formula]
    spellings: tuple[str, ...] = ()


class Slopes(NamedTuple):
    """|σ| <= size and |σ(a) − σ(b)| <= slope·|a − b| + flat.

    An implementation of σ may err by ulps · size times the unit roundoff.
    """

    size: float
    slope: float
    ulps: int
    flat: float = 0.0


@dataclass(frozen=True)
class NamedActivation:
    """A name for a formula in t.

    `slopes` holds on the whole line, and is for an activation that has a kernel of its own, so accurate, in
    `prover.enclose.units`. Any other is bounded, evaluated and exported exactly as its formula would be.
    """

    name: str
    formula: str
    slopes: Slopes | None = None
    spellings: tuple[str, ...] = ()


# The error model of an activation with no kernel: so many unit roundoffs times the larger of this and its size.
FORMULA_ULPS = 32
LEAST_FORMULA_SIZE = 2.0


def sign_of(u: Formula) -> Formula:
    """sign(u), without the rational factors of u, so that a kink has one side however it is written."""
    negative = False
    while True:
        first, last = (u.args[0], u.args[-1]) if u.args else (u, u)
        if u.op == "neg" or (u.op == "sub" and first is ZERO):
            negative, u = not negative, last
        elif u.op == "sub" and last is ZERO:
            u = first
        elif u.op in ("mul", "div") and last.op == "number" and last.value:
            negative, u = negative != (last.value < 0), first
        elif u.op == "mul" and first.op == "number" and first.value:
            negative, u = negative != (first.value < 0), last
        else:
            return -apply("sign", u) if negative else apply("sign", u)


def _of_a_logarithm(u: Formula) -> list[Condition]:
    return [("nonnegative", u, "the logarithm of a negative number"), ("nonzero", u, "the logarithm of zero")]


def _of_an_arc(name: str, u: Formula) -> list[Condition]:
    return [
        ("nonnegative", 1 - u, f"{name} of a number above 1"),
        ("nonnegative", 1 + u, f"{name} of a number below -1"),
    ]


def _real_cube_root(library: Any, u: Any) -> Any:
    return library.sign(u) * library.cbrt(abs(u))


def _erf(u: Any) -> Any:
    from scipy.special import erf

    return erf(u)


_PRIMITIVES = (
    Primitive(
        "abs",
        derivative=lambda u, f: sign_of(u),
        sample=np.abs,
        spellings=("fabs", "absolute"),
        in_sympy=lambda sympy, u: sympy.Abs(u),
        in_mpmath=lambda mp, u: abs(u),
    ),
    Primitive(
        "sqrt",
        derivative=lambda u, f: Fraction(1, 2) / f,
        sample=lambda u: np.sqrt(np.maximum(u, 0)),
        conditions=lambda u: [("nonnegative", u, "the square root of a negative number")],
    ),
    Primitive(
        "cbrt",
        derivative=lambda u, f: Fraction(1, 3) / f**2,
        sample=np.cbrt,
        in_sympy=_real_cube_root,
        in_mpmath=_real_cube_root,
    ),
    Primitive("exp", derivative=lambda u, f: f, sample=np.exp, values={ZERO: ONE}),
    Primitive(
        "expm1",
        derivative=lambda u, f: apply("exp", u),
        sample=np.expm1,
        values={ZERO: ZERO},
        in_sympy=lambda sympy, u: sympy.exp(u) - 1,
    ),
    Primitive(
        "log",
        derivative=lambda u, f: 1 / u,
        sample=np.log,
        values={ONE: ZERO},
        conditions=_of_a_logarithm,
        singular_at=ZERO,
        spellings=("ln",),
    ),
    Primitive(
        "log1p",
        derivative=lambda u, f: 1 / (1 + u),
        sample=np.log1p,
        values={ZERO: ZERO},
        conditions=lambda u: _of_a_logarithm(u + 1),
        singular_at=-ONE,
        in_sympy=lambda sympy, u: sympy.log(1 + u),
    ),
    Primitive(
        "log2",
        derivative=lambda u, f: 1 / (u * apply("log", 2)),
        sample=np.log2,
        values={ONE: ZERO, number(2): ONE},
        conditions=_of_a_logarithm,
        singular_at=ZERO,
        in_sympy=lambda sympy, u: sympy.log(u, 2),
        in_mpmath=lambda mp, u: mp.log(u, 2),
    ),
    Primitive(
        "log10",
        derivative=lambda u, f: 1 / (u * apply("log", 10)),
        sample=np.log10,
        values={ONE: ZERO, number(10): ONE},
        conditions=_of_a_logarithm,
        singular_at=ZERO,
        in_sympy=lambda sympy, u: sympy.log(u, 10),
    ),
    Primitive("sin", derivative=lambda u, f: apply("cos", u), sample=np.sin, values={ZERO: ZERO}),
    Primitive("cos", derivative=lambda u, f: -apply("sin", u), sample=np.cos, values={ZERO: ONE}),
    Primitive(
        "tan",
        derivative=lambda u, f: 1 + f**2,
        sample=np.tan,
        values={ZERO: ZERO},
        conditions=lambda u: [("nonzero", apply("cos", u), "a pole of tan")],
    ),
    Primitive(
        "asin",
        derivative=lambda u, f: 1 / apply("sqrt", 1 - u**2),
        sample=lambda u: np.arcsin(np.clip(u, -1, 1)),
        values={-ONE: PI / -2, ZERO: ZERO, ONE: PI / 2},
        conditions=lambda u: _of_an_arc("asin", u),
        spellings=("arcsin",),
    ),
    Primitive(
        "acos",
        derivative=lambda u, f: -1 / apply("sqrt", 1 - u**2),
        sample=lambda u: np.arccos(np.clip(u, -1, 1)),
        values={-ONE: PI, ZERO: PI / 2, ONE: ZERO},
        conditions=lambda u: _of_an_arc("acos", u),
        spellings=("arccos",),
    ),
    Primitive(
        "atan",
        derivative=lambda u, f: 1 / (1 + u**2),
        sample=np.arctan,
        values={-ONE: PI / -4, ZERO: ZERO, ONE: PI / 4},
        spellings=("arctan",),
    ),
    Primitive("sinh", derivative=lambda u, f: apply("cosh", u), sample=np.sinh, values={ZERO: ZERO}),
    Primitive("cosh", derivative=lambda u, f: apply("sinh", u), sample=np.cosh, values={ZERO: ONE}),
    Primitive("tanh", derivative=lambda u, f: 1 - f**2, sample=np.tanh, values={ZERO: ZERO}),
    Primitive(
        "erf",
        derivative=lambda u, f: 2 / apply("sqrt", PI) * apply("exp", -(u**2)),
        sample=_erf,
        values={ZERO: ZERO},
    ),
    Primitive(
        "sign",
        derivative=lambda u, f: ZERO / u,  # zero, but undefined at the jump
        sample=np.sign,
        singular_at=ZERO,
        is_internal=True,
    ),
    Primitive(
        "xlogx",
        derivative=lambda u, f: apply("log", apply("abs", u)) + 1,
        sample=lambda u: u * np.log(np.where(u == 0, 1, np.abs(u))),
        values={ZERO: ZERO, ONE: ZERO},
        is_internal=True,
    ),
)

_SHORTHAND = (
    Shorthand("pow", lambda u, v: u**v, spellings=("power",)),
    Shorthand("square", lambda u: u**2),
    Shorthand("exp2", lambda u: apply("pow", 2, u)),
    Shorthand("hypot", lambda u, v: apply("sqrt", u**2 + v**2)),
    Shorthand("clip", lambda u, low, high: apply("min", apply("max", u, low), high), spellings=("clamp",)),
    Shorthand("relu", lambda u: apply("max", u, 0)),
    Shorthand("sigmoid", lambda u: 1 / (1 + E**-u), spellings=("expit",)),
    Shorthand("sec", lambda u: 1 / apply("cos", u)),
    Shorthand("csc", lambda u: 1 / apply("sin", u)),
    Shorthand("cot", lambda u: apply("cos", u) / apply("sin", u)),
    Shorthand("sech", lambda u: 1 / apply("cosh", u)),
    Shorthand("csch", lambda u: 1 / apply("sinh", u)),
    Shorthand("coth", lambda u: apply("cosh", u) / apply("sinh", u)),
    Shorthand("erfc", lambda u: 1 - apply("erf", u)),
    Shorthand("asinh", lambda u: apply("log", u + apply("sqrt", u**2 + 1)), spellings=("arcsinh",)),
    Shorthand("acosh", lambda u: apply("log", u + apply("sqrt", u**2 - 1)), spellings=("arccosh",)),
    Shorthand("atanh", lambda u: (apply("log1p", u) - apply("log1p", -u)) / 2, spellings=("arctanh",)),
)

_ACTIVATIONS = (
    NamedActivation("logistic", "1/(1 + exp(-t))", Slopes(size=1, slope=0.25, ulps=6), spellings=("sigmoid",)),
    NamedActivation("tanh", "tanh(t)", Slopes(size=1, slope=1, ulps=16)),
    NamedActivation("atan", "atan(t)", Slopes(size=1.571, slope=1, ulps=16)),
    NamedActivation("erf", "erf(t)", Slopes(size=1, slope=1.129, ulps=16)),
    NamedActivation("ramp", "min(1, max(0, t))", Slopes(size=1, slope=1, ulps=0)),
    NamedActivation("relu", "max(0, t)", Slopes(size=math.inf, slope=1, ulps=0)),
)

# A smooth activation that is written with kinks so that it cannot overflow. Its derivative is the logistic function.
SOFTPLUS = "max(0, t) + log1p(exp(-abs(t)))"

PRIMITIVES = {row.name: row for row in _PRIMITIVES}
SHORTHAND = {row.name: row for row in _SHORTHAND}
ACTIVATIONS = {row.name: row for row in _ACTIVATIONS}

FUNCTIONS = tuple(row.name for row in _PRIMITIVES if not row.is_internal)  # the primitives that can be typed
WITH_KERNEL = {row.name: row.slopes for row in _ACTIVATIONS if row.slopes}
