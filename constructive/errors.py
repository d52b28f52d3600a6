"""The ways in which a call can end without a result."""

from __future__ import annotations

import itertools
import os
import traceback

_PACKAGE = os.path.dirname(__file__) + os.sep


def short_traceback(error: BaseException, message: str) -> list[str]:
    """The user's lines that led into this package, and then the message."""
    frames = traceback.extract_tb(error.__traceback__)[1:]  # the first is IPython's, which runs the cell
    users = itertools.takewhile(lambda frame: not frame.filename.startswith(_PACKAGE), frames)
    return [*(f"line {frame.lineno}: {frame.line}" for frame in users), message]


class Explained(Exception):
    """An error whose message says it all, so that IPython and Jupyter need not show the package's insides."""

    def _render_traceback_(self) -> list[str]:
        return short_traceback(self, f"{type(self).__name__}: {self}")


class InputError(Explained, ValueError):
    """An argument or a file cannot be used. The message names the cause."""


class NotReached(Explained, RuntimeError):
    """A limit of time, size or precision ended the work.

    `bound` is the best error bound that was proved on the way, one per output, or None.
    The message is the `reason`, and after it any `advice` on what to change.
    """

    def __init__(self, reason: str, bound: tuple[float, ...] | None = None, *, advice: str = "") -> None:
        super().__init__(f"{reason}: {advice}" if advice else reason)
        self.reason, self.bound, self.advice = reason, bound, advice


class OutOfTime(NotReached):
    """The timeout ended the work."""
