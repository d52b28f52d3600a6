"""The ITF1788 vectors for IEEE 1788 (Marco Nehmeier and Maximilian Kiesner, University of Würzburg).

Each has the tightest float64 interval around a result, so both of our layers must contain it. The standard
drops the part of an input where the operation is undefined; we must refuse such an input.
"""

import math
import os
import re
from collections import Counter
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from examples import Patience
from mpmath import libmp

from constructive.checker.kernel import functions, intervals
from constructive.claims import defined
from constructive.claims.problem import Problem
from constructive.errors import InputError, NotReached
from constructive.formula import number, variable
from constructive.formula.table import FUNCTIONS
from constructive.formula.tree import apply
from constructive.prover import enclose

FOLDER = os.environ.get("ITF1788")
pytestmark = pytest.mark.skipif(not FOLDER, reason="set ITF1788 to the folder that has libieeep1788_elem.itl")

X, Y, Z = map(variable, "xyz")
FORMULAS = {name: apply(name, X) for name in ("neg", "sign", *FUNCTIONS)}
FORMULAS |= {name: apply(name, X, Y) for name in ("add", "sub", "mul", "div", "min", "max", "pow")}
FORMULAS |= {"recip": 1 / X, "sqr": X**2, "fma": X * Y + Z, "exp2": number(2) ** X, "exp10": number(10) ** X}
for missing in ("cbrt", "expm1", "log1p", "erf"):  # the vectors have none of these
    del FORMULAS[missing]


def _interval(text):
    """Two floats, or None if it is empty. A decimal stands for its nearest float, as in the C++ original."""
    if text.strip() in ("empty", "entire", "nai"):
        return (-math.inf, math.inf) if "entire" in text else None
    return tuple(float.fromhex(end) if "x" in end.lower() else float(end) for end in text.split(","))


def vectors(operation):
    """Formula, inputs and expected result. We have no empty interval and no decorations, so those are left out."""
    text = (Path(FOLDER) / "libieeep1788_elem.itl").read_text()
    for inputs, result in re.findall(rf"^\s*{operation} ([^=_]*)= \[([^\]]*)\];", text, re.MULTILINE):
        box = [_interval(part) for part in re.findall(r"\[([^\]]*)\]", inputs)]
        if None not in box:
            formula = X ** int(inputs.split("]")[1]) if operation == "pown" else FORMULAS[operation]
            yield formula, dict(zip("xyz", box, strict=False)), _interval(result)


def is_defined(formula, box, expected):
    (low, high), op = box["x"], formula.op
    if op == "div":
        low, high = box["y" if "y" in box else "x"]
    if op == "div" or (op == "power" and formula.value < 0):
        return low > 0 or high < 0
    if op == "pow" and "y" in box:
        return low > 0 or (low == 0 and box["y"][0] > 0)
    if op in ("asin", "acos"):
        return low >= -1 and high <= 1
    if op == "tan":
        return math.isfinite(expected[0])
    return low > 0 if op.startswith("log") else low >= 0 or op != "sqrt"


def prover(formula, box):
    result = enclose.evaluate(formula, {name: enclose.Interval(*np.array(ends)) for name, ends in box.items()})
    return (float(result.lo), float(result.hi)) if result.lo <= result.hi else None


def checker(formula, box):
    """At 53 bits, and then rounded outward to float64's range of exponents."""
    values = {name: intervals.Interval(*map(libmp.from_float, ends), 53) for name, ends in box.items()}
    try:
        result = functions.evaluate(formula, values, 53)
    except intervals.Unbounded:
        return None
    ends = []
    for end, outward in ((result.lo, -1), (result.hi, 1)):
        x = libmp.to_float(end)
        inside = libmp.mpf_cmp(end, libmp.from_float(x)) == outward
        ends.append(math.nextafter(x, outward * math.inf) if inside else x)
    return tuple(ends)


def outcomes(operation, layer, enclose_boxes):
    """Hold a layer to the vectors of one operation, and count what it did."""
    counts = Counter()
    for formula, box, expected in vectors(operation):
        bounded = np.isfinite(list(box.values())).all()
        if is_defined(formula, box, expected):
            result = layer(formula, box)
            # Only an infinite input, or one within rounding of a pole, may go without an answer.
            assert result or not bounded or operation == "tan", (box, expected)
            assert not result or (result[0] <= expected[0] and expected[1] <= result[1]), (box, expected, result)
            counts["contained" if result else "declined"] += 1
        else:
            # A domain is bounded, so cut the input down; each operation's undefined part starts well within that.
            ranges = {name: [Fraction(min(max(end, -1e300), 1e300)) for end in ends] for name, ends in box.items()}
            with pytest.raises((InputError, NotReached)):
                defined.require_defined(Problem.of(formula, ranges), enclose_boxes, Patience(4))
            counts["refused"] += 1
    return counts


LAYERS = {"prover": (prover, enclose.enclose_boxes), "checker": (checker, functions.enclose_boxes)}


@pytest.mark.parametrize("layer", LAYERS)
@pytest.mark.parametrize("operation", [*FORMULAS, "pown"])
def test_a_result_contains_the_standard_one_or_is_refused(operation, layer):
    counts = outcomes(operation, *LAYERS[layer])
    print(layer, operation, dict(counts))
    assert counts["contained"] >= 2
