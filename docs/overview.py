"""Draw the README's picture: `python docs/overview.py`."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

import constructive as cn

FORMULA, EPS = "sin(12*x)*exp(-2*x)", 0.03


def overview() -> Figure:
    cert = cn.approximate(FORMULA, EPS)
    if cert.check().status != "proved":
        raise SystemExit("the checker did not confirm what the picture would say")
    figure = Figure(figsize=(12, 3.9), layout="constrained")
    values, neurons, error = cert.plot(figure.subplots(1, 3))
    figure.suptitle(f'approximate("{FORMULA}", {EPS})', family="monospace", fontsize="large")
    values.set_title("1. A formula f and an ε go in")
    neurons.set_title(f"2. Out comes G: {cert.network.neurons} sigmoids, added up")
    error.set_title("3. And a proof: |G − f| < ε at every x")
    return figure


if __name__ == "__main__":
    with matplotlib.rc_context({"font.size": 11, "axes.titlesize": "medium"}):
        overview().savefig(Path(__file__).with_suffix(".png"), dpi=130)
