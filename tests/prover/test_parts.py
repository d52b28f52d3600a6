"""What is particular to the prover's use of parts. claims/structure/test_verdicts.py puts claims to both engines."""

from fractions import Fraction

import numpy as np
import pytest
from examples import Patience

from constructive.claims.domain import Domain
from constructive.claims.inequality import Inequality, Outcome
from constructive.formula import parse
from constructive.prover import maximise, parts, prove
from constructive.prover.driver import Attempt

CUBE = Domain(dict.fromkeys("xyz", (0, 1)))
SUM = parse("x^2 + y^2 + z^2")


def answer_with(monkeypatch, status, uppers, **more):
    """Let the search of each part in turn end like this. Return the list of the inequalities that it is asked."""
    asked = []

    def search(domain, inequalities, *_):
        asked.extend(inequalities)
        outcome = Outcome(status, (-np.inf,), (uppers[len(asked) - 1],), reason="of the search")
        return Attempt(outcome, domain.low[None], **more)

    monkeypatch.setattr(parts, "prove_whole", search)
    return asked


def test_the_bound_on_a_sum_is_the_least_float_above_the_sum_of_its_parts_bounds(monkeypatch):
    uppers = [1.25, 1 + 2.0**-52, 1.5]
    asked = answer_with(monkeypatch, "proved", uppers)
    (upper,) = prove(CUBE, [Inequality(SUM, Fraction(5))], Patience()).outcome.upper
    assert len(asked) == 3 and np.nextafter(upper, 0) < sum(map(Fraction, uppers)) < upper


@pytest.mark.parametrize("seems_tied", [False, True])
def test_an_undecided_part_is_named_and_bounds_nothing(seems_tied, monkeypatch):
    answer_with(monkeypatch, "undecided", [1.5], seems_tied=seems_tied)
    attempt = prove(CUBE, [Inequality(SUM, Fraction(5))], Patience())
    assert attempt.outcome.reason == "of the search, in part 1 of 3 of the sum"
    assert attempt.outcome.upper == (np.inf,) and attempt.seems_tied == seems_tied


def test_a_tolerance_that_overflows_is_no_error():
    outcome = maximise(CUBE, [SUM], 1e308, 0, Patience(), two_sided=False).outcome
    assert outcome.lower[0] <= 3 <= outcome.upper[0]
