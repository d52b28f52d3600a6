"""What the scripts that draw random claims share: their options, their counts and their report.

Problem number k depends on the seed and k alone, and the work of a proof is capped by counting:
`--only k` shows one problem. The exit code is 1 if anything false was said, or anything crashed.
"""

import argparse
import contextlib
import itertools
import math
import sys
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from threadpoolctl import threadpool_limits

from constructive.errors import InputError, NotReached

MOST_CLAIMS = 12  # on one problem


class Fault(Exception):
    """The product said something false."""


def require(condition, what):
    if not condition:
        raise Fault(what)


def trial_of(put_claims, seed, number, show=lambda *_: None):
    """Counts of what happened on one problem, and the fault if there was one."""
    rng, counts = np.random.default_rng([seed, number]), Counter()
    try:
        with np.errstate(all="ignore"), contextlib.suppress(NotReached):
            put_claims(rng, counts, show)
    except Fault as fault:
        return counts, f"FALSE in problem {number}: {fault}"
    except InputError:
        counts["problems refused"] += 1
    except Exception:
        return counts, f"CRASH in problem {number}: {traceback.format_exc(limit=-2)}"
    return counts, None


def main(trial, description):
    parser = argparse.ArgumentParser(
        description=description, epilog=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--claims", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, help="processes; one for each core by default")
    parser.add_argument("--only", type=int, metavar="K", help="show problem K, and run no other")
    options = parser.parse_args()
    if options.only is not None:
        return trial(options.seed, options.only, print)[1]
    total, started = Counter(faults=0), 0
    with ProcessPoolExecutor(options.jobs, initializer=threadpool_limits, initargs=(1,)) as pool:
        while total["claims"] < options.claims and total["faults"] < 100:
            numbers = range(started, started + min(1000, math.ceil((options.claims - total["claims"]) / MOST_CLAIMS)))
            for counts, fault in pool.map(trial, itertools.repeat(options.seed), numbers):
                total.update(counts, faults=bool(fault))
                if fault:
                    print(fault, flush=True)
            started = numbers.stop
            print(f"{total['claims']:,} claims so far", file=sys.stderr)
    for name, count in sorted(total.items()):
        print(f"{count:9,} {name}")
    return bool(total["faults"])
