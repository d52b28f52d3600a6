"""True values from python-flint's balls, which share nothing with the prover or the checker."""

import functools
import math
import operator
from fractions import Fraction

from flint import arb, ctx, fmpq

from constructive.claims.network import Network
from constructive.formula.activation import activation_formula
from constructive.formula.tree import fold

PRECISION = 1280  # bits: 1 plus the least subnormal is exact
ctx.prec = PRECISION


class Undefined(Exception):
    """The formula certainly has no value at the point."""


def ball(x):
    if isinstance(x, Fraction):
        return arb(fmpq(x.numerator, x.denominator))
    return arb(x) if isinstance(x, int | arb) else arb(float(x))


def _partial(function, undefined):
    def checked(*args):
        if undefined(*args):
            raise Undefined
        return function(*args)

    return checked


def power(x, exponent):
    if (x == 0 and exponent < 0) or (x < 0 and exponent.denominator > 1):
        raise Undefined
    if exponent.denominator > 1:
        return x if x == 0 else x ** ball(exponent)
    # flint's power of a ball around 0 is NaN.
    return math.prod([x] * int(exponent), start=arb(1)) if 0 <= exponent <= 64 else x ** int(exponent)


_log = _partial(arb.log, lambda x: x <= 0)
FUNCTIONS = {name: getattr(arb, name) for name in ("exp", "expm1", "sin", "cos", "tan", "atan", "sinh", "cosh", "erf")}
FUNCTIONS |= {name: getattr(operator, name) for name in ("neg", "add", "sub", "mul", "abs")}
FUNCTIONS |= {
    "pi": arb.pi,
    "min": arb.min,
    "max": arb.max,
    "sign": arb.sgn,
    "tanh": arb.tanh,
    "div": _partial(operator.truediv, lambda x, y: y == 0),
    "pow": _partial(lambda x, y: x if x == 0 and y > 0 else (y * x.log()).exp(), lambda x, y: x < 0 or x == 0 >= y),
    "sqrt": _partial(arb.sqrt, lambda x: x < 0),
    "cbrt": lambda x: x.sgn() * power(abs(x), Fraction(1, 3)),
    "log": _log,
    "log1p": _partial(arb.log1p, lambda x: x <= -1),
    "log2": lambda x: _log(x) / arb(2).log(),
    "log10": lambda x: _log(x) / arb(10).log(),
    "xlogx": lambda x: x if x == 0 else x * abs(x).log(),
    "asin": _partial(arb.asin, lambda x: abs(x) > 1),
    "acos": _partial(arb.acos, lambda x: abs(x) > 1),
    "logistic": lambda x: 1 / (1 + (-x).exp()),
    "gaussian": lambda x: (-x * x / 2).exp(),
}


def value(formula, point):
    """The formula at {name: number}. Raise Undefined where that is certain; NaN means that flint cannot tell."""

    def rule(node, *args):
        if node.op in ("number", "variable"):
            return ball(node.value if node.op == "number" else point[node.value])
        if node.op == "limit":
            return value(node.value.numerator / node.value.denominator, {node.value.variable: args[0]})
        return power(args[0], node.value) if node.op == "power" else FUNCTIONS[node.op](*args)

    ctx.prec = PRECISION  # it is global, and other tests use flint too
    return fold([formula], rule)[0]


def units(network, point):
    x = list(map(ball, point))
    if isinstance(network, Network):
        sigma = activation_formula(network.activation)
        return [value(sigma, {"t": dot(w, x) + b}) for w, b in zip(network.weights, network.biases, strict=True)]
    gaussian = FUNCTIONS["gaussian"]
    return [
        math.prod(gaussian((t - c) / s) for t, c, s in zip(x, centre, width, strict=True))
        for centre, width in zip(network.centres.tolist(), network.widths.tolist(), strict=True)
    ]


def dot(a, b):
    return sum((ball(p) * q for p, q in zip(a, b, strict=True)), arb(0))


def total(numbers):
    return sum(map(ball, numbers), arb(0))


def outputs(network, point):
    hidden = units(network, point)
    return [dot(row, hidden) + ball(offset) for row, offset in zip(*network.rows, strict=True)]


def errors(problem, network, point):
    """G − f for each output."""
    f = [value(formula, dict(zip(problem.domain, point, strict=True))) for formula in problem.formulas]
    return [g - y for g, y in zip(outputs(network, point) if network else [0] * len(f), f, strict=True)]


def polynomial(coefficients, exponents, u, term=None):
    """Σ coefficient · Π term(uⱼ, exponentⱼ), where the terms are powers by default."""
    u = list(map(ball, u))
    factor = functools.cache(lambda j, k: term(u[j], k) if term else power(u[j], Fraction(k)))
    rows = [(c, row) for c, row in zip(coefficients.tolist(), exponents.tolist(), strict=True) if c]
    return total(math.prod((factor(j, k) for j, k in enumerate(row) if k), start=arb(c)) for c, row in rows)


def within(true, low, high):
    """Whether low <= true <= high, to the accuracy of a ball that must be sharp. A NaN end is a failure."""
    assert true.is_finite(), "the oracle has no value"
    assert true.rel_accuracy_bits() > 100 or true.rad() < arb(2) ** -1100, "the oracle is too coarse"
    low, high = ball(low), ball(high)
    return not (low.is_nan() or high.is_nan() or true < low or true > high)


def near(true, approximation, distance):
    """Whether |true − approximation| <= distance, in the same sense."""
    distance = ball(distance)
    assert distance.is_finite()
    return within(true, ball(approximation) - distance, ball(approximation) + distance)


def gamma(count, u=2.0**-53):
    """γₖ of proofs/rounding.md."""
    return count * arb(u) / (1 - count * arb(u))
