import math

import pytest
import sympy

import constructive as cn
from constructive.theory import Family, stone_weierstrass

K, BOTH_SIDES = {"k": "natural"}, {"x": (-1, 1)}
WAVES = ["cos(k*x)", "sin(k*x)"]


@pytest.mark.parametrize(
    "family",
    [
        Family("x^k", K, BOTH_SIDES),
        Family("x^(2*k)", K),
        Family("x^(k + 1)", K, {"x": (1, 2)}),
        Family("x^j*y^k", {"j": "natural", "k": "natural"}),
        Family("cos(k*x)", K, {"x": (0, "pi")}),
        Family(WAVES, K, {"x": (0, 3)}),
        Family("exp(-a*(x - c)^2)", {"a": "positive", "c": "real"}),
    ],
    ids=repr,
)
def test_algebras_that_separate_are_dense(family):
    result = stone_weierstrass(family)
    assert (result.conclusion, result.unmet) == ("dense", [])
    for identity in result.closure.evidence:
        at = {s: k + 2 for k, s in enumerate(sorted(identity.free_symbols, key=str))}
        assert float(identity.lhs.subs(at)) == pytest.approx(float(identity.rhs.subs(at)))
        assert not identity.has(sympy.I)


@pytest.mark.parametrize(
    ("family", "condition", "target", "distance"),
    [
        (Family("x^(2*k)", K, BOTH_SIDES), "separation", "x", 1),
        (Family(WAVES, K, {"x": (0, "2*pi")}), "separation", "x", math.pi),
        (Family(WAVES, K, {"x": (0, 7)}), "separation", "x", math.pi),
        (Family("(x + 2*y)^k", K), "separation", "x", 0.5),
        (Family("(x - 0.337)^(k + 1)", K), "identity", "1", 1),
    ],
    ids=str,
)
def test_an_obstacle_comes_with_a_distance(family, condition, target, distance):
    result = stone_weierstrass(family)
    assert (result.conclusion, result.unmet, result.obstacle.target) == ("not dense", [condition], target)
    assert distance - 1e-9 < result.obstacle.distance <= distance


@pytest.mark.parametrize(
    ("family", "status"),
    [
        (Family("1/(1 + exp(-(w*x + b)))", {"w": "real", "b": "real"}), "not shown"),
        (Family("x^(k^2)", K), "not shown"),
        (Family("exp(-a*(x - c)^2)", {"a": "real", "c": "real"}), "not shown"),  # the a's may cancel
        (Family(["1", "x", "x^2"]), "refuted"),
    ],
    ids=str,
)
def test_without_closure_the_theorem_says_nothing(family, status):
    result = stone_weierstrass(family)
    assert (result.conclusion, result.unmet, result.closure.status) == ("does not apply", ["closure"], status)
    assert "not necessary" in str(result)


def test_separation_that_is_only_tested_says_so():
    assert stone_weierstrass(Family(WAVES, K, {"x": (0, 5)})).conclusion == "dense if it separates"


def test_points_that_only_look_alike_are_no_obstacle():
    result = stone_weierstrass(Family("(x^2 + 1e-30*x)^k", K, BOTH_SIDES))
    assert (result.obstacle, result.separation.status) == (None, "not shown")
    assert not result.family.agrees_at(-1, 1)


def test_the_separating_member_is_returned():
    family = Family(WAVES, K, {"x": ("-pi", "pi")})
    assert str(family.separating(-1, 1)) == "sin(x)"
    assert family.separating("-pi", "pi") is None and family.agrees_at("-pi", "pi")


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda: Family("x^k", {"k": "prime"}), "natural"),
        (lambda: Family("x^k", {"x": "real"}, BOTH_SIDES), "both a parameter"),
        (lambda: Family("x^k", K).separating(0, 2), "outside"),
        (lambda: stone_weierstrass(Family("x^k", {"k": "integer"})), "undefined"),
        (lambda: stone_weierstrass("x^k"), "Family"),
    ],
)
def test_bad_input(call, reason):
    with pytest.raises(cn.InputError, match=reason):
        call()


def test_a_report_in_a_notebook_is_in_words_and_typed_formulas():
    shown = stone_weierstrass(Family("x^k", {"k": "natural"}))._repr_html_()
    assert "conditions of the Stone–Weierstrass theorem" in shown and "x^k_1*x^k_2 = x^(k_1 + k_2)" in shown
