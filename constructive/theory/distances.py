"""How far apart two functions are, as enclosures (proofs/metrics.md).

A function is anything that `approximate` takes as one formula, a network with one output, or a certificate,
which stands for its network. Without a domain, that of a certificate is used, or else [0, 1] for each variable.
Each result is no wider than max(rtol·upper, atol); else NotReached.
"""

from __future__ import annotations

import math
from typing import Any

from constructive.adapters import problem_of
from constructive.budget import Deadline
from constructive.certificate import Certificate
from constructive.claim import require_fit
from constructive.domain import Domain
from constructive.errors import InputError
from constructive.formula import number
from constructive.network import AnyNetwork
from constructive.norms import Enclosure, Ranges, enclose_norm
from constructive.problem import Problem
from constructive.theory.bounds import Bounds, tolerances
from constructive.theory.networks import joined, require_exact, same_units


def sup_distance(
    f: Any, g: Any, domain: Ranges = None, *, rtol: float = 1e-6, atol: float = 1e-9, timeout: float = 60
) -> Enclosure:
    """Enclose the largest value of |f − g|."""
    return enclose_norm("sup", *_difference(f, g, domain), rtol, atol, Deadline.after(timeout))


def inf_distance(
    f: Any, g: Any, domain: Ranges = None, *, rtol: float = 1e-6, atol: float = 1e-9, timeout: float = 60
) -> Enclosure:
    """Enclose the least value of |f − g|, which is exactly 0 if the two are proved to cross. It is no metric."""
    return enclose_norm("inf", *_difference(f, g, domain), rtol, atol, Deadline.after(timeout))


def rms_distance(
    f: Any, g: Any, domain: Ranges = None, *, rtol: float = 1e-6, atol: float = 1e-9, timeout: float = 60
) -> Enclosure:
    """Enclose the root of the mean of (f − g)² over a box."""
    return enclose_norm("rms", *_difference(f, g, domain), rtol, atol, Deadline.after(timeout))


def mean_square_distance(
    f: Any, g: Any, domain: Ranges = None, *, rtol: float = 1e-6, atol: float = 1e-9, timeout: float = 60
) -> Enclosure:
    """Enclose the mean of (f − g)² over a box. Without its root it is no metric."""
    rtol, atol = tolerances(rtol, atol)
    # A root [a, b] of width w has b² − a² <= 2wb. With w = √(rtol·atol)/4 that is at most half the geometric
    # mean of rtol·b² and atol. Without an rtol, a first look at b gives w.
    arguments, deadline = _difference(f, g, domain), Deadline.after(timeout)
    if rtol:
        root = enclose_norm("rms", *arguments, rtol / 4, math.sqrt(rtol * atol) / 4, deadline)
    else:
        size = float(enclose_norm("rms", *arguments, 0.5, math.sqrt(atol), deadline).upper) + math.sqrt(atol)
        root = enclose_norm("rms", *arguments, 0, atol / size / 4, deadline)
    return Enclosure(*Bounds(*(end * end for end in Bounds.of(root))).outward())


def common_domain(functions: list[Any], domain: Ranges) -> Domain:
    """The domain on which these functions are compared."""
    if any(isinstance(f, list | tuple) for f in functions):
        raise InputError("give a function with one output, not a list")
    require_exact(*functions)
    if domain is not None:
        return problem_of("0", domain).domain
    domains = {f.domain for f in functions if isinstance(f, Certificate)}
    if len(domains) > 1:
        raise InputError("the certificates have different domains: say which domain to use")
    if domains:
        return domains.pop()
    formulas = problem_of([f for f in functions if not isinstance(f, AnyNetwork)] or "0")
    inputs = max((f.inputs for f in functions if isinstance(f, AnyNetwork)), default=1)
    if inputs > 1 and not any(f.variables for f in formulas.formulas):
        return Domain.unit(f"x{j + 1}" for j in range(inputs))
    return formulas.domain


def as_problem(f: Any, domain: Domain) -> Problem:
    """One function, as a formula on the domain."""
    require_exact(f)
    f = f.network if isinstance(f, Certificate) else f
    if isinstance(f, AnyNetwork):
        problem = Problem(str(f), domain, tuple(f.formulas(domain.names)))
    else:
        problem = problem_of(f, domain)
    if len(problem.formulas) > 1:
        raise InputError(f"give a function with one output, not {len(problem.formulas)}")
    return problem


def _difference(f: Any, g: Any, ranges: Ranges) -> tuple[Problem, AnyNetwork | None]:
    """A formula, and perhaps a network, that differ by exactly ±(f − g). Networks stay networks, which is quicker."""
    domain = common_domain([f, g], ranges)
    f, g = (h.network if isinstance(h, Certificate) else h for h in (f, g))
    if isinstance(g, AnyNetwork):
        f, g = g, f
    if not isinstance(f, AnyNetwork):
        a, b = as_problem(f, domain), as_problem(g, domain)
        text = f"({a.texts[0]}) - ({b.texts[0]})"
        return Problem(text, domain, (a.formulas[0] - b.formulas[0],), a.logs + b.logs), None
    if isinstance(g, AnyNetwork) and same_units(f, g) and f.outputs == g.outputs == 1:
        f, g = joined([f, g], [f.rows[0], -g.rows[0]], f.rows[1]), number(g.rows[1][0])
    problem = as_problem(g, domain)
    require_fit(problem, f)
    return problem, f
