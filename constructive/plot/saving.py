"""Pictures as files. No window opens, and pyplot is not involved."""

from __future__ import annotations

import io
import os
from pathlib import PurePath
from typing import Any

import numpy as np

from constructive.errors import InputError
from constructive.runtime.files import FilePath, require_writable, write_atomically

# The formats, each without the date that it would record.
_METADATA: dict[str, dict[str, None]] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


def require_format(path: FilePath) -> str:
    """The format that the path's suffix names. Raise InputError unless it is "png", "svg" or "pdf"."""
    suffix = PurePath(path).suffix[1:].lower() if isinstance(path, str | os.PathLike) else ""
    if suffix not in _METADATA:
        raise InputError(f"cannot tell the picture's format from {path}: end the name with .png, .svg or .pdf")
    return suffix


def save(subject: Any, path: FilePath, **options: Any) -> None:
    """Write the picture of a Certificate or a Verdict, with `plot`'s options.

    If that fails, an existing file stays as it was.
    """
    from matplotlib.figure import Figure

    from constructive.plot.figure import draw

    suffix, data = require_format(path), io.BytesIO()
    require_writable(path)
    figure = draw(subject, None, Figure, **options)[0].figure
    with np.errstate(all="ignore"):
        figure.savefig(data, format=suffix, dpi=130, metadata=_METADATA[suffix])
    write_atomically(path, data.getvalue())
