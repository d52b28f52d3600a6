import ast
import contextlib
import functools
import importlib
import itertools
import math
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import oracle
import pytest
from checking import FOREVER, SQUARE, claim, ends, holds, mistreat, require_witness, staircase, status
from examples import Patience, Unreliable, pick

from constructive.checker import check
from constructive.checker.kernel.allowance import allowance
from constructive.checker.kernel.cells import Plan
from constructive.checker.kernel.functions import evaluate
from constructive.checker.kernel.intervals import Interval, Unbounded
from constructive.checker.kernel.ledger import Argue, Close, Halve, Restart, Stop, advance, boxes_of
from constructive.checker.kernel.models import TaylorModel
from constructive.checker.kernel.pieces import Pieces
from constructive.checker.kernel.proof import Proof
from constructive.checker.strategy import bisection
from constructive.checker.strategy.schedule import search
from constructive.claims.claim import Approximation, Proposition
from constructive.claims.deep_network import DeepNetwork, placeholders
from constructive.claims.domain import Domain
from constructive.claims.network import Network
from constructive.claims.problem import Problem
from constructive.errors import InputError
from constructive.formula import parse
from constructive.formula.vectors import activated, affine, stack

# f, its inequalities and its supremum. Between them the peaks lie in each half, sign and side of a kink.
PEAKS = [(f"{sign}exp(-((x - {c})/1e-3)^2)", (), 1) for sign, c in itertools.product("+-", (0.03, 0.3, 0.61, 0.97))]
PEAKS += [(f"2 - (x - {a})^2 - (y - {b})^2 + abs(x - y)/5", (), 2.08) for a, b in ((0.3, 0.6), (0.6, 0.3))]
PEAKS += [(f"{sign}x*(1.3 - x)", (), 0.4225) for sign in "+-"] + [("x + 2*y", "x^2 + y^2 <= 1", 5**0.5)]


@pytest.mark.parametrize(("text", "where", "supremum"), PEAKS)
@pytest.mark.parametrize("splits", [(), (0, 0, -1, -1, 0, -1, -1)])
def test_no_part_of_the_domain_is_left_out(text, where, supremum, splits, monkeypatch):
    monkeypatch.setattr(bisection, "_TASK_WORK", 1)
    problem = Problem.of(text, None, where)
    network = Network(np.zeros((0, len(problem.domain))), [], [])
    for factor, expected in ((0.999, "refuted"), (1.01, "proved")):
        claim = Approximation(problem, network, (Fraction(9),), (supremum * factor,), "exact")
        outcome = check(claim, splits, Patience(100_000), Unreliable("fails"))
        assert outcome.status == expected
        if expected == "refuted":
            assert abs(oracle.errors(problem, None, outcome.witness)[0]) >= outcome.lower[0]


def test_the_allowance_counts_and_a_witness_is_one_for_the_network():
    problem, network = Problem.of("x"), Network([[1.0]], [0.0], [2.0], 0.0, "ramp")
    for bound, expected in ((1 + 1e-8, "undecided"), (1.001, "proved"), (0.999, "refuted")):
        outcome = check(Approximation(problem, network, (Fraction(9),), (bound,), "float32"), (), Patience(100_000))
        assert outcome.status == expected
    outcome = check(Approximation(problem, network, (Fraction(9),), (0.3,), "exact"), (), Patience(100_000))
    assert oracle.errors(problem, network, outcome.witness)[0] >= outcome.lower[0] >= 0.3
    network = Network([[1.0]], [0.0], [-2.0], 0.0, "ramp")
    outcome = check(Approximation(problem, network, (Fraction(9),), (2.0,), "exact"), (), Patience(100_000))
    assert outcome.status == "refuted"


def test_the_error_at_a_witness_is_rounded_down():
    claim = Approximation(Problem.of("1 - exp(-1000)"), Network([[0.0]], [0.0], [0.0]), (Fraction(9),), (0.5,), "exact")
    assert 0.5 < check(claim, (), Patience(100_000)).lower[0] < 1


