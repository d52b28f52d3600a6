"""True values from python-flint's balls, which share nothing with the prover or the checker."""

import functools
import math
import operator
from fractions import Fraction

from flint import acb, arb, ctx, fmpq

from constructive.claims.deep_network import DeepNetwork, placeholders
from constructive.claims.network import Network
from constructive.claims.polynomial import Polynomial
from constructive.formula.activation import activation_formula
from constructive.formula.closed import arguments, is_call
from constructive.formula.tree import fold
from constructive.formula.vectors import VECTOR_OPS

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

# By the names that SciPy has for them.
SPECIAL = {
    "j0": lambda x: x.bessel_j(0),
    "j1": lambda x: x.bessel_j(1),
    "i0": lambda x: x.bessel_i(0),
    "i1": lambda x: x.bessel_i(1),
    "lgamma": _partial(arb.lgamma, lambda x: x <= 0),
    "ellipk": _partial(lambda m: acb(m).elliptic_k().real, lambda m: m >= 1),
    "ellipe": _partial(lambda m: acb(m).elliptic_e().real, lambda m: m > 1),
    "lambertw": _partial(arb.lambertw, lambda x: x < -arb(-1).exp()),
    "erfinv": _partial(arb.erfinv, lambda x: abs(x) >= 1),
    "ndtri": _partial(lambda p: -(2 * p).erfcinv() * arb(2).sqrt(), lambda p: p <= 0 or p >= 1),
    "atan2": _partial(arb.atan2, lambda y, x: x == y == 0),
}


def value(formula, point, move=None):
    """The formula at {name: number}. Raise Undefined where that is certain; NaN means that flint cannot tell.

    It may hold pieces and special functions. For a root or an integral, `examples.twins` gives a closed form.
    A vector is a list. A `computed` node is exact, unless `move(node, most)` gives the move of each of its entries,
    from the list of the most that each may move.
    """
    return values([formula], point, move)[0]


def values(formulas, point, move=None):
    """As `value`, for formulas that share their nodes, and so their moves."""

    def rule(node, *args):
        if node.op == "computed" and move:
            return list(map(operator.add, args[0], move(node, most_rounding(node, *args))))
        if node.op in VECTOR_OPS:
            return _vector(node, *args)
        if node.op in ("number", "variable"):
            return ball(node.value if node.op == "number" else point[node.value])
        if node.op == "special":
            return SPECIAL[node.value.name](*args)
        if is_call(node):
            return SPECIAL[node.value.name](*args[-len(arguments(node)) :])
        if node.op == "step":
            return args[0]
        if node.op == "where":
            return _piece(node.value, *args)
        if node.op == "limit":
            return value(node.value.numerator / node.value.denominator, {node.value.variable: args[0]})
        return power(args[0], node.value) if node.op == "power" else FUNCTIONS[node.op](*args)

    ctx.prec = PRECISION  # it is global, and other tests use flint too
    return fold(formulas, rule)


def _piece(closure, switch, *args):
    if not (switch >= 0 or switch < 0):
        return arb(math.nan)
    return value(closure.formulas[bool(switch < 0)], dict(zip(closure.parameters, args, strict=True)))


def _vector(node, *args):
    if node.op == "stack":
        return [entry for arg in args for entry in (arg if isinstance(arg, list) else [arg])]
    if node.op == "entrywise":
        return [FUNCTIONS[node.value](a, b) for a, b in zip(*args, strict=True)]
    if node.op == "affine":
        return _affine(node.value.weights, node.value.biases, args[0])
    if node.op == "activation":
        return _activated(node.value, args[0])
    if node.op == "gaussians":
        return _gaussians(node.value.centres, node.value.widths, args[0])
    return args[0][node.value] if node.op == "component" else args[0]


def _affine(weights, biases, x):
    return [dot(row, x) + ball(bias) for row, bias in zip(weights, biases, strict=True)]


def _activated(activation, x):
    return [value(activation_formula(activation), {"t": t}) for t in x]


def _gaussians(centres, widths, x):
    return [
        math.prod(FUNCTIONS["gaussian"]((t - c) / s) for t, c, s in zip(x, centre, width, strict=True))
        for centre, width in zip(centres.tolist(), widths.tolist(), strict=True)
    ]


def most_rounding(node, entries, arguments=None):
    """How far each entry of a `computed` node may move. `arguments` are those of an affine map."""
    rounding, sizes = node.value, list(map(abs, entries))
    if arguments is not None:
        layer = node.args[0].value
        sizes = _affine(abs(layer.weights), abs(layer.biases), list(map(abs, arguments)))
    return [rounding.relative * size.max(arb(rounding.least_size)) + rounding.absolute for size in sizes]


def units(network, point):
    x = list(map(ball, point))
    if isinstance(network, Network):
        return _activated(network.activation, _affine(network.weights, network.biases, x))
    return _gaussians(network.centres, network.widths, x)


def dot(a, b):
    return sum((ball(p) * q for p, q in zip(a, b, strict=True)), arb(0))


def total(numbers):
    return sum(map(ball, numbers), arb(0))


def outputs(network, point):
    """The exact outputs. One layer, or a polynomial, is read from its numbers, so that its graph is under test."""
    if isinstance(network, Polynomial):
        return summed(network, list(map(ball, point)))
    if isinstance(network, DeepNetwork):
        return value(network.output, {x.value: t for x, t in zip(placeholders(network.inputs), point, strict=True)})
    return _affine(*network.rows, units(network, point))


def summed(form, x):
    """The outputs of a `Polynomial`, term by term. x has balls or series."""
    t = [(v - centre) * scale for v, centre, scale in zip(x, form.centre, form.scale, strict=True)]
    zero = 0 * t[0]

    def factor(u, k):
        product = zero + 1
        while k:
            product *= u if k % 2 else 1
            u, k = u * u - (2 if form.basis == "chebyshev" else 0), k // 2
        return product

    terms = [math.prod(map(factor, t, powers)) for powers in form.powers]
    return [sum(map(operator.mul, terms, row), zero) for row in form.rows]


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
