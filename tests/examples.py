"""Numbers, formulas, domains and networks to test with, aimed at the places where rounding goes wrong."""

import itertools
import math
from concurrent.futures import Executor, Future
from fractions import Fraction

import numpy as np
from hypothesis import strategies as st

from constructive.claims.deep_network import DeepNetwork, placeholders
from constructive.claims.network import Network, RBFNetwork
from constructive.claims.problem import Problem
from constructive.formula import parse, sample, vectors
from constructive.formula.activation import activation_formula
from constructive.formula.table import FUNCTIONS
from constructive.formula.tree import ARITHMETIC, apply, fold, number, substitute
from constructive.runtime.budget import Deadline

ACTIVATIONS = (
    "logistic",
    "tanh",
    "atan",
    "erf",
    "ramp",
    "t/sqrt(1 + t^2)",
    "t/(1 + abs(t))",
    "exp(-exp(-t))",
    "sin(t)",
)

_EDGES = [0.0, 5e-324, 2.0**-1022, 1e-200, 1e-160, 2.0**-53, 1 / math.e, 0.5, 0.7071, 1.0, math.pi / 2, math.pi, 6.0]
_EDGES += [37.0, 708.4, 709.78, 710.4, 745.1, 2.0**20 * math.pi / 2, 1e15, 2.0**52, 1e22, 1e154, 1e300, 1.7e308]

floats = st.floats(allow_nan=False, allow_infinity=False) | st.floats(-4, 4) | st.sampled_from(_EDGES)


def hard_floats(rng, count):
    """Every edge with its neighbours, then `count` each of four kinds; with either sign."""
    edges = np.array(_EDGES)
    dyadic = rng.integers(1, 8, count) * 2.0 ** -rng.integers(0, 54, count)
    kinds = [edges, np.nextafter(edges, 0), np.nextafter(edges, np.inf), dyadic + rng.integers(-1, 2, count)]
    kinds += [rng.uniform(0, 1, count), 10 ** rng.uniform(-2, 3, count), 10 ** rng.uniform(-323, 308, count)]
    return np.concatenate([*kinds, *(-kind for kind in kinds)])


def cube_points(rng, variables, count=3):
    """Up to eight corners of [−1, 1]ⁿ, and some points inside."""
    corners = list(itertools.islice(itertools.product((1.0, -1.0), repeat=variables), 8))
    return corners + rng.uniform(-1, 1, (count, variables)).tolist()


def pick(rng, options):
    return options[rng.integers(len(options))]


_CONSTANTS = ("1", "2", "3", "0.1", "0.5", "0.25", "7", "pi", "(1/3)", "1.000000059604644775390625", "2^-40", "20")
_EXTREME = ("1e-320", "1e-300", "1e-160", "1e-17", "700", "1e6", "1e15", "1e22", "1e155", "1e300")
# The forms of an argument that keep a partial function defined.
_SAFE = {"sqrt": "abs({})", "asin": "sin({})", "acos": "tanh({})", "tan": "cos({})", "log1p": "({})^2"}
_SAFE |= dict.fromkeys(("log", "log2", "log10"), "0.25 + ({})^2")
_FORMS = ("({} + {})", "({} - {})", "({} * {})") * 3 + ("min({}, {})", "max({}, {})", "({} / {})")
_FORMS += ("({} / (2 + cos({})))", "((1 + abs({}))^({}))", "({})^2", "({})^3", "({})^17", "abs({})^1.5", "({})^-2")
_LIMITS = ("(sin({0})/{0})", "((1 - cos({0}))/{0}^2)", "({0}*log(abs({0})))", "(expm1({0} - 0.5)/({0} - 0.5))")
_LIMITS += ("(1/{0} - 1/expm1({0}))",)


def formula_text(rng, names, depth, extreme=0.1):
    """A formula that is most often defined everywhere. `extreme` is the share of huge and tiny constants."""
    chance = rng.random()
    if not depth:
        constants = _EXTREME if rng.random() < extreme else _CONSTANTS
        name, constant = pick(rng, names), pick(rng, constants)
        return name if chance < 0.6 else f"({constant}*{name})" if chance < 0.85 else constant
    if chance < 0.04:
        return pick(rng, _LIMITS).format(pick(rng, names))
    first = formula_text(rng, names, depth - 1, extreme)
    if chance < 0.55:
        name = pick(rng, FUNCTIONS)
        return f"{name}({_SAFE.get(name, '{}').format(first) if rng.random() < 0.8 else first})"
    return pick(rng, _FORMS).format(first, formula_text(rng, names, rng.integers(depth), extreme))


