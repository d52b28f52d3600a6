"""The numbers on which the lemma of a table rests (proofs/export.md), in exact fractions."""

import math
from fractions import Fraction

import numpy as np
import pytest

from constructive.claims.table import Piece, Table, Tolerance
from constructive.formula import number, sample

U = Fraction(1, 2**24)
TOLERANCE = Tolerance.of_a_formula("float32")


def test_a_formula_is_allowed_the_error_of_the_model():
    assert Tolerance(absolute=64 * U, relative=32 * U) == TOLERANCE


def test_the_allowed_error_is_the_tolerance_at_the_least_value_that_is_so_near_the_polynomial():
    assert TOLERANCE.allowed([1.0, -5.0], "float32") == TOLERANCE.absolute
    error = TOLERANCE.allowed([-100.0, 30.0, -20.0], "float32")
    assert error == TOLERANCE.relative * (100 - 30 - 20 - error)


def test_the_room_leaves_out_three_roundings_for_each_degree_and_one_more():
    piece = Piece(0.0, 2.0, 1.0, 1.0, (1.0, -0.5, 0.25))
    rounding = sum(Fraction(c) * k * U / (1 - k * U) for c, k in ((1, 1), (0.5, 4), (0.25, 7)))
    assert piece.rounding("float32") == rounding
    assert TOLERANCE.room(piece, "float32") == TOLERANCE.absolute * Fraction(63, 64) - rounding


def test_a_piece_is_well_formed_if_its_own_variable_stays_within_one():
    for centre in (-8.0, 8.0):
        for below, above in ((2, 2), (2.5, 1), (1, 2.5)):
            piece = Piece(centre - below, centre + above, centre, 0.5, (1.0, 1.0))
            assert piece.is_well_formed == (max(below, above) <= 2)
    assert not Piece(0.0, 1.0, 0.5, 0.75, (1.0, 1.0)).is_well_formed


def test_pieces_of_different_degrees_are_looked_up_as_they_are_defined():
    table = Table((Piece(0.0, 1.0, 0.5, 2.0, (3.0,)), Piece(1.0, 5.0, 3.0, 0.5, (1.0, -2.0, 4.0))), TOLERANCE)
    t = np.array([-1.0, 0.5, 1.0, 4.0, 6.0])
    assert table(t).tolist() == sample(table.formula, {"t": t}).tolist() == [3, 3, 7, 1, 3]
    assert table.pieces[1].at(number(2)) is number(3)


@pytest.mark.parametrize("edges", [[-0.75, 0, 1, 2.5], [100.25, 101, 101.5, 103], [-9, -8, -4, -3.5], [0.25, 0.75]])
def test_a_grid_has_a_cell_for_each_float_of_the_table_and_no_edge_inside_a_cell(edges):
    rows = np.ones((len(edges) - 1, 4))
    width, cells = Table.of(np.array(edges, float), rows, TOLERANCE).grid
    assert math.frexp(width)[0] == 0.5 and all(edge % width == 0 for edge in edges[1:-1])
    assert (cells[0], cells[-1]) == (edges[0] // width, edges[-1] // width)


def test_a_table_with_a_very_short_piece_has_no_grid():
    assert Table.of(np.array([-100, -99.99609375, -99]), np.ones((2, 4)), TOLERANCE).grid is None
