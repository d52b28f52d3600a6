"""Time a call and its peer, and print the row."""

import importlib.util
import resource
import shutil
import subprocess
import sys
import time

import constructive as cn

clock, failures = time.perf_counter, []


def cpu_time():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def seconds(work):
    """The best of three runs or more, since the first loads modules; of fewer, once they have taken two seconds."""
    times = []
    while sum(times) < 2 and (len(times) < 3 or (sum(times[1:]) < 0.1 and len(times) < 200)):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def row(feature, ours, peer=None, theirs=None, needs=()):
    """`theirs` is work to time, or a time in seconds."""
    if missing := [name for name in needs if not (shutil.which(name) or importlib.util.find_spec(name))]:
        print(f"| {feature} | | skipped: {missing[0]} is not installed | | |", flush=True)
        return
    try:
        mine, cells = seconds(ours), "– | |"
    except cn.NotReached as error:
        failures.append(feature)
        print(f"| {feature} | not reached: {error} | | | |", flush=True)
        return
    if peer:
        other = theirs.seconds() if isinstance(theirs, Sollya) else seconds(theirs)
        cells = f"{peer} | {duration(other)} | {float(f'{mine / other:.2g}'):,g}×"
    print(f"| {feature} | {duration(mine)} | {cells} |", flush=True)


def duration(value):
    scale, unit = (1e6, "µs") if value < 999e-6 else (1e3, "ms") if value < 0.999 else (1, "s")
    return f"{value * scale:.3g} {unit}"


class Sollya:
    """Statements that Sollya times itself, so that its start does not count. They must leave an interval in r."""

    def __init__(self, statements):
        self.script = f"verbosity = 0!; t = time({{ {statements} }}); print(round(t, D, RN), sup(r) >= 0); quit;"

    def seconds(self):
        runs = [subprocess.run(["sollya"], input=self.script, capture_output=True, text=True) for _ in range(3)]
        results = [run.stdout.split()[-2:] for run in runs]
        if any(result[1:] != ["true"] for result in results):
            sys.exit(f"Sollya failed on {self.script}\n{runs[0].stdout}")
        return min(float(result[0]) for result in results)


def python(*words):
    return lambda: subprocess.run([sys.executable, *words], check=True, capture_output=True)


def command(*words):
    return python("-m", "constructive", *words)


def proved(work, *args, **options):
    """The work, as a function that raises NotReached if its verdict is not "proved"."""

    def run():
        verdict = work(*args, **options)
        if verdict.status != "proved":
            raise cn.NotReached(f"{verdict.status}, {verdict.reason}")

    return run
