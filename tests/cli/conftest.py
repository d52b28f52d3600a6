import shutil
from pathlib import Path

import pytest

from constructive.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in a folder that has sine.json and out.json; give its exit code and both outputs."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(Path(__file__).parents[1] / "fixtures" / "compact.json", "sine.json")
    Path("out.json").write_text("kept")

    def command(*words):
        with pytest.raises(SystemExit) as stop:
            main(words)
        return stop.value.code, *capsys.readouterr()

    return command
