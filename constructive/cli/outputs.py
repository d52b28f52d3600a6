"""The files that commands write: tested before the work, and written so that a failure does not lose a proof."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

import constructive as cn
from constructive.cli.console import Report, note, progress
from constructive.cli.options import time_left
from constructive.errors import InputError
from constructive.runtime import files
from constructive.runtime.budget import Deadline
from constructive.runtime.extras import require


def require_outputs(report: Report, *paths: str | None, sources: Iterable[str] = ()) -> None:
    """Refuse now a path that cannot be written. If one is standard output, move the report out of its way."""
    taken = set(map(os.path.realpath, sources))
    for path in paths:
        if path is None:
            continue
        files.require_writable(path)
        report.to_stderr |= files.is_standard_output(path)
        if os.path.realpath(path) in taken:
            raise InputError(f"{path} is named twice: writing it would lose what it holds")
        taken.add(os.path.realpath(path))


def require_result_name(path: str | None) -> None:
    """Refuse now a suffix that `deliver` could not honour."""
    suffix = files.suffix_of(path or "")
    if suffix == ".onnx":
        require("onnx", "onnx")
    if path is not None and suffix not in files.EXPORTS + files.PICTURES:
        files.require_certificate_name(path)


def deliver(report: Report, certificate: cn.Certificate, path: str, deadline: Deadline) -> cn.Certificate:
    """Export, draw or save the certificate, as the suffix says. Return the claim that the file states.

    Whatever stops that, Ctrl-C included, the certificate is kept under another name.
    """
    suffix = files.suffix_of(path)
    try:
        if suffix in files.EXPORTS:
            with progress("exporting"):
                return cn.Certificate(certificate.export(path, timeout=time_left(deadline)))
        if suffix in files.PICTURES:
            draw(certificate, path)
        else:
            certificate.save(path)
            if suffix not in ("", ".json"):
                note(f"{path} holds the certificate as JSON. An export ends in one of {', '.join(files.EXPORTS)}")
    except BaseException:
        if spare := keep_spare(report, certificate, path):
            note(f"{path} was not written. The certificate is kept in {spare}")
        raise
    return certificate


def draw(subject: cn.Certificate | cn.Verdict, path: str) -> None:
    from constructive.plot import save

    save(subject, path)


def keep_spare(report: Report, certificate: cn.Certificate, path: str) -> str | None:
    """Save under a new name beside `path` or, failing that, among temporary files. Return the name, if any."""
    for beside in (True, False):
        with contextlib.suppress(OSError, InputError):
            if beside and files.is_stream(path):
                continue
            folder = Path(path).parent if beside else None
            descriptor, spare = tempfile.mkstemp(".json", f"{Path(path).stem[:40]}-", folder)
            os.close(descriptor)
            try:
                certificate.save(spare)
            except BaseException:
                os.unlink(spare)
                raise
            report.add(spare=spare)
            return spare
    return None
