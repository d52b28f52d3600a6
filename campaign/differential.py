"""Random claims, put to the prover and the checker and held to python-flint.

    python campaign/differential.py --claims 100000

Problem number k depends on the seed and k alone, and work is capped by counting, so a run is repeatable:
`--only k` shows one problem. The exit code is 1 if anything false was said, or anything crashed.
"""

import argparse
import contextlib
import functools
import itertools
import math
import sys
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import examples
import oracle
from examples import Patience, pick

from constructive.checker import check
from constructive.checker.kernel import functions
from constructive.claims import defined
from constructive.claims.claim import errors_of
from constructive.claims.deep_network import DeepNetwork
from constructive.claims.inequality import Inequality, Outcome
from constructive.claims.network import Network, RBFNetwork
from constructive.claims.problem import Problem
from constructive.claims.structure import decomposed
from constructive.errors import InputError, NotReached
from constructive.formula import parse
from constructive.formula.closed import every_node
from constructive.prover import certify, enclose, prove

CLAIMS = 12  # on one problem
CHECKED = 3  # of those go to the checker too
PROVER_WORK = 0.012
CHECKER_LOOKS = 400
STRUCTURED = 0.25  # the share of sums and ridges, or of Gaussians, with networks that match them
CLOSED = 0.1  # the share of formulas with roots, integrals, pieces or special functions
DEEP = 0.3  # the share of deep networks, where the domain is of ordinary size
WHERE = ("{0}^2 + {1}^2 <= 1", "{0} + {1} <= 1", "{0} <= {1}", "{0} < 0.5", "{0}*{1} >= 0.1", "abs({0} - 0.3) >= {1}/4")


class Fault(Exception):
    """The product said something false."""


class Statement(NamedTuple):
    """Any inequalities, in the form of a claim that the checker takes."""

    problem: Problem
    inequalities: tuple[Inequality, ...]
    arithmetic: str = "exact"
    refutation: str = "the claim fails at the witness"


def require(condition, what):
    if not condition:
        raise Fault(what)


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
    """A deep one, or no units, random ones, or random ones fitted to f, whose error is left after cancellation."""
    domain, kind = problem.domain, rng.integers(6)
    if max(-domain.low.min(), domain.high.max()) < 5 and rng.random() < DEEP:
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


def peaks(rng, domain, sample, outputs, points):
    """For each column of `sample`, the points where it seems highest and lowest, found by closing in on them."""
    found = []
    for output, sign in itertools.product(range(outputs if len(points) else 0), (1, -1)):
        near = points
        for reach in 6.0 ** -np.arange(1, 12):
            best = near[np.fmax(sign * sample(near)[:, output], -np.inf).argmax()]
            near = best + reach * (domain.high - domain.low) * rng.uniform(-1, 1, (64, len(domain)))
            near = near.clip(domain.low, domain.high)
            near = np.vstack([best, near[domain.seems_to_hold(near)]])
        found.append(best)
    return found


class Truth:
    """What flint knows of G − f at some points, for the exact G and for real evaluations in `arithmetic`."""

    def __init__(self, problem, texts, network, arithmetic):
        # The formulas as typed, or their twins, so that the continuous extension is under test too.
        self.problem = replace(problem, formulas=tuple(parse(text, problem.domain.names) for text in texts))
        self.extended, self.network, self.arithmetic = problem, network, arithmetic
        self.ends = [[oracle.value(end, {}) for end in pair] for pair in problem.domain.ends]
        self.seen = {}
        self.reached = []  # errors that certainly occur, one list for each evaluation at a point of the domain

    def clamped(self, point):
        """The point by variable. The float nearest to an end stands for it."""
        ranges = zip(self.problem.domain, point, self.ends, strict=True)
        return {name: low if t < low else high if t > high else t for name, t, (low, high) in ranges}

    def at(self, point):
        """The errors of each evaluation, and the constraints' values."""
        point = tuple(point)
        if point not in self.seen:
            values = self.clamped(point)
            margins = [oracle.value(g, values) for g in self.problem.domain.constraints]
            inside = all(g >= 0 for g in margins)
            try:
                evaluations = [oracle.errors(self.problem, self.network, list(values.values()))]
                if self.arithmetic == "float32":
                    f = oracle.values(self.problem.formulas, values)
                    for summation in examples.SUMMATIONS:
                        outputs = examples.in_float32(self.network, point, summation)
                        evaluations.append([g - y for g, y in zip(outputs, f, strict=True)])
            except oracle.Undefined:
                continued = any(node.op in ("limit", "xlogx") for node in every_node(self.extended.formulas))
                require(continued or not inside, f"f is said to be defined at {point}")
                evaluations = [[oracle.ball(math.nan)] * self.network.outputs]
            self.reached += evaluations if inside else []
            self.seen[point] = evaluations, margins
        return self.seen[point]

    def highest(self, output, signs):
        """A value that the score of this output certainly reaches, where the score is the largest of sign·(G − f)."""
        scores = (sign * errors[output] for errors in self.reached for sign in signs)
        return max((score.lower() for score in scores if score.is_finite()), default=oracle.ball(-math.inf))

    def confirm(self, outcome, inequalities, sides, engine):
        """Hold an outcome to what is known. `sides` has the signs that make each inequality's score."""
        for output, (inequality, signs) in enumerate(zip(inequalities, sides, strict=True)):
            reached, upper = self.highest(output, signs), outcome.upper[output]
            require(not reached > upper and not math.isnan(upper), f"{engine}: false upper bound in {outcome}")
            is_false = outcome.status == "proved" and breaks(reached, inequality)
            require(not is_false, f"{engine}: false proof at {float(inequality.threshold)!r}")
        if outcome.status == "refuted":
            domain, (evaluations, margins) = self.problem.domain, self.at(outcome.witness)
            inside = ((domain.low <= outcome.witness) & (outcome.witness <= domain.high)).all()
            for constraint, g in zip(domain.constraints, margins, strict=True):
                inside &= not (g <= 0 if constraint in domain.strict else g < 0)
            require(inside, f"{engine}: the witness is outside, {outcome}")
            for errors in evaluations:
                claims = zip(errors, inequalities, sides, strict=True)
                kept = [meets(sign * error, inequality) for error, inequality, signs in claims for sign in signs]
                require(not all(kept), f"{engine}: false witness, {outcome}")


