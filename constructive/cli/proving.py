"""The commands that prove or refute a claim."""

from __future__ import annotations

import os
from typing import Annotated, Any, cast

from typer import Argument, Option

import constructive as cn
from constructive.cli.console import Report, note, progress, reporting, with_options
from constructive.cli.facts import add_claim, claim_fields, findings, subject_fields
from constructive.cli.options import (
    AsJson,
    CertificateFile,
    Formulas,
    Networks,
    Output,
    Ranges,
    Scheduler,
    Timeout,
    Where,
    cluster,
    domain_of,
    formulas_of,
    networks_of,
    one_or_all,
    time_left,
)
from constructive.cli.outputs import deliver, draw, require_outputs, require_result_name
from constructive.errors import InputError
from constructive.runtime.budget import Deadline, watching
from constructive.runtime.files import EXPORTS, MODELS, suffix_of


def check(
    file: CertificateFile,
    timeout: Annotated[
        float | None, Option(metavar="SECONDS", help="The time limit. By default there is none.")
    ] = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Prove a certificate's claim again, independently, in mpmath."""
    with reporting(as_json) as report:
        deadline = Deadline.after(timeout)
        with watching(deadline):
            certificate = cn.load(file)
        add_claim(report, certificate)
        with cluster(scheduler) as executor, progress("checking"):
            verdict = certificate.check(time_left(deadline), executor)
        report.add(verdict.findings(), **findings(verdict))


def verify(
    formulas: Formulas,
    network: Annotated[
        str, Option(metavar="FILE", help="The network: a certificate (.json), or a model in .onnx or .npz.")
    ],
    eps: Annotated[
        list[str] | None,
        Option(
            metavar="E",
            help="The error to stay under. Give it once, or once for each formula."
            " Without it, the largest error is found.",
        ),
    ] = None,
    ranges: Ranges = None,
    where: Where = None,
    precision: Annotated[
        str | None,
        Option(
            metavar="P",
            help="The type whose rounding the proof includes: float32, float64, or exact for none."
            " The default is the type that the model computes in.",
        ),
    ] = None,
    timeout: Timeout = 60,
    output: Output = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Prove or refute that a network is within eps of a formula."""
    with reporting(as_json) as report:
        deadline = Deadline.after(timeout)
        formulas = formulas_of(formulas)
        if "=" in network and not os.path.exists(network):
            raise InputError(f"there is no file {network}: for verify, --network takes the file alone, with no name")
        imported = suffix_of(network) in MODELS
        require_outputs(report, output, sources=[network] if imported else [])
        require_result_name(output)
        with cluster(scheduler) as executor, progress("proving"):
            verdict = cn.verify(
                one_or_all(formulas),
                network,
                one_or_all(eps) if eps else None,
                domain_of(ranges),
                where=where,
                precision=cast(Any, precision),  # `verify` refuses what is no arithmetic
                timeout=time_left(deadline),
                executor=executor,
            )
        _conclude(report, verdict, output, deadline)


def prove(
    claims: Annotated[
        list[str], Argument(metavar="CLAIM", help='An inequality in quotes, such as "x*y*(1 - x - y) <= 0.04".')
    ],
    ranges: Ranges = None,
    where: Where = None,
    networks: Networks = None,
    timeout: Timeout = 60,
    output: Annotated[
        str | None, Option("--output", "-o", metavar="FILE", help="Save the certificate here, if the claim is proved.")
    ] = None,
    picture: Annotated[
        str | None,
        Option("--plot", metavar="FILE", help="Draw where the claim holds and fails, in a .png, .svg or .pdf file."),
    ] = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Prove or refute inequalities on a whole domain."""
    with reporting(as_json) as report:
        deadline, files = Deadline.after(timeout), networks_of(networks)
        claims = formulas_of(claims)
        require_outputs(report, output, picture, sources=files.values())
        if output is not None and suffix_of(output) in EXPORTS:
            raise InputError(f"cannot write {output}: an inequality has no network to export. Use .json")
        require_result_name(output)
        if picture is not None:
            cn.plot.require_format(picture)
        with cluster(scheduler) as executor, progress("proving"):
            verdict = cn.prove(
                claims, domain_of(ranges), where=where, networks=files, timeout=time_left(deadline), executor=executor
            )
        _conclude(report, verdict, output, deadline)
        if picture is not None:
            draw(verdict, picture)
            report.add([("picture", picture)], picture=picture)


def _conclude(report: Report, verdict: cn.Verdict, output: str | None, deadline: Deadline) -> None:
    """Write the certificate, if there is one, and report the verdict."""
    written = None
    try:  # The file comes first, since printing can block or fail.
        if output is not None and verdict.certificate is not None:
            written = deliver(report, verdict.certificate, output, deadline)
    finally:
        facts = [(label, with_options(text) if label == "reason" else text) for label, text in verdict.facts()]
        report.add(facts, **subject_fields(verdict.subject), **findings(verdict))
    if output is not None and written is not None:
        report.add([("saved", output)], saved=output, **claim_fields(written))
    elif output is not None:
        note("Nothing was saved, since nothing was proved.")
