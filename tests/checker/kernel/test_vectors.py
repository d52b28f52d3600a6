"""Models of vectors against exact fractions, with so few bits that each lost unit shows."""

import itertools
import operator
from fractions import Fraction

import numpy as np
import pytest
from checking import allows, keys, polynomial
from examples import pick

from constructive.checker.kernel.intervals import FLOAT_PLACES, Unbounded
from constructive.checker.kernel.models import Space, TaylorModel, keys_up_to
from constructive.checker.kernel.vectors import VectorModel, rounding_errors, stacked
from constructive.formula.vectors import Affine, Rounding, affine, computed, inputs

SPACES = [Space(1, 1, 16), Space(1, 3, 16), Space(2, 2, 16), Space(2, 2, 90)]
# The sizes of the terms, the symbols and the remainders. Where one is 0, it cannot hide a fault in another.
SIZES = [(99999, 0, 0), (0, 99999, 0), (0, 0, 99999), (999, 999, 0), (999, 0, 999), (99999, 9999, 999), (3, 3, 1)]
ENTRIES = 3


def random_vector(rng, space, sizes):
    """Half of them have no negative number, so that their bounds are reached at a corner."""
    is_positive = rng.random() < 0.5
    rows = len(keys_up_to(space.axes, int(rng.integers(space.degree + 1)))), int(rng.integers(3))
    terms, symbols = (
        rng.integers(0 if is_positive else -size, size + 1, (count, ENTRIES)).astype(object)
        for size, count in zip(sizes, rows, strict=False)
    )
    doubts = rng.integers(sizes[2] + 1, size=ENTRIES).astype(object)
    return VectorModel(space, terms, symbols, doubts, int(rng.integers(-4, 4)))


def places(rng, space):
    """Values of the coordinates and of two symbols."""
    corner = tuple(pick(rng, (-1, 1)) for _ in range(space.axes)), (pick(rng, (-1, 1)), pick(rng, (-1, 1)))
    return [((1,) * space.axes, (1, 1)), corner, ((Fraction(1, 3),) * space.axes, (Fraction(-1, 2), 0))]


def member(model, s, symbols, sides):
    """The vector that is at these sides of the remainder."""
    powers = [polynomial(TaylorModel(model.space, {key: 1}), s) for key in keys(model.space)]
    known = sum(map(operator.mul, powers, model.terms)) + sum(map(operator.mul, symbols, model.symbols))
    assert len(symbols) >= len(model.symbols)
    return (known + np.array(sides, object) * model.remainder) * Fraction(2) ** model.scale


def admits(model, s, symbols, true):
    return ((member(model, s, symbols, -1) <= true) & (true <= member(model, s, symbols, 1))).all()


def exactly(floats):
    return np.vectorize(Fraction, otypes=[object])(floats)


@pytest.mark.parametrize("sizes", SIZES)
@pytest.mark.parametrize("space", SPACES)
def test_sums_products_and_stacks_hold_with_the_same_symbols(space, sizes):
    rng = np.random.default_rng(70)
    for _ in range(8):
        a, b = random_vector(rng, space, sizes), random_vector(rng, space, pick(rng, [sizes, sizes, *SIZES]))
        total, difference, product, both = a + b, a - b, a * b, stacked([a, b])
        for (s, symbols), sides in itertools.product(places(rng, space), itertools.product((-1, 1), repeat=2)):
            u, v = member(a, s, symbols, sides[0]), member(b, s, symbols, sides[1])
            assert admits(total, s, symbols, u + v) and admits(difference, s, symbols, u - v)
            assert admits(product, s, symbols, u * v) and admits(both, s, symbols, np.hstack([u, v]))


@pytest.mark.parametrize("sizes", SIZES)
@pytest.mark.parametrize("space", SPACES)
def test_each_form_of_one_vector_holds_for_it(space, sizes):
    rng = np.random.default_rng(71)
    for _ in range(8):
        a, errors = random_vector(rng, space, sizes), rng.integers(99, size=ENTRIES).astype(object)
        unit, wide, tau = Fraction(2) ** a.scale, a.widened(errors, -2), a.standardised()
        assert a.rounded().scale == max(a.scale, a.log2_mag - space.prec)
        forms = [a.rounded(), *(a.at_scale(a.scale + shift) for shift in (-3, 1, 5, 40))]
        for (s, symbols), side in itertools.product(places(rng, space), (-1, 1)):
            u = member(a, s, symbols, side)
            assert all(admits(form, s, symbols, u) for form in forms) and admits(-a, s, symbols, -u)
            assert admits(wide, s, symbols, u + side * errors * Fraction(1, 4))
            assert (abs(u) <= a.mag * unit).all() and max(abs(u)) < Fraction(2) ** a.log2_mag
            assert (abs(u / unit - a.terms[0]) <= a.radius).all()
            assert admits(tau, s, symbols, (u / unit - a.terms[0]) / np.maximum(a.radius, 1))
            for i, entry in enumerate(u):
                assert allows(a.scalar(i, None), s, entry)
                assert admits(VectorModel.of_scalar(a.scalar(i, None)), s, (), entry)


