"""Building, proving and enclosing."""

import functools

import numpy as np
from scipy import integrate, optimize

import constructive as cn
from rows.examples import ACTIVATIONS, CURVE, LINE, PLANE, SURFACE, forward, in_numpy, points_in, sampled_error, sizes
from rows.timing import Sollya, proved, row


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


def specifications():
    def compare(feature, f, domain, eps=None, **options):
        ours = functools.partial(cn.approximate, f, eps, domain, **options)
        row(feature, ours, "Our `approximate` with ε alone", lambda: cn.approximate(f, eps or options["rtol"], domain))

    compare("`approximate`, `rtol`, 1e-3", f"2 + {CURVE}", LINE, rtol=1e-3)
    compare("`approximate`, `require` a slope, 1e-3", CURVE, LINE, 1e-3, require="abs(diff(G - f, x)) <= 0.01")
    compare("`approximate`, `layers=2`, 2 variables, 0.01", SURFACE, PLANE, 0.01, layers=2)


def prove():
    surface = cn.approximate(SURFACE, 1e-3, PLANE)
    for size, cert in [*sizes(), ("2 variables", surface)]:
        domain, count = PLANE if cert is surface else LINE, 10**4 if cert.network.neurons > 1000 else 10**6
        sampling = f"NumPy at {count:,} points, no proof", sampled_error(cert, domain, count)
        row(f"`verify`, {size}", proved(cn.verify, cert.function, cert, cert.eps), *sampling)
        row(f"`verify` without ε, {size}", proved(cn.verify, cert.function, cert), *sampling)
        row(f"`check`, {size}", proved(cert.check), *sampling)


def claims():
    surface, points = cn.approximate(SURFACE, 1e-3, PLANE), points_in(PLANE, 10**6)
    networks, step = {"G": surface}, np.array([1e-6, 0])

    def slopes(points):
        return (forward(surface.network, points + step) - forward(surface.network, points - step)) / (2 * step[0])

    differences = "NumPy's differences at 1,000,000 points, no proof", lambda: slopes(points).max()
    row("`prove`, a network's slope", proved(cn.prove, "abs(diff(G, x)) < 2.2", PLANE, networks=networks), *differences)
    composed = proved(cn.prove, "abs(G(0.9*x, 0.9*y) - G) < 0.25", PLANE, networks=networks)
    sampling = functools.partial(forward, surface.network)
    peer = "NumPy at 1,000,000 points, no proof"
    row(
        "`prove`, a network at two points", composed, peer, lambda: abs(sampling(0.9 * points) - sampling(points)).max()
    )
    search = functools.partial(
        optimize.differential_evolution, lambda x: -slopes(x[None])[0], [*PLANE.values()], seed=0
    )
    ours = functools.partial(cn.maximum, "diff(G, x)", PLANE, networks=networks)
    row("`maximum`, a network's slope", ours, "SciPy's `differential_evolution`, no proof", search)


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
