"""The claim as a Coq theorem with a CoqInterval script, for a network of one variable.

Coq's functions are total: x/0 is 0, and Rpower 0 y is 1. So a formula is written only with functions that
agree with ours wherever ours is defined (proofs/export.md).
"""

from __future__ import annotations

import math
from fractions import Fraction
from itertools import groupby, pairwise
from typing import TYPE_CHECKING

import numpy as np

from constructive.activation import activation_formula
from constructive.domain import Domain
from constructive.enclose import Interval, evaluate
from constructive.enclose.rounding import ieee
from constructive.errors import InputError, NotReached
from constructive.exchange.proved import Export, Format, Precision, comment, prepare
from constructive.formula import Formula
from constructive.formula.printer import brief
from constructive.formula.tree import apply, fold
from constructive.guards import guards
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

_TAYLOR, _PLAIN = -1, -2
_DEPTH = 50

_PRELUDE = """\
From Coq Require Import Reals Lra.
From Interval Require Import Tactic.
Open Scope R_scope.
"""
_ARCSIN = "(* Equal to asin on [-1, 1]. *)\nDefinition arcsin (u : R) : R := 2 * atan (u / (1 + sqrt (1 - u ^ 2))).\n"
# Just past an inequality's boundary a square root may get a negative number, and CoqInterval then gives no bound.
_ROOT = """\
Definition root (u : R) : R := sqrt ((u + Rabs u) / 2).
Lemma sqrt_is_root (u : R) : sqrt u = root u.
Proof. unfold root, Rabs; destruct (Rcase_abs u); [rewrite !sqrt_neg_0 | f_equal]; lra. Qed.
"""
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
    if constraints:
        helpers.append(_ROOT)
    header = ["A certified network, written by constructive.", "", *job.statement(), ""]
    header.append("The variable is called x. The weights are exact, and so is the arithmetic. Check with coqc.")
    scripts = [_script(job, k, (low, high), opening) for k in range(network.outputs)]
    return "\n".join(
        [
            f"(*\n{comment(header, '   ')}\n*)\n",
            _PRELUDE,
            *helpers,
            *(f"Definition {label} (x : R) : R :=\n  {term}.\n" for label, term in definitions.items()),
            *(
                f"Theorem {label} :\n  forall x : R, {hypotheses} ->\n  {goal}.\nProof.\n  {script}\nQed.\n"
                for (label, goal), script in zip(theorems.items(), scripts, strict=True)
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


def _script(job: Export, output: int, ends: tuple[str, str], opening: str) -> str:
    """Bisect with Taylor models, and give other treatment to the parts of the range that need it."""
    # Tuned: the terms cancel from the size of Σ|α| down to the bound, and the proof needs bits beyond that.
    bits = math.log2(max(1.0, float(job.gains[output]))) - math.log2(max(job.claim.bound[output], 1e-300))
    degree, precision = min(20, max(6, round(bits / 2.5))), max(53, round(bits) + 30)
    plain = f"interval with (i_bisect x, i_prec {precision}, i_depth 60)"
    taylor = f"{plain[:-1]}, i_taylor x, i_degree {degree})"
    names = [f"where{k}" for k in range(len(job.claim.problem.domain.constraints))]
    lines = [" ".join(["intros x range", *names]) + ".", opening]
    cuts, methods = _parts(job, output)
    for index, (a, b) in enumerate(pairwise([ends[0], *map(_number, cuts), ends[1]])):
        step = f"assert (part : {a} <= x <= {b}) by lra;\n    clear - part"
        if (method := methods[index]) >= 0:
            step += f" {names[method]}; exfalso; apply (Rle_not_lt _ _ {names[method]}); {plain}."
        elif method == _PLAIN:
            step += "; rewrite ?sqrt_is_root; unfold root" * bool(names) + f"; {plain}."
        else:
            step += f"; {taylor}."
        lines.append(f"destruct (Rle_or_lt x {b}).\n  {{ {step} }}" if index < len(cuts) else step)
    return "\n  ".join(lines)


@ieee()
def _parts(job: Export, output: int) -> tuple[list[float], list[int]]:
    """Points that cut the range, and for each part a method: the number of an inequality that fails on it,
    plain intervals next to the zero of a square root, where a Taylor model has no remainder, or else Taylor.

    This is advice to Coq. If it is wrong the script fails; the theorem does not depend on it.
    """
    domain = job.claim.problem.domain
    error = job.claim.network.formulas(domain.names)[output] - job.claim.problem.formulas[output]
    roots = [guard.subject for guard in guards([error]) if guard.kind == "nonnegative"]
    low, high, parts = domain.low, domain.high, []
    for depth in range(_DEPTH + 1):
        job.deadline.enforce()
        cells = {domain.names[0]: Interval(low, high)}
        method, inside = np.full(len(low), _TAYLOR), np.full(len(low), True)
        for subject in roots:
            method[~(np.broadcast_to(evaluate(subject, cells).lo, low.shape) > 0)] = _PLAIN
        for k, constraint in enumerate(domain.constraints):
            values = evaluate(constraint, cells)
            method, inside = np.where(values.hi < 0, k, method), inside & (values.lo >= 0)
        done = (method >= 0) | ((method == _TAYLOR) & (inside | (depth >= 32))) | (depth == _DEPTH or len(low) > 512)
        if (method == _PLAIN).any():
            done |= (method == _PLAIN) & (evaluate(error, cells).size < job.claim.bound[output])
        parts += zip(high[done].tolist(), method[done].tolist(), strict=True)
        middle = (low[~done] + high[~done]) / 2
        low, high = np.append(low[~done], middle), np.append(middle, high[~done])
        if not len(low):
            break
    runs = [list(run)[-1] for _, run in groupby(sorted(parts), key=lambda part: part[1])]
    return [end for end, _ in runs[:-1]], [kind for _, kind in runs]


FORMAT = Format("mathematics", _write)
