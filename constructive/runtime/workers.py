"""Run a search that splits into independent tasks, here or on an executor, and lose none of them."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator
from concurrent import futures
from concurrent.futures import Executor, Future
from typing import Any, Generic, TypeVar

from constructive.runtime.budget import Deadline

Task = TypeVar("Task")
Result = TypeVar("Result")

_PATIENCE = 0.05  # seconds between looks at the deadline


class Frontier(Generic[Task]):
    """The tasks of a search that are not finished. The search is complete when it is empty.

    A task leaves only when its result is handed over, so a lost worker cannot leave a hole in the domain.
    """

    def __init__(self, tasks: list[Task]) -> None:
        self.waiting = tasks
        self._running: deque[tuple[Task, Future[Any]]] = deque()

    def unfinished(self) -> list[Task]:
        return [*self.waiting, *(task for task, _ in self._running)]

    def results(
        self, work: Callable[[Task], Result], deadline: Deadline, executor: Executor | None, window: int
    ) -> Generator[Result, None, None]:
        """Yield `work(task)` for the newest tasks first, until none is left or the deadline passes.

        The caller adds to `waiting` whatever a result leaves to be done, and closes the iterator if it stops
        early. Results come in the order of submission, with `window` tasks under way, so that the course of
        the search does not depend on timing. Work should be short: that is what stops the workers promptly.
        """
        try:
            while (self.waiting or self._running) and not deadline.passed:
                while executor is not None and self.waiting and len(self._running) < window:
                    try:
                        future = executor.submit(work, self.waiting[-1])
                    except Exception:  # the executor is broken or shut down; each kind says so in its own way
                        executor = None
                    else:
                        self._running.append((self.waiting.pop(), future))
                if not self._running:
                    result = work(self.waiting[-1])
                    self.waiting.pop()
                    yield result
                    continue
                task, future = self._running[0]
                futures.wait([future], timeout=max(0, min(_PATIENCE, deadline.left)))
                if future.done():
                    # Work that failed elsewhere is done again here, where a real error will show itself.
                    failed = future.cancelled() or future.exception() is not None
                    result = work(task) if failed else future.result()
                    self._running.popleft()
                    yield result
        finally:
            while self._running:
                task, future = self._running.pop()
                future.cancel()
                self.waiting.append(task)
