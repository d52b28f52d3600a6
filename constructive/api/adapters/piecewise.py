"""A continuous function given in pieces, as one formula. No operation beyond min and max is needed.

If a holds for u < h, b for u > h, and the two agree at u = h, then the function is

    a(min(u, h)) + b(max(u, h)) − a(h),

in which each branch is evaluated on its own piece only. That they agree is shown exactly.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from constructive.claims.domain import Domain, approximate
from constructive.errors import InputError
from constructive.formula import Formula, number, variable
from constructive.formula.exact import Singular, expand, simplify
from constructive.formula.extend import extend
from constructive.formula.printer import brief
from constructive.formula.tree import ONE, ZERO, apply, fold, rebuild, walk

SIGNS = {"<": (-1,), "<=": (-1, 0), "==": (0,), "!=": (-1, 1), ">=": (0, 1), ">": (1,)}


@dataclass(frozen=True)
class Relation:
    """The sign of left − right is one of `signs`."""

    left: Formula
    right: Formula
    signs: tuple[int, ...]

    @property
    def gap(self) -> Formula:
        return self.left - self.right


@dataclass(frozen=True)
class Junction:
    """kind is "and", "or", or "nor"; a "nor" of one part is its negation."""

    kind: str
    parts: tuple[Condition, ...]


Condition = Relation | Junction
Pieces = Sequence[tuple[Formula, Condition]]
Known = Mapping[Formula, int]  # the signs of some relations' gaps

ALWAYS, NEVER = Junction("and", ()), Junction("or", ())


def piecewise(pieces: Pieces, domain: Domain) -> Formula:
    """The formula of the first piece whose condition holds. Raise InputError unless that is continuous."""
    relations = {r.gap: r for _, condition in pieces for r in _relations(condition)}
    crossings = {gap: found for gap in relations if (found := _crossings(gap)) is not None}
    constants = {gap: _sign(gap) for gap in relations if not gap.variables}
    return _Joiner(pieces, domain, crossings).join(constants)


def _relations(condition: Condition) -> Iterator[Relation]:
    if isinstance(condition, Relation):
        yield condition
    else:
        for part in condition.parts:
            yield from _relations(part)


def _truth(condition: Condition, known: Known) -> bool | Relation:
    """The condition's value, or a relation on which it still depends."""
    if isinstance(condition, Relation):
        return known[condition.gap] in condition.signs if condition.gap in known else condition
    values = [_truth(part, known) for part in condition.parts]
    if (condition.kind != "and") in values:
        return condition.kind == "or"
    return next((value for value in values if isinstance(value, Relation)), condition.kind != "or")


@dataclass(frozen=True)
class _Joiner:
    pieces: Pieces
    domain: Domain
    crossings: Mapping[Formula, list[Formula]]  # every zero of those gaps that are in one variable

    def join(self, known: Known) -> Formula:
        for formula, condition in self.pieces:
            truth = _truth(condition, known)
            if isinstance(truth, Relation):
                if truth.gap in self.crossings:
                    return self.along(min(truth.gap.variables), known)
                return self.across(truth, known)
            if truth:
                return formula
        raise InputError("the pieces do not cover the domain: add one for the remaining case")

    def along(self, name: str, known: Known) -> Formula:
        """Cut a variable's range wherever a relation in that variable alone changes."""
        x, ends = variable(name), self.domain.ends[self.domain.names.index(name)]
        gaps = [gap for gap in self.crossings if gap.variables == {name}]
        zeros = [h for gap in gaps for h in self.crossings[gap]]
        inner = [h for h in zeros if _sign(h - ends[0]) > 0 > _sign(h - ends[1])]
        ordered = sorted([*ends, *inner], key=functools.cmp_to_key(_compare))
        cuts = ordered[:1] + [h for before, h in pairwise(ordered) if _sign(h - before)]

        def branch(at: Formula) -> Formula:
            return self.join({**known, **{gap: _sign(_replaced(gap, x, at)) for gap in gaps}})

        between = [branch(_between(a, b)) for a, b in pairwise(cuts)]
        if not between:
            return branch(cuts[0])
        total, start = ZERO, None
        for i, h in enumerate(cuts):
            sides = between[max(i - 1, 0) : i + 1]
            if len({*sides, own := branch(h)}) > 1:
                edge = self.common_value([*sides, own], x, h)
                if sides[0] is not sides[-1]:
                    total = _plus(total, self.confined(sides[0], x, {"max": start, "min": h}), edge)
                    start = h
        return _plus(total, self.confined(between[-1], x, {"max": start}), ZERO)

    def confined(self, branch: Formula, x: Formula, ends: Mapping[str, Formula | None]) -> Formula:
        """The branch with x held between its ends."""

        def held(but: Formula | None = None) -> Formula:
            result = x
            for op, end in ends.items():
                result = result if end is None or end is but else apply(op, result, end)
            return result

        def rule(node: Formula, *args: Formula) -> Formula:
            if node.op != "limit":
                return held() if node is x else rebuild(node, *args)
            top, bottom = node.value.numerator, node.value.denominator
            for h in singular_ends(node):
                # Held at h, the quotient q would read 0/0 on a whole interval. Its slope from h does so at h alone.
                edge = self.value(top / bottom, x, h)
                slope = (top - edge * bottom) / (bottom * (x - h))
                return edge + _replaced(slope, x, held(but=h)) * (held() - h)
            return _replaced(top / bottom, x, held())

        def singular_ends(node: Formula) -> list[Formula]:
            zeros = node.value.zeros if node.op == "limit" and node.args[0] is x else ()
            return [number(zero.at) for zero in zeros if number(zero.at) in ends.values()]

        extended = extend(branch, self.domain.ranges).formula
        return fold([extended if any(map(singular_ends, walk([extended]))) else branch], rule)[0]

    def across(self, relation: Relation, known: Known) -> Formula:
        """Join the branches on the two sides of a curve or surface."""
        below, on, above = (self.join({**known, relation.gap: sign}) for sign in (-1, 0, 1))
        if below is on is above:
            return on
        for u, h, rising in _ways_to_solve(relation):
            with contextlib.suppress(InputError):
                edge = self.common_value([below, on, above], u, h)
                a, b = (below, above) if rising else (above, below)
                if a is b:
                    return a
                return _plus(_replaced(a, u, apply("min", u, h)), _replaced(b, u, apply("max", u, h)), edge)
        raise InputError(
            f"the pieces {brief(below)} and {brief(above)} jump where {brief(relation.left)} ="
            f" {brief(relation.right)}, or cannot be shown to meet there. f must be continuous;"
            " if it is, write it with min, max or abs"
        )

    def common_value(self, branches: list[Formula], u: Formula, h: Formula) -> Formula:
        place = f"{brief(u)} = {brief(h)}"
        try:
            first, *others = (self.value(branch, u, h) for branch in dict.fromkeys(branches))
        except Singular:
            raise InputError(f"no limit of a piece was found at {place}: f must be continuous") from None
        for other in others:
            if (jump := simplify(first - other)) is not ZERO:
                doubt = "" if jump.op == "number" else ", or cannot be shown not to,"
                raise InputError(
                    f"f jumps{doubt} between {brief(first)} and {brief(other)} at {place}: it must be continuous"
                )
        return first

    def value(self, branch: Formula, u: Formula, h: Formula) -> Formula:
        """The branch at u = h, or its limit there."""

        def resolved(node: Formula, *args: Formula) -> Formula:
            if node.op != "limit":
                return rebuild(node, *args)
            zeros = (zero for zero in node.value.zeros if args[0] is u and number(zero.at) is h)
            parts = next(zeros, node.value)
            return parts.numerator / parts.denominator

        try:
            plain = simplify(value := _replaced(branch, u, h))
        except Singular:
            extended = fold([extend(branch, self.domain.ranges).formula], resolved)[0]
            return simplify(_replaced(extended, u, h))
        return plain if plain.op == "number" else value


