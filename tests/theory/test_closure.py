from fractions import Fraction

import numpy as np
import pytest

import constructive as cn
from constructive.claims.claim import Approximation
from constructive.claims.deep_network import DeepNetwork, placeholders
from constructive.claims.problem import Problem
from constructive.formula import vectors
from constructive.theory import approximate_product, combine, multiply

X = np.linspace(0, 1, 101)
SIGMA = cn.Network([[1]], [0], [1])


@pytest.mark.parametrize("options", [{}, {"precision": "float32"}, {"method": "rbf"}, {"activation": "t/(1 + abs(t))"}])
def test_the_checker_accepts_a_combined_certificate(options, tmp_path):
    f, g = (cn.approximate(text, 0.01, **options) for text in ("sin(3*x)/x", "x^2"))
    both = combine((0.1, f), ("-pi", g))
    assert both.arithmetic == f.arithmetic and both.network.neurons == f.network.neurons + g.network.neurons
    assert 0.1 * f.bound + np.pi * g.bound < both.bound < both.eps < 0.033
    assert np.abs(both(X) - 0.3 * np.sinc(3 * X / np.pi) + np.pi * X**2).max() <= both.bound
    both.save(tmp_path / "both.json")
    assert cn.load(tmp_path / "both.json").check().status == "proved"


def test_the_bound_counts_the_rounding_of_the_new_coefficients():
    network = cn.Network([[1]], [0], [1], 1, "tanh")
    exact = cn.Certificate(Approximation(Problem.of("1 + tanh(x)"), network, (Fraction(1, 10**30),), (0.0,), "exact"))
    third = combine((Fraction(1, 3), exact))
    error = (Fraction(1, 3) - Fraction(1 / 3)) * Fraction(1 + np.tanh(1))
    assert error < third.bound < 1e-15


def test_several_outputs_and_a_factor_of_zero():
    f = cn.approximate(["x", "x^2"], [0.01, 0.02])
    assert combine((2, f), (0, f)).eps.tolist() == [0.02, 0.04]
    assert combine((0, f)).check().status == "proved"


def test_gaussian_networks_multiply():
    rng = np.random.default_rng(0)
    f, g = (
        cn.RBFNetwork(rng.random((n, 2)), 0.2 + rng.random((n, 2)), rng.normal(size=(2, n)), [1, n]) for n in (2, 3)
    )
    x = rng.random((50, 2))
    assert multiply(f, g)(x) == pytest.approx(f(x) * g(x), abs=1e-13)


def test_a_product_of_sigmoids_is_approximated():
    square = approximate_product(SIGMA, SIGMA, 1e-3)
    assert np.abs(square(X) - SIGMA(X) ** 2).max() <= square.bound < 1e-3


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda: multiply(SIGMA, SIGMA), "approximate_product"),
        (lambda: combine(SIGMA, SIGMA), "pairs"),
        (lambda: combine((1, SIGMA), (1, "x")), "networks alone"),
        (lambda: combine(("1/0", SIGMA)), "division by zero"),
        (lambda: combine((1, SIGMA), (1, cn.Network([[1]], [0], [1], 0, "tanh"))), "one activation"),
        (lambda: combine(*[(1, cn.approximate("x", 0.1, {"x": (0, b)})) for b in (1, 2)]), "one domain"),
    ],
)
def test_bad_input(call, reason):
    with pytest.raises(cn.InputError, match=reason):
        call()


@pytest.mark.parametrize("factor", ["sqrt(-1)", "asin(2)", "(-8)^(1/3)", "1/(pi - pi)"])
def test_an_undefined_factor_is_refused(factor):
    with pytest.raises(cn.InputError):
        cn.theory.combine((factor, cn.Network([[1]], [0], [1])))


def test_polynomials_do_not_combine():
    cert = cn.approximate("x^2", 0.01, method="polynomial")
    for item in (cert, cert.network):
        with pytest.raises(cn.InputError, match="polynomials"):
            combine((2, item))


def test_deep_networks_have_distances_but_do_not_combine():
    x = vectors.stack(placeholders(1))
    once, twice = (
        DeepNetwork(v, 1) for v in (vectors.activated(x, "t^2"), vectors.activated(vectors.activated(x, "t^2"), "t^2"))
    )
    assert Fraction(1, 4) in cn.theory.sup_distance(once, twice)
    assert Fraction(1, 4) in cn.theory.sup_distance("x", once)
    with pytest.raises(cn.InputError, match="one hidden layer"):
        cn.theory.combine((1, once))
