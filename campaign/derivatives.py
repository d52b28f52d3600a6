"""Random claims with derivatives and named networks, put to both engines and held to python-flint's series.

python campaign/derivatives.py --claims 10000
"""

import contextlib
import functools
import itertools
import math
import sys
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
from flint import arb

sys.path.insert(0, str(Path(__file__).parent))
sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import differential
import examples
import oracle
import series
from examples import Patience, pick
from runner import main, require, trial_of
from truth import Truth, Verdict, confirm_all, peaks, random_threshold

from constructive.checker import check
from constructive.claims.claim import Proposition
from constructive.claims.domain import Domain
from constructive.formula import parse
from constructive.formula.derivative import has_jumps
from constructive.formula.parser import parse_inequality
from constructive.formula.table import SOFTPLUS
from constructive.formula.tree import walk
from constructive.prover import prove

CLAIMS = 6  # on one problem
CHECKED = 2  # of those go to the checker too
CHECKER_LOOKS = 1500
RANGES = [(0, 1), (-1, 1), (-1, 1), ("0.1", "0.7"), ("-1/3", "pi/2"), (1, 2), (-2, "0.5"), ("0.5", "0.5")]
SMOOTH = ("tanh", "logistic", "atan", "erf", "sin(t)", SOFTPLUS, "t/(1 + exp(-t))", "t*(1 + erf(t/sqrt(2)))/2")
KINKED = ("relu", "relu", "ramp", "max(t, t/8)", "t/(1 + abs(t))", "max(0, t) + expm1(min(0, t))", "tanh")
KINKS = ("abs({0} - 0.5)", "max({0}, {1}^2)", "relu({0} - {1})", "clip(2*{0}, -1, 1)*{1}", "abs({0})*{0}", "abs({1})")
QUOTIENTS = ("sin({0})/{0}", "(1 - cos({0}))/{0}^2", "expm1({0} - 0.5)/({0} - 0.5)", "(1/{0} - 1/expm1({0}))")
QUOTIENTS += ("sin({0})*abs({0} - 0.5)/{0}", "{0}/sinh({0})")
WHERE = (*differential.WHERE[:4], "V <= 0.5", "diff(V, {0}) >= -0.3", "diff(abs({0} - 0.5), {0}) + {1} >= 0")
# At a kink or at 0/0 the truth is read a step to each side. The slack, relative and absolute, covers that step.
STEP, SLACK = arb(2) ** -200, 2.0**-70
SLANT = (1, 0.7183, -0.4142)  # the step's direction, which runs along no kink


def random_network(rng, inputs, outputs, activations):
    kind = pick(rng, ["shallow", "shallow", "Gaussian", "deep", "deep"])
    if kind == "deep":
        return kind, examples.deep_network(rng, inputs, outputs, activations)
    activation = None if kind == "Gaussian" else pick(rng, activations)
    network = examples.network(rng, inputs, int(rng.integers(1, 5)), activation, outputs)
    if activation and rng.random() < 0.5:  # Its kinks then pass through the points that are tried.
        network = replace(network, weights=network.weights.round(), biases=(2 * network.biases).round() / 2)
    return kind, network


def random_operand(rng, names, may_kink):
    """What is differentiated: a formula, a network, or one within the other."""

    def part():
        x, y = pick(rng, names), pick(rng, names)
        kind = pick(rng, ["formula", "formula", "quotient", "kink" if may_kink or rng.random() < 0.1 else "formula"])
        if kind == "formula":
            return examples.formula_text(rng, names, rng.integers(3), extreme=0)
        return pick(rng, QUOTIENTS if kind == "quotient" else KINKS).format(x, y)

    def arguments(term):
        return ", ".join(f"{x} + {term()}/4" for x in names)

    forms = [
        lambda: f"{part()} {pick(rng, '+*')} {part()} + {'*'.join(names)}",
        lambda: "V",
        lambda: f"V*({part()}) - K[{rng.integers(2)}]^2",
        lambda: f"V({arguments(lambda: f'tanh({part()})')})",
        lambda: f"V({arguments(lambda: f'K[{rng.integers(2)}]')}) - V",
        lambda: f"{pick(rng, ['max', 'min']) if may_kink else 'hypot'}(V, K({', '.join(names[::-1])})[1])",
    ]
    return forms[pick(rng, [0, 0, 1, 1, 2, 3, 4, 5])]()


