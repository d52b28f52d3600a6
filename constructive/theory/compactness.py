"""Families with parameters in a box are compact, and a finite ε-net shows it (proofs/compactness.md)."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from constructive import limits
from constructive.api.adapters import problem_of
from constructive.api.adapters.operands import as_operand, common_domain
from constructive.api.enclosure import Enclosure
from constructive.api.norms import Ranges
from constructive.builders.samples import spread
from constructive.claims.domain import Domain
from constructive.claims.network import Array
from constructive.claims.problem import Problem
from constructive.errors import InputError, NotReached
from constructive.formula import Formula, number
from constructive.formula.closed import every_node
from constructive.formula.decimals import float_below, positive, text_above
from constructive.formula.exact import simplify
from constructive.formula.parser import variables_beside
from constructive.prover import maximise, require_defined
from constructive.runtime.budget import Deadline, report, time_limit
from constructive.runtime.display import Facts
from constructive.theory.bounds import enclose_constant
from constructive.theory.distances import sup_distance
from constructive.theory.families import instance
from constructive.theory.tables import Described


@dataclass(frozen=True)
class BoxFamily:
    """A formula that is proved to be defined for x in `domain` and parameters in `box`."""

    formula: Formula
    box: Domain
    domain: Domain

    @classmethod
    def of(
        cls, template: str, parameters: Mapping[str, Any], domain: Ranges, deadline: Deadline, f: Any = "0"
    ) -> BoxFamily:
        """Without a domain, take that of f, with [0, 1] for the template's other variables."""
        if not isinstance(template, str) or not isinstance(parameters, Mapping) or not parameters:
            raise InputError("give the family as text, and a range for each parameter: 'a*x', {'a': (0, 1)}")
        box = common_domain([], parameters)
        if box.constraints:
            raise InputError("the parameters must range over a box, with no inequalities")
        if domain is None:
            space = common_domain([f, *sorted(variables_beside(template, box))], None)
        else:
            space = common_domain([], domain)
        if shared := set(box) & set(space):
            raise InputError(f"{min(shared)} cannot be both a parameter and a variable of the domain")
        problem = problem_of(template, Domain({**space, **box}, space.where))
        require_defined(problem, deadline)
        if any(node.op == "limit" and node.variables & set(box) for node in every_node(problem.formulas)):
            raise InputError("the family divides 0 by 0 at some value of a parameter: leave that value out")
        return cls(problem.formulas[0], box, space)

    def member(self, parameters: dict[str, Formula]) -> Formula:
        return instance(self.formula, parameters)

    def inside(self, parameters: Array) -> dict[str, Formula]:
        """Exact parameters in the box, very near to these."""
        values = {}
        for name, value, (low, high) in zip(self.box, parameters.tolist(), self.box.ends, strict=True):
            typed = Fraction(repr(value))
            above, below = typed > enclose_constant(low).ends[1], typed < enclose_constant(high).ends[0]
            values[name] = number(typed) if above and below else high if above else low
        return values


@dataclass(frozen=True, repr=False)
class EpsilonNet(Described):
    """Every member whose parameters lie in `cells[i]` is within `radius` of `members[i]`. The cells cover the box."""

    _caption = "An ε-net"

    members: tuple[Formula, ...]
    cells: tuple[Domain, ...]
    radius: float

    def __len__(self) -> int:
        return len(self.members)

    def near(self, **parameters: Any) -> Formula:
        """A member of the net that is within `radius` of the one with these parameters."""
        if parameters.keys() != set(self.cells[0]):
            raise InputError(f"give a value for each of {', '.join(self.cells[0])}")
        point = Domain({name: (value, value) for name, value in parameters.items()}).ranges
        for cell, member in zip(self.cells, self.members, strict=True):
            if all(low <= point[name][0] <= high for name, (low, high) in cell.ranges.items()):
                return member
        raise InputError(f"the parameters {parameters} are outside the box")

    def facts(self) -> Facts:
        shown = ", ".join(map(str, self.members[:8])) + ", …" * (len(self) > 8)
        return [("size", str(len(self))), ("radius", text_above(self.radius)), ("members", shown)]


def epsilon_net(
    template: str, parameters: Mapping[str, Any], eps: Any, domain: Ranges = None, *, timeout: float = 60
) -> EpsilonNet:
    """Finitely many members, such that every member is proved to be nearer than eps to one in the supremum norm.

    Each parameter has a range (low, high). The net need not be the smallest.
    """
    limit = float_below(positive(eps, "eps"))
    with time_limit(timeout) as deadline:
        return _net(template, BoxFamily.of(template, parameters, domain, deadline), limit, deadline)


def _net(template: str, family: BoxFamily, limit: float, deadline: Deadline) -> EpsilonNet:
    space, names = family.domain, family.box.names
    members, cells, radius, covered = [], [], 0.0, 0.0
    todo = [(family.box.ends, 1.0)]
    while todo:
        deadline.enforce()
        report("covering the parameters", covered)
        ends, share = todo.pop()
        cell = Domain({name: (str(low), str(high)) for name, (low, high) in zip(names, ends, strict=True)})
        centre = {name: simplify((low + high) / 2) for name, (low, high) in zip(names, ends, strict=True)}
        member = family.member(centre)
        problem = Problem(template, Domain({**space, **cell}, space.where), (family.formula - member,))
        points = spread(problem.domain, 256)
        if not np.abs(problem.sample(points)).max() >= 0.97 * limit:
            proof = maximise(problem.domain, problem.formulas, 0, limit / 64, deadline, two_sided=True)
            if proof.outcome.upper[0] < limit:
                members.append(member)
                cells.append(cell)
                radius, covered = max(radius, proof.outcome.upper[0]), covered + share
                continue
            points = np.vstack([points, proof.suspects])
        if share < limits.NET_MEMBERS**-4 or len(members) > limits.NET_MEMBERS:
            raise NotReached(f"the net needs too many members, or too fine ones: the limit is {limits.NET_MEMBERS:,}")
        axis = _steepest(problem, points, len(space))
        low, high = ends[axis]
        halves = (centre[names[axis]], high), (low, centre[names[axis]])
        todo += [((*ends[:axis], half, *ends[axis + 1 :]), share / 2) for half in halves]
    return EpsilonNet(tuple(members), tuple(cells), radius)


def _steepest(problem: Problem, points: Array, variables: int) -> int:
    """The parameter whose move to the middle of its range changes the function most."""
    domain, values, changes = problem.domain, problem.sample(points), []
    for j in range(variables, len(domain)):
        moved = points.copy()
        moved[:, j] = domain.low[j] / 2 + domain.high[j] / 2
        changes.append(np.abs(problem.sample(moved) - values).max())
    return int(np.argmax(changes))


def least_separation(
    functions: Iterable[Any], domain: Ranges = None, *, rtol: float = 1e-3, atol: float = 1e-9, timeout: float = 60
) -> Enclosure:
    """Enclose the least supremum distance between two of the functions.

    If that exceeds 2ε, an ε-net for them needs a member for each.
    """
    given = [] if isinstance(functions, str) or not isinstance(functions, Iterable) else list(functions)
    if len(given) < 2:
        raise InputError("give a list of at least two functions")
    with time_limit(timeout) as deadline:
        given = [as_operand(f, domain) for f in given]
        box = common_domain(given, domain)
        distances = []
        for f, g in itertools.combinations(given, 2):
            deadline.enforce()
            distances.append(sup_distance(f, g, box, rtol=rtol, atol=atol, timeout=max(deadline.left, 1e-3)))
    return Enclosure(min(d.lower for d in distances), min(d.upper for d in distances))
