"""The claim as a Coq theorem with a CoqInterval script, for a network of one variable.

Coq's functions are total: x/0 is 0, and Rpower 0 y is 1. So a formula is written only with functions that
agree with ours wherever ours is defined (proofs/export.md).
"""

from __future__ import annotations

import math
from collections import Counter
from fractions import Fraction
from itertools import pairwise

from constructive.claims.approximant import Approximant
from constructive.claims.claim import Claimant
from constructive.claims.domain import Domain
from constructive.claims.network import Network, ShallowNetwork
from constructive.claims.problem import Problem
from constructive.errors import InputError, NotReached
from constructive.exchange.coq_plan import PLAIN, plan, sigma_of
from constructive.exchange.proved import Export, Format, Precision, comment, prepared
from constructive.formula import Formula
from constructive.formula.derivative import has_jumps
from constructive.formula.printer import brief
from constructive.formula.tree import apply, fold, walk
from constructive.prover import require_defined
from constructive.prover.allowance import argument_range

_TERMS = {"add": "({} + {})", "sub": "({} - {})", "mul": "({} * {})", "div": "({} / {})", "neg": "(- {})"}
_TERMS |= {name: f"({name} {{}})" for name in ("sqrt", "exp", "sin", "cos", "tan", "atan", "sinh", "cosh", "tanh")}
_TERMS |= {"variable": "x", "pi": "PI", "abs": "(Rabs {})", "min": "(Rmin {} {})", "max": "(Rmax {} {})"}
_TERMS |= {"log": "(ln {})", "log1p": "(ln (1 + {}))", "log2": "(ln {} / ln 2)", "log10": "(ln {} / ln 10)"}
_TERMS |= {"expm1": "(exp {} - 1)", "asin": "(arcsin {})", "acos": "(PI / 2 - arcsin {})"}
_TERMS |= {"pow": "(Rpower {} {})", "cbrt": "(Rpower {} (1 / 3))"}
_MISSING = {
    "erf": "CoqInterval has no erf",
    "special": "CoqInterval has no such function",
    "root": "CoqInterval cannot enclose a function that an equation defines",
    "integral": "CoqInterval cannot enclose an integral that depends on a variable",
    "where": "CoqInterval takes no formula in pieces",
    "limit": "Coq takes 0/0 for 0, not for the limit",
    "xlogx": "CoqInterval cannot take the limit of u*log(u)",
}

_MOST_UNITS = 500  # the script, and Coq's work, grow with the square of the number of steep units
_MOST_PATHS = 2000  # from the input of a deep network to an output: Coq unfolds each into a term of its own
_LONGEST = 2000  # characters of a subterm that is written in place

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
(a b : R) : {0} a b = (a + b {1} Rabs (a - b)) / 2.
Proof. unfold {0}, Rabs; destruct (Rle_dec a b), (Rcase_abs (a - b)); lra. Qed.
"""
_BY_EXP = """\
(u : R) : tanh u = 1 - 2 / (1 + exp (2 * u)).
Proof.
  unfold tanh, sinh, cosh; replace (2 * u) with (u + u) by ring.
  rewrite exp_Ropp, exp_plus; pose proof (exp_pos u); field; nra.
Qed.
"""
# Lemmas that turn a function into one that CoqInterval encloses well: the name, the function and the text.
_REWRITES = {
    "Rmin_by_abs": ("Rmin", _BY_ABS.format("Rmin", "-")),
    "Rmax_by_abs": ("Rmax", _BY_ABS.format("Rmax", "+")),
    "tanh_by_exp": ("tanh", _BY_EXP),
}


def to_coq(
    cert: Claimant, *, name: str = "network", precision: Precision | None = None, timeout: float | None = 60
) -> str:
    """A file with the theorem `name_bound`, about exact arithmetic. It is Coq's opinion once coqc accepts it."""
    with prepared(cert, FORMAT.scope, name, precision, timeout) as job:
        return _write(job)


