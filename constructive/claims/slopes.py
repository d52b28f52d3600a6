"""Bounds on the size and slope of an activation (proofs/evaluation.md)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise

from constructive.claims.defined import Enclose
from constructive.formula import Formula, number
from constructive.formula.activation import activation_formula
from constructive.formula.decimals import float_above
from constructive.formula.derivative import derivative
from constructive.formula.table import FORMULA_ULPS, WITH_KERNEL, Slopes
from constructive.formula.vectors import inputs

_FAR = Fraction(64)
_SATURATING = ("logistic", "tanh", "atan", "erf", "ramp")  # |t·σ′(t)| <= 1 wherever σ has a slope


def is_saturating_layer(node: Formula, names: Sequence[str]) -> bool:
    """Whether the node is σ(computed(w·x + b)) in these variables, with a σ that the lemma on steep units covers."""
    if node.op != "activation" or node.value not in _SATURATING:
        return False
    (arguments,) = node.args
    return arguments.op == "computed" and arguments.args[0].op == "affine" and arguments.args[1] is inputs(names)


def size_and_slope(activation: str, low: Fraction, high: Fraction, enclose: Enclose) -> Slopes:
    """Bounds that hold from `low` to `high`, where the activation is defined; infinite if none is found."""
    if activation == "relu":
        return WITH_KERNEL[activation]._replace(size=float_above(max(high, Fraction(1))))
    if activation in WITH_KERNEL:
        return WITH_KERNEL[activation]
    sigma = activation_formula(activation)
    size = _size(sigma, low, high, enclose)
    # Far out, a slope such as that of exp(-exp(-t)) overflows, while σ itself hardly moves.
    flat, start, stop = size * 2.0**-48, max(low, min(high, -_FAR)), min(high, max(low, _FAR))
    left, right = enclose(sigma, [{"t": (number(a), number(b))} for a, b in ((low, start), (stop, high))])
    low, high = (
        (start if left[1] - left[0] <= flat / 4 else low),
        (stop if right[1] - right[0] <= flat / 4 else high),
    )
    return Slopes(size, _size(derivative(sigma, "t"), low, high, enclose), FORMULA_ULPS, flat)


def _size(formula: Formula, low: Fraction, high: Fraction, enclose: Enclose) -> float:
    """A power of two, at least 2, that bounds |formula|: the one above the largest value seen, if that is proved.

    The small margin keeps the answer the same whichever arithmetic encloses.
    """
    marks = {sign * Fraction(2) ** k for sign in (-1, 1) for k in range(-2, math.ceil(max(-low, high)).bit_length())}
    ends = sorted({low, high} | {t for t in (*marks, Fraction(0)) if low < t < high})
    pieces, seen = list(pairwise(ends)) or [(low, high)], 1.0
    for _ in range(12):
        boxes = [{"t": (number(a), number(b))} for a, b in pieces]
        middles = [{"t": (number((a + b) / 2),) * 2} for a, b in pieces]
        least = [max(a, -b) for a, b in enclose(formula, middles)]
        seen = max(seen, *(float(min(v, 2.0**1000)) if v > 0 else 0 for v in least))
        bound = 2.0 ** math.ceil(math.log2(1.25 * seen))
        ranges = enclose(formula, boxes)
        pieces = [piece for piece, (a, b) in zip(pieces, ranges, strict=True) if not (-bound <= a and b <= bound)]
        if not pieces:
            return bound
        if len(pieces) > 2000:
            break
        pieces = [half for a, b in pieces for half in ((a, (a + b) / 2), ((a + b) / 2, b))]
    return math.inf
