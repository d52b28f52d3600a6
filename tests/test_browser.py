"""The course as a teacher meets it: JupyterLab, in a real browser."""

import contextlib
import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

playwright = pytest.importorskip("playwright.sync_api")
pytest.importorskip("jupyterlab")
pytest.importorskip("ipywidgets")

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
PATIENCE = 120  # seconds
WIDTH = "image => image.decode().then(() => image.naturalWidth)"

expect = playwright.expect
expect.set_options(timeout=1000 * PATIENCE)


@contextlib.contextmanager
def jupyter_lab(home):
    """Serve a copy of the notebooks on a free loopback port, apart from the user's own Jupyter settings."""
    shutil.copytree(Path(__file__).parents[1] / "notebooks", home / "notebooks")
    folders = {f"JUPYTER_{kind}_DIR": str(home / kind) for kind in ("CONFIG", "DATA", "RUNTIME")}
    environment = os.environ | folders | {"IPYTHONDIR": str(home / "ipython"), "JUPYTER_TOKEN": secrets.token_hex()}
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"]
    options += [  # so that it calls no other host
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    command = [sys.executable, "-m", "jupyterlab", *options]
    with subprocess.Popen(command, cwd=home / "notebooks", env=environment) as server:
        try:
            end, record = time.monotonic() + PATIENCE, home / "RUNTIME" / f"jpserver-{server.pid}.json"
            while not (record.exists() and record.stat().st_size):
                assert server.poll() is None and time.monotonic() < end, "JupyterLab did not start"
                time.sleep(0.2)
            yield json.loads(record.read_text())
        finally:
            server.terminate()


@contextlib.contextmanager
def browser_page(height):
    flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
    with (
        playwright.sync_playwright() as driver,
        driver.chromium.launch(executable_path=CHROMIUM, args=flags) as browser,
    ):
        page = browser.new_page(viewport={"width": 1366, "height": height})
        page.set_default_timeout(1000 * PATIENCE)
        yield page


def open_notebook(page, server, name):
    page.goto(f"{server['url']}lab/tree/{name}?reset&token={server['token']}")
    page.locator(".jp-Notebook .jp-OutputArea img").first.wait_for()
    page.locator("#jp-main-statusbar").get_by_text("| Idle").wait_for()


def run_all(page):
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.get_by_text("Run All Cells", exact=True).click()


def command(page, name):
    page.evaluate("name => jupyterapp.commands.execute(name).then(() => null)", name)


def run_in_last_cell(page, code):
    """Start the code in a new cell, and return the cell's outputs."""
    page.evaluate(
        """code => {
            const notebook = jupyterapp.shell.currentWidget.content;
            notebook.model.sharedModel.addCell({cell_type: "code", source: code, metadata: {trusted: true}});
            notebook.activeCellIndex = notebook.widgets.length - 1;
            jupyterapp.commands.execute("notebook:run-cell");
        }""",
        code,
    )
    return page.locator(".jp-CodeCell", has_text=code).locator(".jp-OutputArea")


def move_a_slider(page):
    staircase = page.locator(".widget-vbox", has_text="sigmoid")
    picture = staircase.locator("img")
    before, address = picture.screenshot(), picture.get_attribute("src")
    staircase.locator(".noUi-handle").first.press("ArrowLeft")
    expect(staircase.locator(".widget-readout").first).to_have_text("0.3")
    expect(picture).not_to_have_attribute("src", address)
    assert picture.evaluate(WIDTH) > 500
    assert picture.screenshot() != before


@pytest.fixture
def lesson(tmp_path):
    """The page of the first notebook after Run All, and its server."""
    if not CHROMIUM:
        pytest.skip("chromium is not on PATH")
    with jupyter_lab(tmp_path) as server, browser_page(height=7000) as page:
        open_notebook(page, server, "1-cybenko.ipynb")
        run_all(page)
        expect(page.locator(".widget-vbox")).to_have_count(2)
        expect(page.locator(".jp-InputPrompt", has_text="*")).to_have_count(0)
        yield page, server


def test_a_lesson_from_run_all_to_the_next_morning(lesson):
    page, server = lesson
    pictures = page.locator(".jp-Notebook .jp-OutputArea img:visible")
    expect(pictures).to_have_count(4)
    assert "<Axes" not in page.locator(".jp-Notebook").inner_text()
    move_a_slider(page)

    # A long call shows how far it has got, and ends on its message.
    output = run_in_last_cell(page, 'cn.approximate("sin(200*x*y)", 1e-6, timeout=6)')
    expect(output).to_contain_text(re.compile(r"\w+.*━.* \d+ s"))
    expect(output).to_contain_text("eps was not reached")
    line, message = output.inner_text().strip().splitlines()
    assert line.startswith("line 1: cn.approximate") and re.match("(NotReached|OutOfTime): ", message)

    # It is saved, its kernel ends, and it is opened again.
    command(page, "docmanager:save")
    page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
    open_notebook(page, server, "1-cybenko.ipynb")
    dead = page.get_by_text("Error displaying widget")
    expect(dead).to_have_count(2)
    assert not any(text.is_visible() for text in dead.all())
    expect(pictures).to_have_count(4)
    assert all(picture.evaluate(WIDTH) > 500 for picture in pictures.all())
    expect(page.get_by_text("Run the cells to get the sliders back.").first).to_be_visible()
