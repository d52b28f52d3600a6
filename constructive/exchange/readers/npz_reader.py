"""Read a network from NumPy's .npz archive. Nothing is unpickled, and no header is taken on trust."""

from __future__ import annotations

import io
import math
import os
import tokenize
import zipfile
import zlib
from typing import Any

import numpy as np

from constructive import limits
from constructive.claims.network import Network, RBFNetwork, ShallowNetwork
from constructive.errors import InputError
from constructive.runtime.files import read_limited

_SIGMOID = {"weights", "biases", "coefficients"}
_GAUSSIAN = {"centres", "widths", "coefficients"}
# What zipfile and NumPy's header parser raise for a damaged archive.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, OverflowError),
    *(ValueError, TypeError, SyntaxError, tokenize.TokenError),
)


def from_npz(source: str | os.PathLike[str] | bytes) -> ShallowNetwork:
    """The network in an archive whose arrays are named as the arguments of `Network` or of `RBFNetwork`."""
    data = source if isinstance(source, bytes) else read_limited(source)
    try:
        arrays = _arrays(data)
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"this is not an .npz archive, or it is damaged: {error}") from None
    if "activation" in arrays:
        arrays["activation"] = _text(arrays["activation"])
    if arrays["coefficients"].ndim == 2 and arrays["coefficients"].size:
        arrays.setdefault("offset", np.zeros(len(arrays["coefficients"])))
    return RBFNetwork(**arrays) if "centres" in arrays else Network(**arrays)


def _arrays(data: bytes) -> dict[str, Any]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
        names = [member.filename.removesuffix(".npy") for member in members]
        needed = set(names) - {"offset"}
        if len(set(names)) < len(names) or (needed != _GAUSSIAN and needed - {"activation"} != _SIGMOID):
            raise InputError(
                "the archive must hold weights, biases, coefficients and perhaps offset and activation, or"
                f" centres, widths, coefficients and perhaps offset. It holds {[n[:40] for n in names[:10]]}"
            )
        if max(len(data), sum(member.file_size for member in members)) > limits.FILE_SIZE:
            raise InputError(f"the archive unpacks to more than the limit of {limits.FILE_SIZE:,} bytes")
        return {name: _array(archive, member, name) for name, member in zip(names, members, strict=True)}


def _array(archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str) -> Any:
    # NumPy writes only these two, and zipfile unpacks the others without regard to the size asked for.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError(f"{name} is packed by a method that NumPy does not use")
    with archive.open(member) as packed:
        stream = io.BytesIO(packed.read(member.file_size))
    npy = np.lib.format
    read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, fortran, dtype = read_header(stream)
    if dtype.kind not in ("US" if name == "activation" else "fiu"):
        raise InputError(f"{name} must hold {'text' if name == 'activation' else 'real numbers'}, not {dtype}")
    content = stream.read()
    if min(shape, default=0) < 0 or math.prod(shape) * dtype.itemsize != len(content):
        raise InputError(f"{name} is damaged: its shape does not fit its size")
    array = np.frombuffer(content, dtype).reshape(shape, order="F" if fortran else "C")
    if name != "activation":
        with np.errstate(all="ignore"):
            if not np.array_equal(array.astype(np.float64).astype(dtype), array, equal_nan=True):
                raise InputError(f"{name} holds numbers that float64 cannot hold exactly")
    return array


def _text(array: Any) -> str:
    encoding = "utf-8" if array.dtype.kind == "S" else "utf-32-be" if array.dtype.str[0] == ">" else "utf-32-le"
    if array.size != 1:
        raise InputError("activation must be one text")
    return array.tobytes().decode(encoding, "replace").rstrip("\0")
