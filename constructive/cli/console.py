"""What every command shares: results on standard output, the rest on standard error, and the exit codes."""

from __future__ import annotations

import contextlib
import re
import sys
from collections.abc import Iterator
from typing import Any

import typer

from constructive.cli.process import BAD_INPUT
from constructive.errors import InputError, NotReached
from constructive.runtime.budget import listening
from constructive.runtime.display import Facts, harmless
from constructive.runtime.extras import MissingExtra
from constructive.runtime.progress import on_terminal

EXIT_CODES = {"proved": 0, "done": 0, "refuted": 1, "error": BAD_INPUT, "undecided": 3}

_KEYWORD_ARGUMENT = re.compile(r'\b(method|precision|where|layers)=(?:"(\w+)"|("[^"]*"|\d+))')


class Report:
    """A command's result: labelled lines as they come, or one JSON object at the end."""

    def __init__(self, as_json: bool) -> None:
        self.as_json = as_json
        self.to_stderr = False  # which leaves standard output to a file that is written there
        self.fields: dict[str, Any] = {"status": "done"}

    def add(self, facts: Facts = (), **fields: Any) -> None:
        for key, value in fields.items():  # a file's name may hold bytes that are no text
            self.fields[key] = value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value
        if not self.as_json:
            for label, value in facts:
                print(f"{label:<9} {harmless(value)}", file=sys.stderr if self.to_stderr else sys.stdout, flush=True)

    def fail(self, status: str, reason: str) -> None:
        self.add(status=status, reason=reason)
        note(f"{'error' if status == 'error' else 'not reached'}: {reason}")


def with_options(advice: str) -> str:
    """The library's advice as it is typed here: method="rbf" becomes --method rbf."""
    return _KEYWORD_ARGUMENT.sub(r"--\1 \2\3", advice)


def note(text: str) -> None:
    print("\n".join(map(harmless, text.split("\n"))), file=sys.stderr)


@contextlib.contextmanager
def reporting(as_json: bool) -> Iterator[Report]:
    """Run a command's work, turn what ends it into one message, and exit by its status."""
    report = Report(as_json)
    try:
        yield report
    except (InputError, MissingExtra) as error:
        report.fail("error", str(error))
    except NotReached as error:
        report.fail("undecided", with_options(str(error)))
        if error.bound is not None:
            best = [float(bound) for bound in error.bound]
            report.add(best_bound=best[0] if len(best) == 1 else best)
    except MemoryError:
        report.fail("undecided", "the memory ran out")
    except (BrokenPipeError, EOFError) as error:  # Typer would exit with 1, which reads as "refuted".
        raise RuntimeError("a pipe or a file ended unexpectedly") from error
    if as_json:
        import msgspec

        encoder = msgspec.json.Encoder(enc_hook=lambda array: array.tolist())
        typer.echo(encoder.encode(report.fields), err=report.to_stderr)
    raise typer.Exit(EXIT_CODES[report.fields["status"]])


@contextlib.contextmanager
def progress(stage: str) -> Iterator[None]:
    """On a terminal, show the library's reports as a bar that vanishes at the end."""
    if not sys.stderr.isatty():
        yield
        return
    with on_terminal(stage) as listener, listening(listener):
        yield
