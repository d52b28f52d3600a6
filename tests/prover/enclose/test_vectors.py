"""Each operation is held to its exact worst case: the operands sit at the edge of their remainders."""

import itertools
import operator

import numpy as np
import oracle
import pytest
from examples import cube_points
from flint import arb

from constructive.formula.vectors import Affine
from constructive.prover.enclose.basis import basis
from constructive.prover.enclose.interpolant import Interpolant
from constructive.prover.enclose.model import TaylorModel
from constructive.prover.enclose.rounding import ieee
from constructive.prover.enclose.vectors import VectorModel, stacked

# The sizes of the polynomial, the symbols, the truncation and the rounding: each alone, all, tiny and huge.
SCALES = [*map(tuple, np.eye(4)), (1, 1, 0, 0), (1, 0.3, 0.1, 0.1), (1e-162, 0, 0, 0), (1e150, 1e149, 1e134, 1e134)]
CELLS, ENTRIES = 2, 3
PLACES = list(itertools.product(range(CELLS), range(ENTRIES)))


def random_vector(rng, terms, scales, symbols=2, degree=None):
    """On the first cell all coefficients are positive, which makes bounds sharp at (1, …, 1)."""
    degree = rng.integers(terms.degree + 1) if degree is None else degree
    support = terms.support(np.flatnonzero(terms.degrees <= degree))
    rows = rng.uniform(0.1, 1, (support.size + symbols, CELLS, ENTRIES))
    rows[:, 1] *= rng.choice([-1, 1], rows[:, 1].shape)
    rows[: support.size] *= scales[0]
    rows[support.size :] *= scales[1]
    return VectorModel(support, rows, *(rng.random((CELLS, ENTRIES)) * scale for scale in scales[2:]))


def points(rng, terms):
    """Pairs of u and the symbols' values."""
    symbols = itertools.cycle([[1.0] * 9, [-1.0] * 9, rng.uniform(-1, 1, 9).tolist()])
    return list(zip(cube_points(rng, terms.variables, 2), symbols, strict=False))


def at(vector, place, u, symbols):
    """The exact value and remainder of one entry."""
    exponents = vector.support.basis.exponents[vector.support.rows]
    value = oracle.polynomial(vector.polynomial[:, *place], exponents, u)
    value += oracle.dot(vector.symbols[:, *place], list(map(oracle.ball, symbols[: len(vector.symbols)])))
    return value, arb(vector.truncation[place]) + vector.rounding[place]


def edges(vector, place, u, symbols):
    value, remainder = at(vector, place, u, symbols)
    return value - remainder, value + remainder


def check(rng, result, exact, *operands):
    for place, point in itertools.product(PLACES, points(rng, result.support.basis)):
        for values in itertools.product(*(edges(operand, place, *point) for operand in operands)):
            assert oracle.near(exact(place, *values), *at(result, place, *point))


@pytest.mark.parametrize("scales", SCALES)
@pytest.mark.parametrize("operation", [operator.add, operator.sub, operator.mul])
def test_arithmetic_holds_in_the_worst_case(operation, scales):
    rng = np.random.default_rng(60)
    for terms, other in itertools.product([basis(1, 2), basis(2, 3)], [scales, SCALES[0], (1e-17, 0, 0, 0)]):
        a, b = random_vector(rng, terms, scales), random_vector(rng, terms, other, symbols=1)
        for pair in ((a, b), (b, a)):
            with ieee():
                result = operation(*pair)
            check(rng, result, lambda _, g, h: operation(g, h), *pair)


@pytest.mark.parametrize("scales", SCALES)
def test_the_radius_the_mag_a_scalar_and_a_wider_model_hold(scales):
    rng, terms = np.random.default_rng(61), basis(2, 3)
    for _ in range(4):
        v, error = random_vector(rng, terms, scales), rng.random((CELLS, ENTRIES))
        with ieee():
            radius, mag, wider = v.radius, v.mag, v.widened(error)
            scalars = [v.scalar(entry, rng.random((3, CELLS))) for entry in range(ENTRIES)]
        assert (radius > 0).all()
        check(rng, wider, lambda place, g, error=error: g + error[place], v)
        for (cell, entry), (u, symbols) in itertools.product(PLACES, points(rng, terms)):
            scalar = scalars[entry]
            p = oracle.polynomial(scalar.coefficients[:, cell], terms.exponents[scalar.support.rows], u)
            for g in edges(v, (cell, entry), u, symbols):
                assert oracle.near(g, v.rows[0, cell, entry], radius[cell, entry]) and abs(g) <= mag[cell, entry]
                assert oracle.near(g, p, oracle.total(scalar.remainder_by_axis[:, cell]))


