"""Progress and errors in a real Jupyter kernel. tests/test_browser.py has how they look."""

import pytest

nbclient, nbformat, _ = map(pytest.importorskip, ("nbclient", "nbformat", "ipykernel"))

CELLS = {
    "setup": """
import random
import threading
import constructive as cn
from constructive.runtime import budget, progress

def wait_for(text):
    while not any(text in shown for shown in published):
        threading.Event().wait(0.01)

published, publisher = [], get_ipython().display_pub
publish = publisher.publish
publisher.publish = lambda data, **rest: (publish(data, **rest), published.append(data["text/plain"]))
progress._QUIET_SECONDS = 600
random_state = random.getstate()
""",
    "quick": 'cert = cn.approximate("x^2", 0.1)',
    "slow": """
progress._QUIET_SECONDS = progress._REDRAW_SECONDS = 0.01
with budget.time_limit(None), budget.time_limit(None):
    budget.report("first <b>")
    wait_for("first <b>")
    budget.report("second", 0.25)
    wait_for("25%")
progress._QUIET_SECONDS = 600
""",
    "random": "print(random.getstate() == random_state)",
    "bad input": """
def build():
    return cn.approximate("log(x - 1)", 0.1)
build()
""",
    "not reached": 'cn.approximate("sin(x)", 1e-9, method="staircase")',
    "interrupted": """
with budget.time_limit(None):
    budget.report("proving")
    raise KeyboardInterrupt
""",
    "bug": "cert.__eq__()",
    "threads": 'print([thread for thread in threading.enumerate() if "_paint" in thread.name])',
}


def test_a_kernel_shows_progress_and_ends_on_the_message():
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code) for code in CELLS.values()])
    nbclient.NotebookClient(notebook, timeout=120, allow_errors=True).execute()
    outputs = {name: cell.outputs for name, cell in zip(CELLS, notebook.cells, strict=True)}

    assert outputs["setup"] == outputs["quick"] == []
    assert [output.data for output in outputs["slow"]] == [{"text/plain": ""}]
    assert outputs["random"][0].text == "True\n"
    *lines, message = outputs["bad input"][0].traceback
    assert lines == ["line 3: build()", 'line 2: return cn.approximate("log(x - 1)", 0.1)']
    assert message.startswith("InputError: ") and "log(x - 1)" in message
    line, message = outputs["not reached"][0].traceback
    assert line == f"line 1: {CELLS['not reached']}" and message.startswith("NotReached: ")
    assert outputs["interrupted"][0].traceback[-1] == "Interrupted while proving"
    assert "Traceback" in "".join(outputs["bug"][0].traceback)
    assert outputs["threads"][0].text == "[]\n"
