"""The bar that shows how far a call has got: on a terminal, or under a notebook's cell. It vanishes at the end."""

from __future__ import annotations

import contextlib
import contextvars
import functools
import importlib
import random
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from constructive.errors import short_traceback
from constructive.runtime.display import harmless

if TYPE_CHECKING:
    from rich.table import Table

Listener = Callable[[str, float | None], None]

_QUIET_SECONDS = 1.0  # a call that ends sooner leaves no trace in a notebook
_REDRAW_SECONDS = 0.5


class _Bar:
    """The last report, and the time since the start."""

    def __init__(self, stage: str) -> None:
        self.stage, self.start = stage, time.monotonic()
        self.done: float | None = None

    def hear(self, stage: str, done: float | None) -> None:
        self.stage, self.done = harmless(stage), done

    def drawn(self) -> Table:
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        done, line = self.done, Table.grid(padding=(0, 1))
        bar = ProgressBar(total=None if done is None else 1, completed=done or 0, width=30)
        percent = "" if done is None else f"{done:.0%}"
        line.add_row(Text(self.stage), bar, percent, f"{time.monotonic() - self.start:.0f} s")
        return line


@contextlib.contextmanager
def on_terminal(stage: str) -> Iterator[Listener]:
    """A listener that draws on standard error."""
    from rich.console import Console
    from rich.live import Live

    bar = _Bar(stage)
    with Live(console=Console(stderr=True), get_renderable=bar.drawn, refresh_per_second=10, transient=True):
        yield bar.hear


def is_in_notebook() -> bool:
    """Whether this is the thread in which a Jupyter kernel runs its cells."""
    ipython = sys.modules.get("IPython")
    has_kernel = ipython is not None and hasattr(ipython.get_ipython(), "kernel")
    return has_kernel and threading.current_thread() is threading.main_thread()


@contextlib.contextmanager
def in_notebook(stage: str) -> Iterator[Listener]:
    """A listener that draws under the running cell. It needs no widget, so a saved notebook holds no dead one."""
    _import_styles()
    bar, ended = _Bar(stage), threading.Event()
    # The kernel knows from the context which cell an output belongs to.
    painter = threading.Thread(target=contextvars.copy_context().run, args=(_paint, bar, ended), daemon=True)
    painter.start()
    try:
        yield bar.hear
    except KeyboardInterrupt as stop:
        message = f"Interrupted while {bar.stage}"
        vars(stop)["_render_traceback_"] = functools.partial(short_traceback, stop, message)
        raise
    finally:
        ended.set()
        painter.join()


@functools.cache
def _import_styles() -> None:
    """Rich draws from Python's global generator on this import. The painter must not move it under the running cell."""
    state = random.getstate()
    importlib.import_module("rich.style")
    random.setstate(state)


def _paint(bar: _Bar, ended: threading.Event) -> None:
    if ended.wait(_QUIET_SECONDS):
        return
    from IPython.display import display

    output = display(bar.drawn(), display_id=True)
    while not ended.wait(_REDRAW_SECONDS):
        output.update(bar.drawn())
    output.update({"text/plain": ""}, raw=True)
