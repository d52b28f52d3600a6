"""Whatever the threshold, `upper` bounds polynomial plus remainder at each point that meets the constraints."""

import itertools
import math

import numpy as np
import oracle
import pytest
from examples import Patience, cube_points
from flint import arb

from constructive.prover import chebyshev, pieces
from constructive.prover.enclose.basis import basis
from constructive.prover.enclose.rounding import ieee
from constructive.prover.goal import Goal
from constructive.prover.pieces import Pieces
from constructive.prover.subdivision import Subdivision


def settle(terms, polynomial, remainder, constraints, threshold, sign=0, looks=math.inf):
    """The bound on one polynomial, and whether it was given up."""
    constraints = np.reshape(constraints, (-1, terms.size)).T[:, None]
    with ieee():
        goal = Goal(np.array([threshold]), np.array([-np.inf if sign else 0.0]), two_sided=not sign)
        signed = (sign or 1) * polynomial[:, None, None]
        subdivision = Subdivision(Pieces.whole(terms, signed, np.array([[remainder]]), constraints), goal)
        subdivision.run(Patience(looks), np.zeros(1, bool))
    assert subdivision.given_up[0] or subdivision.upper[0] < threshold
    return subdivision.upper[0], subdivision.given_up[0]


@pytest.fixture
def exact_conversion(monkeypatch):
    """Take the coefficients as Chebyshev ones, so that no spare rounding hides a later fault. Tₖ(1) = 1ᵏ."""
    monkeypatch.setattr(chebyshev, "from_powers", lambda terms, c: (c.copy(), np.zeros(c.shape[1:])))


def largest(terms, polynomial, constraints, points, sign=0):
    values = [
        oracle.polynomial(polynomial, terms.exponents, u)
        for u in points
        if all(oracle.polynomial(g, terms.exponents, u) >= 0 for g in constraints)
    ]
    return max((sign * value if sign else abs(value) for value in values), default=-math.inf)


def worst_points(rng, terms, polynomial, constraints, sign):
    """Corners, and the end of a random walk uphill within the constraints."""
    near = np.vstack([cube_points(rng, terms.variables), rng.uniform(-1, 1, (500, terms.variables))])
    for reach in 2.0 ** -np.arange(26):
        monomials = (near[:, None] ** terms.exponents).prod(axis=2)
        scores = monomials @ polynomial * sign if sign else np.abs(monomials @ polynomial)
        inside = (monomials @ np.reshape(constraints, (-1, terms.size)).T > 1e-14).all(axis=1)
        best = near[np.where(inside, scores, -np.inf).argmax()]
        near = np.vstack([best, (best + reach * rng.uniform(-1, 1, (40, terms.variables))).clip(-1, 1)])
    return [best, *cube_points(rng, terms.variables, 0)]


@pytest.mark.parametrize("count", [0, 1, 2])
@pytest.mark.parametrize("shape", [(1, 12), (2, 6), (3, 4)])
def test_a_bound_holds_at_the_peak_and_a_threshold_with_room_is_met(shape, count):
    rng, terms, settled = np.random.default_rng(22), basis(*shape), 0
    for sign, remainder, decay in itertools.product((0, 1, -1), (0.0, 0.01), (1.0, 0.2)):
        polynomial = rng.normal(size=terms.size) * decay ** np.maximum(terms.degrees - 2, 0)
        constraints = rng.normal(size=(count, terms.size)) * 0.3**terms.degrees
        constraints[:, 0] = 0.05
        peak = largest(terms, polynomial, constraints, worst_points(rng, terms, polynomial, constraints, sign), sign)
        assert math.isfinite(peak), "no point was found within the constraints"
        for room in (-1e-9, 1e-6, 0.02, 0.3):
            threshold = float(peak) + remainder + room
            upper, given_up = settle(terms, polynomial, remainder, constraints, threshold, sign)
            assert peak + remainder <= upper
            settled += room == 0.3 and not given_up
            # Cut short at any step, it still gives a bound.
            assert (
                peak + remainder
                <= settle(terms, polynomial, remainder, constraints, threshold, sign, rng.integers(4))[0]
            )
    assert settled >= 10


