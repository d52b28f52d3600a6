"""Barely false claims about sums and ridges, put to both engines."""

from fractions import Fraction

import numpy as np
import oracle
import pytest
from checking import require_witness
from examples import Patience

from constructive import prover
from constructive.checker import check
from constructive.claims.claim import Proposition
from constructive.claims.domain import Domain
from constructive.claims.network import Network, RBFNetwork
from constructive.claims.structure.estimates import Estimate
from constructive.errors import InputError
from constructive.formula import parse


def by_prover(claim):
    return prover.prove(claim.problem.domain, claim.inequalities, Patience(), most_work=0.3).outcome


def by_checker(claim):
    return check(claim, (), Patience(20_000))


engines = pytest.mark.parametrize("engine", [by_prover, by_checker])
CUBE = dict.fromkeys("xyz", (0, 1))
NETWORKS = {
    "R": Network([[1, 1, 1 + 2.0**-24]], [1], [1], 0, "relu"),
    "S": Network([[1, 2.0**-24, 0], [0, 1, 0]], [1, 1], [-1, 1], 0, "relu"),
    "B": RBFNetwork([[0.5] * 3], [[0.5] * 3], [1 + 2.0**-20]),
    "U": Network([[1, 0, 0], [0, 1, 0], [-1, 0, 0]], [1, 1, -1], [1, 1, 0], 0, "log(t)"),
}
SPIKE = "exp(-(({} - 0.6180339)*1e7)^2)"
# A score, its supremum, and a multiple of that which is to be proved.
KNOWN = {
    "a neuron off its ridge": ("abs(R - (x + y + z + 1))", "2^-24", 2.1),
    "below its ridge": ("abs(x + y + z + 1 - R - 2^-26)", "5*2^-26", 2.1),
    "a neuron off its axis": ("x - y + S + x^2/2^24 + y^2/2^23", "2^-23", 3),
    "a spike in one part": (f"x*(1 - x) + y*(1 - y) + {SPIKE.format('z')}", "1.5", 1.01),
    "a dip in one part": (f"abs(x^2/4 - y*(1 - y) - {SPIKE.format('z')})", "1.25", 1.01),
    "a spike on a ridge": (SPIKE.format("x - y + z") + " - 0.25", "0.75", 1.01),
    "an end of a ridge": ("(x - 2*y - z/3)^2", "49/9", 1.01),
    "parts that cannot peak together": ("(x + y)^2 + (x - y)^2 + z", "5", 1.01),
    "a part that is undefined on its box": ("sqrt(x - y + 1.1 + (x + z)^2/100)", "sqrt(2.14)", 1.01),
    "Gaussians that nearly cancel": ("B - exp(-2*((x - 0.5)^2 + (y - 0.5)^2 + (z - 0.5)^2))", "2^-20", 1.1),
}


def claim_on(score, threshold):
    return Proposition.of([f"{score} <= {threshold!r}"], Domain(CUBE), NETWORKS)


def supremum_of(case):
    return oracle.value(parse(KNOWN[case][1]), {})


@engines
@pytest.mark.parametrize("case", KNOWN)
def test_a_claim_with_room_is_proved_and_its_bound_is_true(case, engine):
    outcome = engine(claim_on(KNOWN[case][0], float(supremum_of(case)) * KNOWN[case][2]))
    assert outcome.status == "proved"
    assert oracle.within(supremum_of(case), outcome.lower[0], outcome.upper[0])


@engines
@pytest.mark.parametrize("case", KNOWN)
@pytest.mark.parametrize("is_blind", [False, True])
def test_a_barely_false_claim_is_not_proved(case, is_blind, engine, monkeypatch):
    """If the guesses are blind, no sample refutes the claim before its parts are tried."""
    for module in ("prover.parts", "checker.strategy.schedule") if is_blind else ():
        monkeypatch.setattr(
            f"constructive.{module}.estimated", lambda part, *_: Estimate((0.0, 0.0), np.array([part.domain.low] * 2))
        )
    claim = claim_on(KNOWN[case][0], float(supremum_of(case)) * 0.999)
    outcome = engine(claim)
    assert outcome.status != "proved" and not outcome.upper[0] < supremum_of(case)
    if outcome.status == "refuted":
        require_witness(claim, outcome)


@pytest.mark.parametrize("case", [case for case in KNOWN if KNOWN[case][2] < 2])
def test_a_maximum_by_parts_holds_the_supremum(case):
    (inequality,) = claim_on(KNOWN[case][0], 1).inequalities
    outcome = prover.maximise(
        Domain(CUBE), [inequality.expression], 0.01, 0, Patience(), two_sided=inequality.two_sided
    ).outcome
    (lower,), (upper,) = outcome.lower, outcome.upper
    assert oracle.within(supremum_of(case), lower, upper) and upper - lower <= Fraction(upper) / 100


@engines
def test_a_sum_that_reaches_its_threshold_is_not_below_it(engine):
    assert engine(Proposition.of(["x^2 + y^2 + z^2 < 3"], Domain(CUBE))).status != "proved"


@engines
def test_each_inequality_keeps_its_own_bounds_when_only_some_are_taken_apart(engine):
    texts = ["x*y*z <= 1.1", "x^2 + y^2 + z^2 <= 3.1", "abs(x*y - z*x) <= 1.2", "sin(x + y + z) <= {}"]
    outcome = engine(Proposition.of([text.format(1.05) for text in texts], Domain(CUBE)))
    assert outcome.status == "proved" and (np.array([1, 3, 1, 1]) <= outcome.upper).all()
    assert (np.array([1, 3, 1, 1]) >= outcome.lower).all()
    for false in ([*texts[:3], texts[3].format(0.999)], [texts[1], "x*y*z <= 0.999"]):
        assert engine(Proposition.of(false, Domain(CUBE))).status == "refuted"


@engines
@pytest.mark.parametrize("score", ["U", "0*U + sin(x) + sin(y)"])
def test_a_neuron_that_no_part_needs_must_still_be_defined(score, engine):
    with pytest.raises(InputError, match="activation"):
        engine(claim_on(score, 9))
    with pytest.raises(InputError, match="activation"):
        prover.maximise(Domain(CUBE), claim_on(score, 9).problem.formulas[:1], 0.1, 0, Patience(), two_sided=False)
