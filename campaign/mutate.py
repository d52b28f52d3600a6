"""Break the trusted code in one place at a time, and see whether the tests notice.

    python campaign/mutate.py [--only RECORD] [PART OF A MUTANT'S NAME ...]

A mutant drops a term or a factor, drops or flips a rounding, or skips a statement or one of a pair. One that
survives must be recorded with its reason. The exit code is 1 if one is not, if one that is recorded is caught, if a
module has fewer mutants than its count, or if a record names something that does not exist.

Each file in records/ covers one part of the trusted code. Its paths are relative to constructive/ or tests/.

    trusted          the folders and modules that are mutated
    [exempt]         modules and functions on which no verdict rests, each with its reason
    [further_rules]  where mutants also drop a refusal, a condition or a sign, or invert a quotient
    [primitives]     the only names of the project that the rules in mutations.py know
    [tests]          more test files for a module or a folder, besides tests/folder/test_module.py
    [counts]         the least number of mutants of each module, written by --record
    [[sound]]        survivors that still compute a true bound and keep every meaning, with the reason
    [[open]]         survivors that may be unsound, for which no failing input is known

A survivor is named "place #tag: change". The tag comes from the shape of the expression, so it outlasts a renaming
of variables, and --record then rewords the change. mutations.py makes the mutants, and trials.py runs them.
"""

import argparse
import os
import sys
from collections import Counter
from pathlib import Path

from inventory import Inventory, record_names

ROOT = Path(__file__).resolve().parents[1]


def judged(fate, verdict):
    """What to report of a mutant with this fate and this recorded verdict. Failures are in capitals."""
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


def record(name):
    """Rewrite one record, and return what is still wrong with it."""
    inventory = Inventory(ROOT, name)
    if missing := list(inventory.missing_names()):
        return missing
    before, now = sum(inventory.counts.values()), sum(map(len, inventory.mutants.values()))
    print(*inventory.complaints(), f"{name}: {before} mutants before, {now} now", sep="\n")
    inventory.record()
    return list(Inventory(ROOT, name).complaints())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=[""], help="try only the mutants whose names contain one of these")
    parser.add_argument("--only", choices=record_names(ROOT), help="read and write no other record")
    parser.add_argument("--list", action="store_true", help="name the mutants, and run nothing")
    parser.add_argument("--record", action="store_true", help="accept today's counts, and reword the survivors' names")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    names = [options.only] if options.only else record_names(ROOT)
    if options.record:
        return "\n".join(complaint for name in names for complaint in record(name)) or 0
    inventories = [Inventory(ROOT, name) for name in names]
    if missing := [complaint for inventory in inventories for complaint in inventory.missing_names()]:
        return "\n".join(missing)
    chosen = {inventory: inventory.matching(options.parts) for inventory in inventories}
    if not any(chosen.values()):
        return f"no mutant's name contains {' or '.join(options.parts)}"
    untested = {m.module for inventory, found in chosen.items() for m in found if not inventory.tests(m.module)}
    if untested and not options.list:
        return f"there are no tests of {', '.join(sorted(untested))}: see [tests] in the record"
    failed = False
    for inventory, found in chosen.items():
        if found and options.list:
            print(*(mutant.name for mutant in found), sep="\n")
        elif found:
            failed |= run(inventory, found, options.jobs)
    return "\n".join(complaint for inventory in inventories for complaint in inventory.complaints()) or int(failed)


if __name__ == "__main__":
    sys.exit(main())
