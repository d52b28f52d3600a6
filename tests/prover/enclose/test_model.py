"""Each operation is held to its exact worst case: the operands sit at the edge of their remainders."""

import itertools
import operator

import numpy as np
import oracle
import pytest
from examples import cube_points, pick
from flint import arb
from hypothesis import given, settings
from hypothesis import strategies as st

from constructive.prover.enclose import Interval
from constructive.prover.enclose.basis import basis, product
from constructive.prover.enclose.model import TaylorModel, multiply, shares, slope
from constructive.prover.enclose.rounding import ieee

# The sizes of coefficients and of remainders: rounding alone, remainders alone, both, and underflow.
SCALES = [(1.0, 0.0), (0.0, 1.0), (1.0, 0.1), (1e-162, 0.0), (0.0, 1e-162), (1e150, 1e134)]
CELLS = 4


def random_model(rng, terms, scales, degree=None):
    """In the first half of the cells all coefficients are positive, which makes bounds sharp at (1, …, 1)."""
    degree = rng.integers(terms.degree + 1) if degree is None else degree
    rows = np.flatnonzero((terms.degrees <= degree) & ((rng.random(terms.size) < 0.8) | (terms.degrees == 0)))
    coefficients = rng.uniform(0.1, 1, (len(rows), CELLS)) * scales[0]
    coefficients[:, CELLS // 2 :] *= rng.choice([-1, 1], (len(rows), CELLS // 2))
    return TaylorModel(terms.support(rows), coefficients, rng.random((terms.variables + 1, CELLS)) * scales[1])


def at(model, cell, u):
    """The polynomial's value and the remainder, both exact."""
    exponents = model.support.basis.exponents[model.support.rows]
    return oracle.polynomial(model.coefficients[:, cell], exponents, u), oracle.total(model.remainder_by_axis[:, cell])


def check(rng, result, exact, *operands):
    compared = 0
    for cell, u in itertools.product(range(CELLS), cube_points(rng, result.support.basis.variables, 1)):
        edges = [(p - r, p + r) for p, r in (at(operand, cell, u) for operand in operands)]
        found = at(result, cell, u)
        for values in itertools.product(*edges):
            true = exact(cell, *values)
            if true is not None:
                assert oracle.near(true, *found)
                compared += 1
    assert compared >= CELLS


def check_arithmetic(rng, terms, scales):
    a, b = random_model(rng, terms, scales), random_model(rng, terms, scales)
    factor = rng.normal(size=CELLS) * pick(rng, [1.0, 1e-160])
    with ieee():
        for operation in (operator.add, operator.sub, operator.mul):
            check(rng, operation(a, b), lambda _, g, h, operation=operation: operation(g, h), a, b)
        check(rng, a.scaled(factor), lambda cell, g: g * factor[cell], a)
        bounds, remainder = a.range(), a.remainder
    for cell, u in itertools.product(range(CELLS), cube_points(rng, terms.variables, 0)):
        p, r = at(a, cell, u)
        assert r <= remainder[cell]
        assert all(oracle.within(g, bounds.lo[cell], bounds.hi[cell]) for g in (p - r, p + r))


@pytest.mark.parametrize("scales", SCALES)
def test_arithmetic_holds_in_the_worst_case(scales):
    rng = np.random.default_rng(10)
    for shape in [(1, 2), (1, 6), (2, 3)] * 4:
        check_arithmetic(rng, basis(*shape), scales)


@settings(max_examples=25)
@given(st.integers(0), st.integers(1, 3), st.integers(2, 4), st.floats(0, 1e100), st.floats(0, 1e100))
def test_arithmetic_holds_at_any_scale(seed, variables, degree, size, remainder):
    check_arithmetic(np.random.default_rng(seed), basis(variables, degree), (size, remainder))


def test_a_product_through_a_sparse_map_holds():
    rng, terms = np.random.default_rng(11), basis(4, 6)
    a, b = (random_model(rng, terms, (1.0, 0.0), 3) for _ in range(2))
    with ieee():
        result = a * b
    check(rng, result, lambda _, g, h: g * h, a, b)
    assert (result.remainder < 1e-11).all()


@pytest.mark.parametrize("columns", [(101, 101), (101, 1)])
def test_a_product_on_many_cells_is_that_on_each(columns):
    rng, terms = np.random.default_rng(15), basis(5, 6)
    plan = product(terms.full, terms.full)
    a, b = (rng.integers(-99, 99, (terms.size, count)) * 1.0 for count in columns)
    kept, _ = multiply(plan, a, b)
    for cell in range(101):
        assert (kept[:, [cell]] == multiply(plan, a[:, [cell]], b[:, [cell % columns[1]]])[0]).all()


@pytest.mark.parametrize(("degree", "remainder"), [(0, 0.0), (1, 0.0), (1, 0.1), (2, 0.0), (4, 0.0), (4, 0.05)])
def test_a_polynomial_of_a_model_holds(degree, remainder):
    rng = np.random.default_rng(12)
    for terms, level, top in itertools.product([basis(1, 4), basis(2, 4)], [0.0, 1.0, 1e9], [0.0, 1.0]):
        t = random_model(rng, terms, (1.0, remainder), degree)
        # Either edge of the remainder may be what keeps t within [−1, 1].
        t = TaylorModel(
            t.support,
            t.coefficients / t.norm * (1 + pick(rng, [-1, 1]) * t.remainder) * (1 - 1e-12),
            t.remainder_by_axis,
        )
        p = rng.uniform(0.1, 1, (5, CELLS)) * np.array([level, 1 - top, 1 - top, 1 - top, 1])[:, None]

        def exact(cell, g, p=p):
            return oracle.polynomial(p[:, cell], np.arange(5)[:, None], [g]) if abs(g) <= 1 else None

        with ieee():
            result = t.through(p)
        check(rng, result, exact, t)
        if degree == 1 and not remainder:
            assert (result.remainder < 1e-14 * (1 + level)).all()


@pytest.mark.parametrize("count", [2, 5, 6, 9])
@pytest.mark.parametrize("degree", [1, 2, 5])
def test_a_polynomial_of_a_model_without_a_constant_term_holds(degree, count):
    """The early steps of Horner's rule then drop terms below the basis's degree."""
    rng = np.random.default_rng(14)
    for terms in (basis(2, 5), basis(3, 5)):
        t = random_model(rng, terms, (1.0, 0.0), degree)
        t.coefficients[0] = 0.0
        t = TaylorModel(t.support, t.coefficients / t.norm * (1 - 1e-12), t.remainder_by_axis)
        p = rng.uniform(0.1, 1, (count, CELLS))
        with ieee():
            result = t.through(p)
        check(rng, result, lambda cell, g, p=p: oracle.polynomial(p[:, cell], np.arange(count)[:, None], [g]), t)
        if degree * (count - 1) <= terms.degree:
            assert (result.remainder < 1e-13).all()


def test_a_range_stands_in_for_a_poor_model():
    rng, terms = np.random.default_rng(13), basis(2, 3)
    poor = random_model(rng, terms, (1.0, 100.0))
    poor.coefficients[0, 0] = np.nan
    for width in (1.0, 1e-15, 0.0):
        lo = rng.normal(size=CELLS)
        bounds = Interval(lo, lo + width)
        with ieee():
            models = poor.or_range(bounds, poor), TaylorModel.constant(terms, bounds)
        for model, end in itertools.product(models, (bounds.lo, bounds.hi)):
            check(rng, model, lambda cell, end=end: arb(end[cell]))
            assert (model.remainder < width * 0.51 + 1e-15).all()


def test_a_model_with_nan_or_infinity_has_no_range():
    line = basis(1, 2)
    with ieee():
        assert np.isnan(
            TaylorModel.axis(line, 0, np.array([np.inf, 0, np.nan]), np.array([1, np.inf, 1])).range().lo
        ).all()


@given(st.lists(st.floats(min_value=0) | st.just(np.nan), min_size=2, max_size=5))
def test_shares_lose_nothing_whatever_the_weights(weights):
    with ieee():
        parts = shares(np.array(weights)[:, None])
    assert (parts >= 0).all() and abs(parts.sum() - 1) < 1e-15


def test_a_slope_survives_a_coefficient_that_underflowed():
    assert slope(np.zeros((3, 1)), np.array([1e100])) > 1e100 * 2.0**-1074


def test_each_axis_is_its_own_variable_on_any_support():
    terms = basis(2, 2)
    for j in range(2):
        model = TaylorModel.axis(terms, j, np.array([5.0]), np.array([2.0]))
        assert oracle.polynomial(model.on(terms.full)[:, 0], terms.exponents, (0.25, 1)) == (5.5, 7)[j]


def test_a_step_of_horners_rule_is_charged_for_its_sum_as_well_as_its_products():
    t = TaylorModel.axis(basis(1, 2), 0, np.zeros(1), np.ones(1))
    with ieee():
        assert t.through(np.array([[0.0], [1.0]])).remainder[0] >= oracle.gamma(t.support.size + 1)
