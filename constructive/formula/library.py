"""The functions of SciPy that are a root, an integral or a `Special`, in one row for each (proofs/special.md).

Unlike the elementary ones, each of these names is a variable if the domain has it, or if no parenthesis follows.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction

from constructive import limits
from constructive.formula.closed import closed, where
from constructive.formula.special import Special
from constructive.formula.table import Condition
from constructive.formula.tree import ONE, PI, ZERO, E, Formula, apply, number, substitute, variable

_T, _U, _X, _Y = map(variable, "tuxy")


@dataclass(frozen=True)
class LibraryFunction:
    """`definition` takes the arguments. For a root it is trusted to have one, wherever the `conditions` hold."""

    name: str
    definition: Callable[..., Formula]
    conditions: Callable[..., list[Condition]] = lambda *args: []
    values: Mapping[Formula, Formula] = field(default_factory=dict)  # the exact value at some arguments
    spellings: tuple[str, ...] = ()


def _named(name: str, node: Formula, **arguments: Formula) -> Formula:
    """The closed node as a call of this name on the arguments."""
    return substitute(Formula(node.op, node.args, replace(node.value, name=name)), arguments)


def _inverse(name: str, function: Formula, low: Formula, high: Formula) -> Callable[[Formula], Formula]:
    """The y at which a rising function of it equals u. The ends are formulas in u."""
    return lambda u: _named(name, closed("root", [low, high], [function - _U], "y"), u=u)


def _positive(u: Formula, failure: str) -> list[Condition]:
    return [("nonnegative", u, failure), ("nonzero", u, failure)]


def _ndtr(u: Formula) -> Formula:
    return (1 + apply("erf", u / apply("sqrt", 2))) / 2


def _ellipe(m: Formula) -> Formula:
    integrand = apply("sqrt", 1 - _U * apply("sin", _T) ** 2)
    return _named("ellipe", closed("integral", [ZERO, PI / 2], [integrand], "t"), u=m)


def _angle(y: Formula, x: Formula) -> Formula:
    """atan2, everywhere but at the origin and on the negative half of the x axis."""
    return 2 * apply("atan", y / (apply("sqrt", x**2 + y**2) + x))


def _atan2(y: Formula, x: Formula) -> Formula:
    """The angle from the y axis, in the upper and in the lower half-plane."""
    node = where(_Y, PI / 2 - _angle(_X, _Y), _angle(_X, -_Y) - PI / 2)
    node = Formula("where", (node.args[0], _Y, _X), replace(node.value, parameters=("y", "x")))
    return _named("atan2", node, y=y, x=x)


def _lgamma(u: Formula) -> Formula:
    return Special("lgamma")(u)


_NORMAL_REACH = apply("sqrt", -2 * apply("log", _U * (1 - _U)))
_ERF_REACH = apply("sqrt", 1 - apply("log", (1 - _U) * (1 + _U)))

_ROWS = (
    LibraryFunction(
        "atan2",
        _atan2,
        conditions=lambda y, x: [("nonzero", apply("max", apply("abs", y), apply("abs", x)), "atan2 at the origin")],
        spellings=("arctan2",),
    ),
    LibraryFunction(
        "lambertw",
        _inverse("lambertw", _Y * apply("exp", _Y), -ONE, 1 + apply("log", 2 + _U)),
        conditions=lambda u: [("nonnegative", u + apply("exp", -1), "lambertw of a number below -1/e")],
        values={ZERO: ZERO, E: ONE},
    ),
    LibraryFunction(
        "erfinv",
        _inverse("erfinv", apply("erf", _Y), -_ERF_REACH, _ERF_REACH),
        conditions=lambda u: [c for side in (1 - u, 1 + u) for c in _positive(side, "erfinv needs -1 < u < 1")],
        values={ZERO: ZERO},
    ),
    LibraryFunction("ndtr", _ndtr),
    LibraryFunction(
        "ndtri",
        _inverse("ndtri", _ndtr(_Y), -_NORMAL_REACH, _NORMAL_REACH),
        conditions=lambda u: [c for side in (u, 1 - u) for c in _positive(side, "ndtri needs 0 < p < 1")],
        values={number(Fraction(1, 2)): ZERO},
    ),
    LibraryFunction("j0", lambda u: Special("J", 0)(u)),
    LibraryFunction("j1", lambda u: Special("J", 1)(u)),
    LibraryFunction("i0", lambda u: Special("I", 0)(u)),
    LibraryFunction("i1", lambda u: Special("I", 1)(u)),
    LibraryFunction("ellipk", lambda m: Special("K")(m)),
    LibraryFunction("ellipe", _ellipe, conditions=lambda m: [("nonnegative", 1 - m, "ellipe needs m <= 1")]),
    LibraryFunction("gamma", lambda u: apply("exp", _lgamma(u)), spellings=("tgamma",)),
    LibraryFunction("lgamma", _lgamma, spellings=("gammaln", "loggamma")),
)

LIBRARY = {row.name: row for row in _ROWS}


def conditions_of(special: Special, u: Formula) -> list[Condition]:
    """A special function is defined, and can be enclosed, where all these hold."""
    if special.family == "lgamma":
        return _positive(u, "gamma and lgamma are taken only of numbers above 0")
    if special.family == "K":
        return _positive(1 - u, "ellipk needs m < 1")
    most = limits.BESSEL_ARGUMENT
    return [("nonnegative", most - apply("abs", u), f"the argument of a Bessel function has the limit {most:,}")]
