import math
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest
from examples import Patience

from constructive.claims.network import Network
from constructive.claims.problem import Problem
from constructive.errors import InputError
from constructive.prover import allowance, approximations, certify, claim_of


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


def test_a_weight_outside_the_format_is_named_as_the_cause():
    proof = certify(Problem.of("x/10"), Network([[0.1]], [0.0], [1.0]), (Fraction(1),), "float32", Patience())
    assert proof.claim is None and proof.attempt.outcome.reason == "the network's weights are not all float32 numbers"


@pytest.mark.parametrize("arithmetic", ["exact", "float32"])
def test_a_relative_claim_bounds_the_tolerance_and_holds_on_both_sides(arithmetic):
    """The outputs are 1000 throughout. Only the first has a relative tolerance, and its f comes nearest at x = 0."""
    network = Network([[0.0]], [0.0], [[0.0], [0.0]], [1000.0, 1000.0])

    def claim_at(f, eps):
        problem, rtol = Problem.of([f, "1000 + x"]), (Fraction(1, 10), Fraction(0))
        return certify(problem, network, (Fraction(eps), Fraction(2)), arithmetic, Patience(), rtol=rtol).claim

    for f, least_eps, largest_f in (("800 + 300*x", 120, 1100), ("1200 - 200*x", 80, 1200)):
        assert claim_at(f, least_eps) is None
        first, second = claim_at(f, least_eps + 1).bound
        assert 1 <= first / (least_eps + 1 + largest_f / 10) < 1.05 and 1 <= second < 2


def test_the_largest_tolerance_is_rounded_up_from_the_bound_on_f(monkeypatch):
    """This bound on |f| leaves no room, and the tolerance lies just above a short decimal that is a float."""
    for size in (0.0, 1e-300):
        found = SimpleNamespace(outcome=SimpleNamespace(upper=(size,)))
        monkeypatch.setattr(approximations, "maximise", lambda *_, found=found, **__: found)
        for eps in (Fraction(1, 3), Fraction(1, 2), Fraction(1, 10**330), Fraction(10**305)):
            bound = approximations._largest_tolerance(None, None, eps, Fraction(1, 10**30), Patience())
            assert bound > eps + Fraction(size) / 10**30


@pytest.mark.parametrize(("eps", "printed"), [("0.3333", "0.339"), ("0.6985", "0.71")])
def test_the_largest_tolerance_prints_as_a_short_decimal(eps, printed):
    problem = Problem.of("x")
    question = problem.domain, *problem.formulas, Fraction(eps), Fraction(1, 10**9), Patience()
    bound = approximations._largest_tolerance(*question)
    assert bound < Fraction(printed) < math.nextafter(bound, 1)


@pytest.mark.parametrize(("requirement", "holds"), [("G >= -0.1", True), ("G >= 0.1", False)])
def test_there_is_no_claim_unless_the_requirements_are_proved(requirement, holds):
    problem, network = Problem.of("x"), Network([[1.0]], [0.0], [1.0], 0.0, "ramp")
    proof = certify(problem, network, (Fraction(1),), "exact", Patience(), require=("G <= 2", requirement))
    assert (proof.claim is not None) == holds


def test_a_requirement_must_be_defined():
    problem, network = Problem.of("x"), Network([[1.0]], [0.0], [1.0], 0.0, "ramp")
    with pytest.raises(InputError):
        certify(problem, network, (Fraction(1),), "exact", Patience(), require=("sqrt(x - 0.5) + G <= 9",))


def test_a_network_without_error_is_still_charged_its_allowance():
    problem, network = Problem.of("x"), Network([[1.0]], [0.0], [1.0], 0.0, "t")
    rounding = Fraction(allowance(problem.domain, network, "float32")[0])
    # The share to spare is one of the room above the allowance, so very little room is enough.
    for eps in (2 * rounding, rounding * Fraction("1.0001")):
        assert rounding <= certify(problem, network, (eps,), "float32", Patience()).claim.bound[0] < eps


@pytest.mark.parametrize(("eps", "rtol"), [("1.001", ()), ("0", (Fraction("0.5005"),))])
def test_a_claim_is_made_only_if_the_share_to_spare_is_left(eps, rtol):
    question = Problem.of("2 + 0*x"), Network([[0.0]], [0.0], [0.0], 1.0), (Fraction(eps),), "exact", Patience()
    assert certify(*question, rtol=rtol, spare=Fraction(1, 2000)).claim is not None
    assert certify(*question, rtol=rtol, spare=Fraction(1, 500)).claim is None


@pytest.mark.parametrize(
    ("f", "misfit"), [("x*y", "1 inputs, but the domain has 2"), (["x", "x"], "1 outputs, but f has 2")]
)
def test_a_network_with_other_inputs_or_outputs_is_refused(f, misfit):
    with pytest.raises(InputError, match=misfit):
        certify(Problem.of(f), Network([[1.0]], [0.0], [1.0]), (Fraction(9),), "exact", Patience())