@pytest.mark.parametrize("count", [0, 1])
@pytest.mark.parametrize("shape", [(1, 1), (2, 5), (3, 8)])
def test_a_bound_that_is_attained_at_a_corner_is_rounded_up(shape, count, exact_conversion):
    rng, terms = np.random.default_rng(23), basis(shape[0], max(2, shape[1]))
    for level, size, remainder in [
        (1, 1, 0),
        (1, 1e-17, 0),
        (0, 1, 0),
        (-1e6, 1e-9, 0),
        (0, 0, 1),
        (1, 0, 1),
        (1e-320, 1e-320, 0),
    ] * 8:
        polynomial = rng.random(terms.size) * np.where(terms.degrees, size, level) * (terms.degrees <= shape[1])
        upper, given_up = settle(terms, polynomial, remainder, [terms.degrees < 2] * count, math.inf, 1)
        assert not given_up and oracle.total(polynomial) + remainder <= upper


def test_a_constraint_that_holds_at_one_point_keeps_that_point():
    """−(u − 1)² times a positive polynomial has exact coefficients, and is >= 0 at u = 1 alone."""
    rng, terms = np.random.default_rng(24), basis(1, 12)
    for scale in [1.0] * 40 + [2.0**-1074] * 20:
        positive = np.append(2.0**50, rng.integers(-(2**46), 2**46, 10))
        constraint = np.convolve([-1, 2, -1], positive) * scale
        polynomial = np.append([0.0, -1.0, 2.0, 1.0], np.zeros(9))
        for threshold in (2.5, 2 + 1e-6):
            assert settle(terms, polynomial, 0.0, [constraint], threshold)[0] >= 2


def test_a_peak_on_a_boundary_is_bounded_to_rounding():
    """The multiplier cancels the whole slope, so that only rounding is left to get wrong."""
    rng, terms = np.random.default_rng(25), basis(1, 2)
    for _ in range(60):
        slope, level, normal = rng.uniform(0.5, 1, 3) * [1, 0.4, 1]
        polynomial = np.array([-slope * level / normal, slope, 0])
        peak = arb(polynomial[0]) + arb(slope) * level / normal
        upper, given_up = settle(terms, polynomial, 0.0, [[level, -normal, 0]], 1e-13, 1)
        assert not given_up and peak <= upper


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_what_is_not_finite_is_never_settled(bad):
    terms, fine = basis(1, 2), np.array([0.1, 0.1, 0.1])
    for polynomial, remainder in ((np.array([0.1, bad, 0.1]), 0.0), (np.array([bad, 0, 0]), 0.0), (fine, bad)):
        for constraints in ([], [fine]):
            upper, given_up = settle(terms, polynomial, remainder, constraints, 1.0)
            assert given_up and not upper < math.inf


def test_a_constraint_keeps_a_point_that_a_rounded_sum_would_lose(exact_conversion):
    constraint = np.array([-1 - 2.0**-50, 1.0] + [2.0**-53] * 8)
    assert settle(basis(1, 9), np.eye(10)[0], 0.0, [constraint] * 2, math.inf)[0] >= 1


def test_small_terms_that_a_sum_absorbs_stay_in_a_constrained_bound(exact_conversion):
    terms = basis(3, 8)
    polynomial = np.append([0.0, 1.0], np.full(terms.size - 2, 1e-16))
    assert oracle.total(polynomial) <= settle(terms, polynomial, 0.0, [terms.degrees < 2], math.inf, 1)[0]


def test_two_constraints_that_cancel_each_other_do_not_absorb_the_polynomial(exact_conversion):
    constraints = [[0, -1, 0, 1, 1e9, -1e9], [0, 0, -1, 1, -1e9, 1e9]]
    assert settle(basis(2, 2), np.array([0, 1, 1, -2, 1e-9, 0]), 0.0, constraints, math.inf, 1)[0] >= 1e-9


@pytest.mark.parametrize(("level", "rest"), [(0.0, 0.0), (1e6, 1e-12), (0.0, 1e3)])
def test_a_multiple_of_a_constraint_is_added_with_its_rounding(level, rest, exact_conversion):
    """The polynomial is all but a multiple of a constraint that is 0 at u = 1."""
    rng = np.random.default_rng(47)
    for _ in range(40):
        constraint = np.append([0.0, 0.0], rng.integers(1, 999, 11))
        constraint[1] = -constraint.sum()
        polynomial = -rng.random() * constraint * (1e-15 if rest else 1) + np.append([level, 0], rest * rng.random(11))
        assert oracle.total(polynomial) <= settle(basis(1, 12), polynomial, 0.0, [constraint], math.inf, 1)[0]


