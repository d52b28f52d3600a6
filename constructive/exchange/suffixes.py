"""Write and read files in the format that their suffix names."""

from __future__ import annotations

import os
from pathlib import Path

from constructive.claims.approximant import Approximant
from constructive.claims.claim import Approximation, Claimant
from constructive.errors import InputError
from constructive.exchange import c_code, coq, latex, onnx_writer, python_code
from constructive.exchange.npz_reader import from_npz
from constructive.exchange.onnx_reader import from_onnx
from constructive.exchange.proved import Precision, prepare
from constructive.runtime.files import require_writable, write_atomically

_FORMATS = {
    ".c": c_code.FORMAT,
    ".onnx": onnx_writer.FORMAT,
    ".py": python_code.FORMAT,
    ".tex": latex.FORMAT,
    ".v": coq.FORMAT,
}
_READERS = {".onnx": from_onnx, ".npz": from_npz}
SUFFIXES, MODEL_SUFFIXES = tuple(_FORMATS), tuple(_READERS)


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
    job = prepare(cert, scope, name, precision, timeout)
    content = write(job)
    write_atomically(path, content.encode() if isinstance(content, str) else content.SerializeToString())
    return job.claim


def read_model(path: str | os.PathLike[str]) -> Approximant:
    """The network in an .onnx or .npz file."""
    path = Path(path)
    if path.suffix.lower() not in _READERS:
        raise InputError(
            f"cannot read {path.name}: a model must be an .onnx or .npz file. Pickles (.pt, .pth, .pkl, .joblib)"
            " are never opened: load one that you trust yourself, and call from_torch or from_sklearn"
        )
    return _READERS[path.suffix.lower()](path)