def _plus(total: Formula, term: Formula, edge: Formula) -> Formula:
    """total + term − edge, without the terms that cancel as they stand."""
    if term is edge or total is edge:
        return total if term is edge else term
    if total.op == "sub" and total.args[1] is term and edge is ZERO:
        return total.args[0]
    total = term if total is ZERO else total if term is ZERO else total + term
    return total if edge is ZERO else total - edge


def _replaced(formula: Formula, part: Formula, replacement: Formula) -> Formula:
    return fold([formula], lambda node, *args: replacement if node is part else rebuild(node, *args))[0]


def _compare(a: Formula, b: Formula) -> int:
    return _sign(a - b)


def _between(a: Formula, b: Formula) -> Formula:
    """A constant strictly between a and b > a; a rational one if that is easily had."""
    guess = number((approximate(a) + approximate(b)) / 2)
    return guess if _sign(guess - a) > 0 > _sign(guess - b) else (a + b) / 2


def _sign(constant: Formula) -> int:
    """The proved sign; or InputError."""
    from constructive.checker.kernel.functions import enclose_boxes

    try:
        simple = simplify(constant)
    except Singular:
        raise InputError(f"a condition holds {brief(constant)}, which is undefined") from None
    if simple.op == "number":
        return (simple.value > 0) - (simple.value < 0)
    approximate(simple)  # refuses what is not a real number, where an enclosure would pass over it
    low, high = enclose_boxes(simple, [{}])[0]
    if not (low > 0 or high < 0):
        raise InputError(f"cannot tell the sign of {brief(constant)} in a condition")
    return 1 if low > 0 else -1


def _solved(gap: Formula, u: Formula) -> tuple[Formula, int] | None:
    """h and the sign of k, if gap = k·(u − h) for a constant k, and h does not hold u."""
    rest = _replaced(gap, u, ZERO)
    unknown = variable("?")
    try:
        slope = simplify(_replaced(gap, u, ONE) - rest)
        if slope.variables or slope is ZERO or expand(_replaced(gap, u, unknown) - slope * unknown - rest):
            return None
        h = simplify(-rest / slope)
    except Singular:
        return None
    return h, _sign(slope)


def _crossings(gap: Formula) -> list[Formula] | None:
    """The zeros of k·(x − h) or of k·(|a·x + b| − h); None for any other gap."""
    if len(gap.variables) != 1:
        return None
    x = variable(min(gap.variables))
    if solved := _solved(gap, x):
        return [solved[0]]
    for node in walk([gap]):
        if node.op == "abs" and (solved := _solved(gap, node)) and not solved[0].variables:
            sides = [_solved(node.args[0] - h, x) for h in (solved[0], -solved[0])]
            if all(sides):
                return [side[0] for side in sides if side]
    return None


def _ways_to_solve(relation: Relation) -> Iterator[tuple[Formula, Formula, bool]]:
    """Ways to read the relation as u against h, and whether the gap has the sign of u − h."""
    if relation.left.variables:
        yield relation.left, relation.right, True
    if relation.right.variables:
        yield relation.right, relation.left, False
    for name in sorted(relation.gap.variables):
        if solved := _solved(relation.gap, variable(name)):
            yield variable(name), solved[0], solved[1] > 0