def test_every_output_is_checked():
    assert status(["x", "2*x", "3*x"], [1.1, 2.1, 3.1]) == "proved"
    for bounds in ([0.9, 2.1, 3.1], [1.1, 1.9, 3.1], [1.1, 2.1, 2.9]):
        assert status(["x", "2*x", "3*x"], bounds) == "refuted"


def test_failing_only_by_the_allowance_is_undecided():
    network = Network([[0.0]], [0.0], [2.0])
    rounding = float(allowance(network.graph(["x"]), Problem.of("x").domain, "float32", FOREVER)[0])
    for bound, wanted in [(1 + 1.01 * rounding, "proved"), (1 + 0.99 * rounding, "undecided"), (0.999, "refuted")]:
        assert status("x", bound, network=network, arithmetic="float32") == wanted
    for made in (
        claim("1", 0, network=network, arithmetic="float64"),
        claim("0", 9, None, (), staircase(3), "float32"),
    ):
        outcome = check(made, (), FOREVER)
        assert outcome.status == "undecided" and "allowance" in outcome.reason


def test_a_point_outside_the_set_is_no_witness():
    assert status("x + y", 1 + 1e-12, SQUARE, "x + y <= 1") == "proved"
    assert status("1 + 1e-40*(x - 0.1)", 1, {"x": (0, 0.1)}) != "refuted"


@pytest.mark.parametrize(
    ("f", "where"), [("0*sqrt(x-0.5)", ()), ("exp(-1/(x-0.25))*sin(1/(x-0.25))", ()), ("x", "x >= 2")]
)
def test_an_undefined_formula_or_empty_set_is_no_proof(f, where):
    with pytest.raises(InputError):
        check(claim(f, 9, None, where), (), FOREVER)


def test_a_requirement_must_be_defined_too():
    with pytest.raises(InputError, match="sqrt"):
        Proof(replace(claim("x", 9), require=("G + 0*sqrt(x - 0.5) >= -1",)), FOREVER)


def test_the_exact_arguments_are_told_that_a_formula_is_positive_only_if_that_is_proved():
    domain = Domain(LINE)
    is_positive = boxes_of(domain, FOREVER, search).is_positive
    assert is_positive(parse("exp(x) - x - 0.999"), domain)
    assert not is_positive(parse("exp(x) - x - 1.001"), domain)
    assert not boxes_of(domain, FOREVER, lambda _: None).is_positive(parse("exp(x) - x - 0.999"), domain)


def test_a_task_hands_its_cells_back_when_the_time_is_up():
    (task,) = Proof(claim("0", 1, LINE), FOREVER).ledger.open_tasks()
    steps = iter([Halve(0)] * 9 + [Stop(None)])
    strategy = SimpleNamespace(plan=lambda _: next(steps))
    assert 1 < len(advance(lambda _: strategy, Patience(3), task).left) < 6


