from fractions import Fraction

import numpy as np
import pytest
from checking import FOREVER

from constructive import prover
from constructive.checker import allowance
from constructive.claims.domain import Domain
from constructive.claims.network import Network, RBFNetwork
from constructive.errors import InputError

FORMATS = {"float64": (Fraction(1, 2**53), Fraction(1, 2**1022)), "float32": (Fraction(1, 2**24), Fraction(1, 2**126))}
DOMAIN = Domain({"x": ("-0.3", "0.1"), "y": (1, 2)})
SIZES, SLIP = [Fraction(3, 10), 2], abs(Fraction(0.3) - Fraction(3, 10))


def gamma(k, u):
    return k * u / (1 - k * u)


def total(alphas, offset, errors, size, u, eta):
    units = sum(abs(a) * h for a, h in zip(alphas, errors, strict=True))
    return units + gamma(3, u) * (sum(map(abs, alphas)) * size + units + abs(offset)) + 3 * eta


@pytest.mark.parametrize("arithmetic", FORMATS)
@pytest.mark.parametrize(
    ("activation", "size", "slope", "ulps", "flat"),
    [("logistic", 1, Fraction(1, 4), 6, 0), ("tanh", 1, 1, 16, 0), ("t/(1+abs(t))", 2, 2, 32, Fraction(1, 2**47))],
)
def test_sigmoids_get_the_stated_allowance(arithmetic, activation, size, slope, ulps, flat):
    u, eta = FORMATS[arithmetic]
    rows, alphas = [(3, -5, 7), (-2, 0, -1)], [[2, -3], [0, 1]]
    network = Network([row[:2] for row in rows], [row[2] for row in rows], alphas, [-4, 0], activation)
    slips = [gamma(3, u) * (abs(w) * SIZES[0] + abs(v) * 2 + abs(b)) + abs(w) * SLIP + 3 * eta for w, v, b in rows]
    errors = [slope * e + flat + ulps * u * size for e in slips]
    wanted = [total(row, offset, errors, size, u, eta) for row, offset in zip(alphas, [-4, 0], strict=True)]
    assert allowance(DOMAIN, network, arithmetic, FOREVER) == wanted


@pytest.mark.parametrize("arithmetic", FORMATS)
def test_gaussians_get_the_stated_allowance(arithmetic):
    u, eta = FORMATS[arithmetic]
    network = RBFNetwork([[0, 1], [1, 0]], [[0.375, 1], [3, 1]], [2, -3], 1)
    wanted = total([2, -3], 1, [gamma(7, u) + SLIP / s + 7 * u for s in (Fraction(3, 8), 3)], 1, u, eta)
    assert wanted <= allowance(DOMAIN, network, arithmetic, FOREVER)[0] <= wanted + Fraction(1, 2**190)


@pytest.mark.parametrize("steepness", [1, 1e6, 1e18])
@pytest.mark.parametrize("activation", ["logistic", "atan", "erf", "ramp", "exp(-exp(-t))"])
def test_it_never_exceeds_the_provers(activation, steepness):
    rng, domain = np.random.default_rng(0), Domain({"x": ("-pi", "0.1"), "y": (1, "sqrt(2)")})
    network = Network(steepness * rng.normal(size=(5, 2)), rng.normal(size=5), rng.normal(size=5), 3, activation)
    ours, theirs = allowance(domain, network, "float64", FOREVER)[0], prover.allowance(domain, network, "float64")[0]
    assert theirs / 8 <= ours <= Fraction(theirs)


@pytest.mark.parametrize(
    ("network", "arithmetic"),
    [
        (Network([[0.1, 1]], [0], [1]), "float32"),
        (Network([[0, 2.0**119]], [0], [1]), "float32"),
        (Network([[1, 1]], [0], [2.0**1000]), "float64"),
        (RBFNetwork([[0, 0]], [[1, 1e-200]], [1]), "float64"),
    ],
)
def test_overflow_and_foreign_parameters_make_it_infinite(network, arithmetic):
    assert allowance(DOMAIN, network, arithmetic, FOREVER) is None
    assert allowance(DOMAIN, network, "exact", FOREVER) == [0]


def test_the_activation_must_be_defined_on_its_arguments():
    assert allowance(DOMAIN, Network([[1, 0]], [0.31], [1], 0, "sqrt(t)"), "exact", FOREVER) == [0]
    with pytest.raises(InputError, match="activation"):
        allowance(DOMAIN, Network([[1, 0]], [0.29], [1], 0, "sqrt(t)"), "exact", FOREVER)
