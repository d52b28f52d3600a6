"""Each feature beside what a user would do instead, in one run, on one thread.

    python benchmarks/features.py [--only GROUP ...] [--cpu]

A ratio above 1 means that we are slower. Each time is the best of several, unless one run is long. A peer marked
"no proof" does a smaller job: it samples or fits, and guarantees nothing. One that is not installed is skipped.
"""

import argparse
import contextlib
import functools
import importlib.util
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from scipy import integrate, optimize, special
from threadpoolctl import threadpool_limits

import constructive as cn
from constructive import exchange, plot, theory

CURVE, LINE = "exp(-x/2)*cos(3*x)", {"x": (0, 4)}
SURFACE, PLANE = "log(2 + x*y)*cos(2*x - y)", {"x": (-1, 1), "y": (-1, 1)}
ACTIVATIONS = {
    "logistic": lambda t: 1 / (1 + np.exp(-t)),
    "tanh": np.tanh,
    "atan": np.arctan,
    "erf": special.erf,
    "ramp": lambda t: np.clip(t, 0, 1),
    "t/(1 + abs(t))": lambda t: t / (1 + np.abs(t)),
}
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


@functools.cache
def certificate(size):
    if size == "small":
        return cn.approximate(CURVE, 1e-4, LINE)
    return cn.approximate(CURVE, 2e-4, LINE, method="staircase")


def sizes():
    return [(f"{cert.network.neurons:,} neurons", cert) for cert in map(certificate, ("small", "large"))]


def in_numpy(formula, domain):
    """The formulas here are our own, and Python's once ^ is replaced."""
    code = compile(formula.replace("^", "**"), "the formula", "eval")
    return lambda points: eval(code, vars(np), dict(zip(domain, points.T, strict=True)))


def points_in(domain, count):
    low, high = np.array(list(domain.values()), float).T
    return np.random.default_rng(0).uniform(low, high, (count, len(domain)))


