import errno
import os
import subprocess
import sys
import threading

import pytest

from constructive import InputError, limits
from constructive.runtime import files
from constructive.runtime.files import read_limited, require_writable, write_atomically

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files and signals")


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "out.json"
    path.write_bytes(b"old")
    return path


def test_a_full_disk_leaves_the_old_file_and_nothing_else(old, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match=r"cannot write .*out\.json: No space"):
        write_atomically(old, b"new")
    assert (old.read_bytes(), list(old.parent.iterdir())) == (b"old", [old])


@posix
def test_a_kill_in_mid_write_leaves_the_old_file(old):
    # The system kills the process as soon as its file passes 1,000 bytes.
    script = """
import resource, signal, sys
from constructive.runtime.files import write_atomically
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
write_atomically(sys.argv[1], bytes(100_000))
"""
    assert subprocess.run([sys.executable, "-c", script, old], check=False).returncode < 0
    assert sorted(path.stat().st_size for path in old.parent.iterdir()) == [3, 1000]
    assert old.read_bytes() == b"old"


@posix
def test_a_link_is_followed_and_permissions_are_kept(old):
    link = old.with_name("link.json")
    link.symlink_to(old)
    old.chmod(0o600)
    write_atomically(link, b"new")
    assert (link.is_symlink(), old.read_bytes(), old.stat().st_mode & 0o777) == (True, b"new", 0o600)


@posix
def test_a_pipe_is_written_and_read_in_place(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    require_writable(pipe)
    writer = threading.Thread(target=write_atomically, args=(pipe, b"data"))
    writer.start()
    assert read_limited(pipe) == b"data"
    writer.join()
    assert pipe.is_fifo()


@pytest.mark.parametrize(
    ("name", "said"),
    [("absent/out.json", "no folder"), ("", "folder"), ("new/", "folder"), ("x" * 999, "long"), ("\0", "path")],
    ids=lambda text: repr(text[:9]),
)
def test_a_path_that_cannot_be_written_is_found_early(tmp_path, name, said):
    with pytest.raises(InputError, match=said):
        require_writable(f"{tmp_path}/{name}")
    assert not list(tmp_path.iterdir())


def test_the_early_check_changes_nothing(old):
    require_writable(old)
    require_writable(old.with_name("new.json"))
    assert (old.read_bytes(), list(old.parent.iterdir())) == (b"old", [old])


def test_reading_stops_at_the_limit(old, monkeypatch):
    monkeypatch.setattr(limits, "FILE_SIZE", 3)
    assert read_limited(old) == b"old"
    monkeypatch.setattr(limits, "FILE_SIZE", 2)
    with pytest.raises(InputError, match="limit"):
        read_limited(old)


def test_a_number_is_not_taken_for_a_file_descriptor():
    with pytest.raises(InputError, match="path"):
        read_limited(0)


@posix
@pytest.mark.parametrize("mode", ["ab", "r+b"])
@pytest.mark.parametrize("folder", ["/dev/fd", "/proc/self/fd", "/proc/thread-self/fd", "/dev/fd/../fd/"])
@pytest.mark.parametrize("linked", [False, True])
def test_an_open_file_is_continued_where_it_stands(old, folder, mode, linked):
    if not os.path.isdir(folder):
        pytest.skip(f"needs {folder}")
    with open(old, mode, buffering=0) as log:
        log.seek(0, os.SEEK_END)
        path = f"{folder}/{log.fileno()}"
        if linked:
            old.with_name("link.svg").symlink_to(path)
            path = old.with_name("link.svg")
        require_writable(path)
        write_atomically(path, b" new")
        log.write(b" last")
    assert old.read_bytes() == b"old new last"


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_file_that_another_process_has_open_is_added_to(old):
    with open(old, "ab") as log, subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=log) as other:
        write_atomically(f"/proc/{other.pid}/fd/1", b" new")
    assert old.read_bytes() == b"old new"


@posix
def test_a_descriptor_that_is_not_open_for_writing_is_refused(old):
    with open(old, "rb") as file:
        for path in (f"/dev/fd/{file.fileno()}", "/dev/fd/987654"):
            with pytest.raises(InputError, match="cannot write"):
                require_writable(path)
            with pytest.raises(InputError, match="cannot write"):
                write_atomically(path, b"new")
    assert old.read_bytes() == b"old"


@posix
@pytest.mark.parametrize("path", ["/dev/stdout", "out.json"])
def test_data_sent_to_standard_output_keeps_its_place_among_what_is_printed(old, path):
    script = f"from constructive.runtime import files; print(1); files.write_atomically({path!r}, b'2'); print(3)"
    with open(old, "ab") as log:
        subprocess.run([sys.executable, "-c", script], stdout=log, cwd=old.parent, check=True)
    assert old.read_bytes() == b"old1\n23\n"


def test_no_name_of_an_export_a_picture_or_a_model_is_taken_for_a_certificate():
    from constructive import exchange, plot

    assert (set(files.EXPORTS), set(files.MODELS)) == (set(exchange.SUFFIXES), set(exchange.MODEL_SUFFIXES))
    assert all(plot.require_format(f"a{suffix}") for suffix in files.PICTURES)
    for suffix in (*files.EXPORTS, *files.PICTURES, *files.MODELS, ".C"):
        with pytest.raises(InputError, match=r"\.json"):
            files.require_certificate_name(f"sine{suffix}")
    for name in ("sine.json", "sine.c.json", "sine", "/dev/stdout"):
        files.require_certificate_name(name)
