import pytest
from examples import Patience

from constructive import InputError, NotReached, prover
from constructive.checker.kernel.functions import enclose_boxes as precisely
from constructive.claims.defined import require_defined
from constructive.claims.problem import Problem
from constructive.prover.enclose import enclose_boxes
from constructive.runtime.budget import NEVER

each_engine = pytest.mark.parametrize("enclose", [enclose_boxes, precisely], ids=["prover", "checker"])


def require(text, ends, enclose, where=()):
    require_defined(Problem.of(text, {"x": ends, "z": (0, 1)}, where), enclose, NEVER)


@each_engine
@pytest.mark.parametrize(
    ("text", "ends", "where"),
    [
        ("root(E - z*sin(E) - x, E, 0, pi)", (0, "pi"), ()),  # a slope of 0, and roots at both ends
        ("root(y^3 - y - x, y, -2, 3)", (1, 2), ()),  # not monotone
        ("root(x - exp(y), y, 0, 2)", (1, 4), ()),
        ("root(sqrt(y) - x, y, 0, 4)", (0.5, 1), ()),
        ("root(sin(y)/y - x, y, 0, 3)", (0.1, 0.9), ()),
        ("root(y^2 - x, y, x/4, 1 + x)", (1, 2), ()),
        ("root(exp(y) - x, y, 0, 1)", (0, 4), "1.5 <= x <= 2"),
        ("integral(sqrt(x - t), t, 0, x)", (0, 1), ()),
        ("integral(1/t, t, 1, x)", (0.5, 2), ()),
        ("integral(sin(t)/t, t, 0, x)/x", (-1, 1), ()),
        ("diff(integral(sin(t)/t, t, 0, 2*x), x, 2)", (1, 2), ()),
        ("where(x >= 1, log(x), sqrt(1 - x))", (-1, 2), ()),
        ("where(x > 0, x*log(x), sin(x)/x)", (-1, 2), ()),
        ("where(x > 0, log1p(x)/x, 1)", (-5, 1), ()),
        ("integral(t^3/expm1(t), t, 0, x)/x^3", (0, 2), ()),
        ("lambertw(x) + sqrt(lambertw(z))", ("-1/e", 1), ()),
        ("sin(sqrt(2*x - 1))/sqrt(2*x - 1) + sin(cbrt(z))/cbrt(z)", (0.5, 2), ()),
    ],
)
def test_what_is_defined_is_accepted(text, ends, where, enclose):
    require(text, ends, enclose, where)


@each_engine
@pytest.mark.parametrize(
    ("text", "ends", "said"),
    [
        ("root(y^2 - x, y, -2, 2)", (1, 2), "at x = 1.5: its equation has the same sign"),
        ("root(exp(y) - x, y, 0, 1)", (1, 4), "at x = 4: its equation has the same sign"),
        ("root(exp(y) - x, y, 0, 1)", (0.5, 2), "at x = 0.5: its equation has the same sign"),
        ("root(y^3 - y - x, y, -2, 2)", (0, 1), "not unique at x = "),
        ("root(y - x, y, 2, -2)", (0, 1), "lower end is above"),
        ("root(y - x, y, 3, 2)", (0, 1), "lower end is above"),
        ("integral(t*log(t), t, 0, x)", (-1, 1), "logarithm of a negative"),
        ("integral(sqrt(t - 2), t, 1, pi)", (0, 1), "square root of a negative"),
        ("root(x*y, y, -1, 1)", (0, 1), "at x = 0: its equation is 0 on the whole range"),
        ("root(1/y - x, y, -1, 1)", (-0.5, 0.5), "at y = 0: division by zero"),
        ("root(where(y < 0, y - 1, y + 1) - x, y, -3, 3)", (0, 1), "may jump"),
        ("integral(1/t, t, 1, x)", (-1, 2), "at t = 0: division by zero"),
        ("integral(sqrt(t), t, 0, x)", (-1, 2), "square root of a negative"),
        ("integral(log(t), t, 0, x)", (1, 2), "logarithm of zero"),
        ("integral(sqrt(t - z)*sin(t)/t, t, 1, x)", (0.5, 2), "square root of a negative"),
        ("where(x > 0, 1/x, 0)", (-1, 1), "at x = 0: division by zero"),
        ("where(x < 1, 0, sqrt(2 - x))", (0, 3), "square root of a negative"),
        ("where(x < 1, sqrt(x), 0)", (-1, 3), "square root of a negative"),
        ("where(x < 0.5, log1p(x)/x, 1)", (-5, 1), "logarithm of a negative"),
        ("integral(where(t < 0, 0, 1), t, 0, x)/x", (-1, 1), "at x = 0: division by zero"),
        ("root((x + 3/v^2)*(3*v - 1) - 6.4 - 9*z, v, 0.34, 30)", (0.5, 3), "not unique at x = 0.5, z = 0:"),
        ("lambertw(x)", (-1, 1), "lambertw of a number below"),
        ("erfinv(x)", (0, 1), "at x = 1: erfinv needs"),
        ("ndtri(x)", (0, 0.5), "at x = 0: ndtri needs"),
        ("gamma(x)", (0, 1), "at x = 0: gamma and lgamma"),
        ("ellipk(x)", (0, 1), "at x = 1: ellipk needs"),
        ("ellipe(x)", (0, 2), "ellipe needs"),
        ("j0(x)", (0, 2000), "limit 1,000"),
        ("atan2(x, z)", (-1, 1), "at x = 0, z = 0: atan2 at the origin"),
        ("diff(root(y^3 - x, y, -1, 1), x)", (0, 1), None),
        ("sin(sqrt(x))/x", (0, 1), "at x = 0: division by zero"),
    ],
)
def test_what_is_not_is_refused_with_the_place(text, ends, said, enclose):
    if said is None and enclose is precisely:
        ends = (0, 0)
    with pytest.raises(InputError if said else (InputError, NotReached), match=said):
        require(text, ends, enclose)


