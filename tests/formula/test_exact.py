import contextlib
import itertools
from fractions import Fraction

import numpy as np
import oracle
import pytest
from conditions import is_defined
from examples import formula_text, pick

from constructive.formula import parse, vectors
from constructive.formula.exact import Singular, expand, is_sum_of_squares, simplify
from constructive.formula.extend import extend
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


def test_a_function_of_another_keeps_its_value():
    inner = map(parse, ["exp(x)", "e^3", "x^3", "exp(-1/2)", "x*pi/5", "(x + 1)*(x - 2)/(x + 2)^2", "2^x", "1^x"])
    for u, outer in itertools.product(inner, ["log({})", "exp({})", "cos({})", "cbrt({})", "j0({})", "min({}, 1)"]):
        formula = parse(outer.format(f"2*{u} - {u}"))
        if is_defined(formula, {"x": 2.5}):
            assert abs(oracle.value(simplify(formula), {"x": 2.5}) - oracle.value(formula, {"x": 2.5})) < 1e-100


def test_a_quadratic_is_a_sum_of_squares_exactly_if_its_matrix_has_no_negative_eigenvalue():
    rng, terms, answers = np.random.default_rng(42), ["x", "sin(y)", "1"], set()
    for _ in range(150):
        root = rng.integers(-2, 3, (rng.integers(1, 4), 3))
        matrix = root.T @ root - np.diag(rng.random(3) < 0.3)
        text = " + ".join(f"{matrix[i, j]}*{terms[i]}*{terms[j]}" for i, j in np.ndindex(3, 3))
        # A small matrix of integers has no eigenvalue so near to 0, other than 0.
        answer = bool(np.linalg.eigvalsh(matrix)[0] > -1e-9)
        assert is_sum_of_squares(expand(parse(text))) == answer, text
        answers.add(answer)
    assert len(answers) == 2


def test_a_continued_quotient_has_its_limit_as_its_value():
    formula = extend(parse("sin(3*x)/x"), {"x": (Fraction(-1), Fraction(1))}).formula
    assert simplify(formula, {"x": ZERO}) is parse("3")


@pytest.mark.parametrize("text", ["integral(exp(t), t, 0, x)", "where(x < 0, 1, 2)", "lambertw(x)", "exp(10000000)"])
def test_what_has_no_exact_value_stays_as_it_is(text):
    assert simplify(parse(text)) is parse(text)


def test_simplifying_keeps_the_value_of_a_random_formula():
    rng = np.random.default_rng(41)
    cases = [(parse(formula_text(rng, "xy", 3, 0)), {name: pick(rng, SPECIAL) for name in "xy"}) for _ in range(600)]
    assert sum(is_same_value(*case) for case in cases) > 400


@pytest.mark.parametrize(
    "text",
    [
        "(x + y)^2 - x^2 - 2*x*y - y^2",
        "sin(pi) + log(e) - 1",
        "sqrt(0.25) - cos(pi/3)",
        "min(x, x + 1) - x",
        "cbrt(-8/27) + 2/3",
        "x^(y - y + 2) - x^2",
        "1^x - 1",
    ],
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


def test_only_the_variables_that_are_given_are_replaced():
    assert simplify(parse("x + y"), {"x": ZERO}) is parse("y")
    (unit,) = vectors.components(vectors.activated(vectors.inputs("y"), "tanh"))
    assert simplify(unit, {"tanh": ZERO}) is unit
