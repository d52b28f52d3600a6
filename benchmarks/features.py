"""Each feature beside what a user would do instead, in one run, on one thread.

    python benchmarks/features.py [--only GROUP ...] [--cpu]

A ratio above 1 means that we are slower. Each time is the best of several, unless one run is long. A peer marked
"no proof" does a smaller job: it samples or fits, and guarantees nothing. One that is not installed is skipped.
"""

import argparse
import contextlib
import importlib.util
import os
import sys
import tempfile
import time
import warnings

from rows import timing
from rows.processes import commands, start
from rows.proofs import build, claims, long_sums, norms, polynomials, prove, specifications
from rows.teaching import estimators, laws
from rows.uses import evaluate, files, models, plots
from threadpoolctl import threadpool_limits

GROUPS = [
    start,
    build,
    specifications,
    prove,
    claims,
    norms,
    polynomials,
    laws,
    estimators,
    files,
    models,
    plots,
    evaluate,
    long_sums,
    commands,
]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=[group.__name__ for group in GROUPS])
    parser.add_argument("--cpu", action="store_true", help="processor time, without the checker's workers")
    options = parser.parse_args()
    timing.clock = timing.cpu_time if options.cpu else time.perf_counter
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")  # for libraries that are yet to load
    warnings.simplefilter("ignore")  # the peers overflow and stop early
    print("| Feature | Ours | Instead | Theirs | Ratio |\n" + "|---" * 5 + "|")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), threadpool_limits(1):
        for group in GROUPS:
            if options.only and group.__name__ not in options.only:
                continue
            if group in (estimators, models) and not importlib.util.find_spec("sklearn"):
                print(f"| {group.__name__} | | skipped: sklearn is not installed | | |")
            else:
                group()
    if timing.failures:
        sys.exit(f"not reached: {'; '.join(timing.failures)}")


if __name__ == "__main__":
    main()