def random_form(rng, names, order):
    """A text with derivatives of {0}."""
    u, x, y = "{0}", pick(rng, names), pick(rng, names)
    if order == 1:
        along_a_field = " + ".join(f"diff({u}, {name})*cos({pick(rng, names)})" for name in names)
        return pick(rng, [f"diff({u}, {x})", f"diff({u}, {x})", f"diff({u}, {x})^2 - {y}", along_a_field])
    return pick(rng, [f"diff({u}, {x}, {order})", f"diff({u}, {x}, {y})", f"diff({u}, {x}, 2) - diff({u}, {y})"])


class ExpressionTruth(Truth):
    """What flint knows of one expression at some points. At a kink it has a value from each side."""

    def __init__(self, problem, text, networks):
        domain = problem.domain
        self.problem, self.networks, self.formula = problem, networks, parse(text, domain.names, networks)
        self.margins = [g for text in domain.where for g in parse_inequality(text, domain.names, networks)]
        self.ends = [[oracle.value(end, {}) for end in pair] for pair in domain.ends]
        self.seen, self.reached, self.singular = {}, [], 0

    def at(self, point):
        point = tuple(point)
        if point not in self.seen:
            values = {name: oracle.ball(x) for name, x in self.clamped(point).items()}
            margins = [functools.reduce(arb.min, self.sides(g, values)) for g in self.margins]
            evaluations = [[side] for side in self.sides(self.formula, values)]
            if all(g >= 0 for g in margins):
                self.reached += evaluations
                self.singular += len(evaluations) > 1 and evaluations[0][0].is_finite()
                self.require_no_jump_is_differentiated(values)
            self.seen[point] = evaluations, margins
        return self.seen[point]

    def sides(self, formula, values, direction=SLANT):
        """The value, or else those a step to each side. NaN means that flint cannot tell."""
        if (exact := self.value(formula, values)).is_finite():
            return [exact]
        steps = ([side * STEP * slope for slope in direction] for side in (1, -1))
        near = (self.value(formula, {x: values[x] + h for x, h in zip(values, step, strict=False)}) for step in steps)
        return [y + arb(0, SLACK) * (1 + abs(y)) for y in near]

    def value(self, formula, values):
        with contextlib.suppress(series.NoSeries, oracle.Undefined):
            return series.value(formula, values, self.networks)
        return arb(math.nan)

    def require_no_jump_is_differentiated(self, values):
        for node in walk([self.formula]):
            if node.op == "diff" and node.args[0].op == "diff":
                sides = self.sides(node.args[0], values, [name == node.args[1].value for name in values])
                jump = abs(sides[0] - sides[-1])
                require(not jump > 0, f"{node} is said to exist across a jump, at {values}")


def points_to_try(rng, problem):
    """Corners, points on the usual kinks and quotients, and the highest and lowest of many samples."""
    domain = problem.domain
    marks = [np.clip([low, high, 0, 0.5], low, high) for low, high in zip(domain.low, domain.high, strict=True)]
    marked = rng.permutation(np.unique(list(itertools.product(*marks)), axis=0))[:10]
    points = np.vstack([marked, rng.uniform(domain.low, domain.high, (300, len(domain)))])
    points = points[domain.seems_to_hold(points)]
    return [*marked, *points[-3:], *peaks(rng, domain, problem.sample, 1, points)]


