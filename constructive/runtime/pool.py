"""Where the tasks of a search run. No proof rests on this: `Frontier` alone says what is finished."""

from __future__ import annotations

import contextlib
import functools
import itertools
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Executor, Future
from typing import TYPE_CHECKING, Any

from constructive.runtime.budget import Deadline
from constructive.runtime.workers import Frontier, Result, Task

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

_WINDOW = 64  # tasks under way on the caller's executor
_WINDOW_PER_CORE = 4  # and on our own workers
_FEEDER_SECONDS = 0.2  # for which the end of the workers waits for the thread that sent them tasks
_IDLE = 10  # seconds for which a worker waits for the next search
_WORKER_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    # By default glibc returns the pages of large arrays to the system, so that each product of models must fetch them
    # again. These two settings of mallopt(3) make it keep them. Other C libraries ignore them.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
}


def run(
    frontier: Frontier[Task], work: Callable[[Task], Result], deadline: Deadline, executor: Executor | None, alone: int
) -> Generator[Result, None, None]:
    """`Frontier.results` on the executor; or here, and on all cores if more than `alone` tasks are needed."""
    if executor is not None:
        yield from frontier.results(work, deadline, executor, _WINDOW)
        return
    with contextlib.closing(frontier.results(work, deadline, None, 1)) as results:
        yield from itertools.islice(results, alone)
    if not frontier.waiting or deadline.passed:
        return
    count = cores()
    if count == 1:
        yield from frontier.results(work, deadline, None, 1)
        return
    try:
        yield from frontier.results(work, deadline, _pool.enter(frontier, work, count), _WINDOW_PER_CORE * count)
    finally:
        _pool.leave(frontier)


def cores() -> int:
    """The cores that a search may take: those that the system allows, but one in a worker of another pool."""
    if _in_a_worker():
        return 1
    try:
        import loky

        return loky.cpu_count()
    except (ImportError, OSError, ValueError):  # This Python has no processes, or its limit cannot be read.
        return 1


def _in_a_worker() -> bool:
    # A Dask worker need not be a child process. If Dask has not been imported, this is not one of its tasks.
    if distributed := sys.modules.get("distributed"):
        with contextlib.suppress(ValueError):
            distributed.get_worker()
            return True
    return multiprocessing.parent_process() is not None


class _Pool:
    """This process's workers. Searches in several threads share them, and they stay warm between searches."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._searches: set[Frontier[Any]] = set()
        self._workers: _Workers | None = None

    def enter(self, search: Frontier[Any], work: Callable[..., Any], count: int) -> Executor | None:
        """An executor for the search, or None if the system will not start workers."""
        with self._lock:
            self._searches.add(search)
            # The workers of the last search may have died since, so a failure earns a second try with new ones.
            for _ in range(2):
                try:
                    self._workers = self._workers or _Workers(count)
                    return _HereUntilReady(self._workers, work)
                except Exception:  # Each want, of semaphores, processes, threads or files, has its own error.
                    self._end_workers()
            return None

    def leave(self, search: Frontier[Any]) -> None:
        """End the workers if they have abandoned tasks in hand, unless another search needs them."""
        with self._lock:
            self._searches.discard(search)
            if search.unfinished() and not self._searches:
                self._end_workers()

    def forget(self) -> None:
        """Start afresh in a forked child, which must neither use its parent's workers nor keep them alive."""
        if self._workers is not None:
            self._workers.lifeline.close()
        self._lock, self._searches, self._workers = threading.Lock(), set(), None

    def _end_workers(self) -> None:
        workers, self._workers = self._workers, None
        if workers is not None:
            workers.kill()


_pool = _Pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.forget)


class _Workers:
    """Processes that last only while `lifeline` is open. The system closes it however this process ends."""

    def __init__(self, count: int) -> None:
        import loky

        their_end, self.lifeline = multiprocessing.Pipe(duplex=False)
        # loky's reusable executor will not do: there is one to a process, and the caller may be using it.
        self._executor = loky.ProcessPoolExecutor(
            count,
            timeout=_IDLE,
            initializer=_start_worker,
            initargs=(their_end,),
            env=_WORKER_ENVIRONMENT,
        )

    def submit(self, call: Callable[[], Result]) -> Future[Result]:
        """The call's future. It counts as running from the start: a task is stopped by `kill` alone."""
        # loky's own future is not handed out, since loky cannot kill its workers while it holds a cancelled one.
        future: Future[Result] = Future()
        future.set_running_or_notify_cancel()

        def relay(done: Future[Result]) -> None:
            if (error := done.exception()) is None:
                future.set_result(done.result())
            else:
                future.set_exception(error)

        with _ctrl_c_held_back():  # Any task may start a worker.
            self._executor.submit(call).add_done_callback(relay)
        return future

    def kill(self) -> None:
        queue = self._executor._call_queue
        with contextlib.suppress(RuntimeError):  # loky joins its thread even if that could not be started.
            self._executor.shutdown(kill_workers=True)
        # After a start that failed halfway, loky leaves the workers that it has, and they would print a traceback.
        for process in list(self._executor._processes.values()):
            process.terminate()
            process.join()
        self.lifeline.close()
        # The queue's own thread must not be the last to hold its semaphores. If the process ended while that thread
        # was giving them back, loky would warn of a leak.
        if (feeder := getattr(queue, "_thread", None)) is not None and feeder.is_alive():
            feeder.join(_FEEDER_SECONDS)


class _HereUntilReady(Executor):
    """Until a worker has loaded the code of `work`, a task is done here as it is submitted."""

    def __init__(self, workers: _Workers, work: Callable[..., Any]) -> None:
        self._workers = workers
        self._loaded = workers.submit(functools.partial(callable, work))

    def submit(self, work: Callable[..., Any], /, *args: Any, **options: Any) -> Future[Any]:
        call = functools.partial(work, *args, **options)
        if self._loaded.done():
            return self._workers.submit(call)
        here: Future[Any] = Future()
        here.set_result(call())
        return here


@contextlib.contextmanager
def _ctrl_c_held_back() -> Iterator[None]:
    """A worker started in this block inherits a blocked SIGINT, so Ctrl-C cannot break into its imports."""
    if sys.platform == "win32":
        yield
        return
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()  # loky would do this within the block, and the first time it unblocks SIGINT.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start_worker(lifeline: Connection) -> None:
    """Leave Ctrl-C to the parent, and end when the parent does."""

    def end_with_parent() -> None:
        try:
            lifeline.poll(None)  # Nothing is ever sent, so this waits until the other end is closed.
        finally:
            os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
