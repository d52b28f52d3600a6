"""One-sided, strict and mixed inequalities, and their witnesses."""

import math
from fractions import Fraction

import examples
import numpy as np
import oracle
import pytest
from examples import Patience

from constructive.claims.domain import Domain
from constructive.claims.inequality import Inequality
from constructive.formula import parse
from constructive.prover import maximise, prove
from constructive.prover.driver import least_breaking_float

UNIT = Domain({"x": (0, 1), "y": (0, 1)})


def inequality(text, threshold, **kind):
    return Inequality(parse(text), Fraction(threshold), **kind)


def outcome_of(domain, *inequalities):
    """The outcome, whose witness is first confirmed."""
    outcome = prove(domain, inequalities, Patience(), most_work=0.5).outcome
    if outcome.status == "refuted":
        point = dict(zip(domain, outcome.witness, strict=True))
        for g in domain.constraints:
            assert oracle.value(g, point) > 0 if g in domain.strict else oracle.value(g, point) >= 0
        assert any(breaks(i, sign * oracle.value(i.expression, point)) for i in inequalities for sign in i.signs)
    return outcome


def breaks(inequality, score):
    threshold = oracle.ball(inequality.threshold)
    return score >= threshold if inequality.strict else score > threshold


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize(
    ("text", "supremum"), [("x*y*(1 - x - y)", Fraction(1, 27)), ("-5 - (x - 0.3)^2 - y", -5), ("sin(9*x) - 1 - y", 0)]
)
def test_a_one_sided_inequality_ignores_how_low_its_expression_gets(text, supremum, strict):
    for room, expected in [(1e-6, {"proved"}), (-1e-6, {"refuted"}), (-1e-30, {"refuted", "undecided"})]:
        outcome = outcome_of(UNIT, inequality(text, supremum + Fraction(room), strict=strict))
        assert outcome.status in expected
        assert outcome.lower[0] <= supremum <= outcome.upper[0]


def test_equality_never_proves_a_strict_inequality_nor_refutes_a_weak_one():
    assert outcome_of(UNIT, inequality("x", 1, strict=True)).status != "proved"
    assert outcome_of(UNIT, inequality("x", 1)).status != "refuted"


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("threshold", ["0", "1", "1/3", "-1/3", "1e-400", "-1e-400", "1e400", "-1e400"])
def test_the_least_breaking_float_is_just_that(threshold, strict):
    claim = inequality("x", threshold, strict=strict)
    least = least_breaking_float(claim)
    assert breaks(claim, oracle.ball(least)) and not breaks(claim, oracle.ball(math.nextafter(least, -math.inf)))


def test_mixed_inequalities_each_keep_their_own_sides_and_bounds():
    def mixed(first, second, third):
        return inequality("-x - 3", first), inequality("y - 2", second, two_sided=True), inequality("x*y", third)

    outcome = outcome_of(UNIT, *mixed("-2.9", "2.1", "1.1"))
    assert outcome.status == "proved" and np.allclose(outcome.upper, [-3, 2, 1], atol=0.1)
    assert (np.array(outcome.upper) >= [-3, 2, 1]).all()
    for thresholds in (("-3.1", "2.1", "1.1"), ("-2.9", "1.9", "1.1"), ("-2.9", "2.1", "0.9")):
        assert outcome_of(UNIT, *mixed(*thresholds)).status == "refuted"


@pytest.mark.parametrize("where", [(), "(x - 0.7)^2 + (y - 0.2)^2 < 0.001"])
@pytest.mark.parametrize(("threshold", "strict"), [(0, True), (-1, False)])
def test_a_size_below_zero_is_refuted_at_a_point_of_the_domain(threshold, strict, where):
    domain = Domain(dict(UNIT), where)
    assert outcome_of(domain, inequality("x - y", threshold, two_sided=True, strict=strict)).status == "refuted"


def test_a_witness_is_never_on_the_boundary_of_a_strict_condition():
    assert outcome_of(Domain(dict(UNIT), "x > 0"), inequality("-x", "-1e-3")).status == "refuted"
    # Only the edge x = 0 meets the weak form of this condition.
    assert outcome_of(Domain(dict(UNIT), "x <= 0"), inequality("y", "0.5")).status == "refuted"
    assert outcome_of(Domain(dict(UNIT), "x < 0"), inequality("y", "0.5")).status == "undecided"


@pytest.mark.parametrize("seed", range(6))
def test_a_deep_network_is_proved_just_above_its_supremum_and_refuted_just_below(seed):
    rng = np.random.default_rng([80, seed])
    network = examples.deep_network(rng, 2)
    (graph,) = network.graph("xy")
    found = maximise(UNIT, [graph], 0, 1e-4, Patience(), two_sided=False).outcome
    points = rng.random((5000, 2)).round(2)
    best = oracle.outputs(network, points[network(points).argmax()])[0]
    assert found.status == "proved" and found.upper[0] - 0.1 < best <= found.upper[0]
    assert outcome_of(UNIT, Inequality(graph, Fraction(found.upper[0] + 1e-3))).status == "proved"
    assert outcome_of(UNIT, Inequality(graph, Fraction(found.lower[0] - 1e-3))).status == "refuted"
