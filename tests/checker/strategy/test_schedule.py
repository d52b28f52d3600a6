from concurrent.futures import Executor, Future, ThreadPoolExecutor

import loky
import pytest
from checking import FOREVER, claim, staircase, status

from constructive.checker import check
from constructive.checker.strategy import bisection, schedule
from constructive.runtime import pool
from constructive.runtime.budget import Deadline, listening


@pytest.mark.parametrize("centre", ["0", "0.25", "0.61803", "0.9", "1"])
def test_a_thin_spike_is_found_wherever_it_lies(centre, monkeypatch):
    monkeypatch.setattr(bisection, "_TASK_WORK", 3000)  # many tasks, none of which may be lost
    monkeypatch.setattr(schedule, "_ALONE", 10**9)
    assert status("x", 0.002, network=staircase(30)) == "proved"
    assert status(f"x + 0.005*exp(-1e14*(x-{centre})^2)", 0.002, network=staircase(30)) == "refuted"


def test_running_out_of_time_is_undecided():
    for deadline in (Deadline(0), Deadline.after(0.05)):
        outcome = check(claim("sin(1e9*x)^2 - sin(1e9*x)^2", 0.1), (), deadline)
        assert outcome.status == "undecided" and "time" in outcome.reason


class Failing(Executor):
    def submit(self, *args):
        future = Future()
        future.set_exception(OSError("the worker died"))
        return future


@pytest.mark.parametrize("executor", [ThreadPoolExecutor, Failing, None])
def test_workers_agree_and_report_progress(executor, monkeypatch):
    monkeypatch.setattr(bisection, "_TASK_WORK", 3000)
    monkeypatch.setattr(schedule, "_ALONE", 0)
    monkeypatch.setattr(pool, "cores", lambda: 2)
    heard, workers = [], executor and executor()
    with listening(lambda stage, done: heard.append(done)):
        assert check(claim("x", 0.002, network=staircase(30)), (), FOREVER, workers).status == "proved"
    assert heard == sorted(heard) and heard[-1] == pytest.approx(1)
    false = claim("x + 0.005*exp(-1e14*(x-0.7)^2)", 0.002, network=staircase(30))
    assert check(false, (), FOREVER, workers).status == "refuted"
    (workers or loky.get_reusable_executor()).shutdown()
