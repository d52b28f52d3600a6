"""The commands that turn a certificate into another kind of file."""

from __future__ import annotations

from typing import Annotated

from typer import Option

import constructive as cn
from constructive.cli.console import progress, reporting
from constructive.cli.facts import add_claim
from constructive.cli.options import AsJson, CertificateFile, Timeout
from constructive.cli.outputs import draw, require_outputs


def export(
    file: CertificateFile,
    output: Annotated[
        str,
        Option("--output", "-o", metavar="FILE", help="The file to write: .c, .onnx, .py (NumPy), .tex or .v (Coq)."),
    ],
    name: Annotated[str, Option("--name", metavar="NAME", help="The name of the exported function.")] = "network",
    precision: Annotated[
        str | None,
        Option(
            metavar="P",
            help="The type that the export computes in: float64 or float32. The default is the certificate's.",
        ),
    ] = None,
    timeout: Timeout = 60,
    as_json: AsJson = False,
) -> None:
    """Write a certified network as C, ONNX, NumPy, LaTeX or Coq."""
    with reporting(as_json) as report:
        require_outputs(report, output, sources=[file])
        certificate = cn.load(file)
        with progress("exporting"):
            claim = certificate.export(output, name=name, precision=precision, timeout=timeout)
        add_claim(report, cn.Certificate(claim))
        report.add([("saved", output)], status="proved", saved=output)


def plot(
    file: CertificateFile,
    output: Annotated[str, Option("--output", "-o", metavar="FILE", help="The file to write: .png, .svg or .pdf.")],
    as_json: AsJson = False,
) -> None:
    """Draw a certificate's function, network and error."""
    with reporting(as_json) as report:
        require_outputs(report, output, sources=[file])
        draw(cn.load(file), output)
        report.add([("picture", output)], picture=output)
