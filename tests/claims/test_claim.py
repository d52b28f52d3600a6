from fractions import Fraction

import pytest

from constructive.claims.claim import Approximation, Proposition, Question, approximation_in, errors_of
from constructive.claims.domain import Domain
from constructive.claims.network import Network
from constructive.claims.problem import Problem
from constructive.errors import InputError

UNIT = Network([[1.0]], [0.0], [1.0], 0.0, "tanh")
USES = [
    errors_of,
    lambda problem, network: Question(problem, network, None, "exact"),
    lambda problem, network: Approximation(problem, network, (Fraction(1),), (0.5,), "exact"),
]


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize(("f", "cause"), [("x + y", "1 inputs, but the domain has 2"), (["x", "2*x"], "but f has 2")])
def test_a_network_must_fit_its_problem(use, f, cause):
    with pytest.raises(InputError, match=cause):
        use(Problem.of(f), UNIT)


@pytest.mark.parametrize("bound", [1.0, -0.5, float("nan")])
def test_a_bound_lies_below_eps(bound):
    with pytest.raises(InputError, match="not between 0 and eps"):
        Approximation(Problem.of("x"), UNIT, (Fraction(1),), (bound,), "exact")


def test_each_link_of_a_chain_is_one_inequality():
    claim = Proposition.of(["0 < x + 1 <= 2"], Domain({"x": (0, 1)}))
    assert [(i.threshold, i.strict) for i in claim.inequalities] == [(0, True), (2, False)]


def test_only_a_certificate_has_an_approximation():
    with pytest.raises(InputError, match="only a Certificate can be drawn, not str"):
        approximation_in("x", "drawn")
