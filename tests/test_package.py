import importlib.metadata
import subprocess
import sys
from pathlib import Path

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


def test_the_changelog_opens_with_this_version_and_its_upgrade_steps():
    newest = (Path(__file__).parents[1] / "CHANGELOG.md").read_text("utf-8").split("\n## ")[1]
    assert newest.startswith(f"{cn.__version__}\n") and "### Upgrade steps" in newest
