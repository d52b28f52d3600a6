"""The arguments that several commands take, and how they are read."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from constructive.cli.console import note
from constructive.errors import InputError
from constructive.runtime.budget import Deadline
from constructive.runtime.extras import require
from constructive.runtime.files import MODELS

if TYPE_CHECKING:
    from concurrent.futures import Executor

_CONNECTING = 10  # seconds
_RANGE = re.compile(r"[^=<>(]+=[^\[]*:.*")  # A formula has a colon only in an index, as in x[:, 0].
_NUMBER = re.compile(r"[-+]?[\d.]+(e[-+]?\d+)?", re.IGNORECASE)
_OPERATORS = ("+", "-", "*", "/", "^", "**", "<", "<=", ">", ">=")

Formulas = Annotated[
    list[str], Argument(metavar="FORMULA", help='A formula in quotes, such as "sin(2*pi*x)". Give one for each output.')
]
OneFormula = Annotated[str, Argument(metavar="FORMULA", help='A formula in quotes, such as "x*exp(-x)".')]
CertificateFile = Annotated[str, Argument(metavar="FILE", help="A certificate, as saved by -o FILE.json.")]
Ranges = Annotated[
    list[str] | None,
    Option(
        "--domain",
        metavar="x=LO:HI",
        help="The range of one variable. Repeat it for each, in the order of the inputs."
        " Without it, every variable runs over 0:1.",
    ),
]
Where = Annotated[
    list[str] | None,
    Option(
        "--where",
        metavar="INEQUALITY",
        help='Keep only the points that meet this, as in "x + y <= 1". May be repeated.',
    ),
]
Networks = Annotated[
    list[str] | None,
    Option(
        "--network",
        metavar="V=FILE",
        help="Give the name V to the network in a .json, .onnx or .npz file, so that formulas can call it."
        " May be repeated.",
    ),
]
Timeout = Annotated[float, Option("--timeout", metavar="SECONDS", help="The time limit for the whole command.")]
Output = Annotated[
    str | None,
    Option(
        "--output",
        "-o",
        metavar="FILE",
        help="Save the result. The suffix chooses a certificate (.json), an export (.c, .onnx, .py, .tex, .v)"
        " or a picture (.png, .svg, .pdf).",
    ),
]
Scheduler = Annotated[
    str | None,
    Option("--scheduler", metavar="ADDRESS", help="Share the proofs among the workers of this Dask scheduler."),
]
AsJson = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]


def formulas_of(words: list[str]) -> list[str]:
    """The words that no option took. Any stray word lands among these, so the usual ones get their own message."""
    texts = [word.strip() for word in words]
    for text in texts:
        if _RANGE.fullmatch(text):
            raise InputError(f"{text} is a range, where a formula is expected: write --domain before each range")
        if text.lower().endswith((".json", *MODELS)):
            raise InputError(f"{text} is a file, where a formula is expected: write --network or -o before a file")
        if text in _OPERATORS:
            raise InputError(f"{text} stands alone, since the shell splits at spaces: put the whole formula in quotes")
        if len(texts) > 1 and _NUMBER.fullmatch(text):
            raise InputError(f'{text} stands alone: write its option before it, or "({text})" for a constant formula')
    return texts


def one_or_all(texts: list[str]) -> str | list[str]:
    return texts[0].strip() if len(texts) == 1 else [text.strip() for text in texts]


def time_left(deadline: Deadline) -> float:
    """The timeout for a call of the library, which takes only a positive one."""
    return max(deadline.left, 1e-9)


def networks_of(pairs: list[str] | None) -> dict[str, str]:
    networks: dict[str, str] = {}
    for pair in pairs or ():
        name, _, path = pair.partition("=")
        if not (name.strip() and path):
            raise InputError(f"--network takes a name and a file, as in V=model.onnx, not {pair!r}")
        if name.strip() in networks:
            raise InputError(f"--network gives {name.strip()} twice")
        networks[name.strip()] = path
    return networks


def domain_of(ranges: list[str] | None) -> dict[str, tuple[str, str]] | None:
    domain: dict[str, tuple[str, str]] = {}
    for text in ranges or ():
        name, _, ends = (part.strip() for part in text.partition("="))
        if ends.count(":") != 1:
            raise InputError(f"--domain takes one NAME=LO:HI at a time, such as x=-1:pi/2, not {text.strip()}")
        if name in domain:
            raise InputError(f"--domain gives {name} twice")
        low, high = ends.split(":")
        domain[name] = low, high
    return domain or None


@contextlib.contextmanager
def cluster(address: str | None) -> Iterator[Executor | None]:
    """An executor on the Dask cluster. Leaving it, also by Ctrl-C, withdraws every task."""
    if address is None:
        yield None
        return
    distributed = require("distributed", "dask")
    if not address.strip():  # Dask would start a cluster of its own
        raise InputError("--scheduler needs an address, such as tcp://127.0.0.1:8786")
    try:
        client = distributed.Client(address, timeout=_CONNECTING, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        if not client.nthreads():
            note(f"The cluster at {address} has no workers yet. Start one with: dask worker {address}")
        yield client.get_executor(pure=False)
