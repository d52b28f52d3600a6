import math
from fractions import Fraction

import numpy as np
from examples import Patience

from constructive.claims.network import Network
from constructive.claims.problem import Problem
from constructive.prover import allowance, certify, claim_of


def test_a_claim_covers_the_error_and_the_allowance():
    problem, network = Problem.of("x"), Network([[1.0]], [0.0], [1e3], 0.0, "ramp")
    for arithmetic in ("exact", "float64", "float32"):
        rounding = Fraction(allowance(problem.domain, network, arithmetic)[0])
        claim = certify(problem, network, (Fraction(1003),), arithmetic, Patience()).claim
        assert 999 + rounding <= claim.bound[0] < 1003
        for upper in np.random.default_rng(36).random(20).tolist():
            least = Fraction(upper) + rounding
            assert claim_of(problem, network, (least,), [upper], arithmetic) is None
            for room in (1e-16, 3e-16, 1e-9, 1.0):
                claim = claim_of(problem, network, (least * (1 + Fraction(room)),), [upper], arithmetic)
                assert least <= claim.bound[0] if claim else room < 2e-16


def test_eps_below_the_allowance_is_not_certified():
    problem, network = Problem.of("x"), Network([[1.0]], [0.0], [1.0], 0.0, "ramp")
    proof = certify(problem, network, (Fraction(1, 10**8),), "float32", Patience())
    assert proof.attempt.outcome.status == "undecided" and proof.claim is None


def test_an_infinite_error_or_allowance_gives_no_claim():
    problem, network = Problem.of("x"), Network([[0.1]], [0.0], [1.0])
    assert claim_of(problem, network, (Fraction(9),), [math.inf], "exact") is None
    assert claim_of(problem, network, (Fraction(9),), [1.0], "float32") is None