def forward(network, points):
    """Plain NumPy, in blocks that stay in cache."""
    if len(points) > (step := 1 + 2**16 // network.neurons):
        return np.concatenate([forward(network, points[i : i + step]) for i in range(0, len(points), step)])
    if isinstance(network, cn.RBFNetwork):
        units = np.exp(-0.5 * (((points[:, None] - network.centres) / network.widths) ** 2).sum(axis=2))
    else:
        units = ACTIVATIONS[network.activation](points @ network.weights.T + network.biases)
    return units @ network.coefficients + network.offset


def sampled_error(cert, domain, count):
    f, points = in_numpy(cert.function, domain), points_in(domain, count)
    return lambda: np.abs(forward(cert.network, points) - f(points)).max()


def start():
    numpy = "`import numpy`", python("-c", "import numpy")
    row("`import constructive`", python("-c", "import constructive"), *numpy)
    row("`from constructive import approximate`", python("-c", "from constructive import approximate"), *numpy)
    row("`constructive --help`", command("--help"), *numpy)


def build():
    def perceptron(f, domain):
        from sklearn.neural_network import MLPRegressor

        points = points_in(domain, 500)
        model = MLPRegressor(
            hidden_layer_sizes=20, activation="tanh", solver="lbfgs", alpha=0, tol=0, max_iter=500, random_state=0
        )
        model.fit(points, in_numpy(f, domain)(points))

    def compare(feature, f, eps, domain, **options):
        ours = functools.partial(cn.approximate, f, eps, domain, **options)
        row(feature, ours, "`MLPRegressor`, 20 units, 500 steps, no proof", lambda: perceptron(f, domain), ["sklearn"])

    for method in ("compact", "staircase", "rbf"):
        compare(f"`approximate`, {method}, 1 variable, 1e-3", CURVE, 1e-3, LINE, method=method)
        compare(f"`approximate`, {method}, 2 variables, 0.03", SURFACE, 0.03, PLANE, method=method)
    for activation in list(ACTIVATIONS)[1:]:
        compare(f"`approximate`, {activation}, 1e-3", CURVE, 1e-3, LINE, activation=activation)
    compare("`approximate`, 1 variable, 1e-9", CURVE, 1e-9, LINE)
    compare("`approximate`, 2 variables, 1e-3", SURFACE, 1e-3, PLANE)
    compare("`approximate`, `where`, 1e-3", SURFACE, 1e-3, PLANE, where="x^2 + y^2 <= 1")
    compare("`approximate`, float32, 1e-3", CURVE, 1e-3, LINE, precision="float32")


def prove():
    surface = cn.approximate(SURFACE, 1e-3, PLANE)
    for size, cert in [*sizes(), ("2 variables", surface)]:
        domain, count = PLANE if cert is surface else LINE, 10**4 if cert.network.neurons > 1000 else 10**6
        sampling = f"NumPy at {count:,} points, no proof", sampled_error(cert, domain, count)
        row(f"`verify`, {size}", proved(cn.verify, cert.function, cert, cert.eps), *sampling)
        row(f"`verify` without ε, {size}", proved(cn.verify, cert.function, cert), *sampling)
        row(f"`check`, {size}", proved(cert.check), *sampling)


def norms():
    for f, p, high, bits in [
        ("exp(x)*cos(3*x)", "1 + x - 4*x^2", 1, 20),
        ("exp(x)*cos(3*x)", "1 + x - 4*x^2", 1, 100),
        ("sin(40*x)*exp(-x)", "x/9", 4, 20),
        ("exp(x)", "1 + x + x^2/2 + x^3/6 + x^4/24 + x^5/120 + x^6/720", 2**-8, 20),
    ]:
        ours = functools.partial(cn.sup_norm, f"{f} - ({p})", {"x": (0, high)}, rtol=2.0**-bits)
        theirs = Sollya(f"r = supnorm({p}, {f}, [0; {high}], absolute, 2^-{bits});")
        row(f"`sup_norm`, {f} less a polynomial, {bits} bits", ours, "Sollya's `supnorm`", theirs, ["sollya"])
    for f, domain in [("2 + " + CURVE, LINE), ("2 + " + SURFACE, PLANE)]:
        g, box, size = in_numpy(f, domain), list(domain.values()), f"{len(domain)}-D"
        for norm, sign in [(cn.sup_norm, -1), (cn.inf_norm, 1)]:
            search = functools.partial(optimize.differential_evolution, lambda x, s=sign, g=g: s * g(x), box, seed=0)
            peer = "SciPy's `differential_evolution`, no proof"
            row(f"`{norm.__name__}`, {size}", functools.partial(norm, f, domain), peer, search)
        square = functools.partial(integrate.nquad, lambda *x, g=g: g(np.array(x)) ** 2, box)
        row(f"`rms_norm`, {size}", functools.partial(cn.rms_norm, f, domain), "SciPy's `nquad`, no proof", square)


def polynomials():
    for f, degree in [(CURVE, 5), (CURVE, 12), ("log(2 + x)", 25), ("exp(x)", 20), ("exp(x)", 40)]:
        ours = functools.partial(cn.best_polynomial, f, degree, {"x": (0, 1)})
        theirs = Sollya(
            f"prec = 300!; p = remez({f}, {degree}, [0; 1], 1, 1e-6); r = supnorm(p, {f}, [0; 1], absolute, 1e-6);"
        )
        row(f"`best_polynomial`, {f}, degree {degree}", ours, "Sollya's `remez` and `supnorm`", theirs, ["sollya"])


def laws():
    from hypothesis import strategies

    for name, distance, draws in [
        ("`abs` on integers", lambda a, b: abs(a - b), strategies.integers()),
        ("`sup_distance` on formulas", theory.sup_distance, theory.strategies.formulas()),
    ]:
        *_, triangle = theory.metric_laws(distance, draws)
        empty = theory.Law("nothing", "0 ≤ 1", strategies.tuples(draws, draws, draws), lambda *_: theory.at_most(0, 1))
        ours, drawing = functools.partial(triangle.run, 50), functools.partial(empty.run, 50)
        row(f"The triangle law, {name}, 50 draws", ours, "Drawing the examples, no proof", drawing)


def estimators():
    from sklearn.cluster import KMeans
    from sklearn.datasets import make_friedman1
    from sklearn.kernel_approximation import Nystroem
    from sklearn.linear_model import RidgeClassifierCV, RidgeCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    from constructive import learn

    for count in (500, 50_000):
        X, y = make_friedman1(count, noise=1, random_state=0)
        for ours, ridge, target in [
            (cn.RBFRegressor(), RidgeCV(), y),
            (cn.RBFClassifier(), RidgeClassifierCV(), y > 14),
        ]:
            theirs, name = make_pipeline(StandardScaler(), Nystroem(random_state=0), ridge), type(ours).__name__
            for step, data in [("fit", (X, target)), ("predict", (X,))]:
                mine, other = (functools.partial(getattr(model, step), *data) for model in (ours, theirs))
                row(f"`{name}.{step}`, {count:,} rows", mine, f"`Nystroem` and `{type(ridge).__name__}`", other)
        fixed = functools.partial(cn.RBFRegressor(centres="random", width=2.0).fit, X, y)
        theirs = functools.partial(make_pipeline(StandardScaler(), Nystroem(random_state=0), RidgeCV()).fit, X, y)
        row(f"`RBFRegressor.fit`, random centres, set width, {count:,} rows", fixed, "`Nystroem` and `RidgeCV`", theirs)
        steps = functools.partial(learn.kmeans_steps, X, 20, max_iter=20)
        lloyd = functools.partial(KMeans(20, init=X[:20], n_init=1, max_iter=20, tol=0).fit, X)
        row(f"`kmeans_steps`, {count:,} rows", lambda steps=steps: list(steps()), "`KMeans`", lloyd)


def files():
    for size, cert in sizes():
        network = cert.network
        arrays = {name: getattr(network, name) for name in ("weights", "biases", "coefficients", "offset")}

        def dump(arrays=arrays):
            with open("plain.json", "w") as file:
                file.write(json.dumps({name: array.tolist() for name, array in arrays.items()}))
                file.flush()
                os.fsync(file.fileno())

        def read():
            return [np.array(value) for value in json.loads(Path("plain.json").read_text()).values()]

        row(f"`save`, {size}", functools.partial(cert.save, "cert.json"), "`json` and `fsync`", dump)
        row(f"`load`, {size}", lambda: cn.load("cert.json"), "`json`", read)
        verify = proved(cn.verify, CURVE, cert, cert.eps)
        for suffix in [".c", ".py", ".onnx", ".tex", ".v"][: 5 if network.neurons <= 500 else 4]:
            export = functools.partial(cert.export, f"net{suffix}")
            row(f"`export`, {suffix}, {size}", export, "Our `verify`", verify, ["onnx"] * (suffix == ".onnx"))
        np.savez("net.npz", **arrays)
        row(f"`from_npz`, {size}", lambda: exchange.from_npz("net.npz"), "`np.load`", lambda: dict(np.load("net.npz")))
        session = functools.partial(importlib.import_module, "onnxruntime")
        theirs = "An onnxruntime session", lambda session=session: session().InferenceSession("net.onnx")
        row(f"`from_onnx`, {size}", lambda: exchange.from_onnx("net.onnx"), *theirs, ["onnx", "onnxruntime"])


def models():
    from sklearn.neural_network import MLPRegressor

    points = points_in(PLANE, 50)
    for units in (10, 10_000):
        model = MLPRegressor(hidden_layer_sizes=units, activation="tanh", max_iter=1).fit(points, points[:, 0])
        row(f"`from_sklearn`, {units:,} neurons", functools.partial(exchange.from_sklearn, model))
    for size, cert in sizes():
        module = functools.cache(functools.partial(exchange.to_torch, cert))
        verify = "Our `verify`", proved(cn.verify, CURVE, cert, cert.eps)
        row(f"`to_torch`, {size}", functools.partial(exchange.to_torch, cert), *verify, ["torch"])
        row(f"`from_torch`, {size}", lambda module=module: exchange.from_torch(module()), needs=["torch"])


def plots():
    from matplotlib.figure import Figure

    def by_hand(cert, domain):
        axes = [np.linspace(*ends, 2000 if len(domain) == 1 else 200) for ends in domain.values()]
        grid = np.stack(np.meshgrid(*axes), axis=-1)
        points, figure = grid.reshape(-1, len(domain)), Figure(layout="constrained")
        f, g = in_numpy(cert.function, domain)(points), forward(cert.network, points)
        for panel, values in zip(figure.subplots(3), (f, g, g - f), strict=True):
            if len(domain) == 1:
                panel.plot(points, values)
            else:
                figure.colorbar(panel.imshow(values.reshape(grid.shape[:2])))
        figure.savefig("plain.png")

    surface = cn.approximate(SURFACE, 1e-3, PLANE)
    for size, cert in [*sizes(), ("2 variables", surface)]:
        theirs = functools.partial(by_hand, cert, PLANE if cert is surface else LINE)
        row(f"`plot`, {size}", functools.partial(plot.save, cert, "plot.png"), "Matplotlib, no proof", theirs)


def evaluate():
    small, large = certificate("small"), certificate("large")
    jobs = [(small, LINE, 1), (small, LINE, 10**7), (large, LINE, 1), (large, LINE, 10**3)]
    jobs += [(cn.approximate(CURVE, 1e-2, LINE, activation=name), LINE, 10**6) for name in list(ACTIVATIONS)[1:]]
    jobs += [(cn.approximate(SURFACE, 1e-2, PLANE, method="rbf"), PLANE, 10**6)]
    jobs += [(cn.approximate(SURFACE, 1e-2, PLANE, where="x^2 + y^2 <= 2"), PLANE, count) for count in (1, 10**6)]
    for cert, domain, count in jobs:
        network, points = cert.network, points_in(domain, count)
        kind = getattr(network, "activation", "Gaussian") + ", `where`" * bool(cert.domain.where)
        size = f"{kind}, {network.neurons:,} neurons, {count:,} point{'s' * (count > 1)}"
        numpy = "NumPy", functools.partial(forward, network, points)
        row(f"`cert(x)`, {size}", functools.partial(cert, points), *numpy)
        if domain is LINE and kind == "logistic":
            row(f"`network(x)`, {size}", functools.partial(network, points), *numpy)


def long_sums():
    for terms in (500, 5000):
        f = " + ".join(f"cos({k / terms * 5}*x + {k})/{k}" for k in range(1, terms + 1))
        k, x = np.arange(1, terms + 1), points_in({"x": (0, 1)}, 1000)
        numpy = "NumPy at 1,000 points, no proof", lambda k=k, x=x: (np.cos(k / len(k) * 5 * x + k) / k).sum(axis=1)
        built = []
        row(f"`approximate`, a sum of {terms:,} terms", lambda f=f, b=built: b.append(cn.approximate(f, 1e-3)), *numpy)
        if built:
            row(f"`check`, a sum of {terms:,} terms", proved(built[0].check), *numpy)
        row(f"`sup_norm`, a sum of {terms:,} terms", functools.partial(cn.sup_norm, f), *numpy)


def commands():
    small, large = certificate("small"), certificate("large")
    small.save("small.json")
    large.save("large.json")
    numpy, scipy, pyplot = (
        (f"`import {module}`", python("-c", f"import {module}"))
        for module in ("numpy", "scipy.optimize", "matplotlib.pyplot")
    )
    curve = [CURVE, "--domain", "x=0:4"]
    row("`constructive build`", command("build", *curve, "--eps", "1e-4"), *scipy)
    row("`constructive build`, staircase", command("build", *curve, "--eps", "1e-2", "--method", "staircase"), *scipy)
    row("`constructive norm`", command("norm", *curve), *scipy)
    row("`constructive laws`, one law", command("laws", "sup-triangle", "--examples", "20"), *scipy)
    for size in ("small", "large"):
        file = f"{size}.json"
        row(f"`constructive check`, {size}", command("check", file), *numpy)
        row(f"`constructive verify`, {size}", command("verify", CURVE, "--network", file, "--eps", "2e-4"), *numpy)
        row(f"`constructive export`, C, {size}", command("export", file, "-o", "net.c"), *numpy)
        row(f"`constructive plot`, {size}", command("plot", file, "-o", "plot.png"), *pyplot)


GROUPS = [
    start,
    build,
    prove,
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
    global clock
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=[group.__name__ for group in GROUPS])
    parser.add_argument("--cpu", action="store_true", help="processor time, without the checker's workers")
    options = parser.parse_args()
    clock = cpu_time if options.cpu else time.perf_counter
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
    if failures:
        sys.exit(f"not reached: {'; '.join(failures)}")


if __name__ == "__main__":
    main()
