"""Write files in the format that their suffix names."""

from __future__ import annotations

import os
from pathlib import Path

from constructive.claims.claim import Approximation, Claimant
from constructive.errors import InputError
from constructive.exchange import c_code, coq, latex, onnx_writer, python_code
from constructive.exchange.proved import Precision, prepared
from constructive.runtime.files import require_writable, write_atomically

_FORMATS = {
    ".c": c_code.FORMAT,
    ".onnx": onnx_writer.FORMAT,
    ".py": python_code.FORMAT,
    ".tex": latex.FORMAT,
    ".v": coq.FORMAT,
}
SUFFIXES = tuple(_FORMATS)


def export(
    cert: Claimant,
    path: str | os.PathLike[str],
    *,
    name: str = "network",
    precision: Precision | None = None,
    timeout: float | None = 60,
) -> Approximation:
    """Prove the certificate again for the format, write the file, and return the claim that the file states."""
    path = Path(path)
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"cannot export to {path.name}: the name must end in one of {', '.join(SUFFIXES)}")
    require_writable(path)
    scope, write = _FORMATS[path.suffix.lower()]
    with prepared(cert, scope, name, precision, timeout) as job:
        content = write(job)
    write_atomically(path, content.encode() if isinstance(content, str) else content.SerializeToString())
    return job.claim
