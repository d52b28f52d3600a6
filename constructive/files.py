"""Reading a user's file within the limit, and writing one so that the old file is never half replaced."""

from __future__ import annotations

import contextlib
import errno
import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path

from constructive import limits
from constructive.errors import InputError

FilePath = str | os.PathLike[str]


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

    A link is followed, permissions are kept, and a device or pipe is written to in place.
    """
    with _reported("write", path):
        if _is_stream(path):
            Path(path).write_bytes(data)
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
        if not _is_stream(path):
            with _draft(path):
                pass


def _is_stream(path: FilePath) -> bool:
    try:
        return stat.S_IFMT(os.stat(path).st_mode) in (stat.S_IFCHR, stat.S_IFIFO)
    except (FileNotFoundError, NotADirectoryError):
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
