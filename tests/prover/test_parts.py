"""What is particular to the prover's use of parts. claims/structure/test_verdicts.py puts claims to both engines."""

from fractions import Fraction

import numpy as np
import pytest
from examples import Patience

from constructive.claims.domain import Domain
from constructive.claims.inequality import Inequality, Outcome
from constructive.claims.problem import Problem
from constructive.errors import InputError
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


@pytest.fixture
def by_parts_only(monkeypatch):
    def search(domain, *others, whole=parts.prove_whole):
        assert len(domain) < len(CUBE)
        return whole(domain, *others)

    monkeypatch.setattr(parts, "prove_whole", search)
    monkeypatch.delattr(parts, "maximise_whole")


def test_a_formula_that_is_undefined_somewhere_is_refused():
    with pytest.raises(InputError):
        parts.require_defined(Problem.of("sqrt(x - 0.5)"), Patience())


def test_the_bound_on_a_sum_is_the_least_float_above_the_sum_of_its_parts_bounds(monkeypatch):
    uppers = [1.25, 1 + 2.0**-52, 1.5]
    asked = answer_with(monkeypatch, "proved", uppers, work=0.25)
    attempt = prove(CUBE, [Inequality(SUM, Fraction(5))], Patience())
    (upper,) = attempt.outcome.upper
    assert len(asked) == 3 and np.nextafter(upper, 0) < sum(map(Fraction, uppers)) < upper
    assert attempt.work == 0.75


@pytest.mark.parametrize("seems_tied", [False, True])
def test_an_undecided_part_is_named_and_bounds_nothing(seems_tied, monkeypatch):
    answer_with(monkeypatch, "undecided", [1.5], seems_tied=seems_tied)
    attempt = prove(CUBE, [Inequality(SUM, Fraction(5))], Patience())
    assert attempt.outcome.reason == "of the search, in part 1 of 3 of the sum"
    assert attempt.outcome.upper == (np.inf,) and attempt.seems_tied == seems_tied


def test_a_tolerance_that_overflows_is_no_error():
    outcome = maximise(CUBE, [SUM], 1e308, 0, Patience(), two_sided=False).outcome
    assert outcome.lower[0] <= 3 <= outcome.upper[0]


@pytest.mark.parametrize(("rtol", "atol"), [(1e-6, 0), (0, 1e-6)])
def test_the_parts_alone_enclose_the_supremum_of_a_sum(rtol, atol, by_parts_only):
    outcome = maximise(CUBE, [SUM], rtol, atol, Patience(), two_sided=False).outcome
    assert outcome.status == "proved" and 3 - 3e-6 < outcome.lower[0] <= 3 <= outcome.upper[0] < 3 + 3e-6


def test_the_room_is_shared_out_anew_for_each_spike_that_the_samples_missed(by_parts_only):
    spikes = parse("exp(-((x - 1/3)/1e-12)^2) - exp(-((x - 2/3)/1e-12)^2) + y^2 - z^2")
    outcome = prove(CUBE, [Inequality(spikes, Fraction("2.1"), two_sided=True)], Patience()).outcome
    assert outcome.status == "proved" and outcome.upper[0] >= 2


def test_a_part_may_need_a_search_to_be_known_as_defined(by_parts_only):
    expression = parse("log(x^2 - 2*x*y + y^2 + 1e-5) + z^2")
    assert prove(CUBE, [Inequality(expression, Fraction(2))], Patience()).outcome.status == "proved"