def breaks(score, inequality):
    """Whether the score certainly breaks the inequality."""
    threshold = oracle.ball(inequality.threshold)
    return score >= threshold if inequality.strict else score > threshold


def meets(score, inequality):
    """Whether the score certainly meets the inequality."""
    threshold = oracle.ball(inequality.threshold)
    return score < threshold if inequality.strict else score <= threshold


def random_threshold(rng, reached, close):
    """`close` is the chance of a threshold within a few ulps of the score that is reached."""
    score = min(max(float(reached), -1e308), 1e308)
    if rng.random() < close:
        return Fraction(score) + Fraction(math.ulp(score)) * int(rng.integers(-8, 17)) / 2
    distance = pick(rng, [-1, 1, 1]) * pick(rng, [1e-14, 1e-12, 1e-9, 1e-6, 1e-3, 0.03, 0.5])
    return Fraction(score + distance * abs(score) if score else pick(rng, [5e-324, 1e-300, 1e-15]))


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
    is_deep = isinstance(network, DeepNetwork)
    arithmetic = pick(rng, ["exact", "float32"]) if is_deep else "exact"
    counts[f"problems with a deep network in {arithmetic}"] += is_deep
    count_structure(problem, network, counts)
    count_closed(problem, counts)
    show(network, arithmetic, "" if is_deep else {name: np.asarray(a).tolist() for name, a in vars(network).items()})
    truth = Truth(problem, twins or problem.texts, network, arithmetic)
    extremes = peaks(rng, domain, lambda x: network.sample(x) - problem.sample(x), network.outputs, points)
    seams = np.clip([[0.3] * len(domain), [0.5] * len(domain)], domain.low, domain.high) if twins else []
    for point in [*points[:10], *extremes, *seams]:
        truth.at(point)
    counts["problems where flint sees no value"] += not truth.highest(0, (1, -1)).is_finite()
    confirm_all(truth, list(verdicts(rng, truth, counts, show)), network.outputs)


def confirm_all(truth, said, outputs):
    """Hold the verdicts to the truth, and to each other."""
    for verdict in said:
        truth.confirm(*verdict)
    for output in range(outputs):
        for signs in ((1, -1), (1,), (-1,)):
            outcomes = [verdict.outcome for verdict in said if verdict.sides[output] == signs]
            lower = max((outcome.lower[output] for outcome in outcomes), default=-math.inf)
            upper = min((outcome.upper[output] for outcome in outcomes), default=math.inf)
            require(lower <= upper, f"the verdicts disagree: a score is at least {lower} and at most {upper}")


class Verdict(NamedTuple):
    outcome: Outcome
    inequalities: tuple[Inequality, ...]
    sides: list[tuple[int, ...]]
    engine: str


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


def trial_of(put_claims, seed, number, show=lambda *_: None):
    """Counts of what happened on one problem, and the fault if there was one."""
    rng, counts = np.random.default_rng([seed, number]), Counter()
    try:
        with np.errstate(all="ignore"), contextlib.suppress(NotReached):
            put_claims(rng, counts, show)
    except Fault as fault:
        return counts, f"FALSE in problem {number}: {fault}"
    except InputError:
        counts["problems refused"] += 1
    except Exception:
        return counts, f"CRASH in problem {number}: {traceback.format_exc(limit=-2)}"
    return counts, None


trial = functools.partial(trial_of, put_claims)


def main(trial, description):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--claims", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, help="processes; one for each core by default")
    parser.add_argument("--only", type=int, metavar="K", help="show problem K, and run no other")
    options = parser.parse_args()
    if options.only is not None:
        return trial(options.seed, options.only, print)[1]
    total, started = Counter(faults=0), 0
    with ProcessPoolExecutor(options.jobs, initializer=threadpool_limits, initargs=(1,)) as pool:
        while total["claims"] < options.claims and total["faults"] < 100:
            numbers = range(started, started + min(1000, math.ceil((options.claims - total["claims"]) / CLAIMS)))
            for counts, fault in pool.map(trial, itertools.repeat(options.seed), numbers):
                total.update(counts, faults=bool(fault))
                if fault:
                    print(fault, flush=True)
            started = numbers.stop
            print(f"{total['claims']:,} claims so far", file=sys.stderr)
    for name, count in sorted(total.items()):
        print(f"{count:9,} {name}")
    return bool(total["faults"])


if __name__ == "__main__":
    sys.exit(main(trial, __doc__))
