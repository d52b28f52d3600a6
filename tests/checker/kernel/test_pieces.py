import itertools
from fractions import Fraction

import numpy as np
import oracle
import pytest
from checking import comparisons, edges, ends, extremes, grid, mistreat, models, peak, polynomial, random_model
from examples import cube_points, pick
from flint import arb
from hypothesis import given
from hypothesis import strategies as st

from constructive.checker.kernel import pieces
from constructive.checker.kernel.models import Space, TaylorModel, exponent_of
from constructive.checker.kernel.pieces import Pieces
from constructive.runtime.multiprecision import fraction

SPACE = Space(2, 3, 256)
X, Y = SPACE.key(0), SPACE.key(1)


SIGNS = st.sampled_from([(1,), (-1,), (-1, 1)])


@pytest.mark.parametrize("count", [0, 1, 2])
def test_the_bound_holds_wherever_the_constraints_may(count):
    def trial(f, constraints, signs, digits):
        found = peak(f, constraints, signs, -(2**80), (f.norm + f.remainder >> digits) + 1)
        inside = [s for s in grid(2, 6) if all(polynomial(g, s) + g.remainder >= 0 for g in constraints)]
        for s in inside:
            assert max(sign * polynomial(f, s) for sign in signs) + f.remainder <= found.upper
        return len(inside)

    constraints, digits = st.lists(models(SPACE), min_size=count, max_size=count), st.sampled_from([2, 6, 12])
    assert comparisons(trial, 35, f=models(SPACE, 70), constraints=constraints, signs=SIGNS, digits=digits) >= 250


@given(st.lists(st.integers(2**68, 2**70), min_size=5, max_size=5), st.sampled_from([-1, 1]))
def test_rounding_is_counted_where_the_bound_is_otherwise_exact(sizes, sign):
    terms = dict(zip([0, X, Y, X + Y, 3 * X], (sign * c for c in sizes), strict=True))
    for enough in (0, 2**80):
        assert sum(sizes) <= peak(TaylorModel(SPACE, terms), [], (sign,), enough, 2**50).upper


def test_dropped_terms_are_counted():
    line = Space(1, 3, 256)
    x = line.key(0)
    f = TaylorModel(line, {x: 2**41, 2 * x: -(2**40) + 2**36, 3 * x: 2**30})
    assert polynomial(f, [1]) <= peak(f, [], (1,), 0, 2**35).upper


def test_an_empty_set_has_no_bound():
    assert peak(TaylorModel(SPACE, {X: 1}), [TaylorModel(SPACE, {0: -3, X: 1, Y: 1})], (1,), 0, 1).upper is None


@pytest.mark.parametrize("side", [-1, 0, 1])
def test_the_matrices_are_exact(side):
    def chebyshev(k, s):
        low, high = 1, s
        for _ in range(k):
            low, high = high, 2 * s * high - low
        return low

    s = Fraction(2, 7)
    for k, row in enumerate(pieces._change_of_variable(31, side)):
        wanted = chebyshev(k, (s + side) / 2) if side else s**k
        assert sum(a * chebyshev(j, s) for j, a in enumerate(row)) == wanted * 2**31


