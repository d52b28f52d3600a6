import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import constructive as cn
from constructive.plot import require_format, save


@pytest.fixture(scope="module")
def verdict():
    return cn.verify("x", cn.Network([[4]], [-2], [1]), 0.2)


@pytest.mark.parametrize(("name", "start"), [("a.png", b"\x89PNG"), ("a.SVG", b"<?xml"), ("a.pdf", b"%PDF")])
def test_the_suffix_chooses_the_format(verdict, tmp_path, name, start):
    with np.errstate(all="raise"):
        save(verdict, tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("path", ["a.jpg", "a", ".png", None])
def test_other_names_are_refused(path):
    with pytest.raises(cn.InputError, match=r"\.png, \.svg or \.pdf"):
        require_format(path)


def test_a_failure_leaves_the_old_file(verdict, tmp_path):
    (path := tmp_path / "a.png").write_text("old")
    with pytest.raises(cn.InputError):
        save(verdict, path, panels="none")
    assert path.read_text() == "old"


def test_matplotlib_is_loaded_late_and_pyplot_never(tmp_path):
    script = """
import sys, constructive as cn
cn.plot.require_format("a.png")
print("matplotlib" in sys.modules)
cn.plot.save(cn.verify("x*y", cn.Network([[1, 1]], [0], [1]), 2), "a.png")
print("matplotlib.pyplot" in sys.modules)
"""
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert result.stdout.split() == ["False", "False"]


def test_the_readmes_picture_can_be_made_again(tmp_path):
    script = shutil.copy(Path(__file__).parents[2] / "docs" / "overview.py", tmp_path)
    subprocess.run([sys.executable, script], check=True)
    assert (tmp_path / "overview.png").read_bytes().startswith(b"\x89PNG")
