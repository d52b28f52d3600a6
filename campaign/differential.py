"""Random claims, put to the prover and the checker and held to python-flint.

    python campaign/differential.py --claims 100000

Problem number k depends on the seed and k alone, and work is capped by counting, so a run is repeatable:
`--only k` shows one problem. The exit code is 1 if anything false was said, or anything crashed.
"""

import argparse
import contextlib
import itertools
import math
import sys
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import examples
import oracle
from examples import Patience, pick

from constructive.checker import check, intervals
from constructive.claims import defined
from constructive.claims.claim import Claim
from constructive.claims.network import Network
from constructive.claims.problem import Problem
from constructive.errors import InputError, NotReached
from constructive.formula import parse
from constructive.prover import certify, enclose, prove

CLAIMS = 12  # on one problem
PROVER_WORK = 0.012
CHECKER_LOOKS = 400
WHERE = ("{0}^2 + {1}^2 <= 1", "{0} + {1} <= 1", "{0} <= {1}", "{0}*{1} >= 0.1", "abs({0} - 0.3) >= {1}/4")


class Fault(Exception):
    """The product said something false."""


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


def random_network(rng, problem, points):
    """No units, random ones, or random ones fitted to f, whose error is what is left after cancellation."""
    domain, kind = problem.domain, rng.integers(6)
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


def peaks(rng, problem, network, points):
    """For each output, the point where the error seems largest, found by closing in on it."""
    domain, found = problem.domain, []
    for output in range(network.outputs if len(points) else 0):
        near = points
        for reach in 6.0 ** -np.arange(1, 12):
            best = near[np.fmax(np.abs(network(near) - problem.sample(near))[:, output], 0).argmax()]
            near = best + reach * (domain.high - domain.low) * rng.uniform(-1, 1, (64, len(domain)))
            near = near.clip(domain.low, domain.high)
            near = np.vstack([best, near[domain.seems_to_hold(near)]])
        found.append(best)
    return found


class Truth:
    """What flint knows of the error: `least` has a value that each output's error certainly reaches."""

    def __init__(self, problem, network):
        # The formulas as typed, so that the continuous extension is under test too.
        self.problem = replace(problem, formulas=tuple(parse(text, problem.domain.names) for text in problem.texts))
        self.extended, self.network = problem, network
        self.ends = [[oracle.value(end, {}) for end in pair] for pair in problem.domain.ends]
        self.least, self.seen = [oracle.ball(0)] * network.outputs, {}

    def at(self, point):
        """The sizes of the errors, and the inequalities' values. The float nearest to an end stands for that end."""
        point = tuple(point)
        if point not in self.seen:
            x = [low if t < low else high if t > high else t for t, (low, high) in zip(point, self.ends, strict=True)]
            values = dict(zip(self.problem.domain, x, strict=True))
            margins = [oracle.value(g, values) for g in self.problem.domain.constraints]
            errors = [oracle.ball(math.nan)] * len(self.least)
            try:
                errors = list(map(abs, oracle.errors(self.problem, self.network, x)))
            except oracle.Undefined:
                continued = self.problem.formulas != self.extended.formulas
                require(continued or not all(g >= 0 for g in margins), f"f is said to be defined at {point}")
            if all(g >= 0 for g in margins):
                self.least = [e.lower() if e > old else old for e, old in zip(errors, self.least, strict=True)]
            self.seen[point] = errors, margins
        return self.seen[point]

    def confirm(self, outcome, limits, engine):
        """The prover's claim is < and the checker's is <=."""
        for least, upper, limit in zip(self.least, outcome.upper, limits, strict=True):
            require(not least > upper and not math.isnan(upper), f"{engine}: false upper bound in {outcome}")
            broken = least >= limit if engine == "prover" else least > limit
            require(not (broken and outcome.status == "proved"), f"{engine}: false proof at {limits}")
        if outcome.status == "refuted":
            domain, (errors, margins) = self.problem.domain, self.at(outcome.witness)
            inside = ((domain.low <= outcome.witness) & (outcome.witness <= domain.high)).all()
            require(inside and not any(g < 0 for g in margins), f"{engine}: the witness is outside, {outcome}")
            kept = [e < limit if engine == "prover" else e <= limit for e, limit in zip(errors, limits, strict=True)]
            require(not all(kept), f"{engine}: false witness at {limits}, {outcome}")


