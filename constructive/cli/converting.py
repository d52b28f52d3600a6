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
        str, Option("--output", "-o", metavar="FILE", help="Its suffix is the format: .c .onnx .py .tex .v")
    ],
    name: Annotated[str, Option("--name", metavar="NAME", help="Of the exported function.")] = "network",
    precision: Annotated[
        str | None, Option(metavar="P", help="float64 or float32. By default the certificate's.")
    ] = None,
    timeout: Timeout = 60,
    as_json: AsJson = False,
) -> None:
    """Write a certificate's network as C, ONNX, PyTorch, LaTeX or Coq."""
    with reporting(as_json) as report:
        require_outputs(report, output, sources=[file])
        certificate = cn.load(file)
        with progress("exporting"):
            claim = certificate.export(output, name=name, precision=precision, timeout=timeout)
        add_claim(report, cn.Certificate(claim))
        report.add([("saved", output)], status="proved", saved=output)


def plot(
    file: CertificateFile,
    output: Annotated[str, Option("--output", "-o", metavar="FILE", help="A .png, .svg or .pdf file.")],
    as_json: AsJson = False,
) -> None:
    """Draw a certificate's function, network and error."""
    with reporting(as_json) as report:
        require_outputs(report, output, sources=[file])
        draw(cn.load(file), output)
        report.add([("picture", output)], picture=output)