class Liar:
    """A strategy that chooses at random, and tries to close each cell with whatever pieces it has."""

    def __init__(self, rng, task):
        self.rng, self.inequality, self.axes, self.seen = rng, task.inequality, len(task.domain), []

    def charge(self, work):
        pass

    def plan(self, cell):
        rng = self.rng
        if rng.random() < 0.1:
            return pick(rng, [Stop(None), Stop(None), Restart(), Argue(9), self.halve(), *map(Close, self.seen[-1:])])
        degree = pick(rng, [0, 99, -1] if rng.random() < 0.01 else [1, 2, 3, 3, 3, 5])
        prec = pick(rng, [0, 15] if rng.random() < 0.01 else [16, 17, 24, 64, 200])
        return Plan(degree, prec, pick(rng, [-999, -30, -30, -12, 9]), pick(rng, [-99, 0, 99]), pick(rng, [0, 1, 9]))

    def halve(self):
        axis = pick(self.rng, [-1, self.axes] if self.rng.random() < 0.01 else range(self.axes))
        return Halve(axis, self.rng.random() < 0.5)

    def step(self, cell, found):
        rng = self.rng
        if rng.random() < 0.05:
            return Argue(pick(rng, [-1, 0, 1, 3]))
        if isinstance(found, Unbounded) or rng.random() < 0.3:
            return pick(rng, [self.halve(), self.halve(), self.halve(), Restart(), None])
        f, constraints, signs = found.model, found.constraints, self.inequality.signs
        lie = pick(rng, ["none", "none", "model", "constraints", "signs", "cell"])
        if lie == "model":
            f = pick(rng, [TaylorModel(f.space, {}), replace(f, remainder=0), -f])
        elif lie == "constraints":
            constraints = [*constraints, TaylorModel(f.space, {0: -1})]
        elif lie == "signs":
            signs = pick(rng, [(1,), (-1,)])
        elif lie == "cell" and self.seen:
            return Close(pick(rng, self.seen))
        self.seen.append(Pieces(f, constraints, signs, pick(rng, [0, 8, 30, 40, 90])))
        mistreat(self.seen[-1], rng)
        return Close(self.seen[-1])


def reopen_wildly(ledger, rng):
    """Start an inequality afresh, with guesses that flatter its parts or make no sense."""
    decomposition = ledger.parts_of(0)
    count = max(0, (len(decomposition.parts) if decomposition else 1) + pick(rng, [0] * 8 + [-1, 1]))
    guesses = [(0, 0.25)] * 8 + [(0, 0), (1, -1), (-9, 9), (1e300, -1e300), (math.nan, math.inf)]
    ranges = [pick(rng, guesses[: pick(rng, [1, 9, 13])]) for _ in range(count)]
    with contextlib.suppress(ValueError, OverflowError):
        ledger.reopen(pick(rng, [0] * 6 + [-1, 1, 9]), pick(rng, [ranges] * 6 + [None, iter(ranges)]))


def pursued_by_liars(made, rng):
    """The outcome after wild witnesses and shares, and a schedule that loses, repeats and reorders its results."""
    proof, results = Proof(made, FOREVER), []
    ranges = made.problem.domain.ranges.values()
    for _ in range(pick(rng, [0, 24])):
        shares = [pick(rng, [0, 1, 0.5, -9, math.inf, math.nan, *rng.random(6)]) for _ in ranges]
        point = [float(low) + float(high - low) * share for (low, high), share in zip(ranges, shares, strict=True)]
        with contextlib.suppress(ValueError, IndexError):
            proof.try_witness(pick(rng, [0, 0, -1, 1]), point, pick(rng, [-5, 0, 16, 64, 300]))
    tasks = []
    for turn in range(14):
        if rng.random() < (0.03 if turn else 0.8):
            tasks += proof.ledger.open_tasks()
            reopen_wildly(proof.ledger, rng)
        if not proof.ledger.open_tasks():
            break
        tasks += proof.ledger.open_tasks()
        task = pick(rng, tasks if rng.random() < 0.1 else proof.ledger.open_tasks())
        with contextlib.suppress(ValueError):  # the kernel refuses a plan or an axis, and the result is lost
            results.append(advance(functools.partial(Liar, rng), Patience(pick(rng, [3, 60, 60])), task))
        for progress in [*results[-1:], *(pick(rng, results) for _ in results[:1])]:
            with contextlib.suppress(KeyError):  # it refuses a result whose task is struck off
                if rng.random() < 0.8:
                    proof.ledger.record(progress)
    return proof.outcome("")


def proposition(text, where=(), ranges=SQUARE):
    return lambda bound: Proposition.of(text.format(bound).split(";"), Domain(ranges, where))


