"""Plain interval evaluation of a formula."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from constructive.claims.defined import Box
from constructive.formula import Formula
from constructive.formula.extend import Quotient
from constructive.formula.tree import ARITHMETIC, fold
from constructive.prover.enclose import functions
from constructive.prover.enclose.interval import Interval
from constructive.prover.enclose.rounding import ieee, up


def _sign(x: Interval) -> Interval:
    return Interval(np.where(x.lo > 0, 1.0, -1.0), np.where(x.hi < 0, -1.0, 1.0)).only_if(x.lo <= x.hi)


_RULES: dict[str, Callable[..., Interval]] = ARITHMETIC | {n: f.range for n, f in functions.TABLE.items()}
_RULES |= {
    "pi": lambda: Interval(np.float64(math.pi), up(math.pi)),
    "abs": abs,
    "min": Interval.min,
    "max": Interval.max,
    "sign": _sign,
    "tan": functions.tan,
    "pow": functions.general_power,
}


def operate(node: Formula, *args: Interval) -> Interval:
    """Enclose one operation, other than a variable, given enclosures of its arguments."""
    if node.op == "number":
        return Interval.of(node.value)
    if node.op == "power" and node.value:
        return functions.power(node.value).range(args[0])
    if node.op == "power":
        return Interval(1.0, 1.0).only_if(args[0].lo <= args[0].hi)
    return _limit(node.value, args[0]) if node.op == "limit" else _RULES[node.op](*args)


def _limit(quotient: Quotient, x: Interval) -> Interval:
    """Both parts are (x − p)ᵏ times the same average of their k-th derivatives between p and x."""
    name = quotient.variable
    result = ranges(quotient.numerator / quotient.denominator, {name: x})
    for zero in quotient.zeros:
        result &= ranges(zero.numerator / zero.denominator, {name: x | Interval.of(zero.at)})
    return result


def ranges(formula: Formula, values: Mapping[str, Interval]) -> Interval:
    """`evaluate`, for a caller that is within `ieee()`."""
    return fold([formula], lambda node, *args: values[node.value] if node.op == "variable" else operate(node, *args))[0]


def evaluate(formula: Formula, values: Mapping[str, Interval]) -> Interval:
    """Enclose the formula wherever it is defined for these ranges of its variables.

    The result is NaN if a division by zero, the logarithm of a number <= 0 or a pole cannot be excluded.
    """
    with ieee():
        return ranges(formula, values)


@functools.lru_cache(maxsize=4096)
def constant(formula: Formula) -> Interval:
    """Enclose a formula without variables."""
    return evaluate(formula, {})


def enclose_boxes(formula: Formula, boxes: Sequence[Box]) -> list[tuple[float, float]]:
    """The float64 `defined.Enclose`."""
    values = {}
    for name in formula.variables:
        ends = [constant(box[name][0]) | constant(box[name][1]) for box in boxes]
        values[name] = Interval(np.array([end.lo for end in ends]), np.array([end.hi for end in ends]))
    result = evaluate(formula, values)
    result = result.only_if(np.broadcast_to(result.lo <= result.hi, len(boxes)))
    return list(zip(result.lo.tolist(), result.hi.tolist(), strict=True))
