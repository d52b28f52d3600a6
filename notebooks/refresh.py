"""Run notebooks and store them with their pictures: `python notebooks/refresh.py [NOTEBOOK...]`."""

import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

HERE = Path(__file__).parent


def refresh(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    client = NotebookClient(notebook, record_timing=False, store_widget_state=False, coalesce_streams=True)
    client.execute(cwd=HERE)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            # A stored slider is dead, and a finished progress bar is blank. Neither has any text.
            cell.outputs = [output for output in cell.outputs if output.get("data", {}).get("text/plain") != ""]
            for output in cell.outputs:
                if "image/png" in output.get("data", {}):
                    output.data.pop("text/html", None)  # every viewer can show the picture itself
    nbformat.write(notebook, path)


if __name__ == "__main__":
    for name in sys.argv[1:] or sorted(HERE.glob("*.ipynb")):
        refresh(Path(name))
