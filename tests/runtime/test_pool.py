"""The workers that a search starts by itself. Each scene runs in a process of its own."""

import contextlib
import os
import platform
import signal
import subprocess
import sys
import textwrap

import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX processes and signals")

# `search` adds tasks until one has been done by a worker, or `most` have been done.
PRELUDE = """
import contextlib, math, multiprocessing, os, signal, sys, time
import loky
from constructive.runtime import pool
from constructive.runtime.budget import Deadline
from constructive.runtime.workers import Frontier

signal.signal(signal.SIGINT, signal.default_int_handler)
pool_cores, pool.cores = pool.cores, lambda: 2

def work(seconds):
    time.sleep(seconds)
    return os.getpid()

def results_of(frontier):
    return contextlib.closing(pool.run(frontier, work, Deadline(), None, 0))

def search(most=math.inf):
    frontier, done = Frontier([0.01]), []
    with results_of(frontier) as results:
        for pid in results:
            done.append(pid)
            if pid == os.getpid() and len(done) < most:
                frontier.waiting.append(0.01)
    assert not frontier.unfinished()
    return done

def workers():
    return {child.pid for child in multiprocessing.active_children()}
"""


def play(scene, **environment):
    """The exit code and both outputs. They end only when every process that inherited them has ended."""
    with subprocess.Popen(
        [sys.executable, "-c", PRELUDE + textwrap.dedent(scene)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | environment,
        start_new_session=True,
    ) as process:
        try:
            out, errors = process.communicate(timeout=240)
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
    return process.returncode, out, errors


def holds(scene, **environment):
    assert play(scene, **environment) == (0, "", "")


def test_work_starts_here_and_the_workers_stay_for_the_next_search():
    holds("""
        pool._IDLE = 600
        assert search()[0] == os.getpid()
        first = workers()
        assert search()[-1] in first and workers() == first and len(first) == 2
    """)


@pytest.mark.parametrize("name", ["SIGKILL", "SIGTERM"])
@pytest.mark.parametrize("state", ["search()", "search(most=1)", "search(); pool._pool._workers.submit(signal.pause)"])
def test_workers_end_with_a_parent_that_is_killed(name, state):
    code, _, errors = play(f"pool._IDLE = 600; {state}; assert workers(); os.kill(os.getpid(), signal.{name})")
    assert code == -getattr(signal, name), errors


def test_a_forked_child_does_not_keep_its_parents_workers_alive():
    code, out, _ = play("""
        pool._IDLE = 600
        search()
        sentinels = [child.sentinel for child in multiprocessing.active_children()]
        if os.fork():
            os.kill(os.getpid(), signal.SIGKILL)
        print([os.read(sentinel, 1) for sentinel in sentinels], flush=True)
        os._exit(0)
    """)
    assert (code, out) == (-signal.SIGKILL, "[b'', b'']\n")


def test_a_search_that_stops_early_ends_its_tasks_and_spares_the_callers_executor():
    holds("""
        theirs = loky.get_reusable_executor(1, timeout=600)
        their_worker = theirs.submit(os.getpid).result()
        frontier = Frontier([0.01])
        with results_of(frontier) as results:
            while next(results) == os.getpid():
                frontier.waiting.append(0.01)
            frontier.waiting += [600] * 20 + [0.01]
            next(results)
        assert len(frontier.unfinished()) == 20 and workers() == {their_worker}
        assert theirs.submit(os.getpid).result() == their_worker
        assert search()[-1] in workers() - {their_worker}
    """)


def test_a_search_that_stops_early_leaves_the_workers_to_another():
    holds("""
        pool._IDLE = 600
        with results_of(Frontier([0.01] * 20)) as other:
            next(other)
            first = workers()
            with results_of(Frontier([0.01] * 20)) as results:
                next(results)
            assert workers() == first and len(first) == 2
        assert not workers()
    """)


def test_workers_that_died_between_searches_are_replaced():
    holds("""
        os.kill(search()[-1], signal.SIGKILL)
        while workers():
            time.sleep(0.01)
        assert search()[-1] in workers()
    """)


def test_ctrl_c_does_not_break_into_a_worker_that_is_starting():
    holds("""
        search(most=1)
        first = workers()
        for pid in first:
            os.kill(pid, signal.SIGINT)
        assert search()[-1] in first
    """)


@pytest.mark.parametrize(
    "fault",
    [
        "patch('loky.backend.synchronize.SemLock.__init__', side_effect=OSError(38, 'no semaphores')).start()",
        "patch('loky.backend.fork_exec.fork_exec', side_effect=BlockingIOError).start()",
        "patch('loky.backend.fork_exec.fork_exec', only_one).start()",
        "patch('threading.Thread.start', side_effect=RuntimeError).start()",
        "patch('sys.executable', '/absent/python').start()",
        "sys.modules['loky'] = None; pool.cores = pool_cores",
    ],
    ids=["semaphores", "processes", "a second process", "threads", "python", "loky"],
)
def test_the_work_is_done_here_where_workers_cannot_start(fault):
    code, out, errors = play(f"""
        from unittest.mock import patch
        from loky.backend.fork_exec import fork_exec

        def only_one(*args, **options):
            if workers():
                raise BlockingIOError
            return fork_exec(*args, **options)

        {fault}
        assert search(most=20) == [os.getpid()] * 20 and not workers()
    """)
    assert (code, out) == (0, "") and "Traceback" not in errors, errors


@pytest.mark.parametrize("limit", ["1", "unreadable"])
def test_a_limit_on_cores_is_kept(limit):
    holds("pool.cores = pool_cores; search(most=20); assert not workers()", LOKY_MAX_CPU_COUNT=limit)


@pytest.mark.parametrize(
    ("library", "inside"),
    [
        ("multiprocessing", "multiprocessing.get_context('fork').Pool(1).apply(cores)"),
        ("concurrent.futures", "concurrent.futures.ProcessPoolExecutor(1).submit(cores).result()"),
        ("loky", "loky.get_reusable_executor(1).submit(cores).result()"),
        ("joblib", "joblib.Parallel(2)([joblib.delayed(cores)()])[0]"),
        (
            "distributed",
            "(client := distributed.Client(processes=False, host='127.0.0.1', protocol='tcp://',"
            " scheduler_port=0, dashboard_address='127.0.0.1:0')).submit(cores).result(); client.shutdown()",
        ),
    ],
    ids=["multiprocessing", "futures", "loky", "joblib", "dask"],
)
def test_a_worker_of_another_pool_takes_one_core(library, inside):
    pytest.importorskip(library)
    code, out, errors = play(f"""
        import {library}
        pool.cores = pool_cores

        def cores():
            import loky
            loky.cpu_count = lambda: 8
            return pool.cores()

        inside = {inside}
        print(inside, cores())
    """)
    assert (code, out) == (0, "1 8\n"), errors


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="the settings are glibc's")
def test_a_worker_reuses_the_pages_of_large_arrays():
    holds("""
        def work(_):
            import resource, numpy as np
            a, faults = np.ones(1 << 18), []
            for _ in range(3):
                before = resource.getrusage(resource.RUSAGE_THREAD).ru_minflt
                arrays = [a.copy() for _ in range(6)]
                del arrays
                faults.append(resource.getrusage(resource.RUSAGE_THREAD).ru_minflt - before)
            return faults

        own = pool._Workers(1)
        first, _, last = own.submit(lambda: work(None)).result()
        own.kill()
        assert last < first / 10, (first, last)
    """)
