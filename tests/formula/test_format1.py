"""Each text of format 1 keeps the meaning that it had, or is refused if it had none."""

import pytest

from constructive import InputError, limits
from constructive.formula import parse
from constructive.formula.format1 import Migration

MIGRATION = Migration(["x", "y"])


@pytest.mark.parametrize(
    ("old", "meant"),
    [
        ("f(x, y) = -x^-2 + --y", "-(x^(-2)) + y"),
        ("x[2] - 1_0y", "x*2 - 10*y"),
        ("x^2y + e^2 x", "x^2*y + e^2*x"),
        ("|x||(y)| + ||x| - 1|", "abs(x)*abs(y) + abs(abs(x) - 1)"),
        ("|x|y + ∣y∣*2", "abs(x)*y + abs(y)*2"),
        ("√x sin(y) + √(x)y + ∛x²", "sqrt(x)*sin(y) + sqrt(x)*y + cbrt(x^2)"),
        ("sin^2(x) + max(x, y, ½) + np.E", "sin(x)^2 + max(x, y, 0.5) + e"),
        ("+".join(["√x"] * 201), "+".join(["sqrt(x)"] * 201)),
    ],
    ids=lambda text: text[:20],
)
def test_a_formula_keeps_its_meaning(old, meant):
    assert parse(MIGRATION.formula(old)) is parse(meant)


@pytest.mark.parametrize(
    "old",
    [
        *("1/2x", "e^2x", "√2x", "|2|x|-1|", "x +", "x 2", "(x]", "sin x", "sin(x, y)", "sin^x(y)", "z", "np.x", "*x"),
        *("*x)", "1e4000", "1" * 4001, "(" * 201 + "x" + ")" * 201, "√(" * 101 + "x" + ")" * 101),
        " " * limits.FORMULA_LENGTH + "x",
    ],
    ids=lambda text: text[:20],
)
def test_a_formula_that_had_no_meaning_is_refused(old):
    with pytest.raises(InputError, match=r"is no formula of format 1|the formula is longer"):
        MIGRATION.formula(old)


@pytest.mark.parametrize(
    ("old", "new"), [("1 < 2x ⩽ y", "1 <= 2*x <= y"), ("2y > x", "2*y >= x"), ("1 < x ≥ y", "1 <= x and x >= y")]
)
def test_an_inequality_is_never_strict_and_a_chain_may_turn(old, new):
    assert MIGRATION.inequality(old) == new


@pytest.mark.parametrize("old", ["x", "x < 1, y < 1"])
def test_what_was_no_inequality_is_refused(old):
    with pytest.raises(InputError, match="is no formula of format 1"):
        MIGRATION.inequality(old)


def test_a_reserved_word_gets_a_name_that_no_other_variable_has():
    assert Migration(["and", "and_"]).formula("and - and_") == "and__ - and_"
