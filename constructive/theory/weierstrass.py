"""The conditions of the Stone–Weierstrass theorem, for a user's family (proofs/stone-weierstrass.md)."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from constructive.builders.samples import spread
from constructive.claims.domain import Domain, approximate
from constructive.errors import InputError, NotReached
from constructive.formula import Formula, parse
from constructive.formula.closed import CLOSED_OPS
from constructive.formula.derivative import derivative, is_analytic
from constructive.formula.exact import Singular, expand, simplify
from constructive.formula.tree import KINKS, walk
from constructive.prover.enclose import enclose_boxes
from constructive.runtime.budget import Deadline, time_limit
from constructive.runtime.display import Facts
from constructive.theory.distances import inf_distance
from constructive.theory.families import Family
from constructive.theory.tables import Described

if TYPE_CHECKING:
    from constructive.theory.obstacles import Obstacle, ObstacleSearch

_PAIRS = 100  # on which separation is tested, if it cannot be proved


@dataclass(frozen=True, repr=False)
class Condition:
    """`evidence` holds the members (Formula) or the identities (SymPy equations) that show it."""

    status: Literal["proved", "tested", "refuted", "not shown"]
    reason: str
    evidence: tuple[Any, ...] = ()

    def __repr__(self) -> str:
        return f"{self.status}: {self.reason}"

    def __bool__(self) -> bool:
        raise TypeError("a Condition is not true or false: compare its .status")


@dataclass(frozen=True, repr=False)
class StoneWeierstrass(Described):
    """The three conditions, and what follows. They are sufficient for denseness, not necessary."""

    _caption = "The conditions of the Stone–Weierstrass theorem"

    family: Family
    identity: Condition
    separation: Condition
    closure: Condition
    obstacle: Obstacle | None

    @property
    def unmet(self) -> list[str]:
        """The names of the conditions that are refuted or not shown."""
        names = "identity", "separation", "closure"
        return [name for name in names if getattr(self, name).status in ("refuted", "not shown")]

    @property
    def conclusion(self) -> Literal["dense", "dense if it separates", "not dense", "does not apply"]:
        """Only "dense" and "not dense" are proved."""
        if self.obstacle:
            return "not dense"
        if self.unmet:
            return "does not apply"
        return "dense" if self.separation.status == "proved" else "dense if it separates"

    def facts(self) -> Facts:
        remark = ": its conditions are sufficient, not necessary" * (self.conclusion == "does not apply")
        return [
            ("family", repr(self.family).removeprefix("<Family: ").removesuffix(">")),
            *((name, repr(getattr(self, name))) for name in ("identity", "separation", "closure")),
            ("conclusion", self.conclusion + (f": {self.obstacle}" if self.obstacle else remark)),
        ]


def stone_weierstrass(family: Family, *, timeout: float = 60) -> StoneWeierstrass:
    """Whether the family holds 1, separates points and is closed under products."""
    from constructive.theory.obstacles import ObstacleSearch

    if not isinstance(family, Family):
        raise InputError(f"give a Family, such as Family('x^k', {{'k': 'natural'}}), not {family!r}")
    with time_limit(timeout) as deadline:
        with np.errstate(all="ignore"):
            search = ObstacleSearch(family, deadline)
            identity, zero = _identity(family, search, deadline)
            separation, pair = _separation(family, search, deadline)
        return StoneWeierstrass(family, identity, separation, _closure(family, deadline), zero or pair)


def _identity(family: Family, search: ObstacleSearch, deadline: Deadline) -> tuple[Condition, Obstacle | None]:
    import sympy

    from constructive.api.adapters.to_sympy import to_sympy
    from constructive.theory.algebra import as_combination

    variables = family.symbolic()[1]
    members = to_sympy(family.first_members[: max(8, len(family.templates))], variables)
    if as_combination(sympy.S.One, members, variables) is not None:
        return Condition("proved", "the constant 1 is in the span"), None
    if obstacle := search.common_zero():
        return Condition("refuted", obstacle.reason), obstacle
    for member in family.first_members[:8]:
        if _has_no_zero(member, family.domain, deadline):
            return Condition("proved", f"{member} has no zero, which serves as well as 1", (member,)), None
    return Condition("not shown", "neither 1 nor a member without zeros was found"), None


def _has_no_zero(formula: Formula, domain: Domain, deadline: Deadline) -> bool:
    deadline.enforce()
    try:
        return bool(inf_distance(formula, 0, domain, rtol=0.5, timeout=max(min(deadline.left, 2), 1e-3)).lower > 0)
    except (InputError, NotReached):  # a derivative may have a pole
        return False


def _is_monotone(member: Formula, name: str, domain: Domain, deadline: Deadline) -> bool:
    """Whether the member, a function of one variable, is proved to be strictly monotone on its range."""
    if any(node.op in KINKS or node.op in CLOSED_OPS for node in walk([member])):
        return False
    line = Domain({name: domain[name]})
    slope = derivative(member, name)
    # Where it and its derivative are finite the member is analytic, so a slope of one sign is 0 seldom or always.
    ends = {name: line.ends[0]}
    (least, most), (low, high) = (enclose_boxes(f, [ends])[0] for f in (slope, member))
    if np.isfinite([least, most, low, high]).all() and (least >= 0 or most <= 0) and is_analytic(member, name):
        return Family(str(member), domain=line).separating(*line[name]) is not None
    # A slope that is 0 at an end has no other zero nearby if its own slope has none there.
    first, last = line.ends[0]
    inner = []
    for end, beside in ((first, (15 * first + last) / 16), (last, (first + 15 * last) / 16)):
        sliver = Domain({name: sorted((str(end), str(beside)), key=lambda x: approximate(parse(x)))})
        flat = _vanishes(slope, name, end) and _has_no_zero(member * 0 + derivative(slope, name), sliver, deadline)
        inner.append(str(beside if flat else end))
    return _has_no_zero(member * 0 + slope, Domain({name: inner}), deadline)  # the product keeps the member's poles


def _vanishes(formula: Formula, name: str, at: Formula) -> bool:
    try:
        return not expand(formula, {name: at})
    except Singular:
        return False


def _without_idle_variables(member: Formula) -> Formula:
    """x·y⁰ as x, so that it is seen to be a function of one variable. It is the same wherever the member is defined."""
    plain = simplify(member)
    return plain if plain.variables < member.variables else member


def _separation(family: Family, search: ObstacleSearch, deadline: Deadline) -> tuple[Condition, Obstacle | None]:
    domain = family.domain
    members = [_without_idle_variables(member) for member in family.first_members]
    coordinates = [
        next((m for m in members if m.variables == {name} and _is_monotone(m, name, domain, deadline)), None)
        for name, (low, high) in zip(domain, domain.ends, strict=True)
        if low is not high
    ]
    if None not in coordinates:
        reason = f"each variable has a strictly monotone member: {', '.join(map(str, coordinates))}"
        return Condition("proved", reason, tuple(coordinates)), None
    if obstacle := search.alike_points():
        return Condition("refuted", obstacle.reason), obstacle
    if search.suspect:
        return Condition("not shown", "the members that were tried seem to agree at two points"), None
    points = np.unique(spread(domain, 4 * _PAIRS), axis=0)[1:-1]
    found = []
    for p, q in list(zip(points, points[::-1], strict=True))[: min(_PAIRS, len(points) // 2)]:
        deadline.enforce()
        try:
            found.append(family.separating(p, q))
        except InputError:  # rounding put a point outside the domain
            continue
    if None in found or not found:
        return Condition("not shown", "no member was found to separate some pair of points"), None
    used = tuple(dict.fromkeys(found))
    return Condition("tested", f"{len(found)} pairs were separated, by {', '.join(map(str, used))}", used), None


def _closure(family: Family, deadline: Deadline) -> Condition:
    from constructive.theory.algebra import product_in_span

    domain = family.domain
    templates, variables = family.symbolic()
    if not domain.constraints and not any(t.variables & set(family.parameters) for t in family.templates):
        corner = [low for low, _ in domain.values()]
        for point in spread(domain, 16):
            if ((domain.low < point) & (point < domain.high)).all() and (member := family.separating(corner, point)):
                return Condition("refuted", f"the powers of {member} do not all fit in a finite span", (member,))
    identities = []
    for first, second in itertools.combinations_with_replacement(templates, 2):
        deadline.enforce()
        identity = product_in_span(first, second, templates, variables)
        if identity is None:
            return Condition("not shown", _typed(f"a product of {first} and {second} was not found in the span"))
        identities.append(identity)
    reason = "; ".join(f"{identity.lhs} = {identity.rhs}" for identity in identities)
    return Condition("proved", _typed(reason), tuple(identities))


def _typed(text: str) -> str:
    """SymPy's powers, as the formulas beside them are written."""
    return text.replace("**", "^")
