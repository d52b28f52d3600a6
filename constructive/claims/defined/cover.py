"""Cover the domain with boxes on which one guard is shown."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from constructive.claims.defined.boxes import Box, Boxes, landmarks
from constructive.claims.defined.faults import Faults
from constructive.claims.defined.guards import Guard
from constructive.claims.defined.signs import has_the_sign_of_its_parts, is_nonnegative
from constructive.formula import Formula
from constructive.formula.tree import walk

BATCH = 48
FEW_BOXES, MOST_BOXES = 12, 100_000


def is_nonnegative_on(u: Formula, box: Box, boxes: Boxes, most_boxes: int) -> bool:
    """Whether so many parts of the box show that u >= 0 at the domain's points in it. There u must be defined."""
    if any(node.op == "computed" for node in walk([u])):  # Exact algebra would let two roundings cancel.
        return False
    guard = Guard("nonnegative", u, u, "")
    return first_left(guard, box, boxes, most_boxes, lambda _: None) is None


def establish(guard: Guard, boxes: Boxes, formulas: Sequence[Formula]) -> None:
    """Return only if the guard is met on the whole domain."""
    faults = Faults(boxes, guard, formulas, *_bearing_on(guard, boxes))
    left = first_left(guard, boxes.whole, boxes, FEW_BOXES, faults.look_in)
    if not left or _keeps_its_sign(guard, left, boxes):
        return
    if left := first_left(guard, boxes.whole, boxes, MOST_BOXES, faults.look_in):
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
    domain = boxes.domain.cut_by([]) if guard.whole_box else boxes.domain
    return boxes.is_positive(-guard.subject if is_negative else guard.subject, domain)


def _bearing_on(guard: Guard, boxes: Boxes) -> tuple[frozenset[str], Sequence[Formula]]:
    """The variables and the inequalities of the domain that matter to the guard."""
    if guard.whole_box:
        return guard.subject.variables, ()
    return guard.subject.variables | boxes.constrained, boxes.domain.constraints


def first_left(guard: Guard, box: Box, boxes: Boxes, most_boxes: int, look_in: Callable[[Box], None]) -> Box | None:
    """Halve the box until each part is outside the set or meets the guard. If that fails, give a part that is left."""
    names, constraints = _bearing_on(guard, boxes)
    todo = [box]
    while todo and most_boxes > 0:
        boxes.deadline.enforce()
        todo, batch = todo[:-BATCH], todo[-BATCH:]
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
