"""Linear combinations of networks and of certificates, and certified products (proofs/closure.md)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, cast

import numpy as np

from constructive.api.adapters.operands import as_operand, common_domain, same_set
from constructive.api.building import approximate
from constructive.api.certificate import Certificate
from constructive.api.norms import Ranges
from constructive.claims.approximant import Approximant
from constructive.claims.arithmetic import Arithmetic
from constructive.claims.claim import Approximation, approximation_in
from constructive.claims.network import Array, Network, ShallowNetwork
from constructive.claims.problem import Problem
from constructive.errors import InputError, NotReached
from constructive.formula import Formula, parse, sample
from constructive.formula.decimals import as_typed, float_above, text_above
from constructive.prover.allowance import activation_range, allowance
from constructive.prover.enclose import Interval, evaluate
from constructive.prover.enclose.rounding import ieee
from constructive.runtime.budget import time_limit
from constructive.theory.bounds import enclose_constant
from constructive.theory.distances import as_problem
from constructive.theory.networks import aligned, joined, same_units

_ROOM = 2  # on the rounding terms, which the checker bounds in its own way


def combine(*terms: tuple[Any, Any]) -> Any:
    """a·f + b·g + …, given as `combine((a, f), (b, g), …)`. A factor is a number or a constant formula.

    Networks with one activation give a network, exact but for the rounding of its coefficients. Certificates
    on one domain give a certificate, with no new proof; its bound counts that rounding. It holds if theirs do.
    """
    if not terms or not all(isinstance(term, tuple | list) and len(term) == 2 for term in terms):
        raise InputError("give pairs of a factor and a network or certificate: combine((2, f), (-1, g))")
    factors = [_factor(factor) for factor, _ in terms]
    items = [item for _, item in terms]
    networks = [item.network if isinstance(item, Certificate) else item for item in items]
    if any(isinstance(network, Approximant) and not isinstance(network, ShallowNetwork) for network in networks):
        raise InputError("combine takes networks with one hidden layer alone: no deeper ones, scalers or polynomials")
    if all(isinstance(item, Certificate) for item in items):
        return _certificate(factors, items)
    if all(isinstance(item, ShallowNetwork) for item in items):
        return _network(factors, aligned(items), np.float64)
    raise InputError("combine takes networks alone or certificates alone")


def approximate_product(f: Any, g: Any, eps: Any, domain: Ranges = None, **options: Any) -> Certificate:
    """A certified network within eps of f·g, for networks or formulas. The options are `approximate`'s."""
    with time_limit(options.get("timeout", 60)) as deadline:
        f, g = as_operand(f, domain), as_operand(g, domain)
        box = common_domain([f, g], domain)
        a, b = (as_problem(h, box, deadline) for h in (f, g))
        texts = [
            str(p.formulas[0]) if isinstance(h, Approximant | Certificate) else p.texts[0] for p, h in ((a, f), (b, g))
        ]
    options["timeout"] = min(max(deadline.left, 1e-3), 1e300)
    return approximate("({})*({})".format(*texts), eps, box, **options)


def _factor(value: Any) -> Formula:
    factor = parse(as_typed(value, "a factor"), ())
    try:
        enclose_constant(factor)
    except NotReached:
        raise InputError(f"the factor {factor} is not a finite number") from None
    return factor


def _network(factors: Sequence[Formula], networks: Sequence[ShallowNetwork], kind: type[np.floating]) -> ShallowNetwork:
    for network in networks:
        if not same_units(networks[0], network) or network.outputs != networks[0].outputs:
            raise InputError(f"networks add only with one activation and shape, not {networks[0]} and {network}")
    with np.errstate(all="ignore"):
        scaled = [[sample(a, {}) * part for part in f.rows] for a, f in zip(factors, networks, strict=True)]
        offsets = np.sum([offset for _, offset in scaled], axis=0)
        return joined(networks, [rows.astype(kind) for rows, _ in scaled], offsets.astype(kind))


def _certificate(factors: list[Formula], certificates: list[Certificate]) -> Certificate:
    claims = [approximation_in(certificate, "combined") for certificate in certificates]
    domain = claims[0].problem.domain
    if not all(same_set(domain, claim.problem.domain) for claim in claims):
        raise InputError("certificates combine only on one domain")
    if any(claim.rtol for claim in claims):
        raise InputError("a relative tolerance is not kept by sums, so certificates with rtol do not combine")
    kinds = {claim.arithmetic for claim in claims}
    arithmetic: Arithmetic = "exact" if "exact" in kinds else "float64" if "float64" in kinds else "float32"
    networks = aligned([cast(ShallowNetwork, certificate.network) for certificate in certificates])
    network = _network(factors, networks, np.float32 if arithmetic == "float32" else np.float64)
    size = activation_range(domain, network, "float64")[2].size if isinstance(network, Network) else 1.0
    slips, offset_slips = _slips(factors, networks, network)
    evaluation = allowance(domain, network, arithmetic)
    if not all(np.isfinite(part).all() for part in (size, slips, offset_slips, evaluation)):
        raise NotReached(f"the rounding of the combined network cannot be bounded in {arithmetic}")
    sizes = [abs(enclose_constant(factor)).ends[1] for factor in factors]
    texts, bounds, epsilons = [], [], []
    for k in range(network.outputs):
        slip = math.nextafter(math.fsum(slips[k]), math.inf)
        rounding = Fraction(size) * Fraction(slip) + Fraction(offset_slips[k]) + Fraction(evaluation[k])
        bound = sum(a * Fraction(c.bound[k]) for a, c in zip(sizes, claims, strict=True)) + _ROOM * rounding
        bounds.append(float_above(bound))
        if bounds[-1] > 1e300:
            raise NotReached("the combined bound is beyond float64")
        eps = Fraction(text_above(sum(a * c.eps[k] for a, c in zip(sizes, claims, strict=True)), 15))
        epsilons.append(eps if eps > max(bounds[-1], 1e-300) else Fraction(text_above(1.01 * bounds[-1] + 1e-300)))
        texts.append(" + ".join(f"({a})*({c.problem.texts[k]})" for a, c in zip(factors, claims, strict=True)))
    problem = Problem.of(texts[0] if isinstance(claims[0].problem.function, str) else texts, domain)
    claim = Approximation(problem, network, tuple(epsilons), tuple(bounds), arithmetic)
    # A proof's cells count the variables by position, so they are a hint only where the order is the same.
    return Certificate(claim, max((c.splits for c in certificates if c.domain == domain), key=len))


def _slips(factors: list[Formula], networks: list[ShallowNetwork], rounded: ShallowNetwork) -> tuple[Array, Array]:
    """Bounds on how far each coefficient and each offset of the rounded combination is from the exact one."""
    with ieee():
        rows, offsets = rounded.rows
        offset_slips, slips = Interval(offsets, offsets), []
        parts = np.split(rows, np.cumsum([network.neurons for network in networks])[:-1], axis=1)
        for factor, network, part in zip(factors, networks, parts, strict=True):
            a, (old_rows, old_offsets) = evaluate(factor, {}), network.rows
            slips.append((Interval(part, part) - a * Interval(old_rows, old_rows)).mag)
            offset_slips -= a * Interval(old_offsets, old_offsets)
        return np.hstack(slips), offset_slips.mag
