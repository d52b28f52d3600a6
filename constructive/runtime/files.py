"""Reading a user's file within the limit, and writing one so that the old file is never half replaced."""

from __future__ import annotations

import contextlib
import errno
import os
import re
import shutil
import stat
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from constructive import limits
from constructive.errors import InputError

FilePath = str | os.PathLike[str]

# The suffixes that say a file is something other than a certificate.
EXPORTS = (".c", ".onnx", ".py", ".tex", ".v")
PICTURES = (".png", ".svg", ".pdf")
MODELS = (".onnx", ".npz")

_STDOUT, _STDERR = 1, 2
_MOST_LINKS = 40  # that Linux follows in one path
_DESCRIPTOR = re.compile(r"(?:/dev|/proc/(?P<process>\d+)(?:/task/\d+)?)/fd/(?P<number>\d{1,9})")


def suffix_of(path: FilePath) -> str:
    return Path(path).suffix.lower()


def require_certificate_name(path: FilePath) -> None:
    """Raise InputError if the name promises another kind of file, which a certificate's JSON would replace."""
    with _reported("write", path):
        suffix = suffix_of(path)
    if suffix in EXPORTS:
        advice = "call export to write the network in that format, or end the name with .json"
    elif suffix in PICTURES:
        advice = "call constructive.plot.save to draw it, or end the name with .json"
    elif suffix in MODELS:
        advice = "end the name with .json"
    else:
        return
    raise InputError(f"cannot save a certificate as {path}, since it is JSON and no {suffix} file: {advice}")


def read_limited(path: FilePath) -> bytes:
    """The file's bytes. Raise InputError if it cannot be read or is larger than the limit."""
    data = bytearray()
    with _reported("read", path), open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size  # 0 for a pipe, which has to be read to be measured
        while max(size, len(data)) <= limits.FILE_SIZE:
            if not (block := file.read(1 << 20)):
                return bytes(data)
            data += block
    raise InputError(f"{path} is larger than the limit of {limits.FILE_SIZE >> 20} MiB")


def write_atomically(path: FilePath, data: bytes) -> None:
    """Leave at `path` either all of the data or, after any failure, what was there before.

    A link is followed, permissions are kept, and a stream is added to, never replaced.
    """
    with _reported("write", path):
        if is_stream(path):
            with _opened(path) as stream:
                stream.write(data)
            return
        with _draft(path) as (draft, target):
            if target.exists():
                shutil.copymode(target, draft)
            with draft.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)


def require_writable(path: FilePath) -> None:
    """Raise now the InputError that `write_atomically` would raise after the work. Nothing is left behind."""
    with _reported("write", path):
        if (descriptor := _descriptor(path)) is not None:
            os.write(descriptor, b"")
        elif not is_stream(path):
            with _draft(path):
                pass


def is_stream(path: FilePath) -> bool:
    """Whether the path is a device, a pipe or a file that is open already, as /dev/stdout is."""
    if _descriptor(path) is not None or _descriptor_link(path):
        return True
    try:
        return stat.S_IFMT(os.stat(path).st_mode) in (stat.S_IFCHR, stat.S_IFIFO)
    except (FileNotFoundError, NotADirectoryError):
        return False


def is_standard_output(path: FilePath) -> bool:
    """Whether what is written to the path would mix with what is printed."""
    return _descriptor(path) is not None and _is_open_as(path, _STDOUT)


def _opened(path: FilePath) -> BinaryIO:
    """The stream, ready to be written after what it holds."""
    descriptor = _descriptor(path)
    if descriptor is None:
        return open(path, "ab")
    # What has been printed comes first. If that fails on the same stream, so will the write.
    for printed in filter(None, (sys.stdout, sys.stderr)):
        with contextlib.suppress(OSError, ValueError):
            printed.flush()
    # Opening the path anew would give a position of its own, and later output would overwrite the data.
    return open(descriptor, "wb", closefd=False)


def _descriptor(path: FilePath) -> int | None:
    """The file descriptor of this process that the path stands for, if there is one."""
    link = _descriptor_link(path)
    if link and link["process"] in (None, str(os.getpid())):
        return int(link["number"])
    # Output may be redirected to the very file, as in `-o log >> log`.
    if os.path.isfile(path):
        return next((number for number in (_STDOUT, _STDERR) if _is_open_as(path, number)), None)
    return None


def _descriptor_link(path: FilePath) -> re.Match[str] | None:
    """The name such as /proc/7/fd/1 that the path leads to. `realpath` would pass it, and give the file behind."""
    for _ in range(_MOST_LINKS):
        folder, name = os.path.split(path)
        folder = os.path.realpath(folder)
        path = os.path.join(folder, name)
        if link := _DESCRIPTOR.fullmatch(path):
            return link
        if not os.path.islink(path):
            break
        path = os.path.join(folder, os.readlink(path))
    return None


def _is_open_as(path: FilePath, descriptor: int) -> bool:
    try:
        return os.path.samestat(os.stat(path), os.fstat(descriptor))
    except OSError:
        return False


@contextlib.contextmanager
def _draft(path: FilePath) -> Iterator[tuple[Path, Path]]:
    """A new empty file beside the target, removed afterwards, and the target itself."""
    target = Path(os.path.realpath(path))
    if target.is_dir() or not os.path.basename(path):
        raise IsADirectoryError(errno.EISDIR, "it names a folder")
    if not target.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, f"there is no folder {Path(path).parent}")
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, "the file is read-only")
    draft = target.with_name(f".constructive-{os.urandom(8).hex()}.tmp")
    draft.touch(exist_ok=False)
    try:
        yield draft, target
    finally:
        draft.unlink(missing_ok=True)


@contextlib.contextmanager
def _reported(action: str, path: FilePath) -> Iterator[None]:
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise InputError(f"expected the path of a file, not {path!r}")
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot {action} {path}: {error.strerror or error}") from None
