"""How far apart two functions are, as enclosures (proofs/metrics.md).

A function is anything that `approximate` takes as one formula, a network with one output, or a certificate,
which stands for its network. Without a domain, that of a certificate is used, or else [0, 1] for each variable.
Each result is no wider than max(rtol·upper, atol); else NotReached.
"""

from __future__ import annotations

import math
from typing import Any

from constructive.api.adapters import problem_of
from constructive.api.adapters.operands import as_operand, common_domain, network_of
from constructive.api.enclosure import Enclosure
from constructive.api.norms import Kind, Ranges, enclose_norm
from constructive.claims.approximant import Approximant
from constructive.claims.domain import Domain
from constructive.claims.network import ShallowNetwork
from constructive.claims.problem import Problem
from constructive.errors import InputError
from constructive.formula import number
from constructive.runtime.budget import NEVER, Deadline, time_limit
from constructive.theory.bounds import tolerances
from constructive.theory.networks import joined, same_units


def sup_distance(
    f: Any, g: Any, domain: Ranges = None, *, rtol: float = 1e-6, atol: float = 1e-9, timeout: float = 60
) -> Enclosure:
    """Enclose the largest value of |f − g|."""
    return _distance("sup", f, g, domain, rtol, atol, timeout)


def inf_distance(
    f: Any, g: Any, domain: Ranges = None, *, rtol: float = 1e-6, atol: float = 1e-9, timeout: float = 60
) -> Enclosure:
    """Enclose the least value of |f − g|, which is exactly 0 if the two are proved to cross. It is no metric."""
    return _distance("inf", f, g, domain, rtol, atol, timeout)


def rms_distance(
    f: Any, g: Any, domain: Ranges = None, *, rtol: float = 1e-6, atol: float = 1e-9, timeout: float = 60
) -> Enclosure:
    """Enclose the root of the mean of (f − g)² over a box."""
    return _distance("rms", f, g, domain, rtol, atol, timeout)


def mean_square_distance(
    f: Any, g: Any, domain: Ranges = None, *, rtol: float = 1e-6, atol: float = 1e-9, timeout: float = 60
) -> Enclosure:
    """Enclose the mean of (f − g)² over a box. Without its root it is no metric."""
    rtol, atol = tolerances(rtol, atol)
    # A root [a, b] of width w has b² − a² <= 2wb. With w = √(rtol·atol)/4 that is at most half the geometric
    # mean of rtol·b² and atol. Without an rtol, a first look at b gives w.
    with time_limit(timeout) as deadline:
        arguments = _difference(f, g, domain, deadline)
        if rtol:
            root = enclose_norm("rms", *arguments, rtol / 4, math.sqrt(rtol * atol) / 4, deadline)
        else:
            size = float(enclose_norm("rms", *arguments, 0.5, math.sqrt(atol), deadline).upper) + math.sqrt(atol)
            root = enclose_norm("rms", *arguments, 0, atol / size / 4, deadline)
    return root * root


def as_problem(f: Any, domain: Domain, deadline: Deadline = NEVER) -> Problem:
    """One function, as a formula on the domain."""
    if network := network_of(f, domain):
        return Problem(str(network), domain, tuple(network.formulas(domain.names)))
    problem = problem_of(f, domain, (), deadline)
    if len(problem.formulas) > 1:
        raise InputError(f"give a function with one output, not {len(problem.formulas)}")
    return problem


def _distance(kind: Kind, f: Any, g: Any, domain: Ranges, rtol: float, atol: float, timeout: float) -> Enclosure:
    with time_limit(timeout) as deadline:
        return enclose_norm(kind, *_difference(f, g, domain, deadline), rtol, atol, deadline)


def _difference(f: Any, g: Any, ranges: Ranges, deadline: Deadline) -> tuple[Problem, Approximant | None]:
    """A formula, and perhaps a network, that differ by exactly ±(f − g). Networks stay networks, which is quicker."""
    f, g = as_operand(f, ranges), as_operand(g, ranges)
    domain = common_domain([f, g], ranges)
    first, second = network_of(f, domain), network_of(g, domain)
    if isinstance(first, ShallowNetwork) and isinstance(second, ShallowNetwork) and same_units(first, second):
        both = joined([second, first], [second.rows[0], -first.rows[0]], second.rows[1])
        return as_problem(number(first.rows[1][0]), domain), both
    if first and second:
        return Problem(str(first), domain, first.graph(domain.names)), second
    if second:
        return as_problem(f, domain, deadline), second
    if first:
        return as_problem(g, domain, deadline), first
    a, b = as_problem(f, domain, deadline), as_problem(g, domain, deadline)
    text = f"({a.texts[0]}) - ({b.texts[0]})"
    return Problem(text, domain, (a.formulas[0] - b.formulas[0],), a.absorbed + b.absorbed), None
