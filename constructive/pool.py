"""Where the tasks of a search run. No proof rests on this: `Frontier` alone says what is finished."""

from __future__ import annotations

import contextlib
import itertools
import multiprocessing
import signal
from collections.abc import Callable, Generator
from concurrent.futures import Executor, Future
from typing import Any

from constructive.budget import Deadline
from constructive.workers import Frontier, Result, Task, cores

_WINDOW = 64  # tasks under way on the caller's executor


def run(
    frontier: Frontier[Task], work: Callable[[Task], Result], deadline: Deadline, executor: Executor | None, alone: int
) -> Generator[Result, None, None]:
    """`Frontier.results` on the executor; or here, and on all cores if more than `alone` tasks are needed."""
    if executor is not None or cores() == 1 or multiprocessing.current_process().daemon:
        yield from frontier.results(work, deadline, executor, _WINDOW)
        return
    with contextlib.closing(frontier.results(work, deadline, None, 1)) as results:
        yield from itertools.islice(results, alone)
    if not frontier.waiting or deadline.passed:
        return
    pool = _Pool(work)
    try:
        yield from frontier.results(work, deadline, pool, 4 * cores())
    finally:
        if frontier.unfinished():
            pool.workers.shutdown(kill_workers=True)


class _Pool(Executor):
    """loky's shared workers. Until one of them has loaded the package, a task is done here as it is submitted."""

    def __init__(self, work: Callable[..., Any]) -> None:
        import loky

        # Ctrl-C reaches the workers too; they leave it to this process, which ends them.
        self.workers = loky.get_reusable_executor(
            cores(),
            initializer=signal.signal,
            initargs=(signal.SIGINT, signal.SIG_IGN),
            env=dict.fromkeys(("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
        )
        self.started = self.workers.submit(callable, work)

    def submit(self, work: Callable[..., Any], /, *args: Any, **options: Any) -> Future[Any]:
        if not self.started.done():
            here: Future[Any] = Future()
            here.set_result(work(*args, **options))
            return here
        future = self.workers.submit(work, *args, **options)
        future.cancel = lambda: False  # tasks are killed instead: loky's shutdown fails on a cancelled one
        return future
