"""The time that a call may take, and word of how far it has got."""

from __future__ import annotations

import contextlib
import math
import numbers
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass

from constructive.errors import InputError, OutOfTime

Listener = Callable[[str, float | None], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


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
