"""The room that a claim leaves for coarser activations, and the proof that it holds with them (proofs/export.md)."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from constructive import prover
from constructive.claims.inequality import Inequality
from constructive.claims.network import Array, ShallowNetwork
from constructive.claims.rounding import NotEvaluable, as_computed
from constructive.claims.tolerance import Output
from constructive.errors import NotReached
from constructive.exchange.proved import Export
from constructive.formula import Formula, vectors
from constructive.formula.decimals import float_above
from constructive.formula.tree import fold, rebuild
from constructive.prover.enclose import Interval, evaluate

GAUSSIANS = "the Gaussians"  # stands for them among the activations

_MOST_SLACK = 2.0**-6
_MOST_UNITS = 4096  # so that a sum of them in float32 errs by less than a thousandth of its terms
# Tuned. These affect the speed of the code and the cost of its proof.
_SHARES = 0.6, 0.1  # of the room that samples show, in the order in which they are tried
_SAMPLED_UNITS, _MOST_SAMPLES = 200_000, 2000
_PROBE = 2.0**-20
_MOST_WORK = 4.0  # estimated seconds for each proof


class Slack(NamedTuple):
    """An error beyond that of proofs/evaluation.md: this amount, or this times the larger of 2 and the value's size."""

    amount: float
    is_relative: bool = False


Slacks = Mapping[str, Slack]  # by activation


class Offer(NamedTuple):
    """A cheaper way to compute an activation. Given the most that it may add to the error, it `needs` so much."""

    needs: Callable[[float], Fraction | float]
    is_relative: bool = False


def proved_slacks(job: Export, offers: Mapping[str, Offer]) -> Slacks:
    """Slacks with which the claim is proved to hold as it stands. They are left out where no cheap proof was found."""
    # A coarse activation jumps a little here and there, which would spoil what was required of the slope.
    if not offers or job.claim.require or job.claim.network.neurons > _MOST_UNITS:
        return {}
    with contextlib.suppress(NotEvaluable, NotReached):
        rooms, failed = _rooms(job, offers), None
        for share in _SHARES:
            needs = {name: offer.needs(min(share * rooms[name], _MOST_SLACK)) for name, offer in offers.items()}
            slacks = {k: Slack(float_above(Fraction(v)), offers[k].is_relative) for k, v in needs.items() if v}
            if slacks and slacks != failed and _holds(job, slacks):
                return slacks
            failed = slacks
    return {}


def computed_with(job: Export, slacks: Slacks) -> list[Formula]:
    """The outputs, with each operation free to err by its rounding and each activation by its slack besides."""

    def rule(node: Formula, *args: Formula) -> Formula:
        slack = slacks.get(key_of(args[0])) if node.op == "computed" else None
        if slack is None:
            return rebuild(node, *args)
        part = "relative" if slack.is_relative else "absolute"
        total = float_above(Fraction(getattr(node.value, part)) + Fraction(slack.amount))
        return vectors.computed(args[0], node.value._replace(**{part: total}))

    graphs = job.claim.network.graph(job.claim.problem.domain.names)
    return fold(as_computed(graphs, job.precision, rounds_data=True), rule)


def key_of(node: Formula) -> str:
    """The name under which the node may have a slack, or the empty string."""
    return node.value if node.op == "activation" else GAUSSIANS if node.op == "gaussians" else ""


def _holds(job: Export, slacks: Slacks) -> bool:
    claim, inequalities = job.claim, list[Inequality]()
    for k, (output, f) in enumerate(zip(_outputs(job, slacks), claim.problem.formulas, strict=True)):
        if claim.rtols[k]:
            inequalities += output.relative(f, claim.eps[k], claim.rtols[k])
        else:
            inequalities.append(output.absolute(f, Fraction(claim.bound[k]), strict=False))
    deadline = job.deadline.within(job.deadline.left / 3)
    return prover.prove(claim.problem.domain, inequalities, deadline, most_work=_MOST_WORK).outcome.status == "proved"


def _outputs(job: Export, slacks: Slacks) -> list[Output]:
    network, domain = job.claim.network, job.claim.problem.domain
    if not isinstance(network, ShallowNetwork) or job.claim.rtol or any(s.is_relative for s in slacks.values()):
        return [Output(g, g) for g in computed_with(job, slacks)]
    # An error in each unit moves an output by that times Σ|α|, and the rounding of the sum by a thousandth of that.
    ((amount, _),) = slacks.values()
    gains = [sum(map(Fraction, row)) * Fraction(1001, 1000) for row in abs(network.rows[0]).tolist()]
    parts = zip(network.graph(domain.names), prover.allowance(domain, network, job.precision), gains, strict=True)
    return [Output(g, g, Fraction(rounding) + Fraction(amount) * gain) for g, rounding, gain in parts]


@np.errstate(all="ignore")
def _rooms(job: Export, offers: Mapping[str, Offer]) -> dict[str, float]:
    """A guess at the slack that each activation may have, if they share the room evenly."""
    from constructive.builders.samples import evaluated, spread  # the builders load slowly

    claim, domain = job.claim, job.claim.problem.domain
    count = min(_MOST_SAMPLES, _SAMPLED_UNITS // (1 + claim.network.neurons))
    points, values = evaluated(claim.problem, spread(domain, count))

    def rounding(slacks: Slacks) -> Array:
        box = {name: Interval(x, x) for name, x in zip(domain, points.T, strict=True)}
        outputs = evaluate(vectors.stack(computed_with(job, slacks)), box)
        return np.asarray(outputs.hi - outputs.lo) / 2

    eps, rtol = np.array(claim.eps, float), np.array(claim.rtols, float)
    tolerance, own = np.where(rtol, eps + rtol * abs(values), claim.bound), rounding({})
    room = (tolerance - abs(claim.network.sample(points) - values) - own) / len(offers)
    gains = {name: (rounding({name: Slack(_PROBE, o.is_relative)}) - own) / _PROBE for name, o in offers.items()}
    return {name: max(0.0, float(np.nan_to_num(room / np.maximum(gain, 0)).min())) for name, gain in gains.items()}
