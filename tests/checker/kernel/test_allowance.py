import importlib
import itertools
from fractions import Fraction

import examples
import numpy as np
import oracle
import pytest
from checking import FOREVER, claim, pushes
from examples import pick

from constructive import prover
from constructive.checker.kernel.allowance import allowance
from constructive.checker.kernel.intervals import FLOAT_PLACES, Unbounded
from constructive.checker.kernel.proof import Proof
from constructive.claims.domain import Domain
from constructive.claims.network import Network, RBFNetwork
from constructive.claims.problem import Problem
from constructive.claims.rounding import as_computed
from constructive.errors import InputError
from constructive.formula.tree import fold, walk
from constructive.formula.vectors import Affine, Gaussians

FORMATS = {"float64": (Fraction(1, 2**53), Fraction(1, 2**1022)), "float32": (Fraction(1, 2**24), Fraction(1, 2**126))}
DOMAIN = Domain({"x": ("-0.3", "0.1"), "y": (1, 2)})
SIZES, SLIP = [Fraction(3, 10), 2], abs(Fraction(0.3) - Fraction(3, 10))


def gamma(k, u):
    return k * u / (1 - k * u)


def allowance_of(network, arithmetic, domain=DOMAIN):
    return allowance(network.graph(domain.names), domain, arithmetic, FOREVER)


def total(alphas, offset, errors, size, u, eta):
    """The last two rows of the running bound, for two units with these errors and this computed size."""
    units = sum(abs(a) * h for a, h in zip(alphas, errors, strict=True))
    return units + gamma(3, u) * (sum(map(abs, alphas)) * size + abs(offset)) + 3 * eta


def is_just_above(found, wanted):
    """Each γ is rounded up to a float64, and that is all the difference."""
    return wanted <= found <= wanted * (1 + Fraction(1, 2**50))


@pytest.mark.parametrize("arithmetic", FORMATS)
@pytest.mark.parametrize(
    ("activation", "size", "slope", "ulps", "flat"),
    [("logistic", 1, Fraction(1, 4), 6, 0), ("tanh", 1, 1, 16, 0), ("t/(1+abs(t))", 2, 2, 32, Fraction(1, 2**47))],
)
def test_sigmoids_get_the_stated_allowance(arithmetic, activation, size, slope, ulps, flat):
    u, eta = FORMATS[arithmetic]
    rows, alphas = [(3, -5, 7), (-2, 0, -1)], [[2, -3], [0, 1]]
    network = Network([row[:2] for row in rows], [row[2] for row in rows], alphas, [-4, 0], activation)
    slips = [
        gamma(3, u) * (abs(w) * (SIZES[0] + SLIP) + abs(v) * 2 + abs(b)) + abs(w) * SLIP + 3 * eta for w, v, b in rows
    ]
    own = ulps * u * size
    errors = [slope * e + flat + own for e in slips]
    if not flat:  # the lemma on steep units
        rho = gamma(3, u) + max(abs(Fraction(end) / Fraction(float(end)) - 1) for end in ("0.3", "0.1"))
        others = [min(abs(w) * (SIZES[0] + SLIP), abs(v) * 2) + abs(b) for w, v, b in rows]
        errors = list(map(min, errors, [2 * rho + slope * (2 * rho * r + 3 * eta) + own for r in others]))
    wanted = [total(row, offset, errors, size + own, u, eta) for row, offset in zip(alphas, [-4, 0], strict=True)]
    assert list(map(is_just_above, allowance_of(network, arithmetic), wanted)) == [True, True]


@pytest.mark.parametrize("arithmetic", FORMATS)
def test_gaussians_get_the_stated_allowance(arithmetic):
    u, eta = FORMATS[arithmetic]
    network = RBFNetwork([[0, 1], [1, 0]], [[0.375, 1], [3, 1]], [2, -3], 1)
    own = gamma(7, u) + 7 * u
    wanted = total([2, -3], 1, [own + SLIP / s for s in (Fraction(3, 8), 3)], 1 + own, u, eta)
    assert is_just_above(allowance_of(network, arithmetic)[0], wanted)


@pytest.mark.parametrize("steepness", [1, 1e6, 1e18])
@pytest.mark.parametrize("activation", ["logistic", "atan", "erf", "ramp", "relu", "tanh", "exp(-exp(-t))"])
def test_it_never_exceeds_the_provers(activation, steepness):
    rng, domain = np.random.default_rng(0), Domain({"x": ("-pi", "0.1"), "y": (1, "sqrt(2)")})
    network = Network(steepness * rng.normal(size=(5, 2)), rng.normal(size=5), rng.normal(size=5), 3, activation)
    ours, theirs = allowance_of(network, "float64", domain)[0], prover.allowance(domain, network, "float64")[0]
    assert theirs / 8 <= ours <= Fraction(theirs)


