from dataclasses import replace

import numpy as np
import pytest

from constructive.prover.findings import Findings


def absorbed(*batches):
    found = Findings.none(inputs=1, outputs=2)
    for batch in batches:
        found.absorb(replace(Findings.none(inputs=1, outputs=2), **batch))
    return found


@pytest.mark.parametrize("order", [1, -1])
def test_each_output_keeps_its_highest_bounds_and_the_point_of_the_lower_one(order):
    first = {"lower": np.array([1.0, 5]), "worst": np.array([[0.1], [0.2]]), "upper": np.array([9.0, 6])}
    second = {"lower": np.array([2.0, 4]), "worst": np.array([[0.3], [0.4]]), "upper": np.array([3.0, 7])}
    found = absorbed(*[first, second][::order])
    assert (found.lower.tolist(), found.worst.tolist(), found.upper.tolist()) == ([2, 5], [[0.3], [0.2]], [9, 7])


def test_a_tie_and_the_first_stuck_cell_are_remembered():
    first, second = ({"stuck": 2, "stuck_at": np.array([x])} for x in (0.25, 0.75))
    found = absorbed({}, first, {"is_tied": True}, second, {})
    assert found.is_tied and found.stuck == 4 and found.stuck_at.tolist() == [0.25]
    assert not absorbed(first).is_tied


def test_cells_volume_and_work_add_up():
    found = absorbed({"cells": 3, "volume": 0.5, "work": 1.0}, {"cells": 4, "volume": 0.25, "work": 2.0})
    assert (found.cells, found.volume, found.work) == (7, 0.75, 3)
