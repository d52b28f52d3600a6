import pytest

import constructive as cn
from constructive.claims.cost import cost_of
from constructive.formula import parse


@pytest.mark.parametrize(
    ("text", "operations", "constants"),
    [
        ("2*pi*x + 1", 2, 2),
        ("(x + y)*(x + y)", 2, 0),
        ("x^5", 3, 0),
        ("x/3 + 1/x", 1 + 1 + 8, 2),
        ("exp(x) + log(x)", 22 + 1 + 24, 0),
        ("where(x >= 0, exp(x), x*x)", 1 + 1 + 22, 0),
    ],
)
def test_a_formula_counts_each_operation_once(text, operations, constants):
    assert cost_of([parse(text)], "float32") == (operations, 4 * constants)


def test_a_network_counts_its_weights_and_its_units():
    network = cn.Network([[1, 2]] * 3, [1] * 3, [1] * 3)
    assert cost_of(network.graph(["x", "y"]), "float32") == (2 * 9 + 3 * 20, 4 * 13)


def test_a_certificate_gives_both_counts_and_does_not_call_them_times():
    cert = cn.approximate("x^2", 0.01)
    operations, size = cert.cost
    assert str(cert.formula_cost) == "1 operation per point and 0 bytes of constants"
    assert str(cert).endswith(
        f"{operations} operations per point and {size} bytes of constants,"
        " against 1 and 0 for the formula (a count, not a running time)"
    )
