import importlib
from fractions import Fraction

import numpy as np
import oracle
import pytest
from checking import FOREVER, claim

from constructive import prover
from constructive.checker.kernel.allowance import allowance
from constructive.checker.kernel.proof import Proof
from constructive.claims.domain import Domain
from constructive.claims.network import Network, RBFNetwork
from constructive.claims.problem import Problem
from constructive.errors import InputError

FORMATS = {"float64": (Fraction(1, 2**53), Fraction(1, 2**1022)), "float32": (Fraction(1, 2**24), Fraction(1, 2**126))}
DOMAIN = Domain({"x": ("-0.3", "0.1"), "y": (1, 2)})
SIZES, SLIP = [Fraction(3, 10), 2], abs(Fraction(0.3) - Fraction(3, 10))


def gamma(k, u):
    return k * u / (1 - k * u)


def allowance_of(network, arithmetic, domain=DOMAIN):
    return allowance(network.graph(domain.names), domain, arithmetic, FOREVER)


def total(alphas, offset, errors, size, u, eta):
    """The last two rows of the running bound, for two units with these errors and this computed size."""
    units = sum(abs(a) * h for a, h in zip(alphas, errors, strict=True))
    return units + gamma(3, u) * (sum(map(abs, alphas)) * size + abs(offset)) + 3 * eta


def is_just_above(found, wanted):
    """Each γ is rounded up to a float64, and that is all the difference."""
    return wanted <= found <= wanted * (1 + Fraction(1, 2**50))


@pytest.mark.parametrize("arithmetic", FORMATS)
@pytest.mark.parametrize(
    ("activation", "size", "slope", "ulps", "flat"),
    [("logistic", 1, Fraction(1, 4), 6, 0), ("tanh", 1, 1, 16, 0), ("t/(1+abs(t))", 2, 2, 32, Fraction(1, 2**47))],
)
def test_sigmoids_get_the_stated_allowance(arithmetic, activation, size, slope, ulps, flat):
    u, eta = FORMATS[arithmetic]
    rows, alphas = [(3, -5, 7), (-2, 0, -1)], [[2, -3], [0, 1]]
    network = Network([row[:2] for row in rows], [row[2] for row in rows], alphas, [-4, 0], activation)
    slips = [
        gamma(3, u) * (abs(w) * (SIZES[0] + SLIP) + abs(v) * 2 + abs(b)) + abs(w) * SLIP + 3 * eta for w, v, b in rows
    ]
    own = ulps * u * size
    errors = [slope * e + flat + own for e in slips]
    wanted = [total(row, offset, errors, size + own, u, eta) for row, offset in zip(alphas, [-4, 0], strict=True)]
    assert list(map(is_just_above, allowance_of(network, arithmetic), wanted)) == [True, True]


@pytest.mark.parametrize("arithmetic", FORMATS)
def test_gaussians_get_the_stated_allowance(arithmetic):
    u, eta = FORMATS[arithmetic]
    network = RBFNetwork([[0, 1], [1, 0]], [[0.375, 1], [3, 1]], [2, -3], 1)
    own = gamma(7, u) + 7 * u
    wanted = total([2, -3], 1, [own + SLIP / s for s in (Fraction(3, 8), 3)], 1 + own, u, eta)
    assert is_just_above(allowance_of(network, arithmetic)[0], wanted)


@pytest.mark.parametrize("steepness", [1, 1e6, 1e18])
@pytest.mark.parametrize("activation", ["logistic", "atan", "erf", "ramp", "relu", "tanh", "exp(-exp(-t))"])
def test_it_never_exceeds_the_provers(activation, steepness):
    rng, domain = np.random.default_rng(0), Domain({"x": ("-pi", "0.1"), "y": (1, "sqrt(2)")})
    network = Network(steepness * rng.normal(size=(5, 2)), rng.normal(size=5), rng.normal(size=5), 3, activation)
    ours, theirs = allowance_of(network, "float64", domain)[0], prover.allowance(domain, network, "float64")[0]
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
    assert Proof(claim("0", 1, DOMAIN, (), network, arithmetic), FOREVER).inequalities is None
    exact = claim("0", 1, DOMAIN, (), network)
    assert Proof(exact, FOREVER).inequalities == exact.inequalities


@pytest.mark.parametrize("arithmetic", ["exact", "float64"])
def test_the_activation_must_be_defined_on_its_arguments(arithmetic):
    def proof(bias):
        return Proof(claim("0", 1, DOMAIN, (), Network([[1, 0]], [bias], [1], 0, "sqrt(t)"), arithmetic), FOREVER)

    assert proof(0.31).open_tasks()
    with pytest.raises(InputError, match="activation"):
        proof(0.29)


@pytest.mark.parametrize(
    ("weight", "arithmetic", "u", "eta"), [(0, "float64", 2**-53, 2**-1022), (3, "float32", 2**-24, 0)]
)
def test_the_activation_is_bounded_wherever_a_computed_argument_may_fall(weight, arithmetic, u, eta, monkeypatch):
    module = importlib.import_module(allowance.__module__)
    asked, honest = [], module.size_and_slope
    monkeypatch.setattr(module, "size_and_slope", lambda *args: asked.extend(args[1:3]) or honest(*args))
    allowance_of(Network([[weight]], [0.0], [1.0]), arithmetic, Problem.of("x").domain)
    error = oracle.gamma(2, u) * weight + 2 * eta
    assert oracle.within(-error, *asked) and oracle.within(weight + error, *asked)
