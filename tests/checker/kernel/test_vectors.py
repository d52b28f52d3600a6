"""Models of vectors against exact fractions: with so few bits that each lost unit shows, and with int64 full."""

import itertools
import operator
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from checking import allows, chebyshev_term, keys
from examples import pick

from constructive.checker.kernel.arrays import MACHINE_PREC, dtype_for
from constructive.checker.kernel.intervals import FLOAT_PLACES, Unbounded
from constructive.checker.kernel.models import Space, keys_up_to
from constructive.checker.kernel.vectors import VectorModel, rounding_errors, stacked
from constructive.formula.vectors import Affine, Rounding, affine, computed, inputs

WIDE = Space(2, 2, 90)
SPACES = [Space(1, 1, 16), Space(1, 3, 16), Space(2, 2, 16), Space(2, 3, MACHINE_PREC), WIDE]
# The sizes of the terms, the symbols and the remainders. Where one is 0, it cannot hide a fault in another.
SIZES = [(99999, 0, 0), (0, 99999, 0), (0, 0, 99999), (999, 999, 0), (999, 0, 999), (99999, 9999, 999), (3, 3, 1)]
ENTRIES = 3


def random_arrays(rng, space, sizes):
    """Rows, the number of terms, and remainders. Half have no negative number, and reach their bounds at a corner."""
    is_positive = rng.random() < 0.5
    counts = len(keys_up_to(space.axes, int(rng.integers(space.degree + 1)))), int(rng.integers(3))
    rows = [
        rng.integers(0 if is_positive else -size, size + 1, (count, ENTRIES))
        for size, count in zip(sizes, counts, strict=False)
    ]
    return np.vstack(rows).astype(object), counts[0], rng.integers(sizes[2] + 1, size=ENTRIES).astype(object)


