import itertools
import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from fractions import Fraction
from types import SimpleNamespace

import examples
import numpy as np
import oracle
import pytest
from examples import Patience, Unreliable

from constructive.claims.claim import errors_below, errors_of
from constructive.claims.inequality import Inequality
from constructive.claims.network import Network, RBFNetwork
from constructive.claims.problem import Problem
from constructive.errors import InputError
from constructive.formula import parse
from constructive.prover import driver, parts
from constructive.prover.enclose.rounding import ieee
from constructive.prover.findings import Findings
from constructive.prover.goal import Goal
from constructive.prover.modeller import CellModeller
from constructive.prover.search import Search
from constructive.runtime.budget import listening

# f, its domain, its inequalities, and the exact supremum of |f|.
KNOWN = [
    ("sin(50*x)*x^0", None, (), "1"),
    ("x*exp(-3*x)", None, (), "1/(3*e)"),
    ("x*log(x)", None, (), "1/e"),
    ("sin(x)/x", {"x": (-1, 2)}, (), "1"),
    ("x", {"x": (0, "0.1")}, (), "0.1"),
    ("x", {"x": ("-pi", 1)}, (), "pi"),
    ("1 - sqrt(abs(x - 0.25))", None, (), "1"),
    ("1 - abs(x - y) - (x + y - 0.7)^2/9", None, (), "1"),
    ("min(x + 2*y, 2 - x - y, 1.5 - y + x)", None, (), "1.25"),
    ("2 - (x - 0.3)^2 - (y - 0.6)^2 + abs(x - y)/5", None, (), "2.08"),
    ("2 - (x - 0.6)^2 - (y - 0.3)^2 + abs(x - y)/5", None, (), "2.08"),
    *((f"1 - (x - 0.45)^2 - (y - 0.45)^2 + abs(x - y)/20 {s} (x - y)/25", None, (), "1.00405") for s in "+-"),
    ("x + 2*y", None, "x^2 + y^2 <= 1", "sqrt(5)"),
    ("x*y*z", None, "x + y + z <= 1", "1/27"),
    ("x + y", None, ["x <= 1/3", "y <= x^2"], "4/9"),
    ("sin(3*x)*sin(4*y)*cos(z - 0.3)", None, (), "1"),
]


def prove(problem, network, thresholds, deadline, **options):
    """The attempt at |G − f| < threshold."""
    inequalities = errors_below(errors_of(problem, network), list(map(Fraction, thresholds)))
    return parts.prove(problem.domain, inequalities, deadline, **options)


def maximise(problem, network, *options, two_sided=True):
    expressions = errors_of(problem, network) if network else problem.formulas
    return parts.maximise(problem.domain, expressions, *options, two_sided=two_sided)


def nothing(problem):
    return Network(np.zeros((0, len(problem.domain))), [], np.zeros((len(problem.formulas), 0)))


def check_witness(problem, network, outcome, thresholds):
    point = dict(zip(problem.domain, outcome.witness, strict=True))
    for x, (low, high) in zip(outcome.witness, problem.domain.ends, strict=True):
        assert oracle.value(low, {}) <= x <= oracle.value(high, {})
    assert all(oracle.value(g, point) >= 0 for g in problem.domain.constraints)
    assert any(
        abs(e) >= threshold
        for e, threshold in zip(oracle.errors(problem, network, outcome.witness), thresholds, strict=True)
    )


def check_grid(rng, problem, network, grid):
    """Each point of the box is in a cell, and each point of the domain in one whose bound holds."""
    for x in rng.uniform(problem.domain.low, problem.domain.high, (40, len(problem.domain))):
        bounds = grid.upper[((grid.low <= x) & (x <= grid.high)).all(axis=1), 0]
        assert bounds.size
        assert not problem.domain.seems_to_hold(x[None]) or abs(oracle.errors(problem, network, x)[0]) <= bounds.max()


@pytest.mark.parametrize(("text", "domain", "where", "supremum"), KNOWN)
def test_a_claim_is_proved_with_room_refuted_without_and_never_false_between(text, domain, where, supremum):
    problem, true = Problem.of(text, domain, where), oracle.value(parse(supremum), {})
    network, nearest = nothing(problem), float(true)
    for threshold, expected in [(nearest * 1.001, "proved"), (nearest * 0.99, "refuted")] + [
        (nearest + k * math.ulp(nearest), None) for k in (-1, 0, 2)
    ]:
        proof = prove(problem, network, [threshold], Patience(), most_work=1 if expected else 0.02)
        outcome = proof.outcome
        assert outcome.status == expected or not expected
        assert oracle.within(true, outcome.lower[0], outcome.upper[0])
        if outcome.status == "proved":
            assert true < threshold
            check_grid(np.random.default_rng(33), problem, network, proof.grid)
        elif outcome.status == "refuted":
            check_witness(problem, network, outcome, [threshold])


