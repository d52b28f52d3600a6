"""Run the examples of each page, in order, in one namespace and an empty folder."""

import re
import shlex
from pathlib import Path

import pytest

from constructive.cli import main
from constructive.cli.console import EXIT_CODES
from constructive.runtime.extras import MissingExtra

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
OPTIONAL = {"dask", "distributed", "ipywidgets", "onnx", "onnxruntime", "pandas", "skl2onnx", "sklearn", "torch"}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def expected_code(shown):
    """The exit code that goes with the output on the page."""
    if status := re.search(r'^\{?"?status"?[: ]+"?(\w+)', shown, re.MULTILINE):
        return EXIT_CODES[status[1]]
    return EXIT_CODES[
        "error" if shown.startswith("error:") else "undecided" if shown.startswith("not reached:") else "done"
    ]


def run_commands(block, capsys):
    for command, shown in re.findall(
        r"^\$ constructive(.*)\n((?:(?!\$ ).*\n)*)", block.replace("\\\n", ""), re.MULTILINE
    ):
        with pytest.raises(SystemExit) as stop:
            main(shlex.split(command, comments=True))
        errors = capsys.readouterr().err
        if "It comes with the extra" in errors:
            pytest.skip(errors)
        assert stop.value.code == expected_code(shown), f"constructive{command}\n{errors}"
        if shown.startswith("error:"):
            assert shown.strip() == errors.strip()


@each_page
def test_the_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    text, namespace = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    for block in re.finditer(r"^```(python|console)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        if block[1] == "console":
            run_commands(block[2], capsys)
            continue
        source = "\n" * text.count("\n", 0, block.start(2)) + block[2]  # so that a traceback has the page's lines
        try:
            exec(compile(source, page, "exec"), namespace)
        except ImportError as error:
            if not isinstance(error, MissingExtra) and error.name not in OPTIONAL:
                raise
            pytest.skip(str(error))


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL | re.MULTILINE)


def anchors_of(page):
    """GitHub drops a heading's punctuation, and puts hyphens for its spaces."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "CHANGELOG.md", *sorted((ROOT / "proofs").rglob("*.md"))], ids=lambda page: page.name
)
def test_the_links_lead_to_files_and_headings(page):
    links = re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", re.sub(r"`[^`]*`", "", prose_of(page)))
    for path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"