def random_vector(rng, space, sizes):
    """Most are as large as a model may be. They are not made by `rounded`, whose units would hide a missing one."""
    rows, size, remainder = random_arrays(rng, space, sizes)
    largest, most = max(1, *(abs(rows).sum(axis=0) + remainder)), 2 << space.prec
    if largest > most or rng.random() < 0.7:
        rows, remainder = np.sign(rows) * (abs(rows) * most // largest), remainder * most // largest
    scale = int(rng.integers(-4, 4)) + pick(rng, [0, 0, 0, 0, -70, 70]) - space.prec
    return VectorModel(space, rows.astype(dtype_for(space.prec)), size, remainder.astype(dtype_for(space.prec)), scale)


def constant(space, *entries, error=0):
    return VectorModel.around(space, np.array(entries, object), np.array([error] * len(entries), object), 0)


def places(rng, space):
    """Values of the coordinates and of two symbols."""
    corner = tuple(pick(rng, (-1, 1)) for _ in range(space.axes)), (pick(rng, (-1, 1)), pick(rng, (-1, 1)))
    return [((1,) * space.axes, (1, 1)), corner, ((Fraction(1, 3),) * space.axes, (Fraction(-1, 2), 0))]


def member(model, s, symbols, sides):
    """The vector that is at these sides of the remainder."""
    terms = [chebyshev_term(key, s) for key in keys(model.space)][: model.term_count]
    assert len(symbols) >= len(model.symbols)
    known = sum(map(operator.mul, [*terms, *symbols], model.rows.astype(object)))
    return (known + np.array(sides, object) * model.remainder.astype(object)) * Fraction(2) ** model.scale


def admits(model, s, symbols, true):
    """Whether the model holds the vector. It must also be small enough for the next operation not to wrap."""
    assert model.rows.dtype == model.remainder.dtype == dtype_for(model.space.prec)
    assert max(abs(model.rows.astype(object)).sum(axis=0) + model.remainder.astype(object)) <= 2 << model.space.prec
    return ((member(model, s, symbols, -1) <= true) & (true <= member(model, s, symbols, 1))).all()


def exactly(numbers):
    return np.vectorize(Fraction, otypes=[object])(numbers.astype(object))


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
def test_a_product_holds_at_any_degree_from_that_of_its_first_factor(space, sizes):
    rng = np.random.default_rng(77)
    for degree in list(range(space.degree + 1)) * 2:
        a, b = random_vector(rng, space, sizes), random_vector(rng, space, sizes)
        count = len(keys_up_to(space.axes, degree))
        if a.term_count > count:
            with pytest.raises(ValueError, match="above degree"):
                a.times(b, degree)
            continue
        product = a.times(b, degree)
        assert product.term_count <= count
        for (s, symbols), sides in itertools.product(places(rng, space), itertools.product((-1, 1), repeat=2)):
            assert admits(product, s, symbols, member(a, s, symbols, sides[0]) * member(b, s, symbols, sides[1]))


@pytest.mark.parametrize("sizes", SIZES)
@pytest.mark.parametrize("space", SPACES)
def test_rounding_keeps_the_vector_and_as_many_bits_as_the_space_has(space, sizes):
    rng = np.random.default_rng(74)
    for factor, scale in itertools.product((1, 7, 3**40, 3**99), (0, -(1 << 16) - 9)):
        rows, size, remainder = random_arrays(rng, space, sizes)
        exact = VectorModel(space, rows * factor, size, remainder * factor, scale)
        rounded = VectorModel.rounded(space, exact.rows, size, exact.remainder, scale)
        if scale == 0 and max(exact.mag):
            assert rounded.scale == max(exact.mag).bit_length() - space.prec
        # Both are read without the common scale, whose fractions would be long.
        exact, rounded = replace(exact, scale=0), replace(rounded, scale=rounded.scale - scale)
        for (s, symbols), side in itertools.product(places(rng, space), (-1, 1)):
            assert admits(rounded, s, symbols, member(exact, s, symbols, side))


def test_too_few_bits_for_the_terms_are_refused():
    with pytest.raises(ValueError, match="too few"):
        VectorModel.rounded(SPACES[0], np.ones((1 << 15, 1), object), 1, np.zeros(1, object), 0)


@pytest.mark.parametrize("sizes", SIZES)
@pytest.mark.parametrize("space", SPACES)
def test_each_form_of_one_vector_holds_for_it(space, sizes):
    rng = np.random.default_rng(71)
    for _ in range(8):
        a, errors = random_vector(rng, space, sizes), rng.integers(99, size=ENTRIES).astype(object)
        unit, wide = Fraction(2) ** a.scale, a.widened(errors, -9)
        for (s, symbols), side in itertools.product(places(rng, space), (-1, 1)):
            u = member(a, s, symbols, side)
            assert admits(-a, s, symbols, -u) and admits(wide, s, symbols, u + side * errors * Fraction(1, 512))
            assert (abs(u / unit) <= exactly(a.mag)).all()
            assert (abs(u / unit - exactly(a.terms[0])) <= exactly(a.radius)).all()
            for i, entry in enumerate(u):
                assert allows(a.scalar(i, None), s, entry)
                assert admits(VectorModel.of_scalar(a.scalar(i, None)), s, (), entry)


@pytest.mark.parametrize("sizes", SIZES)
@pytest.mark.parametrize("space", SPACES)
def test_an_entry_is_its_centre_plus_its_radius_times_tau(space, sizes):
    rng = np.random.default_rng(75)
    for bits, finest in itertools.product((4, 12), (3, space.prec - 2, space.prec + 16, space.prec + 16)):
        a = random_vector(rng, space, sizes)
        balls, tau = a.standardised(bits, finest)
        centres, radii = np.array(balls, object).T * Fraction(1, 1 << finest)
        slack = (len(a.rows) + 1) * max(Fraction(2) ** a.scale, Fraction(4, 1 << finest))
        assert (radii <= exactly(a.radius) * Fraction(2) ** a.scale * (1 + Fraction(4, 1 << bits)) + slack).all()
        for (s, symbols), side in itertools.product(places(rng, space), (-1, 1)):
            true = (member(a, s, symbols, side) - centres) / radii
            assert (abs(true) <= 1).all() and admits(tau, s, symbols, true)


@pytest.mark.parametrize("sizes", SIZES)
@pytest.mark.parametrize("space", SPACES)
def test_a_series_in_tau_holds_with_its_errors(space, sizes):
    rng = np.random.default_rng(76)
    for terms, least, error in itertools.product((1, 2, 4, 8), (0, -999), (0, 3**60)):
        tau = replace(random_vector(rng, space, sizes), scale=-space.prec - 1)
        coefficients = rng.integers(least, 999, (terms, ENTRIES)).astype(object) * 3**60
        image = tau.put_into_series(coefficients, np.array([error] * ENTRIES, object), -5)
        for (s, symbols), side, sign in itertools.product(places(rng, space), (-1, 1), (-1, 1)):
            t = member(tau, s, symbols, side)
            true = sum(row * t**k for k, row in enumerate(coefficients)) + sign * error
            assert admits(image, s, symbols, true * Fraction(1, 32))


@pytest.mark.parametrize(("in_use", "most"), [(2, 0), (2, 192), (191, 192), (192, 192)])
@pytest.mark.parametrize("sizes", SIZES)
def test_an_affine_image_holds_for_some_values_of_its_new_symbols_and_leaves_the_old_ones(sizes, in_use, most):
    rng = np.random.default_rng(72)
    for space in SPACES * (4 if in_use == 2 else 1):
        a, weights = random_vector(rng, space, sizes), rng.normal(size=(4, ENTRIES))
        weights = pick(rng, [weights, abs(weights), weights * 10.0 ** rng.integers(-30, 30, weights.shape)])
        layer = Affine(weights, rng.normal(size=4) * pick(rng, [0, 0, 1, 999]))
        image = a.affine_image(layer, in_use, most)
        new = max(0, len(image.symbols) - in_use)
        assert new <= min(ENTRIES, max(0, most - in_use))
        for s, symbols in places(rng, space)[: 3 if in_use == 2 else 1]:
            sides = pick(rng, [1, [pick(rng, (-1, 1)) for _ in range(ENTRIES)]])
            true = exactly(layer.weights).dot(member(a, s, symbols, sides)) + exactly(layer.biases)
            old = symbols + (1,) * (in_use - 2)
            assert any(admits(image, s, old + more, true) for more in itertools.product((-1, 1), repeat=new))


@pytest.mark.parametrize("width", [50, 1 << 14, (1 << 14) + 1])
def test_a_wide_layer_pays_for_the_rounding_of_each_weight(width):
    """Beside the one large weight, each of the others is nearly a unit, and is rounded to 0."""
    space = Space(1, 1, MACHINE_PREC)
    a = VectorModel(space, np.full((1, width), 2 << space.prec), 1, np.zeros(width, np.int64), -space.prec)
    small = 0.999 * 2.0 ** (1 - space.prec)
    image = a.affine_image(Affine([[1.0] + [small] * (width - 1)], [0.0]), 0, 0)
    assert admits(image, (0,), (), 2 + 2 * (width - 1) * Fraction(small))
    assert image.radius[0] * 2.0**image.scale < 1e-7


def test_symbols_cancel_where_remainders_would_add():
    twice, difference = Affine([[1], [1]], [0, 0]), Affine([[1, -1]], [0])
    for most, wanted in ((0, 2), (9, 0)):
        image = constant(WIDE, 0, error=1).affine_image(twice, 0, most).affine_image(difference, 1, 0)
        assert image.mag[0] * 2.0**image.scale == pytest.approx(wanted)


def test_a_vector_of_zeros_stays_so_and_does_not_coarsen_a_sum():
    zeros, tiny = constant(SPACES[0], 0, 0), replace(constant(SPACES[0], 5, 7), scale=-9000)
    assert not zeros.mag.any() and (zeros + tiny).scale == tiny.scale
    image = zeros.affine_image(Affine([[3, 4]], [5]), 0, 9)
    assert admits(image, (0,), (), 5) and image.radius[0] * 2.0**image.scale < 1e-3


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


def test_a_vector_in_a_coarser_space_holds_its_entries_in_machine_integers():
    centres = np.array([3**50, -(5**20)], object)
    coarse = VectorModel.around(Space(1, 2, 88), centres, 0 * centres, -70).in_space(Space(1, 2, 44))
    assert coarse.rows.dtype == np.int64 and coarse.remainder.max() <= 2
    for exact, middle, reach in zip(centres, coarse.rows[0].tolist(), coarse.remainder.tolist(), strict=True):
        assert abs(Fraction(exact, 2**70) / Fraction(2) ** coarse.scale - middle) <= reach
