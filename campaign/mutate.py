"""Break the trusted code in one place at a time, and see whether the tests notice.

    python campaign/mutate.py [PART OF A MUTANT'S NAME ...]

A mutant drops a term or a factor, drops or flips a rounding, or skips a statement or one of a pair. One that
survives must be in survivors.toml with its reason. The exit code is 1 if one is not, if one that is listed there is
caught, if a module has fewer mutants than counts.toml says, or if a record names something that does not exist.

trusted.toml says what is mutated. mutations.py makes the mutants, and trials.py runs them.
"""

import argparse
import os
import sys
from collections import Counter
from pathlib import Path

from inventory import Inventory

ROOT = Path(__file__).resolve().parents[1]


def judged(fate, verdict):
    """What to report of a mutant with this fate and this entry in survivors.toml. Failures are in capitals."""
    if fate == "survived":
        return verdict or "UNEXPLAINED"
    # An argument for a mutant that a test refutes is wrong or needless. Stalling refutes nothing.
    return "OUTDATED" if verdict and fate == "caught" else fate


def run(inventory, chosen, jobs):
    """Print each mutant's result, and return whether any is a failure."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    from trials import fates  # NumPy reads the setting above when it is loaded.

    counts = Counter()
    for mutant, fate in fates(inventory.root, chosen, inventory.tests, jobs):
        result = judged(fate, inventory.verdicts.get(mutant.key))
        counts[result] += 1
        print(f"{result:12}{mutant.name}", flush=True)
    print(f"{len(chosen)} mutants:", ", ".join(f"{count} {result}" for result, count in counts.most_common()))
    return any(result.isupper() for result in counts)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=[""], help="try only the mutants whose names contain one of these")
    parser.add_argument("--list", action="store_true", help="name the mutants, and run nothing")
    parser.add_argument("--record", action="store_true", help="accept today's counts, and reword the survivors' names")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    inventory = Inventory(ROOT)
    if missing := list(inventory.missing_names()):
        return "\n".join(missing)
    if options.record:
        total = sum(map(len, inventory.mutants.values()))
        print(*inventory.complaints(), f"{sum(inventory.counts.values())} mutants before, {total} now", sep="\n")
        inventory.record()
        return "\n".join(Inventory(ROOT).complaints()) or 0
    every = [mutant for found in inventory.mutants.values() for mutant in found]
    chosen = [mutant for mutant in every if any(part in mutant.name for part in options.parts)]
    if not chosen:
        return f"no mutant's name contains {' or '.join(options.parts)}"
    if untested := sorted(module for module in {mutant.module for mutant in chosen} if not inventory.tests(module)):
        return f"there are no tests of {', '.join(untested)}: see [tests] in trusted.toml"
    failed = False
    if options.list:
        print(*(mutant.name for mutant in chosen), sep="\n")
    else:
        failed = run(inventory, chosen, options.jobs)
    return "\n".join(inventory.complaints()) or int(failed)


if __name__ == "__main__":
    sys.exit(main())