# Roots and integrals beside their closed forms. A factor of 0 makes one undefined where the other is.
_ROOTS = (
    ("root(exp(w) - 2 - sin({0}), w, -1, 2)", "log(2 + sin({0}))"),
    ("root(1 + {0}^2 - w^2, w, 0, 2 + {0}^2)", "sqrt(1 + {0}^2)"),
    ("root(w^3 - sin({0}), w, -2, 2)", "cbrt(sin({0}))"),
    ("root(w + abs(w)/2 - tanh({0}), w, -3, 2)", "max(tanh({0}), 0)/1.5 + 2*min(tanh({0}), 0)"),
    ("root(tan(w) - atan({0}), w, -1.5, 1.5)", "atan(atan({0}))"),
    ("root(w + w^9 - cos({0}) - cos({0})^9, w, -3, 2)", "cos({0})"),
    ("root((w - sin({0}))*(1.5 + cos(3*w + {1})), w, -2, 2)", "sin({0}) + 0*{1}"),
    ("root((w - sin({0}))*(w^2 + 0.5 - sin({1})), w, -2, 2)", "sin({0}) + 0*sqrt(0.5 - sin({1}))"),
    ("root(sinh({0}) - sinh(w), w, -1, 2)", "{0} + 0*sqrt(({0} + 1)*(2 - {0}))"),
)
_INTEGRALS = (
    ("integral(cos(t + {1}), t, 0, {0})", "sin({0} + {1}) - sin({1})"),
    ("integral(exp(-t^2), t, {1}, {0})", "sqrt(pi)/2*(erf({0}) - erf({1}))"),
    ("integral({0}*cos({0}*t), t, 0, 1)", "sin({0})"),
    ("integral(2*abs(t), t, {0}, {1})", "{1}*abs({1}) - {0}*abs({0})"),
    ("integral(where(t < 0.3, 1, 3), t, 0.3, {0})", "min({0} - 0.3, 0) + 3*max({0} - 0.3, 0)"),
    ("integral(1/t, t, 1, 1 + {0})", "log(1 + {0})"),
    ("integral(sqrt(t), t, 0, {0}^2)", "2/3*abs({0})^3"),
    ("integral(2*x, x, 0, {0})", "{0}^2"),
)
_SPECIAL = ("j0(5*{0})", "j1({0})", "i0({0})", "i1(3*{0})", "gamma(0.1 + {0}^2)", "lgamma(1 + {0})", "ndtr({0})")
_SPECIAL += (
    "ellipk(0.9 - {0}^2)",
    "ellipe(sin({0})/1.25)",
    "lambertw({0}^2 - 0.36)",
    "lambertw({0})",
    "atan2({0}, {1})",
)
_SPECIAL += ("erfinv(0.99*sin({0}))", "ndtri(0.5 + 0.499*cos({0}))", "atan2({0}, -1 - {1}^2)")
_SEAMS = ("where(sinh({0} - {1}) < 0, {0}, {1})", "where(sinh({0}) <= 0, {0}^2, {0}^3)")
_JUMPS = ("where({0} < {1}, {1}, {0} - 1)", "where({0} <= 0.5, sqrt(0.5 - {0}), {1})", "where(0 < {0} <= 1, 2, {1})")
_JUMPS += ("where({0} >= 1, 3, where({0} <= 0, -3, {1}))", "where({0} > 0.25, log({0}), {1})")
_JUMPS += ("where(0.5 <= {0} <= 0.5, 4, {1})", "where(abs({0} - 0.3) < 1e-6, -4, {1})")


def twins(rng, names, depth=1, may_jump=True):
    """A text with a root, an integral, pieces or a special function, and an equal one that flint can evaluate."""
    kinds = [_ROOTS, _INTEGRALS, _SPECIAL, _JUMPS * may_jump + _SEAMS]
    form = pick(rng, pick(rng, kinds))
    first, second = (f"({formula_text(rng, names, rng.integers(2), extreme=0)})" for _ in range(2))
    firsts = twins(rng, names, depth - 1, may_jump) if depth and rng.random() < 0.15 else (first, first)
    forms = (form, form) if isinstance(form, str) else form
    return tuple(f"({text.format(inner, second)})" for text, inner in zip(forms, firsts, strict=True))