@pytest.mark.parametrize("equation", ["max(y - 1, 0) + min(y + 1, 0)", "sqrt(y^2)^3 + y^3", "y^2*(y - 1)"])
def test_a_root_that_is_not_unique_is_never_accepted_though_its_equation_never_falls_there(equation, monkeypatch):
    monkeypatch.setattr("constructive.claims.defined.scopes.MOST_BOXES", 200)
    with pytest.raises(NotReached, match=r"cannot show that .* is unique"):
        require(f"root({equation}, y, -2, 2)", (0, 1), enclose_boxes)


@each_engine
def test_an_equation_that_turns_both_ways_is_not_called_undefined(enclose):
    with pytest.raises(NotReached, match="rises in some parts"):
        require("root(x*(y - 0.5), y, 0, 1)", (-1, 1), enclose, "x^2 >= 0.25")


@pytest.mark.parametrize(
    ("text", "domain"),
    [
        ("root(coth(y) - 1/y - x, y, 0, 30)", {"x": (0, 0.9)}),
        ("root((p + 3/v^2)*(3*v - 1) - 8*T, v, 0.34, 30)", {"p": (0.5, 3), "T": (1.2, 2)}),
    ],
)
def test_the_search_shows_a_root_to_be_unique_where_plain_intervals_are_too_wide(text, domain, monkeypatch):
    monkeypatch.setattr("constructive.claims.defined.scopes.MOST_BOXES", 1)
    prover.require_defined(Problem.of(text, domain), NEVER)


def test_the_search_does_not_show_that_of_a_root_that_is_not(monkeypatch):
    monkeypatch.setattr("constructive.claims.defined.scopes.MOST_BOXES", 1)
    monkeypatch.setattr("constructive.prover.parts._GUARD_WORK", 0.05)
    with pytest.raises(NotReached, match="cannot show that"):  # The three roots are too close for sampling.
        prover.require_defined(Problem.of("root((y - 0.3)^3 - 1e-8*(y - 0.3), y, -2, 2) + x"), NEVER)


def test_the_search_is_not_asked_about_a_slope_that_is_undefined(monkeypatch):
    monkeypatch.setattr("constructive.claims.defined.scopes.MOST_BOXES", 20)
    problem = Problem.of("root(cbrt(y) - x, y, -1, 1)", {"x": (-0.5, 0.5)})
    with pytest.raises(NotReached, match="cannot show that"):
        require_defined(problem, enclose_boxes, NEVER, lambda u, _: pytest.fail(f"asked about {u}"))


@each_engine
def test_no_scope_rests_on_the_approximate_value_of_an_end(enclose):
    """Far more cancels in this end than its approximation allows for. That is 1, and the end is -1.5."""
    problem = Problem.of("integral(t^1.5, t, 0, x)", {"x": ("1 + 5e300*(cos(1e-150) - 1)", 2)})
    assert problem.domain.low[0] == 1
    with pytest.raises((InputError, NotReached)):
        require_defined(problem, enclose, Patience(100))


@each_engine
@pytest.mark.parametrize(("text", "where"), [("where(x < 1, log(1 + x)/x, 5)", ()), ("log(1 + x)/x", "x <= 1")])
def test_a_fault_in_a_continued_quotient_has_the_users_variable(text, where, enclose):
    with pytest.raises(InputError, match=r"log\(1 \+ x\) is undefined at x = -"):
        require(text, (-2, 2), enclose, where)
