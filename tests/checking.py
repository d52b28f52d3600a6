"""What the checker's tests share: exact readings of its intervals and models."""

import itertools
import math
from fractions import Fraction

import oracle
from flint import arb
from hypothesis import given, settings
from hypothesis import strategies as st

from constructive.checker.intervals import Interval, fraction
from constructive.checker.models import FIELD, MASK, Model, monomials
from constructive.checker.taylor import Expansion, Value
from constructive.runtime.budget import Deadline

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


def extremes(model, s):
    """The least and the largest value that the model allows at s."""
    return [(polynomial(model, s) + side * model.radius) * Fraction(2) ** model.scale for side in (-1, 1)]


def allows(model, s, true):
    low, high = extremes(model, s)
    return oracle.within(true, low, high) if isinstance(true, arb) else low <= true <= high


def radius(model):
    return model.radius * Fraction(2) ** model.scale


def grid(axes, steps):
    return list(itertools.product([Fraction(2 * k, steps) - 1 for k in range(steps + 1)], repeat=axes))


def keys(space):
    return [key for k in range(space.degree + 1) for key in monomials(space.axes, k).keys]


def models(space, bits=20):
    numbers = st.integers(-(2**bits), 2**bits)
    terms = st.dictionaries(st.sampled_from(keys(space)), numbers)
    return st.builds(Model, st.just(space), terms, st.just(0) | st.integers(0, 2**bits), st.integers(-24, 24))


def expansion(space, box, sides=()):
    """The cell with these (centre, reach) for each variable."""
    variables = {}
    for j, (name, (centre, reach)) in enumerate(box.items()):
        slope = Model.constant(space, Interval.of(reach, space.prec))
        slope = Model(space, {space.key(j): c for c in slope.terms.values()}, slope.radius, slope.scale)
        model = Model.constant(space, Interval.of(centre, space.prec)) + slope
        variables[name] = Value(model, between(centre - reach, centre + reach, space.prec))
    return Expansion(space, variables, FOREVER, dict(sides))


def place(box, s):
    return {name: centre + reach * t for (name, (centre, reach)), t in zip(box.items(), s, strict=True)}