def range_of(rng):
    """The exact ends of a variable: ordinary, short and dyadic, a few floats wide, tiny or huge."""
    kind = rng.integers(10)
    if kind < 5:
        return pick(rng, [(0, 1), (-1, 1), ("0.1", "0.7"), ("-1/3", "pi"), (1, 2), (-3, "0.25")])
    if kind < 7:
        low, step = Fraction(int(rng.integers(-1, 2))), Fraction(1, 2 ** int(rng.integers(1, 53)))
        return low, low + int(rng.integers(1, 4)) * step
    if kind < 9:
        low = float(pick(rng, hard_floats(rng, 20).clip(-1e299, 1e299)))
        return Fraction(low), Fraction(low + math.ulp(low) * pick(rng, [0, 1, 1, 2, 1000]))
    return pick(
        rng, [(0, "1e-310"), ("-1e-160", "1e-160"), (700, 711), ("1e15", "1e15 + 7"), ("0.1", "0.1"), (-40, 40)]
    )


def network(rng, inputs, neurons, activation, outputs=1, middle=0.0, radius=1.0, steepness=2.0):
    """Random units that vary on the box middle ± radius. The activation None gives Gaussian units."""
    centres = middle + radius * rng.uniform(-1, 1, (neurons, inputs))
    coefficients, offset = rng.normal(size=(outputs, neurons)), rng.normal(size=outputs)
    if activation is None:
        return RBFNetwork(centres, radius * rng.uniform(0.5, 2, centres.shape) / steepness, coefficients, offset)
    weights = rng.normal(size=centres.shape) * steepness / radius
    return Network(weights, -(weights * centres).sum(axis=1), coefficients, offset, activation)


_PROFILES = ("sin({})", "({})^2", "abs({} - 0.3)", "exp(-({})^2)", "atan({})", "({})", "sqrt(1 + ({})^2)")
_PROFILES += ("exp(-(({} - 0.31)*1e4)^2)",)
_ORDINARY = ((0, 1), (0, 1), (-1, 1), ("0.1", "0.7"), ("-1/3", "pi/2"))


def sum_of_ridges(rng):
    """A sum of terms in one or two linear forms of up to six variables, and neurons on those forms or just off them.

    A term may equal a neuron, so that little but the slip is left of it.
    """
    names = "uvwxyz"[-pick(rng, [2, 3, 4, 4, 5, 6]) :]
    activation, off = pick(rng, [*ACTIVATIONS, "relu"]), pick(rng, [0, 0, 1e-15, 1e-10, 1e-7, 1e-4])
    terms, weights, biases, coefficients, mirrors = [], [], [], [], rng.random() < 0.4
    for _ in range(rng.integers(1, 5)):
        form = np.eye(len(names), dtype=int)[rng.integers(len(names))] * 3
        form += rng.integers(-2, 3, len(names)) * (rng.random() < 0.5)
        text = "(" + " + ".join(f"({c}/3)*{name}" for c, name in zip(form, names, strict=True) if c) + ")"
        slope, bias, height = (int(k) / 4 for k in rng.integers(1, 9, 3) * rng.choice([-1, 1], 3))
        weights.append(slope * form / 3 + off * rng.normal(size=len(names)))
        biases.append(bias)
        coefficients.append(height)
        if mirrors:
            argument = parse(f"{slope}*{text} + {bias}")
            terms.append(f"{height}*({substitute(activation_formula(activation), {'t': argument})})")
        else:
            factor = pick(rng, [*_CONSTANTS[:4], "pi", "(-1/3)", f"cos({pick(rng, names)})"])
            terms.append(f"{factor}*{pick(rng, _PROFILES).format(text)}")
    problem = Problem.of(" + ".join(terms), {name: pick(rng, _ORDINARY) for name in names})
    return problem, Network(weights, biases, coefficients, pick(rng, [0, 0, 0.1]), activation)


def near_gaussians(rng):
    """A sum of Gaussians in up to six variables, and units that nearly equal them."""
    names, count, off = "uvwxyz"[-rng.integers(2, 7) :], rng.integers(1, 4), pick(rng, [0, 1e-12, 1e-6, 1e-3, 0.02])
    centres, steepness = rng.integers(1, 10, (2, count, len(names))) / np.array([10, 2])[:, None, None]
    heights = rng.integers(1, 30, count) * rng.choice([-1, 1], count) / 10
    terms = [
        f"{height}*exp(-({' + '.join(map('{}*({} - {})^2'.format, a, names, c))}))"
        for height, a, c in zip(heights, steepness, centres, strict=True)
    ]
    terms += pick(rng, [[], [], ["0.01*sin(y)"], ["exp(-y*z)/50"]])
    arrays = [a * (1 + off * rng.normal(size=a.shape)) for a in (centres, (2 * steepness) ** -0.5, heights)]
    problem = Problem.of(" + ".join(terms), dict.fromkeys(names, (0, 1)))
    return problem, RBFNetwork(*arrays, pick(rng, [0, 0, 1e-3]))


