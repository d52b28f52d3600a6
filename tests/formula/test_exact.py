import contextlib
import itertools

import numpy as np
import oracle
import pytest
from examples import formula_text, pick

from constructive.formula import parse
from constructive.formula.exact import Singular, simplify
from constructive.formula.table import FUNCTIONS
from constructive.formula.tree import ZERO, apply

SPECIAL = [parse(text) for text in ("0", "1", "-1", "2", "10", "1/4", "-8/27", "e", "pi", "-pi/6", "1/2", "-2")]


def is_same_value(formula, at):
    """Whether the two could be compared; they must agree if so."""
    with contextlib.suppress(oracle.Undefined, Singular):
        true = oracle.value(formula, {name: oracle.value(x, {}) for name, x in at.items()})
        found = oracle.value(simplify(formula, at), {})
        assert true.overlaps(found), (formula, at)
        return true.rad() + found.rad() < 1e-100
    return False


def test_each_known_value_is_true():
    angles = [parse(f"{k}*pi/12") for k in range(-25, 26)]
    formulas = [apply(name, x) for name in (*FUNCTIONS, "xlogx", "sign") for x in SPECIAL]
    formulas += [apply(name, x) for name in ("sin", "cos") for x in angles]
    formulas += [apply(name, *pair) for name in ("min", "max", "pow") for pair in itertools.product(SPECIAL, repeat=2)]
    assert sum(is_same_value(formula, {}) for formula in formulas) > 600


def test_simplifying_keeps_the_value_of_a_random_formula():
    rng = np.random.default_rng(41)
    cases = [(parse(formula_text(rng, "xy", 3, 0)), {name: pick(rng, SPECIAL) for name in "xy"}) for _ in range(600)]
    assert sum(is_same_value(*case) for case in cases) > 400


@pytest.mark.parametrize(
    "text", ["(x + y)^2 - x^2 - 2*x*y - y^2", "sin(pi) + log(e) - 1", "sqrt(0.25) - cos(pi/3)", "min(x, x + 1) - x"]
)
def test_a_zero_is_seen(text):
    assert simplify(parse(text)) is ZERO


@pytest.mark.parametrize(
    "text", ["sqrt(x^2) - x", "(x^2)^0.5 - x", "abs(x) - x", "sqrt(1 + 1e-40) - 1", "asin(sin(x)) - x"]
)
def test_a_false_zero_is_not(text):
    assert simplify(parse(text)) is not ZERO


@pytest.mark.parametrize("text", ["1/x", "0*log(x)", "x^-0.5", "log1p(x - 1)", "x/sin(x)"])
def test_a_singular_point_has_no_value(text):
    with pytest.raises(Singular):
        simplify(parse(text), {"x": ZERO})
