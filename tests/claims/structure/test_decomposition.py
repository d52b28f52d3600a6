"""The parts add up to the expression, and their shares to its inequality. flint and fractions are the references."""

import itertools
from dataclasses import replace
from fractions import Fraction

import examples
import numpy as np
import oracle
import pytest
from examples import Patience, pick

from constructive.checker.kernel import functions
from constructive.claims.claim import errors_of
from constructive.claims.defined import Boxes
from constructive.claims.inequality import Inequality
from constructive.claims.network import Network, RBFNetwork
from constructive.claims.problem import Problem
from constructive.claims.structure import Span, decomposed
from constructive.prover import enclose

engines = pytest.mark.parametrize("engine", [enclose.enclose_boxes, functions.enclose_boxes], ids=["prover", "checker"])
RANGES = {"w": ("-1/3", "pi"), "x": (0, 1), "y": (-3, "0.25"), "z": ("0.1", "0.7")}


def taken_apart(problem, network=None, engine=enclose.enclose_boxes):
    (expression,) = errors_of(problem, network) if network else problem.formulas
    return decomposed(expression, Boxes(problem.domain, engine, Patience()))


def corners(domain):
    return list(itertools.product(*([oracle.value(end, {}) for end in pair] for pair in domain.ends)))


def largest_gap(problem, network, decomposition, points):
    """Hold the sum of the parts to the expression, and each image to its part's box."""
    gaps = []
    for point in points:
        x, total = list(map(oracle.ball, point)), 0
        for span, domain, part in decomposition.parts:
            image = [oracle.dot(row, x) for row in span.rows]
            for y, (low, high) in zip(image, domain.ends, strict=True):
                assert oracle.within(y, oracle.value(low, {}), oracle.value(high, {}))
            total += oracle.value(part, dict(zip(domain, image, strict=True)))
        (error,) = oracle.errors(problem, network, x)
        gaps.append(abs((error if network else -error) - total))
        assert gaps[-1] < oracle.ball(decomposition.slip + Fraction(1, 2**900))
    return max(map(float, gaps))


@pytest.mark.parametrize(
    ("text", "ranks"),
    [
        ("sin(w) - x^2 + 3 - exp(y)/7 + pi*z", [1, 1, 1, 1]),
        ("-(2*(sin(w) - (x^3 - cos(y))/3)*pi - 1)/sqrt(2)", [1, 1, 1]),
        ("tanh(2*w - x/3 + 5*y - z + 1)", [1]),
        ("w - 2*x + 3*y - z/4 + 7", [1]),
        ("sin(w) + 3*w - 2*(x - y/3 + 1) - z", [1, 1]),
        ("sin(x + y) + cos(x - y) + (w - 2*z)^2 + w - 2*z", [1, 1, 1]),
        ("sin(x + y)*exp(-(y - z)*2) + cos(x + z) - w^2", [1, 2]),
        ("exp(w - x)/(2 + sin(x - w)) + sin(y - y + z) + sin(pi*(y + z))", [1, 1, 1]),
        ("sin(w + pi*x) + 1/(2 + z) + 2^y", [1, 1, 2]),
        ("max(w, x - 1) - abs(-y + z) + sin(z)/z", [1, 1, 2]),
        ("sin(-w + x) + cos(w + x) + atan(y/2 - z) + (2*y - z)^2", [1, 1, 1, 1]),
    ],
)
def test_the_parts_of_a_formula_add_up_to_it(text, ranks):
    problem = Problem.of(text, RANGES)
    found = taken_apart(problem)
    assert sorted(len(part.span) for part in found.parts) == ranks and found.slip == 0
    largest_gap(problem, None, found, [*corners(problem.domain), (0.3, 0.2, -1.1, 0.6)])


