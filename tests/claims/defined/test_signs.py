"""Conditions that plain intervals cannot settle, which go to a formula's parts and then to an engine's search."""

import oracle
import pytest
from examples import Patience

from constructive import prover
from constructive.checker.kernel import functions
from constructive.checker.kernel.ledger import boxes_of
from constructive.checker.strategy.schedule import search
from constructive.claims import defined
from constructive.claims.defined.signs import has_the_sign_of_its_parts
from constructive.claims.problem import Problem
from constructive.errors import InputError, NotReached
from constructive.formula import parse
from constructive.prover import enclose

BOX = {"x": (parse("-1"), parse("1")), "y": (parse("0"), parse("1"))}
# Intervals know nothing of this, which is x.
SAME = "(x/(1 + 3*x - 3*x))"


@pytest.mark.parametrize("engine", [enclose.enclose_boxes, functions.enclose_boxes], ids=["prover", "checker"])
@pytest.mark.parametrize(
    ("text", "sign"),
    [
        *((text, "positive") for text in ("exp(U)", "U^2 + 1", "1 + abs(U)", "sqrt(exp(U))", "exp(U)^-2*(2 + x)")),
        *((text, "positive") for text in ("exp(U)/(U^2 + exp(U))", "y + exp(U)")),
        *((text, "nonnegative") for text in ("U^2", "abs(U)", "sqrt(U^2)", "y*exp(U)", "exp(U)*y", "y/exp(U)")),
        *((text, "nonnegative") for text in ("U^2 + y", "y + abs(U)", "(U + 1)^(2/3)", "y")),
        *((text, "any") for text in ("U", "U^3", "-U^2", "U^2 - 0.5", "exp(U) - 1", "x*exp(U)", "exp(U)*x")),
        *((text, "any") for text in ("exp(U)/(x - 2)", "x/exp(U)", "x + U^2", "U^2 + x", "log(exp(U))", "cbrt(U)")),
    ],
)
def test_the_sign_of_a_formula_follows_from_those_of_its_parts_and_no_further(text, sign, engine):
    u = parse(text.replace("U", SAME))
    values = [oracle.value(u, {"x": x, "y": y}) for x in (-1, -0.5, 0, 1) for y in (0, 1)]
    wanted = [sign != "any", sign == "positive"]
    assert [not any(v < 0 for v in values), all(v > 0 for v in values)] == wanted
    assert [has_the_sign_of_its_parts(u, BOX, engine, strictly) for strictly in (False, True)] == wanted


def by_checker(problem, deadline):
    boxes = boxes_of(problem.domain, deadline, search)
    defined.require_defined(problem, boxes.enclose, deadline, boxes.is_positive)


engines = pytest.mark.parametrize("engine", [prover.require_defined, by_checker], ids=["prover", "checker"])
# Intervals would need millions of boxes to see that this is 1e-7.
SMALL = "((x + y)^2 - x^2 - 2*x*y - y^2 + 1e-7)"
DIP = "exp(-((x - 0.6180339)*1e5)^2)"


@pytest.fixture
def few_boxes(monkeypatch):
    monkeypatch.setattr("constructive.claims.defined.cover.MOST_BOXES", 200)


@engines
@pytest.mark.parametrize("form", ["1/{}", "1/(0 - {})", "log({})", "sqrt({})"])
def test_a_search_shows_what_cancels_and_misses_no_dip(form, engine, few_boxes):
    assert engine(Problem.of(form.format(SMALL)), Patience(50_000)) is None
    with pytest.raises((InputError, NotReached)):
        engine(Problem.of(form.format(f"({SMALL} - 1.001e-7*{DIP})")), Patience(50_000))


@engines
def test_a_subject_that_is_negative_everywhere_has_no_root(engine, few_boxes):
    with pytest.raises((InputError, NotReached)):
        engine(Problem.of(f"sqrt(0 - {SMALL})"), Patience(50_000))


@engines
def test_a_divisor_that_only_touches_zero_is_not_accepted(engine, few_boxes):
    for text in ("1/((x - 0.6180339)^2 + (y - 0.31)^2)", "1/(abs(x - 0.6180339) + (y - 0.31)^2)"):
        with pytest.raises((InputError, NotReached)):
            engine(Problem.of(text), Patience(600))


@engines
def test_an_inequality_of_the_domain_cannot_vouch_for_its_own_conditions(engine, few_boxes):
    subject = f"({SMALL} - 1.001e-7*{DIP})"
    assert engine(Problem.of(f"log({subject})", None, "x <= 0.6"), Patience(50_000)) is None
    with pytest.raises((InputError, NotReached)):
        engine(Problem.of("x*y", None, ["x <= 0.6", f"log({subject}) <= 0"]), Patience(50_000))
