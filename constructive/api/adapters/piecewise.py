"""A function given in pieces, as one formula. One that may jump is written with `where`.

A continuous one needs no more than min and max, and so has no seam that a derivative or an export would stop at.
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
from typing import Any

from constructive.claims.domain import Domain, approximate
from constructive.errors import InputError
from constructive.formula import Formula, number, variable
from constructive.formula.closed import where_compared
from constructive.formula.exact import Singular, expand, simplify
from constructive.formula.extend import extend
from constructive.formula.pieces import Seam, joined
from constructive.formula.printer import brief
from constructive.formula.tree import ONE, ZERO, apply, fold, rebuild, replaced, walk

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


def continuous(pieces: Pieces, domain: Domain) -> Formula:
    """The formula of the first piece whose condition holds. Raise InputError unless it is shown to be continuous."""
    return _Joiner.of(pieces, domain)


def with_seams(pieces: Pieces, domain: Domain | None) -> Formula:
    """The same, however it jumps."""
    return _Chooser.of(pieces, domain)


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
class _Chooser:
    """Finds which piece holds where, and writes that with `where`."""

    pieces: Pieces
    domain: Any  # a Domain, if there are crossings
    crossings: Mapping[Formula, list[Formula]]  # every zero of those gaps that are in one of the domain's variables

    @classmethod
    def of(cls, pieces: Pieces, domain: Domain | None) -> Formula:
        gaps = dict.fromkeys(r.gap for _, condition in pieces for r in _relations(condition))
        known = [gap for gap in gaps if gap.variables <= set(domain or ())]
        crossings = {gap: found for gap in known if (found := _crossings(gap)) is not None}
        return cls(pieces, domain, crossings).join({gap: _sign(gap) for gap in gaps if not gap.variables})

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
            return self.join({**known, **{gap: _sign(replaced(gap, {x: at})) for gap in gaps}})

        between = [branch(_between(a, b)) for a, b in pairwise(cuts)]
        return self.in_a_row(x, cuts, list(map(branch, cuts)), between) if between else branch(cuts[0])

    def across(self, relation: Relation, known: Known) -> Formula:
        """The branches on the two sides of a curve or surface, and on it."""
        below, on, above = (self.join({**known, relation.gap: sign}) for sign in (-1, 0, 1))
        return on if below is on is above else self.side_by_side(relation, below, on, above)

    def in_a_row(self, x: Formula, cuts: list[Formula], at_cuts: list[Formula], between: list[Formula]) -> Formula:
        branches, seams = at_cuts[:1], []
        for (start, stop), inside, at_stop in zip(pairwise(cuts), between, at_cuts[1:], strict=True):
            for seam, branch in ((Seam("<=", start), inside), (Seam("<", stop), at_stop)):
                if branch is not branches[-1]:
                    branches.append(branch)
                    seams.append(seam)
        return joined(x, branches, seams)

    def side_by_side(self, relation: Relation, below: Formula, on: Formula, above: Formula) -> Formula:
        left, right = relation.left, relation.right
        rest = above if on is above else where_compared(left, "<=", right, on, above)
        return rest if below is on else where_compared(left, "<", right, below, rest)


class _Joiner(_Chooser):
    """Writes it with min and max instead, or raises InputError."""

    def in_a_row(self, x: Formula, cuts: list[Formula], at_cuts: list[Formula], between: list[Formula]) -> Formula:
        total, start = ZERO, None
        for i, (h, own) in enumerate(zip(cuts, at_cuts, strict=True)):
            sides = between[max(i - 1, 0) : i + 1]
            if len({*sides, own}) > 1:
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
            top, bottom = node.value.at(node.args[0]).args
            for h in singular_ends(node):
                # Held at h, the quotient q would read 0/0 on a whole interval. Its slope from h does so at h alone.
                edge = self.value(top / bottom, x, h)
                slope = (top - edge * bottom) / (bottom * (x - h))
                return edge + replaced(slope, {x: held(but=h)}) * (held() - h)
            return replaced(top / bottom, {x: held()})

        def singular_ends(node: Formula) -> list[Formula]:
            zeros = node.value.zeros if node.op == "limit" and node.args[0] is x else ()
            return [number(zero.at) for zero in zeros if number(zero.at) in ends.values()]

        extended = extend(branch, self.domain.ranges).formula
        return fold([extended if any(map(singular_ends, walk([extended]))) else branch], rule)[0]

    def side_by_side(self, relation: Relation, below: Formula, on: Formula, above: Formula) -> Formula:
        for u, h, rising in _ways_to_solve(relation):
            with contextlib.suppress(InputError):
                edge = self.common_value([below, on, above], u, h)
                a, b = (below, above) if rising else (above, below)
                if a is b:
                    return a
                return _plus(replaced(a, {u: apply("min", u, h)}), replaced(b, {u: apply("max", u, h)}), edge)
        raise InputError("the pieces are not shown to meet")

    def common_value(self, branches: list[Formula], u: Formula, h: Formula) -> Formula:
        with contextlib.suppress(Singular):
            first, *others = (self.value(branch, u, h) for branch in dict.fromkeys(branches))
            if all(simplify(first - other) is ZERO for other in others):
                return first
        raise InputError("the pieces are not shown to meet")

    def value(self, branch: Formula, u: Formula, h: Formula) -> Formula:
        """The branch at u = h, or its limit there."""

        def resolved(node: Formula, *args: Formula) -> Formula:
            if node.op != "limit":
                return rebuild(node, *args)
            zeros = (zero for zero in node.value.zeros if args[0] is u and number(zero.at) is h)
            zero = next(zeros, None)
            return zero.numerator / zero.denominator if zero else node.value.at(args[0])

        try:
            plain = simplify(value := replaced(branch, {u: h}))
        except Singular:
            extended = fold([extend(branch, self.domain.ranges).formula], resolved)[0]
            return simplify(replaced(extended, {u: h}))
        return plain if plain.op == "number" else value


def _plus(total: Formula, term: Formula, edge: Formula) -> Formula:
    """total + term − edge, without the terms that cancel as they stand."""
    if term is edge or total is edge:
        return total if term is edge else term
    if total.op == "sub" and total.args[1] is term and edge is ZERO:
        return total.args[0]
    total = term if total is ZERO else total if term is ZERO else total + term
    return total if edge is ZERO else total - edge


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
    rest = replaced(gap, {u: ZERO})
    unknown = variable("?")
    try:
        slope = simplify(replaced(gap, {u: ONE}) - rest)
        if slope.variables or slope is ZERO or expand(replaced(gap, {u: unknown}) - slope * unknown - rest):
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