@pytest.mark.parametrize("sloppy", ["conversion", "halving"])
@pytest.mark.parametrize("count", [0, 1])
def test_a_bound_holds_if_the_maps_err_by_all_that_they_admit(sloppy, count, monkeypatch):
    def from_powers(terms, coefficients, honest=chebyshev.from_powers):
        converted, error = honest(terms, coefficients)
        converted[0, count] -= 0.01
        error[count] += 0.0101
        return converted, error

    def halving(terms, axis, honest=chebyshev.halving):
        matrix = honest(terms, axis).matrix.copy()
        matrix[:: terms.size, count] -= 0.01 * (-1) ** count
        return chebyshev.Halving(matrix, 0.0101)

    monkeypatch.setattr(chebyshev, *(("halving", halving) if sloppy == "halving" else ("from_powers", from_powers)))
    # The peak is 1: inside, or on the boundary u = 1/2 of a constraint that is far steeper than the polynomial's rest.
    polynomial = np.array([0.999, 0.002, 0, 0]) if count else np.array([0.91, 0.6, -1, 0])
    polynomial += count * 1e-5 * np.array([0.125, -0.75, 1.5, -1])
    for threshold in 1 + np.array([-1e-9, 1e-7, 1e-5, 1e-4, 1e-3, 0.01, 0.03, 0.1]):
        assert settle(basis(1, 3), polynomial, 0.0, [[0.5, -1, 0, 0]] * count, threshold, 1)[0] >= 1
    # The boundary of (0.7 − u)³ >= 0 moves far when the constraint is a little off.
    for threshold in (0.05, 0.1, 0.3) * count:
        assert settle(basis(1, 3), np.array([-0.7, 1, 0, 0]), 0.0, [[0.343, -1.47, 2.1, -1]], threshold, 1)[0] > -1e-4


@pytest.mark.parametrize(("level", "error"), [(1.0, 1e-17), (0.0, 1.0), (0.0, 0.0)])
def test_a_constraint_is_raised_by_its_whole_error(level, error):
    """The error is a computed bound: it may be low by a few roundings and underflows."""
    channels = np.full((1, 2, 1), level)
    pieces._loosen(channels, np.full((2, 1), error))
    assert channels[0, 1, 0] >= level + error * (1 + arb(1e-15)) + 1e-320


@pytest.mark.parametrize("batch", [1, 30, 200])
def test_no_piece_is_lost_between_batches(batch, monkeypatch):
    monkeypatch.setattr("constructive.prover.steering.halving.BATCH", batch)
    rng, terms = np.random.default_rng(48), basis(1, 8)
    polynomials = rng.normal(size=(terms.size, 24)) * rng.random(24) ** terms.degrees[:, None]
    peaks = np.abs(np.linspace(-1, 1, 999)[:, None] ** terms.degrees @ polynomials).max(axis=0)
    with ieee():
        goal, none = Goal(np.array([1.001]), np.zeros(1), two_sided=True), np.zeros((terms.size, 24, 0))
        subdivision = Subdivision(Pieces.whole(terms, (polynomials / peaks)[:, :, None], np.zeros((24, 1)), none), goal)
        subdivision.run(Patience(), np.zeros(24, bool))
    assert not subdivision.given_up.any() and (subdivision.upper >= 1 - 1e-12).all()


def test_a_multiple_of_a_constraint_is_charged_for_every_term_that_it_rounds():
    """The polynomial u − 3 and the constraint 3 − u cancel, so that only the charge is left."""
    coefficients = np.array([[-3.0, 3.0], [1.0, -1.0], [0.0, 0.0]])[:, :, None]
    piece = Pieces(basis(1, 2), coefficients, np.zeros(1), np.zeros(1, int), np.zeros((1, 1)), np.ones((1, 1)))
    with ieee():
        bound = piece._lagrangian_bound(piece.polynomial, np.full(1, 4.0), np.full((1, 1), 4.0), np.ones(1), np.inf)
        assert bound[0] >= oracle.gamma(2) * 8
        # Here the constraint cuts the piece, so that the multiple is the better bound.
        piece.coefficients[0] /= 6
        assert piece.upper(np.ones(1), two_sided=False)[0] >= oracle.gamma(2) * 3


def test_a_cell_that_there_is_no_time_for_is_given_up_with_its_first_bound():
    upper, given_up = settle(basis(1, 2), np.array([0.0, 1.0, 1.0]), 0.0, [], 3.0, looks=0)
    assert given_up and 2 <= upper < 2 + 1e-6
