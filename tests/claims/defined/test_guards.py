"""Conditions that rewriting a formula, or reading a domain, must not lose. Both engines are asked."""

import pytest

from constructive.checker.kernel.functions import enclose_boxes
from constructive.checker.norms import maximise
from constructive.claims.defined import require_defined
from constructive.claims.problem import Problem
from constructive.errors import InputError, NotReached
from constructive.prover import enclose
from constructive.runtime.budget import NEVER

engines = pytest.mark.parametrize("engine", [enclose.enclose_boxes, enclose_boxes], ids=["prover", "checker"])
HIDDEN_JUMP = "(abs(sin(pi/4+x)-cos(pi/4+x)) - abs(sin(pi/4)-cos(pi/4)))/x"


@engines
@pytest.mark.parametrize(
    "f",
    [
        *(f"(1/x+1)/((1/x)*{nothing})" for nothing in ("(1/0)", "(1/log(1))", "sin(pi)^-1")),
        HIDDEN_JUMP,
        "1/x + 1/x",
        "sqrt(x^2 - 2.000001*x*y + y^2)",
        "sqrt(x*y + y^2)",
    ],
)
def test_an_undefined_formula_is_not_accepted(engine, f):
    with pytest.raises((InputError, NotReached)):
        require_defined(Problem.of(f, {"x": (-1, 1), "y": (-1, 1)}), engine, NEVER)


@engines
@pytest.mark.parametrize(
    "f", ["sqrt(x^2 - x*y + y^2)", "sqrt(x^2 - 2*x*y + y^2)", "sqrt(9*x^2 - 6*sin(y)*x + sin(y)^2)"]
)
def test_the_root_of_a_semidefinite_quadratic_is_defined(engine, f):
    assert require_defined(Problem.of(f, {"x": (-250, 250), "y": (-250, 250)}), engine, NEVER) is None


@engines
@pytest.mark.parametrize("ends", [("exp(-1000)", 0), ("pi+1e-70", "pi"), ("(1e80+pi)-1e80", 1)])
def test_a_reversed_range_is_not_accepted(engine, ends):
    with pytest.raises((InputError, NotReached), match="lower end"):
        require_defined(Problem.of("0", {"x": ends}), engine, NEVER)


def test_poles_that_cancel_leave_their_limit():
    problem = Problem.of("1/x - 1/(exp(x) - 1)", {"x": (0, 1)})
    require_defined(problem, enclose_boxes, NEVER)
    lower, upper, _ = maximise(problem.domain, problem.formulas[0], 1e-9, 0, NEVER, two_sided=True)
    assert 0.5 - 1e-8 < lower <= 0.5 <= upper < 0.5 + 1e-8


@engines
def test_a_quotient_may_not_jump_on_a_domain_with_inequalities_either(engine):
    with pytest.raises((InputError, NotReached), match="a jump at 0"):
        require_defined(Problem.of(HIDDEN_JUMP, {"x": (-1, 1)}, "x <= 0.5"), engine, NEVER)


@pytest.mark.parametrize("u", ["abs(x - 0.5)", "x*abs(x - 0.5)", "abs(x - 0.5)*sin(x)/x"])
def test_a_second_derivative_is_refused_for_its_kink(u):
    with pytest.raises(InputError, match="a second derivative does not exist"):
        require_defined(Problem.of(f"diff({u}, x, 2)"), enclose.enclose_boxes, NEVER)