def test_a_stack_keeps_its_scalars_and_vectors():
    rng, terms = np.random.default_rng(62), basis(2, 3)
    for _ in range(8):
        scalar = TaylorModel(terms.support([0, 2]), rng.random((2, 1)), rng.random((3, 1)))
        a, b = random_vector(rng, terms, SCALES[5], 1), random_vector(rng, terms, SCALES[5], 3)
        with ieee():
            stack = stacked([a, b, VectorModel.of_scalar(scalar, CELLS)])
        for (cell, entry), (u, symbols) in itertools.product(PLACES, points(rng, terms)):
            for first, part in ((0, a), (ENTRIES, b)):
                for g in edges(part, (cell, entry), u, symbols):
                    assert oracle.near(g, *at(stack, (cell, first + entry), u, symbols))
            p = oracle.dot(scalar.coefficients[:, 0], [arb(1), arb(u[1])])
            assert oracle.near(p + oracle.total(scalar.remainder_by_axis.flat), *at(stack, (cell, -1), u, symbols))


@pytest.mark.parametrize("scales", SCALES)
@pytest.mark.parametrize("in_use", [None, 2, 4])
def test_an_affine_image_holds_with_the_same_symbols_for_all_its_entries(in_use, scales):
    rng, terms = np.random.default_rng(63), basis(1, 2)
    for weight, bias in ((1, 0), (1, 1e9), (1e-170, 0)):
        v = random_vector(rng, terms, scales)
        layer = Affine(rng.uniform(0.1, 1, (2, ENTRIES)) * [[1], [-1]] * weight, rng.random(2) * bias)
        with ieee():
            image = v.mapped(layer, in_use)
        for cell, (u, symbols), signs in itertools.product(range(CELLS), points(rng, terms), [(0, 0, 0), (1, 0, 1)]):
            entries = [edges(v, (cell, j), u, symbols)[sign] for j, sign in enumerate(signs)]
            if in_use:  # Each new symbol is the sign of one entry's error.
                assert len(image.symbols) == in_use + ENTRIES * bool(scales[2])
                symbols = symbols[:in_use] + [2 * sign - 1 for sign in signs]
            for k in range(2):
                true = oracle.dot(layer.weights[k], entries) + layer.biases[k]
                assert oracle.near(true, *at(image, (cell, k), u, symbols))


@pytest.mark.parametrize(("name", "most"), [("_MOST_NEW_SYMBOLS", 1), ("_MOST_SYMBOLS", 3), ("_MOST_SYMBOLS", 2)])
def test_a_truncation_that_gets_no_symbol_stays(name, most, monkeypatch):
    monkeypatch.setattr(f"constructive.prover.enclose.vectors.{name}", most)
    v = random_vector(np.random.default_rng(64), basis(1, 2), SCALES[2])
    with ieee():
        image = v.mapped(Affine(np.ones((1, ENTRIES)), [0.0]), 2)
    assert len(image.symbols) == 2 + (most != 2)
    assert np.allclose(image.radius[:, 0], v.truncation.sum(axis=1), rtol=1e-6)


def test_symbols_let_an_error_cancel_in_a_later_layer():
    v = random_vector(np.random.default_rng(65), basis(1, 2), SCALES[2])
    with ieee():
        image = v.mapped(Affine(np.ones((2, ENTRIES)), [0.0, 0.0]), 2).mapped(Affine([[1.0, -1.0]], [0.0]), None)
    assert (image.radius < 1e-14).all()


