"""The course as a teacher meets it: JupyterLab, in a real browser."""

import contextlib
import json
import os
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
    page.locator(".jp-Notebook .jp-RenderedImage img").first.wait_for()
    page.locator("#jp-main-statusbar").get_by_text("| Idle").wait_for()


def run_all(page):
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.get_by_text("Run All Cells", exact=True).click()


@pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")
def test_moving_a_slider_changes_the_picture(tmp_path):
    with jupyter_lab(tmp_path) as server, browser_page(height=6000) as page:
        open_notebook(page, server, "1-cybenko.ipynb")
        run_all(page)
        staircase = page.locator(".widget-vbox", has_text="sigmoid")
        picture = staircase.locator("img")
        before, address = picture.screenshot(), picture.get_attribute("src")

        staircase.locator(".noUi-handle").first.press("ArrowLeft")

        playwright.expect(staircase.locator(".widget-readout").first).to_have_text("0.3")
        playwright.expect(picture).not_to_have_attribute("src", address, timeout=1000 * PATIENCE)
        assert picture.evaluate("image => image.decode().then(() => image.naturalWidth)") > 500
        assert picture.screenshot() != before
