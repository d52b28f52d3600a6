"""Prove claims about deep networks beside CROWN, and see how the cost grows with depth, width and inputs.

    python benchmarks/deep.py [--only race|depth|width|inputs] [--no-check]

It trains each network itself, with PyTorch, and reads it from an ONNX file. A claim is 5% above the true error.
Our time is wall time through `verify`; CROWN's is processor time without start-up (pip install bound-propagation).
"As run" includes rounding in float32, at 20% above the true error, and "check" proves that again in mpmath.
"""

import argparse
import contextlib
import importlib.util
import itertools
import json
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import onnx
import torch
from torch import nn

import constructive as cn

PEER = Path(__file__).parent / "peers" / "crown_peer.py"
STEPS = 1500  # of Adam


class Job(NamedTuple):
    formula: str  # in Python's syntax, on [−1, 1] for each variable
    names: str
    depth: int
    width: int
    activation: str = "Relu"


def wave(names):
    return f"sin({' + '.join(f'{1 + j % 2}*{name}' for j, name in enumerate(names))})*{names[0]}"


RACE = [
    Job("x**3 - 0.5*sin(3*x)", "x", 3, 64),
    Job("x*y - 0.5*x**3", "xy", 2, 16),
    Job("sin(2*x)*y + x**2", "xy", 3, 64),
    Job("exp(-x**2 - y**2)", "xy", 4, 32),
    Job("sin(x + 2*y)", "xy", 2, 128),
    Job("x*y + sin(z)", "xyz", 3, 32),
]
GROWTH = {
    "depth": [Job(wave("xy"), "xy", depth, 32, kind) for kind in ("Relu", "Tanh") for depth in (2, 4, 8)],
    "width": [Job(wave("xy"), "xy", 3, width, kind) for kind in ("Relu", "Tanh") for width in (16, 64, 256)],
    "inputs": [Job(wave("xyzw"[:n]), "xyzw"[:n], 3, 32, kind) for kind in ("Relu", "Tanh") for n in (1, 2, 3, 4)],
}


def trained(job):
    """The linear layers of a network that is fitted to the job's formula."""
    torch.manual_seed(0)
    sizes = [len(job.names), *[job.width] * job.depth, 1]
    linears = [nn.Linear(a, b) for a, b in itertools.pairwise(sizes)]
    activation = nn.ReLU() if job.activation == "Relu" else nn.Tanh()
    model = nn.Sequential(*itertools.chain(*((layer, activation) for layer in linears[:-1])), linears[-1])
    optimiser = torch.optim.Adam(model.parameters(), 3e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, STEPS)
    for _ in range(STEPS):
        x = torch.rand(256, len(job.names)) * 2.2 - 1.1
        wanted = eval(job.formula, {"sin": torch.sin, "exp": torch.exp}, dict(zip(job.names, x.T, strict=True)))
        optimiser.zero_grad()
        (model(x)[:, 0] - wanted).square().mean().backward()
        optimiser.step()
        schedule.step()
    return linears


def write(job, path):
    """Gemm nodes and activations alone, which is all that the peer reads."""
    helper, nodes, arrays, value = onnx.helper, [], [], "x"
    for k, layer in enumerate(trained(job)):
        if k:
            nodes.append(helper.make_node(job.activation, [value], [value := f"h{k}"]))
        arrays += [onnx.numpy_helper.from_array(p.detach().numpy(), f"{n}{k}") for n, p in layer.named_parameters()]
        nodes.append(helper.make_node("Gemm", [value, f"weight{k}", f"bias{k}"], [value := f"z{k}"], transB=1))
    x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [None, len(job.names)])
    y = helper.make_tensor_value_info(value, onnx.TensorProto.FLOAT, [None, 1])
    graph = helper.make_graph(nodes, "trained", [x], [y], arrays)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)


def timed(work):
    """The best time of a few runs, and the verdict, which must be a proof."""
    verdicts = []
    times = [timeit.timeit(lambda: verdicts.append(work()), number=1)]
    times += timeit.repeat(work, number=1, repeat=3) if times[0] < 0.5 else []
    if verdicts[0].status != "proved":
        raise cn.NotReached(verdicts[0].reason)
    return min(times), verdicts[0]


def crown(job, path, domain, eps):
    words = [sys.executable, PEER, path, json.dumps([job.formula]), json.dumps(domain), str(eps)]
    return json.loads(subprocess.run(words, capture_output=True, text=True, check=True).stdout)


def measure(job, racing, checking):
    """The columns of the job's row, and how many times longer CROWN takes."""
    domain = dict.fromkeys(job.names, (-1, 1))
    with tempfile.TemporaryDirectory() as folder:
        write(job, path := Path(folder, "model.onnx"))
        error = timed(lambda: cn.verify(job.formula, path, None, domain, precision="exact", timeout=120))[1].upper
        exact, _ = timed(lambda: cn.verify(job.formula, path, 1.05 * error, domain, precision="exact"))
        peer = crown(job, path, domain, 1.05 * error) if racing else None
        columns = [f"{error:.2g}", f"{exact * 1e3:,.0f} ms", "undecided", "–"]
        with contextlib.suppress(cn.NotReached):
            as_run, verdict = timed(lambda: cn.verify(job.formula, path, 1.2 * error, domain))
            columns[2] = f"{as_run * 1e3:,.0f} ms"
            if checking:
                columns[3] = ">60 s"
                columns[3] = f"{timed(lambda: verdict.certificate.check(timeout=60))[0]:.1f} s"
    if peer is None:
        return columns, None
    ratio = peer["seconds"] / exact
    return [*columns, f"{ratio:.0f}×" if peer["verdict"] == "proved" else f">{ratio:.0f}×"], ratio


def table(title, jobs, racing, checking):
    heads = ["Inputs", "Hidden layers", "Error", "Proof", "As run", "Check", *["CROWN"] * racing]
    print(f"\n{title}\n\n| {' | '.join(heads)} |\n{'|---' * len(heads)}|")
    ratios = []
    for job in jobs:
        try:
            columns, ratio = measure(job, racing, checking)
        except cn.NotReached as error:
            columns, ratio = [str(error)], None
        ratios += [ratio] if ratio else []
        layers = f"{job.depth}×{job.width} {'ReLU' if job.activation == 'Relu' else 'tanh'}"
        print(f"| {len(job.names)} | {layers} | {' | '.join(columns)} |", flush=True)
    if ratios:
        print(
            f"\nCROWN takes {geometric_mean(ratios):.0f}× as long on geometric mean, and at least {min(ratios):.0f}×."
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", choices=["race", *GROWTH])
    parser.add_argument("--no-check", action="store_true")
    options = parser.parse_args()
    torch.set_num_threads(1)
    if options.only in (None, "race"):
        table("Beside CROWN", RACE, importlib.util.find_spec("bound_propagation") is not None, not options.no_check)
    for name, jobs in GROWTH.items():
        if options.only in (None, name):
            table(f"With {name}", jobs, False, not options.no_check)


if __name__ == "__main__":
    main()
