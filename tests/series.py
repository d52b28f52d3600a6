"""True derivatives from python-flint's power series. They owe nothing to `formula.derivative`, `extend` or `named`."""

import math
import operator
from fractions import Fraction

import oracle
from flint import arb, arb_series, ctx

from constructive.claims.deep_network import DeepNetwork, placeholders
from constructive.claims.network import Network
from constructive.claims.polynomial import Polynomial
from constructive.formula import variable
from constructive.formula.activation import activation_formula
from constructive.formula.closed import arguments, is_call
from constructive.formula.tree import fold, rebuild, walk

LONGEST = 12  # terms; flint cuts a series at `ctx.cap` without a word


class NoSeries(Exception):
    """The point is at a kink or a singularity, or flint cannot tell that it is not."""


def _side(u):
    """The sign of a series near its centre."""
    if u[0] > 0 or u[0] < 0:
        return 1 if u[0] > 0 else -1
    raise NoSeries


def _log(u):
    if _side(u) < 0:
        raise NoSeries
    return u.log()


def _divided(u, v):
    _side(v)  # flint would cancel a common zero, and shorten the series
    return u / v


def _power(u, exponent):
    if exponent.denominator > 1:
        return (_log(u) * oracle.ball(exponent)).exp()
    whole = math.prod([u] * abs(exponent.numerator), start=0 * u + 1)
    return whole if exponent >= 0 else _divided(0 * u + 1, whole)


FUNCTIONS = {name: getattr(arb_series, name) for name in ("exp", "sin", "cos", "tan", "asin", "acos", "atan", "erf")}
FUNCTIONS |= {name: getattr(operator, name) for name in ("neg", "add", "sub", "mul")}
FUNCTIONS |= {
    "div": _divided,
    "abs": lambda u: u * _side(u),
    "max": lambda u, v: u if _side(u - v) > 0 else v,
    "min": lambda u, v: v if _side(u - v) > 0 else u,
    "pow": lambda u, v: (v * _log(u)).exp(),
    "sqrt": lambda u: _power(u, Fraction(1, 2)),
    "cbrt": lambda u: _power(u * _side(u), Fraction(1, 3)) * _side(u),
    "expm1": lambda u: u.exp() - 1,
    "log": _log,
    "log1p": lambda u: _log(u + 1),
    "log2": lambda u: _log(u) / arb(2).log(),
    "log10": lambda u: _log(u) / arb(10).log(),
    "sinh": lambda u: (u.exp() - (-u).exp()) / 2,
    "cosh": lambda u: (u.exp() + (-u).exp()) / 2,
    "tanh": lambda u: 1 - _divided(0 * u + 2, (2 * u).exp() + 1),
}


def _composed(function, u):
    """Its derivatives are central differences over 2^−200, and their radii allow for that."""
    step, result, power = arb(2) ** -200, 0 * u, 0 * u + 1
    for k in range(u.prec):
        terms = ((-1) ** j * math.comb(k, j) * function(u[0] + (k / 2 - j) * step) for j in range(k + 1))
        coefficient = sum(terms) / step**k / math.factorial(k)
        result += power * (coefficient + arb(0, step) * (1 + abs(coefficient)))
        power *= u - u[0]
    return result


def _angle(y, x):
    """atan2, as the angle by which a point has turned from the first one."""
    if not x[0] > 0:
        _side(y)  # It jumps on the negative half of the x axis.
    return _divided(y * x[0] - x * y[0], x * x[0] + y * y[0]).atan() + arb.atan2(y[0], x[0])


def _affine(weights, biases, x):
    zero = 0 * x[0]
    return [sum(map(operator.mul, x, row), zero) + b for row, b in zip(weights.tolist(), biases.tolist(), strict=True)]


def _activated(activation, x):
    return [expanded(activation_formula(activation), {"t": t}) for t in x]


def _outputs(network, x):
    if isinstance(network, Polynomial):
        return oracle.summed(network, x)
    if isinstance(network, DeepNetwork):
        return expanded(network.output, {p.value: t for p, t in zip(placeholders(network.inputs), x, strict=True)})
    if isinstance(network, Network):
        units = _activated(network.activation, _affine(network.weights, network.biases, x))
    else:
        rows = zip(network.centres.tolist(), network.widths.tolist(), strict=True)
        distances = [[(t - c) / w for t, c, w in zip(x, *row, strict=True)] for row in rows]
        units = [(sum(d * d for d in row) / -2).exp() for row in distances]
    return _affine(*network.rows, units)


def expanded(formula, variables, networks=None):
    """The series of a parsed formula without `diff`, from those of the domain's variables, in their order."""
    zero = 0 * next(iter(variables.values()))

    def rule(node, *args):
        if node.op == "variable":
            return variables[node.value]
        if node.op in ("number", "pi"):
            return zero + oracle.value(node, {})
        if node.op == "special" or is_call(node):
            u = args if node.op == "special" else args[-len(arguments(node)) :]
            return _angle(*u) if node.value.name == "atan2" else _composed(oracle.SPECIAL[node.value.name], *u)
        if node.op == "step":
            return args[0]
        if node.op == "where":
            inside = dict(zip(node.value.parameters, args[1:], strict=True))
            return expanded(node.value.formulas[_side(args[0]) < 0], inside or variables)
        if node.op == "named":
            return _outputs(networks[node.value.name], args or list(variables.values()))[node.value.output or 0]
        if node.op == "stack":
            return [entry for arg in args for entry in (arg if isinstance(arg, list) else [arg])]
        if node.op == "entrywise":
            return list(map(FUNCTIONS[node.value], *args))
        if node.op == "affine":
            return _affine(*node.value.arrays, *args)
        if node.op == "activation":
            return _activated(node.value, *args)
        return _power(*args, node.value) if node.op == "power" else FUNCTIONS[node.op](*args)

    return fold([formula], rule)[0]


def _along(u, point, direction, order, networks):
    """The derivative of this order along a direction, which is given by variable."""
    lines = {name: arb_series([oracle.ball(x), direction.get(name, 0)], prec=order + 1) for name, x in point.items()}
    found = expanded(u, lines, networks)
    assert found.prec > order
    return found[order] * math.factorial(order)


def derivative(u, point, names, networks=None):
    """The derivative by each of `names` in turn: by one variable any number of times, or once by each of two."""
    ctx.prec, ctx.cap = oracle.PRECISION, LONGEST
    if len(set(names)) < 2:
        return _along(u, point, dict.fromkeys(names, 1), len(names), networks)
    x, y = names
    rising, falling = (_along(u, point, {x: 1, y: slope}, 2, networks) for slope in (1, -1))
    return (rising - falling) / 4


def value(formula, point, networks=None):
    """A parsed formula at {name: number}, in the domain's order. No `diff` may stand in a network's arguments."""
    u, names = formula, []
    while u.op == "diff":
        u, names = u.args[0], [*names, u.args[1].value]
    if names or not has_diff(u):
        return derivative(u, point, names, networks)
    parts = {f"part{k}": value(part, point, networks) for k, part in enumerate(u.args)}
    return oracle.value(rebuild(u, *map(variable, parts)), parts)


def has_diff(formula):
    return any(node.op == "diff" for node in walk([formula]))
