import pytest

from constructive import Domain, InputError
from constructive.claims.problem import Problem
from constructive.formula.activation import activation_formula, canonical


def test_every_text_is_as_parsed():
    problem = Problem.of("g = 2x sigmoid(y)", {"x": ("2**-20", "⅓"), "y": (0.0, "π/4")}, "0<2x≤y && y≥x")
    assert problem.function == "2*x*sigmoid(y)"
    assert dict(problem.domain) == {"x": ("2^(-20)", "1/3"), "y": ("0", "pi/4")}
    assert problem.domain.where == ("0 < 2*x <= y and y >= x",)


def test_every_inequality_counts_and_brings_its_variables():
    assert Problem.of("x", None, "y <= x").domain.names == ("x", "y")
    assert Problem.of("x", Domain({"x": (0, 9)}, "x <= 2"), "x >= 1").domain.where == ("x <= 2", "x >= 1")


def test_a_problem_has_a_formula():
    with pytest.raises(InputError, match="between 1 and"):
        Problem.of([])


def test_entries_of_an_array_are_inputs_in_the_order_of_their_indices():
    assert Problem.of("x[10] + np.sin(x[2])*x[:, 0]").domain.names == ("x[0]", "x[2]", "x[10]")
    assert Problem.of("x[0]", {"x[1]": (0, 1), "x[:, 0]": (0, 1)}).domain.names == ("x[1]", "x[0]")


@pytest.mark.parametrize(
    ("function", "domain", "names"),
    [
        ("f(y, x) = x - 2y", None, ("y", "x")),
        ("f(y, x) = x", None, ("y", "x")),
        (["g(x) = x", "f(y, x) = x", "a"], None, ("y", "x", "a")),
        ("f(t, x) = x[1] + t*x[0]", None, ("t", "x[0]", "x[1]")),
        ("f(y, x) = a*x", dict.fromkeys("yax", (0, 1)), ("y", "a", "x")),
    ],
)
def test_a_header_orders_the_inputs(function, domain, names):
    assert Problem.of(function, domain).domain.names == names


@pytest.mark.parametrize(
    ("function", "domain", "said"),
    [
        ("f(y, x) = x - 2y", dict.fromkeys("xy", (0, 1)), "order of the inputs"),
        (["f(y, x) = x", "g(x, y) = x"], None, "order of the inputs"),
        ("f(x) = t^2", None, "t is not among the inputs of the header"),
        ("f(y, x) = x", {"x": (0, 1)}, "y has no range"),
        ("f(x, x) = x", None, "twice"),
        ("f(e) = e^2", None, "constant"),
    ],
)
def test_a_header_that_conflicts_is_refused(function, domain, said):
    with pytest.raises(InputError, match=said):
        Problem.of(function, domain)


def test_an_activation_is_its_name_or_its_text_as_parsed():
    assert [canonical(text) for text in ("Sigmoid", " TANH ", "t/(1+|t|)")] == ["logistic", "tanh", "t/(1 + abs(t))"]
    assert activation_formula("sigmoid") is activation_formula("logistic")
