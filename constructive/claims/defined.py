"""Show that f is defined on the whole domain, and that the domain is not empty. See proofs/defined.md.

The reasoning here is exact. Every enclosure comes from the caller, so the prover and the checker each
use their own arithmetic.
"""

from __future__ import annotations

import itertools
import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from constructive.claims.domain import Domain, approximate
from constructive.claims.guards import Guard, guards, place, refusal
from constructive.claims.problem import Problem
from constructive.errors import InputError, NotReached
from constructive.formula import Formula, number
from constructive.formula.activation import NAMED, activation_formula
from constructive.formula.derivative import derivative
from constructive.formula.exact import Singular, collect, expand, is_sum_of_squares, simplify
from constructive.formula.printer import brief
from constructive.formula.tree import PI, ZERO, walk
from constructive.formula.vectors import length
from constructive.runtime.budget import Deadline

Box = Mapping[str, tuple[Formula, Formula]]  # each variable between two constants
Point = Mapping[str, Formula]

# For each box, numbers that enclose the formula on it. The argument of a root, fractional power, asin or
# acos is clamped into that function's domain. If the box may hold a division by zero, a logarithm of a
# number <= 0, a pole of tan, zero to a power <= 0 or a pole of a `limit`, the answer is two NaNs.
Enclose = Callable[[Formula, Sequence[Box]], Sequence[tuple[Any, Any]]]

_BATCH = 48
_MOST_BOXES = 100_000
_LARGEST_ARGUMENT = 1e300  # of an activation
_DEPTH = 5  # of the exact argument for a sign


def require_defined(problem: Problem, enclose: Enclose, deadline: Deadline) -> None:
    """Return only if the domain has a point and every formula is defined at all of them.

    Raise InputError for a fault that is certain, and NotReached where neither can be shown.
    """
    domain = problem.domain
    search = _Search(domain, problem.formulas, enclose, deadline)
    for guard in guards(itertools.chain(*domain.ends)):
        search.establish(replace(guard, whole_box=True))
    for name, (low, high) in zip(domain, domain.ends, strict=True):
        search.require_order(name, low, high)
    for guard in guards(domain.constraints, whole_box=True):
        search.establish(guard)
    if domain.constraints:
        search.find_point()
    # An absorbed logarithm keeps all its conditions but the last: its argument may be zero.
    absorbed = [g for log in problem.logs for g in guards([log]) if g.node is not log or g.kind != "nonzero"]
    for guard in dict.fromkeys([*absorbed, *guards(problem.formulas)]):
        search.establish(guard)


def require_activations(formulas: Sequence[Formula], domain: Domain, enclose: Enclose, deadline: Deadline) -> None:
    """Return only if each activation in the formulas is defined on all its arguments, on the domain's whole box."""
    for node in walk(formulas):
        if node.op == "activation" and length(node) and _is_partial(node.value):
            ((low, high),) = enclose(node.args[0], [dict(zip(domain, domain.ends, strict=True))])
            if not -_LARGEST_ARGUMENT < low <= high < _LARGEST_ARGUMENT:
                raise NotReached("the arguments of the network's activation overflow float64")
            require_activation(node.value, _float_below(low), _float_above(high), enclose, deadline)


def require_activation(activation: str, low: Fraction, high: Fraction, enclose: Enclose, deadline: Deadline) -> None:
    """Return only if the activation is defined from `low` to `high`."""
    if _is_partial(activation):
        try:
            problem = Problem(activation, Domain({"t": (low, high)}), (activation_formula(activation),))
            require_defined(problem, enclose, deadline)
        except InputError as error:
            raise InputError(f"in the activation, {error}") from None


def _is_partial(activation: str) -> bool:
    """Whether it may be undefined somewhere. Those that have a name are defined everywhere."""
    return activation not in NAMED and any(guards([activation_formula(activation)]))


def _float_below(end: Any) -> Fraction:
    nearest = float(end)
    return Fraction(nearest if nearest <= end else math.nextafter(nearest, -math.inf))


def _float_above(end: Any) -> Fraction:
    nearest = float(end)
    return Fraction(nearest if nearest >= end else math.nextafter(nearest, math.inf))


def is_nonnegative(u: Formula, box: Box, enclose: Enclose, deadline: Deadline) -> bool:
    """Whether u >= 0 is shown on a box on which it is defined, also where it touches 0."""
    return _Search(Domain.unit(()), (), enclose, deadline).nonnegative(u, box, (), _DEPTH)


