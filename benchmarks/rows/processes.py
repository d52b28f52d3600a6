"""Imports and commands, each in a new process."""

from rows.examples import CURVE, certificate
from rows.timing import command, python, row


def start():
    numpy = "`import numpy`", python("-c", "import numpy")
    row("`import constructive`", python("-c", "import constructive"), *numpy)
    row("`from constructive import approximate`", python("-c", "from constructive import approximate"), *numpy)
    row("`constructive --help`", command("--help"), *numpy)


def commands():
    small, large = certificate("small"), certificate("large")
    small.save("small.json")
    large.save("large.json")
    numpy, scipy, pyplot = (
        (f"`import {module}`", python("-c", f"import {module}"))
        for module in ("numpy", "scipy.optimize", "matplotlib.pyplot")
    )
    curve = [CURVE, "--domain", "x=0:4"]
    row("`constructive build`", command("build", *curve, "--eps", "1e-4"), *scipy)
    row("`constructive build`, staircase", command("build", *curve, "--eps", "1e-2", "--method", "staircase"), *scipy)
    row("`constructive norm`", command("norm", *curve), *scipy)
    row("`constructive laws`, one law", command("laws", "sup-triangle", "--examples", "20"), *scipy)
    for size in ("small", "large"):
        file = f"{size}.json"
        row(f"`constructive check`, {size}", command("check", file), *numpy)
        row(f"`constructive verify`, {size}", command("verify", CURVE, "--network", file, "--eps", "2e-4"), *numpy)
        row(f"`constructive export`, C, {size}", command("export", file, "-o", "net.c"), *numpy)
        row(f"`constructive plot`, {size}", command("plot", file, "-o", "plot.png"), *pyplot)
