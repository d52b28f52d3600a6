import numpy as np
import pytest

from constructive.checker.kernel.cells import Cell
from constructive.checker.strategy.hints import Cut, Guide, cuts_of
from constructive.claims.domain import Domain

WHOLE = Cell.whole(Domain({"x": (0, 1), "y": (0, 1)}))


def random_tree(rng, cell, levels):
    """Its preorder and its cuts, by recursion on the kernel's own halves."""
    if not levels or rng.random() < 0.2:
        return [-1], {}
    axis = int(rng.integers(2))
    (first, lower), (second, upper) = (random_tree(rng, half, levels - 1) for half in cell.halves(axis))
    splits = [axis, *first, *second]
    return splits, {(cell.depths, cell.indices): Cut(axis, splits.count(-1))} | lower | upper


@pytest.mark.parametrize("seed", range(10))
def test_each_cut_has_its_axis_and_its_leaves(seed):
    splits, cuts = random_tree(np.random.default_rng(seed), WHOLE, 7)
    assert cuts_of(tuple(splits), 2) == cuts
    assert cuts_of((*splits, 0, -1, -1), 2) == cuts
    assert cuts_of(tuple(splits[: len(splits) // 2]), 2).items() <= cuts.items()


def test_what_is_no_axis_is_a_leaf_and_an_endless_tree_is_not_followed():
    assert cuts_of((1, 2, "0"), 2) == {((0, 0), (0, 0)): Cut(1, 2)}
    assert cuts_of((), 2) == {}
    assert max(sum(depths) for depths, _ in cuts_of((0,) * 5000, 2)) < 400


def deep_cell():
    cell = WHOLE
    for _ in range(3):
        cell = cell.halves(0)[0]
    return cell


def test_a_cell_is_skipped_near_the_root_or_if_the_prover_needed_too_many_in_its_place():
    cell = deep_cell()
    cuts = {(WHOLE.depths, WHOLE.indices): Cut(0, 2), (cell.depths, cell.indices): Cut(1, 8)}
    assert Guide(cuts, 99).axis_to_skip(WHOLE) == 0
    assert Guide(cuts, 7).axis_to_skip(cell) == 1
    assert Guide(cuts, 8).axis_to_skip(cell) is None
    assert Guide({}, 1).axis_to_skip(WHOLE) is None


def test_the_reach_grows_with_success_and_shrinks_with_failure():
    cell = deep_cell()
    guide = Guide({(cell.depths, cell.indices): Cut(1, 8)}, 8)
    for _ in range(50):
        guide.axis_to_skip(cell)
    assert 16 <= guide.reach < 20  # It stays near to what has been seen to work.
    for _ in range(50):
        assert guide.failed(cell) == 1
    assert guide.reach == 1 and guide.axis_to_skip(cell) == 1
    assert guide.failed(WHOLE) is None
