"""How the cost of a certificate grows with neurons, with variables and with 1/ε, on one thread (Unix).

    python benchmarks/growth.py [--only neurons|variables|accuracy] [--small]

Each row runs in a fresh process. "Build" is `approximate`, with its proofs; "proof" is `verify` on the result,
at the same ε. The memory is how far they raise the process's peak above that of a trivial job.
"""

import argparse
import multiprocessing
import resource
import sys
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

from threadpoolctl import threadpool_limits

import constructive as cn


class Cost(NamedTuple):
    neurons: int
    build: float
    proof: float
    megabytes: float


def peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1e-6 if sys.platform == "darwin" else 1024e-6)


def measure(f, eps, method):
    """The cost, or the reason why ε was not reached."""
    cn.approximate("x^2", 0.1, method=method)  # the imports belong to no row
    with threadpool_limits(1):
        before, start = peak(), time.perf_counter()
        try:
            cert = cn.approximate(f, eps, method=method, timeout=20)
        except cn.NotReached as error:
            return str(error)
        build, verdicts = time.perf_counter() - start, []
        proofs = timeit.repeat(lambda: verdicts.append(cn.verify(f, cert, eps)), number=1, repeat=3 if build < 1 else 1)
    if verdicts[0].status != "proved":
        return f"verify: {verdicts[0].status}"
    return Cost(cert.network.neurons, build, min(proofs), peak() - before)


def table(title, heading, jobs, method="compact"):
    print(f"\n{title}. In brackets is the ratio to the row above.\n")
    print(f"| {heading} | Neurons | Build, s | Proof, s | Memory, MB |\n" + "|---" * 5 + "|")
    last = None
    for label, f, eps in jobs:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            cost = fresh.submit(measure, f, eps, method).result()
        if isinstance(cost, str):
            cells, last = [cost.replace("|", r"\|"), "", "", ""], None
        else:
            cells = [f"{cost.neurons:,}", f"{cost.build:.3g}", f"{cost.proof:.3g}", f"{cost.megabytes:.1f}"]
            if last:
                cells = [f"{cell} ({a / b:.1f}×)" if b else cell for cell, a, b in zip(cells, cost, last, strict=True)]
            last = cost
        print(f"| {label} | " + " | ".join(cells) + " |", flush=True)


def neurons(small):
    f = "sin(2*pi*x)"
    jobs = [(f"1e-{k}", f, float(f"1e-{k}")) for k in ((2, 3) if small else (2, 3, 4, 5))]
    table(f"Staircases for {f} on [0, 1]", "ε", jobs, "staircase")


def variables(small):
    squares = [f"x{j}^2" for j in range(1, 4 if small else 9)]
    jobs = [(n, f"sqrt(1 + {' + '.join(squares[:n])})", 0.01) for n in range(1, len(squares) + 1)]
    table("sqrt(1 + x1^2 + … + xn^2) on the unit cube, to 0.01", "n", jobs)


def accuracy(small):
    for f, digits in [("1/(1 + 25*(2*x - 1)^2)", (2, 4, 6, 8, 10)), ("exp(-x*y)*sin(3*x + y)", (2, 3, 4, 5, 6))]:
        table(
            f"{f}, each variable in [0, 1]",
            "ε",
            [(f"1e-{k}", f, float(f"1e-{k}")) for k in digits[: 2 if small else None]],
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (neurons, variables, accuracy)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--small", action="store_true", help="only the first rows")
    options = parser.parse_args()
    for name in [options.only] if options.only else parts:
        parts[name](options.small)
