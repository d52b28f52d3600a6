"""Time proofs beside sampling a million points and beside other verifiers, in one run (Linux).

    python benchmarks/provers.py [--cap SECONDS] [--only NAME] [--peers arb maingo sollya coqinterval]

Each claim is 5% above the network's largest error. Our time is wall time through `verify`; a peer's is its
processor time without start-up, at the best of the settings below. A peer that is not installed is skipped.
"""

import argparse
import importlib.util
import json
import shutil
import subprocess
import sys
import timeit
from pathlib import Path
from statistics import geometric_mean

import numpy as np

import constructive as cn

HERE = Path(__file__).parent
PEERS = {  # whether it is installed, and the settings to try
    "arb": (importlib.util.find_spec("flint"), [["--degree", "6"], ["--degree", "4"]]),
    "maingo": (importlib.util.find_spec("maingopy"), [[]]),
    "sollya": (shutil.which("sollya"), [[]]),
    "coqinterval": (shutil.which("coqc"), [[]]),
}


def best(work):
    first = timeit.timeit(work, number=1)
    return min(first, *timeit.repeat(work, number=1, repeat=5)) if first < 1 else first


def ours(case, network):
    def prove():
        domain = dict(zip(case["variables"], case["domain"], strict=True))
        verdict = cn.verify(case["function"], network, case["true_claim"], domain)
        if verdict.status != "proved":
            sys.exit(f"a true claim is {verdict.status}")

    return best(prove)


def sampling(case, network):
    """Plain NumPy on a million points, in blocks that stay in cache."""
    low, high = np.array(case["domain"], float).T
    points = np.random.default_rng(0).uniform(low, high, (1_000_000, len(low)))
    code = compile(case["function"], "the case", "eval")  # the cases are our own, in Python's syntax

    def largest(x):
        g = 1 / (1 + np.exp(-(x @ network.weights.T + network.biases))) @ network.coefficients + network.offset
        return np.abs(g - eval(code, dict(vars(np)), dict(zip(case["variables"], x.T, strict=True)))).max()

    return best(lambda: max(map(largest, np.split(points, 200))))


def peer_seconds(peer, path, claim, cap):
    """The cap itself, if the peer does not prove the claim within it."""
    for settings in PEERS[peer][1]:
        words = [sys.executable, HERE / "peers" / f"{peer}_peer.py", path, str(claim), "--timeout", str(cap)]
        done = subprocess.run([*words, *settings], capture_output=True, text=True, check=True)
        result = json.loads(done.stdout.splitlines()[-1])
        if result["verdict"] == "proved":
            cap = min(cap, max(result["seconds"], 1e-4))
    return cap


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cap", type=float, default=20.0)
    parser.add_argument("--only", default="")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    options = parser.parse_args()
    peers = [name for name in options.peers if PEERS[name][0]]
    for name in options.peers:
        if name not in peers:
            print(f"skipped: {name} is not installed")
    print("| Case | Neurons | Proof | " + " | ".join(["sampling", *peers]) + " |\n" + "|---" * (4 + len(peers)) + "|")
    ratios = {name: [] for name in ["sampling", *peers]}
    paths = [path for path in (HERE / "cases" / "prove").glob("*.json") if options.only in path.stem]
    for path in sorted(paths, key=lambda path: path.stem.split("-")[::-1]):
        case = json.loads(path.read_text())
        network = cn.Network(*(case[key] for key in ("weights", "biases", "coefficients", "offset")))
        seconds, row = ours(case, network), []
        for name, found in ratios.items():
            if name == "sollya" and network.inputs > 1:
                row.append("–")
                continue
            theirs = (
                sampling(case, network)
                if name == "sampling"
                else peer_seconds(name, path, case["true_claim"], options.cap)
            )
            found.append(theirs / seconds)
            row.append(f"{'>' if theirs == options.cap else ''}{found[-1]:,.{int(found[-1] < 10)}f}×")
        print(f"| {path.stem} | {network.neurons} | {seconds * 1e3:.1f} ms | " + " | ".join(row) + " |", flush=True)
    means = (f"{geometric_mean(found):,.1f}×" if found else "–" for found in ratios.values())
    print("| Geometric mean | | | " + " | ".join(means) + " |")


if __name__ == "__main__":
    main()