@dataclass(frozen=True)
class _Search:
    domain: Domain
    formulas: Sequence[Formula]
    enclose: Enclose
    deadline: Deadline

    @property
    def whole(self) -> Box:
        return dict(zip(self.domain, self.domain.ends, strict=True))

    def outside(self, boxes: list[Box], constraints: Sequence[Formula]) -> list[bool]:
        signs = [[high < 0 for _, high in self.enclose(g, boxes)] for g in constraints]
        return [any(column[i] for column in signs) for i in range(len(boxes))]

    def inside(self, point: Point, constraints: Sequence[Formula]) -> bool:
        """Whether the point is shown to meet the constraints, the strict ones strictly."""
        return all(
            self.meets(g, self.at(g, point)[0]) or (g not in self.domain.strict and _is_zero(g, point))
            for g in constraints
        )

    def meets(self, constraint: Formula, least_value: Any) -> bool:
        return bool(least_value > 0 if constraint in self.domain.strict else least_value >= 0)

    def at(self, formula: Formula, point: Point) -> tuple[Any, Any]:
        return self.enclose(formula, [{name: (value, value) for name, value in point.items()}])[0]

    def require_order(self, name: str, low: Formula, high: Formula) -> None:
        if low.op == high.op == "number" or self.nonnegative(high - low, self.whole, (), 1):
            return  # `Domain` compares rational ends exactly
        if self.at(high - low, {})[1] < 0:
            raise InputError(f"the range of {name} is reversed: its lower end {low} is above {high}")
        raise NotReached(f"cannot tell whether the lower end of {name}, {brief(low)}, is below {brief(high)}")

    def find_point(self) -> None:
        constraints = self.domain.constraints
        names = frozenset().union(*(g.variables for g in constraints))
        todo = deque([self.whole])
        for _ in range(_MOST_BOXES // _BATCH // 4):
            self.deadline.enforce()
            boxes = [todo.popleft() for _ in range(min(_BATCH, len(todo)))]
            boxes = [box for box, out in zip(boxes, self.outside(boxes, constraints), strict=True) if not out]
            centres = [{name: (m := _middle(*ends), m) for name, ends in box.items()} for box in boxes]
            signs = [[self.meets(g, low) for low, _ in self.enclose(g, centres)] for g in constraints] if boxes else []
            if any(map(all, zip(*signs, strict=True))):
                return
            if boxes and any(self.inside(point, constraints) for point in _landmarks(boxes[0], names)):
                return
            halves = [self.halves(box, names) for box in boxes]
            if not all(halves):
                break
            todo.extend(itertools.chain(*halves))
            if not todo:
                raise InputError(f"the domain is empty: no point has {self.domain}")
        raise NotReached(f"no point was found with {self.domain}: the set is empty or too thin")

    def establish(self, guard: Guard) -> None:
        constraints = () if guard.whole_box else self.domain.constraints
        names = guard.subject.variables.union(*(g.variables for g in constraints))
        todo, boxes = [self.whole], []
        for _ in range(_MOST_BOXES // _BATCH):
            self.deadline.enforce()
            todo, boxes = todo[:-_BATCH], todo[-_BATCH:]
            ranges, outside = self.enclose(guard.subject, boxes), self.outside(boxes, constraints)
            boxes = [
                box
                for box, (low, high), out in zip(boxes, ranges, outside, strict=True)
                if not out and not _satisfies(guard, low, high)
            ]
            if guard.kind == "nonnegative":
                boxes = [box for box in boxes if not self.nonnegative(guard.subject, box, constraints, _DEPTH)]
            if boxes:
                self.look_for_fault(guard, boxes[-1], names, constraints)
            halves = [self.halves(box, names) for box in boxes]
            if not all(halves):
                boxes = [boxes[halves.index([])]]
                break
            todo.extend(itertools.chain(*halves))
            if not todo:
                return
        raise self.give_up(guard, (boxes or todo)[-1], names, constraints)

    def nonnegative(self, u: Formula, box: Box, constraints: Sequence[Formula], depth: int) -> bool:
        """Whether u >= 0 is shown on the part of the box where the constraints hold."""
        self.deadline.enforce()
        low, high = self.enclose(u, [box])[0]
        if low >= 0 or not high >= 0 or not depth:
            return bool(low >= 0)
        if u.op in ("mul", "div", "add", "min") and all(
            self.nonnegative(a, box, constraints, depth - 1) for a in u.args
        ):
            return True
        try:
            return self.follows_from(u, box, constraints, depth) or self.rises_from_a_face(u, box, depth)
        except (Singular, NotReached):
            return False

    def follows_from(self, u: Formula, box: Box, constraints: Sequence[Formula], depth: int) -> bool:
        """u is a sum of squares, or λg + rest with λ > 0, a constraint g >= 0 and rest >= 0."""
        terms = expand(u)
        if collect(terms).op == "number":
            return collect(terms).value >= 0
        if is_sum_of_squares(terms):
            return True
        for g in constraints:
            ratios = {terms[term] / c for term, c in expand(g).items() if term and term in terms}
            others = [other for other in constraints if other is not g]
            if any(self.nonnegative(simplify(u - r * g), box, others, depth - 1) for r in ratios if r > 0):
                return True
        return False

    def rises_from_a_face(self, u: Formula, box: Box, depth: int) -> bool:
        """u >= 0 on one face of the box, and it does not fall from there to the opposite face."""
        for name in sorted(u.variables):
            for end, slope in zip(box[name], (derivative(u, name), -derivative(u, name)), strict=True):
                face = simplify(u, {name: end})
                # Only a face on which u vanishes is worth a deeper argument about the slope.
                if self.nonnegative(slope, box, (), depth - 1 if face is ZERO else 0):
                    return self.nonnegative(face, box, (), depth)
        return False

    def halves(self, box: Box, names: frozenset[str]) -> list[Box]:
        """The box cut across its relatively widest side, or nothing if it is as small as is useful."""
        shares = {}
        for name in sorted(names):
            (low, high), (start, stop) = map(approximate, box[name]), self.domain.ranges[name]
            if high - low > max(max(abs(low), abs(high)) / 2**44, (stop - start) / 2**160):
                shares[name] = (high - low) / (stop - start)
        if not shares:
            return []
        name = max(shares, key=shares.__getitem__)
        first, last = box[name]
        middle = _middle(first, last)
        return [{**box, name: (first, middle)}, {**box, name: (middle, last)}]

    def look_for_fault(self, guard: Guard, box: Box, names: frozenset[str], constraints: Sequence[Formula]) -> None:
        for point in _landmarks(box, names):
            if self.fails_at(guard, point) and self.inside(point, constraints):
                raise refusal(guard, point, self.formulas, self.domain, exactly=True)

    def fails_at(self, guard: Guard, point: Point) -> bool:
        subject = guard.subject
        if guard.kind == "nonnegative":
            return bool(self.at(subject, point)[1] < 0)
        if guard.kind == "nonzero":
            return _is_zero(subject, point)
        vanishing = subject.value.denominator if subject.op == "limit" else subject.args[0]
        return _is_zero(vanishing, point) and not _satisfies(guard, *self.at(subject, point))

    def give_up(self, guard: Guard, box: Box, names: frozenset[str], constraints: Sequence[Formula]) -> Exception:
        centre = {name: _middle(*ends) for name, ends in box.items()}
        for unit in (number(1), PI):
            point = dict(centre)
            for name in names:
                simple = unit * (approximate(centre[name]) / approximate(unit)).limit_denominator(1000)
                if self.domain.ranges[name][0] <= approximate(simple) <= self.domain.ranges[name][1]:
                    point[name] = simplify(simple)
            if self.fails_at(guard, point) and self.inside(point, constraints):
                return refusal(guard, point, self.formulas, self.domain, exactly=True)
        subject = guard.subject.value.denominator if guard.subject.op == "limit" else guard.subject
        wider = {name: _widened(box[name], self.domain.ranges[name]) for name in box}
        values = [self.at(subject, point) for point in _landmarks(wider, names) if self.inside(point, constraints)]
        if any(high < 0 for _, high in values) and any(low > 0 for low, _ in values):
            return refusal(guard, centre, self.formulas, self.domain, exactly=False)
        near = place({name: centre[name] for name in centre if name in names})
        return NotReached(
            f"cannot tell whether {brief(guard.node)} is defined{near and ' near '}{near}: it may meet"
            f" {guard.failure}. Rewrite it so that the sign of {brief(subject)} is plain, or shrink the domain"
        )


def _satisfies(guard: Guard, low: Any, high: Any) -> bool:
    if guard.kind == "finite":
        return bool(low <= high)
    return bool(low >= 0 if guard.kind == "nonnegative" else low > 0 or high < 0)


def _is_zero(formula: Formula, point: Point) -> bool:
    try:
        return not expand(formula, point)
    except Singular:
        return False


def _widened(ends: tuple[Formula, Formula], within: tuple[Fraction, Fraction]) -> tuple[Formula, Formula]:
    low, high = map(approximate, ends)
    reach = 2**16 * (high - low)
    return number(max(low - reach, within[0])), number(min(high + reach, within[1]))


def _landmarks(box: Box, names: frozenset[str]) -> Iterator[Point]:
    """The box's middle and some of its corners."""
    centre = {name: _middle(*ends) for name, ends in box.items()}
    yield centre
    for corner in itertools.islice(itertools.product(*(box[name] for name in sorted(names))), 8):
        yield centre | dict(zip(sorted(names), corner, strict=True))


def _middle(first: Formula, last: Formula) -> Formula:
    """The simplest rational in the middle half, so that a zero at a simple rational soon lies on a face."""
    low, high = approximate(first), approximate(last)
    if high <= low:
        return first
    low, high = (3 * low + high) / 4, (low + 3 * high) / 4
    if low <= 0 <= high:
        return ZERO
    wholes = []
    while math.ceil(low) > high:
        wholes.append(math.floor(low))
        low, high = 1 / (high - wholes[-1]), 1 / (low - wholes[-1])
    simplest = Fraction(math.ceil(low) if low > 0 else math.floor(high))
    for whole in reversed(wholes):
        simplest = whole + 1 / simplest
    return number(simplest)