def _write(job: Export) -> str:
    problem, network, domain = job.claim.problem, job.claim.network, job.claim.problem.domain
    if len(domain) != 1:
        raise InputError(f"the Coq export takes one variable, not {len(domain)}")
    for node in walk([*problem.formulas, *domain.constraints]):
        _require_in_coq(node)
    if has_jumps([*problem.formulas, *domain.constraints]):
        raise InputError("the Coq export cannot state the slope of a kink, which has a value for each side")
    if any(node.op == "activation" and isinstance(node.value, Formula) for node in walk(network.graph(domain.names))):
        raise InputError("the Coq export cannot state a table of pieces: build with another method")
    if job.claim.rtol:
        raise InputError("the Coq export states an absolute bound, so it cannot take a certificate with rtol")
    if network.neurons > _MOST_UNITS:
        raise InputError(f"the Coq export has a limit of {_MOST_UNITS} units: build a compact network")
    low, high = (_term(end, job) for end in domain.ends[0])
    constraints = [_term(g, job, Domain(dict(domain))) for g in domain.constraints]
    hypotheses = " -> ".join([f"{low} <= x <= {high}", *(f"0 <= {g}" for g in constraints)])
    definitions, sums = _shallow(network, job) if isinstance(network, ShallowNetwork) else _deep(network, job)
    theorems = []
    for k, terms in job.in_time(enumerate(sums)):
        stem = job.name + f"_{k}" * (network.outputs > 1)
        definitions[f"{stem}_target"] = _term(problem.formulas[k], job, domain)
        definitions[f"{stem}_sum"] = "\n  + ".join(terms)
        theorems.append(
            f"Theorem {stem}_bound :\n  forall x : R, {hypotheses} ->\n"
            f"  Rabs ({stem}_sum x - {stem}_target x) <= {_number(job.bounds[k])}.\n"
            f"Proof.\n  {_script(job, k, stem, (low, high), terms)}\nQed.\n"
        )
    used = " ".join([hypotheses, *definitions.values()])
    lemmas = {name: text for name, (function, text) in _REWRITES.items() if f"({function} " in used}
    unfolded = [*reversed(definitions), "sinh", "cosh", "Rpower"] + ["arcsin"] * ("arcsin " in used)
    expose = f"unfold {', '.join(unfolded)}" + "".join(f"; rewrite ?{name}" for name in lemmas)
    header = ["A certified network, written by constructive.", "", *job.statement(), ""]
    header += ["The theorems state the bound alone, not those requirements."] * bool(job.claim.require)
    header.append("The variable is called x. The weights are exact, and so is the arithmetic. Check with coqc.")
    return "\n".join(
        [
            f"(*\n{comment(header, '   ')}\n*)\n",
            _PRELUDE,
            *[_ARCSIN] * ("arcsin" in unfolded),
            *(f"Definition {label} (x : R) : R :=\n  {term}.\n" for label, term in definitions.items()),
            *(f"Lemma {name} {text}" for name, text in lemmas.items()),
            *[_ROOT] * bool(constraints),
            f"Ltac {job.name}_expose := {expose}.\n",
            *theorems,
        ]
    )


def _shallow(network: ShallowNetwork, job: Export) -> tuple[dict[str, str], list[list[str]]]:
    """The definition of σ, and for each output the terms of its units and then its offset."""
    definitions, arguments = {}, _arguments(network)
    if network.neurons:
        domain = job.claim.problem.domain
        reach = Domain({"t": argument_range(domain, network)}) if isinstance(network, Network) else None
        definitions[f"{job.name}_sigma"] = _term(sigma_of(network), job, reach)
    return definitions, [
        [*(f"{_number(c)} * {job.name}_sigma ({t})" for c, t in zip(row, arguments, strict=True)), _number(offset)]
        for row, offset in job.in_time(zip(*network.rows, strict=True))
    ]


def _deep(network: Approximant, job: Export) -> tuple[dict[str, str], list[list[str]]]:
    """No definitions, and for each output one term, in which `let` binds the neurons."""
    domain = job.claim.problem.domain
    outputs = network.formulas(domain.names)
    if max(fold(outputs, _paths)) > _MOST_PATHS:
        raise InputError(
            f"the network is too deep and wide for Coq, which would unfold it into more than {_MOST_PATHS:,} terms"
        )
    return {}, [[_term(output, job, domain)] for output in outputs]


def _require_in_coq(node: Formula) -> None:
    if node.op in _MISSING:
        raise InputError(f"{brief(node)} cannot be stated in Coq: {_MISSING[node.op]}")


def _paths(node: Formula, *counts: int) -> int:
    """How often x occurs in the unfolded term. The script rewrites min and max so that their arguments occur twice."""
    return 1 if node.op == "variable" else sum(counts) * (2 if node.op in ("min", "max") else 1)


def _number(value: Fraction | float | str) -> str:
    top, bottom = Fraction(value).as_integer_ratio()
    return f"({top} / {bottom})" if bottom > 1 else f"({top})" if top < 0 else str(top)