@pytest.mark.parametrize(("text", "domain", "where", "supremum"), KNOWN)
def test_a_supremum_is_enclosed_as_narrowly_as_asked(text, domain, where, supremum):
    outcome = maximise(Problem.of(text, domain, where), None, 1e-4, 0, Patience(3000)).outcome
    assert outcome.status == "proved"
    assert oracle.within(oracle.value(parse(supremum), {}), outcome.lower[0], outcome.upper[0])
    assert outcome.upper[0] - outcome.lower[0] <= 1e-4 * outcome.upper[0]


def test_a_signed_supremum_may_be_negative():
    outcome = maximise(Problem.of("-2 - (x - 1/3)^2"), None, 1e-9, 0, Patience(), two_sided=False).outcome
    assert outcome.status == "proved" and outcome.lower[0] <= -2 <= outcome.upper[0] < -2 + 1e-8


def spikes(rng):
    """Problems whose error is 1 at a hidden point and all but 0 elsewhere."""
    c = rng.random(3).tolist()
    cube = dict.fromkeys("xyz", (0, 1))
    distance = " + ".join(f"({name} - {Fraction(x)})^2" for name, x in zip("xyz", c, strict=True))
    for text in (f"exp(-({distance})/1e-18)", f"max(0, 1 - ({distance})/1e-18)"):
        yield Problem.of(text), nothing(Problem.of(text))
    yield Problem.of("0", cube), RBFNetwork([c], [[1e-9] * 3], [1.0])
    yield Problem.of("0"), Network([[2.0**40]] * 2, [-(2.0**40) * c[0] + 500, -(2.0**40) * c[0] - 500], [1.0, -1.0])


@pytest.mark.parametrize("seed", range(3))
def test_a_spike_a_billionth_wide_is_found(seed):
    for problem, network in spikes(np.random.default_rng(seed)):
        outcome = prove(problem, network, [0.5], Patience()).outcome
        assert outcome.status == "refuted" and outcome.upper[0] >= 1
        check_witness(problem, network, outcome, [0.5])
        outcome = prove(problem, network, [1.01], Patience()).outcome
        assert outcome.status == "proved" and outcome.upper[0] >= 1


def test_a_search_that_is_cut_short_at_any_step_still_bounds_the_spike():
    for problem, network in spikes(np.random.default_rng(34)):
        for looks in range(9):
            for deadline, work in ((Patience(looks), math.inf), (Patience(), looks * 1e-3 + 1e-9)):
                assert prove(problem, network, [0.5], deadline, most_work=work).outcome.upper[0] >= 1


def test_a_peak_between_two_floats_is_not_proved_away():
    problem = Problem.of("exp(-((x - 1/3)/1e-30)^2)")
    attempt = prove(problem, nothing(problem), [0.5], Patience())
    outcome = attempt.outcome
    assert outcome.status == "undecided" and outcome.upper[0] >= 1 and "rounding" in outcome.reason
    assert abs(attempt.suspects[0, 0] - 1 / 3) < 1e-15  # The first suspect is where the search was stuck.


@pytest.mark.parametrize("fault", ["none", "fails", "cancels", "breaks", "hangs"])
def test_an_executor_that_loses_tasks_leaves_no_hole(fault, monkeypatch):
    monkeypatch.setattr("constructive.prover.driver._QUOTA", 1e-4)
    for seed in range(2):
        problem, network = next(spikes(np.random.default_rng(seed)))
        deadline = Patience(8 if fault == "hangs" else math.inf)
        outcome = prove(problem, network, [0.5], deadline, executor=Unreliable(fault)).outcome
        assert outcome.upper[0] >= 1
        assert outcome.status == ("undecided" if fault == "hangs" else "refuted")


def test_a_staircase_with_one_wrong_step_is_refuted_there():
    """Enough steps that flat ones are set aside and cells go in several batches."""
    count, problem = 2000, Problem.of("x")
    for wrong in (3, 777, 1996):
        heights = np.full(count, 1 / count)
        heights[wrong : wrong + 2] += [1 / count, -1 / count]
        network = Network(np.full((count, 1), 20.0 * count), -20 * (np.arange(count) + 0.5), heights)
        outcome = prove(problem, network, [1 / count], Patience()).outcome
        assert outcome.status == "refuted" and abs(outcome.witness[0] * count - wrong - 1) < 1
        check_witness(problem, network, outcome, [1 / count])


def test_each_output_has_its_own_threshold():
    problem = Problem.of(["sin(9*x)", "100*cos(7*x - 3)"])
    network = nothing(problem)
    assert prove(problem, network, [1.01, 101], Patience()).outcome.status == "proved"
    for thresholds in ([0.99, 101], [1.01, 99]):
        outcome = prove(problem, network, thresholds, Patience()).outcome
        assert outcome.status == "refuted"
        check_witness(problem, network, outcome, thresholds)


