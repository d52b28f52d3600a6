"""Random claims, put to the prover and the checker and held to python-flint.

python campaign/differential.py --claims 100000
"""

import functools
import itertools
import sys
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import numpy as np

sys.path.insert(0, str(Path(__file__).parent))
sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import examples
import forms
from examples import Patience, pick
from runner import main, require, trial_of
from truth import Truth, Verdict, confirm_all, joints, peaks, random_threshold

from constructive.checker import check
from constructive.checker.kernel import functions
from constructive.claims import defined
from constructive.claims.claim import errors_of
from constructive.claims.inequality import Inequality
from constructive.claims.network import Network, RBFNetwork
from constructive.claims.problem import Problem
from constructive.claims.structure import decomposed
from constructive.errors import InputError, NotReached
from constructive.formula.closed import every_node
from constructive.prover import certify, enclose, prove

CLAIMS = 12  # on one problem
CHECKED = 3  # of those go to the checker too
PROVER_WORK = 0.012
CHECKER_LOOKS = 400
STRUCTURED = 0.25  # the share of sums and ridges, or of Gaussians, with networks that match them
CLOSED = 0.1  # the share of formulas with roots, integrals, pieces or special functions
FORMS = 0.5  # the share of polynomials, quotients and tables, where the domain is of ordinary size
DEEP = 0.3  # the share of deep networks among the others there
WHERE = ("{0}^2 + {1}^2 <= 1", "{0} + {1} <= 1", "{0} <= {1}", "{0} < 0.5", "{0}*{1} >= 0.1", "abs({0} - 0.3) >= {1}/4")


class Statement(NamedTuple):
    """Any inequalities, in the form of a claim that the checker takes."""

    problem: Problem
    inequalities: tuple[Inequality, ...]
    arithmetic: str = "exact"
    refutation: str = "the claim fails at the witness"


def random_problem(rng):
    names = "xyz"[: pick(rng, [1, 1, 1, 2, 2, 3])]
    ordinary = rng.random() < 0.4
    ranges = {name: pick(rng, [(0, 1), (-1, 1)]) if ordinary else examples.range_of(rng) for name in names}
    where = [pick(rng, WHERE).format(names[0], names[-1])] if ordinary and rng.random() < 0.4 else []
    texts = [examples.formula_text(rng, names, rng.integers(1, 4)) for _ in range(pick(rng, [1] * 7 + [2]))]
    if rng.random() < 0.1:
        texts = [f"{pick(rng, ['1e-315', '1e-305', '1e-160', '1e150', '1e305'])}*{text}" for text in texts]
    return Problem.of(texts, ranges, where)


def is_closed(rng):
    """Whether to draw a root or the like. The generator itself stays as it was."""
    return rng.spawn(1)[0].random() < CLOSED


def closed_problem(rng):
    """A problem with a root or the like, and a text for flint that equals its formula."""
    names = "xy"[: pick(rng, [1, 1, 2])]
    ordinary = [(0, 1), (-1, 1), ("0.1", "0.7"), ("-1/3", "pi/2")]
    ranges = {name: pick(rng, ordinary) if rng.random() < 0.85 else examples.range_of(rng) for name in names}
    where = [pick(rng, WHERE).format(names[0], names[-1])] if rng.random() < 0.2 else []
    around = pick(rng, ["{}", "{}", "{} - {}", "sin({})*{}", "max({}, {})"])
    other = examples.formula_text(rng, names, 1, extreme=0)
    text, twin = (around.format(part, other) for part in examples.twins(rng, names))
    return Problem.of([text], ranges, where), [twin]


def random_network(rng, problem, points):
    """A form, a deep network, no units, random ones, or ones fitted to f, whose error is left after cancellation."""
    domain, kind = problem.domain, rng.integers(6)
    is_ordinary = max(-domain.low.min(), domain.high.max()) < 5
    if is_ordinary and rng.spawn(1)[0].random() < FORMS:
        return forms.random_form(rng, problem, points)
    if is_ordinary and rng.random() < DEEP:
        return examples.deep_network(rng, len(domain), len(problem.formulas))
    middle = domain.low / 2 + domain.high / 2
    radius = np.maximum(domain.high / 2 - domain.low / 2, pick(rng, [1e-12, 1.0]) * (np.abs(middle) + 1e-280))
    activation = pick(rng, [*examples.ACTIVATIONS, "logistic", None, None])
    neurons, steepness = int(rng.integers(1, 6)) if kind else 0, pick(rng, [0.5, 1, 2, 2, 30, 1e7])
    network = examples.network(rng, len(domain), neurons, activation, len(problem.formulas), middle, radius, steepness)
    f, units = problem.sample(points), np.column_stack([network.hidden(points).T, np.ones(len(points))])
    if kind > 1 and len(points) and np.isfinite(f).all() and np.isfinite(units).all():
        fit = np.linalg.lstsq(units, f, rcond=1e-7)[0]
        return replace(network, coefficients=fit[:-1].T, offset=fit[-1])
    return network if kind else replace(network, offset=0 * network.offset)


def random_inequalities(rng, errors, truth):
    """An inequality for each output, two-sided or on either side, strict or not; and the signs of each one's score."""
    inequalities, sides = [], []
    for output, error in enumerate(errors):
        signs = pick(rng, [(1, -1), (1, -1), (1,), (-1,)])
        threshold = random_threshold(rng, truth.highest(output, signs), 0.4)
        expression = error if signs[0] > 0 else -error
        inequalities.append(Inequality(expression, threshold, two_sided=len(signs) == 2, strict=rng.random() < 0.5))
        sides.append(signs)
    return tuple(inequalities), sides


