"""Cover the domain with boxes on which each guard is shown."""

from __future__ import annotations

import itertools
import math
from collections import deque
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

from constructive.claims.defined.boxes import Box, Boxes, Enclose, IsPositive, centre, landmarks
from constructive.claims.defined.faults import Faults
from constructive.claims.defined.guards import Guard, guards, guards_of_absorbed
from constructive.claims.defined.signs import has_the_sign_of_its_parts, is_nonnegative
from constructive.claims.domain import Domain
from constructive.claims.problem import Problem
from constructive.errors import InputError, NotReached
from constructive.formula import Formula
from constructive.formula.activation import Activation, activation_formula
from constructive.formula.printer import brief
from constructive.formula.table import WITH_KERNEL
from constructive.formula.tree import walk
from constructive.formula.vectors import length
from constructive.runtime.budget import Deadline

_BATCH = 48
_FEW_BOXES, _MOST_BOXES = 12, 100_000
_LARGEST_ARGUMENT = 1e300  # of an activation


def require_defined(
    problem: Problem, enclose: Enclose, deadline: Deadline, is_positive: IsPositive | None = None
) -> None:
    """Return only if the domain has a point and every formula is defined at all of them.

    Raise InputError for a fault that is certain, and NotReached where neither can be shown.
    """
    domain = problem.domain
    boxes = Boxes(domain, enclose, deadline, is_positive)
    for guard in guards(itertools.chain(*domain.ends), whole_box=True):
        _establish(guard, boxes, problem.formulas)
    for name, (low, high) in boxes.whole.items():
        _require_order(name, low, high, boxes)
    for guard in [*guards_of_absorbed(domain.absorbed, whole_box=True), *guards(domain.constraints, whole_box=True)]:
        _establish(guard, boxes, problem.formulas)
    require_activations([*domain.absorbed, *domain.constraints], domain, enclose, deadline)
    if domain.constraints:
        _require_a_point(boxes)
    for guard in dict.fromkeys([*guards_of_absorbed(problem.absorbed), *guards(problem.formulas)]):
        _establish(guard, boxes, problem.formulas)
    require_activations(problem.absorbed, domain, enclose, deadline)


def require_activations(formulas: Sequence[Formula], domain: Domain, enclose: Enclose, deadline: Deadline) -> None:
    """Return only if each activation in the formulas is defined on all its arguments, on the domain's whole box."""
    for node in walk(formulas):
        if node.op == "activation" and length(node) and _is_partial(node.value):
            ((low, high),) = enclose(node.args[0], [Boxes(domain, enclose, deadline).whole])
            if not -_LARGEST_ARGUMENT < low <= high < _LARGEST_ARGUMENT:
                raise NotReached("the arguments of the network's activation overflow float64")
            require_activation(node.value, _float_below(low), _float_above(high), enclose, deadline)


def require_activation(
    activation: Activation, low: Fraction, high: Fraction, enclose: Enclose, deadline: Deadline
) -> None:
    """Return only if the activation is defined from `low` to `high`."""
    if _is_partial(activation):
        try:
            problem = Problem("σ", Domain({"t": (low, high)}), (activation_formula(activation),))
            require_defined(problem, enclose, deadline)
        except InputError as error:
            raise InputError(f"in the activation, {error}") from None


def _is_partial(activation: Activation) -> bool:
    """Whether it may be undefined somewhere. Those that have a kernel are defined everywhere."""
    return activation not in WITH_KERNEL and any(guards([activation_formula(activation)]))


def _float_below(end: Any) -> Fraction:
    nearest = float(end)
    return Fraction(nearest if nearest <= end else math.nextafter(nearest, -math.inf))


def _float_above(end: Any) -> Fraction:
    nearest = float(end)
    return Fraction(nearest if nearest >= end else math.nextafter(nearest, math.inf))


def is_nonnegative_on(u: Formula, box: Box, boxes: Boxes, most_boxes: int) -> bool:
    """Whether so many parts of the box show that u >= 0 at the domain's points in it. There u must be defined."""
    if any(node.op == "computed" for node in walk([u])):  # Exact algebra would let two roundings cancel.
        return False
    guard = Guard("nonnegative", u, u, "")
    return _first_left(guard, box, boxes, most_boxes, lambda _: None) is None


def _establish(guard: Guard, boxes: Boxes, formulas: Sequence[Formula]) -> None:
    """Return only if the guard is met on the whole domain."""
    faults = Faults(boxes, guard, formulas, *_bearing_on(guard, boxes))
    left = _first_left(guard, boxes.whole, boxes, _FEW_BOXES, faults.look_in)
    if not left or _keeps_its_sign(guard, left, boxes):
        return
    if left := _first_left(guard, boxes.whole, boxes, _MOST_BOXES, faults.look_in):
        raise faults.explain(left)