def _arguments(network: ShallowNetwork) -> list[str]:
    if isinstance(network, Network):
        pairs = zip(network.weights[:, 0], network.biases, strict=True)
        return [f"{_number(w)} * x + {_number(b)}" for w, b in pairs]
    pairs = zip(network.centres[:, 0], network.widths[:, 0], strict=True)
    return [f"(x - {_number(c)}) / {_number(s)}" for c, s in pairs]


def _term(formula: Formula, job: Export, domain: Domain | None = None) -> str:
    """A term in x that equals the formula on the domain. A subterm that is shared or long is bound by `let`."""
    uses = Counter(arg for node in walk([formula]) for arg in node.args)
    bindings: list[str] = []

    def require_positive(node: Formula) -> None:
        try:
            place = domain or Domain.unit([])
            require_defined(Problem("", place, (apply("log", node.args[0]),)), job.deadline)
        except (InputError, NotReached):
            job.deadline.enforce()
            raise InputError(
                f"{brief(node)} cannot be stated in Coq, whose real powers need a base that is proved positive"
            ) from None

    def spell(node: Formula, *args: str) -> str:
        _require_in_coq(node)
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

    def rule(node: Formula, *args: str) -> str:
        job.deadline.enforce()
        text = spell(node, *args)
        if not node.args or (uses[node] < 2 and len(text) <= _LONGEST):
            return text
        bindings.append(f"let u{len(bindings) + 1} := {text} in\n   ")
        return f"u{len(bindings)}"

    term = fold([formula], rule)[0]
    return f"({''.join(bindings)}{term})" if bindings else term


def _script(job: Export, output: int, stem: str, ends: tuple[str, str], terms: list[str]) -> str:
    """The proof for one output, whose terms are those of the units and then the offset."""
    # Tuned: the terms cancel from the size of Σ|α| down to the bound, and the proof needs bits beyond that.
    gain = float(job.gains[output]) if job.gains else 1.0
    bits = math.log2(max(1.0, gain)) - math.log2(max(job.claim.bound[output], 1e-300))
    precision = f"i_prec {max(53, round(bits) + 30)}"

    def interval(options: str) -> str:
        # Without i_prec, CoqInterval uses the processor's floats, which are far quicker but can overflow.
        exact = f"interval with ({options}, {precision})"
        return exact if bits > 40 else f"interval with ({options})\n    || {exact}"

    plain = interval("i_bisect x, i_depth 60")
    taylor = interval(f"i_bisect x, i_depth 60, i_taylor x, i_degree {min(12, max(4, round(bits / 5)))}")
    names = [f"where{k}" for k in range(len(job.claim.problem.domain.constraints))]
    lines = [" ".join(["intros x range", *names]) + "."]
    parts, expose = plan(job.claim, output, job.deadline), f"{job.name}_expose"
    for part, (a, b) in zip(parts, pairwise([ends[0], *(_number(p.end) for p in parts[:-1]), ends[1]]), strict=True):
        steps = [f"assert (part : {a} <= x <= {b}) by lra", "cbv zeta in part"]
        if part.method >= 0:
            failing = names[part.method]
            steps += [f"exfalso; apply (Rle_not_lt _ _ {failing}); clear - part; {expose}", plain]
        elif part.method == PLAIN:
            steps += [f"clear - part; {expose}" + "; rewrite ?sqrt_is_root; unfold root" * bool(names), plain]
        elif part.saturated:
            rest = "\n      + ".join(terms[i] for i in part.saturated)
            active = "\n      + ".join(term for i, term in enumerate(terms) if i not in part.saturated)
            steps += [
                f"clear - part; remember ({rest}) as rest eqn:same",
                f"replace ({stem}_sum x) with (rest + ({active})) by (rewrite same; unfold {stem}_sum; ring)",
                f"revert same; {expose}; intros same",
                f"match type of same with _ = ?sum => interval_intro sum with ({precision}) as small end",
                "rewrite <- same in small; clear same",
                taylor,
            ]
        else:
            steps += [f"clear - part; {expose}", taylor]
        proof = ".\n    ".join(steps)
        lines.append(f"{{ {proof}. }}" if part is parts[-1] else f"destruct (Rle_or_lt x {b}).\n  {{ {proof}. }}")
    return "\n  ".join(lines)


FORMAT = Format("mathematics", _write)