DEEP_ACTIVATIONS = (*ACTIVATIONS, "relu", "relu", "relu", "tanh", "max(t, t/8)", "t/(1 + exp(-t))", "log(1 + exp(t))")
DEEP_ACTIVATIONS += ("t*(1 + erf(t/sqrt(2)))/2", "max(0, t) + expm1(min(0, t))")
_DEEP_CONSTANTS = (number(1), number(-0.75), number(Fraction(1, 3)), apply("sqrt", 2), -apply("sqrt", Fraction(1, 5)))


def deep_network(rng, inputs, outputs=1, activations=DEEP_ACTIVATIONS):
    """Two to four narrow hidden layers that vary on [−1, 1]ⁿ, and have float32 weights, some of them 0.

    A layer may be joined to an earlier one, to a second branch or to constants.
    """

    def linear(vector, width):
        shape = (width, vectors.length(vector))
        weights = rng.normal(size=shape) * (rng.random(shape) < 0.9) * 1.5 / math.sqrt(shape[1])
        return vectors.affine(vector, weights.astype("float32"), (rng.normal(size=width) / 2).astype("float32"))

    def layer(vector, width):
        return vectors.activated(linear(vector, width), pick(rng, activations))

    def constants(count):
        return vectors.stack(pick(rng, _DEEP_CONSTANTS) for _ in range(count))

    layers = [vectors.stack(placeholders(inputs))]
    for _ in range(rng.integers(2, 5)):
        last, width = layers[-1], int(rng.integers(1, 5))
        kind = pick(rng, ["plain", "plain", "plain", "skip", "concatenation", "product", "constants"])
        if kind == "skip":
            new = vectors.entrywise(pick(rng, ["add", "sub"]), last, layer(last, vectors.length(last)))
        elif kind == "concatenation":
            new = vectors.stack([layer(last, width), pick(rng, [*layers, constants(1)])])
        elif kind == "product":
            new = vectors.entrywise("mul", layer(last, width), linear(pick(rng, layers), width))
        elif kind == "constants":
            new = vectors.entrywise(pick(rng, ["add", "sub", "mul"]), layer(last, width), constants(width))
        else:
            new = layer(last, width)
        layers.append(new)
    return DeepNetwork(linear(layers[-1], outputs), inputs)


# Ways to add up float32 numbers: forward, backward, by rising size, and by NumPy's own.
SUMMATIONS = (sum, lambda terms: sum(terms[::-1]), lambda terms: sum(sorted(terms, key=abs)), np.sum)


def in_float32(network, point, summation):
    """The outputs, really evaluated in float32. Activations are computed in float64 and rounded. No Gaussian units."""
    values = {x.value: t for x, t in zip(placeholders(network.inputs), point, strict=True)}

    def rule(node, *args):
        if node.op == "stack":
            return np.hstack(args)
        if node.op == "entrywise":
            return ARITHMETIC[node.value](*args)
        if node.op == "affine":
            weights, biases = (array.astype("float32") for array in node.value.arrays)
            return np.array(list(map(summation, np.column_stack([weights * args[0], biases]))))
        if node.op == "activation":
            return sample(activation_formula(node.value), {"t": args[0]}).astype("float32")
        return np.float32(sample(node, values))

    (outputs,) = fold([network.applied_to(placeholders(network.inputs))], rule)
    assert outputs.dtype == np.float32
    return outputs.tolist()


class Patience(Deadline):
    """A deadline that passes after so many looks at it, and so at the same step of every run."""

    def __init__(self, looks=math.inf):
        object.__setattr__(self, "looks", itertools.count(looks, -1))

    @property
    def left(self):
        return next(self.looks)

    def within(self, seconds):
        return self


class Unreliable(Executor):
    """Runs a task at once, but every other one "fails", "cancels", "breaks" the executor or "hangs"."""

    def __init__(self, fault):
        self.faults = itertools.cycle([fault, "none"])

    def submit(self, work, *args):
        future, fault = Future(), next(self.faults)
        if fault == "none":
            future.set_result(work(*args))
        elif fault == "fails":
            future.set_exception(OSError("the worker was lost"))
        elif fault == "cancels":
            future.cancel()
            future.set_running_or_notify_cancel()
        elif fault == "breaks":
            raise RuntimeError("cannot schedule new futures after shutdown")
        return future
