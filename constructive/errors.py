"""The ways in which a call can end without a result."""

from __future__ import annotations


class InputError(ValueError):
    """What the user gave cannot be used. The message names the cause."""


class NotReached(RuntimeError):
    """A limit of time, size or precision ended the work.

    `bound` is the best error bound that was proved on the way, one per output, or None.
    The message is the `reason`, and after it any `advice` on what to change.
    """

    def __init__(self, reason: str, bound: tuple[float, ...] | None = None, *, advice: str = "") -> None:
        super().__init__(f"{reason}: {advice}" if advice else reason)
        self.reason, self.bound, self.advice = reason, bound, advice


class OutOfTime(NotReached):
    """The timeout ended the work."""
