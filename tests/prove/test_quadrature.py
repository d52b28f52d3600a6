import oracle
import pytest
from examples import Patience

from constructive.errors import InputError, NotReached
from constructive.formula import parse
from constructive.network import Network
from constructive.problem import Problem
from constructive.prove import mean_square

# f, its domain, and the exact mean of f².
KNOWN = [
    ("x", {"x": ("0.1", "0.7")}, "0.19"),
    ("x^2 - 1/3", {"x": (-1, 1)}, "4/45"),
    ("sin(40*x)", {"x": (0, "pi")}, "1/2"),
    ("exp(x)", None, "(e^2 - 1)/2"),
    ("sqrt(x)", None, "1/2"),
    ("abs(x - 1/3)", None, "1/9"),
    ("max(x, y)", None, "1/2"),
    ("x*y*z", None, "1/27"),
    ("x*y", {"x": (0, 1), "y": ("0.3", "0.3")}, "0.03"),
    ("exp(-((x - 0.3)/1e-6)^2)", None, "1e-6*sqrt(pi/2)"),
]


@pytest.mark.parametrize(("text", "domain", "mean"), KNOWN)
def test_the_mean_square_is_enclosed_as_narrowly_as_asked(text, domain, mean):
    for rtol in (1.0, 0.3, 1e-2, 1e-4 if "max" in text else 1e-8):
        lower, upper = mean_square(Problem.of(text, domain), None, rtol, 0, Patience())
        assert oracle.within(oracle.value(parse(mean), {}), lower, upper)
        assert upper - lower <= rtol * upper


@pytest.mark.parametrize("width", ["1e-13", "1e-14", "3e-15"])
def test_a_domain_a_few_floats_wide_is_weighted_by_its_own_volume(width):
    problem = Problem.of("2", {"x": ("1.1", f"1.1 + {width}")})
    lower, upper = mean_square(problem, None, 1.0, 0, Patience())
    assert lower <= 4 <= upper


def test_a_variable_held_between_floats_is_held_at_its_exact_value():
    problem = Problem.of("(y - 0.25)*2^50", {"x": (0, 1), "y": ("0.25 + 2^-50 + 2^-60",) * 2})
    lower, upper = mean_square(problem, None, 1.0, 0, Patience())
    assert lower <= (1 + 2**-10) ** 2 <= upper


def test_the_mean_square_of_a_network_is_that_of_its_error():
    lower, upper = mean_square(Problem.of("x"), Network([[2.0]], [0.0], [1.0], 0.0, "ramp"), 1e-9, 0, Patience())
    assert oracle.within(oracle.value(parse("1/12"), {}), lower, upper)


def test_what_cannot_be_reached_is_refused():
    with pytest.raises(NotReached):
        mean_square(Problem.of("sin(x)"), None, 1e-18, 0, Patience())
    with pytest.raises(InputError):
        mean_square(Problem.of("x", None, "x <= 0.5"), None, 0.1, 0, Patience())