LINE = {"x": (0, 1)}
BUMP = Network([[8], [8]], [-2, -6], [1, -1], 0, "tanh")
TENT = activated(affine(stack(placeholders(1)), [[1], [1]], [0, -0.5]), "relu")
TWO_TENTS = DeepNetwork(affine(activated(affine(TENT, [[2, -4]] * 2, [0, -0.5]), "relu"), [[2, -4]], [0]), 1)
# For each: the claim with a given bound, some bounds that make it true, and some that make it false.
FAMILIES = {
    "one side": (proposition("x*(1 - x) <= {}", (), LINE), (0.25, 0.3, 0.4), (0.249999, 0.24, 0.1)),
    "strict": (proposition("x*(1 - x) < {}", (), LINE), (0.26, 0.4), (0.25, 0.25, 0.2)),
    "two sides": (proposition("abs(x^2 - x) <= {}", (), LINE), (0.25, 0.3, 0.4), (0.2499, 0.1)),
    "several": (proposition("x < 2; sin(3*x) <= {}; x >= 0", (), LINE), (1, 1.1), (0.9999, 0.7, 0.1)),
    "a kink": (proposition("min(x, y) - x*y <= {}"), (0.25, 0.5, 0.7), (0.2499, 0.1, 0.05)),
    "a disc": (proposition("x + y <= {}", "x^2 + y^2 <= 1"), (1.42, 1.7, 1.8, 1.9, 1.95), (1.414, 1.2, 0.5)),
    "an open set": (proposition("x < {}", "x < 0.5", LINE), (0.5, 0.6, 0.7), (0.4999, 0.2)),
    "an exact end": (proposition("x <= {}", (), {"x": (0, "0.1")}), (0.1, 0.11), (0.0999999999999, 0.05)),
    "a sum": (proposition("x*(1 - x) + y*(1 - y) <= {}"), (0.6, 0.7, 0.9), (0.499999, 0.49, 0.3)),
    "two sides of a sum": (proposition("abs(x*(1 - x) + y^2/4 - 0.4) < {}"), (0.55, 0.7), (0.4, 0.399, 0.2)),
    "a ridge": (proposition("(x + y)*(2 - x - y)/4 < {}"), (0.3, 0.4), (0.25, 0.2499, 0.2)),
    "a layer": (lambda bound: claim("0", bound, network=BUMP, arithmetic="float32"), (1.93, 2.2, 3), (1.928, 1)),
    "two layers": (lambda bound: claim("0", bound, network=TWO_TENTS, arithmetic="float32"), (1.1, 2), (0.999, 0.5)),
}


@pytest.mark.parametrize("family", FAMILIES)
def test_no_strategy_and_no_schedule_gets_a_wrong_verdict(family):
    rng, (made, true_bounds, false_bounds) = np.random.default_rng(80), FAMILIES[family]
    of_true = Counter(pursued_by_liars(made(pick(rng, true_bounds)), rng).status for _ in range(16))
    assert of_true["refuted"] == 0 and of_true["proved"] >= 4, of_true
    of_false = Counter()
    for _ in range(20):
        false = made(pick(rng, false_bounds))
        outcome = pursued_by_liars(false, rng)
        of_false[outcome.status] += 1
        if outcome.status == "refuted":
            require_witness(false, outcome)
    assert of_false["proved"] == 0 and of_false["refuted"] >= 3 and of_false["undecided"] >= 3, of_false


def test_a_result_counts_once_and_for_its_own_proof_alone():
    made = Proposition.of(["x < 2", "x < 0.5"], Domain(LINE))
    proof, other = Proof(made, FOREVER), Proof(made, FOREVER)
    done = advance(functools.partial(bisection.Bisection, (), False, FOREVER), FOREVER, proof.ledger.open_tasks()[0])
    assert proof.ledger.record(done) == []
    for attempt in (proof, other):
        with pytest.raises(KeyError):
            attempt.ledger.record(done)
        assert attempt.outcome("").status == "undecided"


