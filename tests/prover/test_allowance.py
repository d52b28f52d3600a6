import math
import sys
from dataclasses import replace
from fractions import Fraction

import examples
import numpy as np
import oracle
import pytest
from examples import Patience
from flint import arb

from constructive.checker.kernel import allowance as kernel
from constructive.checker.kernel.intervals import Unbounded
from constructive.claims.domain import Domain
from constructive.claims.network import Network, RBFNetwork
from constructive.claims.rounding import NotEvaluable
from constructive.errors import InputError
from constructive.formula.activation import activation_formula
from constructive.formula.table import FORMULA_ULPS, WITH_KERNEL
from constructive.inference.evaluate import evaluate
from constructive.prover import allowance
from constructive.prover.allowance import activation_range, argument_range
from constructive.prover.enclose import Interval, activation_values
from constructive.prover.enclose.rounding import U

KINDS = [*examples.ACTIVATIONS, None]
FORMATS = {"float64": (arb(2) ** -53, arb(2) ** -1022), "float32": (arb(2) ** -24, arb(2) ** -126)}


def checkers_allowance(domain, network, arithmetic, deadline):
    return kernel.allowance(network.graph(domain.names), domain, arithmetic, deadline)


def by_the_page(domain, network, arithmetic):
    """The allowance as proofs/evaluation.md defines it, for rational ends and one output."""
    (u, tiny), n, count = FORMATS[arithmetic], network.inputs, int(np.count_nonzero(network.coefficients)) + 1

    def gamma(k):
        return k * u / (1 - k * u)

    pairs = list(domain.ranges.values())
    slips = [oracle.ball(max(abs(end - Fraction(float(end))) for end in pair)) for pair in pairs]
    extents = [oracle.ball(max(map(abs, pair))) + slip for pair, slip in zip(pairs, slips, strict=True)]
    if isinstance(network, Network):
        size, slope, ulps, flat = map(arb, activation_range(domain, network, arithmetic)[2])
        terms = int(np.count_nonzero(network.weights, axis=1).max()) + 1
        shifts = [
            gamma(terms) * (oracle.dot(w, extents) + b) + oracle.dot(w, slips) + terms * tiny
            for w, b in zip(np.abs(network.weights), np.abs(network.biases).tolist(), strict=True)
        ]
        own = ulps * u * size
        units = [(slope * e + flat).min(2 * size) for e in shifts]
        if network.activation in ("logistic", "tanh", "atan", "erf", "ramp"):  # the lemma on steep units
            ends = [(end, Fraction(float(end))) for pair in pairs for end in pair if end]
            rho = gamma(terms) + oracle.ball(max(abs(end / nearest - 1) for end, nearest in ends))
            for i, (w, b) in enumerate(zip(np.abs(network.weights), np.abs(network.biases).tolist(), strict=True)):
                others = oracle.total(sorted(map(arb.__mul__, extents, w.tolist()))[:-1])
                units[i] = units[i].min(2 * rho + slope * (2 * rho * (others + b) + terms * tiny))
        units = [e + own for e in units]
    else:
        moved = [oracle.total(map(arb.__truediv__, slips, widths)) for widths in network.widths.tolist()]
        size, own = 1, gamma(n + 5) + 7 * u
        units = [m.min(1) + own for m in moved]
    heights = np.abs(network.coefficients[0])
    total = oracle.total(heights) * (size + own) + abs(network.offset.item())
    return oracle.dot(heights, units) + gamma(count) * total + count * tiny


def in_float32(network):
    arrays = {name: a.astype(np.float32) for name, a in vars(network).items() if isinstance(a, np.ndarray)}
    return replace(network, **arrays)


@pytest.mark.parametrize("arithmetic", FORMATS)
@pytest.mark.parametrize("activation", KINDS)
def test_both_engines_charge_what_the_page_defines_and_hardly_more(activation, arithmetic):
    rng, domain = np.random.default_rng(37), Domain({"x": ("0.1", "0.7"), "y": (-2, "1/3")})
    for steepness, height in ((1, 1), (30, 1), (1, 0)):
        network = examples.network(rng, 2, 3, activation, steepness=steepness)
        network = in_float32(
            replace(network, coefficients=network.coefficients * height, offset=network.offset * height)
        )
        true = by_the_page(domain, network, arithmetic)
        checked = checkers_allowance(domain, network, arithmetic, Patience())[0]
        assert not oracle.ball(checked) < true
        assert checked <= allowance(domain, network, arithmetic).item() <= true * (1 + 1e-6) + 1e-300


@pytest.mark.parametrize("activation", KINDS)
def test_an_evaluation_is_within_the_allowance(activation):
    rng = np.random.default_rng(38)
    for middle, steepness in ((0.0, 2), (1e6, 2), (0.0, 5)):
        domain = Domain(dict.fromkeys("xy", (middle - 1, middle + 1)))
        network = examples.network(rng, 2, 4, activation, 2, middle, steepness=steepness)
        points, allowed = rng.uniform(domain.low, domain.high, (20, 2)), allowance(domain, network, "float64")
        for x, values in zip(points, evaluate(network, domain, points), strict=True):
            assert all(map(oracle.near, oracle.outputs(network, x), values, allowed))


@pytest.mark.parametrize("activation", [*examples.ACTIVATIONS, "(t + 1e6) - 1e6"])
def test_an_activation_is_computed_as_accurately_as_the_allowance_assumes(activation):
    z = examples.hard_floats(np.random.default_rng(39), 100)
    z = z if activation in WITH_KERNEL else z[np.abs(z) < 6]
    values = activation_values(activation, z)
    assert np.isfinite(values).all() or "1e6" in activation
    for t, y in zip(z.tolist(), values.tolist(), strict=True):
        true = oracle.value(activation_formula(activation), {"t": t})
        ulps = (
            WITH_KERNEL[activation].ulps * WITH_KERNEL[activation].size
            if activation in WITH_KERNEL
            else FORMULA_ULPS * max(2, abs(y))
        )
        assert math.isnan(y) or oracle.near(true, y, ulps * U)


