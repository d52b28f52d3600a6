"""The claim as a Coq theorem with a CoqInterval script, for a network of one variable.

Coq's functions are total: x/0 is 0, and Rpower 0 y is 1. So a formula is written only with functions that
agree with ours wherever ours is defined (proofs/export.md).
"""

from __future__ import annotations

import math
from fractions import Fraction
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from constructive.activation import activation_formula
from constructive.domain import Domain
from constructive.errors import InputError, NotReached
from constructive.exchange.proved import Export, Format, Precision, comment, prepare
from constructive.formula import Formula
from constructive.formula.printer import brief
from constructive.formula.tree import apply, fold
from constructive.network import AnyNetwork, Network
from constructive.problem import Problem
from constructive.prove import require_defined
from constructive.prove.allowance import argument_range

if TYPE_CHECKING:
    from constructive.certificate import Certificate

_TERMS = {"add": "({} + {})", "sub": "({} - {})", "mul": "({} * {})", "div": "({} / {})", "neg": "(- {})"}
_TERMS |= {name: f"({name} {{}})" for name in ("sqrt", "exp", "sin", "cos", "tan", "atan", "sinh", "cosh", "tanh")}
_TERMS |= {"variable": "x", "pi": "PI", "abs": "(Rabs {})", "min": "(Rmin {} {})", "max": "(Rmax {} {})"}
_TERMS |= {"log": "(ln {})", "log1p": "(ln (1 + {}))", "log2": "(ln {} / ln 2)", "log10": "(ln {} / ln 10)"}
_TERMS |= {"expm1": "(exp {} - 1)", "asin": "(arcsin {})", "acos": "(PI / 2 - arcsin {})"}
_TERMS |= {"pow": "(Rpower {} {})", "cbrt": "(Rpower {} (1 / 3))"}
_MISSING = {
    "erf": "CoqInterval has no erf",
    "limit": "Coq takes 0/0 for 0, not for the limit",
    "xlogx": "CoqInterval cannot take the limit of u*log(u)",
}

_PRELUDE = """\
From Coq Require Import Reals Lra.
From Interval Require Import Tactic.
Open Scope R_scope.
"""
_ARCSIN = "(* Equal to asin on [-1, 1]. *)\nDefinition arcsin (u : R) : R := 2 * atan (u / (1 + sqrt (1 - u ^ 2))).\n"
_BY_ABS = """\
Lemma {0}_by_abs (a b : R) : {0} a b = (a + b {1} Rabs (a - b)) / 2.
Proof. unfold {0}, Rabs; destruct (Rle_dec a b), (Rcase_abs (a - b)); lra. Qed.
"""


def to_coq(
    cert: Certificate, *, name: str = "network", precision: Precision | None = None, timeout: float | None = 60
) -> str:
    """A file with the theorem `name_bound`, about exact arithmetic. It is Coq's opinion once coqc accepts it."""
    return _write(prepare(cert, FORMAT.scope, name, precision, timeout))


def _write(job: Export) -> str:
    problem, network, domain = job.claim.problem, job.claim.network, job.claim.problem.domain
    if len(domain) != 1:
        raise InputError(f"the Coq export takes one variable, not {len(domain)}")
    low, high = (_term(end, job) for end in domain.ends[0])
    constraints = [_term(g, job, Domain(dict(domain))) for g in domain.constraints]
    hypotheses = " -> ".join([f"{low} <= x <= {high}", *(f"0 <= {g}" for g in constraints)])
    definitions = {}
    if isinstance(network, Network) and network.neurons:
        definitions[f"{job.name}_sigma"] = _term(activation_formula(network.activation), job, _arguments(job, network))
    units, theorems = _units(network, job.name), {}
    for k, (row, offset) in enumerate(zip(*network.rows, strict=True)):
        stem = job.name + f"_{k}" * (network.outputs > 1)
        terms = [f"{_number(c)} * {unit}" for c, unit in zip(row, units, strict=True) if c]
        definitions[f"{stem}_target"] = _term(problem.formulas[k], job, domain)
        definitions[f"{stem}_sum"] = "\n  + ".join([_number(offset), *terms])
        theorems[f"{stem}_bound"] = f"Rabs ({stem}_sum x - {stem}_target x) <= {_number(job.bounds[k])}"
    used = " ".join([hypotheses, *definitions.values()])
    helpers = [_ARCSIN] * ("arcsin " in used)
    unfolded = [*reversed(definitions), "tanh", "sinh", "cosh", "Rpower"] + ["arcsin"] * len(helpers)
    opening = f"unfold {', '.join(unfolded)} in *."
    if "Rmin" in used or "Rmax" in used:
        helpers += [_BY_ABS.format("Rmin", "-"), _BY_ABS.format("Rmax", "+")]
        opening += "\n  rewrite ?Rmin_by_abs, ?Rmax_by_abs in *."
    header = ["A certified network, written by constructive.", "", *job.statement(), ""]
    header.append("The variable is called x. The weights are exact, and so is the arithmetic. Check with coqc.")
    script = _script(job, low, high, len(constraints), opening)
    return "\n".join(
        [
            f"(*\n{comment(header, '   ')}\n*)\n",
            _PRELUDE,
            *helpers,
            *(f"Definition {label} (x : R) : R :=\n  {term}.\n" for label, term in definitions.items()),
            *(
                f"Theorem {label} :\n  forall x : R, {hypotheses} ->\n  {goal}.\nProof.\n  {script}\nQed.\n"
                for label, goal in theorems.items()
            ),
        ]
    )


