"""Each notebook is run once, as it is stored, and then made to answer its exercises and move its sliders."""

import ast
import importlib
import json
import re
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[1] / "notebooks"
NAMES = sorted(path.stem for path in FOLDER.glob("*.ipynb"))

# For each exercise, an answer that a reader might give, and that is wrong.
WRONG = {
    "1-cybenko": ["cn.Network([[1]], [0], [2], -1)", "30"],
    "2-ridges": ["(np.sin, np.sin)", "(lambda t: t / 2, lambda t: t / 2)"],
    "3-proof": ["lambda x: 0 * x", "lambda x: x - x**2"],
    "4-distances": ["('0', '2', '1')", "'x^10'"],
    "5-best": ["'x - 1/6'", "cn.Network([[1], [1], [1]], [1, 0, -1], [1, -2, 1])"],
    "6-denseness": ["('pi/2', 'pi')", "(0, 1)"],
    "7-rbf": ["(0, 6.75)", "(8, 0.02)"],
    "8-invariance": ["40", "lambda images: images"],
    "9-engineer": ["cn.approximate('log(v)', 1e-4, {'v': (0.5, 2)})", "(1, 1)"],
}

MOVE_THE_SLIDERS = """
for widget in [value for value in Out.values() if isinstance(value, Sliders)]:
    for name, slider in widget.sliders.items():
        start, pictures = slider.value, []
        for slider.value in slider.options[0], slider.options[-1]:
            pictures.append(bytes(widget.image.value))
            print(widget.problem.value, end="")
        slider.value = start
        print("moved" if pictures[0] != pictures[1] else f"{name} changes nothing")
"""


def stored(name):
    return json.loads((FOLDER / f"{name}.ipynb").read_text(encoding="utf-8"))["cells"]


def sources(cells, tag):
    return ["".join(cell["source"]) for cell in cells if tag in cell["metadata"].get("tags", [])]


def printed(cell):
    return "".join("".join(output.get("text", "")) for output in cell["outputs"])


def pictures(cells):
    return [sum("image/png" in output.get("data", {}) for output in cell.get("outputs", [])) for cell in cells]


def test_the_course_is_all_here():
    assert list(WRONG) == NAMES


@pytest.mark.parametrize("name", NAMES)
def test_a_stored_notebook_reads_well_without_running(name):
    path, cells = FOLDER / f"{name}.ipynb", stored(name)
    assert path.stat().st_size < 1_000_000
    code = [cell for cell in cells if cell["cell_type"] == "code"]
    assert [cell["execution_count"] for cell in code] == list(range(1, len(code) + 1))
    assert all(pictures([cell]) == [1] for cell in code if "Sliders(" in "".join(cell["source"]))
    text = re.sub(r'"image/png": ".*"', "", path.read_text(encoding="utf-8"))
    assert not re.findall(r"/(?:home|Users|root|tmp|var|work)/|site-packages|widget-view|\"stderr\"", text)
    assert all((FOLDER / link).exists() for link in re.findall(r"\]\(([^)]+\.ipynb)\)", text))


@pytest.mark.parametrize("name", NAMES)
def test_a_notebook_uses_only_public_names(name):
    pytest.importorskip("sklearn")
    code = "\n".join("".join(cell["source"]) for cell in stored(name) if cell["cell_type"] == "code")
    public = {"constructive", *(f"constructive.{part}" for part in ("plot", "learn", "theory", "theory.strategies"))}
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("constructive"):
            assert node.module in public
            assert {alias.name for alias in node.names} <= set(importlib.import_module(node.module).__all__)
        assert not (isinstance(node, ast.Attribute) and re.match("_[a-z]", node.attr))


@pytest.mark.parametrize("name", NAMES)
def test_a_notebook_runs_its_checks_judge_and_its_sliders_draw(name):
    nbclient, nbformat, *_ = map(pytest.importorskip, ("nbclient", "nbformat", "ipykernel", "ipywidgets", "sklearn"))
    notebook = nbformat.read(FOLDER / f"{name}.ipynb", as_version=4)
    own, checks = list(notebook.cells), sources(notebook.cells, "check")
    solutions = [re.search("```python\n(.*?)```", text, re.DOTALL)[1] for text in sources(own, "solution")]
    wrong = [f"answer = {answer}" for answer in WRONG[name]]
    trials = [
        [nbformat.v4.new_code_cell(f"{answer}\n{check}") for answer, check in zip(answers, checks, strict=True)]
        for answers in (solutions, wrong, ["answer = object()"] * len(checks))
    ]
    moves = nbformat.v4.new_code_cell(MOVE_THE_SLIDERS)
    notebook.cells += [moves, *(cell for cells in trials for cell in cells)]
    nbclient.NotebookClient(notebook, timeout=300).execute(cwd=FOLDER)

    assert not [o.text for cell in notebook.cells for o in cell.get("outputs", []) if o.get("name") == "stderr"]
    assert pictures(own) == pictures(stored(name))
    assert all(printed(cell).startswith("Not answered") for cell in own if cell.source in checks)
    assert set(printed(moves).splitlines()) == {"moved"}
    for cells, start in zip(trials, ("✓ Right.", "✗ Not yet. ", "✗ Not yet: the answer could not"), strict=True):
        assert [printed(cell)[: len(start)] for cell in cells] == [start] * len(checks)