def definedness(problem, enclose_boxes):
    try:
        defined.require_defined(problem, enclose_boxes, Patience(60))
    except InputError:
        return "undefined"
    except NotReached:
        return "unknown"
    return "defined"


def is_defined(problem, counts):
    """Whether the prover shows it. The checker must not show the opposite."""
    said = definedness(problem, enclose.enclose_boxes)
    again = definedness(problem, functions.enclose_boxes)
    require({said, again} != {"defined", "undefined"}, f"to the prover f is {said}, to the checker {again}")
    counts[f"problems with f {said}"] += 1
    return said == "defined"


def count_structure(problem, network, counts):
    """Count the problems whose first error the prover takes apart, by kind."""
    counts["problems in four to six variables"] += len(problem.domain) > 3
    boxes = defined.Boxes(problem.domain, enclose.enclose_boxes, Patience(1000))
    if found := decomposed(errors_of(problem, network)[0], boxes):
        kind = "Gaussians paired" if isinstance(network, RBFNetwork) else "a slip" if found.slip else "no slip"
        counts[f"problems taken apart, with {kind}"] += 1


def count_closed(problem, counts):
    names = {"root": "a root", "integral": "an integral", "where": "pieces", "special": "a special function"}
    counts.update({f"problems with {names[node.op]}" for node in every_node(problem.formulas) if node.op in names})


def put_claims(rng, counts, show):
    network = twins = None
    if is_closed(rng):
        problem, twins = closed_problem(rng)
    elif rng.random() < STRUCTURED:
        problem, network = pick(rng, [examples.sum_of_ridges] * 3 + [examples.near_gaussians])(rng)
    else:
        problem = random_problem(rng)
    show(problem.function, problem.domain)
    if not is_defined(problem, counts):
        return
    domain = problem.domain
    corners = np.array(list(itertools.product(*zip(domain.low, domain.high, strict=True))))
    points = np.vstack([corners, rng.uniform(domain.low, domain.high, (300, len(domain)))])
    points = points[domain.seems_to_hold(points)]
    try:
        network = network or random_network(rng, problem, points)
    except InputError:  # its parameters overflowed
        network = Network(np.zeros((0, len(domain))), [], np.zeros((len(problem.formulas), 0)))
    is_deep = not network.has_allowance
    arithmetic = pick(rng, ["exact", "float32"]) if is_deep else "exact"
    counts[f"problems in {arithmetic} arithmetic"] += 1
    counts.update(f"problems with {part}" for part in forms.parts_of(network))
    count_structure(problem, network, counts)
    count_closed(problem, counts)
    show(network, arithmetic, "" if is_deep else {name: np.asarray(a).tolist() for name, a in vars(network).items()})
    truth = Truth(problem, twins or problem.texts, network, arithmetic)
    extremes = peaks(rng, domain, lambda x: network.sample(x) - problem.sample(x), network.outputs, points)
    seams = np.clip([[0.3] * len(domain), [0.5] * len(domain)], domain.low, domain.high) if twins else []
    for point in [*points[:10], *extremes, *seams, *joints(rng, network, domain)]:
        truth.at(point)
    counts["problems where flint sees no value"] += not truth.highest(0, (1, -1)).is_finite()
    confirm_all(truth, list(verdicts(rng, truth, counts, show)), network.outputs)


def work_for(problem):
    """One model of a root or the like costs as much as many of an elementary formula."""
    is_costly = any(node.op in ("root", "integral", "special") for node in every_node(problem.formulas))
    return PROVER_WORK * (4 if is_costly else 1)


def verdicts(rng, truth, counts, show):
    """Put claims to the prover, and some of them to the checker. The truth learns of the points that they name."""
    problem, network, work = truth.extended, truth.network, work_for(truth.extended)
    errors = errors_of(problem, network, truth.arithmetic)
    for turn in range(CLAIMS):
        if turn:
            inequalities, sides = random_inequalities(rng, errors, truth)
            claim = Statement(problem, inequalities)
            attempt = prove(problem.domain, inequalities, Patience(), most_work=work)
        else:  # The first claim is made as a user's is, with room for rounding.
            sides = [(1, -1)] * network.outputs
            eps = [random_threshold(rng, max(truth.highest(k, (1, -1)), 0), 0) for k in range(network.outputs)]
            arithmetic = "float64" if network.has_allowance else truth.arithmetic
            eps = tuple(Fraction(11, 10) * e for e in eps)
            attempt, claim = certify(problem, network, eps, arithmetic, Patience(), most_work=work)
        if attempt.outcome.status == "undecided":  # Its bounds are tested all the same, but it takes the longest.
            work = max(work / 3, PROVER_WORK / 10)
        counts["claims"] += 1
        counts[f"prover {attempt.outcome.status}"] += 1
        for point in attempt.suspects[:2].tolist():
            truth.at(point)
        if claim is None:
            continue
        show([(float(i.threshold), i.strict) for i in claim.inequalities], sides, attempt.outcome)
        yield Verdict(attempt.outcome, claim.inequalities, sides, "prover")
        if turn < CHECKED:
            outcome = check(claim, attempt.grid.splits() if attempt.grid else (), Patience(CHECKER_LOOKS))
            counts[f"checker {outcome.status}"] += 1
            show("checker:", outcome)
            require(turn or "allowance" not in outcome.reason, f"the checker says: {outcome.reason}")
            if outcome.witness:
                truth.at(outcome.witness)
            yield Verdict(outcome, claim.inequalities, sides, "checker")


trial = functools.partial(trial_of, put_claims)


if __name__ == "__main__":
    sys.exit(main(trial, __doc__))