def random_limit(rng, least, close):
    """`close` is the chance of a limit within a few ulps of the error."""
    error = min(float(least), 1e308)
    if rng.random() < close:
        limit = error + math.ulp(error) * int(rng.integers(-4, 9))
    else:
        limit = error * (1 + pick(rng, [-1, 1, 1]) * pick(rng, [1e-14, 1e-12, 1e-9, 1e-6, 1e-3, 0.03, 0.5]))
    return limit if limit > 0 else pick(rng, [5e-324, 1e-300, 1e-15])


def definedness(problem, enclose_boxes):
    try:
        defined.require_defined(problem, enclose_boxes, Patience(60))
    except InputError:
        return "undefined"
    except NotReached:
        return "unknown"
    return "defined"


def put_claims(rng, problem, counts, show):
    said = definedness(problem, enclose.enclose_boxes)
    again = definedness(problem, intervals.enclose_boxes)
    require({said, again} != {"defined", "undefined"}, f"to the prover f is {said}, to the checker {again}")
    counts[f"problems with f {said}"] += 1
    if said != "defined":
        return
    domain = problem.domain
    corners = np.array(list(itertools.product(*zip(domain.low, domain.high, strict=True))))
    points = np.vstack([corners, rng.uniform(domain.low, domain.high, (300, len(domain)))])
    points = points[domain.seems_to_hold(points)]
    try:
        network = random_network(rng, problem, points)
    except InputError:  # its parameters overflowed
        network = Network(np.zeros((0, len(domain))), [], np.zeros((len(problem.formulas), 0)))
    show(network, {name: np.asarray(value).tolist() for name, value in vars(network).items()})
    truth, outcomes = Truth(problem, network), []
    for point in [*points[:10], *peaks(rng, problem, network, points)]:
        truth.at(point)
    work = PROVER_WORK
    for turn in range(CLAIMS):
        limits = tuple(random_limit(rng, least, 0.4 if turn else 0) for least in truth.least)
        if turn:
            proof = prove(problem, network, limits, Patience(), most_work=work)
        else:  # as a user's claim is made, with the allowance for rounding
            limits = tuple(1.1 * limit for limit in limits)
            eps = tuple(map(Fraction, limits))
            proof = certify(problem, network, eps, "float64", Patience(), most_work=work)
        if turn or proof.claim:
            outcomes.append((proof.outcome, limits, "prover"))
        if proof.outcome.status == "undecided":  # its bounds are tested all the same, but it takes the longest
            work = max(work / 3, PROVER_WORK / 10)
        counts["claims"] += 1
        counts[f"prover {proof.outcome.status}"] += 1
        for point in proof.suspects[:2].tolist():
            truth.at(point)
        show(limits, proof.outcome)
        if proof.claim or turn == 1:
            claim = proof.claim or Claim(problem, network, tuple(2 * Fraction(x) for x in limits), limits, "exact")
            outcome = check(claim, proof.grid.splits() if proof.grid else (), Patience(CHECKER_LOOKS))
            outcomes.append((outcome, claim.bound, "checker"))
            counts[f"checker {outcome.status}"] += 1
            show("checker:", outcome)
            require(not (proof.claim and "allowance" in outcome.reason), f"the checker says: {outcome.reason}")
            if outcome.witness:
                truth.at(outcome.witness)
    for outcome, limits, engine in outcomes:
        truth.confirm(outcome, limits, engine)
    lower = np.max([outcome.lower for outcome, _, _ in outcomes], axis=0)
    upper = np.min([outcome.upper for outcome, _, _ in outcomes], axis=0)
    require((lower <= upper).all(), f"the verdicts disagree: the error is at least {lower} and at most {upper}")
    counts["problems where flint sees no error"] += not any(least > 0 for least in truth.least)


def trial(seed, number, show=lambda *_: None):
    """Counts of what happened on one problem, and the fault if there was one."""
    rng, counts = np.random.default_rng([seed, number]), Counter()
    try:
        with np.errstate(all="ignore"), contextlib.suppress(NotReached):
            problem = random_problem(rng)
            show(problem.function, problem.domain)
            put_claims(rng, problem, counts, show)
    except Fault as fault:
        return counts, f"FALSE in problem {number}: {fault}"
    except InputError:
        counts["problems refused"] += 1
    except Exception:
        return counts, f"CRASH in problem {number}: {traceback.format_exc(limit=-2)}"
    return counts, None


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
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
    sys.exit(main())
