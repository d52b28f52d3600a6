"""Random specifications, built by every method. Each certificate, and its compiled C, is held to python-flint.

    python campaign/specifications.py --claims 500

Then the claim is tightened to just below what was seen, and neither engine may prove that.
A build is cut short by processor time, so a slower machine gets fewer certificates.
"""

import ctypes
import functools
import itertools
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parent))
sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import differential
import examples
import forms
import oracle
from derivatives import ExpressionTruth, points_to_try
from examples import Patience, pick
from runner import Fault, main, require, trial_of
from truth import Truth, joints, peaks

from constructive import Certificate, load
from constructive.builders import build
from constructive.checker import check
from constructive.claims.claim import requirements_on
from constructive.claims.network import RBFNetwork
from constructive.claims.problem import Problem
from constructive.errors import InputError, NotReached
from constructive.prover import certify
from constructive.runtime.budget import Deadline

BUILDER_SECONDS = 1
CHECKER_LOOKS = 3000
PROVER_WORK = 0.1
METHODS = [{"method": "fastest"}] * 8 + [{"method": "polynomial"}] * 3 + [{"layers": 2}] * 2
METHODS += [{}, {}, {"activation": "tanh"}, {"activation": "erf"}, {"method": "rbf"}, {"method": "staircase"}]
SHARES = [1e-2, 1e-3, 1e-4]  # The tolerance is one of these times the size of f.
FINE_SHARES = {"float32": [2e-5, 2e-6], "float64": [1e-7, 1e-12]}  # for the methods that come close to their rounding
RANGES = [(0, 1), (0, 1), (-1, 1), ("0.1", "0.7"), ("-1/3", "pi/2"), (1, 2), ("0.01", 4), (100, 101)]
# Around a random formula: as it is, of one sign, over a wide range, or with a spike that samples are likely to miss.
SHAPES = ("{f} + sin(2*x)", "{f}*exp({z}/3)", "2 + sin({f} + {z})", "exp(4*sin({f}) - 3*{z})", "1e-9*({f} + x^2)")
SHAPES += ("sqrt(abs(x))/(2 + cos({f}))", "abs(x)^2.5*(2 + sin({f}))")
SHAPES += ("{f} + cos(x) + {spike}*exp(-((x - 0.3)*1e4)^2)",)
# No short polynomial is near these, so the method fastest needs its tables, quotients and links.
ROUGH = ("abs(x - 0.5) + sin({f})", "abs(x - 0.25)*cos(9*x + sin({f}))", "(2 + sin({f}))/(0.02 + (x - 0.4)^2)")
ROUGH += ("abs(x)^0.7*(2 + tanh({f}))", "exp(sin({f}) - 9*x^2)", "log(1e-3 + x^2) + atan({f})")
ROUGH_RANGES = [(0, 1), (-1, 1), ("-1/3", "pi/2"), ("0.01", 4), ("0.001", 2)]
MARKS = (0, 0.3, 0.5)  # where the formulas have their seams, kinks and spikes
COMPILER = shutil.which("cc")
FLAGS = (["-O1", "-ffp-contract=off"], ["-O3", "-ffp-contract=fast", "-march=native"])


class ProcessorTime(Deadline):
    """A deadline that does not depend on what else the machine is doing."""

    @property
    def left(self):
        return self.end - time.process_time()

    def within(self, seconds):
        return ProcessorTime(min(self.end, time.process_time() + seconds))


def random_problem(rng, share, is_rough):
    """A problem, and texts for flint that equal its formulas. `share` is the tolerance, as a share of f."""
    names = "xy"[: pick(rng, [1, 1, 1, 2]) if share > 1e-5 else 1]
    shapes, ranges = (ROUGH, ROUGH_RANGES) if is_rough else (SHAPES, RANGES)
    pairs = []
    for _ in range(pick(rng, [1] * 7 + [2])):
        if differential.is_closed(rng):
            inner = examples.twins(rng, names, 0, may_jump=False)
        else:
            inner = [examples.formula_text(rng, names, rng.integers(3), extreme=0)] * 2
        shape = pick(rng, shapes)
        pairs.append([shape.format(f=text, z=names[-1], spike=f"{3 * share:.1e}") for text in inner])
    texts, twins = zip(*pairs, strict=True)
    where = [pick(rng, differential.WHERE).format("x", names[-1])] if rng.random() < 0.1 else []
    return Problem.of(texts if len(texts) > 1 else texts[0], {name: pick(rng, ranges) for name in names}, where), twins


