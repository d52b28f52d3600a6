import numpy as np
import pytest

from constructive.prover.grid import Grid


def splits_of(*boxes):
    low, high = np.array(boxes, float).transpose(2, 0, 1)
    return Grid(low, high, np.zeros((len(boxes), 1))).splits()


@pytest.mark.parametrize("order", [1, -1])
def test_the_splits_are_the_tree_of_bisections_with_lower_halves_first(order):
    boxes = [[(2, 6), (1, 2)], [(2, 4), (2, 3)], [(4, 5), (2, 3)], [(5, 6), (2, 3)]]
    assert splits_of(*boxes[::order]) == (1, -1, 0, -1, 0, -1, -1)


def test_the_two_sides_of_a_kink_are_one_leaf():
    assert splits_of([(0, 1)], [(0, 1)], [(1, 2)]) == (0, -1, -1)
