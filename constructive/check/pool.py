"""Where the checker's tasks run. No proof rests on this: `Frontier` alone says what is finished."""

from __future__ import annotations

import contextlib
import multiprocessing
import signal
from collections.abc import Callable, Generator
from concurrent.futures import Executor, Future
from typing import Any, TypeVar

from constructive.budget import Deadline
from constructive.workers import Frontier, cores

Item = TypeVar("Item")
Result = TypeVar("Result")

_ALONE = 0.4  # seconds before other cores are asked to help
_WINDOW = 64  # tasks under way on the caller's executor


def run(
    frontier: Frontier[list[Item]], work: Callable[[list[Item]], Result], deadline: Deadline, executor: Executor | None
) -> Generator[Result, None, None]:
    """`Frontier.results` on the executor; or here, and on all cores once the job has shown itself to be long."""
    if executor is not None or cores() == 1 or multiprocessing.current_process().daemon:
        yield from frontier.results(work, deadline, executor, _WINDOW)
        return
    yield from frontier.results(work, deadline.within(_ALONE), None, 1)
    if not frontier.waiting or deadline.passed:
        return
    pool = _Pool()
    try:
        started = pool.submit(work, [])  # work goes on here until a worker has loaded the package
        with contextlib.closing(frontier.results(work, deadline, None, 1)) as alone:
            for result in alone:
                yield result
                if started.done():
                    break
        yield from frontier.results(work, deadline, pool, 4 * cores())
    finally:
        if frontier.unfinished():
            pool.workers.shutdown(kill_workers=True)


class _Pool(Executor):
    """loky's shared workers. Tasks are killed, never cancelled: its shutdown fails on a cancelled one."""

    def __init__(self) -> None:
        import loky

        # Ctrl-C reaches the workers too; they leave it to this process, which ends them.
        ignore = signal.SIGINT, signal.SIG_IGN
        self.workers = loky.get_reusable_executor(cores(), initializer=signal.signal, initargs=ignore)

    def submit(self, work: Callable[..., Any], /, *args: Any, **options: Any) -> Future[Any]:
        future = self.workers.submit(work, *args, **options)
        future.cancel = lambda: False
        return future
