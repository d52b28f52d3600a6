"""What python-flint knows of a claim at some points, and how a verdict is held to that."""

import functools
import itertools
import math
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import examples
import forms
import numpy as np
import oracle
from examples import pick
from runner import require

from constructive.claims.deep_network import placeholders
from constructive.claims.inequality import Inequality, Outcome
from constructive.formula import parse
from constructive.formula.closed import every_node
from constructive.formula.sample import sample_vector


class Verdict(NamedTuple):
    outcome: Outcome
    inequalities: tuple[Inequality, ...]
    sides: list[tuple[int, ...]]
    engine: str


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


def joints(rng, network, domain, most=4):
    """The floats on both sides of some joints of the network's tables, found by bisection along the diagonal."""
    found = []
    for argument, table in forms.tables_in(network):
        at = functools.partial(sample_vector, argument, [x.value for x in placeholders(network.inputs)])
        edges = rng.permutation(table.edges)[:most, None]
        low, high = (np.tile(corner, (len(edges), 1)) for corner in (domain.low, domain.high))
        for _ in range(60):
            middle = low / 2 + high / 2
            is_before = (at(middle) < edges) == (at(low) < edges)
            low, high = np.where(is_before, middle, low), np.where(is_before, high, middle)
        found += [*low, *high]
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