@pytest.mark.parametrize(
    ("network", "arithmetic"),
    [
        (Network([[0.1, 1]], [0], [1]), "float32"),
        (Network([[0, 2.0**119]], [0], [1]), "float32"),
        (Network([[1, 1]], [0], [2.0**1000]), "float64"),
        (RBFNetwork([[0, 0]], [[1, 1e-200]], [1]), "float64"),
    ],
)
def test_overflow_and_foreign_parameters_make_it_infinite(network, arithmetic):
    assert Proof(claim("0", 1, DOMAIN, (), network, arithmetic), FOREVER).inequalities is None
    exact = claim("0", 1, DOMAIN, (), network)
    assert Proof(exact, FOREVER).inequalities == exact.inequalities


@pytest.mark.parametrize("arithmetic", ["exact", "float64"])
def test_the_activation_must_be_defined_on_its_arguments(arithmetic):
    def proof(bias):
        return Proof(claim("0", 1, DOMAIN, (), Network([[1, 0]], [bias], [1], 0, "sqrt(t)"), arithmetic), FOREVER)

    assert proof(0.31).ledger.open_tasks()
    with pytest.raises(InputError, match="activation"):
        proof(0.29)


@pytest.mark.parametrize(
    ("weight", "arithmetic", "u", "eta"), [(0, "float64", 2**-53, 2**-1022), (3, "float32", 2**-24, 0)]
)
def test_the_activation_is_bounded_wherever_a_computed_argument_may_fall(weight, arithmetic, u, eta, monkeypatch):
    module = importlib.import_module(allowance.__module__)
    asked, honest = [], module.size_and_slope
    monkeypatch.setattr(module, "size_and_slope", lambda *args: asked.extend(args[1:3]) or honest(*args))
    allowance_of(Network([[weight]], [0.0], [1.0]), arithmetic, Problem.of("x").domain)
    error = oracle.gamma(2, u) * weight + 2 * eta
    assert oracle.within(-error, *asked) and oracle.within(weight + error, *asked)


def by_definition(graph, domain, arithmetic):
    """The table of proofs/evaluation.md in fractions, for named activations. An entry is (low, high, error)."""

    def rule(node, *args):
        if node.op == "variable":
            low, high = domain.ranges[node.value]
            slip = max(abs(Fraction(float(end)) - end) for end in (low, high))
            return [(low - slip, high + slip, slip)]
        if node.op == "stack":
            return [entry for arg in args for entry in arg]
        if node.op == "component":
            return [args[0][node.value]]
        if node.op == "activation":
            size = max(1, *(high for _, high, _ in args[0])) if node.value == "relu" else 1
            slope = Fraction(1, 4) if node.value == "logistic" else 1
            errors = [min(slope * error, 2 * size) for *_, error in args[0]]
            if node.value != "relu":
                errors = map(min, errors, steep(node.args[0], slope))
            return [(-size, size, error) for error in errors]
        if node.op == "affine":
            return [image(row, bias, args[0]) for row, bias in zip(*node.value.arrays, strict=True)]
        sizes = [max(-low, high) for low, high, _ in args[-1]]
        if node.args[0].op == "affine":
            rows = zip(*map(abs, node.args[0].value.arrays), strict=True)
            sizes = [image(row, bias, [(size, size, 0) for size in sizes])[0] for row, bias in rows]
        own = [Fraction(node.value.relative) * size + Fraction(node.value.absolute) for size in sizes]
        return [(low - e, high + e, error + e) for (low, high, error), e in zip(args[0], own, strict=True)]

    def steep(rounded, slope):
        ends = [(end, Fraction(float(end))) for pair in domain.ranges.values() for end in pair if end]
        rho = Fraction(rounded.value.relative) + max(abs(end / nearest - 1) for end, nearest in ends)
        extents = [max(-low, high) for x in rounded.args[1].args for low, high, _ in rule(x)]
        for row, bias in zip(*map(abs, rounded.args[0].value.arrays), strict=True):
            others = min(Fraction(w) * x for w, x in zip(row, extents, strict=True))  # of two terms
            yield 2 * rho + slope * (2 * rho * (others + Fraction(bias)) + Fraction(rounded.value.absolute))

    def image(row, bias, entries):
        terms = [
            (*sorted([w * a, w * b]), abs(w) * e) for w, (a, b, e) in zip(map(Fraction, row), entries, strict=True)
        ]
        return tuple(map(sum, zip(*terms, (Fraction(bias), Fraction(bias), 0), strict=True)))

    return fold(as_computed([graph], arithmetic), rule)[0][0][2]


