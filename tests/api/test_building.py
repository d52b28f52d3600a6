import math

import numpy as np
import pytest
import sympy

import constructive as cn


@pytest.mark.parametrize("f", ["sin(3x)", sympy.sin(3 * sympy.Symbol("x")), lambda x: np.sin(3 * x)], ids=type)
def test_text_sympy_and_python_give_a_certificate_that_checks(f):
    certificate = cn.approximate(f, 1e-2)
    assert abs(certificate(0.5) - math.sin(1.5)) <= certificate.bound < 1e-2
    assert certificate.check().status == "proved"


def test_a_list_of_formulas_has_arrays_of_bounds():
    certificate = cn.approximate(["x^2", "exp(x)"], np.array([0.1, 0.01]))
    assert certificate.function == ["x^2", "exp(x)"]
    assert certificate.eps.tolist() == [0.1, 0.01]
    assert (certificate.bound < certificate.eps).all()


@pytest.mark.parametrize("option", ["method", "activation", "precision", "seed"])
@pytest.mark.parametrize("value", ["other", None, ["x"], -1.5], ids=repr)
def test_a_bad_option_is_refused_by_name(option, value):
    with pytest.raises(cn.InputError, match=option):
        cn.approximate("x", 0.1, **{option: value})


def test_sigmoid_is_another_name_for_the_logistic():
    assert cn.Network([[1]], [0], [1], 0, "sigmoid") == cn.Network([[1]], [0], [1])
    assert cn.approximate("x^2", 0.1, activation="sigmoid") == cn.approximate("x^2", 0.1)
