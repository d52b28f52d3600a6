import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from examples import Patience, Unreliable

from constructive.runtime.workers import Frontier

WHOLE = range(32)


def halve(task):
    """The numbers that are done, and the tasks that are left."""
    return (task, []) if len(task) == 1 else ([], [task[::2], task[1::2]])


def search(deadline, executor, steps=None):
    frontier, done = Frontier([WHOLE]), []
    with contextlib.closing(frontier.results(halve, deadline, executor, 4)) as results:
        for step, (finished, left) in enumerate(results):
            done += finished
            frontier.waiting += left
            assert sorted(done + [k for task in frontier.unfinished() for k in task]) == list(WHOLE)
            if step == steps:
                break
    return done, [k for task in frontier.unfinished() for k in task]


@pytest.mark.parametrize("fault", [None, "none", "fails", "cancels", "breaks"])
def test_every_task_is_done_once_whatever_the_executor_loses(fault):
    done, left = search(Patience(), fault and Unreliable(fault))
    assert sorted(done) == list(WHOLE) and not left


@pytest.mark.parametrize("fault", [None, "none", "hangs"])
def test_what_is_not_done_on_stopping_is_still_listed(fault):
    for looks, steps in ((0, None), (5, None), (9, 3)):
        done, left = search(Patience(looks), fault and Unreliable(fault), steps)
        assert left and sorted(done + left) == list(WHOLE)


def test_the_order_of_results_does_not_depend_on_timing():
    with ThreadPoolExecutor(3) as pool:
        assert search(Patience(), pool) == search(Patience(), Unreliable("none"))


def test_a_real_error_shows_itself_and_its_task_is_kept():
    frontier = Frontier([0])
    with ThreadPoolExecutor(1) as pool, pytest.raises(ZeroDivisionError):
        list(frontier.results(lambda k: 1 / k, Patience(), pool, 2))
    assert frontier.unfinished() == [0]
