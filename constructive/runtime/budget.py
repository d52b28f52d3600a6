"""The time that a call may take, and word of how far it has got."""

from __future__ import annotations

import contextlib
import math
import numbers
import os
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass

from constructive.errors import InputError, OutOfTime
from constructive.runtime.progress import Listener, in_notebook, is_in_notebook

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_watch: ContextVar[_Watch | None] = ContextVar("watch", default=None)

_STEPS_PER_LOOK = 64  # at the clock
# A search that stops at its deadline still has to sum up. So `tick` interrupts only when both of these are used up.
# Counting steps too means that a small problem keeps its partial result however slow the machine is.
_GRACE_SECONDS, _GRACE_LOOKS = 0.1, 16


@dataclass(frozen=True)
class Deadline:
    """A moment on this process's monotonic clock."""

    end: float = math.inf

    @classmethod
    def after(cls, timeout: float | None) -> Deadline:
        """So many seconds from now; None is no limit."""
        if timeout is None:
            return cls()
        if not isinstance(timeout, numbers.Real) or not timeout > 0:
            raise InputError(f"timeout must be a positive number of seconds, not {timeout!r}")
        return cls(time.monotonic() + float(min(timeout, 1e300)))

    @property
    def left(self) -> float:
        return self.end - time.monotonic()

    @property
    def passed(self) -> bool:
        return self.left <= 0

    def within(self, seconds: float) -> Deadline:
        """The earlier of this deadline and so many seconds from now."""
        return Deadline(min(self.end, time.monotonic() + seconds))

    def enforce(self) -> None:
        if self.passed:
            raise OutOfTime("the time ran out")

    def __reduce__(self) -> tuple[Callable[[float], Deadline], tuple[float]]:
        """Travel as the time left, since another machine has another clock."""
        return _in, (self.left,)


NEVER = Deadline()


def _in(seconds: float) -> Deadline:
    return Deadline(time.monotonic() + seconds)


@dataclass
class _Watch:
    deadline: Deadline
    steps: int = 0
    late_looks: int = 0

    def look(self) -> None:
        left = self.deadline.left
        self.late_looks += left <= 0
        if left < -_GRACE_SECONDS and self.late_looks > _GRACE_LOOKS:
            raise OutOfTime("the time ran out")


def tick() -> None:
    """Count one small step, such as a token or a node. Raise OutOfTime if the deadline being watched is well past."""
    if watch := _watch.get():
        watch.steps += 1
        if not watch.steps % _STEPS_PER_LOOK:
            watch.look()


@contextlib.contextmanager
def watching(deadline: Deadline) -> Iterator[Deadline]:
    """Let `tick` interrupt this block, in this thread, by this deadline in place of any other.

    Whatever reads, builds, walks or prints a formula may then raise OutOfTime, so report on a failure outside it.
    Every long call passes through here, so this is also where a notebook gets its progress bar.
    """
    watch = _Watch(deadline)
    token = _watch.set(watch)
    try:
        with showing_progress():
            yield deadline
    finally:
        _watch.reset(token)
        watch.deadline = NEVER  # a thread that was started in the block may have inherited the watch


def time_limit(timeout: float | None) -> contextlib.AbstractContextManager[Deadline]:
    """The deadline of a public call, watched."""
    return watching(Deadline.after(timeout))


def _detach() -> None:
    """A forked worker outlives the call that started it, and has nowhere to show progress."""
    _watch.set(None)
    _listener.set(lambda stage, done: None)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_detach)


def report(stage: str, done: float | None = None) -> None:
    """Tell the listener, if there is one, what is going on and what fraction of it is done."""
    if listener := _listener.get():
        listener(stage, done)


@contextlib.contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Pass the reports made within this block to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextlib.contextmanager
def showing_progress() -> Iterator[None]:
    """In a notebook, show the reports made within this block, unless somebody listens already."""
    if _listener.get() or not is_in_notebook():
        yield
        return
    with in_notebook("working") as listener, listening(listener):
        yield
