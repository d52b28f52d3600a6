import pickle
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import pytest

from constructive import limits
from constructive.errors import InputError
from constructive.formula import number, parse, variable
from constructive.formula.tree import apply, exact_value, fold, replaced, substitute, switch, walk

X, Y = variable("x"), variable("y")


def test_equal_formulas_are_one_object_even_when_built_in_threads():
    with ThreadPoolExecutor(4) as pool:
        built = list(pool.map(lambda _: sum((apply("sin", k * X) for k in range(300)), Y), range(8)))
    assert len(set(map(id, built))) == 1
    assert number(0.1) is not parse("0.1")


def test_rationals_are_folded_exactly_and_nothing_else_is_simplified():
    assert parse("0.1 + 0.2 - 3^-2 + 1/2*0") is number(Fraction(3, 10) - Fraction(1, 9))
    assert parse("max(e, 2)").op == parse("max(1, 2)").op == "max" and parse("e^x").op == "exp"
    assert (X**Y).args == (X, Y)
    formulas = [X / X, X - X, 0 * X, X**0, number(1) / 0, number(0) ** -1, number(-8) ** Fraction(1, 3)]
    assert [f.op for f in formulas] == ["div", "sub", "mul", "power", "div", "power", "power"]


def test_a_walk_gives_each_part_once_after_its_arguments():
    formula = X
    for _ in range(100):
        formula = formula * formula + Y
    order = {node: i for i, node in enumerate(walk([formula, Y]))}
    assert len(order) == 202 and all(order[a] < i for node, i in order.items() for a in node.args)


def test_a_sum_deeper_than_the_stack_is_folded_substituted_and_pickled():
    formula = sum([X] * 5000, Y)
    assert fold([formula, X], lambda node, *args: sum(args) or 1) == [5001, 1]
    assert substitute(formula, {"x": number(2), "y": number(1)}) is number(10001)
    assert pickle.loads(pickle.dumps(formula)) is formula


def test_substitution_is_simultaneous():
    assert substitute(X - Y**2, {"x": Y, "y": X}) is Y - X**2


def test_a_part_is_replaced_before_its_own_parts_are():
    assert replaced(parse("sin(x)*x"), {parse("sin(x)"): X, X: Y}) is X * Y


def test_a_derivative_takes_no_other_arguments():
    with pytest.raises(InputError, match="holds diff"):
        substitute(parse("diff(x^2, x)"), {"x": Y})


def test_a_fold_takes_each_largest_constant_whole_and_keeps_a_root_that_another_one_uses():
    formula = parse("x*sin(2) + pi")
    assert fold([formula, formula.args[0]], lambda node, *args: sum(args), lambda node: 1) == [2, 1]


@pytest.mark.parametrize("value", [-5e-324, 1e-310, -0.0, 0.1, -3, 0, Fraction(1, 3**700)], ids=range(7))
def test_a_number_is_its_exact_value(value):
    assert exact_value(value) == Fraction(value)


def test_a_kink_is_its_first_argument_where_its_switch_is_not_negative():
    assert [switch(parse(text)) for text in ("abs(x)", "max(x, y)", "min(x, y)")] == [X, X - Y, Y - X]


def test_a_formula_is_frozen_and_its_size_is_limited():
    with pytest.raises(AttributeError):
        X.value = "y"
    with pytest.raises(InputError, match="exponent"):
        X ** (10**7)
    with pytest.raises(InputError, match="variables"):
        sum(variable(f"x{j}") for j in range(limits.VARIABLES + 1))
    assert (number(9) ** 999_999).op == "power"