@engines
def test_the_parts_of_random_sums_and_their_networks_add_up(engine):
    rng, slips = np.random.default_rng(90), []
    for _ in range(40):
        problem, network = pick(rng, [examples.sum_of_ridges] * 3 + [examples.near_gaussians])(rng)
        if found := taken_apart(problem, network, engine):
            points = corners(problem.domain)
            largest_gap(problem, network, found, [pick(rng, points) for _ in range(5)])
            slips.append(found.slip)
    assert slips.count(0) >= 8 and len(slips) - slips.count(0) >= 8


@engines
@pytest.mark.parametrize("activation", ["logistic", "tanh", "atan", "erf", "relu", "ramp", "tanh(25*t)", "t^3 + 6*t"])
@pytest.mark.parametrize("far", [(0, 50), (-50, 0), (0, "1/64")])
def test_the_slip_covers_neurons_that_are_off_their_ridge_where_they_are_steepest(activation, far, engine):
    """Both neurons are in mid-step at the far end of y, and their errors have one sign there."""
    problem, end, off = Problem.of("sin(x + y)", {"x": (-60, 60), "y": far}), Fraction(far[0] or far[1]), 2.0**-24
    middle = 0.5 if activation in ("relu", "ramp") else 0.0
    network = Network([[1, 1 + off], [1, 1 - off]], [middle] * 2, [300, -500], 0, activation)
    found = taken_apart(problem, network, engine)
    gap = largest_gap(problem, network, found, [(-end, end), *corners(problem.domain)])
    assert gap > found.slip / 100


@pytest.mark.parametrize(
    ("weights", "bias", "x", "y"),
    [([1, 1 + 2.0**-24], 1000, 1, 1), ([1, 1 + 2.0**-24], 0, 1000, 1), ([2.0**-10, 0], 0, 1, 2**20)],
    ids=["bias", "weights", "residual"],
)
def test_the_slip_takes_the_slope_as_far_out_as_either_argument_goes(weights, bias, x, y, monkeypatch):
    """Here a neuron joins the ridge however badly it fits."""
    monkeypatch.setattr("constructive.claims.structure.decomposition._ALIGNED", 1e30)
    problem, network = Problem.of("sin(x + y)", {"x": (0, x), "y": (0, y)}), Network([weights], [bias], [1], 0, "t^3")
    assert largest_gap(problem, network, taken_apart(problem, network), [(x, y)]) > 1e-2


@pytest.mark.parametrize("activation", ["cbrt(t)", "abs(t)*(t^2 - 1)^1.5"])
def test_a_neuron_is_not_moved_where_its_activation_has_no_slope_or_no_value(activation):
    network = Network([[1, 1 + 2.0**-24]], [3], [1], 0, activation)
    assert not taken_apart(Problem.of("sin(x + y)"), network)


def test_the_slip_pays_for_the_tails_in_which_a_formula_has_no_bound_on_its_slope():
    network = Network([[1, 1 + 2.0**-52]], [0], [1], 0, "tanh(t) + tanh(1e40*(t - 100))/2^54")
    problem = Problem.of("sin(x + y)", {"x": (0, 200), "y": (0, "2^-60")})
    y = Fraction(1, 2**60)
    found = taken_apart(problem, network, functions.enclose_boxes)
    assert largest_gap(problem, network, found, [(100 - y, y)]) > 2.0**-55 and found.slip < 2.0**-45


@pytest.mark.parametrize("stray", [5e-324, -1e-300, 1e-9])
def test_no_weight_outside_the_variables_of_a_part_is_too_small_to_count(stray):
    problem = Problem.of("x^2 + y^2", {"x": (1, 2), "y": (0, 1)})
    network = Network([[1, stray]], [0], [1e300], 0, "relu")
    assert taken_apart(problem, network).slip >= abs(Fraction(stray) * Fraction(1e300))
    assert taken_apart(problem, replace(network, weights=np.array([[1, -0.0]]))).slip == 0


@engines
@pytest.mark.parametrize("function", ["sqrt({})", "log({})", "1/({})"])
def test_a_part_that_is_undefined_outside_the_image_of_the_domain_is_not_used(function, engine):
    """In the variables x + z and y + z, x − y runs from −2 to 2."""
    for shift, is_used in ((1.1, False), (2.1, True)):
        problem = Problem.of(function.format(f"x - y + {shift} + (x + z)^2/100") + " + sin(w)")
        assert bool(taken_apart(problem, engine=engine)) == is_used