def test_a_result_from_before_an_inequality_was_reopened_does_not_count():
    proof = Proof(Proposition.of(["x^2 + y^2 < 1.5", "x < 2"], Domain(SQUARE)), FOREVER)
    easy, _ = proof.ledger.reopen(0, [(0, 9), (0, -9)])
    done = advance(functools.partial(bisection.Bisection, (), False, FOREVER), FOREVER, easy)
    assert not done.left
    proof.ledger.reopen(0, [(0, -9), (0, 9)])
    with pytest.raises(KeyError):
        proof.ledger.record(done)
    assert sorted(task.number for task in proof.ledger.open_tasks()) == [0, 0, 1]


def test_nothing_outside_the_kernel_makes_a_verdict_or_a_record_of_its_own():
    folder = Path(importlib.import_module("constructive.checker").__file__).parent

    def makers(paths):
        nodes = [node for path in paths for node in ast.walk(ast.parse(path.read_text("utf-8")))]
        called = {ast.unparse(node.func).rpartition(".")[2] for node in nodes if isinstance(node, ast.Call)}
        words = {node.value for node in nodes if isinstance(node, ast.Constant)}
        fields = {node.arg for node in nodes if isinstance(node, ast.keyword)}
        private = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
        return (
            called & {"Outcome", "Progress", "Task"}
            | words & {"proved", "refuted"}
            | fields & {"status", "cells", "ticket"}
            | private & {"_open", "_parts", "_refutation", "_closed"}
        )

    kernel = set(folder.glob("kernel/*.py"))
    assert makers(kernel) >= {"Outcome", "Progress", "Task", "proved", "refuted", "ticket", "_open"}
    outside = set(folder.rglob("*.py")) - kernel
    assert len(outside) >= 6 and not makers(outside)


def test_threads_at_different_precisions_agree():
    formula = parse("log(3*x) + exp(x)*sin(pi*x) + atan(x)")

    def enclosure(prec):
        return evaluate(formula, {"x": Interval.of(Fraction(prec, 1009), prec)}, prec)

    def verdict(digits):
        sign = "+" if digits % 2 else "-"
        return check(
            Proposition.of([f"log(2*x) - log(x) <= log(2) {sign} 1e-{digits}"], Domain({"x": (1, 1)})), (), FOREVER
        )

    precisions = range(24, 1000, 13)
    with ThreadPoolExecutor(4) as threads:
        found, outcomes = threads.map(enclosure, precisions), threads.map(verdict, range(5, 65, 5))
    for prec, x in zip(precisions, found, strict=True):
        low, high = ends(x)
        assert holds(x, oracle.value(formula, {"x": Fraction(prec, 1009)})) and high - low < Fraction(2) ** (8 - prec)
    assert [outcome.status for outcome in outcomes] == ["proved", "refuted"] * 6


def test_a_deep_networks_activations_must_be_defined_with_and_without_rounding():
    def proof(weight, arithmetic):
        network = DeepNetwork(activated(affine(stack(placeholders(1)), [[weight]], [0]), "sqrt(t)"), 1)
        return Proof(claim("x", 9, network=network, arithmetic=arithmetic), FOREVER)

    assert proof(1, "exact").ledger.open_tasks()
    for weight, arithmetic in ((-1, "exact"), (1, "float32"), (-1e-60, "float32")):
        with pytest.raises(InputError, match="activation"):
            proof(weight, arithmetic)


def test_the_bound_of_a_proof_is_rounded_up_and_its_work_is_reported():
    made = Proposition.of(["x < 1/3"], Domain({"x": (0, 0.25)}))
    assert check(made, (), FOREVER).upper == (math.nextafter(1 / 3, 1),)
    (task,) = Proof(made, FOREVER).ledger.open_tasks()
    strategy = bisection.Bisection((), False, FOREVER, task)
    assert not advance(lambda _: strategy, FOREVER, task).left and strategy.work > 0
