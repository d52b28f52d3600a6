"""The commands that prove or refute a claim."""

from __future__ import annotations

from typing import Annotated

from typer import Option

import constructive as cn
from constructive.cli.console import note, progress, reporting
from constructive.cli.facts import add_claim, findings, problem_fields
from constructive.cli.options import (
    AsJson,
    CertificateFile,
    Formulas,
    Output,
    Ranges,
    Scheduler,
    Timeout,
    Where,
    cluster,
    domain_of,
    one_or_all,
    time_left,
)
from constructive.cli.outputs import deliver, require_outputs, require_result_name
from constructive.runtime.budget import Deadline
from constructive.runtime.files import MODELS, suffix_of


def check(
    file: CertificateFile,
    timeout: Annotated[float | None, Option(metavar="SECONDS", help="By default there is no limit.")] = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Prove a certificate's claim again, in mpmath alone."""
    with reporting(as_json) as report:
        deadline = Deadline.after(timeout)
        certificate = cn.load(file)
        add_claim(report, certificate)
        with cluster(scheduler) as executor, progress("checking"):
            verdict = certificate.check(time_left(deadline), executor)
        report.add(verdict.findings(), **findings(verdict))


def verify(
    formulas: Formulas,
    network: Annotated[str, Option(metavar="FILE", help="A certificate, or a model in .onnx or .npz.")],
    eps: Annotated[list[str] | None, Option(metavar="E", help="The claim. Without it, find the largest error.")] = None,
    ranges: Ranges = None,
    where: Where = None,
    timeout: Timeout = 60,
    output: Output = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Prove or refute that a network is within eps of a formula."""
    with reporting(as_json) as report:
        deadline = Deadline.after(timeout)
        imported = suffix_of(network) in MODELS
        require_outputs(report, output, source=network if imported else None)
        require_result_name(output)
        model = cn.exchange.read_model(network) if imported else cn.load(network)
        with cluster(scheduler) as executor, progress("proving"):
            verdict = cn.verify(
                one_or_all(formulas),
                model,
                one_or_all(eps) if eps else None,
                domain_of(ranges),
                where=where,
                timeout=time_left(deadline),
                executor=executor,
            )
        written = None
        try:  # The file comes first, since printing can block or fail.
            if output is not None and verdict.certificate is not None:
                written = deliver(report, verdict.certificate, output, deadline)
        finally:
            report.add(verdict.facts(), **problem_fields(verdict.problem), eps=verdict.eps, **findings(verdict))
        if imported:
            note(cn.exchange.EXACT_ARITHMETIC)
        if output is not None and written is not None:
            from constructive.claims.describe import COVERS

            report.add([("saved", output)], saved=output)
            report.add([("covers", COVERS[written.arithmetic])], bound=written.bound, arithmetic=written.arithmetic)
        elif output is not None:
            note("Nothing was saved, since nothing was proved.")
