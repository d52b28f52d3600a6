import math
import pickle
from types import SimpleNamespace

import pytest

from constructive.errors import InputError, OutOfTime
from constructive.runtime import budget
from constructive.runtime.budget import Deadline, listening, report


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=100.0)
    monkeypatch.setattr(budget, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


def test_a_deadline_passes_and_no_timeout_never_does(clock):
    deadline, never = Deadline.after(5), Deadline.after(None)
    assert (deadline.within(2).left, deadline.within(9).left, never.within(3).left) == (2, 5, 3)
    deadline.enforce()
    clock.now += 5
    assert not never.passed
    with pytest.raises(OutOfTime):
        deadline.enforce()


def test_a_deadline_travels_as_the_time_left(clock):
    sent = pickle.dumps([Deadline.after(5), Deadline()])
    clock.now = 7.0
    assert [deadline.left for deadline in pickle.loads(sent)] == [5, math.inf]


@pytest.mark.parametrize("timeout", [0, -1, math.nan, "5"])
def test_a_timeout_must_be_a_positive_number(timeout):
    with pytest.raises(InputError, match="timeout"):
        Deadline.after(timeout)


def test_reports_go_to_the_innermost_listener_while_it_listens():
    outer, inner = [], []
    with listening(lambda *news: outer.append(news)):
        with listening(lambda *news: inner.append(news)):
            report("proving", 0.5)
        report("checking")
    report("unheard")
    assert (inner, outer) == ([("proving", 0.5)], [("checking", None)])


def test_a_timeout_beyond_the_floats_never_passes():
    assert Deadline.after(10**400).left > 1e100