def random_requirement(rng, problem, points, share):
    """An expression in G and {f}, and a limit above it that a network may well keep to."""
    domain, f = problem.domain, problem.sample(points)
    room = share * abs(f).max()
    place = ", ".join(f"{x:.17g}" for x in points[-1])
    options = [
        ("abs(diff(G - {f}, x))", 30 * room / (domain.high[0] - domain.low[0])),
        ("{f} - G", 0),
        ("G", f.max()),
        (f"abs(G({place}) - ({f[-1, 0]:.17g}))", room / 100),
        ("-diff(G, x)", 0),
    ]
    expression, limit = pick(rng, options)
    return expression, Fraction(f"{limit:.6g}")


def random_points(rng, domain):
    """Corners and marks, and then many others."""
    marks = [np.clip([low, high, *MARKS], low, high) for low, high in zip(domain.low, domain.high, strict=True)]
    marked = np.unique(list(itertools.product(*marks)), axis=0)
    points = np.vstack([marked, rng.uniform(domain.low, domain.high, (3000, len(domain)))])
    return points[domain.seems_to_hold(points)]


def random_tolerance(rng, f, share):
    """The eps and rtol for these samples of f."""
    sizes = abs(f).max(axis=0, initial=0)
    if not (np.isfinite(sizes).all() and sizes.all()):
        raise InputError("f has no size by which to choose a tolerance")
    eps = tuple(Fraction(f"{share * size:.1e}") for size in sizes)
    if rng.random() >= 0.4:
        return eps, ()
    has_no_zero = (f * np.sign(f[0]) > sizes / 1e6).all()
    floor = 0 if has_no_zero else pick(rng, [Fraction(1, 1000), 1])
    return tuple(floor * e for e in eps), (Fraction(str(share)),) * len(eps)


def put_claims(rng, counts, show):
    counts["claims"] += 1
    options = {"precision": pick(rng, ["float32", "float64"]), **pick(rng, METHODS)}
    method, precision = options.get("method"), options["precision"]
    shares = SHARES + (FINE_SHARES[precision] if method in ("fastest", "polynomial") else [])
    share = 0.03 if method == "staircase" else pick(rng, shares)
    is_rough = method == "fastest" and rng.random() < 0.8
    problem, twins = random_problem(rng, share, is_rough)
    points = random_points(rng, problem.domain)
    eps, rtol = random_tolerance(rng, problem.sample(points), share)
    has_requirement = len(eps) == 1 and not is_rough and rng.random() < 0.4
    requirements = [random_requirement(rng, problem, points, share)] if has_requirement else []
    options |= {"rtol": rtol, "require": tuple(itertools.starmap(requirement_text, requirements))}
    show(problem.function, problem.domain, eps, options)
    try:
        cert = Certificate(*build(problem, eps, **options, deadline=ProcessorTime().within(BUILDER_SECONDS)))
    except NotReached as error:
        show(error)
        counts["specifications not reached"] += 1
        return
    show(cert)
    claim = cert.claim
    stated = (claim.problem, claim.eps, claim.rtol, claim.arithmetic, len(claim.require))
    require(stated == (problem, eps, rtol, precision, len(requirements)), "another claim was proved")
    kinds = [*forms.parts_of(claim.network), precision, *(name for name in ("rtol", "require") if options[name])]
    counts.update(["certificates", *(f"certificates with {kind}" for kind in kinds)])
    try:
        examine(rng, cert, twins, points, counts, show)
        for expression, limit in requirements:
            examine_requirement(rng, cert, twins[0], expression, limit, counts)
    except InputError as error:
        raise Fault(f"a certificate that was just built is refused: {error}") from error


