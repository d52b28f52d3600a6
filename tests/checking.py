"""What the checker's tests share: exact readings of its intervals and models, and claims to put to it."""

import contextlib
import itertools
import math
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import oracle
from examples import pick
from flint import arb
from hypothesis import given, settings
from hypothesis import strategies as st

from constructive.checker import check
from constructive.checker.kernel.formulas import Modeller
from constructive.checker.kernel.intervals import Interval, Unbounded
from constructive.checker.kernel.models import FIELD, MASK, TaylorModel, Value, monomials
from constructive.checker.strategy.peaks import find_peak
from constructive.claims.claim import Approximation
from constructive.claims.network import Network
from constructive.claims.problem import Problem
from constructive.formula.tree import fold, rebuild
from constructive.formula.vectors import Rounding, computed, is_vector
from constructive.runtime.budget import Deadline
from constructive.runtime.multiprecision import fraction

SQUARE = {"x": (0, 1), "y": (0, 1)}


FOREVER = Deadline()
COORDINATES = st.sampled_from([Fraction(-1), Fraction(1), Fraction(0)]) | st.fractions(-1, 1, max_denominator=64)


def comparisons(trial, examples, **strategies):
    """Run a property test whose trial returns how many comparisons it made, and return their total.

    A refusal contains every value, so a containment test means something only if this total is large enough.
    """
    counts = []

    @settings(max_examples=examples)
    @given(st.fixed_dictionaries(strategies))
    def run(arguments):
        counts.append(trial(**arguments))

    run()
    return sum(counts)


def ends(x):
    return fraction(x.lo), fraction(x.hi)


def between(low, high, prec):
    return Interval.of(Fraction(low), prec) | Interval.of(Fraction(high), prec)


def holds(x, true):
    return oracle.within(true, *ends(x))


def polynomial(model, s):
    """The model's polynomial at s, exactly, in units of 2^scale."""
    return sum(c * math.prod(t ** (key >> FIELD * j & MASK) for j, t in enumerate(s)) for key, c in model.terms.items())


def chebyshev_term(key, s):
    """The product of Chebyshev polynomials that has this key, exactly."""
    total = 1
    for j, t in enumerate(s):
        previous, value = t, 1  # T₋₁ = T₁
        for _ in range(key >> FIELD * j & MASK):
            previous, value = value, 2 * t * value - previous
        total *= value
    return total


def extremes(model, s):
    """The least and the largest value that the model allows at s."""
    return [(polynomial(model, s) + side * model.remainder) * Fraction(2) ** model.scale for side in (-1, 1)]


def allows(model, s, true):
    low, high = extremes(model, s)
    return oracle.within(true, low, high) if isinstance(true, arb) else low <= true <= high


def remainder(model):
    return model.remainder * Fraction(2) ** model.scale


def grid(axes, steps):
    return list(itertools.product([Fraction(2 * k, steps) - 1 for k in range(steps + 1)], repeat=axes))


def keys(space):
    return [key for k in range(space.degree + 1) for key in monomials(space.axes, k).keys]


def models(space, bits=20):
    numbers = st.integers(-(2**bits), 2**bits)
    terms = st.dictionaries(st.sampled_from(keys(space)), numbers)
    return st.builds(TaylorModel, st.just(space), terms, st.just(0) | st.integers(0, 2**bits), st.integers(-24, 24))


def modeller(space, box, sides=()):
    """The cell with these (centre, reach) for each variable."""
    variables = {}
    for j, (name, (centre, reach)) in enumerate(box.items()):
        slope = TaylorModel.constant(space, Interval.of(reach, space.prec))
        slope = TaylorModel(space, {space.key(j): c for c in slope.terms.values()}, slope.remainder, slope.scale)
        model = TaylorModel.constant(space, Interval.of(centre, space.prec)) + slope
        variables[name] = Value(model, between(centre - reach, centre + reach, space.prec))
    return Modeller(space, variables, FOREVER, dict(sides))


def place(box, s):
    return {name: centre + reach * t for (name, (centre, reach)), t in zip(box.items(), s, strict=True)}


def check_model(formula, space, box, steps, sides=(), where=lambda point: True):
    """Hold the model and the range to the formula on a grid. Return the number of points compared."""
    try:
        model, span = modeller(space, box, sides)(formula)
    except Unbounded:
        return 0
    compared = 0
    for s in grid(space.axes, steps):
        try:
            true = oracle.value(formula, place(box, s))
        except oracle.Undefined:
            continue
        if true.is_finite() and where(place(box, s)):
            assert allows(model, s, true) and holds(span, true), s
            compared += 1
    return compared


def contains(x, true):
    return oracle.within(oracle.ball(true), fraction(x.lo), fraction(x.hi))


def random_model(rng, space, size, remainder, signs=(1,)):
    terms = {key: int(rng.integers(size)) * pick(rng, signs) for key in keys(space)}
    return TaylorModel(space, terms, int(rng.integers(remainder + 1)), int(rng.integers(-3, 3)))