def put_claims(rng, counts, show):
    names, order = "xyz"[: pick(rng, [1, 1, 1, 2, 2, 2, 3])], pick(rng, [1, 1, 1, 2, 2, 3])
    activations = KINKED if rng.random() < (0.6 if order == 1 else 0.05) else SMOOTH
    drawn = {name: random_network(rng, len(names), outputs, activations) for name, outputs in (("V", 1), ("K", 2))}
    networks = {name: network for name, (_, network) in drawn.items()}
    where = [pick(rng, WHERE).format(names[0], names[-1])] if rng.random() < 0.3 else []
    if differential.is_closed(rng):
        operands = [f"{u}*{names[-1]} + {'*'.join(names)}" for u in examples.twins(rng, names, 0, may_jump=False)]
    else:
        operands = [random_operand(rng, names, may_kink=order == 1)] * 2
    text, twin = map(random_form(rng, names, order).format, operands)
    ranges = {name: pick(rng, RANGES) for name in names}
    show(text, ranges, where, networks)
    problem = Proposition.of([f"{text} <= 0"], Domain(ranges, where, networks), networks).problem
    # Of a comparison between two numbers, either may become the threshold.
    if problem.formulas[0].op == "number" or not differential.is_defined(problem, counts):
        return
    counts.update(f"problems with a {kind} network" for kind in {drawn[name][0] for name in problem.networks})
    counts["problems with a jump"] += has_jumps(problem.formulas)
    counts["problems with a continued quotient"] += any(node.op == "limit" for node in walk(problem.formulas))
    differential.count_closed(problem, counts)
    truth = ExpressionTruth(problem, twin, networks)
    for point in points_to_try(rng, problem):
        truth.at(point)
    if not truth.highest(0, (1, -1)).is_finite():
        counts["problems where flint sees no value"] += 1
        return
    counts["points on a kink or at 0/0"] += truth.singular
    confirm_all(truth, list(verdicts(rng, truth, text, counts, show)), 1)


def verdicts(rng, truth, text, counts, show):
    """Put claims to the prover, and some of them to the checker, as text that a user might write."""
    domain, work = truth.problem.domain, differential.work_for(truth.problem)
    for turn in range(CLAIMS):
        sign, equals = pick(rng, [1, -1]), pick(rng, ["", "="])
        reached = float(truth.highest(0, (sign,)))
        if turn in (1, CLAIMS - 1):
            threshold = random_threshold(rng, reached, 0.4)
        else:  # These are meant to be decided.
            threshold = Fraction(reached + pick(rng, [-1, 1, 1]) * pick(rng, [1e-6, 1e-3, 0.1]) * (abs(reached) + 0.1))
        number = f"({sign * threshold.numerator}/{threshold.denominator})"
        claim = Proposition.of([f"{text} {'<' if sign > 0 else '>'}{equals} {number}"], domain, truth.networks)
        # This is what the text says, whatever the product has made of it.
        meant = (replace(claim.inequalities[0], threshold=threshold, strict=not equals),)
        attempt = prove(domain, claim.inequalities, Patience(), most_work=work)
        outcomes = {"prover": attempt.outcome}
        if attempt.outcome.status == "undecided":
            work = max(work / 3, differential.PROVER_WORK / 10)
        if turn < CHECKED:
            splits = attempt.grid.splits() if attempt.grid else ()
            outcomes["checker"] = check(claim, splits, Patience(CHECKER_LOOKS))
        counts["claims"] += 1
        for point in [*attempt.suspects[:2].tolist(), *(o.witness for o in outcomes.values() if o.witness)]:
            truth.at(point)
        for engine, outcome in outcomes.items():
            counts[f"{engine} {outcome.status}"] += 1
            show(engine, claim.relations, float(sign * threshold), outcome)
            yield Verdict(outcome, meant, [(sign,)], engine)


trial = functools.partial(trial_of, put_claims)

if __name__ == "__main__":
    sys.exit(main(trial, __doc__))
