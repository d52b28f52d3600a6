"""One long check on one Dask worker, then on several, all on loopback. It needs the extra [dask] and free cores.

    python benchmarks/cluster.py [--seconds 60] [--workers 2]

The certificate is for a smooth surface with a fine ripple, which the checker must resolve. The ripple is made finer
until one worker needs at least that many seconds.
"""

import argparse
import math
import sys
import time

from distributed import Client, LocalCluster

import constructive as cn

SURFACE = "exp(-x*y)*sin(3*x + y)"
LOOPBACK = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}


def certificate(network, frequency):
    """The ripple's height is 0.01, but intervals on a wide cell make it 0.02, which is more than ε."""
    f = f"{SURFACE} + 0.01*(sin({frequency}*x)*cos({frequency}*y) + cos({frequency}*x)*sin({frequency}*y))"
    verdict = cn.verify(f, network, 0.0115, timeout=None)
    if verdict.status != "proved":
        sys.exit(f"a true claim is {verdict.status}")
    return verdict.certificate


def check_seconds(cert, client):
    start = time.perf_counter()
    verdict = cert.check(executor=client.get_executor(pure=False))
    if verdict.status != "proved":
        sys.exit(f"a true certificate is {verdict.status}")
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    network, frequency = cn.approximate(SURFACE, 1e-3).network, 20
    with (
        LocalCluster(n_workers=1, threads_per_worker=1, silence_logs=50, **LOOPBACK) as cluster,
        Client(cluster) as client,
    ):
        first = cert = certificate(network, frequency)
        check_seconds(first, client)  # the worker's imports
        while (alone := check_seconds(cert, client)) < options.seconds:
            # The cells grow as the square of the frequency.
            frequency = math.ceil(frequency * min(3, math.sqrt(1.4 * options.seconds / alone)))
            cert = certificate(network, frequency)
        cluster.scale(options.workers)
        client.wait_for_workers(options.workers)
        check_seconds(first, client)
        together = check_seconds(cert, client)
    print(f"{cert.function}: {network.neurons} neurons, {cert.splits.count(-1):,} cells in the certificate\n")
    print("| Workers | Check, s | Speed-up |\n|---|---|---|")
    print(f"| 1 | {alone:.1f} | |\n| {options.workers} | {together:.1f} | {alone / together:.2f}× |")


if __name__ == "__main__":
    main()