def test_the_same_input_gives_the_same_proof_in_any_thread():
    rng = np.random.default_rng(35)
    jobs = [(Problem.of(f"sin({k}*x*y)"), examples.network(rng, 2, 5, "tanh")) for k in range(8)]

    def run(job):
        return maximise(*job, 1e-6, 0, Patience()).outcome

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, jobs)) == list(map(run, jobs))


def test_an_activation_must_be_defined_on_all_its_arguments():
    with pytest.raises(InputError, match="activation"):
        prove(Problem.of("x"), Network([[1.0]], [-1e-9], [1.0], 0.0, "sqrt(t)"), [9.0], Patience())


def test_a_width_that_only_rounds_to_the_tolerance_does_not_meet_it():
    goal = Goal(np.ones(1), np.ones(1), two_sided=False, tolerance=(0.0, 1.0))
    assert driver._verdict(goal, SimpleNamespace(stuck=0), np.array([-1e-17]), np.ones(1), Patience())[0] == "undecided"


def test_the_grid_has_the_cells_of_every_task(monkeypatch):
    monkeypatch.setattr(driver, "_QUOTA", 1e-4)
    problem = Problem.of("sin(300*x)")
    attempt = prove(problem, nothing(problem), [1.001], Patience())
    check_grid(np.random.default_rng(88), problem, nothing(problem), attempt.grid)


def test_the_share_that_a_late_search_reports_is_that_of_the_cells_that_it_proved(monkeypatch):
    def note(self, cells, found, finish=Search._finish):
        widths.extend((cells.high - cells.low)[:, 0])
        finish(self, cells, found)

    monkeypatch.setattr(Search, "_finish", note)
    problem, reasons = Problem.of("2*sin(90000*x^9)*cos(90000*x^9)"), set()
    for looks in (0, 80, 160, 320):
        widths = []
        reason = prove(problem, nothing(problem), [1.001], Patience(looks)).outcome.reason
        assert reason == f"the time ran out with {int(100 * sum(widths))}% of the domain proved"
        reasons.add(reason)
    assert len(reasons) > 1


def test_cells_that_are_stuck_do_not_count_as_proved():
    problem, shares = Problem.of("sin(x + 1e17) - cos(x + 1e17)"), []
    with listening(lambda stage, share: shares.append(share)):
        attempt = prove(problem, nothing(problem), [1.5], Patience())
    assert attempt.outcome.status == "undecided" and attempt.seems_tied and shares and not any(shares)


@pytest.mark.parametrize("stops", [False, True])
def test_a_search_that_stops_at_a_tie_first_does_a_little_more_work(stops, monkeypatch):
    """Each task does one unit of work and finishes no cell. The fifth meets a tie."""
    tasks = itertools.count(1)

    def search(self, task):
        return replace(Findings.none(1, 1), work=1.0, is_tied=next(tasks) == 5), task

    monkeypatch.setattr(Search, "__call__", search)
    monkeypatch.setattr(driver, "_ALONE", 99)
    monkeypatch.setattr(driver, "_AFTER_A_TIE", 2.5)
    problem = Problem.of("x")
    attempt = prove(problem, nothing(problem), [2], Patience(50), most_work=11.5, stops_at_a_tie=stops)
    assert attempt.outcome.status == "undecided" and attempt.seems_tied
    assert (int(attempt.work), "rounding" in attempt.outcome.reason) == ((8, True) if stops else (12, False))


def test_a_witness_is_looked_for_all_around_a_tie(monkeypatch):
    """The search sees only the tie at 1/2. The claim fails within 2e-6 to the right of it."""

    def search(self, task):
        found = replace(Findings.none(1, 1), work=1.0, is_tied=True)
        found.reach(np.zeros(1), np.full((1, 1), 0.5))
        return found, task

    monkeypatch.setattr(Search, "__call__", search)
    claim = Inequality(parse("(x - 0.5)*(0.500002 - x)"), Fraction(0))
    attempt = driver.prove_whole(Problem.of("x").domain, [claim], Patience(), most_work=0.5, stops_at_a_tie=True)
    assert attempt.outcome.status == "refuted" and 0.5 < attempt.outcome.witness[0] < 0.500002


@pytest.mark.parametrize("two_sided", [False, True])
@pytest.mark.parametrize(("threshold", "is_tied"), [("1", True), ("1.000001", False)])
def test_a_point_is_a_tie_if_its_enclosure_reaches_the_threshold(threshold, is_tied, two_sided):
    claim = Inequality(parse("sin(x)^2 + cos(x)^2"), Fraction(threshold))
    goal = Goal(np.array([driver.least_breaking_float(claim)]), np.zeros(1), two_sided, fixed_scale=np.ones(1))
    search, found = Search(CellModeller(Problem.of("x").domain, [claim.expression]), Patience(), 1), Findings.none(1, 1)
    with ieee():
        search.try_points(np.array([[0.5]]), goal, found)
    assert found.is_tied == is_tied and not found.broken(goal).any()