def requirement_text(expression, limit):
    return f"{expression.format(f='f')} <= {limit}"


def examine(rng, cert, twins, points, counts, show):
    """Hold each way to evaluate the certificate to its claim, and then tighten the claim."""
    claim, network, domain = cert.claim, cert.claim.network, cert.domain
    truth = Truth(claim.problem, twins, network, "exact")
    points = np.vstack([*joints(rng, network, domain), points])
    with tempfile.TemporaryDirectory() as folder:
        cert.save(Path(folder, "saved.json"))
        loaded = load(Path(folder, "saved.json"))
        require(loaded == cert, "the saved certificate is another")
        ways = {
            "the exact network": lambda x: [oracle.outputs(network, list(truth.clamped(p).values())) for p in x],
            "cert(x)": lambda x: loaded(x).reshape(len(x), -1),
            "cert(x) at one point": lambda x: [np.ravel(loaded(p)) for p in x],
        }
        # The C may have coarser activations than the claim's arithmetic, so the tightening cannot rest on its errors.
        if claim.arithmetic == "float32" and not isinstance(network, RBFNetwork):
            ways["float32"] = lambda x: [examples.in_float32(network, p, sum) for p in x]
        tried = worst_points(rng, claim, claim.arithmetic, network.sample, points)
        seen = np.max([largest_shares(truth, claim, way, evaluate, tried) for way, evaluate in ways.items()], axis=0)
        show("shares of the tolerance:", seen.astype(float))
        counts["certificates in which no error is seen"] += not seen.any()
        if COMPILER:
            examine_c(rng, loaded, truth, points, Path(folder), counts, show)

    outcome = check(loaded.claim, loaded.splits, Patience(CHECKER_LOOKS))
    require(outcome.status != "refuted", f"the checker refutes the certificate: {outcome}")
    is_cut_short = outcome.reason.startswith("the time ran out")
    counts["checks cut short" if is_cut_short else f"checks {outcome.status}"] += 1
    output = int(rng.integers(network.outputs))
    if seen[output]:
        factor = seen[output] * (1 - pick(rng, [Fraction(1, 10**12), Fraction(1, 10**6), Fraction(1, 1000)]))
        require_unproved(tightened(claim, output, factor), cert.splits, counts)


def examine_c(rng, cert, truth, points, folder, counts, show):
    """Export in the certificate's precision, or at times in the other. Hold the code to the claim that it states."""
    precision = cert.arithmetic if rng.random() < 0.7 else pick(rng, ["float32", "float64"])
    try:
        stated = cert.export(folder / "network.c", precision=precision)
    except NotReached as error:
        require(precision != cert.arithmetic, f"the certificate cannot be exported: {error}")
        return
    require((stated.eps, stated.rtol) == (cert.claim.eps, cert.claim.rtol), "the export states another tolerance")
    command = [COMPILER, *pick(rng, FLAGS), "-shared", "-fPIC", "network.c", "-o", "network.so"]
    subprocess.run(command, cwd=folder, check=True)
    library = ctypes.CDLL(folder / "network.so")

    def run(x, in_a_batch=True):
        x, y = np.ascontiguousarray(x, precision), np.empty((len(x), stated.network.outputs), precision)
        if in_a_batch:
            library.network_batch(ctypes.c_size_t(len(x)), x.ctypes, y.ctypes)
        else:
            for point, values in zip(x, y, strict=True):
                library.network(point.ctypes, values.ctypes)
        return y.astype(float)

    tried = worst_points(rng, stated, precision, run, points)
    show("shares in C:", largest_shares(truth, stated, f"the batch in {precision} C", run, tried).astype(float))
    largest_shares(truth, stated, f"one point in {precision} C", functools.partial(run, in_a_batch=False), tried)
    counts[f"C files in {precision}"] += 1