def _keeps_its_sign(guard: Guard, left: Box, boxes: Boxes) -> bool:
    """Plain intervals lose what cancels, as in √(a² + b) − a. The engine's models do not, if the subject is never 0."""
    if guard.kind == "finite" or not guard.subject.variables <= set(boxes.domain):
        return False
    if has_the_sign_of_its_parts(guard.subject, boxes.whole, boxes.enclose, strictly=guard.kind == "nonzero"):
        return True
    # A search is in vain if the subject reaches 0, which it most often does at a corner of the box that is left.
    names, constraints = _bearing_on(guard, boxes)
    points = [point for point in landmarks(left, names) if boxes.is_inside(point, constraints, closed=True)]
    values = [boxes.at(guard.subject, point) for point in points]
    is_negative = guard.kind == "nonzero" and bool(values) and all(high < 0 for _, high in values)
    if boxes.is_positive is None or not (is_negative or all(low > 0 for low, _ in values)):
        return False
    domain = Domain(dict(boxes.domain)) if guard.whole_box else boxes.domain
    return boxes.is_positive(-guard.subject if is_negative else guard.subject, domain)


def _bearing_on(guard: Guard, boxes: Boxes) -> tuple[frozenset[str], Sequence[Formula]]:
    """The variables and the inequalities of the domain that matter to the guard."""
    if guard.whole_box:
        return guard.subject.variables, ()
    return guard.subject.variables | boxes.constrained, boxes.domain.constraints


def _first_left(guard: Guard, box: Box, boxes: Boxes, most_boxes: int, look_in: Callable[[Box], None]) -> Box | None:
    """Halve the box until each part is outside the set or meets the guard. If that fails, give a part that is left."""
    names, constraints = _bearing_on(guard, boxes)
    todo = [box]
    while todo and most_boxes > 0:
        boxes.deadline.enforce()
        todo, batch = todo[:-_BATCH], todo[-_BATCH:]
        most_boxes -= len(batch)
        unsettled = _unsettled(guard, batch, constraints, boxes)
        if unsettled:
            look_in(unsettled[-1])
        for part in unsettled:
            halves = boxes.halves(part, names)
            if not halves:
                return part
            todo += halves
    return todo[-1] if todo else None


def _unsettled(guard: Guard, batch: list[Box], constraints: Sequence[Formula], boxes: Boxes) -> list[Box]:
    """Those of the batch that may have a point of the set at which the guard fails."""
    enclosures = boxes.enclose(guard.subject, batch)
    # The guard comes first, since it is one formula and the constraints may be thousands.
    unmet = [box for box, (low, high) in zip(batch, enclosures, strict=True) if not guard.is_met_by(low, high)]
    found = []
    for box, is_outside in zip(unmet, boxes.are_outside(unmet, constraints), strict=True):
        if is_outside:
            continue
        if guard.kind == "nonnegative" and is_nonnegative(
            guard.subject, box, boxes.enclose, boxes.deadline, constraints
        ):
            continue
        found.append(box)
    return found


def _require_order(name: str, low: Formula, high: Formula, boxes: Boxes) -> None:
    if low.op == high.op == "number":
        return  # `Domain` compares rational ends exactly
    if is_nonnegative(high - low, boxes.whole, boxes.enclose, boxes.deadline, depth=1):
        return
    if boxes.at(high - low, {})[1] < 0:
        raise InputError(f"the range of {name} is reversed: its lower end {low} is above {high}")
    raise NotReached(f"cannot tell whether the lower end of {name}, {brief(low)}, is below {brief(high)}")


def _require_a_point(boxes: Boxes) -> None:
    """A claim about an empty set would be true, and not what anyone meant."""
    domain, constraints = boxes.domain, boxes.domain.constraints
    names = boxes.constrained
    todo = deque([boxes.whole])
    for _ in range(_MOST_BOXES // _BATCH // 4):
        boxes.deadline.enforce()
        batch = [todo.popleft() for _ in range(min(_BATCH, len(todo)))]
        batch = [box for box, outside in zip(batch, boxes.are_outside(batch, constraints), strict=True) if not outside]
        if batch and _has_a_point(batch, names, boxes):
            return
        halves = [boxes.halves(box, names) for box in batch]
        if not all(halves):
            break
        todo.extend(itertools.chain(*halves))
        if not todo:
            raise InputError(f"the domain is empty: no point has {domain}")
    raise NotReached(f"no point was found with {domain}: the set is empty or too thin")


def _has_a_point(batch: list[Box], names: frozenset[str], boxes: Boxes) -> bool:
    """Whether the middle of one of the boxes, or a corner of the first, is shown to be in the set."""
    constraints = boxes.domain.constraints
    middles: list[Box] = [{name: (x, x) for name, x in centre(box).items()} for box in batch]
    met = [[boxes.meets(g, low) for low, _ in boxes.enclose(g, middles)] for g in constraints]
    if any(map(all, zip(*met, strict=True))):
        return True
    return any(boxes.is_inside(point, constraints) for point in landmarks(batch[0], names))
