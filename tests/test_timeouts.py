"""A call stops soon after its deadline however large its input is. Here time is counted in steps, not in seconds."""

import contextvars
import math
import os

import numpy as np
import pytest
from examples import Patience

import constructive as cn
from constructive import theory
from constructive.claims.claim import Proposition
from constructive.claims.domain import Domain
from constructive.claims.problem import Problem
from constructive.errors import NotReached, OutOfTime
from constructive.formula import extend, parse, variable
from constructive.formula.derivative import derivative
from constructive.formula.tree import fold, walk
from constructive.runtime import budget
from constructive.runtime.budget import Deadline, watching

LINE = cn.Network([[1.0]], [0.0], [[1.0]], [0.0])
MOST_LATE_LOOKS = 100  # a look takes 64 steps, so each input below needs many hundreds of them


def long_sum(term="x"):
    return "+".join([term] * 30_000)


def chain():
    return sum([variable("x")] * 30_000, variable("x"))


@pytest.fixture
def patience(monkeypatch):
    """The deadline of every call passes at the twentieth look."""
    deadline = Patience(20)
    monkeypatch.setattr(Deadline, "after", lambda timeout: deadline)
    return deadline


def stops_in_time(call, deadline):
    try:
        status = call().status
    except NotReached:
        status = "undecided"
    return status == "undecided" and -MOST_LATE_LOOKS < deadline.left < 0


CALLS = {
    "approximate": lambda f, domain: cn.approximate(f, 0.1, domain),
    "verify": lambda f, domain: cn.verify(f, LINE, 0.1, domain),
    "prove": lambda f, domain: cn.prove(f"{f} <= 2", domain),
    "sup_norm": cn.sup_norm,
    "inf_norm": cn.inf_norm,
    "sup_distance": lambda f, domain: theory.sup_distance(f, "x^2", domain),
    "best_member": lambda f, domain: theory.best_member(f, "a*x", {"a": (0, 1)}, domain),
    "approximate_product": lambda f, domain: theory.approximate_product(f, "x", 0.1, domain),
}
ON_A_BOX = {"rms_norm": cn.rms_norm, "best_polynomial": lambda f, domain: theory.best_polynomial(f, 3, domain)}


@pytest.fixture(scope="module")
def many_inequalities():
    return Domain({"x": (0, 1)}, [f"x^2 <= {k}" for k in range(1, 3000)])


@pytest.mark.parametrize("name", CALLS | ON_A_BOX)
def test_a_long_text_is_not_read_to_its_end(name, patience):
    assert stops_in_time(lambda: (CALLS | ON_A_BOX)[name](long_sum(), None), patience)


@pytest.mark.parametrize("name", CALLS)
def test_thousands_of_inequalities_are_not_all_enclosed(name, many_inequalities, patience):
    assert stops_in_time(lambda: CALLS[name]("x", many_inequalities), patience)


def test_thousands_of_inequalities_are_not_all_read(patience):
    assert stops_in_time(lambda: cn.sup_norm("x", where=[f"x^3 <= {k}" for k in range(1, 3000)]), patience)


@pytest.mark.parametrize("domain", [None, {"x": (0, 1)}])
def test_a_huge_sympy_expression_is_not_read_to_its_end(domain, patience):
    sympy = pytest.importorskip("sympy")
    huge = sympy.Add(*[sympy.Symbol("x")] * 30_000, evaluate=False)
    assert stops_in_time(lambda: cn.sup_norm(huge, domain), patience)


def test_a_check_ends_undecided(many_inequalities, patience):
    certificate = cn.Certificate(Proposition.of(["x <= 2"], many_inequalities))
    assert stops_in_time(lambda: certificate.check(1), patience)


def test_an_export_stops_and_writes_nothing(many_inequalities, patience, tmp_path):
    from constructive.claims.claim import Approximation

    claim = Approximation(Problem.of("x", many_inequalities), LINE, (1,), (0.9,), "float64")
    assert stops_in_time(lambda: cn.Certificate(claim).export(tmp_path / "line.py"), patience)
    assert not list(tmp_path.iterdir())


def test_an_undecided_verdict_prints_after_the_deadline(many_inequalities, patience):
    assert "the time ran out" in str(cn.prove("x <= 2", many_inequalities))


@pytest.mark.parametrize(
    "work",
    [lambda f: walk([f]), lambda f: fold([f], max), str, lambda f: derivative(f, "x"), lambda f: extend.extend(f, {})],
)
def test_each_pass_over_a_formula_can_be_interrupted(work):
    formula, deadline = chain(), Patience(3)
    with pytest.raises(OutOfTime), watching(deadline):
        work(formula)
    assert deadline.left > -MOST_LATE_LOOKS


def test_small_work_is_finished_however_late_it_is():
    with watching(Deadline(-math.inf)):
        assert str(parse("sin(17x) + 1")) == "sin(17*x) + 1"


@pytest.mark.parametrize("looks", range(0, 60, 6))
def test_an_interrupted_search_for_a_limit_leaves_nothing_wrong_in_a_cache(looks):
    text = f"(exp({looks + 2}x^10) - 1)/x^10"
    try:
        with watching(Patience(looks)):
            Problem.of(text)
    except OutOfTime:
        pass
    assert Problem.of(text).sample(np.zeros((1, 1))).item() == pytest.approx(looks + 2)


def test_a_watch_ends_with_its_block_also_where_it_was_inherited():
    formula = chain()
    with watching(Deadline(-math.inf)):
        inherited = contextvars.copy_context()
    assert len(inherited.run(walk, [formula])) == len(walk([formula])) == 30_001


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_worker_does_not_inherit_the_watch():
    with watching(Deadline(-math.inf)):
        if not (child := os.fork()):
            os._exit(budget._watch.get() is not None)
    assert os.waitpid(child, 0)[1] == 0
