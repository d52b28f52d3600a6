import importlib.metadata
import subprocess
import sys

import pytest

import constructive as cn


def imported_by(*words):
    done = subprocess.run([sys.executable, "-X", "importtime", *words], capture_output=True, text=True, check=True)
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}


@pytest.mark.parametrize("words", [("-c", "import constructive"), ("-m", "constructive", "--help")], ids=str)
def test_starting_imports_nothing_heavy(words):
    found = imported_by(*words)
    assert "constructive" in found
    assert not found & {"numpy", "scipy", "mpmath", "sympy", "matplotlib", "rich", "hypothesis", "sklearn"}


def test_every_public_name_is_there():
    assert all(getattr(cn, name).__name__ == name for name in cn.__all__)
    assert {*cn.__all__} <= {*dir(cn)}
    assert not hasattr(cn, "aproximate")


def test_the_version_is_the_packages():
    assert cn.__version__ == importlib.metadata.version("constructive")
