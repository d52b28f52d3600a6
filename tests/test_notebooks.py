"""Each notebook is run once, as it is stored, and then made to answer its exercises and move its sliders."""

import ast
import importlib
import json
import re
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[1] / "notebooks"
NAMES = sorted((path.stem for path in FOLDER.glob("*.ipynb")), key=lambda name: int(name.split("-")[0]))

RIGHT, FORM = "✓ Right.", "The answer should be"

# By the variable of each exercise: answers that a student might give, and words of what the check then says.
ANSWERS = {
    "tanh_network": {
        "cn.Network([[-2]], [0], [-2], 1)": RIGHT,
        "cn.Network([[1]], [0], [2], -1)": "The error is",
        "cn.Network([[1]], [0], [1], 0, 'tanh')": "Use the logistic",
        "(2, 0, 2, -1)": FORM,
    },
    "atan_steepness": {"'1e4'": RIGHT, "10**7": RIGHT, "30": "still leak", "-2000": "positive", "np.inf": FORM},
    "ridges": {
        "[lambda t: 0.5 * math.sin(t) + 1, lambda u: np.sin(u) / 2 - 1]": RIGHT,
        "(np.sin, np.sin)": "Expand",
        "(np.log, np.sin)": "no value",
        "(lambda t: sin(t) / 2, np.sin)": "'sin' is not defined",
        "lambda t: np.sin(t) / 2": FORM,
        "(lambda x, y: x, lambda x, y: y)": FORM,
    },
    "along_axes": {"(lambda t: t / 2 - 1 / 8,) * 2": RIGHT, "(lambda t: t / 2,) * 2": "is 0.5", "(0, 0)": "is 1 "},
    "unseen": {
        "lambda x: np.where(np.abs(x - 0.005) < 0.001, 1, 0)": RIGHT,
        "lambda x: np.where(np.abs(x - 0.0051234567) < 1e-9, 1.0, 0.0)": RIGHT,
        "lambda x: 1 if x == 0.005 else 0": RIGHT,
        "lambda x: -np.exp(-np.square((x - 0.3141592) * 1e8))": RIGHT,
        "lambda x: np.square(np.sin(100 * np.pi * x))": RIGHT,
        "lambda x: 0 * x": "reaches only 0",
        "lambda x: np.sin(100 * np.pi * x) / 2": "reaches only 0.5",
        "lambda x: np.sin(100 * x)": "notice it",
        "'sin(100*pi*x)'": FORM,
    },
    "rewritten": {
        "lambda x: 1 / 4 - np.square(x - 1 / 2)": RIGHT,
        "lambda x: (1 - np.power(np.abs(2 * x - 1), 2)) / 4": RIGHT,
        "lambda x: x - x**2": "gives [-1, 1]",
        "lambda x: 0.25 - (x - 0.5) * (x - 0.5)": "gives [0, 0.5]",
        "lambda x: x / 4": "another function",
        "lambda x: x^2": FORM,
    },
    "triple": {"(0, 'x', '2x')": RIGHT, "('0', '2', '1')": "d(f, h) = 1,", "'012'": FORM, "('0', '1', 'x +')": FORM},
    "thin_formula": {"lambda x: -x**60": RIGHT, "'exp(-100x)'": RIGHT, "'x^10'": "is 0.218", "'x/20'": "only 0.05"},
    "line": {"lambda x: x - 0.125": RIGHT, "'x - 1/6'": "is 0.1667", "'x^2'": "no straight line", "'t - 1/8'": FORM},
    "three_neurons": {
        "cn.Network([[1], [1], [1]], [1, 0, -1], [1, -2, 1])": "second difference",
        "cn.Network([[1]], [0], [1])": "should be 3, not 1",
    },
    "twins": {
        "(0, 2 * np.pi)": RIGHT,
        "(4.71, 1.57)": RIGHT,
        "(1, '2π - 1')": RIGHT,
        "('pi/2', 'pi')": "cos x separates",
        "('pi', np.pi)": "different",
        "(-1, 1)": "must lie in",
    },
    "ends": {
        "(0.4, 1.4)": RIGHT,
        "[-3, '-1/2']": RIGHT,
        "(0, 1)": "every member is 0",
        "(1, 1.5)": "only 0.5 long",
        "(2, 1)": "lower end first",
    },
    "final_centres": {
        "(1.7, 11)": RIGHT,
        "np.array([[11], [1.66]])": RIGHT,
        "(2, 11)": "close",
        "(0.5, 8.67)": "do not stop there",
        "(1, 67, 11)": FORM,
    },
    "setting": {"[8.0, 0.1]": RIGHT, "(8, 0.02)": "The error is", "(0.1, 8)": "comes first", "8": FORM},
    "least_components": {"40": "fewer are enough", "1": "keep only", "0.9": "whole number"},
    "features": {
        "lambda images: np.abs(np.fft.fft(images.reshape(-1, 8, 8)))": RIGHT,
        "lambda images: images": "A roll changes",
        "lambda images: images.sum(axis=1)": "get only",
        "lambda images: images.sum()": "as many rows",
        "lambda image: image.reshape(8, 8).sum(axis=1)": FORM,
    },
    "sensor": {
        "cn.approximate('ln(x)', 5e-5, {'x': (0.4, 2)}, method='polynomial', precision='float32')": RIGHT,
        "cn.approximate('log(v)', 1e-4, {'v': (0.5, 2)}, method='polynomial')": "covers float64",
        "cn.approximate('log(v)', 1e-4, {'v': (1, 2)}, method='polynomial', precision='float32')": "domain",
        "cn.approximate('log(v)', 1e-2, {'v': (0.5, 2)}, method='polynomial', precision='float32')": "bound",
        "cn.approximate('log10(v)', 1e-4, {'v': (0.5, 2)}, method='polynomial', precision='float32')": "not ln",
        "cert": "one input",
    },
    "bad_state": {"(1, 1)": "is only", "(9, 9)": "at most 3"},
    "bad_point": {"(1, 0.05)": RIGHT, "(1, 0.15)": "is only", "(0.05, 3)": "Keep r in"},
    "ceiling": {"cn.maximum(mended, box)": RIGHT, "mended.predict(X_test).max()": "exceeds", "4": "too large"},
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


def exercises(cells):
    """The variable of each exercise, and the line that checks it."""
    return [re.fullmatch(r"(\w+) = None\n\n(.*\(\1\b.*)", text).groups() for text in sources(cells, "answer")]


def printed(cell):
    return "".join("".join(output.get("text", "")) for output in cell.get("outputs", []))


def pictures(cells):
    return [sum("image/png" in output.get("data", {}) for output in cell.get("outputs", [])) for cell in cells]


def test_the_course_is_all_here():
    assert [int(name.split("-")[0]) for name in NAMES] == list(range(1, 11))
    assert [variable for name in NAMES for variable, _ in exercises(stored(name))] == list(ANSWERS)


@pytest.mark.parametrize("name", NAMES)
def test_an_answer_has_a_variable_of_its_own(name):
    code = ast.parse("\n".join("".join(cell["source"]) for cell in stored(name) if cell["cell_type"] == "code"))
    assigned = [node.id for node in ast.walk(code) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
    assert [assigned.count(variable) for variable, _ in exercises(stored(name))] == [1, 1]


@pytest.mark.parametrize("name", NAMES)
def test_every_picture_is_followed_by_how_to_read_it(name):
    cells = stored(name)
    following = [after for count, after in zip(pictures(cells), cells[1:], strict=False) if count]
    assert following and all("".join(cell["source"]).startswith("**In the picture") for cell in following)


@pytest.mark.parametrize("name", NAMES)
def test_a_stored_notebook_reads_well_without_running(name):
    path, cells = FOLDER / f"{name}.ipynb", stored(name)
    assert path.stat().st_size < 1_000_000
    code = [cell for cell in cells if cell["cell_type"] == "code"]
    assert [cell["execution_count"] for cell in code] == list(range(1, len(code) + 1))
    assert all(pictures([cell]) == [1] for cell in code if "Sliders(" in "".join(cell["source"]))
    text = re.sub(r'"image/png": ".*"', "", path.read_text(encoding="utf-8"))
    assert not re.findall(r"/(?:home|Users|root|tmp|var|work)/|site-packages|widget-view|\"stderr\"|<Axes", text)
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
    own, trials = list(notebook.cells), []
    solutions = [re.search("```python\n(.*?)```", text, re.DOTALL)[1] for text in sources(own, "solution")]
    for (variable, check), solution in zip(exercises(own), solutions, strict=True):
        answers = ANSWERS[variable] | {"object()": FORM, "np.ones((3, 5))": FORM}
        trials += [(f"{variable} = {answer}\n{check}", words) for answer, words in answers.items()]
        trials.append((f"{solution}\n{check}", RIGHT))
    moves = nbformat.v4.new_code_cell(f"import math\n{MOVE_THE_SLIDERS}")
    tried = [nbformat.v4.new_code_cell(code) for code, _ in trials]
    notebook.cells += [moves, *tried]
    nbclient.NotebookClient(notebook, timeout=300).execute(cwd=FOLDER)

    assert not [o.text for cell in notebook.cells for o in cell.get("outputs", []) if o.get("name") == "stderr"]
    assert pictures(own) == pictures(stored(name))
    assert all(printed(cell).startswith("Not answered") for cell in own if cell.source in sources(own, "answer"))
    assert set(printed(moves).splitlines()) == {"moved"}
    replies = [(code, words, printed(cell)) for (code, words), cell in zip(trials, tried, strict=True)]
    assert not [(code, reply) for code, words, reply in replies if words not in reply or "broadcast" in reply]
    if name == "10-trained":
        rounds = re.findall(r"Round \d+: test error ([\d.]+), (\w+)", "".join(map(printed, own)))
        assert float(rounds[0][0]) < 0.1 and (rounds[0][1], rounds[-1][1]) == ("refuted", "proved")
