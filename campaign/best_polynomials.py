"""Random best polynomials, with weights, gaps and chosen powers. Both ends of each error are held to python-flint.

python campaign/best_polynomials.py --claims 500
"""

import functools
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
from scipy.optimize import linprog

sys.path.insert(0, str(Path(__file__).parent))
sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import examples
import oracle
from examples import pick
from runner import main, require, trial_of
from truth import peaks

from constructive import best_polynomial
from constructive.api.enclosure import exact
from constructive.errors import NotReached
from constructive.formula import parse

SECONDS = 10  # for one polynomial
RANGES = [(0, 1), (-1, 1), (-1, 1), ("0.1", "0.7"), ("-1/3", "pi/2"), (1, 2)]
SHAPES = ("{} + sin(2*x)", "{}*exp(x/3)", "cos({}) + abs(x)", "{} + cos(x) + 1e-3*exp(-((x - 0.3)*1e4)^2)")
WEIGHTS = ("1", "1 + 5*x^2", "x", "exp(-3*x)", "abs(x - 0.3)", "1/f", "1/f", "1/f")
WHERE = ((), (), (), "abs(x - 0.5) >= 0.125", "abs(x) >= 0.25")


def put_claims(rng, counts, show):
    counts["claims"] += 1
    text = pick(rng, SHAPES).format(examples.formula_text(rng, "x", rng.integers(3), extreme=0))
    degree, weight, where, root = int(rng.integers(1, 9)), pick(rng, WEIGHTS), pick(rng, WHERE), None
    powers = list(range(degree + 1)) if rng.random() < 0.6 else sorted(rng.permutation(9)[: degree // 2 + 1].tolist())
    if weight == "1/f":  # f keeps one sign, or has one root, at which the weight has a pole.
        root = pick(rng, [None, Fraction(0), Fraction(1, 2) if 0 in powers else None])
        text = f"2 + sin({text})" if root is None else f"(x - {root})*(2 + sin({text}))"
    ranges = {"x": pick(rng, RANGES)}
    show(text, powers, ranges, weight, where)
    try:
        best = best_polynomial(text, powers, ranges, weight=weight, where=where, atol=1e-30, timeout=SECONDS)
    except NotReached as error:
        show(error)
        counts["polynomials not reached"] += 1
        return
    show(best)
    counts.update(["polynomials", "polynomials with a weight"][: 1 + (weight != "1")])
    require(not any(c for k, c in enumerate(best.coefficients) if k not in powers), "the polynomial has other powers")
    domain, f, w = best.problem.domain, parse(text), parse(weight.replace("1/f", f"1/({text})"))
    lower, upper = (oracle.ball(exact(end)) for end in (best.lower, best.upper))
    low, high = (oracle.value(end, {}) for end in domain.ends[0])

    def is_inside(x):
        return low <= oracle.ball(x) <= high and all(oracle.value(g, {"x": x}) >= 0 for g in domain.constraints)

    def weight_and_error(x):
        """NaN means that flint cannot tell, as at 0/0."""
        try:
            size, target = oracle.values([w, f], {"x": x})
        except oracle.Undefined:
            return oracle.ball(np.nan), oracle.ball(np.nan)
        return size, size * (oracle.ball(sum(c * x**k for k, c in enumerate(best.coefficients))) - target)

    def sampled(x):
        return domain.sample(w, x)[:, None] * (best(x) - best.problem.sample(x))

    points = np.vstack([[0.3], domain.low, domain.high, rng.uniform(domain.low, domain.high, (1000, 1))])
    points = points[domain.seems_to_hold(points)].clip(domain.low, domain.high)
    tried = [*best.points, *(Fraction(x) for (x,) in [*points[:10], *peaks(rng, domain, sampled, 1, points)])]
    for x in filter(is_inside, tried):
        require(not abs(weight_and_error(x)[1]) > upper, f"false upper bound at {float(x)}")

    at_points = list(map(weight_and_error, best.points))
    if best.lower and all(error.is_finite() for _, error in at_points):
        require(not any(oracle.ball(x) < low or oracle.ball(x) > high for x in best.points), "a point is outside")
        # A rival must keep the root, or its error would have no bound.
        moves = [[x**k - (0 if root is None else root**k) for k in powers] for x in best.points]
        errors = rivals_errors(at_points, moves, float(best.lower))
        require(not all(abs(e) < lower for e in errors), "false lower bound")
        counts["lower bounds that met a rival"] += 1


def rivals_errors(at_points, moves, unit):
    """The errors at the points, once a linear programme has added the sum of the moves that makes them least."""
    columns = np.array(
        [[float(size * oracle.ball(m)) for m in row] for (size, _), row in zip(at_points, moves, strict=True)]
    )
    errors, ones = np.array([float(error) / unit for _, error in at_points]), np.ones((len(moves), 1))
    cost, rows = [0] * len(moves[0]) + [1], np.block([[columns, -ones], [-columns, -ones]])
    solution = linprog(cost, rows, np.append(-errors, errors), bounds=(None, None)).x
    amounts = np.zeros(len(moves[0])) if solution is None else unit * solution[:-1]
    return [
        e + size * oracle.dot(amounts, map(oracle.ball, row)) for (size, e), row in zip(at_points, moves, strict=True)
    ]


trial = functools.partial(trial_of, put_claims)

if __name__ == "__main__":
    sys.exit(main(trial, __doc__))