@engines
def test_an_activation_must_be_defined_on_the_box_of_its_part(engine):
    """The neuron takes x − z, which runs from −6 to 6 in the variables x − 5y and z − 5y."""
    problem = Problem.of("(x - 5*y)*(z - 5*y)", {"x": (0, 1), "z": (0, 1), "y": (0, 1)})
    network = Network([[1, -1, 0]], [0], [1], 0, "log(t + 5)")
    assert not taken_apart(problem, network, engine)
    assert taken_apart(problem, replace(network, activation="log(t + 9)"), engine)


def test_a_domain_with_inequalities_is_left_whole():
    assert taken_apart(Problem.of("x^2 + y^2")) and not taken_apart(Problem.of("x^2 + y^2", None, "x <= y"))


@pytest.mark.parametrize("left_over", [0, 1])
def test_gaussians_that_are_paired_are_the_same_function(left_over):
    problem = Problem.of("3*exp(-(x - 0.3)^2 - 2*y^2) - x*y - exp(-8*(x^2 + (y - 1)^2))/pi")
    centres, widths = [[0, 1.001], [0.3, 0], [0.9, 0.9]], [[0.25, 0.251], [0.707, 0.5], [0.1, 0.2]]
    count = 2 + left_over
    network = RBFNetwork(centres[:count], widths[:count], [-0.32, 3.01, 5][:count], 0.125)
    found = taken_apart(problem, network)
    assert found.slip == 0 and len(found.parts) == 1
    largest_gap(problem, network, found, [*corners(problem.domain), (0.8, 0.7)])


@pytest.mark.parametrize(("two_sided", "strict"), list(itertools.product([False, True], repeat=2)))
def test_the_shares_and_the_slip_add_up_to_the_threshold_whatever_is_guessed(two_sided, strict):
    rng, problem = np.random.default_rng(91), Problem.of("x^2 + y^2 + z^2")
    found = replace(taken_apart(problem), slip=Fraction(1, 7))
    whole = Inequality(problem.formulas[0], Fraction(22, 3), two_sided, strict)
    for _ in range(20):
        guesses = rng.choice([*examples.hard_floats(rng, 5), *rng.normal(size=200)], (3, 2)).tolist()
        shares = found.shared_out(whole, guesses)
        assert all((share.two_sided, share.strict) == (two_sided, strict) for share in shares)
        middles = [
            0 if share.expression is part.expression else share.expression.args[1].value
            for share, part in zip(shares, found.parts, strict=True)
        ]
        for sign in whole.signs:
            assert sign * sum(middles) + sum(share.threshold for share in shares) + found.slip == whole.threshold


def test_a_share_has_its_guessed_range_and_an_equal_part_of_the_room():
    problem = Problem.of("x^2 + y^2")
    found, whole = taken_apart(problem), Inequality(problem.formulas[0], Fraction(4), two_sided=True)
    for share, part, middle in zip(found.shared_out(whole, [(9, 11), (-12, -8)]), found.parts, (10, -10), strict=True):
        assert share.expression is part.expression - middle and share.threshold == (1.5 if middle > 0 else 2.5)


def test_a_span_is_the_reduced_echelon_form_of_its_forms():
    rng = np.random.default_rng(92)
    for _ in range(40):
        forms, span = rng.integers(-2, 3, (3, 5)) * (rng.random((3, 5)) < 0.6), Span()
        for form in forms.tolist():
            span = span.extended(tuple(map(Fraction, form)))
        rows = np.array(span.rows, object).reshape(-1, 5)
        assert len(span) == np.linalg.matrix_rank(forms) and span.pivots == sorted(span.pivots)
        assert (rows[:, span.pivots] == np.eye(len(span))).all()
        assert (forms[:, span.pivots].astype(object).dot(rows) == forms).all()
