"""The program in a shell: redirections, streams that fail, and Ctrl-C."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import constructive as cn

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and POSIX signals")

MODULE = f"{shlex.quote(sys.executable)} -m constructive"
SCRIPT = shlex.quote(str(Path(sysconfig.get_path("scripts"), "constructive")))
BUILD = "build x --eps 0.1 --method staircase"
REFUTE = "verify x --network sine.json --eps 0.1"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    shutil.copy(Path(__file__).parents[1] / "fixtures" / "compact.json", "sine.json")


def shell(words, program=MODULE, stdout=subprocess.PIPE):
    done = subprocess.run(
        f"exec {program} {words}",
        shell=True,
        stdout=stdout,
        stderr=subprocess.PIPE,
        text=True,
        timeout=300,
        check=False,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A job in the background ignores it.
    )
    assert "Traceback" not in done.stderr and "Exception" not in done.stderr
    return done


@pytest.mark.parametrize(
    "words", ["/dev/stdout >> log", "/dev/stderr 2>> log", "/dev/fd/3 3>> log", "log --json >> log"]
)
def test_a_log_gains_the_certificate_and_nothing_else(words):
    Path("log").write_text("earlier\n")
    done = shell(f"{BUILD} -o {words}")
    first, rest = Path("log").read_text().split("\n", 1)
    assert (done.returncode, first, json.loads(rest)["function"]) == (0, "earlier", "x")
    assert "proved" in done.stdout + done.stderr


def test_a_certificate_can_be_piped_into_its_check():
    done = shell(f"{BUILD} -o /dev/stdout --json | {MODULE} check /dev/stdin --json")
    assert json.loads(done.stdout)["status"] == json.loads(done.stderr)["status"] == "proved"


def test_a_picture_is_added_to_a_log():
    Path("log").write_text("earlier\n")
    Path("picture.svg").symlink_to("/dev/stdout")
    assert shell(f"{BUILD} --plot picture.svg >> log").returncode == 0
    text = Path("log").read_text()
    assert text.startswith("earlier\n<?xml") and text.endswith("</svg>\n")


@pytest.mark.parametrize("words", [f"{BUILD} -o out.json", f"{BUILD} -o out.json --json", REFUTE, "--help"])
def test_a_closed_pipe_is_no_verdict_and_loses_no_file(words):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        done = shell(words, stdout=pipe)
    assert (done.returncode, done.stderr) == (141, "")
    assert "out.json" not in words or cn.load("out.json").function == "x"


@pytest.mark.parametrize("redirection", ["> /dev/full", ">&-"])
@pytest.mark.parametrize("words", [f"{BUILD} -o out.json", f"{REFUTE} --json", "--version"])
def test_results_that_cannot_be_printed_are_an_error(words, redirection):
    done = shell(f"{words} {redirection}")
    assert done.returncode == 2 and "cannot write to standard output" in done.stderr
    assert "out.json" not in words or cn.load("out.json").function == "x"


@pytest.mark.parametrize("redirection", ["2> /dev/full", "2>&-"])
@pytest.mark.parametrize(("words", "code"), [(BUILD, 0), ("check absent.json", 2), ("check --unknown", 2)])
def test_messages_that_cannot_be_printed_change_nothing(words, code, redirection):
    done = shell(f"{words} --json {redirection}")
    assert (done.returncode, json.loads(done.stdout)["status"]) == (code, "error" if code else "proved")


def test_a_certificate_for_a_closed_stream_is_refused():
    done = shell(f"{BUILD} -o /dev/stdout <&- >&-")
    assert done.returncode == 2 and "cannot write /dev/stdout" in done.stderr


# Python runs this before the program. It presses Ctrl-C when a module is about to be imported.
PRESS = """
import signal, sys, time

def plainly():
    signal.raise_signal(signal.SIGINT)

def in_an_extension():
    try:
        plainly()
    except KeyboardInterrupt:
        raise ImportError("the extension failed to load") from None

def in_a_finalizer():
    type("Doomed", (), dict(__del__=lambda self: plainly()))()
    while True:
        time.sleep(0.01)

class Finder:
    def find_spec(self, name, *_):
        if name == {module!r}:
            sys.meta_path.remove(self)
            {how}()

sys.meta_path.insert(0, Finder())
"""


@pytest.mark.parametrize("program", [MODULE, SCRIPT], ids=["module", "script"])
@pytest.mark.parametrize(
    ("module", "how"),
    [
        ("constructive.cli.process", "plainly"),
        ("typer", "plainly"),
        ("numpy", "plainly"),
        ("numpy", "in_an_extension"),
        ("typer", "in_a_finalizer"),
    ],
)
def test_ctrl_c_during_an_import_ends_the_program_quietly(program, module, how, monkeypatch, tmp_path):
    Path("sitecustomize.py").write_text(PRESS.format(module=module, how=how))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    done = shell("check sine.json", program)
    assert (done.returncode, done.stdout, done.stderr) == (130, "", "")
