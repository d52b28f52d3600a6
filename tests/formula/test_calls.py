"""`diff` and networks by name, as text."""

import pytest

from constructive.claims.domain import Domain
from constructive.errors import InputError
from constructive.formula import Formula, parse, sample, variable
from constructive.formula.activation import canonical
from constructive.formula.named import Formulas, Use, resolved
from constructive.formula.names import bessel, lambert
from constructive.formula.parser import as_parsed

NAMES, NETWORKS = ("x", "y"), ("V", "K")
X, Y = map(variable, NAMES)
V = Formula("named", (), Use("V", None))


def diff(u, *along):
    return diff(Formula("diff", (u, along[0])), *along[1:]) if along else u


def called(name, output, *args):
    return Formula("named", args, Use(name, output))


@pytest.mark.parametrize(
    ("text", "shown", "meaning"),
    [
        ("2V", "2*V", 2 * V),
        ("V (x + 1, y)", "V(x + 1, y)", called("V", None, X + 1, Y)),
        ("V(0,5)", "V(0, 5)", called("V", None, parse("0"), parse("5"))),
        ("K[1]", "K[1]", called("K", 1)),
        ("K[:, 1](y, x)", "K(y, x)[1]", called("K", 1, Y, X)),
        ("K(y, V)[0]^2", "K(y, V)[0]^2", called("K", 0, Y, V) ** 2),
        ("V*(x)", "V*x", V * X),
        ("diff(V, x)y", "diff(V, x)*y", diff(V, X) * Y),
        ("-diff(V, x)^2", "-diff(V, x)^2", -(diff(V, X) ** 2)),
        ("Derivative(V,x,2,y)", "diff(V, x, 2, y)", diff(V, X, X, Y)),
        ("diff(x*y, y, x, 3)", "diff(x*y, y, x, 3)", diff(X * Y, Y, X, X, X)),
        ("diff(diff(V, x, 1), y)", "diff(diff(V, x, 1), y)", diff(V, X, Y)),
        ("diff(y, x)", "diff(y, x)", diff(Y, X)),
        ("diff(V(0, K), x)", "diff(V(0, K), x)", diff(called("V", None, parse("0"), called("K", None)), X)),
    ],
)
def test_a_call_has_its_meaning_and_reads_back(text, shown, meaning):
    assert as_parsed(text, NAMES, NETWORKS) == shown
    assert parse(text, NAMES, NETWORKS) is parse(shown, NAMES, NETWORKS) is meaning


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("diff(V)", "needs the variable"),
        ("diff(V, 2)", "2 is no variable"),
        ("diff(V, x, 0)", "0 is no variable"),
        ("diff(V, x, 1.5)", "1.5 is no variable"),
        ("diff(V, x, 2, 2)", "2 is no variable"),
        ("diff(V, x*y)", "is no variable"),
        ("diff(V, K)", "K is no variable"),
        ("diff(V, x, 33, y, 32)", "limit of 64"),
        ("diff(V" + ", x" * 65 + ")", "limit of 64"),
        ("diff(V, t)", "t has no range"),
        ("V'", r"write a derivative as diff\(u, x\)"),
        ("∂V/∂x", r"write a derivative as diff\(u, x\)"),
        ("diff(V, x)(0)", "takes no arguments"),
        ("2*diff(V, x)(x + 1)", "takes no arguments"),
        ("diff(V(0, y), x)", "would be 0. For the slope at one value of x"),
        ("diff(V(x, 0)^2, x, y)", "would be 0. For the slope at one value of y"),
        ("V^2(x)", "this power is ambiguous"),
        ("V²(x)", "this power is ambiguous"),
        ("V^(2)(x)", "this power is ambiguous"),
        ("V(1 - V)", r"write V\*\(1 - V\) for a product"),
        ("K[[1]]", "may count from 1"),
        ("K[x]", "the number of one output"),
        ("K[0](x, y)[1]", "the number of one output"),
        ("W(x, y)", "No network has that name: they are K, V"),
        ("v + 1", "No network has that name"),
        ("V(x, y) = x", "equation"),
    ],
)
def test_an_unclear_call_is_refused_with_the_cause(text, said):
    with pytest.raises(InputError, match=said):
        parse(text, NAMES, NETWORKS)


@pytest.mark.parametrize("text", ["diff(V, x)", "diff(u, t) - diff(u, x, 2)", "diff(log(V), x)"])
def test_a_network_that_was_not_passed_is_not_taken_for_a_constant(text):
    with pytest.raises(InputError, match="is a network, pass it by name"):
        parse(text)


def test_diff_is_a_variable_where_it_is_not_called():
    assert parse("2*diff") is 2 * variable("diff")
    assert parse("diff(diff + 1)", ["diff"]) is variable("diff") * (variable("diff") + 1)


@pytest.mark.parametrize(("text", "said"), [("diff(tanh(t), t)", "cannot hold diff"), ("j0(t)", "only elementary")])
def test_an_activation_is_elementary(text, said):
    with pytest.raises(InputError, match=said):
        canonical(text)


def test_an_activation_has_one_name():
    assert canonical("Logistic") == canonical("sigmoid") == "logistic"


def test_another_order_or_branch_is_not_taken_for_the_usual_one():
    with pytest.raises(InputError, match="order 0 or 1"):
        bessel("j", parse("2"), X)
    with pytest.raises(InputError, match="branch 0"):
        lambert(X, parse("-1"))


def test_a_function_that_is_called_at_its_point_of_zero_over_zero_has_its_limit():
    formula = resolved(parse("V(0)", ["x"], ["V"]), {"V": Formulas((parse("sin(3*x)/x"),), ("x",))}, ["x"])
    assert sample(Domain({"x": (-1, 1)}).extended([formula]).formulas[0], {"x": 0.5}) == pytest.approx(3)


FUNCTIONS = {"V": Formulas((parse("x - 2*y"),), NAMES), "K": Formulas((parse("x^2"), parse("sin(y)")), NAMES)}


def test_arguments_take_the_places_of_the_inputs_all_at_once():
    found = resolved(parse("V(y, K(y, x)[1]) + K[0]", NAMES, NETWORKS), FUNCTIONS, NAMES)
    assert found is parse("y - 2*sin(x) + x^2")


@pytest.mark.parametrize(
    ("text", "names", "said"),
    [
        ("V(x + 1)", NAMES, r"takes 2 arguments, not 1. For a product, write V\*"),
        ("V(x, y, 0)", NAMES, "takes 2 arguments, not 3"),
        ("V", ("x",), r"as in V\(x, 0\)"),
        ("K", NAMES, r"choose one, from K\[0\] to K\[1\]"),
        ("K[2]", NAMES, "has no output 2"),
        ("V[1]", NAMES, "has no output 1"),
    ],
)
def test_a_call_must_fit_its_function(text, names, said):
    with pytest.raises(InputError, match=said):
        resolved(parse(text, names, NETWORKS), FUNCTIONS, names)
