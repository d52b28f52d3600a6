"""The command that builds a network."""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING, Annotated

from typer import Option

import constructive as cn
from constructive.cli.console import Report, note, progress, reporting
from constructive.cli.facts import add_claim
from constructive.cli.options import (
    AsJson,
    Formulas,
    Output,
    Ranges,
    Scheduler,
    Timeout,
    Where,
    cluster,
    domain_of,
    formulas_of,
    one_or_all,
    time_left,
)
from constructive.cli.outputs import deliver, draw, keep_spare, require_outputs, require_result_name
from constructive.errors import InputError, NotReached
from constructive.runtime.budget import Deadline
from constructive.runtime.files import EXPORTS, PICTURES, is_stream, suffix_of

if TYPE_CHECKING:
    from concurrent.futures import Executor


_SEARCHING = 0.75  # The share of the time for --smallest, which would otherwise leave none for the check or the export.
_CHECKING = 0.5  # The share of the remaining time for the check, if an export follows.


def build(
    formulas: Formulas,
    eps: Annotated[
        list[str] | None,
        Option(metavar="E", help="The absolute error to stay under. Give it once, or once for each formula."),
    ] = None,
    rtol: Annotated[
        list[str] | None,
        Option(metavar="R", help="The relative error to stay under. With --eps, the tolerance is E + R*|f|."),
    ] = None,
    require: Annotated[
        list[str] | None,
        Option(
            metavar="INEQUALITY",
            help='An inequality that the network G must meet, as in "diff(G, x) >= 0" or "G >= f". May be repeated.',
        ),
    ] = None,
    ranges: Ranges = None,
    where: Where = None,
    method: Annotated[
        str,
        Option(
            metavar="M",
            help="compact (few sigmoids), rbf (Gaussians), staircase (the textbook construction),"
            " polynomial (the least degree) or fastest (the fewest operations).",
        ),
    ] = "compact",
    activation: Annotated[
        str, Option(metavar="A", help="The sigmoid: logistic, tanh, atan, erf, ramp or a formula in t.")
    ] = "logistic",
    layers: Annotated[int, Option(metavar="N", help="The number of hidden layers, from 1 to 4.")] = 1,
    precision: Annotated[
        str, Option(metavar="P", help="The type whose rounding the bound includes: float64 or float32.")
    ] = "float64",
    smallest: Annotated[
        bool, Option("--smallest", help="Go on searching for fewer neurons or terms, at most until the timeout.")
    ] = False,
    seed: Annotated[int, Option(metavar="N", help="The seed of the search's random choices.")] = 0,
    timeout: Timeout = 60,
    output: Output = None,
    picture: Annotated[
        str | None, Option("--plot", metavar="FILE", help="Also draw the result, in a .png, .svg or .pdf file.")
    ] = None,
    no_check: Annotated[bool, Option("--no-check", help="Skip the second, independent proof in mpmath.")] = False,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Build a network for a formula, and prove its error bound."""
    with reporting(as_json) as report:
        deadline = Deadline.after(timeout)
        formulas = formulas_of(formulas)
        if not (eps or rtol):
            raise InputError("the tolerance is missing: give --eps, --rtol or both, as in --eps 1e-3")
        require_outputs(report, output, picture)
        require_result_name(output)
        if picture is not None:
            from constructive.plot import require_format

            require_format(picture)
        exporting = suffix_of(output or "") in EXPORTS
        searching = _SEARCHING if smallest and (exporting or not no_check) else 1
        with cluster(scheduler) as executor:
            with progress("building"):
                certificate = cn.approximate(
                    one_or_all(formulas),
                    one_or_all(eps) if eps else None,
                    domain_of(ranges),
                    rtol=one_or_all(rtol) if rtol else 0,
                    require=require or (),
                    layers=layers,
                    method=method,
                    activation=activation.strip(),
                    where=where,
                    precision=precision,
                    smallest=smallest,
                    timeout=time_left(deadline) * searching,
                    seed=seed,
                    executor=executor,
                )
            checking = deadline.within(deadline.left * _CHECKING) if exporting else deadline
            unfinished = "" if no_check else _recheck(certificate, checking, executor)

        if output is not None:  # The file comes first, since printing can block or fail.
            deliver(report, certificate, output, deadline)
        add_claim(report, certificate)
        check = f"not finished: {unfinished}" if unfinished else "proved again in mpmath"
        report.add([("check", "skipped" if no_check else check)], checked=not (no_check or unfinished))
        if output is not None:
            report.add([("saved", output)], saved=output)
            if unfinished:
                _advise_check(report, certificate, output)
        if picture is not None:
            draw(certificate, picture)
            report.add([("picture", picture)], picture=picture)
        report.add([("status", "proved")], status="proved")
        if output is None:
            note("Nothing was saved: add -o FILE.json to keep the certificate.")


def _advise_check(report: Report, certificate: cn.Certificate, output: str) -> None:
    """Name the command that finishes the check. It needs a certificate, which an export or a picture is not."""
    file = keep_spare(report, certificate, output) if suffix_of(output) in EXPORTS + PICTURES else output
    if file is not None:
        file = "FILE" if is_stream(file) else shlex.quote(file)
        note(f"The proof stands. To finish its check, run: constructive check {file}")


def _recheck(certificate: cn.Certificate, deadline: Deadline, executor: Executor | None) -> str:
    """Why the check did not finish, or "" if it proved the claim."""
    try:
        with progress("checking"):
            verdict = certificate.check(time_left(deadline), executor)
    except InputError as error:
        objection = str(error)
    else:
        if verdict.status != "refuted":
            return "" if verdict.status == "proved" else verdict.reason or "undecided"
        objection = repr(verdict)
    raise NotReached(
        f"the checker disagrees with the prover, so nothing is saved: {objection}\n"
        "This is a bug in constructive: please report it, with the command."
    )
