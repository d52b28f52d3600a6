import pytest

import constructive as cn
from constructive.formula import parse
from constructive.theory import Family, best_member


@pytest.mark.parametrize("name", ["E", "i", "I", "x2"])
@pytest.mark.parametrize("header", ["", "f(x) = ", "y = ", "f(x, {0}) = "])
def test_a_parameter_may_have_any_name_and_a_template_a_header(name, header):
    family = Family((header + "x^{0}").format(name), {name: "natural"})
    assert family.domain.names == ("x",)
    assert family.templates == (parse(f"x^{name}", ["x", name]),)


def test_a_header_orders_the_inputs():
    assert Family("f(y, x) = x^k*y", {"k": "natural"}).domain.names == ("y", "x")
    with pytest.raises(cn.InputError, match="order of the inputs"):
        Family("f(y, x) = x^k*y", {"k": "natural"}, {"x": (0, 1), "y": (0, 1)})


def test_an_unclear_name_that_is_no_parameter_is_still_refused():
    with pytest.raises(cn.InputError, match="E is ambiguous"):
        Family("E^(k*x)", {"k": "natural"})


def test_a_parameter_in_a_box_may_have_any_name():
    assert 1 in best_member("2*x", "E*x", {"E": (0, 1)}, rtol=0.1).distance
