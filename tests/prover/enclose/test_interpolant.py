from dataclasses import replace

import numpy as np
import oracle
import pytest
from examples import hard_floats
from flint import arb

from constructive.prover.enclose.functions import TABLE, Function
from constructive.prover.enclose.interpolant import LEBESGUE, chebyshev_powers, interpolate
from constructive.prover.enclose.rounding import ieee


def check_fit(function, true, centre, radius, degree, spare=0):
    """Return how many of the balls had a finite remainder."""
    with ieee():
        fit = interpolate(function, centre, radius, degree, spare)
        finite = np.flatnonzero(np.isfinite(fit.truncation + fit.rounding + fit.coefficients.sum(axis=0)))
    for i in finite:
        for t in (-1.0, 1.0, 0.0, 0.37):
            p = oracle.polynomial(fit.coefficients[:, i], np.arange(degree + 1)[:, None], [t])
            value = true(arb(centre[i]) + arb(radius[i]) * t)
            assert oracle.near(value, p, arb(fit.truncation[i]) + fit.rounding[i]), (centre[i], radius[i], degree, t)
    return len(finite)


@pytest.mark.parametrize("name", TABLE)
def test_the_function_is_within_the_remainder_of_its_interpolant(name):
    rng = np.random.default_rng(8)
    for degree in (2, 7, 12):
        centre = np.concatenate([rng.choice(hard_floats(rng, 40), 30), rng.uniform(0, 1, 10)])
        radius = np.minimum(np.abs(centre), 30) * 10 ** rng.uniform(-17, 0, len(centre))
        assert check_fit(TABLE[name], oracle.FUNCTIONS[name], centre, radius, degree) >= 8


@pytest.mark.parametrize("name", TABLE)
def test_with_spare_nodes_the_remainder_has_the_terms_that_are_dropped(name):
    """On these balls the dropped terms are nearly all of the error, so none can go missing unseen."""
    rng = np.random.default_rng(10)
    for degree, spare in ((1, 1), (2, 3), (5, 3), (12, 3), (21, 3)):
        centre = np.concatenate([rng.uniform(0.2, 0.7, 8), rng.uniform(-60, 60, 8)])
        radius = np.minimum(np.abs(centre), 3) * 10 ** rng.uniform(-2, -0.5, len(centre))
        assert check_fit(TABLE[name], oracle.FUNCTIONS[name], centre, radius, degree, spare) >= 8


@pytest.mark.parametrize("power", [3, 4, 5, 6])
def test_each_power_beyond_the_degree_is_paid_for_in_full(power):
    """T₃, T₄ and T₅ are dropped whole. T₆ is 0 at all six nodes, so only the bound on the derivative shows it."""
    curve = Function(
        lambda x: (np.cos(power * np.arccos(x)), 0 * x + 1e-14),
        TABLE["sin"].range,
        lambda x, h, m: 36 * h if m == 1 else 32 * h**6 * (m == power == 6),
    )
    with ieee():
        fit = interpolate(curve, np.zeros(1), np.ones(1), 2, 3)
    assert np.abs(fit.coefficients).sum() < 1e-13 and 1 <= fit.truncation.item() < 1 + 1e-6


def test_spare_nodes_never_pass_the_count_for_which_the_lebesgue_constant_is_known():
    counts = []
    counting = replace(TABLE["sin"], values=lambda x: counts.append(len(x)) or TABLE["sin"].values(x))
    with ieee():
        interpolate(counting, np.zeros(1), np.ones(1), 22, 9)
    assert 1 + 2 / np.pi * np.log(counts[0]) < LEBESGUE


@pytest.mark.parametrize("name", TABLE)
def test_the_remainder_is_near_rounding_on_a_small_ball(name):
    with ieee():
        fit = interpolate(TABLE[name], np.array([0.5]), np.array([0.03]), 12)
    assert fit.truncation + fit.rounding < 5e-14


@pytest.mark.parametrize("degree", [2, 6, 12, 22])
def test_the_remainder_covers_the_worst_errors_that_values_may_have(degree):
    """Alternating errors at the nodes attain the Lebesgue constant at the ends."""
    signs = (-1.0) ** np.arange(degree + 1)[:, None]
    noisy = replace(TABLE["sin"], values=lambda x: (np.sin(x) + 0.99e-3 * signs, np.full_like(x, 1e-3)))
    assert check_fit(noisy, arb.sin, np.array([0.3]), np.array([1e-3]), degree)
    assert 1 + 2 / np.pi * np.log(degree + 1) < LEBESGUE


@pytest.mark.parametrize("degree", [2, 5, 12])
def test_the_remainder_covers_the_rounding_of_nodes_and_transforms(degree):
    """φ(x) = x − shift is computed exactly and has no curvature, so nothing else can hide these errors."""
    rng = np.random.default_rng(9)
    for shift, spread in ((0.0, 0.0), (0.0, 1e3), (1024.0, 1.0)):
        line = Function(lambda x, c=shift: (x - c, 0 * x), TABLE["sin"].range, lambda x, h, m: h * (m == 1))
        centre, radius = shift + spread * rng.uniform(-1, 1, 40), rng.uniform(0.5, 1, 40)
        assert check_fit(line, lambda x, c=shift: x - c, centre, radius, degree) == 40


def test_the_powers_of_chebyshev_polynomials_are_exact():
    for k, column in enumerate(chebyshev_powers(22).T):
        assert oracle.polynomial(column, np.arange(23)[:, None], [3]) == arb(3).chebyshev_t(k)


@pytest.mark.parametrize(("slope", "term", "error"), [(1, 0, 0), (0, 1, 0), (0, 0, 1), (0, 0, 0)])
def test_the_remainder_has_every_term_of_the_lemma(slope, term, error):
    """No input makes all roundings as bad as they may be, so the sum is held to proofs/models.md itself."""
    rng, u, count, asked = np.random.default_rng(42), arb(2) ** -53, 5, {}
    radius = np.append(rng.random(30), [5e-324, 1e-310])
    centre, values = radius * rng.choice([-1, 1, 1e12], 32), 1 + slope * rng.random((count, 32))

    def bound(reach, h, m):
        asked[m] = reach, h
        return np.full(32, float(term))

    with ieee():
        fit = interpolate(Function(lambda x: (values, 0 * x + error), TABLE["sin"].range, bound), centre, radius, 4)
    chebyshev, sizes = np.linalg.solve(chebyshev_powers(4), fit.coefficients), np.abs(chebyshev_powers(4)).sum(axis=0)
    term *= 1 + 8 * u  # `Function.term` is a bound up to a few roundings
    for i, (c, r) in enumerate(zip(map(arb, centre), map(arb, radius), strict=True)):
        slip = u * (abs(c) + 4 * r)
        assert asked[1][1][i] >= slip and asked[count][1][i] >= r / 2
        assert all(x.lo[i] <= c - r - slip and c + r + slip <= x.hi[i] for x, _ in asked.values())
        transforms = 2 * count * oracle.gamma(count + 5) * np.abs(values[:, i] - values[2, i]).max()
        transforms += oracle.gamma(count) * (sizes[1:] @ np.abs(chebyshev[1:, i]))
        assert fit.truncation[i] >= 2 * term + transforms
        assert fit.rounding[i] >= 3 * (error + term) + u * abs(fit.coefficients[0, i])