@pytest.mark.parametrize("count", [0, 1])
@pytest.mark.parametrize("space", [Space(1, 1, 60), Space(1, 6, 60), Space(2, 3, 60)])
def test_a_peak_bounds_the_model_where_the_constraints_may_hold(space, count):
    rng, compared = np.random.default_rng(55), 0
    for size, signs, remainder, slack in itertools.product(
        (1 << 12, 1 << 58), [(1,), (-1,), (1, -1)], (0, 1), (3, 9, 99)
    ):
        f = random_model(rng, space, size, remainder * size // 9, signs)
        constraints = [random_model(rng, space, size, remainder * size, (1, -1)) for _ in range(count)]
        upper = peak(f, constraints, (-1, 1), 0, (size >> slack) + (size >> 14) + 1).upper
        for s in cube_points(rng, space.axes, 6):
            if all(edges(g, s)[1] >= 0 for g in constraints):
                assert upper is not None and not any(
                    abs(g) > oracle.ball(upper) * arb(2) ** f.scale for g in edges(f, s)
                )
                compared += 1
    assert compared >= 100


def test_a_peak_at_a_corner_survives_the_change_to_chebyshev_form():
    rng = np.random.default_rng(62)
    for bits in range(36, 60):
        f = random_model(rng, Space(1, 6, 60), 1 << bits, 0)
        assert peak(f, [], (1,), 2 * f.norm, f.norm).upper >= f.norm


def test_a_constraint_that_holds_at_one_point_keeps_that_point():
    rng, space = np.random.default_rng(56), Space(1, 4, 60)
    f = TaylorModel(space, {0: 1 << 40, space.key(0): 1 << 40})
    for _ in range(40):
        g = random_model(rng, space, 1 << 58, 0)
        g = TaylorModel(space, g.terms | {0: g.terms[0] - g.norm})
        assert peak(f, [g], (1,), 0, 1).upper >= 1 << 41


def test_a_bound_on_a_boundary_is_rounded_up():
    line = Space(1, 1, 60)
    held = Pieces(TaylorModel(line, {line.key(0): 3}), [TaylorModel(line, {0: 1, line.key(0): -2})], (1,), 2)
    held.errors[:] = 0  # nothing was rounded
    held.use_constraint(0, 1, [3 << held.multiplier_places - 1])
    assert held.tops.item() == 2  # 3s is 1.5 at most where s <= 1/2


@pytest.mark.parametrize("bits", [0, 5, 12, 42, 70])
def test_the_bound_holds_after_any_calls(bits):
    rng, compared = np.random.default_rng(bits), 0
    for _ in range(40):
        signs = pick(rng, [(1,), (-1,), (-1, 1)])
        f = random_model(rng, SPACE, 1 << 40, pick(rng, [0, 1 << 38]), pick(rng, [(1,), (-1,), (1, -1)]))
        constraints = [random_model(rng, SPACE, 1 << 40, pick(rng, [0, 1 << 42]), (1, -1)) for _ in range(2)]
        constraints = constraints[: rng.integers(3)]
        held = Pieces(f, constraints, signs, bits)
        mistreat(held, rng)
        for s in grid(2, 2):
            if all(extremes(g, s)[1] >= 0 for g in constraints):
                assert max(sign * x for sign in signs for x in extremes(f, s)) <= fraction(held.upper().hi)
                compared += 1
    assert compared >= 150


def test_numpys_integers_do_not_wrap_among_pythons():
    f, g = TaylorModel(SPACE, {X: 1 << 59}), TaylorModel(SPACE, {0: 1 << 59})
    held = Pieces(f, [g], (1,), np.int64(61))
    held.use_constraint(0, 1, np.array([np.int64(8)], object))
    assert fraction(held.upper().hi) >= 1 << 59


def test_the_size_of_a_constraint_does_not_matter():
    def upper(scale, remainder=0):
        held = Pieces(TaylorModel(SPACE, {X: 1 << 30}), [TaylorModel(SPACE, {X: -1}, remainder, scale)], (1,), 40)
        held.use_constraint(0, 1, [1 << held.multiplier_places])
        return fraction(held.upper().hi)

    assert upper(-99) == upper(0) == upper(99) < 9
    assert upper(0, 1 << 200) >= 1 << 30


def test_a_bound_between_two_of_the_models_units_is_rounded_up():
    held = Pieces(TaylorModel(SPACE, {X: 1, 2 * X: -1}), [], (1,), 40)
    for _ in range(3):
        held.halve(0)
    assert ends(held.upper()) == (1, 1) and held.upper().prec == SPACE.prec  # the peak is 1/4


@pytest.mark.parametrize("terms", [{0: 7}, {X: 7}, {0: 1, X + Y: 3, 3 * X: 3}])
def test_machine_integers_give_way_before_they_wrap(terms):
    """The coefficients are made to grow as after many steps, and Python's integers do the same work beside them."""
    f, bits = TaylorModel(SPACE, terms), pieces.machine_bits(3, [None])
    for growth in range(62 - bits):
        both = [Pieces(f, [f], (1,), bits) for _ in range(2)]
        both[1].coefficients, both[1].errors = both[1].coefficients.astype(object), both[1].errors.astype(object)
        for held in both:
            held.coefficients <<= growth
            held.lower_degree()
            assert held.coefficients.dtype == object or abs(held.coefficients).sum(axis=0).max() < 1 << bits + 3
            held.use_constraint(0, 1, [pieces.LARGEST_MULTIPLIER << held.multiplier_places])
            held.halve(0)
            held.use_constraint(0, 1, [pieces.LARGEST_MULTIPLIER << held.multiplier_places] * 2)
        assert both[0].tops.tolist() == both[1].tops.tolist()


@pytest.mark.parametrize("bits", [8, 30, 70])
@pytest.mark.parametrize(("axes", "degree"), [(1, 2), (2, 4), (3, 3), (5, 3), (9, 2)])
def test_the_hull_is_that_of_exact_arithmetic_with_its_floors_paid(axes, degree, bits):
    rng, space, half = np.random.default_rng(bits), Space(axes, degree, 80), Fraction(1, 2)
    polygon = [(1, -1, 1), (1, -half, -1), (1, half, -1), (1, 1, 1)] if axes < 9 else [(1, -1), (1, 1)]
    for _ in range(12 if axes < 4 else 1):
        held = Pieces(random_model(rng, space, 1 << 40, 0, (1, -1)), [], (-1, 1), bits)
        held.halve(0)
        held.tops += 1 << 40 + bits // 70 * 40  # so that the hull's bound is the better one
        held.use_hull()
        for piece in range(2):
            column = held.coefficients[:, 0, piece].tolist()
            terms = {
                tuple(exponent_of(key, j) for j in range(axes)): column[row] for key, row in held.basis.rows.items()
            }
            low, others = np.zeros((len(polygon[0]),) * axes, object), int(held.errors[0])
            for exponents, c in terms.items():
                if max(exponents) < len(polygon[0]):
                    low[exponents] = c
                else:
                    others += abs(c)
            for _ in range(axes):
                low = np.tensordot(low, np.array(polygon, object), (0, 1))
            for sign, top in zip(held.signs, held.tops[:, piece].tolist(), strict=True):
                assert 0 <= top - (sign * low).max() - others <= 2 * 3**axes


@pytest.mark.parametrize("sign", [-1, 1])
def test_the_hull_holds_a_peak_wherever_it_is(sign):
    space, places = Space(3, 2, 80), [Fraction(k, 8) for k in (-8, -5, 0, 4, 7)]
    for top in itertools.product(places, repeat=3):  # of −Σ (sⱼ − topⱼ)²
        terms = {0: -sum(t * t for t in top)}
        for j, t in enumerate(top):
            terms |= {space.key(j): 2 * t, 2 * space.key(j): -1}
        held = Pieces(TaylorModel(space, {key: int(sign * c * 2**30) for key, c in terms.items()}), [], (sign,), 40)
        held.use_hull()
        assert 0 <= fraction(held.upper().hi) <= 0.76 * 2**30
