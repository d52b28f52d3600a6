"""The errors that `as_computed` allows are at least those of proofs/evaluation.md, and hardly more."""

from fractions import Fraction

import pytest

from constructive.claims import rounding
from constructive.claims.rounding import NotEvaluable, as_computed
from constructive.formula import parse, vectors

FORMATS = {"float64": (Fraction(1, 2**53), Fraction(1, 2**1022)), "float32": (Fraction(1, 2**24), Fraction(1, 2**126))}
X = vectors.inputs("xyz")


def gamma(k, u):
    return k * u / (1 - k * u)


def stated(u, tiny):
    """A node, whether its data is rounded, and its relative error, least size and absolute error."""
    return [
        (vectors.affine(X, [[1, 2, 3], [0, 0, 1]], [0, 1]), False, gamma(4, u), 0, 4 * tiny),
        (vectors.affine(X, [[1, 0, 3], [0, 0, 1]], [0, 1]), True, gamma(3, u), 0, 3 * tiny),
        (vectors.entrywise("mul", X, X), False, u + u / 1024, 0, tiny),
        (vectors.gaussians(X, [[0, 0, 0]], [[1, 1, 1]]), False, 0, 0, gamma(8, u) + 7 * u),
        (vectors.activated(X, "logistic"), False, 0, 0, 6 * u),
        (vectors.activated(X, "atan"), False, 0, 0, 16 * u * Fraction(1.571)),
        (vectors.activated(X, "t^3"), False, 32 * u, 2, 0),
        (vectors.stack([parse("x"), parse("0.1")]), False, 8 * u, 0, tiny),
        (vectors.stack([parse("sqrt(2)")]), True, 8 * u, 0, tiny),
        (vectors.stack([parse("x"), parse("0.5")]), True, u + u / 1024, 0, tiny),
    ]


@pytest.mark.parametrize("arithmetic", FORMATS)
def test_each_operation_may_err_by_the_stated_amount(arithmetic):
    for node, rounds_data, *wanted in stated(*FORMATS[arithmetic]):
        (found,) = as_computed([node], arithmetic, rounds_data)
        assert found.op == "computed" and found.args[0].op == node.op
        assert found.value.safe == {"float64": 2.0**1000, "float32": 2.0**120}[arithmetic]
        for value, least in zip(found.value[:3], wanted, strict=True):
            assert least <= Fraction(value) <= least * (1 + Fraction(1, 2**51))


def test_an_affine_map_errs_by_the_size_of_its_computed_argument():
    (found,) = as_computed([vectors.affine(X, [[1, 2, 3]], [0])], "float32", rounds_data=True)
    assert found.args[1] is found.args[0].args[0] and found.args[1].op == "computed"


@pytest.mark.parametrize("node", [X, vectors.activated(X, "relu"), vectors.activated(X, "ramp")], ids=range(3))
def test_what_is_exact_is_left_alone(node):
    assert as_computed([node], "float32") == (node,)


def test_a_weight_that_is_no_float32_counts_as_one_more_rounding():
    node = vectors.affine(X, [[0.1, 1, 1]], [0])
    assert as_computed([node], "exact") == (node,)
    assert as_computed([node], "float32", rounds_data=True)[0].value.relative >= gamma(5, Fraction(1, 2**24))
    with pytest.raises(NotEvaluable, match="float32"):
        as_computed([node], "float32")


@pytest.mark.parametrize(
    "node",
    [
        vectors.affine(X, [[1e-41, 1, 1]], [0]),
        vectors.affine(X, [[1, 1, 1]], [1e39]),
        vectors.gaussians(X, [[0.1, 0, 0]], [[1, 1, 1]]),
        vectors.stack([parse("x*y")]),
        vectors.computed(X, vectors.Rounding(1, 0, 0, 9)),
    ],
    ids=range(5),
)
def test_what_has_no_bound_is_refused(node):
    with pytest.raises(NotEvaluable):
        as_computed([node], "float32", rounds_data=True)


def test_roundings_that_could_add_up_to_half_the_value_have_no_bound():
    assert rounding.gamma(3, Fraction(1, 8)) == Fraction(3, 5)
    with pytest.raises(NotEvaluable, match="too many terms"):
        rounding.gamma(4, Fraction(1, 8))
