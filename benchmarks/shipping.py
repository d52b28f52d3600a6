"""The exported float32 C beside the formula that it replaces, as the table of docs/performance.md.

python benchmarks/shipping.py [--only NAME] [--method compact|fastest] [--compiler clang] [--keep FOLDER]

It needs a C compiler and glibc. With arm-none-eabi-gcc it also gives the size of the code for a Cortex-M4F.
"""

import argparse
import ctypes
import json
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

import constructive as cn
from constructive.exchange import to_c

NATIVE = ["-O3", "-march=native"]
SCALAR = ["-O2", "-fno-tree-vectorize"]
CORTEX = ["-Os", "-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16", "-ffunction-sections"]
POINTS, RUNS = 30_000, 300
EACH = """
#include <math.h>
#include <stddef.h>
void each(size_t count, const float *restrict in, float *restrict y) { for (size_t i_ = 0; i_ < count; i_++) { %s } }
"""
HEADINGS = "Case|Method|Form|Operations|Formula's|Batch|One at a time|libm|libmvec|Worst error|Cortex-M4F|Build"


def timed(source, name, x, command, stem):
    """The least CPU time of many runs, in nanoseconds for a point; and the values."""
    stem.with_suffix(".c").write_text(source)
    # Linked apart, so that -ffast-math does not switch on flush-to-zero for this process.
    subprocess.run([*command, "-fPIC", "-c", f"{stem}.c", "-o", f"{stem}.o"], check=True)
    subprocess.run([command[0], "-shared", f"{stem}.o", "-o", f"{stem}.so", "-lm"], check=True)
    function, y = getattr(ctypes.CDLL(f"{stem}.so"), name), np.empty(len(x), np.float32)
    arguments, times = (ctypes.c_size_t(len(x)), *(ctypes.c_void_p(array.ctypes.data) for array in (x, y))), []
    for _ in range(RUNS):
        start = time.thread_time_ns()
        function(*arguments)
        times.append(time.thread_time_ns() - start)
    return min(times) / len(x), y


def cortex_bytes(source, stem):
    """The code and constants of `net` alone, as a linker leaves them."""
    if not shutil.which("arm-none-eabi-gcc"):
        return "-"
    stem.with_suffix(".c").write_text(source)
    linking = ["-nostdlib", "-Wl,--gc-sections,--entry=net"]
    subprocess.run(["arm-none-eabi-gcc", *CORTEX, *linking, f"{stem}.c", "-o", f"{stem}.elf"], check=True)
    sizes = subprocess.run(["arm-none-eabi-size", f"{stem}.elf"], check=True, capture_output=True, text=True).stdout
    return f"{sizes.splitlines()[1].split()[0]} B"


def row(case, method, compiler, folder):
    """The cells of the case's row, and its three speed-ups."""
    start, n, stem = time.process_time(), len(case["domain"]), str(folder / f"{case['name']}-{method}")
    options = {"rtol": case.get("rtol", 0), "method": method, "precision": "float32"}
    cert = cn.approximate(case["function"], case.get("eps"), case["domain"], **options)
    building, code = time.process_time() - start, to_c(cert, name="net")
    x = np.random.default_rng(0).uniform(cert.domain.low, cert.domain.high, (POINTS, n)).astype(np.float32)
    inputs = "".join(f"float {name} = in[i_ * {n} + {j}]; " for j, name in enumerate(case["domain"]))
    formula = EACH % f"float out; {inputs}{case['c']}; y[i_] = out;"
    batch, y = timed(code, "net_batch", x, [compiler, *NATIVE], Path(stem + "-batch"))
    each, _ = timed(code + EACH % f"net(in + i_ * {n}, y + i_);", "each", x, [compiler, *SCALAR], Path(stem + "-each"))
    libm, _ = timed(formula, "each", x, ["cc", *NATIVE], Path(stem + "-libm"))
    vector, _ = timed(formula, "each", x, ["cc", *NATIVE, "-ffast-math"], Path(stem + "-libmvec"))
    exact = cert.problem.sample(x.astype(float))[:, 0]
    share = (abs(y - exact) / (cert.eps + cert.rtol * abs(exact))).max()
    cells = [case["name"], method, cert.network.extent, cert.cost.operations, cert.formula_cost.operations]
    cells += [*(f"{ns:.2f} ns" for ns in (batch, each, libm, vector)), f"{share:.0%}"]
    cells += [cortex_bytes(code, Path(stem + "-arm")), f"{building:.1f} s"]
    return cells, (libm / batch, vector / batch, libm / each)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="*")
    parser.add_argument("--method", choices=["compact", "fastest"])
    parser.add_argument("--compiler", default="cc")
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    cases = json.loads((Path(__file__).parent / "cases" / "code.json").read_text())
    cases = [case for case in cases if not options.only or case["name"] in options.only]
    print(f"| {HEADINGS.replace('|', ' | ')} |\n" + "|---" * len(HEADINGS.split("|")) + "|")
    means = []
    with tempfile.TemporaryDirectory() as scratch:
        for method in [options.method] if options.method else ["compact", "fastest"]:
            ratios = []
            for case in [case for case in cases if method == "fastest" or case.get("network")]:
                cells, ratio = row(case, method, options.compiler, options.keep or Path(scratch))
                print(f"| {' | '.join(map(str, cells))} |", flush=True)
                ratios.append(ratio)
            if ratios:
                libm, vector, each = map(statistics.geometric_mean, zip(*ratios, strict=True))
                means.append(f"{method}: {libm:.1f}x libm, {vector:.1f}x libmvec, {each:.1f}x libm one at a time")
    print("\nGeometric means of the speed-ups", *means, sep="\n")


if __name__ == "__main__":
    main()