@pytest.mark.parametrize("arithmetic", FORMATS)
@pytest.mark.parametrize("activation", ["logistic", "tanh", "ramp", "relu"])
def test_it_is_the_running_bound_of_its_definition_and_at_most_the_provers(activation, arithmetic):
    rng = np.random.default_rng(81)
    for _ in range(15):
        domain = Domain({name: pick(rng, [(0, 1), ("-7/3", "0.1"), ("1e3 + 1/7", "1e3 + 1")]) for name in "xy"})
        weights = pick(rng, [1e-3, 1, 1e9]) * rng.normal(size=(3, 2)) * (rng.random((3, 2)) < 0.8)
        arrays = (weights, rng.normal(size=3), rng.normal(size=(2, 3)), rng.normal(size=2))
        network = Network(*(array.astype("float32") for array in arrays), activation)
        found = zip(
            allowance_of(network, arithmetic, domain), prover.allowance(domain, network, arithmetic), strict=True
        )
        for graph, (ours, theirs) in zip(network.graph("xy"), found, strict=True):
            assert is_just_above(ours, by_definition(graph, domain, arithmetic)) and ours <= Fraction(theirs)


@pytest.mark.parametrize("activation", [*examples.ACTIVATIONS, "relu", None])
def test_it_covers_the_extreme_roundings(activation):
    rng = np.random.default_rng(82)
    network = examples.network(rng, 2, 3, activation)
    (bound,), (graph,) = allowance_of(network, "float64"), as_computed(network.graph("xy"), "float64")
    assert bound <= Fraction(prover.allowance(DOMAIN, network, "float64")[0])
    for point, move in itertools.product([(-0.3, 2), (0, 1)], pushes(rng)):
        rounded = oracle.value(graph, dict(zip("xy", point, strict=True)), move)
        assert oracle.near(rounded, oracle.outputs(network, point)[0], bound)


def test_an_affine_step_rounds_outward_in_its_last_unit():
    module, rng = importlib.import_module(allowance.__module__), np.random.default_rng(83)
    for _ in range(100):
        centre, radius, error = (int(k) for k in rng.integers([-99, 0, 0], 99))
        weight, v = rng.normal(), module.Running(*(np.array([k], object) for k in (centre, radius, error)))
        image = module._affine(Affine([[weight]], [0]), v)
        assert all(abs(Fraction(weight) * (centre + side * radius) - image.centre) <= image.radius for side in (-1, 1))
        assert abs(Fraction(weight)) * error <= image.error


@pytest.mark.parametrize(("slip", "bias"), [(0, 0), (Fraction(1, 2**60), 1000)])
def test_the_lemma_on_steep_units_is_rounded_up_in_its_last_unit(slip, bias):
    """The term that stays is far below one unit, and the slip's share of its end is no multiple of one."""
    module, small = importlib.import_module(allowance.__module__), Fraction(1, 2**1000)
    domain, network = Domain({"x": (0, 3 + slip), "y": (0, small)}), Network([[1, float(small)]], [bias], [1])
    (units,) = (node for node in walk(as_computed(network.graph("xy"), "float64")) if node.op == "activation")
    rounding = units.args[0].value
    rho = Fraction(rounding.relative) + Fraction(slip) / 3
    wanted = 2 * rho + (2 * rho * (small**2 + bias) + Fraction(rounding.absolute)) / 4
    (found,) = module._capped_for_steep_units(np.array([1 << FLOAT_PLACES], object), units, domain)
    assert 0 <= found - wanted * 2**FLOAT_PLACES < 4 + bias


def test_an_activation_and_a_gaussian_round_their_errors_up():
    module, one = importlib.import_module(allowance.__module__), np.array([1], object)
    last_unit = module.Running(0 * one, one, one)
    assert module._activation("logistic", last_unit, FOREVER).error == [1]
    assert module._gaussians(Gaussians([[0]], [[3]]), last_unit, 2**99).error == [1]


@pytest.mark.parametrize(
    "network",
    [
        Network([[1, 0]], [0], [1], 0, "sqrt(abs(t))"),
        Network([[1, 0]], [0], [1], 0, "1e400 + t"),
        RBFNetwork([[0, -1e200]], [[1, 1]], [1]),
    ],
)
def test_an_unbounded_slope_size_or_distance_makes_it_infinite(network):
    with pytest.raises(Unbounded):
        allowance_of(network, "float64")


def test_the_activation_must_be_defined_where_rounding_may_take_its_arguments():
    with pytest.raises(InputError, match="activation"):
        allowance_of(Network([[0, 1]], [-1], [1], 0, "sqrt(t)^3"), "float64")