def test_the_range_of_arguments_covers_the_exact_and_the_computed_ones():
    rng = np.random.default_rng(40)
    for _ in range(40):
        ends = rng.random(2).tolist()
        domain = Domain({name: (Fraction(x), Fraction(x)) for name, x in zip("xy", ends, strict=True)})
        weights = rng.normal(size=(1, 2)).astype("float32").astype(float)
        network = in_float32(Network(weights, -(weights @ ends) * rng.integers(2), [1.0]))
        low, high = argument_range(domain, network)
        true = oracle.dot(weights[0], list(map(arb, ends))) + network.biases[0]
        assert oracle.within(true, low, high)
        low, high, _ = activation_range(domain, network, "float32")
        assert oracle.within(true + 1e-8 * np.abs(weights[0]) @ ends, low, high)


@pytest.mark.parametrize(
    ("network", "arithmetic"),
    [
        (Network([[1e305]], [0.0], [1.0]), "float64"),
        (Network([[1.0]], [0.0], [1e305]), "float64"),
        (Network([[1.0]], [0.0], [1.0], 1e305), "float64"),
        (Network([[2.0**125]], [0.0], [1.0]), "float32"),
        (Network([[0.1]], [0.0], [1.0]), "float32"),
        (RBFNetwork([[0.0]], [[1e-160]], [1.0]), "float64"),
        (RBFNetwork([[1e200]], [[1.0]], [1.0]), "float64"),
    ],
)
def test_overflow_or_a_parameter_outside_the_format_has_no_allowance(network, arithmetic):
    domain = Domain({"x": (0, 1)})
    assert allowance(domain, network, arithmetic) == np.inf
    with pytest.raises((NotEvaluable, Unbounded)):
        checkers_allowance(domain, network, arithmetic, Patience())


def test_the_range_of_arguments_leaves_room_for_every_rounding():
    for w, x, b in np.random.default_rng(57).random((40, 3)).tolist():
        low, high = argument_range(Domain({"x": (Fraction(x),) * 2}), Network([[w]], [b], [1.0]))
        assert all(oracle.within(w * x + b + side * oracle.gamma(2) * (w * x + b), low, high) for side in (-1, 1))
    tiny = Domain(dict.fromkeys("xyz", (Fraction(5e-324),) * 2))
    assert argument_range(tiny, Network([[0.49] * 3], [0.0], [1.0]))[1] >= Fraction(5e-324) * Fraction(1.47)


@pytest.mark.parametrize(
    ("ends", "network", "arithmetic"),
    [
        ((0, 1), Network([[0.0]], [0.0], [[1.0]], 0.0, "tanh(2^110*t)"), "float32"),
        ((0, 1), Network([[2.0**100]], [0.0], [[1.0]], 0.0, "erf"), "float32"),
        ((0, "2e-324"), RBFNetwork([[0.0]], [[5e-324]], [[1.0]]), "float64"),
    ],
)
def test_underflow_counts_where_a_unit_is_steep_enough_to_show_it(ends, network, arithmetic):
    domain = Domain({"x": ends})
    true = by_the_page(domain, network, arithmetic)
    assert not oracle.ball(checkers_allowance(domain, network, arithmetic, Patience())[0]) < true
    assert allowance(domain, network, arithmetic).item() >= true


@pytest.mark.parametrize("sign", "+-")
def test_an_irrational_end_counts_in_full(sign):
    def up_to(end):
        return Domain({"x": (0, end) if sign == "+" else (f"-({end})", 0)})

    network = Network([[1.0]], [0.0], [[1.0]])
    assert allowance(up_to("pi"), network, "float64").item() >= by_the_page(up_to("pi"), network, "float64")
    # These sums cancel, so that the enclosure of the end is wide.
    assert oracle.within(arb.pi() * int(sign + "1"), *argument_range(up_to("1e9 + pi - 1e9"), network))
    with pytest.raises(InputError):
        partial = replace(network, activation=f"sqrt(3.13 - {sign}t)")
        checkers_allowance(up_to("2^252 + pi - 2^252"), partial, "float64", Patience())


def test_the_range_of_arguments_is_widened_by_a_given_error():
    domain = Domain({"x": (0, 1)})
    for w, error in np.random.default_rng(84).random((20, 2)).tolist():
        network = Network([[w]], [-error - w], [1.0])
        assert argument_range(domain, network, error)[1] >= argument_range(domain, network)[1] + Fraction(error)


@pytest.mark.parametrize("ends", [("-abs(0.1)", 0), (0, "abs(0.1)")])
def test_an_end_slips_to_its_nearest_float_on_either_side(ends):
    domain, network = Domain({"x": ends}), Network([[1e6]], [0.0], [[1.0]], 0.0, "t/(1 + abs(t))")
    assert allowance(domain, network, "float64").item() >= by_the_page(domain, network, "float64")


def test_the_slip_of_an_end_covers_its_whole_enclosure_though_the_difference_rounds(monkeypatch):
    module = sys.modules[allowance.__module__]
    monkeypatch.setattr(module, "exact_ends", lambda _: (Interval(np.array([-1e-20]), np.array([4.0])),) * 2)
    (slip,) = module._inputs.__wrapped__(Domain({"x": ("pi", "pi")})).error
    assert Fraction(slip) >= Fraction(np.pi) + Fraction(1e-20)
