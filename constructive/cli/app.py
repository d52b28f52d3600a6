"""The list of commands, and how the words of a command line reach one: docs/commands.md."""

from __future__ import annotations

import json
from itertools import pairwise

import typer

from constructive import __version__
from constructive.cli import building, converting, laws, norms, polynomials, proving
from constructive.cli.process import BAD_INPUT

_TAKE_FORMULAS = ("build", "verify", "prove", "norm", "polynomial")
_TAKE_PATHS = ("-o", "--output", "--network", "--plot")

app = typer.Typer(
    help="Approximate a formula by a neural network, with a proof of the error.",
    epilog='Start with: constructive build "sin(2*pi*x)" --eps 1e-3 -o sine.json\n\n'
    "Exit codes: 0 proved, 1 refuted, 2 bad input, 3 undecided or not reached.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in (
    building.build,
    proving.check,
    proving.verify,
    proving.prove,
    norms.norm,
    polynomials.polynomial,
    converting.export,
    converting.plot,
    laws.laws,
):
    app.command()(_command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"constructive {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(False, "--version", callback=_show_version, help="Print the version."),
) -> None:
    """The options before a command."""


def run(words: list[str]) -> int:
    """Run one command, and give its exit code."""
    try:
        app(_shielded(words), prog_name="constructive")
    except SystemExit as stop:
        usage = getattr(stop.__context__, "format_message", None)
        if usage and stop.code == BAD_INPUT and "--json" in words:
            print(json.dumps({"status": "error", "reason": usage()}))
        return int(stop.code or 0)
    return 0


def _shielded(words: list[str]) -> list[str]:
    """Put a space before a formula such as -cos(x), which would read as the options -c and -o."""
    if not words or words[0] not in _TAKE_FORMULAS:
        return words

    shielded = words[:1]
    for before, word in pairwise(words):
        is_option = word.startswith("--") or word in ("-o", "-h")
        is_formula = word.startswith("-") and not is_option and before not in _TAKE_PATHS
        shielded.append(f" {word}" if is_formula else word)
    return shielded