def _number(value: Fraction | float | str) -> str:
    top, bottom = Fraction(value).as_integer_ratio()
    return f"({top} / {bottom})" if bottom > 1 else f"({top})" if top < 0 else str(top)


def _units(network: AnyNetwork, name: str) -> list[str]:
    if isinstance(network, Network):
        pairs = zip(network.weights[:, 0], network.biases, strict=True)
        return [f"{name}_sigma ({_number(w)} * x + {_number(b)})" for w, b in pairs]
    pairs = zip(network.centres[:, 0], network.widths[:, 0], strict=True)
    return [f"exp (- ((x - {_number(c)}) / {_number(s)}) ^ 2 / 2)" for c, s in pairs]


def _arguments(job: Export, network: Network) -> Domain:
    """A range that holds every argument of the activation."""
    return Domain({"t": argument_range(job.claim.problem.domain, network)})


def _term(formula: Formula, job: Export, domain: Domain | None = None) -> str:
    """A term in x that equals the formula on the domain."""

    def require_positive(node: Formula) -> None:
        try:
            place = domain or Domain.unit([])
            require_defined(Problem("", place, (apply("log", node.args[0]),)), job.deadline)
        except (InputError, NotReached):
            job.deadline.enforce()
            raise InputError(
                f"{brief(node)} cannot be stated in Coq, whose real powers need a base that is proved positive"
            ) from None

    def rule(node: Formula, *args: str) -> str:
        if node.op in _MISSING:
            raise InputError(f"{brief(node)} cannot be stated in Coq: {_MISSING[node.op]}")
        if node.op == "number":
            return _number(node.value)
        if node.op == "power" and node.value.denominator.bit_count() == 1:
            roots = node.value.denominator.bit_length() - 1
            return f"(powerRZ {'(sqrt ' * roots}{args[0]}{')' * roots} ({node.value.numerator}))"
        if node.op in ("power", "pow", "cbrt"):
            require_positive(node)
        if node.op == "power":
            return _TERMS["pow"].format(args[0], _number(node.value))
        return _TERMS[node.op].format(*args)

    return fold([formula], rule)[0]


def _script(job: Export, low: str, high: str, constraints: int, opening: str) -> str:
    """Bisect with Taylor models. Where an inequality cuts the range, refute it on the parts that it excludes."""
    # Tuned: the terms cancel from the size of Σ|α| down to the bound, and the proof needs bits beyond that.
    gain = max(1.0, *map(float, job.gains))
    bits = math.log2(gain) - math.log2(max(min(job.claim.bound), 1e-300))
    degree, precision = min(20, max(6, round(bits / 2.5))), max(53, round(bits) + 30)
    settings = f"(i_bisect x, i_taylor x, i_degree {degree}, i_prec {precision}, i_depth 60)"
    lines = [" ".join(["intros x range", *(f"where{k}" for k in range(constraints))]) + ".", opening]
    if not constraints:
        return "\n  ".join([*lines, f"interval with {settings}."])
    cuts, excluded = _parts(job.claim.problem.domain)
    ends = [low, *map(_number, cuts), high]
    for index, ((a, b), k) in enumerate(zip(pairwise(ends), excluded, strict=True)):
        close = f"interval with {settings}"
        if k is not None:
            close = f"exfalso; apply (Rle_not_lt _ _ where{k}); {close}"
        step = f"assert (part : {a} <= x <= {b}) by lra; clear - part{f' where{k}' * (k is not None)}; {close}."
        lines.append(f"destruct (Rle_or_lt x {b}).\n  {{ {step} }}" if index < len(cuts) else step)
    return "\n  ".join(lines)


def _parts(domain: Domain) -> tuple[list[float], list[int | None]]:
    """Points that cut the range, and for each part an inequality that seems to fail on it, or None.

    This is a guess: a wrong one makes the script fail, and cannot change the theorem.
    """

    def failing(x: float) -> int | None:
        values = (domain.sample(g, np.array([[x]]))[0] for g in domain.constraints)
        return next((k for k, value in enumerate(values) if value < 0), None)

    points = np.linspace(domain.low[0], domain.high[0], 2049).tolist()
    margin = (points[-1] - points[0]) * 2.0**-32
    cuts, excluded = [], [failing(points[0])]
    for a, b in pairwise(points):
        while failing(b) != excluded[-1]:
            after = b
            while after - a > margin and a < (middle := (a + after) / 2) < after:
                a, after = (middle, after) if failing(middle) == excluded[-1] else (a, middle)
            # The bound is proved across each boundary, where no inequality fails by a margin.
            cuts += [a - margin, after + margin]
            excluded += [None, failing(after)]
            a = after
    return cuts, excluded


FORMAT = Format("mathematics", _write)
