from dataclasses import replace
from fractions import Fraction

import numpy as np
import oracle
import pytest
from examples import Patience
from flint import arb

from constructive.claims.claim import errors_of
from constructive.claims.network import Network
from constructive.claims.problem import Problem
from constructive.errors import InputError, NotReached
from constructive.formula import parse
from constructive.prover import quadrature
from constructive.prover.enclose.rounding import ieee
from constructive.prover.modeller import CellModeller


def mean_square(problem, network, *options):
    (expression,) = errors_of(problem, network) if network else problem.formulas
    return quadrature.mean_square(problem.domain, expression, *options)


# f, its domain, and the exact mean of f².
KNOWN = [
    ("x", {"x": ("0.1", "0.7")}, "0.19"),
    ("x^2 - 1/3", {"x": (-1, 1)}, "4/45"),
    ("sin(40*x)", {"x": (0, "pi")}, "1/2"),
    ("exp(x)", None, "(e^2 - 1)/2"),
    ("sqrt(x)", None, "1/2"),
    ("abs(x - 1/3)", None, "1/9"),
    ("max(x, y)", None, "1/2"),
    ("x*y*z", None, "1/27"),
    ("x*y", {"x": (0, 1), "y": ("0.3", "0.3")}, "0.03"),
    ("exp(-((x - 0.3)/1e-6)^2)", None, "1e-6*sqrt(pi/2)"),
]


@pytest.mark.parametrize(("text", "domain", "mean"), KNOWN)
def test_the_mean_square_is_enclosed_as_narrowly_as_asked(text, domain, mean):
    for rtol in (1.0, 0.3, 1e-2, 1e-4 if "max" in text else 1e-8):
        lower, upper = mean_square(Problem.of(text, domain), None, rtol, 0, Patience())
        assert oracle.within(oracle.value(parse(mean), {}), lower, upper)
        assert upper - lower <= rtol * upper


@pytest.mark.parametrize("width", ["1e-13", "1e-14", "3e-15"])
def test_a_domain_a_few_floats_wide_is_weighted_by_its_own_volume(width):
    problem = Problem.of("2", {"x": ("1.1", f"1.1 + {width}")})
    lower, upper = mean_square(problem, None, 1.0, 0, Patience())
    assert lower <= 4 <= upper


def test_a_variable_held_between_floats_is_held_at_its_exact_value():
    problem = Problem.of("(y - 0.25)*2^50", {"x": (0, 1), "y": ("0.25 + 2^-50 + 2^-60",) * 2})
    lower, upper = mean_square(problem, None, 1.0, 0, Patience())
    assert lower <= (1 + 2**-10) ** 2 <= upper


def test_the_mean_square_of_a_network_is_that_of_its_error():
    lower, upper = mean_square(Problem.of("x"), Network([[2.0]], [0.0], [1.0], 0.0, "ramp"), 1e-9, 0, Patience())
    assert oracle.within(oracle.value(parse("1/12"), {}), lower, upper)


def test_what_cannot_be_reached_is_refused():
    with pytest.raises(NotReached):
        mean_square(Problem.of("sin(x)"), None, 1e-18, 0, Patience())
    with pytest.raises(InputError):
        mean_square(Problem.of("x", None, "x <= 0.5"), None, 0.1, 0, Patience())


@pytest.mark.parametrize("ends", [(0, 1), ("0.1", "0.1")])
@pytest.mark.parametrize(("size", "remainder"), [(1, 0), (1, 0.1), (0, 1), (1e-170, 0), (0, 1e-170)])
def test_the_part_of_a_cell_has_every_term_of_the_lemma(ends, size, remainder, monkeypatch):
    rng, problem, held = np.random.default_rng(58), Problem.of("x", {"x": ends}), ends[0] == ends[1]
    modeller = CellModeller(problem.domain, problem.formulas)
    with ieee():
        plain = modeller.models(modeller.whole(), Patience())
    for _ in range(10):
        p, by_axis = np.zeros(modeller.terms.size), rng.random((2, 1, 1)) * remainder
        p[0], p[2] = size * rng.uniform(0.5, 1, 2) * [1, 1e-3 if held else -3]
        models = replace(plain, coefficients=p[:, None, None], remainder_by_axis=by_axis)
        monkeypatch.setattr(modeller, "models", lambda *_, models=models: models)
        with ieee():
            (lower,), (upper,), _ = quadrature._parts(modeller, modeller.whole(), Patience())
        a, b = arb(p[0]), arb(p[2])
        mean, r = a * a + 2 * a * b / 3 + b * b / 5, oracle.total(by_axis.flat) + 2 * abs(b) * held
        spread = oracle.gamma(2 * len(p) + 1) * (abs(a) + abs(b)) ** 2 + 2 * r * mean.sqrt()
        assert lower <= (mean - spread).max(0) and mean + spread + r * r <= upper


def test_the_parts_are_summed_outward(monkeypatch):
    rng, given = np.random.default_rng(59), []

    def exactly(modeller, cells, deadline):
        given[:] = rng.random(len(cells)).tolist()
        return quadrature._Parts(np.array(given), np.array(given), np.zeros((len(cells), 1)))

    monkeypatch.setattr(quadrature, "_parts", exactly)
    for _ in range(10):
        lower, upper = mean_square(Problem.of("x"), None, 0.1, 0, Patience())
        assert lower <= oracle.total(given) <= upper


def test_a_width_that_only_rounds_to_the_tolerance_does_not_meet_it(monkeypatch):
    def parts(modeller, cells, deadline):
        first = (np.arange(len(cells)) == 0) * 1.0
        return quadrature._Parts(0.9 * 2.0**-52 * first, first, np.zeros((len(cells), 1)))

    monkeypatch.setattr(quadrature, "_parts", parts)
    with pytest.raises(NotReached):
        mean_square(Problem.of("x"), None, 0, 1.0, Patience())


@pytest.mark.parametrize("ends", [(0, "1e13 + pi - 1e13"), ("1e13 - pi - 1e13", 0)])
@pytest.mark.parametrize("text", ["x", "pi - abs(x)"])
def test_an_end_that_is_known_only_roughly_is_allowed_for(text, ends):
    lower, upper = mean_square(Problem.of(text, {"x": ends}), None, 0.02, 0, Patience())
    assert lower <= arb.pi() ** 2 / 3 <= upper


def test_the_fraction_of_a_box_that_is_outside_the_domain_is_rounded_up():
    rng, problem = np.random.default_rng(87), Problem.of("x")
    whole = CellModeller(problem.domain, problem.formulas).whole()[np.zeros(2000, int)]
    cells = replace(whole, low=rng.random((2000, 1)) ** 9, high=1 + 30 * rng.random((2000, 1)) ** 9)
    with ieee():
        (_, outside), (_, radius) = quadrature._volumes(problem.domain, cells), cells.box.ball()
    for found, low, r in zip(outside.tolist(), cells.low[:, 0].tolist(), radius[0].tolist(), strict=True):
        assert found >= 1 - (1 - Fraction(low)) / (2 * Fraction(r))


def test_an_activation_must_be_defined_on_all_its_arguments():
    with pytest.raises(InputError, match="activation"):
        mean_square(Problem.of("x"), Network([[1.0]], [-1e-9], [1.0], 0.0, "sqrt(t)"), 0.1, 0, Patience())
