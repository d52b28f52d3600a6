"""How an export computes each activation, and what its bound then assumes (proofs/export.md)."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Generic, TypeVar

import numpy as np

from constructive import prover
from constructive.claims.defined import require_activation
from constructive.claims.inequality import Inequality
from constructive.claims.network import Network
from constructive.claims.relative_allowance import TAILS, ULPS, ULPS_PER_ARGUMENT
from constructive.claims.rounding import NotEvaluable
from constructive.claims.table import Table, Tolerance, table_in
from constructive.errors import NotReached
from constructive.exchange.proved import Export
from constructive.exchange.slack import Slack, Slacks, computed_with
from constructive.exchange.table import tabulate
from constructive.formula import Formula, vectors
from constructive.formula.activation import activation_formula
from constructive.formula.decimals import text_above, text_below
from constructive.formula.sample import sample_vector
from constructive.formula.table import WITH_KERNEL
from constructive.formula.tree import walk
from constructive.prover.allowance import activation_range
from constructive.prover.enclose import enclose_boxes

Function = TypeVar("Function")

_GAUSSIAN_ULPS = 6  # of the exponential in a Gaussian unit
# These affect only the size of a table and the cost of its proof.
_SAMPLES = 1024
_MARGIN, _LEAST_REACH = 3, 16.0  # a guessed reach is so many times the largest sample, and at least so large
_LOOSE = 4  # intervals are good enough up to so many times that reach
_MOST_WORK = 20  # estimated seconds for the proof of a reach


class Activations(Generic[Function]):
    """The activations of one export, whose format has `functions` for some. The others become tables."""

    def __init__(self, job: Export, functions: Mapping[str, Function], slacks: Slacks | None = None) -> None:
        self.job, self.slacks = job, slacks or {}
        self.tables: dict[str, Table] = {}
        self._functions = {activation_formula(text): function for text, function in functions.items()}
        self._called: dict[str, None] = {}  # those that are left to a function, in the order of their first use

    def way(self, activation: str) -> Function | Table:
        """The format's function for the activation, however that is spelled, or else a proved table."""
        if function := self._functions.get(activation_formula(activation)):
            self._called[activation] = None
            return function
        if table := table_in(activation, self.job.precision):
            self.tables[activation] = table
        if activation not in self.tables:
            job, (low, high) = self.job, _arguments(self.job, activation, self.slacks)
            require_activation(activation, low, high, enclose_boxes, job.deadline)
            tolerance, slack = _tolerance(job, activation), self.slacks.get(activation, Slack(0.0))
            tolerance = tolerance._replace(absolute=tolerance.absolute + Fraction(slack.amount))
            self.tables[activation] = tabulate(activation, low, high, tolerance, job.precision, job.deadline)
        return self.tables[activation]

    def caveat(self, runtime: str) -> str:
        """What the bound covers when another library evaluates the network that has been written."""
        job = self.job
        notes = [
            f"The activation{f' {activation}' if isinstance(activation, str) else ''} is a table of polynomials,"
            f" proved to {_in_words(table.tolerance)}."
            for activation, table in self.tables.items()
        ]
        if job.gains:
            notes.append(
                "An error of d in each unit moves an output by at most d times the sum of its |coefficients|,"
                f" which is {', '.join(job.gains)}."
            )
        if job.claim.arithmetic == "exact":
            return " ".join([f"The bound is for the exact network: it has no room for rounding in {runtime}.", *notes])
        needs = {f"the activation {activation}": _tolerance(job, activation) for activation in self._called}
        if any(node.op == "gaussians" for node in walk(job.claim.network.graph(job.claim.problem.domain.names))):
            needs["the exponential"] = Tolerance(_GAUSSIAN_ULPS * Fraction(job.unit))
        conditions = [f"{runtime} keeps to IEEE 754 arithmetic"]
        for what, tolerance in needs.items():
            demands = [_demand(tolerance)] * (not job.needs_tails or not all(job.claim.rtol))
            conditions.append(f"computes {what} {' and '.join(demands + [_demand_of_tails(job)] * job.needs_tails)}")
        claim = f"It also holds in {job.precision} if {' and '.join(conditions)}, which is not proved."
        return " ".join(["The bound is proved for the exact network.", claim, *notes])


