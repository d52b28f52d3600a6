"""The same jobs through Python, the command line and a notebook, each small and large.

    python benchmarks/interfaces.py [--only WORD]

Each runs once in a new process or kernel, so the imports that it needs count. The start of the kernel does not.
A build includes its check, as on the command line, and a notebook also shows the result.
"""

import argparse
import contextlib
import shlex
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

import nbformat
import numpy as np
from nbclient import NotebookClient
from sklearn.neural_network import MLPRegressor

import constructive as cn


class Job(NamedTuple):
    name: str
    code: str  # its last line is the result
    command: str


def flags(**options):
    """The options of a call, as the command line takes them."""
    ranges = [f"--domain {name}={low}:{high}" for name, (low, high) in options.pop("domain", {}).items()]
    return " ".join([*ranges, *(f"--{name} {shlex.quote(str(value))}" for name, value in options.items())])


def build(name, f, output="result.json", **options):
    write = "save" if output.endswith(".json") else "export"
    lines = [f"cert = cn.approximate({f!r}, **{options!r})", "assert cert.check().status == 'proved'"]
    code = "\n".join([*lines, f"cert.{write}({output!r})", "cert"])
    return Job(name, code, f"build {shlex.quote(f)} -o {output} {flags(**options)}")


def decide(name, call, command):
    return Job(name, f"verdict = {call}\nassert verdict.status == 'proved'\nverdict", command)


def best(name, f, degree):
    code = f"cn.best_polynomial({f!r}, {degree}, {{'x': (1, 3)}}, weight='1/f')"
    return Job(name, code, f"polynomial {shlex.quote(f)} --degree {degree} --domain x=1:3 --weight 1/f")


def trained(widths):
    """The file of a tanh network with layers of these widths, and a bound on its error."""
    points = np.random.default_rng(0).random((2000, 2))
    values = np.sin(3 * points[:, 0]) * points[:, 1]
    model = MLPRegressor(hidden_layer_sizes=widths, activation="tanh", solver="lbfgs", max_iter=150, random_state=0)
    verdict = cn.verify("sin(3*x)*y", model.fit(points, values))
    verdict.certificate.export(file := f"model-{len(widths)}.onnx")
    return file, float(verdict.certificate.bound)


def chain(count):
    return " + ".join(f"exp(-x{j})*cos(x{j} - x{j + 1})" for j in range(1, count))


def jobs():
    line, plane = {"x": (0.5, 4)}, {"x": (0.5, 2), "y": (0, 1)}
    curve, surface, slope = "atan(x)/(1 + x^3)", "x^y/(1 + x*y^2)", "abs(diff(G - f, x)) <= 0.01"
    yield build("`rtol`, one variable", curve, rtol=1e-3, domain=line)
    yield build("`rtol`, two variables", surface, rtol=1e-4, domain=plane)
    yield build("`require`, one variable", curve, eps=1e-3, require=slope, domain=line)
    yield build("`require`, two variables", surface, eps=1e-3, require=slope, domain=plane)
    yield build("`layers=2`, a smooth surface", surface, eps=1e-2, layers=2, domain=plane)
    yield build("`layers=2`, a curved kink", "abs(y - x^2/3)", eps=3e-3, layers=2, domain=plane)
    yield build("A sum, 4 variables", chain(4), eps=1e-2)
    yield build("A sum, 24 variables", chain(24), eps=1e-2)
    yield build("`root`, one variable", "root(w + w^5 - x, w, 0, 2)", eps=1e-3, domain=line)
    yield build("`root`, two variables", "root(w + y*w^5 - x, w, 0, 3)", eps=1e-3, domain=plane)
    yield build("`integral`, one variable", "integral(exp(-t^3), t, 0, x)", eps=1e-3, domain=line)
    yield build("`integral`, two variables", "integral(exp(-y*t^3), t, 0, x)", eps=1e-3, domain=plane)
    yield build("Special functions, small", "gammaln(x)", eps=1e-3, domain=line)
    yield build("Special functions, large", "j0(10*x)*gamma(x)", eps=1e-6, domain=line)
    yield build("`polynomial`, one variable", curve, eps=1e-4, method="polynomial", domain=line)
    yield build("`polynomial`, two variables", surface, eps=1e-6, method="polynomial", domain=plane)
    fastest = {"output": "fast.c", "method": "fastest", "precision": "float32"}
    yield build("`fastest` to C, one variable", curve, rtol=1e-3, domain=line, **fastest)
    yield build("`fastest` to C, two variables", surface, eps=1e-4, domain=plane, **fastest)
    yield best("Weighted best polynomial, degree 5", curve, 5)
    yield best("Weighted best polynomial, degree 30", curve, 30)
    for widths in ((8, 8), (64,) * 4):
        (file, error), size = trained(widths), f"{len(widths)}×{widths[0]}"
        eps, claim = f"{1.05 * error:.4g}", "abs(diff(G, x)) < 4"
        call = f"cn.verify('sin(3*x)*y', {file!r}, {eps})"
        yield decide(f"`verify`, {size}", call, f"verify 'sin(3*x)*y' --network {file} --eps {eps}")
        call = f"cn.prove({claim!r}, {{'x': (0, 1), 'y': (0, 1)}}, networks={{'G': {file!r}}})"
        command = f"prove '{claim}' --network G={file} --domain x=0:1 --domain y=0:1"
        yield decide(f"`prove`, a slope, {size}", call, command)


def seconds(work, *args, **options):
    start = time.perf_counter()
    work(*args, **options)
    return time.perf_counter() - start


def in_process(*words):
    return seconds(subprocess.run, [sys.executable, *words], check=True, stdout=subprocess.DEVNULL)


def in_notebook(code):
    cell = nbformat.v4.new_code_cell(code)
    client = NotebookClient(nbformat.v4.new_notebook(cells=[cell]))
    with client.setup_kernel(stderr=subprocess.DEVNULL):
        return seconds(client.execute_cell, cell, 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", default="", help="run the jobs whose name contains this")
    only = parser.parse_args().only
    print("| Job | Python | Command line | Notebook |\n" + "|---" * 4 + "|")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for job in jobs():
            if only in job.name:
                code = f"import constructive as cn\n{job.code}"
                python = in_process("-c", code)
                command, notebook = in_process("-m", "constructive", *shlex.split(job.command)), in_notebook(code)
                print(
                    f"| {job.name} | {python:.2f} s | {command / python:.1f}× | {notebook / python:.1f}× |", flush=True
                )


if __name__ == "__main__":
    main()
