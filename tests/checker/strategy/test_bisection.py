import numpy as np
from checking import FOREVER, claim, status
from hypothesis import given
from hypothesis import strategies as st

from constructive.checker import check
from constructive.checker.kernel.cells import Cell
from constructive.checker.strategy.hints import cuts_of
from constructive.claims.problem import Problem


@given(st.lists(st.integers(-2, 2) | st.sampled_from([None, 0.5, "0", 10**30])))
def test_any_hint_gives_cells_that_cover_the_domain_once(splits):
    domain = Problem.of("x*y").domain
    hints, todo, cells = cuts_of(tuple(splits), 2), [Cell.whole(domain)], []
    while todo:
        cell = todo.pop()
        if (cell.depths, cell.indices) in hints:
            todo += cell.halves(hints[cell.depths, cell.indices].axis)
        else:
            cells.append(cell)
    for point in np.ndindex(8, 8):
        inside = [all(k >> 3 - d == i for k, d, i in zip(point, c.depths, c.indices, strict=True)) for c in cells]
        assert sum(inside) == 1


def test_an_error_that_touches_the_bound_ends_without_a_time_limit():
    assert status("x*y", 1) == "proved"
    assert status("sin(x)^2 + cos(x)^2", 1) == "undecided"
    assert status("1 + 1e-60*x", 1) != "proved"
    assert status("x^0.001 - x^0.001", 0.1) == "undecided"


def test_a_hostile_hint_changes_nothing():
    assert check(claim("x", 0.9), (0,) * 10**6, FOREVER).status == "refuted"
