"""Weighted best polynomials beside Sollya's `remez` and `supnorm`.

    python benchmarks/polynomials.py

Each side finds the polynomial and encloses its error to a relative 1e-6. We prove the lower end for all polynomials
too. Times are processor time without start-up, the best of three. Each of Sollya's runs is a new process at its default
precision, and each of ours has a new name for the variable, so that neither finds an earlier result in a cache.
"""

import re
import sys
import time
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import constructive as cn

sys.path.insert(0, str(Path(__file__).parent / "peers"))
from sollya_peer import sollya

ACCURACY = 1e-6
TIMEOUT = 60


class Case(NamedTuple):
    f: str
    degree: int | list[int]
    low: str
    high: str
    weight: str = "1/f"


CASES = [
    Case("exp(x)", 5, "-0.35", "0.35"),
    Case("exp(x)", 10, "0", "5"),
    Case("exp(x)", 12, "-0.35", "0.35"),
    Case("exp(x)", 25, "-1", "1"),
    Case("sqrt(x)", 8, "0.25", "1"),
    Case("log(x)", 15, "2", "4"),
    Case("cos(x)", [0, 2, 4, 6, 8], "0", "0.8"),
    Case("sin(x)", [1, 3, 5, 7], "2^-20", "0.8"),
    Case("sin(x)", [1, 3, 5, 7, 9, 11, 13], "2^-20", "0.8"),
    Case("atan(x)", list(range(1, 22, 2)), "2^-20", "1"),
    Case("erf(x)", 14, "0.5", "3"),
    Case("tanh(x)", 20, "0.1", "4"),
    Case("exp(x)", 8, "-1", "1", "1 + x^2"),
    Case("log(1 + x)", 12, "0", "1", "exp(-3*x)"),
]


def ours(case, name):
    f, weight = (re.sub(r"\bx\b", name, text) for text in (case.f, case.weight))
    start = time.process_time()
    best = cn.best_polynomial(f, case.degree, {name: (case.low, case.high)}, weight=weight, rtol=ACCURACY)
    return time.process_time() - start, float(best.upper)


def theirs(case):
    """Sollya's `remez` makes p·w − g least, and its `supnorm` has a mode of its own for the relative error."""
    powers = f"[|{', '.join(map(str, case.degree))}|]" if isinstance(case.degree, list) else case.degree
    if case.weight == "1/f":
        steps = f"p = remez(1, {powers}, d, 1/f, {ACCURACY}); r = supnorm(p, f, d, relative, {ACCURACY});"
    else:
        steps = f"w = {case.weight}; p = remez(f*w, {powers}, d, w, {ACCURACY});"
        steps += f"r = supnorm(0, w*(p - f), d, absolute, {ACCURACY});"
    script = f'verbosity = 0!; f = {case.f}; d = [{case.low}; {case.high}]; {steps} print("error", sup(r));'
    output, seconds = sollya(script, TIMEOUT)
    error = re.search(r"error (\d\S*)", output)
    return seconds, float(error[1]) if error else None


def main():
    for weight in ("1/f", "1 + x"):  # the imports
        ours(Case("2 + sin(x)", 16, "0", "1", weight), "t")
    start_up = min(sollya("", TIMEOUT)[1] for _ in range(5))
    print("| f | Powers | Range | Weight | Least error | Ours | Sollya |\n|---|---|---|---|---|---|---|")
    ratios = []
    for case in CASES:
        seconds, error = min(ours(case, name) for name in "xyz")
        runs = [theirs(case)]
        runs += [theirs(case) for _ in range(2 if runs[0][0] < 2 else 0)]
        if (their_error := runs[0][1]) is None:
            ratio = "no bound"
        elif abs(their_error / error - 1) > 10 * ACCURACY:
            ratio = f"its error is {their_error:.6g}"
        else:
            ratios.append((min(run[0] for run in runs) - start_up) / seconds)
            ratio = f"{ratios[-1]:.1f}×"
        powers = (
            f"≤ {case.degree}"
            if isinstance(case.degree, int)
            else "{}, {}, …, {}".format(*case.degree[:2], case.degree[-1])
        )
        cells = (
            case.f,
            powers,
            f"[{case.low}, {case.high}]",
            case.weight,
            f"{error:.2g}",
            f"{1000 * seconds:.0f} ms",
            ratio,
        )
        print(f"| {' | '.join(cells)} |", flush=True)
    print(f"| Geometric mean | | | | | | {geometric_mean(ratios):.1f}× |")


if __name__ == "__main__":
    main()