def worst_points(rng, claim, precision, evaluate, points):
    """The first few points, which are special, and those where the error seems to take most of the tolerance."""
    problem, domain = claim.problem, claim.problem.domain

    def shares(x):
        f = problem.sample(x)
        return (evaluate(x) - f) / (np.array(claim.eps, float) + np.array(claim.rtols, float) * abs(f))

    highest = points[np.argsort(-abs(shares(points)).max(axis=1))[:6]]
    tried = np.vstack([points[:20], highest, *peaks(rng, domain, shares, len(claim.eps), points)])
    if claim.network.has_allowance:  # The claim then speaks of the point that the code receives.
        tried = tried.astype(precision).astype(float)
    return tried[((domain.low <= tried) & (tried <= domain.high)).all(axis=1) & domain.seems_to_hold(tried)]


def largest_shares(truth, claim, way, evaluate, points):
    """For each output, a share of the tolerance that the error certainly reaches. It is a fault if that is over 1."""
    largest = np.full(len(claim.eps), Fraction(0))
    points = np.array([point for point in points if all(g >= 0 for g in truth.at(point)[1])])
    for point, values in zip(points, evaluate(points) if len(points) else [], strict=True):
        try:
            exact = oracle.values(truth.problem.formulas, truth.clamped(point))
        except oracle.Undefined:  # This is 0/0, since `truth.at` has not objected.
            continue
        for k, (g, f) in enumerate(zip(map(oracle.ball, values), exact, strict=True)):
            eps, rtol, bound = map(oracle.ball, (claim.eps[k], claim.rtols[k], claim.bound[k]))
            tolerance = eps + rtol * abs(f) if claim.rtols[k] else bound
            require(not tolerance > bound, f"the tolerance exceeds the bound at {point.tolist()}")
            share = abs(g - f) / tolerance
            is_false = abs(g - f) > tolerance or (f.is_finite() and not g.is_finite())
            require(not is_false, f"{way} errs by {float(share)} of the tolerance at {point.tolist()}")
            if share.is_finite() and share > 1e-6:
                largest[k] = max(largest[k], Fraction(float(share)))
    return largest


def tightened(claim, output, factor):
    """The claim with this output's tolerance multiplied by the factor, and no requirements."""

    def scaled(values):
        return tuple(type(x)(Fraction(x) * factor) if k == output else x for k, x in enumerate(values))

    if claim.rtols[output]:
        return replace(claim, eps=scaled(claim.eps), rtol=scaled(claim.rtol), require=())
    return replace(claim, bound=scaled(claim.bound), require=())


def examine_requirement(rng, cert, twin, expression, limit, counts):
    """Hold the requirement to flint's series, and then lower its limit to just below what was seen."""
    claim = cert.claim
    problem = requirements_on(claim.network, claim.problem, claim.require).problem
    truth = ExpressionTruth(problem, expression.format(f=f"({twin})"), {"G": claim.network})
    smaller, larger = problem.formulas
    for point in points_to_try(rng, replace(problem, formulas=(smaller - larger,))):
        truth.at(point)
    reached = truth.highest(0, (1,))
    require(not reached > oracle.ball(limit), f"{claim.require[0]} fails: the left side reaches {float(reached)}")
    if reached.is_finite():
        lowered = Fraction(float(reached) - pick(rng, [1e-9, 1e-3]) * max(abs(float(reached)), 1e-20))
        require_unproved(replace(claim, require=(requirement_text(expression, lowered),)), cert.splits, counts)


def require_unproved(claim, splits, counts):
    """Put a claim that is known to be false to both engines."""
    limits = tuple(e if r else Fraction(b) for e, r, b in zip(claim.eps, claim.rtols, claim.bound, strict=True))
    options = {"rtol": claim.rtol, "require": claim.require, "spare": 0, "most_work": PROVER_WORK}
    attempt, _ = certify(claim.problem, claim.network, limits, claim.arithmetic, Patience(), **options)
    outcomes = {"prover": attempt.outcome, "checker": check(claim, splits, Patience(CHECKER_LOOKS))}
    for engine, outcome in outcomes.items():
        require(outcome.status != "proved", f"{engine}: false proof of a tightened claim, {outcome}")
        counts[f"tightened claims: {engine} {outcome.status}"] += 1


trial = functools.partial(trial_of, put_claims)

if __name__ == "__main__":
    sys.exit(main(trial, __doc__))
