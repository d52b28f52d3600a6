"""How the program ends after a bug, a Ctrl-C or a stream that fails: never with the exit code of a verdict."""

from __future__ import annotations

import _thread
import errno
import io
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from typing import Any, TextIO

BAD_INPUT, BUG = 2, 70
INTERRUPTED, CLOSED_PIPE = 130, 141  # as a shell reports SIGINT and SIGPIPE

_RETRY = 0.05  # seconds until a Ctrl-C that Python could not deliver is raised again

_interrupted = False


def exit_code(command: Callable[[], int]) -> int:
    """The command's exit code. Python's own for an exception, 1, would read as "refuted"."""
    try:
        return command()
    except Exception:
        if _interrupted:  # An import that is interrupted may raise an error of its own instead.
            return INTERRUPTED
        traceback.print_exc()
        print("This is a bug in constructive: please report it.", file=sys.stderr)
        return BUG


def as_program(command: Callable[[], int]) -> int:
    """`exit_code` for a command that has the process to itself."""
    _fill_closed_descriptors()
    results, messages = _Outlet(1), _Outlet(2)
    sys.stdout, sys.stderr = results.as_text(sys.stdout), messages.as_text(sys.stderr)
    # A job in the background inherits a SIGINT that is ignored, and it must stay so.
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        sys.unraisablehook = _retry_ctrl_c
        signal.signal(signal.SIGINT, _on_ctrl_c)
    try:
        code = exit_code(command)
        sys.stdout.flush()
    finally:
        # From here on nothing would catch KeyboardInterrupt.
        if signal.getsignal(signal.SIGINT) is _on_ctrl_c:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
    if _interrupted:
        return INTERRUPTED
    if results.error is None or code in (BAD_INPUT, BUG):
        return code
    if isinstance(results.error, BrokenPipeError):
        return CLOSED_PIPE
    print(f"error: cannot write to standard output: {results.error.strerror}", file=sys.stderr)
    return BAD_INPUT


def _on_ctrl_c(number: int, frame: object) -> None:
    global _interrupted
    _interrupted = True
    raise KeyboardInterrupt


def _retry_ctrl_c(unraisable: sys.UnraisableHookArgs) -> None:
    """Python prints and drops an exception in a finalizer, and every import runs one."""
    if unraisable.exc_type is KeyboardInterrupt:
        threading.Timer(_RETRY, _thread.interrupt_main).start()
    else:
        sys.__unraisablehook__(unraisable)


def _fill_closed_descriptors() -> None:
    """After `>&-` the next file to be opened would become standard output. Put there one that refuses writes."""
    while (descriptor := os.open(os.devnull, os.O_RDONLY)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)


class _Outlet(io.RawIOBase):
    """A standard stream that keeps its first error instead of raising it, so that the command can finish."""

    def __init__(self, descriptor: int) -> None:
        self._file = open(descriptor, "wb", buffering=0, closefd=False)  # noqa: SIM115
        self.error: OSError | None = None

    def as_text(self, like: TextIO | None) -> TextIO:
        encoding = like.encoding if like else None
        return io.TextIOWrapper(io.BufferedWriter(self), encoding, errors="backslashreplace", line_buffering=True)

    def write(self, data: Any) -> int:
        if self.error is None:
            try:
                if (count := self._file.write(data)) is not None:
                    return count
                self.error = BlockingIOError(errno.EAGAIN, os.strerror(errno.EAGAIN))
            except OSError as error:
                self.error = error
        return len(data)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._file.fileno()

    def isatty(self) -> bool:
        return self._file.isatty()
