from fractions import Fraction
from types import SimpleNamespace

import oracle
import pytest
from flint import arb

from constructive.claims.claim import Approximation, Proposition, Question, approximation_in, errors_of, requirements_on
from constructive.claims.domain import Domain
from constructive.claims.inequality import Outcome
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


def test_an_absolute_claim_bounds_the_difference_on_both_sides():
    problem = Problem.of("3*x")
    (inequality,) = Approximation(problem, UNIT, (Fraction(4),), (3.0,), "exact").inequalities
    assert (inequality.threshold, inequality.two_sided) == (3, True)
    for error in (inequality.expression, *errors_of(problem, UNIT)):
        assert abs(oracle.value(error, {"x": 0.5}) - (arb(0.5).tanh() - 1.5)) < 1e-100


def test_a_claim_has_an_inequality_and_a_requirement_no_variable_called_f():
    with pytest.raises(InputError, match="between 1 and"):
        Proposition.of([], Domain({"x": (0, 1)}))
    with pytest.raises(InputError, match="in a requirement G is the network"):
        requirements_on(UNIT, Problem.of("2*f", {"f": (0, 1)}), ["G < f"])


def relative_claim(bound=2.0):
    return Approximation(Problem.of("3*x"), UNIT, (Fraction(1, 4),), (bound,), "exact", (Fraction(1, 2),), ("G < 9",))


def test_a_relative_claim_is_its_bound_both_sides_of_its_tolerance_and_its_requirements():
    f, g = arb(1.5), arb(0.5).tanh()
    tolerance = 0.25 + f / 2
    wanted = [2 * (tolerance - 2), g - f - tolerance, f - g - tolerance, g - 9]
    for inequality, excess in zip(relative_claim().inequalities, wanted, strict=True):
        found = oracle.value(inequality.expression, {"x": 0.5}) - oracle.ball(inequality.threshold)
        assert abs(found - excess) < 1e-100
    with pytest.raises(InputError, match="must be above eps"):
        relative_claim(0.25)


@pytest.mark.parametrize(("place", "said"), list(enumerate(["the tolerance at", "rtol*|f|", "rtol*|f|", "G < 9"])))
def test_a_refutation_names_the_inequality_that_fails(place, said):
    claim = relative_claim()
    nothing = Outcome.unknown(claim.inequalities, "")
    lower = (*nothing.lower[:place], 99.0, *nothing.lower[place + 1 :])
    assert said in claim.about_errors(Outcome("refuted", lower, nothing.upper)).reason


def test_each_link_of_a_chain_is_one_inequality():
    claim = Proposition.of(["0 < x + 1 <= 2"], Domain({"x": (0, 1)}))
    assert [(i.threshold, i.strict) for i in claim.inequalities] == [(0, True), (2, False)]


@pytest.mark.parametrize("text", ["special.gamma(x + 1) > 1 + gamma", "special.gamma(x + 1) > 1"])
def test_the_text_of_a_claim_tells_a_function_from_a_variable_of_its_name(text):
    assert Proposition.of([text], Domain({"x": (2, 3), "gamma": (0, 1)})).problem.texts == (text,)


def test_a_claim_whose_text_would_mean_another_is_refused(monkeypatch):
    domain = Domain({"x": (0, 1)})
    monkeypatch.setattr("constructive.formula.parser.to_text", lambda side, taken: "x")
    with pytest.raises(InputError, match="read back as another"):
        Proposition.of(["x < 2"], domain)


def test_only_a_certificate_has_an_approximation():
    with pytest.raises(InputError, match="only a Certificate can be drawn, not str"):
        approximation_in("x", "drawn")
    with pytest.raises(InputError, match="proves an inequality"):
        approximation_in(SimpleNamespace(claim=Proposition.of(["x < 2"], Domain({"x": (0, 1)}))), "drawn")
