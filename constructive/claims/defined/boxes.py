"""Boxes and points with exact coordinates, and what an engine's enclosures show about them."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from constructive.claims.domain import Domain, approximate
from constructive.formula import Formula, number
from constructive.formula.exact import Singular, expand
from constructive.formula.tree import ZERO
from constructive.runtime.budget import Deadline

Box = Mapping[str, tuple[Formula, Formula]]  # each variable between two constants
Point = Mapping[str, Formula]

# For each box, numbers that enclose the formula on it, or all entries of a vector. The argument of a root, fractional
# power, asin or acos is clamped into that function's domain. If the box may hold a division by zero, a logarithm of a
# number <= 0, a pole of tan, zero to a power <= 0 or a pole of a `limit`, the answer is two NaNs.
Enclose = Callable[[Formula, Sequence[Box]], Sequence[tuple[Any, Any]]]

# Whether an engine's search proves that a formula is > 0 on a domain, where it is defined.
IsPositive = Callable[[Formula, Domain], bool]

# A side is not cut once it is so short beside its ends, or beside the variable's range. Both lie far above the error
# of `approximate`, so a cut always falls between the ends.
_SHORTEST_BESIDE_ENDS, _SHORTEST_BESIDE_RANGE = Fraction(1, 2**44), Fraction(1, 2**160)


@dataclass(frozen=True)
class Boxes:
    """The boxes of one domain, as one engine sees them."""

    domain: Domain
    enclose: Enclose
    deadline: Deadline
    is_positive: IsPositive | None = None

    @property
    def whole(self) -> Box:
        return dict(zip(self.domain, self.domain.ends, strict=True))

    @functools.cached_property
    def constrained(self) -> frozenset[str]:
        """The variables of the domain's inequalities."""
        return frozenset().union(*(g.variables for g in self.domain.constraints))

    def at(self, formula: Formula, point: Point) -> tuple[Any, Any]:
        return self.enclose(formula, [{name: (value, value) for name, value in point.items()}])[0]

    def are_outside(self, boxes: Sequence[Box], constraints: Sequence[Formula]) -> list[bool]:
        """For each box, whether some constraint is shown to be negative on all of it."""
        left = dict(enumerate(boxes))
        for g in constraints:
            if not left:
                break
            enclosures = self.enclose(g, list(left.values()))
            left = {i: box for (i, box), (_, high) in zip(left.items(), enclosures, strict=True) if not high < 0}
        return [i not in left for i in range(len(boxes))]

    def meets(self, constraint: Formula, least_value: Any) -> bool:
        return bool(least_value > 0 if constraint in self.domain.strict else least_value >= 0)

    def is_inside(self, point: Point, constraints: Sequence[Formula], closed: bool = False) -> bool:
        """Whether the point is shown to meet the constraints: the strict ones strictly, unless the set is `closed`."""
        for g in constraints:
            least_value, _ = self.at(g, point)
            may_be_zero = closed or g not in self.domain.strict
            if not (least_value > 0 or (may_be_zero and (least_value >= 0 or is_zero(g, point)))):
                return False
        return True

    def halves(self, box: Box, names: frozenset[str]) -> list[Box]:
        """The box cut across the relatively widest of these sides, or nothing if it is as small as is useful."""
        shares = {}
        for name in sorted(names):
            (low, high), (start, stop) = map(approximate, box[name]), self.domain.ranges[name]
            shortest = max(max(abs(low), abs(high)) * _SHORTEST_BESIDE_ENDS, (stop - start) * _SHORTEST_BESIDE_RANGE)
            if high - low > shortest:
                shares[name] = (high - low) / (stop - start)
        if not shares:
            return []
        name = max(shares, key=shares.__getitem__)
        first, last = box[name]
        cut = middle(first, last)
        return [{**box, name: (first, cut)}, {**box, name: (cut, last)}]


def is_zero(formula: Formula, point: Point) -> bool:
    """Whether exact algebra shows that the formula is 0 at the point."""
    try:
        return not expand(formula, point)
    except Singular:
        return False


def centre(box: Box) -> dict[str, Formula]:
    return {name: middle(*ends) for name, ends in box.items()}


def landmarks(box: Box, names: frozenset[str]) -> Iterator[Point]:
    """The box's middle and some of its corners."""
    yield centre(box)
    for corner in itertools.islice(itertools.product(*(box[name] for name in sorted(names))), 8):
        yield centre(box) | dict(zip(sorted(names), corner, strict=True))


def middle(first: Formula, last: Formula) -> Formula:
    """The simplest rational in the middle half, so that a zero at a simple rational soon lies on a face."""
    low, high = approximate(first), approximate(last)
    if high <= low:
        return first
    low, high = (3 * low + high) / 4, (low + 3 * high) / 4
    if low <= 0 <= high:
        return ZERO
    # Both ends have the same continued fraction until a whole number lies between them.
    wholes = []
    while math.ceil(low) > high:
        wholes.append(math.floor(low))
        low, high = 1 / (high - wholes[-1]), 1 / (low - wholes[-1])
    simplest = Fraction(math.ceil(low) if low > 0 else math.floor(high))
    for whole in reversed(wholes):
        simplest = whole + 1 / simplest
    return number(simplest)


def rational_below(end: Any) -> Fraction:
    nearest = float(end)
    return Fraction(nearest if nearest <= end else math.nextafter(nearest, -math.inf))


def rational_above(end: Any) -> Fraction:
    nearest = float(end)
    return Fraction(nearest if nearest >= end else math.nextafter(nearest, math.inf))