def at(model, s):
    """The polynomial's value and the remainder."""
    s, unit = list(map(oracle.ball, s)), arb(2) ** model.scale
    terms = (
        math.prod((oracle.power(t, Fraction(key >> FIELD * j & MASK)) for j, t in enumerate(s)), start=arb(c))
        for key, c in model.terms.items()
    )
    return oracle.total(terms) * unit, model.remainder * unit


def edges(model, s):
    p, r = at(model, s)
    return p - r, p + r


def claim(f, bound, domain=None, where=(), network=None, arithmetic="exact"):
    problem = Problem.of(f, domain, where)
    m, n = len(problem.formulas), len(problem.domain)
    network = network or Network(np.zeros((0, n)), [], np.zeros((m, 0)), np.zeros(m))
    bounds = tuple(np.atleast_1d(bound).astype(float).tolist())
    return Approximation(problem, network, tuple(2 * Fraction(b) + 1 for b in bounds), bounds, arithmetic)


def status(*args, **options):
    """The checker's answer, whose witness must convince flint."""
    made = claim(*args, **options)
    outcome = check(made, (), FOREVER)
    if outcome.status == "refuted":
        domain, errors = made.problem.domain, oracle.errors(made.problem, made.network, outcome.witness)
        assert ((domain.low <= outcome.witness) & (outcome.witness <= domain.high)).all()
        assert all(oracle.value(g, dict(zip(domain, outcome.witness, strict=True))) >= 0 for g in domain.constraints)
        assert any(abs(error) > bound for error, bound in zip(errors, made.bound, strict=True))
        assert not any(abs(error) < lower for error, lower in zip(errors, outcome.lower, strict=True))
    return outcome.status


def staircase(steps):
    """Within a tenth of a step of x, away from the ends."""
    centres = (np.arange(-8, steps + 8) + 0.5) / steps
    slopes = np.full(len(centres), 4.0 * steps)
    return Network(slopes[:, None], -slopes * centres, np.full(len(centres), 1 / steps), -8 / steps)


def peak(f, constraints, signs, enough, slack):
    """What the strategy finds, with the bound of its pieces as `upper`, in units of 2^f.scale."""
    found = find_peak(f, constraints, signs, enough, slack, FOREVER)
    upper = found.pieces.upper()
    return SimpleNamespace(**found._asdict(), upper=upper and fraction(upper.hi) / Fraction(2) ** f.scale)


def judged(made):
    """The checker's answer to any claim. A witness must be in the set, and break an inequality as flint sees it."""
    outcome = check(made, (), FOREVER)
    if outcome.status == "refuted":
        require_witness(made, outcome)
    return outcome.status


def require_witness(made, outcome):
    domain = made.problem.domain
    assert ((domain.low <= outcome.witness) & (outcome.witness <= domain.high)).all()
    ranges = zip(domain.ranges.items(), outcome.witness, strict=True)
    point = {name: min(max(Fraction(x), low), high) for (name, (low, high)), x in ranges}
    for g in domain.constraints:
        assert oracle.value(g, point) > 0 if g in domain.strict else oracle.value(g, point) >= 0
    broken = []
    for inequality, lower in zip(made.inequalities, outcome.lower, strict=True):
        value, threshold = oracle.value(inequality.expression, point), oracle.ball(inequality.threshold)
        score = abs(value) if inequality.two_sided else value
        broken.append(score >= threshold if inequality.strict else score > threshold)
        assert not score < lower
    assert any(broken)


def roughly(graph, error):
    """The graph with each vector free to move by so large a relative and absolute error that it shows."""

    def rule(node, *args):
        node = rebuild(node, *args)
        return computed(node, Rounding(error, 0.0, error / 4, 1e30)) if is_vector(node) else node

    return fold([graph], rule)[0]


def pushes(rng, count=2):
    """Ways to round, for `oracle.value`: not at all, fully up, fully down, and fully with random signs."""
    signs = [lambda: 0, lambda: 1, lambda: -1] + [lambda: pick(rng, (-1, 1))] * count
    return [lambda node, most, sign=sign: [sign() * size for size in most] for sign in signs]


def mistreat(held, rng):
    """Call the methods of some pieces at random. They may refuse arguments that make no sense."""
    for _ in range(rng.integers(12)):
        count, one = len(held.possible), 1 << held.multiplier_places
        sizes = [0, one // 8, one // 2, one, 3 * one, -one, -3, 15 * one, 2**62, -(2**63), 2**200]
        multipliers = [pick(rng, sizes[: pick(rng, [5, 7, 11])]) for _ in range(count)]
        calls = [
            (held.halve, pick(rng, [0, 0, 1, -1, 9])),
            (held.keep, pick(rng, [rng.random(count) < 0.8, rng.random(count) < 0.5, [], True, [0] * count])),
            (held.use_constraint, pick(rng, [0, 0, 1, -1]), pick(rng, [1, 1, -1, 0]), multipliers),
            (held.use_constraint, 0, 1, pick(rng, [multipliers, [0.5] * count, one])),
            (held.lower_degree,),
            (held.use_hull,),
        ]
        method, *arguments = calls[pick(rng, [0, 0, 0, 1, 2, 2, 3, 4, 5])]
        with contextlib.suppress(ValueError, TypeError, OverflowError):
            method(*arguments)
