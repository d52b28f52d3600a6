"""The commands on formulas and certificates: docs/commands.md."""

from __future__ import annotations

import math
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import constructive as cn
from constructive.budget import Deadline
from constructive.cli.console import Report, note, progress, reporting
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
)
from constructive.errors import InputError, NotReached
from constructive.files import require_writable

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from constructive.problem import Problem

_SEARCHING = 0.75  # of the time goes to --smallest, which would otherwise leave none for the check


def build(
    formulas: Formulas,
    eps: Annotated[list[str], Option(metavar="E", help="The error to stay under; or once for each formula.")],
    ranges: Ranges = None,
    where: Where = None,
    method: Annotated[str, Option(metavar="M", help="compact, staircase or rbf.")] = "compact",
    activation: Annotated[
        str, Option(metavar="A", help="logistic, tanh, atan, erf, ramp or a formula in t.")
    ] = "logistic",
    precision: Annotated[
        str, Option(metavar="P", help="The bound covers evaluation in this: float64 or float32.")
    ] = "float64",
    smallest: Annotated[bool, Option("--smallest", help="Spend the time on fewer neurons.")] = False,
    seed: Annotated[int, Option(metavar="N", help="Of the search's random choices.")] = 0,
    timeout: Timeout = 60,
    output: Output = None,
    picture: Annotated[str | None, Option("--plot", metavar="FILE", help="Draw the result here.")] = None,
    no_check: Annotated[bool, Option("--no-check", help="Skip the second proof, in mpmath.")] = False,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Build a network within eps of a formula, and prove it."""
    with reporting(as_json) as report:
        deadline = Deadline.after(timeout)
        _require_outputs(output, picture)
        if picture is not None:
            from constructive.plot import require_format

            require_format(picture)
        with cluster(scheduler) as executor:
            with progress("building"):
                certificate = cn.approximate(
                    one_or_all(formulas),
                    one_or_all(eps),
                    domain_of(ranges),
                    method=method,
                    activation=activation.strip(),
                    where=where,
                    precision=precision,
                    smallest=smallest,
                    timeout=_left(deadline) * (_SEARCHING if smallest and not no_check else 1),
                    seed=seed,
                    executor=executor,
                )
            unchecked = "skipped" if no_check else _recheck(certificate, deadline, executor)
        _add_claim(report, certificate)
        checked = f"not finished: {unchecked}" if unchecked and not no_check else unchecked
        report.add([("check", checked or "proved again in mpmath")], checked=not unchecked)
        _save(report, certificate, output)
        if picture is not None:
            _draw(report, certificate, picture)
        report.add([("status", "proved")], status="proved")
        if output is None:
            note("Nothing was saved: add -o FILE to keep the certificate.")
        elif unchecked and not no_check:
            note(f"The proof stands. To finish its check, run: constructive check {shlex.quote(output)}")


def _recheck(certificate: cn.Certificate, deadline: Deadline, executor: Executor | None) -> str:
    """Why the check did not finish, or "" if it proved the claim."""
    try:
        with progress("checking"):
            verdict = certificate.check(_left(deadline), executor)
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
        _add_claim(report, certificate)
        with cluster(scheduler) as executor, progress("checking"):
            verdict = certificate.check(_left(deadline), executor)
        report.add(verdict.findings(), **_findings(verdict))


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
        imported = Path(network).suffix.lower() in (".onnx", ".npz")  # known here, to spare the import
        _require_outputs(output, source=network if imported else None)
        model = cn.exchange.read_model(network) if imported else cn.load(network)
        with cluster(scheduler) as executor, progress("proving"):
            verdict = cn.verify(
                one_or_all(formulas),
                model,
                one_or_all(eps) if eps else None,
                domain_of(ranges),
                where=where,
                timeout=_left(deadline),
                executor=executor,
            )
        report.add(verdict.facts(), **_problem(verdict.problem), eps=verdict.eps, **_findings(verdict))
        if imported:
            note(cn.exchange.EXACT_ARITHMETIC)
        if output is not None and verdict.certificate is not None:
            from constructive.describe import COVERS

            arithmetic = verdict.certificate.arithmetic
            _save(report, verdict.certificate, output)
            report.add([("covers", COVERS[arithmetic])], bound=verdict.certificate.bound, arithmetic=arithmetic)
        elif output is not None:
            note("Nothing was saved, since nothing was proved.")


def norm(
    formula: Annotated[str, Argument(metavar="FORMULA")],
    kind: Annotated[str, Option(metavar="K", help="sup of |f|, inf of |f|, or rms.")] = "sup",
    ranges: Ranges = None,
    where: Where = None,
    rtol: Annotated[float, Option(metavar="R", help="The enclosure's relative width.")] = 1e-6,
    atol: Annotated[float, Option(metavar="A", help="Or its width, for a norm that may be 0.")] = 0,
    timeout: Timeout = 60,
    as_json: AsJson = False,
) -> None:
    """Enclose a norm of a formula, at any precision."""
    with reporting(as_json) as report:
        deadline = Deadline.after(timeout)
        if kind not in ("sup", "inf", "rms"):
            raise InputError(f"--kind must be sup, inf or rms, not {kind}")
        from msgspec import Raw  # a JSON number with all its digits

        from constructive.adapters import problem_of
        from constructive.decimals import text_above, text_below
        from constructive.describe import problem_facts

        problem = problem_of(formula.strip(), domain_of(ranges), where)
        with progress("enclosing"):
            enclose = getattr(cn, f"{kind}_norm")
            found = enclose(problem.function, problem.domain, rtol=rtol, atol=atol, timeout=_left(deadline))
        digits = _digits(found.lower, found.upper, rtol, atol)
        lower, upper = text_below(found.lower, digits), text_above(found.upper, digits)
        report.add(problem_facts(problem), status="proved", kind=kind, **_problem(problem))
        report.add([(f"{kind} norm", f"[{lower}, {upper}]")], lower=Raw(lower), upper=Raw(upper))


def _digits(lower: Any, upper: Any, rtol: float, atol: float) -> int:
    """So many that rounding outward hardly widens the enclosure."""
    import mpmath

    width = max(rtol * upper, atol, upper - lower)
    return max(4, math.ceil(mpmath.log10(upper / width)) + 4) if upper > 0 and width > 0 else 17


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
        _require_outputs(output, source=file)
        certificate = cn.load(file)
        with progress("exporting"):
            claim = certificate.export(output, name=name, precision=precision, timeout=timeout)
        _add_claim(report, cn.Certificate(claim))
        report.add([("saved", output)], status="proved", saved=output)


def plot(
    file: CertificateFile,
    output: Annotated[str, Option("--output", "-o", metavar="FILE", help="A .png, .svg or .pdf file.")],
    as_json: AsJson = False,
) -> None:
    """Draw a certificate's function, network and error."""
    with reporting(as_json) as report:
        _require_outputs(output, source=file)
        _draw(report, cn.load(file), output)


def _left(deadline: Deadline) -> float:
    return max(deadline.left, 1e-9)


def _require_outputs(*paths: str | None, source: str | None = None) -> None:
    taken = set() if source is None else {Path(source).resolve()}
    for path in paths:
        if path is not None:
            require_writable(path)
            if Path(path).resolve() in taken:
                raise InputError(f"{path} is named twice: writing it would lose what it holds")
            taken.add(Path(path).resolve())


def _save(report: Report, certificate: cn.Certificate, path: str | None) -> None:
    if path is not None:
        certificate.save(path)
        report.add([("saved", path)], saved=path)


def _draw(report: Report, certificate: cn.Certificate, path: str) -> None:
    from constructive.plot import save

    save(certificate, path)
    report.add([("picture", path)], picture=path)


def _problem(problem: Problem) -> dict[str, Any]:
    from constructive.describe import limits_of

    domain = problem.domain
    return {"function": problem.function, "domain": dict(domain), "where": domain.where} | {
        "limits": limits_of(problem)
    }


def _add_claim(report: Report, certificate: cn.Certificate) -> None:
    from constructive.describe import claim_facts

    report.add(
        claim_facts(certificate.claim),
        **_problem(certificate.problem),
        neurons=certificate.network.neurons,
        eps=certificate.eps,
        bound=certificate.bound,
        arithmetic=certificate.arithmetic,
    )


def _findings(verdict: cn.Verdict) -> dict[str, Any]:
    return {name: getattr(verdict, name) for name in ("status", "lower", "upper", "witness", "reason")}