@pytest.mark.parametrize("scales", SCALES)
def test_a_rectifier_holds_and_adds_nothing_away_from_its_kink(scales):
    rng, terms = np.random.default_rng(66), basis(1, 2)
    for shift in (-9, -0.9, -0.3, -1e-17, 0, 1e-17, 0.3, 0.9, 9) * 2:
        z = random_vector(rng, terms, scales)
        z.rows[0] = shift * z.radius
        with ieee():
            image = z.rectified().model
        check(rng, image, lambda _, g: g.max(0), z)
        for place, (u, symbols) in itertools.product(PLACES, points(rng, terms)):
            low, high = edges(z, place, u, symbols)
            assert not low < 0 < high or oracle.near(arb(0), *at(image, place, u, symbols))
        if abs(shift) > 1 and scales[0] != 1e-162:
            inherited = (z.truncation + z.rounding) * (shift > 0)
            assert (image.truncation + image.rounding <= inherited * (1 + 1e-8) + 1e-14 * z.norm + 1e-170).all()


@pytest.mark.parametrize("scales", SCALES[:6])
@pytest.mark.parametrize("errors", [(0, 0), (0.1, 0), (0, 0.1)])
def test_a_function_of_each_entry_holds(errors, scales):
    rng, terms = np.random.default_rng(67), basis(1, 4)
    for degree, powers in itertools.product((1, 3), ([1, 1, 1, 1, 1], [1e9, 1, 0, 0, 0], [0, 1, 0, 0, 0], [0, 0, 1])):
        z = random_vector(rng, terms, scales, degree=degree)
        p = rng.uniform(0.1, 1, (len(powers), CELLS * ENTRIES)) * np.array(powers)[:, None]
        with ieee():
            image = z.through(Interpolant(p, *(np.full(CELLS * ENTRIES, float(e)) for e in errors))).model

        def exact(place, g, z=z, p=p):
            t = (g - z.rows[0, *place]) / z.radius[place]
            return oracle.polynomial(p[:, PLACES.index(place)], np.arange(len(p))[:, None], [t]) + sum(errors)

        check(rng, image, exact, z)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_what_is_not_finite_says_nothing_afterwards(bad):
    v = random_vector(np.random.default_rng(68), basis(1, 2), SCALES[5])
    v.truncation[:] = bad
    fit = Interpolant(np.ones((3, CELLS * ENTRIES)), *np.zeros((2, CELLS * ENTRIES)))
    with ieee():
        results = v + v, v * v, v.mapped(Affine(np.eye(3), np.ones(3)), 2), v.rectified().model, v.through(fit).model
        assert not any((result.radius < np.inf).any() for result in results)


def test_a_mag_keeps_a_radius_that_its_sum_would_absorb():
    v = random_vector(np.random.default_rng(69), basis(1, 2), (1, 0, 1e-18, 0), degree=0)
    assert all(v.mag[place] >= abs(arb(v.rows[0, *place])) + v.truncation[place] for place in PLACES)


def test_the_rounding_of_each_operation_has_every_term_of_its_lemma():
    """Real roundings seldom add up to their bound, so the bounds themselves are compared."""
    rng, u = np.random.default_rng(83), arb(2) ** -53
    v = random_vector(rng, basis(1, 2), (1, 1, 0, 0), degree=2)
    terms, p = v.support.size, np.repeat([[7.0], [1.0]], CELLS * ENTRIES, axis=1)
    with ieee():
        square, image = v * v, v.mapped(Affine(np.ones((1, ENTRIES)), [5.0]), None)
        (rectified, half_excess), composed = v.rectified(), v.through(Interpolant(p, 0 * p[0], 0 * p[0])).model
    for cell, entry in PLACES:
        norms = [oracle.total(np.abs(rows)) for rows in v.rows[:, cell].T]
        assert square.rounding[cell, entry] >= oracle.gamma(terms + 2) * norms[entry] ** 2
        assert image.rounding[cell, 0] >= oracle.gamma(ENTRIES + 1) * (oracle.total(norms) + 5)
        slope = rectified.rows[1, cell, entry] / v.rows[1, cell, entry]
        assert rectified.rounding[cell, entry] >= 2 * u * slope * norms[entry] + u * half_excess[cell, entry]
        assert composed.rounding[cell, entry] >= oracle.gamma(terms + 4) + 7 * u