@pytest.mark.parametrize("in_use", [None, 2, 191, 192])
@pytest.mark.parametrize("sizes", SIZES)
def test_an_affine_image_holds_for_some_values_of_its_new_symbols_and_leaves_the_old_ones(sizes, in_use):
    rng = np.random.default_rng(72)
    for space in SPACES:
        a = random_vector(rng, space, sizes)
        layer = Affine(rng.normal(size=(4, ENTRIES)), rng.normal(size=4) * pick(rng, [0, 1, 999]))
        image = a.mapped(layer, in_use)
        new = max(0, len(image.symbols) - (in_use or 2))
        assert new <= {None: 0, 2: ENTRIES, 191: 1, 192: 0}[in_use]
        for s, symbols in places(rng, space)[: 3 if in_use in (None, 2) else 1]:
            sides = [pick(rng, (-1, 1)) for _ in range(ENTRIES)]
            true = exactly(layer.weights).dot(member(a, s, symbols, sides)) + exactly(layer.biases)
            old = symbols + (1,) * ((in_use or 2) - 2)
            assert any(admits(image, s, old + more, true) for more in itertools.product((-1, 1), repeat=new))


def test_symbols_cancel_where_remainders_would_add():
    doubtful = VectorModel.constant(SPACES[3], np.array([0], object), 0).widened(np.array([1], object), 0)
    twice, difference = Affine([[1], [1]], [0, 0]), Affine([[1, -1]], [0])
    for in_use, wanted in ((None, 2), (0, 0)):
        image = doubtful.mapped(twice, in_use).mapped(difference, None)
        assert image.mag[0] * 2.0**image.scale == pytest.approx(wanted)


def test_an_entry_that_is_exactly_zero_stays_so():
    a = VectorModel.constant(SPACES[0], np.array([0, 12345], object), 0)
    assert a.at_scale(9).mag[0] == 0
    zero = VectorModel.constant(SPACES[0], np.array([0, 0], object), 0).mapped(Affine([[3, 4]], [5]), 0)
    assert admits(zero, (0,), (), 5) and zero.radius[0] * 2.0**zero.scale < 1e-3


@pytest.mark.parametrize("scale", [0, -7, -1090, -1130])
@pytest.mark.parametrize("rounding", [(0.3, 0.0, 0.0), (3.0, 0.0, 0.0), (0.001, 50.0, 5e-324), (0.0, 0.0, 0.1)])
def test_rounding_errors_are_their_definition_rounded_up(rounding, scale):
    rng, x, unit = np.random.default_rng(73), inputs("xyz"), Fraction(1, 2**FLOAT_PLACES)
    relative, least_size, absolute = map(Fraction, rounding)
    for _ in range(10):
        mags = rng.integers(999, size=3).astype(object)
        weights, biases = rng.normal(size=(2, 3)), rng.normal(size=2) * pick(rng, [0, 1])
        own = mags * Fraction(2) ** scale
        of_terms = abs(exactly(weights)).dot(own) + abs(exactly(biases))
        for vector, sizes in ((x, own), (affine(x, weights, biases), of_terms)):
            errors, error_scale = rounding_errors(computed(vector, Rounding(*rounding, 1e9)), mags, scale)
            wanted = relative * np.maximum(sizes, least_size) + absolute
            excess = errors * Fraction(2) ** error_scale - wanted
            assert ((excess >= 0) & (excess < 40 * unit)).all()


def test_what_may_overflow_has_no_rounding_error():
    x, rounding, one = inputs("x"), Rounding(0.1, 0.0, 0.0, 1024.0), np.array([1], object)
    assert rounding_errors(computed(x, rounding), 1023 * one, 0)[0] > 0
    for vector, scale in ((x, 10), (x, 10**15), (affine(x, [[-512]], [-512]), 0)):
        with pytest.raises(Unbounded):
            rounding_errors(computed(vector, rounding), one, scale)
