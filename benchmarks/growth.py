"""How the cost of a certificate grows with neurons, with variables and with 1/ε, on one thread (Unix).

    python benchmarks/growth.py [--only neurons|variables|accuracy] [--small]

Each row runs in a fresh process. "Build" is `approximate`, with its proofs; "proof" is `verify` on the result,
at the same ε; "check" is the mpmath proof, which staircases go without. It uses other cores unless
LOKY_MAX_CPU_COUNT=1. The memory is how far the first two raise the process's peak above that of a trivial job.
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
    check: float
    megabytes: float


def peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1e-6 if sys.platform == "darwin" else 1024e-6)


def measure(f, eps, method):
    """The cost, or the reason why ε was not reached."""
    cn.approximate("x^2", 0.1, method=method)  # the imports belong to no row
    with threadpool_limits(1):
        before, start = peak(), time.perf_counter()
        try:
            cert = cn.approximate(f, eps, method=method, timeout=60)
        except cn.NotReached as error:
            return str(error)
        build, verdicts = time.perf_counter() - start, []
        proofs = timeit.repeat(lambda: verdicts.append(cn.verify(f, cert, eps)), number=1, repeat=3 if build < 1 else 1)
        megabytes, start = peak() - before, time.perf_counter()
        verdicts += [cert.check(timeout=300)] if method == "compact" else []
        check = time.perf_counter() - start if method == "compact" else 0.0
    if reasons := [verdict.reason for verdict in verdicts if verdict.status != "proved"]:
        return f"not proved again: {reasons[0]}"
    return Cost(cert.network.neurons, build, min(proofs), check, megabytes)


def table(title, heading, jobs, method="compact"):
    print(f"\n{title}. In brackets is the ratio to the row above.\n")
    print(f"| {heading} | Neurons | Build, s | Proof, s | Check, s | Memory, MB |\n" + "|---" * 6 + "|")
    last = None
    for label, f, eps in jobs:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            cost = fresh.submit(measure, f, eps, method).result()
        if isinstance(cost, str):
            cells, last = [cost.replace("|", r"\|"), "", "", "", ""], None
        else:
            seconds = [f"{each:.3g}" if each else "" for each in (cost.build, cost.proof, cost.check)]
            cells = [f"{cost.neurons:,}", *seconds, f"{cost.megabytes:.1f}"]
            if last:
                cells = [f"{cell} ({a / b:.1f}×)" if b else cell for cell, a, b in zip(cells, cost, last, strict=True)]
            last = cost
        print(f"| {label} | " + " | ".join(cells) + " |", flush=True)


def neurons(small):
    f = "sin(2*pi*x)"
    jobs = [(f"1e-{k}", f, float(f"1e-{k}")) for k in ((2, 3) if small else (2, 3, 4, 5))]
    table(f"Staircases for {f} on [0, 1]", "ε", jobs, "staircase")


def variables(small):
    def chain(n):
        return " + ".join(f"x{j}*sin(x{j} + 2*x{j + 1})" for j in range(1, n))

    def ridge(n):
        return f"sin(6*({' + '.join(f'x{j}' for j in range(1, n + 1))})/{n})"

    def norm(n):
        return f"sqrt(1 + {' + '.join(f'x{j}^2' for j in range(1, n + 1))})"

    for title, f, counts in [
        ("A sum, x1*sin(x1 + 2*x2) + x2*sin(x2 + 2*x3) + …", chain, (2, 4, 8, 16, 32)),
        ("A ridge, sin(6*(x1 + … + xn)/n)", ridge, (2, 4, 8, 16, 32)),
        ("All interact, sqrt(1 + x1^2 + … + xn^2)", norm, (2, 4, 5, 6, 7, 8)),
    ]:
        table(f"{title}, on the unit cube, to 0.01", "n", [(n, f(n), 0.01) for n in counts[: 2 if small else None]])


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