def _in_words(tolerance: Tolerance, decimal: Callable[[Fraction, int], str] = text_above) -> str:
    relative = f" or {decimal(tolerance.relative, 2)} times its size, whichever is more" if tolerance.relative else ""
    return f"within {decimal(tolerance.absolute, 2)}{relative}"


def _demand(tolerance: Tolerance) -> str:
    """What is asked of a library is rounded down."""
    return f"to {_in_words(tolerance, text_below)}" if tolerance.absolute else "exactly"


def _demand_of_tails(job: Export) -> str:
    share = f"({ULPS} + {ULPS_PER_ARGUMENT}*min(|t|, {TAILS[job.precision].cut}))*{text_below(job.unit, 2)}"
    return f"at t to within {share} times its value, plus {text_below(TAILS[job.precision].floor, 2)}"


def _tolerance(job: Export, activation: str) -> Tolerance:
    """The error that the proof allows in the activation (proofs/evaluation.md)."""
    if activation not in WITH_KERNEL:
        return Tolerance.of_a_formula(job.precision)
    named = WITH_KERNEL[activation]
    return Tolerance(named.ulps * Fraction(named.size) * Fraction(job.unit) if named.ulps else Fraction(0))


def _arguments(job: Export, activation: str, slacks: Slacks) -> tuple[Fraction, Fraction]:
    """A range that holds every argument of the activation that the code can compute on the domain."""
    network, domain = job.claim.network, job.claim.problem.domain
    if isinstance(network, Network):
        return activation_range(domain, network, job.precision)[:2]
    try:
        graph = computed_with(job, slacks)
    except NotEvaluable as error:
        raise NotReached(str(error)) from None
    arguments = vectors.stack(
        node.args[0] for node in walk(graph) if node.op == "activation" and node.value == activation
    )
    ((low, high),) = enclose_boxes(arguments, [dict(zip(domain, domain.ends, strict=True))])
    # Plain intervals grow from layer to layer. If they are far too wide, the prover is asked for a better range.
    reach = _likely_reach(job, arguments)
    if not -_LOOSE * reach <= low <= high <= _LOOSE * reach and _stays_within(job, arguments, reach):
        low, high = float(np.fmax(low, -reach)), float(np.fmin(high, reach))
    if not -math.inf < low <= high < math.inf:
        job.deadline.enforce()
        raise NotReached(f"no bound was found on the arguments of the activation {activation}")
    return Fraction(low), Fraction(high)


def _likely_reach(job: Export, vector: Formula) -> float:
    """A guess at a size that no entry comes near."""
    from constructive.builders.samples import in_box, sequence  # few exports need the builders, which load slowly

    domain = job.claim.problem.domain
    points = in_box(domain, sequence(_SAMPLES, len(domain)))
    seen = max(np.abs(sample_vector(vector, domain.names, block)).max() for block in np.array_split(points, 32))
    return float(np.fmax(_MARGIN * seen, _LEAST_REACH))


def _stays_within(job: Export, vector: Formula, reach: float) -> bool:
    """Whether it is proved that no entry is larger than the reach, anywhere on the domain."""
    if reach == math.inf:
        return False
    # One inequality serves all entries: each passes half the reach by no more than the sum of their excesses.
    half = math.floor(reach / 2)
    excesses = vectors.activated(vector, f"max(0, t - {half}) + max(0, -t - {half})")
    (total,) = vectors.components(vectors.affine(excesses, np.ones((1, vectors.length(vector))), [0]))
    inequality = Inequality(total, Fraction(half))
    attempt = prover.prove(job.claim.problem.domain, [inequality], job.deadline, most_work=_MOST_WORK)
    return attempt.outcome.status == "proved"
