"""One BLAS thread while building: on small matrices more are slower, and their number changes the rounding."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator

_lock = threading.Lock()
_held = contextlib.ExitStack()
_users = 0


@contextlib.contextmanager
def single_thread() -> Iterator[None]:
    """The limit belongs to the whole process, so the last thread to leave is the one that lifts it."""
    from threadpoolctl import threadpool_limits

    global _users
    with _lock:
        if not _users:
            _held.enter_context(threadpool_limits(1, "blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _held.close()
